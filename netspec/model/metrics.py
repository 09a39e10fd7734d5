"""How well an output fits, in the data's own units, beside the best constant answer on the same rows."""

from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.targets import Target

Scores = dict[str, Any]

METRICS = {
    **dict.fromkeys(("rmse", "mse", "mae", "log_loss", "brier", "deviance"), 1),
    **dict.fromkeys(("r2", "r", "accuracy", "auc"), -1),
}
"""What each is multiplied by so that less is better."""

_LEAST = float(np.finfo(float).eps)  # of a probability or a count under a logarithm, as in scikit-learn


def score(
    target: Target, predicted: Floats, targets: Floats, weight: Floats, exposure: Floats | None = None
) -> Scores:
    """`predicted` and `targets` are [output, row], for all the outputs."""
    counts = is_scored(target, targets, weight)
    return Answers(target, predicted, targets, counts, exposure).scores(weight[counts])


def is_scored(target: Target, targets: Floats, weight: Floats) -> Bools:
    return np.asarray(~np.isnan(targets[target.rows[0]]) & (weight > 0))


def metrics_of(target: Target, targets: Floats) -> list[str]:
    """The names of the metrics that suit this output's column."""
    if target.labels(targets) is not None:
        return ["rmse", "mse", "r2", "accuracy", "auc", "log_loss", "brier", "deviance", "mae", "r"]
    return ["rmse", "mse", "r2", "mae", "r", *["deviance"] * _are_counts(target, targets[target.rows[0]])]


def _are_counts(target: Target, values: Floats) -> bool:
    """By the column and not only by the loss, so that networks with different losses can be compared."""
    return not (values < 0).any() and (target.loss == "poisson" or not (values % 1 > 0).any())


class Answers:
    """One output's predictions and targets on some rows. They can be scored again with other weights."""

    def __init__(
        self, target: Target, predicted: Floats, targets: Floats, rows: Bools, exposure: Floats | None = None
    ) -> None:
        self.y, self.t = y, t = predicted[list(target.rows)][:, rows], targets[list(target.rows)][:, rows]
        self.labels: list[str] = []
        self.exposure = np.ones(t.shape[1]) if exposure is None else exposure[rows]
        self.losses: dict[str, Floats] = {}
        """Of each row, for the metrics that are means."""
        if not t.size:
            return
        with np.errstate(all="ignore"):
            self.losses = {"mse": np.square(y - t).mean(axis=0), "mae": np.abs(y - t).mean(axis=0)}
            if target.labels(targets) is not None:
                self._classify(target)
            elif _are_counts(target, t):
                self.losses["deviance"] = _poisson_deviance(y[0], t[0])

    def _classify(self, target: Target) -> None:
        y, t = self.y, self.t
        if target.classes:
            self.labels, self.actual, chosen = list(target.classes), t.argmax(axis=0), y.argmax(axis=0)
            self._ranks = [(_ranks(y[k]), self.actual == k) for k in range(len(y))]
            right, brier = y[self.actual, np.arange(t.shape[1])], np.square(y - t).sum(axis=0)
        else:
            is_signed = t.min() < 0 or cutoff(target, t[0]) == 0
            self.labels = target.no_and_yes() or ["-1" if is_signed else "0", "1"]
            self.actual, chosen = t[0] == 1, y[0] >= cutoff(target, t[0])
            self._ranks = [(_ranks(y[0]), self.actual)]
            p = chance_of_yes(target, y[0], t[0]).clip(0, 1)
            right, brier = np.where(self.actual, p, 1 - p), np.square(p - self.actual)
        self._cells = self.actual * len(self.labels) + chosen
        log_loss = -np.log(np.maximum(right, _LEAST))
        self.losses |= {"log_loss": log_loss, "brier": brier, "deviance": 2 * log_loss}

    def scores(self, weight: Floats) -> Scores:
        if not weight.any():
            return {"rows": 0}
        share, y, t = weight / weight.sum(), self.y, self.t
        with np.errstate(all="ignore"):
            means = {name: float(np.einsum("r,r->", losses, share)) for name, losses in self.losses.items()}
            dy, dt = (each - np.einsum("kr,r->k", each, share)[:, None] for each in (y, t))
            yy, yt, tt = (np.einsum("kr,kr,r->", a, b, share) for a, b in ((dy, dy), (dy, dt), (dt, dt)))
            r = float(np.clip(yt / np.sqrt(yy) / np.sqrt(tt), -1, 1))
        mse, variance = means.pop("mse"), float(tt) / len(t)
        varies = bool(variance and (t != t[:, :1]).any())
        scores: Scores = {"rows": int(np.count_nonzero(weight)), "rmse": mse**0.5, "mse": mse}
        scores["r2"] = 1 - mse / variance if varies else None
        scores |= {"r": r if varies and (y != y[:, :1]).any() else None, **means}
        baseline = {"rmse": variance**0.5, "mse": variance, "r2": 0.0}
        if self.labels:
            found, constant = self._class_scores(weight)
            return {**scores, **found, "baseline": baseline | constant}
        if "deviance" in means:
            with np.errstate(all="ignore"):
                rate = np.average(t[0], weights=weight) / np.average(self.exposure, weights=weight)
                null = _poisson_deviance(rate * self.exposure, t[0])
            baseline["deviance"] = float(np.average(null, weights=weight))
        return {**scores, "baseline": baseline}

    def _class_scores(self, weight: Floats) -> tuple[Scores, Scores]:
        """Those of the predictions, and those of the best constant answer."""
        size, total = len(self.labels), weight.sum()
        confusion = np.bincount(self._cells, weight, size * size).reshape(size, size)
        areas = [area for ranks, yes in self._ranks if (area := _area(ranks, yes, weight)) is not None]
        whole = (confusion == np.round(confusion)).all()
        shares = confusion.sum(axis=1) / total
        entropy = float(0 - shares @ np.log(np.maximum(shares, _LEAST)))
        brier = float(shares @ (1 - shares)) / (2 if len(self.y) == 1 else 1)
        return {
            "accuracy": float(confusion.trace() / total),
            "auc": float(np.mean(areas)) if areas else None,
            "confusion": {
                "labels": self.labels,
                "counts": confusion.astype(int if whole else float).tolist(),
            },
        }, {
            "accuracy": float(shares.max()),
            "auc": 0.5,
            "log_loss": entropy,
            "brier": brier,
            "deviance": 2 * entropy,
        }


def _poisson_deviance(y: Floats, t: Floats) -> Floats:
    y = np.maximum(y, _LEAST)
    return np.asarray(2 * (y - t + t * np.log(np.maximum(t, _LEAST) / y)))


def chance_of_yes(target: Target, predicted: Floats, actual: Floats) -> Floats:
    """An output that runs from -1 to 1 is rescaled. One with no bounds may go beyond 0 and 1."""
    is_signed = min(target.no, actual.min()) < 0 or target.cutoff == 0
    return (predicted + 1) / 2 if is_signed else predicted


def cutoff(target: Target, values: Floats) -> float:
    """Halfway between no and yes, unless the spec says otherwise."""
    return target.cutoff if target.cutoff is not None else 0.0 if min(target.no, values.min()) < 0 else 0.5


def _ranks(value: Floats) -> Ints:
    return np.unique(value, return_inverse=True)[1]


def _area(ranks: Ints, positive: Bools, weight: Floats) -> float | None:
    """Under the ROC curve: the chance that a positive row outranks a negative one; ties count for half."""
    yes, no = np.bincount(ranks, weight * positive), np.bincount(ranks, weight * ~positive)
    if not yes.any() or not no.any():
        return None
    return float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))
