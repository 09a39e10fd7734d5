"""The attributes of nodes and edges that netspec knows, read in their own types."""

import json
from collections.abc import Callable, Mapping
from math import inf, isfinite
from typing import Any

import tomli

from netspec.errors import quoted
from netspec.formats.draft import refusal
from netspec.model.interchange import Attributes
from netspec.ops.parameters import node_parameters
from netspec.spec.source import plain
from netspec.spec.text import Document
from netspec.spec.values import short_form

DRAWN = ("label", "note", "cluster")
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_TRUTHS |= {"1.0": True, "0.0": False}


def number(value: Any) -> float:
    if not isfinite(found := float(value)):
        raise ValueError
    return found


def _is_number(value: Any) -> bool:
    try:
        return isfinite(float(value))
    except (TypeError, ValueError):
        return False


def _truth(value: Any) -> bool:
    return _TRUTHS[str(value).lower()]


def _structure(value: Any) -> Any:
    """Files that hold only text have lists and tables as JSON, or as a spec has them."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return plain(value)
    try:
        return json.loads(value)
    except ValueError:
        return tomli.loads(f"value = {value}")["value"]


def _table(value: Any) -> Any:
    if not isinstance(table := _structure(value), dict):
        raise ValueError
    return table


def _heights(value: Any) -> Any:
    return found if isinstance(found := _structure(value), list) else number(found)


def _points(value: Any) -> Any:
    """JSON has no infinity, so the start of a first band may be the text "-inf"."""
    if not isinstance(points := _structure(value), list):
        raise ValueError
    return [[-inf if x == "-inf" else x, height] for x, height in points]


def _curve(value: Any) -> Any:
    if isinstance(found := _structure(value), list):
        return _points(found)
    if str(found).lower() in ("true", "false", "yes", "no"):
        return _truth(found)
    return int(segments) if (segments := number(found)).is_integer() else segments


_WANTED: dict[Callable[[Any], Any], str] = {
    number: "a finite number",
    _truth: "true or false",
    _structure: 'a list such as ["a", "b"]',
    _table: 'a table such as {"a": 1}',
    _heights: "a number, or a list of numbers",
    _points: "a list of pairs, such as [[0, 1.5], [40, 0.2]]",
    _curve: "true, a number of segments, or a list of pairs such as [[0, 1.5], [40, 0.2]]",
}
_CONSTRAINTS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("min", "max", "pull", "toward", "hand"), number),
    "fixed": _truth,
    "sign": str,
    "tie": str,
}
GRAPH_TABLES = dict.fromkeys(("trained", "train"), _structure)
GRAPH_TABLES |= dict.fromkeys(("parameters", "activations", "loops"), _table)
_SHAPES: dict[str, Callable[[Any], Any]] = {
    "curve": _curve,
    "bands": _points,
    "knots": _structure,
    "fill": number,
}
EDGE_ATTRIBUTES = {"weight": number, **_CONSTRAINTS, "role": str, **_SHAPES}
EDGE_ATTRIBUTES |= {"hand_heights": _heights, "toward_heights": _heights, "has_empty": _truth}
EDGE_ATTRIBUTES |= {"empty": number, **{f"empty_{key}": read for key, read in _CONSTRAINTS.items()}}
TEXTS = ("formula", "rule")
_NODE_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(
        ("kind", "group", "activation", "combine", "column", "scale", "missing", "unit", "loss"), str
    ),
    **dict.fromkeys(("center", "spread", "fill", "cutoff", "importance", "dropout"), number),
    **dict.fromkeys(("levels", "codes", "range", "missing_codes", "positions"), _structure),
    **dict.fromkeys(("sequence", "start", "exposure"), str),
    **dict.fromkeys(("positive", "negative", "class_weights"), _structure),
    **dict.fromkeys(("one_hot", "has_bias", "soft"), _truth),
    **dict.fromkeys(TEXTS, str),
    "conditions": _table,
    **dict.fromkeys(DRAWN, str),
}


def node_attributes() -> dict[str, Callable[[Any], Any]]:
    held = {f"{name}_{key}": read for name in node_parameters() for key, read in _CONSTRAINTS.items()}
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
        elif key == "empty" and key in known and str(value).lower() == "false":
            found["has_empty"] = False
        elif key == "fill" and not isinstance(owner, str) and not _is_number(value):  # a colour
            continue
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


def as_weight(about: Attributes) -> Document:
    """The spec's table for an edge. A curve takes the place of the weight, which some tools give to every edge."""
    table = as_parameter(about, "weight", "") | {key: about[key] for key in _SHAPES if key in about}
    if table.get("curve") or "bands" in table:
        table = {key: about[key] for key in (*_SHAPES, *_CONSTRAINTS) if key in about}
        table |= {key: about[f"{key}_heights"] for key in ("hand", "toward") if f"{key}_heights" in about}
    if empty := as_parameter(about, "empty", "empty_"):
        table["empty"] = short_form(empty)
    return table | ({} if about.get("has_empty", True) else {"empty": False})


def as_parameter(about: Attributes, value: str, prefix: str) -> Document:
    """The spec's table for the attribute `value`, with the constraints whose names start with `prefix`."""
    parameter = {"value": about[value]} if value in about else {}
    if len(about) > len(parameter):
        parameter |= {key: about[prefix + key] for key in _CONSTRAINTS if prefix + key in about}
        # As a sign, a bound of 0 is no hand number, and so does not rule out scaling.
        for bound, sign in (("min", "+"), ("max", "-")):
            if parameter.get(bound) == 0 and "sign" not in parameter:
                parameter = {key: v for key, v in parameter.items() if key != bound} | {"sign": sign}
    return parameter
