"""The type `Lanes`: nine numbers, one for each animal, held in the CPU's vector registers.

Compiled code computes with `Lanes` as NumPy would with nine float64s, and gets the same results,
but without allocations or branches. A comparison gives ones and zeros.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .._base.arrays import Array
from .._base.terms import ANIMALS
from .compiler import compiled

Lanes = Array

# LLVM keeps a vector in registers only if its length is a power of two, so there are two parts.
_PARTS = range(8), range(8, ANIMALS)
_VECTORS = [ir.VectorType(ir.DoubleType(), len(part)) for part in _PARTS]
# A table's rows are padded, so that no vector straddles two cache lines.
_ROW, _CACHE_LINE = 16, 64


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
_STRUCT = ir.LiteralStructType(_VECTORS)
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_STRUCT))


def _joined(builder: Any, parts: Iterable[Any]) -> Any:
    return cgutils.pack_struct(builder, list(parts))


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Return the LLVM vectors of a `Lanes` value. A plain number is repeated in every lane."""
    if kind == _LANES:
        return list(cgutils.unpack_tuple(builder, value))
    number = context.cast(builder, value, kind, types.float64)
    return [_vector_of(builder, [number] * len(part)) for part in _PARTS]


def _vector_of(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, len(numbers))(None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, cgutils.int32_t(lane))
    return vector


def _numbers(builder: Any, parts: Iterable[Any]) -> list[Any]:
    return [
        builder.extract_element(part, cgutils.int32_t(lane))
        for part in parts
        for lane in range(part.type.count)
    ]


def _addresses(context: Any, builder: Any, kind: Any, row: Any) -> list[Any]:
    """Return pointers to the two vectors that hold the first nine entries of a contiguous row."""
    data, number = context.make_array(kind)(context, builder, row).data, kind.dtype
    return [
        builder.bitcast(
            builder.gep(data, [cgutils.intp_t(part.start)]),
            ir.VectorType(context.get_data_type(number), len(part)).as_pointer(),
        )
        for part in _PARTS
    ]


def _lane_by_lane(instruction: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = [_parts(context, builder, *x) for x in zip(signature.args, values, strict=True)]
        return _joined(builder, (instruction(builder, *x) for x in zip(*sides, strict=True)))

    return generate


def _define(operation: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Define an operator for two `Lanes`, and for `Lanes` with a number on either side."""

    def result(left: Any, right: Any) -> Any:
        fits = all(each == _LANES or isinstance(each, types.Number) for each in (left, right))
        return _LANES if fits and _LANES in (left, right) else None

    type_callable(operation)(lambda _: result)
    for sides in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(operation, *sides)(_lane_by_lane(instruction))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), a.type)


def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    numbers = _numbers(builder, cgutils.unpack_tuple(builder, values[0]))
    return builder.extract_element(_vector_of(builder, numbers), values[1])


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction))
_define(operator.lt, _comparison("<"))
_define(operator.gt, _comparison(">"))
type_callable(operator.getitem)(
    lambda _: lambda figures, animal: types.float64 if figures == _LANES else None
)
lower_builtin(operator.getitem, _LanesType, types.Integer)(_lane)


def _lanes(_: Any, source: Any) -> Any:
    """Make `Lanes` from the first nine entries of a contiguous row, or from one number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(source, types.Array):
            return _joined(builder, _parts(context, builder, source, values[0]))
        parts = [builder.load(at, align=1) for at in _addresses(context, builder, source, *values)]
        is_exact = source.dtype == types.float64
        return _joined(builder, parts if is_exact else map(builder.sitofp, parts, _VECTORS))

    return _LANES(source), generate


def _store(_: Any, row: Any, figures: Any) -> Any:
    """Write `Lanes` into the first nine entries of a contiguous row of float64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        addresses = _addresses(context, builder, row, values[0])
        for part, address in zip(cgutils.unpack_tuple(builder, values[1]), addresses, strict=True):
            builder.store(part, address, align=8)

    return types.void(row, _LANES), generate


def _store_by_animal(_: Any, row: Any, figures: Any) -> Any:
    """Write a tuple of `Lanes` into a row of float32, grouped by animal."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def rounded(each: Any) -> list[Any]:
            singles = (ir.VectorType(ir.FloatType(), len(part)) for part in _PARTS)
            parts = cgutils.unpack_tuple(builder, each)
            return _numbers(builder, map(builder.fptrunc, parts, singles))

        data = context.make_array(row)(context, builder, values[0]).data
        by_figure = map(rounded, cgutils.unpack_tuple(builder, values[1]))
        for animal, numbers in enumerate(zip(*by_figure, strict=True)):
            own = _vector_of(builder, list(numbers))
            start = builder.gep(data, [cgutils.intp_t(animal * len(numbers))])
            builder.store(own, builder.bitcast(start, own.type.as_pointer()), align=4)

    return types.void(row, figures), generate


def _where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane, as `np.where` does."""

    def select(builder: Any, marks: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_unordered("!=", marks, marks.type(None)), *choices)

    return _LANES(condition, chosen, otherwise), _lane_by_lane(select)


def _new_table(_: Any, rows: Any) -> Any:
    """Allocate a table whose rows can each hold `Lanes`. `rows` must be a constant.

    The table is on the stack and not cleared, and it lasts until the calling kernel returns.
    """
    kind = types.Array(types.float64, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(ir.DoubleType(), rows.literal_value * _ROW)
        data.align, table, size = _CACHE_LINE, context.make_array(kind)(context, builder), 8
        shape, strides = (rows.literal_value, _ROW), (_ROW * size, size)
        context.populate_array(
            table,
            data=data,
            shape=[*map(cgutils.intp_t, shape)],
            strides=[*map(cgutils.intp_t, strides)],
            itemsize=size,
            meminfo=None,
        )
        return table._getvalue()  # noqa: SLF001

    return kind(rows), generate


lanes = cast(Callable[[Array | float], Lanes], intrinsic(_lanes))
store = cast(Callable[[Array, Lanes], None], intrinsic(_store))
store_by_animal = cast(Callable[[Array, tuple[Lanes, ...]], None], intrinsic(_store_by_animal))
where = cast(Callable[[Lanes, Lanes | float, Lanes | float], Lanes], intrinsic(_where))
new_table = cast(Callable[[int], Array], intrinsic(prefer_literal=True)(_new_table))


@compiled
def at_most(figures: Lanes, highest: Lanes | float) -> Lanes:
    return where(figures > highest, highest, figures)


@compiled
def at_least(figures: Lanes, lowest: Lanes | float) -> Lanes:
    return where(figures < lowest, lowest, figures)


@compiled
def total(figures: Lanes) -> float:
    """Return the sum of the lanes, added in the animals' order so that the rounding is fixed."""
    result = 0.0
    for animal in range(ANIMALS):
        result += figures[animal]
    return result


@compiled
def largest(figures: Lanes) -> float:
    result: float = figures[0]
    for animal in range(1, ANIMALS):
        result = figures[animal] if figures[animal] > result else result
    return result
