"""A score test of every absent edge that keeps the graph acyclic, unless it may have loops. It needs no training."""

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.engine import Executor
from netspec.graph.graph import Graph
from netspec.graph.wiring import has_text, written_edges
from netspec.model import costs
from netspec.network import Network
from netspec.spec.columns import EMPTY_NUMBER

_CELLS = 1 << 23  # node values held at once
_PAIRS = 2e7  # of sources and targets screened; past this, only the targets with the steepest derivatives
_SHORTLIST = 2000
_MOST_PROJECTED = 600  # free numbers


def screen(net: Network, data: Dataset, most: int) -> tuple[Ints, Ints, Floats, int]:
    """The sources, targets (the user's nodes) and z of the most promising edges, and the number of candidates.

    In one row, the loss's derivative along an edge is its source's value times the derivative at its target's sum.
    """
    plan, parameters = net.graph.plan, net.graph.parameters
    sample = np.random.default_rng(0).permutation(len(data))[: max(_CELLS // plan.nodes, 200)]
    value, derivative = _values_and_deltas(net, data.take(sample))
    value, offset = _standardized(value)
    steepness = np.square(derivative).sum(axis=1)
    is_sum = plan.is_sum()
    targets = np.flatnonzero(is_sum & (steepness > 0) & _takes_edges(net.graph))
    targets = targets[np.argsort(-steepness[targets], kind="stable")][: max(int(_PAIRS / plan.nodes), 1)]
    found: list[Floats] = [np.empty((3, 0))]
    candidates, squares = 0, np.square(value)
    step = max(_CELLS // 8 // plan.nodes, 1)
    for block in (targets[at : at + step] for at in range(0, len(targets), step)):
        # What moving the target's bias could do as well is taken out of each edge's derivative.
        d, d2 = derivative[block], np.square(derivative[block])
        mean, spread = value @ d2.T / steepness[block], squares @ d2.T
        z = _z(value @ d.T - mean * d.sum(axis=1), spread - np.square(mean) * steepness[block], spread)
        allowed = _allowed(net.graph, block)
        candidates += int(allowed.sum())
        source, column = np.nonzero(allowed & (z > 0))
        found.append(_best(np.array([source, block[column], z[source, column]]), _SHORTLIST))
    best = _best(np.concatenate(found, axis=1), _SHORTLIST)
    moves = np.flatnonzero(
        parameters.moves() & (parameters.is_weight | parameters.is_bias) & is_sum[plan.owner]
    )
    if len(moves) <= min(_MOST_PROJECTED, len(sample) // 3):
        # In a small network, so is what all the present weights could do.
        # Centring a source changes the test unless the target's bias can make up for it.
        is_biased = parameters.moves()[plan.index("bias", np.arange(plan.nodes))]
        value, offset = np.vstack([value, np.ones(len(sample))]), np.append(offset, 0.0)

        def gradients(source: Ints, target: Ints) -> Floats:
            """[edge, row]. A source of -1 stands for the bias."""
            shift = np.where(is_biased[target], 0.0, offset[source])
            return np.asarray((value[source] + shift[:, None]) * derivative[target])

        basis = _basis(gradients(np.append(plan.source, [-1] * plan.nodes)[moves], plan.owner[moves]))
        step = max(_CELLS // len(sample), 1)
        for part in (best[:, at : at + step] for at in range(0, best.shape[1], step)):
            along = gradients(part[0].astype(int), part[1].astype(int))
            rest = along - along @ basis.T @ basis
            part[2] = _z(rest.sum(axis=1), np.square(rest).sum(axis=1), np.square(along).sum(axis=1))
    best = _best(best[:, best[2] > 0], most)
    return best[0].astype(int), net.graph.owner[best[1].astype(int)], best[2], candidates


def _standardized(value: Floats) -> tuple[Floats, Floats]:
    """Each node's values, centred and scaled, and its mean on that scale. A large offset would swamp the variance."""
    mean, deviation = value.mean(axis=1), value.std(axis=1)
    varies = deviation > 1e-12 * abs(mean)
    scale = np.where(varies, deviation, np.where(mean == 0, 1.0, abs(mean)))
    return (value - mean[:, None]) * (varies / scale)[:, None], mean / scale


def _z(total: Floats, variance: Floats, before: Floats) -> Floats:
    """0 where only rounding is left of the variance: such an edge adds nothing new."""
    is_new = variance > 1e-9 * before
    return np.where(is_new, np.abs(total) / np.sqrt(np.where(is_new, variance, 1)), 0.0)


def _best(found: Floats, most: int) -> Floats:
    return found[:, np.argsort(-found[2], kind="stable")[:most]]


def _basis(vectors: Floats) -> Floats:
    _, sizes, directions = np.linalg.svd(vectors, full_matrices=False)
    return np.asarray(directions[sizes > 1e-8 * sizes.max(initial=0)])


def _values_and_deltas(net: Network, data: Dataset) -> tuple[Floats, Floats]:
    """[node, row]: each node's value, and the derivative of the row's loss by the node's sum."""
    examples = costs.examples(net.graph, net.encoding, data)
    executor = Executor(net.graph.plan, examples.scored, "numpy", float)
    executor.weights[:] = net.values
    found = executor.values_and_deltas(examples.table)
    value, derivative = np.nan_to_num(found, copy=False, posinf=0, neginf=0)
    for cells in value[: net.graph.plan.inputs]:
        if (is_empty := cells == EMPTY_NUMBER).any():  # a new weight would see the mean there
            cells[is_empty] = 0 if is_empty.all() else cells[~is_empty].mean()
    return value, derivative


def _takes_edges(graph: Graph) -> Bools:
    """[nodes]: the sums of the user's nodes, but for formulas and exact rules."""
    is_open = ~graph.is_generated & ~has_text(graph)
    is_open[graph.number[graph.lowered.soft]] = True
    return np.isin(np.arange(graph.plan.nodes), graph.sum_of[is_open])


def _allowed(graph: Graph, targets: Ints) -> Bools:
    """[node, target]: whether the edge is absent, and closes no cycle in a spec without [loops]."""
    plan, written = graph.plan, written_edges(graph)
    closes = np.zeros((plan.nodes, len(targets)), bool) if plan.loops else graph.downstream(targets)
    allowed = ~closes & ~graph.is_generated[:, None]
    for column, target in enumerate(targets):
        own = slice(plan.start[target], plan.start[target + 1])
        allowed[written.source[own][written.first[own] >= 0], column] = False
    return allowed
