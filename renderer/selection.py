"""Narrowing a graph to one neighbourhood, or to its strongest edges."""

import difflib
import heapq
from collections.abc import Iterable
from itertools import islice

import networkx as nx

from renderer.errors import RenderError
from renderer.options import Options
from renderer.text import count
from renderer.views import VIEWS, Pair, View


def select(graph: nx.DiGraph, options: Options, view: View) -> tuple[nx.DiGraph, list[str]]:
    """The part of the graph that the options ask for, and sentences about the rest."""
    notes = []
    if options.around is not None:
        part = _around(graph, options.around, options.depth)
        notes += _left_out(graph, part, f"Within {count(options.depth, 'step')} of {options.around}")
        graph = part
    if options.top is not None and options.top < graph.number_of_edges():
        view = VIEWS["weights"] if view.name == "structure" else view
        part = _strongest(graph, options.top, view)
        kept = count(part.number_of_edges(), "strongest edge")
        notes += _left_out(graph, part, f"The {kept} by {view.ranking(graph)}")
        graph = part
    return graph, notes


def _around(graph: nx.DiGraph, name: str, depth: int) -> nx.DiGraph:
    centre = [node for node, group in graph.nodes(data="group") if name in (node, group)]
    if not centre:
        names = {str(known) for entry in graph.nodes(data="group") for known in entry if known is not None}
        close = difflib.get_close_matches(name, names, 1)
        hint = f'did you mean "{close[0]}"?' if close else f'name one, such as "{next(iter(graph))}"'
        raise RenderError(f'there is no node or group "{name}" to draw around; {hint}')
    near = {
        node
        for direction in (graph, graph.reverse(copy=False))
        for layer in islice(nx.bfs_layers(direction, centre), depth + 1)
        for node in layer
    }
    return _part(graph, near, (pair for pair in graph.edges if near.issuperset(pair)))


def _strongest(graph: nx.DiGraph, top: int, view: View) -> nx.DiGraph:
    sizes = {pair: abs(amount) for pair in graph.edges if (amount := view.effect(graph, pair)) is not None}
    if not sizes:
        raise RenderError(f"top ranks edges by {view.meaning}, and no edge has one; use around instead")
    pairs = heapq.nlargest(top, sizes, key=sizes.__getitem__)
    return _part(graph, {node for pair in pairs for node in pair}, pairs)


def _part(graph: nx.DiGraph, nodes: set[str], pairs: Iterable[Pair]) -> nx.DiGraph:
    """A subgraph in the declared order, which networkx's own subgraph views do not keep."""
    part = nx.DiGraph()
    part.graph.update(graph.graph)
    part.add_nodes_from(entry for entry in graph.nodes(data=True) if entry[0] in nodes)
    part.add_edges_from((*pair, graph.edges[pair]) for pair in pairs)
    return part


def _left_out(whole: nx.DiGraph, part: nx.DiGraph, what: str) -> list[str]:
    nodes, edges = len(whole) - len(part), whole.number_of_edges() - part.number_of_edges()
    lost = [count(amount, noun) for amount, noun in ((nodes, "node"), (edges, "edge")) if amount]
    return [f"{what}; {' and '.join(lost)} left out."] if lost else []
