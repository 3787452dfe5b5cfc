"""The forward passes of `animals` and `mlp`, compiled. They need no torch.

The torch modules are the reference, and tests hold the two together.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, HIDE, PASS
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import prefetch
from dackel_env._jit.vectors import LINEAR, RELU, add_up, apply_layer, apply_layer_to_both, multiply

from .derived import DERIVED, OF_ANIMALS, OF_TABLE, PER_ANIMAL, TO_REMEMBER
from .spec import NetworkSpec

# Rows that pass through all layers together, so that they stay in the cache.
TILE = 48
# The animals' sum counts a third.
POOLING = 3 / ANIMALS
_ROWS_AHEAD, _CACHE_LINE, _ROW_BYTES = 3, 64, 4 * DERIVED

Weights = Mapping[str, Array]


class Layers(NamedTuple):
    """The layers of `animals`."""

    read_table: Array
    read_animal: Array
    combine: Array
    context_to_animal: Array
    judge_animal: Array
    lay_and_hide: Array
    other_actions: Array


class Activations(NamedTuple):
    """Tiles × rows × units. Those of the animals have all rows for one animal, then the next."""

    table_inputs: Array
    animal_inputs: Array
    table: Array
    each: Array
    pooled: Array
    context: Array
    shift: Array
    judged: Array
    cards: Array
    others: Array


def packed(weight: Array, bias: Array | None, dtype: Any = np.float32) -> Array:
    """A layer of torch's as `apply_layer` takes it."""
    layer = np.empty((weight.shape[1] + 1, len(weight)), dtype)
    layer[:-1], layer[-1] = weight.T, 0 if bias is None else bias
    return layer


def layers_of(weights: Weights, dtype: Any = np.float32) -> Layers:
    return Layers(*(_layer(weights, name, dtype) for name in Layers._fields))


def activations_for(layers: Layers, tiles: int, rows: int) -> Activations:
    wide, narrow = layers.combine.shape[1], layers.read_animal.shape[1]

    def room(units: int, each: int = 1) -> Array:
        return np.empty((tiles, each * rows, units), layers.combine.dtype)

    return Activations(
        table_inputs=room(OF_TABLE),
        animal_inputs=room(len(layers.read_animal) - 1, ANIMALS),
        table=room(wide),
        each=room(narrow, ANIMALS),
        pooled=room(narrow),
        context=room(wide),
        shift=room(narrow),
        judged=room(narrow, ANIMALS),
        cards=room(2, ANIMALS),
        others=room(ACTIONS - PASS),
    )


