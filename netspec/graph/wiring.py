"""A graph as its author sees it: a formula or a rule is one node, and a curve is one edge."""

from typing import NamedTuple

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.graph.graph import Graph


class Written(NamedTuple):
    """The edges that a `from` or an edge file declares. Each array has an entry for each edge of the plan."""

    first: Ints
    """The plan's edge that stands for the written one whose numbers this is among; -1 if there is none.

    Those numbers are its weight or its heights, and its `empty`.
    """
    source: Ints
    """The user's nodes at its ends."""
    target: Ints
    is_weight: Bools

    @property
    def edges(self) -> Ints:
        """One of the plan's edges for each."""
        return np.flatnonzero(self.first == np.arange(len(self.first)))

    @property
    def curves(self) -> Ints:
        """Those of the `edges` that are curves or bands."""
        return np.asarray(self.edges[~self.is_weight[self.edges]])

    def any(self, chosen: Bools) -> Bools:
        """Whether any number of the same written edge is chosen. Any other edge answers for itself."""
        return np.asarray(chosen | ((self.first >= 0) & np.isin(self.first, self.first[chosen])))


def written_edges(graph: Graph) -> Written:
    plan, first = graph.plan, np.full(graph.plan.edges, -1)
    first[graph.weight_edges] = graph.weight_edges
    source, is_weight, curves = graph.owner[plan.source], first >= 0, {}
    for curve in graph.lowered.curves:
        params = curve.numbers.params
        first[params] = curves[curve.source, curve.target] = params[0]
        source[params] = graph.index[curve.source]
    for empty in graph.lowered.empties:
        ends, params = (empty.source, empty.target), empty.numbers.params
        weight = graph.find_weights(*(np.array(graph.index[name]) for name in ends))
        first[params], source[params] = curves.get(ends, weight), graph.index[empty.source]
    return Written(first, source, graph.owner[plan.target], is_weight)


def sizes(graph: Graph) -> dict[str, int]:
    """The numbers of nodes, edges and free parameters."""
    return {"nodes": graph.node_count, "edges": graph.edge_count, "parameters": len(graph.parameters.free)}


def depth(graph: Graph) -> int:
    """The number of edges on the longest path."""
    plan, owner = graph.plan, graph.owner
    if not graph.lowered.owner:
        return plan.depth
    level = np.zeros(plan.nodes, int)
    for block in plan.blocks:
        source, target = (end[plan.edges_of(block)] for end in (plan.source, plan.target))
        np.maximum.at(level, target, level[source] + (owner[source] != owner[target]))
    return int(level.max())


def has_text(graph: Graph) -> Bools:
    """[nodes]: the formulas and the rules."""
    found = np.zeros(graph.plan.nodes, bool)
    for node in graph.declared_order.tolist() if graph.lowered.owner else ():
        found[node] = getattr(graph.settings(node), "text", None) is not None
    return found
