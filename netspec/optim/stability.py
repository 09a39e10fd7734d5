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
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import Objective

Solver = Callable[[Objective, StopMonitor, np.random.Generator], None]

_RADIUS = 0.7
_SHRINK = 0.8
_TRIES = 12
_POWER_STEPS = 30


def with_margin(plan: Plan) -> Plan:
    if not plan.loops or not plan.loops.tolerance:
        return plan
    return replace(
        plan, loops=plan.loops._replace(steps=max(plan.loops.steps * 2 // 3, min(plan.loops.steps, 20)))
    )


def contraction(plan: Plan, values: Floats, drawn: Bools) -> Floats:
    """[size]: the factor that brings the spectral radius of the `drawn` weights on loops, taken as positive, to 0.7.

    Under activations no steeper than 1 they then have one settled state. The radius is found by power iteration.
    """
    scaled = drawn & plan.on_loops()
    if not plan.loops or not scaled.any():
        return np.ones(plan.size)
    is_inner = plan.on_loops()[: plan.edges] & (plan.source >= plan.states.stop) & ~scaled[: plan.edges]
    fan = np.maximum(np.bincount(plan.target, is_inner, plan.nodes), 1)[plan.target]
    gain = np.where(scaled[: plan.edges], np.abs(values[: plan.edges]), is_inner / fan)
    state, growth = np.ones(len(plan.loops.feeds)), []
    for _ in range(_POWER_STEPS):
        x = np.zeros(plan.nodes)
        x[plan.states] = state
        for edges in map(plan.edges_of, plan.blocks[1:]):
            x += np.bincount(plan.target[edges], gain[edges] * x[plan.source[edges]], plan.nodes)
        growth.append(x[plan.loops.feeds].max())
        if not growth[-1]:
            return np.ones(plan.size)
        state = x[plan.loops.feeds] / growth[-1]
    radius = np.exp(np.log(growth[_POWER_STEPS // 2 :]).mean())
    return np.where(scaled, min(_RADIUS / radius, 1), 1.0)


def stabilized(solve: Solver, objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    """A penalty method. Whenever the edge of stability stops the solver, it goes on from a little further inside,
    under a stronger penalty on the weights of the loops."""
    run, parameters = monitor.run, objective.parameters
    weights = parameters.free[(objective.plan.on_loops() & parameters.is_weight)[parameters.free]]
    if not len(weights):
        solve(objective, monitor, rng)
        return
    usual = objective.strength.copy()
    if not run.state:
        _shrink_until_stable(objective, weights)
    try:
        for _ in range(_TRIES):
            objective.failures = 0
            solve(objective, monitor, rng)
            is_blocked = run.stop == "diverged" or (run.stop == "converged" and objective.failures)
            if not is_blocked or not isfinite(run.score):
                return
            objective.weights[:] = run.weights
            value, free = objective.measure(), parameters.free
            pushes = projected(objective.weights, objective.gradient, parameters.lower, parameters.upper)
            if run.stop == "converged" and pushes[free].max() <= 1e-3 * value + 1e-6:
                return
            away = (objective.weights - objective.toward)[weights]
            # The first penalty adds about 1% to J.
            least = 0.02 * abs(value) / max(float(away @ away), 1e-12)
            objective.strength[weights] = np.maximum(3 * objective.strength[weights], least)
            _shrink(objective, weights, objective.toward, 0.9)
            _shrink_until_stable(objective, weights)
            run.objective[-1][-1] = value
            run.stop, run.best, run.state, run.penalties = "", inf, {}, run.penalties + 1
            if run.epochs >= monitor.settings.epochs:
                break
        run.stop = "unstable"
    finally:
        objective.strength[:] = usual


def _shrink(objective: Objective, weights: Ints, toward: Floats, share: float) -> None:
    parameters, values = objective.parameters, objective.weights.astype(float)
    values[weights] += (1 - share) * (toward - values)[weights]
    objective.weights[:] = parameters.place(values[parameters.free], values)


def _shrink_until_stable(objective: Objective, weights: Ints) -> None:
    """Toward the hand values, and if those are not stable either, toward 0. If nothing helps, nothing is changed."""
    first = objective.weights.copy()
    for toward in (objective.toward, np.zeros(len(first))):
        for _ in range(_TRIES):
            if isfinite(objective.measure()):
                return
            _shrink(objective, weights, toward, _SHRINK)
    objective.weights[:] = first
