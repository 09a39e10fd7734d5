"""From a networkx graph to a network. `netspec.interchange` writes the attributes that are read here."""

import json
from collections.abc import Callable, Iterable, Mapping
from math import isfinite
from typing import Any

import networkx as nx

from netspec.errors import listed, quoted, suggest
from netspec.formats.draft import Draft, Edge, free_name, refusal, short
from netspec.interchange import Attributes
from netspec.network import Network
from netspec.spec.names import member, possible_groups
from netspec.spec.source import plain
from netspec.spec.text import Document

_KINDS = ("input", "hidden", "output")
_DRAWN = ("label", "note", "cluster")
_OUTPUT_KEYS = ("column", "positive", "cutoff", "loss", "importance", "class_weights")
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def number(value: Any) -> float:
    if not isfinite(found := float(value)):
        raise ValueError
    return found


def _truth(value: Any) -> bool:
    return _TRUTHS[str(value).lower()]


def _structure(value: Any) -> Any:
    """Files that hold only text have lists and tables as JSON."""
    return json.loads(value) if isinstance(value, str) and value.startswith(("[", "{")) else plain(value)


_WANTED: dict[Callable[[Any], Any], str] = {
    number: "a finite number",
    _truth: "true or false",
    _structure: 'a list such as ["a", "b"]',
}
_HOLDS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("min", "max", "pull", "toward"), number),
    "fixed": _truth,
    "sign": str,
    "tie": str,
}
EDGE_ATTRIBUTES = {"weight": number, **_HOLDS, "role": str}
NODE_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("kind", "group", "activation", "combine", "column", "scale", "missing", "loss"), str),
    **dict.fromkeys(
        ("bias", "threshold", "width", "center", "spread", "fill", "cutoff", "importance"), number
    ),
    **dict.fromkeys(("levels", "codes", "range", "positive", "class_weights"), _structure),
    **dict.fromkeys(("one_hot", "has_bias"), _truth),
    **{f"{name}_{key}": read for name in ("bias", "threshold", "width") for key, read in _HOLDS.items()},
    **dict.fromkeys(_DRAWN, str),
}


