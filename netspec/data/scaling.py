"""Scales: a value x is seen as (x - center) / spread."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import overload

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.sparse import Matrix, PartlySparse, rescaled

_ROUNDING = 16 * float(np.finfo(float).eps)
_CELLS = 1 << 17  # at a time, to stay in the cache


def weighted_mean(values: Floats, weight: Floats) -> Floats:
    """Of each row of `values`, over the cells that are not NaN; NaN if there are none."""
    present = np.where(np.isnan(values), 0.0, weight)
    with np.errstate(all="ignore"):
        mean: Floats = (np.nan_to_num(values) * present).sum(axis=1) / present.sum(axis=1)
    # Rounding must not take the mean of a constant off it.
    low, high = (end.reduce(values, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
    return np.asarray(np.clip(mean, low, high))


def moments(values: Matrix, weight: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each row of `values`. A deviation that is only rounding is 0."""
    if not (counts := weight > 0).all():
        values, weight = values[:, counts], weight[counts]
    if not len(weight):
        return np.full(len(values), np.nan), np.full(len(values), np.nan)
    if isinstance(values, PartlySparse):
        both = np.transpose(moments(values.dense, weight)), _sparse_moments(values, weight / weight.sum())
        means, deviations = values.per_feature(*both).T
        return means, deviations
    share, step, parts = weight / weight.sum(), _CELLS // len(weight) + 1, [np.empty((2, 0))]
    with np.errstate(all="ignore"):
        for part in (values[at : at + step] for at in range(0, len(values), step)):
            low, high = part.min(axis=1), part.max(axis=1)
            width = np.where(high - low > _ROUNDING * np.maximum(-low, high), high - low, np.inf)
            within = (part - low[:, None]) / width[:, None]  # in [0, 1], so no square overflows or vanishes
            mean = np.einsum("ir,r->i", within, share)
            within -= mean[:, None]
            deviation = np.sqrt(np.einsum("ir,ir,r->i", within, within, share))
            parts.append(np.array([low + mean * (high - low), deviation * (high - low)]))
    means, deviations = np.concatenate(parts, axis=1)
    return means, deviations


def _sparse_moments(values: PartlySparse, share: Floats) -> Floats:
    """[sparse feature, 2]"""
    feature, size = values.sparse.indices, np.zeros(values.sparse.shape[0])
    np.maximum.at(size, feature, abs(values.sparse.data))
    within = values.sparse.data / np.where(size > 0, size, 1)[feature]  # so no square overflows or vanishes
    mean, present = (values.with_entries(each) @ share for each in (within, np.ones_like(within)))
    absent = np.where(np.bincount(feature, minlength=len(size)) < len(share), np.fmax(1 - present, 0), 0)
    deviation = np.sqrt(values.with_entries(np.square(within - mean[feature])) @ share + absent * mean**2)
    return np.asarray(np.column_stack([mean, np.where(deviation > _ROUNDING, deviation, 0)]) * size[:, None])


@dataclass(frozen=True, eq=False)
class Scaling:
    """One entry for each feature. `center` and `spread` are NaN until fitted, and then never change."""

    method: tuple[str, ...]  # "none", "standard", "minmax" or "set"
    center: Floats
    spread: Floats
    internal: Bools
    """Where no scale is stated, so that weights are in the data's units and the optimiser standardises by itself."""

    @cached_property
    def is_fitted(self) -> bool:
        return not np.isnan(self.center).any()

    @cached_property
    def is_identity(self) -> bool:
        return bool((self.center == 0).all() and (self.spread == 1).all())

    def fitted(self, values: Matrix, weight: Floats) -> "Scaling":
        """Fit what is still open on `values`, [feature, row]."""
        center, spread = self.center.copy(), self.spread.copy()
        for feature in np.flatnonzero(np.isnan(center)):
            counts = ~np.isnan(values[feature]) & (weight > 0)
            x = values[feature][counts]
            (mean,), (deviation,) = moments(x[None], weight[counts]) if len(x) else np.zeros((2, 1))
            if deviation and self.method[feature] == "minmax":
                mean, deviation = x.min(), np.ptp(x)
            center[feature], spread[feature] = mean, deviation or 1.0
        return replace(self, center=center, spread=spread)

    @overload
    def apply(self, values: Floats) -> Floats: ...
    @overload
    def apply(self, values: Matrix) -> Matrix: ...
    def apply(self, values: Matrix) -> Matrix:
        return values if self.is_identity else rescaled(values, self.center, self.spread)

    def undo(self, values: Floats) -> Floats:
        return values if self.is_identity else values * self.spread[:, None] + self.center[:, None]


def rounded(value: float, spread: float) -> float:
    """To four digits of the spread."""
    return float(round(value, 3 - int(np.floor(np.log10(spread))))) if spread > 0 else float(value)
