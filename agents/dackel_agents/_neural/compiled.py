"""The forward passes of the network kinds `animals` and `mlp` in numba, which need no torch.

The torch modules are the reference, and tests check that both give the same results.
"""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, HIDE, PASS
from dackel_env._jit.compiler import compile_ahead, compiled, kernel
from dackel_env._jit.intrinsics import copy, prefetch
from dackel_env._jit.vectors import (
    LINEAR,
    RELU,
    add_up,
    aligned,
    apply_layer,
    apply_layer_to_both,
    columns_in_use,
    multiply,
)

from .derived import DERIVED, OF_ANIMALS, OF_TABLE, PER_ANIMAL, TO_REMEMBER, prepare_to_derive
from .spec import NetworkSpec

# This many rows go through all layers together, so that they stay in the CPU's cache.
TILE = 48
# Scales the sum over the nine animals by 1 / √9, which keeps it about as large as one of them.
POOLING = 3 / ANIMALS

# A cache line has _LINE bytes. Each animal's pass prefetches _LINES lines of the next tile.
_LINE = 64
_LINES = -(-TILE * DERIVED * 4 // (ANIMALS * _LINE))
Weights = Mapping[str, Array]


class Layers(NamedTuple):
    """The packed layers of the kind `animals`, under the names that checkpoints store."""

    read_table: Array
    read_animal: Array
    combine: Array
    context_to_animal: Array
    judge_animal: Array
    lay_and_hide: Array
    other_actions: Array


class Activations(NamedTuple):
    """Scratch arrays for the outputs of each layer, shaped tiles × rows × units.

    `each` holds all rows of the first animal, then those of the second, and so on. Only animals
    that can be played are scored, and `playable` lists the row and animal of each.
    """

    table: Array
    each: Array
    pooled: Array
    shift: Array
    playable: Array
    offered: Array
    scored: Array
    cards: Array


def packed(weight: Array, bias: Array | None, dtype: Any = np.float32) -> Array:
    """Pack a linear layer for `apply_layer`: the transposed weight, with the bias as last row."""
    layer = aligned((weight.shape[1] + 1, len(weight)), dtype)
    layer[:-1], layer[-1] = weight.T, 0 if bias is None else bias
    return layer


def layers_of(weights: Weights, dtype: Any = np.float32) -> Layers:
    return Layers(*(layer_of(weights, name, dtype) for name in Layers._fields))


def activations_for(layers: Layers, tiles: int) -> Activations:
    wide, narrow = layers.combine.shape[1], layers.read_animal.shape[1]

    def room(units: int, each: int = 1) -> Array:
        return aligned((tiles, each * TILE, units), layers.combine.dtype)

    return Activations(
        table=room(wide),
        each=room(narrow, ANIMALS),
        pooled=room(narrow),
        shift=room(narrow),
        playable=np.empty((ANIMALS * TILE, 2), np.uint8),
        offered=room(narrow, ANIMALS),
        scored=room(narrow, ANIMALS),
        cards=room(2, ANIMALS),
    )


def prepare_to_run(layers: Layers) -> None:
    """Start compiling `run_animals` on another core, for layers of this dtype."""
    dtype = layers.combine.dtype
    matrix, memory = np.empty((0, 0), dtype), np.empty((0, 0, 0), dtype)
    mask, room = np.empty((0, ACTIONS), bool), activations_for(layers, 0)
    compile_ahead(run_animals, layers, matrix, memory, mask, room, matrix, matrix)


def shapes_of(spec: NetworkSpec, inputs: int) -> dict[str, tuple[int, ...]]:
    """Return the shape that each weight must have. Compiled code would not notice a wrong one."""
    wide, narrow, units = spec.width, spec.animal_width, spec.gru
    sizes = {"layers.0": (wide, inputs), "layers.2": (wide, wide), "actions": (ACTIONS, wide)}
    if spec.kind == "animals":
        sizes = {
            "read_table": (wide, OF_TABLE),
            "read_animal": (narrow, PER_ANIMAL + units),
            "combine": (wide, wide + narrow),
            "context_to_animal": (narrow, wide),
            "judge_animal": (narrow, narrow),
            "lay_and_hide": (2, narrow),
            "other_actions": (ACTIONS - PASS, wide),
        }
    shapes: dict[str, tuple[int, ...]] = {f"{name}.weight": size for name, size in sizes.items()}
    shapes |= {f"{name}.bias": size[:1] for name, size in sizes.items() if name != "judge_animal"}
    for side, size in (("ih", TO_REMEMBER), ("hh", units)) if units else ():
        shapes |= {f"gru.weight_{side}": (3 * units, size), f"gru.bias_{side}": (3 * units,)}
    return shapes


class CompiledAnimals:
    is_compiled = True

    def __init__(self, spec: NetworkSpec, weights: Weights, dtype: Any) -> None:
        self._layers, self._units, self._dtype = layers_of(weights, dtype), spec.gru, dtype
        self._rooms: dict[int, Activations] = {}  # Each thread has its own scratch arrays.
        self._gates = [
            packed(weights[f"gru.weight_{side}"], weights[f"gru.bias_{side}"], dtype)
            for side in (("ih", "hh") if spec.gru else ())
        ]
        prepare_to_derive()
        prepare_to_run(self._layers)

    def initial_state(self, rows: int) -> Array | None:
        return np.zeros((rows, ANIMALS, self._units), self._dtype) if self._units else None

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, Array | None]:
        rows, layers = len(inputs), self._layers
        state = None if state is None else self._remember(inputs, state)
        memory = np.empty((rows, ANIMALS, 0), self._dtype) if state is None else state
        logits = np.zeros((rows, ACTIONS), self._dtype)
        context = aligned((rows, layers.combine.shape[1]), self._dtype)
        thread = threading.get_ident()
        if thread not in self._rooms:
            self._rooms[thread] = activations_for(layers, 1)
        inputs = inputs.astype(self._dtype, copy=False)
        run_animals(layers, inputs, memory, mask, self._rooms[thread], logits, context)
        return logits, context, state

    def _remember(self, inputs: Array, state: Array) -> Array:
        """Advance each animal's hidden state by one step, as torch's `GRUCell` would."""
        news = inputs[:, :OF_ANIMALS].reshape(-1, PER_ANIMAL)[:, :TO_REMEMBER]
        before = state.reshape(-1, self._units)
        seen, known = (
            np.hsplit(dense(layer, rows, LINEAR), 3)
            for layer, rows in zip(self._gates, (news, before), strict=True)
        )
        reset, keep = (0.5 + 0.5 * np.tanh(0.5 * (seen[gate] + known[gate])) for gate in (0, 1))
        new = np.tanh(seen[2] + reset * known[2])
        after: Array = new + keep * (before - new)
        return after.reshape(state.shape)


