"""Named columns that know where each row came from, read as numbers or as words."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import isfinite, nan
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netspec.arrays import Floats, Ints
from netspec.data.tables.cells import Uncalculated, distinct, matching, picked, plain_numbers, texts_among
from netspec.data.tables.dates import seconds
from netspec.data.tables.decoding import STATE_ENCODING
from netspec.data.tables.notation import Notation, readings
from netspec.data.tables.request import Piece, Request
from netspec.data.tables.spelling import MARKERS, by_fold, fold, spelled
from netspec.data.tables.units import is_currency, split_unit, unit_key
from netspec.errors import DataError, Place, Problem, listed, quoted, suggest

EMPTY = -1
"""The code of an empty cell."""

_PER_COLUMN = 3
_MOST_PROBLEMS = 60
_EXACT_INTEGERS = 2**53
_Value = TypeVar("_Value", int, float)


class _BadCell(Exception):
    """What is wrong with a cell, and the fix."""


def _is_amount(text: str) -> bool:
    """Text before a number makes a code, such as P12, unless it is a currency."""
    digits, unit = split_unit(text)
    return bool(readings(digits)) and (text.rstrip(") ").endswith(unit) or is_currency(unit))


class Table:
    """Rows from `read_table`. Every method that takes a column's name resolves it through `find`."""

    def __init__(self, piece: Piece, request: Request, notation: Notation) -> None:
        self.names = tuple(piece.names)
        self.origin = request.origin
        self.assumed_western = piece.assumed_western
        self.sheet, self.other_sheets = piece.sheet, piece.other_sheets
        self.categorical, self.warnings = piece.categorical, piece.warnings
        self.piece = piece
        self.request = request
        self.notation = notation
        self._exact = {name: column for column, name in enumerate(self.names)}
        self._set_rules(request.missing, None)

    def _set_rules(self, missing: Sequence[str], unit: str | None) -> None:
        self._missing = {fold(word) for word in missing}
        self._missing_numbers = [n for word in missing if (n := readings(word).get(".")) is not None]
        self._unit = unit

    def reading(self, missing: Sequence[str] = (), unit: str | None = None) -> "Table":
        """The same rows, read with more words for an empty cell, and with a unit that numbers may carry."""
        if not missing and not unit:
            return self
        view = copy(self)
        view.request = self.request._replace(missing=(*self.request.missing, *missing))
        view._set_rules(view.request.missing, unit or self._unit)
        view.notation = self.notation.with_units if unit else self.notation
        return view

    def __len__(self) -> int:
        return len(self.piece.lines)

    def __repr__(self) -> str:
        return f"<Table {self.origin}: {len(self):,} rows of {listed(self.names)}>"

    def find(self, name: str) -> str | None:
        """The header that is `name`, or else the one that is `name` but for case, spaces and Unicode form."""
        if name in self._exact and len(self._exact) == len(self.names):
            return name
        alike = [self.names[column] for column in self._folded.get(fold(name), ())]
        # With inputs "x" and "X", a lone column "x" must not stand for both.
        matches = [header for header in alike if header == name] or [
            header for header in alike if header not in self._expected
        ]
        if len(matches) > 1:
            message = f"{len(matches)} columns could be {quoted(name)}: {listed(matches)}"
            raise self.request.refusal(message, "rename or delete all but one")
        return matches[0] if matches else None

    def require(self, names: Sequence[str]) -> None:
        """Raise one error that lists every absent column."""
        absent = [name for name in dict.fromkeys(names) if self.find(name) is None]
        if not absent:
            return
        taken = {self.find(name) for name in names}
        spare = [header for header in self.names if header not in taken]
        near = [(name, suggest(name, spare)) for name in absent[:8]]
        hints = [
            f"for {quoted(name)}, {hint}" if len(absent) > 1 else hint
            for name, hint in near
            if hint.endswith("?")
        ]
        if not hints:
            hints = [f"the columns are {listed(self.names, 16)}" if self.names else "there are no columns"]
        if self.piece.in_file and not any(taken) and any(map(readings, self.names)):
            hints = ["the first row looks like data: add a header row, or name the columns with `columns`"]
        subject = "there is no column" if len(absent) == 1 else f"{len(absent):,} columns are absent:"
        raise self.request.refusal(
            f"{subject} {listed(absent, most=50)}", self._hint(" ".join(hints), absent)
        )

    def numbers(self, names: Sequence[str]) -> Floats:
        """The columns as [len(names), rows], with NaN for an empty cell."""
        return self.numbers_at(self._columns(names))

    def numbers_at(self, columns: Sequence[int]) -> Floats:
        """As `numbers`, for the columns at these positions."""
        values = np.empty((len(columns), len(self)))
        for at, column in enumerate(columns):
            values[at] = plain_numbers(self.piece.columns[column], self.notation.mark(column))
        plain = np.isfinite(values)
        if not plain.all():
            problems: list[Problem] = []
            for at in np.flatnonzero(~plain.all(axis=1)).tolist():
                rows = np.flatnonzero(~plain[at])
                values[at, rows] = self._read(columns[at], self._number, nan, problems, rows)
                if len(problems) > _MOST_PROBLEMS:
                    break
            if problems:
                raise DataError(*problems)
        if self._missing_numbers:
            values[np.isin(values, self._missing_numbers)] = nan
            for at, column in enumerate(columns):
                kind = getattr(self.piece.columns[column], "dtype", None)
                if isinstance(kind, np.dtype) and kind.kind == "f":  # -999.9 is another number in 32 bits
                    values[at, np.isin(values[at], np.array(self._missing_numbers, kind))] = nan
        return values

    def times(self, name: str) -> Floats:
        """A column of numbers as it is, or one of dates as seconds since 1970; NaN for an empty cell."""
        try:
            return np.asarray(self.numbers([name])[0])
        except DataError:
            codes, words = self.words(name)
            moments = seconds(words)
            if np.isnan(moments).all() and any(map(readings, words)):
                raise

        def refusal(word: int, cause: str, hint: str = "write dates as 2024-01-31") -> DataError:
            row = int(np.argmax(codes == word))
            return DataError(self.problem(row, name, f"{quoted(words[word][:80])} {cause}", hint))

        unread = np.isnan(moments)
        if unread.all(axis=0).any():
            hint = "write dates as 2024-01-31, or leave the cell empty"
            raise refusal(int(unread.all(axis=0).argmax()), "is not a date", hint)
        possible = moments[~unread.any(axis=1)]
        if not len(possible):
            earlier, later = sorted(unread.argmax(axis=1).tolist())
            raise refusal(later, f"and {quoted(words[earlier])} do not both have the day first, or the month")
        first, last = (np.unique(order, return_inverse=True)[1] for order in possible[[0, -1]])
        if (first != last).any():
            word = int(np.argmax((first != last) & (possible[0] != possible[-1])))
            raise refusal(
                word, "could have the day or the month first, and the order of the rows depends on it"
            )
        return np.append(possible[0], nan)[codes]

    def codes(self, name: str, known: Sequence[str]) -> Ints:
        """Each cell's position in `known`, with -1 for an empty cell."""
        exact = {word: code for code, word in enumerate(known)}
        folded: dict[str, list[int]] = {}
        numbered: dict[float | None, list[int]] = {}

        def code(cell: Any, column: int) -> int:
            text = spelled(cell)
            if text in exact:
                return exact[text]
            if not folded:
                folded.update(by_fold(known))
                for word, position in exact.items():
                    numbered.setdefault(readings(word).get("."), []).append(position)
            numbers = self._candidates(cell, column)
            matches = folded.get(fold(text), [])
            if not matches and len(numbers) == 1 and abs(numbers[0]) < _EXACT_INTEGERS:
                matches = numbered.get(numbers[0], [])
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise _BadCell(f"could be any of {listed([known[at] for at in matches])}", "spell it exactly")
            if self._is_empty(text):
                return EMPTY
            raise _BadCell("is not one of the words in the spec", self._hint(suggest(text, known), [text]))

        problems: list[Problem] = []
        codes = self._read(self._columns([name])[0], code, EMPTY, problems)
        if problems:
            raise DataError(*problems)
        return codes.astype(np.intp, copy=False)

    def words(self, name: str, *, markers: bool = True) -> tuple[Ints, list[str]]:
        """A code for each row (-1 if empty), and the different trimmed texts in order of first appearance.

        With `markers=False`, words such as NA are texts like any other.
        """
        seen: dict[str, int] = {}

        def code(cell: Any, column: int) -> int:
            text = spelled(cell)
            is_empty = self._is_empty(text) if markers else not text
            return EMPTY if is_empty else seen.setdefault(text, len(seen))

        problems: list[Problem] = []
        codes = self._read(self._columns([name])[0], code, EMPTY, problems)
        if problems:
            raise DataError(*problems)
        return codes.astype(np.intp, copy=False), list(seen)

    def rough_numbers(self, rows: Ints | slice, columns: int) -> Floats:
        """[column, row] for the first columns, whatever their units; NaN for all that is not plainly a number."""
        found = []
        for column, whole in enumerate(self.piece.columns[:columns]):
            cells = picked(whole, rows)
            values = np.array(plain_numbers(cells, self.notation.mark(column)), float)
            unread = np.flatnonzero(np.isnan(values))
            if len(unread) and any(map(_is_amount, texts_among(cells, 20))):
                codes, different = distinct(picked(cells, unread))
                numbers = [self._candidates(split_unit(spelled(cell))[0], column) for cell in different]
                values[unread] = np.array([max(each, key=abs, default=nan) for each in numbers])[codes]
            found.append(values)
        return np.array(found)

    def matching(self, column: int, pattern: str, first: int = 0) -> list[tuple[int, str]]:
        """The rows from `first` on whose text in the column at this position matches, and those texts."""
        cells = self.piece.columns[column]
        return [(first + row, spelled(cells[first + row])) for row in matching(cells[first:], pattern)]

    def head(self, name: str, rows: int) -> list[str]:
        """The text cells among the first rows of a column."""
        return texts_among(self.piece.columns[self._columns([name])[0]], rows)

    def spellings(self, name: str, rows: Ints) -> set[str]:
        """How these rows of a column are spelt."""
        return set(map(spelled, distinct(picked(self.piece.columns[self._columns([name])[0]], rows))[1]))

    def texts(self, name: str) -> NDArray[np.object_]:
        """Each cell as it is written, but for the spaces round it: 007 and NA stay so."""
        cells = self.piece.columns[self._columns([name])[0]]
        return np.array([cell.strip() if isinstance(cell, str) else spelled(cell) for cell in cells], object)

    def take(self, rows: ArrayLike) -> "Table":
        """The rows at these indices, or under this mask, still with their own line numbers."""
        wanted = np.asarray(rows)
        return self._rows(np.arange(len(self))[wanted if wanted.size else slice(0)])

    def with_columns(self, columns: dict[str, list[str]]) -> "Table":
        """The same rows with these columns of text, which take the place of any with their names."""
        kept = list(self.piece.columns)
        for name in columns.keys() & self._exact.keys():
            kept[self._exact[name]] = columns[name]
        new = [name for name in columns if name not in self._exact]
        piece = replace(
            self.piece, names=[*self.names, *new], columns=[*kept, *map(columns.__getitem__, new)]
        )
        return Table(piece, self.request, self.notation).reading(unit=self._unit)

    def parts(self, rows: int) -> Iterator["Table"]:
        """The table in runs of at most so many rows; at least one."""
        if len(self) <= rows:
            return iter([self])
        return (self._rows(slice(start, start + rows)) for start in range(0, len(self), rows))

    def _rows(self, rows: Ints | slice) -> "Table":
        columns = [picked(cells, rows) for cells in self.piece.columns]
        piece = replace(self.piece, columns=columns, lines=self.piece.lines[rows])
        return Table(piece, self.request, self.notation).reading(unit=self._unit)

    def problem(self, row: int, name: str | None, message: str, hint: str = "") -> Problem:
        """A problem placed at the line of the file, or the row of the sheet, that `row` came from."""
        piece = self.piece
        line = int(piece.lines[row])
        if piece.locate:
            return piece.locate(line, name and self._header(name), message, hint)
        where = [
            f"sheet {quoted(piece.sheet)}" if piece.sheet else "",
            "" if piece.in_file else f"row {line}",
            "" if name is None else f"column {quoted(self._header(name))}",
        ]
        message = ": ".join(filter(None, [", ".join(filter(None, where)), message]))
        return Problem(message, hint, place=Place(self.origin, line if piece.in_file else None))

    def _header(self, name: str) -> str:
        return name if name in self._exact else self.find(name) or name

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return by_fold(self.names)

    @cached_property
    def _expected(self) -> set[str]:
        return set(self.request.expect)

    def _columns(self, names: Sequence[str]) -> list[int]:
        headers = [self.find(name) for name in names]
        if None in headers:
            self.require(names)
        return [self._exact[header] for header in headers if header is not None]

    def _hint(self, hint: str, unmatched: Sequence[str]) -> str:
        if self.assumed_western and not "".join(unmatched).isascii():
            return f"{hint} (the file was read as Windows-1252; if it is not, {STATE_ENCODING})"
        return hint

    def _is_empty(self, text: str) -> bool:
        if not text or text in MARKERS:
            return True
        return bool(self._missing) and (
            fold(text) in self._missing or readings(text).get(".") in self._missing_numbers
        )

    def _candidates(self, cell: Any, column: int) -> list[float]:
        text = spelled(cell)
        if isinstance(cell, str):
            return self.notation.candidates(text, column)
        return list(readings(text).values())[:1]

    def _number(self, cell: Any, column: int) -> float:
        text = spelled(cell)
        if self._is_empty(text):
            return nan
        numbers = self._candidates(cell, column)
        digits, unit = (text, "") if numbers else split_unit(text)
        if unit and self._unit and unit_key(unit) == unit_key(self._unit):
            numbers, text = self._candidates(digits, column), digits
            if "," in digits and unit[-1] in "$£¥":  # where these are used, a comma groups thousands
                numbers = sorted(numbers, key=abs)[-1:]
        if len(numbers) > 1:
            small, large = map(spelled, sorted(numbers, key=abs))
            raise _BadCell(
                f"could be {small} or {large}, and the other numbers do not settle which",
                f"write it as {large}, or with one more decimal: {text}0",
            )
        if numbers and isfinite(numbers[0]):
            return numbers[0]
        if numbers or fold(text).lstrip("+-") in ("inf", "infinity", "∞"):
            raise _BadCell("is not a finite number", "correct it, or leave the cell empty")
        if unit and self._unit:
            raise _BadCell(
                f"is not a number in {quoted(self._unit)}", "correct it, or convert it to that unit"
            )
        if any(map(str.isdigit, text)) and not text.startswith("#"):
            hint = "write a plain number such as -12.5, with no brackets or remark"
            if unit and (text.endswith(unit) or is_currency(unit)):
                hint += f"; if the whole column is in {quoted(unit)}, state it as the `unit` of its input or output"
        else:
            hint = "correct it; if it stands for an empty cell, add it to its input's or output's `missing_codes`"
        raise _BadCell("is not a number", hint)

    def _read(
        self,
        column: int,
        meaning: Callable[[Any, int], _Value],
        blank: _Value,
        problems: list[Problem],
        rows: Ints | None = None,
    ) -> np.ndarray[Any, Any]:
        """The `meaning` of a column's cells, asked once for each different cell. Bad ones join `problems`."""
        cells = self.piece.columns[column]
        codes, different = distinct(cells if rows is None else picked(cells, rows))
        values = [blank] * len(different)
        room = _PER_COLUMN
        for code, cell in enumerate(different):
            try:
                if isinstance(cell, Uncalculated):
                    hint = "open the workbook in a spreadsheet program, let it recalculate, and save it"
                    raise _BadCell("is a formula that was never calculated", hint)
                values[code] = meaning(cell, column)
            except _BadCell as bad:
                cause, hint = bad.args
                holders = np.flatnonzero(codes == code) if rows is None else rows[codes == code]
                is_first_row = holders[-1] == 0 < len(self) - 1 and self.piece.in_file
                if is_first_row and not re.search(r"(?i)[\d#]|^[-+]?inf", str(cell)):
                    hint += "; if this row holds units or descriptions, delete it"
                again = f" (here and in {len(holders) - 1:,} more rows)" if len(holders) > 1 else ""
                message = f"{quoted(spelled(cell)[:80])} {cause}{again}"
                problems.append(self.problem(holders[0], self.names[column], message, hint))
                if not (room := room - 1):
                    break
        return np.array(values)[codes]
