"""Start one network from another's numbers, matched by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.scaling import Scaling
from netspec.errors import Key, Problem, SpecError, quoted
from netspec.model import provenance
from netspec.model.model import Model
from netspec.model.rows import split_by
from netspec.model.weight_table import WeightTable
from netspec.version import __version__

M = TypeVar("M", bound=Model)


def start_from(model: M, start: Model) -> M:
    """`model`, with the start's value for every free weight, bias and width that they share, and its scales."""
    graph, encoding, theirs = model.graph, model.encoding, start.fitted_encoding
    # Of an average of several starts, the first copy is the best one.
    best = {
        name: origin.name
        for name, origin in start.origins.items()
        if origin.copy == 1 and name not in graph.index
    }
    stored = WeightTable.of(start.graph, start.given, start.hand, theirs).renamed(
        lambda name: best.get(name, name)
    )
    values, parameters = stored.params(graph), graph.parameters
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


def _fold_lost_inputs(model: Model, start: Model, values: Floats) -> None:
    """A bias takes over what an input added on average, where `model` lacks the start's edge from it."""
    plan, theirs = model.graph.plan, start.graph.plan
    number = np.array([model.graph.index.get(name, -1) for name in start.graph.names])
    source, target = number[theirs.source], number[theirs.target]
    lost = (theirs.source < theirs.inputs) & theirs.is_sum()[theirs.target] & (target >= 0)
    lost &= (source < 0) | (plan.find_edges(source, target) < 0)
    means = start.fitted_encoding.inputs.apply(start.statistics[:1].T)[theirs.source[lost], 0]
    np.add.at(
        values, plan.index("bias", target[lost]), np.nan_to_num(start.given[: theirs.edges][lost] * means)
    )


def _joint_record(model: Model, start: Model) -> dict[str, Any]:
    """Of the rows that the numbers of either have seen."""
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
