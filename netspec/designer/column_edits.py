"""From a table's columns to a design: a whole first model, or one input or output at a time."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from netspec.designer import columns
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.designer.edits import by_name
from netspec.errors import quoted
from netspec.scaffold.column_keys import input_keys, notation_keys, output_keys
from netspec.scaffold.columns import words_in
from netspec.scaffold.kinds import Kind
from netspec.scaffold.starter import new
from netspec.spec.editing import rewrite
from netspec.spec.names import ALL_INPUTS
from netspec.spec.text import Document, Text

_OF_READING = ("levels", "categories", "missing", "positive", "negative", "scale")


def first_model(design: Design, column: str, classes: bool = False) -> Document:
    """The text that `netspec new` writes to predict this column, and its notes."""
    _kind(design, column)
    assert design.source is not None
    data = part(design.source.document, "data")
    layout = {key: next(iter(words_in(data.get(key))), None) for key in ("sheet", "encoding")}
    with TemporaryDirectory() as folder:
        started = new(
            Path(folder, "first.toml"),
            data=design.source.path(data["file"]),
            target=column,
            columns=words_in(data.get("columns")) or None,
            sheet=layout["sheet"],
            encoding=layout["encoding"],
            classes=classes,
            set={"data.missing": data["missing"]} if "missing" in data else (),
        )
        text = started.path.read_text("utf-8")
    document = Text("", text).parse()
    document["data"]["file"] = data["file"]
    # Advice on the command's options is of no use on the page.
    notes = [re.sub(r"(?<=[.;]) [^.;]*--\w.*", "", note).rstrip(";") for note in started.notes]
    return {"text": rewrite(text, document), "notes": notes}


def add_column(design: Design, column: str, section: Literal["inputs", "outputs"]) -> Document:
    name = " ".join(column.split())
    while name.endswith("]") or name in {*design.names, *part(design.document, "parameters"), ALL_INPUTS, ""}:
        name += "_"
    document = by_name(design.document) if section == "inputs" else design.document
    return _reading(document, section, name, column, _kind(design, column))


def set_up(design: Design, name: str, column: str) -> Document:
    """Make an input or an output read this column, as its words, classes and empty cells need."""
    section = "inputs" if name in part(design.document, "inputs") else "outputs"
    return _reading(design.document, section, name, column, _kind(design, column))


def header(design: Design, value: bool) -> Document:
    """Whether the table's first row holds the names. If not, its columns are numbered until they are given some."""
    data = {key: item for key, item in part(design.document, "data").items() if key != "columns"}
    if not value:
        if (table := columns.table_of(design)) is None:
            raise refusal("there is no table", "choose one first")
        data["columns"] = [f"c{at + 1}" for at in range(len(table.names))]
    return {**design.document, "data": data}


def name_column(design: Design, column: str, to: str) -> Document:
    """For a table with no header."""
    data = part(design.document, "data")
    names = words_in(data.get("columns"))
    if not to or to in names:
        raise refusal("each column needs a name of its own")
    return {**design.document, "data": {**data, "columns": [to if n == column else n for n in names]}}


def _kind(design: Design, column: str) -> Kind:
    table = columns.table_of(design)
    if table is None or column not in table.names:
        raise refusal(f"the data has no column {quoted(column)}", "choose a table first")
    kind = columns.kind(table, column)
    if kind.reason:
        raise refusal(f"column {quoted(column)} cannot be used: {kind.reason}")
    return kind


def _reading(document: Document, section: str, name: str, column: str, kind: Kind) -> Document:
    kept = {k: v for k, v in part(document, section, name).items() if k not in (*_OF_READING, "column")}
    if section == "inputs":
        keys = input_keys(kind, "mean")
    else:
        node, keys, _ = output_keys(kind)
        own = {k: v for k, v in part(document, "nodes", name).items() if k != "members"}
        is_computed = own.keys() & {"formula", "rule"}
        document = {
            **document,
            "nodes": {**part(document, "nodes"), name: own if is_computed else own | node},
        }
    entry = ({} if column == name else {"column": column}) | notation_keys(kind) | kept | keys
    return {**document, section: {**part(document, section), name: entry}}
