"""Remove the edges whose weights the training rows cannot tell from zero."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from netspec.analysis.domain import sample_of
from netspec.analysis.experiments.folds import clustered_splits, refuse_too_many
from netspec.analysis.experiments.graph_edits import keeping
from netspec.analysis.experiments.refitting import (
    Diverged,
    best_start,
    prepared_on,
    single_start,
    started_from,
    trained,
)
from netspec.analysis.outcomes import aimed_at
from netspec.analysis.trials import Part, Trial
from netspec.analysis.workers import Running, run_trials
from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Splits, bootstrap_counts
from netspec.errors import NetspecError, Problem, listed
from netspec.graph.graph import Graph, NamedPlan
from netspec.graph.wiring import sizes, written_edges
from netspec.model import rows as spec_rows
from netspec.model.grouping import Grouping, grouping
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.training.fit import Fit, renumbered

_CELLS = 1 << 22  # node values held at once


class Cut(NamedTuple):
    source: str
    target: str
    mean: float
    """Of the weight, over the bootstrap samples; for a curve or a link, the root mean square over its numbers."""
    spread: float
    reason: str
    """One of "near zero", "flat" (a curve), "constant source" and "leads nowhere"."""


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
    labels: dict[str, str] = field(default_factory=dict)
    """Name to label, for those that have one."""

    def __repr__(self) -> str:
        return f"<Pruning: removed {len(self.edges):,} edges and {len(self.nodes):,} nodes>"

    def as_json(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "edges": [cut._asdict() for cut in self.edges],
            "nodes": self.nodes,
            "unused_inputs": self.unused_inputs,
            "labels": self.labels,
            "before": self.sizes["before"] | self.before.metrics,
            "after": self.sizes["after"] | self.after.metrics,
        }


def prune(
    net: Network,
    rows: Rows = None,
    *,
    samples: int = 100,
    within: float = 1.5,
    members: bool = False,
    **running: Unpack[Running],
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
    members
        Cut the edges of a group's members one by one. By default a group made by `size` is one node, and all
        the edges between it and another node or group are one link, which goes whole or not at all.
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
    as_written, (net, splits) = net, prepared_on(net, splits)
    before = trained(net, splits)
    current, graph, plan = best_start(net, before), net.graph, net.graph.plan

    batch = run_trials(_trials(current, splits, samples, _sample_settings(net, before)), **running)
    drawn = [each.values for each in batch.outcomes if each.stop not in ("diverged", "refused")]
    if len(drawn) < max(samples // 2, 2):
        batch.finish()
        cause = max(each.refusal for each in batch.outcomes) or "they diverged; lower the rate"
        raise Diverged(Problem("most bootstrap samples could not be trained", cause))
    written, groups = written_edges(graph), grouping(net, members=members)
    link, is_shared = _links(graph, groups)
    mean, spread = (
        np.where(is_shared, _root_mean_square(each, link), each)
        for each in _estimates(graph, np.array(drawn))
    )
    is_near = np.abs(mean) <= within * spread
    weak = _whole(graph, link, _may_go(graph) & is_near & graph.upstream(aimed_at(net))[plan.target])
    # The angle ranks as |mean| / spread does, and is finite for a weight that never moved.
    nodes, edges, reasons = _survivors(net, link, weak, np.arctan2(np.abs(mean), spread))

    spec = keeping(as_written, *_renumbered(graph, as_written.graph, nodes, edges))
    start = started_from(spec, _absorbing(current, ~edges, spec_rows.usable(net.encoding, splits.train)))
    after = trained(start, splits.mapped(lambda split: renumbered(split, net, start)))
    batch.finish()

    cut = written.edges[~edges[written.edges]]
    cut = cut[np.sort(np.unique(link[cut], return_index=True)[1])]
    source, target = (
        [groups.names[at] for at in groups.of[end[cut]]] for end in (written.source, written.target)
    )
    cuts = list(map(Cut, source, target, mean[cut].tolist(), spread[cut].tolist(), (reasons[e] for e in cut)))
    read = np.isin(np.arange(plan.nodes), [*plan.source[edges], *plan.mask])
    inputs = dict.fromkeys(each.input for each in net.encoding.fields)
    unused = [name for name in inputs if not read[net.graph.nodes(name)].any()]
    problems = list(after.problems)
    # One class of a softmax needs no edge of its own: the others' edges move it.
    fed = np.isin(graph.sum_of[list(net.encoding.scored)], plan.target[edges])
    if lost := [target.name for target in net.encoding.targets if not fed[list(target.rows)].any()]:
        hint = "its weights vary too much between samples: raise decay, or lower `within`"
        problems.append(Problem.warning("pruned away", f"no edge into {listed(lost)} is left", hint))
    removed = []
    for name, group in zip(groups.names, groups.members, strict=True):
        removed += [graph.names[node] for node in group if not nodes[node]] if nodes[group].any() else [name]
    counts = {"before": sizes(graph), "after": sizes(spec.graph)}
    return Pruning(spec, before, after, cuts, removed, unused, counts, len(drawn), problems, groups.labelled)


def _links(graph: Graph, groups: Grouping) -> tuple[Ints, Bools]:
    """[edges]: a number that those of one written edge, or of one link, share; and whether it is a link's."""
    written = written_edges(graph)
    source, target, link = groups.links(written.source, written.target)
    is_written = written.first >= 0
    is_shared = (groups.is_numbered[source] | groups.is_numbered[target])[link] & is_written
    return np.where(is_written, link, len(source) + np.arange(len(link))), is_shared


