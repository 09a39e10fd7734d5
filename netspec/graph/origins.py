"""Which of the user's nodes each generated node stands for."""

from collections.abc import Mapping
from typing import NamedTuple

from netspec.graph.graph import NamedPlan

AVERAGING = 0
"""The `copy` of a node that only helps to average the others."""


class Origin(NamedTuple):
    name: str
    copy: int
    """In an average of several starts: from 1, the best start."""


def copy_name(name: str, mark: str, copy: int) -> str:
    """Of an input's, node's or group's copy."""
    return f"{name}{mark}{copy or 'mean'}"


def origins(graph: NamedPlan, copies: Mapping[str, int]) -> dict[str, Origin]:
    """Of the copies that [trained] records, by the names of their nodes. The first of a hidden node has no mark."""
    found: dict[str, Origin] = {}
    for mark, count in copies.items():
        for name in graph.entries:
            for copy in range(min(count, len(graph.entries)) + 1):
                marked = copy_name(name, mark, copy)
                for node in graph.nodes(marked).tolist():
                    plain = name + graph.names[node].removeprefix(marked)
                    earlier = found.get(plain, Origin(plain, 1))  # an average may be averaged again
                    found[graph.names[node]] = Origin(earlier.name, earlier.copy * copy)
    return found
