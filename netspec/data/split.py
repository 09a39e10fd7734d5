"""Which split a row is in. It follows from a seeded hash of the row or from its time, never from its place in the file.

The rows of a cluster stay together, and where rows have times, none that is held out is older than one that is not.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Hashes, Ints, is_among, mix
from netspec.data.clusters import ALONE
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.errors import Problem

TEST, VALIDATION, FOLDS = range(3)
"""Salts that make the splits independent."""


@dataclass(frozen=True, eq=False)
class Splits:
    train: Dataset
    validation: Dataset
    test: Dataset
    is_as_trained: bool = True
    """False if the network was trained, and not on just these training and validation rows."""
    is_unseen: bool = True
    """False if the network may have been trained on some of the test rows, or on their copies."""
    problems: Sequence[Problem] = ()

    @classmethod
    def only(cls, train: Dataset) -> "Splits":
        return cls(train, train.take([]), train.take([]))

    def __iter__(self) -> Iterator[Dataset]:
        return iter((self.train, self.validation, self.test))

    def mapped(self, change: Callable[[Dataset], Dataset]) -> "Splits":
        return replace(
            self, train=change(self.train), validation=change(self.validation), test=change(self.test)
        )

    def named(self, *, in_training: bool = False) -> dict[str, Dataset]:
        """Under the names that their scores may be given."""
        held_out = {"test" if self.is_unseen else "unverified": self.test}
        if self.is_as_trained or in_training:
            return {"train": self.train, "validation": self.validation, **held_out}
        return {"other": self.train.joined(self.validation), **held_out}


class _Clusters(NamedTuple):
    """A row that is alone counts as a cluster."""

    of_row: Ints
    size: Ints
    key: Hashes  # random
    label: Ints  # the class of its first row


def _clusters(data: Dataset, targets: Sequence[Target], seed: int, salt: int) -> _Clusters:
    """A lone row's key comes from its identity and its number among the rows that share it."""
    order = data.order
    identity, cluster = data.identity[order], data.cluster[order]
    occurrence = (np.arange(len(data)) - identity.searchsorted(identity)).astype(np.uint64)
    salted = mix(mix(np.array([seed + 1], np.uint64)) + np.uint64(salt))
    keys = np.where(cluster == ALONE, mix(mix(identity ^ salted) + occurrence), mix(mix(cluster ^ salted)))
    key, first, inverse, size = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    of_row = np.empty(len(data), np.intp)
    of_row[order] = inverse
    return _Clusters(of_row, size, key, _classes(data, targets)[order[first]])


def _classes(data: Dataset, targets: Sequence[Target]) -> Ints:
    """The classes of the first output that has any; else all rows are of one."""
    for target in sorted(targets, key=lambda target: target.name):
        if (labels := target.labels(data.targets)) is not None:
            return labels.astype(np.intp)
    return np.zeros(len(data), np.intp)


def _leading(size: Ints, order: Ints, rows: int) -> Bools:
    """[cluster]: the first in `order` that come nearest to so many rows. Some are taken, and some are left."""
    count = int((np.cumsum(size[order]) - size[order] / 2 < rows).sum())
    taken = np.zeros(len(size), bool)
    taken[order[: min(max(count, rows > 0), len(size) - 1)]] = True
    return taken


def held_out(
    data: Dataset, targets: Sequence[Target], share: float, seed: int, salt: int
) -> tuple[Bools, Bools]:
    """[row]: those that stay and those held out. With both clusters and times, some rows may be neither."""
    rows = round(share * len(data))
    if not rows:
        return np.ones(len(data), bool), np.zeros(len(data), bool)
    clusters = _clusters(data, targets, seed, salt)
    if data.has_times:
        return _latest(data.time, clusters, rows)
    # The split is stratified by class. A cluster that is larger than the whole share comes last.
    is_large = clusters.size > rows
    order = np.lexsort((is_large, clusters.label))
    size, label = clusters.size[order], clusters.label[order]
    ends = np.concatenate([[0], np.cumsum(size)])
    first, last = (ends[label.searchsorted(label, side)] for side in ("left", "right"))
    quantile = (ends[:-1] - first + size / 2) / (last - first)
    held = _leading(clusters.size, order[np.lexsort((order, quantile, is_large[order]))], rows)[
        clusters.of_row
    ]
    return ~held, held


