"""Number by number, what one spec says against another: usually what you wrote against what the data says."""

from dataclasses import dataclass, field
from math import isnan
from typing import Any

import numpy as np

from netspec.analysis.changes import Change, Push, pooled_changes, pooled_nodes, pooled_pushes
from netspec.analysis.domain import Sample, has_rows, known_rows
from netspec.analysis.lineage import best_copy
from netspec.analysis.revisions import CurveChange, RuleChange, curve_change, revision
from netspec.arrays import Floats
from netspec.engine import Executor, Scored
from netspec.errors import DataError, Problem, listed, quoted
from netspec.graph.lowering.records import Curve
from netspec.graph.lowering.soft_rules import WEIGHT
from netspec.model import rows as spec_rows
from netspec.model.grouping import grouping
from netspec.model.rows import Rows
from netspec.model.spreads import deviations
from netspec.network import Network
from netspec.spec import formula
from netspec.spec.schema import Node

__all__ = ["Change", "Difference", "Push", "diff"]

_Key = tuple[str, str | None, str]
_MOST_ROWS = 2000
_FAINT = 1e-4  # a derivative of J below this is no more than training leaves on a free weight


@dataclass(frozen=True, eq=False)
class Difference:
    changes: list[Change]
    """Wiring first, then flipped signs, then by effect: the change times the spread of the edge's source."""
    unchanged: int
    nodes: dict[str, str]
    """Nodes that were added or removed, or that compute something else."""
    pushes: list[Push] | None
    """The hardest first; None if `b` has no weights or no rows to tell by."""
    problems: list[Problem]
    rules: list[RuleChange] = field(default_factory=list)
    """The soft rules whose numbers differ, the largest effect first. Those numbers are not among the `changes`."""
    curves: list[CurveChange] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """Name to label, for those that have one."""

    @property
    def changed(self) -> int:
        """How many numbers differ, beside those of curves."""
        return sum(change.numbers for change in self.changes) + sum(
            len(rule.revisions) for rule in self.rules
        )

    def __repr__(self) -> str:
        return f"<Difference: {self.changed:,} numbers differ, {self.unchanged:,} do not>"

    def as_json(self) -> dict[str, Any]:
        return {
            "changes": [change._asdict() for change in self.changes],
            "unchanged": self.unchanged,
            "nodes": self.nodes,
            "labels": self.labels,
            "rules": [rule.as_json() for rule in self.rules],
            "curves": [curve._asdict() for curve in self.curves],
            "pushes": None if self.pushes is None else [push._asdict() for push in self.pushes],
        }


def diff(a: Network, b: Network, rows: Rows = None, *, members: bool = False) -> Difference:
    """Compare the numbers of two networks, matched by name.

    Against a single network, an average of several starts is represented by the best of them.

    Parameters
    ----------
    a
        The network before.
    b
        The network after.
    rows
        The rows that push on bounds, and that measure the change in a rule. Default: the training rows of `b`.
    members
        List the members of a group one by one. By default a group made by `size` is one node, and all the
        edges between it and another node or group are one change.

    Returns
    -------
    Difference
        The `changes`; what changed in soft `rules` and in `curves`, in words; and as
        `pushes` the bounds of `b` that the data pushes against.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> change, = netspec.diff(net, net.with_values({("maint", "costly"): -1})).changes
    >>> change.source, change.status
    ('maint', 'flipped')
    """
    (left, right), problems = _matched_names(a, b)
    old, new = _params(a, left), _params(b, right)
    before, after, changes = _stated(a).tolist(), _stated(b).tolist(), []
    rules, of_rules = _rules(a, b, left, right, rows)
    for key in {**old, **new}:
        if key in of_rules:
            continue
        kind, sign = _as_written(a, key, old[key]) if key in old else _as_written(b, key, new[key])
        x = sign * before[old[key]] + 0.0 if key in old else np.nan
        y = sign * after[new[key]] + 0.0 if key in new else np.nan
        status = "added" if key not in old else "removed" if key not in new else _status(x, y)
        if status:
            changes.append(Change(kind, *key[1:], x, y, status))
    spreads = _spreads(a, left) | _spreads(b, right)
    revised = sum(len(rule.revisions) for rule in rules)
    unchanged = len(old.keys() | new.keys() | of_rules) - len(changes) - revised
    curves = _curves(a, left), _curves(b, right)
    bent = [curve_change(ends, curves[0].get(ends), curves[1].get(ends)) for ends in curves[0] | curves[1]]
    ranked = sorted(filter(None, bent), key=lambda curve: -np.nan_to_num(abs(curve.b - curve.a), nan=np.inf))
    nodes = _nodes(_kinds(a, left), _kinds(b, right))
    problems += _rescaled(a, b) + _other_steps(a, b)
    groups: dict[str, str] = {}
    labels: dict[str, str] = {}
    for net in (a, b):
        found = grouping(net, members=members)
        groups |= {net.graph.names[node]: name for name, group in found.numbered.items() for node in group}
        labels |= found.labelled
    changes = pooled_changes(changes, [_effect(change, spreads) for change in changes], groups)
    pushes = _pushes(b, new, right, rows)
    pushes = pushes and pooled_pushes(pushes, groups)
    return Difference(
        changes, unchanged, pooled_nodes(nodes, groups), pushes, problems, rules, ranked, labels
    )


