"""What the mouse does to the graph: each edit takes a document to a document, and only the difference is written."""

import copy
import itertools
from math import isnan
from typing import Any, Literal

from netspec.designer.columns import columns_read
from netspec.designer.design import Design
from netspec.designer.documents import declared_as, part, refusal, written_bias, written_text
from netspec.designer.resizing import MOST_MEMBERS, refitted
from netspec.designer.truth_tables import with_column
from netspec.errors import quoted
from netspec.spec.names import ALL_INPUTS, looks_like_member, possible_groups
from netspec.spec.overlay import entries, nested, overlay, without
from netspec.spec.text import Document
from netspec.spec.values import SHAPED_KEYS, as_table, short_form

Value = bool | int | float | str | None
Setting = Literal["value", "fixed", "sign", "min", "max"]

_STEMS = {"input": "x", "hidden": "h", "output": "y"}


def add(design: Design, kind: Literal["input", "hidden", "output"]) -> Document:
    # A name is also that of a column, and a renamed input goes on reading its old one.
    taken = {*design.names, *part(design.document, "parameters"), *columns_read(design.document)}
    stem = _STEMS[kind]
    numbered = (f"{stem}{number}" for number in itertools.count(1))
    name = next(n for n in itertools.chain(["y"] * (kind == "output"), numbered) if n not in taken)
    top: Document = {"inputs" if kind == "input" else "nodes": {name: {}}}
    document = by_name(design.document) if kind == "input" else design.document
    document = _overlaid(document, top | ({"outputs": {name: {}}} if kind == "output" else {}))
    return document if kind == "hidden" else with_column(document, name, is_input=kind == "input")


def add_layer(design: Design, target: str) -> Document:
    """A group of hidden nodes between the inputs and `target`, beside what feeds it now."""
    name = next(n for n in (f"hidden{at or ''}" for at in itertools.count()) if n not in design.names)
    layer = {"from": [ALL_INPUTS], "size": 2 * len(part(design.document, "inputs")), "activation": "tanh"}
    return _overlaid(_tabled(design, target), {"nodes": {name: layer, target: {"from": {name: {}}}}})


def data_file(design: Design, file: str) -> Document:
    data = {k: v for k, v in part(design.document, "data").items() if k not in ("rows", "columns", "sheet")}
    return {**design.document, "data": {**data, "file": file}}


def delete(design: Design, name: str) -> Document:
    document, filed = design.document, design.net and design.net.edge_list
    if name in part(document, "inputs"):
        document = by_name(document)
        for node in _transforms(document, name):
            document = without(document, node) if filed else _overlaid(document, {"nodes": {node: False}})
    if (
        filed
        and not looks_like_member(name)
        and not any(name in (n, *possible_groups(n)) for n in filed.names)
    ):
        return without(document, name)  # `false` is only for what the edge file would bring back
    if name in part(document, "outputs"):
        document = _overlaid(document, {"outputs": {name: False}})
    return _overlaid(document, {_table(design, name): {name: False}})


def _transforms(document: Document, source: str) -> list[str]:
    """The hidden nodes that are only a fixed curve of an input, such as its rank in a first model."""
    return [
        name
        for name in part(document, "nodes")
        if name not in part(document, "outputs")
        and part(document, "nodes", name, "from").keys() == {source}
        and (edge := part(document, "nodes", name, "from", source)).get("curve")
        and edge.get("fixed")
    ]


def by_name(document: Document) -> Document:
    """A list of weights for "inputs" goes by position, so it is spelled out before the inputs change."""
    for name in part(document, "nodes") if "edges" not in document else ():
        parameter = as_table(part(document, "nodes", name, "from").get(ALL_INPUTS, {}))
        if any(isinstance(parameter.get(key), list) for key in SHAPED_KEYS):
            for first in list(part(document, "inputs"))[:1]:
                document = overlay(document, nested(("nodes", name, "from", first), {}))
    return document


def connect(design: Design, source: str, target: str) -> Document:
    if _table(design, target) == "inputs":
        raise refusal(f"{quoted(target)} is an input, so nothing can lead into it", "drag the other way")
    if (text := written_text(design.document, target)) and not part(design.document, "nodes", target).get(
        "soft"
    ):
        raise refusal(
            f"{quoted(target)} has a {text['field']}", f"select it, and name {quoted(source)} there"
        )
    if design.graph.has_edge(source, target):
        raise refusal(f"{quoted(source)} already feeds {quoted(target)}")
    return _overlaid(_tabled(design, target), nested(("nodes", target, "from", source), {}))


def allow_loops(design: Design) -> Document:
    return {"loops": {}, **design.document}


def disconnect(design: Design, source: str, target: str) -> Document:
    if design.graph.get_edge_data(source, target, {}).get("role") == "formula":
        raise refusal(
            f"{quoted(source)} is named in the formula or rule of {quoted(target)}", "remove it there"
        )
    return _overlaid(_tabled(design, target), nested(("nodes", target, "from", source), False))


def weight(design: Design, source: str, target: str, key: Setting, value: Value) -> Document:
    """Set one key of an edge's parameter; None takes it away."""
    document, path = _tabled(design, target), ("nodes", target, "from", source)
    if key == "value" and value is not None and is_unit(design, source, target):
        document = _parameter(document, path, "fixed", True)  # a value alone would set it free
    return _parameter(document, path, key, value)


