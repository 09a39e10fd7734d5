"""Which side a row is on. It follows from a seeded hash of the row, never from its place in the file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netspec.arrays import Ints
from netspec.data.dataset import Dataset, Hashes, mix
from netspec.data.targets import Target

TEST, VALIDATION, FOLDS = range(3)
"""Each kind of split draws its own lots."""


class Sides(NamedTuple):
    train: Dataset
    validation: Dataset
    test: Dataset

    @classmethod
    def only(cls, train: Dataset) -> "Sides":
        return cls(train, train.take([]), train.take([]))


def _lots(data: Dataset, seed: int, kind: int) -> Hashes:
    """A random number for each row, from its identity and its number among the rows that share it."""
    order = data.order
    identity = data.identity[order]
    occurrence = np.arange(len(data)) - identity.searchsorted(identity)
    salt = mix(mix(np.array([seed + 1], np.uint64)) + np.uint64(kind))
    lots = np.empty(len(data), np.uint64)
    lots[order] = mix(mix(identity ^ salt) + occurrence.astype(np.uint64))
    return lots


def _classes(data: Dataset, targets: Sequence[Target]) -> Ints:
    """The classes of the first output that has any; else all rows are of one."""
    for target in sorted(targets, key=lambda target: target.name):
        if (labels := target.labels(data.targets)) is not None:
            return labels.astype(np.intp)
    return np.zeros(len(data), np.intp)


def hold_out(
    data: Dataset, targets: Sequence[Target], share: float, seed: int, kind: int
) -> tuple[Dataset, Dataset]:
    """The rows that stay and the rows held out. Each class gives up the same share."""
    if not share:
        return data, data.take([])
    lots, classes = _lots(data, seed, kind), _classes(data, targets)
    order = np.lexsort((lots, classes))
    first, last = (classes[order].searchsorted(classes[order], side) for side in ("left", "right"))
    quantile = (np.arange(len(data)) - first + 0.5) / (last - first)
    held = np.zeros(len(data), bool)
    held[order[np.lexsort((lots[order], quantile))[: min(round(share * len(data)), len(data) - 1)]]] = True
    return data.take(~held), data.take(held)


def assign_folds(data: Dataset, targets: Sequence[Target], folds: int, seed: int) -> Ints:
    """Each row's fold, with every class dealt out evenly."""
    fold = np.empty(len(data), np.intp)
    fold[np.lexsort((_lots(data, seed, FOLDS), _classes(data, targets)))] = np.arange(len(data)) % folds
    return fold
