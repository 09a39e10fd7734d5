"""Names for the kinds of array, and operations on hashes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def mix(x: Hashes) -> Hashes:
    """The finaliser of SplitMix64: each bit of x flips about half of the result."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def is_among(hashes: Hashes, others: Hashes) -> Bools:
    """As `np.isin`, which takes five times as long on a million hashes."""
    if not len(ordered := np.sort(others)):
        return np.zeros(len(hashes), bool)
    return np.asarray(ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes)