def _root_mean_square(numbers: Floats, link: Ints) -> Floats:
    return np.asarray(np.sqrt(np.bincount(link, np.square(numbers))[link] / np.bincount(link)[link]))


def _whole(graph: Graph, link: Ints, weak: Bools) -> Bools:
    """[edges]: the weak ones that share no link, and no tie between plain weights, with one that stays."""
    tie = np.where(written_edges(graph).is_weight, graph.declarations.tie[: len(link)], -1)
    while (held := weak & (np.isin(link, link[~weak]) | np.isin(tie, tie[~weak & (tie >= 0)]))).any():
        weak = weak & ~held
    return weak


def _estimates(graph: Graph, drawn: Floats) -> tuple[Floats, Floats]:
    """[edges]: the mean and the spread over the samples, [sample, parameter]. A curve's edges share theirs."""
    plan, absorbs = graph.plan, _absorbs(graph)
    mean, spread = np.mean(drawn, axis=0)[: plan.edges], np.std(drawn, axis=0, ddof=1)[: plan.edges]
    empties = {(empty.source, empty.target): empty.numbers.params.tolist() for empty in graph.lowered.empties}
    for curve in graph.lowered.curves:
        empty = empties.get((curve.source, curve.target), [])
        has_zero = curve.kind == "bands" and curve.knots is not None and np.isfinite(curve.knots[0])
        heights = np.array(
            [[*curve.heights(values), *values[empty], *[0] * int(has_zero)] for values in drawn]
        )
        params = [*curve.numbers.params, *empty]
        if absorbs[plan.target[params[0]]]:
            heights -= heights.mean(axis=1, keepdims=True)
        mean[params] = np.sqrt(np.square(heights.mean(axis=0)).mean())
        spread[params] = np.sqrt(heights.var(axis=0, ddof=1).mean())
    return mean, spread


def _renumbered(old: Graph, new: Graph, nodes: Bools, edges: Bools) -> tuple[Bools, Bools]:
    """The nodes and the edges that stay, in another plan of the same spec."""
    if old is new:
        return nodes, edges
    number = np.array([old.index[new.names[node]] for node in new.owner.tolist()])
    before, after = written_edges(old), written_edges(new)
    lost = (before.target * old.plan.nodes + before.source)[(before.first >= 0) & ~edges]
    is_lost = np.isin(number[after.target] * old.plan.nodes + number[after.source], lost) & (after.first >= 0)
    return nodes[number], ~is_lost & nodes[number[new.plan.target]]


