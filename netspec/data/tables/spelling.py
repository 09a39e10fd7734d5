"""When two cells or headers say the same thing."""

import unicodedata
from collections.abc import Iterable

import numpy as np

MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "?"})
"""Words for an empty cell. Their case matters, since "Na" and "Nan" are names."""

_UNSEEN = "\0\x1a\u200b\u200e\u200f\u2060\ufeff"


def spelled(cell: object) -> str:
    """A cell as trimmed text: 2.0 is "2", True is "true", and every kind of null is ""."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip().strip(_UNSEEN).strip())
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell + 0).removesuffix(".0")  # adding 0 drops the sign of -0.0
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, bytes):
        return spelled(cell.decode(errors="backslashreplace"))
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)


def fold(text: str) -> str:
    """Text without its letter case, Unicode form, and surrounding or repeated spaces."""
    return " ".join(unicodedata.normalize("NFKC", spelled(text)).casefold().split())


def by_fold(texts: Iterable[str]) -> dict[str, list[int]]:
    """The positions of the texts that share each folded form."""
    positions: dict[str, list[int]] = {}
    for position, text in enumerate(texts):
        positions.setdefault(fold(text), []).append(position)
    return positions
