"""Bounds on every node's value, and on its derivative along one input, over boxes of inputs. Arrays are [node, box]."""

from typing import NamedTuple

import numpy as np

from netspec.analysis.checking import intervals
from netspec.analysis.checking.curve_bounds import curves_into
from netspec.analysis.checking.intervals import ROUNDING, UNDERFLOW, Interval, enclose, exactly, hull, outward
from netspec.arrays import Bools, Floats, Ints
from netspec.graph.walk import Walk
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS, Activation
from netspec.ops.combiners import Combiner
from netspec.ops.registry import Real
from netspec.spec.columns import EMPTY_NUMBER


class Enclosure(NamedTuple):
    value: Interval
    derivative: Interval


class Bounds(Walk[Enclosure]):
    """`inputs` are unscaled. Derivatives are along `rising`, the input nodes that rise together.

    With `signs_only`, a derivative keeps its sign and forgets its size, so paths of both signs prove nothing.
    A derivative may be infinite, as that of a step is at its threshold.
    Where an input may be an empty cell or a number, `least` is the least such number.
    """

    def __init__(
        self,
        model: Model,
        inputs: Interval,
        rising: list[int] | None = None,
        *,
        signs_only: bool = False,
        least: Floats | None = None,
    ) -> None:
        assert not model.graph.plan.loops, "bounds on one step say nothing of the settled state"
        self.plan, self.w, self.has_derivatives = model.graph.plan, model.values[:, None], bool(rising)
        encoding, plan, self.signs_only = model.fitted_encoding, self.plan, signs_only
        self.curves, self.owner = curves_into(model), model.graph.owner
        self.least = inputs.low if least is None else least
        shape = (plan.nodes, inputs.low.shape[1])
        self.ranges, self.derivatives = Interval(*np.zeros((2, *shape))), Interval(*np.zeros((2, *shape)))
        with np.errstate(all="ignore"):
            # Rounding never reverses an order, so scaling the ends as the data is scaled needs no margin.
            _put(self.ranges, slice(plan.inputs), hull(*map(encoding.inputs.apply, inputs)))
            _put(
                self.derivatives,
                rising or [],
                outward(exactly(1 / encoding.inputs.spread[rising or [], None])),
            )
            self.walk()
            scored = list(encoding.scored)
            _put(self.ranges, slice(plan.inputs), inputs.unless(inputs.low == EMPTY_NUMBER))
            _put(self.ranges, scored, hull(*map(encoding.outputs.undo, self.ranges.at(scored))))
            for nodes, scale in ((slice(plan.inputs), encoding.inputs), (scored, encoding.outputs)):
                _put(
                    self.derivatives,
                    nodes,
                    _times(self.derivatives.at(nodes), exactly(scale.spread[:, None])),
                )

    def values(self, nodes: Ints) -> Enclosure:
        return Enclosure(self.ranges.at(nodes), self.derivatives.at(nodes))

    def constant(self, value: float, nodes: Ints) -> Enclosure:
        zeros = np.zeros((len(nodes), self.ranges.low.shape[1]))
        return Enclosure(exactly(zeros + value), exactly(zeros))

    def stack(self, parts: list[Enclosure], nodes: Ints) -> Enclosure:
        value, derivative = np.concatenate(parts, axis=2)[:, :, np.argsort(nodes)]
        return Enclosure(Interval(*value), Interval(*derivative))

    def keep(self, nodes: Ints, z: Enclosure, y: Enclosure) -> None:
        _put(self.ranges, nodes, y.value)
        if self.plan.block_of(nodes[0]).combiner == "product":
            # An input's own product is its number, or 0 where it is empty.
            own = nodes[self.owner[nodes] < self.plan.inputs]
            cell = self.ranges.at(self.owner[own])
            number = Interval(self.least[self.owner[own]], cell.high).unless(cell.high == EMPTY_NUMBER, 0.0)
            _put(self.ranges, own, hull(*number, np.where(cell.low == EMPTY_NUMBER, 0.0, number.low)))
        if self.has_derivatives:
            dy = _anything(y.derivative, ~y.derivative.is_zero & ~(z.value.is_finite & y.value.is_finite))
            if self.signs_only:
                dy = Interval(np.where(dy.low >= 0, 0, -np.inf), np.where(dy.high <= 0, 0, np.inf))
            _put(self.derivatives, nodes, dy)

    def sums(self, combiner: Combiner, nodes: Ints) -> Enclosure:
        return (
            Enclosure(*self._weighted_sums(nodes))
            if combiner.name == "sum"
            else super().sums(combiner, nodes)
        )

    def _weighted_sums(self, nodes: Ints) -> tuple[Interval, Interval]:
        """Tighter than a join for each edge, and far quicker."""
        plan = self.plan
        starts = plan.start[nodes[0] : nodes[-1] + 2]
        w, source = self.w[starts[0] : starts[-1]], plan.source[starts[0] : starts[-1]]
        bias, fan = self.w[plan.index("bias", nodes)], np.diff(starts)[:, None]

        def add_up(terms: Floats) -> Floats:
            total, fed = np.zeros((len(fan), terms.shape[1])), fan[:, 0] > 0
            if fed.any():
                total[fed] = np.add.reduceat(terms, starts[:-1][fed] - starts[0])
            return total

        def end(w: Floats, x: Real, bias: Real, direction: int, parts: Floats | None) -> Floats:
            """`parts` are the weights that terms are themselves sums of, if they are."""
            terms = np.where(w == 0, 0.0, w * x)
            size, count = add_up(abs(terms)) + abs(bias), add_up(1.0 * (terms != 0)) + (bias != 0)
            # Sums of short numbers are exact in any order, so a step can be decided right at its threshold.
            is_exact = (add_up(1.0 - (_is_short(x) & _is_short(w))) == 0) & _is_short(bias)
            if parts is None:
                # Two exact terms have one order, and rounding never reverses it.
                is_pair = (count <= 2) & (add_up(1.0 - _is_exact_product(w, x)) == 0)
                is_exact = (is_exact & (size < 2**30)) | is_pair
            else:
                size, count = size + add_up(abs(parts)), fan
                is_exact &= (add_up(1.0 - _is_short(parts)) == 0) & (size < 2**30)
            error = np.where(is_exact, 0, (count + 2) * ROUNDING * size)
            return np.asarray(add_up(terms) + bias + direction * error)

        def span(w: Floats, x: Interval, bias: Real, parts: Floats | None = None) -> Interval:
            low, high = np.where(w > 0, x.low, x.high), np.where(w > 0, x.high, x.low)
            return Interval(end(w, low, bias, -1, parts), end(w, high, bias, 1, parts))

        x, dx = self.ranges.at(source), self.derivatives.at(source)
        z = span(w, x, bias)
        z = z.unless((add_up(1.0 - x.is_finite) > 0) | ~z.is_finite)
        if curves := [each for node in self.curves.keys() & nodes.tolist() for each in self.curves[node]]:
            w, parts = w.copy(), np.zeros_like(w)
            for each in curves:
                edges, at = each.edges - starts[0], self.ranges.at(each.source)
                parts[edges], w[edges], w[edges[0]] = w[edges], 0, 1
                _put(
                    x,
                    edges[0],
                    each.value(at, self.least[each.source] if each.source < plan.inputs else at.low),
                )
                _put(dx, edges[0], _times(each.slope(at), self.derivatives.at(each.source)))
            low, high = span(w, x, bias, parts)
            z = Interval(np.where(low > z.low, low, z.low), np.where(high < z.high, high, z.high))
        if not self.has_derivatives:
            return z, z
        dz, terms = span(w, dx, 0.0), _times(dx, exactly(w))
        # Terms of one sign keep it, however they are rounded.
        low = np.where(add_up(1.0 - (terms.low >= 0)) == 0, np.fmax(dz.low, 0), dz.low)
        high = np.where(add_up(1.0 - (terms.high <= 0)) == 0, np.fmin(dz.high, 0), dz.high)
        return z, _anything(Interval(low, high), np.False_)

    def join(self, combiner: Combiner, total: Enclosure, edges: Ints) -> Enclosure:
        x = self.values(self.plan.source[edges])
        arguments, derivative = (total.value, exactly(self.w[edges]), x.value), total.derivative
        if self.has_derivatives:
            by_total, _, by_x = enclose(combiner.join_derivatives, *arguments)
            derivative = intervals.add(_times(by_total, derivative), _times(by_x, x.derivative))
        return Enclosure(enclose(combiner.join, *arguments), derivative)

    def finish(self, combiner: Combiner, total: Enclosure, nodes: Ints) -> Enclosure:
        arguments = total.value, exactly(self.w[self.plan.index_of(combiner.parameter, nodes)])
        z = intervals.add(
            exactly(self.w[self.plan.index("bias", nodes)]), enclose(combiner.finish, *arguments)
        )
        return Enclosure(z, _times(enclose(combiner.finish_derivatives, *arguments)[0], total.derivative))

    def activate(self, op: Activation, z: Enclosure, nodes: Ints) -> tuple[Enclosure, Enclosure]:
        p = exactly(self.w[self.plan.index_of(op.parameter, nodes)])
        return z, Enclosure(*(self._softmax(nodes, *z) if op.normalised else self._elementwise(op, *z, p)))

    def _elementwise(
        self, op: Activation, z: Interval, dz: Interval, p: Interval
    ) -> tuple[Interval, Interval]:
        if op in ACTIVATIONS.added():
            # What a user says of an op (its derivative, range and direction) is no proof, so only its code is read.
            try:
                y = enclose(op.forward, z, p)
            except Exception:
                y = exactly(np.nan)
            return y, _times(exactly(np.nan), dz)
        y = Interval(*(np.clip(end, op.low, op.high) for end in enclose(op.forward, z, p)))
        if not self.has_derivatives:
            return y, dz
        if op.jumps:
            return y, _times(Interval(np.zeros(1), np.where(y.low == y.high, 0, np.inf)), dz)
        derivative = enclose(op.backward, z, y, p)
        return y, _times(
            Interval(np.fmax(derivative.low, 0), derivative.high) if op.increasing else derivative, dz
        )

    def _softmax(self, nodes: Ints, z: Interval, dz: Interval) -> tuple[Interval, Interval]:
        """A member is least when its own sum is least and every other member's is greatest."""
        mask = self.plan.mask[nodes]
        switch = self.ranges.at(mask).unless(mask[:, None] < 0, 1.0)
        surely, maybe = switch.low > 0, ~(switch.high <= 0)
        error = ROUNDING * (np.where(maybe, intervals.absolute(z).high, 0).max(axis=0) + 4) * len(mask)
        low, high = np.where(surely, z.low - error, -np.inf), np.where(maybe, z.high + error, -np.inf)
        y = Interval(
            np.where(surely, 1 / (1 + np.exp(_log_sum_others(high) - low)), 0.0),
            np.where(maybe, 1 / (1 + np.exp(_log_sum_others(low) - high)) + UNDERFLOW, 0.0),
        )
        # The engines subtract the logarithm of the total, whose rounding grows with the size of the sums.
        y = intervals.multiply(y, intervals.exp(Interval(-error.clip(max=700), error.clip(max=700))))
        y = Interval(np.clip(y.low - UNDERFLOW, 0, 1), np.clip(y.high, 0, 1))
        y = y.unless(~surely.any(axis=0) | ~np.isfinite(error))
        if not self.has_derivatives:
            return y, dz
        lead = exactly(0.0)
        for other in range(len(mask)):
            gain = _times(y.at(other), intervals.subtract(dz, dz.at(other)))
            lead = intervals.add(lead, gain.unless(np.arange(len(mask))[:, None] == other, 0.0))
        switches = (surely != maybe) & ~self.derivatives.at(mask).is_zero
        return y, _anything(_times(y, lead), switches.any(axis=0))


