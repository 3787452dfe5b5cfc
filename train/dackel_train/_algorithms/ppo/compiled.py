"""`animals` and its critic as one compiled operation, which autograd sees as any other."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from dackel_agents._neural import TILE, Layers, activations_for, layers_of, run_animals
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS
from dackel_env._jit.ranges import in_ranges, ranges_of
from dackel_env._jit.vectors import aligned

from .backward import back_through_animals, back_through_critic, back_through_softmax, run_softmax
from .buffer import Buffer
from .critic import CompiledCritic, Critic, run_critic

_NO_MEMORY = np.empty((0, ANIMALS, 0), np.float32)


def _columns(buffer: Buffer) -> tuple[Array, Array, Array]:
    return buffer.inputs, buffer.action_mask, buffer.critic_inputs


class _Share:
    """What one thread keeps between the two passes, and the gradients that it sums."""

    def __init__(self, layers: Layers, critic: CompiledCritic, buffer: Buffer, rows: int) -> None:
        tiles, width = -(-rows // TILE), critic.hidden.shape[1]
        self.rows = tiles * TILE
        self._taken = [aligned((self.rows, each.shape[1]), each.dtype) for each in _columns(buffer)]
        self._logits = np.zeros((self.rows, ACTIONS), np.float32)
        self._by_context = aligned((self.rows, layers.combine.shape[1]), np.float32)
        self._room, self._back = (activations_for(layers, count) for count in (tiles, 1))
        self._critic_room = aligned((tiles, TILE, width), np.float32)
        self._critic_back = aligned((TILE, width), np.float32)
        *sums, hidden, value = self.sums = [
            aligned(x.shape, np.float32) for x in (*layers, *critic)
        ]
        self._sums, self._critic_sums = Layers(*sums), CompiledCritic(hidden, value)

    def forward(
        self,
        layers: Layers,
        critic: CompiledCritic,
        buffer: Buffer,
        rows: Array,
        outputs: list[Array],
    ) -> None:
        # Only in another mode than `raise` does `take` write straight to `out`.
        inputs, mask, critic_inputs = self._read = [
            column.take(rows, 0, out[: len(rows)], "clip")
            for column, out in zip(_columns(buffer), self._taken, strict=True)
        ]
        log_probs, probs, contexts, values = self._outputs = outputs
        logits = self._logits[: len(rows)]
        run_animals(layers, inputs, _NO_MEMORY, mask, self._room, logits, contexts)
        run_softmax(logits, mask, log_probs, probs)
        run_critic(critic, contexts, critic_inputs, self._critic_room, values)

    def backward(self, weights: Layers, critic: CompiledCritic, gradients: list[Array]) -> None:
        (inputs, mask, critic_inputs), (_, probs, contexts, _) = self._read, self._outputs
        grad_logits, grad_context = self._logits[: len(mask)], self._by_context[: len(mask)]
        grad_log_probs, grad_probs, grad_context[:], grad_value = gradients
        for sums in self.sums:
            sums[:] = 0
        back_through_softmax(probs, mask, grad_log_probs, grad_probs, grad_logits)
        back_through_critic(
            *(critic, contexts, critic_inputs, self._critic_room),
            *(grad_value, self._critic_back, self._critic_sums, grad_context),
        )
        back_through_animals(
            *(weights, inputs, mask, self._room, contexts),
            *(grad_logits, grad_context, self._back, self._sums),
        )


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

    def __call__(self, buffer: Buffer, rows: Array) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The first four fields of `Judged`. Their backward pass must come before the next call."""
        return _Operation.apply(self, buffer, rows, *self._parameters)  # type: ignore[no-any-return, no-untyped-call]

    def forward(self, buffer: Buffer, rows: Array) -> list[Array]:
        layers, critic = layers_of(self._arrays), self._critic.compiled()
        self._working = {}
        for thread, part in enumerate(ranges_of(len(rows), self._threads)):
            count = part.stop - part.start
            if thread not in self._shares or self._shares[thread].rows < count:
                self._shares[thread] = _Share(layers, critic, buffer, count)
            self._working[part.start] = self._shares[thread]
        widths = ACTIONS, ACTIONS, layers.combine.shape[1], 1
        outputs = [aligned((len(rows), width), np.float32) for width in widths]

        def work(part: slice) -> None:
            own = [each[part] for each in outputs]
            self._working[part.start].forward(layers, critic, buffer, rows[part], own)

        in_ranges(len(rows), self._threads, work)
        return outputs

    def backward(self, grad_output: list[Array]) -> list[Array]:
        """The parameters' gradients, from those of the outputs."""

        def work(part: slice) -> None:
            own = [each[part] for each in grad_output]
            self._working[part.start].backward(self._weights, self._critic_weights, own)

        in_ranges(len(grad_output[0]), self._threads, work)
        gradients = []
        grad_layer = zip(*(share.sums for share in self._working.values()), strict=True)
        for linear, (first, *others) in zip(self._linears, grad_layer, strict=True):
            sums = sum(others, first)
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
        *outputs, values = passes.forward(buffer, rows)
        return tuple(map(torch.from_numpy, (*outputs, values[:, 0])))

    @staticmethod
    @once_differentiable
    def backward(call: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        grad_output = [each.contiguous().numpy().reshape(len(each), -1) for each in gradients]
        return None, None, None, *map(torch.from_numpy, call.passes.backward(grad_output))
