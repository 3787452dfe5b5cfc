"""A seat's observation and its information state, in the form of OpenSpiel's observers."""

import math
from typing import Protocol

import numpy as np

from .._base.arrays import Array
from .._base.terms import ACTIONS
from .._observation import VIEW_HIGH, features
from .._options import Options
from .._text.position import describe
from .notes import Notes, NotesLayout, notes_text
from .rules import Position


class Observed(Protocol):
    """A state that can say what each seat knows."""

    def view_of(self, seat: int) -> tuple[Array, Array]:
        """Return the seat's observation and its mask of legal actions."""

    def notes_of(self, seat: int) -> tuple[Notes, ...]:
        """Return the seat's notes of each round so far."""


def mask_of(table: Position, seat: int) -> Array:
    mask = np.zeros(ACTIONS, bool)
    mask[table.legal_actions()] = seat == table.turn
    return mask


def rounds_of(table: Position, seat: int) -> tuple[Notes, ...]:
    return *table.players[seat].earlier_notes, table.players[seat].notes


class ViewObserver:
    """Gives the environment's observation: `features` as the tensor, `describe` as the string."""

    def __init__(self) -> None:
        self.tensor = np.zeros(len(VIEW_HIGH), np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: Observed, player: int) -> None:
        self.tensor[:] = features(state.view_of(player)[0])

    def string_from(self, state: Observed, player: int) -> str:
        return describe(*state.view_of(player))


class NotesObserver:
    """Gives the information state: the seat's number, and a row of notes for each round."""

    def __init__(self, options: Options) -> None:
        self._layout = NotesLayout(options)
        shapes: dict[str, tuple[int, ...]] = {"player": (options.num_players,)}
        shapes |= {name: (self._layout.rounds, *row) for name, row in self._layout.shapes.items()}
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        pieces = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: piece.reshape(shape) for (name, shape), piece in pieces}

    def set_from(self, state: Observed, player: int) -> None:
        self.tensor.fill(0)
        self.dict["player"][player] = 1
        for number, notes in enumerate(state.notes_of(player)):
            for name, values in self._layout.numbers(notes).items():
                self.dict[name][number] = values

    def string_from(self, state: Observed, player: int) -> str:
        return "\n".join([f"seat {player}", *map(notes_text, state.notes_of(player))])
