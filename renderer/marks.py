"""Lines, points and tables of cells, drawn so that the file stays small however much data there is."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from renderer.figures import Floats, extent, name_ticks, ramp
from renderer.themes import Theme

MOST_VERTICES, MOST_POINTS, GRID = 4000, 2000, 160
MOST_WRITTEN = 16
_DASHES = ("-", "--", ":", "-.")


def look(theme: Theme, index: int) -> dict[str, Any]:
    """The colour of the index-th series and, once the colours run out, its dashes."""
    turn, place = divmod(index, len(theme.series))
    return {"color": theme.series[place], "linestyle": _DASHES[turn % len(_DASHES)]}


def outline(y: Floats) -> Any:
    """The indices of a long curve that keep its shape: the ends, and the extremes of each short stretch."""
    if len(y) <= MOST_VERTICES:
        return slice(None)
    stretch = -(-2 * len(y) // MOST_VERTICES)
    rows = np.pad(y, (0, -len(y) % stretch), mode="edge").reshape(-1, stretch)
    starts = stretch * np.arange(len(rows))
    lows, highs = np.nan_to_num(rows, nan=np.inf).argmin(1), np.nan_to_num(rows, nan=-np.inf).argmax(1)
    return np.unique(np.r_[0, starts + lows, starts + highs, len(y) - 1])


def line(axes: Axes, x: Floats, y: Floats, **style: Any) -> Line2D:
    keep = outline(y)
    if len(x) == 1:
        style["marker"] = "o"
    return axes.plot(x[keep], y[keep], **style)[0]


def band(axes: Axes, x: Floats, low: Floats, high: Floats, colour: str) -> Any:
    keep = np.union1d(*(np.arange(len(x))[outline(side)] for side in (low, high)))
    return axes.fill_between(x[keep], low[keep], high[keep], color=colour, alpha=0.18, linewidth=0)


def points(axes: Axes, x: Floats, y: Floats, colour: str, size: float = 18) -> Line2D:
    """A scatter, and its sample for a legend. Very many points become one per cell, deeper if dense."""
    known = ~np.isnan(x + y)
    x, y = x[known], y[known]
    if len(x) <= MOST_POINTS:
        few = len(x) < 200
        axes.scatter(x, y, size if few else 0.65 * size, colour, alpha=0.85 if few else 0.55, linewidths=0)
    else:
        cells = np.zeros(len(x), dtype=np.intp)
        for values, scale in ((x, axes.get_xscale()), (y, axes.get_yscale())):
            seen = np.log(np.maximum(values, values[values > 0].min(initial=1))) if scale == "log" else values
            cells = cells * (GRID + 1) + np.interp(seen, extent(seen), (0, GRID)).astype(np.intp)
        _, first, counts = np.unique(cells, return_index=True, return_counts=True)
        shades = np.tile(to_rgba(colour), (len(first), 1))
        shades[:, 3] = 0.25 + 0.7 * np.log(counts) / np.log(counts.max() + 1)
        axes.scatter(x[first], y[first], size / 3, shades, linewidths=0, rasterized=True)
    return Line2D([], [], color=colour, marker="o", markersize=4.5, linestyle="")


def table(
    axes: Axes,
    shades: Floats,
    names: tuple[Sequence[object], Sequence[object]],
    write: Callable[[int, int], str],
    theme: Theme,
    limits: tuple[float, float],
) -> AxesImage:
    """Shaded cells with named rows and columns, and text in each cell while there is room."""
    image = axes.imshow(shades, ramp(theme), aspect="auto", interpolation="none", clim=limits)
    name_ticks(axes.yaxis, names[0])
    name_ticks(axes.xaxis, names[1])
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if max(shades.shape) <= MOST_WRITTEN:
        for (row, column), shade in np.ndenumerate(shades):
            ink = theme.paper if shade > limits[0] + 0.65 * (limits[1] - limits[0]) else theme.ink
            size = 9 if max(shades.shape) <= 8 else 7
            axes.text(column, row, write(row, column), ha="center", va="center", color=ink, size=size)
    return image
