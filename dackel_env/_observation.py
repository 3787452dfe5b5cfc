"""Reading observations and states."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from ._base.arrays import Array, for_kernel
from ._base.errors import DackelError
from ._base.terms import ANIMALS
from ._engine.beliefs import ODDS, believe
from ._engine.game import GAME, GAME_FIELDS, offset_of
from ._engine.kernels import is_within
from ._engine.view import VIEW, VIEW_FIELDS
from ._jit.layout import dtype_of, highs_of
from ._options import DEFAULT_FACES, Options

# Sorted, so that the engine may reorder its record without a change to the state.
STATE_FIELDS = {name: field for name, field in sorted(GAME_FIELDS.items()) if field.meaning}
STATE = dtype_of(STATE_FIELDS)
VIEW_HIGH, STATE_HIGH = highs_of(VIEW_FIELDS), highs_of(STATE_FIELDS)

_LAYOUTS = {VIEW.itemsize: (VIEW, VIEW_HIGH), STATE.itemsize: (STATE, STATE_HIGH)}
_STATE_BYTES = np.concatenate(
    [offset_of(name) + np.arange(GAME[name].itemsize) for name in STATE_FIELDS]
)


def _layout(array: Any) -> tuple[np.dtype[Any], Array]:
    if not isinstance(array, np.ndarray) or array.dtype != np.int8:
        found = getattr(array, "dtype", type(array).__name__)
        raise DackelError(f"an observation is an int8 array, not {found}")
    if array.ndim == 0 or array.shape[-1] not in _LAYOUTS:
        raise DackelError(f"an observation has {VIEW.itemsize} entries, not shape {array.shape}")
    return _LAYOUTS[array.shape[-1]]


def view(observation: Array) -> Array:
    """The named fields of an observation or a state, or of a batch of them, without a copy."""
    dtype, _ = _layout(observation)
    if observation.strides[-1] != 1 and observation.size:
        observation = np.ascontiguousarray(observation)
    return observation.view(dtype)[..., 0]


def features(observation: Array) -> Array:
    """An observation or a state, or a batch of them, scaled to float32 in [0, 1]."""
    _, high = _layout(observation)
    return np.divide(observation, high, dtype=np.float32)


def beliefs(observation: Array, options: Options | None = None) -> Array:
    """For each animal, the chance that one more card would find a die.

    `options` matters only if the dice have other faces than the default ones.
    """
    rows = checked_rows(observation)
    chances = np.empty((len(rows), ANIMALS))
    believe(rows, animal_frequency(options), np.empty(ODDS), chances)
    return chances.reshape(*observation.shape[:-1], ANIMALS)


def as_rows(observation: Array) -> Array:
    if _layout(observation)[0] is not VIEW:
        raise DackelError("expected an observation, not a state")
    rows = observation if observation.ndim == 2 else observation.reshape(-1, VIEW.itemsize)
    return for_kernel(rows, np.int8)


def checked_rows(observation: Array) -> Array:
    """Observations as a matrix that a kernel may read: every entry is within its bounds."""
    rows = as_rows(observation)
    if not is_within(rows.view(np.uint8), VIEW_HIGH.view(np.uint8)):
        marks = view(((rows < 0) | (rows > VIEW_HIGH)).astype(np.int8))
        name = next(name for name in VIEW_FIELDS if marks[name].any())
        raise DackelError(f"the observation's {name} is outside 0 to {VIEW_FIELDS[name].high}")
    return rows


def animal_frequency(options: Options | None) -> Array:
    """The share of all faces that each animal has."""
    return _frequency(options.dice_faces if options else DEFAULT_FACES)


@functools.lru_cache(maxsize=16)
def _frequency(faces: tuple[tuple[int, ...], ...]) -> Array:
    return np.bincount(np.ravel(faces), minlength=ANIMALS) / np.size(faces)


def state_of(games: Array) -> Array:
    return games.take(_STATE_BYTES, axis=-1)


def int8_space(high: Array) -> spaces.Box:
    return spaces.Box(np.zeros_like(high), high, dtype=np.int8)


def features_space() -> spaces.Box:
    return spaces.Box(0.0, 1.0, VIEW_HIGH.shape, np.float32)
