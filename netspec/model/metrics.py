"""How well an output fits, in the data's own units, beside the best constant answer on the same rows."""

from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.targets import Target

Scores = dict[str, Any]


def score(target: Target, predicted: Floats, targets: Floats, weight: Floats) -> Scores:
    """`predicted` and `targets` are [output, row], for all the outputs."""
    counts = ~np.isnan(targets[target.rows[0]]) & (weight > 0)
    if not counts.any():
        return {"rows": 0}
    y, t, w = predicted[list(target.rows)][:, counts], targets[list(target.rows)][:, counts], weight[counts]
    with np.errstate(all="ignore"):
        mse = float(np.average(np.square(y - t).mean(axis=0), weights=w))
        variance = float(np.average(np.square(t - np.average(t, 1, w)[:, None]).mean(axis=0), weights=w))
    varies = bool((t != t[:, :1]).any())
    scores: Scores = {"rows": int(counts.sum()), "rmse": mse**0.5, "mse": mse}
    scores["r2"] = 1 - mse / variance if varies and variance else None
    baseline = {"rmse": variance**0.5, "mse": variance, "r2": 0.0}
    if target.classes:
        labels, actual, chosen = list(target.classes), t.argmax(axis=0), y.argmax(axis=0)
        areas = [auc(y[k], actual == k, w) for k in range(len(labels))]
    elif target.labels(targets) is not None:
        labels = (
            ["other", " or ".join(target.positive)]
            if target.positive
            else ["-1" if t.min() < 0 or cutoff(target, t[0]) == 0 else "0", "1"]
        )
        actual, chosen = t[0] == 1, y[0] >= cutoff(target, t[0])
        areas = [auc(y[0], actual, w)]
    else:
        return {**scores, "baseline": baseline}
    size = len(labels)
    confusion = np.bincount(actual * size + chosen, w, size * size).reshape(size, size)
    defined = [area for area in areas if area is not None]
    whole = (confusion == np.round(confusion)).all()
    return {
        **scores,
        "accuracy": float(confusion.trace() / w.sum()),
        "auc": float(np.mean(defined)) if defined else None,
        "confusion": {"labels": labels, "counts": confusion.astype(int if whole else float).tolist()},
        "baseline": {**baseline, "accuracy": float(confusion.sum(axis=1).max() / w.sum()), "auc": 0.5},
    }


def cutoff(target: Target, values: Floats) -> float:
    """Halfway between no and yes, unless the spec says otherwise."""
    return target.cutoff if target.cutoff is not None else 0.0 if min(target.no, values.min()) < 0 else 0.5


def auc(value: Floats, positive: Bools, weight: Floats) -> float | None:
    """The chance that a positive row outranks a negative one; ties count for half."""
    _, rank = np.unique(value, return_inverse=True)
    yes, no = np.bincount(rank, weight * positive), np.bincount(rank, weight * ~positive)
    if not yes.any() or not no.any():
        return None
    return float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))
