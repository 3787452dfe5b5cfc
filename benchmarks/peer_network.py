"""The network of `examples/jax_ppo.py` and its inputs, for our trainer. A test compares the two."""

import numpy as np
import torch
from torch import Tensor, nn

from dackel_env import Options, view

SEATS, ANIMALS, PER_ANIMAL = 2, 9, 8
WIDE, NARROW = 64, 24


def inputs(observations: np.ndarray, options: Options) -> np.ndarray:
    """Return the figures of each animal in turn, and then those of the table."""
    seen = view(observations)
    owned, laid = seen["owned"][:, :SEATS], seen["laid"][:, :SEATS]
    animals = [seen["dice_recalled"] - laid.sum(1, np.int8), seen["dice_recalled"]]
    animals += [seen["hand"], seen["hand_recalled"], *(owned - laid).swapaxes(0, 1)]
    animals += [*laid.swapaxes(0, 1)]
    in_snake = laid.sum(2, np.int8)
    table = [seen["phase"][:, None] == np.arange(4), seen["owed"], seen["hand_ticks"] / 4]
    table += [seen["dice_ticks"] / 4, seen["start_seat"], seen["specials"] / 2, in_snake / 4]
    table += [(seen["cards_left"][:, :SEATS] - in_snake) / 8 - 1, seen["passed"][:, :SEATS]]
    table += [seen["hidden"][:, :SEATS], seen["special_count"][:, :SEATS] / 2]
    by_animal = np.stack(animals, -1).reshape(len(seen), -1)
    return np.hstack([by_animal, np.column_stack(table)], dtype=np.float32)


class Network(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.animal = _layer(PER_ANIMAL, NARROW, 1.4)
        self.context = _layer(size - ANIMALS * PER_ANIMAL + NARROW, WIDE, 1.4)
        self.context_to_animal = _layer(WIDE, NARROW, 1)
        self.animal_again = _layer(NARROW, NARROW, 1)
        self.lay_and_hide = _layer(NARROW, 2, 0.1)
        self.other_actions = _layer(WIDE, 5, 0.1)

    def forward(self, figures: Tensor, state: None) -> tuple[Tensor, Tensor, None]:
        animals, table = figures.tensor_split([ANIMALS * PER_ANIMAL], dim=1)
        animals = self.animal(animals.reshape(-1, ANIMALS, PER_ANIMAL)).relu()
        context = self.context(torch.cat([table, animals.mean(1)], 1)).relu()
        animals = (self.animal_again(animals) + self.context_to_animal(context)[:, None]).relu()
        lay, hide = self.lay_and_hide(animals).unbind(2)
        return torch.cat([lay, hide, self.other_actions(context)], 1), context, None


def _layer(size: int, outputs: int, scale: float) -> nn.Linear:
    layer = nn.Linear(size, outputs)
    nn.init.normal_(layer.weight, std=scale / size**0.5)
    nn.init.zeros_(layer.bias)
    return layer
