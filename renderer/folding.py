"""Folding a large graph until it can be read: first its groups, then whole levels."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from itertools import pairwise

import networkx as nx

from renderer import summaries
from renderer.levels import levels, loop_numbers
from renderer.options import Options
from renderer.text import count, listing
from renderer.units import Fold, group_folds, merge, terms
from renderer.views import View

LARGE_GROUP, MIDDLING_GROUP = 24, 8
MOST_ROWS, MOST_COLUMNS, MOST_NODES, MOST_EDGES = 40, 14, 120, 320
# In an overview the middle levels are merged into a few runs, and a level keeps only so many rows.
MIDDLE_RUNS = 3
OVERVIEW_ROWS = {"input": 16, "hidden": 6, "output": 12}


def fold(graph: nx.DiGraph, options: Options, view: View) -> tuple[nx.DiGraph, list[str]]:
    """The graph of units to draw, and sentences on what was folded."""
    if options.fold is False:
        return merge(graph, {}), []
    named = [options.around] if isinstance(options.around, str) else options.around or ()
    centre = named[0] if len(named) == 1 else None
    groups = {node: box for node, box in group_folds(graph).items() if node != centre}
    whole = (
        groups
        if options.fold
        else {n: box for n, box in group_folds(graph, terms(graph)).items() if n != centre}
    )
    if all(step is not None for _, step in graph.nodes(data="step")):
        return summaries.neighbourhood(graph, whole, view)
    if not options.top and (found := summaries.additive(graph, view)) and _legible(found[0]):
        return found
    is_hierarchy = bool(options.through or terms(graph)) or _has_many_terms(graph)
    if (
        is_hierarchy
        and len({whole.get(n, n) for n, kind in graph.nodes(data="kind") if kind != "input"}) <= MOST_NODES
    ):
        found = summaries.hierarchy(graph, whole, view)
        if found[0] and _legible(found[0]):
            return found
    return _by_group(graph, groups, options, view) or _overview(graph, centre)


def _has_many_terms(graph: nx.DiGraph) -> bool:
    """Whether too many inputs to draw are shared out among nodes that each read a few of them."""
    inputs = [node for node, kind in graph.nodes(data="kind") if kind == "input"]
    readers = {target for node in inputs for target in graph.succ[node]}
    edges = sum(degree for _, degree in graph.out_degree(inputs))
    return len(inputs) > MOST_ROWS and len(readers) < len(inputs) and 3 * edges < len(inputs) * len(readers)


def _by_group(
    graph: nx.DiGraph, groups: Mapping[str, Fold], options: Options, view: View
) -> tuple[nx.DiGraph, list[str]] | None:
    """The largest groups as boxes, or else smaller ones too; None if even all of them are not enough."""
    sizes = Counter(groups.values())
    limits = [LARGE_GROUP, MIDDLING_GROUP, 1]
    if options.fold:
        limits = [1]
    elif options.top:  # Whoever asks for the strongest edges wants to see their ends.
        limits.insert(0, len(graph))
    elif view.shade is None and max(sizes.values(), default=0) > LARGE_GROUP:
        limits.pop(0)  # Beside a large box, a heat map says more than many nodes with a bundle each.
    tried, may_loop = None, options.fold or not nx.is_directed_acyclic_graph(graph)
    for limit in limits:
        folds = {node: box for node, box in groups.items() if sizes[box] > limit}
        if folds == tried or len(graph) - len(folds) > MOST_NODES:
            continue
        tried, folded = folds, merge(graph, folds)
        if (may_loop or nx.is_directed_acyclic_graph(folded)) and _legible(folded):
            names = [f"{box.title} ({sizes[box]:,})" for box in dict.fromkeys(folds.values())]
            return folded, [f"Groups folded into boxes: {listing(names)}."] if names else []
    return None


def _overview(graph: nx.DiGraph, centre: str | None) -> tuple[nx.DiGraph, list[str]]:
    loop = loop_numbers(graph)
    folds = _by_loop(graph, loop, centre) if loop else _by_level(graph, levels(graph), centre)
    note = (
        f"An overview of {count(len(graph), 'node')} and {count(graph.number_of_edges(), 'edge')}: "
        f"{len(folds):,} nodes are folded{' by level' * (not loop)}. Use around or top for detail."
    )
    return merge(graph, folds), [note] if folds else []


def _legible(graph: nx.DiGraph) -> bool:
    if len(graph) > MOST_NODES or graph.number_of_edges() > MOST_EDGES:
        return False
    rows = Counter(levels(graph).values())
    # A ring takes a column for each node, and has no levels to fold.
    most = MOST_COLUMNS if nx.is_directed_acyclic_graph(graph) else MOST_ROWS
    return len(rows) <= most and max(rows.values()) <= MOST_ROWS


def _by_loop(graph: nx.DiGraph, loop: Mapping[Hashable, int], centre: str | None) -> dict[str, Fold]:
    """A box each for the inputs, the outputs, and the hidden nodes on, after and before the loops."""
    after, before = (
        {node for layer in nx.bfs_layers(direction, list(loop)) for node in layer}
        for direction in (graph, graph.reverse(copy=False))
    )
    among = "on or between loops" if len(after & before) > len(loop) else "on loops"
    folds = {}
    for node, kind in graph.nodes(data="kind"):
        place = "before the loops" if node not in after else among if node in before else "after the loops"
        folds[node] = Fold(place if kind == "hidden" else f"{kind}s", kind, range(0))
    sizes = Counter(folds.values())
    return {
        node: box for node, box in folds.items() if node != centre and sizes[box] > OVERVIEW_ROWS[box.kind]
    }


def _by_level(graph: nx.DiGraph, level: Mapping[Hashable, int], centre: str | None) -> dict[str, Fold]:
    runs = _runs(max(level.values()), level.get(centre, 0))
    run_of = {at: run for run in runs for at in run}
    buckets: dict[tuple[range, str], list[str]] = defaultdict(list)
    for node, kind in graph.nodes(data="kind"):
        run = run_of[level[node]]
        if node != centre:
            # A run of several levels is one box, since two boxes on it could feed each other.
            buckets[run, kind if len(run) == 1 else "hidden"].append(node)
    folds: dict[str, Fold] = {}
    for (run, kind), members in buckets.items():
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
