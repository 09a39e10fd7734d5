"""How much each input matters, and how the answer goes with it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from netspec.analysis.effect_bands import effect_bands
from netspec.analysis.explaining.overview import Overview
from netspec.analysis.outcomes import is_mostly_direct
from netspec.analysis.reporting.findings import MOST_OUTPUTS, Findings
from netspec.analysis.reporting.page import Markup, aside, cell, side_by_side, table, tag
from netspec.analysis.space import varied
from netspec.data.targets import Target
from netspec.errors import NetspecError
from netspec.training.uncertainty import Uncertainty
from renderer import plots
from renderer.effects import MOST_PANELS
from renderer.plots import Band

_MOST_LISTED, _MOST_CLASSES, _STEPS = 15, 8, 101
_MOST_FREE = 1000  # numbers of a network with hidden nodes, for its bands to be worth their time
_FAINT = 0.005  # of all the importance
_BANDS = (
    "A shaded band, or a line through a dot, is a 95% interval: the truth very likely lies within it. It is wide"
    " where there were few examples."
)
_SCALES = {
    "the log-odds": "The scale is log-odds: adding 1 takes a chance of 50% to 73%, or one of 10% to 23%.",
    "the logarithm": "The scale is in per cent: at 20, the estimate is a fifth higher.",
    "the sum": "The scale is that of the sum from which the answer is worked out.",
}


def inputs(found: Findings) -> Iterator[Markup]:
    seen = found.seen
    if not seen or not any(seen.inputs.values()):
        return
    total, top = sum(seen.inputs.values()), max(seen.inputs.values())
    yield tag("p", f"How much each input moves the answer, over {seen.judged_on}. The shares add up to 100%.")
    body = [
        [found.label(name), tag("span", _bar(part / top), f"{part / total:.1%}")]
        for name, part in seen.inputs.items()
    ]
    yield table(["Input", "Share"], body, left=2, most=_MOST_LISTED)
    targets = found.net.encoding.targets[:MOST_OUTPUTS]
    names = [name for name, part in seen.inputs.items() if part >= _FAINT * min(total, top * 10)]
    names = names[: MOST_PANELS // len(targets)]
    uncertainty = _uncertainty(found)
    for target in targets:
        yield from found.heading(target)
        yield from _curves(found, seen, target, names, uncertainty)
    if len(names) < len(seen.inputs):
        yield aside(f"Of the {len(seen.inputs):,} inputs, only those that matter most are plotted.")


def _bar(share: float) -> Markup:
    return tag("span", class_="bar", style=f"width: {7 * share:.2f}rem")


def _uncertainty(found: Findings) -> Uncertainty | None:
    if is_mostly_direct(found.net) or len(found.net.graph.parameters.free) <= _MOST_FREE:
        # Given rows may be those that it was trained on. If not, the spec's own may be.
        for rows in [None] if found.rows is None else [found.rows, None]:
            with suppress(NetspecError):
                return found.net.uncertainty(rows)
    return None


def _curves(
    found: Findings, seen: Overview, target: Target, names: list[str], uncertainty: Uncertainty | None
) -> Iterator[Markup]:
    """Effects, where the inputs add straight to the output; else its response with the other inputs held."""
    if target.exposure is not None:  # The answer is simply in proportion to it.
        names = [name for name in names if name != found.net.graph.names[target.exposure]] or names
    title, answers = found.label(target.name), found.answers(target)
    is_chance = target.activation in ("sigmoid", "softmax") and bool(answers)
    what = (
        title
        if not is_chance
        else "the chance of " + ("each answer" if target.classes else f"“{answers[1]}”")
    )
    panels, unit = effect_bands(uncertainty, target) if uncertainty else ({}, "")
    if uncertainty and uncertainty.hidden in (None, "later") and panels.keys() >= set(names):
        ylabel = f"added to {title if unit == target.name else unit}"
        if target.activation == "exp":
            ylabel = f"% change in {title}"
            panels = {
                name: {key: _in_percent(b) for key, b in bands.items()} for name, bands in panels.items()
            }
        reading = (
            f"Each plot shows what one input adds to {what}, compared with an average row. Above 0 is more,"
            f" and below 0 is less. All have the same scale. {_SCALES.get(unit, '')}"
        )
        if seen.nodes:
            reading += (
                " The model also has inputs act together, in hidden nodes, which these plots leave out."
            )
    else:
        uncertainty = uncertainty if uncertainty and uncertainty.has_predictions else None
        panels = {name: _response(found, target, name, uncertainty) for name in names}
        ylabel = "chance, from 0 to 1" if is_chance else title
        reading = (
            f"Each plot shows {what} as one input changes. The others are held at their typical values, which are"
            " listed under “The data”. No real case need have all those values at once, and with others the shape"
            " may differ."
        )
    series = list(panels[names[0]])[:_MOST_CLASSES]
    if len(target.classes) > len(series):
        reading += f" The first {len(series)} of the {len(target.classes):,} answers are shown."
    shown = {
        found.label(name): {key: panels[name][key] for key in series if key in panels[name]} for name in names
    }
    yield tag("p", f"{reading} {_BANDS * bool(uncertainty)}")
    yield side_by_side(
        found.figure(f"{name}.", _caption(name, bands), plots.effects, shown, only=name, ylabel=ylabel)
        for name, bands in shown.items()
    )
    if uncertainty and uncertainty.notes:
        yield aside(f"For a statistician: {' '.join(uncertainty.notes)}")


def _in_percent(band: Band) -> Band:
    """Of an effect on a logarithm."""
    with np.errstate(over="ignore"):
        y, low, high = 100 * np.expm1(np.array([band.y, band.low, band.high]))
        empty = band.empty and tuple(100 * np.expm1(band.empty))
    return replace(band, y=y, low=low, high=high, empty=empty)


def _response(found: Findings, target: Target, name: str, uncertainty: Uncertainty | None) -> dict[str, Band]:
    net, space = found.net, found.space
    axis = space.axes[at := space.find_one(name)]
    x = axis.steps(_STEPS)
    raw = space.read_compact(varied(found.typical, [at], x[None]))
    answers, ends, bands = net.run_outputs(raw), uncertainty.at(np.asarray(raw)) if uncertainty else {}, {}
    along = [axis.words[int(place)] for place in x] if axis.words else x.tolist()
    for row, label in zip(target.rows, target.classes or [target.name], strict=True):
        y, band = answers[row], ends.get(net.graph.names[net.encoding.scored[row]])
        low, high = (band.low, band.high) if band else (y, y)
        bands[label] = Band(along, y, low, high, "points" if len(x) <= 2 else "line")
    return bands


def _caption(name: str, bands: dict[str, Band]) -> str:
    """Where the curve is lowest and highest; of several, the one that moves most."""
    label, band = max(bands.items(), key=lambda entry: np.nan_to_num(np.ptp(np.asarray(entry[1].y))))
    y = np.asarray(band.y)
    if not np.ptp(y) > 0:
        return "It makes no difference here." if np.isfinite(y).all() else "Some values give no answer."
    low, high = (cell(band.x[int(at)]) for at in (y.argmin(), y.argmax()))
    start = f"It moves {label} most, which is lowest" if len(bands) > 1 else "Lowest"
    is_unclear = np.max(band.low) < np.min(band.high)
    return (
        f"{start} where {name} is {low}, and highest where it is {high}."
        + " That may be luck: a flat line would fit within the intervals." * bool(is_unclear)
        + " The square is for an empty cell." * bool(band.empty)
    )