def weight_keys(design: Design, source: str, target: str, keys: Document) -> Document:
    """Give an edge a `value`, a `curve` or `bands`, each of which takes the place of the others."""
    return _overlaid(_tabled(design, target), nested(("nodes", target, "from", source), keys))


def is_unit(design: Design, source: str, target: str) -> bool:
    """Whether an edge is fixed at 1 only because nothing is said about its weight."""
    net, edge = design.net, (source, target)
    return (
        net is not None and edge in net.weights and bool(net.graph.declarations.unit[net.weights.param(edge)])
    )


def _tabled(design: Design, target: str) -> Document:
    """The document, with a `from` for this node that a table can be merged into."""
    document, node = design.document, part(design.document, "nodes", target)
    is_member, filed = looks_like_member(target), design.net and design.net.edge_list
    if not isinstance(node.get("from"), list) or not (is_member or "edges" in document):
        return document
    if is_member or (filed and target in {filed.names[at] for at in filed.target.tolist()}):
        below = "its group's" if is_member else "the edge file's"
        message = f"{quoted(target)} has a list of sources in place of {below}"
        raise refusal(message, "change that list in the text")
    return {**document, "nodes": {**document["nodes"], target: {**node, "from": entries(node["from"])}}}


def bias(design: Design, name: str, key: Setting, value: Value) -> Document:
    """As `weight`, for a node's bias, or its threshold if it is written so."""
    field, _ = written_bias(design.document, name)
    return _parameter(design.document, ("nodes", name, field), key, value)


def parameter(design: Design, name: str, key: Setting, value: Value) -> Document:
    """As `weight`, for a named parameter. The members of a group share every key but their value."""
    declared, net = declared_as(design.document, name), design.net
    if declared not in part(design.document, "parameters"):
        raise refusal(f"there is no parameter {quoted(name)}")
    if declared == name or key != "value" or value is None or net is None:
        return _parameter(design.document, ("parameters", declared), key, value)
    values = {each: number for each, number in net.parameters.items() if declared in possible_groups(each)}
    listed = [value if each == name else 0.0 if isnan(number) else number for each, number in values.items()]
    return _overlaid(design.document, nested(("parameters", declared, "value"), listed))


def describe(
    design: Design, name: str, key: Literal["activation", "size", "column", "missing"], value: Value
) -> Document:
    """Set one key of an input or a node; None takes it away."""
    table = _table(design, name)
    table = "outputs" if key == "column" and table == "nodes" else table
    if key == "size" and value is not None and not (type(value) is int and 0 < value <= MOST_MEMBERS):
        raise refusal(f"a size must be a whole number from 1 to {MOST_MEMBERS:,}")
    document = copy.deepcopy(overlay(design.document, nested((table, name, key), value)))
    if value is None:
        del document[table][name][key]
    if key == "size" and table == "nodes":
        document = refitted(design.document, document, name)
    return _as_before(design.document, document)


def output(design: Design, name: str, value: bool, entry: Document | None = None) -> Document:
    """`entry` is what [outputs] said of the node when it last was one."""
    if not value and name not in part(design.document, "outputs"):
        return design.document
    return _overlaid(design.document, {"outputs": {name: (entry or {}) if value else False}})


def _table(design: Design, name: str) -> str:
    is_input = name in design.graph and design.graph.nodes[name]["kind"] == "input"
    return "inputs" if is_input or name in part(design.document, "inputs") else "nodes"


def _overlaid(document: Document, top: Document) -> Document:
    return _as_before(document, overlay(document, top))


def _as_before(old: Document, new: Document) -> Document:
    """An overlay turns lists of names into tables. Where those say no more than the names, they stay lists."""

    def listed(before: Any, after: Any) -> Any:
        is_bare = isinstance(after, dict) and all(entry == {} for entry in after.values())
        return list(after) if is_bare and not isinstance(before, dict) else after

    new = {key: listed(old.get(key), v) if key in ("inputs", "outputs") else v for key, v in new.items()}
    # Over an edge file or a group, a list would replace the edges below it.
    if "edges" not in new and isinstance(new.get("nodes"), dict):
        new["nodes"] = {
            name: {**node, "from": listed(part(old, "nodes", name).get("from"), node["from"])}
            if isinstance(node, dict) and "from" in node and not looks_like_member(name)
            else node
            for name, node in new["nodes"].items()
        }
    return new


def _parameter(old: Document, path: tuple[str, ...], key: str, value: Value) -> Document:
    document = copy.deepcopy(overlay(old, nested(path, {} if value is None else {key: value})))
    # `fixed = false` says something only over a group's `fixed`, or where edges are fixed by default.
    is_default = not looks_like_member(path[1]) and "combine" not in part(document, *path[:2])
    table, name = part(document, *path[:-1]), path[-1]
    if name in table and (value is None or (key == "fixed" and not value and is_default)):
        rest = {other: item for other, item in as_table(table[name]).items() if other != key}
        table[name] = short_form(rest)
    return _as_before(old, document)
