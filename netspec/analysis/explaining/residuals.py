"""Whether a network's errors still depend on an input, and how they compare with a linear model's."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr

from netspec.analysis.domain import thinned
from netspec.analysis.experiments.baselines import layered
from netspec.analysis.experiments.refitting import uninterrupted
from netspec.analysis.space import Axis, Space, numbers_among
from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.data.targets import Target
from netspec.model.metrics import score
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER
from netspec.training.fit import fit

PERMUTATIONS, LEVEL = 100, 0.05
_MOST_FITTED = 100_000
_BINS, _LEAST_ROWS, _MOST_ROWS, _MOST_LINEAR = 8, 10, 5000, 500


class Errors(NamedTuple):
    """Of the rows that have a label and an answer. Arrays are [class, row]."""

    rows: Ints
    """Their places in the dataset."""
    actual: Floats
    predicted: Floats
    weight: Floats

    @property
    def residuals(self) -> Floats:
        return self.actual - self.predicted

    def where(self, kept: Bools | Ints) -> "Errors":
        return Errors._make(part[..., kept] for part in self)

    def at_most(self, count: int) -> "Errors":
        kept, weight = thinned(self.weight, count)
        return self.where(kept)._replace(weight=weight)

    def shuffled(self) -> tuple[Floats, Floats]:
        """Residuals and weights, [1 + permutation, class, row]: as they are, and then permuted."""
        rng, rows = np.random.default_rng(0), len(self.weight)
        orders = np.array([np.arange(rows), *(rng.permutation(rows) for _ in range(PERMUTATIONS))])
        return self.residuals[:, orders].swapaxes(0, 1), self.weight[orders][:, None]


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
    """By split."""
    linear_rmse: dict[str, float]
    """Of a linear model of the same inputs, fitted on the first split. Empty for many inputs."""
    patterns: list[Pattern]
    """For every input that varies on the first split, the clearest first."""
    linear_answers: dict[str, Floats] = field(repr=False, compare=False)
    """The linear model's, by split, as [output, row]. All outputs share them."""

    def as_json(self) -> dict[str, Any]:
        patterns = [pattern._asdict() for pattern in self.patterns]
        return {"rmse": self.rmse, "linear_rmse": self.linear_rmse, "patterns": patterns}

    @property
    def flagged(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if pattern.p <= LEVEL]


def errors_of(target: Target, data: Dataset, predicted: Floats) -> Errors:
    """`predicted` holds all outputs, as [output, row]."""
    predicted, actual = predicted[list(target.rows)], data.targets[list(target.rows)]
    kept = np.flatnonzero(np.isfinite(actual + predicted).all(axis=0) & (data.weight > 0))
    return Errors(kept, actual[:, kept], predicted[:, kept], data.weight[kept])


def diagnose_residuals(model: Model, splits: dict[str, Dataset]) -> dict[str, Residuals]:
    """By output."""
    if not splits:
        return {}
    predicted = {split: model.run_outputs(data.matrix) for split, data in splits.items()}
    linear = _linear(model, splits) if model.graph.plan.inputs <= _MOST_LINEAR else {}
    first, space, found = next(iter(splits)), Space.of(model), {}
    points = space.locate_rows(splits[first])

    def rmse(target: Target, answers: dict[str, Floats]) -> dict[str, float]:
        found = {
            split: score(target, y, splits[split].targets, splits[split].weight)
            for split, y in answers.items()
        }
        return {split: scores["rmse"] for split, scores in found.items() if scores["rows"]}

    for target in model.encoding.targets:
        errors = errors_of(target, splits[first], predicted[first]).at_most(_MOST_ROWS)
        patterns = _patterns(space, points[:, errors.rows], errors)
        own = linear if _is_labelled(target, splits[first]).any() else {}
        found[target.name] = Residuals(rmse(target, predicted), rmse(target, own), patterns, own)
    return found


def _is_labelled(target: Target, data: Dataset) -> Bools:
    return np.asarray(~np.isnan(data.targets[target.rows[0]]) & (data.weight > 0))


