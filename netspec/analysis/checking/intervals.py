"""Interval arithmetic, as a table of primitives for `ops.tracing`.

An interval holds every value that the engines can compute, so each result is widened by more than their rounding.
NaN ends mean that nothing is known, not even that the value is a number.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from netspec.ops.registry import Real
from netspec.ops.tracing import Primitives, trace

ROUNDING = 2.0**-49  # eight units in the last place
UNDERFLOW = 1e-300


class Interval(NamedTuple):
    low: Real
    high: Real

    @property
    def is_finite(self) -> Real:
        return np.isfinite(self.low) & np.isfinite(self.high)

    @property
    def has_zero(self) -> Real:
        return ~((self.low > 0) | (self.high < 0))

    @property
    def is_zero(self) -> Real:
        return (self.low == 0) & (self.high == 0)

    def at(self, index: Any) -> "Interval":
        return Interval(self.low[index], self.high[index])

    def unless(self, condition: Real, value: float = np.nan) -> "Interval":
        return Interval(np.where(condition, value, self.low), np.where(condition, value, self.high))


def exactly(value: Real) -> Interval:
    return Interval(np.asarray(value), np.asarray(value))


def hull(*values: Real) -> Interval:
    return Interval(reduce(np.minimum, values), reduce(np.maximum, values))


def outward(x: Interval) -> Interval:
    """Widened in proportion, which keeps signs and zeros."""
    low, high = x.low * (1 - ROUNDING * np.sign(x.low)), x.high * (1 + ROUNDING * np.sign(x.high))
    return Interval(np.minimum(low, high), np.maximum(low, high))


def add(a: Interval, b: Interval) -> Interval:
    cancels = np.isnan(a.low + b.high) | np.isnan(a.high + b.low)  # infinities of both signs may meet
    return outward(Interval(a.low + b.low, a.high + b.high)).unless(cancels)


def negative(a: Interval) -> Interval:
    return Interval(-a.high, -a.low)


def subtract(a: Interval, b: Interval) -> Interval:
    return add(a, negative(b))


def multiply(a: Interval, b: Interval) -> Interval:
    product = outward(hull(*(x * y for x in a for y in b)))
    return product.unless((a.has_zero & ~b.is_finite) | (b.has_zero & ~a.is_finite))


def divide(a: Interval, b: Interval) -> Interval:
    return outward(hull(*(x / y for x in a for y in b))).unless(b.has_zero)


def absolute(a: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(a.low, -a.high), 0.0), np.maximum(-a.low, a.high))


def _rising(function: Callable[[Real], Real]) -> Callable[[Interval], Interval]:
    return lambda a: outward(Interval(function(a.low), function(a.high)))


def exp(a: Interval) -> Interval:
    low, high = _rising(np.exp)(a)
    return Interval(np.maximum(low - UNDERFLOW, 0.0), high + UNDERFLOW)


def power(a: Interval, b: Interval) -> Interval:
    if np.ndim(b.low) or b.low != b.high or b.low < 0:
        return exactly(np.nan)
    return _rising(lambda x: x**b.low)(absolute(a) if b.low % 2 == 0 else a)


def _wave(function: Callable[[Real], Real], peak: float) -> Callable[[Interval], Interval]:
    def wave(a: Interval) -> Interval:
        error = ROUNDING * (1 + absolute(a).high)

        def passes(phase: float) -> Real:
            first, last = (a.low - phase - error) / (2 * np.pi), (a.high - phase + error) / (2 * np.pi)
            return np.floor(last) >= np.ceil(first)

        low, high = hull(function(a.low), function(a.high))
        low, high = (
            np.where(passes(peak + np.pi), -1.0, low - error),
            np.where(passes(peak), 1.0, high + error),
        )
        return Interval(np.maximum(low, -1.0), np.minimum(high, 1.0)).unless(~a.is_finite)

    return wave


def _truth(surely: Real, never: Real) -> Interval:
    return Interval(1.0 * surely, 1.0 - never)


def greater(a: Interval, b: Interval) -> Interval:
    return _truth(a.low > b.high, a.high <= b.low)


def greater_equal(a: Interval, b: Interval) -> Interval:
    return _truth(a.low >= b.high, a.high < b.low)


def where(condition: Interval, a: Interval, b: Interval) -> Interval:
    ends = zip(a, b, hull(*a, *b), strict=True)
    return Interval(*(np.where(condition.is_zero, y, np.where(condition.has_zero, e, x)) for x, y, e in ends))


def maximum(a: Interval, b: Interval) -> Interval:
    return Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high))


def minimum(a: Interval, b: Interval) -> Interval:
    return Interval(np.minimum(a.low, b.low), np.minimum(a.high, b.high))


INTERVALS: Primitives = {
    "constant": exactly,
    **{f.__name__: f for f in (add, subtract, negative, multiply, divide, absolute, exp, power)},
    **{f.__name__: f for f in (greater, greater_equal, where, maximum, minimum)},
    **{f.__name__: _rising(f) for f in (np.log, np.log1p, np.expm1, np.sqrt, np.tanh, np.arctan, np.arcsinh)},
    "less": lambda a, b: greater(b, a),
    "less_equal": lambda a, b: greater_equal(b, a),
    "square": lambda a: power(a, exactly(2.0)),
    "sign": lambda a: Interval(np.sign(a.low), np.sign(a.high)),
    "clip": lambda a, low, high: minimum(maximum(a, low), high),
    "sin": _wave(np.sin, np.pi / 2),
    "cos": _wave(np.cos, 0.0),
}


def enclose(op: Callable[..., Any], *arguments: Interval) -> Any:
    """What `op` can give: an interval, or a tuple of them."""
    return trace(INTERVALS, op, *arguments)
