"""From a validated spec to a `Graph`. Every problem that can be found is reported at once."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import MOST_REPORTED, Key, Problem, SpecError, quoted
from netspec.graph import topology
from netspec.graph.connections import Connections, partners
from netspec.graph.declarations import Declarations, Declared
from netspec.graph.dropout import dropout_of
from netspec.graph.edgelist import Attributes, EdgeList, blank
from netspec.graph.graph import Graph, NamedPlan, param_key
from netspec.graph.lowering.declare import declare_generated
from netspec.graph.lowering.lower import lower
from netspec.graph.parameters import resolve
from netspec.graph.plan import Block, Loops, Plan
from netspec.graph.symbols import MAY_FOLLOW, SymbolTable
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.parameters import node_parameters
from netspec.spec.learned import is_learned
from netspec.spec.schema import Node, Spec


class Table(Protocol):
    """Numbers by name, as saved beside a large spec."""

    def params(self, named: NamedPlan, column: str = "value") -> Floats: ...


def compile_graph(
    spec: Spec,
    document: dict[str, Any],
    edge_list: EdgeList | None = None,
    stored: Table | None = None,
) -> Graph:
    """`stored` gives values, by parameter, for whatever the spec leaves unset."""
    problems: list[Problem] = []
    symbols = SymbolTable(spec, edge_list, problems)
    connections = Connections(symbols, edge_list, document)
    lowered = lower(symbols, connections)
    mask = _masks(symbols)
    for node in np.flatnonzero(mask >= 0).tolist():
        mask[node] = lowered.states.get(mask[node], mask[node])
    for key, name in _references(spec):
        symbols.find(name, key, f"{quoted(name)} is not an input or a node")
    unit = topology.units(symbols, connections, lowered)
    level = topology.levels(symbols, connections, unit, mask, lowered)
    plan, number = _lay_out(symbols, connections, unit, level, mask)
    if spec.loops and lowered.states:
        feeds = sorted(lowered.states, key=lambda node: number[lowered.states[node]])
        plan = replace(plan, loops=Loops(number[feeds], spec.loops.steps, spec.loops.tolerance))
    if dropout := dropout_of(symbols, lowered, number):
        plan = replace(plan, dropout=dropout)
    named = NamedPlan(plan, symbols, number, lowered)
    declarations, from_file, listed = _declare_parameters(named, connections)
    if not any(problem.key[2:3] == ("from",) for problem in problems):
        _refuse_empty_nodes(named, declarations)

    def complain(param: int, fault: str, hint: str) -> None:
        problems.append(
            Problem(f"{named.describe(param)} {fault}", hint, param_key(named, declarations, param))
        )

    saved = stored.params(named) if stored else None
    hand = _hand_values(spec, declarations, saved, stored.params(named, "hand") if stored else None)
    parameters, given, hand = resolve(named.plan, declarations, saved, hand, complain)
    if problems:
        raise SpecError(*problems)
    return Graph(plan, symbols, number, lowered, declarations, parameters, given, hand, from_file, listed)


def _hand_values(
    spec: Spec, declarations: Declarations, saved: Floats | None, saved_hand: Floats | None
) -> Floats:
    """In a spec that was never trained, every number is a hand value."""
    stated, earlier = declarations.stated, declarations.earlier
    if spec.trained is None or spec.trained.version is None:
        return np.where(
            np.isnan(earlier), stated if saved is None else np.where(np.isnan(stated), saved, stated), earlier
        )
    is_typed = declarations.is_written & ~is_learned(stated, spec.trained.learned)
    if saved is not None and saved_hand is not None:
        is_typed &= stated != saved
        earlier = np.where(np.isnan(earlier), saved_hand, earlier)
    return np.where(is_typed, stated, earlier)


def _references(spec: Spec) -> Iterator[tuple[Key, str]]:
    """Names that other tables use."""
    yield from ((("outputs", name), name) for name in spec.outputs)
    for at, stage in enumerate(spec.train.stages):
        for table, names in (("only", stage.only), ("outputs", stage.outputs)):
            yield from ((("train", "stages", at, table, name), name) for name in names or ())
    for at, check in enumerate(spec.checks):
        for table, names in (("when", list(check.when)), ("expect", list(check.expect or ()))):
            yield from ((("checks", at, table, name), name) for name in names)
        for table, trend in (("increasing", check.increasing), ("decreasing", check.decreasing)):
            for part, name in trend or ():
                yield ("checks", at, table, part, name), name


def _masks(symbols: SymbolTable) -> Ints:
    mask = np.full(len(symbols.names), -1)

    def refuse(name: str, field: str, fault: str, hint: str) -> None:
        key = ("nodes", name, field)
        symbols.problems.append(Problem(f"{quoted(name)} {fault}", hint, key, kind=MAY_FOLLOW))

    for name, members, _, node in symbols.entries:
        if not isinstance(node, Node):
            continue
        softmax = symbols.activation(node) == "softmax"
        if softmax and len(members) < 2:
            refuse(
                name, "activation", "is a softmax, which needs a group", 'add members = ["a", "b"], or a size'
            )
        if node.mask is not None and not softmax:
            refuse(name, "mask", "has a mask, but is no softmax", 'add activation = "softmax"')
        elif node.mask is not None:
            missing = f"the mask {quoted(node.mask)} does not exist"
            switches = symbols.find(node.mask, ("nodes", name, "mask", node.mask), missing)
            if switches is not None and len(switches) != len(members):
                fault = f"has {len(members)} members, but its mask has {len(switches)}"
                refuse(name, "mask", fault, "match them")
            elif switches is not None:
                mask[members.start : members.stop] = [
                    switches[at] for at in partners(symbols, node.mask, name)
                ]
    if np.isin(np.delete(mask, symbols.dead), symbols.dead).any():
        symbols.problems.append(
            Problem("a member of a mask was removed", "remove its softmax member too", ("nodes",))
        )
    return mask


def _lay_out(
    symbols: SymbolTable, connections: Connections, unit: Ints, level: Ints, mask: Ints
) -> tuple[Plan, Ints]:
    """Number the nodes by level, ops and name, so that the order of declaration changes nothing."""
    names, dead = symbols.names, set(symbols.dead)
    heads = {entry.nodes.start: entry.name for entry in symbols.entries if entry.labels}

    def kind(node: int, level: int) -> tuple[int, str, str, str]:
        settings = symbols.settings[node]
        if not isinstance(settings, Node):
            return -1, "", "", ""
        activation = symbols.activation(settings)
        softmax = heads.get(unit[node], "") if activation == "softmax" else ""
        return level, settings.combine or "sum", activation, softmax

    kinds: dict[tuple[int, str, str, str], list[int]] = {}
    for node, its_level in enumerate(level.tolist()):
        if node not in dead:
            kinds.setdefault(kind(node, its_level), []).append(node)
    order: list[int] = []
    blocks = []
    for (its_level, combiner, activation, _), members in sorted(kinds.items()):
        if combiner:
            blocks.append(Block(len(order), len(order) + len(members), its_level, combiner, activation))
        order += sorted(members, key=names.__getitem__)

    number = np.full(len(names), -1)
    number[order] = np.arange(len(order))
    nodes = max(len(order), 1)
    target, source = np.divmod(
        np.sort(number[connections.target] * nodes + number[connections.source]), nodes
    )
    switch = np.where(mask >= 0, number[mask], -1)[order]
    return Plan(symbols.inputs, tuple(blocks), source, target, switch), number


def _declare_parameters(named: NamedPlan, connections: Connections) -> tuple[Declarations, Bools, Attributes]:
    """What the edge file, and then the spec, say about each parameter; and which edges the file has."""
    plan, problems = named.plan, named.symbols.problems
    declarations, from_file, attributes = Declarations(plan), np.zeros(plan.edges, bool), Attributes()
    # One more entry, so that -1, a removed edge, maps to -1.
    param_of = np.append(
        plan.find_edges(named.number[connections.source], named.number[connections.target]), -1
    )
    if connections.edge_list is not None:
        listed = param_of[connections.edge[: connections.offsets[connections.file_rows]]]
        rows, listed = connections.origin[: len(listed)][listed >= 0], listed[listed >= 0]
        weights = connections.edge_list.weight[rows]
        for key, attribute in connections.edge_list.attributes.items():
            attributes[key] = blank(key, plan.edges)
            attributes[key][listed] = attribute[rows]
        declarations.declare_listed(attributes)
        from_file[listed], declarations.stated[listed] = True, weights
        declarations.unit[listed[~np.isnan(weights)]] = False
    for at, connection in enumerate(connections.connections):
        if connection.parameter is not None and not (
            connection.parameter.curve or connection.parameter.bands
        ):
            sizes = (
                (len(connection.targets),)
                if connection.pairs
                else (len(connection.targets), len(connection.sources))
            )
            shape = tuple(size for size in sizes if size > 1)
            declarations.declare(
                Declared(connection.key, connection.parameter, param_of[connections.edges_of(at)], shape),
                problems,
            )
    for declared in _node_parameters(named):
        declarations.declare(declared, problems)
    if named.lowered.owner:
        declare_generated(named, declarations)
    return declarations, from_file, attributes


def _node_parameters(named: NamedPlan) -> Iterator[Declared]:
    """Biases, thresholds and the ops' own parameters: first the groups', then their members'."""
    symbols, plan = named.symbols, named.plan
    declared = [(name, node) for name, node in symbols.spec.nodes.items() if node and name in named.entries]
    for name, node in [*declared, *symbols.overlays.items()]:
        span = symbols.spans[name]
        nodes = named.number[span.start : span.stop]
        nodes = np.where(nodes >= 0, named.sum_of[nodes], -1)
        if named.lowered.owner:
            nodes[[getattr(symbols.settings[at], "text", None) is not None for at in span]] = -1
        for field in sorted(node.model_fields_set & set(node_parameters())):
            key, parameter = ("nodes", name, field), getattr(node, field)
            segment = "bias" if field == "threshold" else field
            owners = (
                [{p.name for p in plan.block_of(n).op_parameters if p} for n in nodes[nodes >= 0].tolist()]
                if segment != "bias"
                else []
            )
            if segment != "bias" and (parameter is None or not all(field in names for names in owners)):
                symbols.problems.append(Problem(_needs(field), key=key, kind=MAY_FOLLOW))
                continue
            params = np.where(nodes >= 0, plan.index(segment, nodes) if segment in plan.segments else -1, -1)
            yield Declared(key, parameter, params, (len(nodes),) if len(nodes) > 1 else ())


