"""Add an edge to a spec, or take edges and nodes out of it, and leave the rest as the user wrote it."""

import copy
from collections import defaultdict
from dataclasses import replace

import numpy as np

from netspec.arrays import Bools
from netspec.graph.edgelist import EdgeList
from netspec.graph.graph import Graph
from netspec.network import Network
from netspec.spec.learned import before_editing
from netspec.spec.names import ALL_INPUTS
from netspec.spec.text import Document
from netspec.spec.values import as_entries


def _editable(net: Network) -> tuple[Network, Document]:
    """The network with any newer numbers written into its spec, and a copy of that spec's document."""
    net = net.overlay() if net.is_revalued else net
    document = copy.deepcopy(net.source.document)
    document.setdefault("nodes", {})
    if "trained" in document:
        document["trained"] = before_editing(document)
    return net, document


def with_edge(net: Network, source: str, target: str) -> Network:
    """With one more edge, left to training. An overlay that removes a whole group's edges still wins."""
    net, document = _editable(net)
    node = document["nodes"].setdefault(target, {})
    sources = node.setdefault("from", {})

    def build() -> Network:
        return Network(replace(net.source, document=document), net.edge_list, net.stored)

    if not isinstance(sources, dict):
        node["from"] = [*as_entries(sources), source]
        return build()
    if sources.pop(source, None) is False and (source, target) in (restored := build()).weights:
        return restored
    sources[source] = {}
    return build()


def keeping(net: Network, nodes: Bools, edges: Bools) -> Network:
    """Only these of the plan's nodes and edges. All inputs stay, and a node with no edge left is a constant."""
    net, document = _editable(net)
    graph, plan, table = net.graph, net.graph.plan, document["nodes"]
    _cut_edges(graph, table, nodes, edges)
    gone = set()
    for name, span, labels, _ in graph.symbols.entries:
        members = graph.nodes(name)
        if len(members) and not nodes[members].any():
            gone |= {name, *graph.symbols.names[span.start : span.stop]}
        elif labels:
            table |= {graph.names[node]: False for node in members[~nodes[members]]}
    for name in gone:
        table.pop(name, None)
    for node in table.values():
        if node and isinstance(node.get("from"), dict):
            node["from"] = {name: value for name, value in node["from"].items() if name not in gone}
    fed = np.bincount(plan.target[edges], minlength=plan.nodes) > 0
    unsaid = graph.declarations.said_by[plan.segments["bias"]] < 0
    for constant in np.flatnonzero((nodes & ~fed & unsaid)[plan.inputs :]) + plan.inputs:
        table.setdefault(graph.names[constant], {})["bias"] = {}
    for node in table.values():
        if node and node.get("from") == {}:
            del node["from"]
    edge_list = None if net.edge_list is None else _edge_list(graph, document, edges & graph.from_file, gone)
    if not table:
        del document["nodes"]
    return Network(replace(net.source, document=document), edge_list, net.stored)


def _cut_edges(graph: Graph, table: Document, nodes: Bools, edges: Bools) -> None:
    """An entry of `from` goes if all its edges do. Else its other edges are removed one by one."""
    plan, names = graph.plan, graph.names
    covered = np.zeros(plan.edges, bool)
    emptied = defaultdict(set)
    for key, parameter, params, _ in graph.declarations.declared:
        if key[2] == "from" and parameter is not None:
            params = params[params >= 0]
            if edges[params].any():
                covered[params] = True
            else:
                emptied[str(key[1])].add(key[3])
    for name, lost in emptied.items():
        sources = table[name]["from"]
        kept = {source: value for source, value in as_entries(sources).items() if source not in lost}
        table[name]["from"] = kept if isinstance(sources, dict) else list(kept)
    cut = np.flatnonzero(covered & ~edges & nodes[plan.source] & nodes[plan.target])
    for target in np.unique(plan.target[cut]).tolist():
        node, own = table.setdefault(names[target], {}), slice(plan.start[target], plan.start[target + 1])
        if isinstance(node.setdefault("from", {}), dict):
            lost_sources = plan.source[own][(covered[own] & ~edges[own]) & nodes[plan.source[own]]]
            node["from"] |= {names[source]: False for source in lost_sources}
        else:
            node["from"] = [names[source] for source in plan.source[own][edges[own]]]


def _edge_list(graph: Graph, document: Document, edges: Bools, gone: set[str]) -> EdgeList:
    """What is left of an edge file. Names that it no longer implies are declared in the document."""
    plan = graph.plan
    source, target = plan.source[edges], plan.target[edges]
    used, codes = np.unique(np.concatenate([source, target]), return_inverse=True)
    implied = {graph.names[node] for node in (*source[source < plan.inputs], *target)}
    # A list of weights for "inputs" follows their order, which declaring only some of them would change.
    keeps_order = any(declared.key[3:] == (ALL_INPUTS,) for declared in graph.declarations.declared)
    for name, span, _, _ in graph.symbols.entries:
        is_input = span.start < plan.inputs
        if name not in gone and (name not in implied or (is_input and keeps_order)):
            kind = "inputs" if is_input else "nodes"
            document[kind] = as_entries(document.get(kind, {}))
            document[kind].setdefault(name, {})
    names = [graph.names[node] for node in used.tolist()]
    weights, attributes = (
        graph.declarations.stated[: plan.edges][edges],
        {key: a[edges] for key, a in graph.listed.items()},
    )
    return EdgeList(names, codes[: len(source)], codes[len(source) :], weights, attributes=attributes)
