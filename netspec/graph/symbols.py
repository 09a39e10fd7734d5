"""Every input and node by name, with groups expanded, numbered in the order in which they were declared."""

from typing import NamedTuple

import numpy as np

from netspec.errors import Key, Problem, SpecError, quoted, suggest
from netspec.graph.edgelist import EdgeList
from netspec.spec import limits
from netspec.spec.columns import Input, keeps_empty_numbers
from netspec.spec.names import ALL_INPUTS, looks_like_member, member, possible_groups
from netspec.spec.schema import Node, SizeByInputs, Spec

MAY_FOLLOW = "may follow"
"""The kind of a problem that an earlier mistake in the same entry can cause."""

_MOST_SUGGESTED = 30
_GROUP_KEYS = ("size", "members", "mask")


class Entry(NamedTuple):
    """An input or a node as the spec has it: one name, for one node or for a group."""

    name: str
    nodes: range
    labels: list[str] | None
    settings: Input | Node


class SymbolTable:
    def __init__(self, spec: Spec, edge_list: EdgeList | None, problems: list[Problem]) -> None:
        self.spec, self.problems = spec, problems
        self.names: list[str] = []
        self.settings: list[Input | Node] = []
        self.entries: list[Entry] = []
        self.spans: dict[str, range] = {}
        self.removed = {name for table in (spec.inputs, spec.nodes) for name in table if table[name] is None}
        for name in sorted(filter(looks_like_member, self.removed)):
            self.removed.remove(name)  # a member keeps its place in its group, and is marked dead
            if name in spec.inputs:
                hint = "remove the edges from it, or the word from its input"
                problems.append(
                    Problem(f"there is no input {quoted(name)} to remove", hint, ("inputs", name))
                )
        self.overlays: dict[str, Node] = {}
        self.dead: list[int] = []
        self.composites: dict[str, str] = {}
        """The spec's own activations that run as one op, by their plain names."""

        file_inputs, file_nodes = self._undeclared(edge_list)
        inputs = {name: entry for name, entry in spec.inputs.items() if entry}
        inputs |= dict.fromkeys(file_inputs, Input())
        self.exposures = self._exposures(inputs)
        """For each output that has one, the input that holds its exposure."""
        inputs |= {name: inputs.pop(name, Input()) for name in sorted(set(self.exposures.values()))}
        nodes = {name: entry for name, entry in spec.nodes.items() if entry and not looks_like_member(name)}
        nodes |= dict.fromkeys(file_nodes, Node())
        usual = self._default_sizes(list(nodes), edge_list)
        sizes = {name: self._size(name, node, usual[name]) for name, node in nodes.items()}
        self._labels = edge_list.labels if edge_list else {}
        self._refuse_too_many(sum(len(entry.labels or "1") for entry in inputs.values()), sizes)
        for name, entry in inputs.items():
            self._add("inputs", name, entry.labels, entry)
        self.inputs = len(self.names)
        self.all_inputs = range(self.inputs - len(set(self.exposures.values())))
        """What "inputs" stands for in `from`. Exposures come last, and are not among them."""
        for name, node in nodes.items():
            numbered = [str(at) for at in range(sizes[name] or 0)]
            self._add("nodes", name, node.members or numbered or None, node)
        for name, overlay in spec.nodes.items():
            if looks_like_member(name):
                self._overlay_member(name, overlay)
        if edge_list:
            self._refuse_unknown_members(edge_list)
        if edge_list and edge_list.locate:
            self._refuse_misspelt_removals(edge_list)

    def _undeclared(self, edge_list: EdgeList | None) -> tuple[list[str], list[str]]:
        """The edge file's other names: those that become inputs, and those that become nodes."""
        if edge_list is None:
            return [], []
        spec = self.spec
        entered = np.zeros(len(edge_list.names), bool)
        entered[edge_list.target] = True
        sources_are_inputs = spec.edge_setting("inputs") is not None
        inputs: list[str] = []
        nodes: list[str] = []
        for name, is_entered in zip(edge_list.names, entered.tolist(), strict=True):
            if name not in spec.inputs and name not in spec.nodes and not looks_like_member(name):
                (inputs if sources_are_inputs and not is_entered else nodes).append(name)
        return sorted(inputs), sorted(nodes)

    def _exposures(self, inputs: dict[str, Input]) -> dict[str, str]:
        """An input that reads the column is taken; else there is one more, named after the column."""
        found = {}
        for name, output in self.spec.outputs.items():
            if (column := output.exposure) is None:
                continue
            source = next((each for each, entry in inputs.items() if entry.column == column), column)
            entry, key = inputs.get(source, Input()), ("outputs", name, "exposure")
            if entry.labels or entry.words or keeps_empty_numbers(entry, self.spec.defaults.missing):
                message = f"the exposure {quoted(column)} must be one number in each row"
                hint = 'declare it under [inputs] as a number, with missing = "error" or "drop"'
                self.problems.append(Problem(message, hint, key))
            elif source in self.removed:
                self.problems.append(Problem(f"the exposure {quoted(column)} was removed", "keep it", key))
            else:
                found[name] = source
        return found

    def _default_sizes(self, names: list[str], edge_list: EdgeList | None) -> dict[str, int | None]:
        size = self.spec.defaults.size
        if not isinstance(size, SizeByInputs):
            return dict.fromkeys(names, size)
        below = (
            dict(zip(edge_list.names, edge_list.sources_below().tolist(), strict=True)) if edge_list else {}
        )
        return {name: size.of(below.get(name, 0)) for name in names}

    def _size(self, name: str, node: Node, usual: int | None) -> int | None:
        if node.members:
            return len(node.members)
        tables = [self.spec.outputs, *(stage.outputs or {} for stage in self.spec.train.stages)]
        if node.text is not None:
            return node.size
        return node.size or (None if any(name in outputs for outputs in tables) else usual)

    def _refuse_too_many(self, inputs: int, sizes: dict[str, int | None]) -> None:
        total = inputs + sum(size or 1 for size in sizes.values())
        if total > limits.NODES:
            largest = max(sizes, key=lambda name: sizes[name] or 1, default="")
            message = f"the network has {total:,} nodes, over the limit of {limits.NODES:,}"
            raise SpecError(Problem(message, "make the groups smaller", ("nodes", largest, "size")))

    def _add(self, table: str, name: str, labels: list[str] | None, settings: Input | Node) -> None:
        names = [name] if labels is None else [member(name, label) for label in labels]
        if name == ALL_INPUTS or looks_like_member(name) or not name.strip():
            hint = "rename it" + (f", and add column = {quoted(name)}" if table == "inputs" else "")
            rule = '"inputs", an empty name and names that end in [...] are reserved'
            self.problems.append(Problem(f"{quoted(name)} cannot be a name: {rule}", hint, (table, name)))
        elif name in self.spans or any(each in self.spans for each in names):
            self.problems.append(
                Problem(f"the name {quoted(name)} is used twice", "rename one", (table, name))
            )
        if settings.label is None and name in self._labels:
            settings = settings.model_copy(update={"label": self._labels[name]})
        first = len(self.names)
        self.spans[name] = range(first, first + len(names))
        if labels is not None:
            self.spans.update((each, range(at, at + 1)) for at, each in enumerate(names, first))
        if isinstance(settings, Input) and settings.sequence:
            count = len(settings.letters)
            for at, place in enumerate(settings.places):
                self.spans[member(name, place)] = self.spans[name][at * count : (at + 1) * count]
        self.entries.append(Entry(name, self.spans[name], labels, settings))
        self.names += names
        self.settings += [settings] * len(names)

    def _overlay_member(self, name: str, overlay: Node | None) -> None:
        key = ("nodes", name)
        span = self.find(name, key, f"there is no group member {quoted(name)} to overlay")
        if span is None:
            return
        group = self.settings[span.start]
        if not isinstance(group, Node):
            self.problems.append(
                Problem(f"{quoted(name)} is an input, not a node", "change it under [inputs]", key)
            )
        elif overlay is None:
            self.dead.append(span.start)
        else:
            changes = {field: getattr(overlay, field) for field in overlay.model_fields_set - {"sources"}}
            if overlay.text is not None:
                changes = {"formula": None, "rule": None, "conditions": {}, "combine": None} | changes
            node = group.model_copy(update=changes)
            for field in changes.keys() & _GROUP_KEYS:
                message = f"{field} belongs to the whole group, not to {quoted(name)}"
                self.problems.append(Problem(message, "move it to the group", (*key, field)))
            if (self.activation(group) == "softmax") != (self.activation(node) == "softmax") or (
                self.activation(group) == "softmax" and node.combine != group.combine
            ):
                message = f"{quoted(name)} cannot differ from its group here: softmax is over a whole group"
                self.problems.append(Problem(message, "set it on the group", (*key, "activation")))
            self.settings[span.start], self.overlays[name] = node, overlay

    def _refuse_unknown_members(self, edge_list: EdgeList) -> None:
        for code, name in enumerate(edge_list.names):
            if name not in self.spans and not self.is_removed(name):
                message = f"{quoted(name)} ends in [...], which is reserved for members of declared groups"
                hint = "rename it, or declare the group"
                self.problems.append(edge_list.problem_with_name(code, message, hint))

    def _refuse_misspelt_removals(self, edge_list: EdgeList) -> None:
        named = {source for node in self.spec.nodes.values() if node for source in node.sources}
        for name in sorted(self.removed.difference(edge_list.names, named, self.spans, self.spec.outputs)):
            key = ("inputs" if name in self.spec.inputs else "nodes", name)
            # An overlay's `false` has by now replaced any declaration, so only a near miss is surely a mistake.
            if (hint := suggest(name, self.spans)).endswith("?"):
                self.problems.append(Problem(f"there is no {quoted(name)} to remove", hint, key))

    def activation(self, node: Node) -> str:
        if node.rule is not None:
            return "sigmoid" if node.soft else "indicator"
        name = node.activation or (self.spec.defaults.activation if node.formula is None else "linear")
        return self.composites.get(name, name)

    def is_removed(self, name: str) -> bool:
        return name in self.removed or any(group in self.removed for group in possible_groups(name))

    def find(self, name: str, key: Key, otherwise: str) -> range | None:
        """The nodes that a name stands for. If it is unknown, the problem `otherwise` is noted."""
        span = self.spans.get(name)
        if span is None and not self.is_removed(name):
            hint = suggest(name, self.spans) if len(self.problems) < _MOST_SUGGESTED else ""
            self.problems.append(Problem(otherwise, hint, key))
        return span
