"""The gradients of `animals` and its critic, from compiled passes on several threads.

With PPO's plain loss, each thread goes from the inputs to the gradients in one call. With further
terms, autograd sees the passes as one operation, and torch works out the loss between them.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from dackel_agents._neural.compiled import TILE, Layers, activations_for
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS
from dackel_env._jit.compiler import compile_ahead
from dackel_env._jit.ranges import in_ranges, ranges_of
from dackel_env._jit.vectors import aligned

from .buffer import Buffer, Selection
from .critic import CompiledCritic
from .kernels import (
    CACHE_LINE,
    TERMS,
    AllLayers,
    Coefficients,
    Inputs,
    Outcomes,
    Outputs,
    Room,
    backward_pass,
    forward_pass,
    through_plain_loss,
)

# The blocks that a thread's even share is cut into. The last are small, so that all end together.
_BLOCKS = 0.65, 0.25, 0.1


class _Layout:
    """All layers as the kernels take them, in one flat array."""

    def __init__(self, linears: list[nn.Linear]) -> None:
        self._shapes = [(each.in_features + 1, each.out_features) for each in linears]
        lines = [-(-rows * columns * 4 // CACHE_LINE) for rows, columns in self._shapes]
        *self._starts, self._size = (np.cumsum([0, *lines]) * CACHE_LINE // 4).tolist()
        places = []
        for linear, layer in zip(linears, self._layers(np.arange(self._size)), strict=True):
            places += [layer[:-1].T.ravel(), *([] if linear.bias is None else [layer[-1]])]
        # Where each number of the parameters is, in torch's order.
        self.places = np.concatenate(places)

    def new(self) -> tuple[Array, AllLayers]:
        """The array, and its views."""
        flat = aligned((self._size,), np.float32)
        flat[:] = 0
        return flat, _all_layers(self._layers(flat))

    def _layers(self, flat: Array) -> list[Array]:
        pairs = zip(self._starts, self._shapes, strict=True)
        return [flat[at:][: rows * columns].reshape(rows, columns) for at, (rows, columns) in pairs]


def _new_room(weights: AllLayers, columns: Inputs, rows: int) -> Room:
    def floats(*shape: int) -> Array:
        room = aligned(shape, np.float32)
        room[:] = 0
        return room

    def outputs() -> Outputs:
        return Outputs(floats(rows, ACTIONS), floats(rows, wide), floats(rows, 1))

    (layers, critic), tiles = weights, -(-rows // TILE)
    wide, units = layers.combine.shape[1], critic.hidden.shape[1]
    return Room(
        inputs=Inputs(*(aligned((rows, each.shape[1]), each.dtype) for each in columns)),
        no_memory=floats(0, ANIMALS, 0),
        activations=activations_for(layers, tiles),
        hidden=floats(tiles, TILE, units),
        outputs=outputs(),
        grad_outputs=outputs(),
        grad_activations=activations_for(layers, 1),
        grad_hidden=floats(TILE, units),
        probs=floats(ACTIONS),
    )


class CompiledPasses:
    """Gradients are summed in fixed blocks of rows, so none depends on the threads' pace."""

    def __init__(self, network: nn.Module, critic: nn.Sequential, threads: int) -> None:
        linears: list[Any] = [*(getattr(network, x) for x in Layers._fields), critic[0], critic[2]]
        self._parameters = [each for linear in linears for each in linear.parameters()]
        # Views, which follow the optimiser's steps.
        self._numbers = [each.detach().numpy().ravel() for each in self._parameters]
        self._weights = _all_layers([each.weight.detach().numpy() for each in linears])
        self._layout, self._threads = _Layout(linears), threads
        self._flat, self._packed = self._layout.new()
        self._rooms: dict[int, Room] = {}
        self._sums: defaultdict[int, tuple[Array, AllLayers]] = defaultdict(self._layout.new)

    def backward_of_plain_loss(
        self, buffer: Buffer, selection: Selection, coefficients: Coefficients
    ) -> dict[str, float]:
        """As `ppo_loss` without further terms, and its backward pass."""
        rows, weight = selection.rows, selection.weight / len(selection.rows)
        columns, rooms = self._prepare(buffer, len(rows), TILE)
        outcomes = Outcomes(
            buffer.action, buffer.log_prob, buffer.target, rows, selection.advantage, weight
        )
        shares = np.repeat(_BLOCKS, len(rooms)) / len(rooms) if len(rooms) > 1 else [1]
        edges = [0, *(np.cumsum(shares[:-1]) * len(rows)).astype(int).tolist(), len(rows)]
        terms, waiting = np.zeros((len(shares), len(TERMS))), iter(range(len(shares)))

        def work(part: slice) -> None:
            for block in waiting:  # A thread that is quicker takes more of them.
                through_plain_loss(
                    *(self._packed, self._weights, columns, outcomes, coefficients),
                    *(edges[block], edges[block + 1], rooms[part.start]),
                    *(self._zeroed_sums(block), terms[block]),
                )

        in_ranges(len(rows), self._threads, work)
        gradients = self._gradients(len(shares))
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        return dict(zip(TERMS, terms.sum(0).tolist(), strict=True))

    def compile_plain_loss_ahead(self) -> None:
        floats, whole = np.empty(0, np.float32), np.empty(0, np.int64)
        columns = Inputs(floats[None], floats[None], np.empty((0, ACTIONS), bool))
        outcomes = Outcomes(whole, floats, floats, whole, floats, floats)
        compile_ahead(
            *(through_plain_loss, self._packed, self._weights, columns, outcomes),
            *(Coefficients(0.0, 0.0, 0.0), 0, 0, _new_room(self._packed, columns, 1)),
            *(self._packed, np.empty(0)),
        )

    def outputs(self, buffer: Buffer, rows: Array) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, contexts and values. Their backward pass must come before the next call."""
        return _Operation.apply(self, buffer, rows, *self._parameters)  # type: ignore[no-any-return, no-untyped-call]

    def forward(self, buffer: Buffer, rows: Array) -> tuple[list[Array], dict[int, Room]]:
        """Those outputs, and the rooms that the backward pass needs."""
        largest = ranges_of(len(rows), self._threads)[-1]
        columns, rooms = self._prepare(buffer, len(rows), largest.stop - largest.start)
        outputs = [np.empty((len(rows), each.shape[1]), each.dtype) for each in rooms[0].outputs]

        def work(part: slice) -> None:
            forward_pass(self._packed, columns, rows[part], rooms[part.start])
            for whole, own in zip(outputs, rooms[part.start].outputs, strict=True):
                whole[part] = own[: part.stop - part.start]

        in_ranges(len(rows), self._threads, work)
        return outputs, rooms

    def backward(self, grad_outputs: list[Array], rooms: dict[int, Room]) -> list[Tensor]:
        """The parameters' gradients, from those of the outputs."""

        def work(part: slice) -> None:
            room, count = rooms[part.start], part.stop - part.start
            for whole, own in zip(grad_outputs, room.grad_outputs, strict=True):
                own[:count] = whole[part]
            backward_pass(self._weights, count, room, self._zeroed_sums([*rooms].index(part.start)))

        in_ranges(len(grad_outputs[0]), self._threads, work)
        return self._gradients(len(rooms))

    def _prepare(self, buffer: Buffer, rows: int, at_once: int) -> tuple[Inputs, dict[int, Room]]:
        """Pack the latest weights, and make a room for each thread, by the start of its range."""
        self._flat[self._layout.places] = np.concatenate(self._numbers)
        columns, rooms = Inputs(buffer.inputs, buffer.critic_inputs, buffer.action_mask), {}
        for thread, part in enumerate(ranges_of(rows, self._threads)):
            if thread not in self._rooms or len(self._rooms[thread].inputs.mask) < at_once:
                self._rooms[thread] = _new_room(self._packed, columns, at_once)
            rooms[part.start] = self._rooms[thread]
        return columns, rooms

    def _zeroed_sums(self, block: int) -> AllLayers:
        flat, sums = self._sums[block]
        flat[:] = 0
        return sums

    def _gradients(self, blocks: int) -> list[Tensor]:
        total = self._sums[0][0]
        for block in range(1, blocks):
            total += self._sums[block][0]
        numbers = torch.from_numpy(total.take(self._layout.places))
        parts = numbers.split_with_sizes([*map(len, self._numbers)])
        return [x.view_as(each) for x, each in zip(parts, self._parameters, strict=True)]


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(
        call: Any, passes: CompiledPasses, buffer: Buffer, rows: Array, *parameters: Tensor
    ) -> tuple[Tensor, ...]:
        call.passes = passes
        (logits, contexts, values), call.rooms = passes.forward(buffer, rows)
        return tuple(map(torch.from_numpy, (logits, contexts, values[:, 0])))

    @staticmethod
    @once_differentiable
    def backward(call: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        grad_outputs = [each.numpy().reshape(len(each), -1) for each in gradients]
        return None, None, None, *call.passes.backward(grad_outputs, call.rooms)


def _all_layers(layers: list[Array]) -> AllLayers:
    *of_network, hidden, value = layers
    return AllLayers(Layers(*of_network), CompiledCritic(hidden, value))
