"""Edges that come from a file or a program, not from the spec's text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.errors import Problem


@dataclass(frozen=True, eq=False)
class EdgeList:
    names: list[str]
    source: Ints  # into `names`
    target: Ints
    weight: Floats  # NaN where unset
    locate: Callable[[int, str | None, str, str], Problem] | None = None
    """Row, column, message and hint to a located problem."""

    def problem(self, row: int, message: str, hint: str = "") -> Problem:
        return self.locate(row, None, message, hint) if self.locate else Problem(message, hint, ("edges",))

    def problem_with_name(self, code: int, message: str, hint: str) -> Problem:
        """At the first row that uses `names[code]`."""
        return self.problem(int(np.argmax((self.source == code) | (self.target == code))), message, hint)
