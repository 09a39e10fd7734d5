"""Add an edge to a spec, or take edges and nodes out of it, and leave the rest as the user wrote it."""

import copy
from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.graph.edgelist import EdgeList
from netspec.graph.graph import Graph
from netspec.graph.wiring import Written, has_text, written_edges
from netspec.model.grouping import Grouping, grouping
from netspec.model.to_spec import declare_implied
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
    """With one more weight, left to training. An overlay that removes a whole group's edges still wins."""
    net, document = _editable(net)
    node = document["nodes"].setdefault(target, {})
    sources = node.setdefault("from", {})

    def build() -> Network:
        return Network(replace(net.source, document=document), net.edge_list, net.stored)

    if not isinstance(sources, dict):
        node["from"] = [*as_entries(sources), source]
        if not net.spec.defaults.curve or target not in net.graph.entries:
            return build()
        sources = node["from"] = as_entries(node["from"])
    if sources.pop(source, None) is False and (source, target) in (restored := build()).weights:
        return restored
    sources[source] = {"curve": False} if net.spec.defaults.curve else {}
    return build()


def keeping(net: Network, nodes: Bools, edges: Bools) -> Network:
    """Only these of the plan's nodes and edges. All inputs stay, and a node with no edge left is a constant.

    Formulas and rules keep all their edges, and a curve goes by its first.
    """
    net, document = _editable(net)
    declare_implied(document, net.graph)
    graph, plan, table = net.graph, net.graph.plan, document["nodes"]
    written, from_file = written_edges(graph), graph.from_file.copy()
    from_file[written.curves] = True  # by `defaults.curve`, unless a `from` declares them
    for _, params in _entries(graph, written, table) if len(written.curves) else ():
        from_file[np.intersect1d(params, written.curves)] = False
    _cut_edges(graph, written, table, nodes, edges)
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
    fed = (np.bincount(plan.target[edges], minlength=plan.nodes) > 0)[graph.sum_of]
    fed |= graph.is_generated | has_text(graph)
    unsaid = (graph.declarations.said_by[plan.segments["bias"]] < 0)[graph.sum_of]
    for constant in np.flatnonzero((nodes & ~fed & unsaid)[plan.inputs :]) + plan.inputs:
        table.setdefault(graph.names[constant], {})["bias"] = {}
    for node in table.values():
        if node and node.get("from") == {}:
            del node["from"]
    edge_list = (
        None if net.edge_list is None else _edge_list(graph, grouping(net), document, edges & from_file, gone)
    )
    if not table:
        del document["nodes"]
    return Network(replace(net.source, document=document), edge_list, net.stored)


def _entries(graph: Graph, written: Written, table: Document) -> list[tuple[tuple[str, str], Ints]]:
    """Each entry of a `from`, by its node and its source, with the weights and the curves that it declares."""
    weights = {
        key[1:]: params[params >= 0]
        for key, parameter, params, _ in graph.declarations.declared
        if parameter is not None and not graph.declarations.generated[params[params >= 0]].any()
    }
    curves, found = written.curves, []
    for name, node in table.items():
        for source, stated in as_entries(node.get("from", {}) if node else {}).items():
            params = weights.get((name, "from", source), np.empty(0, int))
            if len(curves):
                named = (
                    graph.number[graph.symbols.all_inputs] if source == ALL_INPUTS else graph.nodes(source)
                )
                is_named = np.isin(written.source[curves], named) & np.isin(
                    written.target[curves], graph.nodes(name)
                )
                params = np.append(params, curves[is_named])
            if stated is not False and (len(params) or (name, "from", source) in weights):
                found.append(((name, source), params))
    return found


def _cut_edges(graph: Graph, written: Written, table: Document, nodes: Bools, edges: Bools) -> None:
    """An entry of `from` goes if all its edges do. Else its other edges are removed one by one."""
    plan, names = graph.plan, graph.names
    covered = np.zeros(plan.edges, bool)
    emptied = defaultdict(set)
    curves = written.curves
    for (name, source), params in _entries(graph, written, table):
        if edges[params].any():
            covered[params] = True
        else:
            emptied[name].add(source)
    for name, lost in emptied.items():
        sources = table[name]["from"]
        kept = {source: value for source, value in as_entries(sources).items() if source not in lost}
        table[name]["from"] = kept if isinstance(sources, dict) else list(kept)
    cut = covered & ~edges & nodes[written.source] & nodes[written.target]
    for target in np.unique(written.target[cut]).tolist():
        node, into = table.setdefault(names[target], {}), graph.sum_of[target]
        own = np.arange(plan.start[into], plan.start[into + 1])
        own = np.union1d(own[written.is_weight[own]], curves[written.target[curves] == target])
        if isinstance(node.setdefault("from", {}), dict):
            node["from"] |= {names[source]: False for source in written.source[own[cut[own]]]}
        else:
            node["from"] = [names[source] for source in written.source[own[edges[own]]]]


def _edge_list(graph: Graph, groups: Grouping, document: Document, edges: Bools, gone: set[str]) -> EdgeList:
    """What is left of an edge file. Names that it no longer implies are declared in the document."""
    plan, written = graph.plan, written_edges(graph)
    source, target = written.source[edges], written.target[edges]
    weights = graph.declarations.stated[: plan.edges][edges]
    attributes = {key: column[edges] for key, column in graph.listed.items()}
    # A link is one row again if it has all its edges, and they say the same.
    links = groups.links(source, target)
    _, first, counts = np.unique(links.of, return_index=True, return_counts=True)
    size = np.array([len(group) for group in groups.members])
    is_whole = counts == size[links.source] * size[links.target]
    for column in (weights, *attributes.values()):
        codes = np.unique(column, return_inverse=True)[1]
        is_whole[links.of[codes != codes[first[links.of]]]] = False
    rows = np.flatnonzero(~is_whole[links.of] | (first[links.of] == np.arange(len(source))))
    ends = [
        groups.names[groups.of[node]] if whole else graph.names[node]
        for end in (source, target)
        for node, whole in zip(end[rows].tolist(), is_whole[links.of[rows]].tolist(), strict=True)
    ]
    implied = {*compress(ends, source[rows] < plan.inputs), *ends[len(rows) :]}
    # A list of weights for "inputs" follows their order, which declaring only some of them would change.
    keeps_order = any(declared.key[3:] == (ALL_INPUTS,) for declared in graph.declarations.declared)
    for name, span, _, _ in graph.symbols.entries:
        is_input = span.start < plan.inputs
        if name not in gone and (name not in implied or (is_input and keeps_order)):
            kind = "inputs" if is_input else "nodes"
            document[kind] = as_entries(document.get(kind, {}))
            document[kind].setdefault(name, {})
    code = {name: at for at, name in enumerate(dict.fromkeys(ends))}
    sources, targets = np.array([code[name] for name in ends], int).reshape(2, -1)
    attributes = {key: column[rows] for key, column in attributes.items()}
    return EdgeList(list(code), sources, targets, weights[rows], attributes=attributes)
