"""Sums across the lanes of registers."""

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


define_reduction(across, lambda vectors, x: vectors.reduce(x, vectors.add))
define_reduction(plain.total, lambda vectors, x: vectors.reduce(x, vectors.add))
define_reduction(plain.largest, lambda vectors, x: vectors.reduce(x, vectors.maximum))
