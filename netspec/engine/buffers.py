"""The bundles of arrays that the forward and backward passes work on.

Both engines read the same buffers. A `Lanes` field is a 2-D array that is only ever indexed by its first
axis: numpy sees a row of it, and compiled code sees one vector register's worth (or a few).
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from netspec.arrays import Floats, Ints, mix
from netspec.graph.plan import Dropout, Lookups, Loops, Plan
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.composite import Composite
from netspec.ops.losses import LOSSES
from netspec.sparse import Matrix, PartlySparse

Lanes = Annotated[NDArray[Any], "lanes"]

SPARSE, DENSE, FOLD, BUNDLED = range(4)
TILE_LOSS, TILE_GRADIENT, PASS, SALT, BATCH_START = range(5)
"""In `Pass.code`: the addresses of this network unrolled, without and with its gradient, and of `passes.score_rows`.
Then, for dropout, the present update's random number and first row."""
NOISE = 1 << 16  # numbers in the table that masks are read from
CACHE_LINE = 64
HAS_AVX512 = bool({"X86_V4", "AVX512_SKX"} & set(np.show_config("dicts")["SIMD Extensions"].get("found", ())))
REGISTER = 64 if HAS_AVX512 else 32  # bytes
TILE_BYTES = 4 * REGISTER  # of one node's values in compiled code
PARTIALS = 384  # in a tile: enough for every parameter of a network whose tiles are unrolled
_LEAST_FAN, _LEAST_NODES = TILE_BYTES // 4, 16  # of a block that compiled code takes as a matrix
_LEAST_BUNDLED_FAN, _MANY_BUNDLED = 10, 20_000  # edges
_LARGEST_BUNDLE = 6 if HAS_AVX512 else 3  # a larger one does not fit in the registers
_LONGEST_RUN = 16


def register_lanes(dtype: DTypeLike) -> int:
    return REGISTER // np.dtype(dtype).itemsize


def aligned(rows: int, width: int, dtype: DTypeLike) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = rows * width * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % CACHE_LINE
    return raw[skip : skip + size].view(dtype).reshape(rows, width)


class Scored(NamedTuple):
    """The nodes that have targets, in rising order, and the name of each one's loss."""

    nodes: tuple[int, ...] = ()
    losses: tuple[str, ...] = ()


class FlatPlan(NamedTuple):
    """A `Plan` as flat arrays. Block 0 is the inputs."""

    blocks: int
    nodes: int
    outputs: int
    fused: int  # whether this is for compiled code
    in_place: int  # whether a node's derivative may overwrite its value, which is no longer needed by then
    has_loops: bool
    states: int  # the nodes of block 1 if there are loops, else 0
    steps: int
    tolerance: float
    feeds: Ints  # [states]
    first: Ints  # [blocks + 1]
    form: Ints  # [blocks]: SPARSE, DENSE, FOLD, or in compiled code BUNDLED
    combiner: Ints  # [blocks]
    activation: Any  # [blocks]: a code, or what `flatten` was given for a `Composite`
    combiner_parameter: Ints  # [blocks]: where the segment of its combiner's parameter starts
    activation_parameter: Ints
    has_parameter: Ints  # [blocks]: whether its activation has one
    softmax: Ints  # [blocks]
    keeps_sum: Ints  # [blocks]: whether z is read again, and so must not be overwritten by y
    mask: Ints  # [nodes]
    alike: Ints  # [nodes]: how many nodes of its block, from this one on, read the same sources
    bundle: Lanes  # empty; compiled code takes as many such nodes at once as this is wide
    start: Ints  # [nodes + 1], into `source`
    source: Ints  # [edges]
    out_start: Ints  # [nodes + 1], into the next two: the edges of SPARSE blocks, by source
    out_edge: Ints
    out_target: Ints
    output_start: Ints  # [blocks + 1], into the next three
    output_node: Ints
    output_block: Ints
    output_loss: Ints
    held_start: Ints  # [blocks + 1], into the next two: nodes that are clamped
    held_node: Ints
    held_value: Floats
    has_lookups: bool
    lookup_parameter: int  # where their segment starts
    lookup_run: Lanes  # empty; as many lookups at a time go to neighbouring nodes as this is wide
    lookup_start: Ints  # [sparse inputs + 1], into the next
    lookup_target: Ints  # the first of each run, counted from the end of the inputs
    has_dropout: bool  # if not, the last three are empty
    drops: Ints  # [blocks]: whether any of its nodes has dropout
    keep: Floats  # [nodes, 1]: 1 - the rate
    node_key: Ints  # [nodes, 1]: a random number
    noise: Floats  # [NOISE], and its beginning again