class CompiledMlp:
    is_compiled = True

    def __init__(self, spec: NetworkSpec, weights: Weights, dtype: Any) -> None:
        self._hidden = [layer_of(weights, name, dtype) for name in ("layers.0", "layers.2")]
        self._actions = layer_of(weights, "actions", dtype)
        self._is_tanh = spec.keywords["activation"] == "tanh"

    def initial_state(self, rows: int) -> None:
        return None

    def __call__(
        self, inputs: Array, state: Array | None, mask: Array
    ) -> tuple[Array, Array, None]:
        context = inputs
        for layer in self._hidden:
            context = dense(layer, context, LINEAR if self._is_tanh else RELU)
            context = np.tanh(context) if self._is_tanh else context
        return dense(self._actions, context, LINEAR), context, None


COMPILED: dict[str, type[CompiledAnimals | CompiledMlp]] = {
    "animals": CompiledAnimals,
    "mlp": CompiledMlp,
}


def layer_of(weights: Weights, name: str, dtype: Any) -> Array:
    return packed(weights[f"{name}.weight"], weights.get(f"{name}.bias"), dtype)


def dense(layer: Array, inputs: Array, floor: float) -> Array:
    """Apply one packed layer. `floor` is the least output: RELU for 0, or LINEAR for none."""
    out = aligned((len(inputs), layer.shape[1]), layer.dtype)
    _run_layer(layer, np.ascontiguousarray(inputs, layer.dtype), out, floor)
    return out


