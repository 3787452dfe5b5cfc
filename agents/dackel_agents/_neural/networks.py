"""The policy networks."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, PASS

from .derived import DERIVED, OF_ANIMALS, OF_TABLE, PER_ANIMAL, TO_REMEMBER, derive
from .spec import NetworkSpec

# Finite, so that an illegal action adds 0 × ILLEGAL = 0 to the entropy.
ILLEGAL = -1e8


class Output(NamedTuple):
    logits: Tensor  # rows × 23, not yet masked
    context: Tensor  # rows × width, for a critic
    animals: Tensor  # rows × 9 × units: each animal's first layer


class Network(nn.Module):
    """`remember` adds the memory to each animal's inputs, and `forward` does the rest."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        self.gru = nn.GRUCell(TO_REMEMBER, spec.gru) if spec.gru else None

    def tensors(self, observations: Array, options: Options | None) -> tuple[Tensor, Tensor]:
        derive(observations, options, derived := np.empty((len(observations), DERIVED), np.float32))
        inputs = torch.from_numpy(derived).to(next(self.parameters()))
        return inputs[:, :OF_ANIMALS].unflatten(1, (ANIMALS, PER_ANIMAL)), inputs[:, OF_ANIMALS:]

    def remember(self, animals: Tensor, memory: Tensor) -> Tensor:
        """The memory, rows × 9 × units, after one more decision."""
        if self.gru is None:
            return memory
        updated: Tensor = self.gru(animals[..., :TO_REMEMBER].flatten(0, 1), memory.flatten(0, 1))
        return updated.view_as(memory)


class AnimalNetwork(Network):
    """One small network for every animal, which is told of the others by their mean."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        wide, narrow = spec.width, spec.animal_width
        self.read_table = layer(OF_TABLE, wide)
        self.read_animal = layer(PER_ANIMAL + spec.gru, narrow)
        self.combine = layer(wide + narrow, wide)
        self.context_to_animal = layer(wide, narrow, gain=1.0)
        self.judge_animal = layer(narrow, narrow, gain=1.0, bias=False)
        self.lay_and_hide = layer(narrow, 2, gain=0.1)
        self.other_actions = layer(wide, ACTIONS - PASS, gain=0.1)

    def forward(self, animals: Tensor, table: Tensor, memory: Tensor) -> Output:
        if self.gru is not None:
            animals = torch.cat([animals, memory], -1)
        each = self.read_animal(animals).relu()
        whole = torch.cat([self.read_table(table).relu(), each.sum(1) * (3 / ANIMALS)], -1)
        context = self.combine(whole).relu()
        judged = (self.judge_animal(each) + self.context_to_animal(context)[:, None]).relu_()
        cards = self.lay_and_hide(judged).transpose(1, 2).flatten(1)
        return Output(torch.cat([cards, self.other_actions(context)], -1), context, each)


class MlpNetwork(Network):
    """Two plain layers over the same inputs."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        inputs, wide = ANIMALS * PER_ANIMAL + OF_TABLE, spec.width
        self.layers = nn.Sequential(layer(inputs, wide), nn.ReLU(), layer(wide, wide), nn.ReLU())
        self.actions = layer(wide, ACTIONS, gain=0.1)

    def forward(self, animals: Tensor, table: Tensor, memory: Tensor) -> Output:
        context = self.layers(torch.cat([animals.flatten(1), table], -1))
        return Output(self.actions(context), context, animals)


def build_network(spec: NetworkSpec) -> Network:
    return {"animals": AnimalNetwork, "mlp": MlpNetwork}[spec.kind](spec)


def frozen_copy(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False)


def layer(inputs: int, outputs: int, gain: float = 2**0.5, bias: bool = True) -> nn.Linear:
    linear = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(linear.weight, gain)
    if bias:
        nn.init.zeros_(linear.bias)
    return linear


def log_chances(logits: Tensor, mask: Tensor) -> Tensor:
    return torch.where(mask, logits, ILLEGAL).log_softmax(-1)
