"""From each node's attributes to a spec's [inputs], [nodes] and [outputs], which speak of whole groups."""

from collections.abc import Iterable
from typing import Any

from netspec.errors import listed, quoted
from netspec.formats.draft import free_name, refusal
from netspec.formats.graphs.attributes import DRAWN, TEXTS, as_parameter
from netspec.model.interchange import Attributes
from netspec.ops.parameters import node_parameters
from netspec.spec.columns import EMPTY_WORD
from netspec.spec.names import matching_order, member
from netspec.spec.outputs import Output
from netspec.spec.text import Document
from netspec.spec.values import short_form

Members = dict[str, Attributes]

_INPUT_KEYS = ("column", "levels", "range", "missing", "missing_codes", "unit", "sequence", "positions")
_OUTPUT_KEYS = [key for key in Output.model_fields if key != "scale"]


def spec_tables(named: Members, masks: dict[str, str], activation: str) -> Document:
    """`masks` has each masked node's switch, and `activation` is that of a node that names none."""
    entries: dict[str, Members] = {}
    for name, about in named.items():
        entries.setdefault(about.get("group", name), {})[name] = about
    document: Document = {"inputs": {}, "nodes": {}, "outputs": {}}
    for name, members in entries.items():
        if len({about["kind"] == "input" for about in members.values()}) > 1:
            raise refusal(f"group {quoted(name)} has both inputs and nodes", "give them different groups")
        if _first(members)["kind"] == "input":
            document["inputs"][name] = _input(name, members)
            continue
        if name in members:
            document["nodes"][name] = _node(members[name], ())
        else:
            labels, mask = _masked(name, members, masks, entries, named)
            if mask and not _pairs_up(name, labels, mask, list(entries[mask]), masks):
                # A spec would pair these by name, so the switches pass through a group with the members' names.
                copy = {"from": {mask: {"value": 1, "fixed": True, "connect": "positions"}}, "bias": False}
                mask = free_name(f"{name}_mask", [*entries, *document["nodes"]])
                document["nodes"][mask] = {**copy, "members": labels, "activation": "linear"}
            document["nodes"] |= _group(name, members, labels, mask)
        document["outputs"] |= _outputs(name, members, activation)
    if stray := [name for name in masks if "group" not in named[name]]:
        raise refusal(f"a mask leads into {listed(stray)}, but only members of a softmax group take one")
    return document


def _first(members: Members) -> Attributes:
    return next(iter(members.values()))


def _labels(group: str, members: Iterable[str]) -> list[str]:
    return [name[len(group) + 1 : -1] for name in members]


def _shared(name: str, members: Members, keys: Iterable[str]) -> Document:
    """The attributes that a spec has once for a whole group."""
    found: Document = {}
    for key in keys:
        values = [about[key] for about in members.values() if key in about]
        if any(value != values[0] for value in values):
            raise refusal(f"the members of {quoted(name)} differ in {key}", "give them all the same")
        found |= {key: values[0]} if values else {}
    return found


def _each(members: Members, key: str, default: float | None) -> Any:
    values = [about.get(key, default) for about in members.values()]
    return values[0] if len(set(values)) == 1 else values


def _scale(name: str, members: Members) -> Document:
    if any("center" in about or "spread" in about for about in members.values()):
        return {"scale": {"center": _each(members, "center", 0.0), "spread": _each(members, "spread", 1.0)}}
    return _shared(name, members, ["scale"])


def _input(name: str, members: Members) -> Document:
    first = _first(members)
    entry = _shared(name, members, _INPUT_KEYS) | _scale(name, members)
    entry |= {key: first[key] for key in (*DRAWN, "dropout") if key in first}
    if "label" in entry and name not in members:
        entry["label"] = entry["label"].removesuffix(f"[{_labels(name, members)[0]}]")
    if name not in members and "sequence" not in entry:
        labels = entry["categories" if first.get("one_hot") else "columns"] = _labels(name, members)
        if first.get("one_hot") and entry.get("missing") == "own" and labels[1:] and labels[-1] == EMPTY_WORD:
            labels.pop()  # `missing` adds it again
    if "codes" in first:
        levels, codes = entry.get("levels"), first["codes"]
        if not (isinstance(levels, list) and isinstance(codes, list) and len(levels) == len(codes)):
            raise refusal(f"input {quoted(name)} needs as many codes as levels")
        entry["levels"] = dict(zip(map(str, levels), codes, strict=True))
    if any("fill" in about for about in members.values()):
        entry["missing"] = _each(members, "fill", None)
    return entry


def _node(about: Attributes, inherited: Iterable[str]) -> Document:
    keys = ("activation", "combine", *TEXTS, "soft", "conditions", "start", "dropout", *DRAWN)
    node = {key: about[key] for key in keys if key in about and key not in inherited}
    if not node.get("soft", True):
        del node["soft"]
    if node.get("combine") == "sum" and "group" not in about:
        del node["combine"]
    for key in node_parameters():
        if parameter := as_parameter(about, key, f"{key}_"):
            node[key] = short_form(parameter)
    if "has_bias" in about and node.keys().isdisjoint(("bias", "threshold")):
        node["bias"] = {} if about["has_bias"] else False
    return node


def _masked(
    name: str,
    members: Members,
    masks: dict[str, str],
    entries: dict[str, Members],
    nodes: Members,
) -> tuple[list[str], str | None]:
    """A group's labels and its mask. Unless they pair up as they are, they take the switches' order and number."""
    labels = _labels(name, members)
    switches = {masks.get(each): label for each, label in zip(members, labels, strict=True)}
    groups = {switch and nodes[switch].get("group", "") for switch in switches}
    if groups == {None}:
        return labels, None
    mask = groups.pop()
    if groups or not mask or len(switches) < len(members):
        hint = "each member needs a mask edge from its own member of one group"
        raise refusal(f"the masks of {quoted(name)} do not pair up", hint)
    if _pairs_up(name, labels, mask, list(entries[mask]), masks):
        return labels, mask
    return [switches.get(switch) or free_name(switch, labels) for switch in entries[mask]], mask


def _pairs_up(name: str, labels: list[str], mask: str, switches: list[str], masks: dict[str, str]) -> bool:
    """Whether a spec with these members and this mask gives each member the switch that it has in the graph."""
    order = matching_order(_labels(mask, switches), labels)
    return len(labels) == len(switches) and all(
        masks.get(member(name, label), switches[at]) == switches[at]
        for label, at in zip(labels, order, strict=True)
    )


def _group(name: str, members: Members, labels: list[str], mask: str | None) -> Document:
    """The group's entry, and an overlay for each member that has anything of its own."""
    first = _first(members)
    keys = [
        key
        for key in ("activation", "combine", *TEXTS, "soft", "start", "dropout", "note", "cluster")
        if key in first
    ]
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


def _outputs(name: str, members: Members, activation: str) -> Document:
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
