"""Dense blocks inside the compiled passes.

BLAS would rearrange the whole matrix for every tile. Here a tile's values already lie as a matrix product wants
them, so one small kernel serves the weighted sum and both of its transposes.
"""

from typing import Any

from netspec.engine.compiled.lanes import filled, lanes_at, scalars, width_of
from netspec.engine.compiled.lookups import offset
from netspec.engine.compiled.packing import shifted
from netspec.engine.compiled.reductions import transpose

_RUN = 64  # sources at a time: few enough to stay in the nearest cache


def add_product(out: Any, apart: int, rows: int, a: Any, down: int, along: int, b: Any, count: int) -> None:
    """Add Σ a[i·down + k·along] · b[k], over k below `count`, to the lanes at out[i·apart], for i below `rows`.

    Two totals of four registers each, with their factors, fit in AVX2's sixteen.
    """
    for i in range(0, rows, 2):
        first, second = shifted(a, i * down), shifted(a, min(i + 1, rows - 1) * down)
        one = two = filled(0.0, b)
        for k in range(count):
            one, two = one + first[k * along] * b[k], two + second[k * along] * b[k]
        lanes_at(out, i * apart, b)[0] += one
        if i + 1 < rows:
            lanes_at(out, (i + 1) * apart, b)[0] += two


def _shape(net: Any, block: int) -> tuple[int, int, int, int, int]:
    """The first node and how many there are, the first source and how many, and the first edge."""
    first, edge = net.first[block], net.start[net.first[block]]
    return first, net.first[block + 1] - first, net.source[edge], net.start[first + 1] - edge, edge


def weighted_sum(net: Any, block: int, w: Any, y: Any, z: Any) -> None:
    (first, nodes, source, fan, edge), width = _shape(net, block), width_of(y)
    for n in range(first, first + nodes):
        z[n] = offset(net, w, y, n)
    out = shifted(scalars(z), first * width)
    for k in range(0, fan, _RUN):
        values = lanes_at(scalars(y), (source + k) * width, y)
        add_product(out, width, nodes, shifted(w.edge, edge + k), fan, 1, values, min(_RUN, fan - k))


def scatter_deltas(net: Any, block: int, w: Any, g: Any, tile: Any, learn: bool) -> None:
    (first, nodes, source, fan, edge), y, width = _shape(net, block), tile.y, width_of(tile.y)
    d, cells, transposed, lanes = scalars(tile.d), scalars(y), scalars(tile.running), width_of(tile.partial)
    # For the gradient, lanes are sources. The last run is moved back to end with them, and repeats only zeros.
    for k in range(0, fan if learn else 0, width):
        begin = min(k, fan - width)
        for j in range(0, tile.rows, lanes):
            for row in range(0, tile.rows, lanes):
                square = shifted(cells, (source + begin + j) * width + row)
                transpose(square, width, shifted(transposed, row * width + j), width, tile.partial)
        for row in range(tile.rows if begin < k else 0):
            for j in range(k - begin):
                transposed[row * width + j] = 0
        out, derivatives = shifted(g.edge, edge + begin), shifted(d, first * width)
        add_product(out, fan, nodes, derivatives, width, 1, tile.running, width)
    if source + fan > net.first[1]:
        for i in range(0, nodes, _RUN):
            out, matrix = shifted(d, source * width), shifted(w.edge, edge + i * fan)
            add_product(
                out, width, fan, matrix, 1, fan, lanes_at(d, (first + i) * width, y), min(_RUN, nodes - i)
            )


INLINED = (_shape, weighted_sum, scatter_deltas)
