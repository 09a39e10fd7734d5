"""Declared connections, expanded to single edges. Nodes are numbered as in the symbol table.

Three layers declare edges: the edge file, the nodes, and overlays on members of groups. A later layer may
refine or remove an edge; within one layer, naming an edge twice is an error.
"""

from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.errors import MOST_REPORTED, Key, Problem, SpecError, quoted
from netspec.graph.edgelist import EdgeList
from netspec.graph.symbols import MAY_FOLLOW, SymbolTable
from netspec.spec import limits
from netspec.spec.names import ALL_INPUTS, matching_order
from netspec.spec.schema import Node
from netspec.spec.values import Weight, is_one_to_one

_FILE, _NODES, _MEMBERS = range(3)


class Connection(NamedTuple):
    """One entry of a `from`. Its edges run target by target."""

    key: Key
    parameter: Weight | None
    sources: range
    targets: range
    pairs: bool
    layer: int


def partners(symbols: SymbolTable, source: str, target: str) -> list[int]:
    """For each member of `target`, the position of its partner in `source`, a group of the same size."""

    def labels(group: str) -> list[str]:
        if group != ALL_INPUTS:
            return [name[len(group) + 1 : -1] for name in (symbols.names[at] for at in symbols.spans[group])]
        inputs = [entry for entry in symbols.entries if entry.nodes.start in symbols.all_inputs]
        return [label for entry in inputs for label in entry.labels or [entry.name]]

    return matching_order(labels(source), labels(target))


