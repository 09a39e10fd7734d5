"""Narrowing a graph to a neighbourhood, to the paths through some nodes, or to its strongest edges."""

import difflib
import heapq
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

import networkx as nx

from renderer.errors import RenderError
from renderer.options import Options
from renderer.text import count, listing
from renderer.units import group_folds, merge, strength, terms, title
from renderer.views import VIEWS, Pair, View

# A neighbourhood with loops keeps the edges between neighbours only if it has no more edges than this.
MOST_AMONG = 24
# Paths with more nodes than the first, beside inputs, are cut down to the second, and a node keeps few sources.
MOST_ON_PATHS, FEW_ON_PATHS, FEW_SOURCES = 24, 20, 3


def select(graph: nx.DiGraph, options: Options, view: View) -> tuple[nx.DiGraph, list[str]]:
    """The part of the graph that the options ask for, and sentences about the rest."""
    notes = []
    view = VIEWS["weights"] if view.name == "structure" else view
    # An input that only gives nodes their start is named in them.
    starts = {start for _, start in graph.nodes(data="start") if start in graph and not graph.degree[start]}
    if starts:
        graph = _part(graph, set(graph) - starts, graph.edges)
    if options.through:
        centre, _ = _named(graph, options.through)
        part, is_cut = _through(
            graph, centre, view, MOST_ON_PATHS if options.fold is not False else len(graph)
        )
        notes += _left_out(
            graph, part, f"The {'main ' * is_cut}paths through the nodes with a coloured border"
        )
        graph = part
    if options.around is not None:
        centre, titles = _named(graph, options.around)
        part = _around(graph, centre, options.depth)
        notes += _left_out(graph, part, f"Within {count(options.depth, 'step')} of {listing(titles)}")
        graph = part
    if options.top is not None and options.top < graph.number_of_edges():
        whole = [] if options.fold is False else terms(graph)
        part, kept = _strongest(graph, options.top, view, whole)
        what = count(kept, "strongest link" if whole else "strongest edge")
        notes += _left_out(graph, part, f"The {what} by {view.ranking(graph)}")
        graph = part
    return graph, notes


def _named(graph: nx.DiGraph, names: str | Sequence[str]) -> tuple[list[str], list[str]]:
    """The nodes that some names or labels stand for, and what to call each name."""
    labels = {name: about.get("label") for name, about in graph.graph.get("groups", {}).items()}
    labels |= dict(graph.nodes(data="label"))
    known: dict[str, list[str]] = {}
    for node, group in graph.nodes(data="group"):
        for name in {node, group} - {None}:
            known.setdefault(name, []).append(node)
    known = {label: known[name] for name, label in labels.items() if label and name in known} | known
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), map(str, known), 1)
            hint = f'did you mean "{close[0]}"?' if close else f'name one, such as "{next(iter(graph))}"'
            raise RenderError(f'there is no node or group "{name}" to draw around; {hint}')
    return [node for name in names for node in known[name]], [str(labels.get(name) or name) for name in names]


def _distances(graph: nx.DiGraph, centre: Iterable[Hashable], depth: int | None = None) -> dict[str, int]:
    layers = islice(nx.bfs_layers(graph, list(centre)), None if depth is None else depth + 1)
    return {node: at for at, layer in enumerate(layers) for node in layer}


def _around(graph: nx.DiGraph, centre: list[str], depth: int) -> nx.DiGraph:
    down, up = (_distances(direction, centre, depth) for direction in (graph, graph.reverse(copy=False)))
    near = {*down, *up}
    part = _part(
        graph, near, (pair for pair in graph.edges(filter(near.__contains__, graph)) if pair[1] in near)
    )
    if part.number_of_edges() <= MOST_AMONG or nx.is_directed_acyclic_graph(part):
        return part
    # Loops give the neighbours no order, so each is placed by its distance, with the edges that lead there.
    step = {
        node: -up[node] if up.get(node, depth + 1) < down.get(node, depth + 1) else down[node]
        for node in near
    }
    pairs = [(s, t) for s, t in part.edges if step[t] == step[s] + 1 or not step[s] * step[t]]
    part = _part(graph, near, pairs)
    nx.set_node_attributes(part, step, "step")
    return part


