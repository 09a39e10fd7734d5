"""Rows whose features are mostly 0, stored without those zeros, and the rule for when that pays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import NetspecError, Problem

MOST_DENSE_CELLS = 250_000_000

_MOST_SHARE, _FEWEST_FEATURES, _FEWEST_CELLS = 0.1, 256, 1 << 20
_FEWER = "each word of a category is an input; use fewer rows, or merge the rare words"


@dataclass(frozen=True, eq=False)
class PartlySparse(NDArrayOperatorsMixin):
    """A matrix, [feature, row]. Each part holds its features in their order.

    `matrix[:, rows]` stays sparse. Any other index, and any use by numpy, gives an array.
    """

    is_sparse: Bools  # [feature]
    dense: Floats
    sparse: Any  # a `scipy.sparse.csc_array`

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.is_sparse), self.sparse.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.dense.dtype

    @property
    def arrays(self) -> list[Any]:
        """All that it stores."""
        return [self.is_sparse, self.dense, self.sparse.data, self.sparse.indices, self.sparse.indptr]

    @cached_property
    def place(self) -> Ints:
        """[feature]: its position in its own part."""
        return _places(self.is_sparse)

    def __len__(self) -> int:
        return len(self.is_sparse)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.toarray(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(np.asarray, operands), **options)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            features = np.arange(len(self))[key]
            if self.is_sparse[features].any():
                return np.asarray(with_features(self, np.ravel(features))).reshape(
                    *features.shape, self.shape[1]
                )
            return self.dense[self.place[features]]
        features, rows = key
        if not (isinstance(features, slice) and features == slice(None)):
            return self[features][..., rows] if isinstance(features, slice) else self._cells(features, rows)
        if not isinstance(rows, slice) and not np.ndim(rows):
            return self[:, [rows]].toarray()[:, 0]
        return replace(self, dense=np.ascontiguousarray(self.dense[:, rows]), sparse=self.sparse[:, rows])

    def _cells(self, features: Any, rows: Any) -> Any:
        wanted, at = np.unique(features := np.arange(len(self))[features], return_inverse=True)
        return self[wanted][at.reshape(features.shape), rows]

    def take(self, rows: Ints, axis: int = -1) -> "PartlySparse":
        assert axis in (1, -1)
        return replace(self, dense=self.dense.take(rows, axis=1), sparse=self.sparse[:, rows])

    def astype(self, dtype: Any) -> "PartlySparse":
        if self.dtype == dtype:
            return self
        return replace(self, dense=self.dense.astype(dtype), sparse=self.sparse.astype(dtype))

    def with_entries(self, values: Floats) -> Any:
        """The sparse part, with other values in the cells that it stores."""
        return type(self.sparse)((values, self.sparse.indices, self.sparse.indptr), self.sparse.shape)

    def per_feature(self, dense: Any, sparse: Any) -> Any:
        """One array from one for each part. Their first axis is the feature."""
        whole = np.empty((len(self), *np.shape(sparse)[1:]), np.result_type(dense, sparse))
        whole[~self.is_sparse], whole[self.is_sparse] = dense, sparse
        return whole

    def toarray(self) -> Floats:
        refuse_dense(*self.shape)
        whole, entries = np.zeros(self.shape, self.dtype), self.sparse.tocoo()
        whole[~self.is_sparse] = self.dense
        whole[np.flatnonzero(self.is_sparse)[entries.row], entries.col] = entries.data
        return whole


Matrix = Floats | PartlySparse


def refuse_dense(features: int, rows: int, hint: str = _FEWER) -> None:
    if features * rows > MOST_DENSE_CELLS:
        message = (
            f"this needs every cell of {features:,} inputs by {rows:,} rows,"
            f" and at most {MOST_DENSE_CELLS:,} are held at once"
        )
        raise NetspecError(Problem(message, hint))


def worth_sparse(shares: Floats, rows: int) -> Bools:
    """[feature]: which to store sparsely, by the share of each one's cells that are not 0. Often none."""
    is_rare = shares < _MOST_SHARE
    count = int(is_rare.sum())
    return is_rare & (count >= _FEWEST_FEATURES and count * rows >= _FEWEST_CELLS)


def sparse_features(matrix: Matrix) -> Bools:
    return matrix.is_sparse if isinstance(matrix, PartlySparse) else np.zeros(len(matrix), bool)


def with_features(matrix: Matrix, at: Ints) -> Matrix:
    """Just these, in this order. What is dense is a copy."""
    if not isinstance(matrix, PartlySparse):
        return matrix[at]
    is_sparse, place = matrix.is_sparse[at], matrix.place[at]
    is_whole = np.array_equal(place[is_sparse], np.arange(matrix.sparse.shape[0]))
    sparse = matrix.sparse if is_whole else matrix.sparse[place[is_sparse]].sorted_indices()
    return PartlySparse(is_sparse, matrix.dense[place[~is_sparse]], sparse)


