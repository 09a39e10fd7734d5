"""The few operations that exist in two forms. These are numpy's; `compiled.primitives` has the others."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netspec.engine.buffers import DENSE, FlatPlan, Numbers, OutputBuffer, Pass, Rows, Tile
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

    def __call__(self, code: int, *arguments: Real) -> Real:
        function: Callable[..., Real] = getattr(self.registry.ops[code], self.method)
        return function(*arguments)


def load(data: Rows, tile: Tile, outputs: int, start: int, stop: int) -> Tile:
    """The tile, filled with rows start..stop-1."""
    if stop - start < tile.rows:
        tile = Tile(stop - start, *(array[:, : stop - start] for array in tile[1:]))
    tile.loaded[:] = data.table[:, data.order[start:stop] if data.ordered else slice(start, stop)]
    return tile


def store(output: OutputBuffer, tile: Tile, start: int, stop: int) -> None:
    output.out[:, start:stop] = tile.y[output.node]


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


def gather_gradient(net: FlatPlan, n: Any, g: Numbers, tile: Tile) -> Real:
    """Add to the gradient of the sparse edges that leave n. Gives the derivatives at their other ends."""
    leaving = slice(net.out_start[n.start], net.out_start[n.stop])
    if leaving.start == leaving.stop:
        return None
    edges, derivatives = net.out_edge[leaving], tile.d[net.out_target[leaving]]
    g.edge[edges, 0] += np.vecdot(derivatives, tile.y[net.source[edges]])
    return derivatives


def gather_deltas(net: FlatPlan, n: Any, w: Numbers, g: Numbers, tile: Tile) -> Real:
    """The transpose of `weighted_sum`, over the sparse edges that leave n: the derivative of the loss by y[n]."""
    if (derivatives := gather_gradient(net, n, g, tile)) is not None:
        starts = net.out_start[n.start : n.stop + 1]
        _add_runs(tile.d[n], w.edge[net.out_edge[starts[0] : starts[-1]]] * derivatives, starts)
    return tile.d[n]


def call_unrolled(job: Pass, want_gradient: bool) -> float:
    raise NotImplementedError("only compiled code is unrolled")


def finish_gradient(job: Pass) -> None:
    """After the last tile. numpy's sums are complete as they are."""


def scatter_deltas(net: FlatPlan, block: int, w: Numbers, g: Numbers, tile: Tile) -> None:
    """The transpose of `weighted_sum`, over the edges that enter a dense block."""
    first, last = net.first[block : block + 2].tolist()
    matrix, sources = _matrix(net, first, last, w)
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
