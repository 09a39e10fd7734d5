"""How the change of one node, from one case to another, passes through the edges and nodes before it.

This is secant backpropagation, as in DeepLIFT's rescale rule: each derivative is replaced by the secant between
the two cases. Nothing is lost on the way, even at a step: the parts on any cut through the graph add up to the change.
With loops it goes back through every step, so the parts at the inputs add up even between two stable states.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netspec.analysis.stepping import Stepper
from netspec.arrays import Bools, Floats, Ints
from netspec.engine import usual_steps
from netspec.graph.plan import Block
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS

_CELLS = 1 << 20  # of the largest array for one chunk of rows
_CHUNKS = 16  # about how many are run, for choosing an engine
_CLOSE = 1e-9  # below this a secant is mostly rounding, and the tangent serves


class State(NamedTuple):
    """[node, row]: values and sums, as the engine holds them."""

    y: Floats
    z: Floats


class Probe:
    """A network that is run a block at a time, so that its inside can be read and changed."""

    def __init__(self, model: Model) -> None:
        model.require_weights()
        self.model, self.plan, self.w = model, model.graph.plan, model.values[:, None]
        self.cost = (self.plan.nodes + self.plan.edges) * usual_steps(self.plan)
        self._executor = model.executor(1, "numpy")
        self._sums: dict[Block, tuple[Ints, Any]] = {}
        encoding = model.fitted_encoding
        self.units = np.ones(self.plan.nodes)
        """What a change of 1 in the engine's value of a node is to the user."""
        self.units[: self.plan.inputs] = encoding.inputs.spread
        self.units[list(encoding.scored)] = encoding.outputs.spread

    def chunks(self, rows: int) -> Iterator[slice]:
        step = max(_CELLS // self.cost, 32)
        return (slice(start, start + step) for start in range(0, rows, step))

    def run(self, raw: Floats, held: Mapping[int, float] | None = None) -> State:
        """The nodes in `held` keep those values, whatever comes in."""
        inputs = self.model.fitted_encoding.prepare(raw)
        if self.plan.loops and not held:  # on any engine, as `flows` takes the steps again for their sums
            values = self.model.executor(raw.shape[1] * _CHUNKS).run(inputs, np.arange(self.plan.nodes))
            return State(values, np.full_like(values, np.nan))
        return State(*self._executor.values_and_sums(inputs, held or {}))

    def flows(self, before: State, after: State, node: int | Ints) -> tuple[Floats, Floats]:
        """[node, row] and [edge, row]: the part of `node`'s change, in its own units, that passes through each.

        All that passes from one of the user's nodes to another is put on the first edge between their parts.
        Each row may have a `node` of its own.
        """
        graph, plan = self.model.graph, self.plan
        gain, own = np.zeros_like(before.y), (node, np.arange(before.y.shape[1]))
        gain[own] = self.units[node]
        if plan.loops:
            change = (after.y[own] - before.y[own]) * gain[own]
            nodes, edges = self._flows_in_time(before, after, gain, np.isfinite(change))
        else:
            nodes, edges = self._flows(before, after, gain, plan.blocks)
        if not graph.lowered.owner:
            return nodes, edges
        edges = self._contraction @ edges
        # Inside an input that may be empty, parts as large as the mark of an empty cell cancel.
        inputs = np.setdiff1d(graph.owner[graph.is_generated & (graph.owner < plan.inputs)], node)
        leaving = np.flatnonzero(np.isin(graph.owner[plan.source], inputs))
        nodes[inputs] = nodes[graph.is_generated] = 0
        np.add.at(nodes, graph.owner[plan.source[leaving]], edges[leaving])
        if plan.loops:
            self._discount_returns(nodes, edges, node, _finite(change))
        return nodes, edges

    @cached_property
    def stepper(self) -> Stepper:
        return Stepper(self.plan, self.model.values)

    def _flows_in_time(self, before: State, after: State, gain: Floats, kept: Bools) -> tuple[Floats, Floats]:
        """Summed over the steps. Only the rows that are `kept` pass anything."""
        plan, stepper, rows = self.plan, self.stepper, gain.shape[1]
        nodes, edges = np.zeros_like(gain), np.zeros((plan.edges, rows))
        if not kept.any():
            return nodes, edges
        inputs, gain = np.hstack([each.y[: plan.inputs, kept] for each in (before, after)]), gain[:, kept]
        states, totals = stepper.states(inputs), (nodes[:, kept], edges[:, kept])
        while states:
            y, z = (np.hsplit(both, 2) for both in stepper.step(inputs, states.pop()))
            found = self._flows(State(y[0], z[0]), State(y[1], z[1]), gain, plan.blocks[bool(states) :])
            for total, part in zip(totals, found, strict=True):
                total += part
            carried, gain = gain[plan.states], np.zeros_like(gain)
            gain[stepper.loops.feeds] = carried
        nodes[:, kept], edges[:, kept] = totals
        return nodes, edges

    def _discount_returns(self, nodes: Floats, edges: Floats, node: int | Ints, change: Floats) -> None:
        """What goes round a loop was counted each time. So scale each strongly connected component.

        No node then passes more than leaves its component: exact for a single reinforcing loop, else an estimate.
        """
        plan, owner = self.plan, self.model.graph.owner
        source, target = (plan.component[owner[end]] for end in (plan.source, plan.target))
        leaves, most = np.zeros((2, plan.component.max() + 1, len(change)))
        np.add.at(leaves, source[source != target], abs(edges[source != target]))
        leaves[plan.component[node], np.arange(len(change))] = abs(change)
        np.maximum.at(most, plan.component, abs(nodes))
        with np.errstate(all="ignore"):
            share = np.where(most > leaves, leaves / most, 1.0)
        nodes[plan.inputs :] *= share[plan.component[plan.inputs :]]
        edges[source == target] *= share[source[source == target]]
        nodes[node, np.arange(len(change))] = change

    @cached_property
    def _contraction(self) -> Any:
        edges, first = self.model.graph.crossings
        return csr_array((np.ones(len(edges)), (first, edges)), shape=(self.plan.edges, self.plan.edges))

    def _flows(
        self, before: State, after: State, gain: Floats, blocks: Sequence[Block]
    ) -> tuple[Floats, Floats]:
        """Carries `gain`, [node, row], back through the blocks, in place."""
        plan = self.plan
        with np.errstate(all="ignore"):
            change = _finite(after.y - before.y)
            through = np.zeros((plan.edges, change.shape[1]))
            for block in reversed(blocks):
                if not gain[block.first : block.last].any():
                    continue
                edges = plan.edges_of(block)
                owner, arriving = plan.target[edges] - block.first, change[plan.source[edges]]
                by_edge = self.w[edges] if block.combiner == "sum" else self._folds(block, before, after)
                if block.is_softmax:
                    rise = np.zeros((block.last - block.first, change.shape[1]))
                    np.add.at(rise, owner, by_edge * arriving)
                    by_sum = self._softmax(block, before, after, rise, gain)
                else:
                    by_sum = gain[block.first : block.last] * self._secants(block, before, after)
                by_source = by_sum[owner] * by_edge
                through[edges] = by_source * arriving
                sources, gather = self._gather(block, edges)
                gain[sources] += gather @ by_source
            return gain * change, through

    def _gather(self, block: Block, edges: slice) -> tuple[Ints, Any]:
        """The block's sources, and the matrix that adds up its edges for each."""
        if block not in self._sums:
            sources, place = np.unique(self.plan.source[edges], return_inverse=True)
            entries = np.ones(len(place)), (place, np.arange(len(place)))
            self._sums[block] = sources, csr_array(entries, shape=(len(sources), len(place)))
        return self._sums[block]

    def _folds(self, block: Block, before: State, after: State) -> Floats:
        """[edge, row]: secants from source to sum. Each join is shared out evenly between its two arguments."""
        plan, combiner, found = self.plan, COMBINERS[block.combiner], list[Floats]()
        y, join = np.array([before.y, after.y]), combiner.join
        for node in range(block.first, block.last):
            total, steps = np.full(y[:, node].shape, combiner.empty), []
            for edge in range(plan.start[node], plan.start[node + 1]):
                x, w = y[:, plan.source[edge]], self.w[edge]
                joined = join(total, w, x)
                by_x = (join(total, w, x[1]) - join(total, w, x[0])).mean(axis=0)
                by_total = joined[1] - joined[0] - by_x
                steps.append((_ratio(by_total, total[1] - total[0]), _ratio(by_x, x[1] - x[0])))
                total = joined
            z = combiner.finish(total, self.w[plan.index_of(combiner.parameter, node)])
            gain, secants = _ratio(z[1] - z[0], total[1] - total[0]), []
            for by_total, by_x in reversed(steps):
                secants.append(gain * by_x)
                gain = gain * by_total
            found += reversed(secants)
        return np.reshape(found, (len(found), y.shape[2]))

    def _softmax(self, block: Block, before: State, after: State, rise: Floats, gain: Floats) -> Floats:
        """With the logarithmic mean of its two values in place of each member's, the tangent's formula is exact.

        What is left when a mask switches goes to that mask.
        """
        nodes = slice(block.first, block.last)
        offered = np.isfinite(before.z[nodes]), np.isfinite(after.z[nodes])
        mean = np.where(offered[0] & offered[1], self._secants(block, before, after), 0.0)
        by_sum = gain[nodes] * mean
        by_sum -= _ratio(mean, mean.sum(axis=0)) * by_sum.sum(axis=0)
        switched, mask = offered[0] != offered[1], self.plan.mask[nodes]
        left = (gain[nodes] * _finite(after.y[nodes] - before.y[nodes]) - by_sum * rise).sum(axis=0)
        np.add.at(
            gain, mask, _ratio(switched * left, switched.sum(axis=0) * (after.y[mask] - before.y[mask]))
        )
        return np.asarray(by_sum)

    def _secants(self, block: Block, before: State, after: State) -> Floats:
        op, nodes = ACTIVATIONS[block.activation], slice(block.first, block.last)
        run, y = after.z[nodes] - before.z[nodes], before.y[nodes]
        secant = _ratio(after.y[nodes] - y, run)
        if op.jumps:
            return secant
        p = self.w[self.plan.index_of(op.parameter, np.arange(block.first, block.last))]
        return np.where(abs(run) > _CLOSE, secant, _finite(op.backward(before.z[nodes], y, p)))


def _finite(x: Any) -> Floats:
    return np.where(np.isfinite(x), x, 0.0)


def _ratio(a: Any, b: Any) -> Floats:
    return _finite(a / b)
