"""The array type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def for_kernel(values: Any, dtype: type) -> Array:
    """A contiguous, writable array. Any other kind would compile the kernel once more."""
    array: Array = np.ascontiguousarray(values, dtype)
    return array if array.flags.carray else array.copy()
