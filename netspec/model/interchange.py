"""A model as a networkx graph with all its settings, so that `from_networkx` can rebuild it."""

from collections.abc import Iterator, Sequence
from math import isfinite, isnan
from typing import Any

import numpy as np

from netspec.data.encoding import Encoding, Field
from netspec.data.scaling import Scaling
from netspec.model import picture, provenance
from netspec.model.interchange_constructs import add_constructs
from netspec.model.model import Model
from netspec.model.rows import has_data
from netspec.model.to_spec import MOST_INLINE
from netspec.spec import learned
from netspec.spec.columns import EMPTY_NUMBER, Input
from netspec.spec.source import plain
from netspec.version import __version__

Attributes = dict[str, Any]

_OBJECTIVE = {"decay", "decay_toward", "decay_biases"}


def to_networkx(model: Model) -> Any:
    """The graph that is drawn, with scales, fills, the keys of outputs and the constraints on each bias and width."""
    network, graph = picture.wiring(model), model.graph
    plan, edges = graph.plan, graph.weight_edges
    names = [graph.names[owner] for owner in graph.owner.tolist()]
    # A network that can run fits its open scales on its own data, which the graph does not carry.
    runs = has_data(model.source) and not np.isnan(model.values).any()
    encoding = model.fitted_encoding if runs else model.encoding
    for node, found in [*_inputs(model, encoding), *_outputs(model, encoding), *_node_parameters(model)]:
        network.nodes[names[node]].update({key: value for key, value in found.items() if value is not None})
    for edge in edges[~np.isnan(graph.parameters.pull[edges])].tolist():
        network.edges[names[plan.source[edge]], names[plan.target[edge]]].update(_pull(model, edge, 1))
    for edge in edges[(np.isnan(model.given) & graph.parameters.moves())[edges]].tolist():
        target = int(plan.target[edge])
        node, about = network.nodes[names[target]], network.edges[names[plan.source[edge]], names[target]]
        if node["combine"] != "sum":  # where saying nothing may mean a weight fixed at 1
            about["fixed"] = False
        # Where training merely starts must not come back as a hand value.
        about.pop("weight", None)
        if isnan(model.given[plan.index("bias", target)]):
            node.pop("bias", None)
    for node in np.flatnonzero(plan.mask >= 0).tolist():
        network.edges[names[plan.mask[node]], names[node]].setdefault("role", "weight and mask")
    if model.spec.loops:
        network.graph["loops"] = model.spec.loops.model_dump()
        for node in graph.declared_order.tolist():
            if (start := getattr(graph.settings(node), "start", None)) is not None:
                network.nodes[names[node]]["start"] = start
    for node, rate in enumerate(plan.dropout.rate.tolist() if plan.dropout else ()):
        network.nodes[names[node]].update({"dropout": rate} if rate else {})
    if model.spec.description:
        network.graph["description"] = model.spec.description
    if _is_trained(model):
        for edge in edges[~np.isnan(model.hand[edges])].tolist():
            network.edges[names[plan.source[edge]], names[plan.target[edge]]]["hand"] = float(
                model.hand[edge]
            )
    if graph.lowered.owner:
        add_constructs(network, model)
    if _is_trained(model):
        network.graph.update(_training(model, network))
    return network


def _is_trained(model: Model) -> bool:
    return provenance.is_trained(model.source.trained)


def _training(model: Model, network: Any) -> Attributes:
    """The [trained] table, and the part of [train] that defines the objective."""
    record = {key: plain(v) for key, v in model.source.trained.items() if key not in ("values", "learned")}
    record["version"] = __version__  # an older one would have its spec migrated a second time
    # With this record, a weight that is changed in the graph counts as a hand value.
    graph, is_recorded = model.graph, model.values != model.hand
    is_large = len(graph.weight_edges) > MOST_INLINE
    if is_large and graph.lowered.owner:  # its bare weights are read into a table, where all count as learned
        sources, targets = (graph.owner[end].tolist() for end in (graph.plan.source, graph.plan.target))
        for edge in graph.weight_edges.tolist():
            about = network.edges[graph.names[sources[edge]], graph.names[targets[edge]]]
            is_recorded[edge] &= about.keys() != {"weight"}
    if not is_large or graph.lowered.owner:
        record["learned"] = learned.record_of(model.values[is_recorded])
    objective = model.spec.train.model_dump(include=_OBJECTIVE, exclude_none=True)
    return {"trained": record} | ({"train": objective} if objective else {})


