"""The rows of a difference between two specs, and how those of a group's members become one.

`groups` maps the name of each member of a group made by `size` to the name of its group.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import hypot, sqrt
from typing import NamedTuple

_ORDER = ["removed", "added", "flipped", "changed", "set", "unset"]


class Change(NamedTuple):
    kind: str
    """One of "weight", "bias", "threshold", "parameter" and "empty"; or an op's own parameter, such as "width"."""
    source: str | None
    target: str
    a: float
    """NaN where it is unset or absent."""
    b: float
    status: str
    """One of "added", "removed", "flipped", "changed", "set" and "unset"."""
    numbers: int = 1
    """How many of a group's numbers this stands for. Where they differ, `a` and `b` are root mean squares."""


class Push(NamedTuple):
    """A number that sits on a bound, while the training rows would take it further."""

    kind: str
    source: str | None
    target: str
    bound: str
    """As the spec might say it: 'sign = "-"', "min = 1" or "max = 2"."""
    slope: float
    """How fast the summed loss would fall, for each unit past the bound."""


def _place(row: Change | Push, groups: Mapping[str, str]) -> tuple[str, str | None, str]:
    return row.kind, row.source and groups.get(row.source, row.source), groups.get(row.target, row.target)


def pooled_changes(
    changes: Sequence[Change], effects: Sequence[float], groups: Mapping[str, str]
) -> list[Change]:
    """By status, and then by effect. A lone change in a group keeps its member's name."""
    alike = defaultdict(list)
    for change, effect in zip(changes, effects, strict=True):
        status = "changed" if change.status == "flipped" else change.status
        alike[_place(change, groups), status].append((change, effect))
    ranked = []
    for (place, status), found in alike.items():
        a, b = _typical([each.a for each, _ in found]), _typical([each.b for each, _ in found])
        change = Change(*place, a, b, status, len(found)) if len(found) > 1 else found[0][0]
        ranked.append((change, hypot(*(effect for _, effect in found))))
    ranked.sort(key=lambda entry: (_ORDER.index(entry[0].status), -entry[1]))
    return [change for change, _ in ranked]


def _typical(numbers: list[float]) -> float:
    return numbers[0] if len(set(numbers)) == 1 else hypot(*numbers) / sqrt(len(numbers))


def pooled_pushes(pushes: Sequence[Push], groups: Mapping[str, str]) -> list[Push]:
    """The hardest first. The slopes of members that sit on the same bound are added."""
    alike = defaultdict(list)
    for push in pushes:
        alike[_place(push, groups), push.bound].append(push)
    pooled = [
        Push(*place, bound, sum(push.slope for push in found)) if len(found) > 1 else found[0]
        for (place, bound), found in alike.items()
    ]
    return sorted(pooled, key=lambda push: -push.slope)


def pooled_nodes(nodes: Mapping[str, str], groups: Mapping[str, str]) -> dict[str, str]:
    """What happened to every member of a group is said once, of the group."""
    sizes = Counter(groups.values())
    alike = Counter((groups.get(name), fate) for name, fate in nodes.items())
    return {
        groups[name] if name in groups and alike[groups[name], fate] == sizes[groups[name]] else name: fate
        for name, fate in nodes.items()
    }
