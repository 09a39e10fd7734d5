"""The wiring with a node for each group, and the few paths of it that show where some nodes stand."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from netspec.model.grouping import grouping
from netspec.model.model import Model

_INPUTS_EACH = 3
_MOST_BETWEEN = 1  # nodes shown on a path between its two ends


def group_graph(model: Model) -> Any:
    """The groups that reach an output. Each has a `kind`, a `label`, and its place `at` in the `grouping`."""
    import networkx as nx

    groups, plan = grouping(model), model.graph.plan
    reaches, graph = model.graph.upstream(model.encoding.scored), nx.DiGraph()
    for at, (name, members) in enumerate(zip(groups.names, groups.members, strict=True)):
        kind = "hidden" if groups.is_hidden[at] else "input" if members[0] < plan.inputs else "output"
        if reaches[members].any():
            graph.add_node(name, kind=kind, label=groups.labels[at], at=at)
    links = groups.links(plan.source[reaches[plan.target]], plan.target[reaches[plan.target]])
    ends = zip(links.source.tolist(), links.target.tolist(), strict=True)
    graph.add_edges_from((groups.names[a], groups.names[b]) for a, b in ends if a != b)
    return graph


def paths_through(wiring: Any, leading: Mapping[str, str]) -> Any:
    """A graph to draw: shortest paths from the strongest inputs of each leading node, through it, to the outputs.

    `wiring` is a `group_graph` whose nodes have a `share`. `leading` maps names to remarks on them.
    """
    import networkx as nx

    kinds, shares, graph = wiring.nodes(data="kind"), wiring.nodes(data="share"), nx.DiGraph()
    paths, shaded = [], set(leading)
    for name in leading:
        before, after = nx.shortest_path(wiring, target=name), nx.shortest_path(wiring, name)
        inputs = sorted((node for node in before if kinds[node] == "input"), key=lambda node: -shares[node])
        shaded.update(inputs[:_INPUTS_EACH])
        paths += [before[node] for node in inputs[:_INPUTS_EACH]]
        paths += [path for node, path in after.items() if kinds[node] == "output"]
    for path in paths:
        stops = [0, *(at for at in range(1, len(path) - 1) if path[at] in leading), len(path) - 1]
        for first, last in pairwise(stops):
            nx.add_path(graph, _shortened(graph, wiring, path[first : last + 1]))
    for name, node in graph.nodes(data=True):
        if name in wiring:
            label = wiring.nodes[name]["label"]
            node.update(kind=kinds[name], label=f"{label} ({leading[name]})" if name in leading else label)
            node.update({"importance": shares[name]} if name in shaded else {})
    return graph


def _shortened(graph: Any, wiring: Any, path: list[str]) -> list[str]:
    """A long path keeps only its last step; the rest of its middle becomes one node of `graph`."""
    between = path[1:-1]
    if len(between) <= _MOST_BETWEEN + 1:
        return path
    skipped = [wiring.nodes[name]["label"] for name in between[:-_MOST_BETWEEN]]
    name = " → ".join(between[:-_MOST_BETWEEN])
    graph.add_node(name, kind="hidden", label=f"{len(skipped)} more", note=" → ".join(skipped))
    return [path[0], name, *path[-_MOST_BETWEEN - 1 :]]
