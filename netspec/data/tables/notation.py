"""How a table writes its numbers: which mark is the decimal one, and which groups thousands."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from netspec.data.tables.cells import Cells, texts_among
from netspec.data.tables.spelling import fold
from netspec.data.tables.units import split_unit

EVIDENCE_ROWS = 10_000

_CONSTANTS = {"true": 1.0, "false": 0.0}
_GROUPS = {".": ",", ",": "."}  # the mark between thousands that goes with each decimal mark
NUMBER_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}([{group} '’])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in _GROUPS.items()
}


def readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it: "1,5" has one, "1,500" two."""
    text = fold(text).replace("−", "-")
    if text in _CONSTANTS:
        return dict.fromkeys(NUMBER_FORMS, _CONSTANTS[text])
    return {
        mark: float(re.sub(rf"[^\de+{mark}-]", "", text).replace(mark, "."))
        for mark, form in NUMBER_FORMS.items()
        if form.fullmatch(text)
    }


def meaning(word: str) -> str | float:
    """What a word must equal to be the same word: 1.0 is 1, Yes is yes, and TRUE is 1."""
    return readings(word).get(".", fold(word))


class Notation:
    """Resolves numbers like 1,200 by the others in their column, or else by those in the other columns.

    Only the first rows count, so a file read in pieces gives what it gives when read whole. `semicolons` says
    that the file is of the kind that spreadsheets write where 1.200 means twelve hundred.
    """

    def __init__(self, columns: Sequence[Cells], semicolons: bool = False, units: bool = False) -> None:
        self._columns = columns
        self._semicolons = semicolons
        self._units = units

    @cached_property
    def with_units(self) -> "Notation":
        """The same, with numbers that have a unit among the evidence."""
        return Notation(self._columns, self._semicolons, units=True)

    def of_columns(self, columns: Iterable[int]) -> "Borrowed":
        return Borrowed([(self, column) for column in columns])

    def mark(self, column: int) -> str | None:
        """The mark by which this column's plain numbers can be read without a closer look."""
        if self._shown is None:
            return "."
        marks = self._shown[column] or ("" if self._semicolons else ".")
        return marks if len(marks) == 1 else None

    def candidates(self, text: str, column: int) -> list[float]:
        """What `text` may mean in this column: no number, one, or two."""
        found = readings(text)
        if len(set(found.values())) < 2:
            return list(found.values())[:1]
        mark = self.mark(column)
        shown = self._shown is not None and self._shown[column]
        return [found[mark]] if mark and (shown or "." in text) else sorted(found.values())

    @cached_property
    def _shown(self) -> list[str] | None:
        """The decimal marks in evidence for each column; None for a table with no comma in it."""
        has_commas = any("," in "".join(texts_among(cells, EVIDENCE_ROWS)) for cells in self._columns)
        if not self._semicolons and not has_commas:
            return None
        heads = [texts_among(cells, EVIDENCE_ROWS) for cells in self._columns]
        if self._units:
            heads = [[split_unit(text)[0] for text in dict.fromkeys(texts)] for texts in heads]
        own = [_marks(texts) for texts in heads]
        anywhere = "".join(set("".join(own)))
        return [marks or anywhere for marks in own]


class Borrowed(Notation):
    """For columns from other tables, each of which is still read as its own table writes numbers."""

    def __init__(self, origins: list[tuple[Notation, int]]) -> None:
        self._origins = origins

    @cached_property
    def with_units(self) -> Notation:
        return Borrowed([(notation.with_units, column) for notation, column in self._origins])

    def beside(self, other: "Borrowed") -> "Borrowed":
        return Borrowed(self._origins + other._origins)

    def mark(self, column: int) -> str | None:
        notation, column = self._origins[column]
        return notation.mark(column)

    def candidates(self, text: str, column: int) -> list[float]:
        notation, column = self._origins[column]
        return notation.candidates(text, column)


def _marks(texts: list[str]) -> str:
    """The decimal marks that a column uses beyond doubt. One that is mostly not numbers shows none."""
    if 2 * sum(bool(readings(text)) for text in texts[:20]) < sum(len(text) > 3 for text in texts[:20]):
        return ""
    return "".join(
        mark
        for mark, group in _GROUPS.items()
        if any((mark in text or text.count(group) > 1) and list(readings(text)) == [mark] for text in texts)
    )
