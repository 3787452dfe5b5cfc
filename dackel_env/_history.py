"""Logs the moves of a batch at each step, and builds a seat's history only when it is read."""

from collections.abc import Callable
from typing import Self

import numpy as np

from ._base.arrays import Array
from ._base.terms import ACTIONS, HIDE, NOBODY, PASS
from ._engine.kernels import BEGIN, WAIT
from ._jit.compiler import kernel

# A history shows this in place of the action, for another seat's card that lies face down.
SECRET = ACTIONS

# Given indices into a batch of decisions, such a function builds the histories of just those.
LazyHistory = Callable[[Array], Array]

_FIRST_ROOM = 64


class MoveLog:
    """The moves of a batch, as one byte per step and game: a seat and its action, WAIT or BEGIN.

    Rows are only ever appended. So a log and a length describe an earlier moment for good.
    """

    def __init__(self, rows: Array) -> None:
        self._rows, self.length = rows, len(rows)

    @classmethod
    def empty(cls, games: int) -> Self:
        return cls(np.empty((0, games), np.int8))

    def with_room(self) -> "MoveLog":
        """Return this log if it has a free row, or else a new one without the finished games."""
        if self.length < len(self._rows):
            return self
        games = self._rows.shape[1]
        moves = np.zeros(games, np.int32)
        kept = self._rows[_count_back(self._rows, np.ones(games, bool), moves) :]
        # Removing the waits is slow, so it is done only if they take up most of the log.
        if len(kept) > 2 * moves.max():
            kept = self._packed(np.arange(games), self.length)
        log = MoveLog(np.empty((max(2 * len(kept), _FIRST_ROOM), games), np.int8))
        log._rows[: len(kept)], log.length = kept, len(kept)
        return log

    def row_for(self, step: int) -> Array:
        """Return the row into which the engine writes the moves of that step."""
        row: Array = self._rows[step]
        return row

    def take(self, games: Array) -> "MoveLog":
        return MoveLog(self._packed(games, self.length))

    def moves(self, games: Array, length: int) -> Array:
        """Return the moves of these games up to that length, as games × moves × (seat, action)."""
        packed = self._packed(games, length).T
        is_move = packed != WAIT
        moves = np.full((*packed.shape, 2), NOBODY, np.int8)
        moves[is_move[:, ::-1]] = np.stack(np.divmod(packed[is_move], ACTIONS), -1)
        return moves

    def _packed(self, games: Array, length: int) -> Array:
        """Return these games' log without waits, with each game's latest move in the last row."""
        packed = np.full((length, len(games)), WAIT, np.int8)
        return packed[_pack(self._rows[:length], games, packed) :]


def as_seen(moves: Array, seats: Array, views: Array) -> Array:
    """Return each game's moves as one seat knows them: with relative seats and hidden cards."""
    movers, actions, hidden = moves[..., 0], moves[..., 1], views["hidden"]
    turned = (movers - seats[:, None]) % views["num_players"][:, None]
    movers = np.where(movers == NOBODY, NOBODY, turned)
    is_hide = (actions >= HIDE) & (actions < PASS)
    for other in np.flatnonzero(hidden[:, 1:].any(0)) + 1:
        # The cards that lie face down are the last ones that the seat hid.
        theirs = is_hide & (movers == other)
        from_the_end = theirs[:, ::-1].cumsum(1)[:, ::-1]
        actions = np.where(theirs & (from_the_end <= hidden[:, other, None]), SECRET, actions)
    return np.stack([movers, actions], -1).astype(np.int8)


@kernel
def _count_back(log: Array, is_running: Array, moves: Array) -> int:
    """Count the moves of each running game. Return the first row of the log that any needs."""
    for step in range(len(log) - 1, -1, -1):
        row, any_running = log[step], False
        for game in range(np.uint64(len(row))):
            is_running[game] &= row[game] != BEGIN
            moves[game] += is_running[game] & (row[game] != WAIT)
            any_running |= is_running[game]
        if not any_running:
            return step + 1
    return 0


@kernel
def _pack(log: Array, games: Array, packed: Array) -> int:
    """Copy each game's moves to the end of its column in `packed`. Return the first row in use."""
    first = len(packed)
    for column, game in enumerate(games):
        place = len(packed)
        for step in range(len(log) - 1, -1, -1):
            if log[step, game] == BEGIN:
                break
            if log[step, game] != WAIT:
                place -= 1
                packed[place, column] = log[step, game]
        first = min(first, place)
    return first
