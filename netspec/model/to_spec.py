"""Write a model's numbers back into its spec's document: inline where they are few, else as a table."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.encoding import Encoding
from netspec.data.scaling import Scaling
from netspec.graph.declarations import Declared, spread
from netspec.graph.graph import Graph
from netspec.model import provenance
from netspec.model.lowered_spec import with_generated
from netspec.model.model import Model
from netspec.model.weight_table import WeightTable
from netspec.spec import learned
from netspec.spec.columns import Input
from netspec.spec.names import ALL_INPUTS
from netspec.spec.schema import FORMAT, Node, SizeByInputs
from netspec.spec.source import Source
from netspec.spec.text import Document
from netspec.spec.values import Parameter, as_entries, is_one_to_one, with_keys
from netspec.version import __version__

MOST_INLINE = 1000
IN_MEMORY = "(table of values)"
"""Stands for the table's file until the spec is saved."""


def to_spec(model: Model, *, in_table: bool = False) -> tuple[Source, WeightTable | None]:
    """A source, and perhaps a table, that compile to exactly this model and need no other file."""
    graph = model.graph
    document = {"format": FORMAT, **model.source.document}
    for table in ("inputs", "nodes", "outputs", "edges", "trained"):
        if table in document:
            document[table] = copy.deepcopy(document[table])
    is_trained = provenance.is_trained(model.source.trained) or model.learned.any()
    hand = model.hand if is_trained else np.full(graph.plan.size, np.nan)
    stored = (
        WeightTable.of(graph, model.given, hand, model.encoding)
        if in_table or not _fits_inline(model)
        else None
    )
    covered = np.full(graph.plan.size, stored is not None)
    for declared in [*([] if stored else _unstated(model)), *graph.declarations.declared]:
        if not graph.declarations.generated[declared.params[declared.params >= 0]].any():
            _write_parameter(document, model, declared, covered, inline=stored is None)
    if is_trained:
        # A table has its own record, which also covers any number that the text repeats.
        written = model.learned & (graph.declarations.generated | (stored is None))
        record = document.setdefault("trained", {})
        record |= {
            "version": record.get("version", __version__),
            "learned": learned.record_of(model.given[written]),
        }
    if stored is None:
        _write_inputs(document, model)
        document.get("trained", {}).pop("values", None)
    else:
        document.setdefault("trained", {})["values"] = IN_MEMORY
        if "edges" in document or model.edge_list is not None:
            document["edges"] = {"file": IN_MEMORY}
            if model.spec.edge_setting("inputs"):
                document["edges"]["inputs"] = "sources"
            _declare_stranded(document, model, stored)
            declare_implied(document, model.graph)
        _write_inputs(document, model, only_stated=True)
    _write_outputs(document, model)
    source = replace(model.source, document=with_generated(document, model))
    # Overlays on members can say things that a group's matrix cannot; the table goes by name, and says anything.
    if stored is None and graph.symbols.overlays and not _holds(source, model):
        return to_spec(model, in_table=True)
    return source, stored


def with_stage_scales(model: Model, stages: Mapping[int, Encoding]) -> Source:
    """The source, with the scales fitted for outputs that only a stage names. `stages` goes by position."""
    source = model.source
    for at, encoding in stages.items():
        for name, output in (model.source.spec.train.stages[at].outputs or {}).items():
            nodes = model.graph.nodes(name).tolist()
            if output.scale in ("standard", "minmax") and not set(nodes) <= set(model.encoding.scored):
                train = copy.deepcopy(source.document["train"])
                train["stages"][at]["outputs"][name]["scale"] = _output_scale(encoding, nodes)
                source = replace(source, document={**source.document, "train": train})
    return source


def _holds(source: Source, model: Model) -> bool:
    again = Model(source)
    return np.array_equal([again.values, again.beliefs], [model.values, model.beliefs], equal_nan=True)


def _fits_inline(model: Model) -> bool:
    graph, nodes = model.graph, model.source.document.get("nodes", {})
    if (
        model.edge_list is not None
        or np.count_nonzero(~np.isnan(model.given) & ~graph.declarations.generated) > MOST_INLINE
    ):
        return False
    # A member's own list of sources, or its own combiner, has no place in its group's matrix.
    for name, overlay in graph.symbols.overlays.items():
        if (
            overlay.combine
            or (overlay.activation and len(graph.plan.op_parameters) > 0)
            or not isinstance(nodes[name].get("from", {}), dict)
        ):
            return False
    unset, by_hand = np.isnan(model.given), ~np.isnan(model.hand)
    moved = by_hand & model.learned
    for declared in (d for d in graph.declarations.declared if d.parameter):
        params = declared.params[declared.params >= 0]
        if graph.declarations.generated[params].any():
            continue
        if declared.key[2] == "from" and len(set(unset[params])) > 1:
            return False
        if not graph.symbols.overlays and len(set(by_hand[params])) > 1 and moved[params].any():
            return False
    return True


