"""The compiled forms of `engine.primitives`."""

from typing import Any

from numba.extending import intrinsic

from netspec.engine import primitives as plain
from netspec.engine.compiled.lanes import define_reduction, filled, lanes_at, scalars, width_of
from netspec.engine.compiled.vectors import Vectors


@intrinsic
def add_products(typing: Any, total: Any, a: Any, b: Any) -> Any:
    return total(total, a, b), lambda context, builder, call, v: Vectors(builder, v[1].type).add_products(*v)


define_reduction(plain.across, lambda vectors, x: vectors.reduce(x, vectors.add))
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
    """Spare lanes repeat the last row at no cost, so that they stay as finite as the real ones."""
    width, count = width_of(tile.y), stop - start
    if count == width and data.row_stride == 1 and not data.ordered:
        for column in range(data.columns):
            tile.loaded[column] = lanes_at(data.table, column * data.column_stride + start, tile.y)[0]
        return tile
    cells, costs = scalars(tile.loaded), scalars(tile.cost)
    for lane in range(width):
        at = start + min(lane, count - 1)
        row = (data.order[at] if data.ordered else at) * data.row_stride
        for column in range(data.columns):
            cells[column * width + lane] = data.table[row + column * data.column_stride]
    for lane in range(count, width):
        for k in range(outputs):
            costs[k * width + lane] = 0
    return tile


def store(taps: Any, tile: Any, start: Any, stop: Any) -> None:
    width, cells = width_of(tile.y), scalars(tile.y)
    for k in range(taps.size):
        if stop - start == width:
            lanes_at(taps.out, k * taps.stride + start, tile.y)[0] = tile.y[taps.node[k]]
        else:
            for lane in range(stop - start):
                taps.out[k * taps.stride + start + lane] = cells[taps.node[k] * width + lane]


def weighted_sum(net: Any, block: Any, w: Any, y: Any, z: Any) -> None:
    for n in range(net.first[block], net.first[block + 1]):
        total = filled(w.bias[n], y)
        for e in range(net.start[n], net.start[n + 1]):
            total += w.edge[e] * y[net.source[e]]
        z[n] = total


def add_gradient(net: Any, k: Any, g: Any, tile: Any, value: Any, slope: Any) -> None:
    """Adding across a register costs more than the products do, so it waits for the last tile."""
    if width_of(tile.y) == 1:
        g.edge[net.out_edge[k]] += plain.across(value * slope)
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


def finish_gradient(net: Any, g: Any, tile: Any) -> None:
    for k in range(net.out_start[net.nodes] if width_of(tile.y) > 1 else 0):
        g.edge[net.out_edge[k]] = plain.across(tile.partial[k])
        tile.partial[k] = 0.0


def scatter_slopes(net: Any, block: Any, w: Any, g: Any, tile: Any) -> None:
    """Never reached: `frames.wire` marks no block as dense for compiled code."""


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
    plain.scatter_slopes: scatter_slopes,
}
