"""A `[[checks]]` entry as a claim about a space of cases, which can be tried on points and proved on boxes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from netspec.analysis.checking.bounds import Bounds
from netspec.analysis.checking.intervals import Interval
from netspec.analysis.space import FAR, Axis, Space
from netspec.arrays import Bools, Floats
from netspec.errors import Key, NetspecError, Problem, SpecError, quoted
from netspec.model import Model
from netspec.spec.model import WordSpan

TOLERANCE = 1e-12
"""A miss of this share of the limit, or of 1, is put down to rounding."""


@dataclass(frozen=True, eq=False)
class Claim:
    """Either the `nodes` stay within `least` and `most`, or they move in `direction` as axis `along` rises.

    A trial is a point; for a trend it has one more coordinate, another place on `along`.
    """

    space: Space
    nodes: list[int]
    least: Floats
    most: Floats
    along: int | None = None
    direction: int = 0

    @property
    def trials(self) -> Space:
        axes = self.space.axes
        return Space(self.space.model, axes if self.along is None else [*axes, axes[self.along]])

    def points(self, trials: Floats) -> list[Floats]:
        """The cases of each trial; for a trend, the lower and then the higher."""
        if self.along is None:
            return [trials]
        lower, higher = trials[:-1].copy(), trials[:-1].copy()
        lower[self.along], higher[self.along] = np.sort(trials[[self.along, -1]], axis=0)
        return [lower, higher]

    def values(self, trials: Floats) -> list[Floats]:
        return [self.space.model.run(self.space.read(p), np.array(self.nodes)) for p in self.points(trials)]

    def margins(self, trials: Floats) -> Floats:
        """[node, trial]: negative where the claim fails, and -inf where the node has no finite value."""
        values = self.values(trials)
        with np.errstate(all="ignore"):
            if self.along is None:
                margins = self._room(Interval(values[0], values[0]))
            else:
                slack = TOLERANCE * np.maximum(abs(values[0]), 1)
                # As a rate, so that a search is not drawn to pairs that hardly differ.
                gap = abs(trials[-1] - trials[self.along])
                margins = (self.direction * (values[1] - values[0]) + slack) / gap
        return np.where(np.isfinite(values).all(axis=0), margins, -inf)

    def holds_on(self, boxes: Interval, *, signs_only: bool = False) -> Bools:
        """[box]: whether the claim is certain on it. Boxes are [axis, box]."""
        model, rising = self.space.model, None
        if self.along is not None:
            axis = self.space.axes[self.along]
            if axis.words and len(axis.features) > 1:
                return np.zeros(boxes.low.shape[1], bool)
            rising = axis.features
        bounds = Bounds(model, _inputs(self.space, boxes), rising, signs_only=signs_only)
        values, slopes = bounds.values.at(self.nodes), bounds.slopes.at(self.nodes)
        with np.errstate(all="ignore"):
            room = (
                self._room(values) if rising is None else slopes.low if self.direction > 0 else -slopes.high
            )
        return np.asarray(((room >= 0) & values.is_finite).all(axis=0))

    def _room(self, values: Interval) -> Floats:
        least, most = (TOLERANCE * np.where(end == 0, 1, abs(end)) for end in (self.least, self.most))
        return np.asarray(np.minimum(values.low - (self.least - least), self.most + most - values.high))


def _inputs(space: Space, boxes: Interval) -> Interval:
    """[input, box]: bounds on the unscaled inputs."""
    low, high = np.empty((2, space.model.graph.plan.inputs, boxes.low.shape[1]))
    for axis, first, last in zip(space.axes, *boxes, strict=True):
        if axis.codes is None:
            low[axis.features], high[axis.features] = first, last
            continue
        places = axis.starts[:, None]
        inside = (axis.below(first) <= places) & (places <= axis.above(last))
        for feature, codes in zip(axis.features, axis.read(axis.starts)[:, :, None], strict=True):
            low[feature] = np.where(inside, codes, inf).min(axis=0)
            high[feature] = np.where(inside, codes, -inf).max(axis=0)
    return Interval(low, high)


def read_claim(model: Model, number: int, space: Space) -> Claim:
    """The claim of the spec's check with this number. Axes that cannot matter are held at one value."""
    check, key = model.spec.checks[number], ("checks", number)
    narrowed: dict[int, Axis] = {}
    for name, allowed in check.when.items():
        with _at(model, (*key, "when", name)):
            for at in space.find(name):
                narrowed[at] = _narrow(model, narrowed.get(at, space.axes[at]), name, allowed)
    for at, axis in enumerate(space.axes):
        # An empty cell is a case too, and its fill may lie outside the range.
        fill = model.encoding.fill[axis.features[0]]
        if at not in narrowed and not axis.words and not np.isnan(fill):
            narrowed[at] = axis.also(fill)
    space, trend = space.changed(narrowed), check.increasing or check.decreasing
    spans = {trend.node: None} if trend else check.expect or {}
    limits = [(node, span) for name, span in spans.items() for node in model.graph.nodes(name).tolist()]
    nodes = [node for node, _ in limits]
    least = np.array([[-inf if span is None or span.min is None else span.min] for _, span in limits])
    most = np.array([[inf if span is None or span.max is None else span.max] for _, span in limits])
    matters, along = space.feeding(nodes), None
    if trend:
        with _at(model, (*key, "increasing" if check.increasing else "decreasing", "input")):
            along = space.find_one(trend.input)
            _require_order(space.axes[along])
        matters[along] = True
    idle = {at: axis.only([axis.below(np.zeros(1))]) for at, axis in enumerate(space.axes) if not matters[at]}
    return Claim(space.changed(idle), nodes, least, most, along, -1 if check.decreasing else 1)


