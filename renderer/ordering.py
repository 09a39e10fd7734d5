"""The order from top to bottom, as a height between 0 and 1 for each node and each long edge."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from statistics import fmean

import networkx as nx
import numpy as np

from renderer.strokes import Link
from renderer.units import is_rest

Heights = dict[Hashable, float]
SWEEPS = 4


def declared_heights(columns: list[list[Hashable]]) -> Heights:
    return {unit: (row + 0.5) / len(column) for column in columns for row, unit in enumerate(column)}


def untangle(units: nx.DiGraph, columns: list[list[Hashable]], level: Mapping[Hashable, int]) -> Heights:
    """The declared order, unless moving the hidden nodes, or all nodes, removes many crossings."""
    if units.graph.get("summary") == "additive":
        return _side_by_side(units, columns)
    tries = [declared_heights(columns)]
    for movable in (columns[1:-1], columns):
        height = dict(tries[0])
        for _ in range(SWEEPS):
            for sweep, side in ((movable, units.pred), (movable[::-1], units.succ)):
                for column in sweep:
                    pull = {u: (fmean(height[v] for v in side[u] or [u]), height[u]) for u in column}
                    height |= declared_heights([sorted(column, key=pull.__getitem__)])
        tries.append(height)
    if units.graph.get("summary") == "hierarchy":  # its declared order is only that of a file
        tries = [_depth_first(units, columns), *tries[1:]]
        return min(tries, key=lambda height: _crossings(units, level, height))
    tangles = [_crossings(units, level, height) for height in tries]
    return next(h for h, found in zip(tries, tangles, strict=True) if found <= 1.25 * min(tangles) + 1)


def _side_by_side(units: nx.DiGraph, columns: list[list[Hashable]]) -> Heights:
    """The inputs in order and then their box of others, with the hidden nodes in a row below them."""

    def place(unit: Hashable) -> tuple[bool, bool]:
        return units.nodes[unit]["kind"] != "input", is_rest(unit)

    height = declared_heights([sorted(columns[0], key=place), *columns[1:]])
    for column in columns[1:-1]:
        height |= {unit: 1 + height[unit] for unit in column}
    return height


def _depth_first(units: nx.DiGraph, columns: list[list[Hashable]]) -> Heights:
    """The order of a walk back from the outputs, in which a tree has no crossings."""
    order: dict[Hashable, None] = {}
    for root in (unit for column in reversed(columns) for unit in column):
        if root not in order:
            order |= dict.fromkeys(nx.dfs_preorder_nodes(units.reverse(copy=False), root))
    place = {unit: at for at, unit in enumerate(order)}
    return declared_heights([sorted(column, key=place.__getitem__) for column in columns])


def _crossings(units: nx.DiGraph, level: Mapping[Hashable, int], height: Heights) -> int:
    """How many pairs of edges would cross if all were straight."""
    gaps = defaultdict(list)
    for source, target in units.edges:
        path = np.linspace(height[source], height[target], level[target] - level[source] + 1)
        for step in range(len(path) - 1):
            gaps[level[source] + step].append(path[step : step + 2])
    ends = (np.array(segments).T for segments in gaps.values())
    return sum(int(((left[:, None] < left) & (right[:, None] > right)).sum()) for left, right in ends)


def lane_heights(units: nx.DiGraph, level: Mapping[Hashable, int], height: Heights) -> dict[Link, float]:
    """A level lane for each edge that skips columns: between the nodes, or over or under them all."""
    gaps: dict[int, list[tuple[float, float]]] = defaultdict(list)
    lanes = {}
    for source, target in sorted(units.edges, key=lambda link: level[link[1]] - level[link[0]]):
        start, end, span = height[source], height[target], level[target] - level[source]
        paths = [[start, end]]
        if span > 1:
            middle = (start + end) / 2
            choices = (middle - 1e-4, middle + 1e-4, start + 1e-4, middle - span, middle + span)
            paths = [[start, *[lane] * (span - 1), end] for lane in choices]
            costs = np.array([0.2 * np.abs(np.diff(np.clip(path, 0, 1))).sum() for path in paths])
            # A lane among the nodes parts them, which costs a little more than going round.
            costs[:3] += 0.3
            for step in range(span):
                left, right = np.array(gaps[level[source] + step]).reshape(-1, 2).T
                costs += [((left - path[step]) * (right - path[step + 1]) < 0).sum() for path in paths]
            paths = [paths[int(costs.argmin())]]
            lanes[source, target] = paths[0][1]
        for step in range(span):
            gaps[level[source] + step].append((paths[0][step], paths[0][step + 1]))
    return lanes
