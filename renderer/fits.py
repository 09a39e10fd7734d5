"""Plots of how well predictions fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from renderer import marks
from renderer.errors import RenderError, require_some
from renderer.figures import Floats, Plot, extent, floats, legend, new_plot, paired, words


def predicted_against_actual(
    sets: Mapping[str, tuple[ArrayLike, ArrayLike]], *, name: str = "", title: str = "", theme: str = "light"
) -> Plot:
    """Plot predictions against the actual values.

    Parameters
    ----------
    sets
        A label, such as "test", to `(actual, predicted)`.
    name
        The quantity predicted.
    title
        Shown above the plot.
    theme
        "light" or "dark".

    Returns
    -------
    Plot

    Examples
    --------
    >>> from renderer import plots
    >>> plot = plots.predicted_against_actual({"test": ([1, 2], [1.1, 1.8])})
    """
    require_some("sets of predictions", sets)
    pairs = {label: paired(f'set "{label}"', *pair) for label, pair in sets.items()}
    low, high = extent(*(values for pair in pairs.values() for values in pair))
    limits = low - (high - low) / 25, high + (high - low) / 25
    with new_plot(theme, title, (4.6, 4.9)) as plot:
        axes = plot.figure.add_subplot(xlim=limits, ylim=limits, aspect="equal")
        axes.set(xlabel=words(f"actual {name}".strip()), ylabel=words(f"predicted {name}".strip()))
        axes.plot(limits, limits, color=plot.theme.muted, linewidth=0.9, linestyle="--")
        entries = [
            (marks.points(axes, *pair, marks.look(plot.theme, index)["color"]), label)
            for index, (label, pair) in enumerate(pairs.items())
        ]
        legend(plot, [entry for entry in entries if entry[1]])
    return plot


def residuals(
    x: ArrayLike,
    errors: ArrayLike,
    *,
    trend: tuple[ArrayLike, ArrayLike] | None = None,
    band: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
    band_label: str = "",
    xlabel: str = "",
    xlevels: Mapping[str, float] | None = None,
    ylabel: str = "residual",
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot residuals against an input, with their histogram beside them.

    Parameters
    ----------
    x
        The input in each row.
    errors
        The residual in each row.
    trend
        `(x, y)` of a line of means.
    band
        `(x, low, high)` of an area to shade.
    band_label
        Its entry in the legend.
    xlabel
        The label of the x axis.
    xlevels
        Words to positions, for the ticks of the x axis.
    ylabel
        The label of the y axis.
    title
        Shown above the plot.
    theme
        "light" or "dark".

    Returns
    -------
    Plot

    Examples
    --------
    >>> from renderer import plots
    >>> plot = plots.residuals([1, 2, 3], [0.1, -0.2, 0.1])
    """
    x, errors = paired("residuals", x, errors)
    with new_plot(theme, title, (6.6, 3.8)) as plot:
        axes, side = plot.figure.subplots(1, 2, sharey=True, width_ratios=(5, 1))
        axes.set(xlabel=words(xlabel), ylabel=words(ylabel))
        entries: list[tuple[object, object]] = []
        if xlevels:
            axes.set_xticks(list(xlevels.values()), [words(level, 12) for level in xlevels])
        if trend is not None:
            means = marks.line(
                axes, *paired("the trend", *trend), color=plot.theme.negative, marker="o", ms=4, zorder=3
            )
            entries.append((means, "mean"))
        if band is not None:
            along, low = paired("the band", band[0], band[1])
            high, order = floats("the band", band[2], len(along)), np.argsort(along)
            shaded = marks.band(axes, along[order], low[order], high[order], plot.theme.negative)
            entries += [(shaded, band_label)] if band_label else []
        legend(plot, entries)
        marks.points(axes, x, errors, plot.theme.positive)
        known = errors[~np.isnan(errors)]
        counts, edges = np.histogram(known, int(np.clip(np.sqrt(len(known)), 5, 50)), extent(known))
        side.stairs(counts, edges, orientation="horizontal", fill=True, color=plot.theme.positive, alpha=0.6)
        side.set(xlabel="rows")
        side.locator_params("x", nbins=2, integer=True)
        side.tick_params("y", length=0)
        for panel in (axes, side):
            panel.axhline(0, color=plot.theme.muted, linewidth=0.9)
    return plot


def confusion(counts: ArrayLike, classes: Sequence[str], *, title: str = "", theme: str = "light") -> Plot:
    """Plot a confusion matrix. Cells are shaded by their share of the row, so that rare classes show.

    Parameters
    ----------
    counts
        [actual, predicted].
    classes
        Their names.
    title
        Shown above the plot.
    theme
        "light" or "dark".

    Returns
    -------
    Plot

    Examples
    --------
    >>> from renderer import plots
    >>> plot = plots.confusion([[8, 2], [1, 9]], ["no", "yes"])
    """
    require_some("classes", classes)
    table = floats("the confusion matrix", counts, len(classes), len(classes))
    totals = table.sum(axis=1, keepdims=True)
    shares = table / np.where(totals > 0, totals, 1)

    def write(row: int, column: int) -> str:
        amount = f"{table[row, column]:,.1f}".removesuffix(".0")
        return f"{amount}\n{shares[row, column]:.0%}" if table[row, column] and len(classes) <= 8 else amount

    side = min(2.6 + 0.4 * len(classes), 8) + 0.06 * max(len(words(name)) for name in classes)
    with new_plot(theme, title, (side + 0.9, side)) as plot:
        axes = plot.figure.add_subplot(xlabel="predicted", ylabel="actual")
        image = marks.table(axes, 100 * shares, (classes, classes), write, plot.theme, (0, 100))
        plot.figure.colorbar(image, label="% of the actual class", aspect=28).ax.spines[:].set_visible(False)
    return plot