def flatten(
    plan: Plan, scored: Scored, engine: str, dtype: DTypeLike, composite: Callable[[Composite], Any]
) -> FlatPlan:
    """Compiled code is limited by the CPU's cache, so it keeps only what it reads again."""
    compiled = engine != "numpy"
    combiner = np.array([0, *(COMBINERS.codes[block.combiner] for block in plan.blocks)])
    form = np.where(combiner == COMBINERS.codes["sum"], SPARSE, FOLD)
    alike = _alike(plan) if engine == "compiled" else np.ones(plan.nodes, int)
    edges, fan = np.diff(plan.start[plan.bounds]), np.diff(plan.start)
    is_shared = 3 * _by_block(fan * (alike > 1), plan.bounds) > edges
    form[is_shared & (edges > _LEAST_BUNDLED_FAN * np.diff(plan.bounds)) & (form == SPARSE)] = BUNDLED
    if engine != "unrolled":  # which takes every edge by itself
        form[is_dense(plan, large=compiled)] = DENSE
    softmax = [False, *(block.is_softmax for block in plan.blocks)]
    output_start = np.searchsorted(scored.nodes, plan.bounds)
    reads_sum = [False, *(ACTIVATIONS[block.activation].derivative_reads_sum for block in plan.blocks)]
    sparse = np.flatnonzero(np.repeat(form == SPARSE, edges))
    by_source = sparse[np.argsort(plan.source[sparse], kind="stable")]
    loops = plan.loops or Loops(np.zeros(0, int), 1, 0.0)
    lookups = plan.lookups or Lookups(np.zeros(0, int), np.zeros(0, int))
    run = _run_length(lookups) if compiled else 1
    arrays = {
        "lookup_start": lookups.start // run,
        "lookup_target": lookups.target[::run] - plan.inputs,
        "feeds": loops.feeds,
        "first": plan.bounds,
        "form": form,
        "combiner": combiner,
        "combiner_parameter": [0, *(plan.index_of(block.op_parameters[0], 0) for block in plan.blocks)],
        "activation_parameter": [0, *(plan.index_of(block.op_parameters[1], 0) for block in plan.blocks)],
        "has_parameter": [False, *(bool(block.op_parameters[1]) for block in plan.blocks)],
        "softmax": softmax,
        "keeps_sum": (np.diff(output_start) > 0) | reads_sum | (not compiled),
        "mask": plan.mask,
        "alike": alike,
        "start": plan.start,
        "source": plan.source,
        "out_start": plan.source[by_source].searchsorted(np.arange(plan.nodes + 1)),
        "out_edge": by_source,
        "out_target": plan.target[by_source],
        "output_start": output_start,
        "output_node": scored.nodes,
        "output_block": plan.bounds.searchsorted(scored.nodes, side="right") - 1,
        "output_loss": [LOSSES.codes[name] for name in scored.losses],
        "held_start": np.zeros(len(form) + 1),
        "held_node": [],
        "drops": np.zeros(len(form)),
    }
    compact: dict[str, Any] = {name: np.array(array, np.int32) for name, array in arrays.items()}
    names = [block.activation for block in plan.blocks]
    codes = [composite(name) if isinstance(name, Composite) else ACTIVATIONS.codes[name] for name in names]
    return FlatPlan(
        blocks=len(form),
        nodes=plan.nodes,
        outputs=len(scored.nodes),
        fused=int(compiled),
        in_place=int(compiled and not any(softmax) and (form == SPARSE).all() and not plan.loops),
        has_loops=bool(plan.loops),
        states=len(loops.feeds),
        steps=loops.steps,
        tolerance=float(loops.tolerance),
        activation=np.array([0, *codes], np.int64 if compiled else object),
        held_value=np.zeros(0),
        has_lookups=bool(plan.lookups),
        lookup_parameter=plan.size - len(lookups.target),
        lookup_run=np.zeros((0, run), dtype),
        bundle=np.zeros(
            (0, _bundle_size(alike, fan * np.repeat(form == BUNDLED, np.diff(plan.bounds)))), dtype
        ),
        has_dropout=False,
        keep=np.zeros((0, 1)),
        node_key=np.zeros((0, 1), np.int64),
        noise=np.zeros(0, dtype),
        **compact,
    )


def dropping(net: FlatPlan, dropout: Dropout) -> FlatPlan:
    """For training with dropout."""
    noise = (np.random.default_rng(0).permutation(NOISE) + 0.5) / NOISE
    return net._replace(
        has_dropout=True,
        drops=(_by_block(dropout.rate > 0, net.first) > 0).astype(np.int32),
        keep=1 - dropout.rate[:, None],
        node_key=odd_numbers(dropout.key)[:, None],
        noise=np.resize(noise, NOISE + TILE_BYTES).astype(net.noise.dtype),
    )


