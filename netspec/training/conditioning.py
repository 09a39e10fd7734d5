"""A change of variables under which L-BFGS sees raw inputs, such as years or incomes, as if standardised."""

import numpy as np

from netspec.arrays import Floats
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.training.examples import Examples

_TAME = (0.02, 10.0)  # inputs whose size is in this range are left alone


class Conditioning:
    """u is θ, but a weight from a wild input is times its spread, and a bias includes its weights' mean sum."""

    def __init__(self, plan: Plan, parameters: Parameters, examples: Examples) -> None:
        free, inputs, size = parameters.free, examples.inputs, examples.input_sizes
        with np.errstate(all="ignore"):
            wild = np.flatnonzero(((size > 0) & (size < _TAME[0])) | ((size > _TAME[1]) & np.isfinite(size)))
            mean, spread = np.zeros((2, plan.inputs))
            mean[wild], spread[wild] = (
                inputs[wild].mean(axis=1, dtype=float),
                inputs[wild].std(axis=1, dtype=float),
            )
        sums = plan.is_sum()
        edges = free[free < plan.edges]
        self.edges = np.flatnonzero(np.isin(plan.source[edges], wild) & sums[plan.target[edges]])
        source, bias = plan.source[edges[self.edges]], plan.bias_at + plan.target[edges[self.edges]]
        # Only a free bias with no bounds can take up the mean.
        absorbs = np.isin(bias, free) & np.isinf(parameters.lower[bias]) & np.isinf(parameters.upper[bias])
        absorbs &= spread[source] > 1e-12 * size[source]
        self.biases = np.where(absorbs, free.searchsorted(bias), 0)
        self.mean = np.where(absorbs, mean[source], 0.0)
        self.scale = np.ones(len(free))
        self.scale[self.edges] = np.where(absorbs, spread[source], size[source])

    def _mean_sums(self, theta: Floats) -> Floats:
        return np.bincount(self.biases, self.mean * theta[self.edges], len(theta)).astype(float)

    def forward(self, theta: Floats) -> Floats:
        return theta * self.scale + self._mean_sums(theta)

    def back(self, u: Floats) -> Floats:
        if not len(self.edges):
            return u
        theta = u / self.scale
        return theta - self._mean_sums(theta)

    def gradient(self, by_theta: Floats) -> Floats:
        """By u. It changes its argument."""
        if len(self.edges):
            by_theta[self.edges] -= self.mean * by_theta[self.biases]
            by_theta /= self.scale
        return by_theta
