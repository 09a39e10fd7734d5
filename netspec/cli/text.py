"""Numbers, tables and metrics as plain text."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netspec.analysis.experiments.scoring import Record

_MOST_CLASSES = 12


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


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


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


def metrics(splits: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> Iterator[str]:
    """A table for each output, and the confusion matrix of its last split."""
    for name in next(iter(splits.values()), ()):
        scored = {split: scores[name] for split, scores in splits.items() if scores[name]["rows"]}
        if not scored:
            yield from ("", f"{name}: no row has a label")
            continue
        if unlabelled := sum(scores[name].get("unlabelled", 0) for scores in splits.values()):
            yield from ("", f"{name}: left out {count(unlabelled, 'row')} with no label")
        if all("accuracy" in scores for scores in scored.values()):
            head = ["accuracy", "(majority)", "AUC", "RMSE"]
            body = [
                [f"{s['accuracy']:.1%}", f"{s['baseline']['accuracy']:.1%}", s["auc"], s["rmse"]]
                for s in scored.values()
            ]
        else:
            head = ["RMSE", "(of the mean)", "MSE", "R²"]
            body = [[s["rmse"], s["baseline"]["rmse"], s["mse"], s["r2"]] for s in scored.values()]
        rows = [[split, s["rows"], *cells] for (split, s), cells in zip(scored.items(), body, strict=True)]
        yield from ("", *table([[name, "rows", *head], *rows]))
        split, last = list(scored.items())[-1]
        if head[0] == "accuracy" and len(labels := last["confusion"]["labels"]) <= _MOST_CLASSES:
            rows = [
                [f"is {label}", *row] for label, row in zip(labels, last["confusion"]["counts"], strict=True)
            ]
            yield from ("", *table([[f"{split} rows", *(f"called {label}" for label in labels)], *rows]))
