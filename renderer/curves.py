"""The small plot on an edge that is a curve, or bands."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from renderer.insets import Dot, Inset, Mark, Trace, Words
from renderer.text import Line, brief, number, shortened
from renderer.themes import Theme
from renderer.views import Attributes, View, curve_points, finite

WIDTH, HEIGHT = 84, 30
_SMALL, _PAD = 7.5, 4
_LETTERS = 12  # of a level's word
_MOST_STEPS = 9  # of bands whose every cut point and height is written

Points = list[tuple[float, float]]


def plot(edge: Attributes, source: Attributes, colour: str, view: View, theme: Theme, caption: str) -> Inset:
    """A case marks the source's value, and the change view also draws the `hand_points`."""
    is_changed = view.name == "change" and edge.get("hand_points", edge["points"]) != edge["points"]
    earlier = curve_points(edge, "hand_points") if is_changed else None
    if edge["shape"] == "bands":
        width, marks = _bands(curve_points(edge), earlier, colour, theme, _marked(source, view))
    else:
        width, marks = _curves({colour: curve_points(edge)}, earlier, source, view, theme)
    height = HEIGHT + 2 * _PAD + 10.0
    if caption:
        line = Line(caption, 8.5, theme.ink)
        marks.append(Words(line, max((width - line.advance) / 2, _PAD), height + 6))
        width, height = max(width, line.advance + 2 * _PAD), height + 11
    return Inset(width, height, tuple(marks))


def overlaid(edges: Mapping[str, Attributes], source: Attributes, view: View, theme: Theme) -> Inset:
    """Several curves from one source, by their colours."""
    width, marks = _curves(
        {colour: curve_points(edge) for colour, edge in edges.items()}, None, source, view, theme
    )
    return Inset(width, HEIGHT + 2 * _PAD + 10.0, tuple(marks))


def _marked(source: Attributes, view: View) -> float | None:
    return finite(source.get("value")) if view.name == "case" else None


def _end_ticks(span: list[float], source: Attributes, theme: Theme) -> tuple[Line, Line]:
    """The ends of the x axis: words if both are levels of the source, else numbers."""
    levels, (low, high) = source.get("levels") or (), span
    words = dict(zip(source.get("codes") or range(len(levels)), levels, strict=True))
    if low in words and high in words:
        first, last = (Line(shortened(words[end], _LETTERS), _SMALL, theme.muted) for end in span)
        return first, last
    return _tick(low, theme, high), _tick(high, theme, low)


def _tick(value: float, theme: Theme, other: float | None = None) -> Line:
    """With enough digits to differ from `other`."""
    digits = next((d for d in range(3, 12) if other is None or number(value, d) != number(other, d)), 3)
    return Line(brief(value) if digits == 3 else number(value, digits), _SMALL, theme.muted)


def _heights(values: list[float], top: float, bottom: float) -> tuple[list[float], list[float]]:
    """The two ends of the heights, and where on the page they go."""
    low, high = min(values), max(values)
    return [low, high], [bottom, top] if high > low else [(top + bottom) / 2] * 2


def _curves(
    curves: Mapping[str, Points], earlier: Points | None, source: Attributes, view: View, theme: Theme
) -> tuple[float, list[Mark]]:
    both = [point for points in (*curves.values(), earlier or ()) for point in points]
    span = [min(x for x, _ in both), max(x for x, _ in both)]
    ends, ys = _heights([height for _, height in both], _PAD + 2, _PAD + HEIGHT - 1)
    ticks = {y: _tick(end, theme) for end, y in zip(ends, ys, strict=True)}
    first, last = _end_ticks(span, source, theme)
    left = _PAD + 3 + max(tick.advance for tick in ticks.values())
    right, floor = left + max(WIDTH, first.advance + last.advance + 8), _PAD + HEIGHT + 1

    def placed(x: float, height: float) -> tuple[float, float]:
        return float(np.interp(x, span, [left, right])), float(np.interp(height, ends, ys))

    faint = theme.tint(theme.line, 0.6)
    marks: list[Mark] = [Trace(((left, _PAD), (left, floor), (right, floor)), faint, 0.5)]
    if ends[0] < 0 < ends[1]:
        marks.append(Trace((placed(span[0], 0), placed(span[1], 0)), theme.tint(theme.line, 0.35), 0.5))
    if earlier:
        marks.append(Trace(tuple(placed(*point) for point in earlier), theme.line, 0.9, dashed=True))
    marks += [Trace(tuple(placed(*point) for point in points), hue, 1.4) for hue, points in curves.items()]
    marks += [Words(tick, left - 2.5 - tick.advance, y + 2.5) for y, tick in ticks.items()]
    marks += [Words(first, left, floor + 9), Words(last, right - last.advance, floor + 9)]
    if (at := _marked(source, view)) is not None:
        marks += [
            Dot(*placed(at, float(np.interp(at, *np.transpose(points)))), theme.ink)
            for points in curves.values()
        ]
    return right + _PAD + 1, marks


def _bands(
    points: Points, earlier: Points | None, colour: str, theme: Theme, at: float | None
) -> tuple[float, list[Mark]]:
    """The steps are equally wide, so that narrow ones can be read."""
    if earlier and [cut for cut, _ in earlier] != [cut for cut, _ in points]:
        earlier = None
    cuts = [cut for cut, _ in points[1:]]
    heights, before = ([height for _, height in each] for each in (points, earlier or points))
    count, is_few = len(heights), len(heights) <= _MOST_STEPS
    written = range(count) if is_few else {heights.index(min(heights)), heights.index(max(heights))}
    tops = {step: Line(brief(heights[step]), _SMALL, theme.ink) for step in written}
    ticks = {
        step: Line(number(cuts[step], 6), _SMALL, theme.muted)
        for step in (range(len(cuts)) if is_few else (0, len(cuts) - 1))
    }
    widest = max(line.advance for line in (*tops.values(), *ticks.values()))
    left = _PAD + (0 if is_few else widest / 2)
    pitch = max(WIDTH / count, widest + 4) if is_few else max(WIDTH + 30, 3 * widest) / count
    ends, ys = _heights([*heights, *before], _PAD + 8, _PAD + HEIGHT - 1)
    floor = _PAD + HEIGHT + 1

    def y(height: float) -> float:
        return float(np.interp(height, ends, ys))

    def stairs(levels: list[float]) -> Iterator[tuple[float, float]]:
        for sides, level in zip(pairwise(range(count + 1)), levels, strict=True):
            yield from ((left + side * pitch, y(level)) for side in sides)

    marks: list[Mark] = []
    for step, tick in ticks.items():
        x = left + (step + 1) * pitch
        marks.append(Trace(((x, y(min(heights[step : step + 2]))), (x, floor + 2)), theme.line, 0.4))
        marks.append(Words(tick, x - tick.advance / 2, floor + 9.5))
    if earlier:
        marks.append(Trace(tuple(stairs(before)), theme.line, 0.9, dashed=True))
    marks.append(Trace(tuple(stairs(heights)), colour, 1.4))
    for step, top in tops.items():
        marks.append(Words(top, left + (step + 0.5) * pitch - top.advance / 2, y(heights[step]) - 3))
    if at is not None:
        step = int(np.searchsorted(cuts, at, side="right"))
        marks.append(Dot(left + (step + 0.5) * pitch, y(heights[step]) + 0.5, theme.ink))
    return 2 * left + count * pitch, marks
