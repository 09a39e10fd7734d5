"""How columns become the numbers that a network sees: levels, fills and scales. Arrays are [feature, row].

Categories of many words may be held sparsely. An empty cell is then NaN in the category's first feature alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple, overload

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.scaling import Scaling, weighted_mean
from netspec.data.sequences import SequenceColumn
from netspec.data.tables import Table, fold
from netspec.data.targets import Target
from netspec.errors import MOST_REPORTED, DataError, Problem, quoted
from netspec.sparse import Matrix, PartlySparse, from_entries, refuse_dense, worth_sparse

_CELLS = 1 << 20  # read at a time, so that no second copy of a large table is held


class Field(NamedTuple):
    """One input of the spec, or one position of a sequence."""

    name: str
    columns: tuple[str, ...]
    features: tuple[int, ...]
    words: tuple[str, ...]
    """Its levels or categories, if any."""
    numbers: tuple[float, ...]
    """What each level is read as. Categories have none: each has a feature of its own."""
    missing: Literal["error", "drop", "mean", "value"]
    missing_codes: tuple[str, ...] = ()
    """More words or numbers for an empty cell, beside those of [data]."""
    unit: str | None = None
    """Text that may stand beside each number."""
    own: int | None = None
    """Which of the words is the category of empty cells, if they have their own."""
    sequence: SequenceColumn | None = None
    """If this is one position of a sequence. Its column is then one of that sequence's `parts`."""

    @property
    def input(self) -> str:
        """The name of its entry in the spec."""
        return self.sequence.name if self.sequence else self.name

    @property
    def levels(self) -> dict[str, float]:
        return dict(zip(self.words, self.numbers, strict=False))

    @property
    def is_category(self) -> bool:
        return bool(self.words and not self.numbers)

    def encode(self, codes: Ints | Sequence[int] | None = None) -> Floats:
        """[feature, code]: what these words are read as, or all of them. The code -1 is an empty cell."""
        if codes is None:
            refuse_dense(len(self.features), len(self.words))
        codes = np.arange(len(self.words)) if codes is None else np.asarray(codes)
        if self.numbers:
            return np.array([[*self.numbers, np.nan]])[:, codes]
        return np.where(codes < 0, np.nan, codes == np.arange(len(self.words))[:, None])

    def codes(self, table: Table) -> Ints:
        """Each row's position among the words; -1 for an empty cell that is no category of its own."""
        codes = table.reading(self.missing_codes).codes(self.columns[0], self.words)
        return codes if self.own is None else np.where(codes < 0, self.own, codes)

    def word(self, values: Floats) -> str:
        """The word that is read as these values of the features."""
        distances = abs(values - self.numbers) if self.numbers else abs(values - 1) - abs(values)
        return self.words[int(np.argmin(distances))]

    def totals(self, raw: Matrix, weight: Floats) -> Floats:
        """[word]: the weight of the rows that hold it."""
        features = list(self.features)
        if isinstance(raw, PartlySparse) and raw.is_sparse[features].all():
            return np.asarray(
                (raw.with_entries(np.nan_to_num(raw.sparse.data)) @ weight)[raw.place[features]]
            )
        pairs = product(features, self.numbers or [1])
        return np.array([weight[raw[feature] == value].sum() for feature, value in pairs])


