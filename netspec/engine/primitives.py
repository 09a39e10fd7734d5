"""The few operations that exist in two forms. These are numpy's; `compiled.primitives` has the others."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netspec.engine.buffers import DENSE, NOISE, FlatPlan, Numbers, OutputBuffer, Pass, Tile
from netspec.ops.composite import Composite
from netspec.ops.registry import Real, Registry


def each(first: int, last: int) -> Any:
    """Visit first..last-1 where order does not matter: numpy takes them all at once."""
    return (slice(first, last),)


def each_back(first: int, last: int) -> Any:
    """As `each`; compiled code goes from the last to the first."""
    return each(first, last)


def segment(flat: Real, start: int) -> Real:
    """The flat parameters from `start` on, so that a segment is indexed by node."""
    return flat[start:]


def window(values: Real, first: int, count: int) -> Real:
    """Part of a tile's array, indexed from 0."""
    return values[first : first + count]


def filled(number: float, like: Real) -> Real:
    """One number for every row of a tile."""
    return np.full(like.shape[1], number, like.dtype)


def over_nodes(x: Real) -> Real:
    """Sum over the nodes that `each` gave at once."""
    return np.add.reduce(x, axis=0)


def noise_at(net: FlatPlan, first: Real, tile: Tile) -> Real:
    """The table of noise from `first` on, one number for each row."""
    return net.noise[(first + np.arange(tile.rows)) % NOISE]


def across(x: Real) -> Real:
    """Sum over the rows of a tile."""
    return np.add.reduce(x, axis=-1, keepdims=True)


def total(x: Real) -> float:
    return float(np.add.reduce(x, axis=None))


def largest(x: Real) -> float:
    return float(np.maximum.reduce(x, axis=None))


def add_to(array: Real, at: Real, amount: Real) -> None:
    """`array[at] += amount`, where `at` may repeat."""
    np.add.at(array, at, amount)


def copy_to(target: Real, at: int, source: Real, count: int) -> None:
    target[at : at + count] = source


class Dispatch:
    """One method of a registry's ops, called with an op's code first. It gives `results` numbers."""

    def __init__(self, registry: Registry[Any], method: str, results: int = 1) -> None:
        self.registry, self.method, self.results = registry, method, results

    def __call__(self, code: Any, *arguments: Real) -> Real:
        op = code.op if isinstance(code, Composite) else self.registry.ops[code]
        function: Callable[..., Real] = getattr(op, self.method)
        return function(*arguments)


def load(job: Pass, outputs: int, start: int, stop: int) -> Tile:
    """The tile, filled with rows start..stop-1."""
    data, tile = job.data, job.tile
    if stop - start < tile.rows:
        tile = Tile(stop - start, 0, *(array[:, : stop - start] for array in tile[2:]))
    tile.loaded[:] = data.table[:, data.order[start:stop] if data.ordered else slice(start, stop)]
    return tile


def look_up(net: FlatPlan, job: Pass, tile: Tile, start: int, stop: int) -> None:
    """Put the sum of each node's lookups in its `y`, where `weighted_sum` begins from it."""
    lookup, place, value = _lookups(job, tile, start, stop)
    sums = tile.y[net.first[1] :]
    terms = value * job.w.flat[net.lookup_parameter + lookup, 0]
    sums[:] = np.bincount(place, terms, sums.size).reshape(sums.shape)


def look_up_gradient(net: FlatPlan, job: Pass, tile: Tile, start: int, stop: int) -> None:
    """After the backward pass."""
    lookup, place, value = _lookups(job, tile, start, stop)
    terms = value * tile.d[net.first[1] :].ravel()[place]
    np.add.at(job.g.flat[net.lookup_parameter :, 0], lookup, terms)


def _lookups(job: Pass, tile: Tile, start: int, stop: int) -> tuple[Real, Real, Real]:
    """Each that these rows make: its number, its place in [node after the inputs, row], and its input's value."""
    data = job.data
    cell, row = _spans(data.start, data.order[start:stop] if data.ordered else np.arange(start, stop))
    lookup, of_cell = _spans(job.net.lookup_start, data.feature[cell])
    place = job.net.lookup_target[lookup].astype(np.intp) * tile.rows + row[of_cell]
    return lookup, place, data.value[cell[of_cell]]


