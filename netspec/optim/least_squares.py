"""The closed form, for when only the weights of linear outputs are free."""

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import Scored
from netspec.graph.plan import Plan
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import Objective


def unsolvable(plan: Plan, moves: Bools, scored: Scored) -> Ints:
    """The free parameters in which J is not a plain sum of squares."""
    solvable = np.zeros(plan.nodes, bool)
    for node, loss in zip(*scored, strict=True):
        block = plan.block_of(node)
        solvable[node] = (block.combiner, block.activation, loss) == ("sum", "linear", "squared")
    solvable[plan.source] = False
    return np.flatnonzero(moves & ~solvable[plan.owner])


def solve(objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    plan, parameters, scored = objective.plan, objective.parameters, objective.examples.scored
    monitor.see_one(objective.measure(), objective.weights)
    if monitor.run.stop:
        return
    moves = parameters.moves()
    outputs = [k for k, node in enumerate(scored.nodes) if moves[plan.owner == node].any()]
    # Only ties couple one output's problem to another's.
    for together in [outputs] if len(parameters.follower) else [[k] for k in outputs]:
        _solve_together(objective, monitor, together)
    run = monitor.run
    monitor.see_one(objective.measure(), objective.weights)
    if run.stop != "diverged":
        run.stop, run.weights = "solved", objective.weights.astype(float)


def _solve_together(objective: Objective, monitor: StopMonitor, outputs: list[int]) -> None:
    plan, parameters, examples = objective.plan, objective.parameters, objective.examples
    weights, nodes = objective.weights, [examples.scored.nodes[k] for k in outputs]
    leader, sign = parameters.leaders()
    moves = parameters.moves()
    free = np.unique(leader[moves & np.isin(plan.owner, nodes)])
    designs, residuals, costs = [], [], []
    for k, node in zip(outputs, nodes, strict=True):
        edges = np.arange(plan.start[node], plan.start[node + 1])
        params = np.append(edges, plan.index("bias", node))
        values = np.vstack(
            [objective.executor.run(examples.inputs, plan.source[edges]), np.ones(examples.rows)]
        )
        moving, design = moves[params], np.zeros((len(free), examples.rows))
        np.add.at(
            design, free.searchsorted(leader[params[moving]]), sign[params[moving], None] * values[moving]
        )
        designs.append(design.T)
        residuals.append(examples.targets[k] - weights[params[~moving]] @ values[~moving])
        costs.append(examples.costs[k])
    design, residual, cost = np.vstack(designs), np.concatenate(residuals), np.concatenate(costs)

    strength = objective.strength
    if monitor.settings.standardize and cost.any():
        variance = np.average(np.square(design - np.average(design, 0, cost)), 0, cost)
        decays = np.isnan(parameters.pull[free]) & parameters.is_weight[free]
        strength[free[decays]] = monitor.settings.decay / examples.weight * variance[decays]
    root, pull = np.sqrt(cost), np.sqrt(strength[free] * examples.weight)
    matrix = np.vstack([design * root[:, None], np.diag(pull)])
    vector = np.concatenate([residual * root, pull * objective.toward[free]])
    weights[free] = _least_squares(matrix, vector, parameters.lower[free], parameters.upper[free])
    objective.place(weights[parameters.free])


def _least_squares(matrix: Floats, vector: Floats, lower: Floats, upper: Floats) -> Floats:
    # Columns of very different sizes would otherwise be taken for dependent ones.
    size = np.linalg.norm(matrix, axis=0)
    size = np.where(size > 1, size, 1)
    matrix, lower, upper = matrix / size, lower * size, upper * size
    solution: Floats = np.linalg.lstsq(matrix, vector)[0]
    if ((solution < lower) | (solution > upper)).any():
        from scipy.optimize import lsq_linear

        solution = lsq_linear(
            matrix, vector, (lower, np.maximum(upper, np.nextafter(lower, np.inf))), "bvls"
        ).x
    return solution / size
