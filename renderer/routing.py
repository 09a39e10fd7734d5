"""The curve of each edge."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from renderer.layout import Layout, Rect
from renderer.strokes import Link

# The control points of joined cubic Bézier curves, shape (3n + 1, 2).
Curve = NDArray[np.float64]
BEND = 0.36
PORT_PITCH = 12
CORNER = 9


def route(links: Iterable[Link], layout: Layout) -> dict[Link, Curve]:
    """Each edge leaves and arrives level, at a port of its own, in the order that avoids crossings there."""
    boxes, lanes = layout.boxes, layout.lanes
    fans: dict[tuple[Hashable, int], list[Link]] = defaultdict(list)
    links = list(links)
    for link in links:
        for end in (0, 1):
            fans[link[end], end].append(link)
    ports = {}
    for (unit, end), fan in fans.items():
        box = boxes[unit]
        pitch = min(PORT_PITCH, (box.size[1] - 8) / len(fan))
        heading = {link: lanes.get(link, boxes[link[1 - end]]).centre[1] for link in fan}
        for link in filter(layout.returns.__contains__, fan):
            # Edges that run back take the outer ports, the outermost for the one that turns first.
            y = layout.returns[link].centre[1]
            heading[link] = (-1e9 if y < box.centre[1] else 1e9) - y
        for row, link in enumerate(sorted(fan, key=heading.__getitem__)):
            ports[link, end] = (
                box.left if end else box.right,
                box.centre[1] + pitch * (row - (len(fan) - 1) / 2),
            )
    curves = {}
    for link in links:
        if back := layout.returns.get(link):
            start, stop, y = ports[link, 0], ports[link, 1], back.centre[1]
            corners = [(back.right, start[1]), (back.right, y), (back.left, y), (back.left, stop[1])]
            curves[link] = _rounded(np.array([start, *corners, stop]))
            continue
        lane = lanes.get(link)
        stretch = [(lane.left, lane.centre[1]), (lane.right, lane.centre[1])] if lane else []
        curves[link] = through([ports[link, 0], *stretch, ports[link, 1]])
    return curves


def through(points: list[tuple[float, float]]) -> Curve:
    controls = [points[0]]
    for (x0, y0), (x1, y1) in pairwise(points):
        reach = BEND * (x1 - x0)
        controls += [(x0 + reach, y0), (x1 - reach, y1), (x1, y1)]
    return np.array(controls)


def pointer(lane: Rect) -> tuple[float, float]:
    """Where an arrowhead shows that a lane runs back."""
    return lane.right - 22, lane.centre[1]


def _rounded(points: NDArray[np.float64]) -> Curve:
    """Straight lines through the points, with round corners. The last line keeps room for an arrowhead."""
    controls = [points[0]]
    for at, (before, corner, after) in enumerate(zip(points, points[1:], points[2:], strict=False), 3):
        lengths = [max(float(np.linalg.norm(other - corner)), 1e-9) for other in (before, after)]
        radius = min(CORNER, lengths[0] / 2, lengths[1] / (3 if at == len(points) else 2))
        start, stop = (
            corner + (other - corner) * radius / length
            for other, length in zip((before, after), lengths, strict=True)
        )
        controls += [controls[-1], start, start, (start + 2 * corner) / 3, (stop + 2 * corner) / 3, stop]
    return np.array([*controls, controls[-1], points[-1], points[-1]])


def sample(curve: Curve, steps: int) -> NDArray[np.float64]:
    """Points along the curve, `steps` on each of its pieces."""
    t = (np.arange(steps)[:, None] + 0.5) / steps
    basis = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([basis @ curve[start : start + 4] for start in range(0, len(curve) - 1, 3)])
