"""Edges from a table, with a row for each edge or as an adjacency matrix; and tables of labels."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Floats, Ints
from netspec.data.tables import Table, fold, read_table
from netspec.data.tables.spelling import spelled
from netspec.data.tables.summaries import refuse_margins
from netspec.errors import DataError, Place, Problem, listed, quoted
from netspec.graph.edgelist import ATTRIBUTES, Attributes, EdgeList
from netspec.spec.data_sources import Edges

ENDS = (("source", "target"), ("from", "to"), ("child", "parent"), ("gene_symbol", "gs_name"))
"""The usual names of the two columns. The last are those of msigdbr."""

_POSITIVE = "+ 1 +1 -> positive activation activates activate stimulation stimulates up-regulates"
_NEGATIVE = "- − -1 −1 -| negative inhibition inhibits inhibit repression represses down-regulates"
SIGNS = {
    **dict.fromkeys(_POSITIVE.split(), 1.0),
    **dict.fromkeys(_NEGATIVE.split(), -1.0),
    **dict.fromkeys(("0", "unknown", "na", "?"), np.nan),
}
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "x", "1"), 1.0),
    **dict.fromkeys(("false", "no", "n", "0"), 0.0),
    "na": np.nan,
}
_EFFECTS = (("stimulation", "inhibition"), ("is_stimulation", "is_inhibition"))


def read_edge_table(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    stated = {"source": edges.source, "target": edges.target, "weight": edges.weight, "sign": edges.sign}
    usual: list[str | int | None] = [*ENDS[0], "weight", "sign"] if edges.header else [1, 2, None, None]
    wanted = [column or default for column, default in zip(stated.values(), usual, strict=True)]
    expect = [column for column in wanted[:3] if isinstance(column, str)]
    options: dict[str, Any] = {"header": edges.header, "sheet": edges.sheet, "encoding": encoding}
    table = read_table(path, expect=expect, **options)
    if edges.header and edges.source is None and edges.target is None:
        ends = next((pair for pair in ENDS if all(map(table.find, pair))), None)
        if edges.format == "matrix" or (ends is None and edges.format is None):
            matrix = read_table(path, row_names=True, **options)
            if edges.format or is_adjacency_matrix(matrix):
                return matrix_edges(matrix)
        wanted[:2] = ends or wanted[:2]
    for column, key in zip(wanted, stated, strict=True):
        if isinstance(column, int) and column > len(table.names):
            message = f"{key} is column {column}, but the edge file has only {len(table.names)}"
            raise DataError(Problem(message, "columns count from 1", (key,)))
    source, target, weight, sign = (table.names[c - 1] if isinstance(c, int) else c for c in wanted)
    names, sources, targets = _ends(table, str(source), str(target))
    is_weighted = weight is not None and (edges.weight is not None or table.find(weight) is not None)
    weights = table.numbers([str(weight)])[0] if is_weighted else np.full(len(table), np.nan)
    others = {fold(name) for name in (source, target, weight, *edges.ignore) if name}
    others |= set() if edges.sign is None else {"sign"}
    attributes = _attributes(table, others) if edges.header else {}
    if edges.sign is not None:
        attributes["sign"] = _as_numbers(table, str(sign), "sign")
    return EdgeList(names, sources, targets, weights, table.problem, attributes)


def _ends(table: Table, source: str, target: str) -> tuple[list[str], Ints, Ints]:
    try:
        table.require([source, target])
    except DataError as error:
        first = error.problems[0]
        hint = f"{first.hint}; name them as source and target in [edges], or set header = false"
        raise DataError(Problem(first.message, hint, place=first.place)) from None
    if not len(table):
        raise DataError(Problem("there are no edges under the header", place=Place(table.origin)))
    index: dict[str, int] = {}
    sources, targets = (_numbered(table, column, index) for column in (source, target))
    return list(index), sources, targets


def _numbered(table: Table, column: str, index: dict[str, int]) -> Ints:
    """Each row's name, as its position in the `index`, which grows."""
    codes, names = table.words(column, markers=False)
    if (codes < 0).any():
        raise DataError(table.problem(int(codes.argmin()), column, "is empty", "an edge needs both its ends"))
    numbers = [index.setdefault(name.replace("\xa0", " "), len(index)) for name in names]
    return np.array(numbers, np.int64)[codes]


def _attributes(table: Table, others: set[str]) -> Attributes:
    """From the columns that are named for them, less the `others`."""
    found = {key: _attribute(table, key) for key in ATTRIBUTES if key not in others and table.find(key)}
    for pair in _EFFECTS:
        if "sign" not in found and others.isdisjoint(pair) and all(map(table.find, pair)):
            up, down = (np.nan_to_num(_as_numbers(table, column, column)) for column in pair)
            found["sign"] = np.where(up == down, np.nan, up - down)
    return found


