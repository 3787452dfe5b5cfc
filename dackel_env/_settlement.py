"""Reads the result of a game's latest settlement, which every seat may know."""

from typing import NamedTuple

import numpy as np

from ._base.arrays import Array
from ._engine.game import SETTLED_CARD, records_of


class SettledCard(NamedTuple):
    seat: int
    animal: int
    has_die: bool


class Settlement(NamedTuple):
    rounds_ended: int
    snake: list[SettledCard]
    spare_dice: list[int]  # This counts, by animal, the dice that no card took.


def settlement_in(game: Array) -> Settlement:
    """Read the latest settlement from one game's bytes. Before the first, its snake is empty."""
    record = records_of(game[None])[0]
    cards = np.unravel_index(record["settled_snake"][: record["settled_length"]], SETTLED_CARD)
    snake = [
        SettledCard(seat, animal, bool(die)) for seat, animal, die in np.transpose(cards).tolist()
    ]
    spare_dice = record["settled_dice"].tolist()
    for card in snake:
        spare_dice[card.animal] -= card.has_die
    return Settlement(int(record["round"]), snake, spare_dice)
