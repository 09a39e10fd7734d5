"""J and its gradient, for one network on one set of rows."""

from dataclasses import dataclass, replace

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine import frames
from netspec.engine.frames import Scored
from netspec.engine.machine import Machine, Shards
from netspec.engine.steps import Goal
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows as the engine reads them."""

    scored: Scored
    table: Floats  # see `frames.Rows`
    weight: float  # of all the rows together
    error_cost: Floats  # [output, row]: weighs squared errors so that they add up to the data's own MSE
    file_order: Ints

    @property
    def rows(self) -> int:
        return int(self.table.shape[1])

    @property
    def inputs(self) -> Floats:
        return self.table[2 * len(self.scored.nodes) :]

    def for_mse(self) -> "Examples":
        outputs = len(self.scored.nodes)
        table = self.table.copy()
        table[outputs : 2 * outputs] = 2 * self.error_cost
        return replace(
            self, scored=Scored(self.scored.nodes, ("squared",) * outputs), table=table, weight=1.0
        )

    def cast(self, dtype: str) -> "Examples":
        with np.errstate(over="ignore"):
            return replace(self, table=np.ascontiguousarray(self.table, dtype))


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
        self.whole = Shards(machine, frames.rows_of(self.examples.table), examples.rows, backward=True)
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
