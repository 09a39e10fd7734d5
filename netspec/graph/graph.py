"""A compiled spec: the plan and parameters, and the names that go with them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import Key, Problem, quoted
from netspec.graph.declarations import Declarations
from netspec.graph.edgelist import Attributes
from netspec.graph.lowering.records import Lowered
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.graph.symbols import Entry, SymbolTable
from netspec.spec.columns import Input
from netspec.spec.schema import Node

_MOST_DECLARATIONS = 3


@dataclass(frozen=True, eq=False)
class NamedPlan:
    """The plan with its names. Nodes are numbered as in the plan."""

    plan: Plan
    symbols: SymbolTable
    number: Ints
    """The plan's number for each of the symbol table's nodes; -1 if it was removed."""
    lowered: Lowered

    @cached_property
    def declared_order(self) -> Ints:
        """The user's inputs and nodes."""
        nodes = self.number[self.number >= 0]
        return np.asarray(nodes[~self.is_generated[nodes]])

    @cached_property
    def owner(self) -> Ints:
        """[nodes]: the user's node or input that each is a part of. One that the user wrote is its own."""
        if not self.lowered.owner:
            return np.arange(self.plan.nodes)
        return np.asarray(self.number[np.array(self.lowered.owner)[self._declared_at]])

    @cached_property
    def is_generated(self) -> Bools:
        """[nodes]"""
        return np.asarray(self.owner != np.arange(self.plan.nodes))

    @cached_property
    def sum_of(self) -> Ints:
        """[nodes]: the node that has each one's declared edges and its bias: itself, but for [activations]."""
        sums = np.arange(self.plan.nodes)
        sums[self.number[list(self.lowered.sums)]] = self.number[list(self.lowered.sums.values())]
        return sums

    def find_weights(self, source: Ints, target: Ints) -> Ints:
        """The plain weight between each pair of the user's nodes, or -1 where there is none."""
        plan = self.plan
        if not self.lowered.owner:
            return plan.find_edges(source, target)
        keys, edges = self._weight_keys
        wanted = np.asarray(target, np.int64) * plan.nodes + source
        at = keys.searchsorted(wanted)
        return np.where(keys[at] == wanted, edges[at], -1)

    @cached_property
    def weight_edges(self) -> Ints:
        """The plan's edges that are the user's plain weights. Their ends are the `owner`s of the plan's."""
        generated = self.plan.find_edges(*self.number[self.lowered.edges()].T)
        return np.delete(np.arange(self.plan.edges), generated)

    @property
    def node_count(self) -> int:
        """Of the user's inputs and nodes."""
        return len(self.declared_order)

    @cached_property
    def edge_count(self) -> int:
        """Of the user's edges. A curve is one, and so is each source that a formula names."""
        return len(np.unique(self.crossings[1])) if self.lowered.owner else self.plan.edges

    @cached_property
    def crossings(self) -> tuple[Ints, Ints]:
        """The plan's edges from one of the user's nodes into another, or a step later into itself.

        With each, the first between the same two nodes.
        """
        source, target = (self.owner[end].astype(np.int64) for end in (self.plan.source, self.plan.target))
        states = self.plan.states
        edges = np.flatnonzero(
            (source != target) | ((self.plan.source >= states.start) & (self.plan.source < states.stop))
        )
        keys = (target * self.plan.nodes + source)[edges]
        _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        return edges, edges[first][pair]

    @cached_property
    def _weight_keys(self) -> tuple[Ints, Ints]:
        plan, edges = self.plan, self.weight_edges
        keys = self.owner[plan.target[edges]] * plan.nodes + self.owner[plan.source[edges]]
        return np.append(np.sort(keys), plan.nodes**2), np.append(edges[np.argsort(keys)], -1)

    @cached_property
    def _declared_at(self) -> list[int]:
        back = np.empty(self.plan.nodes, int)
        back[self.number[self.number >= 0]] = np.flatnonzero(self.number >= 0)
        return list(back.tolist())

    @cached_property
    def names(self) -> list[str]:
        return [self.symbols.names[at] for at in self._declared_at]

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.names) if name in self.symbols.spans}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.name: entry for entry in self.symbols.entries}

    @cached_property
    def _entry_of(self) -> list[Entry]:
        return [entry for entry in self.symbols.entries for _ in entry.nodes]

    def entry(self, node: int) -> Entry:
        """The input, node or group that a node comes from."""
        return self._entry_of[self._declared_at[int(self.owner[node])]]

    def label(self, node: int) -> str | None:
        """What a member is called within its group."""
        entry = self.entry(node)
        return entry.labels[self._declared_at[self.owner[node]] - entry.nodes.start] if entry.labels else None

    def settings(self, node: int) -> Input | Node:
        return self.symbols.settings[self._declared_at[node]]

    def key(self, node: int) -> Key:
        """Where a node is declared."""
        name, spec = self.entry(node).name, self.symbols.spec
        return (
            ("inputs", name) if name in spec.inputs else ("nodes", name) if name in spec.nodes else ("edges",)
        )

    def nodes(self, name: str) -> Ints:
        """The nodes that a name stands for, in declared order; none if it is unknown."""
        span = self.symbols.spans.get(name, range(0))
        nodes = self.number[span.start : span.stop]
        return nodes[nodes >= 0]

    def describe(self, param: int) -> str:
        for numbers in self.lowered.numbers:
            if param in numbers.params:
                return numbers.description
        plan, node = self.plan, quoted(self.names[self.owner[self.plan.owner[param]]])
        if param < plan.edges:
            return f"the weight from {quoted(self.names[self.owner[plan.source[param]]])} to {node}"
        return f"the {self.key_of(param)} of {node}"

    def key_of(self, param: int) -> str:
        """The name of its segment; or "threshold" for a bias that the user writes as one."""
        name = self.plan.segment_of(param)
        return "threshold" if name == "bias" and self.has_threshold(self.plan.owner[param]) else name

    def has_threshold(self, node: int) -> bool:
        """Whether the user writes this node's bias as a threshold."""
        node = int(self.owner[node])
        settings = self.symbols.overlays.get(self.names[node])
        if settings is None or not settings.model_fields_set & {"bias", "threshold"}:
            return getattr(self.settings(node), "threshold", None) is not None
        return settings.threshold is not None

    def upstream(self, nodes: Iterable[int], through: Bools | None = None) -> Bools:
        """[nodes]: the given nodes, and all that their values depend on `through` some edges; by default, all."""
        plan = self.plan
        reached = np.zeros(plan.nodes, bool)
        reached[list(nodes)] = True
        while True:
            for block in reversed(plan.blocks):
                members = slice(block.first, block.last)
                if block.is_softmax and reached[members].any():
                    reached[members] = True
                    reached[plan.mask[members][plan.mask[members] >= 0]] = True
                edges = plan.edges_of(block)
                is_read = reached[plan.target[edges]] & (True if through is None else through[edges])
                reached[plan.source[edges][is_read]] = True
            if not plan.loops or reached[earlier := plan.loops.feeds[reached[plan.states]]].all():
                return reached
            reached[earlier] = True

    def downstream(self, nodes: Ints) -> Bools:
        """[node, given node]: whether the one is the other, or its value depends on it."""
        plan, reads = self.plan, self.plan.adjacency().T.tocsr()
        below = np.zeros((plan.nodes, len(nodes)), np.float32)
        below[nodes, np.arange(len(nodes))] = 1
        while True:
            for block in plan.blocks:
                members = slice(block.first, block.last)
                reached = below[members] + reads[members] @ below > 0
                below[members] = reached.any(axis=0) if block.is_softmax else reached
            if not plan.loops or (below[plan.states] >= below[plan.loops.feeds]).all():
                return below > 0


