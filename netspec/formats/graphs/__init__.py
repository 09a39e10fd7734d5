"""From a networkx graph to a network. `model.interchange` writes the attributes that are read here."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import networkx as nx

from netspec.errors import quoted, suggest
from netspec.formats.draft import Draft, Edge, free_name, refusal
from netspec.formats.graphs.attributes import (
    EDGE_ATTRIBUTES,
    GRAPH_TABLES,
    TEXTS,
    as_weight,
    edge_name,
    node_attributes,
    number,
    typed,
)
from netspec.formats.graphs.tables import spec_tables
from netspec.model.interchange import Attributes
from netspec.network import Network
from netspec.ops.combiners import COMBINERS
from netspec.spec.formula import FormulaError, parse
from netspec.spec.names import member, possible_groups
from netspec.spec.text import Document

_KINDS = ("input", "hidden", "output")
_UNIT_WEIGHTS = {name for name in COMBINERS if COMBINERS[name].unit_weights}


def from_networkx(
    graph: Any,
    *,
    inputs: Iterable[Any] | None = None,
    outputs: Iterable[Any] | None = None,
    activation: str = "sigmoid",
) -> Network:
    """Make a network from a directed networkx graph.

    Parameters
    ----------
    graph : networkx.DiGraph
        Its edges may have a `weight`, and its nodes the attributes that `Network.to_networkx` writes.
    inputs : iterable of nodes, optional
        By default, the nodes whose `kind` says so, or else those that no edge enters.
    outputs : iterable of nodes, optional
        By default, the nodes marked as outputs, or else those that no edge leaves; or, if loops leave none, all.
    activation : str, default "sigmoid"
        The activation of nodes that name none.

    Returns
    -------
    Network
        A network with the same nodes, edges and weights.

    Examples
    --------
    >>> import networkx as nx
    >>> graph = nx.DiGraph([("x", "y", {"weight": 2.0})])
    >>> graph.nodes["y"]["bias"] = 1.0
    >>> netspec.from_networkx(graph, activation="linear").predict({"x": [3]})["y"]
    array([7.])
    """
    return draft(graph, inputs, outputs, activation).network("the graph")


def draft(
    graph: Any,
    inputs: Iterable[Any] | None = None,
    outputs: Iterable[Any] | None = None,
    activation: str = "sigmoid",
) -> Draft:
    if not isinstance(graph, nx.DiGraph):
        raise refusal("a network needs a directed graph", "give each edge a direction, from source to target")
    if not graph.number_of_edges() and not any(about for _, about in graph.nodes(data=True)):
        raise refusal("the graph has no edges")
    known = node_attributes()
    nodes = {key: typed(about, known, f"node {quoted(key)}") for key, about in graph.nodes(data=True)}
    _infer_kinds(graph, nodes, {"input": inputs, "output": outputs})
    names = _names(nodes, activation)
    named = {names[key]: about for key, about in nodes.items()}
    edges, masks = _edges(graph, names, named)

    document: Document = {
        key: str(graph.graph[key]) for key in ("name", "description") if graph.graph.get(key)
    }
    tables = typed(graph.graph, GRAPH_TABLES, "the graph")
    document |= {key: table for key, table in tables.items() if isinstance(table, dict)}
    if "loops" not in document and _has_cycle(graph, nodes):
        document["loops"] = {}
    _parse_starts(named, has_loops="loops" in document)
    document |= {"defaults": {"activation": activation}} if activation != "sigmoid" else {}
    return Draft(document | spec_tables(named, masks, activation), edges)


def _has_cycle(graph: Any, nodes: dict[Any, Attributes]) -> bool:
    """Among the edges, and what the formulas read."""
    keys = {str(key): key for key in nodes}
    read = [(keys[name], key) for key, about in nodes.items() for name in _names_in(about) if name in keys]
    return not nx.is_directed_acyclic_graph(nx.DiGraph([*graph.edges(), *read]))


def _parse_starts(nodes: dict[str, Attributes], *, has_loops: bool) -> None:
    """A start is a name or a number. Without loops it is another tool's, such as the time at which a node appears."""
    for about in nodes.values():
        if (start := about.pop("start", None)) is not None and has_loops:
            about["start"] = start
            with suppress(ValueError):
                about["start"] = start if start in nodes else number(start)