@kernel
def _run_layer(layer: Array, inputs: Array, out: Array, floor: float) -> None:
    for start in range(0, len(inputs), TILE):
        apply_layer(layer, inputs[start : start + TILE], out[start : start + TILE], floor)


@compiled
def find_playable(mask: Array, playable: Array) -> int:
    """List the animals that can be laid or hidden, and return how many there are."""
    count = 0
    for row in range(len(mask)):
        for animal in range(ANIMALS):
            playable[count, 0], playable[count, 1] = row, animal
            count += mask[row, animal] | mask[row, HIDE + animal]
    return count


@compiled
def _read_animals(layer: Array, inputs: Array, memory: Array, each: Array) -> None:
    size = len(inputs)
    for animal in range(ANIMALS):
        # The CPU cannot predict reads in this order, so prefetch a part of the next tile.
        for line in range(animal * _LINES, (animal + 1) * _LINES):
            prefetch(inputs, inputs.nbytes + line * _LINE)
        figures = inputs[:, animal * PER_ANIMAL : (animal + 1) * PER_ANIMAL]
        out = each[animal * size : (animal + 1) * size]
        if memory.shape[2]:
            apply_layer_to_both(layer, figures, memory[:, animal], out)
        else:
            apply_layer(layer, figures, out, RELU)


@kernel
def run_animals(
    layers: Layers,
    inputs: Array,
    memory: Array,
    mask: Array,
    room: Activations,
    logits: Array,
    contexts: Array,
) -> None:
    """Run the kind `animals`, and write `logits` and `contexts`.

    The logits of animals that cannot be played are left as they are. If `room` has a tile for all
    rows, it keeps every activation, which training needs for the gradients.
    """
    for start in range(0, len(inputs), TILE):
        rows, size = slice(start, start + TILE), min(TILE, len(inputs) - start)
        tile = start // TILE % len(room.table)
        table, each = room.table[tile][:size], room.each[tile][: ANIMALS * size]
        pooled, shift, context = room.pooled[tile][:size], room.shift[0][:size], contexts[rows]

        _read_animals(layers.read_animal, inputs[rows], memory[rows], each)
        add_up(each, pooled, POOLING)
        # Empty seats leave the last inputs at zero, so those columns are skipped.
        figures, layer = inputs[rows, OF_ANIMALS:], layers.read_table
        multiply(table, layer[-1:], figures, layer[: columns_in_use(figures)], RELU)
        apply_layer_to_both(layers.combine, table, pooled, context)
        apply_layer(layers.other_actions, context, logits[rows, PASS:], LINEAR)
        apply_layer(layers.context_to_animal, context, shift, LINEAR)

        playable = room.playable
        count = find_playable(mask[rows], playable)
        offered, scored = room.offered[tile][:count], room.scored[tile][:count]
        cards = room.cards[0][:count]
        for at in range(count):
            row, animal = playable[at, 0], playable[at, 1]
            copy(offered[at], each[animal * size + row])
            copy(scored[at], shift[row])
        multiply(scored, scored, offered, layers.judge_animal[:-1], RELU)
        apply_layer(layers.lay_and_hide, scored, cards, LINEAR)
        for at in range(count):
            scores, animal = logits[start + playable[at, 0]], playable[at, 1]
            scores[animal], scores[HIDE + animal] = cards[at, 0], cards[at, 1]
