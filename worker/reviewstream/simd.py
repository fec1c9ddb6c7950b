"""Short vectors for compiled loops, which LLVM maps onto whatever registers the processor has.

Numba vectorises simple loops by itself, but keeps no sums in registers across an outer loop. An
intrinsic can be called only from compiled code. A place in an array counts its elements in C
order, and is not checked.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64
BYTE_ZERO = 128  # what a byte in a table holds for zero; `add_row` adds it with the rest


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no load spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        super().__init__(f"Vector({element}, {lanes})")
        self.element, self.lanes = element, lanes


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, lanes: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), lanes).as_pointer()
    )


def _shuffle(builder: Any, vector: Any, lanes: list[int], second: Any = None) -> Any:
    """The lanes of `second` are numbered after those of `vector`."""
    chosen = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector if second is None else second, chosen)


def _repeated(builder: Any, number: Any, like: Any) -> Any:
    first = builder.insert_element(like, number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * like.type.count)


def _joined(builder: Any, first: Any, second: Any) -> Any:
    return _shuffle(builder, first, list(range(2 * first.type.count)), second)


def _greater(builder: Any, kind: Vector, a: Any, b: Any) -> Any:
    compare = builder.fcmp_ordered if kind.element in types.real_domain else builder.icmp_signed
    return compare(">", a, b)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`lanes` elements from `at` on. `lanes` must be a constant."""
    if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], vector.lanes)
        return builder.load(address, align=1)

    return vector(array, types.intp, lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    if array.layout != "C" or array.dtype != vector.element:
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], vector.lanes)
        builder.store(values[2], address, align=1)

    return types.none(array, types.intp, vector), generate


@intrinsic  # type: ignore[untyped-decorator]
def add(_: Any, a: Any, b: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return (builder.fadd if a.element in types.real_domain else builder.add)(*values)

    return a(a, a), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_row(_: Any, sums: Any, table: Any, at: Any) -> Any:
    """Add the table's elements from `at` on. Call `settle` after the last row.

    Bytes are added to 16-bit sums without being widened. A pair of them holds an element for
    each half of the sums. The whole pair is added to the first half, as one number, and its high
    byte to the second half.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, table, values[1], values[2], sums.lanes)
        row = builder.load(address, align=1)
        if sums.element in types.real_domain:
            return builder.fadd(values[0], row)
        pairs = builder.bitcast(row, ir.VectorType(ir.IntType(16), sums.lanes // 2))
        return builder.add(values[0], _joined(builder, pairs, builder.lshr(pairs, pairs.type(8))))

    return sums(sums, table, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def settle(_: Any, sums: Any) -> Any:
    """Take the high bytes that `add_row` added back out of the first half of 16-bit sums."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        if sums.element in types.real_domain:
            return values[0]
        lanes, half = list(range(sums.lanes)), sums.lanes // 2
        both, high = (_shuffle(builder, values[0], some) for some in (lanes[:half], lanes[half:]))
        return _joined(builder, builder.sub(both, builder.shl(high, high.type(8))), high)

    return sums(sums), generate


@intrinsic  # type: ignore[untyped-decorator]
def zeros_like(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic  # type: ignore[untyped-decorator]
def maximum(_: Any, a: Any, b: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(_greater(builder, a, *values), *values)

    return a(a, a), generate


@intrinsic  # type: ignore[untyped-decorator]
def where_greater(_: Any, a: Any, b: Any, number: Any, otherwise: Any) -> Any:
    """`number` in the lanes where `a > b`, and `otherwise` in the rest."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        repeated = _repeated(builder, values[2], values[3])
        return builder.select(_greater(builder, a, *values[:2]), repeated, values[3])

    return otherwise(a, a, otherwise.element, otherwise), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_dot_pairs(_: Any, sums: Any, pairs: Any, pair: Any) -> Any:
    """To each of the 32-bit `sums`, add the dot product of its two 16-bit `pairs` with `pair`."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), pairs.lanes)
        repeated = _shuffle(builder, values[2], [0, 1] * sums.lanes)
        products = builder.mul(builder.sext(values[1], wide), builder.sext(repeated, wide))
        halves = (_shuffle(builder, products, list(range(n, pairs.lanes, 2))) for n in (0, 1))
        return builder.add(values[0], builder.add(*halves))

    return sums(sums, pairs, pair), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start bringing an element into the cache, and go on without waiting for it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        number, address = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        element = builder.bitcast(
            _address(context, builder, array, values[0], values[1], 1), address
        )
        builder.call(function, [element, number(0), number(3), number(1)])  # read, keep, data

    return types.none(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def as_number(_: Any, eight_bytes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(64))

    return types.uint64(eight_bytes), generate


@intrinsic  # type: ignore[untyped-decorator]
def bits_between(_: Any, some_bytes: Any, low: Any, high: Any) -> Any:
    """A bit for each byte from `low` to `high`, the first lowest. There must be fewer than 64."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, first, last = values
        above = builder.sub(vector, _repeated(builder, first, vector))
        within = builder.icmp_unsigned(
            "<=", above, _repeated(builder, builder.sub(last, first), vector)
        )
        return builder.zext(builder.bitcast(within, ir.IntType(some_bytes.lanes)), ir.IntType(64))

    return types.int64(some_bytes, types.uint8, types.uint8), generate


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, which one must be."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))
