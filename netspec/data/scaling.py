"""Scales: a value x is seen as (x - center) / spread."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netspec.arrays import Floats


def weighted_mean(values: Floats, weight: Floats) -> Floats:
    """Of each row of `values`, over the cells that are not NaN; NaN if there are none."""
    present = np.where(np.isnan(values), 0.0, weight)
    with np.errstate(all="ignore"):
        mean: Floats = (np.nan_to_num(values) * present).sum(axis=1) / present.sum(axis=1)
    return mean


@dataclass(frozen=True, eq=False)
class Scaling:
    """One entry for each feature. `center` and `spread` are NaN until fitted, and then never change."""

    method: tuple[str, ...]  # "none", "standard", "minmax" or "set"
    center: Floats
    spread: Floats

    @cached_property
    def is_fitted(self) -> bool:
        return not np.isnan(self.center).any()

    @cached_property
    def is_identity(self) -> bool:
        return bool((self.center == 0).all() and (self.spread == 1).all())

    def fitted(self, values: Floats, weight: Floats) -> "Scaling":
        """Fit what is still open on `values`, [feature, row]."""
        center, spread = self.center.copy(), self.spread.copy()
        for feature in np.flatnonzero(np.isnan(center)):
            counts = ~np.isnan(values[feature]) & (weight > 0)
            x, w = values[feature][counts], weight[counts]
            low, high = (x.min(), x.max()) if len(x) else (0.0, 0.0)
            if low == high or self.method[feature] == "minmax":
                center[feature], spread[feature] = low, high - low or 1.0
            else:
                size = max(-low, high)  # dividing by it first keeps squares from overflowing
                mean = (x / size * w).sum() / w.sum()
                center[feature] = mean * size
                spread[feature] = np.sqrt((np.square(x / size - mean) * w).sum() / w.sum()) * size
        return replace(self, center=center, spread=spread)

    def apply(self, values: Floats) -> Floats:
        if self.is_identity:
            return values
        scaled = values - self.center[:, None]
        scaled /= self.spread[:, None]
        return scaled

    def undo(self, values: Floats) -> Floats:
        return values if self.is_identity else values * self.spread[:, None] + self.center[:, None]
