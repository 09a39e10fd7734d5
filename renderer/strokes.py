"""What each edge, or bundle of edges, says and looks like."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise

import networkx as nx

from renderer.curves import overlaid, plot
from renderer.insets import Inset
from renderer.text import Line, brief, change, count, listing, number, percent, shortened
from renderer.themes import Theme
from renderer.units import Fold, class_colours, is_rest, strength, title
from renderer.views import Attributes, Pair, View, curve_points, finite, largest
from renderer.word_plots import word_plot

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
    plot: Inset | None = None


def strokes(graph: nx.DiGraph, units: nx.DiGraph, view: View, theme: Theme) -> dict[Link, Stroke]:
    """Weakest first, so that the strong edges are painted on top."""
    pairs = {(source, target): found for source, target, found in units.edges(data="pairs")}
    amounts = {link: view.amount(graph, found[0]) for link, found in pairs.items() if len(found) == 1}
    peak = largest(view.effect(graph, pair) for pair in graph.edges) if amounts else 1.0
    widest = largest(map(len, pairs.values()))
    sizes = {link: strength(graph, found, view) for link, found in pairs.items() if "summary" in units.graph}
    if sizes:
        # In an additive model, only what enters the outputs is in the same units.
        is_additive = units.graph["summary"] == "additive"
        compared = [link for link in sizes if not is_additive or units.nodes[link[1]]["kind"] == "output"]
        peak = largest(sizes[link] for link in compared if not is_rest(link[0]))
    made = {}
    for link, found in pairs.items():
        if via := units.edges[link].get("via"):
            stroke = Stroke(theme.muted, 1.2, ("indirect",), tooltip="via " + " → ".join(via))
        elif link in amounts:
            stroke = _single(graph, found[0], amounts[link], peak, view, theme)
            if graph.edges[found[0]].get("shape"):
                stroke = _curved(stroke, graph, found[0], view, theme)
            stroke = replace(stroke, pen=stroke.pen * min(1, max(0.72, (ROOMY / len(amounts)) ** 0.3)))
        elif sizes and not is_rest(link[0]):
            stroke = _link(graph, units, link, min(sizes[link] / peak, 1), view, theme)
        else:
            share = math.sqrt(len(found) / widest)
            label = Line(count(len(found), "edge"), LABEL, theme.muted)
            tooltip = f"{label.text}, such as {found[0][0]} → {found[0][1]}"
            pen = 1 + share * min(8, math.sqrt(widest))
            stroke = Stroke(theme.line, pen, ("bundle",), 0.45, share, label, tooltip)
        made[link] = stroke
    return dict(sorted(made.items(), key=lambda entry: ("bundle" not in entry[1].traits, entry[1].strength)))


def _link(graph: nx.DiGraph, units: nx.DiGraph, link: Link, share: float, view: View, theme: Theme) -> Stroke:
    """In a summary, the edges between two units are one line, as thick as they are strong together."""
    pairs, colours = units.edges[link]["pairs"], class_colours(units, link[1], theme)
    edges, inset, traits = [graph.edges[pair] for pair in pairs], None, ["link"] * bool(share and view.signed)
    is_plotted = units.graph["summary"] == "additive" and view.name in ("weights", "case", "change")
    if is_plotted and units.nodes[link[0]]["kind"] == "input" and (colours or not isinstance(link[1], Fold)):
        if not isinstance(link[0], Fold) and all(
            edge.get("points") and edge["shape"] == "curve" for edge in edges
        ):
            curves = {colours[to]: graph.edges[link[0], to] for _, to in pairs}
            inset = overlaid(curves, graph.nodes[link[0]], view, theme)
            traits.append("curve")
        else:
            inset = word_plot(graph, pairs, colours, view, theme)
    is_important = bool(share) and not view.signed
    ends = " → ".join(title(graph, end) for end in link)
    amounts = [
        f"{s} → {t}: {number(x, 6)}"
        for s, t in pairs[:24]
        if inset and (x := view.amount(graph, (s, t))) is not None
    ]
    return Stroke(
        theme.accent if is_important else theme.line,
        0.6 + 2.6 * share if share else 1,
        (*traits, *["important"] * is_important),
        strength=share,
        tooltip="\n".join([ends, count(len(pairs), "edge"), *amounts]),
        plot=inset,
    )


def _single(
    graph: nx.DiGraph, pair: Pair, amount: float | None, peak: float, view: View, theme: Theme
) -> Stroke:
    edge = graph.edges[pair]
    weight, bounds, tie = edge.get("weight"), _bounds(edge), edge.get("tie")
    mask, implied = edge.get("role") == "mask", edge.get("role") == "formula"
    is_unset = weight is None and edge.get("term") is None and not (mask or implied or edge.get("points"))
    holds = {
        "positive": view.signed and (amount or 0) > 0,
        "negative": view.signed and (amount or 0) < 0,
        "important": not view.signed and amount is not None,
        "learned": view.name == "change" and weight is not None and edge.get("hand") is None,
        "unset": view.name != "structure" and is_unset,
        "fixed": edge.get("fixed"),
        "bounded": bounds,
        "tied": tie is not None,
        "mask": mask,
        "implied": implied and _has_text(graph.nodes[pair[1]]),
        "unweighted": implied and not _has_text(graph.nodes[pair[1]]),
    }
    colour = theme.line if not amount else theme.signed(amount) if view.signed else theme.accent
    colour = implied_colour(theme) if implied and not amount else colour
    words = [_reading(edge, amount, view, graph.nodes[pair[1]].get("extra_digits", 0))]
    if view.shade is None:
        words += [bounds and f"({bounds})", "" if tie is None else f"[{shortened(tie, 20)}]"]
    empty = finite(edge.get("empty"))
    if empty is not None and view.name in ("weights", "change"):
        words.append(f"{'· ' * any(words)}empty {brief(empty)}")
    text = " ".join(filter(None, words))
    facts = [
        f"{pair[0]} → {pair[1]}",
        "mask" if mask else "named in its formula or rule" * bool(holds["implied"]),
    ]
    facts.append("used with no weight" * bool(holds["unweighted"]))
    facts.append(edge.get("shape") or "weight not set" * is_unset)
    numbers = {"weight": weight, "by hand": edge.get("hand"), "empty": empty}
    numbers["carries"] = amount if view.name == "case" else None
    facts += [f"{key} {number(value, 6)}" for key, value in numbers.items() if value is not None]
    facts += [f"importance {percent(edge['importance'])}"] if edge.get("importance") is not None else []
    facts += ["fixed" if edge.get("fixed") else "", bounds, "" if tie is None else f"tied as {tie}"]
    strength = min(abs(view.effect(graph, pair) or 0) / peak, 1)
    return Stroke(
        colour,
        pen=1 if amount is None else 0.6 + 3.2 * strength,
        traits=tuple(trait for trait, held in holds.items() if held),
        strength=strength,
        label=Line(text, LABEL, colour if amount else theme.muted) if text else None,
        tooltip="\n".join(filter(None, facts)),
    )


def _has_text(node: Attributes) -> bool:
    return bool(node.get("formula") or node.get("rule"))


def implied_colour(theme: Theme) -> str:
    return theme.tint(theme.keyword, 0.55)


def _curved(stroke: Stroke, graph: nx.DiGraph, pair: Pair, view: View, theme: Theme) -> Stroke:
    """An edge that is a curve or bands has a plot, or else says what is known of it."""
    edge, said = graph.edges[pair], stroke.label.text if stroke.label else ""
    points, sign = edge.get("points"), {"+": 1, "-": -1}.get(edge.get("sign"), 0)
    trend = {1: "↗ rising ", -1: "↘ falling ", 0: ""}[sign]
    if not points or view.name == "structure":
        colour = theme.signed(sign) if sign and view.name == "weights" else theme.muted
        label = Line(" · ".join(filter(None, [trend + edge["shape"], said])), LABEL, colour)
        return replace(stroke, label=label)
    colour, traits = stroke.colour, (*stroke.traits, edge["shape"])
    if view.name == "weights":
        steps = {math.copysign(1, b - a) for (_, a), (_, b) in pairwise(curve_points(edge)) if a != b}
        way = steps.pop() if len(steps) == 1 else 0
        colour = theme.signed(way) if way else theme.muted
        traits += ("rising",) if way > 0 else ("falling",) if way else ()
    elif view.name == "change" and edge.get("hand_points", points) != points:
        traits += ("reshaped",)
    caption = " · ".join(filter(None, [trend.strip() if view.shade is None else "", said]))
    caption = f"gives {caption}" if view.name == "case" and caption else caption
    ink = theme.muted if colour == theme.line else colour
    listed = [f"{number(x, 6)}: {number(height, 6)}" for x, height in points]
    return replace(
        stroke,
        colour=colour,
        pen=0.6 + 3.2 * stroke.strength if stroke.strength else stroke.pen,
        traits=traits,
        label=None,
        plot=plot(edge, graph.nodes[pair[0]], ink, view, theme, caption),
        tooltip=f"{stroke.tooltip}\n{listing(listed, 24)}",
    )


def _reading(edge: Attributes, amount: float | None, view: View, extra: int) -> str:
    """The number on an edge. What it carries in a case has `extra` digits."""
    weight = edge.get("weight")
    if view.name in ("weights", "change") and weight is not None:
        return change(edge["hand"], weight) if view.name == "change" and amount else brief(weight)
    return "" if amount is None else brief(amount, extra) if view.signed else percent(amount)


def _bounds(edge: Attributes) -> str:
    low, high = finite(edge.get("min")), finite(edge.get("max"))
    if low is not None and high is not None:
        return f"{brief(low)} to {brief(high)}"
    return f"≥ {brief(low)}" if low is not None else f"≤ {brief(high)}" if high is not None else ""
