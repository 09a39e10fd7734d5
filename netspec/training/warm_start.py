"""Start one network from another's numbers, matched by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.scaling import Scaling
from netspec.engine import Executor, Scored
from netspec.errors import Key, Problem, SpecError, quoted
from netspec.graph.lowering.records import Curve, Empty, differences
from netspec.model import provenance
from netspec.model.model import Model
from netspec.model.rows import split_by
from netspec.model.weight_table import WeightTable
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.overlay import table_at
from netspec.spec.text import Document
from netspec.training.preparing import with_nodes
from netspec.version import __version__

M = TypeVar("M", bound=Model)
R = TypeVar("R", Curve, Empty)


def start_from(model: M, start: Model) -> M:
    """`model`, with the start's value for every free number that they share, and its scales.

    Parameters are matched by name, curves by their edge, and the conditions of soft rules by their text.
    """
    # Of an average of several starts, the first copy is the best one.
    best = {
        name: origin.name
        for name, origin in start.origins.items()
        if origin.copy == 1 and name not in model.graph.index
    }
    model = _prepared_alike(model, start, best)
    graph, encoding, theirs = model.graph, model.encoding, start.fitted_encoding
    stored = WeightTable.of(start.graph, start.given, start.hand, theirs).renamed(
        lambda name: best.get(name, name)
    )
    values, parameters = stored.params(graph), graph.parameters
    _carry_generated(model, start, best, values)
    _fold_lost_inputs(model, start, values)
    np.copyto(values, np.nan, where=~parameters.moves())
    if np.isnan(values).all():
        message = f"{start.source.name} has no value for any weight that this spec trains"
        raise SpecError(
            model.source.located(Problem(message, "weights are matched by the names of their nodes"))
        )
    parameters.fill_leaders(values)
    given = parameters.place(np.where(np.isnan(values), model.given, values)[parameters.free], model.given)

    # A start that was never trained has only hand values.
    is_trained = provenance.is_trained(start.source.trained)
    hand = model.hand if is_trained else np.where(np.isnan(values), model.hand, given)

    _refuse_other_levels(model, start)
    fill = stored.per_input(graph)[2]
    inputs = np.array([start.graph.index.get(name, -1) for name in graph.names[: graph.plan.inputs]], int)
    inputs[(inputs >= start.graph.plan.inputs) | ~np.isin(inputs, start.graph.plan.source)] = -1
    input_scales = _carried(model, start, encoding.inputs, theirs.inputs, inputs, range(graph.plan.inputs))
    fitted = [feature for field in encoding.unfitted_fills for feature in field.features]
    fills = encoding.fill.copy()
    fills[fitted] = fill[fitted]

    row = {start.graph.names[node]: at for at, node in enumerate(theirs.scored)}
    outputs = np.array([row.get(graph.names[node], -1) for node in encoding.scored], int)
    output_scales = _carried(model, start, encoding.outputs, theirs.outputs, outputs, encoding.scored)
    encoding = replace(encoding, inputs=input_scales, outputs=output_scales, fill=fills)
    return model.revalued(given, encoding, _joint_record(model, start), hand)


def _by_ends(records: Sequence[R], best: dict[str, str]) -> dict[tuple[str, str], R]:
    return {
        (best.get(each.source, each.source), best.get(each.target, each.target)): each for each in records
    }


def _prepared_alike(model: M, start: Model, best: dict[str, str]) -> M:
    """With the start's knots, fills and widths, where the training rows would otherwise decide them."""
    own, theirs, nodes = model.graph.lowered, start.graph.lowered, dict[str, Document]()

    curves = _by_ends(theirs.curves, best)
    for curve in own.curves:
        other, count = curves.get((curve.source, curve.target)), len(curve.numbers.params)
        if curve.knots is None and other and other.kind == "curve" and other.knots is not None:
            ranks = np.arange(len(other.knots))
            knots = np.interp(np.linspace(0, ranks[-1], count), ranks, other.knots)
            table_at(nodes, curve.target, "from", curve.source).update(curve=count - 1, knots=knots.tolist())
    fills = _fills(start, best)
    for empty in own.empties:
        if empty.needs_fill and (empty.source, empty.target) in fills:
            table_at(nodes, empty.target, "from", empty.source)["fill"] = fills[empty.source, empty.target]
    steps = {
        (best.get(cut.node, cut.node), cut.text): getattr(
            start.graph.settings(start.graph.index[cut.node]), "conditions", {}
        )[cut.text]
        for cut in theirs.conditions
        if cut.field == "cut" and cut.compared is None
    }
    for cut in own.conditions:
        if cut.compared is not None and (step := steps.get((cut.node, cut.text))):
            table_at(nodes, cut.node, "conditions", cut.text).update(width=step.width, shift=step.shift)
    return with_nodes(model, nodes) if nodes else model


def _fills(model: Model, best: dict[str, str]) -> dict[tuple[str, str], float]:
    """For each plain weight from an input that may be empty: the number that it is multiplied by there."""
    graph, plan = model.graph, model.graph.plan
    empties = {
        ends: each for ends, each in _by_ends(graph.lowered.empties, best).items() if not each.needs_fill
    }
    if not empties:
        return {}
    executor = Executor(plan, Scored(), "numpy", float)
    executor.weights[:] = model.values
    values = executor.run(np.full((plan.inputs, 1), EMPTY_NUMBER), np.arange(plan.nodes))[:, 0]
    edges = {ends: _weight_of(model, each) for ends, each in empties.items()}
    return {ends: float(values[plan.source[edge]]) for ends, edge in edges.items() if edge >= 0}


