"""Truth tables: making and filling in one, and telling which of its rows a network gets wrong."""

import copy
import itertools

import numpy as np

from netspec.data.dataset import Dataset
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.errors import Problem
from netspec.network import Network
from netspec.spec.overlay import entries, overlay
from netspec.spec.text import Document
from renderer.text import count

MOST_SWITCHES = 6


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


def with_column(document: Document, name: str, *, is_input: bool) -> Document:
    """A truth table grows with the design: a new input doubles the rows, and a new output starts at 0."""
    table, at = switches(document), len(part(document, "inputs")) - 1
    if table is None or name in table["columns"] or (is_input and at >= MOST_SWITCHES):
        return document
    at, cells = (at, (0, 1)) if is_input else (len(table["columns"]), (0,))
    rows = [[*row[:at], cell, *row[at:]] for row in table["rows"] for cell in cells]
    columns = [*table["columns"][:at], name, *table["columns"][at:]]
    return {**document, "data": {**document["data"], "columns": columns, "rows": rows}}


def wrong_cells(net: Network, data: Dataset) -> dict[str, list[int]]:
    """For each output's column, the rows where the answer is nearer to the other of 0 and 1."""
    values = net.run_outputs(net.fitted_encoding.filled(data.inputs))
    is_wrong = ~(np.abs(values - data.targets) < 0.5)
    return {t.column: sorted(data.rows[is_wrong[t.rows[0]]].tolist()) for t in net.encoding.targets}


def shortfalls(net: Network, data: Dataset) -> dict[str, Problem]:
    """For each output that training left wrong on some rows, the likely reason."""
    found, wrong, inputs = {}, wrong_cells(net, data), set(net.graph.names[: net.graph.plan.inputs])
    for target in (target for target in net.encoding.targets if wrong[target.column]):
        is_direct = inputs.issuperset(source for source, to in net.weights if to == target.name)
        reason = (
            "with no hidden node it can only draw one straight line between the 0s and the 1s"
            if is_direct
            else "its hidden nodes are too few, or got stuck"
        )
        message = f"{target.name} is wrong in {count(len(wrong[target.column]), 'row')} of the truth table"
        found[target.name] = Problem.warning("wrong rows", message, reason)
    return found
