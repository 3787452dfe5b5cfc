"""Functions that read observations and states: by field, scaled, or as beliefs about the dice."""

import functools
import math
import sys
from typing import Any, TypeVar, cast

import numpy as np
from gymnasium import spaces

from ._base.arrays import Array, for_kernel
from ._base.errors import DackelError
from ._base.terms import ANIMALS, HAND_SIZE, NOBODY
from ._engine.beliefs import Material, contradicted_material, write_beliefs
from ._engine.game import GAME, GAME_FIELDS, offset_of
from ._engine.kernels import is_within
from ._engine.view import VIEW, VIEW_FIELDS
from ._jit.layout import dtype_of, highs_of
from ._options import PRINTED_FACES, Options

AnyArray = TypeVar("AnyArray")

# The state's fields are sorted by name, so that reordering the engine's record does not change it.
STATE_FIELDS = {name: field for name, field in sorted(GAME_FIELDS.items()) if field.meaning}
STATE = dtype_of(STATE_FIELDS)
VIEW_HIGH, STATE_HIGH = highs_of(VIEW_FIELDS), highs_of(STATE_FIELDS)

_LAYOUTS = {VIEW.itemsize: (VIEW, VIEW_HIGH), STATE.itemsize: (STATE, STATE_HIGH)}
_STATE_BYTES = np.concatenate(
    [offset_of(name) + np.arange(GAME[name].itemsize) for name in STATE_FIELDS]
)


def _is_from(library: str, class_name: str, array: Any) -> bool:
    """Whether this is an array of JAX or torch. A library that is not loaded has made none."""
    return isinstance(array, getattr(sys.modules.get(library), class_name, ()))


def _layout(array: Any) -> tuple[np.dtype[Any], Array]:
    """Check an observation or a state. Return its structured dtype and each entry's bound."""
    if isinstance(array, np.ndarray) or _is_from("jax", "Array", array):
        is_int8 = array.dtype == np.int8
    elif _is_from("torch", "Tensor", array):
        is_int8 = array.dtype == sys.modules["torch"].int8
    else:
        kind = type(array).__name__
        raise DackelError(f"an observation is an int8 array of NumPy, JAX or torch, not {kind}")
    if not is_int8:
        raise DackelError(f"an observation is an int8 array, not {array.dtype}")
    if array.ndim == 0 or array.shape[-1] not in _LAYOUTS:
        shape = tuple(array.shape)
        raise DackelError(f"an observation has {VIEW.itemsize} entries, not shape {shape}")
    return _LAYOUTS[array.shape[-1]]


def view(observation: Any) -> Any:
    """Return the named fields of an observation or a state, or of a batch of them.

    Args:
        observation: An int8 array of NumPy, JAX or torch, whose last axis is an observation or
            a state. It may be traced under `jax.jit`.

    Returns:
        For NumPy, a structured array with the other axes, which shares the observation's memory.
            Its `dtype.names` lists the fields. For JAX and torch, a dict of their arrays.

    Example:
        >>> step = Batch(4).reset(seed=7)
        >>> view(step.observation)["cards_left"][0].tolist()
        [18, 18, 18, 0, 0]
    """
    dtype, _ = _layout(observation)
    if not isinstance(observation, np.ndarray):
        return _fields_as_dict(observation, dtype)
    if observation.strides[-1] != 1 and observation.size:
        observation = np.ascontiguousarray(observation)
    return observation.view(dtype)[..., 0]


def _fields_as_dict(observation: Any, layout: np.dtype[Any]) -> dict[str, Any]:
    fields = {}
    for name, (field, start) in layout.fields.items():  # type: ignore[union-attr, misc]
        entries = observation[..., start : start + field.itemsize]
        fields[name] = entries.reshape((*observation.shape[:-1], *field.shape))
    return fields


