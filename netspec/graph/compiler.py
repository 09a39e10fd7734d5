"""From a validated spec to a `Graph`. Every problem that can be found is reported at once."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import MOST_REPORTED, Key, Problem, SpecError, quoted
from netspec.graph import topology
from netspec.graph.edgelist import Attributes, EdgeList, blank
from netspec.graph.graph import Graph, Layout, slot_key
from netspec.graph.parameters import resolve
from netspec.graph.plan import Block, Plan
from netspec.graph.roster import MAY_FOLLOW, Roster
from netspec.graph.slots import Declared, Slots
from netspec.graph.wires import Wires, partners
from netspec.ops.combiners import COMBINERS
from netspec.spec.learned import is_learned
from netspec.spec.model import Node, Spec


class Table(Protocol):
    """Numbers by name, as saved beside a large spec."""

    def slots(self, layout: Layout, column: str = "value") -> Floats: ...


def compile_graph(
    spec: Spec,
    document: dict[str, Any],
    edge_list: EdgeList | None = None,
    stored: Table | None = None,
) -> Graph:
    """`stored` gives values, by slot, for whatever the spec leaves unset."""
    problems: list[Problem] = []
    roster = Roster(spec, edge_list, problems)
    wires = Wires(roster, edge_list, document)
    mask = _masks(roster)
    for key, name in _references(spec):
        roster.find(name, key, f"{quoted(name)} is not an input or a node")
    unit = topology.units(roster, wires)
    layout = _lay_out(roster, wires, unit, topology.levels(roster, wires, unit, mask), mask)
    slots, from_file, listed = _fill_slots(layout, wires)
    if not any(problem.key[2:3] == ("from",) for problem in problems):
        _refuse_empty_nodes(layout, slots)

    def complain(slot: int, fault: str, hint: str) -> None:
        problems.append(Problem(f"{layout.describe(slot)} {fault}", hint, slot_key(layout, slots, slot)))

    saved = stored.slots(layout) if stored else None
    hand = _hand_values(spec, slots, saved, stored.slots(layout, "hand") if stored else None)
    parameters, given, hand = resolve(layout.plan, slots, saved, hand, complain)
    if problems:
        raise SpecError(*problems)
    return Graph(layout.plan, roster, layout.number, slots, parameters, given, hand, from_file, listed)


def _hand_values(spec: Spec, slots: Slots, saved: Floats | None, saved_hand: Floats | None) -> Floats:
    """In a spec that was never trained, every number is a hand value."""
    stated, earlier = slots.hand, slots.earlier
    if spec.trained is None or spec.trained.version is None:
        return np.where(
            np.isnan(earlier), stated if saved is None else np.where(np.isnan(stated), saved, stated), earlier
        )
    is_typed = slots.is_written & ~is_learned(stated, spec.trained.learned)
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


def _masks(roster: Roster) -> Ints:
    mask = np.full(len(roster.names), -1)

    def refuse(name: str, field: str, fault: str, hint: str) -> None:
        key = ("nodes", name, field)
        roster.problems.append(Problem(f"{quoted(name)} {fault}", hint, key, kind=MAY_FOLLOW))

    for name, members, _, node in roster.entries:
        if not isinstance(node, Node):
            continue
        softmax = roster.activation(node) == "softmax"
        if softmax and len(members) < 2:
            refuse(
                name, "activation", "is a softmax, which needs a group", 'add members = ["a", "b"], or a size'
            )
        if node.mask is not None and not softmax:
            refuse(name, "mask", "has a mask, but is no softmax", 'add activation = "softmax"')
        elif node.mask is not None:
            missing = f"the mask {quoted(node.mask)} does not exist"
            switches = roster.find(node.mask, ("nodes", name, "mask", node.mask), missing)
            if switches is not None and len(switches) != len(members):
                fault = f"has {len(members)} members, but its mask has {len(switches)}"
                refuse(name, "mask", fault, "match them")
            elif switches is not None:
                mask[members.start : members.stop] = [
                    switches[at] for at in partners(roster, node.mask, name)
                ]
    if np.isin(np.delete(mask, roster.dead), roster.dead).any():
        roster.problems.append(
            Problem("a member of a mask was removed", "remove its softmax member too", ("nodes",))
        )
    return mask


def _lay_out(roster: Roster, wires: Wires, unit: Ints, level: Ints, mask: Ints) -> Layout:
    """Number the nodes by level, ops and name, so that the order of declaration changes nothing."""
    names, dead = roster.names, set(roster.dead)
    heads = {entry.nodes.start: entry.name for entry in roster.entries if entry.labels}

    def kind(node: int, level: int) -> tuple[int, str, str, str]:
        settings = roster.settings[node]
        if not isinstance(settings, Node):
            return -1, "", "", ""
        activation = roster.activation(settings)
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
    target, source = np.divmod(np.sort(number[wires.target] * nodes + number[wires.source]), nodes)
    switch = np.where(mask >= 0, number[mask], -1)[order]
    return Layout(Plan(roster.inputs, tuple(blocks), source, target, switch), roster, number)


def _fill_slots(layout: Layout, wires: Wires) -> tuple[Slots, Bools, Attributes]:
    """What the edge file, and then the spec, say about each slot; and which edges the file has."""
    plan, problems = layout.plan, layout.roster.problems
    slots, from_file, attributes = Slots(plan), np.zeros(plan.edges, bool), Attributes()
    # One more entry, so that -1, a removed edge, maps to -1.
    slot_of = np.append(plan.find_edges(layout.number[wires.source], layout.number[wires.target]), -1)
    if wires.edge_list is not None:
        listed = slot_of[wires.edge[: wires.offsets[wires.file_rows]]]
        rows, listed = wires.origin[: len(listed)][listed >= 0], listed[listed >= 0]
        weights = wires.edge_list.weight[rows]
        for key, attribute in wires.edge_list.attributes.items():
            attributes[key] = blank(key, plan.edges)
            attributes[key][listed] = attribute[rows]
        slots.declare_listed(attributes)
        from_file[listed], slots.hand[listed] = True, weights
        slots.unit[listed[~np.isnan(weights)]] = False
    for at, wire in enumerate(wires.wires):
        if wire.parameter is not None:
            sizes = (len(wire.targets),) if wire.pairs else (len(wire.targets), len(wire.sources))
            shape = tuple(size for size in sizes if size > 1)
            slots.declare(Declared(wire.key, wire.parameter, slot_of[wires.edges_of(at)], shape), problems)
    for declared in _node_parameters(layout):
        slots.declare(declared, problems)
    return slots, from_file, attributes


def _node_parameters(layout: Layout) -> Iterator[Declared]:
    """Biases, thresholds and widths: first the groups', then their members'."""
    roster, plan = layout.roster, layout.plan
    declared = [(name, node) for name, node in roster.spec.nodes.items() if node and name in layout.entries]
    for name, node in [*declared, *roster.overlays.items()]:
        span = roster.spans[name]
        nodes = layout.number[span.start : span.stop]
        for field in sorted(node.model_fields_set & {"bias", "threshold", "width"}):
            key, parameter = ("nodes", name, field), getattr(node, field)
            if field == "width":
                combiners = {getattr(roster.settings[at], "combine", None) or "sum" for at in span}
                if parameter is None or not all(COMBINERS[combiner].has_width for combiner in combiners):
                    message = 'width must be a number above 0, on a node with combine = "distance"'
                    roster.problems.append(Problem(message, key=key, kind=MAY_FOLLOW))
                    continue
            slots = np.where(nodes >= 0, nodes + (plan.width_at if field == "width" else plan.bias_at), -1)
            yield Declared(key, parameter, slots, (len(nodes),) if len(nodes) > 1 else ())


def _refuse_empty_nodes(layout: Layout, slots: Slots) -> None:
    """A node with no edge is a constant, but only if the user says so by giving a sum a bias."""
    plan, spec = layout.plan, layout.roster.spec
    biases = slice(plan.bias_at, plan.width_at)
    sums = plan.is_sum()
    constant = sums & slots.exists[biases] & (slots.said_by[biases] >= 0)
    empty = np.flatnonzero((np.diff(plan.start) == 0) & ~constant)
    entries = {layout.entry(node).name: node for node in empty[empty >= plan.inputs].tolist()}
    for name, node in list(entries.items())[:MOST_REPORTED]:
        hint = "add `from`, or a bias to make it a constant"
        if name not in spec.nodes:
            hint = 'declare it under [inputs], or add inputs = "sources" to [edges]'
        problem = Problem(f"node {quoted(name)} has no inputs", hint, layout.key(node), kind=MAY_FOLLOW)
        layout.roster.problems.append(problem)
