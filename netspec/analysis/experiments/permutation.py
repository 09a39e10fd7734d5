"""Permutation tests: labels shuffled as the rows' clusters and times allow, and p-values corrected for many tests."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.clusters import ALONE
from netspec.data.dataset import Dataset

_LEAST_VARIANCE = 1e-12


def relabelled(data: Dataset, order: Ints) -> Dataset:
    """Each row with the targets of the row that `order` names."""
    return replace(data, targets=data.targets[:, order], class_weight=data.class_weight[:, order])


class Shuffler:
    """Draws the row from which each row takes its targets, keeping the ways in which rows depend on each other.

    Clusters with one label throughout, and lone rows, trade labels. Other clusters trade with those of their size,
    and are shuffled within. Rows with times are rotated instead, which keeps neighbours together.
    """

    def __init__(self, data: Dataset, *, has_subjects: bool) -> None:
        self._rows, self._rotates = len(data), data.has_times
        order = np.argsort(data.time, kind="stable")
        cluster = data.cluster[order] if has_subjects or not data.has_times else np.ones(len(data), np.uint64)
        members = defaultdict(list)
        for row, key in zip(order.tolist(), cluster.tolist(), strict=True):
            members[(key, row if key == ALONE else -1)].append(row)
        targets = np.nan_to_num(data.targets, nan=np.inf)
        uniform: list[list[int]] = []
        varied: dict[int, list[list[int]]] = defaultdict(list)
        for rows in members.values():
            is_uniform = len(rows) == 1 or (targets[:, rows] == targets[:, rows[:1]]).all()
            (uniform if is_uniform else varied[len(rows)]).append(rows)
        self._uniform, self._sizes = [row for rows in uniform for row in rows], list(map(len, uniform))
        self._firsts = np.array([rows[0] for rows in uniform], int)
        self._varied = [np.array(clusters) for clusters in varied.values()]

    def draw(self, rng: np.random.Generator) -> Ints:
        order = np.arange(self._rows)
        order[self._uniform] = np.repeat(rng.permutation(self._firsts), self._sizes)
        for rows in self._varied:
            (count, size), traded = rows.shape, rng.permutation(rows)
            if self._rotates:
                turned = (np.arange(size) + rng.integers(size, size=(count, 1))) % size
                order[rows] = np.take_along_axis(traded, turned, axis=1)
            else:
                order[rows] = rng.permuted(traded, axis=1)
        return order


def standardised(observed: Floats, controls: Floats) -> tuple[Floats, Floats]:
    """[test] and [control, test]: each statistic in standard deviations from the mean of the others of its test.

    The observed one is treated as one more control, so that under the null hypothesis they are exchangeable.
    No variance counts as less than the median one, or a test whose controls happen to agree would stand out.
    """
    values = np.vstack([observed, controls])
    others, centred = len(controls), values - values.mean(axis=0)
    gap = centred * (others + 1) / others
    variance = (np.square(centred).sum(axis=0) - centred * gap) / max(others - 1, 1)
    floor = np.maximum(np.median(variance, axis=1, keepdims=True), _LEAST_VARIANCE)
    scores = gap / np.sqrt(np.maximum(variance, floor))
    return scores[0], scores[1:]


def max_t(observed: Floats, controls: Floats) -> Floats:
    """[test]: Westfall and Young's step-down p-values, which bound the chance of any false finding.

    A score is set against each control's highest, among the tests that rank no higher than its own.
    """
    order = np.argsort(observed, kind="stable")
    highest = np.maximum.accumulate(controls[:, order], axis=1)
    reached = (1 + (highest >= observed[order] - 1e-9).sum(axis=0)) / (1 + len(controls))
    corrected = np.empty(len(observed))
    corrected[order[::-1]] = np.maximum.accumulate(reached[::-1])
    return corrected
