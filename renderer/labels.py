"""Which edges get a label, and where it sits so that it touches no other."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from renderer.layout import MOST_ARRANGED, Layout, Rect
from renderer.routing import Curve, pointer, sample, through
from renderer.stacking import FRAME_TITLE
from renderer.strokes import Link, Stroke

# Up to CROWD edges that leave one column are all labelled; of more, only the FEW strongest.
CROWD, FEW = 24, 10
MOST_PLOTS = 40
STEPS = 48
# Labels keep this far from nodes, clear of arrowheads and marks.
END_ROOM = 14


def thin_out(strokes: Mapping[Link, Stroke], level: Mapping[Hashable, int]) -> dict[Link, Stroke]:
    """Where many edges leave one level, the weak ones fade and lose their labels. `strokes` come weakest first."""
    leaving = defaultdict(list)
    for link in strokes:
        leaving[level[link[0]]].append(link)
    thinned = dict(strokes)
    huge = len(strokes) > MOST_ARRANGED
    for links in leaving.values():
        if huge or len(links) > CROWD:
            kept = [] if huge else [link for link in links if strokes[link].label][-FEW:]
            even = not strokes[links[-1]].strength
            for link in links:
                stroke = strokes[link]
                fade = 1 if link in kept else 0.6 if even else 0.25 + 0.6 * stroke.strength
                label = stroke.label if link in kept else None
                thinned[link] = replace(stroke, label=label, opacity=min(fade, stroke.opacity))
    plotted = [link for link, stroke in strokes.items() if stroke.plot]
    for link in plotted if huge else plotted[:-MOST_PLOTS]:
        thinned[link] = replace(thinned[link], plot=None)
    return thinned


def place(strokes: Mapping[Link, Stroke], curves: Mapping[Link, Curve], layout: Layout) -> dict[Link, Rect]:
    """Strongest first, each label takes the free spot on its edge that fewest other edges pass through."""
    labels = {link: stroke.label for link, stroke in reversed(list(strokes.items())) if stroke.label}
    if not labels:
        return {}
    paths = {link: sample(curve, STEPS) for link, curve in curves.items()}
    taken = [Rect(b.left - END_ROOM, b.top, b.right + END_ROOM, b.bottom) for b in layout.boxes.values()]
    taken += layout.plots.values()
    for link, lane in layout.returns.items():
        # An edge that runs back is labelled on its level stretch, and no label hides where it turns.
        y = lane.centre[1]
        paths[link] = sample(through([(lane.left, y), (lane.right, y)]), STEPS)
        for x, end in ((lane.right, curves[link][0, 1]), (lane.left, curves[link][-1, 1])):
            taken.append(Rect(x - 1, min(y, end), x + 1, max(y, end)))
        if link[0] != link[1]:
            taken.append(Rect.at(*pointer(lane), 12, 2))
    taken += [frame._replace(bottom=frame.top + FRAME_TITLE) for frame in layout.frames.values()]
    sizes = {link: (label.width + 6, label.height + 1) for link, label in labels.items()}
    placed = {}
    for link, crowding in _crowding(strokes, paths, sizes).items():
        (width, height), (x, y) = sizes[link], paths[link].T
        left, top, right, bottom = np.array(taken).T[:, :, None]
        clear = (
            (x + width / 2 + 2 < left)
            | (x - width / 2 - 2 > right)
            | (y + height / 2 + 1 < top)
            | (y - height / 2 - 1 > bottom)
        ).all(axis=0)
        if clear.any():
            off_centre = np.abs(np.linspace(-0.5, 0.5, len(x)))
            best = int(np.where(clear, off_centre + crowding, np.inf).argmin())
            placed[link] = Rect.at(x[best], y[best], width, height)
            taken.append(placed[link])
    return placed


def _crowding(
    strokes: Mapping[Link, Stroke], paths: Mapping[Link, Curve], sizes: Mapping[Link, tuple[float, float]]
) -> dict[Link, NDArray[np.float64]]:
    """For a label of this size at each point of its path, how much of the other edges it would cover."""
    lengths = [len(paths[link]) for link in sizes]
    x, y = np.concatenate([paths[link] for link in sizes]).T
    width, height = np.repeat(list(sizes.values()), lengths, axis=0).T
    left, right, crowding = x - width / 2, x + width / 2, np.zeros(len(x))
    number = {link: at for at, link in enumerate(paths)}
    owner = np.repeat([number[link] for link in sizes], lengths)
    # Curves run from left to right, so each is a function of x that can be read at any label's position.
    for link, path in paths.items():
        near = np.flatnonzero((right > path[0, 0]) & (left < path[-1, 0]) & (owner != number[link]))
        ends = np.interp([left[near], right[near]], *path.T)
        distance = np.maximum(ends.min(axis=0) - y[near], y[near] - ends.max(axis=0)) - height[near] / 2
        crowding[near] += np.clip(1 - distance / 4, 0, 1) * strokes[link].opacity
    return dict(zip(sizes, np.split(crowding, np.cumsum(lengths)[:-1]), strict=True))