def _attribute(table: Table, key: str) -> NDArray[Any]:
    if key in ("sign", "fixed"):
        return _as_numbers(table, key, key)
    if key == "tie":
        codes, words = table.words(key)
        return np.array([*words, ""], object)[codes]
    values = table.numbers([key])[0]
    if key == "pull" and (values < 0).any():
        raise DataError(table.problem(int((values < 0).argmax()), key, "is negative", "give 0 or more"))
    return np.asarray(values)


def _as_numbers(table: Table, column: str, key: str) -> Floats:
    """A column of signs, or of yes and no."""
    known, usual = (SIGNS, "+ or -") if key == "sign" else (_TRUTHS, "true or false")
    codes, words = table.words(column, markers=False)
    folded = [fold(word).removesuffix(".0") for word in words]
    if unknown := [code for code, word in enumerate(folded) if word not in known]:
        hint = f"write {usual}"
        if column == key:
            hint += f'; if the column means something else, add ignore = ["{key}"] to [edges]'
        rows = np.isin(codes, unknown)
        message = f"{quoted(words[unknown[0]])} is not a value of {key}"
        if rows.sum() > 1:
            message += f" ({rows.sum():,} rows have {listed([words[code] for code in unknown], 5)})"
        raise DataError(table.problem(int(rows.argmax()), column, message, hint))
    return np.array([*(known[word] for word in folded), np.nan])[codes]


def is_adjacency_matrix(table: Table) -> bool:
    """Whether most of the other columns are named after a row, as the first column names those."""
    if len(table.names) < 3 or not 0 < len(table) < 2 * len(table.names):
        return False
    rows = {fold(name) for name in table.texts(table.names[0])}
    return 2 * sum(fold(name) in rows for name in table.names[1:]) > len(table.names) - 1


def is_membership_matrix(table: Table) -> bool:
    """Whether all the columns but the first hold only 0 and 1, as a table of genes by sets does."""
    cells = (cell for name in table.names[1:] for cell in table.texts(name))
    return len(table.names) > 2 and all(cell in ("", "0", "1", "0.0", "1.0") for cell in cells)


def matrix_edges(table: Table) -> EdgeList:
    """A row for each source and a column for each target. A cell that is 0 or empty is no edge."""
    index: dict[str, int] = {}
    first, *headers = table.names
    sources = _numbered(table, first, index)
    targets = np.array([index.setdefault(name, len(index)) for name in headers], np.int64)
    names = list(index)
    for codes, what in ((sources, "row"), (targets, "column")):
        if len(twice := np.flatnonzero(np.bincount(codes) > 1)):
            message = f"has more than one {what} for {len(twice):,} of the names: {listed([names[n] for n in twice])}"
            raise table.request.refusal(message, "keep one of each")
    weights = np.nan_to_num(table.numbers(headers)).T
    refuse_margins(table, [names[at] for at in sources], headers, weights)
    rows, columns = np.nonzero(weights)
    if not len(rows):
        raise table.request.refusal("has no edges: every cell is 0 or empty")
    locate = partial(_in_matrix, table, rows, columns)
    found = EdgeList(names, sources[rows], targets[columns], weights[rows, columns], locate)
    return found.take(np.arange(len(rows)))


def _in_matrix(
    table: Table, rows: Ints, columns: Ints, edge: int, _: str | None, message: str, hint: str
) -> Problem:
    return table.problem(int(rows[edge]), table.names[columns[edge] + 1], message, hint)


def read_labels(path: Path, names: list[str], encoding: str | None) -> dict[str, str]:
    """One column has the names. Of the others, the one headed "label" or "name", or else the first, has the labels."""
    table = read_table(path, header=False, encoding=encoding)
    if len(table.names) < 2:
        raise table.request.refusal(
            "has only one column", "a table of labels has names, and then their labels"
        )
    known = set(names)
    columns = [[spelled(cell) for cell in table.texts(name)] for name in table.names]
    named = columns.pop(int(np.argmax([len(known.intersection(cells)) for cells in columns])))
    headed = [cells for word in ("label", "name") for cells in columns if fold(cells[0]) == word]
    rows = list(zip(named, (headed or columns)[0], strict=True))[bool(headed) :]
    if known.isdisjoint(name for name, _ in rows):
        message = (
            f"labels none of the {len(names):,} names of the edges, such as {listed(names[:3])};"
            f" its first column has {listed([name for name, _ in rows[:3]])}"
        )
        raise table.request.refusal(message, "use the same identifiers in both")
    return {name: label for name, label in rows if label and name in known}
