"""`animals` and its critic as one compiled operation, which autograd sees as any other."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents._neural import TILE, Layers, activations_for, layers_of, run_animals
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS
from dackel_env._jit.ranges import in_ranges, ranges_of

from .._rollouts.buffer import Buffer
from .backward import back_through_animals, back_through_critic
from .critic import CompiledCritic, Critic, run_critic

_ONES = np.ones((1, ANIMALS * TILE), np.float32)
_NO_MEMORY = np.empty((0, ANIMALS, 0), np.float32)


class _Share:
    """What one thread keeps between the two passes, and the gradients that it sums."""

    def __init__(self, layers: Layers, critic: CompiledCritic, rows: int) -> None:
        tiles, width = -(-rows // TILE), critic.hidden.shape[1]
        self.rows = tiles * TILE
        self.room, self.back = (activations_for(layers, count, TILE) for count in (tiles, 1))
        self.critic_room = np.empty((tiles, TILE, width), np.float32)
        self.critic_back = np.empty((TILE, width), np.float32)
        ends = np.cumsum([each.size for each in (*layers, *critic)])
        self.total = np.empty(ends[-1], np.float32)
        parts = zip(np.split(self.total, ends[:-1]), (*layers, *critic), strict=True)
        *sums, hidden, value = (part.reshape(layer.shape) for part, layer in parts)
        self.sums, self.critic_sums = Layers(*sums), CompiledCritic(hidden, value)


class CompiledPasses:
    """The shares of the rows are fixed, so the gradients do not depend on the threads' pace."""

    def __init__(self, network: nn.Module, critic: Critic, threads: int) -> None:
        self._critic, self._threads = critic, threads
        self._parameters = [*network.parameters(), *critic.parameters()]
        self._linears: list[Any] = [
            *(getattr(network, name) for name in Layers._fields),
            critic[0],
            critic[2],
        ]
        # Views, which follow the optimiser's steps.
        self._arrays = {name: each.detach().numpy() for name, each in network.named_parameters()}
        *weights, hidden, value = (each.weight.detach().numpy() for each in self._linears)
        self._weights, self._critic_weights = Layers(*weights), CompiledCritic(hidden, value)
        self._shares: dict[int, _Share] = {}

    def __call__(self, buffer: Buffer, rows: Array) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, contexts and values. Their backward pass must come before the next call."""
        return _Operation.apply(self, buffer, rows, *self._parameters)  # type: ignore[no-any-return, no-untyped-call]

    def forward(self, buffer: Buffer, rows: Array) -> tuple[Array, Array, Array]:
        layers, critic = layers_of(self._arrays), self._critic.compiled()
        self._working = {}
        for thread, part in enumerate(ranges_of(len(rows), self._threads)):
            count = part.stop - part.start
            if thread not in self._shares or self._shares[thread].rows < count:
                self._shares[thread] = _Share(layers, critic, count)
            self._working[part.start] = self._shares[thread]
        logits, contexts, values = (
            np.empty((len(rows), width), np.float32)
            for width in (ACTIONS, layers.combine.shape[1], 1)
        )
        self._contexts, self._critic_inputs = contexts, buffer.critic_inputs.take(rows, 0)

        def work(part: slice) -> None:
            share, context = self._working[part.start], contexts[part]
            room, told = share.room, self._critic_inputs[part]
            run_animals(layers, buffer.inputs, rows[part], _NO_MEMORY, room, logits[part], context)
            run_critic(critic, context, told, share.critic_room, values[part])

        in_ranges(len(rows), self._threads, work)
        return logits, contexts, values

    def backward(self, by_logit: Array, by_context: Array, by_value: Array) -> list[Array]:
        """The parameters' gradients, from those of the outputs. It overwrites `by_context`."""

        def work(part: slice) -> None:
            share, context = self._working[part.start], by_context[part]
            share.total[:] = 0
            back_through_critic(
                *(self._critic_weights, self._contexts[part], self._critic_inputs[part]),
                *(share.critic_room, by_value[part], share.critic_back, _ONES),
                *(share.critic_sums, context),
            )
            back_through_animals(
                self._weights, share.room, by_logit[part], context, share.back, _ONES, share.sums
            )

        in_ranges(len(by_logit), self._threads, work)
        first, *others = self._working.values()
        for other in others:
            first.total += other.total
        gradients = []
        for linear, sums in zip(self._linears, (*first.sums, *first.critic_sums), strict=True):
            gradients.append(sums[:-1].T.copy())
            if linear.bias is not None:
                gradients.append(sums[-1].copy())
        return gradients


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(
        call: Any, passes: CompiledPasses, buffer: Buffer, rows: Array, *parameters: Tensor
    ) -> tuple[Tensor, ...]:
        call.passes = passes
        logits, contexts, values = passes.forward(buffer, rows)
        return tuple(map(torch.from_numpy, (logits, contexts, values[:, 0])))

    @staticmethod
    def backward(call: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        by_logit, by_context, by_value = (each.contiguous().numpy() for each in gradients)
        by_parameter = call.passes.backward(by_logit, by_context.copy(), by_value.reshape(-1, 1))
        return None, None, None, *map(torch.from_numpy, by_parameter)