def _unstated(model: Model) -> list[Declared]:
    """The biases, and the ops' own parameters, that nodes have without saying so."""
    graph, plan, found = model.graph, model.graph.plan, []
    for name, span, _, node in graph.symbols.entries:
        nodes = graph.number[span.start : span.stop]
        for segment in ("bias", *plan.op_parameters):
            params = np.where(nodes >= 0, plan.index(segment, graph.sum_of[nodes]), -1)
            params[graph.declarations.generated[params]] = -1
            is_unstated = node.model_fields_set.isdisjoint(
                ("bias", "threshold") if segment == "bias" else (segment,)
            )
            by_default = segment != "bias" or getattr(node, "combine", None) in (None, "sum")
            if is_unstated and by_default and graph.declarations.exists[params[params >= 0]].any():
                shape = (len(params),) if len(params) > 1 else ()
                found.append(Declared(("nodes", name, segment), Parameter(), params, shape))
    return found


def _write_parameter(
    document: Document, model: Model, declared: Declared, covered: Bools, *, inline: bool
) -> None:
    """`covered` marks the parameters whose values are said elsewhere: in the table, or by a member's group."""
    parameter, live = declared.parameter, declared.params >= 0
    params = declared.params[live]
    if parameter is None or not len(params) or model.graph.declarations.unit[params].any():
        return

    if parameter.tie in model.graph.lowered.parameters:  # the value stands under [parameters]
        if parameter.value is not None:
            _change(document, model, declared, {"value": None, "hand": None})
        covered[params] = True
        return

    def written(values: Floats) -> Floats:
        return np.where(live, declared.sign * values[declared.params] + 0.0, 0.0)

    def is_stated(stated: Any, values: Floats) -> bool:
        numbers = None if stated is None else spread(stated, declared)
        return numbers is not None and bool((numbers == values)[live].all())

    changes: dict[str, Floats | None] = {}
    value = written(model.values)
    if not np.isnan(model.given[params]).all() and not is_stated(parameter.value, value):
        if parameter.value is not None:
            changes["value"] = value if inline or len(live) == 1 else None
        elif not covered[params].all():
            changes["value"] = value
    elif parameter.value is not None and np.isnan(model.given[params]).all():
        changes["value"] = None
    covered[params] = True
    hand = model.hand[params]
    if inline and not np.isnan(hand).any() and (hand != model.given[params]).any():
        changes["hand"] = written(model.hand)
    elif parameter.hand is not None:
        changes["hand"] = None
    if parameter.pull is not None and parameter.toward is None:
        changes["toward"] = written(model.graph.parameters.toward)
    if changes:
        _change(document, model, declared, changes)


def _change(document: Document, model: Model, declared: Declared, changes: dict[str, Floats | None]) -> None:
    key, shape = declared.key, declared.shape
    node = document["nodes"][key[1]]
    if key[2] != "from":
        node[key[2]] = with_keys(node.get(key[2], {}), {k: _shaped(v, shape) for k, v in changes.items()})
        return
    sources = node["from"] = as_entries(node["from"])
    old, source, toward = sources[key[3]], str(key[3]), declared.parameter and declared.parameter.toward
    by_name = (
        model.edge_list is None
        and declared.parameter is not None
        and not is_one_to_one(declared.parameter.connect)
    )
    if source != ALL_INPUTS or not by_name or changes.get("value") is None:
        sources[source] = with_keys(old, {k: _shaped(v, shape) for k, v in changes.items()})
        return
    # Under their own names, the weights no longer depend on the order of the inputs.
    if toward is not None and not isinstance(toward, int | float):
        changes = {**changes, "toward": spread(toward, declared)}
    inputs, parts = len(model.graph.symbols.all_inputs), {}
    for name, span, _, _ in model.graph.symbols.entries:
        if span.start < inputs and name not in sources:
            columns = {
                k: v.reshape(-1, inputs)[:, span.start : span.stop]
                for k, v in changes.items()
                if v is not None
            }
            own = {k: _shaped(v, v.squeeze().shape) for k, v in columns.items()}
            has_weights = (declared.params.reshape(-1, inputs)[:, span.start : span.stop] >= 0).any()
            parts[name] = with_keys(old, changes | own) if has_weights else copy.deepcopy(old)
    node["from"] = parts | {name: value for name, value in sources.items() if name != ALL_INPUTS}


