"""General charts: lines and points, learning curves, and signed bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from renderer import marks
from renderer.errors import require_choice, require_some
from renderer.figures import Plot, extent, floats, legend, logarithmic, new_plot, paired, words
from renderer.text import number


@dataclass(frozen=True)
class Series:
    """`style` is "line", "points" or "both"."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: str = "line"


def xy(
    series: Sequence[Series],
    *,
    xlabel: str = "",
    ylabel: str = "",
    log_x: bool = False,
    log_y: bool = False,
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot any labelled lines and points.

    Parameters
    ----------
    series
        What to draw.
    xlabel
        The label of the x axis.
    ylabel
        The label of the y axis.
    log_x
        Use a log scale for x.
    log_y
        Use a log scale for y.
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
    >>> plot = plots.xy([plots.Series([1, 2], [1, 4], "squares")])
    """
    with new_plot(theme, title) as plot:
        axes = plot.figure.add_subplot(xlabel=words(xlabel), ylabel=words(ylabel))
        legend(plot, _draw(plot, axes, series, log_x, log_y))
    return plot


def learning_curves(
    losses: Mapping[str, ArrayLike],
    epochs: ArrayLike | None = None,
    *,
    best: float | None = None,
    ylabel: str = "loss",
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot losses by epoch, on a log scale if they are positive and span more than a factor of 20.

    Parameters
    ----------
    losses
        Label to values.
    epochs
        Default: 1, 2, ...
    best
        An epoch to mark.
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
    >>> plot = plots.learning_curves({"training": [3, 2, 1.5]}, best=3)
    """
    require_some("learning curves", losses)
    curves = {name: floats(f'curve "{name}"', values, None) for name, values in losses.items()}
    series = [
        Series(np.arange(len(y)) + 1 if epochs is None else epochs, y, name) for name, y in curves.items()
    ]
    low, high = extent(*curves.values())
    with new_plot(theme, title) as plot:
        axes = plot.figure.add_subplot(xlabel="epoch", ylabel=words(ylabel))
        entries = _draw(plot, axes, series, log_x=False, log_y=0 < 20 * low < high)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if best is not None:
            mark = axes.axvline(best, color=plot.theme.muted, linewidth=1, linestyle="--")
            entries.append((mark, f"best: epoch {number(best, 7)}"))
        legend(plot, entries)
    return plot


def _draw(
    plot: Plot, axes: Axes, series: Sequence[Series], log_x: bool, log_y: bool
) -> list[tuple[Any, object]]:
    require_some("series", series)
    logs = ["x"] * log_x + ["y"] * log_y
    axes.set(**{f"{which}scale": "log" for which in logs})
    entries: list[tuple[Any, object]] = []
    for index, one in enumerate(series):
        require_choice("series style", one.style, ("line", "points", "both"))
        x, y = paired(f'series "{one.label}"', one.x, one.y)
        look = marks.look(plot.theme, index)
        if one.style == "points":
            mark = marks.points(axes, x, y, look["color"])
        else:
            mark = marks.line(axes, x, y, **look, **({"marker": "o", "ms": 4} if one.style == "both" else {}))
        entries += [(mark, one.label)] if one.label else []
    for which in logs:
        logarithmic(axes, which)
    return entries


def bars(
    values: Mapping[str, float],
    *,
    xlabel: str = "",
    most: int = 25,
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot signed horizontal bars, the longest first.

    Parameters
    ----------
    values
        Label to length.
    xlabel
        The label of the x axis.
    most
        How many bars to draw at most.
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
    >>> plot = plots.bars({"a": 2, "b": -1})
    """
    require_some("bars", range(min(len(values), most)))
    names, lengths = list(values), floats("bar lengths", list(values.values()), None)
    kept = np.argsort(-np.abs(lengths), kind="stable")[:most]
    if len(kept) < len(names):
        xlabel = f"{xlabel} (the {len(kept)} largest of {len(names):,})".strip()
    names, lengths = [names[index] for index in kept], lengths[kept]
    labels = [words(name) for name in names]
    size = (4.8 + 0.07 * max(map(len, labels)), 0.8 + 0.3 * bool(title) + 0.27 * len(names))
    with new_plot(theme, title, size) as plot:
        axes = plot.figure.add_subplot(xlabel=words(xlabel, 70))
        drawn = axes.barh(
            range(len(names)),
            np.nan_to_num(lengths),
            height=0.68,
            color=[plot.theme.signed(length) for length in lengths],
        )
        signed = bool((lengths < 0).any())
        axes.bar_label(drawn, [number(length, signed=signed) for length in lengths], padding=4, size=8)
        axes.set_yticks(range(len(names)), labels, color=plot.theme.ink)
        axes.axvline(0, color=plot.theme.muted, linewidth=0.8)
        axes.use_sticky_edges = not signed
        axes.margins(x=0.16)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.grid(False, axis="y")
        axes.spines["left"].set_visible(False)
        axes.tick_params("y", length=0)
    return plot
