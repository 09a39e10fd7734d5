"""The graph that is drawn, in which one unit may stand for several nodes and one link for several edges."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import networkx as nx

from renderer.levels import loop_numbers
from renderer.themes import Theme
from renderer.views import Attributes, Pair, View


class Fold(NamedTuple):
    """A box that stands for several nodes: a group, or else the nodes of one kind on a run of levels."""

    title: str
    kind: str = ""
    run: range | None = None


def is_rest(unit: Hashable) -> bool:
    """Whether it is the box of all that were too weak to draw singly."""
    return isinstance(unit, Fold) and unit.kind == "rest"


def merge(graph: nx.DiGraph, folds: Mapping[str, Fold]) -> nx.DiGraph:
    """Its nodes are names or `Fold`s, and list their `members`; its edges list the `pairs` they stand for.

    Of the edges within a box, only those on loops are kept.
    """
    members, pairs = defaultdict(list), defaultdict(list)
    for node in graph:
        members[folds.get(node, node)].append(node)
    for source, target in graph.edges:
        pairs[folds.get(source, source), folds.get(target, target)].append((source, target))
    merged = nx.DiGraph()
    for unit, names in members.items():
        merged.add_node(unit, members=names)
        for key, mixed in (("kind", "hidden"), ("cluster", None), ("group", None), ("step", None)):
            values = {graph.nodes[name].get(key) for name in names}
            merged.nodes[unit][key] = values.pop() if len(values) == 1 else mixed
    if inner := [ends for ends in pairs if ends[0] == ends[1]]:
        loop = loop_numbers(graph)
        for ends in inner:
            pairs[ends] = [(s, t) for s, t in pairs[ends] if loop.get(s, -1) == loop.get(t)]
    merged.add_edges_from((*ends, {"pairs": found}) for ends, found in pairs.items() if found)
    return merged


def group_folds(graph: nx.DiGraph, names: Iterable[str] | None = None) -> dict[str, Fold]:
    """A box for each of the named groups, or for every group."""
    wanted = None if names is None else set(names)
    return {
        node: Fold(group)
        for node, group in graph.nodes(data="group")
        if group is not None and (wanted is None or group in wanted)
    }


def terms(graph: nx.DiGraph) -> list[str]:
    """The `groups` that are always drawn as one node: all, if they are as many as in an ontology."""
    groups = graph.graph.get("groups", {})
    labelled = sum(bool(about.get("label")) for about in groups.values())
    return list(groups) if len(groups) >= 4 or labelled >= 2 else []


def about_unit(graph: nx.DiGraph, unit: Hashable) -> Attributes:
    """What the graph's `groups` or `inputs` say of the group that a box stands for; or a node's own attributes."""
    if not isinstance(unit, Fold):
        return dict(graph.nodes[unit])
    if unit.run is not None:
        return {}
    known = (graph.graph.get(key, {}).get(unit.title) for key in ("groups", "inputs"))
    return next(filter(None, known), {})


def title(graph: nx.DiGraph, unit: Hashable) -> str:
    return str(about_unit(graph, unit).get("label") or (unit.title if isinstance(unit, Fold) else unit))


def class_colours(units: nx.DiGraph, unit: Hashable, theme: Theme) -> dict[str, str]:
    """A colour for each of a few outputs in one box, for the plots on the links into it."""
    about = units.nodes[unit]
    if units.graph.get("summary") != "additive" or not 1 < len(about["members"]) <= len(theme.series):
        return {}
    return dict(zip(about["members"], theme.series, strict=False)) if about["kind"] == "output" else {}


def strength(graph: nx.DiGraph, pairs: list[Pair], view: View) -> float:
    """The size of several edges together, to compare with the `effect` of one."""
    if view.name != "importance":
        return math.hypot(*(view.effect(graph, pair) or 0 for pair in pairs))
    ends = {tuple(graph.nodes[node].get("group", node) for node in pair) for pair in pairs}
    if len(ends) == 1 and (link := graph.graph.get("links", {}).get(ends.pop())):
        return float(link["importance"])
    return sum(view.effect(graph, pair) or 0 for pair in pairs)