def _log_sum_others(z: Floats) -> Floats:
    """For each row, the logarithm of the sum of the exponentials of the other rows."""
    padded = np.pad(z, ((1, 1), (0, 0)), constant_values=-np.inf)
    before, after = np.logaddexp.accumulate(padded), np.logaddexp.accumulate(padded[::-1])[::-1]
    return np.asarray(np.logaddexp(before[:-2], after[2:]))


def _is_short(x: Real) -> Bools:
    return np.asarray(np.rint(x * 1024) == x * 1024)


def _is_exact_product(w: Floats, x: Floats) -> Bools:
    by_power_of_two = (abs(np.frexp(w)[0]) == 0.5) | (abs(np.frexp(x)[0]) == 0.5)
    return np.asarray((w == 0) | (x == 0) | (by_power_of_two & (abs(w * x) > UNDERFLOW)))


def _put(whole: Interval, at: Real, part: Interval) -> None:
    whole.low[at], whole.high[at] = part


def _anything(derivative: Interval, condition: Real) -> Interval:
    """Derivatives have no NaN: an unknown end is infinite."""
    low, high = condition | ~(derivative.low < np.inf), condition | ~(derivative.high > -np.inf)
    return Interval(np.where(low, -np.inf, derivative.low), np.where(high, np.inf, derivative.high))


def _times(a: Interval, b: Interval) -> Interval:
    """A product of derivatives, in which zero beats infinity. An underflow must not pass for a zero."""
    a, b = _anything(a, np.False_), _anything(b, np.False_)
    products = (
        np.where((x == 0) | (y == 0), 0.0, np.copysign(np.clip(abs(x * y), UNDERFLOW, None), x * y))
        for x in a
        for y in b
    )
    return outward(hull(*products))
