"""The games that are open, each behind a token, and their way into the file of records."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from dackel_env import DackelError, GameRecord
from dackel_env._base.settings import MAX_SEED
from dackel_env._shared import Person, append_record

from ..._search.hindsight import JudgedGame
from ..game import PersonsGame
from ..settings import PlaySettings, read_label
from .lobby import Lobby

MAX_OPEN = 200
# The seconds without a request after which a game is abandoned, usually and when all are taken.
PATIENCE, PATIENCE_WHEN_FULL = 3600, 300

log = logging.getLogger(__name__)


class FullError(DackelError):
    """All games are taken."""


@dataclass(eq=False)
class Visit:
    """Hold `lock` to touch `game`. `step` counts its answers, and tells a stale one."""

    game: PersonsGame
    choices: Sequence[int]
    last_seen: float
    step: int = 0
    is_saved: bool = False
    judged: JudgedGame | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Visits:
    def __init__(self, settings: PlaySettings, clock: Callable[[], float] = time.monotonic) -> None:
        self.lobby, self._settings, self._clock = Lobby(settings), settings, clock
        self._open: dict[str, Visit] = {}
        self._unwritten: list[GameRecord] = []
        self._started = self.saved = 0
        self._lock = threading.RLock()

    def start(self, choices: Sequence[int], participant: str | None) -> tuple[str, Visit]:
        settings, table = self._settings, self.lobby.line_up(choices)
        label = read_label(participant) or read_label(settings.participant)
        person = Person(label=label, interface="web", tick=settings.tick)
        with self._lock:
            self._make_room()
            first = settings.config.seed
            seed = None if first is None else (first + self._started) % (MAX_SEED + 1)
            game = PersonsGame(table, person, seed, settings.probe, self._clock)
            token, self._started = secrets.token_urlsafe(24), self._started + 1
            visit = self._open[token] = Visit(game, choices, self._clock())
        return token, visit

    def find(self, token: str) -> Visit | None:
        if visit := self._open.get(token):
            visit.last_seen = self._clock()
        return visit

    def save(self, visit: Visit) -> None:
        """Once for each game. What cannot be written now is tried again with the next."""
        with self._lock:
            if not visit.is_saved:
                visit.is_saved = True
                self._unwritten.append(visit.game.record())
            self._try_to_write()

    def end(self, token: str) -> None:
        with self._lock:
            if visit := self._open.pop(token, None):
                self.save(visit)

    def end_idle(self, patience: float = PATIENCE) -> None:
        with self._lock:
            for token, visit in list(self._open.items()):
                if self._clock() - visit.last_seen > patience:
                    self.end(token)
            self._try_to_write()

    def end_all(self) -> None:
        """Raises the file's error if a game is still not written."""
        with self._lock:
            self.end_idle(-1)
            self._write()

    def _make_room(self) -> None:
        if len(self._open) >= MAX_OPEN:
            self.end_idle(PATIENCE_WHEN_FULL)
        if len(self._open) >= MAX_OPEN:
            finished = [token for token, visit in self._open.items() if visit.is_saved]
            if not finished:
                raise FullError("All tables are taken. Please try again in a few minutes.")
            self.end(finished[0])

    def _try_to_write(self) -> None:
        try:
            self._write()
        except OSError as error:
            log.error("%d games are not saved yet: %s", len(self._unwritten), error)

    def _write(self) -> None:
        while self._unwritten:
            if self._settings.save:
                append_record(self._settings.save, self._unwritten[0])
            del self._unwritten[0]
            self.saved += 1
