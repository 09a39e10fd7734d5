"""What each node, or folded box of nodes, says and looks like."""

import heapq
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass

import networkx as nx

from renderer.formulas import Term, has_weights, typeset
from renderer.heatmap import HeatMap, heat_map
from renderer.insets import Inset
from renderer.text import (
    Line,
    balanced,
    brief,
    change,
    count,
    listing,
    number,
    percent,
    printable,
    shortened,
    wrap,
)
from renderer.themes import Theme
from renderer.units import Fold, about_unit, class_colours, is_rest, title
from renderer.views import Attributes, View, finite, largest
from renderer.word_plots import member_name

TITLE, DETAIL = 11, 9
LETTERS, TERM_LETTERS = 48, 22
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
    summary = units.graph.get("summary")
    wholes = {unit: about_unit(graph, unit) for unit in units}
    shades = _shades(wholes, view, theme)
    made = {}
    for unit, about in units.nodes(data=True):
        kind, members, name = about["kind"], about["members"], title(graph, unit)
        is_plain = summary == "hierarchy" or (summary and (kind != "hidden" or not isinstance(unit, Fold)))
        if isinstance(unit, Fold):
            tooltip = f"{name}\n{count(len(members), 'node')}: {listing([str(m) for m in members], 12)}"
            lines = (
                _group_lines(graph, units, unit, view, theme)
                if is_plain
                else _box_lines(graph, unit, members, view, theme)
            )
        else:
            node = graph.nodes[unit]
            lines, tooltip = list(_node_lines(node, view, theme, unit in shades)), _tooltip(unit, node)
            if summary == "hierarchy" and kind == "hidden":
                lines = [line for line in lines if line.size > DETAIL]
        lines += _source_lines(graph, about, theme.ink if unit in shades else theme.muted)
        if reads := about.get("reads"):
            tooltip += f"\nreads {listing([title(graph, source) for source in reads], 200)}"
        # A bundle hides its weights, so whatever it feeds shows them.
        bundled = isinstance(unit, Fold) or any(len(edge["pairs"]) > 1 for edge in units.pred[unit].values())
        heat = heat_map(graph, members, order, view, theme) if bundled and not summary else None
        if heat:
            lines.append(
                Line(f"{heat.meaning} {heat.scale}" if heat.scale else "wiring", DETAIL, theme.muted)
            )
        is_bold = kind != "input" or view.shade is not None
        is_chosen = graph.nodes[members[0]].get("chosen")
        if summary == "hierarchy":
            is_bold = bool(is_chosen) or kind == "output"
        heading = balanced(name, TERM_LETTERS, 6) if summary == "hierarchy" else wrap(name, LETTERS)
        lines[:0] = [Line(text, TITLE, theme.ink, is_bold) for text in heading]
        term = _shared_term([graph.nodes[member] for member in members])
        traits = [*(heat.signs if heat else ()), *(["weighted"] if term and has_weights(term) else ())]
        made[unit] = Card(
            lines,
            fill=shades.get(unit, theme.tint(theme.line, 0.14 if kind == "input" else 0)),
            border=theme.accent
            if is_chosen
            else {"input": theme.line, "hidden": theme.muted, "output": theme.ink}[kind],
            pen=2.4 if is_chosen else {"input": 0.6, "hidden": 0.9, "output": 1.9}[kind],
            tooltip=tooltip,
            heat=heat,
            folded=isinstance(unit, Fold) and not (is_plain and unit.run is None),
            traits=(*traits, *([view.shade] if view.shade and unit in shades else ())),
            formula=typeset(term, theme) if term else None,
            heading=sum(line.size >= TITLE for line in lines),
        )
    return made


def _shared_term(nodes: list[Attributes]) -> Term | None:
    """The formula or rule of a node, or that of a box whose nodes all have the same."""
    first, *rest = (node.get("formula") or node.get("rule") for node in nodes)
    return first if all(other == first for other in rest) else None


def _shades(wholes: Mapping[Hashable, Attributes], view: View, theme: Theme) -> dict[Hashable, str]:
    """Fills for the nodes and groups that have the view's number."""
    if view.shade is None:
        return {}
    amounts = {
        n: found for n, about in wholes.items() if (found := finite(about.get(view.shade))) is not None
    }
    if not view.signed:
        peak = largest(amounts.values())
        return {name: theme.tint(theme.accent, 0.45 * amount / peak) for name, amount in amounts.items()}
    # Values come in unrelated units, so each is shaded by itself, and is fully on at 1.
    return {
        name: theme.tint(theme.signed(amount), 0.3 * min(1, abs(amount)))
        for name, amount in amounts.items()
        if wholes[name].get("kind") != "input"
    }


