"""The step that couples a softmax group. `z`, `y` and `d` are indexed by node; members are first..last-1."""

import numpy as np

from netspec.ops.registry import Real


def masked(z: Real, offered: Real) -> Real:
    return np.where(offered > 0, z, -np.inf)


def normalise(z: Real, first: int, last: int) -> None:
    """Turn the members' sums into log-probabilities, in place."""
    top = z[first]
    for n in range(first + 1, last):
        top = np.maximum(top, z[n])
    total = np.exp(z[first] - top)
    for n in range(first + 1, last):
        total = total + np.exp(z[n] - top)
    shift = top + np.log(total)
    for n in range(first, last):
        z[n] = z[n] - shift


def normalise_back(d: Real, y: Real, first: int, last: int) -> None:
    """Turn derivatives by log-probability into derivatives by sum, in place."""
    total = d[first] * 1.0
    for n in range(first + 1, last):
        total = total + d[n]
    for n in range(first, last):
        d[n] = d[n] - y[n] * total
