"""Scores, and their spread over repeats, across the settings of one key or two."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from renderer import marks
from renderer.errors import require_choice, require_some
from renderer.figures import Floats, Plot, extent, floats, legend, logarithmic, name_ticks, new_plot, words
from renderer.text import number


def scores(
    settings: Sequence[object],
    means: ArrayLike,
    spreads: ArrayLike | None = None,
    *,
    key: str = "",
    metric: str = "",
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot a score for each value of a setting: a line over numbers, or dots over anything else.

    Parameters
    ----------
    settings
        The values tried.
    means
        Their scores.
    spreads
        The standard deviations of the scores.
    key
        The name of the setting.
    metric
        The name of the score.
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
    >>> plot = plots.scores([0.1, 1], [0.9, 0.8], key="decay")
    """
    middle, spread = _checked(means, spreads, settings)
    with new_plot(theme, title) as plot:
        axes = plot.figure.add_subplot(xlabel=words(key), ylabel=words(metric))
        _lines(plot, axes, settings, middle[None], spread[None])
    return plot


def score_grid(
    rows: Sequence[object],
    columns: Sequence[object],
    means: ArrayLike,
    spreads: ArrayLike | None = None,
    *,
    keys: tuple[str, str] = ("", ""),
    metric: str = "",
    style: str = "map",
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot the scores of a grid search over two settings.

    Parameters
    ----------
    rows
        The first setting's values.
    columns
        The second setting's values.
    means
        The scores, [row, column].
    spreads
        Their standard deviations.
    keys
        The names of the two settings.
    metric
        The name of the score.
    style
        "map" for a heat map, or "lines" for a line for each row.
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
    >>> plot = plots.score_grid([2, 4], [0.1, 1], [[0.8, 0.7], [0.9, 0.8]], keys=("size", "decay"))
    """
    require_choice("score grid style", style, ("map", "lines"))
    middle, spread = _checked(means, spreads, rows, columns)

    def write(*cell: int) -> str:
        doubt = f"\n± {number(spread[cell], 2)}" if spread[cell] > 0 else ""
        return "–" if np.isnan(middle[cell]) else number(middle[cell]) + doubt

    size = (min(max(6, 2 + 0.6 * len(columns)), 12), min(max(3.8, 1.2 + 0.4 * len(rows)), 9))
    with new_plot(theme, title, size) as plot:
        axes = plot.figure.add_subplot(
            xlabel=words(keys[1]), ylabel=words(keys[0] if style == "map" else metric)
        )
        if style == "map":
            image = marks.table(axes, middle, (rows, columns), write, plot.theme, extent(middle))
            plot.figure.colorbar(image, label=words(metric), aspect=28).ax.spines[:].set_visible(False)
        else:
            labels = [f"{keys[0]} = " * bool(keys[0]) + words(row) for row in rows]
            legend(plot, list(zip(_lines(plot, axes, columns, middle, spread), labels, strict=True)))
    return plot


def _checked(
    means: ArrayLike, spreads: ArrayLike | None, *settings: Sequence[object]
) -> tuple[Floats, Floats]:
    for values in settings:
        require_some("settings", values)
    middle = floats("the scores", means, *map(len, settings))
    if spreads is None:
        return middle, np.zeros_like(middle)
    return middle, abs(floats("the spreads", spreads, *middle.shape))


def _lines(
    plot: Plot, axes: Axes, settings: Sequence[object], means: Floats, spreads: Floats
) -> list[object]:
    numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in settings)
    x = np.array(settings if numeric else range(len(settings)), dtype=float)
    order = np.argsort(x)
    drawn: list[object] = []
    for index, (mean, spread) in enumerate(zip(means[:, order], spreads[:, order], strict=True)):
        look = marks.look(plot.theme, index)
        if numeric and len(x) > 1:
            marks.band(axes, x[order], mean - spread, mean + spread, look["color"])
            drawn.append(marks.line(axes, x[order], mean, marker="o", markersize=4.5, **look))
        else:
            dodge = 0.5 * ((index + 0.5) / len(means) - 0.5)
            drawn.append(axes.errorbar(x + dodge, mean, spread, fmt="o", color=look["color"], elinewidth=1.2))
    if not numeric:
        name_ticks(axes.xaxis, settings)
        axes.set_xlim(-0.5, len(settings) - 0.5)
        axes.grid(False, axis="x")
        return drawn
    positive, steps = x[x > 0], np.diff(x[order])
    if (
        len(positive) > 2
        and x.min() >= 0
        and positive.max() >= 20 * positive.min()
        and steps.max() > 3 * steps.min()
    ):
        if x.min() > 0:
            logarithmic(axes, "x")
        else:  # A sweep such as 0, 0.001, 0.1 needs room for its zero.
            axes.set_xscale("symlog", linthresh=positive.min())
            axes.set_xlim(-0.2 * positive.min(), 1.5 * positive.max())
            axes.xaxis.set_major_formatter(lambda value, _: number(value))
    if len(x) <= 9:
        axes.set_xticks(x, [words(value) for value in x])
        axes.minorticks_off()
    return drawn
