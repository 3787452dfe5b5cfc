"""The server without a study, on which visitors choose their table and play as they like."""

import time
from collections.abc import Callable, Hashable, Sequence

from dackel_env._render import counted
from dackel_env._shared import Person

from ..game import PersonsGame
from ..saving import SaveQueue
from ..settings import PlaySettings, read_label, unused_seeds
from .lobby import Lobby
from .visits import IDLE_SECONDS, View, Visit, Visits
from .warm_up import warm_up


class FreePlay(Visits):
    """Saves each game once: when it is decided, or when it leaves memory unfinished."""

    has_feedback = True

    def __init__(self, settings: PlaySettings, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(clock)
        self.lobby, self._settings = Lobby(settings), settings
        self._seeds = unused_seeds(settings.config.seed, settings.saved_games())
        self._queue = SaveQueue(settings.save)

    def warm_up(self) -> None:
        warm_up(self.lobby.options, self.lobby.opponents, with_review=True)

    def close_idle(self, seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            super().close_idle(seconds)
            self._queue.retry()

    def shut_down(self) -> str:
        with self._lock:
            self.close_idle(-1)
            self._queue.close()
        return f"Saved {counted(self._queue.saved, 'game')} in {self._queue.path}"

    def _label(self, person: Person) -> str | None:
        return person.label or read_label(self._settings.participant)

    def _identity(self, person: Person) -> Hashable:
        """A label may be easy to guess here, so only the same browser finds its game again."""
        return self._label(person), person.visitor

    def _arrive(self, person: Person) -> View:
        return {"stage": "lobby"} | self.lobby.for_page()

    def _next(self, person: Person, choices: Sequence[int]) -> Visit:
        line_up, settings = self.lobby.line_up(choices), self._settings
        self._queue.require_room()
        person = person.model_copy(update={"label": self._label(person), "tick": settings.tick})
        game = PersonsGame(line_up, person, next(self._seeds), settings.probe, self._clock)
        return Visit(game, {"choices": choices})

    def _save_step(self, visit: Visit) -> None:
        with self._lock:
            if visit.game.is_decided and not visit.is_finished:
                self._queue.add(visit.game.record())
                visit.is_finished = True

    def _save_closed(self, visit: Visit, for_good: bool) -> None:
        self._queue.add(visit.game.record())
