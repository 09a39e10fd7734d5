"""Merge several sets of weights for one wiring into an ordinary network that averages their outputs.

The first copy keeps the names of its hidden nodes, so that checks still find them. The others become `name@2`,
`name@3`, ...; outputs always take a number, since the plain name goes to the average.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from netspec.engine import Scored
from netspec.errors import Problem, SpecError, quoted
from netspec.graph.origins import AVERAGING, copy_name
from netspec.model.model import Model
from netspec.model.to_spec import to_spec
from netspec.model.weight_table import WeightTable
from netspec.spec import formula
from netspec.spec.names import member, possible_groups
from netspec.spec.text import Document
from netspec.spec.values import as_entries

M = TypeVar("M", bound=Model)

_TINY = 1e-30  # keeps the logarithm of a probability of 0, and its derivative, finite


def refuse_set_steps(model: Model) -> None:
    """The mean is a node, so it would show the outputs of the step before the last."""
    if (loops := model.graph.plan.loops) and not loops.tolerance:
        message = "keep cannot average networks that take a set number of steps"
        hint = "remove keep, or give [loops] a tolerance above 0"
        raise SpecError(model.source.located(Problem(message, hint, ("train", "keep"))))


def average(models: Sequence[M], scored: Scored) -> M:
    first, graph = models[0], models[0].graph
    outputs = {graph.entry(node).name for node in first.encoding.scored}
    mark = "@"
    while any(mark in name for name in graph.entries):
        mark += "@"

    def rename(number: int, name: str) -> str:
        span = graph.symbols.spans.get(name)
        if group := next((g for g in (name, *possible_groups(name)) if g in first.spec.parameters), None):
            return name if number == 1 else copy_name(group, mark, number) + name[len(group) :]
        if span is None or span.start < graph.plan.inputs:
            return name
        group = next(g for g in (name, *possible_groups(name)) if g in graph.entries)
        return (
            name
            if number == 1 and group not in outputs
            else copy_name(group, mark, number) + name[len(group) :]
        )

    nodes: Document = {}
    parameters: Document = {}
    tables = []
    for number, model in enumerate(models, 1):
        source, stored = to_spec(model, in_table=True)
        assert stored is not None
        if number == 1:
            document = dict(source.document)
        renamer = partial(rename, number)
        for name, node in ({name: {} for name in sorted(outputs)} | source.document.get("nodes", {})).items():
            nodes[renamer(name)] = node is not False and _copy(first, name, node, renamer, f"{mark}{number}")
        parameters |= {renamer(name): each for name, each in source.document.get("parameters", {}).items()}
        for name, text in first.spec.activations.items():
            if formula.renamed(text, renamer) != text:
                message = f"keep cannot average starts that differ in activation {quoted(name)}"
                raise SpecError(
                    Problem(message, "write it as a formula, or remove keep", ("activations", name))
                )
        tables.append(stored.rows(~stored.is_of_input | (number == 1)).renamed(renamer, f"{mark}{number}"))
    for name in sorted(outputs):
        nodes |= _mean(
            first,
            name,
            [rename(number + 1, name) for number in range(len(models))],
            copy_name(name, mark, AVERAGING),
        )

    document |= {"nodes": nodes} | ({"parameters": parameters} if parameters else {})
    document["trained"]["copies"] = {**document["trained"].get("copies", {}), mark: len(models)}
    document["outputs"] = _outputs(first, document, scored)
    # These describe how to train or vary one copy.
    train = {k: v for k, v in document.get("train", {}).items() if k not in ("keep", "restarts", "stages")}
    document = {key: value for key, value in document.items() if key not in ("variants", "sweep", "train")}
    document |= {"train": train} if train else {}
    if "defaults" in document:
        document["defaults"] = {k: v for k, v in document["defaults"].items() if k not in ("size", "dropout")}
    return type(first)(replace(first.source, document=document), stored=WeightTable.joined(tables))


def _copy(model: Model, name: str, node: Document, rename: Callable[[str], str], suffix: str) -> Document:
    def untied(parameter: Any) -> Any:
        is_tied = isinstance(parameter, dict) and "tie" in parameter
        if is_tied and parameter["tie"] in model.graph.lowered.parameters:
            return {**parameter, "tie": rename(parameter["tie"])}
        return {**parameter, "tie": parameter["tie"] + suffix} if is_tied else parameter

    copy = {key: untied(value) for key, value in node.items()}
    if isinstance(node.get("from"), dict):
        copy["from"] = {rename(source): untied(parameter) for source, parameter in node["from"].items()}
    elif "from" in node:
        copy["from"] = [rename(source) for source in as_entries(node["from"])]
    copy |= {key: formula.renamed(node[key], rename) for key in ("formula", "rule") if key in node}
    if "conditions" in node:
        parts = ((re.sub(r" #\d+$", "", text), text, each) for text, each in node["conditions"].items())
        copy["conditions"] = {
            formula.renamed(bare, rename) + text[len(bare) :]: each for bare, text, each in parts
        }
    if "mask" in node:
        copy["mask"] = rename(node["mask"])
    entry = model.graph.entries.get(name)
    if entry and entry.labels and "members" not in node:
        copy["size"] = len(entry.labels)
    return copy


def _mean(model: Model, name: str, copies: list[str], inner: str) -> Document:
    """The nodes that average the copies of one output."""
    graph = model.graph
    nodes, labels = graph.nodes(name), graph.entries[name].labels
    share = {"value": 1 / len(copies), "fixed": True}
    mean: Document = {"activation": "linear", "bias": False}
    if labels is None:
        return {name: {"from": dict.fromkeys(copies, share), **mean}}
    mean |= {"members": labels, "from": {copy: {**share, "connect": "pairs"} for copy in copies}}
    removed = [label for label in labels if member(name, label) not in graph.index]
    if graph.plan.block_of(nodes[0]).activation != "softmax":
        groups = {name: mean}
    else:
        # The softmax of the logarithms gives the mean probabilities back, as a group that has classes.
        same = {inner: {"value": 1, "fixed": True, "connect": "pairs"}}
        groups = {
            inner: {**mean, "activation": "log", "bias": {"value": _TINY, "fixed": True}},
            name: {**mean, "from": same, "activation": "softmax"},
        }
        if mask := getattr(graph.entries[name].settings, "mask", None):
            groups[name]["mask"] = mask
    return groups | {member(group, label): False for group in groups for label in removed}


def _outputs(model: Model, document: Document, scored: Scored) -> Document:
    """The mean is linear, so it must be told the loss that the copies' activation implied."""
    outputs: Document = as_entries(document["outputs"])
    losses = dict(zip(*scored, strict=True))
    for name, output in outputs.items():
        nodes = model.graph.nodes(name)
        if len(nodes):
            output.setdefault("scale", "none")
            if all(losses.get(node) == "cross_entropy after sigmoid" for node in nodes.tolist()):
                output["loss"] = "cross_entropy"
    return outputs