def features(observation: AnyArray) -> AnyArray:
    """Scale an observation or a state, or a batch of them, to float32 in [0, 1].

    Args:
        observation: An int8 array of NumPy, JAX or torch, whose last axis is an observation or
            a state. It may be traced under `jax.jit`. The result has its type and shape.

    Example:
        >>> scaled = features(Batch(4).reset(seed=7).observation)
        >>> scaled.shape, scaled.dtype
        ((4, 330), dtype('float32'))
    """
    _, high = _layout(observation)
    array: Any = observation
    if isinstance(array, np.ndarray):
        array = np.divide(array, high, dtype=np.float32)
    elif _is_from("torch", "Tensor", array):
        array = array.float() / array.new_tensor(high)
    else:
        array = array.astype(np.float32) / high.astype(np.float32)
    return cast(AnyArray, array)


def beliefs(observation: Array, options: Options | None = None) -> Array:
    """Return, for each animal, the probability that one more card of it would find a die.

    It is exact once the dice are revealed. For a `perfect` memory it is also exact after the first
    tick of the dice look, while no other seat has a face-down card. Otherwise it approximates in
    three ways: all dice count as alike, slips are pooled, and a face-down card may be any that its
    owner has. Under random play it is within 2 points of the observed frequency in every
    well-filled decile, for each memory profile. It infers nothing from opponents' moves, and in
    glimpse mode it knows only the current glimpse.

    Args:
        observation: An int8 array of any shape that ends in 330. The result ends in 9 instead.
        options: Needed if the material or the dice's faces are not the printed ones, since a view
            does not hold them.

    Example:
        >>> batch = Batch(4, preset="small")
        >>> beliefs(batch.reset(seed=7).observation, batch.options).shape
        (4, 9)
    """
    rows = checked_rows(observation)
    require_material(rows, options)
    chances = np.empty((len(rows), ANIMALS))
    write_beliefs(rows, material_of(options), chances)
    return chances.reshape(*observation.shape[:-1], ANIMALS)


def as_rows(observation: Array) -> Array:
    """Return observations of any shape as a contiguous NumPy matrix, with one in each row."""
    if _layout(observation)[0] is not VIEW:
        raise DackelError("expected an observation, not a state")
    rows = observation if observation.ndim == 2 else observation.reshape(-1, VIEW.itemsize)
    return for_kernel(rows, np.int8)


def checked_rows(observation: Array) -> Array:
    """Return observations as a matrix for a kernel, after checking the bounds of each entry."""
    rows = as_rows(observation)
    if not is_within(rows.view(np.uint8), VIEW_HIGH.view(np.uint8)):
        marks = view(((rows < 0) | (rows > VIEW_HIGH)).astype(np.int8))
        name = next(name for name in VIEW_FIELDS if marks[name].any())
        raise DackelError(f"the observation's {name} is outside 0 to {VIEW_FIELDS[name].high}")
    return rows


def material_of(options: Options | None) -> Material:
    """Return the options' material in the form that kernels take. None means the printed game."""
    if options is None:
        return _material(ANIMALS, HAND_SIZE, PRINTED_FACES)
    return _material(options.animals, options.hand_size, options.dice_faces)


@functools.lru_cache(maxsize=16)
def _material(animals: int, hand_size: int, dice: tuple[tuple[int, ...], ...]) -> Material:
    # The faces are counted in integers, so that the order of the dice cannot change the rounding.
    sides = math.lcm(*map(len, dice))
    faces = np.concatenate([np.repeat(die, sides // len(die)) for die in dice])
    return Material(animals, hand_size, len(dice), np.bincount(faces, None, ANIMALS) / len(faces))


def require_material(rows: Array, options: Options | None) -> None:
    """Raise an error if an observation contradicts the options' animals, hand size or dice."""
    material = material_of(options)
    if (misfit := contradicted_material(rows, material)) != NOBODY:
        name = Material._fields[misfit]
        raise DackelError(
            f"the observation is not of a game with {name}={material[misfit]}: "
            "give the options of its game"
        )


def state_of(games: Array) -> Array:
    """Return the public state vectors of games that are given as the engine's rows of bytes."""
    return games.take(_STATE_BYTES, axis=-1)


def int8_space(high: Array) -> spaces.Box:
    return spaces.Box(np.zeros_like(high), high, dtype=np.int8)


def features_space() -> spaces.Box:
    return spaces.Box(0.0, 1.0, VIEW_HIGH.shape, np.float32)
