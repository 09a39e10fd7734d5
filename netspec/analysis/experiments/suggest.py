"""Which absent edges would help most.

A score test screens every edge that keeps the graph acyclic. The best few are then added, one at a time, and
the network is trained on, so the gain that is reported was measured. Only training rows are used.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Unpack

import numpy as np

from netspec import bind
from netspec import rows as spec_rows
from netspec.analysis.experiments.refitting import best_start, single_start, started_from, trained
from netspec.analysis.experiments.surgery import with_edge
from netspec.analysis.origins import is_trained
from netspec.analysis.trials import Part, Trial
from netspec.analysis.workers import Running, run_trials
from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Sides
from netspec.engine import frames
from netspec.engine.machine import Machine, Shards
from netspec.errors import NetspecError, Problem
from netspec.fit import renumbered
from netspec.graph.plan import Plan
from netspec.network import Network
from netspec.rows import Rows

_CELLS = 1 << 23  # node values held at once
_PAIRS = 2e7  # of sources and targets screened; past this, only the targets with the steepest slopes
_SECOND_LOOK = 2000
_MOST_PROJECTED = 600  # free numbers
_REFIT_WORK = 1e11  # edge-rows, over all refits
_SPARE = 5  # refits beyond the number asked for, since the screen's order is only roughly that of the gains


class Suggestion(NamedTuple):
    source: str
    target: str
    gain: float
    """The share by which the training objective fell."""
    weight: float
    """What the edge's weight became."""
    z: float
    """The loss's slope along the edge, in standard errors."""
    clear: bool
    """Whether chance would give so large a z, on any candidate, less than once in twenty."""


@dataclass(frozen=True)
class Suggestions:
    edges: list[Suggestion]
    """The greatest gain first."""
    candidates: int
    rows: int
    objective: float
    """J without any new edge."""

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "edges": [edge._asdict() for edge in self.edges]}


def suggest(net: Network, rows: Rows = None, top: int = 10, **running: Unpack[Running]) -> Suggestions:
    """Rank absent edges into sum nodes, on the training rows or on all of `rows`. Trains `net` if need be."""
    if top < 1:
        raise NetspecError(Problem("top must be 1 or more"))
    data = spec_rows.usable(net.encoding, net.split(rows).train)
    first = trained(net, Sides.only(data), single_start(net) if is_trained(net) else {})
    current = best_start(net, first)
    source, target, z, candidates = _screen(current, data, top + _SPARE)
    names, plan = net.graph.names, net.graph.plan

    wanted = [(names[s], names[t]) for s, t in zip(source, target, strict=True)]
    grown = {edge: new for edge in wanted if edge in (new := with_edge(net, *edge)).weights}
    work = len(data) * (plan.edges + 8 * plan.nodes) * (len(grown) + 1)
    settings = {key: value for key, value in first.settings.items() if key != "engine"}
    settings |= {"stages": [], "restarts": 1, "keep": 1, "weights": "best"}
    settings |= {"epochs": int(np.clip(_REFIT_WORK / work, 10, 300))}
    settings |= {"optimizer": "lbfgs"} if first.settings["optimizer"] == "least_squares" else {}
    # The network as it is trains for as long, so that a gain is the edge's and not the extra epochs'.
    models = [current, *(_started(new, current, edge) for edge, new in grown.items())]
    trials = [_trial(model, net, data, settings) for model in models]
    batch = run_trials(trials, **running)
    batch.finish()
    plain, *outcomes = batch.outcomes

    bar, evidence = (
        -NormalDist().inv_cdf(0.025 / max(candidates, 1)),
        dict(zip(wanted, z.tolist(), strict=True)),
    )
    edges = [
        Suggestion(
            *edge,
            1 - outcome.objective / plain.objective,
            float(outcome.values[new.weights.slot(edge)]),
            evidence[edge],
            evidence[edge] > bar,
        )
        for (edge, new), outcome in zip(grown.items(), outcomes, strict=True)
        if outcome.objective < plain.objective
    ]
    edges.sort(key=lambda edge: (-edge.gain, edge.source, edge.target))
    return Suggestions(edges[:top], candidates, len(data), plain.objective)


def _started(new: Network, current: Network, edge: tuple[str, str]) -> Network:
    """The grown network where the current one stands: the new edge starts as near 0 as it may."""
    new, slot = started_from(new, current), new.weights.slot(edge)
    given, parameters = new.given.copy(), new.graph.parameters
    if np.isnan(given[slot]):
        given[slot] = np.clip(0, parameters.lower[slot], parameters.upper[slot])
    return new.revalued(given)


def _trial(model: Network, net: Network, data: Dataset, settings: dict[str, Any]) -> Trial:
    """An edge may change the order of the nodes, and so that of the targets."""
    data = renumbered(data, net, model)
    none = Part.of(data, np.arange(0))
    return Trial(model, data, (Part.of(data, np.arange(len(data))), none, none), settings, wants_values=True)


