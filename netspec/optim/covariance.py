"""The standard errors of the free parameters at the end of a fit, from the curvature of J."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.engine import EngineName
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.optim.examples import Examples
from netspec.optim.residuals import MOST_FOR_QR, Residuals

MOST_FREE = 1000
_MOST_WORK = 2e10  # rows * outputs * free²; past this, an evenly spaced sample of the rows stands for all
_LEAK = 1e-4  # of a parameter's direction, into those along which the fit does not change


class Errors(NamedTuple):
    """For each free parameter. An error is NaN also if no rows are left over to measure the noise."""

    errors: Floats
    identifiable: Bools


def has_information(loss: str) -> bool:
    return loss.partition(" after ")[0] in ("squared", "cross_entropy", "poisson")


def standard_errors(
    plan: Plan,
    parameters: Parameters,
    examples: Examples,
    strength: Floats,
    weights: Floats,
    engine: EngineName,
) -> Errors:
    """The roots of the diagonal of H⁻¹ V H⁻¹. H = JᵀJ + `strength`; V is H with each output's part times its noise.

    With one output that is s²H⁻¹ for the squared loss, and the inverse Fisher information for cross-entropy.
    """
    free, losses = parameters.free, examples.scored.losses
    labelled = np.count_nonzero(examples.table[len(losses) : 2 * len(losses)], axis=1)
    every = int(examples.rows * len(losses) * len(free) ** 2 // _MOST_WORK) + 1
    sample = replace(examples, table=examples.table[:, ::every])
    cost = sample.table[len(losses) : 2 * len(losses)] * (examples.rows / sample.rows)
    residuals = Residuals(plan, parameters, sample, engine)
    residuals.weights[:] = weights
    residuals.weigh(cost)
    squared = [output for output, loss in enumerate(losses) if loss == "squared"]
    classes = [output for output, loss in enumerate(losses) if loss != "squared"]
    factors = [residuals.factor(group) for group in [*([output] for output in squared), classes] if group]
    prior = np.diag(np.sqrt(strength[free]))[strength[free] > 0]
    matrix = np.vstack([*(factor[:, :-1] for factor in factors), prior])
    if not np.isfinite(matrix).all():
        return Errors(np.full(len(free), np.nan), np.zeros(len(free), bool))
    root, identifiable = _inverse_root(matrix)

    parts, noises = [factor[:, :-1] @ root for factor in factors], []
    for output, factor, part in zip(squared, factors, parts, strict=False):
        spare = labelled[output] - np.square(part).sum()
        noises.append(np.square(factor[:, -1]).sum() / spare if spare > 1e-6 else np.nan)
    if classes:
        # A row's weight counts cases. Class weights and importance add no cases.
        if (emphasis := np.nan_to_num(cost / examples.row_weight[::every]))[classes].any():
            residuals.weigh(cost * emphasis * (sample.rows / examples.rows))
            parts[-1] = residuals.factor(classes)[:, :-1] @ root
        noises.append(1.0)
    parts.append(prior @ root)
    noises.append(np.mean(noises, where=np.isfinite(noises)) if np.isfinite(noises).any() else np.nan)
    variance = np.zeros(len(free))
    for part, noise in zip(parts, noises, strict=True):
        share = np.square(part @ root.T).sum(axis=0)
        variance += np.where(share > 1e-12 * np.square(root).sum(axis=1), noise * share, 0)
    return Errors(np.where(identifiable, np.sqrt(variance), np.nan), identifiable)


def _inverse_root(matrix: Floats) -> tuple[Floats, Bools]:
    """R with RRᵀ the pseudo-inverse of matrixᵀ · matrix; and the columns that no others can stand in for."""
    size = np.linalg.norm(matrix, axis=0)
    size[size == 0] = 1
    _, values, right = np.linalg.svd(matrix / size, full_matrices=False)
    rank = np.count_nonzero(values > values[0] * (1e-10 if len(size) < MOST_FOR_QR else 1e-6))
    return (right[:rank] / size).T / values[:rank], 1 - np.square(right[:rank]).sum(axis=0) < _LEAK**2
