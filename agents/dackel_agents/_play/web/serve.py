"""Runs the web game until it is stopped."""

import socket
import threading
import webbrowser

import uvicorn

from dackel_env import DackelError
from dackel_env._render import counted

from ..settings import PlaySettings
from .app import web_app
from .guards import HOST
from .visits import Visits


def serve(settings: PlaySettings, port: int, opens_browser: bool) -> None:
    """Port 0 is any free one."""
    visits = Visits(settings)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise DackelError(
            f"cannot use port {port}: {error.strerror}; give another --port"
        ) from None
    with listener:
        visits.lobby.warm_up()
        config = uvicorn.Config(web_app(visits), log_level="warning", timeout_graceful_shutdown=5)
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"Play at {address}\nGames are saved in {settings.save}. Ctrl-C stops.", flush=True)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        try:
            uvicorn.Server(config).run([listener])
        finally:
            visits.end_all()
            print(f"Saved {counted(visits.saved, 'game')} in {settings.save}", flush=True)
