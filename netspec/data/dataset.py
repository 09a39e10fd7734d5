"""Rows that have been read for one network: inputs, targets, weights and fingerprints."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Floats, Hashes, Ints, is_among, mix
from netspec.data import clusters
from netspec.data.encoding import Encoding
from netspec.data.tables import Table, fold
from netspec.data.tables.notation import readings
from netspec.errors import DataError, Problem
from netspec.sparse import Matrix, PartlySparse, concatenated

_HASHED_CELLS = 1 << 13  # at a time, so that many short columns take few calls


@dataclass(frozen=True, eq=False)
class Dataset:
    """The last axis of every array is the row."""

    table: Table
    encoding: Encoding  # that read it
    rows: Ints  # in `table`
    matrix: Matrix  # the inputs, unscaled, as `Encoding.read_compact` gives them
    targets: Floats  # unscaled, NaN where there is no label
    class_weight: Floats  # stated class weights, for each row of `targets`
    weight: Floats
    identity: Hashes  # of the columns that decide a row's side; targets are not among them
    cluster: Hashes  # rows that share one stay on one side; see `clusters`
    time: Floats  # NaN without a time column

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def inputs(self) -> Floats:
        """Every cell of the `matrix`, NaN where empty. With a large category that takes much memory, or is refused."""
        return self.encoding.dense(self.matrix)

    @property
    def has_times(self) -> bool:
        return bool(len(self) and not np.isnan(self.time[0]))

    def _arrays(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)[2:]]

    def take(self, at: Any) -> "Dataset":
        at = np.flatnonzero(at) if np.asarray(at).dtype == bool else np.asarray(at, np.intp)
        return Dataset(self.table, self.encoding, *(array.take(at, axis=-1) for array in self._arrays()))

    def joined(self, other: "Dataset") -> "Dataset":
        """With more rows of the same table."""
        pairs = zip(self._arrays(), other._arrays(), strict=True)
        return Dataset(self.table, self.encoding, *map(concatenated, pairs)) if len(other) else self

    @cached_property
    def content(self) -> Hashes:
        """A hash of everything in each row."""
        matrix, rest = self.matrix, [*self.targets, *self.class_weight, self.weight]
        salts = np.arange(1, len(matrix) + len(rest) + 1, dtype=np.uint64)
        if not isinstance(matrix, PartlySparse):
            return _hash_rows([*matrix, *rest], salts, len(self))
        is_sparse = np.pad(matrix.is_sparse, (0, len(rest)))
        of_dense = _hash_rows([*matrix.dense, *rest], salts[~is_sparse], len(self))
        return of_dense + _hash_words(matrix, salts[is_sparse], self.encoding.first_features)

    @cached_property
    def order(self) -> Ints:
        """An order that depends on what the rows hold, not on where they were in the file."""
        # Targets come before the rest, so that a spec with one more input numbers alike rows alike.
        return self._sorted_by(self.identity, lambda tied: (tied.content, *tied.targets))

    def _sorted_by(self, key: NDArray[Any], tiebreaks: Callable[["Dataset"], tuple[Any, ...]]) -> Ints:
        """The last of the `tiebreaks` counts most. They are worked out just for the rows whose keys are equal."""
        order = np.argsort(key)
        is_next_same = np.diff(key[order]) == 0
        if is_next_same.any():
            is_tied = np.append(is_next_same, False) | np.append(False, is_next_same)
            tied = np.sort(order[is_tied])
            order[is_tied] = tied[np.lexsort((*tiebreaks(self.take(tied)), key[tied]))]
        return order

    def unit_free_order(self) -> Ints:
        """As `order`, and the same in any units: by a random weighted sum of each row's cells, over their ranges."""
        key, rng = np.zeros(len(self)), np.random.default_rng(0)
        inputs = self.matrix
        if isinstance(inputs, PartlySparse):  # words have no units
            words = inputs.with_entries(np.nan_to_num(inputs.sparse.data, nan=-1))
            key, inputs = rng.uniform(1, 2, words.shape[0]) @ words, inputs.dense
        for cells in (inputs, self.targets, self.class_weight, self.weight[None]):
            low, high = (end.reduce(cells, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
            factor = rng.uniform(1, 2, len(cells)) / np.where(high > low, high - low, np.inf)
            if np.isnan(cells).any():
                factor = np.where(factor > 0, factor, rng.uniform(1, 2, len(cells)) / np.fmax(abs(low), 1))
                cells = np.where(np.isnan(cells), np.nan_to_num(low - 1 / factor)[:, None], cells)
            key += np.einsum("i,ir->r", factor, cells)
        order = np.argsort(key)
        is_tied = np.diff(key[order]) == 0
        if is_tied.any() and (np.diff(self.identity[order])[is_tied] != 0).any():
            return self._sorted_by(key, lambda tied: (tied.content,))
        return order

    def digest(self) -> str:
        """Which rows these are, a dash, and what they hold."""
        parts = (np.sort(hashes).astype("<u8").tobytes() for hashes in (self.identity, self.content))
        return "-".join(hashlib.sha256(part).hexdigest()[:8] for part in parts)

    def problem(self, at: int, column: str | None, message: str, hint: str = "") -> Problem:
        return self.table.problem(int(self.rows[at]), column, message, hint)


class Roles(NamedTuple):
    """The columns that [data] gives a part to play."""

    row_weight: str | None = None
    split_by: Sequence[str] | None = None
    time: str | None = None


def read_dataset(table: Table, encoding: Encoding, roles: Roles, *, complete: bool = False) -> Dataset:
    """A `complete` table is the data to train on, not just some rows to score."""
    row_weight, split_by, time = roles
    extra = [*filter(None, [row_weight, time]), *(split_by or ())]
    table.require([*encoding.input_columns, *(target.column for target in encoding.targets), *extra])
    problems: list[Problem] = []
    targets = np.empty((len(encoding.scored), len(table)))
    class_weight = np.ones_like(targets)
    try:
        inputs = encoding.read_compact(table)
    except DataError as error:
        problems += error.problems
    for target in encoding.targets:
        try:
            targets[list(target.rows)], stated = target.read(table, complete=complete)
            class_weight[list(target.rows)] = 1.0 if stated is None else stated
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
    times = table.times(time) if time else np.full(len(table), np.nan)
    if time and np.isnan(times).any():
        hint = "every row needs a time, which tells its side; fill it in, or remove time from [data]"
        raise DataError(table.problem(int(np.isnan(times).argmax()), time, "is empty", hint))
    columns = split_by or encoding.input_columns
    cells = _cells(table, encoding, inputs, columns)
    identity, alone = _identity(cells, columns, len(table)), np.full(len(table), clusters.ALONE)
    return Dataset(
        table, encoding, np.arange(len(table)), inputs, targets, class_weight, weight, identity, alone, times
    )


def find_clusters(
    parts: Sequence[Dataset], encoding: Encoding, keys: Sequence[Sequence[str]], group: str | None
) -> list[Dataset]:
    """Whole tables, with clusters that span them: of the `group`, and of the copies in each set of `keys` columns."""

    def read(columns: Sequence[str]) -> tuple[Hashes, Sequence[Floats]]:
        cells = [_cells(part.table, encoding, part.matrix, columns) for part in parts]
        joined = (
            cells[0] if len(parts) == 1 else [np.concatenate(column) for column in zip(*cells, strict=True)]
        )
        return _identity(joined, columns, sum(map(len, parts))), joined

    def whole_rows() -> Hashes:
        names = [name for name, count in Counter(parts[0].table.names).items() if count == 1]
        return read([name for name in names if all(name in part.table.names for part in parts)])[0]

    cluster = np.full(sum(map(len, parts)), clusters.ALONE)
    if group:
        subjects, (cells,) = read([group])
        cluster = np.where(np.isnan(cells), clusters.ALONE, subjects)
    for columns in keys:
        cluster = clusters.merged(cluster, clusters.copies(*read(columns), whole_rows))
    if len(parts) > 1 and is_among(parts[1].content, parts[0].content).any():
        cluster = clusters.merged(cluster, clusters.shared_rows(whole_rows(), len(parts[0])))
    pieces = np.split(cluster, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
    return [replace(part, cluster=piece) for part, piece in zip(parts, pieces, strict=True)]


def _hash_rows(columns: Sequence[Floats], salts: Hashes, rows: int) -> Hashes:
    """A sum over columns, so that their order does not matter."""
    total, salts, step = np.zeros(rows, np.uint64), mix(salts)[:, None], _HASHED_CELLS // (rows + 1) + 1
    for at in range(0, len(columns), step):
        total += _hash_cells(np.array(columns[at : at + step], float), salts[at : at + step]).sum(axis=0)
    return total


def _hash_cells(cells: Floats, salts: Hashes) -> Hashes:
    """Changes the `cells`."""
    cells += 0.0
    cells[np.isnan(cells)] = np.inf
    return mix(cells.view(np.uint64) ^ salts)


def _hash_words(matrix: PartlySparse, salts: Hashes, first_features: Ints) -> Hashes:
    """What `_hash_rows` gives for the sparse features: that of a row of zeros, and the change by each entry."""
    zero, one, empty = (_hash_cells(np.full(len(salts), cell), mix(salts)) for cell in (0.0, 1.0, np.nan))
    emptied, entries = np.zeros_like(zero), matrix.sparse
    np.add.at(emptied, matrix.place[first_features[matrix.is_sparse]], empty - zero)
    changes = np.where(np.isnan(entries.data), emptied[entries.indices], (one - zero)[entries.indices])
    return np.asarray(np.diff(np.append(np.uint64(0), changes.cumsum())[entries.indptr]) + zero.sum())


def _text_hash(text: str) -> int:
    """48 bits, which a float holds exactly."""
    return int.from_bytes(hashlib.blake2b(fold(text).encode(errors="replace"), digest_size=6).digest())


@lru_cache(maxsize=8)
def _word_numbers(words: tuple[str, ...]) -> Floats:
    """And last, that of an empty cell."""
    return np.array([*(readings(word).get(".", _text_hash(word)) for word in words), np.nan])


def _cells(table: Table, encoding: Encoding, inputs: Matrix, columns: Sequence[str]) -> list[Floats]:
    """A number for what each cell means, which is the same however a spec encodes it, or if it does not."""
    readers = {column: (field, at) for field in encoding.fields for at, column in enumerate(field.columns)}

    def numbered(column: str) -> Floats:
        field, at = readers.get(column, (None, 0))
        if field and not field.words:
            return np.asarray(inputs[field.features[at]])
        if field:
            codes, words = table.reading(field.missing_codes).codes(column, field.words), list(field.words)
        else:
            try:
                return np.asarray(table.numbers([column])[0])
            except DataError:
                codes, words = table.words(column)
        return _word_numbers(tuple(words))[codes]

    return [numbered(column) for column in columns]


def _identity(cells: Sequence[Floats], columns: Sequence[str], rows: int) -> Hashes:
    return _hash_rows(cells, np.array([_text_hash(column) for column in columns], np.uint64), rows)
