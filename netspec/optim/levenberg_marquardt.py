"""Levenberg-Marquardt as a trust-region method (Moré, 1978), with an active set for the bounds."""

from collections.abc import Iterator
from math import inf, isfinite, sqrt

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.engine import pass_work, projected
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import Objective
from netspec.optim.residuals import MOST_FOR_QR, Residuals

_CHUNK_WORK = 1e6  # edge-rows between two looks at the stop rules
_LEAST_GAIN = 1e-14  # of J
_ROUNDING = 1e-15
_SHORT_OF_BOUND = 0.9  # of the way to it


def minimise_squares(objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    run, examples, free = monitor.run, objective.examples, objective.parameters.free
    residuals = Residuals(objective.plan, objective.parameters, examples, monitor.settings.engine)
    residuals.weights[:] = run.state.get("weights", objective.weights)
    strength = objective.strength[free].astype(float) * examples.weight
    most = int(_CHUNK_WORK // (examples.rows * pass_work(objective.plan)))
    with np.errstate(all="ignore"):
        points = _iterates(residuals, strength, objective.toward[free], objective.executor.threads)
        if run.state:
            next(points)
        for squares, steepest, weights in points:
            monitor.add(squares / (2 * examples.weight), steepest, weights, most)
            if run.stop:
                return
        monitor.flush()
    run.stop = run.stop or "converged"


def _iterates(
    residuals: Residuals, strength: Floats, toward: Floats, threads: int | None
) -> Iterator[tuple[float, float, Floats]]:
    """At the start and after each step: the sum of squares, the largest entry of the projected gradient, the weights.

    It ends when no step can lower the sum by more than rounding does.
    """
    free, is_linear = residuals.parameters.free, residuals.jacobian.is_linear
    lower, upper = residuals.parameters.lower[free], residuals.parameters.upper[free]
    is_bounded = bool(np.isfinite(lower).any() or np.isfinite(upper).any())
    pulled = np.flatnonzero(strength > 0)
    pulls = np.c_[np.diag(np.sqrt(strength)), -np.sqrt(strength) * toward][pulled]

    def linearised(theta: Floats) -> tuple[Floats, Floats]:
        factor = residuals.factor(range(len(residuals.losses)), threads)
        if len(pulled):
            factor = np.vstack([factor, np.c_[pulls[:, :-1], pulls @ np.append(theta, 1)]])
        return factor[:, :-1], factor[:, -1]

    def squares_at(theta: Floats) -> float:
        residuals.place(theta)
        penalty = strength[pulled] @ np.square(theta - toward)[pulled] if len(pulled) else 0
        return residuals.sum_of_squares() + float(penalty)

    theta = residuals.weights[free]
    matrix, vector = linearised(theta)
    squares = float(vector @ vector) if is_linear else squares_at(theta)
    if not (isfinite(squares) and np.isfinite(matrix).all()):
        yield inf, inf, residuals.weights.copy()
        return
    scale, radius, is_solved = np.zeros(len(free)), inf, False
    while True:
        gradient = vector @ matrix
        sizes = projected(theta, gradient, lower, upper) if is_bounded else np.abs(gradient)
        yield squares, float(sizes.max()), residuals.weights.copy()
        if is_solved:
            return
        scale = np.maximum(scale, np.sqrt(np.einsum("rp,rp->p", matrix, matrix)))
        units = np.where(scale > 0, scale, 1)
        size = _length(units * theta)
        if radius == inf and not is_linear:
            radius = size or sqrt(squares)
        low, high = lower, upper
        region = _TrustRegion(matrix / units, vector, (low - theta) * units, (high - theta) * units)
        while True:
            step, is_full = region.bounded_step(radius) if is_bounded else region.step(radius)
            trial = theta + step / units
            if is_bounded:
                trial = np.where(step <= region.lower, low, np.where(step >= region.upper, high, trial))
            change, length = matrix @ (trial - theta), _length(step)
            predicted = -float(change @ (2 * vector + change))
            if not length > _ROUNDING * size or (is_full and abs(predicted) <= _LEAST_GAIN * squares):
                return
            if is_linear:
                residuals.place(trial)
            reached = float(np.square(vector + change).sum()) if is_linear else squares_at(trial)
            if (
                not isfinite(reached)
                and low is lower
                and np.any((trial != theta) & ((trial == low) | (trial == high)))
            ):
                # A formula may be undefined on a bound. A shorter step would hold back the other parameters too.
                low, high = (theta + _SHORT_OF_BOUND * (bound - theta) for bound in (lower, upper))
                region = _TrustRegion(region.matrix, vector, (low - theta) * units, (high - theta) * units)
                continue
            if squares - reached < 0.75 * predicted and residuals.is_whole and not is_linear:
                # A second-order correction: the error of the linearisation shows the curvature along the step.
                missed = np.append(residuals.vector(), pulls @ np.append(trial, 1)) - vector - change
                if _length(correction := region.correction(missed)) < 0.5 * length:
                    trial = np.clip(trial + correction / units, low, high)
                    reached = squares_at(trial)
            ratio = (squares - reached) / predicted if predicted > 0 and isfinite(reached) else -1.0
            if ratio > 1e-4:
                there = (matrix, vector + change) if is_linear else linearised(trial)
                ratio = ratio if np.isfinite(there[0]).all() else -1.0
            if ratio < 0.25:
                radius = length * (0.5 if ratio > 0 else 0.25)
            elif ratio > 0.75:
                radius = max(radius, 2 * length)
            if ratio > 1e-4:
                theta, squares, (matrix, vector) = trial, reached, there
                is_solved = is_linear and is_full and not is_bounded
                break
            if 0 <= predicted <= _LEAST_GAIN * squares:
                return


def _length(vector: Floats) -> float:
    return sqrt(vector @ vector)


class _TrustRegion:
    """Steps s that minimise |matrix · s + vector| within a radius. Each comes with whether nothing cut it short."""

    def __init__(self, matrix: Floats, vector: Floats, lower: Floats, upper: Floats) -> None:
        self.matrix, self.vector, self.lower, self.upper = matrix, vector, lower, upper
        self._svd: tuple[Floats, Floats, Floats] | None = None
        self._damping = 0.0
        self._face: tuple[_TrustRegion, Bools] | None = None

    def step(self, radius: float) -> tuple[Floats, bool]:
        if self._svd is None and self.matrix.shape[1] >= MOST_FOR_QR:  # it came from the normal equations
            squares, vectors = np.linalg.eigh(self.matrix.T @ self.matrix)
            kept = squares > 1e-14 * squares[-1]
            self._svd = squares[kept], (self.vector @ self.matrix @ vectors)[kept], vectors.T[kept]
        elif self._svd is None:
            left, values, right = np.linalg.svd(self.matrix, full_matrices=False)
            rank = np.count_nonzero(values > 1e-14 * values[0])
            self._svd = np.square(values[:rank]), (values * (self.vector @ left))[:rank], right[:rank]
        curvature, gradient, directions = self._svd
        damping, step = 0.0, gradient / curvature
        for _ in range(30):  # Newton's method on 1 / length, which is nearly linear in the damping
            if not (length := _length(step)) > 1.1 * radius:
                break
            damping += (length / radius - 1) * length * length / float(step @ (step / (curvature + damping)))
            step = gradient / (curvature + damping)
        self._damping = damping
        return -step @ directions, not damping

    def correction(self, vector: Floats) -> Floats:
        """The step for another vector, with the damping and the bounds of the last one."""
        step = np.zeros(self.matrix.shape[1])
        if self._face:
            rest, moves = self._face
            step[moves] = rest.correction(vector)
        elif self._svd:
            curvature, _, directions = self._svd
            step -= directions @ (vector @ self.matrix) / (curvature + self._damping) @ directions
        return step

    def bounded_step(self, radius: float) -> tuple[Floats, bool]:
        """Go toward the best point. A parameter that meets a bound stays there, and the others go on."""
        matrix, lower, upper = self.matrix, self.lower, self.upper
        gradient, step, is_full = self.vector @ matrix, np.zeros(len(lower)), True
        held = ((lower >= 0) & (gradient >= 0)) | ((upper <= 0) & (gradient <= 0))

        def misfit(step: Floats) -> float:
            return _length(matrix @ step + self.vector)

        while not held.all():
            rest = _TrustRegion(matrix[:, ~held], self.vector + matrix @ (step * held), lower, upper)
            best, self._face = step.copy(), (rest, ~held)
            best[~held], is_full = rest.step(radius)
            if not (outside := (best < lower) | (best > upper)).any():
                return best, is_full
            way, bound, before = best - step, np.clip(best, lower, upper), misfit(step)
            meets = np.where(outside, (bound - step) / way, inf)  # the share of the way at which each does
            # The further the step, the more bounds are settled at once. As far as the first one is always downhill.
            for share in np.maximum([*0.5 ** np.arange(12), 0], meets.min()):
                trial = np.where(meets <= share, bound, step + share * way)
                if misfit(trial) < before:
                    break
            step, held = trial, held | (meets <= share)
        return step, is_full