def roc(sets: Mapping[str, Sequence[Any]], *, title: str = "", theme: str = "light") -> Plot:
    """Plot ROC curves. The legend gives each curve's area.

    Parameters
    ----------
    sets
        Label to `(truth, score)` or `(truth, score, weight)`. A truth is 0 or 1.
    title
        Shown above the plot.
    theme
        "light" or "dark".

    Returns
    -------
    Plot

    Examples
    --------
    >>> from renderer import plots
    >>> plot = plots.roc({"test": ([0, 0, 1], [0.1, 0.6, 0.8])})
    """
    require_some("sets of scores", sets)
    with new_plot(theme, title, (4.6, 4.9)) as plot:
        axes = plot.figure.add_subplot(xlabel="false positive rate", ylabel="true positive rate", aspect=1)
        axes.plot([0, 1], [0, 1], color=plot.theme.muted, linewidth=0.9, linestyle="--")
        axes.margins(0.02)
        entries = []
        for index, (label, columns) in enumerate(sets.items()):
            false, true = (side / side[-1] for side in _called_yes(label, columns))
            curve = marks.line(axes, false, true, **marks.look(plot.theme, index))
            entries.append((curve, f"{label} (AUC {np.trapezoid(true, false):.3f})".strip()))
        legend(plot, entries)
    return plot


def precision_recall(sets: Mapping[str, Sequence[Any]], *, title: str = "", theme: str = "light") -> Plot:
    """Plot precision against recall. The legend gives each average precision, and a dotted line that of chance.

    Parameters
    ----------
    sets
        Label to `(truth, score)` or `(truth, score, weight)`. A truth is 0 or 1.
    title
        Shown above the plot.
    theme
        "light" or "dark".

    Returns
    -------
    Plot

    Examples
    --------
    >>> from renderer import plots
    >>> plot = plots.precision_recall({"test": ([0, 0, 1], [0.1, 0.6, 0.8])})
    """
    require_some("sets of scores", sets)
    with new_plot(theme, title, (4.6, 4.9)) as plot:
        axes = plot.figure.add_subplot(aspect=1, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.set(
            xlabel="recall: share of yes rows that are found",
            ylabel="precision: share of yes answers that are right",
        )
        entries = []
        for index, (label, columns) in enumerate(sets.items()):
            false, true = _called_yes(label, columns)
            recall, precision, look = (
                true / true[-1],
                true[1:] / (true + false)[1:],
                marks.look(plot.theme, index),
            )
            curve = marks.line(axes, recall, np.r_[precision[0], precision], drawstyle="steps-pre", **look)
            chance = axes.axhline(precision[-1], color=look["color"], linewidth=0.9, linestyle=":")
            entries.append((curve, f"{label} (average precision {np.diff(recall) @ precision:.3f})".strip()))
        legend(plot, [*entries, (chance, "chance")])
    return plot


def _called_yes(label: str, columns: Sequence[Any]) -> tuple[Floats, Floats]:
    """False and true positives as the cutoff falls. Equal scores pass it together."""
    truth, score, *weights = floats(f'set "{label}"', columns, None, None)
    weight = weights[0] if weights else np.ones(len(truth))
    known = ~np.isnan(truth + score) & (weight > 0)
    if not np.array_equal(np.unique(truth[known]), [0, 1]):
        raise RenderError(f'set "{label}" has no curve: give rows of both classes, marked 0 and 1')
    _, step = np.unique(-score[known], return_inverse=True)
    false, true = (np.r_[0, np.bincount(step, (weight * (truth == side))[known]).cumsum()] for side in (0, 1))
    return false, true


def calibration(sets: Mapping[str, Sequence[ArrayLike]], *, title: str = "", theme: str = "light") -> Plot:
    """Plot how often the answer is yes against its predicted probability, in bins of rows.

    Parameters
    ----------
    sets
        Label to `(predicted, observed, low, high)`, each with an entry for each bin.
    title
        Shown above the plot.
    theme
        "light" or "dark".

    Returns
    -------
    Plot

    Examples
    --------
    >>> from renderer import plots
    >>> plot = plots.calibration({"test": ([0.1, 0.8], [0.2, 0.7], [0.1, 0.6], [0.3, 0.8])})
    """
    require_some("sets of bins", sets)
    bins = {label: floats(f'set "{label}"', columns, 4, None) for label, columns in sets.items()}
    top = min(1.1 * extent(*bins.values())[1], 1)  # a rare class has all its bins in a corner
    with new_plot(theme, title, (4.6, 4.9)) as plot:
        limits = (-0.02 * top, 1.02 * top)
        axes = plot.figure.add_subplot(aspect=1, xlim=limits, ylim=limits)
        axes.set(xlabel="predicted probability", ylabel="observed share, with its 95% interval")
        (ideal,) = axes.plot([0, top], [0, top], color=plot.theme.muted, linewidth=0.9, linestyle="--")
        entries = []
        for index, (label, (predicted, observed, low, high)) in enumerate(bins.items()):
            look = marks.look(plot.theme, index)
            axes.vlines(predicted, low, high, look["color"], linewidth=1, alpha=0.6)
            entries.append((marks.line(axes, predicted, observed, marker="o", ms=4, lw=1.2, **look), label))
        legend(plot, [*entries, (ideal, "perfectly calibrated")])
    return plot
