"""The smallest change of inputs that changes a decision: the fewest inputs, and then the shortest way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf, prod

import numpy as np

from netspec.analysis.outcomes import Outcome
from netspec.analysis.space import Case, Space, product, varied
from netspec.arrays import Bools, Floats
from netspec.engine import usual_steps
from netspec.spec.columns import EMPTY_NUMBER

_CELLS, _MOST_CASES, _MOST_SETS = 100_000_000, 100_000, 3500
_POLISHED, _UNDONE = 6, 32


@dataclass(frozen=True)
class Counterfactual:
    changes: Case
    """The new values of the inputs that change."""
    decision: str
    value: float
    """Of the output, or of its new class."""
    is_smallest: bool
    """Whether every smaller change was tried."""


class Search:
    """`seen` are some realistic cases, [input, row], to start from if changing a few inputs does not do it.

    The axes in `immutable` keep the point's values.
    """

    def __init__(
        self, space: Space, outcome: Outcome, point: Floats, seen: Floats, immutable: Sequence[int] = ()
    ) -> None:
        self.space, self.outcome, self.point, self.seen = space.near(point), outcome, point[:, None], seen
        self.free = [
            at for at in np.flatnonzero(space.feeding(outcome.nodes)).tolist() if at not in immutable
        ]
        self.immutable = list(immutable)
        self.now = outcome.decide(self._values(self.point))[0]
        plan = space.model.graph.plan
        self.budget = min(_CELLS // ((plan.nodes + plan.edges) * usual_steps(plan)), _MOST_CASES)
        self.is_exhaustive = all(
            self.space.axes[at].size < inf and not self.space.axes[at].has_empty for at in self.free
        )

    def nearest(self) -> Counterfactual | None:
        """If there is none, `is_exhaustive` says whether there can be none."""
        found = self._by_fewest_inputs()
        found = self._from_other_cases() if found is None else found
        if not found.shape[1]:
            return None
        found = found[:, np.argsort(self._distance(found), kind="stable")]
        firsts = np.sort(np.unique(found != self.point, axis=1, return_index=True)[1])[:_POLISHED]
        found = np.column_stack([self._polished(found[:, [at]]) for at in firsts])
        best = found[:, [self._distance(found).argmin()]]
        values, before = self._values(best), self.space.case(self.point[:, 0])
        changes = {
            name: value for name, value in self.space.case(best[:, 0]).items() if value != before[name]
        }
        decision = self.outcome.labels[self.outcome.decide(values)[0]]
        return Counterfactual(changes, decision, float(values.max()), self.is_exhaustive)

    def _values(self, points: Floats) -> Floats:
        return self.space.model.run(self.space.read_compact(points), np.array(self.outcome.nodes))

    def _decides_otherwise(self, points: Floats) -> Bools:
        decided = self.outcome.decide(self._values(points))
        return np.asarray((decided != self.now) & (decided >= 0))

    def _distance(self, points: Floats) -> Floats:
        """The number of inputs changed, plus a fraction for how far they move within their ranges."""
        spans = np.array([[(axis.high - axis.low or 1) if axis.ordered else 1] for axis in self.space.axes])
        moves = np.minimum(abs(points - self.point) / spans, 1)
        return np.asarray((moves > 0).sum(axis=0) + moves.sum(axis=0) / (len(moves) + 1))

    def _by_fewest_inputs(self) -> Floats | None:
        """Change one input, then two, and so on. None if the budget ends first."""
        budget, axes, tried = max(self.budget, 2 * len(self.free)), self.space.axes, 0
        for size in range(1, len(self.free) + 1):
            count = int(np.clip(budget // len(self.free), 2, {1: 129, 2: 17}.get(size, 5)))
            others = {at: np.setdiff1d(axes[at].steps(count), self.point[at]) for at in self.free}
            batches, is_cut = [self.point], False
            for chosen in combinations(self.free, size):
                budget, tried = budget - prod(len(others[at]) for at in chosen), tried + 1
                if is_cut := budget < 0 or tried > _MOST_SETS:
                    self.is_exhaustive = False
                    break
                batches.append(varied(self.point, chosen, product([others[at] for at in chosen])))
            points = np.concatenate(batches, axis=1)
            if (differs := self._decides_otherwise(points)).any():
                return np.asarray(points[:, differs])
            if is_cut:
                return None
        return self.point[:, :0]

    def _from_other_cases(self) -> Floats:
        """Take cases with another decision, and undo their differences while it stays so."""
        count = max(self.budget // 20, 16)
        points = np.c_[
            self.space.locate(self.seen[:, :count]), self.space.draw(count, np.random.default_rng(0))
        ]
        points[self.immutable] = self.point[self.immutable]
        points = points[:, self._decides_otherwise(points)]
        found = points[:, np.argsort(self._distance(points))[:_POLISHED]]
        rng, budget = np.random.default_rng(0), 2 * self.budget
        for point in found.T:
            while budget > 0:
                changed = np.flatnonzero(point != self.point[:, 0])
                # Single differences, and random sets of them, which get much further when there are hundreds.
                undo = rng.random((len(changed), 2 * _UNDONE)) < np.geomspace(0.01, 0.9, 2 * _UNDONE)
                undo = np.c_[
                    undo, np.arange(len(changed))[:, None] == rng.permutation(len(changed))[:_UNDONE]
                ]
                undone = np.repeat(point[:, None], undo.shape[1], axis=1)
                undone[changed] = np.where(undo, self.point[changed], undone[changed])
                undone, budget = (
                    undone[:, self._decides_otherwise(undone) & undo.any(axis=0)],
                    budget - undo.shape[1],
                )
                if not undone.size:
                    break
                point[:] = undone[:, self._distance(undone).argmin()]
        return np.asarray(found)

    def _polished(self, point: Floats) -> Floats:
        """Move each number back towards the case, and keep it short enough to type."""
        for at in np.flatnonzero(point != self.point)[:_UNDONE].tolist():
            axis, near = self.space.axes[at], self.point[at, 0]
            if axis.size < inf or EMPTY_NUMBER in (near, point[at, 0]):
                continue
            places = 3 - int(np.floor(np.log10(axis.high - axis.low)))
            for _ in range(3):
                tries = np.repeat(point, 33, axis=1)
                tries[at, :-1] = axis.below(np.linspace(near, point[at, 0], 32).round(places))
                first = int(self._decides_otherwise(tries).argmax())
                near, point = tries[at, max(first - 1, 0)], tries[:, [first]]
        return point