def _matched_names(a: Network, b: Network) -> tuple[list[dict[str, str]], list[Problem]]:
    """For each network, the nodes to compare, and the names to match them by."""
    own, best = [{name: name for name in net.graph.index} for net in (a, b)], [best_copy(a), best_copy(b)]
    if best.count(None) != 1:
        return own, []
    message = (
        "one of the two specs averages several starts, and the numbers shown are those of its best start"
    )
    hint = "train with keep = 1 for a single set of weights"
    problem = Problem.warning("average", message, hint)
    return [copy or names for copy, names in zip(best, own, strict=True)], [problem]


def _params(net: Network, matched: dict[str, str]) -> dict[_Key, int]:
    graph, plan, names = net.graph, net.graph.plan, net.graph.names
    edges = zip(net.weights, graph.weight_edges.tolist(), strict=True)
    params: dict[_Key, int] = {("weight", *edge): param for edge, param in edges}
    own = graph.declarations.exists & ~graph.declarations.generated
    for param in (np.flatnonzero(own[plan.edges :]) + plan.edges).tolist():
        params[plan.segment_of(param), None, names[graph.owner[plan.owner[param]]]] = param
    params |= {("empty", e.source, e.target): int(e.numbers.params[0]) for e in graph.lowered.empties}
    params = {
        (kind, source and matched.get(source, source), matched[target]): param
        for (kind, source, target), param in params.items()
        if target in matched
    }
    marks = net.source.trained.get("copies", {}) if len(matched) < len(graph.index) else {}
    return params | {
        ("parameter", None, name): int(numbers.params[0])
        for name, numbers in graph.lowered.parameters.items()
        if not any(mark in name for mark in marks)
    }


def _renamed(net: Network, text: str, matched: dict[str, str]) -> str:
    """The text of a formula, or the name of a condition, with the names that nodes are matched by."""
    if not net.origins:
        return text
    bare, mark, count = text.rpartition(" #") if text.rpartition(" #")[2].isdecimal() else (text, "", "")
    return formula.renamed(bare or text, lambda name: matched.get(name, name)) + (
        mark + count if bare else ""
    )


def _curves(net: Network, matched: dict[str, str]) -> dict[tuple[str, str], tuple[Curve, Floats]]:
    return {
        (matched.get(curve.source, curve.source), matched[curve.target]): (curve, net.values)
        for curve in net.graph.lowered.curves
        if curve.target in matched
    }