def _needs(field: str) -> str:
    """What a node must be to have an op's parameter."""
    ops: list[tuple[str, Any]] = [("combine", op) for op in COMBINERS.ops] + [
        ("activation", op) for op in ACTIVATIONS.ops
    ]
    key, op = next((key, op) for key, op in ops if op.parameter and op.parameter.name == field)
    return f"{field} must be a number{' above 0' * (op.parameter.lower > 0)}, on a node with {key} = {quoted(op.name)}"


def _refuse_empty_nodes(named: NamedPlan, declarations: Declarations) -> None:
    """A node with no edge is a constant, but only if the user says so by giving a sum a bias."""
    plan, spec = named.plan, named.symbols.spec
    biases = plan.segments["bias"]
    sums = plan.is_sum()
    constant = sums & declarations.exists[biases] & (declarations.said_by[biases] >= 0)
    constant |= declarations.generated[biases]
    empty = np.flatnonzero((np.diff(plan.start) == 0) & ~constant)
    entries = {named.entry(node).name: node for node in empty[empty >= plan.inputs].tolist()}
    for name, node in list(entries.items())[:MOST_REPORTED]:
        hint = "add `from`, or a bias to make it a constant"
        if name not in spec.nodes:
            hint = 'declare it under [inputs], or add inputs = "sources" to [edges]'
        problem = Problem(f"node {quoted(name)} has no inputs", hint, named.key(node), kind=MAY_FOLLOW)
        named.symbols.problems.append(problem)
