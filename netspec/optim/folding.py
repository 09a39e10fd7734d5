"""Plans that train to the same result in less time.

Constant folding runs the part of a network that a stage cannot change once, and not in every update. Lookups skip the
inputs that are 0.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine import EngineName, Executor, Scored, pass_work, with_lookups
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Dropout, Plan
from netspec.optim.examples import Examples
from netspec.sparse import Matrix, PartlySparse

_LEAST_SAVING = 0.25  # of a pass
_CELLS = 1 << 22  # node values held at once


@dataclass(frozen=True, eq=False)
class Reduced:
    """A smaller `plan` in place of the `whole`."""

    whole: Plan
    plan: Plan
    param: Ints  # the whole plan's for each of its own; -1 for a weight of 1 that the whole lacks
    number: Ints  # its own for each of the whole plan's nodes that it keeps

    def narrowed(self, weights: Floats) -> Floats:
        return np.where(self.param < 0, 1.0, weights[self.param])

    def widened(self, own: Floats, weights: Floats) -> Floats:
        """The whole plan's `weights`, with this one's in their places."""
        weights = weights.copy()
        weights[self.param[self.param >= 0]] = own[self.param >= 0]
        return weights

    def parameters(self, whole: Parameters) -> Parameters:
        own = np.full(self.whole.size + 1, -1)
        own[self.param] = np.arange(len(self.param))
        numbers: dict[str, Any] = {key: own[getattr(whole, key)] for key in ("free", "follower", "leader")}
        per_param = {key: a[self.param] for key, a in vars(whole).items() if key not in (*numbers, "sign")}
        numbers["free"] = np.sort(numbers["free"][numbers["free"] >= 0])
        return replace(whole, **numbers, **per_param)

    def renumbered(self, rows: Examples, table: Matrix) -> Examples:
        scored = Scored(tuple(self.number[list(rows.scored.nodes)].tolist()), rows.scored.losses)
        return replace(rows, scored=scored, table=table)


@dataclass(frozen=True, eq=False)
class Folded(Reduced):
    """Its inputs are the nodes that it `reads`, and then the fixed part of each of some sums."""

    reads: Ints
    fixed: Ints  # the whole plan's edges that make up the fixed parts

    def examples(self, rows: Examples, weights: Floats, engine: EngineName) -> Examples:
        sources, source = np.unique(self.whole.source[self.fixed], return_inverse=True)
        sums, target = np.unique(self.whole.target[self.fixed], return_inverse=True)
        matrix = np.zeros((len(sums), len(sources)))
        np.add.at(matrix, (target, source), weights[self.fixed])
        executor = Executor(self.whole, Scored(), "numpy" if engine == "numpy" else "compiled", float)
        executor.weights[:] = weights
        head, nodes = 2 * len(rows.scored.nodes), np.concatenate([self.reads, sources])
        table = np.empty((head + self.plan.inputs, rows.rows), rows.table.dtype, order="F")  # for minibatches
        table[:head], step = rows.table[:head], max(_CELLS // len(nodes), 256)
        for start in range(0, rows.rows, step):
            part = slice(start, start + step)
            read, summed = np.split(executor.run(rows.inputs[:, part], nodes), [len(self.reads)])
            table[head:, part] = np.vstack([read, matrix @ summed])
        return self.renumbered(rows, table)


def looking_up(plan: Plan, rows: Examples) -> tuple[Reduced, Examples]:
    """For rows that are partly sparse."""
    assert isinstance(rows.table, PartlySparse)
    own = with_lookups(plan, rows.table.is_sparse[-plan.inputs :])
    reduced = Reduced(plan, own.plan, own.param, own.number)
    return reduced, reduced.renumbered(rows, own.table(rows.table))


def fold(plan: Plan, parameters: Parameters, scored: Scored) -> Folded | None:
    """None if it saves little, the fixed part has dropout, or there are loops, masks, ties or op parameters."""
    if plan.loops or plan.op_parameters or (plan.mask >= 0).any() or len(parameters.follower):
        return None
    moves = parameters.moves()
    kept = plan.reached_from(plan.any_per_node(moves) | np.isin(np.arange(plan.nodes), scored.nodes))
    if plan.dropout and plan.dropout.rate[~kept].any():
        return None
    is_fixed = kept[plan.target] & ~kept[plan.source] & ~moves[: plan.edges] & plan.is_sum()[plan.target]
    edges, fixed = np.flatnonzero(kept[plan.target] & ~is_fixed), np.flatnonzero(is_fixed)
    reads, sums = np.unique(plan.source[edges][~kept[plan.source[edges]]]), np.unique(plan.target[fixed])
    inputs, nodes = len(reads) + len(sums), np.flatnonzero(kept)
    number = np.full(plan.nodes, -1)
    number[reads], number[nodes] = np.arange(len(reads)), inputs + np.arange(len(nodes))
    source = np.concatenate([number[plan.source[edges]], len(reads) + np.arange(len(sums))])
    target = np.concatenate([number[plan.target[edges]], number[sums]])
    order = np.lexsort((source, target))
    ends = pairwise((inputs + nodes.searchsorted(plan.bounds[1:])).tolist())
    spans = zip(plan.blocks, ends, strict=True)
    blocks = tuple(block._replace(first=first, last=last) for block, (first, last) in spans if first < last)
    small = Plan(inputs, blocks, source[order], target[order], np.full(inputs + len(nodes), -1))
    if plan.dropout:
        rate, key = (np.pad(part[nodes], (inputs, 0)) for part in plan.dropout)
        small = replace(small, dropout=Dropout(rate.astype(float), key.astype(int)))
    if not inputs or pass_work(small) > (1 - _LEAST_SAVING) * pass_work(plan):
        return None
    weights = np.concatenate([edges, np.full(len(sums), -1)])[order]
    param = np.concatenate([weights, np.full(inputs, -1), plan.index("bias", nodes)])
    return Folded(plan, small, param, number, reads, fixed)
