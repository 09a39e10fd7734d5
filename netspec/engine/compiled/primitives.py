"""The compiled forms of `engine.primitives`."""

from typing import Any

from numba.extending import intrinsic

from netspec.engine import primitives as plain
from netspec.engine.compiled import dense
from netspec.engine.compiled.lanes import define_reduction, filled, lanes_at, scalars, width_of
from netspec.engine.compiled.packing import call
from netspec.engine.compiled.vectors import Vectors
from netspec.engine.frames import DENSE, TILE_GRADIENT, TILE_LOSS
from netspec.engine.primitives import across


@intrinsic
def add_products(typing: Any, total: Any, a: Any, b: Any) -> Any:
    return total(total, a, b), lambda context, builder, call, v: Vectors(builder, v[1].type).add_products(*v)


define_reduction(across, lambda vectors, x: vectors.reduce(x, vectors.add))
define_reduction(plain.total, lambda vectors, x: vectors.reduce(x, vectors.add))
define_reduction(plain.largest, lambda vectors, x: vectors.reduce(x, vectors.maximum))


def each(first: Any, last: Any) -> Any:
    return range(first, last)


def add_to(array: Any, at: Any, amount: Any) -> None:
    array[at] += amount


def copy_to(target: Any, at: Any, source: Any, count: Any) -> None:
    for i in range(count):
        target[at + i] = source[i]


def load(data: Any, tile: Any, outputs: Any, start: Any, stop: Any) -> Any:
    """The rows fill the last lanes. Spare ones hold earlier rows at no cost, and so are as finite as the rest."""
    width, cells, costs = width_of(tile.y), scalars(tile.loaded), scalars(tile.cost)
    if stop >= width and data.row_stride == 1 and not data.ordered:
        for column in range(data.columns):
            tile.loaded[column] = lanes_at(data.table, column * data.column_stride + stop - width, tile.y)[0]
    else:
        for lane in range(1 if width == 1 else tile.rows):  # LLVM would unroll a constant, and take seconds
            at = max(stop - width + lane, start)
            row = (data.order[at] if data.ordered else at) * data.row_stride
            for column in range(data.columns):
                cells[column * width + lane] = data.table[row + column * data.column_stride]
    for lane in range(width - (stop - start)):
        for k in range(outputs):
            costs[k * width + lane] = 0
    return tile


def store(taps: Any, tile: Any, start: Any, stop: Any) -> None:
    width, cells = width_of(tile.y), scalars(tile.y)
    for k in range(taps.size):
        if stop - start == width:
            lanes_at(taps.out, k * taps.stride + start, tile.y)[0] = tile.y[taps.node[k]]
        else:
            for row in range(start, stop):
                taps.out[k * taps.stride + row] = cells[(taps.node[k] + 1) * width + row - stop]


def weighted_sum(net: Any, block: Any, w: Any, y: Any, z: Any) -> None:
    if net.form[block] == DENSE:
        dense.weighted_sum(net, block, w, y, z)
        return
    for n in range(net.first[block], net.first[block + 1]):
        total = filled(w.bias[n], y)
        for e in range(net.start[n], net.start[n + 1]):
            total += w.edge[e] * y[net.source[e]]
        z[n] = total


def add_gradient(net: Any, k: Any, g: Any, tile: Any, value: Any, slope: Any) -> None:
    """Adding across a register costs more than the products do, so it waits for the last tile."""
    if width_of(tile.y) == 1:
        g.edge[net.out_edge[k]] += across(value * slope)
    else:
        tile.partial[k] = add_products(tile.partial[k], value, slope)


def gather_gradient(net: Any, n: Any, g: Any, tile: Any) -> None:
    value = tile.y[n]
    for k in range(net.out_start[n], net.out_start[n + 1]):
        add_gradient(net, k, g, tile, value, tile.d[net.out_target[k]])


def gather_slopes(net: Any, n: Any, w: Any, g: Any, tile: Any) -> Any:
    """Going by source keeps its value and its slope in registers: one load for each edge, and no store."""
    value, total = tile.y[n], filled(0.0, tile.d) if net.in_place else tile.d[n]
    for k in range(net.out_start[n], net.out_start[n + 1]):
        slope = tile.d[net.out_target[k]]
        total += w.edge[net.out_edge[k]] * slope
        add_gradient(net, k, g, tile, value, slope)
    return total


def call_unrolled(job: Any, want_gradient: Any) -> Any:
    return call(
        job.code[TILE_GRADIENT if want_gradient else TILE_LOSS],
        job.w.slots,
        job.tile.loaded,
        job.tile.partial,
    )


def finish_gradient(job: Any) -> None:
    net, partial, by_slot = job.net, job.tile.partial, job.code[TILE_GRADIENT] != 0
    for k in range(job.g.size if by_slot else net.out_start[net.nodes] if width_of(job.tile.y) > 1 else 0):
        job.g.slots[k if by_slot else net.out_edge[k]] = across(partial[k])
        partial[k] = 0.0


FORMS: dict[Any, Any] = {
    add_gradient: add_gradient,
    plain.each: each,
    plain.add_to: add_to,
    plain.copy_to: copy_to,
    plain.load: load,
    plain.store: store,
    plain.weighted_sum: weighted_sum,
    plain.finish_gradient: finish_gradient,
    plain.gather_gradient: gather_gradient,
    plain.gather_slopes: gather_slopes,
    plain.scatter_slopes: dense.scatter_slopes,
    plain.call_unrolled: call_unrolled,
}