@dataclass(frozen=True, eq=False)
class Encoding:
    fields: tuple[Field, ...]
    targets: tuple[Target, ...]
    scored: tuple[int, ...]
    """The node for each row of targets, in rising order."""
    inputs: Scaling
    outputs: Scaling
    fill: Floats
    """What stands in for an empty cell, unscaled; NaN where there is nothing, or nothing yet."""

    @cached_property
    def input_columns(self) -> list[str]:
        read = ((field.sequence.column,) if field.sequence else field.columns for field in self.fields)
        return list(dict.fromkeys(column for columns in read for column in columns))

    @cached_property
    def sequences(self) -> list[SequenceColumn]:
        return list({field.input: field.sequence for field in self.fields if field.sequence}.values())

    @cached_property
    def _numbers(self) -> list[tuple[Field, list[str], list[int]]]:
        """Number inputs that are read alike are read in one call: one of them, their columns and features."""
        alike: dict[object, list[Field]] = {}
        for field in self.fields:
            if not field.words:
                alike.setdefault((field.missing_codes, field.unit), []).append(field)
        batches = []
        for fields in alike.values():
            pairs = sorted(pair for f in fields for pair in zip(f.features, f.columns, strict=True))
            batches.append((fields[0], [column for _, column in pairs], [feature for feature, _ in pairs]))
        return batches

    @cached_property
    def drops(self) -> list[int]:
        """The features without which a row is left out."""
        dropping = (field for field in self.fields if field.missing == "drop")
        return [feature for field in dropping for feature in field.features[: len(field.columns)]]

    @cached_property
    def first_features(self) -> Ints:
        """[feature]: the first of its category, or else itself."""
        first = np.arange(len(self.fill))
        for field in self.fields:
            if field.is_category:
                first[list(field.features)] = field.features[0]
        return first

    def held_sparsely(self, rows: int) -> Bools:
        """[feature]: those that `read_compact` holds sparsely, in so many rows. A scale would fill their zeros."""
        first = self.first_features
        is_scaled = np.bincount(first, self.inputs.center != 0, len(first))[first] > 0
        return worth_sparse(np.where(is_scaled, 1, 1 / np.bincount(first)[first]), rows)

    @cached_property
    def unfitted_fills(self) -> list[Field]:
        return [f for f in self.fields if f.missing == "mean" and np.isnan(self.fill[list(f.features)]).any()]

    @property
    def is_fitted(self) -> bool:
        return self.inputs.is_fitted and self.outputs.is_fitted and not self.unfitted_fills

    def output_scales(self, nodes: Sequence[int]) -> tuple[Floats, Floats]:
        """The center and the spread of each node; NaN for one that is no output."""
        row = {node: at for at, node in enumerate(self.scored)}
        rows = [row.get(node, -1) for node in nodes]
        return np.append(self.outputs.center, np.nan)[rows], np.append(self.outputs.spread, np.nan)[rows]

    def read(self, table: Table) -> Floats:
        """The inputs as the user sees them: unscaled, and NaN where a cell is empty and may be."""
        return self.dense(self.read_compact(table))

    def read_compact(self, table: Table) -> Matrix:
        """As `read`, with one entry in each row for a category of many words."""
        table, is_sparse = self._by_position(table), self.held_sparsely(len(table))
        for field in self.fields:
            if field.is_category and self.inputs.center[list(field.features)].any():
                hint = f'a scale fills the zeros of a category; give {quoted(field.input)} scale = "none"'
                refuse_dense(len(field.words), len(table), hint)
        raw: Floats = np.empty((np.count_nonzero(~is_sparse), len(table)))
        place, problems = np.cumsum(~is_sparse) - 1, list[Problem]()
        step = _CELLS // (len(table) + 1) + 1
        for field, columns, features in self._numbers:
            view = table.reading(field.missing_codes, field.unit)
            for part in (slice(at, at + step) for at in range(0, len(columns), step)):
                try:
                    raw[place[features[part]]] = view.numbers(columns[part])
                except DataError as error:
                    problems += error.problems
        entries = []
        for field in self.fields:
            if field.words:
                try:
                    codes = field.codes(table)
                except DataError as error:
                    problems += error.problems
                    continue
                if is_sparse[field.features[0]]:
                    hot = np.array(field.features)[codes.clip(0)]
                    entries.append((hot, np.arange(len(table)), np.where(codes < 0, np.nan, 1)))
                else:
                    raw[place[list(field.features)]] = field.encode(codes)
        if problems:
            raise DataError(*problems)
        matrix: Matrix = raw
        if entries:
            matrix = from_entries(is_sparse, raw, *map(np.concatenate, zip(*entries, strict=True)))
        if _has_empty(matrix) and (problems := self._empty_cells(table, matrix)):
            raise DataError(*problems)
        return matrix

    def dense(self, raw: Matrix) -> Floats:
        if not isinstance(raw, PartlySparse):
            return raw
        whole = raw.toarray()
        if np.isnan(raw.sparse.data).any():
            whole[np.isnan(whole)[self.first_features]] = np.nan
        return whole

    def _by_position(self, table: Table) -> Table:
        """With a column for each position of a sequence. A table may have those instead, as exports do."""
        split = {s.column for s in self.sequences if not table.find(s.column) and s.is_split_in(table)}
        table.require([column for column in self.input_columns if column not in split])
        for sequence in self.sequences:
            table = table if sequence.column in split else sequence.split(table)
        return table

    def _empty_cells(self, table: Table, raw: Matrix) -> list[Problem]:
        problems = []
        for field in self.fields:
            for column, feature in zip(field.columns, field.features, strict=False):
                if field.missing == "error" and (count := int((empty := np.isnan(raw[feature])).sum())):
                    more = f" (here and in {count - 1:,} more rows)" if count > 1 else ""
                    usual = "own" if field.is_category else "mean"
                    hint = f'fill it in, or give input {quoted(field.input)} missing = "{usual}", "drop" or a value'
                    problems.append(table.problem(int(empty.argmax()), column, f"is empty{more}", hint))
        return problems[:MOST_REPORTED]

    def usable(self, raw: Matrix) -> Bools:
        """[row]: False where an input that says "drop" is empty."""
        return np.asarray(~np.isnan(raw[self.drops]).any(axis=0))

    @overload
    def filled(self, raw: Floats) -> Floats: ...
    @overload
    def filled(self, raw: Matrix) -> Matrix: ...
    def filled(self, raw: Matrix) -> Matrix:
        if np.isnan(self.fill).all() or not _has_empty(raw):
            return raw
        if not isinstance(raw, PartlySparse):
            return np.where(np.isnan(raw), self.fill[:, None], raw)
        # [sparse feature, sparse feature]: from the mark of an empty cell to what stands in for it.
        own, features = raw.is_sparse, np.flatnonzero(raw.is_sparse)
        fill, first = self.fill[own], self.first_features[own]
        at = np.flatnonzero(np.where(np.isnan(fill), first == features, fill != 0))
        fills = type(raw.sparse)((fill[at], (at, raw.place[first[at]])), (len(fill), len(fill)))
        marks = raw.with_entries(np.isnan(raw.sparse.data) * 1.0).copy()
        marks.eliminate_zeros()
        sparse = raw.with_entries(np.nan_to_num(raw.sparse.data)) + fills @ marks
        dense = np.where(np.isnan(raw.dense), self.fill[~own, None], raw.dense)
        return PartlySparse(own, dense, sparse.sorted_indices())

    @overload
    def prepare(self, raw: Floats) -> Floats: ...
    @overload
    def prepare(self, raw: Matrix) -> Matrix: ...
    def prepare(self, raw: Matrix) -> Matrix:
        """The inputs as the network sees them."""
        return self.inputs.apply(self.filled(raw))

    def with_labels(self, table: Table) -> "Encoding":
        """Take the words that mean no from the table that is trained on, so that any other is an error."""
        return replace(self, targets=tuple(target.with_labels(table) for target in self.targets))

    def fitted(self, raw: Matrix, targets: Floats, weight: Floats) -> "Encoding":
        """Fit the scales and fills that are still open, on training rows."""
        fill = self.fill.copy()
        for field in self.unfitted_fills:
            features = list(field.features)
            if not field.words:
                fill[features] = weighted_mean(raw[features], weight)
            elif (totals := field.totals(raw, weight)).any():
                commonest = np.flatnonzero(totals == totals.max()).tolist()
                fill[features] = field.encode([min(commonest, key=lambda at: fold(field.words[at]))])[:, 0]
            if np.isnan(fill[features]).any():
                message = f"input {quoted(field.name)} is empty in every training row, so it has no mean"
                raise DataError(
                    Problem(message, "remove the input, or give missing a value", ("inputs", field.name))
                )
        inputs, outputs = self.inputs.fitted(raw, weight), self.outputs.fitted(targets, weight)
        fitted_targets = tuple(target.fitted(targets) for target in self.targets)
        return replace(self, targets=fitted_targets, inputs=inputs, outputs=outputs, fill=fill)


def _has_empty(raw: Matrix) -> bool:
    parts = (raw.dense, raw.sparse.data) if isinstance(raw, PartlySparse) else (raw,)
    return any(np.isnan(part.min(initial=0)) for part in parts)
