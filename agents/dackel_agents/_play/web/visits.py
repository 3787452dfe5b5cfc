"""The games that a server has in memory, each under a secret token that its page sends along."""

import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dackel_env import DackelError
from dackel_env._shared import Person

from ..game import PersonsGame
from ..saving import log
from .reviews import PendingReview

MAX_OPEN = 200
# A game leaves memory after this many seconds without a request, or sooner if room is needed.
IDLE_SECONDS, IDLE_SECONDS_WHEN_FULL = 3600, 300

# What a page is sent as JSON. Its key "stage" names the screen to show.
View = dict[str, Any]


class UnavailableError(DackelError):
    """The server cannot go on just now, but the same request may work later."""


class GoneError(DackelError):
    """The game that a page asks about is no longer in the server's memory."""

    def __init__(self, message: str = "That game is no longer open.") -> None:
        super().__init__(message)


@dataclass(eq=False)
class Visit:
    """One game in the server's memory. A thread must hold `lock` to read or change `game`."""

    game: PersonsGame
    context: View
    """What the page is told about the game's place in the visit, such as "Game 1 of 2"."""
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    last_seen: float = 0
    step: int = 0
    """How many answers the game has taken. An answer that names another step is out of date."""
    is_finished: bool = False
    """Whether the game is decided and has been passed on for saving."""
    review: PendingReview | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)


class Visits(ABC):
    """Keeps at most one game for each person. Subclasses choose the games and save them."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._open: dict[str, Visit] = {}
        self._lock = threading.RLock()

    @property
    @abstractmethod
    def has_feedback(self) -> bool:
        """Whether a person may see the review and the replay of their finished game."""

    @abstractmethod
    def warm_up(self) -> None:
        """Compile what the games will need, so that no person has to wait for the compiler."""

    @abstractmethod
    def shut_down(self) -> str:
        """Save all that is not saved yet, and return a sentence that says what the file holds."""

    @abstractmethod
    def _identity(self, person: Person) -> Hashable:
        """Return what two requests have in common if they come from the same person."""

    @abstractmethod
    def _arrive(self, person: Person) -> Visit | View:
        """Return the game or screen for a person who has no game in memory."""

    @abstractmethod
    def _next(self, person: Person, choices: Sequence[int]) -> Visit | View:
        """Return a person's next game, or the screen that comes instead. May raise `OSError`."""

    @abstractmethod
    def _save_step(self, visit: Visit) -> None:
        """Save as much as this kind of server saves after an answer. May raise `OSError`."""

    @abstractmethod
    def _save_closed(self, visit: Visit, for_good: bool) -> None:
        """Save an unfinished game that leaves memory. `for_good` means that it cannot go on."""

    def enter(self, person: Person) -> Visit | View:
        """Return the game or screen for a page that has just been opened or reloaded."""
        with self._lock:
            return self._visit_of(person) or self._arrive(person)

    def start(self, person: Person, choices: Sequence[int]) -> Visit | View:
        """Begin the person's next game, unless they have an unfinished one, which is returned."""
        with self._lock:
            if visit := self._visit_of(person):
                if not visit.is_finished:
                    return visit
                self.close(visit)
            self._make_room()
            try:
                started = self._next(person, choices)
            except OSError as error:
                raise _cannot_save(error) from None
            if isinstance(started, Visit):
                started.last_seen = self._clock()
                self._open[started.token] = started
            return started

    def find(self, token: str) -> Visit:
        """Return the game with this token, or raise a `GoneError`."""
        if not (visit := self._open.get(token)):
            raise GoneError
        visit.last_seen = self._clock()
        return visit

    @contextmanager
    def using(self, token: str) -> Iterator[Visit]:
        """Find a game and hold its lock."""
        with self.find(token).lock:
            yield self.find(token)  # Another thread may have closed it while this one waited.

    def answered(self, visit: Visit) -> None:
        """Count and save an answer. If it cannot be saved, the page is not shown what follows."""
        visit.step += 1
        try:
            self._save_step(visit)
        except OSError as error:
            self.close(visit)
            raise _cannot_save(error) from None
        visit.is_finished = visit.game.is_decided

    def close(self, visit: Visit, for_good: bool = False) -> None:
        """Take a game out of memory. `for_good` means that it must not be resumed."""
        with self._lock:
            if self._open.pop(visit.token, None) and not visit.is_finished:
                self._save_closed(visit, for_good)

    def close_idle(self, seconds: float = IDLE_SECONDS) -> None:
        """Close the games that have had no request for more than this many seconds."""
        with self._lock:
            for visit in list(self._open.values()):
                if self._clock() - visit.last_seen > seconds:
                    self.close(visit)

    def _visit_of(self, person: Person) -> Visit | None:
        identity = self._identity(person)
        visits = self._open.values()
        return next((each for each in visits if self._identity(each.game.person) == identity), None)

    def _make_room(self) -> None:
        if len(self._open) >= MAX_OPEN:
            self.close_idle(IDLE_SECONDS_WHEN_FULL)
        if len(self._open) >= MAX_OPEN:
            finished = [visit for visit in self._open.values() if visit.is_finished]
            if not finished:
                raise UnavailableError("All tables are taken. Please try again in a few minutes.")
            self.close(finished[0])


def _cannot_save(error: OSError) -> UnavailableError:
    log.error("A person has to wait, because their game cannot be saved: %s", error)
    return UnavailableError("The server cannot save games just now. Please try again later.")
