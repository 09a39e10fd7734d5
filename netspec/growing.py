"""Start one network from another's numbers, matched by name."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from netspec.arrays import Floats
from netspec.data.scaling import Scaling
from netspec.ensemble import original
from netspec.errors import Key, Problem, SpecError, quoted
from netspec.model import Model
from netspec.rows import split_by
from netspec.stored import Stored

M = TypeVar("M", bound=Model)


def start_from(model: M, start: Model) -> M:
    """`model`, with the start's value for every free weight, bias and width that they share, and its scales."""
    graph, encoding, theirs = model.graph, model.encoding, start.fitted_encoding
    # Of an average of several starts, the first copy is the best one.
    best = partial(original, names=graph.index, first_only=True)
    stored = Stored.of(start.graph, start.given, theirs).renamed(best)
    values, parameters = stored.slots(graph), graph.parameters
    np.copyto(values, np.nan, where=~parameters.moves())
    if np.isnan(values).all():
        message = f"{start.source.name} has no value for any weight that this spec trains"
        raise SpecError(
            model.source.located(Problem(message, "weights are matched by the names of their nodes"))
        )
    led = np.isnan(values[parameters.leader])
    values[parameters.leader[led]] = (parameters.sign * values[parameters.follower])[led]
    given = parameters.place(np.where(np.isnan(values), model.given, values)[parameters.free], model.given)

    _refuse_other_levels(model, start)
    fed = np.isin(stored.target, start.graph.plan.source)
    center, spread, fill = stored.rows(fed).per_input(graph)
    inputs = _carried(model, start, encoding.inputs, center, spread, list(range(graph.plan.inputs)))
    fitted = [feature for field in encoding.unfitted_fills for feature in field.features]
    fills = encoding.fill.copy()
    fills[fitted] = fill[fitted]

    center, spread = theirs.output_scales(
        [start.graph.index.get(graph.names[n], -1) for n in encoding.scored]
    )
    outputs = _carried(model, start, encoding.outputs, center, spread, list(encoding.scored))
    seen = {k: v for k, v in start.source.trained.items() if k == "data_hash"}
    return model.revalued(given, replace(encoding, inputs=inputs, outputs=outputs, fill=fills), seen)


def _refuse_other_levels(model: Model, start: Model) -> None:
    theirs = {field.name: field.levels for field in start.encoding.fields}
    for field in model.encoding.fields:
        if any(theirs.get(field.name, {}).get(word, n) != n for word, n in field.levels.items()):
            key = ("inputs", field.name)
            raise _conflict(model, start, key, "reads its levels as other numbers", "match them")


def _carried(
    model: Model, start: Model, own: Scaling, center: Floats, spread: Floats, nodes: list[int]
) -> Scaling:
    """A weight means something only under the scale that it was trained with."""
    shared = ~np.isnan(center)
    differs = shared & ~np.isnan(own.center) & ((own.center != center) | (own.spread != spread))
    for at in np.flatnonzero(differs):
        name, is_input = model.graph.entry(nodes[at]).name, nodes[at] < model.graph.plan.inputs
        output = model.spec.outputs.get(name)
        by_hand = model.graph.slots.has_hand_number()[model.graph.plan.owner == nodes[at]].any()
        if is_input or by_hand or (output and output.scale):
            hint = f"give it scale = {{ center = {center[at]!s}, spread = {spread[at]!s} }} here, which any"
            hint += " hand number then refers to, or train the start with this spec's scale"
            raise _conflict(
                model, start, ("inputs" if is_input else "outputs", name), "has another scale", hint
            )
    return replace(
        own, center=np.where(shared, center, own.center), spread=np.where(shared, spread, own.spread)
    )


def _conflict(model: Model, start: Model, key: Key, fault: str, hint: str) -> SpecError:
    return SpecError(
        model.source.located(Problem(f"{quoted(key[1])} {fault} in {start.source.name}", hint, key))
    )


def split_columns(model: Model) -> list[str]:
    """The columns that decide which of this model's rows are for testing."""
    return split_by(model.source) or model.encoding.input_columns
