"""Reads the call frame in which XLA passes arrays to a foreign function.

The frame is a set of C structs, which jaxlib declares in its header `xla/ffi/api/c_api.h`. Compiled
code here knows each struct by its address, and each member by its place, in words of 64 bits.
"""

import fnmatch
import re
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from .._base.arrays import Array
from .._jit.compiler import compiled

# The members of each struct that is read. A star allows further members at the end.
_STRUCTS = {
    "CallFrame": "struct_size extension_start api ctx stage args rets attrs*",
    "Args": "struct_size extension_start size types args",
    "Rets": "struct_size extension_start size types rets",
    "Attrs": "struct_size extension_start size types names attrs*",
    "Buffer": "struct_size extension_start dtype data rank dims*",
    "Array": "dtype size data*",
    "(?:Extension_Base|InternalExtension)": "struct_size type next",  # JAX has renamed it.
    "Metadata_Extension": "extension_base metadata*",
    "Metadata": "struct_size api_version traits*",
    "Api_Version": "struct_size extension_start major_version minor_version",
}
_MAJOR_VERSION = 0

# The words of a CallFrame, which holds its Args, Rets and Attrs inline.
_EXTENSION, INPUTS, OUTPUTS, _ATTRIBUTES = 1, 9, 14, 20
# The words of a Buffer, and those of an Array.
_DATA, _RANK, _DIMS = 3, 4, 5
_ARRAY_SIZE, _ARRAY_DATA = 1, 2
# The word of a Metadata_Extension that points to its Metadata.
_METADATA = 3
# An extension's type and these members of Metadata have 32 bits, so they count in half words.
_TYPE = 2
_MAJOR, _MINOR, _TRAITS = 6, 7, 8
# An extension of this type is a Metadata_Extension.
_ASKS_FOR_METADATA = 1


def version_in(header: str) -> tuple[int, int] | None:
    """The major and minor version that the header declares, or None if its frame is unknown."""
    code = re.sub(r"//.*", "", header)
    for name, known in _STRUCTS.items():
        struct = re.search(rf"struct XLA_FFI_{name} {{(.*?)}}", code, re.DOTALL)
        if not struct or not fnmatch.fnmatch(" ".join(re.findall(r"(\w+);", struct[1])), known):
            return None
    version = dict(re.findall(r"#define XLA_FFI_API_(MAJOR|MINOR) (\d+)", code))
    if version.get("MAJOR") != str(_MAJOR_VERSION) or "MINOR" not in version:
        return None
    return _MAJOR_VERSION, int(version["MINOR"])


def _array_at(_: Any, place: Any, dtype: Any) -> Any:
    """Treat memory as a contiguous array, given its address and shape as one tuple.

    Numba's `carray` does the same, but needs the reference counts that kernels go without.
    """
    kind = types.Array(dtype.dtype, len(place) - 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, *shape = cgutils.unpack_tuple(builder, values[0])
        strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(length, strides[0]))
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(address, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()  # noqa: SLF001

    return kind(types.UniTuple(types.int64, len(place)), dtype), generate


array_at = cast(Callable[[tuple[int, ...], type], Array], intrinsic(_array_at))


@compiled
def _word(struct: int, index: int) -> int:
    return array_at((struct, index + 1), np.int64)[index]  # type: ignore[no-any-return]


@compiled
def asks_for_metadata(frame: int) -> bool:
    """Whether XLA calls to learn about the function, and has passed no arrays."""
    extension = _word(frame, _EXTENSION)
    if not extension:
        return False
    kind: int = array_at((extension, _TYPE + 1), np.int32)[_TYPE]
    return kind == _ASKS_FOR_METADATA


@compiled
def write_metadata(frame: int, major: int, minor: int) -> None:
    """Tell XLA for which version of its interface the function was made."""
    metadata = array_at((_word(_word(frame, _EXTENSION), _METADATA), _TRAITS + 1), np.int32)
    metadata[_MAJOR], metadata[_MINOR], metadata[_TRAITS] = major, minor, 0


@compiled
def first_attribute(frame: int) -> tuple[int, int]:
    """The address and length of the call's first attribute, which must be an array."""
    array = _word(_word(frame, _ATTRIBUTES), 0)
    return _word(array, _ARRAY_DATA), _word(array, _ARRAY_SIZE)


@compiled
def _product(dims: int, count: int) -> int:
    product = 1
    for axis in range(count):
        product *= _word(dims, axis)
    return product


@compiled
def vector(frame: int, side: int, index: int) -> tuple[int, int]:
    """The address and length of one of the call's INPUTS or OUTPUTS, with all axes flattened."""
    buffer = _word(_word(frame, side), index)
    return _word(buffer, _DATA), _product(_word(buffer, _DIMS), _word(buffer, _RANK))


@compiled
def matrix(frame: int, side: int, index: int) -> tuple[int, int, int]:
    """The address, rows and columns of one of the INPUTS or OUTPUTS. Columns are its last axis."""
    buffer = _word(_word(frame, side), index)
    dims, last = _word(buffer, _DIMS), _word(buffer, _RANK) - 1
    return _word(buffer, _DATA), _product(dims, last), _word(dims, last)
