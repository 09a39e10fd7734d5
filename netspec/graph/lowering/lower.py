"""Lowers all of a spec's constructs, in the order of their names, so that the order of declaration changes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from netspec.errors import Key, Problem, quoted
from netspec.graph.connections import Connections
from netspec.graph.lowering.activations import fused
from netspec.graph.lowering.builder import Builder, Linear, value_of
from netspec.graph.lowering.edges import lower_edges
from netspec.graph.lowering.exposure import lower_exposures
from netspec.graph.lowering.formulas import Formulas
from netspec.graph.lowering.functions import function_name
from netspec.graph.lowering.loops import add_state, read_states, refuse_long_history
from netspec.graph.lowering.records import BIAS, Lowered
from netspec.graph.lowering.scope import Scope
from netspec.graph.lowering.soft_rules import SoftRule
from netspec.graph.symbols import SymbolTable
from netspec.spec.columns import Input, keeps_empty_numbers
from netspec.spec.formula import FormulaError, parse
from netspec.spec.names import possible_groups
from netspec.spec.schema import Node
from netspec.spec.values import LOWERED_KEYS


def lower(symbols: SymbolTable, connections: Connections) -> Lowered:
    """Appends the generated nodes to `symbols`, and rewires `connections`."""
    if not _has_constructs(symbols, connections) or len(symbols.names) == symbols.inputs:
        return Lowered()
    builder = Builder(symbols)
    formulas, lowered = Formulas(Scope(builder)), builder.lowered
    members = {
        node: (e.labels, label)
        for e in symbols.entries
        for node, label in zip(e.nodes, e.labels or (), strict=False)
    }
    nodes = sorted(
        set(range(symbols.inputs, len(symbols.names))) - set(symbols.dead), key=symbols.names.__getitem__
    )
    for name, text in symbols.spec.activations.items():  # also those that no node uses
        with _reporting(symbols, f"activation {quoted(name)}", text, ("activations", name)):
            parse(text)
        if symbols.spec.loops and (op := fused(name, text)):
            symbols.composites[name] = op
    if (loops := symbols.spec.loops) and not loops.tolerance:
        refuse_long_history(loops.steps, len(nodes), ("loops", "steps"))
    entered = set(connections.target.tolist())
    for node in nodes:
        builder.owner = node
        labels, label = members.get(node, ([], ""))
        with formulas.scope.member(labels or [], label):
            _lower_node(formulas, node, node in entered)
            _lower_start(formulas, node)
    lower_exposures(builder)
    kept = lower_edges(builder, connections)
    builder.owner = nodes[0] if nodes else symbols.inputs
    for name in sorted(formulas.scope.parameters.keys() - lowered.parameters.keys()):
        formulas.scope.parameter(name)  # so that a tie can name it
    lowered.parameters = {name: lowered.parameters[name] for name in formulas.scope.parameters}
    _refuse_scales(symbols, lowered)

    if lowered.states:
        read_states(builder, connections)
    into = np.arange(len(symbols.names))
    into[list(lowered.sums)] = list(lowered.sums.values())
    connections.target = into[connections.target]
    connections.rewire(kept, lowered.edges())
    symbols.problems[:] = dict.fromkeys(symbols.problems)  # the members of a group share their mistakes
    return lowered


def _has_constructs(symbols: SymbolTable, connections: Connections) -> bool:
    spec = symbols.spec
    inputs = (entry.settings for entry in symbols.entries if isinstance(entry.settings, Input))
    return bool(
        spec.parameters
        or spec.activations
        or spec.loops
        or symbols.exposures
        or spec.defaults.curve
        or any(node and (node.text, node.start) != (None, None) for node in spec.nodes.values())
        or any(w.parameter and w.parameter.model_fields_set & LOWERED_KEYS for w in connections.connections)
        or any(keeps_empty_numbers(settings, spec.defaults.missing) for settings in inputs)
    )


@contextmanager
def _reporting(symbols: SymbolTable, what: str, text: str, key: Key) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        part = (text, error.term.start, error.term.end)
        symbols.problems.append(Problem(f"{what} {error.message}", error.hint, key, part=part))


def _stated_by(symbols: SymbolTable, node: int, attribute: str) -> str:
    """The entry of [nodes] that gives a node this attribute: its own, or else its group's."""
    name = symbols.names[node]
    if getattr(symbols.overlays.get(name), attribute, None) is not None:
        return name
    return next((group for group in possible_groups(name) if group in symbols.spec.nodes), name)


