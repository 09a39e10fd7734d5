"""Graphs as files: GraphML, GEXF, GML, node-link JSON, DOT, and tables of edges and nodes."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

import networkx as nx

from netspec.data.tables import Table, read_table
from netspec.data.tables.spelling import spelled
from netspec.errors import DataError, NetspecError, Problem, SpecError, listed
from netspec.formats import LEARN_FROM_IT, graphs
from netspec.formats.draft import Draft, read_bytes, read_text, refusal
from netspec.formats.graphs import graphml
from netspec.formats.graphs.attributes import EDGE_ATTRIBUTES, GRAPH_TABLES, node_attributes, number
from netspec.formats.graphs.naming import named_draft
from netspec.formats.simulators import neat
from netspec.graph.edgelist import EdgeList
from netspec.model.edge_formats.tables import is_adjacency_matrix, matrix_edges
from netspec.model.interchange import Attributes, to_networkx
from netspec.model.model import Model

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_NOT_IN_DOT = re.compile(r"[\x00\r]")
_GML_POWER = re.compile(r'("[^"]*")|(?<![\w.])(\d+)(?=[eE][+-]?\d)')
"""A string, or the 1 of 1e-07: igraph writes no point there, and networkx would read 1 and a key "e"."""
_ENDS = (("source", "target"), ("from", "to"))
_NODES = ".nodes"
_GUARDED = re.compile(r"'+(\s*[=+\-@]|[\t\r])")
"""A table's writer puts an apostrophe before text that a spreadsheet would run."""


def _finite(model: Model) -> Any:
    """The graph, as JSON can hold it: it has no infinity."""
    graph = to_networkx(model)
    for about in graph.edges.values():
        if "bands" in about:
            about["bands"] = [
                ["-inf" if start == -inf else start, height] for start, height in about["bands"]
            ]
    return graph


def _flat(model: Model) -> Any:
    """The graph with its lists and tables as JSON text. So are the attributes that are lists only at times."""
    graph = _finite(model)
    for about in (graph.graph, *graph.nodes.values(), *graph.edges.values()):
        about |= {
            key: json.dumps(value, ensure_ascii=False)
            for key, value in about.items()
            if isinstance(value, list | dict) or key in ("curve", "hand_heights", "toward_heights")
        }
        about |= {"start": str(about["start"])} if "start" in about else {}
    return graph


def _texts(graph: Any) -> Iterator[str]:
    yield from graph
    for about in [graph.graph, *graph.nodes.values(), *graph.edges.values()]:
        yield from (value for value in about.values() if isinstance(value, str))


def _refuse_texts(texts: Iterable[str], form: str) -> None:
    if unfit := list(dict.fromkeys(texts)):
        raise NetspecError(Problem(f"{form} cannot hold {listed(unfit)} as it is", "change it, or use .json"))


@contextmanager
def _parsing(form: str) -> Iterator[None]:
    """The libraries check little, and so fail on a damaged file in many ways."""
    try:
        yield
    except KeyError as error:
        raise refusal(f"is not valid {form}: it lacks, or has an unknown, {error}") from None
    except (
        SyntaxError,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        RuntimeError,
        nx.NetworkXError,
    ) as error:
        raise refusal(f"is not valid {form}: {error}") from None


def to_graphml(model: Model) -> bytes:
    graph, content = _flat(model), io.BytesIO()
    _refuse_texts(filter(_NOT_IN_XML.search, _texts(graph)), "GraphML")
    nx.write_graphml_xml(graph, content)
    return content.getvalue()


def read_graphml(path: Path) -> Draft:
    content = read_bytes(path)
    with _parsing("GraphML"):
        graph = graphml.parse(content)
    # igraph keeps the ids of a file that it read in "id". In yEd, a node's only name is its label.
    return named_draft(graph, ("name", "id", "label") if b"www.yworks.com" in content else ("name", "id"))


def read_gexf(path: Path) -> Draft:
    content = io.BytesIO(read_bytes(path))
    with _parsing("GEXF"):
        graph = nx.read_gexf(content)
    for kind, parts in (("node", graph.nodes), ("edge", graph.edges)):
        for about in parts.values():
            about.update(graph.graph.get(f"{kind}_default", {}) | about)
    if any("weight" in about for about in graph.edges.values()):  # Gephi leaves out GEXF's default weight
        for about in graph.edges.values():
            if about.get("role") != "mask":
                about.setdefault("weight", 1.0)
    for about in graph.nodes.values() if graph.graph.get("mode") == "dynamic" else ():
        about.pop("start", None)  # the time at which it appears
    _remove_containers(graph, {about.get("pid") for about in graph.nodes.values()})
    return named_draft(graph, ("name", "label"))


