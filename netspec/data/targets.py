"""What an output is trained towards, and how its column is read."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.misspellings import is_misspelling
from netspec.data.tables import Table
from netspec.data.tables.notation import meaning, readings
from netspec.errors import DataError, Key, Problem, listed, quoted, suggest

_MOST_NEGATIVE = 1000
_MOST_PROBLEMS = 5


class Target(NamedTuple):
    name: str
    key: Key
    column: str
    rows: tuple[int, ...]
    """Its rows in the array of targets: one, or one for each class."""
    activation: str
    classes: tuple[str, ...]
    """The members of a softmax group."""
    positive: tuple[str, ...]
    cutoff: float | None
    loss: str | None
    importance: float
    class_weights: Mapping[str, float] | Literal["balanced"] | None
    missing_codes: tuple[str, ...] = ()
    unit: str | None = None
    negative: tuple[str, ...] = ()
    """The words that mean no. With none, all but the positive ones do."""
    exposure: int | None = None
    """The input that multiplies a predicted count."""

    @property
    def no(self) -> float:
        """The target that means no; 1 means yes."""
        return -1.0 if self.activation == "sign" else 0.0

    def read(self, table: Table, *, complete: bool) -> tuple[Floats, Floats | None]:
        """The targets, with NaN for no label, and each row's stated class weight.

        In a `complete` table, a word of the spec that never occurs is a mistake.
        """
        table = table.reading(self.missing_codes, self.unit)
        if self.classes:
            codes, words = table.codes(self.column, self.classes), list(self.classes)
            values = np.where(codes < 0, np.nan, codes == np.arange(len(words))[:, None])
        elif self.positive:
            codes, words = self._words(table)
            if complete:
                self._require(self.positive, words, "positive")
            self._refuse_strays(table, codes, words)
            yes = {meaning(word) for word in self.positive}
            coded = [1.0 if meaning(word) in yes else self.no for word in words]
            values = np.array([*coded, np.nan])[None, codes]
        else:
            values = self._numbers(table)
        if not isinstance(self.class_weights, Mapping):
            return values, None
        if not (self.classes or self.positive):
            codes, words = self._words(table)
        if complete or self.classes:
            self._require(tuple(self.class_weights), words, "class_weights")
        stated = {meaning(word): weight for word, weight in self.class_weights.items()}
        return values, np.array([*(stated.get(meaning(word), 1.0) for word in words), 1.0])[codes]

    def _words(self, table: Table) -> tuple[Ints, list[str]]:
        """As `Table.words`, but a word of the spec such as NA is not taken for an empty cell."""
        _, words = table.words(self.column)
        _, texts = table.words(self.column, markers=False)
        stated = {*self.positive, *self.negative}
        known = [*words, *(text for text in texts if text in stated and text not in words)]
        return table.codes(self.column, known), known

    def _refuse_strays(self, table: Table, codes: Ints, words: list[str]) -> None:
        """Refuse a stray label, such as a typo, that would silently count as a negative."""
        counts, meanings = np.bincount(codes + 1, minlength=len(words) + 1)[1:], list(map(meaning, words))
        stated = {meaning(word) for word in (*self.positive, *self.negative)}
        yes = {
            word: int(counts[[meaning(word) == m for m in meanings]].sum()) for word in self.positive if words
        }
        problems = []
        for code, word in enumerate(words):
            if meanings[code] in stated:
                continue
            near = [other for other, count in yes.items() if is_misspelling(word, counts[code], other, count)]
            if near:
                cause = f"would count as no, but is nearly {quoted(near[0])}"
            elif self.negative:
                cause = f"is neither yes ({listed(self.positive)}) nor no ({listed(self.negative)})"
            else:
                continue
            hint = f"correct it, or list it in `positive`, `negative` or `missing_codes` of output {quoted(self.name)}"
            row = int(np.argmax(codes == code))
            problems.append(table.problem(row, self.column, f"{quoted(word[:80])} {cause}", hint))
            if len(problems) == _MOST_PROBLEMS:
                break
        if problems:
            raise DataError(*problems)

    def with_labels(self, table: Table) -> "Target":
        """With the other words of the table as `negative`, if it has none yet."""
        if not self.positive or self.negative or table.find(self.column) is None:
            return self
        yes = {meaning(word) for word in self.positive}
        _, words = self._words(table.reading(self.missing_codes))
        others = {meaning(word): word for word in sorted(words) if meaning(word) not in yes}
        return self._replace(negative=tuple(others.values())) if len(others) <= _MOST_NEGATIVE else self

    def describe_labels(self) -> list[str]:
        """A sentence on what counts as yes and as no, once that is known."""
        if not self.negative:
            return []
        yes, no = listed(self.positive, 16), listed(self._words_for_no(), 16)
        return [f"In column {quoted(self.column)}, yes is {yes}; no is {no}."]

    def _words_for_no(self) -> list[str]:
        yes = {meaning(word) for word in self.positive}
        return [word for word in self.negative if meaning(word) not in yes]

    def no_and_yes(self) -> list[str]:
        """What the two answers are called, if they are words."""
        yes, no = " or ".join(self.positive), self._words_for_no()
        return [no[0] if len(no) == 1 else f"not {yes}", yes] if yes else []

    def exposures(self, inputs: Floats) -> Floats | None:
        return None if self.exposure is None else inputs[self.exposure]

    def unlabelled(self, values: Floats) -> int:
        """How many rows of an array of targets have no label for this output."""
        return int(np.isnan(values[self.rows[0]]).sum())

    def _numbers(self, table: Table) -> Floats:
        try:
            return table.numbers([self.column])
        except DataError as error:
            _, words = table.words(self.column)
            if any(readings(word) for word in words):
                raise
            hint = (
                f"give output {quoted(self.name)} positive = [{quoted(words[0])}], or make it a softmax group"
            )
            first = error.problems[0]
            raise DataError(Problem(first.message, hint, place=first.place)) from None

    def _require(self, stated: tuple[str, ...], words: list[str], field: str) -> None:
        found = {meaning(word) for word in words}
        for word in stated:
            if meaning(word) not in found:
                message = f"{quoted(word)} never occurs in column {quoted(self.column)}"
                raise DataError(Problem(message, suggest(word, words), (*self.key, field, word)))

    def fitted(self, values: Floats) -> "Target":
        """Between targets of -1 and 1 the cutoff is 0, also later, on rows that happen to be all 1."""
        if self.cutoff is None and self.labels(values) is not None and (values[self.rows[0]] == -1).any():
            return self._replace(cutoff=0.0)
        return self

    def labels(self, values: Floats) -> Ints | None:
        """Each row's class as a number, or -1; None if this output is not a classification."""
        if self.loss == "poisson":
            return None
        rows = values[sorted(self.rows)]
        labelled = ~np.isnan(rows[0])
        if self.classes:
            return np.where(labelled, np.argmax(np.nan_to_num(rows), axis=0), -1)
        yes, seen = rows[0] == 1, rows[0][labelled]
        if self.positive or np.isin(seen, (0, 1)).all() or np.isin(seen, (-1, 1)).all():
            return np.where(labelled, yes, -1)
        return None
