"""Keeps what was learned from an agent's games, in this process and in the user's cache folder."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.files import replacing
from dackel_env._base.terms import ENV_ID

Arrays = Sequence[Array]
_IN_MEMORY: dict[str, Arrays] = {}


def cached(subject: Sequence[str], options: Options, compute: Callable[[], Arrays]) -> Arrays:
    """Return the result of `compute`, which must depend only on `subject` and `options`."""
    key = ENV_ID, _digest_of_code(), subject, options.model_dump(exclude={"preset"})
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    if name not in _IN_MEMORY:
        path = Path(platformdirs.user_cache_dir("dackel-drauf"), "values", f"{name}.npz")
        _IN_MEMORY[name] = _read_or_compute(path, compute)
    return _IN_MEMORY[name]


def _read_or_compute(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    # The cache is disposable: whatever is wrong with a file, its content is computed again.
    with suppress(Exception), path.open("rb") as file:
        return list(np.load(file).values())
    result = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            np.savez(draft, *result)
    return result


@functools.cache
def _digest_of_code() -> str:
    """Hash this package's source, so that no result outlives the code that computed it."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
