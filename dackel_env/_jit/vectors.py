"""Products of small matrices, for the compiled passes of the networks.

BLAS rounds a row differently in batches of different sizes, and starts threads of its own. Here
each entry is summed in one fixed order, so a row's result never depends on the rows beside it.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .._base.arrays import Array
from .compiler import compiled, kernel
from .intrinsics import clear

# `multiply` raises its results to a floor. LINEAR leaves them as they are, and RELU cuts at zero.
LINEAR, RELU = -np.inf, 0.0

# These are the sizes of a vector in bytes. Only CPUs with AVX-512 have the wide ones.
_NARROW, _WIDE = 32, 64


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Like `np.empty`, but starting at a cache line, so that no vector load spans two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _WIDE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.__array_interface__["data"][0] % _WIDE)


class _Emitter:
    """Writes the LLVM instructions for vectors of one type of number."""

    def __init__(self, context: Any, builder: Any, number: Any, size: int) -> None:
        self._builder = builder
        self.lanes = size * 8 // number.bitwidth
        self.vector = ir.VectorType(context.get_value_type(number), self.lanes)
        self._suffix, self._align = f"v{self.lanes}f{number.bitwidth}", number.bitwidth // 8

    def address(self, matrix: Any, row: Any) -> Any:
        """Return a row's address. Rows past the end map to the last, so a block may overhang."""
        builder = self._builder
        last = builder.sub(builder.extract_value(matrix.shape, 0), row.type(1))
        row = builder.select(builder.icmp_signed("<", row, last), row, last)
        return self.moved(matrix.data, builder.mul(row, builder.extract_value(matrix.strides, 0)))

    def offset(self, matrix: Any, axis: int, steps: Any) -> Any:
        """Return the byte offset of `steps` along an axis, in a form that LLVM cannot analyse.

        Otherwise LLVM would keep a pointer for each row, and run out of registers.
        """
        builder = self._builder
        offset = builder.mul(steps, builder.extract_value(matrix.strides, axis))
        return builder.asm(ir.FunctionType(steps.type, [steps.type]), "", "=r,0", [offset], False)

    def moved(self, address: Any, offset: Any) -> Any:
        as_bytes = self._builder.bitcast(address, cgutils.voidptr_t)
        return self._builder.bitcast(self._builder.gep(as_bytes, [offset]), address.type)

    def spread(self, number: Any) -> Any:
        vector = ir.VectorType(number.type, self.lanes)(None)
        first = self._builder.insert_element(vector, number, cgutils.int32_t(0))
        zeros = ir.VectorType(cgutils.int32_t, self.lanes)(None)
        return self._builder.shuffle_vector(first, vector, zeros)

    def first_lanes(self, count: Any) -> Any:
        lanes = ir.VectorType(count.type, self.lanes)(list(range(self.lanes)))
        return self._builder.icmp_signed("<", lanes, self.spread(count))

    def load(self, address: Any, mask: Any) -> Any:
        address = self._builder.bitcast(address, self.vector.as_pointer())
        if mask is None:
            return self._builder.load(address, align=self._align)
        arguments = address, cgutils.int32_t(self._align), mask, self.vector(None)
        return self._call(f"masked.load.{self._suffix}.p0", self.vector, arguments)

    def store(self, value: Any, address: Any) -> None:
        address = self._builder.bitcast(address, self.vector.as_pointer())
        self._builder.store(value, address, align=self._align)

    def store_first(self, count: Any, values: list[Any], addresses: list[Any]) -> None:
        """Store the first `count` lanes one by one, since masked stores are slow on some CPUs."""
        builder, done = self._builder, self._builder.append_basic_block()
        for lane in range(self.lanes):
            for value, address in zip(values, addresses, strict=True):
                number = builder.extract_element(value, cgutils.int32_t(lane))
                builder.store(number, builder.gep(address, [count.type(lane)]))
            following = builder.append_basic_block()
            builder.cbranch(builder.icmp_signed(">", count, count.type(lane + 1)), following, done)
            builder.position_at_end(following)
        builder.branch(done)
        builder.position_at_end(done)

    def multiply_add(self, *vectors: Any) -> Any:
        return self._call(f"fmuladd.{self._suffix}", self.vector, vectors)

    def _call(self, name: str, result: Any, arguments: tuple[Any, ...]) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self._builder.module, kind, f"llvm.{name}")
        return self._builder.call(function, arguments)


