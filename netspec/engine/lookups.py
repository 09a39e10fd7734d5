"""Rewrite a plan so that it skips the inputs that are 0.

The edges from a sparse input to sums become *lookups*, as in an embedding: their weights lie side by side, and a row
adds only those of the inputs that it sets. So a category costs the same however many words it has.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.graph.plan import Dropout, Lookups, Plan
from netspec.sparse import Matrix, PartlySparse, expanded

_MOST_KEPT = 8  # for one plan
_REWRITTEN = WeakKeyDictionary[Plan, dict[bytes, "WithLookups"]]()


@dataclass(frozen=True, eq=False)
class WithLookups:
    """A `plan` that computes the same. The inputs that it looks up are no longer among its nodes."""

    plan: Plan
    param: Ints  # the original's for each of its own
    number: Ints  # its own for each of the original's nodes that it keeps
    is_looked_up: Bools  # [input]

    def table(self, rows: PartlySparse) -> Matrix:
        """The rows as `plan` reads them. The inputs are their last features."""
        sparse = np.pad(self.is_looked_up, (len(rows.is_sparse) - len(self.is_looked_up), 0))
        own = expanded(rows, ~sparse)
        return replace(own, is_sparse=np.sort(sparse)) if isinstance(own, PartlySparse) else own


def with_lookups(plan: Plan, is_sparse: Bools) -> WithLookups:
    """Of the inputs that are sparse, those are looked up that only sums read, and that have no dropout."""
    known = _REWRITTEN.setdefault(plan, {})
    if (own := known.get(key := is_sparse.tobytes())) is None:
        if len(known) >= _MOST_KEPT:
            known.clear()
        looked_up = np.pad(is_sparse & (plan.loops is None), (0, plan.nodes - plan.inputs))
        looked_up[plan.source[~plan.is_sum()[plan.target]]] = looked_up[plan.mask[plan.mask >= 0]] = False
        if plan.dropout:
            looked_up &= plan.dropout.rate == 0
        own = known[key] = _rewritten(plan, looked_up)
    return own


def _rewritten(plan: Plan, looked_up: Bools) -> WithLookups:
    kept, count = np.flatnonzero(~looked_up), int(looked_up.sum())
    number, feature = np.cumsum(~looked_up) - 1, np.cumsum(looked_up) - 1
    edges, moved = (np.flatnonzero(looked_up[plan.source] == side) for side in (False, True))
    moved = moved[np.argsort(plan.source[moved], kind="stable")]
    start = feature[plan.source[moved]].searchsorted(np.arange(count + 1))
    own = Plan(
        plan.inputs - count,
        tuple(block._replace(first=block.first - count, last=block.last - count) for block in plan.blocks),
        number[plan.source[edges]],
        number[plan.target[edges]],
        np.where(plan.mask < 0, -1, number[plan.mask])[kept],
        plan.loops,
        plan.dropout and Dropout(plan.dropout.rate[kept], plan.dropout.key[kept]),
        Lookups(start, number[plan.target[moved]]) if count else None,
    )
    of_nodes = [plan.index(name, kept) for name in ("bias", *plan.op_parameters)]
    return WithLookups(own, np.concatenate([edges, *of_nodes, moved]), number, looked_up[: plan.inputs])
