"""Reading a spec's document that has not been checked, where anything may stand in place of a table."""

from typing import Any

import networkx as nx

from netspec.errors import NetspecError, Problem
from netspec.spec.formula import FormulaError, Term, parse
from netspec.spec.names import ALL_INPUTS, looks_like_member, possible_groups
from netspec.spec.overlay import entries
from netspec.spec.text import Document
from netspec.spec.values import as_table, is_number


def refusal(message: str, hint: str = "") -> NetspecError:
    return NetspecError(Problem(message, hint))


def part(document: Any, *key: str) -> Document:
    for name in key:
        document = entries(document).get(name)
    return entries(document)


def written_edge(document: Document, source: str, target: str) -> Document:
    """What the document says of an edge, also through the groups that its ends belong to."""
    found: Document = {}
    for node in (*possible_groups(target), target):
        sources = part(document, "nodes", node, "from")
        is_input = any(name in part(document, "inputs") for name in (*possible_groups(source), source))
        for name in (*[ALL_INPUTS] * is_input, *possible_groups(source), source):
            found |= as_table(sources.get(name, {}))
    return found


def written_bias(document: Document, name: str) -> tuple[str, Document]:
    """Whether a node has a "bias" or a "threshold", and what the document says of it."""
    field, stated = "bias", Document()
    for node in (part(document, "nodes", each) for each in (*possible_groups(name), name)):
        for key in node.keys() & {"bias", "threshold"}:
            field, stated = key, stated | as_table(node[key])
    return field, stated


def written_text(document: Document, name: str) -> Document | None:
    """A node's formula or rule: its `field` and `text`, and the `owner` under which it is written."""
    for owner in (name, *possible_groups(name)):
        for field in ("formula", "rule"):
            if isinstance(text := part(document, "nodes", owner).get(field), str):
                return {"owner": owner, "field": field, "text": text}
    return None


def declared_as(document: Document, parameter: str) -> str:
    """The key under [parameters] of a named parameter, or of the group that it is a member of."""
    declared = part(document, "parameters")
    return next((name for name in (parameter, *possible_groups(parameter)) if name in declared), parameter)


def terms_in(document: Document, name: str) -> list[Term]:
    """Every part of a node's formula or rule, if it can be read."""
    stated = written_text(document, name)
    try:
        return list(parse(stated["text"]).walk()) if stated else []
    except FormulaError:
        return []


def names_in(document: Document, name: str) -> Document:
    """The names in a node's formula or rule, as a table of sources."""
    terms = terms_in(document, name)
    return {used: {} for t in terms if t.op == "name" for used in (t.value, *possible_groups(t.value))}


def sketch(document: Document) -> nx.DiGraph:
    """The names and edges of a document that does not compile. A group is one node."""
    graph, outputs = nx.DiGraph(), part(document, "outputs")
    for table in ("inputs", "nodes"):
        for name, entry in part(document, table).items():
            if entry is not False and name not in graph and not looks_like_member(name):
                kind = "input" if table == "inputs" else "output" if name in outputs else "hidden"
                graph.add_node(name, kind=kind)
    inputs = [name for name, kind in graph.nodes(data="kind") if kind == "input"]
    for target in [name for name, kind in graph.nodes(data="kind") if kind != "input"]:
        stated = part(document, "nodes", target, "from")
        for name, parameter in (names_in(document, target) | stated).items():
            value = as_table(parameter).get("value")
            for source in inputs if name == ALL_INPUTS else [name]:
                if parameter is not False and source in graph:
                    graph.add_edge(source, target, **({"weight": value} if is_number(value) else {}))
                    graph.edges[source, target].update({} if name in stated else {"role": "formula"})
    return graph
