"""The entries of [inputs]. Their docstrings become the JSON Schema's help."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from netspec.spec import limits
from netspec.spec.values import (
    Affine,
    Fraction,
    Missing,
    Pair,
    Scale,
    Section,
    SomeWords,
    Words,
    distinct,
    refuse,
    word,
)

EMPTY_WORD = "(empty)"
"""The member that `missing = "own"` adds to an input's categories."""
EMPTY_NUMBER = -1e30
"""What a network is given for an empty cell of a number input with `missing = "own"`."""

Amount = Annotated[float, Field(ge=0)]
Column = Annotated[str, BeforeValidator(word, json_schema_input_type=str | int)]


class Drawn(Section):
    label: str | None = None
    """Shown in diagrams in place of the name."""
    note: str | None = None
    """Shown as a tooltip."""
    cluster: str | None = None
    """Nodes with the same cluster are boxed together."""


def with_empty_word(categories: list[Any], missing: Any) -> list[Any]:
    """The members of an input. Where "own" is one of its words, as of a home, `missing` means that word."""
    taken = {str(each).strip().casefold() for each in categories}
    if str(missing).strip().casefold() == "own" and not taken & {"own", EMPTY_WORD}:
        return [*categories, EMPTY_WORD]
    return categories


def with_own_category(words: list[str]) -> dict[str, Any]:
    """The keys of an input with these categories and one more for empty cells."""
    if "own" not in map(str.casefold, words):
        return {"categories": words, "missing": "own"}
    return {"categories": list(dict.fromkeys([*words, EMPTY_WORD])), "missing": EMPTY_WORD}


def _levels(value: Any) -> Any:
    return value if isinstance(value, dict) else {level: code for code, level in enumerate(distinct(value))}


Levels = Annotated[
    dict[str, float],
    Field(min_length=1),
    BeforeValidator(_levels, json_schema_input_type=list[str | float | bool] | dict[str, float]),
]


class Input(Drawn):
    column: Column | None = None
    """The data column. Default: the input's name."""
    levels: Levels | None = None
    """Ordered words, read as 0, 1, 2, ...; or a table of word to number."""
    categories: SomeWords | None = None
    """Unordered words. The input is a one-hot group."""
    columns: SomeWords | None = None
    """Several number columns. The input is a group."""
    sequence: str | None = None
    """The letters of a text with one at each position, such as "acgt". The input is a one-hot group."""
    positions: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    """[first, last] of a sequence. From below 0 to above it, there is no position 0."""
    scale: Scale | None = None
    """The network sees (x - center) / spread, and weights refer to that. Default: the data's own units."""
    missing: Missing | None = None
    """What to do with an empty cell: "error", "drop", "mean", "own" (a value of its own), or a value."""
    missing_codes: Words = []
    """More words or numbers for an empty cell, in this input's columns only."""
    unit: str | None = None
    """The text beside each number, such as "%" or "months". Cells are read with it or without."""
    dropout: Fraction | None = None
    """The chance that it is left out of a row in training."""
    range: Pair | None = None
    """[low, high], for sliders, plots and checks."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.at_most_one("levels", "categories", "columns", "sequence")
        if self.sequence is not None or self.positions:
            self._check_sequence()
        self.at_most_one("columns", "column")
        self.at_most_one("levels", "categories", "range")
        self.at_most_one("levels", "categories", "unit")
        if self.range and self.range[0] > self.range[1]:
            raise refuse("has a range that runs backwards", "write [low, high]", at="range")
        members = len(self.labels or "1")
        affine = dict(self.scale) if isinstance(self.scale, Affine) else {}
        for key, value in {"missing": self.missing, **affine}.items():
            if isinstance(value, list) and (len(value) != members or (key == "missing" and self.words)):
                message = f"has a list of {len(value)} for {key}, but {members} members"
                raise refuse(message, "give one value", at="scale" if key in affine else key)
        return self

    def _check_sequence(self) -> None:
        if not self.sequence or not self.positions:
            raise refuse(
                "needs both `sequence` and `positions`", 'write sequence = "acgt", positions = [1, 60]'
            )
        self.at_most_one("sequence", "range")
        self.at_most_one("sequence", "unit")
        letters, (first, last) = self.sequence.lower(), self.positions
        if len(set(letters)) < len(self.sequence) or not all(c.isalpha() or c in "-*" for c in letters):
            hint = "list each letter once, in either case; - and * count as letters"
            raise refuse("has a sequence that is not a list of different letters", hint, at="sequence")
        if not 0 <= (last - first) * len(letters) < limits.NODES:
            fault = "run backwards" if last < first else "are too many"
            raise refuse(f"has positions that {fault}", "write [first, last]", at="positions")
        if self.scale not in (None, "none"):
            raise refuse("is a sequence, which takes no scale", "remove it", at="scale")

    @property
    def places(self) -> list[int]:
        """The positions of a sequence."""
        first, last = self.positions or (0, -1)
        return [place for place in range(first, last + 1) if place or not first < 0 < last]

    @property
    def letters(self) -> list[str]:
        """The categories of each position of a sequence."""
        return with_empty_word(list(self.sequence or ""), self.missing)

    @property
    def labels(self) -> list[str] | None:
        """Of the members, if this is a group."""
        if self.sequence:
            letters = self.letters
            return [f"{place}{letter}" for place in self.places for letter in letters]
        return with_empty_word(self.categories, self.missing) if self.categories else self.columns

    @property
    def words(self) -> list[str] | None:
        return list(self.levels) if self.levels else self.categories and self.labels

    @property
    def is_number(self) -> bool:
        return not (self.levels or self.categories or self.sequence)


def keeps_empty_numbers(entry: Input, default: Any) -> bool:
    """Whether it is a number input whose `missing`, or else the `default` for that, is "own"."""
    missing = default if entry.missing is None else entry.missing
    return isinstance(missing, str) and missing.strip().casefold() == "own" and entry.is_number
