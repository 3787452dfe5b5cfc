"""Runs the server of the browser game until it is stopped."""

import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn

from dackel_env import DackelError

from .app import web_app
from .guards import HOST
from .visits import Visits


def serve(visits: Visits, save: Path, port: int, opens_browser: bool) -> None:
    """Serve on 127.0.0.1, and save the open games at the end. Port 0 means any free port."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        visits.shut_down()
        raise DackelError(
            f"cannot use port {port}: {error.strerror}; give another --port"
        ) from None
    with listener:
        visits.warm_up()
        config = uvicorn.Config(web_app(visits), log_level="warning", timeout_graceful_shutdown=5)
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"Play at {address}\nGames are saved in {save}. Ctrl-C stops.", flush=True)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        try:
            uvicorn.Server(config).run([listener])
        finally:
            print(visits.shut_down(), flush=True)
