"""Blocks whose nodes come in runs that read the same sources, as the members of a group do.

A bundle of such nodes is taken at once, and stays in registers. Its members share each fetch of a source. Their edges
lie side by side, and so are summed into the gradient together. A bundle's width is a constant, so the loops over its
members are unrolled. One that lacks members repeats its last.
"""

from typing import Any

from netspec.engine.compiled.lanes import filled, lanes_at, registers, width_of
from netspec.engine.compiled.lookups import offset
from netspec.engine.compiled.reductions import products, totals


def weighted_sum(net: Any, block: int, w: Any, y: Any, z: Any) -> None:
    n, sums, size = net.first[block], registers(y, net.bundle), width_of(net.bundle)
    while n < net.first[block + 1]:
        last, fan = min(net.alike[n], size) - 1, net.start[n + 1] - net.start[n]
        for member in range(size):
            sums[member] = offset(net, w, y, n + min(member, last))
        for e in range(net.start[n], net.start[n + 1]):
            value = y[net.source[e]]
            for member in range(size):
                sums[member] += w.edge[e + min(member, last) * fan] * value
        for member in range(size):
            z[n + min(member, last)] = sums[member]
        n += last + 1


def scatter_deltas(net: Any, block: int, w: Any, g: Any, tile: Any, learn: bool) -> None:
    n, deltas, size = net.first[block], registers(tile.d, net.bundle), width_of(net.bundle)
    partial, lanes = tile.of_bundle, width_of(tile.of_bundle)
    while n < net.first[block + 1]:
        last, edge, fan = min(net.alike[n], size) - 1, net.start[n], net.start[n + 1] - net.start[n]
        for member in range(size):
            deltas[member] = tile.d[n + member] if member <= last else filled(0.0, tile.d)
        for k in range(fan):
            source = net.source[edge + k]
            value = tile.y[source]
            for member in range(size):
                partial[k + member * fan] = products(value, deltas[member], partial)
            if source >= net.first[1]:  # an input needs no derivative
                total = tile.d[source]
                for member in range(size):
                    total += w.edge[edge + k + min(member, last) * fan] * deltas[member]
                tile.d[source] = total
        n += last + 1
        if learn and fan:
            for k in range(lanes):  # these add 0 to the parameters that follow
                partial[net.start[n] - edge + k] = 0.0
            for k in range(0, net.start[n] - edge, lanes):
                lanes_at(g.edge, edge + k, partial)[0] += totals(partial, k)


INLINED = (weighted_sum, scatter_deltas)
