"""Rows whose features are mostly 0, stored without those zeros."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class PartlySparse:
    """A matrix, [feature, row]. Each part holds its features in their order."""

    is_sparse: Bools  # [feature]
    dense: Floats
    sparse: Any  # a `scipy.sparse.csc_array`

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.is_sparse), self.sparse.shape[1]

    def toarray(self) -> Floats:
        whole = np.empty(self.shape, self.dense.dtype)
        whole[~self.is_sparse], whole[self.is_sparse] = self.dense, self.sparse.toarray()
        return whole


Matrix = Floats | PartlySparse
