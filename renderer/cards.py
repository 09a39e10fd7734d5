"""What each node, or folded box of nodes, says and looks like."""

import heapq
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import networkx as nx

from renderer.folding import Fold
from renderer.formulas import Term, has_weights, typeset
from renderer.heatmap import HeatMap, heat_map
from renderer.insets import Inset
from renderer.text import Line, brief, change, count, listing, number, percent, wrap
from renderer.themes import Theme
from renderer.views import Attributes, View, finite, largest

TITLE, DETAIL = 11, 9
LETTERS = 48
HEAT_MARGIN = 4
_GIVEN_DIGITS = 6
_MOST_PARAMETERS = 12


@dataclass(frozen=True)
class Card:
    """`traits` name the colours on it that the legend must explain."""

    lines: list[Line]
    fill: str
    border: str
    pen: float
    tooltip: str
    heat: HeatMap | None = None
    folded: bool = False
    traits: tuple[str, ...] = ()
    formula: Inset | None = None
    heading: int = 0
    """How many of the lines come before the formula."""

    @property
    def formula_room(self) -> int:
        return round(self.formula.height) + 8 if self.formula else 0

    @property
    def size(self) -> tuple[float, float]:
        width, height = self.heat.size if self.heat else (0, -2 * HEAT_MARGIN)
        formula, height = self.formula.width if self.formula else 0, height + self.formula_room
        return (
            max(24, width, formula, *(line.width for line in self.lines)) + (24 if self.folded else 16),
            height + 2 * HEAT_MARGIN + sum(line.height for line in self.lines) + (20 if self.folded else 10),
        )


def cards(graph: nx.DiGraph, units: nx.DiGraph, view: View, theme: Theme) -> dict[Hashable, Card]:
    order = {node: index for index, node in enumerate(graph)}
    shades = _shades(graph, [unit for unit in units if not isinstance(unit, Fold)], view, theme)
    made = {}
    for unit, about in units.nodes(data=True):
        kind, members = about["kind"], about["members"]
        if isinstance(unit, Fold):
            title, lines = unit.title, _box_lines(graph, unit, members, view, theme)
            tooltip = f"{title}\n{count(len(members), 'node')}: {listing([str(m) for m in members], 12)}"
        else:
            node = graph.nodes[unit]
            title, lines = node.get("label") or unit, list(_node_lines(node, view, theme, unit in shades))
            tooltip = _tooltip(unit, node)
        # A bundle hides its weights, so whatever it feeds shows them.
        bundled = any(len(edge["pairs"]) > 1 for edge in units.pred[unit].values())
        heat = heat_map(graph, members, order, view, theme) if bundled or isinstance(unit, Fold) else None
        if heat:
            lines.append(
                Line(f"{heat.meaning} {heat.scale}" if heat.scale else "wiring", DETAIL, theme.muted)
            )
        is_bold = kind != "input" or view.shade is not None
        lines[:0] = [Line(text, TITLE, theme.ink, is_bold) for text in wrap(title, LETTERS)]
        term = _shared_term([graph.nodes[member] for member in members])
        traits = [*(heat.signs if heat else ()), *(["weighted"] if term and has_weights(term) else ())]
        made[unit] = Card(
            lines,
            fill=shades.get(unit, theme.tint(theme.line, 0.14 if kind == "input" else 0)),
            border={"input": theme.line, "hidden": theme.muted, "output": theme.ink}[kind],
            pen={"input": 0.6, "hidden": 0.9, "output": 1.9}[kind],
            tooltip=tooltip,
            heat=heat,
            folded=isinstance(unit, Fold),
            traits=(*traits, *([view.shade] if view.shade and unit in shades else ())),
            formula=typeset(term, theme) if term else None,
            heading=sum(line.size >= TITLE for line in lines),
        )
    return made


def _shared_term(nodes: list[Attributes]) -> Term | None:
    """The formula or rule of a node, or that of a box whose nodes all have the same."""
    first, *rest = (node.get("formula") or node.get("rule") for node in nodes)
    return first if all(other == first for other in rest) else None


def _shades(graph: nx.DiGraph, names: list[str], view: View, theme: Theme) -> dict[str, str]:
    """Fills for the nodes that have the view's number."""
    if view.shade is None:
        return {}
    amounts = {n: found for n in names if (found := finite(graph.nodes[n].get(view.shade))) is not None}
    if not view.signed:
        peak = largest(amounts.values())
        return {name: theme.tint(theme.accent, 0.45 * amount / peak) for name, amount in amounts.items()}
    # Values come in unrelated units, so each is shaded by itself, and is fully on at 1.
    return {
        name: theme.tint(theme.signed(amount), 0.3 * min(1, abs(amount)))
        for name, amount in amounts.items()
        if graph.nodes[name]["kind"] != "input"
    }


def _node_lines(node: Attributes, view: View, theme: Theme, shaded: bool) -> Iterator[Line]:
    if view.shade and node.get(view.shade) is not None:
        shown = node.get("shown") if view.name == "case" else None
        digits = _GIVEN_DIGITS if node["kind"] == "input" else 3
        text = _amount(node[view.shade], view, digits) if shown is None else shown
        yield Line(wrap(text, LETTERS, 1)[0], TITLE + 1, theme.ink)
    colour = theme.ink if shaded else theme.muted
    facts, scale = _function(node), []
    if view.name not in ("structure", "importance"):
        extra = node.get("extra_digits", 0) if view.name == "case" else 0
        facts += _parameters(node, view.name == "change", lambda value: brief(value, extra))
        scale = _scale(node, with_case=view.name == "case")
    if (words := node.get("levels")) and view.shade is None:
        listed = ", ".join(map(str, words))
        facts.append(listed if len(listed) <= 26 else f"{words[0]} … {words[-1]}")
    joined = " · ".join(facts)
    for fact in [*(facts if len(joined) > 28 else filter(None, [joined])), *scale]:
        yield Line(wrap(fact, LETTERS, 1)[0], DETAIL, colour)
    if view.name not in ("structure", "importance"):
        yield from (Line(text, DETAIL, colour) for text in _in_rows(_named(node, view.name == "change")))
    if view.name == "case" and (part := node.get("contribution")) is not None:
        colour = theme.signed(part) if part else colour
        yield Line(f"contributes {number(part, 2, signed=True)}", DETAIL, colour)


