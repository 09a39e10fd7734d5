"""Number by number, what one spec says against another: usually what you wrote against what the data says."""

from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from netspec.analysis.domain import has_rows
from netspec.analysis.lineage import best_copy
from netspec.arrays import Floats
from netspec.errors import Problem, listed
from netspec.model import rows as spec_rows
from netspec.model.rows import Rows
from netspec.model.spreads import deviations
from netspec.network import Network

_Key = tuple[str, str | None, str]
_FAINT = 1e-4  # a derivative of J below this is no more than training leaves on a free weight


class Change(NamedTuple):
    kind: str
    """One of "weight", "bias" and "threshold"; or the name of an op's own parameter, such as "width"."""
    source: str | None
    target: str
    a: float
    """NaN where it is unset or absent."""
    b: float
    status: str
    """One of "added", "removed", "flipped", "changed", "set" and "unset"."""


class Push(NamedTuple):
    """A number that sits on a bound, while the training rows would take it further."""

    kind: str
    source: str | None
    target: str
    bound: str
    """As the spec might say it: 'sign = "-"', "min = 1" or "max = 2"."""
    slope: float
    """How fast the summed loss would fall, for each unit past the bound."""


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

    def __repr__(self) -> str:
        return f"<Difference: {len(self.changes):,} numbers differ, {self.unchanged:,} do not>"

    def as_json(self) -> dict[str, Any]:
        return {
            "changes": [change._asdict() for change in self.changes],
            "unchanged": self.unchanged,
            "nodes": self.nodes,
            "pushes": None if self.pushes is None else [push._asdict() for push in self.pushes],
        }


def diff(a: Network, b: Network, rows: Rows = None) -> Difference:
    """Compare the numbers of two networks, matched by name.

    Against a single network, an average of several starts is represented by the best of them.

    Parameters
    ----------
    a
        The network before.
    b
        The network after.
    rows
        The rows that push on bounds. Default: the training rows of `b`.

    Returns
    -------
    Difference
        The `changes`, and as `pushes` the bounds of `b` that the data pushes against.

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
    for key in {**old, **new}:
        kind, sign = _as_written(a, key, old[key]) if key in old else _as_written(b, key, new[key])
        x = sign * before[old[key]] + 0.0 if key in old else np.nan
        y = sign * after[new[key]] + 0.0 if key in new else np.nan
        status = "added" if key not in old else "removed" if key not in new else _status(x, y)
        if status:
            changes.append(Change(kind, *key[1:], x, y, status))
    order = ["removed", "added", "flipped", "changed", "set", "unset"]
    spreads = _spreads(a, left) | _spreads(b, right)
    changes.sort(key=lambda change: (order.index(change.status), -_effect(change, spreads)))
    unchanged = len(old.keys() | new.keys()) - len(changes)
    nodes = _nodes(_kinds(a, left), _kinds(b, right))
    return Difference(changes, unchanged, nodes, _pushes(b, new, rows), [*problems, *_rescaled(a, b)])


def _matched_names(a: Network, b: Network) -> tuple[list[dict[str, str]], list[Problem]]:
    """For each network, the nodes to compare, and the names to match them by."""
    own, best = [{name: name for name in net.graph.names} for net in (a, b)], [best_copy(a), best_copy(b)]
    if best.count(None) != 1:
        return own, []
    message = (
        "one of the two specs averages several starts, and the numbers shown are those of its best start"
    )
    hint = "train with keep = 1 for a single set of weights"
    problem = Problem.warning("average", message, hint)
    return [copy or names for copy, names in zip(best, own, strict=True)], [problem]


def _params(net: Network, matched: dict[str, str]) -> dict[_Key, int]:
    plan, names = net.graph.plan, net.graph.names
    params: dict[_Key, int] = {("weight", *edge): param for param, edge in enumerate(net.weights)}
    for param in (np.flatnonzero(net.graph.declarations.exists[plan.edges :]) + plan.edges).tolist():
        params[plan.segment_of(param), None, names[plan.owner[param]]] = param
    return {
        (kind, source and matched.get(source, source), matched[target]): param
        for (kind, source, target), param in params.items()
        if target in matched
    }


def _stated(net: Network) -> Floats:
    """A default that training would replace is nobody's belief."""
    return np.where(net.graph.parameters.moves(), net.given, net.values)


def _as_written(net: Network, key: _Key, param: int) -> tuple[str, int]:
    is_threshold = key[0] == "bias" and net.graph.has_threshold(net.graph.plan.owner[param])
    return ("threshold", -1) if is_threshold else (key[0], 1)


def _spreads(net: Network, matched: dict[str, str]) -> dict[str, float]:
    """The standard deviation of each node, where it is known."""
    found = zip(net.graph.names, deviations(net).tolist(), strict=True)
    return {matched.get(name, name): spread for name, spread in found if not isnan(spread)}


def _effect(change: Change, spreads: dict[str, float]) -> float:
    """The size of a change, free of the units of the edge's source."""
    a, b = (0.0 if isnan(value) else value for value in (change.a, change.b))
    return abs(b - a) * spreads.get(change.source or "", 1.0)


def _status(a: float, b: float) -> str:
    if isnan(a):
        return "" if isnan(b) else "set"
    if isnan(b):
        return "unset"
    return "" if a == b else "flipped" if a * b < 0 else "changed"


def _kinds(net: Network, matched: dict[str, str]) -> dict[str, str]:
    ops = [f"{block.activation} of {block.combiner}" for block in net.graph.plan.blocks]
    kinds = zip(net.graph.names, net.graph.plan.per_node("input", ops).tolist(), strict=True)
    return {matched[name]: kind for name, kind in kinds if name in matched}


def _nodes(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    return {
        name: "added" if name not in old else "removed" if name not in new else f"{old[name]} -> {new[name]}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def _pushes(net: Network, params: dict[_Key, int], rows: Rows) -> list[Push] | None:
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
    return sorted(found, key=lambda push: -push.slope)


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
