"""Folding a large graph until it can be read: first its groups, then whole levels."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from renderer.levels import levels
from renderer.options import Options
from renderer.text import count, listing
from renderer.views import View

LARGE_GROUP, MIDDLING_GROUP = 24, 8
MOST_ROWS, MOST_COLUMNS, MOST_NODES, MOST_EDGES = 40, 14, 120, 320
# In an overview the middle levels are merged into a few runs, and a level keeps only so many rows.
MIDDLE_RUNS = 3
OVERVIEW_ROWS = {"input": 16, "hidden": 6, "output": 12}


class Fold(NamedTuple):
    """A box that stands for several nodes: a group, or else the nodes of one kind on a run of levels."""

    title: str
    kind: str = ""
    run: range | None = None


def fold(graph: nx.DiGraph, options: Options, view: View) -> tuple[nx.DiGraph, list[str]]:
    """The graph to draw, and sentences on what was folded.

    Its nodes are names or `Fold`s, and list their `members`; its edges list the `pairs` they stand for.
    """
    level = levels(graph)
    if options.fold is False:
        return _merge(graph, {}), []
    loose = [node for node in graph if node != options.around]
    groups = {node: Fold(group) for node in loose if (group := graph.nodes[node].get("group")) is not None}
    sizes = Counter(groups.values())
    limits = [LARGE_GROUP, MIDDLING_GROUP, 1]
    if options.fold:
        limits = [1]
    elif options.top:  # Whoever asks for the strongest edges wants to see their ends.
        limits.insert(0, len(graph))
    elif view.shade is None and max(sizes.values(), default=0) > LARGE_GROUP:
        limits.pop(0)  # Beside a large box, a heat map says more than many nodes with a bundle each.
    tried = None
    for limit in limits:
        folds = {node: box for node, box in groups.items() if sizes[box] > limit}
        if folds == tried or len(graph) - len(folds) > MOST_NODES:
            continue
        tried, folded = folds, _merge(graph, folds)
        if nx.is_directed_acyclic_graph(folded) and _legible(folded):
            names = [f"{box.title} ({sizes[box]:,})" for box in dict.fromkeys(folds.values())]
            return folded, [f"Groups folded into boxes: {listing(names)}."] if names else []
    folds = _by_level(graph, level, options.around)
    note = (
        f"An overview of {count(len(graph), 'node')} and {count(graph.number_of_edges(), 'edge')}: "
        f"{len(folds):,} nodes are folded by level. Use around or top for detail."
    )
    return _merge(graph, folds), [note] if folds else []


def _legible(graph: nx.DiGraph) -> bool:
    if len(graph) > MOST_NODES or graph.number_of_edges() > MOST_EDGES:
        return False
    rows = Counter(levels(graph).values())
    return len(rows) <= MOST_COLUMNS and max(rows.values()) <= MOST_ROWS


def _by_level(graph: nx.DiGraph, level: Mapping[Hashable, int], centre: str | None) -> dict[str, Fold]:
    runs = _runs(max(level.values()), level.get(centre, 0))
    run_of = {at: run for run in runs for at in run}
    shelves: dict[tuple[range, str], list[str]] = defaultdict(list)
    for node, kind in graph.nodes(data="kind"):
        run = run_of[level[node]]
        if node != centre:
            # A run of several levels is one box, since two boxes on it could feed each other.
            shelves[run, kind if len(run) == 1 else "hidden"].append(node)
    folds: dict[str, Fold] = {}
    for (run, kind), members in shelves.items():
        rows = OVERVIEW_ROWS[kind] if len(run) == 1 else 0
        if len(members) > rows:
            span = f"level {run[0]:,}" if len(run) == 1 else f"levels {run[0]:,}–{run[-1]:,}"
            title = span if kind == "hidden" else f"{kind}s"
            parts = {n: graph.nodes[n].get("cluster") or graph.nodes[n].get("group") for n in members}
            named = len(set(parts.values())) <= rows
            folds |= {
                node: Fold(part if named and part else title, kind, run) for node, part in parts.items()
            }
    sizes = Counter(folds.values())
    return {node: box for node, box in folds.items() if sizes[box] > 1}


def _runs(last: int, centre: int) -> list[range]:
    """Levels 0 to `last` in a few runs. The two at each end say most, and stand alone, as does the centre."""
    middle = (2 + part * (last - 3) // MIDDLE_RUNS for part in range(MIDDLE_RUNS))
    starts = {0, 1, *middle, last - 1, last, last + 1, centre, centre + 1}
    return [range(*ends) for ends in pairwise(sorted(at for at in starts if 0 <= at <= last + 1))]


def _merge(graph: nx.DiGraph, folds: Mapping[str, Fold]) -> nx.DiGraph:
    members, pairs = defaultdict(list), defaultdict(list)
    for node in graph:
        members[folds.get(node, node)].append(node)
    for source, target in graph.edges:
        pairs[folds.get(source, source), folds.get(target, target)].append((source, target))
    merged = nx.DiGraph()
    for unit, names in members.items():
        merged.add_node(unit, members=names)
        for key, mixed in (("kind", "hidden"), ("cluster", None), ("group", None)):
            values = {graph.nodes[name].get(key) for name in names}
            merged.nodes[unit][key] = values.pop() if len(values) == 1 else mixed
    merged.add_edges_from((*ends, {"pairs": found}) for ends, found in pairs.items() if ends[0] != ends[1])
    return merged
