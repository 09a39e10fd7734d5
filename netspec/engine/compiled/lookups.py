"""Lookups inside the compiled passes.

A row's sums lie side by side in `tile.by_row`, so a run of weights into neighbouring nodes, such as the members of a
group, is added as one vector. A register's worth of rows is then transposed into the tile.
"""

from typing import Any

from netspec.engine.compiled.lanes import filled, lanes_at, scalars, width_of
from netspec.engine.compiled.packing import shifted
from netspec.engine.compiled.reductions import transpose


def offset(net: Any, w: Any, y: Any, n: int) -> Any:
    """What a node's weighted sum begins from."""
    return y[n] + w.bias[n] if net.has_lookups else filled(w.bias[n], y)


def row_of(job: Any, lane: int, start: int, stop: int) -> Any:
    """Of the table. The rows fill the last lanes, and spare ones repeat the first."""
    at = max(stop - job.tile.rows + lane, start)
    return job.data.order[at] if job.data.ordered else at


def look_up(net: Any, job: Any, tile: Any, start: int, stop: int) -> None:
    data, run = job.data, net.lookup_run
    width, lanes, stride = width_of(tile.y), width_of(tile.by_row), tile.row_stride
    weights, cells = shifted(job.w.flat, net.lookup_parameter), scalars(tile.by_row)
    for first in range(0, tile.rows, lanes):
        for lane in range(lanes):
            sums, row = shifted(cells, lane * stride), row_of(job, first + lane, start, stop)
            for n in range(0, stride, lanes):
                lanes_at(sums, n, tile.by_row)[0] = 0.0
            for cell in range(data.start[row], data.start[row + 1]):
                value, feature = data.value[cell], data.feature[cell]
                for k in range(net.lookup_start[feature], net.lookup_start[feature + 1]):
                    weight = lanes_at(weights, k * width_of(run), run)[0]
                    lanes_at(sums, net.lookup_target[k], run)[0] += weight * value
        for n in range(0, net.nodes - net.first[1], lanes):
            into = shifted(scalars(tile.y), (net.first[1] + n) * width + first)
            transpose(shifted(cells, n), stride, into, width, tile.by_row)


def look_up_gradient(net: Any, job: Any, tile: Any, start: int, stop: int) -> None:
    data, run = job.data, net.lookup_run
    width, lanes, stride = width_of(tile.y), width_of(tile.by_row), tile.row_stride
    gradient, cells = shifted(job.g.flat, net.lookup_parameter), scalars(tile.by_row)
    for first in range(0, tile.rows, lanes):
        for n in range(0, net.nodes - net.first[1], lanes):
            deltas = shifted(scalars(tile.d), (net.first[1] + n) * width + first)
            transpose(deltas, width, shifted(cells, n), stride, tile.by_row)
        for lane in range(max(width - (stop - start) - first, 0), lanes):
            deltas, row = shifted(cells, lane * stride), row_of(job, first + lane, start, stop)
            for cell in range(data.start[row], data.start[row + 1]):
                value, feature = data.value[cell], data.feature[cell]
                for k in range(net.lookup_start[feature], net.lookup_start[feature + 1]):
                    delta = lanes_at(deltas, net.lookup_target[k], run)[0]
                    lanes_at(gradient, k * width_of(run), run)[0] += delta * value


INLINED = (offset, row_of)
FORMS = (look_up, look_up_gradient)
