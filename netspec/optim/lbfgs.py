"""SciPy's L-BFGS-B, under netspec's stop rules."""

from math import inf, isfinite
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.engine import pass_work, projected
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import Objective
from netspec.optim.preconditioning import preconditioner

_CHUNK_WORK = 1e7  # edge-rows between two looks at the stop rules
_MEMORY = 20


def minimise(objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    from scipy.optimize import Bounds, minimize

    run, plan, free = monitor.run, objective.plan, objective.parameters.free
    lower, upper = objective.parameters.lower[free], objective.parameters.upper[free]
    bounded = bool(np.isfinite(lower).any() or np.isfinite(upper).any())
    n = objective.examples.weight
    most = int(_CHUNK_WORK // (objective.examples.rows * pass_work(plan)))
    latest, worst, is_at_start = 0.0, 0.0, not run.state

    def evaluate(theta: Floats) -> tuple[float, Floats]:
        nonlocal latest, worst, is_at_start
        if is_at_start:  # the first call is for the point that was just measured
            is_at_start = False
        else:
            objective.place(theta)
            latest = objective.measure()
        gradient = objective.gradient[free].astype(float) * n
        if isfinite(latest) and np.isfinite(gradient).all():
            worst = max(worst, abs(latest))
            return latest * n, gradient
        # The line search gives up at a NaN, but backtracks from a large finite value.
        latest = inf
        return 10 * (worst + 1) * n, np.zeros(len(free))

    def point() -> tuple[float, float, Floats]:
        """The last point that the line search tried is the one that it took."""
        gradient = objective.gradient[free]
        sizes = projected(objective.weights[free], gradient, lower, upper) if bounded else np.abs(gradient)
        return latest, float(sizes.max()) * n, objective.weights.copy()

    def after_iteration(intermediate_result: Any) -> None:
        monitor.add(*point(), most)
        if run.stop:
            raise StopIteration

    start = run.state.get("weights", objective.weights)[free].astype(float)
    if not run.state:
        latest = objective.measure()
        worst = abs(latest) if isfinite(latest) else 0.0
        monitor.add(*point(), most=1)
    if not run.stop:
        floor = 10 * float(np.finfo(objective.weights.dtype).eps)
        function, limits = evaluate, (lower, upper)
        if (change := None if plan.lookups else preconditioner(objective)) is not None:

            def function(theta: Floats) -> tuple[float, Floats]:
                value, gradient = evaluate(change @ theta)
                return value, gradient @ change

            scale = np.where(np.isinf(lower) & np.isinf(upper), 1, np.diag(change))
            start, limits = np.linalg.solve(change, start), (lower / scale, upper / scale)
        minimize(
            function,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(*limits) if bounded else None,
            callback=after_iteration,
            options={"maxiter": 2**31 - 1, "maxfun": 2**31 - 1, "gtol": 0, "ftol": floor, "maxcor": _MEMORY},
        )
        monitor.flush()
    # SciPy ends by itself when no step along its direction lowers J.
    run.stop = run.stop or "converged"
