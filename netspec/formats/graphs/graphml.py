"""GraphML as the standard defines it, reduced to the flat form that networkx reads in full."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from netspec.errors import listed
from netspec.formats.draft import refusal

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"


def parse(content: bytes) -> Any:
    """Every attribute is text. Nested graphs are merged into the outer one, less the nodes that held them."""
    root = ElementTree.fromstring(content)
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_NAMESPACE}}}")
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise refusal(f"holds {len(graphs)} graphs", "save the one network in a file of its own")
    parts = list(_parts(graphs[0]))
    _refuse_edges_of_containers(parts)
    parts = [part for part in parts if not _is_container(part)]
    _apply_keys(root.findall("key"), parts)
    graphs[0][:] = [*graphs[0].findall("data"), *parts]
    graphs[0].set("edgedefault", "directed")
    root.set("xmlns", _NAMESPACE)
    return nx.parse_graphml(ElementTree.tostring(root), force_multigraph=True)


def _is_container(part: Element) -> bool:
    return part.tag == "node" and part.find("graph") is not None


def _parts(graph: Element) -> Iterator[Element]:
    """The nodes and edges at every depth."""
    usual = "true" if graph.get("edgedefault") == "directed" else "false"
    for part in graph:
        if part.tag == "edge" and part.get("directed", usual) not in ("true", "1"):
            raise refusal(
                "a network needs a directed graph", "give each edge a direction, from source to target"
            )
        if part.tag in ("node", "edge", "hyperedge"):
            yield part
            for inner in part.findall("graph"):
                yield from _parts(inner)


def _refuse_edges_of_containers(parts: list[Element]) -> None:
    ends = {part.get(end) for part in parts for end in ("source", "target")}
    if joined := [str(part.get("id")) for part in parts if _is_container(part) and part.get("id") in ends]:
        raise refusal(f"an edge joins the group {listed(joined)}", "join it to the nodes in the group")


def _apply_keys(keys: list[Element], parts: list[Element]) -> None:
    """Give each part the defaults that it does not override. A key that has no `for` is for all."""
    defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
    for key in keys:
        # Types are no help here: Cytoscape gives a node's key and an edge's key one id, whatever their types.
        key.set("attr.type", "string")
        key.set("attr.name", key.get("attr.name") or key.attrib["id"])
        for default in key.findall("default"):
            key.remove(default)
            for kind, values in defaults.items():
                if default.text and key.get("for", "all") in ("all", kind):
                    values[key.attrib["id"]] = default.text
    for part in parts:
        stated = {data.get("key") for data in part.findall("data")}
        for key_id, text in defaults.get(part.tag, {}).items():
            if key_id not in stated:
                ElementTree.SubElement(part, "data", key=key_id).text = text
