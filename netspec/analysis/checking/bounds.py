"""Bounds on every node's value, and on its derivative along one input, over boxes of inputs. Arrays are [node, box]."""

import numpy as np

from netspec.analysis.checking import intervals
from netspec.analysis.checking.intervals import ROUNDING, UNDERFLOW, Interval, enclose, exactly, hull, outward
from netspec.arrays import Bools, Floats
from netspec.graph.plan import Block
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.registry import Real


class Bounds:
    """`inputs` are unscaled. Derivatives are along `rising`, the input nodes that rise together.

    With `signs_only`, a derivative keeps its sign and forgets its size, so paths of both signs settle nothing.
    A derivative may be infinite, as that of a step is at its threshold.
    """

    def __init__(
        self, model: Model, inputs: Interval, rising: list[int] | None = None, *, signs_only: bool = False
    ) -> None:
        self.plan, self.w, self.has_derivatives = model.graph.plan, model.values[:, None], bool(rising)
        encoding, plan = model.fitted_encoding, self.plan
        shape = (plan.nodes, inputs.low.shape[1])
        self.values, self.derivatives = Interval(*np.zeros((2, *shape))), Interval(*np.zeros((2, *shape)))
        with np.errstate(all="ignore"):
            # Rounding never reverses an order, so scaling the ends as the data is scaled needs no margin.
            _put(self.values, slice(plan.inputs), hull(*map(encoding.inputs.apply, inputs)))
            _put(
                self.derivatives,
                rising or [],
                outward(exactly(1 / encoding.inputs.spread[rising or [], None])),
            )
            for block in plan.blocks:
                self._advance(block, signs_only)
            scored = list(encoding.scored)
            _put(self.values, slice(plan.inputs), inputs)
            _put(self.values, scored, hull(*map(encoding.outputs.undo, self.values.at(scored))))
            for nodes, scale in ((slice(plan.inputs), encoding.inputs), (scored, encoding.outputs)):
                _put(
                    self.derivatives,
                    nodes,
                    _times(self.derivatives.at(nodes), exactly(scale.spread[:, None])),
                )

    def _advance(self, block: Block, signs_only: bool) -> None:
        nodes = slice(block.first, block.last)
        z, dz = self._sums(block) if block.combiner == "sum" else self._folds(block)
        y, dy = (self._softmax if block.activation == "softmax" else self._activate)(block, z, dz)
        _put(self.values, nodes, y)
        if self.has_derivatives:
            dy = _anything(dy, ~dy.is_zero & ~(z.is_finite & y.is_finite))
            if signs_only:
                dy = Interval(np.where(dy.low >= 0, 0, -np.inf), np.where(dy.high <= 0, 0, np.inf))
            _put(self.derivatives, nodes, dy)

    def _sums(self, block: Block) -> tuple[Interval, Interval]:
        plan = self.plan
        starts = plan.start[block.first : block.last + 1]
        w, source = self.w[starts[0] : starts[-1]], plan.source[starts[0] : starts[-1]]
        bias, fan = self.w[plan.bias_at + block.first : plan.bias_at + block.last], np.diff(starts)[:, None]

        def add_up(terms: Floats) -> Floats:
            total, fed = np.zeros((len(fan), terms.shape[1])), fan[:, 0] > 0
            if fed.any():
                total[fed] = np.add.reduceat(terms, starts[:-1][fed] - starts[0])
            return total

        def end(near: Floats, far: Floats, bias: Real, side: int) -> Floats:
            x = np.where(w > 0, near, far)
            terms = np.where(w == 0, 0.0, w * x)
            size = add_up(abs(terms)) + abs(bias)
            # Sums of short numbers are exact in any order, so a step can be settled right at its threshold.
            is_exact = (add_up(1.0 - (_is_short(x) & _is_short(w))) == 0) & _is_short(bias) & (size < 2**30)
            return np.asarray(
                add_up(terms) + bias + side * np.where(is_exact, 0, (fan + 2) * ROUNDING * size)
            )

        def span(x: Interval, bias: Real) -> Interval:
            return Interval(end(x.low, x.high, bias, -1), end(x.high, x.low, bias, 1))

        x = self.values.at(source)
        z = span(x, bias)
        z = z.unless((add_up(1.0 - x.is_finite) > 0) | ~z.is_finite)
        if not self.has_derivatives:
            return z, z
        dx = self.derivatives.at(source)
        dz, terms = span(dx, 0.0), _times(dx, exactly(w))
        # Terms of one sign keep it, however they are rounded.
        low = np.where(add_up(1.0 - (terms.low >= 0)) == 0, np.fmax(dz.low, 0), dz.low)
        high = np.where(add_up(1.0 - (terms.high <= 0)) == 0, np.fmin(dz.high, 0), dz.high)
        return z, _anything(Interval(low, high), np.False_)

    def _folds(self, block: Block) -> tuple[Interval, Interval]:
        """The k-th edges of all the nodes are joined together."""
        plan, combiner = self.plan, COMBINERS[block.combiner]
        nodes = np.arange(block.first, block.last)
        fan, shape = plan.start[nodes + 1] - plan.start[nodes], (2, len(nodes), self.values.low.shape[1])
        total, derivative = Interval(*np.full(shape, combiner.empty)), Interval(*np.zeros(shape))
        for k in range(fan.max()):
            live = fan > k
            edges = plan.start[nodes[live]] + k
            arguments = total.at(live), exactly(self.w[edges]), self.values.at(plan.source[edges])
            if self.has_derivatives:
                by_total, _, by_x = enclose(combiner.join_derivatives, *arguments)
                along = _times(by_x, self.derivatives.at(plan.source[edges]))
                _put(derivative, live, intervals.add(_times(by_total, derivative.at(live)), along))
            _put(total, live, enclose(combiner.join, *arguments))
        width = exactly(self.w[plan.width_at + nodes] if combiner.has_width else 1.0)
        z = intervals.add(exactly(self.w[plan.bias_at + nodes]), enclose(combiner.finish, total, width))
        return z, _times(enclose(combiner.finish_derivatives, total, width)[0], derivative)

    def _activate(self, block: Block, z: Interval, dz: Interval) -> tuple[Interval, Interval]:
        op = ACTIVATIONS[block.activation]
        if op in ACTIVATIONS.added():
            # What a user says of an op (its derivative, range and direction) is no proof, so only its code is read.
            try:
                y = enclose(op.value, z)
            except Exception:
                y = exactly(np.nan)
            return y, _times(exactly(np.nan), dz)
        y = Interval(*(np.clip(end, op.low, op.high) for end in enclose(op.value, z)))
        if not self.has_derivatives:
            return y, dz
        if op.surrogate:
            return y, _times(Interval(np.zeros(1), np.where(y.low == y.high, 0, np.inf)), dz)
        derivative = enclose(op.derivative, z, y)
        return y, _times(
            Interval(np.fmax(derivative.low, 0), derivative.high) if op.increasing else derivative, dz
        )

    def _softmax(self, block: Block, z: Interval, dz: Interval) -> tuple[Interval, Interval]:
        """A member is least when its own sum is least and every rival's is greatest."""
        mask = self.plan.mask[block.first : block.last]
        switch = self.values.at(mask).unless(mask[:, None] < 0, 1.0)
        surely, maybe = switch.low > 0, ~(switch.high <= 0)
        doubt = ROUNDING * (np.where(maybe, intervals.absolute(z).high, 0).max(axis=0) + 4) * len(mask)
        low, high = np.where(surely, z.low - doubt, -np.inf), np.where(maybe, z.high + doubt, -np.inf)
        y = Interval(
            np.where(surely, 1 / (1 + np.exp(_rivals(high) - low)), 0.0),
            np.where(maybe, 1 / (1 + np.exp(_rivals(low) - high)) + UNDERFLOW, 0.0),
        )
        # The engines subtract the logarithm of the total, whose rounding grows with the size of the sums.
        y = intervals.multiply(y, intervals.exp(Interval(-doubt.clip(max=700), doubt.clip(max=700))))
        y = Interval(np.clip(y.low - UNDERFLOW, 0, 1), np.clip(y.high, 0, 1))
        y = y.unless(~surely.any(axis=0) | ~np.isfinite(doubt))
        if not self.has_derivatives:
            return y, dz
        lead = exactly(0.0)
        for rival in range(len(mask)):
            gain = _times(y.at(rival), intervals.subtract(dz, dz.at(rival)))
            lead = intervals.add(lead, gain.unless(np.arange(len(mask))[:, None] == rival, 0.0))
        switches = (surely != maybe) & ~self.derivatives.at(mask).is_zero
        return y, _anything(_times(y, lead), switches.any(axis=0))


def _rivals(z: Floats) -> Floats:
    """For each row, the logarithm of the sum of the exponentials of the other rows."""
    padded = np.pad(z, ((1, 1), (0, 0)), constant_values=-np.inf)
    before, after = np.logaddexp.accumulate(padded), np.logaddexp.accumulate(padded[::-1])[::-1]
    return np.asarray(np.logaddexp(before[:-2], after[2:]))


def _is_short(x: Real) -> Bools:
    return np.asarray(np.rint(x * 1024) == x * 1024)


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