def _absorbs(graph: Graph) -> Bools:
    """[nodes]: the sums whose bias can take on any constant."""
    parameters, biases = graph.parameters, graph.plan.segments["bias"]
    is_free = parameters.moves() & (graph.declarations.tie < 0)
    is_free &= ~np.isfinite(parameters.lower) & ~np.isfinite(parameters.upper)
    return np.asarray(is_free[biases] & graph.plan.is_sum())


def _sample_settings(net: Network, before: Fit[Network]) -> dict[str, Any]:
    """A decay that the user did not choose shrinks with the noise.

    Under decay, spare edges make up for shrunken weights in every sample alike, and so look needed. The less noise
    there is, the more that shows.
    """
    if before.settings["decay"] == "auto":
        return single_start(net)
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
    written = written_edges(graph)
    may[plan.edges :] &= ~graph.declarations.generated[plan.edges :]
    # A curve goes whole. One into a product passes through a sum of its own, which has no bias.
    may[: plan.edges] &= (written.first >= 0) & (plan.target == graph.sum_of[written.target])
    may[: plan.edges] &= written.is_weight | (tie[: plan.edges] < 0)
    may[: plan.edges] = ~written.any(~may[: plan.edges])
    return np.asarray(may & ~np.isin(tie, tie[~may & (tie >= 0)]))[: plan.edges]


def _needed(net: Network, weak: Bools) -> list[int]:
    """The nodes that stay whatever is cut: inputs, outputs, and those that a stage, a check or a tie relies on."""
    graph, plan = net.graph, net.graph.plan
    named = [name for stage in net.spec.train.stages for name in stage.only or ()]
    for check in net.spec.checks:
        named += [*(check.expect or ()), *(t.node for t in (check.increasing, check.decreasing) if t)]
    # One use of a tie may be the only one that states its value or its bounds.
    is_tied = (graph.declarations.tie >= 0) & ~np.pad(weak, (0, plan.size - plan.edges))
    is_tied[[numbers.params[0] for numbers in graph.lowered.numbers if numbers.key[0] == "parameters"]] = (
        False
    )
    tied = graph.owner[plan.owner[is_tied]]
    return [
        *range(plan.inputs),
        *aimed_at(net),
        *(node for name in named for node in graph.nodes(name)),
        *tied,
    ]


def _survivors(net: Network, link: Ints, weak: Bools, strength: Floats) -> tuple[Bools, Bools, list[str]]:
    """The nodes and edges that stay, and for each other edge the reason."""
    graph, plan = net.graph, net.graph.plan
    written, absorbs = written_edges(graph), _absorbs(graph)
    is_curve = (written.first >= 0) & ~written.is_weight[written.first]
    edges, reasons = (
        ~weak,
        np.where(weak, np.where(is_curve, "flat", "near zero"), "leads nowhere").astype(object),
    )
    varies = plan.per_node(True, [block.is_softmax for block in plan.blocks])
    varies[plan.states] = True
    foldable = absorbs[plan.target] & (graph.declarations.tie[: plan.edges] < 0) & written.is_weight
    for node in range(plan.states.stop, plan.nodes):
        own = slice(plan.start[node], plan.start[node + 1])
        constant = edges[own] & foldable[own] & ~varies[plan.source[own]]
        edges[own] &= ~constant
        reasons[own][constant] = "constant source"
        # Without a bias a node cannot be a constant, so it keeps its surest edge.
        if not edges[own].any() and not graph.declarations.exists[plan.index("bias", node)]:
            edges[own] = link[own] == link[own][strength[own].argmax()]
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
    cases = sample_of(net, data, max(_CELLS // plan.nodes, 100))
    means = cases.mean(
        net.executor(len(cases.weight)).run(net.encoding.prepare(cases.raw), np.arange(plan.nodes))
    )
    carried = np.nan_to_num(net.values[: plan.edges] * means[plan.source], posinf=0, neginf=0)
    values = net.values.copy()
    values[plan.segments["bias"]] += np.bincount(plan.target[cut], carried[cut], plan.nodes)
    return net.revalued(parameters.place(values[parameters.free], net.given))
