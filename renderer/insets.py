"""Small drawings made of placed words and lines, which sit inside a node or on an edge."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from renderer.text import Line


class Words(NamedTuple):
    line: Line
    left: float
    baseline: float


class Bar(NamedTuple):
    """A thin level line, as in a fraction."""

    left: float
    right: float
    y: float
    colour: str


class Dot(NamedTuple):
    x: float
    y: float
    colour: str


class Trace(NamedTuple):
    """Straight lines through points. Graphviz paints it under every node, so it suits edges only."""

    points: tuple[tuple[float, float], ...]
    colour: str
    pen: float
    dashed: bool = False


Mark = Words | Bar | Dot | Trace


@dataclass(frozen=True)
class Inset:
    """Marks are placed from the top left corner, in points, with y growing downwards."""

    width: float
    height: float
    marks: tuple[Mark, ...]


def moved(marks: Iterable[Mark], x: float, y: float) -> tuple[Mark, ...]:
    def move(mark: Mark) -> Mark:
        if isinstance(mark, Words):
            return mark._replace(left=mark.left + x, baseline=mark.baseline + y)
        if isinstance(mark, Bar):
            return mark._replace(left=mark.left + x, right=mark.right + x, y=mark.y + y)
        if isinstance(mark, Dot):
            return mark._replace(x=mark.x + x, y=mark.y + y)
        return mark._replace(points=tuple((px + x, py + y) for px, py in mark.points))

    return tuple(map(move, marks))