def from_networkx(
    graph: Any,
    *,
    inputs: Iterable[Any] | None = None,
    outputs: Iterable[Any] | None = None,
    activation: str = "sigmoid",
) -> Network:
    """A network from a directed graph, whose edges may have a `weight`.

    Unless `inputs`, `outputs` or a node's `kind` say otherwise, nodes that no edge enters are inputs, and
    nodes that no edge leaves are outputs. `activation` is for nodes that name none.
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
    nodes = {
        key: _read(about, NODE_ATTRIBUTES, f"node {quoted(key)}") for key, about in graph.nodes(data=True)
    }
    _settle_kinds(graph, nodes, {"input": inputs, "output": outputs})
    names = _names(nodes, activation)
    named = {names[key]: about for key, about in nodes.items()}
    edges, masks = _edges(graph, names, named)
    entries: dict[str, dict[str, Attributes]] = {}
    for name, about in named.items():
        entries.setdefault(about.get("group", name), {})[name] = about

    document: Document = {
        key: str(graph.graph[key]) for key in ("name", "description") if graph.graph.get(key)
    }
    document |= {"defaults": {"activation": activation}} if activation != "sigmoid" else {}
    document |= {"inputs": {}, "nodes": {}, "outputs": {}}
    for name, members in entries.items():
        if len({about["kind"] == "input" for about in members.values()}) > 1:
            raise refusal(f"group {quoted(name)} has both inputs and nodes", "give them different groups")
        if _first(members)["kind"] == "input":
            document["inputs"][name] = _input(name, members)
            continue
        if name in members:
            document["nodes"][name] = _node(members[name], ())
        else:
            document["nodes"] |= _group(name, members, *_masked(name, members, masks, entries, named))
        document["outputs"] |= _outputs(name, members, activation)
    if stray := [name for name in masks if "group" not in named[name]]:
        raise refusal(f"a mask leads into {listed(stray)}, but only members of a softmax group take one")
    return Draft(document, edges)


def _read(about: Mapping[str, Any], known: Mapping[str, Callable[[Any], Any]], owner: Any) -> Attributes:
    """The attributes that netspec knows, in their own types. Others belong to other tools."""
    found = {}
    for key, value in about.items():
        if key == "bias" and str(value).lower() == "false":
            found["has_bias"] = False
        elif key in known and value is not None and not (isinstance(value, str) and not value):
            try:
                found[key] = known[key](value)
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                where = owner if isinstance(owner, str) else _edge(*owner)
                message = f"{where} has {key} {quoted(str(value)[:60])}"
                raise refusal(message, f"it must be {_WANTED[known[key]]}") from None
    return found


def _edge(source: Any, target: Any) -> str:
    return f"the edge from {quoted(source)} to {quoted(target)}"


def _settle_kinds(graph: Any, nodes: dict[Any, Attributes], stated: dict[str, Iterable[Any] | None]) -> None:
    for key, about in nodes.items():
        # Tools that give every node a bias give their inputs 0.
        is_source = not (graph.pred[key] or about.get("bias") or about.get("threshold"))
        kind = about.setdefault("kind", "input" if is_source else "hidden" if graph.succ[key] else "output")
        if kind not in _KINDS:
            raise refusal(f"node {quoted(key)} has kind {quoted(kind)}", suggest(kind, _KINDS))
        if stated.get(kind) is not None:
            about["kind"] = "hidden"
    for kind, keys in stated.items():
        for key in [keys] if isinstance(keys, str) else () if keys is None else keys:
            if key not in nodes:
                raise refusal(
                    f"the {kind} {quoted(key)} is not in the graph", suggest(str(key), map(str, nodes))
                )
            nodes[key]["kind"] = kind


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


def _edges(
    graph: Any, names: dict[Any, str], nodes: dict[str, Attributes]
) -> tuple[list[Edge], dict[str, str]]:
    """The weighted edges, and each masked node's switch."""
    edges, masks, seen = [], {}, set()
    for *ends, stated in graph.edges(data=True):
        source, target = pair = names[ends[0]], names[ends[1]]
        about = _read(stated, EDGE_ATTRIBUTES, pair)
        if pair in seen:
            raise refusal(f"{_edge(*pair)} is given more than once", "keep one")
        seen.add(pair)
        if nodes[target]["kind"] == "input":
            raise refusal(f"{_edge(*pair)} leads into an input", "remove it, or change the node's kind")
        if about.get("role") in ("mask", "weight and mask"):
            if target in masks:
                raise refusal(f"node {quoted(target)} has two masks", "keep one")
            masks[target] = source
        if about.get("role") != "mask" or "weight" in about:
            parameter = _parameter(about, "weight", "")
            is_unit = nodes[target].get("combine") in ("product", "min", "max")
            edges.append(
                (source, target, {} if is_unit and parameter == {"value": 1, "fixed": True} else parameter)
            )
    return edges, masks


def _parameter(about: Attributes, value: str, prefix: str) -> Document:
    parameter = {"value": about[value]} if value in about else {}
    if len(about) > len(parameter):
        parameter |= {key: about[prefix + key] for key in _HOLDS if prefix + key in about}
        # As a sign, a bound of 0 is no hand number, and so does not rule out scaling.
        for bound, sign in (("min", "+"), ("max", "-")):
            if parameter.get(bound) == 0 and "sign" not in parameter:
                parameter = {key: v for key, v in parameter.items() if key != bound} | {"sign": sign}
    return parameter


def _first(members: dict[str, Attributes]) -> Attributes:
    return next(iter(members.values()))


def _labels(group: str, members: Iterable[str]) -> list[str]:
    return [name[len(group) + 1 : -1] for name in members]


def _shared(name: str, members: dict[str, Attributes], keys: Iterable[str]) -> Document:
    """The attributes that a spec has once for a whole group."""
    found: Document = {}
    for key in keys:
        values = [about[key] for about in members.values() if key in about]
        if any(value != values[0] for value in values):
            raise refusal(f"the members of {quoted(name)} differ in {key}", "give them all the same")
        found |= {key: values[0]} if values else {}
    return found


def _each(members: dict[str, Attributes], key: str, default: float | None) -> Any:
    values = [about.get(key, default) for about in members.values()]
    return values[0] if len(set(values)) == 1 else values


