"""Rows as the engine reads them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import Scored


@dataclass(frozen=True, eq=False)
class Examples:
    scored: Scored
    table: Floats  # [column, row]: each output's targets, each output's costs, then the inputs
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
    def inputs(self) -> Floats:
        return self.table[2 * len(self.scored.nodes) :]

    @cached_property
    def input_sizes(self) -> Floats:
        """The root mean square of each input."""
        with np.errstate(all="ignore"):
            sizes: Floats = np.sqrt(np.einsum("ir,ir->i", self.inputs, self.inputs, dtype=float) / self.rows)
        return sizes

    @cached_property
    def by_row(self) -> Floats:
        """The table laid out so that a shuffled row is one run of memory."""
        return np.asfortranarray(self.table)

    def for_mse(self) -> "Examples":
        outputs = len(self.scored.nodes)
        table = self.table.copy()
        table[outputs : 2 * outputs] = 2 * self.error_cost
        return replace(
            self, scored=Scored(self.scored.nodes, ("squared",) * outputs), table=table, weight=1.0
        )

    def cast(self, dtype: str) -> "Examples":
        with np.errstate(over="ignore"):
            table = np.ascontiguousarray(self.table, dtype)
        return self if table is self.table else replace(self, table=table)
