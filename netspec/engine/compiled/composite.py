"""Machine code for a `Composite` activation. The kernels serve all specs, so they call it by address."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.core import cgutils

from netspec.arrays import Ints
from netspec.engine.buffers import TILE_BYTES
from netspec.engine.compiled.unrolled.straight import Code, Straight
from netspec.ops.composite import Composite, Operation


def address_of(name: Composite, dtype: np.dtype[Any]) -> int:
    """Of a table of functions, [value or derivative, one row or half a tile], of (z, results, number of nodes)."""
    return int(_table(name.operations, dtype)[0].ctypes.data)


@cache  # without a limit, since flat plans hold its addresses for as long as they live
def _table(operations: tuple[Operation, ...], dtype: np.dtype[Any]) -> tuple[Ints, list[Code]]:
    op = Composite("", operations).op
    functions = op.value, lambda z: op.derivative(z, None)
    codes = [
        _compile(each, dtype, width) for each in functions for width in (1, TILE_BYTES // 2 // dtype.itemsize)
    ]
    return np.array([code.address for code in codes], np.int64), codes


def _compile(function: Callable[[Any], Any], dtype: np.dtype[Any], width: int) -> Code:
    code = Straight(dtype, width, pointers=2, integers=1)
    operands, results, count = code.arguments
    with cgutils.for_range(code.builder, count) as loop:
        at = [code.builder.mul(loop.index, count.type(width))]
        z = code.tracer(code.load(code.builder.gep(operands, at), 0))
        code.store(code.builder.gep(results, at), 0, code.value(function(z)))
    return code.compile()
