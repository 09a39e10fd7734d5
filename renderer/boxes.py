"""Boxes of type, set in rows and stacks as in TeX, and broken into lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from renderer.insets import Mark, Words, moved
from renderer.text import Line

AXIS = 0.32
"""The height of a minus sign, and so of a fraction's bar, as a share of the type's size."""
_LEADING, _INDENT = 2.5, 10


@dataclass(frozen=True)
class Box:
    """Marks are placed from the left end of the baseline."""

    width: float = 0
    above: float = 0
    below: float = 0
    marks: tuple[Mark, ...] = ()

    @property
    def height(self) -> float:
        return self.above + self.below

    def raised(self, rise: float) -> "Box":
        return Box(self.width, self.above + rise, self.below - rise, moved(self.marks, 0, -rise))


class Break(NamedTuple):
    """A space where a line may end. Those of least `depth` are used first."""

    space: Box
    depth: int


Run = list[Box | Break]


def words(text: str, size: float, colour: str) -> Box:
    line = Line(text, size, colour)
    return Box(line.advance, 0.8 * size, 0.24 * size, (Words(line, 0, 0),))


def row(run: Sequence[Box | Break]) -> Box:
    """Side by side. Neighbouring words in the same type become one text."""
    boxes = [item.space if isinstance(item, Break) else item for item in run]
    marks: list[Mark] = []
    x = 0.0
    for box in boxes:
        for mark in moved(box.marks, x, 0):
            last = marks[-1] if marks else None
            if isinstance(mark, Words) and isinstance(last, Words) and _continues(last, mark):
                marks[-1] = last._replace(line=replace(last.line, text=last.line.text + mark.line.text))
            else:
                marks.append(mark)
        x += box.width
    above, below = max((b.above for b in boxes), default=0), max((b.below for b in boxes), default=0)
    return Box(x, above, below, tuple(marks))


def _continues(first: Words, second: Words) -> bool:
    gap = abs(first.left + first.line.advance - second.left) + abs(first.baseline - second.baseline)
    return gap < 0.01 and replace(first.line, text="") == replace(second.line, text="")


def stack(lines: Sequence[Box]) -> Box:
    """One under another, flush left, on the baseline of the first."""
    marks: list[Mark] = []
    y = -lines[0].above - _LEADING
    for line in lines:
        marks += moved(line.marks, 0, y + _LEADING + line.above)
        y += _LEADING + line.height
    return Box(max(line.width for line in lines), lines[0].above, y, tuple(marks))


def broken(run: Run, room: float) -> list[Box]:
    """Lines no wider than `room`, where breaks allow. A part that must itself be broken is indented."""
    depths = [item.depth for item in run if isinstance(item, Break)]
    if not depths or _width(run) <= room:
        return [row(run)]
    least = min(depths)
    cuts = [at for at, item in enumerate(run) if isinstance(item, Break) and item.depth == least]
    lines: list[Box] = []
    current: Run = []
    for start, end in zip([0, *cuts], [*cuts, len(run)], strict=True):
        part = run[start:end]
        if current and _width(current) + _width(part) <= room:
            current += part
            continue
        lines += [row(current)] if current else []
        current = part[1:] if start else part
        if _width(current) > room:
            first, *rest = broken(current, room - _INDENT)
            lines += [first, *(row([Box(_INDENT), line]) for line in rest)]
            current = []
    return [*lines, row(current)] if current else lines


def _width(run: Run) -> float:
    return sum((item.space if isinstance(item, Break) else item).width for item in run)
