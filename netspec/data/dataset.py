"""Rows that have been read for one network: inputs, targets, weights and fingerprints."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Floats, Ints
from netspec.data.encoding import Encoding
from netspec.data.tables import Table, fold
from netspec.data.tables.notation import readings
from netspec.errors import DataError, Problem

Hashes = NDArray[np.uint64]

_HASHED_CELLS = 1 << 13  # at a time, so that many short columns take few calls


@dataclass(frozen=True, eq=False)
class Dataset:
    """The last axis of every array is the row."""

    table: Table
    rows: Ints  # in `table`
    inputs: Floats  # unscaled, NaN where empty
    targets: Floats  # unscaled, NaN where there is no label
    emphasis: Floats  # stated class weights, for each row of `targets`
    weight: Floats
    identity: Hashes  # of the columns that decide a row's side; targets are not among them

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, at: Any) -> "Dataset":
        arrays = (self.rows, self.inputs, self.targets, self.emphasis, self.weight, self.identity)
        at = np.flatnonzero(at) if np.asarray(at).dtype == bool else np.asarray(at, np.intp)
        return Dataset(self.table, *(array.take(at, axis=-1) for array in arrays))

    @cached_property
    def content(self) -> Hashes:
        """A hash of everything in each row."""
        rows = [*self.inputs, *self.targets, *self.emphasis, self.weight]
        return _hash_rows(rows, np.arange(1, len(rows) + 1, dtype=np.uint64), len(self))

    @cached_property
    def order(self) -> Ints:
        """An order that depends on what the rows hold, not on where they were in the file."""
        # Targets come before the rest, so that a spec with one more input numbers alike rows alike.
        order = np.argsort(self.identity)
        if (np.diff(self.identity[order]) == 0).any():
            order = np.lexsort((self.content, *self.targets, self.identity))
        return order

    def digest(self) -> str:
        """Which rows these are, a dash, and what they hold."""
        parts = (np.sort(hashes).astype("<u8").tobytes() for hashes in (self.identity, self.content))
        return "-".join(hashlib.sha256(part).hexdigest()[:8] for part in parts)

    def problem(self, at: int, column: str | None, message: str, hint: str = "") -> Problem:
        return self.table.problem(int(self.rows[at]), column, message, hint)


def read_dataset(
    table: Table,
    encoding: Encoding,
    row_weight: str | None = None,
    split_by: Sequence[str] | None = None,
    *,
    complete: bool = False,
) -> Dataset:
    """A `complete` table is the data to train on, not just some rows to score."""
    extra = [*filter(None, [row_weight]), *(split_by or ())]
    table.require([*encoding.input_columns, *(target.column for target in encoding.targets), *extra])
    problems: list[Problem] = []
    targets = np.empty((len(encoding.scored), len(table)))
    emphasis = np.ones_like(targets)
    try:
        inputs = encoding.read(table)
    except DataError as error:
        problems += error.problems
    for target in encoding.targets:
        try:
            targets[list(target.rows)], stated = target.read(table, complete=complete)
            emphasis[list(target.rows)] = 1.0 if stated is None else stated
        except DataError as error:
            problems += error.problems
    if problems:
        raise DataError(*problems)
    weight = table.numbers([row_weight])[0] if row_weight else np.ones(len(table))
    if not (weight >= 0).all():
        row = int(np.argmin(weight >= 0))
        raise DataError(
            table.problem(row, row_weight, "a row's weight must be 0 or more", "give it a number")
        )
    identity = _identity(table, encoding, inputs, split_by or encoding.input_columns)
    return Dataset(table, np.arange(len(table)), inputs, targets, emphasis, weight, identity)


def mix(x: Hashes) -> Hashes:
    """The finaliser of SplitMix64: each bit of x flips about half of the result."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _hash_rows(columns: Sequence[Floats], salts: Hashes, rows: int) -> Hashes:
    """A sum over columns, so that their order does not matter."""
    total, salts, step = np.zeros(rows, np.uint64), mix(salts)[:, None], _HASHED_CELLS // (rows + 1) + 1
    for at in range(0, len(columns), step):
        cells = np.array(columns[at : at + step], float) + 0.0
        cells[np.isnan(cells)] = np.inf
        total += mix(cells.view(np.uint64) ^ salts[at : at + step]).sum(axis=0)
    return total


def _text_hash(text: str) -> int:
    """48 bits, which a float holds exactly."""
    return int.from_bytes(hashlib.blake2b(fold(text).encode(errors="replace"), digest_size=6).digest())


def _identity(table: Table, encoding: Encoding, inputs: Floats, columns: Sequence[str]) -> Hashes:
    """The hash is of what cells mean, so it is the same however a spec encodes them, or if it does not."""
    fields = {column: (field, at) for field in encoding.fields for at, column in enumerate(field.columns)}

    def numbered(column: str) -> Floats:
        field, at = fields.get(column, (None, 0))
        if field and not field.words:
            return np.asarray(inputs[field.features[at]])
        if field:
            codes, words = table.codes(column, field.words), list(field.words)
        else:
            try:
                return np.asarray(table.numbers([column])[0])
            except DataError:
                codes, words = table.words(column)
        return np.array([*(readings(word).get(".", _text_hash(word)) for word in words), np.nan])[codes]

    salts = np.array([_text_hash(column) for column in columns], np.uint64)
    return _hash_rows([numbered(column) for column in columns], salts, len(table))
