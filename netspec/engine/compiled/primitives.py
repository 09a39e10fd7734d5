"""The compiled forms of `engine.primitives`."""

from typing import Any

from netspec.engine.buffers import BUNDLED, DENSE, NOISE, TILE_GRADIENT, TILE_LOSS
from netspec.engine.compiled import bundles, dense
from netspec.engine.compiled.lanes import filled, lanes_at, registers, scalars, width_of
from netspec.engine.compiled.lookups import offset, row_of
from netspec.engine.compiled.packing import call, shifted, struct_at
from netspec.engine.compiled.reductions import products, totals, transpose
from netspec.engine.primitives import across
from netspec.ops.activations import ACTIVATIONS

_BUILT_IN = ACTIVATIONS.built_in  # a greater code is the address of a table: see `composite.address_of`
_RUN = 64  # a power of two, within `buffers.PARTIALS`


def each(first: Any, last: Any) -> Any:
    return range(first, last)


def each_back(first: Any, last: Any) -> Any:
    return range(last - 1, first - 1, -1)


def segment(flat: Any, start: Any) -> Any:
    return shifted(flat, start)


def window(values: Any, first: Any, count: Any) -> Any:
    return lanes_at(scalars(values), first * width_of(values), values)


def over_nodes(x: Any) -> Any:
    return x


def noise_at(net: Any, first: Any, tile: Any) -> Any:
    return lanes_at(net.noise, first & (NOISE - 1), tile.y)[0]


def add_to(array: Any, at: Any, amount: Any) -> None:
    array[at] += amount


def copy_to(target: Any, at: Any, source: Any, count: Any) -> None:
    for i in range(count):
        target[at + i] = source[i]


def load(job: Any, outputs: Any, start: Any, stop: Any) -> Any:
    """The rows fill the last lanes. Spare ones hold earlier rows at no cost, and so are as finite as the rest.

    With loops they repeat a row of their own tile, since an earlier one might take more steps. So they do with
    lookups.
    """
    data, tile = job.data, job.tile
    width, cells, costs = width_of(tile.y), scalars(tile.loaded), scalars(tile.cost)
    earliest = start if job.net.has_loops or job.net.has_lookups else 0
    if stop - earliest >= width and data.row_stride == 1 and not data.ordered:
        for column in range(data.columns):
            tile.loaded[column] = lanes_at(data.table, column * data.column_stride + stop - width, tile.y)[0]
    elif width > 1 and data.column_stride == 1 and data.columns >= width_of(tile.by_row):
        load_squares(job, start, stop)
    else:
        for lane in range(1 if width == 1 else tile.rows):  # LLVM would unroll a constant, and take seconds
            row = row_of(job, lane, start, stop) * data.row_stride
            for column in range(data.columns):
                cells[column * width + lane] = data.table[row + column * data.column_stride]
    for lane in range(width - (stop - start)):
        for k in range(outputs):
            costs[k * width + lane] = 0
    return tile


def load_squares(job: Any, start: Any, stop: Any) -> None:
    """Transpose a table that lies row by row. The last square is moved back to end with the columns."""
    data, tile, like = job.data, job.tile, job.tile.by_row
    square, lanes, width = registers(like, like), width_of(like), width_of(tile.y)
    for first in range(0, tile.rows, lanes):
        for k in range(0, data.columns, lanes):
            column = min(k, data.columns - lanes)
            for lane in range(lanes):
                row = row_of(job, first + lane, start, stop) * data.row_stride
                square[lane] = lanes_at(data.table, row + column, like)[0]
            transpose(
                scalars(square), lanes, shifted(scalars(tile.loaded), column * width + first), width, like
            )


def store(output: Any, tile: Any, start: Any, stop: Any) -> None:
    width, cells = width_of(tile.y), scalars(tile.y)
    for k in range(output.size):
        if stop - start == width:
            lanes_at(output.out, k * output.stride + start, tile.y)[0] = tile.y[output.node[k]]
        else:
            for row in range(start, stop):
                output.out[k * output.stride + row] = cells[(output.node[k] + 1) * width + row - stop]


