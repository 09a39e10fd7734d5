"""Combiners, as folds: z = bias + finish(total, p), where each edge does total = join(total, w, x).

p is the op's own parameter, if it has one.
Walking a fold backwards gives exact derivatives, also for a product with a zero in it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from netspec.ops.registry import OpParameter, Real, Registry


def unchanged(total: Real, p: Real) -> Real:
    return total


def unchanged_derivatives(total: Real, p: Real) -> tuple[Real, Real]:
    return 1.0, 0.0


@dataclass(frozen=True)
class Combiner:
    name: str
    empty: float
    join: Callable[[Real, Real, Real], Real]
    join_derivatives: Callable[[Real, Real, Real], tuple[Real, Real, Real]]
    """Derivatives by total, w and x."""
    finish: Callable[[Real, Real], Real] = unchanged
    finish_derivatives: Callable[[Real, Real], tuple[Real, Real]] = unchanged_derivatives
    """Derivatives by total and p."""
    unit_weights: bool = False
    """Whether an edge that names no weight is fixed at 1."""
    parameter: OpParameter | None = None

    def begin(self, like: Real) -> Real:
        return self.empty


def add(total: Real, w: Real, x: Real) -> Real:
    return total + w * x


def add_derivatives(total: Real, w: Real, x: Real) -> tuple[Real, Real, Real]:
    return 1.0, x, w


def multiply(total: Real, w: Real, x: Real) -> Real:
    return total * (w * x)


def multiply_derivatives(total: Real, w: Real, x: Real) -> tuple[Real, Real, Real]:
    return w * x, total * x, total * w


def least(total: Real, w: Real, x: Real) -> Real:
    return np.minimum(total, w * x)


def least_derivatives(total: Real, w: Real, x: Real) -> tuple[Real, Real, Real]:
    wins = np.where(w * x < total, 1.0, 0.0)
    return 1 - wins, wins * x, wins * w


def greatest(total: Real, w: Real, x: Real) -> Real:
    return np.maximum(total, w * x)


def greatest_derivatives(total: Real, w: Real, x: Real) -> tuple[Real, Real, Real]:
    wins = np.where(w * x > total, 1.0, 0.0)
    return 1 - wins, wins * x, wins * w


def add_square(total: Real, w: Real, x: Real) -> Real:
    return total + np.square(x - w)


def add_square_derivatives(total: Real, w: Real, x: Real) -> tuple[Real, Real, Real]:
    return 1.0, 2 * (w - x), 2 * (x - w)


def distance(total: Real, width: Real) -> Real:
    return np.sqrt(total) / width


def distance_derivatives(total: Real, width: Real) -> tuple[Real, Real]:
    length = np.sqrt(total)
    return np.where(total > 0, 0.5 / (length * width), 0.0), -length / (width * width)


COMBINERS = Registry(
    Combiner("sum", 0.0, add, add_derivatives),
    Combiner("product", 1.0, multiply, multiply_derivatives, unit_weights=True),
    Combiner("min", inf, least, least_derivatives, unit_weights=True),
    Combiner("max", -inf, greatest, greatest_derivatives, unit_weights=True),
    Combiner(
        "distance",
        0.0,
        add_square,
        add_square_derivatives,
        distance,
        distance_derivatives,
        parameter=OpParameter("width", 1.0, lower=1e-30),
    ),
)
