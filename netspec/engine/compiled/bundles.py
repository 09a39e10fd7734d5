"""Blocks whose nodes come in runs that read the same sources, as the members of a group do.

Two such nodes are taken at once. They share each fetch of a source, and their sums do not wait for each other. The
gradient is summed node by node, where its entries lie side by side.
"""

from typing import Any

from netspec.engine.compiled.lanes import filled, lanes_at, width_of
from netspec.engine.compiled.lookups import offset
from netspec.engine.compiled.reductions import products, totals


def weighted_sum(net: Any, block: int, w: Any, y: Any, z: Any) -> None:
    n = net.first[block]
    while n < net.first[block + 1]:
        twin, edge = n + net.has_twin[n], net.start[n]
        apart = net.start[twin] - edge
        one, two = offset(net, w, y, n), offset(net, w, y, twin)
        for e in range(edge, net.start[n + 1]):
            value = y[net.source[e]]
            one, two = one + w.edge[e] * value, two + w.edge[e + apart] * value
        z[n], z[twin], n = one, two, twin + 1


def scatter_deltas(net: Any, block: int, w: Any, g: Any, tile: Any, learn: bool) -> None:
    n, y, d, partial = net.first[block], tile.y, tile.d, tile.pairs
    lanes = width_of(partial)
    while n < net.first[block + 1]:
        twin, edge, end = n + net.has_twin[n], net.start[n], net.start[n + 1]
        apart, one = net.start[twin] - edge, d[n]
        two = d[twin] if twin > n else filled(0.0, d)
        for first in range(edge, end if learn else edge, lanes):
            count = min(lanes, end - first)
            for k in range(count):
                value = y[net.source[first + k]]
                partial[k], partial[lanes + k] = products(value, one, partial), products(value, two, partial)
            for k in range(count, lanes):  # these add 0 to the parameters that follow
                partial[k], partial[lanes + k] = 0.0, 0.0
            lanes_at(g.edge, first, partial)[0] += totals(partial, 0)
            lanes_at(g.edge, first + apart, partial)[0] += totals(partial, lanes)
        e = end - 1
        while e >= edge and net.source[e] >= net.first[1]:  # inputs come first, and need no derivative
            d[net.source[e]] += w.edge[e] * one + w.edge[e + apart] * two
            e -= 1
        n = twin + 1


INLINED = (weighted_sum, scatter_deltas)
