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
_POWER_STEPS = 20


def with_margin(plan: Plan) -> Plan:
    if not plan.loops or not plan.loops.tolerance:
        return plan
    return replace(
        plan, loops=plan.loops._replace(steps=max(plan.loops.steps * 2 // 3, min(plan.loops.steps, 20)))
    )


def runs_back(plan: Plan) -> Bools:
    """[size]: the weights on loops whose edges lead no further from the inputs. Every cycle has such an edge."""
    from scipy.sparse.csgraph import dijkstra

    distance = dijkstra(plan.adjacency(), indices=range(plan.inputs), unweighted=True, min_only=True)
    found = plan.on_loops()
    found[: plan.edges] &= distance[plan.target] <= distance[plan.source]
    return found


def contraction(plan: Plan, values: Floats, drawn: Bools) -> Floats:
    """[size]: factors that bring the spectral radius of the `drawn` weights on loops, taken as positive, down to 0.7.

    Under activations no steeper than 1 they then have one settled state. Edges that lead away from the inputs are
    spared if they can be, so that a signal still reaches the far nodes.
    """
    looped, factors = plan.on_loops(), np.ones(plan.size)
    if not (scaled := drawn & looped).any():
        return factors
    # The generated nodes inside a node or an edge pass on the mean of their sources.
    is_inner = (looped & ~scaled)[: plan.edges] & (plan.source >= plan.states.stop)
    inner = is_inner / np.maximum(np.bincount(plan.target, is_inner, plan.nodes), 1)[plan.target]
    for chosen in [scaled & runs_back(plan)] * _TRIES + [scaled]:
        gains = np.where(scaled, np.abs(values * factors), 0)[: plan.edges] + inner
        factors[chosen] *= _RADIUS / max(_spectral_radius(plan, gains), _RADIUS)
    return factors


def _spectral_radius(plan: Plan, gains: Floats) -> float:
    """Of one step, with these positive weights and no activations, by power iteration."""
    assert plan.loops
    state, radius = np.ones(len(plan.loops.feeds)), 1.0
    for step in range(2 * _POWER_STEPS):
        x = np.zeros(plan.nodes)
        x[plan.states] = state
        for edges in map(plan.edges_of, plan.blocks[1:]):
            x += np.bincount(plan.target[edges], gains[edges] * x[plan.source[edges]], plan.nodes)
        if not (growth := x[plan.loops.feeds].max()):
            return 0.0
        state = x[plan.loops.feeds] / growth
        radius *= growth ** ((step >= _POWER_STEPS) / _POWER_STEPS)
    return radius


def stabilized(solve: Solver, objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    """A penalty method. Whenever the edge of stability stops the solver, it goes on from a little further inside,
    under a stronger penalty on the weights of the loops."""
    run, parameters = monitor.run, objective.parameters
    weights = parameters.free[(objective.plan.on_loops() & parameters.is_weight)[parameters.free]]
    if not len(weights):
        solve(objective, monitor, rng)
        return
    usual = objective.strength.copy()
    weights = back if len(back := weights[runs_back(objective.plan)[weights]]) else weights
    import os; objective.strength[weights] += float(os.environ.get("K",0))/100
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
