"""A `[[checks]]` entry as a claim about a space of cases, which can be tried on points and proved on boxes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from netspec.analysis.checking.bounds import Bounds
from netspec.analysis.checking.cases import Domain, SpecialCells
from netspec.analysis.checking.conditions import Condition, read_condition, require_order
from netspec.analysis.checking.intervals import Interval
from netspec.analysis.space import Axis, Category, Space
from netspec.arrays import Bools, Floats
from netspec.errors import Key, NetspecError, Problem, SpecError, quoted
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER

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
    rising: int | None = None
    """The input that rises, among those of `along`."""

    @property
    def trials(self) -> Space:
        axes = self.space.axes
        return Space(self.space.model, axes if self.along is None else [*axes, axes[self.along]])

    @property
    def unsettled(self) -> float:
        """A miss that is put down to stopping a little short of the settled state."""
        loops = self.space.model.graph.plan.loops
        return min(100 * loops.tolerance, 1e-6) if loops else 0.0

    def points(self, trials: Floats) -> list[Floats]:
        """The cases of each trial; for a trend, the lower and then the higher."""
        if self.along is None:
            return [trials]
        lower, higher = trials[:-1].copy(), trials[:-1].copy()
        lower[self.along], higher[self.along] = np.sort(trials[[self.along, -1]], axis=0)
        return [lower, higher]

    def values(self, trials: Floats) -> list[Floats]:
        return [
            self.space.model.run(self.space.read_compact(p), np.array(self.nodes))
            for p in self.points(trials)
        ]

    def margins(self, trials: Floats) -> Floats:
        """[node, trial]: negative where the claim fails, and -inf where the node has no finite value."""
        values = self.values(trials)
        with np.errstate(all="ignore"):
            if self.along is None:
                margins = self._room(Interval(values[0], values[0])) + self.unsettled
            else:
                slack = TOLERANCE * np.maximum(abs(values[0]), 1) + self.unsettled
                # As a rate, so that a search is not drawn to pairs that hardly differ.
                gap = abs(trials[-1] - trials[self.along])
                margins = (self.direction * (values[1] - values[0]) + slack) / gap
                if (axis := self.space.axes[self.along]).codes is not None:
                    # Two levels may be read as one number, and then the input does not rise.
                    numbers = axis.codes[axis.features.index(self.rising or 0)]
                    first, second = numbers[trials[[self.along, -1]].astype(int)]
                    margins = np.where(first == second, inf, margins)
        return np.where(np.isfinite(values).all(axis=0), margins, -inf)

    def holds_on(self, boxes: Interval, *, signs_only: bool = False) -> Bools:
        """[box]: whether the claim is certain on it. Boxes are [axis, box]."""
        model, rising = self.space.model, None
        if self.along is not None:
            axis = self.space.axes[self.along]
            if axis.words and len(axis.features) > 1:
                return np.zeros(boxes.low.shape[1], bool)
            rising = axis.features
        inputs, least = _inputs(self.space, boxes)
        bounds = Bounds(model, inputs, rising, signs_only=signs_only, least=least)
        values, derivatives = bounds.ranges.at(self.nodes), bounds.derivatives.at(self.nodes)
        with np.errstate(all="ignore"):
            if rising is None:
                room = self._room(values)
            else:
                room = derivatives.low if self.direction > 0 else -derivatives.high
        return np.asarray(((room >= 0) & values.is_finite).all(axis=0))

    def _room(self, values: Interval) -> Floats:
        least, most = (TOLERANCE * np.where(end == 0, 1, abs(end)) for end in (self.least, self.most))
        return np.asarray(np.minimum(values.low - (self.least - least), self.most + most - values.high))


def _inputs(space: Space, boxes: Interval) -> tuple[Interval, Floats]:
    """[input, box]: bounds on the unscaled inputs, and the least value of each but for an empty cell."""
    low, high, least = np.empty((3, space.model.graph.plan.inputs, boxes.low.shape[1]))
    for axis, first, last in zip(space.axes, *boxes, strict=True):
        if not axis.words:
            low[axis.features], high[axis.features], least[axis.features] = first, last, first
            continue
        places = axis.starts[:, None]
        inside = (axis.below(first) <= places) & (places <= axis.above(last))
        if isinstance(axis, Category):
            low[axis.features] = high[axis.features] = least[axis.features] = 0
            allowed = np.array(axis.features)[axis.starts.astype(int)]
            high[allowed] = inside
            low[allowed] = least[allowed] = inside & (inside.sum(axis=0) == 1)
            continue
        is_plain = (places == 0) & isinstance(axis, SpecialCells)
        for feature, codes in zip(axis.features, axis.read(axis.starts)[:, :, None], strict=True):
            lows = np.where(inside, np.where(is_plain, low[feature], codes), inf)
            low[feature], least[feature] = (
                lows.min(axis=0),
                np.where(lows == EMPTY_NUMBER, inf, lows).min(axis=0),
            )
            high[feature] = np.where(inside, np.where(is_plain, high[feature], codes), -inf).max(axis=0)
    return Interval(low, high), np.minimum(least, high)


def read_claim(domain: Domain, number: int) -> Claim:
    """The claim of the spec's check with this number. Axes that cannot matter are held at one value."""
    model = domain.model
    check, key = model.spec.checks[number], ("checks", number)
    conditions: dict[int, list[Condition]] = {}
    for name, allowed in check.when.items():
        with _at(model, where := (*key, "when", name)):
            for sequence in model.encoding.sequences:
                if sequence.name == name:
                    hint = f"name each position, as in {quoted(sequence.parts[0])} = {quoted(sequence.letters[0])}"
                    raise NetspecError(Problem(f"{quoted(name)} is a whole sequence", hint))
            named = set(model.graph.nodes(name).tolist())
            for at in domain.space.find(name):
                features = [feature for feature in domain.space.axes[at].features if feature in named]
                condition = read_condition(
                    name,
                    where,
                    features,
                    domain.field_of[features[0]],
                    allowed,
                    domain.space.axes[at].has_empty,
                )
                conditions.setdefault(at, []).append(condition)
    trend, along, rising = check.increasing or check.decreasing, None, None
    trend_key = (*key, "increasing" if check.increasing else "decreasing")
    with _at(model, (*trend_key, "input")):
        if trend:
            along, rising = domain.space.find_one(trend.input), int(model.graph.nodes(trend.input)[0])
            require_order(domain.field_of[rising])
        space = domain.cases(conditions, along)
        if along is not None and rising is not None:
            space = space.changed({along: _rising(space.axes[along], rising)})

    limits = []
    for name, span in ({trend.node: None} if trend else check.expect or {}).items():
        with _at(model, (*trend_key, "node") if trend else (*key, "expect", name)):
            limits += [(node, span) for node in _with_copies(model, name)]
    nodes = [node for node, _ in limits]
    least = np.array([[-inf if span is None or span.min is None else span.min] for _, span in limits])
    most = np.array([[inf if span is None or span.max is None else span.max] for _, span in limits])
    # Any loop that does not settle leaves every node without an answer.
    matters = space.feeding([*nodes, *model.graph.plan.fed_back]) | (np.arange(len(space.axes)) == along)
    idle = {at: axis.only([axis.below(np.zeros(1))]) for at, axis in enumerate(space.axes) if not matters[at]}
    return Claim(space.changed(idle), nodes, least, most, along, -1 if check.decreasing else 1, rising)