def _weight_of(model: Model, empty: Empty) -> int:
    graph = model.graph
    return int(graph.find_weights(np.array(graph.index[empty.source]), np.array(graph.index[empty.target])))


def _carry_generated(model: Model, start: Model, best: dict[str, str], values: Floats) -> None:
    """Fill in the numbers of parameters, curves, empty cells and soft rules."""
    own, theirs = model.graph.lowered, start.graph.lowered
    for name in own.parameters.keys() & theirs.parameters.keys():
        values[own.parameters[name].params] = start.given[theirs.parameters[name].params]
    curves = _by_ends(theirs.curves, best)
    for curve in own.curves:
        other = curves.get((curve.source, curve.target))
        if other is None or other.knots is None or curve.knots is None:
            continue
        if (curve.kind, curve.anchor) == (other.kind, other.anchor) and np.array_equal(
            curve.knots, other.knots
        ):
            values[curve.numbers.params] = start.given[other.numbers.params]
        else:
            values[curve.numbers.params] = differences(other.at(start.given, curve.knots), curve.anchor)
    empties, fills, their_fills = _by_ends(theirs.empties, best), _fills(model, {}), _fills(start, best)
    for ends, empty in _by_ends(own.empties, {}).items():
        if ends in empties:
            # An empty cell gives its `empty`, and the weight times the fill.
            weight = np.append(start.given, 0)[_weight_of(start, empties[ends])]
            moved = their_fills.get(ends, 0) - fills.get(ends, 0)
            values[empty.numbers.params] = start.given[empties[ends].numbers.params] + (
                moved and weight * moved
            )
    conditions = {(best.get(each.node, each.node), each.text, each.field): each for each in theirs.conditions}
    for condition in own.conditions:
        if same := conditions.get(condition[:3]):
            values[condition.numbers.params] = (
                start.given[same.numbers.params] / same.factor * condition.factor
            )


def _fold_lost_inputs(model: Model, start: Model, values: Floats) -> None:
    """A bias takes over what an input added on average, where `model` lacks the start's edge from it."""
    plan, theirs = model.graph.plan, start.graph.plan
    number = np.array([model.graph.index.get(name, -1) for name in start.graph.names])
    source, target = number[theirs.source], number[start.graph.owner[theirs.target]]
    lost = (theirs.source < theirs.inputs) & theirs.is_sum()[theirs.target] & (target >= 0)
    lost &= ~start.graph.declarations.generated[: theirs.edges]
    lost &= (source < 0) | (model.graph.find_weights(source, target) < 0)
    means = start.fitted_encoding.inputs.apply(start.statistics[:1].T)[theirs.source[lost], 0]
    np.add.at(
        values,
        plan.index("bias", model.graph.sum_of[target[lost]]),
        np.nan_to_num(start.given[: theirs.edges][lost] * means),
    )


def _joint_record(model: Model, start: Model) -> dict[str, Any]:
    """The [trained] record of the rows that either network was trained on."""
    records = [net.source.trained for net in (model, start) if provenance.is_trained(net.source.trained)]
    rows = [{key: record[key] for key in provenance.ROW_KEYS if key in record} for record in records]
    return {"version": __version__, **(rows[0] if rows[0] == rows[-1] else {})} if records else {}


def _refuse_other_levels(model: Model, start: Model) -> None:
    theirs = {field.name: field.levels for field in start.encoding.fields}
    for field in model.encoding.fields:
        if any(theirs.get(field.name, {}).get(word, n) != n for word, n in field.levels.items()):
            key = ("inputs", field.name)
            raise _conflict(model, start, key, "reads its levels as other numbers", "match them")


def _carried(
    model: Model, start: Model, own: Scaling, theirs: Scaling, at: Ints, nodes: Sequence[int]
) -> Scaling:
    """A weight means something only under the scale that it was trained with. `at` is each node's place in `theirs`."""
    graph, plan = model.graph, model.graph.plan
    center, spread = (np.append(numbers, np.nan)[at] for numbers in (theirs.center, theirs.spread))
    shared = ~np.isnan(center)
    by_hand = np.zeros(plan.nodes, bool)
    by_hand[plan.owner[graph.declarations.has_hand_number() | graph.declarations.unit]] = True
    refers = by_hand & (np.arange(plan.nodes) >= plan.inputs)
    refers[plan.source[by_hand[plan.target]]] = True
    differs = shared & ~np.isnan(own.center) & ((own.center != center) | (own.spread != spread))
    for place in np.flatnonzero(differs & (~own.internal | refers[list(nodes)])).tolist():
        name, table = graph.entry(nodes[place]).name, "inputs" if nodes[place] < plan.inputs else "outputs"
        hint = f"give it scale = {{ center = {center[place]!s}, spread = {spread[place]!s} }} here, which any"
        hint += " hand number then refers to, or train the start with this spec's scale"
        raise _conflict(model, start, (table, name), "has another scale", hint)
    return Scaling(
        tuple(np.where(differs, "set", own.method).tolist()),
        np.where(shared, center, own.center),
        np.where(shared, spread, own.spread),
        own.internal & ~differs,
    )


def untrained(model: M) -> M:
    """With each number that training may move back at its hand value, or unset."""
    given = np.where(model.graph.parameters.moves(), model.hand, model.given)
    return model.revalued(given, trained={}, hand=given)


def _conflict(model: Model, start: Model, key: Key, fault: str, hint: str) -> SpecError:
    return SpecError(
        model.source.located(Problem(f"{quoted(key[1])} {fault} in {start.source.name}", hint, key))
    )


def split_columns(model: Model) -> list[str]:
    """The columns that decide which of this model's rows are for testing."""
    return split_by(model.source) or model.encoding.input_columns