class Connections:
    """`source` and `target` list each edge once. `edge` maps every declared edge to it, or to -1 if removed."""

    def __init__(self, symbols: SymbolTable, edge_list: EdgeList | None, document: dict[str, Any]) -> None:
        self.symbols, self.edge_list = symbols, edge_list
        self.connections: list[Connection] = []
        nodes = len(symbols.names)
        self.replaced_below = np.zeros(nodes, np.int8)  # a list in `from` replaces the layers below it
        declared = [(entry.name, entry.settings, _NODES) for entry in symbols.entries]
        declared += [(name, node, _MEMBERS) for name, node in symbols.overlays.items()]
        for name, node, layer in declared:
            if layer == _MEMBERS and isinstance(node, Node) and node.text is not None:
                self.replaced_below[symbols.spans[name].start] = layer
            if isinstance(node, Node) and "sources" in node.model_fields_set:
                is_list = not isinstance(document["nodes"][name]["from"], dict)
                self._declare(name, node, layer, is_list)

        spans = np.concatenate([self._file_spans(), self._connection_spans()], axis=1)
        first_source, sources, first_target, targets, pairs, layer = spans
        counts = np.where(pairs, targets, sources * targets)
        self._refuse_too_many(counts)
        self.file_rows = len(counts) - len(self.connections)
        self.offsets = np.concatenate([[0], np.cumsum(counts)])
        self.origin = origin = np.repeat(np.arange(len(counts)), counts)
        row, column = np.divmod(np.arange(len(origin)) - self.offsets[origin], sources[origin])
        source = first_source[origin] + column
        target = first_target[origin] + np.where(pairs[origin], column, row)
        for at, connection in enumerate(self.connections, self.file_rows):
            if connection.pairs and connection.parameter and connection.parameter.connect == "pairs":
                order = partners(symbols, str(connection.key[3]), str(connection.key[1]))
                source[self.offsets[at] : self.offsets[at + 1]] = connection.sources.start + np.array(order)

        removals = np.array(
            [False] * self.file_rows + [connection.parameter is None for connection in self.connections], bool
        )
        self.edge, unique = self._resolve(source, target, layer[origin], removals[origin])
        self.target, self.source = np.divmod(unique, max(nodes, 1))

    def _declare(self, name: str, node: Node, layer: int, is_list: bool) -> None:
        symbols, targets = self.symbols, self.symbols.spans[name]
        if is_list:
            self.replaced_below[targets.start : targets.stop] = layer
        for source, parameter in node.sources.items():
            key = ("nodes", name, "from", source)
            missing = f"node {quoted(name)} takes input from {quoted(source)}, which does not exist"
            sources = symbols.all_inputs if source == ALL_INPUTS else symbols.find(source, key, missing)
            connect = parameter and parameter.connect
            pairs = is_one_to_one(connect)
            if sources and pairs and len(sources) != len(targets):
                message = (
                    f"connect = {quoted(connect)} needs groups of one size, but {quoted(source)} has"
                    f" {len(sources)} and {quoted(name)} has {len(targets)}"
                )
                symbols.problems.append(
                    Problem(message, "match the sizes", (*key, "connect"), kind=MAY_FOLLOW)
                )
                pairs = False
            if sources:
                self.connections.append(Connection(key, parameter, sources, targets, pairs, layer))

    def _connection_spans(self) -> Ints:
        spans = [
            (w.sources.start, len(w.sources), w.targets.start, len(w.targets), w.pairs, w.layer)
            for w in self.connections
        ]
        return np.array(spans, np.int64).reshape(-1, 6).T

    def _file_spans(self) -> Ints:
        if self.edge_list is None:
            return np.zeros((6, 0), np.int64)
        spans = [self.symbols.spans.get(name, range(0)) for name in self.edge_list.names]
        first, size = np.array([(span.start, len(span)) for span in spans], np.int64).reshape(-1, 2).T
        source, target = self.edge_list.source, self.edge_list.target
        none = np.zeros(len(source), np.int64)
        return np.stack([first[source], size[source], first[target], size[target], none, none + _FILE])

    def _refuse_too_many(self, counts: Ints) -> None:
        total = counts.sum(dtype=float)
        if total > limits.EDGES:
            largest = int(np.argmax(counts)) - (len(counts) - len(self.connections))
            message = f"the network has {total:,.0f} edges, over the limit of {limits.EDGES:,}"
            key = self.connections[largest].key if largest >= 0 else ("edges",)
            raise SpecError(Problem(message, "make the groups smaller", key))

    def _resolve(self, source: Ints, target: Ints, layer: Ints, removal: Bools) -> tuple[Ints, Ints]:
        nodes = len(self.symbols.names)
        dead = np.zeros(nodes, bool)
        dead[self.symbols.dead] = True
        live = np.flatnonzero(~dead[source] & ~dead[target] & (layer >= self.replaced_below[target]))
        keys = target[live] * nodes + source[live]
        # Sorted so, each edge's last declaration is the one that holds: of its topmost layer, and there a removal.
        ranks = keys * 6 + layer[live] * 2 + removal[live]
        order = np.argsort(ranks, kind="stable")
        live, keys, ranks = live[order], keys[order], ranks[order]

        repeats = live[1:][(ranks[1:] == ranks[:-1]) & ~removal[live[1:]]]
        self._report(repeats, source, target, "is given more than once", "keep one")
        hint = "if the file's columns are the wrong way round, swap source and target in [edges]"
        self._report(
            live[target[live] < self.symbols.inputs][:3], source, target, "leads into an input", hint
        )

        is_last = np.append(keys[1:] != keys[:-1], True)[: len(keys)]
        kept = ~removal[live[is_last]] & (target[live[is_last]] >= self.symbols.inputs)
        number = np.where(kept, np.cumsum(kept) - 1, -1)
        edge = np.full(len(source), -1)
        edge[live] = number[np.cumsum(is_last) - is_last]
        return edge, keys[is_last][kept]

    def _report(self, declared: Ints, source: Ints, target: Ints, fault: str, hint: str) -> None:
        names = self.symbols.names
        _, once = np.unique(self.origin[declared], return_index=True)
        for at in declared[once][:MOST_REPORTED]:
            message = f"the edge from {quoted(names[source[at]])} to {quoted(names[target[at]])} {fault}"
            self.symbols.problems.append(self.problem(int(at), message, hint))

    def problem(self, declared: int, message: str, hint: str) -> Problem:
        """A problem at the place where an edge was declared."""
        origin = int(self.origin[declared])
        if self.edge_list is not None and origin < self.file_rows:
            return self.edge_list.problem(origin, message, hint)
        return Problem(message, hint, self.connections[origin - self.file_rows].key)

    def rewire(self, kept: Bools, generated: Ints) -> None:
        """Keep only some of the edges, and add others, [edge, source and target], which no declaration covers."""
        self.edge = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.edge]
        self.source = np.concatenate([self.source[kept], generated[:, 0]])
        self.target = np.concatenate([self.target[kept], generated[:, 1]])

    def edges_of(self, connection: int) -> Ints:
        at = self.file_rows + connection
        return self.edge[self.offsets[at] : self.offsets[at + 1]]
