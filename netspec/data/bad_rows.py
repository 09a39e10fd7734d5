"""Read the rows that can be read, and say what is wrong with each of the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netspec.arrays import Ints
from netspec.data.encoding import Encoding, Field
from netspec.data.tables import Table
from netspec.errors import DataError
from netspec.sparse import Matrix, concatenated, sparse_features

_MOST_BAD_VALUES = 1000  # different ones in one column; beyond that the column is wrong, not its rows


def read_good_rows(encoding: Encoding, table: Table) -> tuple[Matrix, dict[int, str]]:
    """As `Encoding.read_compact`, with NaN throughout a bad row; and the cause for each of those."""
    try:
        return encoding.read_compact(table), {}
    except DataError:
        encoding.read_compact(table.take([]))  # an absent column is no fault of a row
    causes: dict[int, str] = {}
    for column, fields in _readers(encoding).items():
        for row, cause in _bad_cells(replace(encoding, fields=tuple(fields)), table, column):
            causes[row] = f"{causes[row]}; {cause}" if row in causes else cause
    good = np.ones(len(table), bool)
    good[list(causes)] = False
    raw = encoding.read_compact(table.take(good))
    is_marked = ~sparse_features(raw) | (encoding.first_features == np.arange(len(raw)))
    empty = np.where(is_marked, np.nan, 0)[:, None]
    return concatenated([raw, empty]).take(np.where(good, good.cumsum() - 1, good.sum()), axis=1), causes


def _readers(encoding: Encoding) -> dict[str, list[Field]]:
    """The fields that read each column. A group of numbers is taken apart."""
    readers: dict[str, list[Field]] = {}
    for field in encoding.fields:
        for at, column in enumerate(field.columns):
            part = field if field.words else field._replace(columns=(column,), features=(field.features[at],))
            readers.setdefault(field.sequence.column if field.sequence else column, []).append(part)
    return readers


def _bad_cells(encoding: Encoding, table: Table, column: str) -> Iterator[tuple[int, str]]:
    """Each row that an encoding of one column refuses, and why. Alike cells are tried once."""
    try:
        encoding.read_compact(table)
    except DataError as error:
        refusal = error
    else:
        return
    cells = table.texts(column) if table.find(column) else np.arange(len(table))
    _, first, kind = np.unique(cells, return_index=True, return_inverse=True)
    causes: dict[int, str] = {}
    for row, cause in _refused(encoding, table, first):
        causes[row] = cause
        if len(causes) > _MOST_BAD_VALUES:
            raise refusal
    for row in np.flatnonzero(np.isin(first[kind], list(causes))).tolist():
        yield row, causes[first[kind[row]]]


def _refused(encoding: Encoding, table: Table, rows: Ints) -> Iterator[tuple[int, str]]:
    """By bisection, since a refusal names only the first few bad cells."""
    try:
        encoding.read_compact(table.take(rows))
    except DataError as error:
        if len(rows) == 1:
            place = table.problem(int(rows[0]), None, "").message
            yield int(rows[0]), error.problems[0].message.removeprefix(f"{place}, ")
        else:
            for half in np.array_split(rows, 2):
                yield from _refused(encoding, table, half)