def activate_composite(net: Any, block: Any, z: Any, y: Any) -> Any:
    if net.activation[block] < _BUILT_IN:
        return False
    first, count = net.first[block], net.first[block + 1] - net.first[block]
    address = struct_at(net.activation[block], net.activation)[1 if width_of(y) > 1 else 0]
    call(address, scalars(window(z, first, count)), scalars(window(y, first, count)), count)
    return True


def weighted_sum(net: Any, block: Any, w: Any, y: Any, z: Any) -> None:
    if net.form[block] == DENSE:
        dense.weighted_sum(net, block, w, y, z)
        return
    if net.form[block] == BUNDLED:
        bundles.weighted_sum(net, block, w, y, z)
        return
    for n in range(net.first[block], net.first[block + 1]):
        total = offset(net, w, y, n)
        for e in range(net.start[n], net.start[n + 1]):
            total += w.edge[e] * y[net.source[e]]
        z[n] = total


def add_gradient(net: Any, k: Any, g: Any, tile: Any, value: Any, derivative: Any) -> None:
    """Adding across one register costs more than the products do, so a run of them is done at once.

    The backward pass visits the edges from the last to the first.
    """
    if width_of(tile.y) == 1:
        g.edge[net.out_edge[k]] += across(value * derivative)
    else:
        tile.partial[k & (_RUN - 1)] = products(value, derivative, tile.partial)
        if k & (_RUN - 1) == 0:
            sum_run(tile, k)


def sum_run(tile: Any, first: Any) -> None:
    for k in range(0, _RUN, width_of(tile.partial)):
        lanes_at(scalars(tile.summed), first + k, tile.summed)[0] += totals(tile.partial, k)


def gather_gradient(net: Any, n: Any, g: Any, tile: Any) -> None:
    value = tile.y[n]
    for k in each_back(net.out_start[n], net.out_start[n + 1]):
        add_gradient(net, k, g, tile, value, tile.d[net.out_target[k]])


def gather_deltas(net: Any, n: Any, w: Any, g: Any, tile: Any, learn: Any) -> Any:
    """Going by source keeps its value and its derivative in registers: one load for each edge, and no store."""
    value, total = tile.y[n], filled(0.0, tile.d) if net.in_place else tile.d[n]
    if not learn:
        for k in range(net.out_start[n], net.out_start[n + 1]):
            total += w.edge[net.out_edge[k]] * tile.d[net.out_target[k]]
        return total
    for k in each_back(net.out_start[n], net.out_start[n + 1]):
        derivative = tile.d[net.out_target[k]]
        total += w.edge[net.out_edge[k]] * derivative
        add_gradient(net, k, g, tile, value, derivative)
    return total


def scatter_deltas(net: Any, block: Any, w: Any, g: Any, tile: Any, learn: Any) -> None:
    if net.form[block] == DENSE:
        dense.scatter_deltas(net, block, w, g, tile, learn)
    else:
        bundles.scatter_deltas(net, block, w, g, tile, learn)


def call_unrolled(job: Any, want_gradient: Any) -> Any:
    address = job.code[TILE_GRADIENT if want_gradient else TILE_LOSS]
    return call(address, job.w.flat, job.tile.loaded, job.tile.partial)


def finish_gradient(job: Any) -> None:
    net, partial, summed = job.net, job.tile.partial, scalars(job.tile.summed)
    if job.code[TILE_GRADIENT]:
        for k in range(0, job.g.size, width_of(partial)):
            lanes_at(job.g.flat, k, partial)[0] = totals(partial, k)
            for lane in range(width_of(partial)):
                partial[k + lane] = 0.0
    elif width_of(job.tile.y) > 1:
        for k in range(net.out_start[net.nodes]):
            job.g.edge[net.out_edge[k]], summed[k] = summed[k], 0


INLINED = (add_gradient, each_back, window, sum_run, load_squares)
FORMS: tuple[Any, ...] = (
    *(each, each_back, segment, window, over_nodes, noise_at, add_to, copy_to, load, store, call_unrolled),
    *(activate_composite, weighted_sum, gather_gradient, gather_deltas, scatter_deltas, finish_gradient),
)
"""Each takes the place of the function of that name in `engine.primitives`."""
