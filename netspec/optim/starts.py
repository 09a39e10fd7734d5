"""Where each start begins. Draws go by parameter, and the plan's order is that of the names."""

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.optim.examples import Examples
from netspec.optim.settings import Settings
from netspec.optim.stability import contracted
from netspec.optim.standardization import Standardization


class Starts:
    """Values are drawn, and jittered, in the optimiser's units."""

    def __init__(
        self,
        standard: Standardization,
        given: Floats,
        default: Floats,
        examples: Examples,
        settings: Settings,
    ) -> None:
        """`default` holds where nothing is given, and is NaN for weights. `examples` are standardised."""
        self.standard, self.inputs, self.settings = standard, examples.inputs, settings
        plan, parameters = standard.original, standard.parameters
        is_drawn = np.isnan(given) & parameters.is_weight & parameters.moves()
        is_open = (np.bincount(plan.owner, is_drawn, plan.nodes) > 0)[plan.owner]
        is_open |= parameters.is_bias & (settings.init == "normal")
        self.given = np.where(np.isnan(given) & ~(is_open & parameters.moves()), default, given)
        """A node whose weights are all given starts with the default bias and width, as in prediction."""

        # An input that is not standardised may be large; small weights keep its nodes from starting saturated.
        size = np.pad(examples.input_sizes, (0, plan.nodes - plan.inputs), constant_values=1)[standard.source]
        self.reach = np.ones(plan.size)
        self.reach[: plan.edges] = (size > 0) / np.where(size > 2, size, 1)
        self.spread = self.reach.copy()
        if settings.init == "normal":
            self.spread[: plan.edges] = size > 0
        else:
            self.spread /= np.sqrt(np.maximum(np.diff(plan.start), 1)[plan.owner])
            self.spread[plan.edges :] = 0
        # The factors of a product, and the ops' own parameters, start at their defaults.
        has_default = ~np.isnan(default) & ~parameters.is_bias
        self.spread[has_default] = 0
        # Under a given bias, a weight brings its source's mean into the sum.
        bias = plan.index("bias", plan.target)
        offset = standard.means * standard.gain[bias] / standard.gain[: plan.edges]
        self.spread[: plan.edges] /= np.hypot(1, offset * ~np.isnan(self.given[bias]))
        usual = np.clip(np.where(has_default, default, 0), parameters.lower, parameters.upper)
        self.mean = np.where(self.spread > 0, 0.0, usual)
        self.is_stale = plan.in_segment("bias") & ~np.isnan(given) & np.isnan(standard.hand)
        self.is_stale &= np.bincount(bias, standard.means != 0, plan.size) > 0
        """Learned biases that hold their sources' means, and so mean nothing once such a source is removed."""
        self.centers = np.flatnonzero(
            standard.is_center & (plan.source < plan.inputs) & (settings.init != "normal")
        )

    def draw(self, jittered: Bools, rng: np.random.Generator) -> Floats:
        """Values for every parameter: drawn where none is given, and with noise added where `jittered`."""
        standard, plan, unset = self.standard, self.standard.original, np.isnan(self.given)
        noise = rng.standard_normal(plan.size)
        drawn: Floats = self.mean + noise * self.spread
        if self.settings.init != "normal":  # the centre of a distance starts on a training row
            row = rng.integers(self.inputs.shape[1], size=plan.nodes)[plan.target[self.centers]]
            drawn[self.centers] = self.inputs[standard.source[self.centers], row]
        drawn = self._within_bounds(drawn)
        if plan.loops:
            drawn = contracted(plan, drawn, unset & (self.spread > 0))
        stated = standard.encode(np.where(unset, standard.decode(drawn), self.given))
        reach = np.bincount(plan.index("bias", plan.target), np.abs(stated[: plan.edges]), plan.size)
        stated[self.is_stale & (np.abs(stated) > np.where(jittered, 3 + reach, 20 + 5 * reach))] = 0
        jitter = jittered * self.settings.jitter * noise * self.reach
        return self._within_bounds(np.where(unset, drawn, stated + jitter))

    def _within_bounds(self, values: Floats) -> Floats:
        """Reflecting at a bound keeps starts apart, where clipping would put half of them on one value."""
        parameters = self.standard.parameters
        lower, upper = parameters.lower, parameters.upper
        reflected = np.where(
            values < lower, 2 * lower - values, np.where(values > upper, 2 * upper - values, values)
        )
        return parameters.place(reflected[parameters.free], values)

    def symmetric(self, group: Ints) -> Bools:
        """[parameter]: the weights into members of a `group`, [node], that no gradient could ever tell apart.

        Such members have the same numbers on all their edges, in and out, and the same bias.
        """
        plan, values = self.standard.original, self.given
        if not (group >= 0).any():
            return np.zeros(plan.size, bool)
        ends = np.random.default_rng(0).random((3, plan.nodes))
        weights, own = (
            values[: plan.edges],
            np.bincount(plan.owner[plan.edges :], values[plan.edges :], plan.nodes),
        )
        signature = own * ends[2, 0] + np.bincount(
            plan.target, (weights + np.pi) * ends[0, plan.source], plan.nodes
        )
        signature += np.bincount(plan.source, (weights + np.pi) * ends[1, plan.target], plan.nodes)
        members = np.flatnonzero((group >= 0) & ~np.isnan(signature))
        _, kind, counts = np.unique(
            signature[members] + 1j * group[members], return_inverse=True, return_counts=True
        )
        return np.isin(plan.owner, members[counts[kind] > 1]) & self.standard.parameters.is_weight
