"""From a spec's inputs and outputs to their `Encoding`: which columns they read, and on what scale."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.encoding import Encoding, Field
from netspec.data.scaling import Scaling
from netspec.data.tables import fold
from netspec.errors import Key, Problem, SpecError, quoted
from netspec.graph.graph import Graph
from netspec.model.fields import fields_of, fill_of, output_faults, targets_of
from netspec.model.weight_table import WeightTable
from netspec.ops.activations import ACTIVATIONS
from netspec.spec.columns import Input
from netspec.spec.outputs import Output
from netspec.spec.values import Affine


def bind(graph: Graph, stored: WeightTable | None = None) -> Encoding:
    """What the spec settles by itself. Scales and fills that need data are left open."""
    plan, spec = graph.plan, graph.symbols.spec
    problems: list[Problem] = []
    center, spread, means = stored.per_input(graph) if stored else np.full((3, plan.inputs), np.nan)
    scales, fill, fields = _Scales(center, spread, problems), np.full(plan.inputs, np.nan), list[Field]()
    needs_scale, number = _needs_scale(graph).tolist(), graph.number.tolist()
    for name, span, _, entry in graph.symbols.entries:
        if not isinstance(entry, Input):
            break
        features = number[span.start : span.stop]
        missing = spec.defaults.missing if entry.missing is None else entry.missing
        fields += (own := fields_of(name, entry, features, missing))
        if (field := own[0]).missing == "value":
            value = fill_of(field, missing, problems)
            for each in own:
                fill[list(each.features)] = value
        elif field.missing == "mean" and field.sequence:
            message = f'input {quoted(name)} is a sequence, which cannot have missing = "mean"'
            problems.append(Problem(message, 'give it missing = "own", "drop" or a letter', ("inputs", name)))
        elif field.missing == "mean":
            fill[features] = means[features]
        usual = "standard" if all(needs_scale[feature] for feature in features) else None
        scales.resolve(
            features,
            "none" if field.sequence else entry.scale,
            spec.defaults.scale
            or ("none" if field.words and field.numbers == tuple(range(len(field.numbers))) else usual),
            ("inputs", name),
        )
    no_outputs = Scaling((), np.empty(0), np.empty(0), np.empty(0, bool))
    encoding = Encoding(tuple(fields), (), (), scales.scaling(), no_outputs, fill)
    return with_outputs(encoding, graph, spec.outputs, ("outputs",), problems)


def _needs_scale(graph: Graph) -> Bools:
    """[nodes]: the inputs of a distance over several sources, unless a number that the user wrote refers to them.

    A distance has no weight that could take up each input's units.
    """
    plan = graph.plan
    needs = np.zeros(plan.nodes, bool)
    if "width" in plan.segments:
        by_hand = plan.any_per_node(graph.declarations.has_hand_number() | graph.declarations.unit)
        is_distance = (
            plan.combines("distance")
            & (np.diff(plan.start) > 1)
            & np.isnan(graph.given[plan.segments["width"]])
        )
        needs[plan.source[is_distance[plan.target]]] = True
        needs[plan.source[by_hand[plan.target]]] = needs[plan.mask[plan.mask >= 0]] = False
    return needs


class _Scales:
    def __init__(self, center: Floats, spread: Floats, problems: list[Problem]) -> None:
        self.center, self.spread, self.problems = center, spread, problems
        self.method, self.internal = ["set"] * len(center), np.zeros(len(center), bool)

    def resolve(self, features: list[int], stated: Any, default: Any, key: Key) -> None:
        """Stated numbers come first, then numbers that were saved, then a method, and last the optimiser's own."""
        scale, count = stated or default, len(features)
        if isinstance(scale, Affine) and not {np.size(scale.center), np.size(scale.spread)} <= {1, count}:
            message = f"the scale of {quoted(key[-1])} has a list of the wrong length"
            self.problems.append(Problem(message, f"give one number, or {count}", (*key, "scale")))
            return
        states_numbers = stated == "none" or isinstance(stated, Affine)
        for at, feature in enumerate(features):
            if not states_numbers and not np.isnan(self.center[feature]):
                if (self.center[feature], self.spread[feature]) == (0, 1):
                    self.method[feature] = "none"
            elif isinstance(scale, Affine):
                self.center[feature], self.spread[feature] = (
                    x[at % len(x)] if isinstance(x, list) else x for x in (scale.center, scale.spread)
                )
            else:
                self.method[feature], self.internal[feature] = scale or "none", scale is None
                if scale in (None, "none"):
                    self.center[feature], self.spread[feature] = 0, 1

    def scaling(self) -> Scaling:
        return Scaling(tuple(self.method), self.center, self.spread, self.internal)


def with_outputs(
    encoding: Encoding, graph: Graph, outputs: Mapping[str, Output], at: Key, problems: list[Problem]
) -> Encoding:
    """The same inputs with other outputs. An output that the encoding has already keeps its scale."""
    scored = sorted({node for name in outputs for node in graph.nodes(name).tolist()})
    row = {node: position for position, node in enumerate(scored)}
    center, spread = encoding.output_scales(scored)
    is_open = np.isin(scored, np.array(encoding.scored, int)[encoding.outputs.internal])
    center[is_open] = spread[is_open] = np.nan
    scales, taken = _Scales(center, spread, problems), set[int]()
    inputs, targets = {fold(column) for column in encoding.input_columns}, []
    for name, output in outputs.items():
        key, nodes = (*at, name), graph.nodes(name).tolist()
        faults = list(output_faults(graph, name, nodes, output, taken))
        for fault, hint, part in faults:
            problems.append(Problem(f"output {quoted(name)} {fault}", hint, (*key, part)))
        if faults or not nodes:
            continue
        taken.update(nodes)
        is_number = graph.symbols.spec.defaults.scale != "none" and _is_regression(graph, nodes, output)
        usual = None if is_number else "none"
        scales.resolve([row[node] for node in nodes], output.scale, usual, key)
        for target in targets_of(graph, name, key, output, row):
            targets.append(target)
            if target.column in encoding.input_columns or (fold(target.column) in inputs and output.column):
                message = f"column {quoted(target.column)} is both an input and the target of {quoted(name)}"
                problems.append(Problem(message, "remove it from the inputs", (*key, "column")))
    if problems:
        raise SpecError(*problems)
    return replace(encoding, targets=tuple(targets), scored=tuple(scored), outputs=scales.scaling())


def _is_regression(graph: Graph, nodes: list[int], output: Output) -> bool:
    blocks = map(graph.plan.block_of, nodes)
    has_units = all(ACTIVATIONS[b.activation].homogeneous and b.combiner != "distance" for b in blocks)
    return has_units and not output.positive and output.loss not in ("cross_entropy", "poisson")
