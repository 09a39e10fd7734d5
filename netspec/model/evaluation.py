"""Scores with their intervals and by subgroup; calibration; and the cutoff that costs least."""

from collections.abc import Mapping

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset, find_clusters
from netspec.data.targets import Target
from netspec.errors import DataError, NetspecError, Place, Problem, quoted
from netspec.model import rows as spec_rows
from netspec.model.metrics import Answers, Scores, is_scored
from netspec.model.model import Model
from netspec.model.score_intervals import score_intervals, wilson
from netspec.spec.columns import EMPTY_WORD

MOST_SUBGROUPS = 50

_FEW_NUMBERS = 12
_MOST_BINS, _ROWS_IN_A_BIN = 10, 20
_WITH_INTERVALS = ("test", "all")


def with_groups(model: Model, data: Dataset) -> Dataset:
    """A whole table other than the spec's own, with its copies marked, and its groups if it has that column."""
    group = model.spec.data.group
    group = group if group and data.table.find(group) else None
    return (
        find_clusters([data], model.encoding, [model.encoding.input_columns], group)[0] if len(data) else data
    )


def evaluate(
    model: Model, splits: Mapping[str, Dataset], by: str | None = None, *, intervals: bool = False
) -> dict[str, dict[str, Scores]]:
    """Split to output to scores. Rows that training has used get no intervals."""
    found = {}
    for split, data in splits.items():
        wanted = intervals and split in _WITH_INTERVALS
        found[split] = _scores(model, data, intervals=wanted)
        if by is not None:
            codes, words = subgroups(data, by)
            parts = {
                words[at]: _scores(model, data.take(codes == at), intervals=wanted) for at in np.unique(codes)
            }
            for name, scores in found[split].items():
                scores["by"] = {word: part[name] for word, part in parts.items()}
    return found


def _scores(model: Model, data: Dataset, *, intervals: bool) -> dict[str, Scores]:
    scores = model.scores(data)
    if intervals:
        add_intervals(scores, model, data)
    return scores


def add_intervals(scores: Mapping[str, Scores], model: Model, data: Dataset) -> None:
    """To each output's `scores` on these rows, under "intervals"."""
    data = spec_rows.usable(model.encoding, data)
    predicted = model.run_outputs(data.matrix)
    for target in model.encoding.targets:
        rows = is_scored(target, data.targets, data.weight)
        answers = Answers(target, predicted, data.targets, rows)
        scores[target.name]["intervals"] = score_intervals(answers, data.take(rows))


def subgroups(data: Dataset, column: str) -> tuple[Ints, list[str]]:
    """Each row's place among the words of a column, or among the quarters of a column of many numbers."""
    table = data.table
    table.require([column])
    codes, words = table.words(column)
    try:
        numbers = table.numbers([column])[0]
    except DataError:
        order = sorted(range(len(words)), key=lambda at: words[at].casefold())
    else:
        if len(words) > _FEW_NUMBERS:
            codes, words = _quarters(numbers)
        order = sorted(range(len(words)), key=lambda at: numbers[np.argmax(codes == at)])
    if len(words) > MOST_SUBGROUPS:
        message = f"column {quoted(column)} has {len(words):,} different words, too many for subgroups"
        raise DataError(
            Problem(message, f"name one with at most {MOST_SUBGROUPS}", place=Place(table.origin))
        )
    places = np.append(np.argsort(order), len(words)).astype(int)
    return places[codes[data.rows]], [*(words[at] for at in order), EMPTY_WORD]


def _quarters(numbers: Floats) -> tuple[Ints, list[str]]:
    known = ~np.isnan(numbers)
    cuts = np.unique(np.quantile(numbers[known], [0.25, 0.5, 0.75, 1], method="inverted_cdf"))
    codes = np.where(known, cuts.searchsorted(numbers), -1)
    return codes, [f"{numbers[codes == at].min():.10g} to {cut:.10g}" for at, cut in enumerate(cuts)]


def reliability(is_yes: Bools, chance: Floats, weight: Floats) -> list[Floats]:
    """The mean chance, the share of yes, and the ends of its 95% interval, in bins of about equal weight."""
    chance, count = chance.clip(0, 1), int(np.clip(len(chance) // _ROWS_IN_A_BIN, 2, _MOST_BINS))
    cuts = np.quantile(chance, np.arange(1, count) / count, method="inverted_cdf", weights=weight)
    bins = np.unique(cuts.searchsorted(chance), return_inverse=True)[1]
    total, predicted, yes, squares = (
        np.bincount(bins, weight * each) for each in (1, chance, is_yes, weight)
    )
    return [predicted / total, yes / total, *wilson(yes / total, total**2 / squares, 1.96)]


def cheapest_cutoff(
    model: Model, target: Target, train: Dataset, false_positive: float, false_negative: float
) -> float:
    """The cutoff at which the two kinds of mistake cost least on these rows."""
    if not all(0 < cost < np.inf for cost in (false_positive, false_negative)):
        raise NetspecError(Problem("the cost of each mistake must be a number above 0", "such as 1 and 5"))
    if target.classes or target.labels(train.targets) is None:
        message = f"output {quoted(target.name)} does not answer yes or no, so it has no cutoff"
        raise NetspecError(Problem(message, "leave the costs out"))
    train = spec_rows.usable(model.encoding, train)
    predicted = model.run_outputs(train.matrix)[target.rows[0]]
    rows = is_scored(target, train.targets, train.weight) & np.isfinite(predicted)
    is_yes, weight = train.targets[target.rows[0], rows] == 1, train.weight[rows]
    if is_yes.all() or not is_yes.any():
        message = f"the training rows do not hold both answers for {quoted(target.name)}"
        raise DataError(Problem(message, "a cutoff needs both", place=Place(train.table.origin)))
    values, rank = np.unique(predicted[rows], return_inverse=True)
    # What changes as each value in turn falls below the cutoff.
    changes = np.bincount(rank, weight * np.where(is_yes, false_negative, -false_positive))
    first = int(np.append(0, changes.cumsum()).argmin())
    ends = np.concatenate([[values[0] - 1], values, [values[-1] + 1]])
    calibrated = false_positive / (false_positive + false_negative)
    return _short_number(ends[first], ends[first + 1], calibrated)


def _short_number(above: float, up_to: float, preferred: float) -> float:
    """A number in the gap that is easy to write: the preferred one if it can be, else near the middle."""
    aim = preferred if above < preferred <= up_to else above / 2 + up_to / 2
    short = (float(f"{aim:.{digits}g}") for digits in range(2, 18))
    return next((number for number in short if above < number <= up_to), float(up_to))
