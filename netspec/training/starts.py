"""Where each start begins. Draws go by slot, and the plan's order is that of the names."""

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.ops.combiners import COMBINERS
from netspec.training.examples import Examples
from netspec.training.settings import Settings


class Starts:
    def __init__(self, plan: Plan, parameters: Parameters, default: Floats, examples: Examples) -> None:
        """`default` is what each slot holds if nothing is given, and NaN for weights."""
        self.plan, self.parameters, self.default, self.inputs = plan, parameters, default, examples.inputs
        size = np.ones(plan.nodes)
        # An input that is not scaled may be large; small weights keep its nodes from starting saturated.
        typical = examples.input_sizes
        size[: plan.inputs] = np.where(typical > 2, typical, 1)
        self.reach = np.ones(plan.size)
        self.reach[: plan.edges] = 1 / size[plan.source]
        self.spread = self.reach / np.sqrt(np.maximum(np.diff(plan.start), 1)[plan.owner])
        centred = plan.per_node(False, [COMBINERS[block.combiner].has_width for block in plan.blocks])
        self.centres = np.flatnonzero(centred[plan.target] & (plan.source < plan.inputs))

    def draw(self, given: Floats, jittered: Bools, settings: Settings, rng: np.random.Generator) -> Floats:
        """Values for every slot: drawn where none is given, and with noise added where `jittered`."""
        plan, parameters = self.plan, self.parameters
        noise = rng.standard_normal(plan.size)
        if settings.init == "normal":
            drawn = np.where(np.isnan(self.default) | parameters.is_bias, noise, self.default)
        else:
            drawn = self.default.copy()
            unset = np.flatnonzero(np.isnan(drawn))
            drawn[unset] = noise[unset] * self.spread[unset]
            # The centre of a distance starts on a training row.
            row = rng.integers(self.inputs.shape[1], size=plan.nodes)[plan.target[self.centres]]
            drawn[self.centres] = self.inputs[plan.source[self.centres], row]
        wanted = np.where(np.isnan(given), drawn, given + jittered * settings.jitter * noise * self.reach)
        # Bouncing off a bound keeps starts apart, where stopping at it would put half of them on one value.
        lower, upper = parameters.lower, parameters.upper
        wanted = np.where(
            wanted < lower, 2 * lower - wanted, np.where(wanted > upper, 2 * upper - wanted, wanted)
        )
        return parameters.place(wanted[parameters.free], np.where(np.isnan(given), self.default, given))
