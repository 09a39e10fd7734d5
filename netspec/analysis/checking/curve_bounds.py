"""Bounds on what a curve or bands pass on, read off their points: far tighter than a sum of ramps or steps."""

from typing import NamedTuple

import numpy as np

from netspec.analysis.checking.intervals import ROUNDING, Interval, outward
from netspec.arrays import Floats, Ints
from netspec.graph.lowering.records import Curve
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER


class CurveBounds(NamedTuple):
    curve: Curve
    values: Floats
    """Of all the network's parameters."""
    source: int
    edges: Ints
    """Those of the plan that it adds up: one for each knot, and then any for its `empty`."""

    def value(self, x: Interval, least: Floats) -> Interval:
        """[box]. Where `x` reaches down to an empty cell, its numbers start at `least`."""
        curve, knots, heights = self.curve, np.asarray(self.curve.knots), self.curve.heights(self.values)
        inside = (least < knots[:, None]) & (knots[:, None] <= x.high)
        ends = [curve.at(self.values, least), curve.at(self.values, x.high)]
        found = np.vstack([*ends, np.where(inside, heights[:, None], ends[0])])
        if len(self.edges) > len(knots):
            empty = self.values[self.edges[-1]]
            found = np.where(x.high == EMPTY_NUMBER, empty, np.vstack([found, found[0]]))
            found[-1] = np.where(x.low == EMPTY_NUMBER, empty, found[-1])
        # A ramp loses the digits that its knots have in common.
        error = (
            0.0
            if curve.kind == "bands"
            else ROUNDING * abs(self._slopes()) @ (abs(knots[1:]) + abs(knots[:-1]))
        )
        return Interval(found.min(axis=0) - error, found.max(axis=0) + error).unless(~x.is_finite)

    def slope(self, x: Interval) -> Interval:
        """[box]. That of bands is infinite at a cut point."""
        knots = np.asarray(self.curve.knots)[:, None]
        if self.curve.kind == "bands":
            steps = np.diff(self.curve.heights(self.values), prepend=0)[:, None]
            steps = np.where((x.low < knots) & (knots <= x.high), steps, 0)
            found = Interval(
                np.where((steps < 0).any(axis=0), -np.inf, 0), np.where((steps > 0).any(axis=0), np.inf, 0)
            )
        else:
            slopes, ends = np.pad(self._slopes(), 1)[:, None], np.vstack([[-np.inf], knots, [np.inf]])
            met = (ends[:-1] < x.high) & (x.low < ends[1:])
            low, high = np.where(met, slopes, np.inf).min(axis=0), np.where(met, slopes, -np.inf).max(axis=0)
            found = outward(Interval(low, high).unless(~met.any(axis=0), 0.0))
        return found.unless(~x.is_finite)

    def _slopes(self) -> Floats:
        return np.diff(self.curve.heights(self.values)) / np.diff(np.asarray(self.curve.knots))


def curves_into(model: Model) -> dict[int, list[CurveBounds]]:
    """By the plan's node that adds them up."""
    graph, found = model.graph, dict[int, list[CurveBounds]]()
    empties = {(empty.source, empty.target): empty.numbers.params for empty in graph.lowered.empties}
    for curve in graph.lowered.curves:
        edges = np.array([*curve.numbers.params, *empties.get((curve.source, curve.target), ())])
        bounds = CurveBounds(curve, model.values, graph.index[curve.source], edges)
        found.setdefault(int(graph.plan.target[edges[0]]), []).append(bounds)
    return found