def odd_numbers(keys: Ints) -> Ints:
    """A random one below 2³¹ for each key, so that the product of two cannot overflow."""
    return (mix(np.asarray(keys, np.uint64) + np.uint64(1)) >> np.uint64(33)).astype(np.int64) | 1


def holding(net: FlatPlan, held: Mapping[int, float]) -> FlatPlan:
    """With nodes clamped at values, from step 0 on."""
    states = {int(net.first[1]) + k: held[n] for k, n in enumerate(net.feeds.tolist()) if n in held}
    every = dict(sorted({**held, **states}.items()))
    nodes = np.array(list(every), np.int32)
    return net._replace(
        held_start=nodes.searchsorted(net.first).astype(np.int32),
        held_node=nodes,
        held_value=np.array(list(every.values()), float),
    )


def _by_block(of_nodes: NDArray[Any], bounds: Ints) -> Ints:
    """Each block's sum."""
    return np.diff(np.concatenate([[0], np.cumsum(of_nodes)])[bounds])


def _run_length(lookups: Lookups) -> int:
    breaks = np.flatnonzero(np.diff(lookups.target) != 1) + 1
    common = int(np.gcd.reduce(np.concatenate([lookups.start, breaks]))) or 1
    return next(run for run in range(_LONGEST_RUN, 0, -1) if common % run == 0)


def _alike(plan: Plan) -> Ints:
    fan, nodes = np.diff(plan.start), np.arange(plan.nodes)
    as_next = np.append(fan[:-1] == fan[1:], False)
    as_next[plan.bounds[1:] - 1] = False
    edges = np.flatnonzero(as_next[plan.target])
    as_next[plan.target[edges[plan.source[edges] != plan.source[edges + fan[plan.target[edges]]]]]] = False
    ends = np.flatnonzero(~as_next)
    return ends[ends.searchsorted(nodes)] - nodes + 1


def _bundle_size(alike: Ints, fan: Ints) -> int:
    """The quickest, where a fetch costs as much as two members. Only a large network repays compiling its own."""
    if fan.sum() < _MANY_BUNDLED:
        return 2
    heads = np.flatnonzero(np.append(True, alike[:-1] == 1))
    sizes = range(2, _LARGEST_BUNDLE + 1)
    return min(sizes, key=lambda size: fan[heads] @ np.ceil(alike[heads] / size) * (size + 2))


def is_dense(plan: Plan, *, large: bool) -> NDArray[np.bool_]:
    """[blocks + 1]: whether every node of the block sums the same unbroken run of sources."""
    fan = np.diff(plan.start)
    if not plan.edges:
        return np.zeros(len(plan.blocks) + 1, bool)
    low = plan.source[np.minimum(plan.start[:-1], plan.edges - 1)]
    high = plan.source[plan.start[1:] - 1]
    head = np.repeat(plan.bounds[:-1], np.diff(plan.bounds))
    odd = (fan == 0) | (high - low + 1 != fan) | (low != low[head]) | (fan != fan[head]) | ~plan.is_sum()
    if large:
        odd |= (fan < _LEAST_FAN) | np.repeat(np.diff(plan.bounds) < _LEAST_NODES, np.diff(plan.bounds))
    dense: NDArray[np.bool_] = _by_block(odd, plan.bounds) == 0
    dense[0] = False
    return dense


class Numbers(NamedTuple):
    """Views of one vector of weights, or of gradients. The first three are columns, [n, 1]."""

    flat: Floats
    edge: Floats
    bias: Floats
    lanes: Lanes  # the whole vector, padded with zeros
    vectors: int
    size: int
    rounding: float  # the share of a value that rounding errors may come to


