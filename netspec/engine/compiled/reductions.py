"""Sums across the lanes of registers, and their transposes."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from netspec.engine import primitives as plain
from netspec.engine.compiled.lanes import define_reduction
from netspec.engine.compiled.vectors import Vectors
from netspec.engine.primitives import across


@intrinsic
def products(typing: Any, a: Any, b: Any, like: Any) -> Any:
    """a·b, with its registers added together."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return Vectors(builder, values[0].type).add_products(*values[:2], like.item.width)

    return like.item(a, b, like), emit


@intrinsic
def totals(typing: Any, array: Any, first: Any) -> Any:
    """The sums across `array[first]` and those after it, one in each lane."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        vectors = Vectors(builder, context.get_value_type(array.item))
        start = builder.gep(builder.bitcast(values[0], vectors.vector.as_pointer()), [values[1]])
        places = (builder.gep(start, [values[1].type(at)]) for at in range(array.item.width))
        return vectors.totals([builder.load(place, align=1) for place in places])

    return array.item(array, types.intp), emit


@intrinsic
def transpose(typing: Any, source: Any, down: Any, target: Any, across: Any, like: Any) -> Any:
    """Of a square of as many rows as `like` has lanes. They are `down` apart in `source`, and `across` in `target`."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        vectors = Vectors(builder, context.get_value_type(like.item))

        def rows(first: Any, stride: Any) -> list[Any]:
            places = (
                builder.gep(first, [builder.mul(stride, stride.type(k))]) for k in range(like.item.width)
            )
            return [builder.bitcast(place, vectors.vector.as_pointer()) for place in places]

        square = vectors.transposed([builder.load(place, align=1) for place in rows(*values[:2])])
        for row, place in zip(square, rows(*values[2:4]), strict=True):
            builder.store(row, place, align=1)
        return context.get_dummy_value()

    return types.none(source, types.intp, target, types.intp, like), emit


define_reduction(across, lambda vectors, x: vectors.reduce(x, vectors.add))
define_reduction(plain.total, lambda vectors, x: vectors.reduce(x, vectors.add))
define_reduction(plain.largest, lambda vectors, x: vectors.reduce(x, vectors.maximum))
