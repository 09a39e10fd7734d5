"""What all plots share: the look, the finished `Plot`, and the checks on their arrays."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike, NDArray

from renderer.errors import RenderError, require_choice
from renderer.fonts import add_fallback_fonts, warn_of_boxes
from renderer.text import number, wrap
from renderer.themes import THEMES, Theme

Floats = NDArray[np.float64]
DPI = 192
# Without a date, the same plot gives the same bytes.
_METADATA: dict[str, Any] = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
# matplotlib's settings are global, so threads take turns with them.
_SETTINGS = threading.RLock()
_IS_NARROW = ContextVar("is_narrow", default=False)
_NARROW_INCHES, _NARROW_LETTERS = 3.4, 36


@dataclass(frozen=True)
class Plot:
    """A finished plot. `figure` is matplotlib's, for any further touches."""

    figure: Figure
    theme: Theme

    def render(self, format: str = "svg") -> bytes:
        """The content of a file in this `format`: "svg", "png" or "pdf"."""
        require_choice("plot format", format, _METADATA)
        out = io.BytesIO()
        with _styled(self.theme):
            if format != "svg":
                warn_of_boxes(self.figure)
            self.figure.savefig(out, format=format, dpi=DPI, metadata=_METADATA[format])
        picture = out.getvalue()
        return picture[picture.index(b"<svg") :] if format == "svg" else picture

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()


@contextmanager
def narrow() -> Iterator[None]:
    """Plots of one panel that are made within this suit a phone: at 340 pixels wide, no text is under 11."""
    token = _IS_NARROW.set(True)
    try:
        yield
    finally:
        _IS_NARROW.reset(token)


@contextmanager
def new_plot(
    theme: str, title: str, size: tuple[float, float] = (6, 3.8), *, panels: bool = False
) -> Iterator[Plot]:
    """An empty plot, so many inches in size, to be filled in while its style is in force.

    A plot of many `panels` is laid out once, when it is full. Doing so at every rendering costs more than drawing it.
    """
    require_choice("theme", theme, THEMES)
    if _IS_NARROW.get():
        size = _NARROW_INCHES, size[1] * max(_NARROW_INCHES / size[0], 0.78)
    with _styled(THEMES[theme]):
        figure = Figure(size, layout=None if panels else "constrained")
        if title:
            top = 1 - 0.06 / size[1] if panels else None
            figure.suptitle(words(title, int(9 * size[0])), x=0.08 / size[0], y=top, ha="left")
        yield Plot(figure, THEMES[theme])
        for axes in figure.axes if _IS_NARROW.get() else ():
            axes.set(xlabel=words(axes.get_xlabel(), 30), ylabel=words(axes.get_ylabel(), 28))
        add_fallback_fonts(figure)
        if panels:
            foot = max((key.get_window_extent().y1 / figure.bbox.height for key in figure.legends), default=0)
            TightLayoutEngine(pad=0.9, h_pad=1.2, w_pad=1.2, rect=(0, foot, 1, 1)).execute(figure)


@contextmanager
def _styled(theme: Theme) -> Iterator[None]:
    settings: dict[str, Any] = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "renderer",
        "pdf.fonttype": 42,
        "font.size": 9,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "figure.titlesize": 11.5,
        "figure.titleweight": "bold",
        "figure.labelsize": 9,
        "figure.constrained_layout.h_pad": 0.08,
        "figure.constrained_layout.w_pad": 0.08,
        "axes.titlesize": 9,
        "axes.titley": 1.0,  # Finding a place for a title measures every tick again.
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-7, 10),
        "grid.color": theme.tint(theme.line, 0.2),
        "grid.linewidth": 0.6,
        "lines.linewidth": 1.8,
        "legend.frameon": False,
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], theme.paper),
        **dict.fromkeys(["text.color", "axes.labelcolor"], theme.ink),
        **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], theme.line),
        **dict.fromkeys(["xtick.labelcolor", "ytick.labelcolor"], theme.muted),
    }
    with _SETTINGS, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # `warn_of_boxes` says so once, with the fix.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def words(text: object, letters: int = 48) -> str:
    """Any name or setting, as it should read on a plot."""
    letters = min(letters, _NARROW_LETTERS) if _IS_NARROW.get() else letters
    return "\n".join(wrap(number(text, 6) if isinstance(text, float) else text, letters, 3))


def floats(what: str, values: ArrayLike | Sequence[ArrayLike], *shape: int | None) -> Floats:
    """The values as an array of this shape, where None is any length. Infinities become gaps, like NaN."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise RenderError(f"{what} must be numbers, in rows of one length ({error})") from None
    if array.ndim != len(shape) or any(
        n not in (None, found) for n, found in zip(shape, array.shape, strict=True)
    ):
        wanted = " × ".join("any" if length is None else str(length) for length in shape)
        raise RenderError(
            f"{what} must have shape {wanted}, not {' × '.join(map(str, array.shape)) or 'a scalar'}"
        )
    return np.where(np.isfinite(array), array, np.nan)


def paired(what: str, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    first = floats(what, x, None)
    return first, floats(what, y, len(first))


def extent(*arrays: Floats) -> tuple[float, float]:
    """The least and greatest number, or a range round them if they are equal or missing."""
    known = [part for array in arrays if (part := array[~np.isnan(array)]).size]
    low, high = min((a.min() for a in known), default=0), max((a.max() for a in known), default=0)
    pad = 0 if high - low > 1e-12 * abs(high) else max(0.5, abs(high) / 100)
    return float(low - pad), float(high + pad)


def ramp(theme: Theme, low: float = 0, high: float = 1) -> Colormap:
    """For values from `low` to `high`: deeper away from 0, in the colour of their sign."""
    below, above = [theme.negative] * (low < 0), [theme.positive] * (high > 0)
    faint = theme.paper if below and above else theme.tint(theme.signed(low + high), 0.04)
    return LinearSegmentedColormap.from_list("ramp", [*below, faint, *above])


def legend(plot: Plot, entries: Sequence[tuple[Any, object]]) -> None:
    """Below the plot, where it hides nothing. Given explicitly, names like `_a` are not dropped."""
    if entries:
        labels = [words(label) for _, label in entries]
        across = max(1, int(12.5 * plot.figure.get_figwidth()) // (max(map(len, labels)) + 7))
        if _IS_NARROW.get():  # The legend takes no room from the plot.
            lines = sum(label.count("\n") + 1 for label in labels) / min(across, len(labels))
            plot.figure.set_figheight(plot.figure.get_figheight() + 0.18 * max(lines - 2, 0))
        plot.figure.legend([mark for mark, _ in entries], labels, loc="outside lower center", ncols=across)


def logarithmic(axes: Axes, which: str) -> None:
    """A log scale whose ticks are plain text; matplotlib's own need the mathtext that is switched off."""
    axes.set(**{f"{which}scale": "log"})
    axis: Axis = getattr(axes, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    if high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axis.set_minor_formatter(NullFormatter())


def name_ticks(axis: Axis, names: Sequence[object]) -> None:
    """Name the positions 0, 1, 2, ...; of very many, only some."""
    step = -(-len(names) // 40)
    labels = [words(name) for name in names[::step]]
    crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 44  # type: ignore[attr-defined]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(0, len(names), step), labels, **slant)
