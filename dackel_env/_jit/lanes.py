"""A figure for each animal, as one value in the CPU's vector registers.

Compiled code computes with `Lanes` as NumPy would with nine float64s, and gets the same digits.
It allocates nothing, though, and takes no branch. A comparison gives ones and zeros.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .._base.arrays import Array
from .._base.terms import ANIMALS
from .compiler import compiled

Lanes = Array

_VECTOR = ir.VectorType(ir.DoubleType(), ANIMALS)
# A table's rows are padded, so that no vector straddles two cache lines.
_ROW, _CACHE_LINE = 12, 64


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType("Lanes")


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number stands for itself in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, ANIMALS)(None))


def _define(operation: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Let an operator take `Lanes` on either side, or on both."""

    @type_callable(operation)
    def typed(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            fits = all(each == _LANES or isinstance(each, types.Number) for each in (left, right))
            return _LANES if fits and _LANES in (left, right) else None

        return result

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Number)
    @lower_builtin(operation, types.Number, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return instruction(builder, *(_vector(context, builder, *pair) for pair in pairs))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, *sides: builder.uitofp(builder.fcmp_ordered(sign, *sides), _VECTOR)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction))
_define(operator.lt, _comparison("<"))
_define(operator.gt, _comparison(">"))


@type_callable(operator.getitem)
def _typed_lane(_: Any) -> Any:
    return lambda figures, animal: types.float64 if figures == _LANES else None


@lower_builtin(operator.getitem, _LanesType, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _lanes(_: Any, source: Any) -> Any:
    """The first entries of a contiguous row of int8 or float64, or one number for all animals."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(source, types.Array):
            return _vector(context, builder, source, values[0])
        data = context.make_array(source)(context, builder, values[0]).data
        vector = ir.VectorType(context.get_data_type(source.dtype), ANIMALS)
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        return loaded if source.dtype == types.float64 else builder.sitofp(loaded, _VECTOR)

    return _LANES(source), generate


def _store(_: Any, row: Any, figures: Any) -> Any:
    """`row[:ANIMALS] = figures` for a contiguous row of float64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(row)(context, builder, values[0]).data
        builder.store(values[1], builder.bitcast(data, _VECTOR.as_pointer()), align=8)

    return types.void(row, _LANES), generate


def _store_by_animal(_: Any, row: Any, figures: Any) -> Any:
    """Fill a contiguous row of float32 with all figures of one animal, and then of the next."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(row)(context, builder, values[0]).data
        singles = ir.VectorType(ir.FloatType(), ANIMALS)
        rounded = [builder.fptrunc(x, singles) for x in cgutils.unpack_tuple(builder, values[1])]
        for animal in range(ANIMALS):
            own = ir.VectorType(ir.FloatType(), len(rounded))(None)
            for place, each in enumerate(rounded):
                figure = builder.extract_element(each, cgutils.int32_t(animal))
                own = builder.insert_element(own, figure, cgutils.int32_t(place))
            start = builder.gep(data, [cgutils.intp_t(animal * len(rounded))])
            builder.store(own, builder.bitcast(start, own.type.as_pointer()), align=4)

    return types.void(row, figures), generate


def _where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`np.where`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        marks, *choices = (_vector(context, builder, *pair) for pair in pairs)
        return builder.select(builder.fcmp_unordered("!=", marks, _VECTOR(None)), *choices)

    return _LANES(condition, chosen, otherwise), generate


def _from_rows(_: Any, table: Any, rows: Any) -> Any:
    """For each animal, the entry of a table in its own row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        word, figures = cgutils.int32_t, _VECTOR(None)
        whole = builder.fptosi(values[1], ir.VectorType(word, ANIMALS))
        for animal in map(word, range(ANIMALS)):
            start = builder.mul(builder.extract_element(whole, animal), word(_ROW))
            entry = builder.load(builder.gep(data, [builder.add(start, animal)]))
            figures = builder.insert_element(figures, entry, animal)
        return figures

    return _LANES(table, _LANES), generate


def _new_table(_: Any, rows: Any) -> Any:
    """Rows of figures on the stack, until the caller returns. `rows` must be a constant."""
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
from_rows = cast(Callable[[Array, Lanes], Lanes], intrinsic(_from_rows))
new_table = cast(Callable[[int], Array], intrinsic(prefer_literal=True)(_new_table))


@compiled
def at_most(figures: Lanes, highest: Lanes | float) -> Lanes:
    return where(figures > highest, highest, figures)


@compiled
def at_least(figures: Lanes, lowest: Lanes | float) -> Lanes:
    return where(figures < lowest, lowest, figures)


@compiled
def total(figures: Lanes) -> float:
    """Added up in the animals' order."""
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