def _node_lines(node: Attributes, view: View, theme: Theme, shaded: bool) -> Iterator[Line]:
    if view.shade and node.get(view.shade) is not None:
        shown = node.get("shown") if view.name == "case" else None
        digits = _GIVEN_DIGITS if node["kind"] == "input" else 3
        text = _amount(node[view.shade], view, digits) if shown is None else shown
        yield Line(shortened(text, LETTERS), TITLE + 1, theme.ink)
    colour = theme.ink if shaded else theme.muted
    facts, scale = _function(node), []
    if view.name not in ("structure", "importance"):
        extra = node.get("extra_digits", 0) if view.name == "case" else 0
        facts += _parameters(node, view.name == "change", lambda value: brief(value, extra))
        scale = _scale(node, with_case=view.name == "case")
    if node.get("held") is not None:
        facts, scale = [f"held at {brief(node['held'])}"], []
    elif (start := node.get("start")) is not None and view.name != "importance":
        scale.append(f"starts at {start if isinstance(start, str) else brief(start)}")
    if (words := node.get("levels")) and view.shade is None:
        listed = ", ".join(map(str, words))
        facts.append(listed if len(listed) <= 26 else f"{words[0]} … {words[-1]}")
    joined = " · ".join(facts)
    for fact in [*(facts if len(joined) > 28 else filter(None, [joined])), *scale]:
        yield Line(shortened(fact, LETTERS), DETAIL, colour)
    if view.name not in ("structure", "importance"):
        yield from (Line(text, DETAIL, colour) for text in _in_rows(_named(node, view.name == "change")))
    if view.name == "case" and (part := node.get("contribution")) is not None:
        colour = theme.signed(part) if part else colour
        yield Line(f"contributes {number(part, 2, signed=True)}", DETAIL, colour)


def _box_lines(graph: nx.DiGraph, box: Fold, members: list[str], view: View, theme: Theme) -> list[Line]:
    nodes = [graph.nodes[member] for member in members]
    functions = {tuple(_function(node)) for node in nodes}
    facts = [" · ".join([count(len(members), "node"), *(functions.pop() if len(functions) == 1 else ())])]
    if (whole := about_unit(graph, box).get(view.shade or "")) is not None:
        return [Line(_amount(whole, view), TITLE + 1, theme.ink), Line(facts[0], DETAIL, theme.ink)]
    amounts = {
        member: amount
        for member, node in zip(members, nodes, strict=True)
        if view.shade and (amount := finite(node.get(view.shade))) is not None
    }
    if amounts:
        low, high = (_amount(end(amounts.values()), view, 2) for end in (min, max))
        facts.append(f"{view.shade} {low} to {high}")
    lines = [Line(fact, DETAIL, theme.muted) for fact in facts[is_rest(box) :]]  # its title has the count
    if (amounts and box.title not in graph.graph.get("groups", {})) or box.run is not None:
        # Names give the reader somewhere to look next.
        ranks = amounts or dict(graph.degree(members))
        for member in heapq.nlargest(3, ranks, key=lambda member: abs(ranks[member])):
            name = shortened(graph.nodes[member].get("label") or member, LETTERS // 2)
            lines.append(
                Line(f"{name}: {_amount(amounts[member], view, 2)}" if amounts else name, DETAIL, theme.ink)
            )
    return lines


def _group_lines(graph: nx.DiGraph, units: nx.DiGraph, box: Fold, view: View, theme: Theme) -> list[Line]:
    """In a summary a group says little more than its name."""
    members = units.nodes[box]["members"]
    if box.run is not None:
        names = dict.fromkeys(str(graph.nodes[node].get("group") or title(graph, node)) for node in members)
        return [Line(text, DETAIL, theme.muted) for text in wrap(", ".join(names), TERM_LETTERS, 2)]
    if (amount := about_unit(graph, box).get(view.shade or "")) is not None:
        return [Line(_amount(amount, view), TITLE + 1, theme.ink)]
    values = {node: finite(graph.nodes[node].get("value")) for node in members if view.name == "case"}
    if colours := class_colours(units, box, theme):
        said = {node: f": {number(value)}" for node, value in values.items() if value is not None}
        return [
            Line(
                f"● {shortened(member_name(graph, n), LETTERS // 2)}{said.get(n, '')}",
                DETAIL + 1,
                colours[n],
            )
            for n in members
        ]
    if not (known := {node: value for node, value in values.items() if value is not None}):
        return []
    if units.nodes[box]["kind"] != "hidden" and 0 <= min(known.values()) < max(known.values()) <= 1:
        return [
            Line(
                shortened(member_name(graph, max(known, key=known.__getitem__)), LETTERS),
                TITLE + 1,
                theme.ink,
            )
        ]
    return [Line(f"{number(min(known.values()), 2)} to {number(max(known.values()), 2)}", DETAIL, theme.ink)]


def _source_lines(graph: nx.DiGraph, about: Attributes, colour: str) -> list[Line]:
    """The sources that have no edge in the picture."""
    names = [title(graph, source) for source in about.get("reads", ())]
    omitted, farther = graph.nodes[about["members"][0]].get("omitted", (0, []))
    names, texts = list(dict.fromkeys([*names, *farther])), list(about.get("says", ()))
    if names:
        choices = (
            ", ".join(names[:most]) + f" +{len(names) - most:,}" * (len(names) > most) for most in (3, 2, 1)
        )
        fitting = (text for text in map(printable, choices) if len(text) <= TERM_LETTERS)
        texts.append(next(fitting, count(len(names), "input")))
    if omitted:
        texts.append(f"via {count(omitted, 'more node')}")
    return [Line(text, DETAIL, colour) for text in texts]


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
        name = shortened(name, LETTERS // 2)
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
