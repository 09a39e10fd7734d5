"""Where an output goes wrong: its mistakes, its calibration, and patterns in its errors."""

from collections.abc import Iterator

import numpy as np

from netspec.analysis import plots
from netspec.analysis.explaining.residuals import LEVEL
from netspec.analysis.outcomes import outcome_of
from netspec.analysis.reporting.findings import MOST_OUTPUTS, Findings, rows_of
from netspec.analysis.reporting.page import Markup, cell, percent, side_by_side, table, tag, terms
from netspec.data.targets import Target

_MOST_CONFUSED = 6  # classes that each get a column
_MISSES = (
    "A residual is the truth less the estimate. Each dot is a row, and the bars at the side count the dots. The line"
    " joins their averages. If it leaves the shaded band, which is what luck alone gives, the model is off there."
)


def answers(found: Findings) -> Iterator[Markup]:
    for target in found.scored[:MOST_OUTPUTS]:
        yield from found.heading(target)
        if "confusion" in found.metrics[found.split][target.name]:
            yield from _mistakes(found, target)
            yield side_by_side(_class_plots(found, target))
        else:
            yield side_by_side(_number_plots(found, target))
        yield from _patterns(found, target)


def _mistakes(found: Findings, target: Target) -> Iterator[Markup]:
    counts = found.metrics[found.split][target.name]["confusion"]["counts"]
    words, grid, cutoff = found.answers(target), np.array(counts), outcome_of(found.net, target.name).cutoff
    rule = "It gives the answer that has the highest chance." * bool(target.classes)
    if cutoff is not None:
        least = (
            f"its chance is {100 * cutoff:.4g}%"
            if target.activation == "sigmoid"
            else f"its score is {cutoff:.4g}"
        )
        rule = f"It says “{words[1]}” when {least} or more."
    yield tag("p", f"What the model said on the {rows_of(found.split)}, beside the truth. {rule}")
    if len(words) <= _MOST_CONFUSED:
        body = [[word, *row] for word, row in zip(words, counts, strict=True)]
        yield table(["Truth", *(f"Said {word}" for word in words)], body)
    with np.errstate(all="ignore"):
        recall, precision = (grid.diagonal() / grid.sum(axis=side) for side in (1, 0))
    wrong = grid * (1 - np.eye(len(grid)))
    body = [
        [
            word,
            cell(percent(recall[k])),
            cell(percent(precision[k])),
            words[wrong[k].argmax()] if len(words) > _MOST_CONFUSED and wrong[k].any() else None,
        ]
        for k, word in enumerate(words)
    ]
    yield table(["Answer", "Recall", "Precision", "Most often mistaken for"], body)
    yield terms(
        {
            "Recall": "of the rows that truly have this answer, the share that the model finds",
            "Precision": "of the rows for which it gives this answer, the share where it is right",
        }
    )


def _class_plots(found: Findings, target: Target) -> Iterator[Markup]:
    if len(target.classes) > 2 * _MOST_CONFUSED:
        return  # So many lines could not be told apart.
    if target.classes:
        yes, lines = (
            "an answer",
            f"Each line is one answer (“yes”) against the rest, on the {rows_of(found.split)}.",
        )
    else:
        yes = f"“{found.answers(target)[1]}”"
        lines = f"Here yes is {yes}." + " Go by the test line." * (found.split == "test")
    captions = {
        plots.calibration: (
            "Can its chances be taken at their word?",
            f"Rows are grouped by the chance that the model gave to {yes}. Each dot shows how often that came true,"
            " with a bar for the likely range. Dots near the dashed line mean that it is well calibrated.",
        ),
        plots.precision_recall: (
            "What does it cost to find more?",
            "Saying yes at a lower chance finds more of the yes rows (to the right), but more of those answers are"
            " wrong (down). Higher is better. Average precision is a line's average height, and the dotted"
            " line is blind guessing.",
        ),
        plots.roc: (
            "How well does it tell the rows apart?",
            "This ROC curve shows the share of yes rows that are found (up) against the share of other rows that"
            " raise a false alarm (across). The dashed line is a coin toss, and the AUC is the area under a line.",
        ),
    }
    for make, (title, caption) in captions.items():
        yield found.figure(
            title, f"{caption} {lines}", make, found.net, rows=found.plotted, output=target.name
        )


def _number_plots(found: Findings, target: Target) -> Iterator[Markup]:
    options = {"rows": found.plotted, "output": target.name}
    caption = "Each dot is a row. On the dashed line the estimate is exact; above it, too high; and below it, too low."
    yield found.figure("Estimates against the truth.", caption, plots.predicted, found.net, **options)
    yield found.figure("Is it off for high or low estimates?", _MISSES, plots.residuals, found.net, **options)
    for pattern in found.seen.residuals[target.name].flagged[:1] if found.seen else ():
        title = f"Is it off for some values of {found.label(pattern.input)}?"
        yield found.figure(title, _MISSES, plots.residuals, found.net, pattern.input, **options)


def _patterns(found: Findings, target: Target) -> Iterator[Markup]:
    if not found.seen or not (residuals := found.seen.residuals[target.name]).patterns:
        return
    errors = f"On the {rows_of(next(iter(found.splits)))}, its errors"
    if not residuals.flagged:
        yield tag("p", f"{errors} show no pattern along any input.")
        return
    yield tag(
        "p",
        f"{errors} still go with these inputs, so it may have missed something about them. Luck alone would put one"
        f" input in {1 / LEVEL:.0f} on this list.",
    )
    body = [[found.label(p.input), percent(p.explained), f"{p.p:.2g}"] for p in residuals.flagged]
    yield table(["Input", "Share of the errors", "p"], body, most=8)
    yield terms(
        {
            "Share of the errors": "how much of their variation goes with this input",
            "p": "how often luck alone would give so clear a pattern, where 0.01 is once in 100",
        }
    )
