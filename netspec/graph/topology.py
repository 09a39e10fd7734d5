"""The level of each node, and the cycles that keep nodes from having one.

Inputs are on no cycle, so they are not sorted. A group is one vertex unless its members are
wired separately; a softmax group always is.
"""

from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter

import numpy as np

from netspec.arrays import Ints
from netspec.errors import Problem, quoted
from netspec.graph.connections import Connections
from netspec.graph.lowering.records import Lowered
from netspec.graph.symbols import SymbolTable
from netspec.spec.schema import Node

_LONGEST_SHOWN = 12
_MOST_CYCLES = 10


def units(symbols: SymbolTable, connections: Connections, lowered: Lowered) -> Ints:
    """For each node, the first node of the vertex that it is sorted with."""
    named = {name for node in symbols.spec.nodes.values() if node for name in node.sources}
    named.update(symbols.overlays, connections.edge_list.names if connections.edge_list else ())
    named.update(symbols.names[node] for node in lowered.read)
    unit = np.arange(len(symbols.names))
    for entry in symbols.entries:
        if entry.labels and isinstance(entry.settings, Node):
            apart = not named.isdisjoint(symbols.names[entry.nodes.start : entry.nodes.stop])
            if symbols.activation(entry.settings) == "softmax" or not apart:
                unit[entry.nodes.start : entry.nodes.stop] = entry.nodes.start
    return unit


def levels(symbols: SymbolTable, connections: Connections, unit: Ints, mask: Ints, lowered: Lowered) -> Ints:
    """Each node's longest path from an input. Cycles are noted as problems. States come first, at 0."""
    nodes, inputs = len(unit), symbols.inputs
    masked = np.flatnonzero(mask >= 0)
    source = np.concatenate([unit[connections.source], unit[mask[masked]]])
    target = np.concatenate([unit[connections.target], unit[masked]])
    links = np.sort((source * nodes + target)[source >= inputs])
    links = links[np.diff(links, prepend=-1) > 0]
    pairs = list(zip(*(part.tolist() for part in np.divmod(links, max(nodes, 1))), strict=True))
    sources: dict[int, list[int]] = {vertex: [] for vertex in np.unique(unit[inputs:]).tolist()}
    for before, after in pairs:
        sources[after].append(before)
    sorter, level, depth = TopologicalSorter(sources), np.zeros(nodes, int), 0
    try:
        sorter.prepare()
    except CycleError:
        groups = {entry.nodes.start: entry.name for entry in symbols.entries if entry.labels}
        whole = np.bincount(unit, minlength=nodes) > 1
        for cycle in _cycles(pairs):
            cycle = (
                list(dict.fromkeys(int(unit[lowered.owner[n]]) for n in cycle)) if lowered.owner else cycle
            )
            _report(cycle, lambda n: groups[n] if whole[n] else symbols.names[n], connections, unit)
    while generation := sorter.get_ready():
        level[list(generation)] = depth = depth + 1
        sorter.done(*generation)
    level[list(lowered.states.values())] = 0
    return level[unit]


def _cycles(pairs: list[tuple[int, int]]) -> Iterator[list[int]]:
    """One in each of the first strongly connected components."""
    import networkx as nx

    graph = nx.DiGraph(pairs)
    components = [k for k in nx.strongly_connected_components(graph) if len(k) > 1 or graph.has_edge(*k, *k)]
    for component in sorted(components, key=min)[:_MOST_CYCLES]:
        yield [step[0] for step in nx.find_cycle(graph.subgraph(component), min(component))]


def _report(cycle: list[int], name: Callable[[int], str], connections: Connections, unit: Ints) -> None:
    steps = [quoted(name(vertex)) for vertex in [*cycle, cycle[0]]]
    if len(steps) > _LONGEST_SHOWN:
        steps[_LONGEST_SHOWN - 2 : -2] = ["..."]
    message, hint = (
        f"the wiring has a cycle: {' -> '.join(steps)}",
        "to allow feedback, add a [loops] table; else remove one of these edges",
    )
    closing = np.flatnonzero((unit[connections.source] == cycle[-1]) & (unit[connections.target] == cycle[0]))
    declared = np.flatnonzero(np.isin(connections.edge, closing))
    has_mask = getattr(connections.symbols.settings[cycle[0]], "mask", None)
    connections.symbols.problems.append(
        connections.problem(int(declared[0]), message, hint)
        if len(declared)
        else Problem(message, hint, ("nodes", name(cycle[0]), *["mask"] * bool(has_mask)))
    )
