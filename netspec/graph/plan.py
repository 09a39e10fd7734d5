"""The compiled shape of a network. It holds no names and no weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Bools, Floats, Ints
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.registry import OpParameter


class Block(NamedTuple):
    """Nodes first..last-1, which share a level and their ops. A softmax group is a block of its own."""

    first: int
    last: int
    level: int
    combiner: str
    activation: str

    @property
    def is_softmax(self) -> bool:
        return ACTIVATIONS[self.activation].normalised

    @property
    def op_parameters(self) -> tuple[OpParameter | None, OpParameter | None]:
        """Of its combiner, and of its activation."""
        return COMBINERS[self.combiner].parameter, ACTIVATIONS[self.activation].parameter


class Loops(NamedTuple):
    """The first block is the state, and computes where it starts. The other blocks are one step, and are repeated."""

    feeds: Ints  # [state]: the node whose value each node of the state takes after a step
    steps: int
    tolerance: float


class Dropout(NamedTuple):
    rate: Floats  # [nodes]
    key: Ints  # [nodes]: those with one key are dropped together


class Lookups(NamedTuple):
    """Edges from sparse inputs that are not among the nodes, sorted by source. Only the engine's own plans have any."""

    start: Ints  # [sparse inputs + 1], into `target`
    target: Ints


