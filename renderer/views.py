"""The views: which number each one reads from an edge and from a node."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from renderer.errors import RenderError

Attributes = Mapping[str, Any]
Pair = tuple[str, str]
USUAL_DEVIATION = 12**-0.5
"""Where a node has no `deviation`, it is taken to vary evenly over a range of 1."""


@dataclass(frozen=True)
class View:
    """`measure` takes an edge's attributes, the graph and the edge. `shade` names a node's number."""

    name: str
    meaning: str
    measure: Callable[[Attributes, nx.DiGraph, Pair], float | None]
    shade: str | None = None
    signed: bool = True

    def amount(self, graph: nx.DiGraph, pair: Pair) -> float | None:
        """The edge's number in this view, if it has a finite one."""
        return finite(self.measure(graph.get_edge_data(*pair), graph, pair))

    def effect(self, graph: nx.DiGraph, pair: Pair) -> float | None:
        """The edge's amount, free of the units at its two ends, so that edges can be compared."""
        amount, edge = self.amount(graph, pair), graph.get_edge_data(*pair)
        if edge.get("points") and self.name not in ("structure", "importance"):
            size = _curve_effect(edge, self.name, amount)
            return None if size is None else finite(size / unit(graph.nodes[pair[1]]))
        if amount is None or self.name == "importance":
            return amount
        source, target = (graph.nodes[end] for end in pair)
        if target.get("combine") == "distance":  # its weights are a center, in the units of the sources
            spread = math.copysign(source.get("deviation", USUAL_DEVIATION), amount)
            return finite((spread if self.name == "weights" else amount) / (target.get("width") or 1))
        if self.name != "case":
            return finite(amount * leverage(source, target))
        # A value far from 0, such as a year, is mostly an offset that the bias takes back.
        weight = edge.get("weight") or 0.0
        if source.get("mean") is not None:
            return finite((amount - weight * source["mean"]) / unit(target))
        most = abs(weight) * source.get("deviation", math.inf) / USUAL_DEVIATION
        return finite(math.copysign(min(abs(amount), most), amount) / unit(target))

    def ranking(self, graph: nx.DiGraph) -> str:
        """What `effect` is called."""
        has_spreads = self.shade is None and any(
            found is not None for _, found in graph.nodes(data="deviation")
        )
        return f"{self.meaning} × spread" if has_spreads else self.meaning


def curve_points(edge: Attributes, key: str = "points") -> list[tuple[float, float]]:
    """With the 0 that bands give below their first cut point."""
    starts_at_0 = edge["shape"] == "bands" and edge[key][0][0] > -math.inf
    return [(-math.inf, 0.0)] * starts_at_0 + list(edge[key])


def _curve_effect(edge: Attributes, view: str, amount: float | None) -> float | None:
    """How much its heights vary, or have changed; in a case, how far it is from their mean."""
    xs, heights = np.array(curve_points(edge), float).T
    if view == "case":
        return None if amount is None else math.copysign(amount - heights.mean(), amount)
    if view != "change":
        return math.copysign(float(heights.std()), heights[-1] - heights[0])
    if not edge.get("hand_points"):
        return None
    earlier = np.array(curve_points(edge, "hand_points"), float).T
    before = earlier[1] if np.array_equal(earlier[0], xs) else np.interp(xs, *earlier)
    return float(np.abs(heights - before).mean())


def unit(node: Attributes) -> float:
    """A typical step of a node's sum. A linear node may be in the data's units, which have any size."""
    return float(node.get("deviation") or 1) if node.get("activation") == "linear" else 1.0


def leverage(source: Attributes, target: Attributes) -> float:
    """The effect of a weight of 1."""
    return float(source.get("deviation", USUAL_DEVIATION)) / unit(target)


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def largest(amounts: Iterable[float | None]) -> float:
    """The size against which to scale these amounts; never 0."""
    return max((abs(amount) for amount in amounts if amount is not None), default=0.0) or 1.0


def _term(edge: Attributes, graph: nx.DiGraph, pair: Pair) -> float | None:
    if edge.get("term") is not None:
        return float(edge["term"])
    source, target = (graph.nodes[end] for end in pair)
    weight, signal = edge.get("weight"), source.get("signal", source.get("value"))
    if weight is None or signal is None:
        return None
    return float(signal - weight if target.get("combine") == "distance" else signal * weight)


def _change(edge: Attributes, *_: object) -> float | None:
    weight, hand = edge.get("weight"), edge.get("hand")
    return None if weight is None or hand is None else float(weight - hand)


VIEWS = {
    view.name: view
    for view in (
        View("structure", "connection", lambda *_: None),
        View("weights", "weight", lambda edge, *_: edge.get("weight")),
        View("case", "weight × value", _term, shade="value"),
        View("change", "change", _change),
        View("importance", "importance", lambda edge, *_: edge.get("importance"), "importance", signed=False),
    )
}
_NEEDS = {
    "case": (["value"], "a value for each input; give a case"),
    "change": (
        ["hand", "hand_bias", "hand_threshold", "hand_points", "hand_parameters"],
        "hand weights to compare with; draw the weights",
    ),
    "importance": (["importance"], "importances; compute them from data, or draw the weights"),
}


def choose_view(graph: nx.DiGraph, name: str) -> View:
    def on_nodes(key: str) -> bool:
        return any(value is not None for _, value in graph.nodes(data=key))

    def has(key: str) -> bool:
        edges = (edge for _, targets in graph.adjacency() for edge in filter(None, targets.values()))
        return on_nodes(key) or any(edge.get(key) is not None for edge in edges)

    if name == "auto":
        has_numbers = any(map(has, ("weight", "points", "parameters")))
        name = "case" if on_nodes("value") else "weights" if has_numbers else "structure"
    elif name in _NEEDS and not any(map(has, _NEEDS[name][0])):
        raise RenderError(f"the {name} view needs {_NEEDS[name][1]}")
    return VIEWS[name]
