"""The network kinds `gru`, `lstm` and `transformer`: each is `mlp` with a memory in the middle.

They use the same interface as a user's own network.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dackel_env._base.terms import ACTIONS

from .feedforward import layer

# These are added to the initial biases of the input, forget, cell and output gates.
_LSTM_BIASES = torch.tensor([[-1.0], [2.0], [0.0], [3.0]])
_LSTM_READ_GAIN = 3


class _Remembering(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.read = layer(inputs, width)
        self.combine = layer(2 * width, width)
        self.actions = layer(width, ACTIONS, gain=0.1)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, context, state = self.forward_sequence(inputs[None], state)
        return logits[0], context[0], state

    def forward_sequence(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        seen = self.read(inputs).relu()
        recalled, state = self.recall(seen, state)
        context = self.combine(torch.cat([seen, recalled], -1)).relu()
        return self.actions(context), context, state

    def recall(self, seen: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run the memory over time × rows × width. Return its outputs and its last state."""
        raise NotImplementedError


class GruNetwork(_Remembering):
    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__(inputs, width)
        self.gru = nn.GRU(width, width, layers)

    def initial_state(self, rows: int) -> Tensor:
        return torch.zeros(rows, self.gru.num_layers, self.gru.hidden_size)

    def recall(self, seen: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        recalled, hidden = self.gru(seen, state.transpose(0, 1).contiguous())
        return recalled, hidden.transpose(0, 1)


class LstmNetwork(_Remembering):
    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__(inputs, width)
        self.lstm = nn.LSTM(width, width, layers)
        # Torch starts every gate half open, which halves a signal on its way in, at each step and
        # on its way out. Too little of an early glimpse would be left to learn from.
        with torch.no_grad():
            self.read.weight *= _LSTM_READ_GAIN
            for number in range(layers):
                getattr(self.lstm, f"bias_ih_l{number}").view(4, -1).add_(_LSTM_BIASES)

    def initial_state(self, rows: int) -> Tensor:
        return torch.zeros(rows, 2, self.lstm.num_layers, self.lstm.hidden_size)

    def recall(self, seen: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        recalled, both = self.lstm(seen, tuple(state.movedim(0, 2).contiguous()))
        return recalled, torch.stack(both).movedim(2, 0)


class TransformerNetwork(_Remembering):
    """Attends to a seat's last `window` decisions, whose keys and values are its state."""

    def __init__(self, inputs: int, width: int, layers: int, heads: int, window: int) -> None:
        super().__init__(inputs, width)
        self.blocks = nn.ModuleList(_Block(width, heads, window) for _ in range(layers))
        # Each entry of the state has every block's key and value, then a 1 if it is in use.
        self._window, self._parts = window, [*[2 * width] * layers, 1]

    def initial_state(self, rows: int) -> Tensor:
        return torch.zeros(rows, self._window, sum(self._parts))

    def recall(self, seen: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        tokens, window, kept = seen.transpose(0, 1), self._window, []
        *caches, filled = state.split(self._parts, -1)
        filled = torch.cat([filled, torch.ones_like(tokens[..., :1])], 1)
        places = torch.arange(filled.shape[1], device=seen.device)
        age = places[window:, None] - places
        visible = (age >= 0) & (age <= window) & (filled[:, None, None, :, 0] > 0)
        for block, cache in zip(self.blocks, caches, strict=True):
            tokens, cache = block(tokens, cache, age.clamp(0, window), visible)
            kept.append(cache[:, -window:])
        return tokens.transpose(0, 1), torch.cat([*kept, filled[:, -window:]], -1)


class _Block(nn.Module):
    """A transformer block, whose attention has a learned bias for each distance in time."""

    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.key_and_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        # The initial biases make some heads attend to recent steps, and others to old ones.
        slopes = 0.5 ** torch.linspace(1, 6, heads)
        self.age_bias = nn.Parameter(-slopes[:, None] * torch.arange(window + 1))
        self.merge = nn.Linear(width, width)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(
        self, tokens: Tensor, cache: Tensor, age: Tensor, visible: Tensor
    ) -> tuple[Tensor, Tensor]:
        normed = self.norm(tokens)
        cache = torch.cat([cache, self.key_and_value(normed)], 1)
        query, key, value = (
            each.unflatten(-1, (len(self.age_bias), -1)).transpose(1, 2)
            for each in (self.query(normed), *cache.chunk(2, -1))
        )
        by_age = self.age_bias.index_select(1, age.flatten()).unflatten(1, age.shape)
        bias = torch.where(visible, by_age, -torch.inf)
        heard = functional.scaled_dot_product_attention(query, key, value, bias)
        tokens = tokens + self.merge(heard.transpose(1, 2).flatten(2))
        return tokens + self.feedforward(tokens), cache
