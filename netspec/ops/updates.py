"""Update rules. Each maps a weight, its gradient and two numbers of memory to their next values.

Memory starts at zero. `rate` is the learning rate; for Rprop it is the largest step.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netspec.ops.registry import Real, Registry

Moved = tuple[Real, Real, Real]

_MEAN_KEPT, _SQUARE_KEPT, _EPSILON = 0.9, 0.999, 1e-8
_FIRST_STEP, _LEAST_STEP, _GROW, _SHRINK = 0.1, 1e-10, 1.2, 0.5


@dataclass(frozen=True)
class Update:
    name: str
    move: Callable[[Real, Real, Real, Real, Real, Real], Moved]
    rate_scale: Callable[[Real], Real] | None = None
    """What the rate is multiplied by in update number `count`, from 1."""


def sgd(w: Real, g: Real, velocity: Real, unused: Real, rate: Real, momentum: Real) -> Moved:
    velocity = momentum * velocity - rate * g
    return w + velocity, velocity, unused


def adam(w: Real, g: Real, mean: Real, square: Real, rate: Real, momentum: Real) -> Moved:
    mean = _MEAN_KEPT * mean + (1 - _MEAN_KEPT) * g
    square = _SQUARE_KEPT * square + (1 - _SQUARE_KEPT) * g * g
    return w - rate * mean / (np.sqrt(square) + _EPSILON), mean, square


def adam_rate_scale(count: Real) -> Real:
    """Both bias corrections, folded into the rate."""
    return np.sqrt(1 - _SQUARE_KEPT**count) / (1 - _MEAN_KEPT**count)


def _steps(step: Real, agreement: Real, largest: Real) -> tuple[Real, Real]:
    """The step last used, and the next one."""
    step = np.where(step > 0, step, np.minimum(largest, _FIRST_STEP))
    grown, shrunk = np.minimum(step * _GROW, largest), np.maximum(step * _SHRINK, _LEAST_STEP)
    return step, np.where(agreement > 0, grown, np.where(agreement < 0, shrunk, step))


def rprop_minus(w: Real, g: Real, previous: Real, step: Real, rate: Real, momentum: Real) -> Moved:
    direction = np.sign(g)
    _, step = _steps(step, previous * direction, rate)
    return w - direction * step, direction, step


def rprop_plus(w: Real, g: Real, previous: Real, step: Real, rate: Real, momentum: Real) -> Moved:
    """As Rprop-, but a change of sign takes the last move back and then forgets it."""
    direction = np.sign(g)
    last, step = _steps(step, previous * direction, rate)
    turned = previous * direction < 0
    return np.where(turned, w + previous * last, w - direction * step), np.where(turned, 0.0, direction), step


UPDATES = Registry(
    Update("sgd", sgd),
    Update("adam", adam, adam_rate_scale),
    Update("rprop-", rprop_minus),
    Update("rprop+", rprop_plus),
)
