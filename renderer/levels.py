"""How far from the left each node belongs."""

import heapq
from collections.abc import Hashable, Iterator

import networkx as nx


def levels(graph: nx.DiGraph) -> dict[Hashable, int]:
    """Inputs are at level 0 and final outputs share the last level.

    Every edge goes to a higher level, but for a few that close loops. Nodes that all have a `step` keep to it.
    """
    steps = dict(graph.nodes(data="step"))
    if None not in steps.values():
        level_of = {step: at for at, step in enumerate(sorted(set(steps.values())))}
        return {node: level_of[step] for node, step in steps.items()}
    forward = graph if nx.is_directed_acyclic_graph(graph) else _without_loops(graph)
    level = {node: at for at, nodes in enumerate(nx.topological_generations(forward)) for node in nodes}
    last = max(level.values())
    for node, kind in graph.nodes(data="kind"):
        if kind == "output" and graph.succ[node].keys() <= {node}:
            level[node] = last
    is_hierarchy = graph.graph.get("summary") == "hierarchy"
    for node in reversed(level):
        # A constant sits next to what it feeds, so that it is not taken for an input; a term, next to its parent.
        if (
            graph.nodes[node].get("kind") != "input"
            and forward.succ[node]
            and (is_hierarchy or not forward.pred[node])
        ):
            level[node] = min(level[target] for target in forward.succ[node]) - 1
    return level


def loop_numbers(graph: nx.DiGraph) -> dict[Hashable, int]:
    """For each node on a loop, a number for its strongly connected component."""
    return {
        node: at
        for at, nodes in enumerate(nx.strongly_connected_components(graph))
        for node in nodes
        if len(nodes) > 1 or graph.has_edge(node, node)
    }


def _without_loops(graph: nx.DiGraph) -> nx.DiGraph:
    loop, inner, forward = loop_numbers(graph), nx.DiGraph(), nx.DiGraph()
    inner.add_nodes_from(node for node in graph if node in loop)
    inner.add_edges_from((s, t) for s, t in graph.edges if s != t and loop.get(s, -1) == loop.get(t))
    entered = {t for s, t in graph.edges if t in loop and loop.get(s) != loop[t]}
    place = {node: at for at, node in enumerate(_greedy_order(inner, entered))}
    forward.add_nodes_from(graph)
    forward.add_edges_from(
        (s, t) for s, t in graph.edges if s != t and (loop.get(s, -1) != loop.get(t) or place[s] < place[t])
    )
    return forward


def _greedy_order(graph: nx.DiGraph, entered: set[Hashable]) -> Iterator[Hashable]:
    """An order that few edges run against, by the heuristic of Eades, Lin and Smyth. It uses up the graph.

    Ties go to a node that is `entered` from outside or from one already placed, and then to the declared order.
    """
    nodes = list(graph)
    declared = {node: at for at, node in enumerate(nodes)}

    def key(node: Hashable) -> tuple[bool, int, bool, int]:
        ins, outs = len(graph.pred[node]), len(graph.succ[node])
        return bool(ins and outs), ins - outs, node not in entered, declared[node]

    heap, sinks = sorted(map(key, nodes)), []
    while heap:
        entry = heapq.heappop(heap)
        if (node := nodes[entry[-1]]) not in graph or entry != key(node):
            continue
        if graph.succ[node]:
            yield node
        else:
            sinks.append(node)
        neighbours = set(nx.all_neighbors(graph, node))
        entered.update(graph.succ[node])
        graph.remove_node(node)
        for other in neighbours:
            heapq.heappush(heap, key(other))
    yield from reversed(sinks)
