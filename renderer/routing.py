"""The curve of each edge."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from renderer.layout import Layout
from renderer.strokes import Link

# The control points of joined cubic Bézier curves, shape (3n + 1, 2).
Curve = NDArray[np.float64]
BEND = 0.36
PORT_PITCH = 12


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
        for row, link in enumerate(sorted(fan, key=heading.__getitem__)):
            ports[link, end] = (
                box.left if end else box.right,
                box.centre[1] + pitch * (row - (len(fan) - 1) / 2),
            )
    curves = {}
    for link in links:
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


def sample(curve: Curve, steps: int) -> NDArray[np.float64]:
    """Points along the curve, `steps` on each of its pieces."""
    t = (np.arange(steps)[:, None] + 0.5) / steps
    basis = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([basis @ curve[start : start + 4] for start in range(0, len(curve) - 1, 3)])
