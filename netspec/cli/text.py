"""Numbers, tables and metrics as plain text."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from netspec.errors import count as count

if TYPE_CHECKING:
    from netspec.analysis.experiments.scoring import Record
    from netspec.data.targets import Target

_MOST_CLASSES = 12
# Headings, and the metrics under them.
_OF_CLASSES = {"accuracy": "accuracy", "(majority)": "baseline accuracy", "AUC": "auc", "RMSE": "rmse"}
_OF_CLASSES |= {"log loss": "log_loss", "Brier": "brier"}
_OF_NUMBERS = {"RMSE": "rmse", "(guessing the mean)": "baseline rmse", "MSE": "mse", "R²": "r2"}
_OF_NUMBERS |= {"MAE": "mae", "r": "r"}
_OF_COUNTS = {"deviance": "deviance", "(guessing the mean rate)": "baseline deviance"}
_OF_COUNTS |= {"RMSE": "rmse", "R²": "r2", "MAE": "mae", "r": "r"}


def number(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def score(value: float, metric: str, sign: str = "") -> str:
    if value != value:
        return "-"
    if metric == "accuracy":
        return f"{value:{sign}.1%}"
    return f"{value:+.3g}" if sign else number(value)


def next_step(*words: object) -> str:
    return f"Next: netspec {shlex.join(map(str, words))}"


def table(rows: Sequence[Sequence[Any]], left: int = 1) -> Iterator[str]:
    """The first `left` columns are aligned left, the others right."""
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            c.ljust(w) if at < left else c.rjust(w) for at, (c, w) in enumerate(zip(row, widths, strict=True))
        )
        yield "  ".join(padded).rstrip()


def top_rows(
    head: Sequence[str],
    rows: Sequence[Sequence[Any]],
    top: int = 30,
    left: int = 1,
    remarks: Sequence[str] = (),
) -> Iterator[str]:
    """A table of the first rows only. `remarks` are words to stand after the head and after each row."""
    lines = list(table([head, *rows[:top]], left))
    width = max(map(len, lines))
    for line, remark in zip(lines, remarks or [""] * len(lines), strict=False):
        yield f"{line:{width}}  {remark}".rstrip()
    if len(rows) > top:
        yield f"... and {len(rows) - top:,} more"


def fold_scores(record: "Record", metric: str) -> list[Any]:
    return [score(record.mean(metric), metric), score(record.spread(metric), metric), record.parameters]


def fold_problems(record: "Record") -> str:
    return ", ".join(f"{kind} ({folds})" for kind, folds in record.problems.items())


def metrics(
    splits: Mapping[str, Mapping[str, Mapping[str, Any]]],
    targets: Sequence["Target"],
    by: str | None = None,
) -> Iterator[str]:
    """A table for each output; and of its last split, the confusion matrix and the subgroups of column `by`."""
    for name in next(iter(splits.values()), ()):
        scored = {split: scores[name] for split, scores in splits.items() if scores[name]["rows"]}
        if not scored:
            yield from ("", f"{name}: no row has a label")
            continue
        if unlabelled := sum(scores[name].get("unlabelled", 0) for scores in splits.values()):
            yield from ("", f"{name}: left out {count(unlabelled, 'row')} with no label")
        has_classes = all("accuracy" in scores for scores in scored.values())
        columns = _OF_CLASSES if has_classes else _OF_NUMBERS
        if any(target.name == name and target.loss == "poisson" for target in targets):
            columns = _OF_COUNTS
        yield from ("", *_scores(name, scored, columns))
        split, last = list(scored.items())[-1]
        if has_classes and len(labels := last["confusion"]["labels"]) <= _MOST_CLASSES:
            rows = [
                [f"is {label}", *row] for label, row in zip(labels, last["confusion"]["counts"], strict=True)
            ]
            yield from ("", *table([[f"{split} rows", *(f"called {label}" for label in labels)], *rows]))
        if by is not None:
            groups = {word: scores for word, scores in last["by"].items() if scores["rows"]}
            yield from ("", *_scores(f"{split} rows by {by}", groups, columns))


def _scores(title: str, parts: Mapping[str, Mapping[str, Any]], columns: Mapping[str, str]) -> Iterator[str]:
    """A row for each part, and one under it for the ends of its intervals."""
    rows = [[title, "rows", *columns]]
    for label, scores in parts.items():
        known = {**scores, **{f"baseline {key}": value for key, value in scores["baseline"].items()}}
        rows.append([label, scores["rows"], *(_cell(known.get(key), key) for key in columns.values())])
        if any((intervals := scores.get("intervals", {})).values()):
            rows.append(["  95% from", "", *(_end(intervals, key, 0) for key in columns.values())])
            rows.append(["        to", "", *(_end(intervals, key, 1) for key in columns.values())])
    return table(rows)


def _cell(value: float | None, key: str) -> str:
    return "-" if value is None else score(value, key.removeprefix("baseline "))


def _end(intervals: Mapping[str, Any], key: str, end: int) -> str:
    return _cell(intervals[key] and intervals[key][end], key) if key in intervals else ""
