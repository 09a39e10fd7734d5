"""Small multiples of what each input adds to a prediction, with confidence bands."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from renderer import marks
from renderer.errors import require_some
from renderer.figures import Floats, Plot, extent, floats, legend, new_plot, words
from renderer.text import number

MOST_PANELS, MOST_WORDS = 12, 12


@dataclass(frozen=True)
class Band:
    """Values at numbers or at words, with the ends of their intervals. `style` is "line", "steps" or "points"."""

    x: Sequence[float] | Sequence[str]
    y: ArrayLike
    low: ArrayLike
    high: ArrayLike
    style: str = "line"
    empty: tuple[float, float, float] | None = None
    """The value, low and high for an empty cell."""


def effects(
    panels: Mapping[str, Mapping[str, Band]],
    *,
    only: str | None = None,
    ylabel: str = "",
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot a panel for each input, all on one scale.

    Parameters
    ----------
    panels
        Input to the name of a series, such as a class, to its `Band`. The first twelve are shown.
    only
        Draw just this panel, on the scale of them all.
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
    >>> plot = plots.effects({"age": {"risk": plots.Band([20, 60], [-1, 1], [-2, 0], [0, 2])}})
    """
    require_some("effects", panels)
    shown = dict(islice(panels.items(), MOST_PANELS))
    if len(shown) < len(panels):
        title = f"{title} (the first {len(shown)} of {len(panels):,} inputs)".strip()
    series = list(dict.fromkeys(name for bands in shown.values() for name in bands))
    limits = _limits([band for bands in shown.values() for band in bands.values()])
    shown = shown if only is None else {only: panels[only]}
    across = min(len(shown), 2 if len(shown) == 4 else 3)
    down, width = math.ceil(len(shown) / across), max(2.7 * across, 4.6) + 0.4
    with new_plot(theme, title, (width, 2.2 * down + 1.1), panels=True) as plot:
        entries = {}
        for index, (name, bands) in enumerate(shown.items()):
            axes = plot.figure.add_subplot(down, across, index + 1, ylim=limits)
            axes.axhline(0, color=plot.theme.muted, linewidth=0.9)
            axes.locator_params(nbins=4)
            axes.tick_params(labelsize=8, labelleft=index % across == 0)
            axes.set_ylabel(words(ylabel, 28) * (index % across == 0))
            kept = _kept_words(list(bands.values()))
            count = len(next(iter(bands.values())).x)
            name = name if kept is None or len(kept) == count else f"{name} ({len(kept)} of {count:,})"
            axes.set_title(words(name, 28), loc="left", weight="bold")
            for label, band in bands.items():
                place = series.index(label)
                shift = 0.5 * ((place + 0.5) / len(series) - 0.5)
                entries[label] = _draw(axes, band, kept, shift, marks.look(plot.theme, place))
        if only is not None:  # Slanted words take no room from the panel.
            slanted = [
                label.get_window_extent().height for label in axes.get_xticklabels() if label.get_rotation()
            ]
            plot.figure.set_figheight(plot.figure.get_figheight() + max(slanted, default=0) / plot.figure.dpi)
        legend(plot, [(entries[label], label) for label in series] if len(series) > 1 else [])
    return plot


def _arrays(band: Band) -> Floats:
    return floats("an effect and its band", [band.y, band.low, band.high], 3, len(band.x))


def _limits(bands: list[Band]) -> tuple[float, float]:
    """A very wide band runs off the panel, so that it does not flatten all the effects."""
    y, low, high = np.hstack([*map(_arrays, bands), *(np.c_[list(b.empty)] for b in bands if b.empty)])
    (least, most), (bottom, top) = extent(y), extent(y, low, high)
    margin = max(most - least, float(np.median(np.nan_to_num(high - low)))) * 0.75
    bottom, top = max(bottom, least - margin), min(top, most + margin)
    return bottom - (top - bottom) / 20, top + (top - bottom) / 20


def _kept_words(bands: list[Band]) -> Any:
    """The places of the words with the largest effects; None for numbers."""
    if not any(isinstance(x, str) for x in bands[0].x):
        return None
    sizes = np.max([np.abs(_arrays(band)[0]) for band in bands], axis=0)
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_WORDS])


def _draw(axes: Axes, band: Band, kept: Any, shift: float, look: dict[str, Any]) -> Any:
    y, low, high = _arrays(band)

    def dots(x: Any, y: Any, low: Any, high: Any, marker: str = "o") -> Any:
        axes.vlines(x, low, high, color=look["color"], linewidth=1.4)
        return axes.plot(x, y, color=look["color"], linestyle="", marker=marker, markersize=4)[0]

    if kept is not None:
        labels = [words(band.x[at], 18) for at in kept]
        is_crowded = len(labels) * max(map(len, labels)) > 26
        slant: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        )
        axes.set_xticks(range(len(kept)), labels, **slant)
        axes.set_xlim(-0.5, len(kept) - 0.5)
        return dots(np.arange(len(kept)) + shift, y[kept], low[kept], high[kept])
    x = floats("the inputs of an effect", band.x, None)
    first, last = extent(x)
    if band.style == "points":
        axes.set(xticks=x, xlim=(first - (last - first) / 2, last + (last - first) / 2))
        mark = dots(x + shift * (last - first), y, low, high)
    else:
        if band.style == "steps":
            x, (y, low, high) = np.repeat(x, 2)[1:], np.repeat([y, low, high], 2, axis=1)[:, :-1]
        marks.band(axes, x, low, high, look["color"])
        mark = marks.line(axes, x, y, **look)
    apart = last + 0.3 * (last - first)
    if band.empty:
        dots(apart + shift * (last - first) / 5, *band.empty, marker="s")
        ticks = [
            tick
            for tick in MaxNLocator(3, steps=[1, 2, 4, 5]).tick_values(first, last)
            if first <= tick <= last
        ]
        axes.set(xticks=[*ticks, apart], xlim=(first - (last - first) / 20, apart + (last - first) / 8))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda value, _: "empty" if band.empty and value == apart else number(value, 6))
    )
    return mark
