"""What the mouse does to a spec's [data]: choosing a file, and making and filling in a truth table."""

import copy
import itertools

from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.spec.overlay import entries, overlay
from netspec.spec.text import Document

MOST_SWITCHES = 6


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
