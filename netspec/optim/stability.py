"""Keeping a network with loops stable, from its start through training.

A row that does not settle makes J NaN. Training allows fewer steps than the spec does, which leaves new rows a margin.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf, isfinite

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import projected
from netspec.graph.plan import Plan
from netspec.optim.loop_gain import LoopGain
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import GainLimit, Objective

Solver = Callable[[Objective, StopMonitor, np.random.Generator], None]

_START_GAIN, _FIRST_LIMIT = 0.7, 0.87
_SHRINK = 0.9
_STIFFNESS = 15  # of the penalty, over J
_TRIES = 20


def with_margin(plan: Plan) -> Plan:
    if not plan.loops or not plan.loops.tolerance:
        return plan
    steps = max(plan.loops.steps * 2 // 3, min(plan.loops.steps, 20))
    return replace(plan, loops=plan.loops._replace(steps=steps))


def contracted(plan: Plan, values: Floats, drawn: Bools) -> Floats:
    """The values, with the `drawn` weights on loops scaled down until their gain is at most 0.7."""
    gain, factors = LoopGain(plan), np.ones(plan.size)
    factors[gain.edges[drawn[gain.edges]]] = _START_GAIN / max(gain(values * drawn), _START_GAIN)
    return values * factors


def stabilized(solve: Solver, objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    """A penalty method. Whenever instability stops the solver, it resumes under a lower limit on the loops' gain.

    Until then the gain is free, so that saturated loops and switches can be learned.
    """
    run, parameters, plan = monitor.run, objective.parameters, objective.plan
    if not plan.loops or not plan.loops.tolerance:
        solve(objective, monitor, rng)
        return
    gain = LoopGain(plan)
    weights = parameters.free[(plan.on_loops() & parameters.is_weight)[parameters.free]]
    if not run.state:
        _shrink(objective, weights, lambda: isfinite(objective.measure()))
    while True:
        objective.limit_gain(GainLimit(gain, run.gain_limit, run.stiffness) if run.penalties else None)
        solve(objective, monitor, rng)
        if not _is_blocked(objective, monitor):
            break
        value = run.objective[-1][-1] = objective.measure()
        is_last = run.penalties >= _TRIES or run.epochs >= monitor.settings.epochs
        if is_last or not np.isin(gain.edges, weights).any():
            run.stop = "unstable"
            break
        # Hand values may have a far greater gain, and be stable because they saturate.
        written = gain(parameters.place(objective.centers[parameters.free], objective.weights.astype(float)))
        run.gain_limit = _SHRINK * run.gain_limit if run.penalties else max(_FIRST_LIMIT, written)
        run.stiffness = max(2 * run.stiffness, _STIFFNESS * abs(value))
        _shrink(objective, weights, lambda: gain(objective.weights) <= 1.05 * run.gain_limit)
        _shrink(objective, weights, lambda: isfinite(objective.measure()))
        run.stop, run.best, run.state, run.penalties = "", inf, {}, run.penalties + 1
    objective.limit_gain(None)


def _is_blocked(objective: Objective, monitor: StopMonitor) -> bool:
    """Whether the solver ended because rows stopped settling. If so, the objective is back at its best weights."""
    run, parameters = monitor.run, objective.parameters
    if not isfinite(run.score) or not (
        run.stop == "diverged" or (run.stop == "converged" and objective.failures)
    ):
        return False
    objective.weights[:] = run.weights
    value = objective.measure()
    sizes = projected(objective.weights, objective.gradient, parameters.lower, parameters.upper)
    return run.stop == "diverged" or bool(sizes[parameters.free].max() > 1e-3 * value + 1e-6)


def _shrink(objective: Objective, weights: Ints, is_enough: Callable[[], bool]) -> None:
    """Toward the hand values, and if that is not enough, toward 0. If nothing helps, nothing is changed."""
    parameters, first = objective.parameters, objective.weights.copy()
    for toward in (objective.centers, np.zeros(len(first))):
        for _ in range(_TRIES):
            if not len(weights) or is_enough():
                return
            values = objective.weights.astype(float)
            values[weights] += (1 - _SHRINK) * (toward - values)[weights]
            objective.weights[:] = parameters.place(values[parameters.free], values)
    objective.weights[:] = first