def _latest(time: Floats, clusters: _Clusters, rows: int) -> tuple[Bools, Bools]:
    """The clusters that begin after a cut are held out. If too few do, so are the last to begin before it."""
    times, counts = np.unique(time, return_counts=True)
    later = _leading(counts, np.arange(len(times))[::-1], rows)
    is_late = time >= times[later].min(initial=np.inf)
    start = np.full(len(clusters.size), np.inf)
    np.minimum.at(start, clusters.of_row, time)
    held = start[clusters.of_row] >= times[later].min(initial=np.inf)
    if 2 * held.sum() < is_late.sum():
        late_rows = np.bincount(clusters.of_row[is_late], minlength=len(start))
        order = np.lexsort((-start, late_rows == 0))
        held |= (_leading(clusters.size, order, rows) & (late_rows > 0))[clusters.of_row]
    return ~held & ~is_late, held & is_late


def hold_out(
    data: Dataset, targets: Sequence[Target], share: float, seed: int, salt: int
) -> tuple[Dataset, Dataset]:
    """The rows that stay and the rows held out."""
    if not share:
        return data, data.take([])
    stay, held = held_out(data, targets, share, seed, salt)
    return data.take(stay), data.take(held)


def folds(data: Dataset, targets: Sequence[Target], count: int, seed: int) -> list[tuple[Ints, Bools]]:
    """For each fold, how often each row is trained on, and the rows that are scored.

    The folds are stratified by class. With times, each fold scores one period, and trains on those before it.
    """
    if not data.has_times:
        clusters = _clusters(data, targets, seed, FOLDS)
        fold = np.empty(len(clusters.size), np.intp)
        fold[np.lexsort((-clusters.size, clusters.label))] = np.arange(len(fold)) % count
        return [
            ((fold[clusters.of_row] != k).astype(np.intp), fold[clusters.of_row] == k) for k in range(count)
        ]
    found, at = [], np.arange(len(data))
    for left in range(count + 1, 1, -1):
        part = data.take(at)
        stay, held = held_out(part, targets, 1 / left, seed, FOLDS + left)
        found.append(
            (np.isin(np.arange(len(data)), at[stay]).astype(np.intp), np.isin(np.arange(len(data)), at[held]))
        )
        at = at[part.time < part.time[held].min(initial=np.inf)]
    return found[::-1]


def bootstrap_counts(data: Dataset, seed: int, sample: int) -> Ints:
    """How often each row is drawn into one bootstrap sample. A cluster is drawn whole."""
    clusters = _clusters(data, (), 0, FOLDS)
    drawn = np.random.default_rng([seed, sample]).integers(len(clusters.size), size=len(clusters.size))
    return np.bincount(drawn, minlength=len(clusters.size))[clusters.of_row]


def bootstrap(data: Dataset, seed: int, sample: int) -> tuple[Ints, Bools]:
    """As one of the `folds`. The rows left out are scored; with times, those after a cut that is drawn too."""
    if not data.has_times:
        counts = bootstrap_counts(data, seed, sample)
        return counts, counts == 0
    share = np.random.default_rng([seed, sample, FOLDS]).uniform(0.1, 0.5)
    stay, held = held_out(data, (), share, seed, FOLDS + sample)
    counts = np.zeros(len(data), np.intp)
    counts[stay] = bootstrap_counts(data.take(stay), seed, sample)
    return counts, held


def leaks(held: Dataset, rest: Dataset) -> Bools:
    """[held row]: whether it shares a cluster with one of the `rest`, or is no later than all of them."""
    shared = (held.cluster != ALONE) & is_among(held.cluster, rest.cluster[rest.cluster != ALONE])
    return np.asarray(shared | (held.time <= rest.time.max())) if rest.has_times else shared
