"""The network kinds `animals` and `mlp`, as torch modules."""

import torch
from torch import Tensor, nn

from dackel_env._base.terms import ACTIONS, ANIMALS, PASS

from ..compiled import POOLING
from ..derived import OF_ANIMALS, OF_TABLE, PER_ANIMAL, TO_REMEMBER


class AnimalNetwork(nn.Module):
    """Scores every animal with the same small network, which also sees the sum over all animals."""

    def __init__(self, wide: int, narrow: int, gru: int) -> None:
        super().__init__()
        self.gru = nn.GRUCell(TO_REMEMBER, gru) if gru else None
        self.read_table = layer(OF_TABLE, wide)
        self.read_animal = layer(PER_ANIMAL + gru, narrow)
        self.combine = layer(wide + narrow, wide)
        self.context_to_animal = layer(wide, narrow, gain=1.0)
        self.judge_animal = layer(narrow, narrow, gain=1.0, bias=False)
        self.lay_and_hide = layer(narrow, 2, gain=0.1)
        self.other_actions = layer(wide, ACTIONS - PASS, gain=0.1)

    def initial_state(self, rows: int) -> Tensor | None:
        return None if self.gru is None else torch.zeros(rows, ANIMALS, self.gru.hidden_size)

    def forward(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        state = None if state is None else self.remember(inputs, state)
        logits, context, _ = self.forward_with_animals(inputs, state)
        return logits, context, state

    def remember(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Return the hidden state, rows × 9 × units, after one more decision."""
        assert self.gru is not None
        news = _animals(inputs)[..., :TO_REMEMBER]
        updated: Tensor = self.gru(news.flatten(0, 1), state.flatten(0, 1))
        return updated.view_as(state)

    def forward_with_animals(
        self, inputs: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits, the context, and the first layer's output for each animal."""
        animals = _animals(inputs) if state is None else torch.cat([_animals(inputs), state], -1)
        each = self.read_animal(animals).relu()
        table = self.read_table(inputs[:, OF_ANIMALS:]).relu()
        context = self.combine(torch.cat([table, each.sum(1) * POOLING], -1)).relu()
        scored = (self.judge_animal(each) + self.context_to_animal(context)[:, None]).relu_()
        cards = self.lay_and_hide(scored).transpose(1, 2).flatten(1)
        return torch.cat([cards, self.other_actions(context)], -1), context, each


class MlpNetwork(nn.Module):
    """A perceptron with two hidden layers."""

    def __init__(self, inputs: int, width: int, activation: str) -> None:
        super().__init__()
        bend = {"relu": nn.ReLU, "tanh": nn.Tanh}[activation]
        self.layers = nn.Sequential(layer(inputs, width), bend(), layer(width, width), bend())
        self.actions = layer(width, ACTIONS, gain=0.1)

    def forward(self, inputs: Tensor, state: None) -> tuple[Tensor, Tensor, None]:
        context = self.layers(inputs)
        return self.actions(context), context, None


def layer(inputs: int, outputs: int, gain: float = 2**0.5, bias: bool = True) -> nn.Linear:
    """Return a linear layer with orthogonal weights and a bias of zero."""
    linear = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(linear.weight, gain)
    if bias:
        nn.init.zeros_(linear.bias)
    return linear


def _animals(inputs: Tensor) -> Tensor:
    return torch.unflatten(inputs[:, :OF_ANIMALS], 1, (ANIMALS, PER_ANIMAL))
