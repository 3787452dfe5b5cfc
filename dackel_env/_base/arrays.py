"""The type alias for NumPy arrays, and the form in which kernels take them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def for_kernel(values: Any, dtype: type) -> Array:
    """Return a contiguous, writable array. For any other kind, numba would recompile a kernel."""
    array: Array = np.ascontiguousarray(values, dtype)
    return array if array.flags.carray else array.copy()
