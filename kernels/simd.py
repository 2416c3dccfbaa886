"""Fixed-width vectors for numba.

The auto-vectoriser will not reorder a floating-point sum, and cannot keep an array of
accumulators in registers. Here the source fixes the lanes, and so the order of every addition;
LLVM maps them to whatever registers the CPU has, with the same result on all of them.

Vectors support + - * / with each other and with scalars. Lengths are powers of two.
Nothing checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def padded(length: int) -> int:
    """Round a length up to a multiple of LANES."""
    return -(-length // LANES) * LANES


class Vector(types.Type):  # type: ignore[misc]
    """The numba type of a vector of `lanes` elements."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, source, vector.dtype), _I32(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(_I32, vector.lanes)(None))


def _define(operation: Any, instruction: str) -> None:
    """Make a binary operator on vectors compile to an LLVM instruction."""

    def result(left: Any, right: Any) -> Vector | None:
        vectors = {side for side in (left, right) if isinstance(side, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (
            _broadcast(context, builder, value, source, signature.return_type)
            for value, source in zip(values, signature.args, strict=True)
        )
        return getattr(builder, instruction)(left, right)

    type_callable(operation)(lambda context: result)
    for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(operation, *operands)(lower)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Return `array.flat[offset : offset + lanes]` of a C-contiguous array. `lanes` is constant."""
    vector = Vector(array.dtype, lanes.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=1)

    return vector(array, offset, lanes), lower


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector to `array.flat[offset : offset + lanes]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return (types.none(array, offset, vector), lower) if array.dtype == vector.dtype else None


@intrinsic(prefer_literal=True)
def zeros(typing: Any, like: Any, lanes: Any) -> Any:
    """Return a vector of zeros with the element type of the array `like`."""
    vector = Vector(like.dtype, lanes.literal_value)
    return vector(like, lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes, which are added in a fixed order."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [builder.extract_element(values[0], _I32(i)) for i in range(vector.lanes)]
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(terms[0], terms[1])]
        return terms[0]

    return vector.dtype(vector), lower


@intrinsic
def bit_pattern(typing: Any, vector: Any) -> Any:
    """Return each float32 lane's bits, read as an integer and converted back to float32.

    For x > 0 this is 2^23 (127 + log2 x), with the logarithm interpolated linearly between powers
    of two. So it gives a rough logarithm in one instruction.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.VectorType(_I32, vector.lanes))
        return builder.sitofp(bits, values[0].type)

    return vector(vector), lower


@intrinsic
def split_exponent(typing: Any, x: Any) -> Any:
    """Return (m, e) with x = m 2^e and sqrt(1/2) <= m < sqrt(2), for a float64 scalar or vector."""

    def shaped(element: Any) -> Any:
        return ir.VectorType(element, x.lanes) if isinstance(x, Vector) else element

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        long, real = shaped(_I64), values[0].type
        bits = builder.bitcast(values[0], long)
        exponent = builder.ashr(builder.sub(bits, long(_SQRT_HALF_BITS)), long(52))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, long(52))), real)
        # The conversion goes through int32, because only AVX-512 converts a vector of int64.
        as_real = builder.sitofp(builder.trunc(exponent, shaped(_I32)), real)
        return context.make_tuple(builder, signature.return_type, [mantissa, as_real])

    return types.UniTuple(x, 2)(x), lower


@intrinsic
def power_of_two(typing: Any, x: Any) -> Any:
    """Return 2^e, for a float64 scalar or vector whose lowest 11 bits hold e + 1023."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        long = ir.VectorType(_I64, x.lanes) if isinstance(x, Vector) else _I64
        bits = builder.shl(builder.bitcast(values[0], long), long(52))
        return builder.bitcast(bits, values[0].type)

    return x(x), lower


def _chooser(comparison: str) -> Any:
    def choose(typing: Any, left: Any, right: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first, second = values
            if isinstance(left, Vector):
                second = _broadcast(context, builder, second, right, left)
            return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)

        return left(left, right), lower

    return intrinsic(choose)


# These return the maximum and minimum lane by lane. The second argument, or both, may be scalars.
larger, smaller = _chooser(">"), _chooser("<")


@intrinsic
def any_reaches(typing: Any, vector: Any, bound: Any) -> Any:
    """Return whether any lane is at least the scalar `bound`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bounds = _broadcast(context, builder, values[1], bound, vector)
        mask = ir.IntType(vector.lanes)
        reached = builder.bitcast(builder.fcmp_ordered(">=", values[0], bounds), mask)
        return builder.icmp_unsigned("!=", reached, mask(0))

    return types.boolean(vector, bound), lower


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading `array.flat[offset]` into the cache. Any offset is safe."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, Vector(types.uint8, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return types.none(array, offset), lower


@intrinsic
def add_pair_products(typing: Any, sums: Any, pairs: Any, pair: Any) -> Any:
    """Return `sums` plus the dot product of each lane of `pairs` with the scalar `pair`.

    All are int32, and a pair is two int16. LLVM makes one or two instructions of this on x86.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = 2 * sums.lanes

        def widened(vector: Any) -> Any:
            narrow = builder.bitcast(vector, ir.VectorType(ir.IntType(16), halves))
            return builder.sext(narrow, ir.VectorType(_I32, halves))

        repeated = _broadcast(context, builder, values[2], pair, pairs)
        products = builder.mul(widened(values[1]), widened(repeated))
        places = ir.VectorType(_I32, sums.lanes)
        even = builder.shuffle_vector(products, products, places([*range(0, halves, 2)]))
        odd = builder.shuffle_vector(products, products, places([*range(1, halves, 2)]))
        return builder.add(values[0], builder.add(even, odd))

    return sums(sums, pairs, pair), lower


@intrinsic
def as_floats(typing: Any, integers: Any) -> Any:
    """Convert a vector of int32 to float64."""
    vector = Vector(types.float64, integers.lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], context.get_value_type(vector))

    return vector(integers), lower
