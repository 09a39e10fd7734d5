"""The names of nodes in files whose ids a tool made up, such as igraph's n0, n1 or Cytoscape's 61, 62."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import networkx as nx

from netspec.errors import listed
from netspec.formats import graphs
from netspec.formats.draft import Draft

_COUNTED = re.compile(r"(\D*)\d+(?:::\1\d+)*")
"""A prefix and a number. yEd repeats both for each group that a node is in: n0::n3."""


def named_draft(graph: Any, keys: Sequence[str]) -> Draft:
    """Where the ids only count the nodes, a node is named by the first of the attributes `keys` that it has."""
    prefixes = {(found := _COUNTED.fullmatch(str(node))) and found[1] for node in graph}
    if len(prefixes) > 1 or None in prefixes:
        return graphs.draft(graph)
    names = {
        node: next((str(about[key]) for key in keys if about.get(key) not in (None, "")), str(node))
        for node, about in graph.nodes(data=True)
    }
    if shared := [name for name, count in Counter(names.values()).items() if count > 1]:
        note = f"Several nodes are called {listed(shared)}, so all go by their ids."
        return replace(graphs.draft(graph), notes=[note])
    for node, about in graph.nodes(data=True):
        if "label" in keys and str(about.get("label")) == names[node]:
            del about["label"]
    return graphs.draft(nx.relabel_nodes(graph, names))
