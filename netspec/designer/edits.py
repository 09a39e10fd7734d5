"""What the mouse does to a spec: each edit takes a document to a document, and only the difference is written."""

import copy
import itertools
from collections.abc import Callable
from typing import Any, Literal

from netspec.designer.design import Design, entries, part
from netspec.errors import NetspecError, Problem, quoted
from netspec.spec.editing import rewrite
from netspec.spec.names import ALL_INPUTS, looks_like_member, possible_groups
from netspec.spec.overlay import nested, overlay, without
from netspec.spec.source import from_document
from netspec.spec.text import Document
from netspec.spec.values import as_table, is_number

Value = bool | int | float | str | None
Setting = Literal["value", "fixed", "sign", "min", "max"]

MOST_SWITCHES = 6
_STEMS = {"input": "x", "hidden": "h", "output": "y"}


def refusal(message: str, hint: str = "") -> NetspecError:
    return NetspecError(Problem(message, hint))


def names(design: Design) -> set[str]:
    return {*design.graph, *part(design.document, "inputs"), *part(design.document, "nodes")}


def add(design: Design, kind: Literal["input", "hidden", "output"]) -> Document:
    taken, stem = names(design), _STEMS[kind]
    numbered = (f"{stem}{number}" for number in itertools.count(1))
    name = next(n for n in itertools.chain(["y"] * (kind == "output"), numbered) if n not in taken)
    top: Document = {"inputs" if kind == "input" else "nodes": {name: {}}}
    document = _by_name(design.document) if kind == "input" else design.document
    return _overlaid(document, top | ({"outputs": {name: {}}} if kind == "output" else {}))


def delete(design: Design, name: str) -> Document:
    document, filed = design.document, design.net and design.net.edge_list
    if name in part(document, "inputs"):
        document = _by_name(document)
    if (
        filed
        and not looks_like_member(name)
        and not any(name in (n, *possible_groups(n)) for n in filed.names)
    ):
        return without(document, name)  # `false` is only for what the edge file would bring back
    if name in part(document, "outputs"):
        document = _overlaid(document, {"outputs": {name: False}})
    return _overlaid(document, {_table(design, name): {name: False}})


def _by_name(document: Document) -> Document:
    """A list of weights for "inputs" goes by position, so it is spelled out before the inputs change."""
    for name in part(document, "nodes") if "edges" not in document else ():
        parameter = as_table(part(document, "nodes", name, "from").get(ALL_INPUTS, {}))
        if any(isinstance(parameter.get(key), list) for key in ("value", "toward")):
            for first in list(part(document, "inputs"))[:1]:
                document = overlay(document, nested(("nodes", name, "from", first), {}))
    return document


def connect(design: Design, source: str, target: str) -> Document:
    for name in {source, target} - names(design):
        raise refusal(f"there is no node {quoted(name)}")
    if _table(design, target) == "inputs":
        raise refusal(f"{quoted(target)} is an input, so nothing can lead into it", "drag the other way")
    if design.graph.has_edge(source, target):
        raise refusal(f"{quoted(source)} already feeds {quoted(target)}")
    return _overlaid(_tabled(design, target), nested(("nodes", target, "from", source), {}))


def disconnect(design: Design, source: str, target: str) -> Document:
    return _overlaid(_tabled(design, target), nested(("nodes", target, "from", source), False))


def weight(design: Design, source: str, target: str, key: Setting, value: Value) -> Document:
    """Set one key of an edge's parameter; None takes it away."""
    document, path = _tabled(design, target), ("nodes", target, "from", source)
    if key == "value" and value is not None and is_unit(design, source, target):
        document = _parameter(document, path, "fixed", True)  # a value alone would set it free
    return _parameter(document, path, key, value)


def is_unit(design: Design, source: str, target: str) -> bool:
    """Whether an edge is fixed at 1 only because nothing is said about its weight."""
    net, edge = design.net, (source, target)
    return net is not None and edge in net.weights and bool(net.graph.slots.unit[net.weights.slot(edge)])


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


def written_bias(document: Document, name: str) -> tuple[str, Document]:
    field, stated = "bias", Document()
    for node in (part(document, "nodes", each) for each in (*possible_groups(name), name)):
        for key in node.keys() & {"bias", "threshold"}:
            field, stated = key, stated | as_table(node[key])
    return field, stated


def describe(
    design: Design, name: str, key: Literal["activation", "size", "column"], value: Value
) -> Document:
    """Set one key of an input or a node; None takes it away."""
    table = _table(design, name)
    table = "outputs" if key == "column" and table == "nodes" else table
    document = copy.deepcopy(overlay(design.document, nested((table, name, key), value)))
    if value is None:
        del document[table][name][key]
    return _as_before(design.document, document)


def output(design: Design, name: str, value: bool) -> Document:
    if not value and name not in part(design.document, "outputs"):
        return design.document
    return _overlaid(design.document, {"outputs": {name: {} if value else False}})


def data_file(design: Design, name: str) -> Document:
    data = {k: v for k, v in part(design.document, "data").items() if k not in ("rows", "columns", "sheet")}
    return {**design.document, "data": {**data, "file": name}}


