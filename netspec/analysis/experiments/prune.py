"""Remove the edges whose weights the training rows cannot tell from zero."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from netspec.analysis.domain import Sample
from netspec.analysis.experiments.folds import clustered_splits, refuse_too_many
from netspec.analysis.experiments.graph_edits import keeping
from netspec.analysis.experiments.refitting import Diverged, best_start, single_start, started_from, trained
from netspec.analysis.outcomes import aimed_at
from netspec.analysis.trials import Part, Trial
from netspec.analysis.workers import Running, run_trials
from netspec.arrays import Bools, Floats
from netspec.data.dataset import Dataset
from netspec.data.split import Splits, bootstrap_counts
from netspec.errors import NetspecError, Problem, listed
from netspec.graph.graph import Graph, NamedPlan
from netspec.model import rows as spec_rows
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import Fit, renumbered

_CELLS = 1 << 22  # node values held at once


class Cut(NamedTuple):
    source: str
    target: str
    mean: float
    """Of the weight, over the bootstrap samples."""
    spread: float
    reason: str
    """One of "near zero", "constant source" and "leads nowhere"."""


@dataclass(frozen=True, eq=False)
class Pruning:
    spec: Network
    """The smaller spec, with the numbers that the user wrote."""
    before: Fit[Network]
    after: Fit[Network]
    """Of the smaller spec, trained on from the weights that were left."""
    edges: list[Cut]
    nodes: list[str]
    """Those that were removed."""
    unused_inputs: list[str]
    sizes: dict[str, dict[str, int]]
    """The numbers of nodes, edges and parameters, "before" and "after"."""
    samples: int
    problems: list[Problem]

    def __repr__(self) -> str:
        return f"<Pruning: removed {len(self.edges):,} edges and {len(self.nodes):,} nodes>"

    def as_json(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "edges": [cut._asdict() for cut in self.edges],
            "nodes": self.nodes,
            "unused_inputs": self.unused_inputs,
            "before": self.sizes["before"] | self.before.metrics,
            "after": self.sizes["after"] | self.after.metrics,
        }


def prune(
    net: Network, rows: Rows = None, *, samples: int = 100, within: float = 1.5, **running: Unpack[Running]
) -> Pruning:
    """Remove the edges whose weights stay near zero over bootstrap samples, and train again.

    Parameters
    ----------
    net
        The network to prune. It is trained first.
    rows
        In place of the spec's own. They are all training rows.
    samples
        How many bootstrap samples to train on.
    within
        A weight is near zero if its mean is within this many standard deviations of it.
    **running
        `workers` (cores to use), `scheduler` (a Dask address), `checkpoint` (a file to resume from) and
        `progress(done, total)`.

    Returns
    -------
    Pruning
        The smaller `spec`, its removed `edges`, and the fits `before` and `after`. Test rows are only scored.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path, set={"train.restarts": 1})
    >>> netspec.prune(net, samples=4).sizes["after"]["edges"] <= len(net.weights)
    True
    """
    if samples < 2 or not 0 <= within < np.inf:
        raise NetspecError(Problem("pruning needs 2 or more samples, and `within` of 0 or more"))
    net = net.overlay() if net.is_revalued else net
    splits = clustered_splits(net, rows)
    refuse_too_many(samples, "bootstrap samples", len(splits.train))
    before = trained(net, splits)
    current, graph, plan = best_start(net, before), net.graph, net.graph.plan

    batch = run_trials(_trials(current, splits, samples, _sample_settings(net, before)), **running)
    drawn = [each.values[: plan.edges] for each in batch.outcomes if each.stop not in ("diverged", "refused")]
    if len(drawn) < max(samples // 2, 2):
        batch.finish()
        cause = max(each.refusal for each in batch.outcomes) or "they diverged; lower the rate"
        raise Diverged(Problem("most bootstrap samples could not be trained", cause))
    mean, spread = np.mean(drawn, axis=0), np.std(drawn, axis=0, ddof=1)
    is_near = np.abs(mean) <= within * spread
    weak = _may_go(graph) & is_near & graph.upstream(aimed_at(net))[plan.target]
    # The angle ranks as |mean| / spread does, and is finite for a weight that never moved.
    nodes, edges, reasons = _survivors(net, weak, np.arctan2(np.abs(mean), spread))

    spec = keeping(net, nodes, edges)
    start = started_from(spec, _absorbing(current, ~edges, spec_rows.usable(net.encoding, splits.train)))
    after = trained(start, splits.mapped(lambda split: renumbered(split, net, spec)))
    batch.finish()

    names, cut = graph.names, np.flatnonzero(~edges)
    cuts = [
        Cut(names[plan.source[e]], names[plan.target[e]], float(mean[e]), float(spread[e]), reasons[e])
        for e in cut.tolist()
    ]
    read = np.isin(np.arange(plan.nodes), [*plan.source[edges], *plan.mask])
    unused = [field.name for field in net.encoding.fields if not read[list(field.features)].any()]
    problems = list(after.problems)
    # One class of a softmax needs no edge of its own: the others' edges move it.
    fed = np.isin(net.encoding.scored, plan.target[edges])
    if lost := [target.name for target in net.encoding.targets if not fed[list(target.rows)].any()]:
        hint = "its weights vary too much between samples: raise decay, or lower `within`"
        problems.append(Problem.warning("pruned away", f"no edge into {listed(lost)} is left", hint))
    removed = [names[node] for node in graph.declared_order.tolist() if not nodes[node]]
    sizes = {"before": _size(graph), "after": _size(spec.graph)}
    return Pruning(spec, before, after, cuts, removed, unused, sizes, len(drawn), problems)


def _size(graph: Graph) -> dict[str, int]:
    return {"nodes": graph.plan.nodes, "edges": graph.plan.edges, "parameters": len(graph.parameters.free)}


def _sample_settings(net: Network, before: Fit[Network]) -> dict[str, Any]:
    """Under decay, spare edges make up for shrunken weights in every sample alike, and so look needed. The less
    noise there is, the more that shows; so a decay that the user did not choose shrinks with the noise."""
    explained = [scores.get("r2") or 0.0 for scores in before.metrics["train"].values()]
    decay = before.settings["decay"] * float(np.clip(1 - np.mean(explained), 0.01, 1))
    return single_start(net) | ({"decay": decay} if net.spec.train.decay is None else {})


def _trials(net: Network, splits: Splits, samples: int, settings: dict[str, Any]) -> list[Trial]:
    train, validation, _ = (spec_rows.usable(net.encoding, split) for split in splits)
    data = spec_rows.dataset(net.source, net.encoding, train.table, complete=True)
    data = data.take(np.concatenate([train.rows, validation.rows]))
    rest = Part.of(data, np.arange(len(train), len(data))), Part.of(data, np.arange(0))
    trials = []
    for sample in range(samples):
        counts = bootstrap_counts(train, net.spec.data.seed, sample)
        drawn = Part.of(data, np.flatnonzero(counts), counts[counts > 0])
        trials.append(Trial(net, data, (drawn, *rest), settings, wants_values=True))
    return trials


def _may_go(graph: Graph) -> Bools:
    """[edges]: where a weight of 0 is allowed, and means the same as no edge. A tie goes whole or not at all."""
    plan, parameters, tie = graph.plan, graph.parameters, graph.declarations.tie
    may = parameters.moves() & parameters.is_weight & plan.is_sum()[plan.owner]
    may &= (parameters.lower <= 0) & (parameters.upper >= 0)
    return np.asarray(may & ~np.isin(tie, tie[~may & (tie >= 0)]))[: plan.edges]


def _needed(net: Network, weak: Bools) -> list[int]:
    """The nodes that stay whatever is cut: inputs, outputs, and those that a stage, a check or a tie relies on."""
    graph, plan = net.graph, net.graph.plan
    named = [name for stage in net.spec.train.stages for name in stage.only or ()]
    for check in net.spec.checks:
        named += [*(check.expect or ()), *(t.node for t in (check.increasing, check.decreasing) if t)]
    # One use of a tie may be the only one that states its value or its bounds.
    tied = plan.owner[(graph.declarations.tie >= 0) & ~np.pad(weak, (0, plan.size - plan.edges))]
    return [
        *range(plan.inputs),
        *aimed_at(net),
        *(node for name in named for node in graph.nodes(name)),
        *tied,
    ]


def _survivors(net: Network, weak: Bools, strength: Floats) -> tuple[Bools, Bools, list[str]]:
    """The nodes and edges that stay, and for each other edge the reason."""
    graph, plan = net.graph, net.graph.plan
    edges, reasons = ~weak, np.where(weak, "near zero", "leads nowhere").astype(object)
    biases = plan.segments["bias"]
    absorbs = (graph.parameters.moves() & (graph.declarations.tie < 0))[biases] & plan.is_sum()
    absorbs &= ~np.isfinite(graph.parameters.lower[biases]) & ~np.isfinite(graph.parameters.upper[biases])
    varies = plan.per_node(True, [block.is_softmax for block in plan.blocks])
    foldable = absorbs[plan.target] & (graph.declarations.tie[: plan.edges] < 0)
    for node in range(plan.inputs, plan.nodes):
        own = slice(plan.start[node], plan.start[node + 1])
        constant = edges[own] & foldable[own] & ~varies[plan.source[own]]
        edges[own] &= ~constant
        reasons[own][constant] = "constant source"
        # Without a bias a node cannot be a constant, so it keeps its surest edge.
        if not edges[own].any() and not graph.declarations.exists[plan.index("bias", node)]:
            edges[own.start + strength[own].argmax()] = True
        varies[node] |= edges[own].any()
    left = NamedPlan(
        replace(plan, source=plan.source[edges], target=plan.target[edges]),
        graph.symbols,
        graph.number,
        graph.lowered,
    )
    nodes = left.upstream(_needed(net, weak))
    return nodes, edges & nodes[plan.target], reasons.tolist()


def _absorbing(net: Network, cut: Bools, data: Dataset) -> Network:
    """With what the cut edges carried on average moved into the free biases of their targets."""
    plan, parameters = net.graph.plan, net.graph.parameters
    cases = Sample(data.inputs, data.weight).at_most(max(_CELLS // plan.nodes, 100))
    means = cases.mean(
        net.executor(len(cases.weight)).run(net.encoding.prepare(cases.raw), np.arange(plan.nodes))
    )
    carried = np.nan_to_num(net.values[: plan.edges] * means[plan.source], posinf=0, neginf=0)
    values = net.values.copy()
    values[plan.segments["bias"]] += np.bincount(plan.target[cut], carried[cut], plan.nodes)
    return net.revalued(parameters.place(values[parameters.free], net.given))