def shapes_of(spec: NetworkSpec, inputs: int) -> dict[str, tuple[int, ...]]:
    """What a checkpoint must hold, since compiled code checks no index."""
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
        self._gates = [
            packed(weights[f"gru.weight_{side}"], weights[f"gru.bias_{side}"], dtype)
            for side in (("ih", "hh") if spec.gru else ())
        ]

    def initial_state(self, rows: int) -> Array | None:
        return np.zeros((rows, ANIMALS, self._units), self._dtype) if self._units else None

    def __call__(self, inputs: Array, state: Array | None) -> tuple[Array, Array, Array | None]:
        rows, layers = len(inputs), self._layers
        state = None if state is None else self._remember(inputs, state)
        memory = np.empty((rows, ANIMALS, 0), self._dtype) if state is None else state
        logits = np.empty((rows, ACTIONS), self._dtype)
        context = np.empty((rows, layers.combine.shape[1]), self._dtype)
        tiles = max(-(-rows // TILE), 1)
        room = activations_for(layers, 1, max(-(-rows // tiles), 1))
        run_animals(layers, inputs, np.arange(rows), memory, room, logits, context)
        return logits, context, state

    def _remember(self, inputs: Array, state: Array) -> Array:
        """One step of torch's GRUCell for each animal."""
        news = inputs[:, :OF_ANIMALS].reshape(-1, PER_ANIMAL)[:, :TO_REMEMBER]
        before = state.reshape(-1, self._units)
        seen, known = (
            np.hsplit(_dense(layer, rows, LINEAR), 3)
            for layer, rows in zip(self._gates, (news, before), strict=True)
        )
        reset, keep = (0.5 + 0.5 * np.tanh(0.5 * (seen[gate] + known[gate])) for gate in (0, 1))
        new = np.tanh(seen[2] + reset * known[2])
        after: Array = new + keep * (before - new)
        return after.reshape(state.shape)


class CompiledMlp:
    is_compiled = True

    def __init__(self, spec: NetworkSpec, weights: Weights, dtype: Any) -> None:
        self._hidden = [_layer(weights, name, dtype) for name in ("layers.0", "layers.2")]
        self._actions = _layer(weights, "actions", dtype)
        self._is_tanh = spec.keywords["activation"] == "tanh"

    def initial_state(self, rows: int) -> None:
        return None

    def __call__(self, inputs: Array, state: Array | None) -> tuple[Array, Array, None]:
        context = inputs
        for layer in self._hidden:
            context = _dense(layer, context, LINEAR if self._is_tanh else RELU)
            context = np.tanh(context) if self._is_tanh else context
        return _dense(self._actions, context, LINEAR), context, None


COMPILED: dict[str, type[CompiledAnimals | CompiledMlp]] = {
    "animals": CompiledAnimals,
    "mlp": CompiledMlp,
}


def _layer(weights: Weights, name: str, dtype: Any) -> Array:
    return packed(weights[f"{name}.weight"], weights.get(f"{name}.bias"), dtype)


def _dense(layer: Array, inputs: Array, floor: float) -> Array:
    out = np.empty((len(inputs), layer.shape[1]), layer.dtype)
    _run_layer(layer, np.ascontiguousarray(inputs, layer.dtype), out, floor)
    return out


@kernel
def _run_layer(layer: Array, inputs: Array, out: Array, floor: float) -> None:
    for start in range(0, len(inputs), TILE):
        apply_layer(layer, inputs[start : start + TILE], out[start : start + TILE], floor)


@compiled
def _fetch(
    inputs: Array, rows: Array, memory: Array, table_inputs: Array, animal_inputs: Array
) -> None:
    """The inputs of a tile. Its spare places repeat the last row."""
    size = len(table_inputs)
    for place in range(size):
        at = min(place, len(rows) - 1)
        figures, coming = inputs[rows[at]], inputs[rows[min(at + _ROWS_AHEAD, len(rows) - 1)]]
        for offset in range(0, _ROW_BYTES, _CACHE_LINE):
            prefetch(coming, offset // coming.itemsize)
        for figure in range(OF_TABLE):
            table_inputs[place, figure] = figures[OF_ANIMALS + figure]
        for animal in range(ANIMALS):
            target = animal_inputs[animal * size + place]
            for figure in range(PER_ANIMAL):
                target[figure] = figures[animal * PER_ANIMAL + figure]
            for unit in range(memory.shape[2]):
                target[PER_ANIMAL + unit] = memory[at, animal, unit]


@kernel
def run_animals(
    layers: Layers,
    inputs: Array,
    rows: Array,
    memory: Array,
    room: Activations,
    logits: Array,
    contexts: Array,
) -> None:
    """The outputs for these rows of `inputs`. With enough tiles, `room` keeps all activations."""
    tiles, size, wide = room.context.shape
    for start in range(0, len(rows), size):
        tile = start // size % tiles
        table, each, pooled = room.table[tile], room.each[tile], room.pooled[tile]
        context, shift, judged = room.context[tile], room.shift[tile], room.judged[tile]
        cards, others = room.cards[tile], room.others[tile]
        table_inputs, animal_inputs = room.table_inputs[tile], room.animal_inputs[tile]
        _fetch(inputs, rows[start:], memory[start:], table_inputs, animal_inputs)

        apply_layer(layers.read_table, table_inputs, table, RELU)
        apply_layer(layers.read_animal, animal_inputs, each, RELU)
        add_up(each, pooled, POOLING)
        apply_layer_to_both(layers.combine, table, pooled, context)
        apply_layer(layers.context_to_animal, context, shift, LINEAR)
        for at in range(0, ANIMALS * size, size):
            one = slice(at, at + size)
            multiply(judged[one], shift, each[one], layers.judge_animal[:-1], RELU)
        apply_layer(layers.lay_and_hide, judged, cards, LINEAR)
        apply_layer(layers.other_actions, context, others, LINEAR)

        for place in range(min(size, len(rows) - start)):
            scores, summary = logits[start + place], contexts[start + place]
            for animal in range(ANIMALS):
                scores[animal] = cards[animal * size + place, 0]
                scores[HIDE + animal] = cards[animal * size + place, 1]
            for action in range(PASS, ACTIONS):
                scores[action] = others[place, action - PASS]
            for unit in range(wide):
                summary[unit] = context[place, unit]