def _shaped(values: Floats | None, shape: tuple[int, ...]) -> Any:
    if values is None:
        return None
    return float(values.flat[0]) if (values == values.flat[0]).all() else values.reshape(shape).tolist()


def _declare_stranded(document: Document, model: Model, stored: WeightTable) -> None:
    """Overlays may have taken all the edge file's rows for a name, or all those that led into it."""
    listed = stored.edge_list()
    entered = {listed.names[at] for at in np.unique(listed.target).tolist()}
    named = set(listed.names)
    for name, span, labels, _ in model.graph.symbols.entries:
        table = "inputs" if span.start < model.graph.plan.inputs else "nodes"
        is_implied = not labels and name in (named if table == "inputs" else entered)
        if not (is_implied or name in model.spec.inputs or name in model.spec.nodes):
            document[table] = as_entries(document.get(table, {}))
            document[table][name] = {}


def declare_implied(document: Document, graph: Graph) -> None:
    """Write the labels and sizes that came from the edge files, for a document that will do without those."""
    spec = graph.symbols.spec
    for name, span, labels, settings in graph.symbols.entries:
        table, stated = ("inputs", spec.inputs) if isinstance(settings, Input) else ("nodes", spec.nodes)
        keys: Document = {}
        if settings.label != getattr(stated.get(name), "label", None):
            keys["label"] = settings.label
        is_by_default = isinstance(settings, Node) and labels and not (settings.size or settings.members)
        if is_by_default and isinstance(spec.defaults.size, SizeByInputs):
            keys["size"] = len(span)
        if keys:
            entries = document[table] = as_entries(document.get(table, {}))
            if entries.get(name) is not False:
                entries[name] = entries.get(name, {}) | keys


def _scale(scaling: Scaling, features: list[int]) -> Any:
    center, spread = scaling.center[features], scaling.spread[features]
    if np.isnan(center).any():
        return scaling.method[features[int(np.isnan(center).argmax())]]
    if (center == 0).all() and (spread == 1).all():
        return "none"
    shape = (len(features),)
    return {"center": _shaped(center, shape), "spread": _shaped(spread, shape)}


def _write_inputs(document: Document, model: Model, *, only_stated: bool = False) -> None:
    """With a table, only a scale that the spec states must be brought up to date."""
    encoding, spec = model.encoding, model.spec
    for field in encoding.fields:
        entry, features, changes = spec.inputs.get(field.name), list(field.features), {}
        if entry is None or (only_stated and entry.scale is None):
            continue
        scale = _scale(encoding.inputs, features)
        if (
            scale != "none"
            or entry.scale
            or spec.defaults.scale
            or not (field.words or encoding.inputs.internal[features].all())
        ):
            changes["scale"] = scale
        fill = encoding.fill[features]
        if field.missing == "mean" and not np.isnan(fill).any():
            changes["missing"] = field.word(fill) if field.words else _shaped(fill, fill.shape)
        _update(document, "inputs", field.name, changes)


def _output_scale(encoding: Encoding, nodes: list[int]) -> Any:
    return _scale(encoding.outputs, np.searchsorted(encoding.scored, nodes).tolist())


def _write_outputs(document: Document, model: Model) -> None:
    encoding, graph = model.encoding, model.graph
    cutoffs: dict[Any, set[float | None]] = {}
    for target in encoding.targets:
        cutoffs.setdefault(target.key[-1], set()).add(target.cutoff)
    for name, output in model.spec.outputs.items():
        nodes, changes = graph.nodes(name).tolist(), {}
        if not nodes:
            continue
        scale = _output_scale(encoding, nodes)
        if scale != "none" or output.scale:
            changes["scale"] = scale
        if len(cutoffs[name]) == 1 and None not in cutoffs[name]:  # the members of a group share the key
            (changes["cutoff"],) = cutoffs[name]
        if negative := dict.fromkeys(w for t in encoding.targets if t.key[-1] == name for w in t.negative):
            changes["negative"] = list(negative)
        _update(document, "outputs", name, changes)


def _update(document: Document, table: str, name: str, changes: Document) -> None:
    """A list of names stays a list until one of them has something to say."""
    if changes:
        document[table] = as_entries(document[table])
        document[table][name] |= changes
