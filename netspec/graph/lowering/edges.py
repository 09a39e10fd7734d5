"""Rewires the declared edges that are more than a weight: curves, bands, and those from inputs that may be empty."""

from typing import Any

import numpy as np

from netspec.arrays import Bools
from netspec.errors import Key, Problem, quoted
from netspec.graph.connections import Connections
from netspec.graph.edgelist import is_said
from netspec.graph.lowering.builder import Builder
from netspec.graph.lowering.curves import Curves
from netspec.spec.columns import Input, keeps_empty_numbers
from netspec.spec.values import LOWERED_KEYS, Weight, ousted_keys


def lower_edges(builder: Builder, connections: Connections) -> Bools:
    """Returns which edges are still plain weights."""
    symbols, defaults = builder.symbols, builder.symbols.spec.defaults
    names, curves, kept = symbols.names, Curves(builder), np.ones(len(connections.source), bool)
    is_number, may_be_empty = np.zeros((2, len(names)), bool)
    for node, settings in enumerate(symbols.settings[: symbols.inputs]):
        if isinstance(settings, Input) and settings.is_number:
            is_number[node], may_be_empty[node] = True, keeps_empty_numbers(settings, defaults.missing)
    chosen = (is_number if defaults.curve else may_be_empty)[connections.source]
    for at, connection in enumerate(connections.connections):
        if connection.parameter and connection.parameter.model_fields_set & LOWERED_KEYS:
            chosen[(edges := connections.edges_of(at))[edges >= 0]] = True
    stated, keys = _stated(connections, chosen)
    ends = {edge: (int(connections.source[edge]), int(connections.target[edge])) for edge in stated}
    for edge in sorted(stated, key=lambda edge: (names[ends[edge][1]], names[ends[edge][0]])):
        (source, builder.owner), key = ends[edge], keys[edge]
        into = builder.lowered.sums.get(builder.owner, builder.owner)
        is_sum = getattr(symbols.settings[into], "combine", None) in (None, "sum")
        is_default = bool(defaults.curve and is_number[source] and is_sum)
        is_default &= (
            stated[edge].keys() <= {"connect", "empty"} and builder.owner not in builder.lowered.soft
        )
        weight = Weight().model_copy(update=stated[edge] | ({"curve": defaults.curve} if is_default else {}))
        is_curve = bool(weight.curve or weight.bands)
        if fault := _fault(weight, is_sum, bool(may_be_empty[source]), symbols.settings[into]):
            message = f"the edge from {quoted(names[source])} to {quoted(names[builder.owner])} {fault[0]}"
            symbols.problems.append(Problem(message, fault[1], key))
            continue
        if is_curve:
            if not is_sum:
                part = builder.new()
                builder.lowered.fixed[part, into], into = 1.0, part
            curves.lower(source, into, weight, key, is_default=is_default)
            kept[edge] = False
        elif may_be_empty[source]:
            connections.source[edge] = builder.filled(source, weight.fill or 0.0)
            if weight.fill is not None:
                builder.lowered.fills[names[source], names[builder.owner]] = weight.fill
        if may_be_empty[source]:
            needs_fill = (
                not is_curve and weight.fill is None and (not weight.empty or weight.empty.value is None)
            )
            curves.empty(source, into, weight, key, needs_fill=needs_fill)
    return kept


def _stated(connections: Connections, chosen: Bools) -> tuple[dict[int, dict[str, Any]], dict[int, Key]]:
    """The keys of each chosen edge, with later layers over earlier ones; and where the last of them is."""
    stated: dict[int, dict[str, Any]] = {edge: {} for edge in np.flatnonzero(chosen).tolist()}
    keys: dict[int, Key] = dict.fromkeys(stated, ("edges",))
    chosen = np.append(chosen, False)
    if (listed := connections.edge_list) is not None:
        edges = connections.edge[: connections.offsets[connections.file_rows]]
        says = np.any([~np.isnan(listed.weight), *map(is_said, listed.attributes.values())], axis=0)
        for edge in edges[chosen[edges] & says[connections.origin[: len(edges)]]].tolist():
            stated[edge] = {"curve": False}
    for at, connection in enumerate(connections.connections):
        if connection.parameter is not None:
            own = {
                field: getattr(connection.parameter, field) for field in connection.parameter.model_fields_set
            }
            ousted, edges = ousted_keys(own), connections.edges_of(at)
            for edge in edges[chosen[edges]].tolist():
                stated[edge] = {field: v for field, v in stated[edge].items() if field not in ousted} | own
                keys[edge] = connection.key
    return stated, keys


def _fault(weight: Weight, is_sum: bool, may_be_empty: bool, target: Any) -> tuple[str, str] | None:
    is_curve = weight.curve or weight.bands
    if is_curve and target.combine == "distance":
        return (
            "is a curve, but the edges of a distance are its center",
            "put the curve into a node of its own",
        )
    if is_curve and weight.sign and (weight.min is not None or weight.max is not None):
        return "has a sign, so its heights can have no min or max", "keep one or the other"
    if weight.knots and not weight.curve:
        return "has knots, but no curve", "add curve = true"
    if not may_be_empty and (weight.empty or weight.fill is not None):
        return (
            "says what an empty cell gives, but its source is never empty",
            'give the input missing = "own"',
        )
    if may_be_empty and not is_sum and not is_curve:
        return (
            'comes from an input with missing = "own", which only a sum can read',
            "put a linear node between",
        )
    return None
