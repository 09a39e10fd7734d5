"""How a column is held, and the few things that each holder must do quickly.

Numbers are a numpy array. Text in bulk is a polars series of strings. Anything else is a list, so that small
tables never pay for importing polars. What a cell *means* is decided elsewhere, once for all three.
"""

import re
from collections.abc import Sequence
from itertools import chain
from math import nan
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Floats, Ints

if TYPE_CHECKING:
    import polars as pl

Cells: TypeAlias = "NDArray[Any] | list[Any] | pl.Series"


class Uncalculated(str):
    """The text of a formula for which a workbook holds no result."""


def plain_numbers(cells: Cells, mark: str | None) -> Floats | list[float]:
    """The cells that are numbers, or plain digits around the decimal `mark`; NaN for all the rest."""
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells, list):
        return [cell if type(cell) is float else _plain_number(cell, mark) for cell in cells]
    if mark is None:
        return np.full(len(cells), nan)
    if mark == ",":
        cells = cells.str.replace_many([",", "."], [".", ","])
    values = cells.cast(float, strict=False)
    if values.null_count() > cells.null_count():
        values = cells.str.strip_chars().cast(float, strict=False)
    return values.to_numpy()


def _plain_number(cell: Any, mark: str | None) -> float:
    try:
        if not isinstance(cell, str):
            return float(cell) if isinstance(cell, int | float | np.floating | np.integer) else nan
        if mark is None or "_" in cell or not cell.isascii() or (mark == "," and "." in cell):
            return nan
        return float(cell.replace(mark, "."))
    except (ValueError, OverflowError):
        return nan


def distinct(cells: Cells) -> tuple[Ints, list[Any]]:
    """The different cells in order of first appearance, and which of them each row holds."""
    if isinstance(cells, np.ndarray):
        values, first, codes = np.unique(cells, return_index=True, return_inverse=True)
        order = np.argsort(first)
        return np.argsort(order)[codes], list(values[order])
    if isinstance(cells, list):
        seen: dict[Any, int] = {}
        try:
            return np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.intp), list(seen)
        except TypeError:  # a list or the like in a cell
            return distinct([str(cell) if cell.__hash__ is None else cell for cell in cells])
    import polars as pl

    cells = cells.fill_null("")
    texts = cells.unique(maintain_order=True)
    return cells.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.intp), texts.to_list()


def picked(cells: Cells, rows: Ints | slice) -> Cells:
    if isinstance(rows, slice):
        return cells[rows]
    return [cells[row] for row in rows.tolist()] if isinstance(cells, list) else cells[rows]


def texts_among(cells: Cells, first: int) -> list[str]:
    """The text cells of the `first` rows."""
    if isinstance(cells, np.ndarray):
        return []
    head = cells[:first] if isinstance(cells, list) else cells.head(first).to_list()
    return [cell for cell in head if isinstance(cell, str)]


def matching(cells: Cells, pattern: str) -> list[int]:
    """The rows whose text matches."""
    if isinstance(cells, np.ndarray):
        return []
    if isinstance(cells, list):
        search = re.compile(pattern).search
        found = {text for text in {cell for cell in cells if isinstance(cell, str)} if search(text)}
        return (
            [row for row, cell in enumerate(cells) if isinstance(cell, str) and cell in found]
            if found
            else []
        )
    return cells.str.contains(pattern).arg_true().to_list()


def packed(texts: Sequence[str]) -> "pl.Series":
    import polars as pl

    return pl.Series(values=texts, dtype=pl.String)


def joined(parts: Sequence[Any]) -> Cells:
    """The pieces of one column, end to end."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if all(isinstance(part, list) for part in parts):
        return list(chain.from_iterable(parts))
    import polars as pl

    series: list[pl.Series] = [packed(part) if isinstance(part, list) else part for part in parts]
    return pl.concat(series, rechunk=False)
