"""Blocks whose nodes come in runs that read the same sources, as the members of a group do.

A bundle of such nodes is taken at once, and stays in registers. Its members share each fetch of a source. Their edges
lie side by side, and so are summed into the gradient together.
"""

from typing import Any

from netspec.engine.compiled.lanes import lanes_at, registers, width_of
from netspec.engine.compiled.lookups import offset
from netspec.engine.compiled.reductions import products, totals


def weighted_sum(net: Any, block: int, w: Any, y: Any, z: Any) -> None:
    n = net.first[block]
    while n < net.first[block + 1]:
        is_bundle = net.alike[n] >= width_of(net.bundle)
        n = _sums(net, n, net.bundle, w, y, z) if is_bundle else _sums(net, n, net.single, w, y, z)


def scatter_deltas(net: Any, block: int, w: Any, g: Any, tile: Any, learn: bool) -> None:
    n, partial = net.first[block], tile.of_bundle
    while n < net.first[block + 1]:
        edge, is_bundle = net.start[n], net.alike[n] >= width_of(net.bundle)
        n = _deltas(net, n, net.bundle, w, tile) if is_bundle else _deltas(net, n, net.single, w, tile)
        if learn and net.start[n] > edge:
            for k in range(width_of(partial)):  # these add 0 to the parameters that follow
                partial[net.start[n] - edge + k] = 0.0
            for k in range(0, net.start[n] - edge, width_of(partial)):
                lanes_at(g.edge, edge + k, partial)[0] += totals(partial, k)


def _sums(net: Any, n: int, bundle: Any, w: Any, y: Any, z: Any) -> Any:
    """Gives the node that follows. The bundle's width is a constant, so the loops over its members are unrolled."""
    members = width_of(bundle)
    sums, fan = registers(y, bundle), net.start[n + 1] - net.start[n]
    for member in range(members):
        sums[member] = offset(net, w, y, n + member)
    for e in range(net.start[n], net.start[n + 1]):
        value = y[net.source[e]]
        for member in range(members):
            sums[member] += w.edge[e + member * fan] * value
    for member in range(members):
        z[n + member] = sums[member]
    return n + members


def _deltas(net: Any, n: int, bundle: Any, w: Any, tile: Any) -> Any:
    """As `_sums`. It leaves the gradient of each edge in `tile.of_bundle`, still a register wide."""
    deltas, partial = registers(tile.d, bundle), tile.of_bundle
    members, edge, fan = width_of(bundle), net.start[n], net.start[n + 1] - net.start[n]
    for member in range(members):
        deltas[member] = tile.d[n + member]
    for k in range(fan):
        source = net.source[edge + k]
        value = tile.y[source]
        for member in range(members):
            partial[k + member * fan] = products(value, deltas[member], partial)
        if source >= net.first[1]:  # an input needs no derivative
            total = tile.d[source]
            for member in range(members):
                total += w.edge[edge + k + member * fan] * deltas[member]
            tile.d[source] = total
    return n + members


INLINED = (weighted_sum, scatter_deltas, _sums, _deltas)
