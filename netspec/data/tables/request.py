"""What a reader is asked for, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from netspec.arrays import Ints
from netspec.data.tables.cells import Cells
from netspec.errors import DataError, Place, Problem

ROW_NAMES = "row name"
"""The header that is given to row names which have none."""


class Request(NamedTuple):
    """The keywords of `read_table`."""

    origin: str
    expect: Sequence[str] = ()
    columns: Sequence[str] | None = None
    header: bool = True
    sheet: str | int | None = None
    missing: Sequence[str] = ()
    encoding: str | None = None
    row_names: bool = False

    def refusal(self, message: str, hint: str = "", line: int | None = None) -> DataError:
        return DataError(Problem(message, hint, place=Place(self.origin, line)))


@dataclass
class Piece:
    """Some rows of a source. `lines` are lines of a text or rows of a sheet if `in_file`, else a count."""

    names: Sequence[str]
    columns: Sequence[Cells]
    lines: Ints
    in_file: bool = False
    sheet: str | None = None
    semicolons: bool = False
    lacks_commas: bool = False  # whether the reader saw that no cell has one
    assumed_western: bool = False  # whether it is text that is not Unicode, with no stated code page
    categorical: frozenset[str] = frozenset()  # the columns that the source itself declares to be words
    other_sheets: Sequence[str] = ()
    unread: Sequence[str] = ()  # the names of columns that were skipped, as nothing expects them
    warnings: Sequence[Problem] = ()
    locate: Callable[[int, str | None, str, str], Problem] | None = None
    """For rows that were rearranged: from one of the `lines`, a column, a message and a hint to a problem."""