def _linear(model: Model, splits: dict[str, Dataset]) -> dict[str, Floats]:
    """The linear model of `compare`, trained on the first split. An output with no label there is NaN."""
    first = next(iter(splits.values()))
    found = {split: np.full_like(data.targets, np.nan) for split, data in splits.items()}
    for target in model.encoding.targets:
        if not len(labelled := np.flatnonzero(_is_labelled(target, first))):
            continue
        linear = layered(model, [target], first, hidden=False)
        rows = np.array(target.rows)[np.argsort(linear.encoding.targets[0].rows)]
        kept, weight = thinned(first.weight[labelled], _MOST_FITTED)
        own = replace(first, targets=first.targets[rows], class_weight=first.class_weight[rows])
        sample = replace(own.take(labelled[kept]), weight=weight)
        trained = uninterrupted(fit(linear, Splits.only(sample), {"restarts": 1})).network
        for split, data in splits.items():
            found[split][rows] = trained.run_outputs(data.matrix)
    return found


def _patterns(space: Space, points: Floats, errors: Errors) -> list[Pattern]:
    if len(errors.weight) < _LEAST_ROWS or not np.ptp(errors.residuals, axis=1).any():
        return []
    shuffles, places = errors.shuffled(), zip(space.axes, points, strict=True)
    patterns = [_pattern(axis, bins_of(axis, x), *shuffles) for axis, x in places if np.ptp(x)]
    return sorted(patterns, key=lambda pattern: (pattern.p > LEVEL, -pattern.explained))


def bins_of(axis: Axis, x: Floats) -> Ints:
    """Each row's bin: its word or value if there are few, else a range that holds about as many rows as the others."""
    if not axis.words and len(np.unique(x)) > _BINS:
        cuts = np.quantile(numbers_among(x), np.linspace(0, 1, _BINS + 1)[1:-1])
        x = np.where(x == EMPTY_NUMBER, -1.0, cuts.searchsorted(x))
    return np.unique(x, return_inverse=True)[1]


def bin_means(bins: Ints, values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Each bin's mean and its weight. The last axis goes from rows to bins."""
    members = csr_array((np.ones(len(bins)), (bins, np.arange(len(bins)))))

    def sums(cells: Floats) -> Floats:
        return np.asarray(members @ cells.reshape(-1, len(bins)).T).T.reshape(*cells.shape[:-1], -1)

    totals = sums(weight)
    return sums(values * weight) / totals, totals


def _pattern(axis: Axis, bins: Ints, shuffles: Floats, weights: Floats) -> Pattern:
    residuals, weight = shuffles[0], weights[0, 0]
    mean, (means, totals) = np.average(residuals, 1, weight)[:, None], bin_means(bins, shuffles, weights)
    between = (np.square(means - mean) * totals).sum(axis=(1, 2))
    explained = float(between[0] / (np.square(residuals - mean) * weight).sum())
    # Among many words some are rare, and a t-test of a few rows that happen to agree gives a tiny p.
    if axis.ordered or len(residuals) > 1 or totals.shape[-1] > _BINS:
        p = float((between >= between[0] * (1 - 1e-9)).mean())
        return Pattern(axis.name, p, "permutation", explained)
    # Each category against the rest. With two there is one comparison; with more, the least p is corrected.
    each = _welch(residuals[0] - mean[0], weight, bins)
    return Pattern(
        axis.name, min(float(each.min()) * (len(each) if len(each) > 2 else 1), 1.0), "t-test", explained
    )


def _welch(x: Floats, weight: Floats, bins: Ints) -> Floats:
    """[bin]: the p of its mean against that of the rest. A heavy row is still one observation."""

    def sums(values: Floats) -> Floats:
        """[2, bin]: within it, and without."""
        within = np.bincount(bins, values)
        return np.array([within, within.sum() - within])

    sizes, totals, squared = sums(np.ones(len(x))), sums(weight), np.square(weight)
    with np.errstate(all="ignore"):
        means = sums(weight * x) / totals
        scatter = sums(squared * x * x) - 2 * means * sums(squared * x) + np.square(means) * sums(squared)
        variances = scatter.clip(0) / np.square(totals) * sizes / (sizes - 1)
        variance, gap = variances.sum(axis=0), abs(means[0] - means[1])
        freedom = 1 / (np.square(variances / variance) / (sizes - 1)).sum(axis=0)
        p = np.where(variance > 0, 2 * stdtr(freedom, -gap / np.sqrt(variance)), gap == 0)
    return np.where(sizes.min(axis=0) < 2, 1.0, p)
