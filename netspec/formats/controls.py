"""The sliders and drop-downs by which a case is chosen, on the offline page and in the designer."""

import math
from typing import NamedTuple

import numpy as np

from netspec.analysis import domain
from netspec.arrays import Floats
from netspec.model.model import Model
from netspec.model.ranges import trained_on_whole_numbers, trained_ranges
from netspec.sparse import Matrix, sparse_features


class Control(NamedTuple):
    """How one value of a case is chosen: among `words`, or else from `low` to `high`."""

    name: str
    start: float | str
    words: tuple[str, ...] = ()
    ordered: bool = True
    low: float = 0
    high: float = 1
    step: float = 1

    def held(self, value: float | str | None) -> float | str:
        """The value, if it is one of this control's kind; else where the control starts."""
        fits = value in self.words if self.words else isinstance(value, int | float)
        return value if fits and value is not None else self.start


def typical(model: Model) -> tuple[Floats, Floats]:
    """[input]: a center and a spread: of the training rows, else of its words or `range`, else 0 and 1."""
    (low, high), (mean, deviation) = domain.ranges(model), model.statistics
    center = np.where(np.isnan(mean), low / 2 + high / 2, np.fmin(np.fmax(mean, low), high))
    spread = np.where(deviation > 0, deviation, high / 4 - low / 4)
    center = np.nan_to_num(center)
    return center, np.where(spread > 0, spread, np.where(center, np.abs(center), 1.0))


def controls(model: Model, seen: Matrix | None) -> list[Control]:
    """They span an input's `range`, else the rows `seen`, else its trained range.

    Failing those, they span its mean ± 2 deviations, or 0 to 1.
    They start at a middling row's values, and the commonest category.
    """
    (low, high), (mean, deviation) = domain.ranges(model, seen), model.statistics
    for ends in (trained_ranges(model), np.array([mean - 2 * deviation, mean + 2 * deviation])):
        low, high = np.where(np.isnan(low), ends, [low, high])
    middle, whole = mean.copy(), trained_on_whole_numbers(model)
    if seen is not None:
        cells = seen[dense := np.flatnonzero(~sparse_features(seen))]
        middle[dense] = np.quantile(cells, 0.5, axis=1, method="lower")
        whole[dense] = (cells == cells.round()).all(axis=1)
    is_switch = (trained_ranges(model).T == [0, 1]).all(axis=1)
    found = []
    for field in model.encoding.fields:
        if field.words:
            words, usual = field.words, (len(field.words) - 1) // 2
            if seen is not None and not field.numbers:
                usual = int(field.totals(seen, np.ones(seen.shape[1])).argmax())
            found.append(Control(field.name, words[usual], words, bool(field.numbers)))
            continue
        for at in field.features:
            first, last = (0.0, 1.0) if np.isnan(low[at]) else (float(low[at]), float(high[at]))
            last = last if last > first else first + max(1.0, abs(first))
            digits = 2 - math.floor(math.log10(last / 2 - first / 2) + math.log10(2) + 1e-9)
            digits = min(digits, 0) if whole[at] and (last - first > 1 or is_switch[at]) else digits
            step = 10.0**-digits
            first, last = (
                round(end(x / step) * step, digits) for end, x in ((math.floor, first), (math.ceil, last))
            )
            start = first / 2 + last / 2 if np.isnan(middle[at]) else min(max(float(middle[at]), first), last)
            found.append(
                Control(model.graph.names[at], round(start, digits), low=first, high=last, step=step)
            )
    return found
