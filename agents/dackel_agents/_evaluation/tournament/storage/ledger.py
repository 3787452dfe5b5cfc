"""Tracks which of a tournament's planned games have been played, and which part holds each."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from dackel_env._base.arrays import Array

from ..planning.games import NO_MOVE, REPLACED, Games
from ..planning.plan import seating_codes
from .parts import PartStore, StoredPart

_NOWHERE = -1
_GAMES_AT_ONCE = 4096
# This is the progress of a finished game. It exceeds any unfinished game's number of moves.
_FINISHED = 2**40


class Ledger:
    """Holds the planned games, and the results of finished ones. A game's index is its `place`.

    It starts with every stored game that is in the plan and that `usable` accepts. It keeps a
    stored adjusted win share only if one of `judge_ids` computed that.
    """

    def __init__(
        self,
        rows: Array,
        store: PartStore,
        usable: Callable[[Games], Array],
        judge_ids: Collection[int],
    ) -> None:
        self.rows, self.store = rows, store
        self.adjusted, self.has_moves = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
        self._names: list[str] = []
        self._timings: list[Array] = []
        # For each game, these give the index of its part in `_names`, and its row in that part.
        self._part, self._row = np.full((2, len(rows)), _NOWHERE, np.int32)
        self._latest: tuple[int, StoredPart | None] = (_NOWHERE, None)
        self._read_store(usable, judge_ids)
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
        """Store a part under this name. Its games are those at `places` in the plan."""
        self.store.keep(name, games, timing)
        self.finished += int(games.is_finished.sum() - (self.rows["rounds"][places] > 0).sum())
        self._enter(name, timing, places, games, np.arange(len(games)))

    def timing(self, entrants: int) -> Array:
        """Return entrants × 2: the seconds and the decisions of each entrant's timed calls."""
        total = np.zeros((entrants, 2))
        for timing in self._timings:
            total[: len(timing)] += timing
        return total

    def fetch(self, places: Array) -> Games:
        """Return the games at these places, with their stored moves."""
        games, parts = Games.of(self.rows[places]), self._part[places]
        for number in np.unique(parts[parts != _NOWHERE]).tolist():
            if self._latest[0] != number:
                self._latest = number, self.store.load(self._names[number])
            if not (part := self._latest[1]):
                raise OSError(f"the part {self._names[number]} has gone from {self.store.path}")
            games[parts == number] = part.games[self._row[places[parts == number]]]
        return games

    def in_order(self, stop: int) -> Iterator[Games]:
        """Yield the first `stop` games of the plan, in pieces that are small enough for memory."""
        for start in range(0, stop, _GAMES_AT_ONCE):
            yield self.fetch(np.arange(start, min(start + _GAMES_AT_ONCE, stop)))

    def unplanned(self) -> Iterator[Games]:
        """Yield the stored games that are not in the plan, such as those of a failed agent."""
        keys = _Keys(self.rows)
        for _, (games, _) in self.store.parts():
            yield games[keys.places_of(games.rows) == _NOWHERE]

    def _enter(self, name: str, timing: Array, places: Array, games: Games, rows: Array) -> None:
        """Note that these `rows` of a part hold the games at these `places` of the plan."""
        self._part[places], self._row[places] = len(self._names), rows
        self.rows[places], self.adjusted[places] = games.rows[rows], games.adjusted[rows]
        self.has_moves[places] = games.has_moves[rows]
        self._names.append(name)
        self._timings.append(timing)

    def _read_store(self, usable: Callable[[Games], Array], judge_ids: Collection[int]) -> None:
        """Enter the most advanced stored copy of each planned game."""
        keys, held = None, np.zeros(len(self.rows), np.int64)
        for name, (games, timing) in self.store.parts():
            games.adjusted[~np.isin(games.judge, list(judge_ids))] = np.nan
            keys = keys or _Keys(self.rows)
            first = keys.places_of(games.rows)
            progress = np.where(usable(games) & (first != _NOWHERE), _progress(games), 0)
            if not len(rows := np.flatnonzero(progress)):
                continue
            # A line-up such as A, B, A, B has equal rotations, so the plan has one game at several
            # places in a row. A stored game that is not needed at one place tries the next.
            taken, places = np.zeros(len(games), bool), first.copy()
            while len(rows):
                better = rows[progress[rows] > held[places[rows]]]
                better = better[np.unique(places[better], return_index=True)[1]]
                held[places[better]], taken[better] = progress[better], True
                rows = rows[~taken[rows]]
                places[rows] += 1
                rows = rows[keys.are_equal(first[rows], places[rows])]
            self._enter(name, timing, places[taken], games, np.flatnonzero(taken))


def usable_games(games: Games, is_lenient: bool, needs_moves: bool) -> Array:
    """Mark the stored games that suit a tournament's present settings, and so may be reused."""
    usable = np.ones(len(games), bool)
    if needs_moves:
        usable &= games.has_moves
    if not is_lenient:
        usable &= ~games.rows["illegal"].any(1) & ~(games.moves >= REPLACED).any(1)
    return usable


def _progress(games: Games) -> Array:
    """Score each stored game by the work that it saves. One that was not begun scores 0."""
    finished = _FINISHED + games.has_moves.astype(np.int64) + ~np.isnan(games.adjusted)
    return np.where(games.is_finished, finished, (games.moves != NO_MOVE).sum(1))


class _Keys:
    """Finds games in the plan by binary search, since it is sorted by deal and seating."""

    def __init__(self, planned: Array) -> None:
        self._seatings = np.unique(seating_codes(planned["agent"]))
        # The added last key matches no game. It keeps every search within the array.
        self._keys = np.append(self._of(planned), np.iinfo(np.int64).max)

    def places_of(self, rows: Array) -> Array:
        """Return the first place of each of these games in the plan, or _NOWHERE."""
        places = np.searchsorted(self._keys, keys := self._of(rows))
        return np.where(self._keys[places] == keys, places, _NOWHERE)

    def are_equal(self, places: Array, others: Array) -> Array:
        equal: Array = self._keys[places] == self._keys[others]
        return equal

    def _of(self, rows: Array) -> Array:
        codes, deals = seating_codes(rows["agent"]), rows["deal"].astype(np.int64)
        keys = deals * len(self._seatings) + self._seatings.searchsorted(codes)
        return np.where(np.isin(codes, self._seatings), keys, _NOWHERE)