def read_gml(path: Path) -> Draft:
    text = _GML_POWER.sub(lambda found: found[1] or f"{found[2]}.0", read_text(path))
    with _parsing("GML"):
        graph = nx.parse_gml(text, label=None)
    keys = {key.replace("_", ""): key for key in node_attributes()}  # igraph drops the underscores
    keys |= {key.replace("_", ""): key for key in EDGE_ATTRIBUTES}
    for about in (*graph.nodes.values(), *graph.edges.values()):
        about |= {keys[key]: value for key, value in about.items() if key in keys}
    _remove_containers(graph, {node for node, is_group in graph.nodes(data="isGroup") if is_group})
    return named_draft(graph, ("name", "label"))


def _remove_containers(graph: Any, containers: set[Any]) -> None:
    if joined := [str(node) for node in graph if node in containers and graph.degree(node)]:
        raise refusal(f"an edge joins the group {listed(joined)}", "join it to the nodes in the group")
    graph.remove_nodes_from(containers)


def to_json(model: Model) -> str:
    """A line for each node and each edge."""

    def shown(value: Any) -> str:
        if isinstance(value, list):
            return "[" + ",".join(f"\n    {shown_whole(item)}" for item in value) + "\n  ]"
        return shown_whole(value)

    def shown_whole(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False).replace("</", "<\\/")

    data = nx.node_link_data(_finite(model), edges="edges")
    return "{\n" + ",\n".join(f'  "{key}": {shown(value)}' for key, value in data.items()) + "\n}\n"


def read_json(path: Path) -> Draft:
    content = read_bytes(path)
    with _parsing("JSON"):
        data = json.loads(content)
    if isinstance(data, dict) and "network_type" in data:
        return neat.draft(data)
    key = next((key for key in ("edges", "links") if isinstance(data, dict) and key in data), None)
    if key is None or "nodes" not in data:
        hint = 'a graph has "nodes" and "edges"; neat-python\'s export has a "network_type"'
        raise refusal("is neither a node-link graph nor a network of neat-python", hint)
    with _parsing("node-link JSON"):
        graph = nx.node_link_graph({**data, "multigraph": True}, directed=True, edges=key)
        graph.graph = dict(graph.graph)
    if unlisted := list(graph)[len(data["nodes"]) :]:
        raise refusal(f'an edge names {listed(unlisted)}, but "nodes" has no such id')
    return named_draft(graph, ("name",))


def _dot(value: Any) -> str:
    """Graphviz takes a name that starts with % for one of its own."""
    text = re.sub(r'[\\"]|^%', r"\\\g<0>", value) if isinstance(value, str) else json.dumps(value)
    return f'"{text}"'


def to_dot(model: Model) -> str:
    graph = _flat(model)
    _refuse_texts(filter(_NOT_IN_DOT.search, _texts(graph)), "DOT")

    def statement(subject: str, about: Attributes) -> str:
        return f"  {subject} [{', '.join(f'{key}={_dot(value)}' for key, value in about.items())}];\n"

    lines = [statement("graph", {"rankdir": "LR", **graph.graph})]
    lines += [statement(_dot(name), about) for name, about in graph.nodes(data=True)]
    lines += [statement(f"{_dot(a)} -> {_dot(b)}", about) for a, b, about in graph.edges(data=True)]
    return "".join(["digraph {\n", *lines, "}\n"])


def read_dot(path: Path) -> Draft:
    import pygraphviz

    content = read_text(path)
    try:
        dot = pygraphviz.AGraph(string=content)
        graph = _from_graphviz(dot)
    except (ValueError, TypeError, LookupError):  # of a syntax error, Graphviz itself prints the line
        hint = "check its brackets, quotes and arrows; a name must not be empty or start with %"
        raise refusal("is not valid DOT", hint) from None
    if dot.graph_attr.get("layout") == "nop2":
        raise refusal(
            "is a drawing, which holds no weights", "to write a network as DOT, use netspec convert"
        )
    return named_draft(graph, ("name",))


