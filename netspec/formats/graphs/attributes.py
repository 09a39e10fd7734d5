"""The attributes of nodes and edges that netspec knows, read in their own types."""

import json
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any

from netspec.errors import quoted
from netspec.formats.draft import refusal
from netspec.model.interchange import Attributes
from netspec.ops.parameters import node_parameters
from netspec.spec.source import plain
from netspec.spec.text import Document

DRAWN = ("label", "note", "cluster")
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_TRUTHS |= {"1.0": True, "0.0": False}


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
    **dict.fromkeys(("min", "max", "pull", "toward", "hand"), number),
    "fixed": _truth,
    "sign": str,
    "tie": str,
}
GRAPH_TABLES = dict.fromkeys(("trained", "train"), _structure)
EDGE_ATTRIBUTES = {"weight": number, **_HOLDS, "role": str}
_NODE_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(
        ("kind", "group", "activation", "combine", "column", "scale", "missing", "unit", "loss"), str
    ),
    **dict.fromkeys(("center", "spread", "fill", "cutoff", "importance"), number),
    **dict.fromkeys(("levels", "codes", "range", "missing_codes"), _structure),
    **dict.fromkeys(("positive", "negative", "class_weights"), _structure),
    **dict.fromkeys(("one_hot", "has_bias"), _truth),
    **dict.fromkeys(DRAWN, str),
}


def node_attributes() -> dict[str, Callable[[Any], Any]]:
    held = {f"{name}_{key}": read for name in node_parameters() for key, read in _HOLDS.items()}
    return _NODE_ATTRIBUTES | dict.fromkeys(node_parameters(), number) | held


def typed(about: Mapping[str, Any], known: Mapping[str, Callable[[Any], Any]], owner: Any) -> Attributes:
    """Other attributes belong to other tools. `owner`, for messages, is a node's words or an edge's ends."""
    found = {}
    for key, value in about.items():
        if key == "width" and about.get("combine") != "distance":  # elsewhere, it is that of the node's box
            continue
        if key != "weight" and known.get(key) is number and str(value).lower() == "nan":  # igraph's "none"
            continue
        if key == "bias" and str(value).lower() == "false":
            found["has_bias"] = False
        elif key in known and value is not None and not (isinstance(value, str) and not value):
            try:
                found[key] = known[key](value)
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                where = owner if isinstance(owner, str) else edge_name(*owner)
                message = f"{where} has {key} {quoted(str(value)[:60])}"
                raise refusal(message, f"it must be {_WANTED[known[key]]}") from None
    return found


def edge_name(source: Any, target: Any) -> str:
    return f"the edge from {quoted(source)} to {quoted(target)}"


def as_parameter(about: Attributes, value: str, prefix: str) -> Document:
    """The spec's table for the attribute `value`, and those with `prefix` that hold it."""
    parameter = {"value": about[value]} if value in about else {}
    if len(about) > len(parameter):
        parameter |= {key: about[prefix + key] for key in _HOLDS if prefix + key in about}
        # As a sign, a bound of 0 is no hand number, and so does not rule out scaling.
        for bound, sign in (("min", "+"), ("max", "-")):
            if parameter.get(bound) == 0 and "sign" not in parameter:
                parameter = {key: v for key, v in parameter.items() if key != bound} | {"sign": sign}
    return parameter
