"""The critic: from a network's context and the true table to the value for the seat to move."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents._neural import TILE, packed
from dackel_agents._neural.modules import layer
from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel
from dackel_env._jit.vectors import LINEAR, aligned, apply_layer, apply_layer_to_both

from .rollouts.critic_inputs import CRITIC_INPUTS


class Critic(nn.Sequential):
    def __init__(self, context: int, width: int) -> None:
        super().__init__(layer(context + CRITIC_INPUTS, width), nn.ReLU(), layer(width, 1, 0.1))

    def values(self, context: Tensor, critic_inputs: Tensor) -> Tensor:
        values: Tensor = self(torch.cat([context, critic_inputs], -1))[:, 0]
        return values

    def compiled(self) -> "CompiledCritic":
        first, bias, second, last = (each.detach().cpu().numpy() for each in self.parameters())
        return CompiledCritic(packed(first, bias), packed(second, last))


class CompiledCritic(NamedTuple):
    hidden: Array
    value: Array

    def values(self, context: Array, critic_inputs: Array) -> Array:
        values = np.empty((len(context), 1), np.float32)
        room = aligned((1, TILE, self.hidden.shape[1]), np.float32)
        run_critic(self, context, critic_inputs, room, values)
        return values[:, 0]


@kernel
def run_critic(
    layers: CompiledCritic, contexts: Array, critic_inputs: Array, room: Array, values: Array
) -> None:
    """With enough tiles, `room` keeps all hidden units."""
    for start in range(0, len(values), TILE):
        rows = slice(start, start + TILE)
        hidden = room[start // TILE % len(room), : len(values[rows])]
        apply_layer_to_both(layers.hidden, contexts[rows], critic_inputs[rows], hidden)
        apply_layer(layers.value, hidden, values[rows], LINEAR)
