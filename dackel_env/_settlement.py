"""The latest settlement, as the engine wrote it down. All of it is public."""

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
    spare_dice: list[int]  # how many of each animal stayed in the box


def settlement_in(game: Array) -> Settlement:
    """From one game's bytes. Before the first settlement, all is empty."""
    record = records_of(game[None])[0]
    cards = np.unravel_index(record["settled_snake"][: record["settled_length"]], SETTLED_CARD)
    snake = [
        SettledCard(seat, animal, bool(die)) for seat, animal, die in np.transpose(cards).tolist()
    ]
    spare_dice = record["settled_dice"].tolist()
    for card in snake:
        spare_dice[card.animal] -= card.has_die
    return Settlement(int(record["round"]), snake, spare_dice)
