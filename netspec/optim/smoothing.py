"""Penalties for a generalised linear model, chosen by marginal likelihood.

The weights are `basis @ u`, and the entries of u are independent Gaussians. Those of one *group*, such as the steps of
one curve, share a variance. Newton's method finds u, and MacKay's rule updates the variances from the same Hessian.
Each variance is drawn toward the mean of its *family*, so that a group with little evidence borrows from the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.ops.activations import sigmoid
from netspec.ops.losses import LOSSES

SQUARED, LOGISTIC, SOFTMAX, POISSON = CANONICAL = (
    "squared",
    "cross_entropy after sigmoid",
    "cross_entropy after softmax",
    "poisson after exp",
)
"""The losses whose Hessian in the output's sum is the variance of the target."""

_PRIOR_FREEDOM = 8.0  # the degrees of freedom that a family's mean variance has in each of its groups
_ROUNDS, _STEPS = 25, 30
_TOLERANCE = 0.02  # degrees of freedom, in any one group
_LEAST_NOISE = 1e-9  # as a share of the targets' variance
_MOST_VARIANCE = 25.0  # of a log-odds or a logarithm; with separable classes it would grow without limit


class Prior(NamedTuple):
    basis: Floats  # [column, direction]
    group: Ints  # [direction]
    family: Ints  # [group]


@dataclass(frozen=True, eq=False)
class Regression:
    """One output, or the members of one softmax."""

    loss: str
    design: Floats  # [column, row]
    offset: Floats  # [output, row]: what the fixed part of the network adds to the sum
    targets: Floats  # [output, row]
    cost: Floats  # [row]

    def take(self, rows: Ints) -> "Regression":
        arrays = (self.design, self.offset, self.targets, self.cost)
        return Regression(self.loss, *(array[..., rows] for array in arrays))

    def mean(self, sums: Floats) -> Floats:
        if self.loss == SOFTMAX:
            return np.asarray(np.exp(_log_softmax(sums)))
        if self.loss == POISSON:
            return np.asarray(np.exp(sums.clip(max=300)))
        return np.asarray(sigmoid(sums)) if self.loss == LOGISTIC else sums

    def variance(self, mean: Floats) -> Floats:
        if self.loss == SQUARED:
            return np.ones_like(mean)
        return np.maximum(mean if self.loss == POISSON else mean * (1 - mean), 1e-10)

    def losses(self, sums: Floats) -> Floats:
        """[row], before its cost."""
        z = _log_softmax(sums) if self.loss == SOFTMAX else sums
        return np.asarray(np.sum(LOSSES[self.loss].value(z, self.mean(sums), self.targets), axis=0))


def _log_softmax(sums: Floats) -> Floats:
    shifted = sums - sums.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))


@dataclass(frozen=True, eq=False)
class Solution:
    prior: Prior
    u: Floats  # [output, direction]
    bias: Floats  # [output]
    variances: Floats  # [group]
    noise: float  # the dispersion: 1 for classes

    @property
    def penalties(self) -> Floats:
        """[direction]: ½·penalty·u² is added to the summed loss."""
        return np.asarray(self.noise / self.variances[self.prior.group])

    @property
    def weights(self) -> Floats:
        """[output, column]"""
        return self.u @ self.prior.basis.T

    def sums(self, problem: Regression) -> Floats:
        return np.asarray(self.weights @ problem.design + self.bias[:, None] + problem.offset)


def estimate(problem: Regression, prior: Prior) -> Solution:
    """The variances that make the targets most likely, and the weights that go with them."""
    newton, groups = _Newton(problem, prior), len(prior.family)
    found = _first_guess(problem, prior)
    rows, is_noisy = problem.cost.sum(), problem.loss in (SQUARED, POISSON)
    least, usual = _LEAST_NOISE * found.noise, found.variances.max(initial=0)
    most = np.inf if problem.loss == SQUARED else _MOST_VARIANCE
    before = np.full(groups, np.inf)
    for at in range(_ROUNDS):
        if at in (1, 2, 4, 7, 12):
            newton.forget()
        found, by_direction, _ = newton.step(found, with_freedom=True)
        freedom = np.bincount(prior.group, by_direction, groups).astype(float)
        size = np.bincount(prior.group, np.square(found.u).sum(axis=0), groups)
        pooled = np.bincount(prior.family, size) / np.maximum(np.bincount(prior.family, freedom), 1e-12)
        variances = (size + _PRIOR_FREEDOM * pooled[prior.family]) / (freedom + _PRIOR_FREEDOM)
        noise = found.noise
        if is_noisy:
            mean = problem.mean(found.sums(problem))[0]
            pearson = problem.cost @ (np.square(problem.targets[0] - mean) / problem.variance(mean))
            noise = max(pearson / max(rows - freedom.sum() - 1, min(1, rows)), least)
        found = replace(found, variances=variances.clip(1e-5 * usual, most), noise=noise)
        if at > 2 and np.abs(freedom - before).max(initial=0) < _TOLERANCE:
            break
        before = freedom
    return newton.solve(found)


