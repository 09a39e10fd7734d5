"""Rename an input or a node where it stands in the text, and at every use."""

import copy
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from netspec.designer.columns import bindings, has_column_per_member
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.designer.truth_tables import switches
from netspec.errors import Key, NetspecError, quoted
from netspec.spec.editing import rewrite
from netspec.spec.formula import FormulaError, renamed
from netspec.spec.names import ALL_INPUTS, dotted, looks_like_member, possible_groups
from netspec.spec.overlay import entries
from netspec.spec.source import parse_key
from netspec.spec.text import Document, Text

ANY = None
_USES: list[tuple[str | None, ...]] = [
    ("inputs",),
    ("nodes", ANY, "from"),
    ("nodes", ANY, "mask"),
    ("nodes", ANY, "start"),
    ("nodes",),
    ("outputs",),
    *(("checks", ANY, key) for key in ("when", "expect")),
    *(("checks", ANY, trend, end) for trend in ("increasing", "decreasing") for end in ("input", "node")),
    *(("train", "stages", ANY, key) for key in ("only", "outputs")),
    ("trained", "metrics", ANY),
]
"""Where names stand, as keys or as words. An inner place comes before the table that holds it."""


def rename(design: Design, name: str, to: str) -> str:
    _require_free(design, to)
    _require_own(design, name)
    text = _with_truth_table(design, name, to) or _keeping_column(design, name)
    document = Text("", text).parse()
    uses = [
        ((*key, used), _renamed(used, name, to))
        for pattern in _USES
        for prefix in ((), ("variants", ANY))
        for key, found in _find(document, (*prefix, *pattern))
        for used in entries(found)
    ]
    for swept in part(document, "sweep"):
        with suppress(NetspecError):
            if (new := _renamed_key(parse_key(swept), name, to)) != parse_key(swept):
                uses.append((("sweep", swept), dotted(new)))
    for key, new_name in uses:
        # A table's name is written again in each header or dotted key under it.
        while new_name != key[-1] and (place := Text("", text).locate(key)):
            start = Text("", text).offset(place)
            spelling = quoted(new_name) if text[start] in "\"'" else dotted((new_name,))
            text = text[:start] + spelling + text[start + place.width :]
    return _in_formulas(text, name, to)


def _in_formulas(text: str, name: str, to: str) -> str:
    """Names also stand in formulas and rules, and in the conditions that a soft rule lists by their text."""

    def respelled(formula: str) -> str:
        body, number = re.fullmatch(r"(.*?)((?: #\d+)*)", formula, re.S).groups()  # type: ignore[union-attr]
        try:
            return renamed(body, lambda used: _renamed(used, name, to)) + number
        except FormulaError:
            return formula

    document = Text("", text).parse()
    before = copy.deepcopy(document)
    for prefix in ((), ("variants", ANY)):
        for _, node in _find(document, (*prefix, "nodes", ANY)):
            if isinstance(node, dict):
                node |= {k: respelled(node[k]) for k in ("formula", "rule") if isinstance(node.get(k), str)}
                if isinstance(node.get("conditions"), dict):
                    node["conditions"] = {respelled(k): v for k, v in node["conditions"].items()}
    return text if document == before else rewrite(text, document)


def _require_free(design: Design, name: str) -> None:
    if not name.strip() or name == ALL_INPUTS or looks_like_member(name):
        raise refusal(f"{quoted(name)} cannot be a name", '"inputs" and names that end in [...] are reserved')
    if name in design.names or name in part(design.document, "parameters"):
        raise refusal(f"the name {quoted(name)} is taken", "choose another")


def _require_own(design: Design, name: str) -> None:
    assert design.plain is not None
    net = design.net
    inherited = [layer.document for layer in design.plain.layers[:-1]]
    if any(name in part(document, table) for document in inherited for table in ("inputs", "nodes")):
        raise refusal(f"{quoted(name)} is named in the spec that this one extends", "rename it there")
    if "values" in part(design.document, "trained") or (
        net and net.edge_list and name in net.edge_list.names
    ):
        raise refusal(f"{quoted(name)} is named in another file too", "give it a label in the text instead")
    if not any(name in part(design.document, table) for table in ("inputs", "nodes")):
        raise refusal(f"the text declares no {quoted(name)}")


def _with_truth_table(design: Design, name: str, to: str) -> str | None:
    """The text with the column renamed too, if it is a truth table's and nothing else refers to it."""
    own = Text("", design.text).parse()
    table, readers = switches(own), [each for each in bindings(own) if each.column == name]
    is_alone = len(readers) == 1 and readers[0].name == name and "column" not in readers[0].entry
    if not table or not is_alone or to in table["columns"] or len(own["data"]) > 2:
        return None
    if own.keys() & {"variants", "extends", "trained"}:
        return None
    own["data"]["columns"] = [to if column == name else column for column in table["columns"]]
    return rewrite(design.text, own)


def _keeping_column(design: Design, name: str) -> str:
    """A name is also that of its column, unless the spec says otherwise. It must go on reading the same one."""
    own = Text("", design.text).parse()
    if has_column_per_member(design.document, name) or not _reads_column(design, name):
        return design.text
    for table in ("inputs", "outputs"):
        for layer in [own] if name in part(own, table) else part(own, "variants").values():
            entry = part(layer, table).get(name)
            if isinstance(entry, dict) and entry.keys().isdisjoint(("column", "columns")):
                layer[table] = {**part(layer, table), name: {**entry, "column": name}}
    return rewrite(design.text, own)


def _reads_column(design: Design, name: str) -> bool:
    data, columns = part(design.document, "data"), design.columns()
    if columns is not None or "columns" in data:
        return name in (columns or entries(data.get("columns")))
    # The data is out of reach. Only a name that the designer made up is unlikely to be a column of it.
    return "trained" in design.document or ("file" in data and not re.fullmatch(r"x\d+|[hy]\d*", name))


def _find(value: Any, pattern: tuple[str | None, ...], key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if not pattern:
        yield key, value
    elif isinstance(value, dict | list):
        inner: Document | dict[int, Any] = value if isinstance(value, dict) else dict(enumerate(value))
        for name, item in inner.items():
            if pattern[0] in (ANY, name):
                yield from _find(item, pattern[1:], (*key, name))


def _renamed(used: str, name: str, to: str) -> str:
    return to + used[len(name) :] if name in (used, *possible_groups(used)) else used


def _renamed_key(key: Key, name: str, to: str) -> Key:
    def is_name(at: int) -> bool:
        return any(
            len(use) == at and all(p in (ANY, k) for p, k in zip(use, key, strict=False)) for use in _USES
        )

    return tuple(_renamed(str(each), name, to) if is_name(at) else each for at, each in enumerate(key))