@contextmanager
def _at(model: Model, key: Key) -> Iterator[None]:
    try:
        yield
    except NetspecError as error:
        raise SpecError(*(model.source.located(replace(p, key=key)) for p in error.problems)) from None


def _require_order(axis: Axis) -> None:
    if not axis.ordered:
        hint = "give it levels instead, or name its words one by one"
        raise NetspecError(Problem(f"input {quoted(axis.name)} has categories, which have no order", hint))
    if axis.size == 1 and axis.limits == "spec":
        message = f"input {quoted(axis.name)} is held at one value, so it cannot rise"
        raise NetspecError(Problem(message, "allow it several values"))


def _narrow(model: Model, axis: Axis, name: str, allowed: Any) -> Axis:
    """What `when` says overrides a range."""
    node = model.graph.index.get(name)
    if axis.codes is not None and node is not None and model.graph.label(node) is not None:
        # One member of a one-hot group, which is 0 or 1.
        switch = _narrow(model, Axis(name, [node], np.arange(2.0), np.arange(2.0)), "", allowed)
        on = axis.read(axis.starts)[axis.features.index(node)]
        kept = axis.starts[switch.below(on) == on]
    elif not isinstance(allowed, WordSpan):
        kept = np.array([axis.place(value) for value in allowed])
    else:
        if not axis.ordered:
            _require_order(axis)
        low, high = (
            limit if end is None else axis.place(end)
            for end, limit in ((allowed.min, -FAR), (allowed.max, FAR))
        )
        kept = axis.starts[(low <= axis.starts) & (axis.starts <= high)]
        if not axis.words and low <= high:
            start = axis.low if allowed.min is None and axis.low <= high else low
            end = axis.high if allowed.max is None and axis.high >= low else high
            stated = allowed.min is not None and allowed.max is not None
            return replace(axis.between(start, end), limits="spec" if stated else axis.limits)
    if not len(kept):
        raise NetspecError(Problem(f"no value of {quoted(name)} is allowed here", "is min above max?"))
    return axis.only(kept)
