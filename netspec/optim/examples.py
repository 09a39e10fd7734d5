"""Rows as the engine reads them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import Scored, pass_work, with_lookups
from netspec.graph.plan import Plan
from netspec.sparse import Matrix, PartlySparse, nonzero_shares, sparse_features, stacked


@dataclass(frozen=True, eq=False)
class Examples:
    scored: Scored
    table: Matrix  # [column, row]: each output's targets, each output's costs, then the inputs
    weight: float  # of all the rows together
    error_cost: Floats  # [output, row]: weighs squared errors so that they add up to the data's own MSE
    file_order: Ints
    row_weight: Floats
    standardized_inputs: Bools  # those that the optimiser is to standardise
    standardized_targets: Bools

    @property
    def rows(self) -> int:
        return int(self.table.shape[1])

    @property
    def targets(self) -> Floats:
        return self._dense[: len(self.scored.nodes)]

    @property
    def costs(self) -> Floats:
        return self._dense[len(self.scored.nodes) : 2 * len(self.scored.nodes)]

    @property
    def _dense(self) -> Floats:
        return self.table.dense if isinstance(self.table, PartlySparse) else self.table

    @cached_property
    def inputs(self) -> Matrix:
        head = 2 * len(self.scored.nodes)
        if not isinstance(table := self.table, PartlySparse):
            return table[head:]
        return PartlySparse(table.is_sparse[head:], table.dense[head:], table.sparse)

    @property
    def is_sparse(self) -> Bools:
        """[input]"""
        return sparse_features(self.inputs)

    @cached_property
    def input_sizes(self) -> Floats:
        """The root mean square of each input."""
        with np.errstate(all="ignore"):
            return np.sqrt(_sums_of_squares(self.inputs) / self.rows)

    def row_work(self, plan: Plan) -> float:
        """As `pass_work`, where an input that is looked up costs nothing in a row that lacks it."""
        if not self.is_sparse.any():
            return pass_work(plan)
        own, edges = with_lookups(plan, self.is_sparse), np.bincount(plan.source, minlength=plan.nodes)
        lookups = (edges[: plan.inputs] * nonzero_shares(self.inputs))[own.is_looked_up].sum()
        return float(pass_work(own.plan) + lookups)

    @cached_property
    def by_row(self) -> Matrix:
        """The table laid out so that a shuffled row is one run of memory."""
        if isinstance(self.table, PartlySparse):
            return replace(self.table, dense=np.asfortranarray(self.table.dense))
        return np.asfortranarray(self.table)

    def for_mse(self) -> "Examples":
        outputs = len(self.scored.nodes)
        head = np.concatenate([self.targets, 2 * self.error_cost])
        table = stacked(head, self.inputs)
        scored = Scored(self.scored.nodes, ("squared",) * outputs)
        return replace(self, scored=scored, table=table, weight=1.0).cast(self.table.dtype.name)

    def cast(self, dtype: str) -> "Examples":
        with np.errstate(over="ignore"):
            table = self.table if self.table.dtype == dtype else self.table.astype(dtype)
        return self if table is self.table else replace(self, table=table)


def _sums_of_squares(matrix: Matrix) -> Floats:
    if not isinstance(matrix, PartlySparse):
        return np.asarray(np.einsum("ir,ir->i", matrix, matrix, dtype=float))
    sparse = matrix.sparse
    sums = np.bincount(sparse.indices, np.square(sparse.data, dtype=float), sparse.shape[0])
    return np.asarray(matrix.per_feature(_sums_of_squares(matrix.dense), sums))
