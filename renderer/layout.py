"""Where everything goes, in points, with y growing downwards.

Graphviz's own layered layout ignores the declared order, bends edges round their labels and takes minutes
on large graphs. So positions are worked out here, and Graphviz is given them pinned.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import networkx as nx

from renderer.ordering import declared_heights, lane_heights, untangle
from renderer.stacking import FRAME_PAD, FRAME_TITLE, Item, relax, stacked
from renderer.strokes import Link, Stroke

# Beyond this many edges no arrangement is readable, so none is searched for.
MOST_ARRANGED = 800
ROUNDS = 40
PLOT_GAP = 8
# An edge that runs back turns this far from the nodes, and the next one a little farther.
TURN, TURN_PITCH = 15, 6


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, x: float, y: float, width: float, height: float) -> "Rect":
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @classmethod
    def around(cls, rects: Iterable["Rect"]) -> "Rect":
        lefts, tops, rights, bottoms = zip(*rects, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.bottom - self.top


@dataclass(frozen=True)
class Layout:
    """`lanes` holds the level stretch of each edge that skips columns, `frames` the clusters and `plots` the curves.

    `returns` holds that of each edge that runs back, from where it turns to where it turns again.
    """

    boxes: dict[Hashable, Rect]
    lanes: dict[Link, Rect]
    frames: dict[str, Rect]
    plots: dict[Link, Rect]
    returns: dict[Link, Rect]


def lay_out(
    units: nx.DiGraph,
    level: Mapping[Hashable, int],
    sizes: Mapping[Hashable, tuple[float, float]],
    strokes: Mapping[Link, Stroke],
) -> Layout:
    back = {link: stroke for link, stroke in strokes.items() if level[link[1]] <= level[link[0]]}
    arranged, whole = len(strokes) <= MOST_ARRANGED, units
    if back:
        units, strokes = units.copy(), {link: stroke for link, stroke in strokes.items() if link not in back}
        units.remove_edges_from(back)
    plots = {link: stroke.plot for link, stroke in strokes.items() if stroke.plot}
    # Plots stand in a column of their own, after that of their sources.
    plotted = sorted({level[source] for source, _ in plots})
    summary = units.graph.get("summary")
    level = {unit: at + bisect_left(plotted, at) for unit, at in level.items()}
    if summary == "additive":  # Hidden groups that no drawn input feeds run on below the plots.
        for unit in sorted(units, key=level.__getitem__):
            if units.pred[unit] and all(
                units.nodes[source]["kind"] != "input" for source in units.pred[unit]
            ):
                level[unit] = max(level[source] for source in units.pred[unit]) + 1
            elif units.pred[unit]:
                level[unit] = min(level[unit], max(2, *(level[source] + 1 for source in units.pred[unit])))
    columns: list[list[Hashable]] = [[] for _ in range(max(level.values()) + 1)]
    for unit in units:
        columns[level[unit]].append(unit)
    height = untangle(units, columns, level) if arranged else declared_heights(columns)
    cluster = dict(units.nodes(data="cluster"))

    nodes: dict[Hashable, Item] = {}
    labelled = Counter(level[target] for (_, target), stroke in strokes.items() if stroke.label)
    fanned: dict[Hashable, float] = defaultdict(float)
    for (source, _), plot in plots.items():
        fanned[source] += plot.height + PLOT_GAP
    tallest = max(sum(sizes[unit][1] + 14 for unit in column) for column in columns)
    for at, column in enumerate(columns):
        # Short columns spread out, which opens the angles between their edges.
        spare = (0.8 * tallest - sum(sizes[unit][1] for unit in column)) / max(len(column), 1)
        gap = 22 if len(column) == 1 else min(max(spare, 6 if len(column) > 8 else 16), 56)
        if summary:
            gap = min(gap, 14)
        elif len(column) <= 8:  # Labels need a wider fan to sit in.
            gap = max(gap, min(2 * max(labelled[at], labelled[at + 1]), 40))
        for unit in column:
            nodes[unit] = Item(
                range(at, at + 1),
                max(sizes[unit][1] + gap, fanned[unit]),
                height[unit],
                cluster[unit],
                yields=False,
                group=None if summary else units.nodes[unit]["group"],
            )
    lanes = {}
    for (source, target), rank in (lane_heights(units, level, height) if arranged else {}).items():
        stroke = strokes[source, target]
        is_beside = summary == "additive" or not columns[level[source] + 1]
        if is_beside and (stroke.plot or summary == "additive" or level[target] == level[source] + 2):
            rank = height[source] + 1e-4 * (1 + height[target])
        lanes[source, target] = Item(
            range(level[source] + 1, level[target]),
            stroke.plot.height + PLOT_GAP if stroke.plot else max(stroke.pen + 5, 15 if stroke.label else 0),
            rank,
            cluster[source] if cluster[source] == cluster[target] else None,
            [nodes[source]] if is_beside else [nodes[source], nodes[target]],
        )
    returns = {link: _return_lane(nodes[link[0]], nodes[link[1]], stroke) for link, stroke in back.items()}
    for unit, item in nodes.items():
        others = list(nx.all_neighbors(units, unit)) or [
            n for n in nx.all_neighbors(whole, unit) if n != unit
        ]
        near = [other for other in others if abs(level[other] - level[unit]) == 1]
        if summary == "additive":  # Each row runs level, and the outputs face the middle of them all.
            near = list(units.pred[unit]) or [unit]
        item.ends = [nodes[other] for other in near or others]
    for column in columns:
        # A node with no edges, such as a category that no rule names, keeps close to its column's others.
        joined = sorted((nodes[unit] for unit in column if nodes[unit].ends), key=lambda item: item.rank)
        ranks = [item.rank for item in joined]
        for item in (nodes[unit] for unit in column if joined and not nodes[unit].ends):
            item.ends = [joined[min(bisect_left(ranks, item.rank), len(joined) - 1)]]
    relax(stacked([*nodes.values(), *lanes.values(), *returns.values()]), ROUNDS if arranged else 1)

    widths = [max((sizes[unit][0] for unit in column), default=0) for column in columns]
    gaps = _gaps(level, strokes, nodes, len(columns), summary)
    for link, plot in plots.items():
        widths[level[link[0]] + 1] = max(widths[level[link[0]] + 1], plot.width)
    for at in {level[source] for source, _ in plots}:
        climb = max(
            abs(lane.y - nodes[source].y) for (source, _), lane in lanes.items() if level[source] == at
        )
        gaps[at] = 26 + min(0.4 * climb, 200)
    turns = _turns(returns, nodes)
    for at in range(len(columns)):
        gaps[at] += sum(max(turns[side].values(), default=8) - 8 for side in ((at, 0), (at + 1, 1)))
    for (source, _), stroke in back.items():
        widths[level[source]] = max(
            widths[level[source]], *(x.width for x in (stroke.plot, stroke.label) if x), 0
        )
    lefts = [0, *accumulate(width + gap for width, gap in zip(widths, gaps, strict=True))]

    def place(item: Item, height: float) -> Rect:
        first, last = item.columns[0], item.columns[-1]
        return Rect(lefts[first], item.y - height / 2, lefts[last] + widths[last], item.y + height / 2)

    boxes = {unit: place(item, sizes[unit][1]) for unit, item in nodes.items()}
    tracks = {link: place(item, item.room) for link, item in lanes.items()}
    loops = {}
    for link, item in returns.items():
        left, top, right, bottom = place(item, item.room)
        leaving, entering = (turns[level[link[end]], end][link] for end in (0, 1))
        loops[link] = Rect(left - entering, top, right + leaving, bottom)
    framed = defaultdict(list)
    for items, rects in ((nodes, boxes), (lanes, tracks), (returns, loops)):
        for item, rect in zip(items.values(), rects.values(), strict=True):
            if item.cluster is not None:
                framed[item.cluster].append(rect)
    panels = {
        link: Rect.at(lefts[at] + widths[at] / 2, lanes[link].y, widths[at], plot.height)
        for link, plot in plots.items()
        for at in [level[link[0]] + 1]
    }
    for link, stroke in back.items():
        if stroke.plot:
            panels[link] = Rect.at(
                boxes[link[0]].centre[0], returns[link].y, stroke.plot.width, stroke.plot.height
            )
    frames = {name: _frame(Rect.around(rects)) for name, rects in framed.items()}
    return Layout(boxes, tracks, frames, panels, loops)


def _return_lane(source: Item, target: Item, stroke: Stroke) -> Item:
    """A self-edge arches over its node. Any other passes over or under all, the longer outside the shorter."""
    columns = range(target.columns.start, source.columns.stop)
    side = -1 if source.rank + target.rank < 1 else 1
    rank = source.rank - 1e-6 if source is target else side * (1e6 + len(columns))
    room = stroke.plot.height + PLOT_GAP if stroke.plot else max(stroke.pen + 7, 15 if stroke.label else 0)
    cluster = source.cluster if source.cluster == target.cluster else None
    return Item(columns, room, rank, cluster, [source, target])


def _turns(
    returns: Mapping[Link, Item], nodes: Mapping[Hashable, Item]
) -> dict[tuple[int, int], dict[Link, float]]:
    """By column and end (0 leaves it, 1 enters it): how far from the column each edge that runs back turns."""
    turns: dict[tuple[int, int], dict[Link, float]] = defaultdict(dict)
    for end in (0, 1):
        taken: dict[int, list[tuple[float, float, float]]] = defaultdict(list)
        for link in sorted(returns, key=lambda link: abs(returns[link].y - nodes[link[end]].y)):
            node = nodes[link[end]]
            (top, bottom), at = sorted([node.y, returns[link].y]), node.columns.start
            inner = (far for low, high, far in taken[at] if low < bottom and top < high)
            turns[at, end][link] = max(inner, default=TURN + 3 * end - TURN_PITCH) + TURN_PITCH
            taken[at].append((top, bottom, turns[at, end][link]))
    return turns


def _frame(inner: Rect) -> Rect:
    left, top, right, bottom = inner
    return Rect(left - FRAME_PAD, top - FRAME_PAD - FRAME_TITLE, right + FRAME_PAD, bottom + FRAME_PAD)


def _gaps(
    level: Mapping[Hashable, int],
    strokes: Mapping[Link, Stroke],
    nodes: Mapping[Hashable, Item],
    columns: int,
    summary: str | None,
) -> list[float]:
    """The width after each column: enough for its labels, and for its edges not to be steep."""
    labels: list[list[float]] = [[] for _ in range(columns)]
    climbs = [0.0] * columns
    for (source, target), stroke in strokes.items():
        for at in {level[source], level[target] - 1}:
            climbs[at] = max(climbs[at], abs(nodes[source].y - nodes[target].y))
        if stroke.label and level[target] == level[source] + 1:  # A long edge has room on its lane.
            labels[level[source]].append(stroke.label.width)
    if summary:  # It has few labels, and should fit a page.
        return [
            max(
                30 + 1.5 * max(widths, default=0),
                20 + min((0.3 if summary == "additive" else 0.17) * climb, 140),
            )
            for widths, climb in zip(labels, climbs, strict=True)
        ]
    return [
        max(52 + max(widths, default=16) + 0.3 * sum(widths), 40 + min(0.55 * climb, 500))
        for widths, climb in zip(labels, climbs, strict=True)
    ]
