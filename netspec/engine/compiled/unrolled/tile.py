"""`passes.score_tile` unrolled. Its lanes are rows."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from netspec.engine.buffers import HAS_AVX512, REGISTER, FlatPlan, register_lanes
from netspec.engine.compiled.unrolled import traced
from netspec.engine.compiled.unrolled.straight import Cells, Code, Straight, once
from netspec.engine.compiled.vectors import Value, is_product

# Bytes of a tile that are computed at once. Any more, and the registers spill; AVX-512 has twice as many.
_PIECE = (4 if HAS_AVX512 else 2) * REGISTER


def tile_code(net: FlatPlan, size: int, dtype: np.dtype[Any], rows: int, want_gradient: bool) -> Code:
    """For a tile of so many `rows`. The code takes the weights, and the tile's `loaded` and `partial`."""
    return once(_make, traced.frozen(net), size, dtype, rows, want_gradient)


def _make(net: FlatPlan, size: int, dtype: np.dtype[Any], rows: int, want_gradient: bool) -> Code:
    piece = min(rows, _PIECE // dtype.itemsize)
    code = Straight(dtype, piece, pointers=3)
    builder, vectors, (weights, loaded, partial) = code.builder, code.vectors, code.arguments
    partial.add_attribute("noalias")
    narrow = ir.VectorType(code.element, min(rows, register_lanes(dtype)))

    def weight(param: int) -> Value:
        return vectors.spread(code.load(weights, param, code.element))

    def add_gradient(param: int, amount: Any) -> None:
        value = code.value(amount)
        factors = value.operands if is_product(value) else (value, vectors.constant(1))
        total = code.load(partial, param * narrow.count, narrow)
        code.store(partial, param * narrow.count, vectors.add_products(*factors, narrow.count, total))

    w = traced.numbers(net, code.registers(weight), size)
    g = traced.numbers(net, Cells(code.registers().get, add_gradient), size)  # always read as zero
    total = cgutils.alloca_once_value(builder, vectors.constant(0))
    with cgutils.for_range_slice(builder, *map(ir.IntType(64), (0, rows, piece))) as (first, _):
        own = builder.gep(loaded, [first])
        tile = traced.tile(code, net, lambda column: code.load(own, column * rows))
        loss = traced.passes.score_tile(net, w, g, tile, True, want_gradient)
        builder.store(vectors.add(builder.load(total), code.value(loss)), total)
    return code.compile(vectors.reduce(builder.load(total), builder.fadd))