def numbers(plan: Plan, dtype: DTypeLike) -> Numbers:
    width = CACHE_LINE // np.dtype(dtype).itemsize
    # One more vector, since a bundled block adds zeros past its last edge.
    lanes = aligned(-(-plan.size // width) + 1, width, dtype)[:-1]
    flat = lanes.reshape(-1, 1)[: plan.size]
    views = flat, flat[: plan.edges], flat[plan.segments["bias"]], lanes
    return Numbers(*views, len(lanes), plan.size, rounding(lanes.dtype))


def rounding(dtype: Any) -> float:
    """The share of a value that rounding errors may come to."""
    return 16 * float(np.finfo(dtype).eps)


class Tile(NamedTuple):
    """Working space for `rows` rows at a time. Arrays are [node or output, row]."""

    rows: int
    row_stride: int  # of `by_row`
    loaded: Lanes  # `target`, `cost` and the inputs' part of `y`, which lie end to end
    target: Lanes
    cost: Lanes  # what each row's loss counts for; 0 where there is no label
    y: Lanes  # values
    z: Lanes  # sums
    d: Lanes  # derivatives of the loss: by y until a node's turn in the backward pass, by z after it
    direct: Lanes  # the derivative of each output's own loss, by its z
    running: (
        Lanes  # the totals along one node's fold; in compiled code, also room to transpose a square of values
    )
    partial: Lanes  # compiled: gradients that are still a register wide; if unrolled, one for each parameter
    summed: Lanes  # compiled: the gradients so far, by `out_edge`
    of_bundle: Lanes  # compiled: as `partial`, for the edges of one bundle
    by_row: Lanes  # compiled, with lookups: sums or deltas of a register's worth of rows, as [row, node]
    kept: Lanes  # with dropout: what each node's value is multiplied by
    moving: Lanes  # [1]: above 0 for the rows that have not settled
    slope: Lanes  # with loops: each activation's derivative at the settled state
    adjoint: Lanes  # [states]: the derivative of the loss by each node, through the steps that follow
    history: (
        Lanes  # [steps * states]: the state that each step began with, if the gradient goes back through them
    )


def tile(net: FlatPlan, rows: int, columns: int, dtype: DTypeLike, *, backward: bool) -> Tile:
    """For data of so many `columns`, which may lack the targets and costs."""
    inputs = int(net.first[1])
    outputs = (columns - inputs) // 2
    lanes, gathers = min(rows, register_lanes(dtype)), backward and net.fused
    history = net.steps * net.states * (backward and net.tolerance == 0)
    spare = lanes * net.has_lookups * net.fused  # nodes, since whole squares are transposed
    row_stride = ((net.nodes - inputs) // lanes + 1 | 1) * spare  # odd, so that rows do not share cache sets
    values = aligned(2 * outputs + net.nodes + spare, rows, dtype)
    kept = aligned(len(net.keep), rows, dtype)
    kept[:] = 1
    return Tile(
        rows,
        row_stride,
        loaded=values[: 2 * outputs + inputs],
        target=values[:outputs],
        cost=values[outputs : 2 * outputs],
        y=values[2 * outputs :],
        z=aligned(net.nodes, rows, dtype),
        d=values[2 * outputs :] if net.in_place else aligned((net.nodes + spare) * backward, rows, dtype),
        direct=aligned(outputs, rows, dtype),
        running=aligned(max(_widest(net, FOLD) + 1, rows * net.fused), rows, dtype),
        partial=aligned(PARTIALS * gathers, lanes, dtype),
        summed=aligned((len(net.out_edge) + PARTIALS) // lanes * gathers, lanes, dtype),
        of_bundle=aligned((net.bundle.shape[1] * _widest(net, BUNDLED) + lanes) * gathers, lanes, dtype),
        by_row=aligned(row_stride, lanes, dtype),
        kept=kept,
        moving=aligned(min(net.states, 1), rows, dtype),
        slope=aligned(net.nodes * backward * (net.states > 0), rows, dtype),
        adjoint=aligned(net.states * backward, rows, dtype),
        history=aligned(history, rows, dtype),
    )


def _widest(net: FlatPlan, form: int) -> int:
    """The most edges into one node of that form."""
    return int(np.diff(net.start)[np.repeat(net.form == form, np.diff(net.first))].max(initial=0))


class Rows(NamedTuple):
    """Data as [column, row]: each output's targets, each output's costs, then the inputs."""

    table: Floats
    columns: int
    column_stride: int
    row_stride: int
    order: Ints  # the rows to visit; used only if `ordered`
    ordered: int
    start: Ints  # [rows + 1], into the next two: the inputs that are looked up, where they are not 0
    feature: Ints
    value: Floats


def rows_of(table: Matrix, order: Ints | None = None) -> Rows:
    if isinstance(table, PartlySparse):
        cells = table.sparse
        return rows_of(table.dense, order)._replace(
            start=np.asarray(cells.indptr, np.int64),
            feature=np.asarray(cells.indices, np.int32),
            value=np.asarray(cells.data, table.dense.dtype),
        )
    column_stride, row_stride = (stride // table.itemsize for stride in table.strides)
    visit = np.zeros(0, np.int32) if order is None else order
    no_cells = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, table.dtype)
    return Rows(table, len(table), column_stride, row_stride, visit, int(order is not None), *no_cells)


class Pass(NamedTuple):
    """Everything that one thread needs for a pass over rows."""

    net: FlatPlan
    w: Numbers
    g: Numbers
    tile: Tile
    data: Rows
    code: Ints  # [5]: see TILE_LOSS


class OutputBuffer(NamedTuple):
    """Where to put the values of chosen nodes: `out` is [size, stride]."""

    size: int
    node: Ints
    out: Floats
    stride: int


def cut(start: int, stop: int, tile_rows: int, shard: int, shards: int) -> int:
    """The row at which a shard of start..stop-1 begins. Shards are whole tiles."""
    return min(start + -(-(stop - start) // tile_rows) * shard // shards * tile_rows, stop)
