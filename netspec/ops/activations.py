"""Activations. A derivative is dy/dz, and may use whichever of z and y is cheaper."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, pi

import numpy as np

from netspec.ops.registry import OpParameter, Real, Registry


@dataclass(frozen=True)
class Activation:
    name: str
    value: Callable[..., Real]
    """Of z, and then of the `parameter` if there is one."""
    derivative: Callable[..., Real]
    """Of z and y, and then of the `parameter` if there is one."""
    low: float = -inf
    high: float = inf
    increasing: bool = False
    """Whether y never falls as z rises."""
    flat_beyond: float = inf
    """The |z| past which the derivative is under a fiftieth of its peak."""
    derivative_reads_sum: bool = True
    """If not, the engine need not keep z."""
    surrogate: bool = False
    """Whether `derivative` is borrowed from a smooth relative, so that a jump can be trained."""
    jumps: bool = False
    """Whether y is constant but for a jump upward."""
    homogeneous: bool = False
    """Whether f(c·z) = c·f(z) for every c > 0, so that y has the units of z."""
    normalised: bool = False
    """Whether it acts on a group, whose sums are first turned into log-probabilities: see `softmax.normalise`."""
    parameter: OpParameter | None = None
    parameter_derivative: Callable[[Real, Real, Real], Real] | None = None
    """dy/dp, of z, y and the parameter p."""

    def forward(self, z: Real, p: Real) -> Real:
        return self.value(z, p) if self.parameter else self.value(z)

    def backward(self, z: Real, y: Real, p: Real) -> Real:
        return self.derivative(z, y, p) if self.parameter else self.derivative(z, y)

    def by_parameter(self, z: Real, y: Real, p: Real) -> Real:
        return self.parameter_derivative(z, y, p) if self.parameter_derivative else 0.0


def sigmoid(z: Real) -> Real:
    return 1 / (1 + np.exp(-z))


def sigmoid_derivative(z: Real, y: Real) -> Real:
    return y * (1 - y)


def linear(z: Real) -> Real:
    return z


def linear_derivative(z: Real, y: Real) -> Real:
    return 1.0


def tanh_derivative(z: Real, y: Real) -> Real:
    return 1 - y * y


def relu(z: Real) -> Real:
    return np.maximum(z, 0.0)


def relu_derivative(z: Real, y: Real) -> Real:
    return np.sign(y)


def softplus(z: Real) -> Real:
    return np.maximum(z, 0.0) + np.log1p(np.exp(-abs(z)))


def softplus_derivative(z: Real, y: Real) -> Real:
    return sigmoid(z)


def step(z: Real) -> Real:
    return np.where(z >= 0, 1.0, 0.0)


def step_derivative(z: Real, y: Real) -> Real:
    return sigmoid_derivative(z, sigmoid(z))


def sign(z: Real) -> Real:
    return np.where(z >= 0, 1.0, -1.0)


def sign_derivative(z: Real, y: Real) -> Real:
    return tanh_derivative(z, np.tanh(z))


def sin_derivative(z: Real, y: Real) -> Real:
    return np.cos(z)


def gaussian(z: Real) -> Real:
    return np.exp(-0.5 * np.square(z))


def gaussian_derivative(z: Real, y: Real) -> Real:
    return -z * y


def exp_derivative(z: Real, y: Real) -> Real:
    return y


def abs_derivative(z: Real, y: Real) -> Real:
    return np.sign(z)


def reciprocal(z: Real) -> Real:
    return 1 / z


def reciprocal_derivative(z: Real, y: Real) -> Real:
    return -y * y


def log_derivative(z: Real, y: Real) -> Real:
    return 1 / z


def flat(z: Real, y: Real) -> Real:
    return 0.0


def ramp(z: Real) -> Real:
    return np.minimum(np.maximum(z, 0.0), 1.0)


def ramp_derivative(z: Real, y: Real) -> Real:
    return np.where(z >= 0, np.where(z >= 1, 0.0, 1.0), 0.0)


def square_derivative(z: Real, y: Real) -> Real:
    return 2 * z


def sqrt_derivative(z: Real, y: Real) -> Real:
    """0 at 0, so that such a row leaves the gradient finite."""
    return np.where(y > 0, 0.5 / y, 0.0)


def cos_derivative(z: Real, y: Real) -> Real:
    return -np.sin(z)


def arctan_derivative(z: Real, y: Real) -> Real:
    return 1 / (1 + np.square(z))


ACTIVATIONS = Registry(
    Activation(
        "sigmoid",
        sigmoid,
        sigmoid_derivative,
        0,
        1,
        increasing=True,
        flat_beyond=5.3,
        derivative_reads_sum=False,
    ),
    Activation(
        "linear", linear, linear_derivative, increasing=True, derivative_reads_sum=False, homogeneous=True
    ),
    Activation(
        "tanh", np.tanh, tanh_derivative, -1, 1, increasing=True, flat_beyond=2.65, derivative_reads_sum=False
    ),
    Activation(
        "relu", relu, relu_derivative, 0, increasing=True, derivative_reads_sum=False, homogeneous=True
    ),
    Activation("softplus", softplus, softplus_derivative, 0, increasing=True),
    Activation("step", step, step_derivative, 0, 1, increasing=True, surrogate=True, jumps=True),
    Activation("sign", sign, sign_derivative, -1, 1, increasing=True, surrogate=True, jumps=True),
    Activation("sin", np.sin, sin_derivative, -1, 1),
    Activation("gaussian", gaussian, gaussian_derivative, 0, 1, flat_beyond=3.35),
    Activation("exp", np.exp, exp_derivative, 0, increasing=True),
    Activation("log", np.log, log_derivative, increasing=True),
    Activation("abs", abs, abs_derivative, 0, homogeneous=True),
    Activation("reciprocal", reciprocal, reciprocal_derivative),
    Activation("indicator", step, flat, 0, 1, increasing=True, derivative_reads_sum=False, jumps=True),
    Activation("ramp", ramp, ramp_derivative, 0, 1, increasing=True),
    Activation("square", np.square, square_derivative, 0),
    Activation("sqrt", np.sqrt, sqrt_derivative, 0, increasing=True, derivative_reads_sum=False),
    Activation("cos", np.cos, cos_derivative, -1, 1),
    Activation("arctan", np.arctan, arctan_derivative, -pi / 2, pi / 2, increasing=True),
    Activation("softmax", np.exp, exp_derivative, 0, 1, normalised=True),
)


def register_activation(
    name: str,
    value: Callable[..., Real],
    slope: Callable[..., Real],
    *,
    low: float = -inf,
    high: float = inf,
    increasing: bool = False,
    parameter: tuple[str, float] | None = None,
    parameter_slope: Callable[[Real, Real, Real], Real] | None = None,
) -> None:
    """Add an activation that specs can name. Its functions work elementwise on numpy arrays.

    Parameters
    ----------
    name
        What `activation` says in a spec.
    value
        `value(z)`, or `value(z, p)` with a parameter.
    slope
        The derivative by z: `slope(z, y)`, or `slope(z, y, p)`.
    low
        The least value that it takes.
    high
        The greatest.
    increasing
        Whether y never falls as z rises.
    parameter
        The name and default of a number p that each node trains.
    parameter_slope
        The derivative by p: `parameter_slope(z, y, p)`.

    Examples
    --------
    >>> netspec.register_activation("softsign", lambda z: z / (1 + abs(z)), lambda z, y: (1 - abs(y)) ** 2)
    >>> y = {"from": {"x": 1}, "activation": "softsign"}
    >>> netspec.from_dict({"inputs": ["x"], "nodes": {"y": y}}).answer({"x": 3}).values["y"]
    0.75
    """
    if (parameter is None) != (parameter_slope is None):
        raise ValueError("give both parameter and parameter_slope, or neither")
    declared = None if parameter is None else OpParameter(*parameter)
    ACTIVATIONS.add(
        Activation(
            name,
            value,
            slope,
            low,
            high,
            increasing,
            parameter=declared,
            parameter_derivative=parameter_slope,
        )
    )
