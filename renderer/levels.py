"""How far from the left each node belongs."""

from collections.abc import Hashable

import networkx as nx

from renderer.errors import RenderError


def levels(graph: nx.DiGraph) -> dict[Hashable, int]:
    """Inputs are at level 0, final outputs share the last level, and every edge goes to a higher one."""
    try:
        level = {node: at for at, nodes in enumerate(nx.topological_generations(graph)) for node in nodes}
    except nx.NetworkXUnfeasible:
        cycle = [str(source) for source, _ in nx.find_cycle(graph)]
        path = " -> ".join([*cycle, cycle[0]])
        raise RenderError(f"the graph has a cycle, {path}; remove one of its edges") from None
    last = max(level.values())
    for node, kind in graph.nodes(data="kind"):
        if kind == "output" and not graph.succ[node]:
            level[node] = last
    for node, kind in graph.nodes(data="kind"):
        # A constant sits next to what it feeds, so that it is not taken for an input.
        if kind != "input" and graph.succ[node] and not graph.pred[node]:
            level[node] = min(level[target] for target in graph.succ[node]) - 1
    return level
