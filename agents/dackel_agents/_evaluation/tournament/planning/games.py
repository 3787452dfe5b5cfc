"""A tournament's games as arrays: planned, begun or finished."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dackel_env._base.arrays import Array

NO_MOVE = -1
# This is added to a stored move to mark it as the random replacement of an illegal one.
REPLACED = 32


def game_row(seats: int) -> np.dtype[Any]:
    """Return the dtype of one game's plan and result, which is also a row of `games.csv`."""
    per_game = {
        "deal": "i4",
        "game_seed": "u8",
        "start_seat": "i1",
        "rounds": "i4",
        "truncated": "?",
    }
    per_seat = {"agent": "i2", "win_share": "f8", "cards_left": "i1"}
    counts = ("decisions", "cards_laid", "failures", "specials_used", "illegal")
    per_seat |= dict.fromkeys(counts, "i4")
    return np.dtype(
        [*per_game.items(), *((name, kind, (seats,)) for name, kind in per_seat.items())]
    )


@dataclass
class Games:
    """Holds all that is known of some games. Each array has a row per game."""

    rows: Array
    """The dtype is `game_row`. In an unfinished game, only the deal, seed and agents are valid."""
    moves: Array
    """int8, games × moves, padded with NO_MOVE. A row is all NO_MOVE if moves were not kept."""
    rewards: Array
    """Games × seats: the sum of each seat's rewards so far."""
    remembers: Array
    """Games × seats: whether the seat's agent has a memory, and so cannot join in mid-game."""
    adjusted: Array
    """The adjusted win share of the one agent that is not the field, or NaN if there is none."""
    judge: Array
    """A number that identifies the judge which computed `adjusted`."""
    exchanges: Array
    """Each entry is a list of a language model's prompts and replies in that game, or None."""

    @classmethod
    def of(cls, rows: Array) -> Self:
        """Return games of which nothing is known but these rows."""
        games, seats = rows["agent"].shape
        return cls(
            rows,
            moves=np.zeros((games, 0), np.int8),
            rewards=np.zeros((games, seats)),
            remembers=np.zeros((games, seats), bool),
            adjusted=np.full(games, np.nan),
            judge=np.zeros(games, np.int64),
            exchanges=np.full(games, None),
        )

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Return a copy of the games of all these pieces, one after another."""
        whole, start = cls.of(np.concatenate([piece.rows for piece in pieces])), 0
        for piece in pieces:
            whole[start : start + len(piece)] = piece
            start += len(piece)
        return whole

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: Array | slice) -> Self:
        return type(self)(**{name: array[places] for name, array in vars(self).items()})

    def __setitem__(self, places: Array | slice, other: Self) -> None:
        width = max(self.moves.shape[1], other.moves.shape[1])
        self.moves = widened(self.moves, width)
        for name, array in vars(replace(other, moves=widened(other.moves, width))).items():
            getattr(self, name)[places] = array

    @property
    def is_finished(self) -> Array:
        finished: Array = self.rows["rounds"] > 0
        return finished

    @property
    def has_moves(self) -> Array:
        return np.asarray((self.moves[:, :1] != NO_MOVE).any(1))

    @property
    def actions(self) -> Array:
        """The moves as plain action ids, without the mark `REPLACED`."""
        return np.where(self.moves >= REPLACED, self.moves - REPLACED, self.moves)

    def seats_of(self, agents: Collection[int]) -> Array:
        """Return a mask of games × seats, which is true where one of these agents sits."""
        return np.isin(self.rows["agent"], list(agents))


def widened(moves: Array, width: int) -> Array:
    """Pad an array of games × moves with NO_MOVE, to this many columns."""
    missing = width - moves.shape[1]
    return np.pad(moves, ((0, 0), (0, missing)), constant_values=NO_MOVE) if missing else moves
