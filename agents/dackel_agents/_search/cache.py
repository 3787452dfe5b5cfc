"""Keeps what was learned from an agent's games, in this process and in the user's cache folder."""

from collections.abc import Callable, Sequence

from dackel_env import Options
from dackel_env._base.arrays import Array

from .._code.cache import read_or_compute

Arrays = Sequence[Array]
_IN_MEMORY: dict[str, Arrays] = {}


def cached(subject: Sequence[str], options: Options, compute: Callable[[], Arrays]) -> Arrays:
    """Return the result of `compute`, which must depend only on `subject` and `options`."""
    key = repr((subject, options.model_dump(exclude={"preset"})))
    if key not in _IN_MEMORY:
        _IN_MEMORY[key] = read_or_compute("values", key, compute)
    return _IN_MEMORY[key]