def _scale(name: str, members: dict[str, Attributes]) -> Document:
    if any("center" in about or "spread" in about for about in members.values()):
        return {"scale": {"center": _each(members, "center", 0.0), "spread": _each(members, "spread", 1.0)}}
    return _shared(name, members, ["scale"])


def _input(name: str, members: dict[str, Attributes]) -> Document:
    first = _first(members)
    entry = _shared(name, members, ("column", "levels", "range", "missing")) | _scale(name, members)
    entry |= {key: first[key] for key in _DRAWN if key in first}
    if name not in members:
        labels = entry["categories" if first.get("one_hot") else "columns"] = _labels(name, members)
        if "label" in entry:
            entry["label"] = entry["label"].removesuffix(f"[{labels[0]}]")
    if "codes" in first:
        levels, codes = entry.get("levels"), first["codes"]
        if not (isinstance(levels, list) and isinstance(codes, list) and len(levels) == len(codes)):
            raise refusal(f"input {quoted(name)} needs as many codes as levels")
        entry["levels"] = dict(zip(map(str, levels), codes, strict=True))
    if any("fill" in about for about in members.values()):
        entry["missing"] = _each(members, "fill", None)
    return entry


def _node(about: Attributes, inherited: Iterable[str]) -> Document:
    node = {
        key: about[key] for key in ("activation", "combine", *_DRAWN) if key in about and key not in inherited
    }
    if node.get("combine") == "sum" and "group" not in about:
        del node["combine"]
    for key in ("bias", "threshold", "width"):
        if parameter := _parameter(about, key, f"{key}_"):
            node[key] = short(parameter)
    if "has_bias" in about and node.keys().isdisjoint(("bias", "threshold")):
        node["bias"] = {} if about["has_bias"] else False
    return node


def _masked(
    name: str,
    members: dict[str, Attributes],
    masks: dict[str, str],
    entries: dict[str, dict[str, Attributes]],
    nodes: dict[str, Attributes],
) -> tuple[list[str], str | None]:
    """A group's labels and its mask. A spec pairs them by position, so a spare switch gets a stand-in."""
    labels = _labels(name, members)
    switches = {masks.get(each): label for each, label in zip(members, labels, strict=True)}
    groups = {switch and nodes[switch].get("group", "") for switch in switches}
    if groups == {None}:
        return labels, None
    mask = groups.pop()
    if groups or not mask or len(switches) < len(members):
        hint = "each member needs a mask edge from its own member of one group"
        raise refusal(f"the masks of {quoted(name)} do not pair up", hint)
    return [switches.get(switch) or free_name(switch, labels) for switch in entries[mask]], mask


def _group(name: str, members: dict[str, Attributes], labels: list[str], mask: str | None) -> Document:
    """The group's entry, and an overlay for each member that has anything of its own."""
    first = _first(members)
    keys = [key for key in ("activation", "combine", "note", "cluster") if key in first]
    shared = {
        key: first[key] for key in keys if all(about.get(key) == first[key] for about in members.values())
    }
    group: Document = (
        {"size": len(labels)} if labels == list(map(str, range(len(labels)))) else {"members": labels}
    )
    group |= {key: value for key, value in shared.items() if (key, value) != ("combine", "sum")}
    overlays = {each: overlay for each, about in members.items() if (overlay := _node(about, shared))}
    spare = {member(name, label): False for label in labels if member(name, label) not in members}
    return {name: group | ({"mask": mask} if mask else {}), **overlays, **spare}


def _outputs(name: str, members: dict[str, Attributes], activation: str) -> Document:
    """A group is one output if all its members are alike in that; a softmax always is."""
    chosen = {each: about for each, about in members.items() if about["kind"] == "output"}
    parts = {each: _shared(each, {each: about}, _OUTPUT_KEYS) for each, about in chosen.items()}
    if chosen and _first(members).get("activation", activation) == "softmax":
        return {name: _shared(name, chosen, _OUTPUT_KEYS)}
    scales = {about.get("scale") for about in chosen.values()}
    is_alike = len(scales) == 1 and all(
        part == _first(parts) and "column" not in part for part in parts.values()
    )
    if len(chosen) == len(members) and (is_alike or len(members) == 1):
        return {name: _first(parts) | _scale(name, members)}
    return {each: part | _scale(each, {each: chosen[each]}) for each, part in parts.items()}
