"""A network with loops, taken one step at a time from any state."""

from dataclasses import replace

import numpy as np

from netspec.arrays import Floats
from netspec.engine import Executor, Scored
from netspec.graph.plan import Plan


class Stepper:
    """Arrays are [node, row], as the engine holds them. A state has a row for each of `plan.loops.feeds`."""

    def __init__(self, plan: Plan, values: Floats) -> None:
        assert plan.loops
        self.plan, self.loops = plan, plan.loops
        self._first = Executor(replace(plan, loops=None), Scored(), "numpy", float)
        self._first.weights[:] = values
        # For a later step the state is an input, and the edges that give it its start are left out.
        cut = plan.start[plan.states.stop]
        later = Plan(plan.states.stop, plan.blocks[1:], plan.source[cut:], plan.target[cut:], plan.mask)
        self._later = Executor(later, Scored(), "numpy", float)
        self._later.weights[:] = values[cut:]

    def step(self, inputs: Floats, state: Floats) -> tuple[Floats, Floats]:
        """Every node's value and sum."""
        y, z = self._later.values_and_sums(np.vstack([inputs, state]), {})
        z[self.plan.states] = state
        return y, z

    def states(self, inputs: Floats, most: int | None = None) -> list[Floats]:
        """The state that each step begins with, until no row that is finite moves."""
        states = [self._first.run(inputs, np.arange(self.plan.nodes)[self.plan.states])]
        while len(states) < min(most or self.loops.steps, self.loops.steps):
            after = self.step(inputs, states[-1])[0][self.loops.feeds]
            with np.errstate(invalid="ignore"):
                moves = (abs(after - states[-1]) > self.loops.tolerance) | (
                    np.isnan(after) != np.isnan(states[-1])
                )
            if self.loops.tolerance and not moves.any():
                break
            states.append(after)
        return states
