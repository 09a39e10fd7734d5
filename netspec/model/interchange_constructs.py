"""Formulas, rules, curves, `empty`, [parameters] and [activations] as the attributes of a graph."""

from typing import Any

import numpy as np

from netspec.model.lowered_spec import with_generated
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.schema import Node
from netspec.spec.source import plain
from netspec.spec.text import Document
from netspec.spec.values import Section, as_table

_OF_A_CURVE = ("curve", "bands", "knots", "fixed", "sign", "min", "max", "tie", "pull", "hand", "toward")
_FROM_A_PARAMETER = ("hand", "pull", "toward")


def add_constructs(network: Any, model: Model) -> None:
    """Each has its keys as a saved spec would."""
    lowered, stated = model.graph.lowered, model.source.document
    saved = with_generated({"parameters": stated.get("parameters", {})}, model)
    changes = saved.get("nodes", {})

    def changed(source: str, target: str) -> Document:
        return dict(changes.get(target, {}).get("from", {}).get(source, {}))

    tables = {"parameters": saved.get("parameters", {}), "activations": model.spec.activations}
    network.graph.update({key: plain(table) for key, table in tables.items() if table})
    for name, about in network.nodes(data=True):
        settings = model.graph.settings(model.graph.index[name])
        if isinstance(settings, Node) and settings.text is not None:
            _add_text(about, settings, changes.get(name, {}).get("conditions", {}))
    for curve in lowered.curves:
        keys = _keys(curve.stated) | changed(curve.source, curve.target)
        if isinstance(keys[curve.kind], list):
            keys.pop("knots", None)
        for key in _OF_A_CURVE:
            if keys.get(key) is not None and not (key == "curve" and keys[key] is False):
                name = f"{key}_heights" if key in ("hand", "toward") else key
                network.edges[curve.source, curve.target][name] = plain(keys[key])
    _add_empties(network, model, {e[:2]: changed(*e[:2]).get("empty") for e in lowered.empties})
    _drop_tied_numbers(network, set(lowered.parameters))


def _keys(section: Section) -> Document:
    return {key: getattr(section, key) for key in sorted(section.model_fields_set)}


def _add_text(about: Document, settings: Node, trained: Document) -> None:
    """What lowering chose for the node is left out, as the text implies it."""
    about.pop("combine")
    if settings.rule is not None or about["activation"] == "linear":
        about.pop("activation")
    about["formula" if settings.rule is None else "rule"] = settings.text
    if settings.soft:
        about["soft"] = True
        conditions = {text: _keys(numbers) for text, numbers in settings.conditions.items()}
        conditions |= {text: conditions.get(text, {}) | numbers for text, numbers in trained.items()}
        about |= {"conditions": conditions} if conditions else {}


def _add_empties(network: Any, model: Model, trained: dict[tuple[str, str], Any]) -> None:
    graph = model.graph
    for feature in np.flatnonzero(model.encoding.fill == EMPTY_NUMBER).tolist():
        for source, target, about in network.out_edges(graph.names[feature], data=True):
            if (source, target) not in trained and about.get("role") not in ("formula", "mask"):
                about["has_empty"] = False
    for empty in graph.lowered.empties:
        saved = trained[empty.source, empty.target]
        keys = _keys(empty.numbers.parameter) if saved is None else as_table(saved)
        network.edges[empty.source, empty.target].update(
            {"empty" if key == "value" else f"empty_{key}": value for key, value in keys.items()}
        )
    for ends, fill in graph.lowered.fills.items():
        network.edges[ends]["fill"] = fill


def _drop_tied_numbers(network: Any, parameters: set[str]) -> None:
    """A number that is tied to one of the [parameters] stands there alone, so that it has one place to be changed."""
    for about in [*network.nodes.values(), *network.edges.values()]:
        for tie in [
            key for key in about if (key == "tie" or key.endswith("_tie")) and about[key] in parameters
        ]:
            prefix = tie.removesuffix("tie")
            for key in (prefix[:-1] or "weight", *(prefix + key for key in _FROM_A_PARAMETER)):
                about.pop(key, None)