def _from_graphviz(dot: Any) -> Any:
    def text(value: Any) -> str:
        return re.sub(r"\\([\\%])", r"\1", str(value))

    def about(part: Any, keys: Iterable[str]) -> Attributes:
        return {key: text(value) for key in keys if (value := part.get(key)) and value != "\\N"}

    graph = nx.MultiDiGraph() if dot.is_directed() else nx.Graph()
    graph.graph.update(about(dot.graph_attr, ("name", "description", *GRAPH_TABLES)))
    node_keys = [key for key in dot.node_attr if key in (*node_attributes(), "name")]
    edge_keys = [key for key in dot.edge_attr if key in EDGE_ATTRIBUTES]
    for node in dot.nodes():
        graph.add_node(text(node), **about(node.attr, node_keys))
    graph.add_edges_from((text(edge[0]), text(edge[1]), about(edge.attr, edge_keys)) for edge in dot.edges())
    return graph


def to_tables(model: Model) -> dict[str, dict[str, list[Any]]]:
    """The edges, as an [edges] file has them, and the nodes in a table beside them.

    A table has no place for what is said of the whole graph, so that goes in the first node's row.
    """
    graph = _flat(model)
    next(iter(graph.nodes.values())).update(
        {key: graph.graph[key] for key in GRAPH_TABLES if key in graph.graph}
    )
    graph.graph.clear()
    _refuse_texts((text for text in _texts(graph) if spelled(text) != text or "\r" in text), "a table")

    def columns(rows: list[Attributes], first: tuple[str, ...]) -> dict[str, list[Any]]:
        keys = dict.fromkeys([*first, *(key for row in rows for key in row)])
        return {key: [guarded(row.get(key)) for row in rows] for key in keys}

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _GUARDED.match(cell) else cell

    edges = [{"source": a, "target": b, **about} for a, b, about in graph.edges(data=True)]
    nodes = [{"name": name, **about} for name, about in graph.nodes(data=True)]
    return {"": columns(edges, ("source", "target", "weight")), _NODES: columns(nodes, ("name",))}


def read_tables(path: Path) -> Draft:
    graph, beside = nx.MultiDiGraph(), path.with_stem(path.stem + _NODES)
    try:
        edges = read_table(path, expect=[*(name for pair in _ENDS for name in pair), "weight"])
        ends = next((pair for pair in _ENDS if all(map(edges.find, pair))), None)
        matrix = None if ends else read_table(path, row_names=True)
        if matrix is not None and not is_adjacency_matrix(matrix):
            hint = f"{LEARN_FROM_IT}; for edges, name two columns source and target, or use [edges] in a spec"
            raise refusal(f"is not a table of edges: its columns are {listed(edges.names)}", hint)
        if beside.exists():
            nodes = read_table(beside, expect=["name", "kind"])
            graph.add_nodes_from(_rows(nodes, ("name",), node_attributes() | GRAPH_TABLES))
            for about in graph.nodes.values():
                graph.graph |= {key: about[key] for key in GRAPH_TABLES if about.get(key)}
        if ends:
            graph.add_edges_from(_rows(edges, ends, EDGE_ATTRIBUTES))
        elif matrix is not None:
            _add_edges(graph, matrix_edges(matrix))
    except DataError as error:
        raise SpecError(*error.problems) from None
    draft, note = graphs.draft(graph), f"The nodes were read from {beside}."
    return replace(draft, files=(beside.resolve(),), notes=[note]) if beside.exists() else draft


def _add_edges(graph: Any, edges: EdgeList) -> None:
    graph.add_nodes_from(edges.names)
    ends = ([edges.names[at] for at in end.tolist()] for end in (edges.source, edges.target))
    graph.add_weighted_edges_from(zip(*ends, edges.weight.tolist(), strict=True))


def _rows(table: Table, names: tuple[str, ...], known: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """Each row's names, and then its attributes."""

    def cells(column: str) -> list[Any]:
        if known.get(column) is number:
            return [None if value != value else value for value in table.numbers([column])[0].tolist()]
        codes, words = table.words(column, markers=False)
        if column in names and (codes < 0).any():
            raise DataError(table.problem(int(codes.argmin()), column, "is empty", "give it a name"))
        texts = [*(word[1:] if _GUARDED.match(word) else word for word in words), None]
        return [texts[code] for code in codes.tolist()]

    table.require(names)
    keys = [key for key in known if table.find(key)]
    for row in zip(*map(cells, [*names, *keys]), strict=True):
        yield *row[: len(names)], dict(zip(keys, row[len(names) :], strict=True))
