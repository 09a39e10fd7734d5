"""The columns of a design's table: what each holds, and which input or output reads it."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netspec.data.tables import Table, read_table
from netspec.designer.design import Design
from netspec.designer.documents import part
from netspec.errors import DataError
from netspec.scaffold.columns import MOST_CATEGORIES, words_in
from netspec.scaffold.kinds import Kind, kind_of
from netspec.spec.text import Document
from renderer.text import count, number

_MOST_LISTED, _BARS = 200, 12
_KINDS = {
    "numbers": "numbers",
    "binary": "0 or 1",
    "counter": "row numbers",
    "levels": "words in order",
    "categories": "words",
}


class Binding(NamedTuple):
    """An input or an output that reads one column."""

    section: str
    name: str
    column: str
    entry: Document


def has_column_per_member(document: Document, name: str) -> bool:
    """Whether a node is a group, and no softmax, whose members are the classes of one column."""
    node = part(document, "nodes", name)
    return bool(node.keys() & {"size", "members"}) and node.get("activation") != "softmax"


def bindings(document: Document) -> Iterator[Binding]:
    for section in ("inputs", "outputs"):
        for name, entry in part(document, section).items():
            is_group = has_column_per_member(document, name)
            if isinstance(entry, dict) and entry.keys().isdisjoint(("columns", "sequence")) and not is_group:
                yield Binding(section, name, str(entry.get("column", name)), entry)


def table_of(design: Design) -> Table | None:
    """The data file, which can be read long before the design is a network."""
    data = part(design.source.document, "data") if design.source else {}
    if design.source is None or not isinstance(data.get("file"), str):
        return None
    path = design.workspace.admit(design.source).path(data["file"])
    if not path.is_file():
        return None
    stated = (tuple(words_in(data.get(key))) for key in ("columns", "sheet", "encoding", "missing"))
    return _read(path, (path.stat().st_mtime_ns, path.stat().st_size), *stated)


@lru_cache(maxsize=1)
def _read(path: Path, version: tuple[int, int], *stated: tuple[str, ...]) -> Table:
    columns, sheet, encoding, missing = stated
    return read_table(
        path,
        columns=list(columns) or None,
        sheet=next(iter(sheet), None),
        encoding=next(iter(encoding), None),
        missing=list(missing),
    )


def kind(table: Table, column: str) -> Kind:
    try:
        return kind_of(table, column, MOST_CATEGORIES)
    except DataError as error:
        first = error.problems[0]
        line = f"line {first.place.line}, " if first.place and first.place.line else ""
        return Kind("useless", reason=line + first.message)


def listing(design: Design) -> Document:
    table = table_of(design)
    if table is None:
        return {"size": "", "columns": [], "more": 0}
    readers = {each.column: each for each in bindings(design.document)}
    columns = [
        {**column, "role": reader and reader.section, "reader": reader and reader.name}
        for column in _described(table)
        for reader in [readers.get(column["name"])]
    ]
    size = f"{count(len(table), 'row')} · {count(len(table.names), 'column')}"
    return {"size": size, "columns": columns, "more": len(table.names) - len(columns)}


@lru_cache(maxsize=1)
def _described(table: Table) -> list[Document]:
    return [_description(table, name) for name in table.names[:_MOST_LISTED]]


def _description(table: Table, name: str) -> Document:
    found, may_be_classes = kind(table, name), False
    if found.reason:
        return {"name": name, "kind": "", "about": found.reason, "bars": [], "mayBeClasses": False}
    if found.words:
        about, bars = ", ".join(found.words), list(zip(found.words, found.counts, strict=True))
    else:
        cells = table.reading(found.blanks, found.unit).numbers([name])[0]
        cells = cells[np.isfinite(cells)]
        values, counts = np.unique(cells, return_counts=True)
        about = f"{number(values[0], 4)} to {number(values[-1], 4)} {found.unit or ''}".strip()
        may_be_classes = 2 < len(values) <= _BARS and not (values % 1).any() and counts.max() > 1
        if len(values) > _BARS:
            counts, values = np.histogram(cells, _BARS)
        bars = [(number(value, 4), rows) for value, rows in zip(values, counts.tolist(), strict=False)]
    words = _KINDS[found.name] + (f" · {found.empty:,} empty" if found.empty else "")
    return {"name": name, "kind": words, "about": about, "bars": bars, "mayBeClasses": bool(may_be_classes)}


def columns_read(document: Document) -> set[str]:
    several = (column for entry in part(document, "inputs").values() for column in part(entry, "columns"))
    return {*(each.column for each in bindings(document)), *several}
