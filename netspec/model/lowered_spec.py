"""Write the numbers of generated nodes back where the user wrote them: parameters, curves and soft rules."""

from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.graph.lowering.records import Curve, differences
from netspec.model.model import Model
from netspec.spec.names import member
from netspec.spec.overlay import overlay, table_at
from netspec.spec.text import Document
from netspec.spec.values import Parameter, short_form, with_keys


def with_generated(document: Document, model: Model) -> Document:
    lowered = model.graph.lowered
    if not lowered.numbers:
        return document
    nodes: Document = {}

    for curve in lowered.curves:
        if changes := _curve(model, curve):
            table_at(nodes, curve.target, "from", curve.source).update(changes)
    for empty in lowered.empties:
        stated = empty.numbers.parameter
        if changes := _changes(model, stated, empty.numbers.params[0]):
            table_at(nodes, empty.target, "from", empty.source)["empty"] = with_keys(
                short_form(stated.model_dump(exclude_unset=True)), changes
            )
    for node, text, field, factor, numbers, _ in lowered.conditions:
        value = float(model.values[numbers.params[0]])
        if value != (numbers.implied if numbers.parameter.value is None else numbers.parameter.value):
            table_at(nodes, node, "conditions", text)[field] = value / factor
    document = overlay(document, {"nodes": nodes}) if nodes else document
    for target, node in nodes.items():
        for source, table in node.get("from", {}).items():
            if "empty" in table:  # it is stated whole, and so may also have lost its value
                document["nodes"][target]["from"][source]["empty"] = table["empty"]
    parameters = dict(document.get("parameters", {}))
    for name, declared in model.spec.parameters.items():
        if declared is not None:
            names = [member(name, label) for label in declared.members or ()]
            params = [lowered.parameters[each].params[0] for each in names or [name]]
            if changes := _changes(model, declared, params if names else params[0]):
                parameters[name] = with_keys(parameters[name], changes)
    return {**document, "parameters": parameters} if parameters else document


def _changes(model: Model, stated: Parameter, params: Any) -> Document:
    given, hand = model.given[params], model.hand[params]
    if np.isnan(given).any():
        return {} if stated.value is None else {"value": None, "hand": None}
    if isinstance(stated.value, float | int | list) and np.all(given == stated.value):
        return {}
    changes = {
        "value": given.tolist(),
        "hand": None if np.isnan(hand).any() or np.all(hand == given) else hand.tolist(),
    }
    if stated.pull and stated.toward is None:
        changes["toward"] = model.graph.parameters.toward[params].tolist()
    return changes


def _curve(model: Model, curve: Curve) -> Document:
    stated, params = curve.stated, curve.numbers.params
    if np.isnan(model.given[params]).any() and curve.knots is not None and isinstance(stated.curve, list):
        return {"curve": len(params) - 1, "knots": curve.knots.tolist()}  # its heights were unset
    if curve.knots is None or np.isnan(model.given[params]).any():
        return {"curve": stated.curve} if curve.is_default else {}
    if curve.is_as_stated(model.given):
        return {}
    changes: Document = {curve.kind: np.c_[curve.knots, curve.heights(model.given)].tolist()}
    hand = model.hand[params]
    if not np.isnan(hand).any() and (hand != model.given[params]).any():
        changes["hand"] = _as_written(curve, model.hand)
    if stated.pull is not None and stated.toward is None:
        changes["toward"] = _as_written(curve, model.graph.parameters.toward)
    elif stated.toward is not None:
        changes["toward"] = stated.toward
    return changes


def _as_written(curve: Curve, values: Floats) -> Any:
    """The heights as the spec has them, if those are the ones: adding up differences would round them."""
    points = curve.stated.bands or curve.stated.curve
    for written in (
        curve.stated.hand,
        [height for _, height in points] if isinstance(points, list) else None,
    ):
        if isinstance(written, list) and np.array_equal(
            differences(written, curve.anchor), values[curve.numbers.params]
        ):
            return written
    return curve.heights(values).tolist()


def with_exact_heights(model: Model, values: Floats) -> Floats:
    """The values, with each changed curve rounded in its last digits, so that its heights give them back exactly."""
    values = values.copy()
    for curve in model.graph.lowered.curves:
        if curve.anchor is not None and not curve.is_as_stated(values):
            heights = curve.heights(values)
            unit = 2 * np.spacing(np.abs(heights).max())
            values[curve.numbers.params] = differences(np.round(heights / unit) * unit, curve.anchor)
    return values