@contextmanager
def _at(model: Model, key: Key) -> Iterator[None]:
    """Place the errors that have no key of their own."""
    try:
        yield
    except NetspecError as error:
        raise SpecError(
            *(model.source.located(replace(p, key=p.key or key)) for p in error.problems)
        ) from None


def _with_copies(model: Model, name: str) -> list[int]:
    """The nodes that a name stands for. In an average of several starts, a hidden node has a copy in each."""
    graph, nodes = model.graph, model.graph.nodes(name).tolist()
    if not nodes:
        raise NetspecError(
            Problem(f"{quoted(name)} was removed", "remove the check too, or name another node")
        )
    hidden = {graph.names[node] for node in nodes if node not in model.encoding.scored}
    return [*nodes, *(graph.index[copy] for copy, origin in model.origins.items() if origin.name in hidden)]


def _rising(axis: Axis, feature: int) -> Axis:
    """The axis in the order of one of its inputs; others that read the column may order its words otherwise."""
    if axis.size == 1 and axis.limits == "spec":
        message = f"input {quoted(axis.name)} is held at one value, so it cannot rise"
        raise NetspecError(Problem(message, "allow it several values"))
    if axis.codes is None:
        return axis
    order = np.argsort(axis.codes[axis.features.index(feature)], kind="stable")
    reordered = replace(axis, words=tuple(axis.words[at] for at in order), codes=axis.codes[:, order])
    return reordered.only(np.argsort(order)[axis.starts.astype(int)])