def _infer_kinds(graph: Any, nodes: dict[Any, Attributes], stated: dict[str, Iterable[Any] | None]) -> None:
    is_unmarked = not any("kind" in about for about in nodes.values())
    used = {name for about in nodes.values() for name in _names_in(about)}
    for key, about in nodes.items():
        # Tools that give every node a bias give their inputs 0.
        is_source = not (graph.pred[key] or any(map(about.get, ("bias", "threshold", *TEXTS))))
        is_read = graph.succ[key] or not used.isdisjoint([str(key), *possible_groups(str(key))])
        kind = about.setdefault("kind", "input" if is_source else "hidden" if is_read else "output")
        if kind not in _KINDS:
            raise refusal(f"node {quoted(key)} has kind {quoted(kind)}", suggest(kind, _KINDS))
        if stated.get(kind) is not None:
            about["kind"] = "hidden"
    if (
        is_unmarked
        and stated["output"] is None
        and all(about["kind"] != "output" for about in nodes.values())
    ):
        for about in nodes.values():  # every node feeds another, as in a causal map
            about["kind"] = "output" if about["kind"] == "hidden" else about["kind"]
    for kind, keys in stated.items():
        for key in [keys] if isinstance(keys, str) else () if keys is None else keys:
            if key not in nodes:
                raise refusal(
                    f"the {kind} {quoted(key)} is not in the graph", suggest(str(key), map(str, nodes))
                )
            nodes[key]["kind"] = kind
    for key, about in nodes.items():
        if about["kind"] == "input" and (texts := [text for text in TEXTS if text in about]):
            raise refusal(f"the input {quoted(key)} has a {texts[0]}", "remove it, or change the node's kind")


def _names_in(about: Attributes) -> list[str]:
    """Those in a node's formula or rule. A mistake in it is reported when the network is built."""
    try:
        terms = [term for key in TEXTS if key in about for term in parse(about[key]).walk()]
    except FormulaError:
        return []
    return [term.value for term in terms if term.op == "name"]


def _names(nodes: dict[Any, Attributes], activation: str) -> dict[Any, str]:
    """Each node's name in the spec. A node keeps its `group` only if it is to be a member of it."""
    texts = {str(key) for key in nodes}
    names: dict[Any, str] = {}
    taken: set[str] = set()
    for key, about in nodes.items():
        name, group, is_input = str(key), about.pop("group", None), about["kind"] == "input"
        groups = possible_groups(name)
        if group is None and groups and groups[0].strip() and groups[0] not in texts and not is_input:
            group = groups[0]
        if group is not None and group not in groups:
            needs_group = (
                about.get("one_hot") if is_input else about.get("activation", activation) == "softmax"
            )
            name, group = (member(group, name), group) if needs_group else (name, None)
        if group is not None:
            about["group"] = group
        elif free_name(name, ()) != name:
            name = free_name(name, texts)
            if is_input:
                about.setdefault("column", str(key))
        if name in taken or group in texts:
            raise refusal(f"the name {quoted(group if group in texts else name)} is used twice", "rename one")
        taken.add(name)
        names[key] = name
    return names


def _is_implied(edge: Attributes, target: Attributes) -> bool:
    """Whether an edge only shows what a formula, rule or start reads. One with a curve stays, to be refused."""
    if ("start" in target or "exposure" in target) and edge == {"role": "formula"}:
        return True
    if target.keys().isdisjoint(TEXTS) or edge.get("curve") or "bands" in edge:
        return False
    return edge.get("role") == "formula" or not target.get("soft")


def _edges(
    graph: Any, names: dict[Any, str], nodes: dict[str, Attributes]
) -> tuple[list[Edge], dict[str, str]]:
    """The weighted edges, and each masked node's switch."""
    edges, masks, seen = [], {}, set()
    for *ends, stated in graph.edges(data=True):
        source, target = pair = names[ends[0]], names[ends[1]]
        about = typed(stated, EDGE_ATTRIBUTES, pair)
        if pair in seen:
            raise refusal(f"{edge_name(*pair)} is given more than once", "keep one")
        seen.add(pair)
        if nodes[target]["kind"] == "input":
            raise refusal(f"{edge_name(*pair)} leads into an input", "remove it, or change the node's kind")
        if about.get("role") in ("mask", "weight and mask"):
            if target in masks:
                raise refusal(f"node {quoted(target)} has two masks", "keep one")
            masks[target] = source
        if not _is_implied(about, nodes[target]) and (about.get("role") != "mask" or "weight" in about):
            parameter = as_weight(about)
            is_unit = nodes[target].get("combine") in _UNIT_WEIGHTS
            edges.append(
                (source, target, {} if is_unit and parameter == {"value": 1, "fixed": True} else parameter)
            )
    return edges, masks
