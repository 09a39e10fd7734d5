"""J and its gradient, for one network on one set of rows."""

from dataclasses import replace
from typing import Self

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.engine import frames
from netspec.engine.machine import Machine, Shards
from netspec.engine.steps import Goal
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.training.examples import Examples
from netspec.training.settings import Settings
from netspec.training.standardization import Standardization


class MeanLoss:
    """The loss for each unit of row weight, with no penalty."""

    def __init__(self, plan: Plan, examples: Examples, settings: Settings, threads: int | None) -> None:
        self.examples = examples.cast(settings.dtype)
        self.machine = Machine(plan, examples.scored, settings.engine, settings.dtype, threads)
        self.shards = Shards(self.machine, frames.rows_of(self.examples.table), examples.rows, backward=False)
        self.shards.unroll(gradient=False)

    def __call__(self, weights: Floats) -> float:
        self.machine.weights[:] = weights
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
        self.machine = machine = Machine(plan, examples.scored, settings.engine, settings.dtype, threads)
        self.weights, self.gradient = machine.weights, machine.gradient
        self.whole = Shards(
            machine,
            frames.rows_of(self.examples.table),
            examples.rows,
            backward=True,
            crewed=settings.is_crewed,
        ).unroll(gradient=settings.batch >= examples.rows or settings.tolerance > 0)
        strength, toward = parameters.penalty(settings.decay, settings.decay_biases)
        self.goal = Goal(
            machine.w,
            machine.g,
            examples.rows,
            float(examples.weight),
            float(examples.rows / examples.weight),
            **{
                name: frames.numbers(plan, machine.dtype).lanes
                for name in ("strength", "toward", "lower", "upper")
            },
            ties=len(parameters.follower),
            follower=parameters.follower.astype(np.int64),
            leader=parameters.leader.astype(np.int64),
            sign=parameters.sign.astype(settings.dtype)[:, None],
        )
        self._fill(self.goal.strength, strength / examples.weight)
        self._fill(self.goal.toward, toward)
        self.packed = machine.kernels.Packed(self.goal._replace(w=machine.shared["w"]))

    def begin(self, start: Floats) -> Self:
        """Take `start` as the weights. Slots that are not free are held there."""
        parameters, free = self.parameters, self.parameters.free
        lower, upper = start.copy(), start.copy()
        lower[free], upper[free] = parameters.lower[free], parameters.upper[free]
        # Crossed bounds hide a follower's gradient, which its leader already carries.
        lower[parameters.follower], upper[parameters.follower] = np.inf, -np.inf
        for lanes, values in ((self.goal.w.lanes, start), (self.goal.lower, lower), (self.goal.upper, upper)):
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
            self.machine.kernels.add_penalty(self.packed, self.whole.score(0, rows, True, True), rows)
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
    """J as training has it, and its gradient by slot, in the data's units. Each use of a tie shows that of the tie."""
    standard = Standardization(plan, parameters, moving, hand, examples, settings)
    none = np.empty(0, int)
    untied = replace(standard.engine_parameters(moving), follower=none, leader=none, sign=np.empty(0))
    objective = Objective(standard.plan, untied, standard.examples(examples), settings)
    value = objective.begin(standard.for_engine(standard.encode(values))).measure()
    gradient = standard.decode_gradient(objective.gradient.astype(float)[standard.slot])
    np.add.at(gradient, parameters.leader, parameters.sign * gradient[parameters.follower])
    gradient[parameters.follower] = parameters.sign * gradient[parameters.leader]
    return value * standard.loss_unit, gradient