def truth_table(design: Design) -> Document:
    """A row for each way to set the inputs to 0 or 1. Every output starts at 0."""
    inputs, outputs = (
        [entries(entry).get("column", name) for name, entry in part(design.document, table).items()]
        for table in ("inputs", "outputs")
    )
    if not outputs or not 0 < len(inputs) <= MOST_SWITCHES:
        raise refusal(f"a truth table needs an output, and 1 to {MOST_SWITCHES} inputs", "add them first")
    rows = [[*row, *[0] * len(outputs)] for row in itertools.product((0, 1), repeat=len(inputs))]
    return {**design.document, "data": {"columns": [*inputs, *outputs], "rows": rows}}


def switches(document: Document) -> Document | None:
    """The inline rows, if they are few and hold only 0 and 1."""
    columns, rows = (part(document, "data").get(key) for key in ("columns", "rows"))
    if not (isinstance(columns, list) and isinstance(rows, list) and 0 < len(rows) <= 2**MOST_SWITCHES):
        return None
    fits = all(isinstance(row, list) and len(row) == len(columns) for row in rows)
    is_binary = fits and all(cell in (0, 1) for row in rows for cell in row)
    return {"columns": list(map(str, columns)), "rows": rows} if is_binary else None


def flip(design: Design, row: int, column: int) -> Document:
    table = copy.deepcopy(switches(design.document))
    if not (table and 0 <= row < len(table["rows"]) and 0 <= column < len(table["columns"])):
        raise refusal("the data has no such cell of 0 or 1")
    table["rows"][row][column] = int(not table["rows"][row][column])
    return overlay(design.document, {"data": {"rows": table["rows"]}})


EDITS: dict[str, Callable[..., Document]] = {
    edit.__name__: edit
    for edit in (
        add,
        delete,
        connect,
        disconnect,
        weight,
        bias,
        describe,
        output,
        data_file,
        truth_table,
        flip,
    )
}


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
        table[name] = rest["value"] if list(rest) == ["value"] else rest
    return _as_before(old, document)


def check_name(design: Design, name: str) -> None:
    if not name.strip() or name == ALL_INPUTS or looks_like_member(name):
        raise refusal(f"{quoted(name)} cannot be a name", '"inputs" and names that end in [...] are reserved')
    if name in names(design):
        raise refusal(f"the name {quoted(name)} is taken", "choose another")


def written(design: Design, document: Document) -> str:
    """The text that adds up to `document`. Under a variant, or over another spec, the change is an overlay."""
    assert design.plain is not None
    own, variant = design.plain.layers[-1].text.parse(), design.variant  # type: ignore[union-attr]
    if variant is not None:
        layer = _layer(part(own, "variants", variant), design.plain.document, design.document, document)
        own["variants"] = {**part(own, "variants"), variant: _sparing_parts(layer, document)}
    elif "extends" in own:
        base = from_document({"extends": own["extends"]}, design.home.folder, (design.home.path,))
        own = _sparing_parts(_layer(own, base.document, design.document, document), document)
    else:
        return rewrite(design.text, document)
    text = rewrite(design.text, own)
    reached = design.home.source(text).with_overlays(variant, ()).document
    got, wanted = (_meaning({**side, "variants": {}, "trained": {}}, "fixed") for side in (reached, document))
    if got != wanted:
        where = "the spec that this one extends" if variant is None else "the spec under this variant"
        raise refusal("an overlay cannot say that", f"change it in {where}")
    return text


def _layer(layer: Document, base: Document, old: Document, new: Document) -> Document:
    """`layer`, which takes `base` to `old`, changed so that it takes it to `new`."""
    result = {name: value for name, value in layer.items() if name in new or name not in old}
    result |= {name: False for name in old if name not in new and name in base}
    for name, value in new.items():
        if name in old and _meaning(old[name]) == _meaning(value):
            continue
        merges = isinstance(value, dict) or (isinstance(base.get(name), dict) and _is_value(value))
        if merges and name in base and not _is_names(layer.get(name)):
            sides = (layer.get(name, {}), base[name], old.get(name, {}), value)
            value = _layer(*(_opened(name, side) for side in sides))
            if name != "from" and list(value) == ["value"] and _is_value(value["value"]):
                value = value["value"]
        result[name] = value
    return result


def _sparing_parts(layer: Document, wanted: Document) -> Document:
    """Over an edge file or a group, `false` for a source that was spelled out would remove its parts too."""
    for name, node in part(layer, "nodes").items():
        sources = part(wanted, "nodes", name, "from")
        if ("edges" in wanted or looks_like_member(name)) and isinstance(entries(node).get("from"), dict):
            node["from"] = {s: p for s, p in node["from"].items() if p is not False or s in sources}
    return layer


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_value(value: Any) -> bool:
    return is_number(value) or (isinstance(value, list) and not _is_names(value))


def _opened(name: str, value: Any) -> Document:
    """The table that an overlay's table is merged into. Any other word, such as a scale's, is replaced."""
    if _is_value(value):
        return {"value": value}
    return {} if isinstance(value, str) and name not in ("from", "inputs", "outputs") else entries(value)


def _meaning(value: Any, ignored: str | None = None) -> Any:
    """The same for all the ways to write one thing. The key `ignored` says nothing where it is false."""
    if _is_names(value):
        return entries(value)
    if not isinstance(value, dict):
        return None if value is False else value  # which Python would take for 0
    table = {k: _meaning(item, ignored) for k, item in value.items() if item is not False or k != ignored}
    return table["value"] if list(table) == ["value"] else table
