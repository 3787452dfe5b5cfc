"""Operations for compiled code that numba lacks. Each becomes a few machine instructions."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .._base.arrays import Array


def _bytes_of(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    if isinstance(kind, types.Record):
        return value, context.get_constant(types.intp, kind.size)
    array = context.make_array(kind)(context, builder, value)
    return array.data, builder.mul(array.nitems, array.itemsize)


def _clear(_: Any, target: Any) -> Any:
    """Set a record or a contiguous array to zero, with `memset`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.memset(builder, *_bytes_of(context, builder, target, values[0]), 0)

    return types.void(target), generate


def _copy(_: Any, target: Any, source: Any) -> Any:
    """Fill a record or a contiguous array from a source that is no smaller, with `memcpy`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, size = _bytes_of(context, builder, target, values[0])
        origin, _ = _bytes_of(context, builder, source, values[1])
        cgutils.raw_memcpy(builder, to, origin, size, 1)

    return types.void(target, source), generate


def _record_at(_: Any, row: Any, dtype: Any) -> Any:
    """Treat a contiguous row of bytes as one record of a structured dtype, without a copy."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, _ = _bytes_of(context, builder, row, values[0])
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return dtype.dtype(row, dtype), generate


def _prefetch(_: Any, row: Any, offset: Any) -> Any:
    """Ask the CPU to load the cache line at a byte's offset. An offset past the row is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data, _ = _bytes_of(context, builder, row, values[0])
        data, word = builder.bitcast(data, cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [data.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # The hint is for reading, because most lines stay unchanged and a write hint is slower.
        for_reading, keep, as_data = word(0), word(3), word(1)
        builder.call(hint, [builder.gep(data, [values[1]]), for_reading, keep, as_data])

    return types.void(row, types.intp), generate


def _fetch_add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add `amount` to the int64 `counters[index]` atomically, and return its earlier value."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, _ = _bytes_of(context, builder, counters, values[0])
        return builder.atomic_rmw("add", builder.gep(data, [values[1]]), values[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), generate


def _as_bits(_: Any, row: Any, length: Any) -> Any:
    """Return an integer whose bit i says whether `row[i]` is nonzero, for a constant `length`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, _ = _bytes_of(context, builder, row, values[0])
        vector = ir.VectorType(cgutils.int8_t, length.literal_value)
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        marks = builder.icmp_unsigned("!=", loaded, vector(None))
        return builder.zext(builder.bitcast(marks, ir.IntType(vector.count)), ir.IntType(64))

    return types.int64(row, length), generate


def _put(_: Any, row: Any, start: Any, figures: Any) -> Any:
    """Write a tuple of numbers into a contiguous row, from the index `start` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = builder.gep(context.make_array(row)(context, builder, values[0]).data, [values[1]])
        for place, figure in enumerate(cgutils.unpack_tuple(builder, values[2])):
            number = context.cast(builder, figure, figures[place], row.dtype)
            builder.store(number, builder.gep(data, [cgutils.intp_t(place)]))

    return types.void(row, types.intp, figures), generate


def _count_bits(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    """Return the index of the lowest bit that is set. `bits` must not be zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


lowest_bit = cast(Callable[[int], int], intrinsic(_lowest_bit))
as_bits = cast(Callable[[Array, int], int], intrinsic(prefer_literal=True)(_as_bits))
count_bits = cast(Callable[[int], int], intrinsic(_count_bits))
fetch_add = cast(Callable[[Array, int, int], int], intrinsic(_fetch_add))
prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
put = cast(Callable[[Array, int, tuple[float, ...]], None], intrinsic(_put))
clear = cast(Callable[[Any], None], intrinsic(_clear))
copy = cast(Callable[[Any, Any], None], intrinsic(_copy))
record_at = cast(Callable[[Array, Any], Any], intrinsic(_record_at))
