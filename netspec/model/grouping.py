"""A network as its author speaks of it: a group made by `size` is one thing, and so is the link between two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.model.model import Model
from netspec.spec.schema import Node


class Links(NamedTuple):
    """The distinct pairs of groups that some edges join."""

    source: Ints
    target: Ints
    of: Ints
    """[edge]: its link."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """The user's inputs and nodes as groups, in declared order.

    Hidden members that are only numbered share a group. Any other input or node, such as a class, is a group of one.
    """

    names: list[str]
    labels: list[str]
    """What to show: the `label`, or else the name."""
    members: list[list[int]]
    is_numbered: Bools
    """[group]: whether it was made by `size`."""
    is_hidden: Bools
    of: Ints
    """[nodes]: the group of each node of the plan."""

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def numbered(self) -> dict[str, list[int]]:
        """The members of each group that was made by `size`."""
        return {self.names[at]: self.members[at] for at in np.flatnonzero(self.is_numbered)}

    def label(self, name: str) -> str:
        """Any other name stands for itself."""
        return self.labels[self.index[name]] if name in self.index else name

    @cached_property
    def labelled(self) -> dict[str, str]:
        """Name to label, for those that have one."""
        return {name: label for name, label in zip(self.names, self.labels, strict=True) if name != label}

    def total(self, by_node: Floats) -> Floats:
        """[node, ...] to [group, ...]: the sum over each group's members."""
        return np.asarray(self._membership @ by_node)

    @cached_property
    def _membership(self) -> Any:
        nodes = np.concatenate(self.members)
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(nodes)), (self.of[nodes], nodes)), (len(self.names), len(self.of)))

    def links(self, source: Ints, target: Ints) -> Links:
        """Of the edges between these nodes of the plan."""
        count = len(self.names)
        keys, link = np.unique(
            self.of[target].astype(np.int64) * count + self.of[source], return_inverse=True
        )
        return Links(keys % count, keys // count, link)


def grouping(model: Model, *, members: bool = False) -> Grouping:
    """With `members`, every node is a group of one."""
    graph, scored = model.graph, set(model.encoding.scored)
    numbered = {
        name
        for name, span, labels, settings in (() if members else graph.symbols.entries)
        if labels and isinstance(settings, Node) and not settings.members
        if scored.isdisjoint(graph.nodes(name).tolist())
        if all(graph.symbols.settings[at].label == settings.label for at in span)
    }
    nodes: dict[str, list[int]] = {}
    labels: dict[str, str] = {}
    for node in graph.declared_order.tolist():
        entry, label = graph.entry(node), graph.settings(node).label
        name = entry.name if entry.name in numbered else graph.names[node]
        if label and name != entry.name and label == entry.settings.label:
            label = f"{label}[{graph.label(node)}]"
        nodes.setdefault(name, []).append(node)
        labels[name] = label or name
    of = np.zeros(graph.plan.nodes, int)
    for at, group in enumerate(nodes.values()):
        of[group] = at
    return Grouping(
        list(nodes),
        list(labels.values()),
        list(nodes.values()),
        np.array([name in numbered for name in nodes], bool),
        np.array([first >= graph.plan.inputs and first not in scored for first, *_ in nodes.values()], bool),
        of[graph.owner],
    )
