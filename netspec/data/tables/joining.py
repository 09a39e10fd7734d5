"""Two tables side by side, with their rows matched by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from netspec.arrays import Ints
from netspec.data.tables.cells import picked
from netspec.data.tables.request import ROW_NAMES
from netspec.data.tables.spelling import fold, spelled
from netspec.data.tables.table import Table
from netspec.errors import Place, Problem, listed, quoted

_MOST_CANDIDATES = 60


def key_columns(table: Table, other: Table, by: str | None) -> tuple[str, str]:
    """The column of each table that names its rows: `by`, or else the pair that has the most names in common.

    It is an error if other columns would serve nearly as well, and match other rows, as row numbers may.
    """
    stated = [each.find(by) if by else None for each in (table, other)]
    if by and not any(stated):
        other.require([by])
    theirs = [stated[1]] if stated[1] else list(dict.fromkeys(other.names[:_MOST_CANDIDATES]))
    pairs = [(stated[0] or table.names[0], name) for name in theirs]
    pairs += [(name, name) for name in theirs if name in table.names and not stated[0]]
    shared = {pair: len({*_keys(table, pair[0])} & {*_keys(other, pair[1])} - {""}) for pair in pairs}
    best, *rest = sorted(shared, key=lambda pair: -shared[pair])
    for alternative in rest:
        names = [*filter(None, _keys(other, alternative[1]))]
        if 2 * shared[alternative] > shared[best] and len(set(names)) == len(names):
            first, second = (_partners(table, other, *pair) for pair in (best, alternative))
            if differing := np.count_nonzero((first != second) & (first >= 0) & (second >= 0)):
                message = (
                    f"its columns {quoted(best[1])} and {quoted(alternative[1])} could both name the rows of"
                    f" {table.origin}, and they match {differing:,} of them differently"
                )
                name = alternative[1] if best[1] == ROW_NAMES else best[1]
                raise other.request.refusal(message, f"say which, as in --set data.join_by={quoted(name)}")
    return best


def _partners(table: Table, other: Table, ours: str, theirs: str) -> Ints:
    """For each row of `table`, the row of `other` that has its name, or -1."""
    row_of = {key: row for row, key in enumerate(_keys(other, theirs)) if key}
    return np.array([row_of.get(key, -1) for key in _keys(table, ours)], np.intp)


def _keys(table: Table, name: str) -> list[str]:
    return [fold(spelled(cell)) for cell in table.piece.columns[table.names.index(name)]]


def joined(
    table: Table, other: Table, by: str | None, *, keep_all: bool = False, targets: Sequence[str] = ()
) -> Table:
    """Each row of `table`, with the columns that only `other` has.

    A row that `other` lacks is left out with a warning; with `keep_all`, it stays and gets empty cells.
    It is an error if both have one of the `targets`, and differ in it.
    """
    ours, theirs = key_columns(table, other, by)
    keys, their_keys = _keys(table, ours), _keys(other, theirs)
    names, their_names = table.texts(ours), other.texts(theirs)
    partner = _partners(table, other, ours, theirs)
    found = partner >= 0
    if not found.any() and keep_all:
        return table
    if not found.any():
        where = "its rows are" if theirs == ROW_NAMES else f"its column {quoted(theirs)} has"
        message = (
            f"names none of the {len(table):,} rows of {table.origin}, such as {listed(names[:3].tolist())};"
            f" {where} {listed(their_names[:3].tolist())}"
        )
        raise other.request.refusal(
            message, "spell them alike, or name the column of names as `join_by` in [data]"
        )
    counts = Counter(their_keys)
    if twice := list(dict.fromkeys(names[[found[row] and counts[key] > 1 for row, key in enumerate(keys)]])):
        message = f"has more than one row for {len(twice):,} of the names: {listed(twice)}"
        raise other.request.refusal(message, "keep one row for each")
    for target in targets:
        if (here := table.find(target)) and (there := other.find(target)):
            cells = np.array(_keys(table, here))[found], np.array(_keys(other, there))[partner[found]]
            if differing := np.count_nonzero(cells[0] != cells[1]):
                message = f"{table.origin} has {quoted(here)} too, and {differing:,} of the values differ"
                raise other.request.refusal(message, "rename the column that is to be predicted")

    added = [at for at, name in enumerate(other.names) if name not in table.names]
    columns = [picked(other.piece.columns[at], partner.clip(0)) for at in added]
    if not found.all():
        columns = [[cell if has else None for cell, has in zip(c, found, strict=True)] for c in columns]
    piece, new = table.piece, [other.names[at] for at in added]
    partners = dict(zip(piece.lines.tolist(), enumerate(partner.tolist()), strict=True))
    piece = replace(
        piece,
        names=[*table.names, *new],
        columns=[*piece.columns, *columns],
        categorical=piece.categorical | other.categorical.intersection(new),
        locate=partial(_locate, table, other, frozenset(new), partners),
    )
    if not keep_all:
        piece.warnings = list(piece.warnings)
        for one, lacking, absent in (
            (table, other, names[~found]),
            (other, table, their_names[~np.isin(np.arange(len(other)), partner)]),
        ):
            if len(absent):
                message = (
                    f"{len(absent):,} of its {len(one):,} rows are left out, as {lacking.origin} does not name"
                    f" them: {listed(absent.tolist(), 5)}"
                )
                hint = "if they should be used, check how both files spell them"
                piece.warnings.append(Problem.warning("not joined", message, hint, place=Place(one.origin)))
    notation = table.notation.of_columns(range(len(table.names))).beside(other.notation.of_columns(added))
    whole = Table(piece, table.request, notation)
    return whole if keep_all or found.all() else whole.take(found)


def _locate(
    table: Table,
    other: Table,
    added: frozenset[str],
    partners: dict[int, tuple[int, int]],
    line: int,
    name: str | None,
    message: str,
    hint: str,
) -> Problem:
    row, partner = partners[line]
    if name in added and partner >= 0:
        return other.problem(partner, name, message, hint)
    return table.problem(row, name, message, hint)
