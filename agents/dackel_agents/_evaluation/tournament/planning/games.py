"""A tournament's games as arrays: planned, begun or finished."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dackel_env._base.arrays import Array

NO_MOVE = -1
# Added to a move that was played in place of an illegal one.
REPLACED = 32


def game_row(seats: int) -> np.dtype[Any]:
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
    """Each array has a row per game."""

    rows: Array
    """Of `game_row`. Until a game is finished, only its deal, seed and agents count."""
    moves: Array
    """int8, games × moves, padded with NO_MOVE. A finished game's may not have been kept."""
    rewards: Array
    """Games × seats: the totals so far."""
    remembers: Array
    """Games × seats: whose agent may have a memory of the moves so far."""
    adjusted: Array
    """The adjusted win share of the agent among the field, or NaN until the game is judged."""
    judge: Array
    """The mark of the judge that gave that share."""
    exchanges: Array
    """Objects: None, or a list of what a language model was asked and said."""

    @classmethod
    def of(cls, rows: Array) -> Self:
        """Games of which nothing is known but these rows."""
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
        whole, start = cls.of(np.concatenate([piece.rows for piece in pieces])), 0
        for piece in pieces:
            whole[start : (start := start + len(piece))] = piece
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
        """The moves without their marks."""
        return np.where(self.moves >= REPLACED, self.moves - REPLACED, self.moves)

    def seats_of(self, agents: Collection[int]) -> Array:
        """Games × seats: true where one of these agents sits."""
        return np.isin(self.rows["agent"], list(agents))


def widened(moves: Array, width: int) -> Array:
    missing = width - moves.shape[1]
    return np.pad(moves, ((0, 0), (0, missing)), constant_values=NO_MOVE) if missing else moves