def _box_lines(graph: nx.DiGraph, box: Fold, members: list[str], view: View, theme: Theme) -> list[Line]:
    nodes = [graph.nodes[member] for member in members]
    functions = {tuple(_function(node)) for node in nodes}
    facts = [" · ".join([count(len(members), "node"), *(functions.pop() if len(functions) == 1 else ())])]
    amounts = {
        member: amount
        for member, node in zip(members, nodes, strict=True)
        if view.shade and (amount := finite(node.get(view.shade))) is not None
    }
    if amounts:
        low, high = (_amount(end(amounts.values()), view, 2) for end in (min, max))
        facts.append(f"{view.shade} {low} to {high}")
    lines = [Line(fact, DETAIL, theme.muted) for fact in facts]
    if amounts or box.run is not None:
        # Names give the reader somewhere to look next.
        ranks = amounts or dict(graph.degree(members))
        for member in heapq.nlargest(3, ranks, key=lambda member: abs(ranks[member])):
            name = wrap(graph.nodes[member].get("label") or member, LETTERS // 2, 1)[0]
            lines.append(
                Line(f"{name}: {_amount(amounts[member], view, 2)}" if amounts else name, DETAIL, theme.ink)
            )
    return lines


def _amount(amount: float, view: View, digits: int = 3) -> str:
    return percent(amount) if view.name == "importance" else number(amount, digits)


def _function(node: Attributes) -> list[str]:
    combine, activation = node.get("combine", "sum"), node.get("activation")
    if node.get("rule"):
        return ["soft rule" if node.get("soft") else "rule"]
    if node.get("formula"):
        return [] if activation in (None, "linear") else [f"then {activation}"]
    if combine == "sum":
        return [activation] if activation else []
    return [combine if activation in (None, "linear") else f"{activation} of {combine}"]


def _parameters(node: Attributes, compare: bool, write: Callable[[float], str] = brief) -> list[str]:
    facts = []
    for key in ("threshold", "bias", "width"):
        value, hand = node.get(key), node.get(f"hand_{key}")
        if value is not None:
            is_changed = compare and hand is not None and hand != value
            facts.append(f"{key} {change(node[f'hand_{key}'], value, write) if is_changed else write(value)}")
    return facts


def _named(node: Attributes, compare: bool, digits: int = 4) -> list[str]:
    """The named parameters that a node's formula uses."""

    def write(value: float) -> str:
        return number(value, digits)

    facts = []
    for name, value in (node.get("parameters") or {}).items():
        hand = finite(node.get("hand_parameters", {}).get(name)) if compare else None
        name = wrap(name, LETTERS // 2, 1)[0]
        if finite(value) is None:
            facts.append(f"{name} not set")
        else:
            facts.append(
                f"{name} = {write(value) if hand is None or hand == value else change(hand, value, write)}"
            )
    return facts


def _in_rows(facts: list[str]) -> list[str]:
    rows: list[str] = []
    for fact in facts[:_MOST_PARAMETERS]:
        if rows and len(rows[-1]) + len(fact) <= 32:
            rows[-1] += f", {fact}"
        else:
            rows.append(fact)
    return rows + [f"and {len(facts) - _MOST_PARAMETERS:,} more"] * (len(facts) > _MOST_PARAMETERS)


def _scale(node: Attributes, with_case: bool = False) -> list[str]:
    """How an input's value becomes what its edges see, or how an output's sum becomes its value."""
    if node.get("center") is None or node.get("spread") is None:
        return [f"scale: {node['scaling']}"] if node.get("scaling") else []
    center, spread, signal = node["center"], node["spread"], node.get("signal") if with_case else None
    # The center needs the decimals of the spread.
    digits = 3 + (len(f"{abs(center / spread):.0f}") if abs(center) > abs(spread) else 0)
    shift, size = number(abs(center), min(digits, 12)), number(spread, 4)
    if node["kind"] == "input":
        x = "x" if signal is None else number(node["value"], _GIVEN_DIGITS)
        text = f"{x} {'−' if center > 0 else '+'} {shift}" if center else x
        text = text if spread == 1 else f"({text}) / {size}" if center else f"{text} / {size}"
        return [f"read as {text}" if signal is None else f"{text} = {number(signal)}"]
    text = f"× {size}" * (spread != 1) + f" {'+' if center > 0 else '−'} {shift}" * bool(center)
    return [f"{'then' if signal is None else number(signal, 4)} {text.strip()}"]


def _tooltip(name: str, node: Attributes) -> str:
    facts = [name, node.get("label"), node.get("note"), node["kind"], *_function(node)]
    facts += _parameters(node, compare=True, write=lambda value: number(value, 6))
    facts += [node.get("text"), node.get("definition"), *_named(node, compare=True, digits=6), *_scale(node)]
    if words := node.get("levels"):
        facts.append(f"levels {', '.join(map(str, words))}")
    facts.append(node.get("shown"))
    keys = ("value", "signal", "contribution")
    facts += [f"{key} {number(node[key], 6)}" for key in keys if finite(node.get(key)) is not None]
    if node.get("importance") is not None:
        facts.append(f"importance {percent(node['importance'])}")
    return "\n".join(str(fact) for fact in facts if fact is not None)