def _screen(net: Network, data: Dataset, most: int) -> tuple[Ints, Ints, Floats, int]:
    """The sources, targets and z of the most promising edges, and the number of candidates.

    In one row, the loss's slope along an edge is its source's value times the slope at its target's sum.
    """
    plan, parameters = net.graph.plan, net.graph.parameters
    sample = np.random.default_rng(0).permutation(len(data))[: max(_CELLS // plan.nodes, 200)]
    value, slope = _values_and_slopes(net, data.take(sample))
    steepness = np.square(slope).sum(axis=1)
    is_sum = plan.is_sum()
    targets = np.flatnonzero(is_sum & (steepness > 0))
    targets = targets[np.argsort(-steepness[targets], kind="stable")][: max(int(_PAIRS / plan.nodes), 1)]
    found: list[Floats] = [np.empty((3, 0))]
    candidates, squares = 0, np.square(value)
    step = max(_CELLS // 8 // plan.nodes, 1)
    for block in (targets[at : at + step] for at in range(0, len(targets), step)):
        # What moving the target's bias could do as well is taken out of each edge's slope.
        d, d2 = slope[block], np.square(slope[block])
        mean, spread = value @ d2.T / steepness[block], squares @ d2.T
        z = _z(value @ d.T - mean * d.sum(axis=1), spread - np.square(mean) * steepness[block], spread)
        allowed = _allowed(plan, block)
        candidates += int(allowed.sum())
        source, column = np.nonzero(allowed & (z > 0))
        found.append(_best(np.array([source, block[column], z[source, column]]), _SECOND_LOOK))
    best = _best(np.concatenate(found, axis=1), _SECOND_LOOK)
    moves = np.flatnonzero(parameters.moves()[: plan.width_at] & is_sum[plan.owner[: plan.width_at]])
    if len(moves) <= min(_MOST_PROJECTED, len(sample) // 3):
        # In a small network, so is what all the present weights could do.
        factors = np.vstack([value, np.ones(len(sample))])[np.append(plan.source, [-1] * plan.nodes)[moves]]
        basis = _basis(factors * slope[plan.owner[moves]])
        step = max(_CELLS // len(sample), 1)
        for part in (best[:, at : at + step] for at in range(0, best.shape[1], step)):
            along = value[part[0].astype(int)] * slope[part[1].astype(int)]
            rest = along - along @ basis.T @ basis
            part[2] = _z(rest.sum(axis=1), np.square(rest).sum(axis=1), np.square(along).sum(axis=1))
    best = _best(best[:, best[2] > 0], most)
    return best[0].astype(int), best[1].astype(int), best[2], candidates


def _z(total: Floats, variance: Floats, before: Floats) -> Floats:
    """0 where only rounding is left of the variance: such an edge adds nothing new."""
    is_new = variance > 1e-9 * before
    return np.where(is_new, np.abs(total) / np.sqrt(np.where(is_new, variance, 1)), 0.0)


def _best(found: Floats, most: int) -> Floats:
    return found[:, np.argsort(-found[2], kind="stable")[:most]]


def _basis(vectors: Floats) -> Floats:
    _, sizes, directions = np.linalg.svd(vectors, full_matrices=False)
    return np.asarray(directions[sizes > 1e-8 * sizes.max(initial=0)])


def _values_and_slopes(net: Network, data: Dataset) -> tuple[Floats, Floats]:
    """[node, row]: each node's value, and the slope of the row's loss by the node's sum."""
    examples = bind.examples(net.graph, net.encoding, data)
    machine = Machine(net.graph.plan, examples.scored, "numpy", float)
    machine.weights[:] = net.values
    shards = Shards(machine, frames.rows_of(examples.table), len(data), backward=True)
    found, tile = np.empty((2, machine.plan.nodes, len(data))), shards.passes[0].tile
    for start in range(0, len(data), tile.rows):
        count = min(tile.rows, len(data) - start)
        shards.score(start, start + count, False, True)
        found[:, :, start : start + count] = tile.y[:, :count], tile.d[:, :count]
    value, slope = np.nan_to_num(found, copy=False, posinf=0, neginf=0)
    return value, slope


def _allowed(plan: Plan, targets: Ints) -> Bools:
    """[node, target]: whether the edge is absent, and its source does not depend on its target."""
    from scipy.sparse import csr_array

    masked = np.flatnonzero(plan.mask >= 0)
    ends = (np.append(plan.target, masked), np.append(plan.source, plan.mask[masked]))
    reads = csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(plan.nodes, plan.nodes))
    below = np.zeros((plan.nodes, len(targets)), np.float32)
    below[targets, np.arange(len(targets))] = 1
    for block in plan.blocks:
        members = slice(block.first, block.last)
        reached = below[members] + reads[members] @ below > 0
        below[members] = reached.any(axis=0) if block.activation == "softmax" else reached
    allowed: Bools = below == 0
    for column, target in enumerate(targets):
        allowed[plan.source[plan.start[target] : plan.start[target + 1]], column] = False
    return allowed