def _rule_numbers(net: Network, matched: dict[str, str]) -> dict[_Key, tuple[int, float]]:
    """By field, condition and rule: the parameter, and how many times the user's number it holds."""
    numbers: dict[_Key, tuple[int, float]] = {
        (each.field, _renamed(net, each.text, matched), matched[each.node]): (
            int(each.numbers.params[0]),
            each.factor,
        )
        for each in net.graph.lowered.conditions
        if each.node in matched
    }
    soft = {rule for _, _, rule in numbers}
    return numbers | {
        ("edge", source, target): (param, 1.0)
        for (kind, source, target), param in (_params(net, matched) if soft else {}).items()
        if kind == "weight" and target in soft
    }


def _rule_texts(net: Network, matched: dict[str, str], *, soft: bool) -> set[tuple[str, str]]:
    """Each soft, or each exact, rule's name and text."""
    nodes = ((name, net.graph.settings(net.graph.index[own])) for own, name in matched.items())
    return {(name, n.rule) for name, n in nodes if isinstance(n, Node) and n.rule and n.soft == soft}


def _rules(
    a: Network, b: Network, left: dict[str, str], right: dict[str, str], rows: Rows
) -> tuple[list[RuleChange], set[_Key]]:
    """The changes in soft rules, and the numbers that they cover."""
    new = _rule_numbers(b, right)
    old = {key: float(a.values[param] / factor) for key, (param, factor) in _rule_numbers(a, left).items()}
    # An exact rule that was made soft began with the numbers that its text implies.
    softened = {rule for rule, _ in _rule_texts(a, left, soft=False) & _rule_texts(b, right, soft=True)}
    old |= {
        key: float(np.nan_to_num(b.hand[p]) / factor)
        for key, (p, factor) in new.items()
        if key[2] in softened
    }
    shared = [key for key in new if key in old]
    if not shared:
        return [], set()
    plan, sample = b.graph.plan, _sample(b, rows)
    executor, spreads = Executor(plan, Scored(), "numpy", float), deviations(b)
    executor.weights[:] = b.values
    means = np.zeros(plan.nodes)
    if sample:
        values = b.run(sample.raw, executor=executor)
        means = np.nan_to_num(
            sample.mean(executor.run(b.fitted_encoding.prepare(sample.raw), np.arange(plan.nodes)))
        )
        spreads = np.sqrt(sample.mean(np.square(values - sample.mean(values)[:, None])))
        spreads[: plan.inputs] /= abs(b.fitted_encoding.inputs.spread)
    differing: dict[str, list[tuple[_Key, float, float]]] = {}
    for key in shared:
        x, y = old[key] + 0.0, float(b.values[new[key][0]] / new[key][1]) + 0.0
        if x != y:
            differing.setdefault(key[2], []).append((key, x, y))
    found, nodes = [], {name: b.graph.index[own] for own, name in right.items()}
    undone = {
        nodes[rule]: {new[key][0]: x * new[key][1] for key, x, _ in numbers}
        for rule, numbers in differing.items()
    }
    earlier = _each_undone(b, executor, sample, undone) if sample else {}
    for rule, numbers in differing.items():
        revisions, effect, flipped = [], np.nan, np.nan
        # What the edges in `from` add on average, the threshold takes up.
        edges = [(new[key][0], y - x) for key, x, y in numbers if key[0] == "edge"]
        added = sum(change * means[plan.source[param]] for param, change in edges)
        for key, x, y in numbers:
            param = new[key][0]
            spread, share = _acted_on(b, key[0], *new[key], spreads), b.graph.parameters.decay_share[param]
            is_net = bool(added and key[0] == "threshold" and plan.owner[param] == nodes[rule])
            each = revision(key[0], key[1] or "", x, y - added * is_net, spread, share)
            revisions.append(each._replace(words=each.words + ", less the mean of what was added" * is_net))
        if sample:
            before, after = earlier[nodes[rule]], values[nodes[rule]]
            effect, flipped = sample.mean(
                np.array([abs(after - before), (after > 0.5) != (before > 0.5)])
            ).tolist()
        found.append(RuleChange(rule, effect, flipped, sorted(revisions, key=lambda each: -each.effect)))
    found.sort(key=lambda rule: -(rule.effect if sample else sum(each.effect**2 for each in rule.revisions)))
    return found, {
        ("weight" if kind == "edge" else f"rule {kind}", text, rule) for kind, text, rule in shared
    }


