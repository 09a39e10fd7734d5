"""Small multiples of how nodes respond to one input, or to two."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from renderer import marks
from renderer.errors import require_some
from renderer.figures import Plot, extent, floats, legend, new_plot, paired, ramp, words

Range = tuple[float, float]
Levels = Mapping[str, float]
MOST_PANELS = 48
MOST_CELLS = 300


def response_curves(
    x: ArrayLike,
    values: Mapping[str, ArrayLike],
    *,
    trained: Range | None = None,
    points: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    bands: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    band_label: str = "",
    joined: bool = True,
    xlabel: str = "",
    xlevels: Levels | None = None,
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot a panel of each node's values over one input.

    Parameters
    ----------
    x
        The input's values.
    values
        Node to its values.
    trained
        The training range. What lies outside is shaded.
    points
        Node to `(x, y)` data to show as well.
    bands
        Node to `(low, high)` at each x.
    band_label
        Their entry in the legend.
    joined
        False draws dots, as for categories.
    xlabel
        The label of the x axis.
    xlevels
        Words to positions, for the ticks of the x axis.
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
    >>> plot = plots.response_curves([0, 1, 2], {"y": [0, 1, 4]}, trained=(0, 1))
    """
    dots = {} if joined else {"linestyle": "", "marker": "o"}
    with _panels(values, theme, title, 1.7, xlabel, "") as (plot, panels):
        entries: dict[str, Any] = {}
        for name, axes in panels.items():
            along, response = paired(f'the response of "{name}"', x, values[name])
            if points and name in points:
                data = paired(f'the points of "{name}"', *points[name])
                entries["data"] = marks.points(axes, *data, plot.theme.negative, size=10)
            if bands and name in bands:
                ends, colour = (
                    floats(f'the band of "{name}"', bands[name], 2, len(along)),
                    plot.theme.positive,
                )
                entries[band_label] = (
                    marks.band(axes, along, ends[0], ends[1], colour)
                    if joined
                    else axes.vlines(along, ends[0], ends[1], colour)
                )
            marks.line(axes, along, response, color=plot.theme.positive, **dots)
            _name_levels(axes, xlevels, None)
            low, high = extent(along)
            axes.set_xlim((low, high) if joined else (low - 0.5, high + 0.5))
            for start, end in ((low, trained[0]), (trained[1], high)) if trained else ():
                if start < end:
                    shade = axes.axvspan(start, end, color=plot.theme.line, alpha=0.18, linewidth=0)
                    entries["outside the training range"] = shade
        legend(plot, [(mark, label) for label, mark in entries.items() if label])
    return plot


def response_maps(
    x: ArrayLike,
    y: ArrayLike,
    values: Mapping[str, ArrayLike],
    *,
    trained: tuple[Range, Range] | None = None,
    xlabel: str = "",
    ylabel: str = "",
    xlevels: Levels | None = None,
    ylevels: Levels | None = None,
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot a heat map of each node's values over two inputs.

    Parameters
    ----------
    x
        The first input's values.
    y
        The second input's values.
    values
        Node to its values, [y, x].
    trained
        The training ranges of x and y, to box.
    xlabel
        The label of the x axis.
    ylabel
        The label of the y axis.
    xlevels
        Words to positions, for the ticks of the x axis.
    ylevels
        The same for the y axis.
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
    >>> plot = plots.response_maps([0, 1], [0, 1], {"xor": [[0, 1], [1, 0]]})
    """
    x, y = floats("x", x, None), floats("y", y, None)
    require_some("grid points", range(x.size * y.size))
    rows, columns = (slice(None, None, math.ceil(len(side) / MOST_CELLS)) for side in (y, x))
    with _panels(values, theme, title, 2.1, xlabel, ylabel) as (plot, panels):
        for name, axes in panels.items():
            grid = floats(f'the response of "{name}"', values[name], len(y), len(x))
            low, high = extent(grid)
            limits = (-max(-low, high), max(-low, high)) if low < 0 < high else (low, high)
            mesh = axes.pcolormesh(
                x[columns],
                y[rows],
                grid[rows, columns],
                cmap=ramp(plot.theme, low, high),
                clim=limits,
                rasterized=True,
            )
            scale = plot.figure.colorbar(mesh, axes.inset_axes((1.04, 0, 0.06, 1))).ax
            scale.spines[:].set_visible(False)
            scale.tick_params(labelsize=8, length=2)
            scale.locator_params("y", nbins=5)
            _name_levels(axes, xlevels, ylevels)
            axes.grid(False)
            axes.tick_params(labelleft=(cell := axes.get_subplotspec()) is not None and cell.is_first_col())
            if trained:
                (left, right), (bottom, top) = trained
                box = Rectangle(
                    (left, bottom), right - left, top - bottom, fill=False, ec=plot.theme.ink, ls="--"
                )
                axes.add_artist(box)
        legend(plot, [(box, "training range")] if trained else [])
    return plot


@contextmanager
def _panels(
    values: Mapping[str, ArrayLike], theme: str, title: str, height: float, xlabel: str, ylabel: str
) -> Iterator[tuple[Plot, dict[str, Axes]]]:
    require_some("responses", values)
    names = list(islice(values, MOST_PANELS))
    if len(names) < len(values):
        title = f"{title} (the first {len(names)} of {len(values):,} nodes)".strip()
    across = len(names) if len(names) <= 3 else math.ceil(math.sqrt(len(names)))
    down = math.ceil(len(names) / across)
    zoom = {1: 1.9, 2: 1.25}.get(across, 1 if across <= 4 else 0.8)
    with new_plot(theme, title, (2.4 * zoom * across + 0.4, height * zoom * down + 1), panels=True) as plot:
        panels = {}
        for index, name in enumerate(names):
            axes = panels[name] = plot.figure.add_subplot(down, across, index + 1)
            axes.set_title(words(name, int(24 * zoom)), loc="left", weight="bold")
            axes.locator_params(nbins=4)
            axes.yaxis.set_offset_position("right")  # The title has the left corner.
            lowest, leftmost = index + across >= len(names), index % across == 0
            axes.tick_params(labelsize=8, labelbottom=lowest)
            axes.set(xlabel=words(xlabel, 28) * lowest, ylabel=words(ylabel, 24) * leftmost)
        yield plot, panels


def _name_levels(axes: Axes, xlevels: Levels | None, ylevels: Levels | None) -> None:
    for axis, levels in ((axes.xaxis, xlevels), (axes.yaxis, ylevels)):
        if levels:
            axis.set_ticks(list(levels.values()), [words(level, 12) for level in levels])
