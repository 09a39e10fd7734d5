"""Inputs that give the target away, such as a copy of it in other units."""

import shlex

import numpy as np

from netspec.data.dataset import Dataset
from netspec.errors import quoted
from netspec.model.model import Model
from netspec.spec.names import dotted

_FEWEST_ROWS, _MOST_ROWS = 40, 5000
_UNEXPLAINED = 0.01
_MOST_NAMED = 5


def giveaways(plain: Model, train: Dataset) -> list[str]:
    """A note on each input in whose order neighbouring rows have nearly the same target (von Neumann's ratio)."""
    fields, (target, *others) = plain.encoding.fields, plain.encoding.targets
    rows = np.flatnonzero(~np.isnan(train.targets).any(axis=0))
    if len(fields) < 2 or others or len(rows) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]  # so that ties are in no order
    labels = target.labels(train.targets)
    if labels is None:
        values = train.targets[0, rows]
        targets = np.sort(values).searchsorted(values).astype(float)
        by_chance = 2 * len(rows) * targets.var()
    else:
        targets, counts = labels[rows], np.unique(labels[rows], return_counts=True)[1]
        by_chance = len(rows) - np.square(counts).sum() / len(rows)
    notes, sample = [], train.matrix[:, rows]
    for field in fields if by_chance > _FEWEST_ROWS / 4 else ():
        cells = sample[list(field.features)]
        steps = np.diff(
            targets[np.argsort(cells[0] if len(cells) == 1 else cells.argmax(axis=0), kind="stable")]
        )
        # Even a perfect input has a step from one class, or one of its words, to the next.
        change = (
            steps @ steps if labels is None else np.count_nonzero(steps) - max(len(counts), len(cells)) + 1
        )
        if change <= _UNEXPLAINED * by_chance and len(cells) < by_chance / 4:
            drop = shlex.quote(f"{dotted(('inputs', field.name))}=false")
            notes.append(
                f"Column {quoted(field.columns[0])} alone gives {quoted(target.column)} away."
                f" If it is not known before the target is, add --force --set {drop}."
            )
    return notes[:_MOST_NAMED]