def _each_undone(
    net: Network, executor: Executor, sample: Sample, undone: dict[int, dict[int, float]]
) -> dict[int, Floats]:
    """Each node's values when only its own parameters take those numbers.

    Without loops, nodes of one level cannot read each other, so they share a run.
    """
    plan, together, found = net.graph.plan, dict[int, list[int]](), dict[int, Floats]()
    for node in undone:
        together.setdefault(node if plan.loops else plan.block_of(node).level, []).append(node)
    for nodes in together.values():
        executor.weights[:] = net.values
        for node in nodes:
            executor.weights[list(undone[node])] = list(undone[node].values())
        found |= zip(nodes, net.run(sample.raw, np.array(nodes), executor), strict=True)
    return found


def _acted_on(net: Network, kind: str, param: int, factor: float, spreads: Floats) -> float:
    """The standard deviation of what a rule's number multiplies or is compared with. A condition's is at most ½."""
    plan = net.graph.plan
    if kind == "cut":
        spread = spreads[plan.source[plan.start[plan.owner[param]]]]
        return float(spread if spread > 0 else 2 * WEIGHT / abs(factor))
    return 0.5 if kind == "threshold" else float(np.nan_to_num(spreads[plan.source[param]], nan=0.5))


def _sample(net: Network, rows: Rows) -> Sample | None:
    try:
        known = None if np.isnan(net.values).any() else known_rows(net, rows)
    except DataError:
        if rows is not None:
            raise
        return None
    return known.at_most(_MOST_ROWS) if known else None


def _stated(net: Network) -> Floats:
    """The numbers of the spec, with NaN for a default that training would replace."""
    return np.where(net.graph.parameters.moves(), net.given, net.values)


def _as_written(net: Network, key: _Key, param: int) -> tuple[str, int]:
    is_threshold = key[0] == "bias" and net.graph.has_threshold(net.graph.plan.owner[param])
    return ("threshold", -1) if is_threshold else (key[0], 1)


def _spreads(net: Network, matched: dict[str, str]) -> dict[str, float]:
    """The standard deviation of each node, where it is known."""
    spreads = deviations(net).tolist()
    found = ((name, spreads[node]) for name, node in net.graph.index.items())
    return {matched.get(name, name): spread for name, spread in found if not isnan(spread)}


def _effect(change: Change, spreads: dict[str, float]) -> float:
    """The size of a change, free of the units of the edge's source."""
    a, b = (0.0 if isnan(value) else value for value in (change.a, change.b))
    if change.kind == "parameter":
        return abs(b - a) / (max(abs(a), abs(b)) or 1)
    if change.kind == "empty":
        return abs(b - a)
    return abs(b - a) * spreads.get(change.source or "", 1.0)


def _status(a: float, b: float) -> str:
    if isnan(a):
        return "" if isnan(b) else "set"
    if isnan(b):
        return "unset"
    return "" if a == b else "flipped" if a * b < 0 else "changed"


def _kinds(net: Network, matched: dict[str, str]) -> dict[str, str]:
    graph, plan = net.graph, net.graph.plan
    kinds = plan.per_node(
        "input", [f"{block.activation} of {block.combiner}" for block in plan.blocks]
    ).tolist()
    for node in graph.declared_order.tolist() if graph.lowered.owner else ():
        settings = graph.settings(node)
        if not isinstance(settings, Node):
            continue
        if settings.text is not None:
            what = "formula" if settings.rule is None else "soft rule" if settings.soft else "rule"
            kinds[node] = f"{what} {quoted(' '.join(_renamed(net, settings.text, matched).split()))}"
            kinds[node] += (
                f" through {settings.activation}" if settings.rule is None and settings.activation else ""
            )
        elif graph.sum_of[node] != node:
            kinds[node] = (
                f"{quoted(_own_activation(net, node))} of {plan.block_of(graph.sum_of[node]).combiner}"
            )
    for node in plan.loops.feeds.tolist() if plan.loops else ():
        if start := getattr(graph.settings(node), "start", None):
            kinds[node] += f", starting at {quoted(start) if isinstance(start, str) else f'{start:g}'}"
    return {matched[name]: kinds[node] for name, node in graph.index.items() if name in matched}


