"""A curve or bands on one edge: its points, the rows behind them, and the edits that change them."""

import math
from typing import Literal

import numpy as np

from netspec.analysis.domain import thinned
from netspec.arrays import Floats
from netspec.designer import edits
from netspec.designer.design import Design
from netspec.designer.documents import refusal
from netspec.errors import quoted
from netspec.graph.lowering.records import Curve, differences
from netspec.network import Network
from netspec.spec.text import Document

Points = list[tuple[int | float | None, int | float]]
"""The first band may start at None, for minus infinity."""

_NEW_POINTS, _MOST_DOTS, _BARS, _GROUPS = 5, 400, 40, 12


def plot(design: Design, source: str, target: str) -> Document:
    """What the editor of a curve shows. One that is left to training is shown flat."""
    curve, seen = _found(design.network, source, target), _seen(design, source)
    points, stated = _points(design, source, target), curve.stated
    places = [*(x for x, _ in points if x is not None), *_span(design, source)]
    counts = np.histogram(seen[np.isfinite(seen)], _BARS, (min(places), max(places)))[0]
    return {
        "kind": curve.kind,
        "points": points,
        "isSet": "points" in design.graph.edges[source, target],
        **{key: getattr(stated, key) for key in ("sign", "min", "max")},
        "fixed": bool(stated.fixed),
        "span": [min(places), max(places)],
        "bars": (counts / (counts.max() or 1)).round(3).tolist(),
        "dots": _partial_residuals(design, curve, seen),
    }


def bend(design: Design, source: str, target: str, points: Points) -> Document:
    listed = [[-np.inf if x is None else x, y] for x, y in points]
    return edits.weight_keys(design, source, target, {_found(design.network, source, target).kind: listed})


def reshape(design: Design, source: str, target: str, shape: Literal["weight", "curve", "bands"]) -> Document:
    """Give an edge another form, which does about what it did."""
    if not design.network.graph.index.keys() >= {source, target} or not design.graph.has_edge(source, target):
        raise refusal(f"{quoted(source)} does not feed {quoted(target)}")
    points = _points(design, source, target)
    finite = [(x, y) for x, y in points if x is not None] or [(0, points[0][1])]
    if shape == "weight":
        (x0, y0), (x1, y1) = finite[0], finite[-1]
        stated: Document = {"value": float(f"{(y1 - y0) / (x1 - x0 or 1):.3g}")}
    elif shape == "bands":
        stated = {"bands": [[-np.inf, points[0][1]], *map(list, points[1:])]}
    else:
        low = min(_span(design, source)[0], finite[0][0] - 1)
        stated = {"curve": [[low if x is None else x, y] for x, y in points]}
    return edits.weight_keys(design, source, target, stated)


def with_heights(net: Network, source: str, target: str, points: Points) -> Network | None:
    """The network with these heights on the curve's own knots; None if it would have to be compiled again."""
    curve = _found(net, source, target)
    if curve.knots is None or curve.stated.tie or len(curve.knots) != len(points):
        return None
    given = net.given.copy()
    given[curve.numbers.params] = differences([y for _, y in points], curve.anchor)
    return net.revalued(given)


def _found(net: Network, source: str, target: str) -> Curve:
    for curve in net.graph.lowered.curves:
        if (curve.source, curve.target) == (source, target):
            return curve
    raise refusal(f"there is no curve from {quoted(source)} to {quoted(target)}")


def _points(design: Design, source: str, target: str) -> Points:
    """Of a curve; or on the straight line of a weight."""
    edge = design.graph.edges[source, target]
    if "points" in edge:
        return [(_plain(x) if np.isfinite(x) else None, _plain(y)) for x, y in edge["points"]]
    low, high = _span(design, source)
    knots = _found(design.network, source, target).knots if "shape" in edge else None
    if knots is None:
        knots = np.linspace(low, high, _NEW_POINTS).round(-math.floor(math.log10((high - low) / 10)))
    return [(_plain(x), _plain(float(f"{edge.get('weight', 0) * x:.3g}"))) for x in knots.tolist()]


def _plain(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _span(design: Design, source: str) -> tuple[float, float]:
    """The values that a node takes."""
    for control in design.survey.controls:
        if control.name == source and not control.words:
            return control.low, control.high
    seen = _seen(design, source)
    seen = seen[np.isfinite(seen)]
    return (float(seen.min()), float(seen.max())) if len(seen) and np.ptp(seen) else (0.0, 1.0)


def _zeroed(design: Design) -> Network:
    """With 0 for each weight that is not set, so that the rows can be shown from the start."""
    net = design.survey.runnable or design.network
    return net.revalued(np.nan_to_num(net.values))


def _seen(design: Design, name: str) -> Floats:
    """[training row]: a node's values."""
    data = design.survey.splits.get("train")
    if data is None:
        return np.zeros(0)
    return np.asarray(_zeroed(design).run(data.matrix, np.array([design.network.graph.index[name]]))[0])


def _partial_residuals(design: Design, curve: Curve, x: Floats) -> list[list[float]]:
    """Where the rows would put the curve, if the rest stayed. Only for an edge into a linear or sigmoid output.

    A yes or no says little alone, so those rows are taken in groups, by their log odds.
    """
    net, data = _zeroed(design), design.survey.splits.get("train")
    node, drawn = net.graph.index[curve.target], design.graph.nodes[curve.target]
    is_plain = drawn["activation"] in ("linear", "sigmoid") and drawn["combine"] == "sum"
    if data is None or node not in net.encoding.scored or not is_plain:
        return []
    center, spread = net.scales[:, node]
    actual = (data.targets[list(net.encoding.scored).index(node)] - center) / spread
    predicted = (_seen(design, curve.target) - center) / spread
    height = np.zeros_like(x) if curve.knots is None else curve.at(net.values, x)
    columns = np.array([x, height, actual, predicted, data.weight])
    columns = columns[:, np.isfinite(columns).all(axis=0) & (data.weight > 0)]
    if drawn["activation"] == "linear":
        x, height, actual, predicted, _ = columns[:, thinned(columns[4], _MOST_DOTS)[0]]
        return list(np.transpose([x, height + actual - predicted]).tolist())
    cuts = np.quantile(columns[0], np.linspace(0, 1, _GROUPS + 1)[1:-1]) if columns.size else []
    group, dots = np.searchsorted(cuts, columns[0]), []
    for rows in (columns[:, group == each] for each in np.unique(group)):
        at, height, *shares = np.average(rows[:4], axis=1, weights=rows[4])
        # Half a row of each answer keeps the odds finite.
        share = (np.clip(shares, 0, 1) * rows.shape[1] + 0.5) / (rows.shape[1] + 1)
        odds = np.log(share / (1 - share))
        dots.append([float(at), float(height + odds[0] - odds[1])])
    return dots