def _lower_node(formulas: Formulas, node: int, has_edges: bool) -> None:
    builder, symbols = formulas.builder, formulas.symbols
    settings = symbols.settings[node]
    assert isinstance(settings, Node)
    activation, into = symbols.activation(settings), node
    if activation in symbols.spec.activations and activation not in symbols.composites:
        into = builder.lowered.sums[node] = builder.new("linear", settings.combine or "sum")
        del builder.lowered.fixed[BIAS, into]
        text, what = symbols.spec.activations[activation], f"activation {quoted(activation)}"
        builder.connect(Linear({}), node)  # so that a mistake in the text is not also a node with no inputs
        with _reporting(symbols, what, text, ("activations", activation)):
            builder.connect(formulas.own_activation(activation, value_of(into)), node)
        symbols.settings[node] = settings.model_copy(update={"activation": "linear", "combine": None})
    if settings.text is None:
        if settings.soft:
            key = ("nodes", symbols.names[node], "soft")
            symbols.problems.append(Problem(f"{quoted(key[1])} is soft, but has no rule", "add one", key))
        return
    field, name = "rule" if settings.rule is not None else "formula", _stated_by(symbols, node, "text")
    if has_edges and not settings.soft:
        message = f"{quoted(symbols.names[node])} has a {field}, so no other edge can lead into it"
        symbols.problems.append(Problem(message, f"name that source in the {field}", ("nodes", name, field)))
        return
    builder.connect(Linear({}), into)
    with _reporting(symbols, f"the {field} of {quoted(name)}", settings.text, ("nodes", name, field)):
        term = parse(settings.text)
        if settings.soft:
            SoftRule(formulas, node, settings, settings.text).lower(term)
        elif settings.rule is not None:
            builder.connect(formulas.conditions.holds(term).plus(-0.5), node)
        elif (
            term.op == "call"
            and function_name(term) == "sigmoid"
            and settings.activation is None
            and len(term.args) == 1
        ):
            # As the node's own activation, it makes the node a probability, with the loss that goes with one.
            symbols.settings[node] = settings.model_copy(update={"activation": "sigmoid"})
            builder.connect(formulas.value(term.args[0]), node)
        else:
            builder.connect(formulas.value(term), into)


def _lower_start(formulas: Formulas, node: int) -> None:
    symbols = formulas.symbols
    start, name = getattr(symbols.settings[node], "start", None), _stated_by(symbols, node, "start")
    key = ("nodes", name, "start")
    if symbols.spec.loops:
        with _reporting(symbols, f"the start of {quoted(name)}", str(start), key):
            add_state(formulas, node, start)
    elif start is not None:
        message = f"{quoted(name)} has a start, but the network takes no steps"
        symbols.problems.append(Problem(message, "add a [loops] table, or remove it", key))


def _refuse_scales(symbols: SymbolTable, lowered: Lowered) -> None:
    """Formulas, rules, curves and starts are in the data's own units."""
    spec, hint = symbols.spec, 'set its scale = "none": training standardises by itself'
    for name, span, _, settings in symbols.entries:
        is_read = not lowered.read.isdisjoint(span)
        if isinstance(settings, Input):
            is_read |= keeps_empty_numbers(settings, spec.defaults.missing)
            scale, table = settings.scale or spec.defaults.scale, "inputs"
        else:
            is_read |= settings.text is not None
            is_read |= any(getattr(symbols.settings[node], "start", None) is not None for node in span)
            scale, table = getattr(spec.outputs.get(name), "scale", None), "outputs"
        if is_read and scale not in (None, "none"):
            exact = "formulas, rules, curves, `start` and `empty`"
            message = f"{quoted(name)} has a scale, but {exact} are in the data's own units"
            symbols.problems.append(Problem(message, hint, (table, name, "scale")))
