"""What a picture says of formulas, rules, named parameters, curves and empty cells."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.graph.graph import Graph
from netspec.graph.lowering.functions import function_name
from netspec.graph.lowering.records import Condition, Curve
from netspec.graph.lowering.soft_rules import WEIGHT
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.formula import Term, parse
from netspec.spec.schema import Node

Attributes = dict[str, Any]


def stated_activation(graph: Graph, node: int) -> str:
    """As the user wrote it; lowering may have given the node another."""
    overlay, settings = graph.symbols.overlays.get(graph.names[node]), graph.settings(node)
    stated = overlay if overlay and overlay.activation else graph.entry(node).settings
    assert isinstance(settings, Node)
    own = stated.activation if isinstance(stated, Node) else None
    return graph.symbols.activation(settings.model_copy(update={"activation": own}))


def show_constructs(network: Any, model: Model) -> None:
    graph, lowered = model.graph, model.graph.lowered
    conditions, parameters = defaultdict(list), defaultdict(list)
    for condition in lowered.conditions:
        conditions[condition.node].append(condition)
    for numbers in lowered.numbers:
        if numbers.key[0] == "parameters":
            parameters[graph.symbols.names[lowered.owner[numbers.ends[0][1]]]].append(numbers)
    for name, node in network.nodes(data=True):
        settings = graph.settings(graph.index[name])
        if not isinstance(settings, Node):
            continue
        if (own := model.spec.activations.get(node["activation"])) is not None:
            node["definition"] = own
        if settings.text is not None:
            term = parse(settings.text)
            term = _as_trained(term, settings.text, conditions[name], model.values) if settings.soft else term
            node |= {"rule" if settings.rule else "formula": _plainly(term, graph), "text": settings.text}
            node |= {"soft": True} if settings.soft else {}
        if parameters[name]:
            # A parameter that no formula names is kept with some node, which must not show it.
            terms = (term for text in (settings.text, own) if text for term in parse(text).walk())
            named = {term.value for term in terms if term.op == "name"}
            used = [n for n in parameters[name] if named & {n.key[1], n.parameter.tie}]
            node["parameters"] = {n.parameter.tie: float(model.values[n.params[0]]) for n in used}
    for curve in lowered.curves:
        network.edges[curve.source, curve.target].update(_curve(model, curve))
    for source, target, numbers, _ in lowered.empties:
        edge = network.edges[source, target]
        edge["empty"] = float(model.values[numbers.params[0]])
        if "weight" in edge:
            edge["empty"] += edge["weight"] * lowered.fills.get((source, target), 0.0)


def _curve(model: Model, curve: Curve) -> Attributes:
    stated, heights = curve.stated, curve.heights(model.values)
    found = {"shape": curve.kind, "sign": stated.sign, "fixed": stated.fixed or None, "tie": stated.tie}
    points = None
    if curve.knots is not None and not np.isnan(heights).any():
        # Heights are sums of differences, so a 0 may come back as 1e-17.
        heights[abs(heights) < 1e-12 * abs(heights).max()] = 0
        points = [(x, float(f"{y:.12g}")) for x, y in zip(curve.knots.tolist(), heights, strict=True)]
    more = {"points": points, "min": stated.min, "max": stated.max}
    return {key: value for key, value in (found | more).items() if value is not None}


def _plainly(term: Term, graph: Graph) -> Term:
    """With each function under its usual name, and pi as its letter."""
    value = term.value
    if term.op == "call" and value not in graph.symbols.spec.activations:
        value = function_name(term)
    elif term.op == "name" and value == "pi" and value not in graph.symbols.spans:
        value = "\u03c0"
    return term._replace(value=value, args=tuple(_plainly(arg, graph) for arg in term.args))


def _as_trained(rule: Term, text: str, conditions: list[Condition], values: Floats) -> Term:
    """A soft rule with its present cut-offs, and with the weights of its conditions once any has moved."""
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for condition in conditions:
        value = float(values[condition.numbers.params[0]])
        is_moved = condition.field == "weight" or value != condition.numbers.implied
        key = re.sub(r"( #\d+)+$", "", condition.text), condition.field
        found[key].append(value / condition.factor if is_moved else np.nan)
    weighs = any(w != WEIGHT for (_, field), each in found.items() if field == "weight" for w in each)

    def take(term: Term, field: str) -> float:
        waiting = found[" ".join(text[term.start : term.end].split()), field]
        return waiting.pop(0) if waiting else np.nan

    def visit(term: Term) -> Term:
        weight = take(term, "weight")
        shown = within(term, take(term, "cut"))
        return Term("weighted", 0, 0, (shown,), _figure(weight, 2)) if weighs and not isnan(weight) else shown

    def within(term: Term, cut: float) -> Term:
        if term.op == "not":
            return term._replace(args=(within(term.args[0], cut),))
        if term.op in ("and", "or") or (term.op == "call" and function_name(term) == "at_least"):
            return term._replace(args=tuple(map(visit, term.args)))
        if isnan(cut):
            return term
        moved = Term("number", 0, 0, value=_figure(cut, 4))
        is_left = all(part.op != "name" or part.value == "pi" for part in term.args[0].walk())
        return term._replace(args=(moved, term.args[1]) if is_left else (term.args[0], moved))

    return visit(rule)


def _figure(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e12 else f"{value:.{digits}g}"


def carried(network: Any, model: Model, signals: Floats) -> Iterator[tuple[str, str, float]]:
    """What each curve, and each edge from an empty cell, passes on. `signals` are the nodes' values in a case."""
    graph = model.graph
    for curve in graph.lowered.curves:
        if curve.knots is not None and (x := signals[graph.index[curve.source]]) != EMPTY_NUMBER:
            yield curve.source, curve.target, float(curve.at(model.values, x))
    for source, target, *_ in graph.lowered.empties:
        if signals[graph.index[source]] == EMPTY_NUMBER:
            yield source, target, network.edges[source, target]["empty"]
