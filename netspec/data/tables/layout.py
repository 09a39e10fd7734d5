"""Where the table is in a grid of cells: its header, its columns, and which rows are rows of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from netspec.data.tables.notation import readings
from netspec.data.tables.request import ROW_NAMES, Piece, Request
from netspec.data.tables.spelling import fold, spelled
from netspec.errors import DataError, Place, Problem, quoted

HEAD_ROWS = 100
"""The header is looked for in this many rows."""

_MOST_PROBLEMS = 5


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]
    quoted: bool = False  # whether the line starts with a quote


@dataclass(frozen=True)
class TableLayout:
    """`names` has an entry for each field of a row, with "" for row names and other unnamed columns."""

    names: Sequence[str]
    counts: frozenset[int]  # how many fields a row may have
    first: int  # the index of the first row of data
    matches: int = 0  # how many of the expected names the header has
    above: Sequence[Row] = ()

    @property
    def named(self) -> list[int]:
        return [field for field, name in enumerate(self.names) if name]

    def fits(self, cells: Sequence[Any]) -> bool:
        return len(cells) in self.counts and is_blank(cells[len(self.names) :])

    def piece(self, rows: Iterable[Row], request: Request) -> Piece:
        """The rows as columns. A blank row is no row, unless it is the empty cell of a lone column."""
        named = self.named
        kept: list[Row] = []
        problems: list[Problem] = []
        for row in rows:
            if is_blank(row.cells):
                if len(named) == 1 and (len(self.names) == 1 or self.fits(row.cells)):
                    kept.append(Row(row.line, [""] * len(self.names)))
            elif self.fits(row.cells):
                kept.append(row)
            elif len(problems) < _MOST_PROBLEMS:
                problems.append(self._misfit(row, request))
        if problems:
            raise DataError(*problems)
        columns = [[row.cells[field] for row in kept] for field in named]
        lines = np.array([row.line for row in kept], np.intp)
        return Piece([self.names[field] for field in named], columns, lines, in_file=True)

    def check_nothing_is_lost(self, rows: Sequence[Row], request: Request) -> None:
        """Rows above the header are titles, unless they look just like the row below it."""
        below = next((_kinds(row) for row in rows[self.first :] if not is_blank(row.cells)), [])
        for row in self.above:
            if "number" in below and _kinds(row) == below:
                message = (
                    f"this looks like a row of data, but the header is on line {rows[self.first - 1].line}"
                )
                raise request.refusal(message, "move the header above it, or delete it", row.line)

    def _misfit(self, row: Row, request: Request) -> Problem:
        count, wanted = len(row.cells), len(self.names)
        rule = (
            "`columns` names" if request.columns else "the header has" if request.header else "most rows have"
        )
        message = f"this row has {count} field{'s' * (count != 1)}, but {rule} {wanted}"
        if count < wanted:
            absent = next(filter(None, self.names[count:]), None)
            message += f", so nothing is left for column {quoted(absent)}" if absent else ""
            hint = "give every column a field, even an empty one (or NA); delete the line if it is not data"
        else:
            extra = next(filter(None, map(spelled, row.cells[wanted:])), "")
            message += f", so {quoted(extra[:80])} comes after the last column, {quoted(self.names[-1])}"
            hint = "put quotes around a cell that holds the separator, or delete the extra field"
        return Problem(message, hint, place=Place(request.origin, row.line))


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(map(spelled, cells))


def find_layout(rows: Sequence[Row], request: Request) -> TableLayout:
    """The layout that the first rows show. At least one of them is not blank."""
    filled = [at for at, row in enumerate(rows) if not is_blank(row.cells)]
    if request.header and request.columns is None:
        layout = _under(_header(rows, filled, request.expect), rows, request.expect)
        is_filled = any(spelled(row.cells[0]) for row in rows[layout.first :] if row.cells)
        if request.row_names and not layout.names[0] and is_filled:
            return replace(layout, names=[ROW_NAMES, *layout.names[1:]])
        return layout
    if request.columns is not None:
        given = sorted(map(fold, request.columns))
        for at in filled:
            if len(rows[at].cells) >= len(given) and sorted(filter(None, _folded(rows[at]))) == given:
                return _under(at, rows, request.columns)
    first = next((at for at in filled if not _is_comment(rows[at])), filled[0])
    body = [rows[at] for at in filled if at >= first]
    usual = _commonest(len(row.cells) for row in body)
    width = max(_extent(row.cells) for row in body if len(row.cells) == usual)
    names = request.columns or [str(number + 1) for number in range(width)]
    # A blank line before the first number of a lone column is its first cell.
    return TableLayout(
        names,
        frozenset({len(names), max(usual, len(names))}),
        0 if usual == 1 and first == filled[0] else first,
    )


def _header(rows: Sequence[Row], filled: list[int], expect: Sequence[str]) -> int:
    """The row with the most expected names; failing that, the first that is too wide for a title."""
    width = _commonest(_extent(rows[at].cells) for at in filled)
    wanted = set(map(fold, expect))
    best, most = filled[0], (0, 0)
    for at in filled if wanted else ():
        score = len(wanted.intersection(_folded(rows[at]))), min(_extent(rows[at].cells), width)
        if score[0] and score > most:
            best, most = at, score
        if most[0] == len(wanted) and most[1] >= width:
            break
    if most[0]:
        return best

    def is_title(at: int) -> bool:
        is_narrow = 2 * sum(map(bool, _folded(rows[at]))) <= width
        return _extent(rows[at].cells) < width and (is_narrow or at + 1 not in filled)

    return next(at for at in filled if not is_title(at))


def _under(header: int, rows: Sequence[Row], expect: Sequence[str]) -> TableLayout:
    names = [spelled(cell) for cell in rows[header].cells]
    body = [row for row in rows[header + 1 :] if not is_blank(row.cells)]
    usual = _commonest(len(row.cells) for row in body) if body else len(names)
    if names[0] == "#" and usual == len(names) - 1 and names[-1]:  # numpy.savetxt makes its header a comment
        del names[0]
    counts = {len(names)}
    if usual > len(names) and 2 * sum(is_blank(row.cells[len(names) :]) for row in body) > len(body):
        counts.add(usual)
    elif usual == len(names) + 1 and _has_row_names(body, len(names)):
        names, counts = ["", *names], {usual}
    elif _extent(names) <= usual < len(names):
        counts.add(usual)
    matches = len(set(map(fold, expect)).intersection(map(fold, names)))
    above = [row for row in rows[:header] if not is_blank(row.cells)]
    return TableLayout(names, frozenset(counts), header + 1, matches, above)


def _has_row_names(body: Sequence[Row], columns: int) -> bool:
    """R's write.table starts each row with a name that has no header: all different, and mostly quoted."""
    firsts = [spelled(row.cells[0]) for row in body]
    if len(set(firsts)) < len(firsts):
        return False
    if all(row.quoted for row in body):
        return True
    counting = firsts == [str(number + 1) for number in range(len(firsts))]
    return columns > 1 and len(body) > 2 and (counting or not any(map(readings, firsts)))


def _is_comment(row: Row) -> bool:
    return spelled(row.cells[0]).partition(" ")[0] in ("#", "%")


def _folded(row: Row) -> list[str]:
    return [fold(spelled(cell)) for cell in row.cells]


def _kinds(row: Row) -> list[str]:
    return ["number" if readings(text) else "text" if text else "" for text in _folded(row)]


def _extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is filled."""
    return next((end for end in range(len(cells), 0, -1) if spelled(cells[end - 1])), 0)


def _commonest(counts: Iterable[int]) -> int:
    """The commonest count, and the largest of those that tie."""
    return max(Counter(counts).items(), key=lambda item: item[::-1])[0]
