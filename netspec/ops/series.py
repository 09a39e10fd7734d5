"""Functions that some languages lack, written with those that they have."""

import numpy as np

from netspec.ops.registry import Real


def arctan(x: Real) -> Real:
    """Three halvings of the angle leave it so small that eleven terms of Taylor's series give 16 digits."""
    x = np.minimum(np.maximum(x, -1e18), 1e18)
    for _ in range(3):
        x = x / (1 + np.sqrt(1 + x * x))
    square, series = x * x, 8 / 21
    for n in range(9, -1, -1):
        series = 8 / (2 * n + 1) - square * series
    return x * series
