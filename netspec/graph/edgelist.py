"""Edges that come from a file or a program, not from the spec's text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import Problem

Attributes = dict[str, NDArray[Any]]
"""Keys of parameters, with an entry for each row: a number or NaN, and for `tie` a name or "".

`sign` is 1 or -1, and `fixed` 1 or 0.
"""

ATTRIBUTES = ("hand", "fixed", "sign", "min", "max", "tie", "pull", "toward")


def blank(key: str, rows: int) -> NDArray[Any]:
    """An attribute of which no row says anything."""
    return np.full(rows, "", object) if key == "tie" else np.full(rows, np.nan)


def is_said(attribute: NDArray[Any]) -> Bools:
    return np.asarray(attribute != "" if attribute.dtype == object else ~np.isnan(attribute))


@dataclass(frozen=True, eq=False)
class EdgeList:
    names: list[str]
    source: Ints  # into `names`
    target: Ints
    weight: Floats  # NaN where unset
    locate: Callable[[int, str | None, str, str], Problem] | None = None
    """Row, column, message and hint to a located problem."""
    attributes: Attributes = field(default_factory=dict)

    def problem(self, row: int, message: str, hint: str = "") -> Problem:
        return self.locate(row, None, message, hint) if self.locate else Problem(message, hint, ("edges",))

    def problem_with_name(self, code: int, message: str, hint: str) -> Problem:
        """At the first row that uses `names[code]`."""
        return self.problem(int(np.argmax((self.source == code) | (self.target == code))), message, hint)