def _through(graph: nx.DiGraph, centre: list[str], view: View, most: int) -> tuple[nx.DiGraph, bool]:
    """As much as fits of what the centre feeds and of what feeds it; and whether some did not fit."""
    down, up = (_distances(direction, centre) for direction in (graph, graph.reverse(copy=False)))
    part = _part(graph, {*down, *up}, ((s, t) for s, t in graph.edges if s in down or t in up))
    folds = group_folds(part, terms(graph))
    units, chosen = merge(part, folds), set[Hashable](folds.get(node, node) for node in centre)
    hidden = units.copy()
    hidden.remove_nodes_from([unit for unit, kind in units.nodes(data="kind") if kind == "input"])
    kept: set[Hashable] = {folds.get(node, node) for node in down}
    if len(hidden) <= most:
        kept.update(hidden)
    else:
        kept = kept if len(kept) <= FEW_ON_PATHS else _downstream(units, chosen)
        kept |= _upstream(part, hidden, chosen, FEW_ON_PATHS - len(kept), view)
    is_cut = not kept.issuperset(hidden)
    kept |= {s for unit in kept for s in units.pred[unit] if s not in hidden}
    nodes = {node for unit in kept for node in units.nodes[unit]["members"]}
    drawn = _part(part, nodes, (pair for pair in part.edges if nodes.issuperset(pair)))
    nx.set_node_attributes(drawn, dict.fromkeys(centre, True), "chosen")
    first = {unit: members[0] for unit, members in units.nodes(data="members")}
    for unit in kept if is_cut and nx.is_directed_acyclic_graph(units) else ():
        if omitted := [source for source in units.pred[unit] if source not in kept and first[source] in up]:
            # What comes in by way of the nodes that are left out is named in the first one that is drawn.
            behind = nx.restricted_view(units, kept.intersection(hidden), ()).reverse(copy=False)
            found = _distances(behind, omitted)
            sizes = {
                source: sum(
                    strength(part, link["pairs"], view)
                    for to, link in units.succ[source].items()
                    if to in found
                )
                for source in units
                if source in found and source not in hidden
            }
            names = [title(part, source) for source in sorted(sizes, key=lambda source: -sizes[source])]
            drawn.nodes[first[unit]]["omitted"] = len(found) - len(names), names
    return drawn, is_cut


def _downstream(units: nx.DiGraph, chosen: set[Hashable]) -> set[Hashable]:
    """The shortest path from each chosen unit to the nearest output, and to each other chosen one that it feeds."""
    kept = set(chosen)
    for unit in chosen:
        paths = nx.single_source_shortest_path(units, unit)
        outputs = [end for end in paths if units.nodes[end]["kind"] == "output"]
        kept.update(*(paths[end] for end in (*outputs[:1], *chosen.intersection(paths))))
    return kept


def _upstream(
    graph: nx.DiGraph, units: nx.DiGraph, chosen: set[Hashable], most: int, view: View
) -> set[Hashable]:
    """So many units that feed the chosen ones: by their links to those taken, halved for each step away."""
    share, order = dict.fromkeys(chosen, 1.0), {unit: at for at, unit in enumerate(units)}
    waiting: dict[Hashable, tuple[float, int, float]] = {}
    added = list(chosen.intersection(units))
    while added:
        for unit in added:
            sizes = {s: 1e-9 + strength(graph, link["pairs"], view) for s, link in units.pred[unit].items()}
            for source in heapq.nlargest(FEW_SOURCES, sizes, key=sizes.__getitem__):
                if source not in share:
                    offer = share[unit] * sizes[source], -order[source], share[unit] / 2
                    waiting[source] = max(offer, waiting.get(source, offer))
        added = [max(waiting, key=waiting.__getitem__)] if waiting and len(share) - len(chosen) < most else []
        share |= {unit: waiting.pop(unit)[2] for unit in added}
    return set(share)


def _strongest(graph: nx.DiGraph, top: int, view: View, whole: list[str]) -> tuple[nx.DiGraph, int]:
    """The edges between groups that are drawn `whole` count as one."""
    links = [pairs for *_, pairs in merge(graph, group_folds(graph, whole)).edges(data="pairs")]
    links = [pairs for pairs in links if view.effect(graph, pairs[0]) is not None]
    if not links:
        raise RenderError(f"top ranks edges by {view.meaning}, and no edge has one; use around instead")
    size = (
        (lambda pairs: strength(graph, pairs, view))
        if whole
        else (lambda pairs: abs(view.effect(graph, pairs[0]) or 0))
    )
    links = heapq.nlargest(top, links, key=size)
    pairs = [pair for link in links for pair in link]
    return _part(graph, {node for pair in pairs for node in pair}, pairs), len(links)


def _part(graph: nx.DiGraph, nodes: set[str], pairs: Iterable[Pair]) -> nx.DiGraph:
    """A subgraph in the declared order, which networkx's own subgraph views do not keep."""
    part = nx.DiGraph()
    part.graph.update(graph.graph)
    part.add_nodes_from(entry for entry in graph.nodes(data=True) if entry[0] in nodes)
    part.add_edges_from((*pair, graph.edges[pair]) for pair in pairs)
    return part


def _left_out(whole: nx.DiGraph, part: nx.DiGraph, what: str) -> list[str]:
    """A term counts as one node."""
    sizes = []
    for graph in (whole, part):
        folds = group_folds(graph, terms(graph))
        links = {(folds.get(s, s), folds.get(t, t)) for s, t in graph.edges} if folds else graph.edges
        sizes.append((len({folds.get(node, node) for node in graph}), len(links)))
    nodes, edges = (before - after for before, after in zip(*sizes, strict=True))
    lost = [count(amount, noun) for amount, noun in ((nodes, "node"), (edges, "edge")) if amount]
    return [f"{what}; {' and '.join(lost)} left out."] if lost else []
