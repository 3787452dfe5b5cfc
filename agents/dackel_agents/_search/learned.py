"""The two small networks that were fitted to `champion-2`'s games: a value, and its tells.

`benchmarks/fit_tells.py` fits them.
"""

import functools
from pathlib import Path

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.formats import Format

from .._neural.checkpoint import SHIPPED
from .._neural.compiled import layer_of
from .._neural.tensors import read_tensors

FORMAT = Format("judge", "judge's network")
FOLDER = SHIPPED["champion-2"].parent / "judge"

# They were fitted to games with all values of these options, or do not depend on them.
_FREE = {"num_players", "memory", "goal", "max_rounds", "reward", "preset"}
# The games that they were fitted to were never cut off, and hardly any lasts this long.
_ENOUGH_ROUNDS = 20


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.safetensors"


@functools.cache
def layers_in(name: str) -> tuple[Array, ...]:
    """A network's layers, as `dense` takes them."""
    _, weights = read_tensors(path_of(name).read_bytes(), str(path_of(name)), FORMAT)
    return tuple(layer_of(weights, str(layer), np.float32) for layer in range(len(weights) // 2))


@functools.lru_cache(maxsize=64)
def was_fitted_to(options: Options) -> bool:
    """Whether this is the printed game, with any seats and memories."""
    is_printed = options.model_dump(exclude=_FREE) == Options().model_dump(exclude=_FREE)
    is_whole = options.goal == options.num_players and options.max_rounds >= _ENOUGH_ROUNDS
    return is_printed and is_whole
