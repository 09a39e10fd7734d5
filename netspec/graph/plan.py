"""The compiled shape of a network. It holds no names and no weights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Bools, Ints
from netspec.ops.combiners import COMBINERS


class Block(NamedTuple):
    """Nodes first..last-1, which share a level and their ops. A softmax group is a block of its own."""

    first: int
    last: int
    level: int
    combiner: str
    activation: str


@dataclass(frozen=True, eq=False)
class Plan:
    """Nodes are numbered in running order, inputs first. Edges are sorted by target, then source.

    A network's numbers live in one vector of `size` parameters: a weight for each edge, a bias for each node,
    and then, if any combiner has one, a width for each node.
    """

    inputs: int
    blocks: tuple[Block, ...]
    source: Ints  # [edges]
    target: Ints  # [edges]
    mask: Ints  # [nodes]: the node that switches this softmax member on, or -1

    @property
    def nodes(self) -> int:
        return len(self.mask)

    @property
    def edges(self) -> int:
        return len(self.source)

    @property
    def depth(self) -> int:
        return self.blocks[-1].level if self.blocks else 0

    @property
    def bias_at(self) -> int:
        return self.edges

    @property
    def width_at(self) -> int:
        return self.edges + self.nodes

    @cached_property
    def size(self) -> int:
        combiners = {block.combiner for block in self.blocks}
        return self.width_at + (self.nodes if any(COMBINERS[name].has_width for name in combiners) else 0)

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
        nodes = np.arange(self.nodes)
        return np.concatenate([self.target, nodes, nodes])[: self.size]

    def block_of(self, node: int) -> Block:
        return self.blocks[int(self.bounds.searchsorted(node, side="right")) - 2]

    def per_node(self, of_inputs: Any, of_blocks: list[Any]) -> NDArray[Any]:
        """[nodes]: one value for the inputs and one for each block, spread over their nodes."""
        return np.repeat([of_inputs, *of_blocks], [last - first for first, last in pairwise(self.bounds)])

    def is_sum(self) -> Bools:
        """[nodes]: whether a node is a weighted sum. An input is not."""
        return self.per_node(False, [block.combiner == "sum" for block in self.blocks])

    def find_edges(self, source: Ints, target: Ints) -> Ints:
        """The number of each edge, or -1 where there is none."""
        wanted = np.asarray(target, np.int64) * self.nodes + source
        at = self._edge_keys.searchsorted(wanted)
        return np.where(self._edge_keys[at] == wanted, at, -1)

    @cached_property
    def _edge_keys(self) -> Ints:
        return np.append(self.target.astype(np.int64) * self.nodes + self.source, self.nodes**2)