@dataclass(frozen=True, eq=False)
class Plan:
    """Nodes are numbered in running order, inputs first. Edges are sorted by target, then source.

    A network's numbers are one flat vector of `size` parameters, in named `segments`: "weight" has one for each edge.
    "bias" has one for each node, as has the segment of each parameter that one of its ops declares. The weights of
    any `lookups` come last.
    """

    inputs: int
    blocks: tuple[Block, ...]
    source: Ints  # [edges]
    target: Ints  # [edges]
    mask: Ints  # [nodes]: the node that switches this softmax member on, or -1
    loops: Loops | None = None
    dropout: Dropout | None = None
    lookups: Lookups | None = None

    @property
    def nodes(self) -> int:
        return len(self.mask)

    @property
    def edges(self) -> int:
        return len(self.source)

    @property
    def states(self) -> slice:
        """The nodes that hold the values of the step before."""
        return slice(self.inputs, self.inputs + (len(self.loops.feeds) if self.loops else 0))

    @cached_property
    def links(self) -> tuple[Ints, Ints]:
        """The source and the target of each way that a value travels: edges, then masks, then steps."""
        masked, states = np.flatnonzero(self.mask >= 0), np.arange(self.nodes)[self.states]
        feeds = self.loops.feeds if self.loops else states
        return (
            np.concatenate([self.source, self.mask[masked], feeds]),
            np.concatenate([self.target, masked, states]),
        )

    @cached_property
    def fed_back(self) -> Ints:
        """The nodes whose values the next step reads."""
        if not self.loops:
            return np.zeros(0, int)
        return np.asarray(self.loops.feeds[np.isin(np.arange(self.nodes)[self.states], self.links[0])])

    def adjacency(self) -> Any:
        """The `links` as a sparse matrix, [source, target]."""
        from scipy.sparse import csr_array

        return csr_array(
            (np.ones(len(self.links[0]), np.float32), self.links), shape=(self.nodes, self.nodes)
        )

    @cached_property
    def component(self) -> Ints:
        """[nodes]: a number that the nodes of one strongly connected component share."""
        from scipy.sparse.csgraph import connected_components

        return np.asarray(connected_components(self.adjacency(), connection="strong")[1])

    def on_loops(self) -> Bools:
        """[size]: the weights of the edges that lie on a cycle."""
        found = np.zeros(self.size, bool)
        if self.loops:
            found[: self.edges] = self.component[self.source] == self.component[self.target]
        return found

    @property
    def depth(self) -> int:
        return self.blocks[-1].level if self.blocks else 0

    @cached_property
    def op_parameters(self) -> dict[str, OpParameter]:
        declared = (p for block in self.blocks for p in block.op_parameters if p)
        return {parameter.name: parameter for parameter in sorted(declared)}

    @cached_property
    def segments(self) -> dict[str, slice]:
        starts = enumerate(["bias", *self.op_parameters])
        per_node = {
            name: slice(self.edges + k * self.nodes, self.edges + (k + 1) * self.nodes) for k, name in starts
        }
        end = self.edges + len(per_node) * self.nodes
        last = {"lookup": slice(end, end + len(self.lookups.target))} if self.lookups else {}
        return {"weight": slice(0, self.edges), **per_node, **last}

    @property
    def size(self) -> int:
        return int(next(reversed(self.segments.values())).stop)

    def index(self, segment: str, nodes: Any) -> Any:
        """Where the parameters of one or more nodes are in the flat vector."""
        return self.segments[segment].start + nodes

    def index_of(self, parameter: OpParameter | None, nodes: Any) -> Any:
        """As `index`. An op with no parameter ignores the number that it is given, so the bias serves."""
        return self.index(parameter.name if parameter else "bias", nodes)

    def segment_of(self, param: int) -> str:
        return next(name for name, segment in self.segments.items() if param < segment.stop)

    def in_segment(self, name: str) -> Bools:
        """[size]"""
        inside = np.zeros(self.size, bool)
        inside[self.segments.get(name, slice(0))] = True
        return inside

    @cached_property
    def start(self) -> Ints:
        """[nodes + 1]: node n's edges are start[n]..start[n + 1]-1."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.target, minlength=self.nodes))])

    @cached_property
    def bounds(self) -> Ints:
        """Where the inputs and each block begin, and where the last ends."""
        return np.array([0, self.inputs, *(block.last for block in self.blocks)])

    @cached_property
    def owner(self) -> Ints:
        """[size]: the node that each parameter belongs to."""
        of_nodes = np.tile(np.arange(self.nodes), 1 + len(self.op_parameters))
        return np.concatenate([self.target, of_nodes, *([self.lookups.target] if self.lookups else [])])

    def block_of(self, node: int) -> Block:
        return self.blocks[int(self.bounds.searchsorted(node, side="right")) - 2]

    def per_node(self, of_inputs: Any, of_blocks: list[Any]) -> NDArray[Any]:
        """[nodes]: one value for the inputs and one for each block, spread over their nodes."""
        return np.repeat([of_inputs, *of_blocks], [last - first for first, last in pairwise(self.bounds)])

    def combines(self, combiner: str) -> Bools:
        """[nodes]: whether a node has this combiner. An input has none."""
        return self.per_node(False, [block.combiner == combiner for block in self.blocks])

    def is_sum(self) -> Bools:
        return self.combines("sum")

    def edges_of(self, block: Block) -> slice:
        return slice(self.start[block.first], self.start[block.last])

    def any_per_node(self, marked: Bools) -> Bools:
        """[nodes]: whether any of a node's parameters is `marked`, which may cover only the weights."""
        return np.bincount(self.owner[: len(marked)][marked], minlength=self.nodes) > 0

    def reached_from(self, marked: Bools) -> Bools:
        """[nodes]: the `marked` nodes, and all whose values depend on them within one step."""
        reached = marked.copy()
        for block in self.blocks:
            edges, members = self.edges_of(block), slice(block.first, block.last)
            reached[self.target[edges][reached[self.source[edges]]]] = True
            if block.is_softmax:
                masks = self.mask[members]
                reached[members] = reached[members].any() or reached[masks[masks >= 0]].any()
        return reached

    def find_edges(self, source: Ints, target: Ints) -> Ints:
        """The number of each edge, or -1 where there is none."""
        wanted = np.asarray(target, np.int64) * self.nodes + source
        at = self._edge_keys.searchsorted(wanted)
        return np.where(self._edge_keys[at] == wanted, at, -1)

    @cached_property
    def _edge_keys(self) -> Ints:
        return np.append(self.target.astype(np.int64) * self.nodes + self.source, self.nodes**2)
