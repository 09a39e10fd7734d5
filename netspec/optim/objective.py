"""J and its gradient, for one network on one set of rows."""

from dataclasses import replace
from typing import Self

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.engine import buffers
from netspec.engine.executor import Executor, Shards
from netspec.engine.steps import ObjectiveState
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.optim.examples import Examples
from netspec.optim.settings import Settings
from netspec.optim.standardization import Standardization


class MeanLoss:
    """The loss for each unit of row weight, with no penalty."""

    def __init__(self, plan: Plan, examples: Examples, settings: Settings, threads: int | None) -> None:
        self.examples = examples.cast(settings.dtype)
        self.executor = Executor(plan, examples.scored, settings.engine, settings.dtype, threads)
        self.shards = Shards(
            self.executor, buffers.rows_of(self.examples.table), examples.rows, backward=False
        )
        self.shards.unroll(gradient=False)

    def __call__(self, weights: Floats) -> float:
        self.executor.weights[:] = weights
        return self.shards.score(0, self.examples.rows, True, False) / self.examples.weight


class Objective:
    """Holds the current weights in `weights`, and ∇J in `gradient`."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        examples: Examples,
        settings: Settings,
        threads: int | None = None,
    ) -> None:
        self.plan, self.parameters, self.examples = plan, parameters, examples.cast(settings.dtype)
        self.executor = executor = Executor(plan, examples.scored, settings.engine, settings.dtype, threads)
        self.weights, self.gradient = executor.weights, executor.gradient
        self.whole = Shards(
            executor,
            buffers.rows_of(self.examples.table),
            examples.rows,
            backward=True,
            spinning=settings.is_spinning,
        ).unroll(gradient=settings.batch >= examples.rows or settings.tolerance > 0)
        strength, toward = parameters.penalty(settings.decay, settings.decay_biases)
        self.objective_state = ObjectiveState(
            executor.w,
            executor.g,
            examples.rows,
            float(examples.weight),
            float(examples.rows / examples.weight),
            **{
                name: buffers.numbers(plan, executor.dtype).lanes
                for name in ("strength", "toward", "lower", "upper")
            },
            ties=len(parameters.follower),
            follower=parameters.follower.astype(np.int64),
            leader=parameters.leader.astype(np.int64),
            sign=parameters.sign.astype(settings.dtype)[:, None],
        )
        self._fill(self.objective_state.strength, strength / examples.weight)
        self._fill(self.objective_state.toward, toward)
        self.packed = executor.kernels.Packed(self.objective_state._replace(w=executor.shared["w"]))

    def begin(self, start: Floats) -> Self:
        """Take `start` as the weights. Parameters that are not free are held there."""
        parameters, free = self.parameters, self.parameters.free
        lower, upper = start.copy(), start.copy()
        lower[free], upper[free] = parameters.lower[free], parameters.upper[free]
        # Crossed bounds hide a follower's gradient, which its leader already carries.
        lower[parameters.follower], upper[parameters.follower] = np.inf, -np.inf
        for lanes, values in (
            (self.objective_state.w.lanes, start),
            (self.objective_state.lower, lower),
            (self.objective_state.upper, upper),
        ):
            self._fill(lanes, values)
        return self

    @staticmethod
    def _fill(lanes: Floats, values: Floats) -> None:
        with np.errstate(over="ignore"):
            lanes.reshape(-1)[: len(values)] = values

    def place(self, theta: Floats) -> None:
        parameters = self.parameters
        self.weights[parameters.free] = theta
        if len(parameters.follower):
            self.weights[parameters.follower] = parameters.sign * self.weights[parameters.leader]

    def measure(self) -> float:
        """J at the current weights."""
        rows = self.examples.rows
        return float(
            self.executor.kernels.add_penalty(self.packed, self.whole.score(0, rows, True, True), rows)
        )

    @property
    def nbytes(self) -> int:
        """Of the rows, the tiles and the vectors of one run."""
        tiles = sum(a.nbytes for a in self.whole.passes[0].tile[2:]) * self.whole.threads
        return int(self.examples.table.nbytes + tiles + (7 + len(self.whole.passes)) * self.weights.nbytes)


def value_and_gradient(
    plan: Plan,
    parameters: Parameters,
    moving: Bools,
    hand: Floats,
    examples: Examples,
    settings: Settings,
    values: Floats,
) -> tuple[float, Floats]:
    """J as training has it, and its gradient in the data's units. Each use of a tie shows that of the whole tie."""
    standard = Standardization(plan, parameters, moving, hand, examples, settings)
    none = np.empty(0, int)
    untied = replace(standard.engine_parameters(moving), follower=none, leader=none, sign=np.empty(0))
    objective = Objective(standard.plan, untied, standard.examples(examples), settings)
    value = objective.begin(standard.for_engine(standard.encode(values))).measure()
    gradient = standard.decode_gradient(objective.gradient.astype(float)[standard.param])
    np.add.at(gradient, parameters.leader, parameters.sign * gradient[parameters.follower])
    gradient[parameters.follower] = parameters.sign * gradient[parameters.leader]
    return value * standard.loss_unit, gradient