def _block(rows: int, vectors: int, size: int) -> Callable[..., None]:
    """Make an intrinsic for one block of `multiply`: `rows` high and `vectors` of `size` wide.

    A block that is one vector wide may end early, at the matrix's last column.
    """

    def typed(
        _: Any, out: Any, start: Any, left: Any, right: Any, floor: Any, row: Any, column: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            emit, index = _Emitter(context, builder, signature.args[0].dtype, size), values[5].type
            out, start, left, right = (
                context.make_array(kind)(context, builder, value)
                for kind, value in zip(signature.args[:4], values[:4], strict=True)
            )
            lowest, top, first = emit.spread(values[4]), values[5], values[6]
            remaining = builder.sub(builder.extract_value(out.shape, 1), first)
            mask = emit.first_lanes(remaining) if vectors == 1 else None
            lines = [builder.add(top, index(line)) for line in range(rows)]

            def along(address: Any) -> list[Any]:
                head = builder.gep(address, [first])
                return [builder.gep(head, [index(at * emit.lanes)]) for at in range(vectors)]

            sums = [
                [
                    cgutils.alloca_once_value(builder, emit.load(address, mask))
                    for address in along(emit.address(start, line))
                ]
                for line in lines
            ]
            heads = [emit.address(left, line) for line in lines]
            with cgutils.for_range(builder, builder.extract_value(right.shape, 0)) as loop:
                down, across = emit.offset(right, 0, loop.index), emit.offset(left, 1, loop.index)
                factors = [emit.load(emit.moved(at, down), mask) for at in along(right.data)]
                for head, places in zip(heads, sums, strict=True):
                    number = emit.spread(builder.load(emit.moved(head, across)))
                    for factor, place in zip(factors, places, strict=True):
                        builder.store(emit.multiply_add(number, factor, builder.load(place)), place)
            totals = [builder.load(place) for places in sums for place in places]
            totals = [
                builder.select(builder.fcmp_ordered("<", x, lowest), lowest, x) for x in totals
            ]
            addresses = [at for line in lines for at in along(emit.address(out, line))]
            if mask is None:
                for total, address in zip(totals, addresses, strict=True):
                    emit.store(total, address)
            else:
                emit.store_first(remaining, totals, addresses)

        return types.void(out, start, left, right, out.dtype, types.intp, types.intp), generate

    return cast(Callable[..., None], intrinsic(typed))


def _flatten(_: Any, array: Any) -> Any:
    """Flatten a contiguous array without a copy. Numba's own `ravel` needs reference counts."""
    result = types.Array(array.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        flat, step = context.make_array(result)(context, builder), source.itemsize
        context.populate_array(
            flat,
            data=source.data,
            shape=[source.nitems],
            strides=[step],
            itemsize=step,
            meminfo=None,
        )
        return flat._getvalue()  # noqa: SLF001

    return (result(array), generate) if array.layout == "C" else None


def _forget_layout(_: Any, matrix: Any) -> Any:
    """Return the same matrix, with a numba type that allows any strides."""
    return matrix.copy(layout="A")(matrix), lambda context, builder, signature, values: values[0]


def _target_is_wide(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        features = context.codegen().magic_tuple()[2]
        return context.get_constant(types.boolean, "+avx512f" in features.split(","))

    return types.boolean(), generate


def _strip(rows: int, vectors: int, size: int) -> Callable[..., int]:
    """Make a function that computes some columns of `multiply`, and returns how many it did."""
    block = _block(rows, vectors, size)

    def strip(out: Array, start: Array, left: Array, right: Array, floor: float, at: int) -> int:
        for row in range(0, len(out), rows):
            block(out, start, left, right, floor, row, at)
        return vectors * size // out.itemsize

    strip.__qualname__ += f"_{rows}_{vectors}_{size}"
    return compiled(strip)


# A block's sums must stay in registers, of which there are 16, or 32 with wide vectors.
_one, _two, _three = _strip(6, 1, _NARROW), _strip(6, 2, _NARROW), _strip(4, 3, _NARROW)
_two_wide, _three_wide, _three_tall = (
    _strip(8, 2, _WIDE),
    _strip(8, 3, _WIDE),
    _strip(8, 3, _NARROW),
)
_flat = cast(Callable[[Array], Array], intrinsic(_flatten))
_strided = cast(Callable[[Array], Array], intrinsic(_forget_layout))
_has_wide_vectors = cast(Callable[[], bool], intrinsic(_target_is_wide))


@kernel
def _multiply(out: Array, start: Array, left: Array, right: Array, floor: float) -> None:
    column = 0
    while column < out.shape[1]:
        to_go = (out.shape[1] - column) * out.itemsize
        wide, narrow = to_go // _WIDE * _has_wide_vectors(), to_go // _NARROW
        if wide == 3 or wide > 4:
            column += _three_wide(out, start, left, right, floor, column)
        elif wide > 1:
            column += _two_wide(out, start, left, right, floor, column)
        elif narrow == 3 and _has_wide_vectors():
            column += _three_tall(out, start, left, right, floor, column)
        elif narrow % 2 and narrow > 1:
            column += _three(out, start, left, right, floor, column)
        elif narrow > 1:
            column += _two(out, start, left, right, floor, column)
        else:
            column += _one(out, start, left, right, floor, column)


@compiled
def multiply(out: Array, start: Array, left: Array, right: Array, floor: float) -> None:
    """Compute `out = maximum(start + left @ right, floor)` for matrices of one dtype.

    `start` may be `out` itself, or a single row. Only `left` may be transposed, and it must have
    exactly the rows of `out`.
    """
    # With their layouts forgotten, all matrices have one numba type, so this compiles only once.
    _multiply(_strided(out), _strided(start), _strided(left), _strided(right), floor)


@compiled
def apply_layer(layer: Array, inputs: Array, out: Array, floor: float) -> None:
    """Apply a dense layer, whose matrix has a row for each input and a last row for the bias."""
    multiply(out, layer[-1:], inputs, layer[:-1], floor)


@compiled
def apply_layer_to_both(layer: Array, first: Array, second: Array, out: Array) -> None:
    """Apply a dense layer and a ReLU to the columns of `first` followed by those of `second`."""
    multiply(out, layer[-1:], first, layer[: first.shape[1]], LINEAR)
    multiply(out, out, second, layer[first.shape[1] : -1], RELU)


@compiled
def columns_in_use(matrix: Array) -> int:
    """Return the number of columns, not counting those at the end that hold only zeros."""
    for column in range(matrix.shape[1], 0, -1):
        is_used = False
        for row in range(len(matrix)):
            is_used |= matrix[row, column - 1] != 0
        if is_used:
            return column
    return 0


@compiled
def add_up(parts: Array, out: Array, factor: float) -> None:
    """Set `out` to `factor` times the sum of the matrices that are stacked in `parts`."""
    total, numbers, scale = _flat(out), _flat(parts), out.dtype.type(factor)
    clear(total)
    for start in range(0, len(numbers), len(total)):
        part = numbers[start:]
        for at in range(len(total)):
            total[at] += scale * part[at]


@compiled
def add_to(total: Array, part: Array) -> None:
    for at in range(len(total)):
        total[at] += part[at]


@compiled
def through_relu(gradient: Array, outputs: Array) -> None:
    """Propagate a gradient back through a ReLU, by zeroing it where the output was not positive."""
    numbers, passed, zero = _flat(gradient), _flat(outputs), gradient.dtype.type(0)
    for at in range(len(numbers)):
        number = numbers[at]
        numbers[at] = number if passed[at] > 0 else zero