def _own_activation(net: Network, node: int) -> str:
    graph = net.graph
    stated = graph.symbols.overlays.get(graph.names[node]), graph.entry(node).settings, net.spec.defaults
    name = next(filter(None, (getattr(settings, "activation", None) for settings in stated)), "")
    return net.spec.activations.get(name, name)


def _nodes(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    return {
        name: "added" if name not in old else "removed" if name not in new else f"{old[name]} -> {new[name]}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def _pushes(net: Network, params: dict[_Key, int], matched: dict[str, str], rows: Rows) -> list[Push] | None:
    values, parameters = net.values, net.graph.parameters
    low, high = (parameters.moves() & at for at in (values <= parameters.lower, values >= parameters.upper))
    if np.isnan(values).any() or not net.encoding.targets or (rows is None and not has_rows(net)):
        return None
    if not (low | high).any():
        return []
    gradient = net.gradient(rows)[1].values
    weight = float(spec_rows.usable(net.encoding, net.split(rows).train).weight.sum())
    pushed = set(np.flatnonzero((low & (gradient > _FAINT)) | (high & (gradient < -_FAINT))).tolist())
    found = []
    for key, param in params.items():
        if param in pushed:
            kind, sign = _as_written(net, key, param)
            is_floor = sign * gradient[param] > 0
            bound = f"{'min' if is_floor else 'max'} = {sign * values[param] + 0.0:g}"
            if net.graph.declarations.polarity[param] and not values[param]:
                bound = f'sign = "{"+" if is_floor else "-"}"'
            found.append(Push(kind, *key[1:], bound, abs(float(gradient[param])) * weight))
    for ends, (curve, _) in _curves(net, matched).items():
        if held := sorted(
            pushed.intersection(curve.numbers.params.tolist()), key=lambda at: abs(gradient[at])
        ):
            param, sign_word = held[-1], curve.stated.sign
            bound = f"{'min' if gradient[param] > 0 else 'max'} = {values[param] + 0.0:g}"
            bound = f'sign = "{sign_word}"' if sign_word else bound
            found.append(Push(curve.kind, *ends, bound, abs(float(gradient[param])) * weight))
    return found


def _other_steps(a: Network, b: Network) -> list[Problem]:
    old, new = (
        f"steps = {loops.steps}, tolerance = {loops.tolerance:g}" if loops else "none"
        for loops in (a.spec.loops, b.spec.loops)
    )
    message = f"the two specs differ in [loops]: {old}, and then {new}"
    return [Problem.warning("loops", message, "so equal weights may give other answers")] * (old != new)


def _rescaled(a: Network, b: Network) -> list[Problem]:
    """A weight means something only under its input's scale."""

    def scales(net: Network) -> dict[str, tuple[float, float]]:
        encoding, names = net.encoding, net.graph.names
        scaled = ((range(net.graph.plan.inputs), encoding.inputs), (encoding.scored, encoding.outputs))
        return {
            names[node]: (center, spread)
            for nodes, scaling in scaled
            for node, center, spread in zip(nodes, scaling.center, scaling.spread, strict=True)
            if not np.isnan(center)
        }

    old, new = scales(a), scales(b)
    differing = [name for name in old if new.get(name, old[name]) != old[name]]
    message = f"the two specs scale {listed(differing)} differently"
    hint = "so the weights on those are in different units"
    return [Problem.warning("other scale", message, hint)] if differing else []