def _scale(scaling: Scaling, at: int) -> Attributes:
    center, spread = float(scaling.center[at]), float(scaling.spread[at])
    if scaling.internal[at]:
        return {}
    if isnan(center):
        return {"scale": scaling.method[at]}
    return {"scale": "none"} if (center, spread) == (0, 1) else {"center": center, "spread": spread}


def _adds_category(model: Model, field: Field) -> bool:
    entry = model.graph.entries[field.input].settings
    return isinstance(entry, Input) and (bool(entry.sequence) or entry.labels != entry.categories)


def _missing(model: Model, field: Field, encoding: Encoding, feature: int) -> Attributes:
    if encoding.fill[feature] == EMPTY_NUMBER or (field.own is not None and _adds_category(model, field)):
        return {"missing": "own"}
    if isnan(encoding.fill[feature]):
        return {"missing": None if field.missing == "error" else field.missing}
    if field.words:
        return {"missing": field.word(encoding.fill[list(field.features)])}
    return {"fill": float(encoding.fill[feature])}


def _inputs(model: Model, encoding: Encoding) -> Iterator[tuple[int, Attributes]]:
    for field in encoding.fields:
        entry = model.graph.entries[field.input].settings
        assert isinstance(entry, Input)
        shared: Attributes = {"column": entry.column, "range": entry.range and list(entry.range)}
        shared |= {"unit": field.unit, "missing_codes": _missing_codes(model, field.missing_codes)}
        if entry.sequence:
            shared |= {"sequence": entry.sequence, "positions": entry.positions and list(entry.positions)}
        if entry.categories or entry.sequence:
            shared["one_hot"] = True
        for feature in field.features:
            yield (
                feature,
                shared | _scale(encoding.inputs, feature) | _missing(model, field, encoding, feature),
            )


def _outputs(model: Model, encoding: Encoding) -> Iterator[tuple[int, Attributes]]:
    row = {node: at for at, node in enumerate(encoding.scored)}
    for name, output in model.spec.outputs.items():
        for node in model.graph.nodes(name).tolist():
            stated = {key: getattr(output, key) for key in sorted(output.model_fields_set - {"scale"})}
            copied = {key: v.copy() if isinstance(v, list | dict) else v for key, v in stated.items()}
            copied["missing_codes"] = _missing_codes(model, output.missing_codes)
            yield node, copied | _scale(encoding.outputs, row[node])


def _missing_codes(model: Model, own: Sequence[str]) -> list[str] | None:
    """With those of [data], which a graph does not have."""
    return list(dict.fromkeys([*model.spec.data.missing, *own])) or None


def _pull(model: Model, param: int, sign: int) -> Attributes:
    pull, toward = float(model.graph.parameters.pull[param]), float(model.graph.parameters.toward[param])
    return {} if isnan(pull) else {"pull": pull, "toward": sign * toward + 0.0}


def _node_parameters(model: Model) -> Iterator[tuple[int, Attributes]]:
    graph, plan, params = model.graph, model.graph.plan, model.graph.declarations
    moves, ties = graph.parameters.moves(), list(params.ties)
    is_stated = (params.said_by >= 0) & ~params.generated
    for param in (np.flatnonzero(is_stated[plan.edges :]) + plan.edges).tolist():
        node = int(plan.owner[param])
        if not params.exists[param]:
            yield node, {"has_bias": False}
            continue
        name = graph.key_of(param)
        sign = -1 if name == "threshold" else 1
        lower, upper = float(graph.parameters.lower[param]), float(graph.parameters.upper[param])
        bounds = [sign * bound + 0.0 for bound in (lower if lower > params.floor[param] else -np.inf, upper)]
        found = {key: b for key, b in zip(("min", "max")[::sign], bounds, strict=True) if isfinite(b)}
        held = found | _pull(model, param, sign) | {"fixed": None if moves[param] else True}
        hand = float(model.hand[param])
        held["hand"] = sign * hand + 0.0 if _is_trained(model) and not isnan(hand) else None
        held["tie"] = ties[params.tie[param]] if params.tie[param] >= 0 else None
        yield node, {f"{name}_{key}": value for key, value in held.items()}
        if plan.segment_of(param) == "bias" and plan.block_of(node).combiner != "sum":
            yield node, {"has_bias": True}