def refit(problem: Regression, start: Solution, tolerance: float = 1e-3) -> Solution:
    """The weights for other rows, under the same penalties."""
    return _Newton(problem, start.prior).solve(start, tolerance)


def _first_guess(problem: Regression, prior: Prior) -> Solution:
    """No effects yet, and variances under which all the groups together would explain the targets."""
    targets, cost, loss = problem.targets, problem.cost, problem.loss
    mean = np.average(targets, 1, cost)
    spread = float(np.average(np.square(targets[0] - mean[0]), weights=cost))
    size, noise = 1.0, 1.0
    if loss == SQUARED:
        bias = mean - np.average(problem.offset, 1, cost)
        size = noise = spread or 1.0
    elif loss == POISSON:
        bias = np.log(np.maximum(mean, 1e-12) / np.average(problem.mean(problem.offset), 1, cost))
        noise = spread / mean[0] if spread else 1.0
    else:
        bias = np.log(mean + 1e-6) - (loss == LOGISTIC) * np.log(1 - mean + 1e-6)
    variances = np.full(len(prior.family), size / max(len(prior.family), 1))
    return Solution(prior, np.zeros((len(targets), len(prior.group))), bias, variances, noise)


class _Newton:
    """The members of a softmax are updated in turn. A Hessian is costly, so it is kept until `forget`."""

    def __init__(self, problem: Regression, prior: Prior) -> None:
        self.problem, self.basis = problem, prior.basis
        self._hessians: dict[int, tuple[Floats, Floats, float]] = {}

    def forget(self) -> None:
        if self.problem.loss != SQUARED:
            self._hessians.clear()

    def _hessian(self, output: int, mean: Floats) -> tuple[Floats, Floats, float]:
        """With the bias eliminated; the center of each direction; and the bias's own curvature."""
        if output not in self._hessians:
            weight = self.problem.cost * self.problem.variance(mean)
            center = self.problem.design @ weight / weight.sum()
            weighted = self.problem.design - center[:, None]
            weighted *= np.sqrt(weight)
            if self.basis.shape[1] < len(self.basis):
                weighted = self.basis.T @ weighted
                hessian = weighted @ weighted.T
            else:
                hessian = self.basis.T @ (weighted @ weighted.T) @ self.basis
            self._hessians[output] = hessian, center @ self.basis, float(weight.sum())
        return self._hessians[output]

    def step(self, found: Solution, *, with_freedom: bool = False) -> tuple[Solution, Floats, float]:
        """One step for each output; each direction's degrees of freedom; and how much the objective fell."""
        from scipy.linalg import cho_solve, cholesky, lapack

        problem, penalties = self.problem, found.penalties
        u, bias, sums = found.u.copy(), found.bias.copy(), found.sums(problem)
        freedom, scale = np.zeros(len(penalties)), penalties**-0.5

        def objective(u: Floats, sums: Floats) -> float:
            return float(problem.cost @ problem.losses(sums) + 0.5 * np.sum(penalties * np.square(u)))

        first = best = objective(u, sums)
        for output in range(len(u)):
            mean = problem.mean(sums)[output]
            hessian, center, curvature = self._hessian(output, mean)
            residual = problem.cost * (problem.targets[output] - mean)
            downhill = (
                problem.design @ residual @ self.basis - center * residual.sum() - penalties * u[output]
            )
            matrix = hessian * scale * scale[:, None]
            matrix.flat[:: len(matrix) + 1] += 1 + 1e-13 * matrix.diagonal().max(initial=0)
            factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            change = scale * cho_solve((factor, True), scale * downhill, check_finite=False)
            shift = residual.sum() / curvature - center @ change
            moved = (self.basis @ change) @ problem.design + shift
            if with_freedom and len(factor):
                inverse = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
                freedom += np.maximum(1 - np.einsum("ij,ij->j", inverse, inverse), 0)
            only = np.arange(len(u))[:, None] == output
            for length in 0.5 ** np.arange(20):
                tried = u + only * length * change, sums + only * length * moved
                if (value := objective(*tried)) <= best:
                    (u, sums), best = tried, value
                    bias[output] += length * shift
                    break
        if problem.loss == SOFTMAX:  # what all the members share changes no probability
            u -= u.mean(axis=0)
        return replace(found, u=u, bias=bias), freedom, (first - best) / found.noise

    def solve(self, found: Solution, tolerance: float = 1e-9) -> Solution:
        for at in range(_STEPS):
            if at % 4 == 1:
                self.forget()
            found, _, fall = self.step(found)
            if fall < tolerance or self.problem.loss == SQUARED:
                break
        return found
