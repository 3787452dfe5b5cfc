"""Keeps arrays that took long to compute in the user's cache folder, for this release's code."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from dackel_env._base.arrays import Array
from dackel_env._base.files import replacing

from .imports import release_digest


def read_or_compute(
    folder: str, key: object, compute: Callable[[], Sequence[Array]]
) -> list[Array]:
    """Return the result of `compute`, which must depend only on what `repr(key)` shows."""
    # The code is part of the name, so that no result outlives the code that computed it.
    name = hashlib.sha256(repr((release_digest(), key)).encode()).hexdigest()[:32]
    path = Path(platformdirs.user_cache_dir("dackel-drauf"), folder, f"{name}.npz")
    # The cache is disposable: whatever is wrong with a file, its content is computed again.
    with suppress(Exception), path.open("rb") as file:
        return list(np.load(file).values())
    result = list(compute())
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            np.savez(draft, *result)
    return result
