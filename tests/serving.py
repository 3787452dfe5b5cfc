"""Runs the browser game's server in this process, on a clock that the tests move."""

import socket
import threading

import uvicorn
from starlette.testclient import TestClient

from dackel_agents._play.lineup import Opponent
from dackel_agents._play.settings import PlayConfig, PlaySettings
from dackel_agents._play.study_config import StudyConfig
from dackel_agents._play.web.app import web_app
from dackel_agents._play.web.free_play import FreePlay
from dackel_agents._play.web.study import Study
from dackel_env import Action, read_records

HOME = "http://127.0.0.1:8000"
# Two conditions of one-round games, after a practice game.
STUDY = {
    "consent": "We store your moves.\n<b>Thank you.</b>",
    "games": 2,
    "conditions": {
        "quick": {"opponents": "racer", "tick": 100, "env": {"num_players": 2, "max_rounds": 1}},
        "probed": {"opponents": "trusting", "tick": 200, "probe": True, "env": {"preset": "small"}},
    },
    "completion": "C0DE-42",
    "seed": 0,
}


class Server:
    """A server, with a client that plays on it as a page does. `now` is its clock."""

    def __init__(self, path, make_visits):
        self.now, self.path, self._make_visits = 0.0, path, make_visits
        self._begin()

    @classmethod
    def free(cls, path, *opponents, seed=0, probe=False, tick=4.0, **options):
        config, seated = PlayConfig(seed=seed, env=options), [*map(Opponent.of, opponents)]
        return cls(
            path,
            lambda clock: FreePlay(PlaySettings(config, seated, tick, probe, None, path), clock),
        )

    @classmethod
    def study(cls, path, **changes):
        return cls(path, lambda clock: Study(StudyConfig(**STUDY | changes), path, clock))

    def _begin(self):
        self.visits = self._make_visits(lambda: self.now)
        self.app = web_app(self.visits)
        self.client = TestClient(self.app, HOME)

    def crash_and_restart(self):
        """Lose all that is in memory, and write nothing, as after `kill -9`."""
        if isinstance(self.visits, Study):
            self.visits._file._file_lock.release()
        self._begin()

    def enter(self, **visitor):
        return self.client.post("/enter", json=visitor).json()

    def start(self, opponents=(0,), **visitor):
        return self.client.post("/games", json={"opponents": opponents} | visitor).json()

    def answer(self, shown, shown_for=None, **body):
        """Answer the view `shown`. `shown_for` is the seconds for which a look was visible."""
        body["shown"] = shown_for
        return self.client.post(address(shown), json={"step": shown["step"]} | body)

    def next(self, shown):
        """Look to the end, remember one dog, lay one card a round, and take a second for each."""
        self.now += shown.get("longest", 1)
        body = {"recall": [0]} if shown["stage"] == "probing" else {}
        if legal := shown.get("legal"):
            body["action"] = Action.PASS if None in shown["hand"] else legal[0]
            body["action"] = legal[-1] if shown["isOpen"] else body["action"]
        return self.answer(shown, shown.get("longest"), **body).json()

    def until(self, stage, shown):
        while shown["stage"] != stage:
            shown = self.next(shown)
        return shown

    def records(self):
        self.visits.shut_down()
        return list(read_records(self.path))


def address(shown):
    return f"/games/{shown['token']}"


class Listening:
    """Serves a `Server` on a free port of 127.0.0.1, also after it has been restarted."""

    def __init__(self, server):
        async def current_app(scope, receive, send):
            await server.app(scope, receive, send)

        self._socket = socket.create_server(("127.0.0.1", 0))
        self.home = f"http://127.0.0.1:{self._socket.getsockname()[1]}/"
        self._uvicorn = uvicorn.Server(uvicorn.Config(current_app, log_level="error"))
        self._thread = threading.Thread(target=self._uvicorn.run, args=[[self._socket]])
        self._thread.start()

    def close(self):
        self._uvicorn.should_exit = True
        self._thread.join()
        self._socket.close()