@dataclass(frozen=True, eq=False)
class Graph(NamedPlan):
    declarations: Declarations
    parameters: Parameters
    given: Floats
    """[size]: the hand or trained value of each parameter, else NaN."""
    hand: Floats
    """[size]: the value that a person gave each parameter, also if training has moved it since; else NaN."""
    from_file: Bools
    """[edges]: whether the edge list has this edge."""
    listed: Attributes
    """What the edge list says of each edge, beside its weight."""

    def complete(self, given: Floats) -> Floats:
        """The values to run with: given ones, else defaults. An unset weight is NaN."""
        default = np.clip(self.declarations.default, self.parameters.lower, self.parameters.upper)
        self.parameters.apply_ties(default)
        return np.where(np.isnan(given), default, given)

    def param_problems(self, params: Ints, fault: str, hint: str) -> Iterator[Problem]:
        """One problem for each declaration among the parameters; if those are many, one for all."""
        _, first, counts = np.unique(self.declarations.said_by[params], return_index=True, return_counts=True)
        if len(first) > _MOST_DECLARATIONS:
            first, counts = first[:1], counts.sum(keepdims=True)
        for param, count in zip(params[first].tolist(), counts.tolist(), strict=True):
            more = f" (and {count - 1:,} more like it)" if count > 1 else ""
            yield Problem(
                f"{self.describe(param)} {fault}{more}", hint, param_key(self, self.declarations, param)
            )


def param_key(named: NamedPlan, declarations: Declarations, param: int) -> Key:
    if declarations.said_by[param] >= 0:
        return declarations.declared[int(declarations.said_by[param])].key
    return ("edges",) if param < named.plan.edges else named.key(int(named.plan.owner[param]))
