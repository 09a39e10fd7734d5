"""A change of variables for L-BFGS. Without it, the overlapping ramps of curves take hundreds of steps."""

from dataclasses import replace

import numpy as np

from netspec.arrays import Floats
from netspec.optim.covariance import MOST_FREE, has_information
from netspec.optim.objective import Objective
from netspec.optim.residuals import Residuals

_ROWS_FOR_EACH = 20  # free parameter, in the sample that the curvature is taken from


def preconditioner(objective: Objective) -> Floats | None:
    """T such that J has about the same curvature in every direction of u, where θ = T · u.

    None, unless only outputs with ramps train. A bounded parameter is only scaled, by a power of two, so that its
    bounds stay exact.
    """
    plan, parameters, examples = objective.plan, objective.parameters, objective.examples
    free, (nodes, losses) = parameters.free, examples.scored
    if not (
        any(block.activation == "ramp" for block in plan.blocks)
        and np.isin(plan.owner[parameters.moves()], nodes).all()
        and all(map(has_information, losses))
        and len(free) * len(nodes) <= MOST_FREE
    ):
        return None
    every = max(examples.rows // (_ROWS_FOR_EACH * len(free)), 1)
    residuals = Residuals(plan, parameters, replace(examples, table=examples.table[:, ::every]), "numpy")
    residuals.weights[:] = objective.weights
    with np.errstate(all="ignore"):
        factor = residuals.factor(range(len(nodes)))[:, :-1]
        curvature = every * factor.T @ factor
    # A tenth of a row more for each parameter stands for the rows that the sample missed.
    floor = 0.1 * every * np.trace(curvature) / (len(free) * examples.rows)
    if not (np.isfinite(curvature).all() and floor > 0):
        return None
    curvature += np.diag(objective.strength[free] * examples.weight + floor)
    change: Floats = np.diag(np.exp2(np.round(-0.5 * np.log2(np.diag(curvature)))))
    loose = np.flatnonzero(np.isinf(parameters.lower[free]) & np.isinf(parameters.upper[free]))
    values, vectors = np.linalg.eigh(curvature[np.ix_(loose, loose)])
    change[np.ix_(loose, loose)] = vectors / np.sqrt(np.maximum(values, floor))
    # The first step of L-BFGS has length 1, so that is made the length of Newton's step.
    length = examples.weight * np.linalg.norm(objective.gradient[free] @ change)
    return change * length if len(loose) == len(free) and 1 < length < np.inf else change
