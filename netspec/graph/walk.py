"""The one walk over a plan's blocks, shared by exports, single rows and interval bounds.

Ops are traced, so a subclass gives only a table of primitives, and says how its values are stored.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np

from netspec.arrays import Ints
from netspec.errors import NetspecError, Problem, quoted
from netspec.graph.plan import Block, Plan
from netspec.ops.activations import ACTIVATIONS, Activation
from netspec.ops.combiners import COMBINERS, Combiner
from netspec.ops.softmax import masked
from netspec.ops.tracing import Primitives, UntraceableError, trace

V = TypeVar("V")
"""Something for each of several nodes."""


class Walk(Generic[V]):
    plan: Plan
    primitives: Primitives

    def values(self, nodes: Ints) -> V:
        """Of nodes that have been walked."""
        raise NotImplementedError

    def parameters(self, params: Ints) -> V:
        raise NotImplementedError

    def constant(self, value: float, nodes: Ints) -> V:
        raise NotImplementedError

    def stack(self, parts: list[V], nodes: Ints) -> V:
        """The parts, which are of `nodes`, joined in the order of the nodes' numbers."""
        raise NotImplementedError

    def log_softmax(self, z: V, nodes: Ints) -> V:
        raise NotImplementedError

    def keep(self, nodes: Ints, z: V, y: V) -> None:
        """Take in the sums and the values of nodes."""
        raise NotImplementedError

    def parts(self, block: Block) -> Iterable[Ints]:
        """The nodes that are walked together. A softmax is never split."""
        return [np.arange(block.first, block.last)]

    def apply(self, op: Callable[..., Any], *arguments: V) -> V:
        result: V = trace(self.primitives, op, *arguments)
        return result

    def join(self, combiner: Combiner, total: V, edges: Ints) -> V:
        return self.apply(combiner.join, total, self.parameters(edges), self.values(self.plan.source[edges]))

    def combine(self, combiner: Combiner, nodes: Ints, edges: Ints) -> V:
        """The totals of nodes that have equally many `edges`, [node, edge]."""
        total = self.constant(combiner.empty, nodes)
        for column in edges.T:
            total = self.join(combiner, total, column)
        return total

    def finish(self, combiner: Combiner, total: V, nodes: Ints) -> V:
        """The sums z."""
        if combiner.parameter:
            total = self.apply(
                combiner.finish, total, self.parameters(self.plan.index_of(combiner.parameter, nodes))
            )
        return self.apply(np.add, total, self.parameters(self.plan.index("bias", nodes)))

    def activate(self, op: Activation, z: V, nodes: Ints) -> tuple[V, V]:
        """The sums, as log-probabilities in a softmax, and the values."""
        if self.plan.mask[nodes[0]] >= 0:
            z = self.apply(masked, z, self.values(self.plan.mask[nodes]))
        if op.normalised:
            z = self.log_softmax(z, nodes)
        own = [self.parameters(self.plan.index_of(op.parameter, nodes))] if op.parameter else []
        with exporting(op, self.primitives):
            return z, self.apply(op.value, z, *own)

    def sums(self, combiner: Combiner, nodes: Ints) -> V:
        start = self.plan.start
        fan_in = start[nodes + 1] - start[nodes]
        groups = [(nodes[fan_in == size], np.arange(size)) for size in sorted(set(fan_in.tolist()))]
        totals = [self.combine(combiner, alike, start[alike, None] + steps) for alike, steps in groups]
        total = (
            self.stack(totals, np.concatenate([alike for alike, _ in groups])) if totals[1:] else totals[0]
        )
        return self.finish(combiner, total, nodes)

    def walk(self) -> None:
        for block in self.plan.blocks:
            for nodes in self.parts(block):
                z = self.sums(COMBINERS[block.combiner], nodes)
                self.keep(nodes, *self.activate(ACTIVATIONS[block.activation], z, nodes))


@contextmanager
def exporting(op: Activation, primitives: Primitives) -> Iterator[None]:
    """Only an activation that a user registered can fail to be traced."""
    try:
        yield
    except (TypeError, AttributeError) as error:
        if op not in ACTIVATIONS.added():
            raise
        cause = f"it uses {error}" if isinstance(error, UntraceableError) else str(error)
        hint = f"write it with numpy's {', '.join(sorted(name for name in primitives if hasattr(np, name)))}"
        raise NetspecError(
            Problem(f"activation {quoted(op.name)} cannot be exported: {cause}", hint)
        ) from None
