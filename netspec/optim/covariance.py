"""The covariance of the free parameters at the end of a fit, from the curvature of J (Laplace's approximation)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import EngineName
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.optim.examples import Examples
from netspec.optim.residuals import MOST_FOR_QR, Residuals

MOST_FREE = 1000
_MOST_WORK = 2e10  # rows * outputs * free²; past this, an evenly spaced sample of the rows stands for all
_LEAK = 1e-4  # of a parameter's direction, into those along which the fit does not change


class Errors(NamedTuple):
    """An error is NaN where the quantity is not identifiable, or no rows are left over to measure the noise."""

    errors: Floats
    identifiable: Bools


@dataclass(frozen=True, eq=False)
class Covariance:
    """H⁻¹ V H⁻¹, where H = JᵀJ + penalty, and V is H with each output's part times its noise.

    With one output that is s²H⁻¹ for the squared loss, and else the inverse of the Fisher information plus the penalty.
    As in a GAM, the penalty's part of V stands for the bias that it causes.
    """

    size: Floats  # [free]: of each column of J
    whitening: Floats  # [free, rank]: R with RRᵀ = H⁻¹
    null: Floats  # [free, free - rank]: the directions along which the fit does not change
    parts: Sequence[Floats]  # [any, rank]: a root of each part of H, whitened; the penalty's is last
    noises: list[float]
    variances: Floats  # [output]: of a target around its prediction, under the squared loss; else NaN
    freedom: float  # of Student's t
    pull: Floats | None = None
    """[free]: the penalty's gradient. With it, an error also takes in how far the penalty has moved the quantity."""

    def errors(self, gradients: Floats) -> Errors:
        """The standard errors of quantities with these gradients, [quantity, free]."""
        whitened, variance = gradients @ self.whitening, np.zeros(len(gradients))
        least = 1e-12 * np.square(whitened).sum(axis=1)
        for part, noise in zip(self.parts, self.noises, strict=True):
            share = np.square(whitened @ part.T).sum(axis=1)
            variance += np.where(share > least, noise * share, 0 * share)
        if self.pull is not None:
            variance += np.square(whitened @ (self.pull @ self.whitening))
        leaks = np.square(gradients @ self.null).sum(axis=1)
        identifiable = leaks <= _LEAK**2 * np.square(gradients / self.size).sum(axis=1)
        return Errors(np.where(identifiable, np.sqrt(variance), np.nan), identifiable)

    @property
    def effective_parameters(self) -> float:
        return float(self.whitening.shape[1] - np.square(self.parts[-1]).sum())

    def sandwich(self, scores: Floats, rows: int) -> "Covariance":
        """With the rows' part of V measured from `scores`, [independent block, free]: the gradients of their loss.

        It then holds also if the rows of a block are alike, or the noise is not as the loss assumes.
        """
        count, used = len(scores), self.effective_parameters
        correction = (
            count / (count - 1) * (rows - 1) / (rows - used) if min(count - 1, rows - used) > 0 else np.nan
        )
        part = np.asarray(np.linalg.qr(scores @ self.whitening, mode="r"))
        noises = [correction, correction * np.square(part).sum() / used]
        return replace(self, parts=[part, self.parts[-1]], noises=noises, freedom=min(count - 1, rows - used))


def has_information(loss: str) -> bool:
    return loss.partition(" after ")[0] in ("squared", "cross_entropy", "poisson")


def penalty_root(strength: Floats, free: Ints) -> Floats:
    """P with PᵀP the curvature of a penalty that has a strength for each parameter."""
    return np.asarray(np.diag(np.sqrt(strength[free]))[strength[free] > 0])


def covariance(
    plan: Plan,
    parameters: Parameters,
    examples: Examples,
    penalty: Floats,
    weights: Floats,
    engine: EngineName,
    most_work: float = _MOST_WORK,
) -> Covariance | None:
    """`penalty` is a root, [any, free]. None if the derivatives are not finite."""
    free, losses = parameters.free, examples.scored.losses
    labelled = np.count_nonzero(examples.table[len(losses) : 2 * len(losses)], axis=1)
    every = int(examples.rows * len(losses) * len(free) ** 2 // most_work) + 1
    sample = replace(examples, table=examples.table[:, ::every])
    cost = sample.table[len(losses) : 2 * len(losses)] * (examples.rows / sample.rows)
    residuals = Residuals(plan, parameters, sample, engine)
    residuals.weights[:] = weights
    residuals.weigh(cost)
    squared = [output for output, loss in enumerate(losses) if loss == "squared"]
    classes = [output for output, loss in enumerate(losses) if loss != "squared"]
    factors = [residuals.factor(group) for group in [*([output] for output in squared), classes] if group]
    matrix = np.vstack([*(factor[:, :-1] for factor in factors), penalty])
    if not np.isfinite(matrix).all():
        return None
    size, whitening, null = _directions(matrix)

    parts, noises = [factor[:, :-1] @ whitening for factor in factors], []
    variances, freedom = np.full(len(losses), np.nan), np.inf
    for output, factor, part in zip(squared, factors, parts, strict=False):
        spare = labelled[output] - np.square(part).sum()
        noises.append(np.square(factor[:, -1]).sum() / spare if spare > 1e-6 else np.nan)
        if spare > 1e-6:
            variances[output] = noises[-1] * labelled[output] / cost[output].sum()
            freedom = min(freedom, spare)
    if classes:
        # A row's weight counts cases. Class weights and importance add no cases.
        class_weight = np.nan_to_num(cost / examples.row_weight[::every]) * (sample.rows / examples.rows)
        if not np.allclose(class_weight[classes][cost[classes] > 0], 1):
            residuals.weigh(cost * class_weight)
            parts[-1] = residuals.factor(classes)[:, :-1] @ whitening
        noises.append(1.0)
    parts.append(penalty @ whitening)
    noises.append(np.mean(noises, where=np.isfinite(noises)) if np.isfinite(noises).any() else np.nan)
    return Covariance(size, whitening, null, parts, noises, variances, float(freedom))


def _directions(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The size of each column; R with RRᵀ the pseudo-inverse of matrixᵀ · matrix; and what the matrix maps to 0."""
    size = np.linalg.norm(matrix, axis=0)
    size[size == 0] = 1
    _, values, right = np.linalg.svd(matrix / size, full_matrices=len(matrix) < len(size))
    rank = np.count_nonzero(values > values[0] * (1e-10 if len(size) < MOST_FOR_QR else 1e-6))
    return size, (right[:rank] / size).T / values[:rank], (right[rank:] / size).T
