"""The height of each node and lane: as near to what it is joined to as the order and the room of all allow."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

GROUP_GAP = 10
FRAME_PAD, FRAME_TITLE = 9, 16


@dataclass(eq=False)
class Item:
    """Something that takes `room` in a range of columns, and is drawn towards its `ends`.

    It is a node, or else it `yields` to nodes: a lane, or the lid at a cluster's top or bottom.
    """

    columns: range
    room: float
    rank: float
    cluster: str | None
    ends: list["Item"] = field(default_factory=list)
    yields: bool = True
    group: str | None = None
    y: float = 0
    above: list["Item"] = field(default_factory=list)
    below: list["Item"] = field(default_factory=list)

    def apart(self, other: "Item") -> float:
        """The least distance between the two centres."""
        return (self.room + other.room) / 2 + GROUP_GAP * (
            self.group != other.group and not self.yields and not other.yields
        )


def stacked(items: list[Item]) -> list[Item]:
    """All items from top to bottom, each cluster together between two lids, linked to their neighbours."""
    clusters = defaultdict(list)
    for item in items:
        if item.cluster is not None:
            clusters[item.cluster].append(item)
    middle = {}
    for name, members in clusters.items():
        middle[name] = fmean(member.rank for member in members if not member.yields)
        span = range(min(m.columns.start for m in members), max(m.columns.stop for m in members))
        items.append(Item(span, FRAME_PAD + FRAME_TITLE, -math.inf, name, members))
        items.append(Item(span, FRAME_PAD, math.inf, name, members))
    items.sort(
        key=lambda i: (i.rank, "", 0) if i.cluster is None else (middle[i.cluster], f" {i.cluster}", i.rank)
    )
    lowest: dict[int, Item] = {}
    for item in items:
        item.above = list(dict.fromkeys(lowest[at] for at in item.columns if at in lowest))
        for other in item.above:
            other.below.append(item)
        lowest |= dict.fromkeys(item.columns, item)
    return items


def relax(stack: list[Item], rounds: int) -> None:
    """Draw each item towards what it is joined to, while keeping the order and the room of all."""

    def floor(item: Item, y: Mapping[Item, float]) -> float:
        return max((y[other] + item.apart(other) for other in item.above), default=-math.inf)

    def ceiling(item: Item, y: Mapping[Item, float]) -> float:
        return min((y[other] - item.apart(other) for other in item.below), default=math.inf)

    y = dict.fromkeys(stack, 0.0)
    first = [item for item in stack if not item.yields and item.columns.start == 0]
    rigid = all(item.cluster is None for item in stack)
    for turn in range(rounds):
        wish = {item: (y[item] + fmean([y[end] for end in item.ends] or [y[item]])) / 2 for item in stack}
        if rigid:  # Unless clusters part them, the inputs move as one, and so stay evenly spaced.
            shift = fmean(wish[item] - y[item] for item in first)
            wish |= {item: y[item] + shift for item in first}
        for item in stack if turn else ():
            if item.yields:
                wish[item] = min(max(wish[item], floor(item, y)), ceiling(item, y))
        # Pushing down and pushing up each remove all overlaps, and so does their mean, which favours neither.
        down, up = dict(wish), dict(wish)
        for item in stack:
            down[item] = max(down[item], floor(item, down))
        for item in reversed(stack):
            up[item] = min(up[item], ceiling(item, up))
        y = {item: (down[item] + up[item]) / 2 for item in stack}
    # The pushes leave slack, which lanes and lids now take up without moving any node.
    for item in [*stack, *reversed(stack)] * 2:
        if item.yields:
            y[item] = min(max(fmean(y[end] for end in item.ends), floor(item, y)), ceiling(item, y))
    for item in stack:
        item.y = y[item]
