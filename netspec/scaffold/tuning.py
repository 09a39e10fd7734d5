"""A quick choice of decay for a starter spec. The best value differs a thousandfold between tables."""

import numpy as np

from netspec.arrays import Floats
from netspec.data.split import FOLDS, Splits, folds, hold_out
from netspec.network import Network
from netspec.training.fit import fit

_DECAYS = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
_FOLDS = 3
_EPOCHS = 200
_ROWS = range(30, 1501)
_MOST_WORK = 4e6  # edge-rows in one sweep


def choose_decay(net: Network) -> float | None:
    """By cross-validation within the training rows; None if they are too few, or the search would be slow."""
    rows, targets = net.split().train, net.encoding.targets
    rows, _ = hold_out(rows, targets, max(0, 1 - _ROWS[-1] / max(len(rows), 1)), 0, FOLDS)
    if len(rows) < _ROWS[0] or len(rows) * net.graph.plan.edges > _MOST_WORK:
        return None
    splits = [
        Splits(rows.take(n > 0), rows.take([]), rows.take(held))
        for n, held in folds(rows, targets, _FOLDS, 0)
    ]
    if not all(len(split.train) and len(split.test) for split in splits):
        return None

    def errors(decay: float) -> Floats:
        fits = [fit(net, split, {"decay": decay, "restarts": 1, "epochs": _EPOCHS}) for split in splits]
        return np.array([each.metrics["test"][targets[0].name].get("mse", np.nan) for each in fits])

    best, least = _DECAYS[0], errors(_DECAYS[0])
    for decay in _DECAYS[1:]:
        found = errors(decay)
        # A weaker decay must win by more than the folds disagree. Strong decays can all give the same
        # constant answer, so only a clear loss ends the search.
        if (least - found).mean() > (least - found).std(ddof=1) / np.sqrt(_FOLDS):
            best, least = decay, found
        elif found.mean() > 1.03 * least.mean():
            break
    return best
