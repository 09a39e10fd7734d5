"""How columns become the numbers that a network sees: levels, fills and scales. Arrays are [feature, row]."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.scaling import Scaling, weighted_mean
from netspec.data.sequences import SequenceColumn
from netspec.data.tables import Table, fold
from netspec.data.targets import Target
from netspec.errors import MOST_REPORTED, DataError, Problem, quoted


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

    def encode(self) -> Floats:
        """[feature, word]: what each word is read as."""
        return np.array([self.numbers], float) if self.numbers else np.eye(len(self.words))

    def codes(self, table: Table) -> Ints:
        """Each row's position among the words; -1 for an empty cell that is no category of its own."""
        codes = table.reading(self.missing_codes).codes(self.columns[0], self.words)
        return codes if self.own is None else np.where(codes < 0, self.own, codes)

    def word(self, values: Floats) -> str:
        """The word that is read as these values of the features."""
        return self.words[int(np.argmin(np.abs(self.encode() - values[:, None]).sum(axis=0)))]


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
        return [feature for field in self.fields if field.missing == "drop" for feature in field.features]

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
        table = self._by_position(table)
        raw: Floats = np.empty((len(self.fill), len(table)))
        problems: list[Problem] = []
        for field, columns, features in self._numbers:
            try:
                numbers = table.reading(field.missing_codes, field.unit).numbers(columns)
            except DataError as error:
                problems += error.problems
                continue
            if len(features) == len(raw):
                raw = numbers
            else:
                raw[features] = numbers
        for field in self.fields:
            if field.words:
                try:
                    codes = field.codes(table)
                except DataError as error:
                    problems += error.problems
                    continue
                if field.numbers:
                    raw[field.features[0]] = np.array([*field.numbers, np.nan])[codes]
                else:
                    hot = codes == np.arange(len(field.words))[:, None]
                    raw[list(field.features)] = np.where(codes < 0, np.nan, hot)
        if not problems and np.isnan(raw).any():
            problems = self._empty_cells(table, np.isnan(raw))
        if problems:
            raise DataError(*problems)
        return raw

    def _by_position(self, table: Table) -> Table:
        """With a column for each position of a sequence. A table may have those instead, as exports do."""
        split = {s.column for s in self.sequences if not table.find(s.column) and s.is_split_in(table)}
        table.require([column for column in self.input_columns if column not in split])
        for sequence in self.sequences:
            table = table if sequence.column in split else sequence.split(table)
        return table

    def _empty_cells(self, table: Table, empty: Bools) -> list[Problem]:
        problems = []
        for field in self.fields:
            for column, feature in zip(field.columns, field.features, strict=False):
                if field.missing == "error" and (count := int(empty[feature].sum())):
                    more = f" (here and in {count - 1:,} more rows)" if count > 1 else ""
                    usual = "own" if field.words and not field.numbers else "mean"
                    hint = f'fill it in, or give input {quoted(field.input)} missing = "{usual}", "drop" or a value'
                    problems.append(
                        table.problem(int(empty[feature].argmax()), column, f"is empty{more}", hint)
                    )
        return problems[:MOST_REPORTED]

    def usable(self, raw: Floats) -> Bools:
        """[row]: False where an input that says "drop" is empty."""
        return np.asarray(~np.isnan(raw[self.drops]).any(axis=0))

    def filled(self, raw: Floats) -> Floats:
        return raw if np.isnan(self.fill).all() else np.where(np.isnan(raw), self.fill[:, None], raw)

    def prepare(self, raw: Floats) -> Floats:
        """The inputs as the network sees them."""
        return self.inputs.apply(self.filled(raw))

    def with_labels(self, table: Table) -> "Encoding":
        """Take the words that mean no from the table that is trained on, so that any other is an error."""
        return replace(self, targets=tuple(target.with_labels(table) for target in self.targets))

    def fitted(self, raw: Floats, targets: Floats, weight: Floats) -> "Encoding":
        """Fit the scales and fills that are still open, on training rows."""
        fill = self.fill.copy()
        for field in self.unfitted_fills:
            features = list(field.features)
            fill[features] = weighted_mean(raw[features], weight)
            if np.isnan(fill[features]).any():
                message = f"input {quoted(field.name)} is empty in every training row, so it has no mean"
                raise DataError(
                    Problem(message, "remove the input, or give missing a value", ("inputs", field.name))
                )
            if field.words:
                codes = field.encode()
                counts = [weight[(raw[features] == code[:, None]).all(axis=0)].sum() for code in codes.T]
                commonest = min(range(len(counts)), key=lambda at: (-counts[at], fold(field.words[at])))
                fill[features] = codes[:, commonest]
        inputs, outputs = self.inputs.fitted(raw, weight), self.outputs.fitted(targets, weight)
        fitted_targets = tuple(target.fitted(targets) for target in self.targets)
        return replace(self, targets=fitted_targets, inputs=inputs, outputs=outputs, fill=fill)