def nonzero_shares(matrix: Matrix) -> Floats:
    """[feature]"""
    if not isinstance(matrix, PartlySparse):
        return np.array([np.count_nonzero(cells) / max(len(cells), 1) for cells in matrix], float)
    counts = np.bincount(matrix.sparse.indices, minlength=matrix.sparse.shape[0])
    return np.asarray(matrix.per_feature(nonzero_shares(matrix.dense), counts / max(matrix.shape[1], 1)))


def from_entries(is_sparse: Bools, dense: Floats, feature: Ints, row: Ints, values: Floats) -> PartlySparse:
    """The sparse features are 0 but in the cells that are listed."""
    from scipy.sparse import csc_array

    shape = int(is_sparse.sum()), dense.shape[1]
    index = np.int32 if max(*shape, len(values)) < 2**31 else np.int64
    at = _places(is_sparse).astype(index)[feature], row.astype(index, copy=False)
    return PartlySparse(is_sparse, dense, csc_array((values, at), shape))


def compacted(matrix: Matrix, chosen: Bools | None = None) -> Matrix:
    """With the `chosen` features sparse too. By default, those that are `worth_sparse`."""
    if chosen is None:
        if len(matrix) < _FEWEST_FEATURES:
            return matrix
        chosen = worth_sparse(nonzero_shares(matrix), matrix.shape[1])
    already = sparse_features(matrix)
    if not (chosen & ~already).any():
        return matrix
    dense, features = matrix.dense if isinstance(matrix, PartlySparse) else matrix, np.flatnonzero(~already)
    rows = {at: np.flatnonzero(dense[at]) for at in np.flatnonzero(chosen[features]).tolist()}
    entries = [(np.full(len(row), features[at]), row, dense[at, row]) for at, row in rows.items()]
    if isinstance(matrix, PartlySparse):
        own = matrix.sparse.tocoo()
        entries.append((np.flatnonzero(already)[own.row], own.col, own.data))
    feature, row, values = map(np.concatenate, zip(*entries, strict=True))
    return from_entries(chosen | already, dense[~chosen[features]], feature, row, values)


def expanded(matrix: Matrix, chosen: Bools) -> Matrix:
    """With the `chosen` features dense."""
    if not isinstance(matrix, PartlySparse) or not (chosen & matrix.is_sparse).any():
        return matrix
    is_sparse = matrix.is_sparse & ~chosen
    dense: Floats = matrix[np.flatnonzero(~is_sparse)]
    return (
        PartlySparse(is_sparse, dense, matrix.sparse[is_sparse[matrix.is_sparse]])
        if is_sparse.any()
        else dense
    )


def stacked(head: Floats, matrix: Matrix) -> Matrix:
    """With more features in front."""
    if not isinstance(matrix, PartlySparse):
        whole = np.empty((len(head) + len(matrix), head.shape[1]))
        return np.concatenate([head, matrix], out=whole)
    is_sparse = np.pad(matrix.is_sparse, (len(head), 0))
    return PartlySparse(is_sparse, np.concatenate([head, matrix.dense]), matrix.sparse)


def concatenated(matrices: Sequence[Any]) -> Any:
    """The rows of each in turn. Plain arrays may have any number of axes."""
    if not any(isinstance(matrix, PartlySparse) for matrix in matrices):
        return np.concatenate(matrices, axis=-1)
    from scipy.sparse import hstack

    is_sparse = np.any([sparse_features(matrix) for matrix in matrices], axis=0)
    parts: list[Any] = [compacted(matrix, is_sparse) for matrix in matrices]
    sparse = hstack([part.sparse for part in parts], format="csc")
    return PartlySparse(is_sparse, np.hstack([part.dense for part in parts]), sparse)


def rescaled(matrix: Matrix, center: Floats, spread: Floats, *, overwrite: bool = False) -> Matrix:
    """(matrix - center) / spread, by feature. To centre a sparse feature is to make it dense."""
    matrix = expanded(matrix, center != 0)
    if isinstance(matrix, PartlySparse):
        own = matrix.is_sparse
        dense = rescaled(matrix.dense, center[~own], spread[~own], overwrite=overwrite)
        entries = matrix.sparse.data / spread[own][matrix.sparse.indices]
        return PartlySparse(own, np.asarray(dense), matrix.with_entries(entries))
    scaled: Floats = np.subtract(matrix, center[:, None], out=matrix if overwrite else None)
    scaled /= spread[:, None]
    return scaled


def _places(is_sparse: Bools) -> Ints:
    return np.where(is_sparse, np.cumsum(is_sparse), np.cumsum(~is_sparse)) - 1
