"""Nodes that are clamped at a value."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

import numpy as np

from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.graph.graph import Graph


def held_nodes(graph: Graph, hold: Mapping[str, Any]) -> dict[int, float]:
    """From names to nodes. A group is held whole."""
    held: dict[int, float] = {}
    for name, value in hold.items():
        if not len(nodes := graph.nodes(name)):
            hint = suggest(str(name), graph.symbols.spans)
            raise NetspecError(Problem(f"there is no node {quoted(name)} to hold", hint))
        if getattr(graph.settings(nodes[0]), "words", None):
            raise NetspecError(Problem(f"{quoted(name)} is an input of words", "give it as NAME=VALUE"))
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = np.nan
        if not isfinite(number):
            message = f"{quoted(name)} cannot be held at {quoted(value)}"
            raise NetspecError(Problem(message, "give a number, such as 0 or 0.5"))
        held |= dict.fromkeys(nodes.tolist(), number)
    return held
