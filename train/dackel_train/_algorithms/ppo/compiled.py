"""Computes the gradients of the network `animals` and its critic in kernels, on several threads.

With PPO's plain loss, each thread goes from the inputs to the gradients in one call. With further
terms, torch computes the loss, and autograd sees the kernels as one operation.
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
    Scratch,
    backward_pass,
    forward_pass,
    through_plain_loss,
)

# Each thread's share of a minibatch is cut into blocks of these sizes. The last blocks are small,
# so that the threads finish together.
_BLOCKS = 0.65, 0.25, 0.1


class _Layout:
    """Says where each layer lies in one flat array, in the layout that the kernels read."""

    def __init__(self, linears: list[nn.Linear]) -> None:
        self._shapes = [(each.in_features + 1, each.out_features) for each in linears]
        lines = [-(-rows * columns * 4 // CACHE_LINE) for rows, columns in self._shapes]
        *self._starts, self._size = (np.cumsum([0, *lines]) * CACHE_LINE // 4).tolist()
        places = []
        for linear, layer in zip(linears, self._layers(np.arange(self._size)), strict=True):
            places += [layer[:-1].T.ravel(), *([] if linear.bias is None else [layer[-1]])]
        # For each number of torch's parameters in turn, this is its index in the flat array.
        self.places = np.concatenate(places)

    def new(self) -> tuple[Array, AllLayers]:
        """Return a flat array of zeros, and a view of it for each layer."""
        flat = aligned((self._size,), np.float32)
        flat[:] = 0
        return flat, _all_layers(self._layers(flat))

    def _layers(self, flat: Array) -> list[Array]:
        pairs = zip(self._starts, self._shapes, strict=True)
        return [flat[at:][: rows * columns].reshape(rows, columns) for at, (rows, columns) in pairs]


def _new_scratch(weights: AllLayers, columns: Inputs, rows: int) -> Scratch:
    """Allocate what one thread needs for the two passes over this many rows."""

    def floats(*shape: int) -> Array:
        zeros = aligned(shape, np.float32)
        zeros[:] = 0
        return zeros

    def outputs() -> Outputs:
        return Outputs(floats(rows, ACTIONS), floats(rows, wide), floats(rows, 1))

    (layers, critic), tiles = weights, -(-rows // TILE)
    wide, units = layers.combine.shape[1], critic.hidden.shape[1]
    return Scratch(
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
    """The forward and backward pass of `animals` and its critic, through the kernels.

    Gradients are summed in fixed blocks of rows, so they do not depend on the threads' timing.
    """

    def __init__(self, network: nn.Module, critic: nn.Sequential, threads: int) -> None:
        linears: list[Any] = [*(getattr(network, x) for x in Layers._fields), critic[0], critic[2]]
        self._parameters = [each for linear in linears for each in linear.parameters()]
        # These arrays share memory with the parameters, so they follow the optimiser's steps.
        self._numbers = [each.detach().numpy().ravel() for each in self._parameters]
        self._weights = _all_layers([each.weight.detach().numpy() for each in linears])
        self._layout, self._threads = _Layout(linears), threads
        self._flat, self._packed = self._layout.new()
        self._scratches: dict[int, Scratch] = {}
        self._sums: defaultdict[int, tuple[Array, AllLayers]] = defaultdict(self._layout.new)

    def backward_of_plain_loss(
        self, buffer: Buffer, selection: Selection, coefficients: Coefficients
    ) -> dict[str, float]:
        """Set the gradients of `ppo_loss` without its optional terms, and return its terms."""
        rows, weight = selection.rows, selection.weight / len(selection.rows)
        columns, scratches = self._prepare(buffer, len(rows), TILE)
        outcomes = Outcomes(
            buffer.action, buffer.log_prob, buffer.target, rows, selection.advantage, weight
        )
        shares = np.repeat(_BLOCKS, len(scratches)) / len(scratches) if len(scratches) > 1 else [1]
        edges = [0, *(np.cumsum(shares[:-1]) * len(rows)).astype(int).tolist(), len(rows)]
        terms, waiting = np.zeros((len(shares), len(TERMS))), iter(range(len(shares)))

        def work(part: slice) -> None:
            for block in waiting:  # The threads share this iterator, so a quick one takes more.
                through_plain_loss(
                    *(self._packed, self._weights, columns, outcomes, coefficients),
                    *(edges[block], edges[block + 1], scratches[part.start]),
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
            *(Coefficients(0.0, 0.0, 0.0), 0, 0, _new_scratch(self._packed, columns, 1)),
            *(self._packed, np.empty(0)),
        )

    def outputs(self, buffer: Buffer, rows: Array) -> tuple[Tensor, Tensor, Tensor]:
        """Return logits, contexts and values. Run their backward pass before the next call."""
        return _Operation.apply(self, buffer, rows, *self._parameters)  # type: ignore[no-any-return, no-untyped-call]

    def forward(self, buffer: Buffer, rows: Array) -> tuple[list[Array], dict[int, Scratch]]:
        """Return logits, contexts and values as arrays, and the scratch space for `backward`."""
        largest = ranges_of(len(rows), self._threads)[-1]
        columns, scratches = self._prepare(buffer, len(rows), largest.stop - largest.start)
        outputs = [
            np.empty((len(rows), each.shape[1]), each.dtype) for each in scratches[0].outputs
        ]

        def work(part: slice) -> None:
            forward_pass(self._packed, columns, rows[part], scratches[part.start])
            for whole, own in zip(outputs, scratches[part.start].outputs, strict=True):
                whole[part] = own[: part.stop - part.start]

        in_ranges(len(rows), self._threads, work)
        return outputs, scratches

    def backward(self, grad_outputs: list[Array], scratches: dict[int, Scratch]) -> list[Tensor]:
        """Return the parameters' gradients, given the gradients of the outputs of `forward`."""

        def work(part: slice) -> None:
            scratch, count = scratches[part.start], part.stop - part.start
            for whole, own in zip(grad_outputs, scratch.grad_outputs, strict=True):
                own[:count] = whole[part]
            backward_pass(
                self._weights, count, scratch, self._zeroed_sums([*scratches].index(part.start))
            )

        in_ranges(len(grad_outputs[0]), self._threads, work)
        return self._gradients(len(scratches))

    def _prepare(
        self, buffer: Buffer, rows: int, at_once: int
    ) -> tuple[Inputs, dict[int, Scratch]]:
        """Pack the latest weights. Returns the inputs, and each thread's scratch by first row."""
        self._flat[self._layout.places] = np.concatenate(self._numbers)
        columns, scratches = Inputs(buffer.inputs, buffer.critic_inputs, buffer.action_mask), {}
        for thread, part in enumerate(ranges_of(rows, self._threads)):
            if thread not in self._scratches or len(self._scratches[thread].inputs.mask) < at_once:
                self._scratches[thread] = _new_scratch(self._packed, columns, at_once)
            scratches[part.start] = self._scratches[thread]
        return columns, scratches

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
    """Presents the compiled passes to autograd as one differentiable operation."""

    @staticmethod
    def forward(
        call: Any, passes: CompiledPasses, buffer: Buffer, rows: Array, *parameters: Tensor
    ) -> tuple[Tensor, ...]:
        call.passes = passes
        (logits, contexts, values), call.scratches = passes.forward(buffer, rows)
        return tuple(map(torch.from_numpy, (logits, contexts, values[:, 0])))

    @staticmethod
    @once_differentiable
    def backward(call: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        grad_outputs = [each.numpy().reshape(len(each), -1) for each in gradients]
        return None, None, None, *call.passes.backward(grad_outputs, call.scratches)


def _all_layers(layers: list[Array]) -> AllLayers:
    *of_network, hidden, value = layers
    return AllLayers(Layers(*of_network), CompiledCritic(hidden, value))
