"""Losses of one output on one row, from the node's sum z, its value y and the target t.

`derivatives` gives a pair: the derivative that enters at z, and the derivative that enters at y. Cross-entropy after a
sigmoid or softmax, and the Poisson loss after exp, enter at z, where they neither overflow nor vanish.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netspec.ops.activations import softplus
from netspec.ops.registry import Real, Registry

_EDGE = 1e-7  # how near 0 or 1 a plain probability may come; 1 - _EDGE is below 1 in float32 too
_TINY = 1e-30  # stands for 0 under a logarithm; float32 holds it


@dataclass(frozen=True)
class Loss:
    name: str
    value: Callable[[Real, Real, Real], Real]
    derivatives: Callable[[Real, Real, Real], tuple[Real, Real]]


def squared(z: Real, y: Real, t: Real) -> Real:
    return 0.5 * np.square(y - t)


def squared_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    return 0.0, y - t


def absolute(z: Real, y: Real, t: Real) -> Real:
    return abs(y - t)


def absolute_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    return 0.0, np.sign(y - t)


def _inside(y: Real) -> Real:
    return np.minimum(np.maximum(y, _EDGE), 1 - _EDGE)


def cross_entropy(z: Real, y: Real, t: Real) -> Real:
    p = _inside(y)
    return -t * np.log(p) - (1 - t) * np.log(1 - p)


def cross_entropy_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    p = _inside(y)
    return 0.0, np.where(p == y, (p - t) / (p * (1 - p)), 0.0)


def sigmoid_cross_entropy(z: Real, y: Real, t: Real) -> Real:
    return softplus(z) - t * z


def sigmoid_cross_entropy_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    return y - t, 0.0


def softmax_cross_entropy(z: Real, y: Real, t: Real) -> Real:
    return np.where(t > 0, -t * z, 0.0)  # z is the log-probability, and -inf where masked


def softmax_cross_entropy_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    return -t, 0.0


def poisson(z: Real, y: Real, t: Real) -> Real:
    return exp_poisson(np.log(np.maximum(y, _TINY)), y, t)


def poisson_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    return 0.0, np.where(y > _TINY, 1 - t / np.maximum(y, _TINY), 1.0)


def exp_poisson(z: Real, y: Real, t: Real) -> Real:
    """Half the deviance, which is 0 where y = t."""
    return y - t + t * (np.log(np.maximum(t, _TINY)) - z)


def exp_poisson_derivatives(z: Real, y: Real, t: Real) -> tuple[Real, Real]:
    return y - t, 0.0


LOSSES = Registry(
    Loss("squared", squared, squared_derivatives),
    Loss("absolute", absolute, absolute_derivatives),
    Loss("cross_entropy", cross_entropy, cross_entropy_derivatives),
    Loss("cross_entropy after sigmoid", sigmoid_cross_entropy, sigmoid_cross_entropy_derivatives),
    Loss("cross_entropy after softmax", softmax_cross_entropy, softmax_cross_entropy_derivatives),
    Loss("poisson", poisson, poisson_derivatives),
    Loss("poisson after exp", exp_poisson, exp_poisson_derivatives),
)


def loss_names() -> list[str]:
    """The names that a spec may use."""
    return [name for name in LOSSES if " after " not in name]


def loss_after(activation: str, loss: str) -> str:
    """The form of a loss that suits the output's activation."""
    fused = f"{loss} after {activation}"
    return fused if fused in LOSSES else loss


def register_loss(
    name: str, value: Callable[[Real, Real], Real], slope: Callable[[Real, Real], Real]
) -> None:
    """Add a loss that specs can name. Its functions work elementwise on numpy arrays.

    Parameters
    ----------
    name
        What `loss` says in a spec.
    value
        `value(y, t)`, of the prediction and the target.
    slope
        The derivative by y: `slope(y, t)`.

    Examples
    --------
    >>> netspec.register_loss("quartic", lambda y, t: (y - t) ** 4, lambda y, t: 4 * (y - t) ** 3)
    >>> path = netspec.new("car.toml", example="car").path
    >>> fit = netspec.load(path, set={"outputs.reject.loss": "quartic"}).train(epochs=5)
    """
    LOSSES.add(Loss(name, lambda z, y, t: value(y, t), lambda z, y, t: (0.0, slope(y, t))))
