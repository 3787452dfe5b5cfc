"""Which of a tournament's planned games have been played, and where they are kept."""

from collections.abc import Callable, Iterator

import numpy as np

from dackel_env._base.arrays import Array

from ..planning.games import NO_MOVE, Games
from ..planning.plan import seating_codes
from .parts import PartStore, StoredPart

_NOWHERE = -1
_GAMES_AT_ONCE = 4096
# Of two copies of a game, a finished one is further on than any that was only begun.
_FINISHED = 2**40


class Ledger:
    """The planned games, with the results of those that are finished. A game is known by its place.

    It takes from the store whatever is `usable`, however and for whichever plan that was played.
    Of adjusted win shares it takes only those with the mark `judge`.
    """

    def __init__(
        self, rows: Array, store: PartStore, usable: Callable[[Games], Array], judge: int
    ) -> None:
        self.rows, self.store = rows, store
        self.adjusted, self.has_moves = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
        self._names: list[str] = []
        self._timings: list[Array] = []
        # For each game, the number of its part and its row there.
        self._part, self._row = np.full((2, len(rows)), _NOWHERE, np.int32)
        self._latest: tuple[int, StoredPart | None] = (_NOWHERE, None)
        self._recall(usable, judge)
        self.finished = int(self.is_finished.sum())

    @property
    def is_finished(self) -> Array:
        finished: Array = self.rows["rounds"] > 0
        return finished

    @property
    def is_stored(self) -> Array:
        stored: Array = self._part != _NOWHERE
        return stored

    def add(self, name: str, places: Array, games: Games, timing: Array) -> None:
        self.store.keep(name, games, timing)
        self.finished += int(games.is_finished.sum() - (self.rows["rounds"][places] > 0).sum())
        self._enter(name, timing, places, games, np.arange(len(games)))

    def timing(self, participants: int) -> Array:
        """For each participant, the seconds and decisions of its timed calls."""
        total = np.zeros((participants, 2))
        for timing in self._timings:
            total[: len(timing)] += timing
        return total

    def fetch(self, places: Array) -> Games:
        """All that is known of these games."""
        games, parts = Games.of(self.rows[places]), self._part[places]
        for number in np.unique(parts[parts != _NOWHERE]).tolist():
            if self._latest[0] != number:
                self._latest = number, self.store.load(self._names[number])
            if not (part := self._latest[1]):
                raise OSError(f"the part {self._names[number]} has gone from {self.store.path}")
            games[parts == number] = part.games[self._row[places[parts == number]]]
        return games

    def in_order(self, stop: int) -> Iterator[Games]:
        """The first games, some at a time."""
        for start in range(0, stop, _GAMES_AT_ONCE):
            yield self.fetch(np.arange(start, min(start + _GAMES_AT_ONCE, stop)))

    def others(self) -> Iterator[Games]:
        """The stored games that are not in the plan."""
        keys = _Keys(self.rows)
        for _, (games, _) in self.store.parts():
            yield games[keys.places_of(games.rows) == _NOWHERE]

    def _enter(self, name: str, timing: Array, places: Array, games: Games, rows: Array) -> None:
        self._part[places], self._row[places] = len(self._names), rows
        self.rows[places], self.adjusted[places] = games.rows[rows], games.adjusted[rows]
        self.has_moves[places] = games.has_moves[rows]
        self._names.append(name)
        self._timings.append(timing)

    def _recall(self, usable: Callable[[Games], Array], judge: int) -> None:
        keys, held = None, np.zeros(len(self.rows), np.int64)
        for name, (games, timing) in self.store.parts():
            games.adjusted[games.judge != judge] = np.nan
            keys = keys or _Keys(self.rows)
            first = keys.places_of(games.rows)
            progress = _progress(games) * (usable(games) & (first != _NOWHERE))
            if not len(rows := np.flatnonzero(progress)):
                continue
            # A line-up such as A, B, A, B has equal rotations, and each takes a copy of its own.
            taken, places = np.zeros(len(games), bool), first.copy()
            while len(rows):
                better = rows[progress[rows] > held[places[rows]]]
                better = better[np.unique(places[better], return_index=True)[1]]
                held[places[better]], taken[better] = progress[better], True
                rows = rows[~taken[rows]]
                places[rows] += 1
                rows = rows[keys.are_equal(first[rows], places[rows])]
            self._enter(name, timing, places[taken], games, np.flatnonzero(taken))


def _progress(games: Games) -> Array:
    """Higher for the copy of a game that spares more work, and 0 for one that was not begun."""
    finished = _FINISHED + games.has_moves.astype(np.int64) + ~np.isnan(games.adjusted)
    return np.where(games.is_finished, finished, (games.moves != NO_MOVE).sum(1))


class _Keys:
    """Finds games by their deal and seating, by which the plan is sorted."""

    def __init__(self, planned: Array) -> None:
        self._seatings = np.unique(seating_codes(planned["agent"]))
        # The last entry is equal to no game's, and ends every search.
        self._keys = np.append(self._of(planned), np.iinfo(np.int64).max)

    def places_of(self, rows: Array) -> Array:
        """The first place of each of these games in the plan, or _NOWHERE."""
        places = np.searchsorted(self._keys, keys := self._of(rows))
        return np.where(self._keys[places] == keys, places, _NOWHERE)

    def are_equal(self, places: Array, others: Array) -> Array:
        equal: Array = self._keys[places] == self._keys[others]
        return equal

    def _of(self, rows: Array) -> Array:
        codes, deals = seating_codes(rows["agent"]), rows["deal"].astype(np.int64)
        keys = deals * len(self._seatings) + self._seatings.searchsorted(codes)
        return np.where(np.isin(codes, self._seatings), keys, _NOWHERE)
