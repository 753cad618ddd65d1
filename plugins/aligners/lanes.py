"""Sixteen float32 values that a kernel handles as one, in the processor's vector registers.

Sentences are too short for the compiler's own vectorised loops, which spend their time on the remainder.
So matrices are padded to a multiple of `LANES`, and loops over them step by that much.
"""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

from phraseloom.api import intrinsic

LANES = 16

Lanes: TypeAlias = Any
"""`LANES` floats. They exist only inside kernels."""


@functools.cache
def _vector() -> Any:
    """The numba type of `LANES` floats."""
    from llvmlite import ir
    from numba import types
    from numba.extending import models, register_model

    class Vector(types.Type):  # type: ignore[misc]
        pass

    machine = ir.VectorType(ir.FloatType(), LANES)
    register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, machine))
    return Vector("lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the lanes that start at `matrix[row, column]`, the first three arguments."""
    from numba import types
    from numba.core import cgutils

    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[n], signature.args[n], types.intp) for n in (1, 2)]
    start = cgutils.get_item_pointer(context, builder, kind, matrix, index)
    return builder.bitcast(start, context.get_value_type(_vector()).as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    from llvmlite import ir

    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`load(matrix, row, column)`: the lanes that start there, in a float32 matrix with contiguous rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector()(matrix, row, column), generate


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`store(matrix, row, column, lanes)`: the opposite of `load`."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, row, column, lanes), generate


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """`spread(value)`: a number in every lane."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = context.get_constant_undef(_vector())
        first = builder.insert_element(empty, arguments[0], context.get_constant(types.int32, 0))
        return _shuffle(builder, first, [0] * LANES)

    return _vector()(types.float32), generate


@intrinsic
def plus(typing: Any, first: Any, second: Any) -> Any:
    """`plus(first, second)`, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["contract"])

    return first(first, second), generate


@intrinsic
def times(typing: Any, first: Any, second: Any) -> Any:
    """`times(first, second)`, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments, flags=["contract"])

    return first(first, second), generate


@intrinsic
def larger(typing: Any, first: Any, second: Any) -> Any:
    """`larger(first, second)`, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return first(first, second), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """`total(lanes)`: their sum, as a float32."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            low, high = (_shuffle(builder, vector, list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, context.get_constant(types.int32, 0))

    return types.float32(lanes), generate


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """`count_bits(bits)`: how many bits of an integer are set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return bits(bits), generate
