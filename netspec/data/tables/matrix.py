"""Tables with a row for each variable and a column for each sample, as expression matrices are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from netspec.data.tables.cells import Cells, picked, plain_numbers
from netspec.data.tables.notation import Notation, readings
from netspec.data.tables.request import ROW_NAMES, Piece
from netspec.data.tables.spelling import MARKERS, fold, spelled
from netspec.data.tables.table import Table
from netspec.errors import Problem, listed, quoted

_EVIDENCE_ROWS = 200
_MOST_ANNOTATIONS = 30


def naming_column(table: Table, expect: Sequence[str]) -> tuple[str, int]:
    """The column that holds the most of the expected names, and how many. Failing that, the first."""
    wanted = set(map(fold, expect))
    counts = [
        len(wanted.intersection(fold(spelled(cell)) for cell in cells))
        for cells in table.piece.columns[:_MOST_ANNOTATIONS]
    ]
    return table.names[int(np.argmax(counts))], max(counts)


def transposed(table: Table, by: str | None, expect: Sequence[str]) -> Table:
    """A row for each column of numbers, and a column for each name in the column `by`.

    Other columns of text describe the variables, and are left out. The old headers become the row names.
    """
    piece, by = table.piece, by or naming_column(table, expect)[0]
    codes, words = table.words(by, markers=False)
    samples = [at for at in _number_columns(table) if table.names[at] != table.find(by)]
    if not samples:
        message = f"has no column of numbers beside {quoted(by)}"
        raise table.request.refusal(message, "with `transpose`, each sample is a column")
    headers = [table.names[at] for at in samples]
    values = np.array([plain_numbers(piece.columns[at], table.notation.mark(at)) for at in samples], float).T
    columns: list[Cells] = list(np.ascontiguousarray(values))
    odd = np.flatnonzero(~np.isfinite(values).all(axis=1))
    texts = zip(*(list(picked(piece.columns[at], odd)) for at in samples), strict=True)
    for row, cells in zip(odd.tolist(), texts, strict=True):
        numbers = values[row].tolist()
        columns[row] = [n if np.isfinite(n) else cell for n, cell in zip(numbers, cells, strict=True)]
    named = np.flatnonzero(codes >= 0).tolist()
    rows = {words[codes[row]]: row for row in named}
    turned = Piece(
        [ROW_NAMES, *(words[codes[row]] for row in named)],
        [headers, *(columns[row] for row in named)],
        np.arange(1, len(samples) + 1),
        assumed_western=piece.assumed_western,
        locate=partial(_locate, table, rows, headers),
    )
    marks = {table.notation.mark(at) for at in samples}
    notation = Notation(turned.columns, piece.semicolons or marks == {","})
    return Table(turned, table.request._replace(expect=expect), notation)


def _number_columns(table: Table) -> list[int]:
    """Those that have no more words than numbers in their first rows."""
    found = []
    for at, whole in enumerate(table.piece.columns):
        cells = picked(whole, slice(_EVIDENCE_ROWS))
        plain = ~np.isnan(plain_numbers(cells, "."))
        others = [
            text
            for text in map(spelled, picked(cells, np.flatnonzero(~plain)))
            if text and text not in MARKERS
        ]
        if 2 * sum(not readings(text) for text in others) <= plain.sum() + len(others):
            found.append(at)
    return found


def _locate(
    table: Table,
    rows: dict[str, int],
    headers: list[str],
    line: int,
    name: str | None,
    message: str,
    hint: str,
) -> Problem:
    if name in rows:
        return table.problem(rows[name], headers[line - 1], message, hint)
    return table.request.refusal(f"sample {quoted(headers[line - 1])}: {message}", hint).problems[0]


def without_repeats(table: Table, expect: Sequence[str], combine: str | None) -> Table:
    """One column for each expected name that several have: their "mean" or "sum". With neither, it is an error."""
    wanted = set(map(fold, expect))
    repeated = [name for name, count in Counter(table.names).items() if count > 1 and fold(name) in wanted]
    if not repeated:
        return table
    if combine is None:
        subject = "1 name is" if len(repeated) == 1 else f"{len(repeated):,} names are"
        hint = "keep one of each, or combine them: --set data.repeated=mean (or sum)"
        raise table.request.refusal(f"{subject} there more than once: {listed(repeated)}", hint)
    piece, names = table.piece, np.array(table.names, object)
    columns, kept = list(piece.columns), np.ones(len(names), bool)
    for name in repeated:
        copies = np.flatnonzero(names == name).tolist()
        values = np.ma.masked_invalid(table.numbers_at(copies))
        columns[copies[0]] = getattr(values, combine)(axis=0).filled(np.nan)
        kept[copies[1:]] = False
    places = np.flatnonzero(kept).tolist()
    piece = replace(piece, names=names[kept].tolist(), columns=[columns[at] for at in places])
    return Table(piece, table.request, table.notation.of_columns(places))
