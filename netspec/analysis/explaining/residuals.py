"""Whether a network's errors still depend on an input, and how they compare with a linear model's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from netspec.analysis import domain
from netspec.analysis.space import Axis, Space
from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.model import Model
from netspec.training.metrics import score

PERMUTATIONS, LEVEL = 100, 0.05
_BINS, _LEAST_ROWS, _MOST_ROWS, _MOST_LINEAR = 8, 10, 5000, 500


class Errors(NamedTuple):
    """Of the rows that have a label and an answer. Arrays are [input or class, row]."""

    inputs: Floats
    actual: Floats
    predicted: Floats

    @property
    def residuals(self) -> Floats:
        return self.actual - self.predicted


class Pattern(NamedTuple):
    input: str
    p: float
    test: str
    """"permutation" or "t-test"."""
    explained: float
    """The share of the residuals' variance that this input's bins account for."""


@dataclass(frozen=True)
class Residuals:
    rmse: dict[str, float]
    """By side."""
    linear_rmse: dict[str, float]
    """Of least squares on the same inputs, fitted on the first side. Empty for very many inputs."""
    patterns: list[Pattern]
    """For every input that varies on the first side, the clearest first."""

    @property
    def flagged(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if pattern.p <= LEVEL]


def errors_of(model: Model, target: Target, data: Dataset) -> Errors:
    predicted, actual = model.run_outputs(data.inputs)[list(target.rows)], data.targets[list(target.rows)]
    kept = np.isfinite(actual + predicted).all(axis=0) & (data.weight > 0)
    return Errors(model.fitted_encoding.filled(data.inputs)[:, kept], actual[:, kept], predicted[:, kept])


def diagnose_residuals(model: Model, target: Target, sides: dict[str, Dataset]) -> Residuals:
    def rmse(predictions: dict[str, Floats]) -> dict[str, float]:
        found = {
            side: score(target, y, sides[side].targets, sides[side].weight) for side, y in predictions.items()
        }
        return {side: scores["rmse"] for side, scores in found.items() if scores["rows"]}

    first, space = next(iter(sides.values())), Space.of(model)
    errors, patterns = errors_of(model, target, first), []
    kept = domain.at_most(_MOST_ROWS, errors.inputs.shape[1])
    if len(kept) >= _LEAST_ROWS and np.ptp(residuals := errors.residuals[:, kept], axis=1).any():
        shuffles = shuffled(residuals)
        for axis, x in zip(space.axes, space.locate(errors.inputs[:, kept]), strict=True):
            if np.ptp(x):
                patterns.append(_pattern(axis, bins_of(axis, x), shuffles))
    return Residuals(
        rmse({side: model.run_outputs(data.inputs) for side, data in sides.items()}),
        rmse(_linear(model, target, sides)) if model.graph.plan.inputs <= _MOST_LINEAR else {},
        sorted(patterns, key=lambda pattern: (pattern.p > LEVEL, -pattern.explained)),
    )


def _linear(model: Model, target: Target, sides: dict[str, Dataset]) -> dict[str, Floats]:
    def design(data: Dataset) -> Floats:
        return np.asarray(np.r_[model.fitted_encoding.prepare(data.inputs), np.ones((1, len(data)))])

    first = next(iter(sides.values()))
    root = np.sqrt(first.weight * ~np.isnan(first.targets[target.rows[0]]))
    slopes = np.linalg.lstsq((design(first) * root).T, (np.nan_to_num(first.targets) * root).T)[0]
    return {side: slopes.T @ design(data) for side, data in sides.items()}


def bins_of(axis: Axis, x: Floats) -> Ints:
    """Each row's bin: its word or value if there are few, else a range that holds about as many rows as the others."""
    if not axis.words and len(np.unique(x)) > _BINS:
        x = np.quantile(x, np.linspace(0, 1, _BINS + 1)[1:-1]).searchsorted(x).astype(float)
    return np.unique(x, return_inverse=True)[1]


def shuffled(residuals: Floats) -> Floats:
    """[1 + permutation, class, row]: the residuals as they are, and then dealt to other rows."""
    rng = np.random.default_rng(0)
    others = (residuals[:, rng.permutation(residuals.shape[1])] for _ in range(PERMUTATIONS))
    return np.array([residuals, *others])


def bin_means(bins: Ints, values: Floats) -> Floats:
    """The last axis goes from rows to bins."""
    return np.asarray(values @ (bins[:, None] == np.arange(bins.max() + 1)) / np.bincount(bins))


def _pattern(axis: Axis, bins: Ints, shuffles: Floats) -> Pattern:
    residuals, counts = shuffles[0], np.bincount(bins)
    mean = residuals.mean(axis=1, keepdims=True)
    between = (np.square(bin_means(bins, shuffles) - mean) @ counts).sum(axis=1)
    explained = float(between[0] / np.square(residuals - mean).sum())
    if axis.ordered or len(residuals) > 1:
        return Pattern(
            axis.name, float((between >= between[0] * (1 - 1e-9)).mean()), "permutation", explained
        )
    # Each category against the rest. With two there is one comparison; with more, the least p is corrected.
    least = min(_welch(residuals[0, bins == k], residuals[0, bins != k]) for k in range(len(counts)))
    return Pattern(axis.name, min(least * (len(counts) if len(counts) > 2 else 1), 1.0), "t-test", explained)


def _welch(a: Floats, b: Floats) -> float:
    if min(len(a), len(b)) < 2:
        return 1.0
    doubts = np.array([x.var(ddof=1) / len(x) for x in (a, b)])
    if not doubts.any():
        return float(a[0] == b[0])
    freedom = 1 / (np.square(doubts / doubts.sum()) / [len(a) - 1, len(b) - 1]).sum()
    return float(2 * stdtr(freedom, -abs(a.mean() - b.mean()) / np.sqrt(doubts.sum())))
