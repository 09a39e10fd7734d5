"""The change of variables under which an optimiser works on standardised inputs and targets.

The engine is given an equivalent network: the same wiring, on standardised rows, with parameters

    θ' = gain · (θ + carried - shift)

where `carried` is what a bias takes up from its sources' means. Results are mapped back to the data's units.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.scaling import moments
from netspec.engine import Scored, rounding
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Dropout, Plan
from netspec.ops.activations import ACTIVATIONS
from netspec.optim.examples import Examples
from netspec.optim.settings import Settings
from netspec.optim.units import CENTERED, RAW, units_of
from netspec.sparse import rescaled, with_features

_LEAST_WIDTH = 1e-6
_FAR = 10.0  # of a standardised hand value


class Standardization:
    """`parameters` are numbered as in the spec's plan. The engine's `plan` may have more inputs: see `param`."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        moving: Bools,
        hand: Floats,
        examples: Examples,
        settings: Settings,
    ) -> None:
        """`moving` marks what this stage trains. `hand` has the numbers that a person wrote, else NaN."""
        self.original, self.hand, self.bounds = plan, hand, (parameters.lower, parameters.upper)
        filled = np.where(np.isnan(hand) & parameters.is_bias, 0, hand)
        self.units = units = units_of(plan, parameters, moving, filled, examples, settings)
        center, scale = (
            np.where(units.view < 0, of_nodes[plan.source], np.append(of_views, 0)[units.view])
            for of_nodes, of_views in ((units.center, units.view_center), (units.scale, units.view_scale))
        )
        self._map(center, scale)
        self._widen()
        self._rounding = rounding(settings.dtype)

        nodes, losses = examples.scored
        self.loss_unit = (
            units.scale[nodes[0]] ** (1 if losses[0] == "absolute" else 2) if len(nodes) == 1 else 1.0
        )
        """J is this times the engine's objective. So with one output, J is in the data's units."""
        relative = np.ones(plan.size)
        relative[: plan.edges] = np.where(self.is_center, 1, units.spread[plan.source] / scale)
        self.sensitivity = relative[moving & (relative > 0)].min(initial=1) * _target_size(examples)
        """How much smaller than on standardised rows a gradient may be, while the fit is as poor."""
        with np.errstate(over="ignore"):  # hand values may leave a node with hardly any spread
            self.parameters = self._parameters(parameters, hand, relative, settings)

    def _map(self, center: Floats, scale: Floats) -> None:
        """From how each edge sees its source, and each node itself."""
        plan, units = self.original, self.units
        combiner = plan.per_node("", [block.combiner for block in plan.blocks])
        self.is_center = (combiner == "distance")[plan.target]
        is_first = np.arange(plan.edges) == plan.start[plan.target]
        # One factor of a product rescales all of it.
        divisor = np.where((combiner == "product")[plan.target] & ~is_first, 1, units.scale[plan.target])
        self.gain, self.shift = np.ones(plan.size), np.zeros(plan.size)
        self.gain[: plan.edges] = np.where(self.is_center, 1 / scale, scale / divisor)
        self.shift[: plan.edges] = center * self.is_center
        self.gain[plan.segments["bias"]], self.shift[plan.segments["bias"]] = 1 / units.scale, units.center
        if self.is_center.any():
            self.gain[plan.index("width", plan.target[self.is_center])] = 1 / scale[self.is_center]
        self.means = center * ~self.is_center
        """[edge]: the mean of its source, if its node's bias takes that up."""

    def _widen(self) -> None:
        """Give the engine an input for each way in which one is seen. The first keeps its number."""
        plan, view = self.original, self.units.view
        masks = RAW * plan.inputs + plan.mask[(plan.mask >= 0) & (plan.mask < plan.inputs)]
        seen = np.zeros((RAW + 1, plan.inputs), bool)
        seen.flat[view[view >= 0]] = seen.flat[masks] = True
        seen[RAW] |= ~seen.any(axis=0)
        first = seen.argmax(axis=0) * plan.inputs + np.arange(plan.inputs)
        seen.flat[first] = False
        self._views = np.concatenate([first, np.flatnonzero(seen)])
        number = np.zeros(seen.size + 1, int)
        number[self._views] = np.arange(len(self._views))
        self._extra = extra = len(self._views) - plan.inputs
        self.source: Ints = np.where(view < 0, plan.source + extra, number[view])
        """[edge]: its source in the engine's plan."""
        self.plan, self.param = plan, np.arange(plan.size)
        """`param` is the engine's for each of the spec's."""
        if extra:
            order = np.lexsort((self.source, plan.target))
            mask = np.where(plan.mask < plan.inputs, -1, plan.mask + extra)
            mask[(plan.mask >= 0) & (plan.mask < plan.inputs)] = number[masks]
            blocks = tuple(b._replace(first=b.first + extra, last=b.last + extra) for b in plan.blocks)
            mask = np.concatenate([np.full(extra, -1), mask])
            loops = plan.loops and plan.loops._replace(feeds=plan.loops.feeds + extra)
            origin = np.concatenate([self._views % plan.inputs, np.arange(plan.inputs, plan.nodes)])
            dropout = plan.dropout and Dropout(plan.dropout.rate[origin], origin)
            ends = self.source[order], plan.target[order] + extra
            self.plan = Plan(plan.inputs + extra, blocks, *ends, mask, loops, dropout)
            self.param[order] = np.arange(plan.edges)
            for name in plan.segments.keys() - {"weight"}:
                self.param[plan.segments[name]] = self.plan.index(name, extra + np.arange(plan.nodes))

    def _parameters(
        self, given: Parameters, hand: Floats, relative: Floats, settings: Settings
    ) -> Parameters:
        plan, gain, params = self.original, self.gain, np.arange(self.original.size)
        # A use of a tie with a far greater gain than its leader's takes the lead, or its steps would be too long.
        leader, sign = given.leaders()
        uses = np.flatnonzero(given.tied())
        uses = uses[np.lexsort((-uses, np.log2(gain[uses] / gain[leader[uses]]).clip(0) // 2))]
        best = params.copy()
        best[leader[uses]] = uses
        best, is_weight, is_bias = best[leader], given.is_weight[leader], given.is_bias[leader]
        follower = np.flatnonzero(best != params)

        lower, upper = ((bound - self.shift) * gain for bound in self.bounds)
        lower = np.where(plan.in_segment("width"), np.clip(_LEAST_WIDTH, lower, upper), lower)
        toward = np.zeros(plan.size)
        if settings.decay_toward == "hand":
            toward = np.where(np.isnan(hand), 0.0, self._encoded(np.nan_to_num(hand) * given.decay_share))
        return Parameters(
            free=np.sort(best[given.free]),
            follower=follower,
            leader=best[follower],
            sign=(sign * gain / (sign * gain)[best])[follower],
            lower=lower,
            upper=upper,
            pull=given.pull / np.square(gain) / self.loss_unit,
            toward=np.where(np.isnan(given.pull), toward, (given.toward - self.shift) * gain),
            is_weight=is_weight,
            is_bias=is_bias,
            decay_share=given.decay_share,
            # A hand value that is far out may be wrong by as much, and decay must not keep a share of that.
            decay_factor=given.decay_factor
            * np.square(relative)
            / np.maximum(np.square(toward * relative / _FAR), 1),
        )

    def _carried(self, values: Floats) -> Floats:
        """[parameter]: what each bias takes up from the means of its sources."""
        plan = self.original
        return np.asarray(
            np.bincount(plan.index("bias", plan.target), values[: plan.edges] * self.means, plan.size), float
        )

    def _encoded(self, values: Floats) -> Floats:
        return np.asarray((values + self._carried(values) - self.shift) * self.gain)

    def encode(self, values: Floats) -> Floats:
        """From the data's units to the optimiser's."""
        plan, encoded = self.original, self._encoded(values)
        # A step is 1 where its sum is exactly 0. Rounding must not move such a row to the other side.
        jumps = plan.per_node(False, [ACTIVATIONS[block.activation].surrogate for block in plan.blocks])
        if jumps.any():
            terms = np.abs(values[: plan.edges] * self.means) * jumps[plan.target]
            encoded += self._rounding * np.bincount(plan.index("bias", plan.target), terms, plan.size)
        return encoded

    def decode(self, encoded: Floats) -> Floats:
        """From the optimiser's units to the data's. A value at a bound is exactly at it."""
        values: Floats = encoded / self.gain + self.shift
        values -= self._carried(values)
        for bound in self.bounds:
            values = np.where(encoded == (bound - self.shift) * self.gain, bound, values)
        return values

    def decode_change(self, encoded: Floats, start: Floats, given: Floats) -> Floats:
        """As `decode`, but what still is as at the `start` gets exactly its `given` value, unless that is NaN."""
        plan, same = self.original, encoded == start
        same &= (
            np.bincount(plan.index("bias", plan.target), ~same[: plan.edges] * np.abs(self.means), plan.size)
            == 0
        )
        return np.where(same & ~np.isnan(given), given, self.decode(encoded))

    def decode_gradient(self, gradient: Floats) -> Floats:
        """By the chain rule, from the gradient of the engine's objective to that of J in the data's units."""
        plan, by_value = self.original, gradient * self.gain * self.loss_unit
        by_value[: plan.edges] += self.means * by_value[plan.index("bias", plan.target)]
        return np.asarray(by_value)

    def for_engine(self, values: Floats) -> Floats:
        """An array with an entry for each parameter, in the order of the engine's plan."""
        if not self._extra:
            return values
        moved = np.zeros(self.plan.size, values.dtype)
        moved[self.param] = values
        return moved

    def engine_parameters(self, moving: Bools) -> Parameters:
        """With only the `moving` parameters free."""
        own = self.parameters.only(moving)
        numbers: dict[str, Any] = {
            key: self.param[getattr(own, key)] for key in ("free", "follower", "leader")
        }
        per_param: dict[str, Any] = {
            key: self.for_engine(a) for key, a in vars(own).items() if key not in (*numbers, "sign")
        }
        numbers["free"].sort()
        return replace(own, **numbers, **per_param)

    def _scales(self, scored: Scored) -> tuple[Floats, Floats]:
        """The center and the scale of each column of the engine's table."""
        units, nodes = self.units, list(scored.nodes)
        center = np.concatenate([units.center[nodes], np.zeros(len(nodes)), units.view_center[self._views]])
        scale = np.concatenate([units.scale[nodes], np.ones(len(nodes)), units.view_scale[self._views]])
        return center, scale

    def _centered_constants(self) -> Bools:
        """[engine's input]"""
        view, source = np.divmod(self._views, max(self.original.inputs, 1))
        return np.asarray((view == CENTERED) & (self.units.spread[source] == 0))

    def reads_like(self, other: "Standardization", scored: Scored) -> bool:
        """Whether both give the same `examples` for the same rows."""
        own, others = ([s._views, s._centered_constants(), *s._scales(scored)] for s in (self, other))
        return all(map(np.array_equal, own, others))

    def examples(self, rows: Examples, *, are_training: bool = False) -> Examples:
        """The rows as the engine's plan reads them."""
        units, nodes = self.units, list(rows.scored.nodes)
        center, scale = self._scales(rows.scored)
        if not (self._extra or center.any() or (scale != 1).any()):
            return rows
        head, source = 2 * len(nodes), self._views % max(self.original.inputs, 1)
        if are_training:  # what is left of a constant is rounding noise
            scale[head:][self._centered_constants()] = np.inf
        table = rows.table
        if self._extra:
            table = with_features(table, np.concatenate([np.arange(head), head + source]))
        table = rescaled(table, center, scale, overwrite=table is not rows.table)
        scored = Scored(tuple(node + self._extra for node in nodes), rows.scored.losses)
        error_cost = rows.error_cost * np.square(units.scale[nodes, None])
        return replace(rows, scored=scored, table=table, error_cost=error_cost)


def _target_size(examples: Examples) -> float:
    """The squared loss's gradient goes by the variance of targets that are not standardised, if that is small."""
    rows = [
        k
        for k, loss in enumerate(examples.scored.losses)
        if loss == "squared" and not examples.standardized_targets[k]
    ]
    targets, costs = examples.targets, examples.costs
    variances = np.square([moments(targets[k : k + 1], costs[k])[1][0] for k in rows])
    return float(np.min(100 * variances[variances > 0], initial=1))
