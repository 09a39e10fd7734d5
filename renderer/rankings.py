"""A ranking: each entry with its spread, beside its control."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from renderer.errors import require_some
from renderer.figures import Plot, floats, legend, new_plot, words
from renderer.text import number, wrap


def ranking(
    names: Sequence[object],
    values: ArrayLike,
    controls: ArrayLike,
    q: ArrayLike,
    *,
    level: float = 0.05,
    xlabel: str = "",
    title: str = "",
    theme: str = "light",
) -> Plot:
    """Plot a row for each entry of a ranking: a dot with its spread, over the band in which its controls lie.

    Parameters
    ----------
    names
        The entries, best first.
    values
        The mean and the standard deviation of each, [entry, 2].
    controls
        The same for their controls.
    q
        Their corrected p-values.
    level
        An entry whose q is no greater gets a filled dot.
    xlabel
        What the values are.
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
    >>> plot = plots.ranking(["a", "b"], [(0.6, 0.02), (0.3, 0.04)], [(0.1, 0.05), (0.2, 0.06)], [0.01, 0.4])
    """
    require_some("entries", names)
    mean, spread = floats("values", values, len(names), 2).T
    control, control_spread = floats("controls", controls, len(names), 2).T
    chances, rows = floats("q", q, len(names)), np.arange(len(names))
    labels = ["\n".join(wrap(name, 52, 2)) for name in names]
    lines = [line for label in labels for line in label.split("\n")]
    pitch = 0.1 + 0.15 * max(label.count("\n") + 1 for label in labels)
    size = (5.6 + 0.06 * max(map(len, lines)), 1.3 + 0.4 * bool(title) + pitch * len(names))
    with new_plot(theme, title, size) as plot:
        colours, axes = plot.theme, plot.figure.add_subplot(xlabel=words(xlabel, 70))
        low, high = np.maximum(control - 2 * control_spread, 0), control + 2 * control_spread
        band = axes.barh(rows, high - low, 0.5, low, color=colours.tint(colours.line, 0.35))
        axes.vlines(control, rows - 0.25, rows + 0.25, colours.muted, linewidth=1)
        entries: list[tuple[object, object]] = []
        for chosen, fill, meaning in (
            (chances <= level, colours.positive, f"q ≤ {level:g}"),
            (~(chances <= level), colours.paper, f"q > {level:g}"),
        ):
            if chosen.any():
                x, y = mean[chosen], rows[chosen]
                dots = axes.errorbar(
                    x, y, None, spread[chosen], "o", color=colours.positive, mfc=fill, lw=1.2
                )
                entries.append((dots, f"{meaning}: mean ± 1 SD"))
        axes.set_yticks(rows, labels, color=colours.ink)
        axes.set(ylim=(len(names) - 0.4, -0.6), xlim=(0, None))
        axes.grid(False, axis="y")
        right = axes.secondary_yaxis("right")
        right.set_ticks(rows, [f"q = {number(chance, 2)}" for chance in chances])
        right.tick_params(length=0)
        right.spines["right"].set_visible(False)
        legend(plot, [*entries, (band, "controls: mean ± 2 SD")])
    return plot
