"""J and its gradient, for one network on one set of rows."""

import numpy as np

from netspec.arrays import Floats
from netspec.engine import frames
from netspec.engine.machine import Machine, Shards
from netspec.engine.steps import Goal
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.training.examples import Examples
from netspec.training.settings import Settings


class MeanLoss:
    """The loss for each unit of row weight, with no penalty."""

    def __init__(self, plan: Plan, examples: Examples, settings: Settings, threads: int | None) -> None:
        self.examples = examples.cast(settings.dtype)
        self.machine = Machine(plan, examples.scored, settings.engine, settings.dtype, threads)
        self.shards = Shards(self.machine, frames.rows_of(self.examples.table), examples.rows, backward=False)

    def __call__(self, weights: Floats) -> float:
        self.machine.weights[:] = weights
        return self.shards.score(0, self.examples.rows, True, False) / self.examples.weight


class Objective:
    """Holds the current weights in `weights`, which start as `start`, and ∇J in `gradient`."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        examples: Examples,
        settings: Settings,
        start: Floats,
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
        )
        lower, upper = start.copy(), start.copy()
        free = parameters.free
        lower[free], upper[free] = parameters.lower[free], parameters.upper[free]
        # Crossed bounds hide a follower's gradient, which its leader already carries.
        lower[parameters.follower], upper[parameters.follower] = np.inf, -np.inf
        strength, toward = parameters.penalty(settings.decay, settings.decay_biases)
        with np.errstate(over="ignore"):
            self.weights[:] = start
            self.goal = Goal(
                machine.w,
                machine.g,
                examples.rows,
                float(examples.weight),
                self._lanes(strength),
                self._lanes(toward),
                self._lanes(lower),
                self._lanes(upper),
                len(parameters.follower),
                parameters.follower.astype(np.int64),
                parameters.leader.astype(np.int64),
                parameters.sign.astype(settings.dtype)[:, None],
            )
        self.packed = machine.kernels.Packed(self.goal)

    def _lanes(self, values: Floats) -> Floats:
        numbers = frames.numbers(self.plan, self.machine.dtype)
        numbers.slots[:, 0] = values
        return numbers.lanes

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
