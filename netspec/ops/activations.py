"""Activations. A slope is dy/dz, and may use whichever of z and y is cheaper."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from netspec.ops.catalogue import Catalogue, Real


@dataclass(frozen=True)
class Activation:
    name: str
    value: Callable[[Real], Real]
    slope: Callable[[Real, Real], Real]
    low: float = -inf
    high: float = inf
    increasing: bool = False
    """Whether y never falls as z rises."""
    flat_beyond: float = inf
    """The |z| past which the slope is under a fiftieth of its peak."""
    slope_reads_sum: bool = True
    """If not, the engine need not keep z."""
    surrogate: bool = False
    """Whether `slope` is borrowed from a smooth relative, so that a jump can be trained."""
    homogeneous: bool = False
    """Whether f(c·z) = c·f(z) for every c > 0, so that y has the units of z."""


def sigmoid(z: Real) -> Real:
    return 1 / (1 + np.exp(-z))


def sigmoid_slope(z: Real, y: Real) -> Real:
    return y * (1 - y)


def linear(z: Real) -> Real:
    return z


def linear_slope(z: Real, y: Real) -> Real:
    return 1.0


def tanh_slope(z: Real, y: Real) -> Real:
    return 1 - y * y


def relu(z: Real) -> Real:
    return np.maximum(z, 0.0)


def relu_slope(z: Real, y: Real) -> Real:
    return np.sign(y)


def softplus(z: Real) -> Real:
    return np.maximum(z, 0.0) + np.log1p(np.exp(-abs(z)))


def softplus_slope(z: Real, y: Real) -> Real:
    return sigmoid(z)


def step(z: Real) -> Real:
    return np.where(z >= 0, 1.0, 0.0)


def step_slope(z: Real, y: Real) -> Real:
    return sigmoid_slope(z, sigmoid(z))


def sign(z: Real) -> Real:
    return np.where(z >= 0, 1.0, -1.0)


def sign_slope(z: Real, y: Real) -> Real:
    return tanh_slope(z, np.tanh(z))


def sin_slope(z: Real, y: Real) -> Real:
    return np.cos(z)


def gaussian(z: Real) -> Real:
    return np.exp(-0.5 * np.square(z))


def gaussian_slope(z: Real, y: Real) -> Real:
    return -z * y


def exp_slope(z: Real, y: Real) -> Real:
    return y


def abs_slope(z: Real, y: Real) -> Real:
    return np.sign(z)


def reciprocal(z: Real) -> Real:
    return 1 / z


def reciprocal_slope(z: Real, y: Real) -> Real:
    return -y * y


def log_slope(z: Real, y: Real) -> Real:
    return 1 / z


ACTIVATIONS = Catalogue(
    Activation(
        "sigmoid", sigmoid, sigmoid_slope, 0, 1, increasing=True, flat_beyond=5.3, slope_reads_sum=False
    ),
    Activation("linear", linear, linear_slope, increasing=True, slope_reads_sum=False, homogeneous=True),
    Activation("tanh", np.tanh, tanh_slope, -1, 1, increasing=True, flat_beyond=2.65, slope_reads_sum=False),
    Activation("relu", relu, relu_slope, 0, increasing=True, slope_reads_sum=False, homogeneous=True),
    Activation("softplus", softplus, softplus_slope, 0, increasing=True),
    Activation("step", step, step_slope, 0, 1, increasing=True, surrogate=True),
    Activation("sign", sign, sign_slope, -1, 1, increasing=True, surrogate=True),
    Activation("sin", np.sin, sin_slope, -1, 1),
    Activation("gaussian", gaussian, gaussian_slope, 0, 1, flat_beyond=3.35),
    Activation("exp", np.exp, exp_slope, 0, increasing=True),
    Activation("log", np.log, log_slope, increasing=True),
    Activation("abs", abs, abs_slope, 0, homogeneous=True),
    Activation("reciprocal", reciprocal, reciprocal_slope),
    # The group's sums are first turned into log-probabilities: see `softmax.normalise`.
    Activation("softmax", np.exp, exp_slope, 0, 1),
)


def register_activation(
    name: str,
    value: Callable[[Real], Real],
    slope: Callable[[Real, Real], Real],
    *,
    low: float = -inf,
    high: float = inf,
    increasing: bool = False,
) -> None:
    """Let specs say `activation = name`. `value(z)` and `slope(z, y)` work elementwise on arrays."""
    ACTIVATIONS.add(Activation(name, value, slope, low, high, increasing))
