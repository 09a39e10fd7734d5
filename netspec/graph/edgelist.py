"""Edges that come from a file or a program, not from the spec's text."""

from collections.abc import Callable
from dataclasses import dataclass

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
