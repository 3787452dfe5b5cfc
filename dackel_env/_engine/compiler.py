"""How functions are compiled and cached."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts, which cost more than
# the rules do. Nor does it divide by zero.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code."""
    register_jitable(**_FLAGS)(function)
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba misses a change to a callee in another file, but it names the cache after this.
    folders = Path(__file__).parent, Path(function.__code__.co_filename).parent
    function.__qualname__ += "_" + _fingerprint(*folders)
    try:
        return cast(Function, numba.njit(nogil=True, cache=True, **_FLAGS)(function))
    except RuntimeError:  # No folder is writable.
        return cast(Function, numba.njit(nogil=True, **_FLAGS)(function))


def for_kernel(values: Any, dtype: type) -> Array:
    """A contiguous, writable array. Any other kind would compile the kernel once more."""
    array: Array = np.ascontiguousarray(values, dtype)
    return array if array.flags.carray else array.copy()


@functools.cache
def _fingerprint(*folders: Path) -> str:
    digest = hashlib.sha256(str(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    for folder in folders:
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:10]


def _bytes_of(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    if isinstance(kind, types.Record):
        return value, context.get_constant(types.intp, kind.size)
    array = context.make_array(kind)(context, builder, value)
    return array.data, builder.mul(array.nitems, array.itemsize)


def _clear(_: Any, target: Any) -> Any:
    """`target[...] = 0` for a record or contiguous field, as a few wide stores."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.memset(builder, *_bytes_of(context, builder, target, values[0]), 0)

    return types.void(target), generate


def _copy(_: Any, target: Any, source: Any) -> Any:
    """`target[...] = source` for a source of the same type that is no smaller, as wide moves."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, size = _bytes_of(context, builder, target, values[0])
        origin, _ = _bytes_of(context, builder, source, values[1])
        cgutils.raw_memcpy(builder, to, origin, size, 1)

    return types.void(target, source), generate


def _record_at(_: Any, row: Any, dtype: Any) -> Any:
    """A contiguous row of bytes, seen as one record of a structured dtype."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, _ = _bytes_of(context, builder, row, values[0])
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return dtype.dtype(row, dtype), generate


def _prefetch(_: Any, row: Any, offset: Any) -> Any:
    """Ask for the cache line of one byte of a row. It never faults."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data, _ = _bytes_of(context, builder, row, values[0])
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [data.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep, as_data = word(0), word(3), word(1)
        builder.call(hint, [builder.gep(data, [values[1]]), for_reading, keep, as_data])

    return types.void(row, types.intp), generate


prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
clear = cast(Callable[[Any], None], intrinsic(_clear))
copy = cast(Callable[[Any, Any], None], intrinsic(_copy))
record_at = cast(Callable[[Array, Any], Any], intrinsic(_record_at))