def _spans(start: Real, chosen: Real) -> tuple[Real, Real]:
    """The numbers start[c]..start[c + 1]-1 for each chosen c, and which of the chosen each belongs to."""
    counts = start[chosen + 1] - start[chosen]
    owner = np.repeat(np.arange(len(chosen)), counts)
    return np.arange(len(owner)) + (start[chosen] + counts - np.cumsum(counts))[owner], owner


def store(output: OutputBuffer, tile: Tile, start: int, stop: int) -> None:
    output.out[:, start:stop] = tile.y[output.node]


def activate_composite(net: FlatPlan, block: int, z: Real, y: Real) -> bool:
    """Compiled code applies a `Composite` activation to a whole block in one call, and says whether it did."""
    return False


def weighted_sum(net: FlatPlan, block: int, w: Numbers, y: Real, z: Real) -> None:
    """z = bias + Σ weight · source, for the nodes of a block."""
    first, last = net.first[block : block + 2].tolist()
    starts = net.start[first : last + 1]
    edges, out = slice(starts[0], starts[-1]), z[first:last]
    if net.form[block] == DENSE:
        matrix, sources = _matrix(net, first, last, w)
        np.matmul(matrix, y[sources], out=out)
        out += w.bias[first:last]
    else:
        out[:] = w.bias[first:last]
        _add_runs(out, w.edge[edges] * y[net.source[edges]], starts)
    if net.has_lookups:
        out += y[first:last]


def gather_gradient(net: FlatPlan, n: Any, g: Numbers, tile: Tile) -> None:
    """Add to the gradient of the sparse edges that leave n."""
    if len(edges := net.out_edge[(leaving := _leaving(net, n))]):
        g.edge[edges, 0] += np.vecdot(tile.d[net.out_target[leaving]], tile.y[net.source[edges]])


def gather_deltas(net: FlatPlan, n: Any, w: Numbers, g: Numbers, tile: Tile, learn: bool) -> Real:
    """The transpose of `weighted_sum`, over the sparse edges that leave n: the derivative of the loss by y[n].

    If it is to `learn`, it does `gather_gradient` too.
    """
    if len(edges := net.out_edge[(leaving := _leaving(net, n))]):
        derivatives = tile.d[net.out_target[leaving]]
        if learn:
            g.edge[edges, 0] += np.vecdot(derivatives, tile.y[net.source[edges]])
        _add_runs(tile.d[n], w.edge[edges] * derivatives, net.out_start[n.start : n.stop + 1])
    return tile.d[n]


def _leaving(net: FlatPlan, n: slice) -> slice:
    return slice(net.out_start[n.start], net.out_start[n.stop])


def call_unrolled(job: Pass, want_gradient: bool) -> float:
    raise NotImplementedError("only compiled code is unrolled")


def finish_gradient(job: Pass) -> None:
    """After the last tile. numpy's sums are complete as they are."""


def scatter_deltas(net: FlatPlan, block: int, w: Numbers, g: Numbers, tile: Tile, learn: bool) -> None:
    """The transpose of `weighted_sum`, over the edges that enter a dense block."""
    first, last = net.first[block : block + 2].tolist()
    matrix, sources = _matrix(net, first, last, w)
    if learn:
        gradient, _ = _matrix(net, first, last, g)
        gradient += tile.d[first:last] @ tile.y[sources].T
    if sources.stop > net.first[1]:
        tile.d[sources] += matrix.T @ tile.d[first:last]


def _matrix(net: FlatPlan, first: int, last: int, w: Numbers) -> tuple[Real, slice]:
    matrix = w.edge[net.start[first] : net.start[last]].reshape(last - first, -1)
    source = net.source[net.start[first]]
    return matrix, slice(source, source + matrix.shape[1])


def _add_runs(out: Real, terms: Real, starts: Real) -> None:
    """Add to each row of `out` its run of `terms`."""
    if len(out) * 16 < terms.shape[1]:  # `reduceat` is slow along a first axis, so wide runs go one by one
        at = (starts - starts[0]).tolist()
        for row, begin, end in zip(out, at, at[1:], strict=False):
            row += np.add.reduce(terms[begin:end])
    elif len(terms):
        filled = starts[:-1] < starts[1:]
        out[filled] += np.add.reduceat(terms, starts[:-1][filled] - starts[0])
