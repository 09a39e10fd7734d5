"""95% confidence intervals on scores, by a jackknife that leaves out whole groups of rows."""

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.clusters import ALONE
from netspec.data.dataset import Dataset
from netspec.model.metrics import METRICS, Answers

_FEWEST_BLOCKS, _MOST_BLOCKS = 30, 100
_WORK = 1e6  # rows times blocks


def blocks(data: Dataset, most: int) -> Ints:
    """[row]: numbers for at most so many independent blocks of rows. A cluster stays in one."""
    alone = data.cluster == ALONE
    unit = np.cumsum(alone) - 1
    unit[~alone] = alone.sum() + np.unique(data.cluster[~alone], return_inverse=True)[1]
    return np.asarray(np.random.default_rng(0).permutation(unit.max() + 1)[unit] % most)


def _t_quantile(freedom: int) -> float:
    """Student's 97.5% point by Fisher's series, to 1% from 2 degrees of freedom. It spares importing SciPy."""
    return float(np.polyval([1.58953, 2.55585, 2.82250, 2.37227, 1.95996], 1 / freedom))


def score_intervals(answers: Answers, data: Dataset) -> dict[str, list[float] | None]:
    """Metric to [low, high] for the `data` that was answered; None where the rows are too few to tell.

    A row is one draw, whatever it weighs, and so is a cluster.
    """
    scores, weight = answers.scores(data.weight), data.weight
    names = [name for name in scores if name in METRICS]
    if not names:
        return {}
    block = _jackknife_blocks(answers, data)
    if (count := int(block.max()) + 1) < 3:
        return dict.fromkeys(names)
    left_out = [answers.scores(weight * (block != at)) for at in range(count)]
    reach, unit = _t_quantile(count - 1), blocks(data, len(data))
    found: dict[str, list[float] | None] = {}
    for name in names:
        values = np.array([scores[name], *(each[name] for each in left_out)], float)
        with np.errstate(all="ignore"):
            if name == "accuracy":
                ends = _wilson(values, reach, _draws(unit, weight))
            elif name == "auc":
                fewest = min(_draws(unit, weight * (answers.actual == k)) for k in np.unique(answers.actual))
                ends = _wilson(values, reach, fewest)
            else:
                ends = _symmetric(name, values, reach)
        found[name] = sorted(ends.tolist()) if np.isfinite(ends).all() else None
    return found


def difference_interval(a: Answers, b: Answers, data: Dataset, metric: str) -> tuple[float, float]:
    """Of the score of `a` less that of `b`, on the same rows. NaN where the rows are too few to tell."""
    block = _jackknife_blocks(a, data)
    if (count := int(block.max()) + 1) < 3:
        return np.nan, np.nan
    weights = [data.weight, *(data.weight * (block != at) for at in range(count))]
    first, second = (np.array([each.scores(w).get(metric) for w in weights], float) for each in (a, b))
    gaps = first - second
    margin = _t_quantile(count - 1) * np.sqrt(_variance(gaps))
    return gaps[0] - margin, gaps[0] + margin


def _jackknife_blocks(answers: Answers, data: Dataset) -> Ints:
    return blocks(data, int(np.clip(_WORK / answers.y.size, _FEWEST_BLOCKS, _MOST_BLOCKS)))


def _variance(values: Floats) -> float:
    """From the score of all rows, followed by those with each block left out."""
    return float((len(values) - 2) * values[1:].var())


def _draws(unit: Ints, weight: Floats) -> float:
    """Kish's effective number of independent draws."""
    totals = np.bincount(unit, weight)
    return float(totals.sum() ** 2 / np.square(totals).sum())


def _symmetric(name: str, values: Floats, reach: float) -> Floats:
    """On a scale where the score is about normal: Fisher's for r, else the logarithm of the error."""
    errors = 1 - values if name == "r2" else values
    scaled = np.arctanh(values) if name == "r" else np.log(errors)
    ends = scaled[0] + reach * np.sqrt(_variance(scaled)) * np.array([-1, 1])
    return np.asarray(np.tanh(ends) if name == "r" else 1 - np.exp(ends) if name == "r2" else np.exp(ends))


def _wilson(values: Floats, reach: float, draws: float) -> Floats:
    """For a share. With no mistake to measure its variance by, it is that of so many independent `draws`."""
    share, variance = values[0], _variance(values)
    draws = draws if variance < 1e-24 else share * (1 - share) / variance
    return wilson(share, draws, reach)


def wilson(share: Floats, draws: Floats | float, reach: float) -> Floats:
    """[low and high, ...]: Wilson's score interval."""
    k = reach**2 / draws
    half = np.sqrt(k * np.maximum(share * (1 - share), 0) + k**2 / 4)
    return np.asarray(np.clip(np.array([share + k / 2 - half, share + k / 2 + half]) / (1 + k), 0, 1))
