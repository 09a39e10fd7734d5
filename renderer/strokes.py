"""What each edge, or bundle of edges, says and looks like."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import networkx as nx

from renderer.text import Line, brief, change, count, number, percent, wrap
from renderer.themes import Theme
from renderer.views import Attributes, Pair, View, largest

Link = tuple[Hashable, Hashable]
LABEL = 9
# Lines get thinner as more than this many share the picture.
ROOMY = 12


@dataclass(frozen=True)
class Stroke:
    """`traits` are the edge's SVG classes. They also choose its line style and its entries in the legend."""

    colour: str
    pen: float
    traits: tuple[str, ...] = ()
    opacity: float = 1
    strength: float = 0
    label: Line | None = None
    tooltip: str = ""


def strokes(graph: nx.DiGraph, units: nx.DiGraph, view: View, theme: Theme) -> dict[Link, Stroke]:
    """Weakest first, so that the strong edges are painted on top."""
    pairs = {(source, target): found for source, target, found in units.edges(data="pairs")}
    amounts = {link: view.amount(graph, found[0]) for link, found in pairs.items() if len(found) == 1}
    peak = largest(view.effect(graph, pair) for pair in graph.edges) if amounts else 1.0
    widest = largest(map(len, pairs.values()))
    made = {}
    for link, found in pairs.items():
        if link in amounts:
            stroke = _single(graph, found[0], amounts[link], peak, view, theme)
            stroke = replace(stroke, pen=stroke.pen * min(1, max(0.72, (ROOMY / len(amounts)) ** 0.3)))
        else:
            share = math.sqrt(len(found) / widest)
            label = Line(count(len(found), "edge"), LABEL, theme.muted)
            tooltip = f"{label.text}, such as {found[0][0]} → {found[0][1]}"
            pen = 1 + share * min(8, math.sqrt(widest))
            stroke = Stroke(theme.line, pen, ("bundle",), 0.45, share, label, tooltip)
        made[link] = stroke
    return dict(sorted(made.items(), key=lambda entry: ("bundle" not in entry[1].traits, entry[1].strength)))


def _single(
    graph: nx.DiGraph, pair: Pair, amount: float | None, peak: float, view: View, theme: Theme
) -> Stroke:
    edge = graph.edges[pair]
    weight, bounds, tie = edge.get("weight"), _bounds(edge), edge.get("tie")
    mask = edge.get("role") == "mask"
    holds = {
        "positive": view.signed and (amount or 0) > 0,
        "negative": view.signed and (amount or 0) < 0,
        "important": not view.signed and amount is not None,
        "learned": view.name == "change" and weight is not None and edge.get("hand") is None,
        "unset": view.name != "structure" and weight is None and not mask,
        "fixed": edge.get("fixed"),
        "bounded": bounds,
        "tied": tie is not None,
        "mask": mask,
    }
    colour = theme.line if not amount else theme.signed(amount) if view.signed else theme.accent
    words = [_reading(edge, amount, view, graph.nodes[pair[1]].get("extra_digits", 0))]
    if view.shade is None:
        words += [bounds and f"({bounds})", "" if tie is None else f"[{wrap(tie, 20, 1)[0]}]"]
    text = " ".join(filter(None, words))
    facts = [f"{pair[0]} → {pair[1]}", "mask" if mask else "weight not set" if weight is None else ""]
    numbers = {"weight": weight, "by hand": edge.get("hand")}
    numbers["carries"] = amount if view.name == "case" else None
    facts += [f"{key} {number(value, 6)}" for key, value in numbers.items() if value is not None]
    facts += [f"importance {percent(edge['importance'])}"] if edge.get("importance") is not None else []
    facts += ["fixed" if edge.get("fixed") else "", bounds, "" if tie is None else f"tied as {tie}"]
    strength = abs(view.effect(graph, pair) or 0) / peak
    return Stroke(
        colour,
        pen=1 if amount is None else 0.6 + 3.2 * strength,
        traits=tuple(trait for trait, held in holds.items() if held),
        strength=strength,
        label=Line(text, LABEL, colour if amount else theme.muted) if text else None,
        tooltip="\n".join(filter(None, facts)),
    )


def _reading(edge: Attributes, amount: float | None, view: View, extra: int) -> str:
    """The number on an edge. What it carries in a case has `extra` digits."""
    weight = edge.get("weight")
    if view.name in ("weights", "change") and weight is not None:
        return change(edge["hand"], weight) if view.name == "change" and amount else brief(weight)
    return "" if amount is None else brief(amount, extra) if view.signed else percent(amount)


def _bounds(edge: Attributes) -> str:
    low, high = (
        bound if (bound := edge.get(key)) is not None and math.isfinite(bound) else None
        for key in ("min", "max")
    )
    if low is not None and high is not None:
        return f"{brief(low)} to {brief(high)}"
    return f"≥ {brief(low)}" if low is not None else f"≤ {brief(high)}" if high is not None else ""
