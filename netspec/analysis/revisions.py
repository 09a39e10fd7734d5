"""What changed in soft rules and in curves, in words."""

from typing import Any, NamedTuple

import numpy as np

from netspec.analysis.legible import legible
from netspec.arrays import Floats
from netspec.errors import quoted
from netspec.graph.lowering.records import Curve
from netspec.graph.lowering.soft_rules import WEIGHT

_DROPPED = 0.25  # of its weight, at most, is left to a condition that is called dropped
_NOTABLE = 0.02


class Revision(NamedTuple):
    """One number of a soft rule."""

    status: str
    """One of "moved" (a cut-off), "dropped", "weakened", "strengthened", "reversed", "added", "easier" and "harder"."""
    condition: str
    """Its text; or the source of an edge in the rule's `from`."""
    a: float
    b: float
    effect: float
    """The change times the spread of what it acts on, in units of the weight that a condition starts with."""
    words: str


class RuleChange(NamedTuple):
    rule: str
    effect: float
    """The mean change in the rule's value that its own numbers make on the rows; NaN without rows."""
    flipped: float
    """The share of the rows on which they change its answer; NaN without rows."""
    revisions: list[Revision]
    """The largest effect first."""

    def notable(self, most: int) -> list[Revision]:
        return [revision for revision in self.revisions[:most] if revision.effect >= _NOTABLE]

    @property
    def words(self) -> str:
        if np.isnan(self.effect):
            return f"Rule {self.rule} changed"
        answer = f"on {self.flipped:.1%} of the rows" if self.flipped else "on no row"
        return f"Rule {self.rule} changed its answer {answer}, and its value by {self.effect:.2g} on average"

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"revisions": [revision._asdict() for revision in self.revisions]}


def revision(field: str, condition: str, a: float, b: float, spread: float, share: float = 1.0) -> Revision:
    """`field` is "cut", "threshold", "weight", or "edge" for one in `from`. `spread` is that of what it acts on.

    Decay alone leaves a weight at `share` of its start, so only one that falls far below that is dropped.
    """
    span = f"from {legible(a, b - a, digits=3)} to {legible(b, b - a, digits=3)}"
    effect = abs(b - a) * spread / WEIGHT
    if field == "cut":
        # About this share of the rows lies between the two cut-offs.
        between = min(0.4 * abs(b - a) / spread, 0.5)
        words = f"the cut-off of {quoted(condition)} moved {span}"
        return Revision("moved", condition, a, b, (between * (1 - between)) ** 0.5, words)
    if field == "threshold":
        status = "easier" if b < a else "harder"
        words = f"{quoted(condition)} is {status} to meet: its threshold went {span}"
    elif not a:
        status, side = "added", "for" if b > 0 else "against"
        words = (
            f"{quoted(condition)} was added: it counts {side} the rule, with weight {legible(b, digits=3)}"
        )
    else:
        status = "strengthened" if b / a > 1 else "weakened" if b / a > 0 else "reversed"
        status = "dropped" if abs(b / a) <= _DROPPED * share else status
        words = f"{quoted(condition)} was {status}: its weight went {span}"
    return Revision(status, condition, a, b, effect, words)


class CurveChange(NamedTuple):
    kind: str
    """"curve" or "bands"."""
    source: str
    target: str
    status: str
    """One of "added", "removed", "changed", "set" and "unset"."""
    at: float
    """Where the source is when the two differ most; NaN unless both have heights."""
    a: float
    """The height there."""
    b: float
    words: str


def curve_change(
    names: tuple[str, str], old: tuple[Curve, Floats] | None, new: tuple[Curve, Floats] | None
) -> CurveChange | None:
    """Each curve comes with the values of its network's parameters."""
    sides = [side for side in (old, new) if side]
    kind, known = sides[-1][0].kind, [side for side in sides if _has_heights(*side)]
    what = f"The {kind} {' -> '.join(names)}"
    if len(known) == 2:
        knots = np.unique(np.concatenate([np.asarray(curve.knots) for curve, _ in known]))
        # Between knots both are straight, but bands jump at theirs.
        places = np.concatenate([knots, np.nextafter(knots[np.isfinite(knots)], -np.inf)])
        before, after = (curve.at(values, places) for curve, values in known)
        gaps = np.abs(after - before)
        at = int(np.argmax(gaps >= gaps.max() * (1 - 1e-9)))
        x, a, b = float(places[at]), float(before[at]), float(after[at])
        if a == b:
            return None
        where = f"{names[0]} = {legible(x)}" if np.isfinite(x) else f"the lowest {names[0]}"
        words = f"{what} changed most at {where}, from {legible(a, b - a)} to {legible(b, b - a)}"
        return CurveChange(kind, *names, "changed", x, a, b, words)
    if old and new and not known:
        return None
    status = "added" if not old else "removed" if not new else "set" if _has_heights(*new) else "unset"
    words = f"{what} {'were' if kind == 'bands' else 'was'} {status}"
    if new and known and status != "unset":
        words += f": {_shape(*new)}"
    return CurveChange(kind, *names, status, np.nan, np.nan, np.nan, words)


def _has_heights(curve: Curve, values: Floats) -> bool:
    return curve.knots is not None and not np.isnan(values[curve.numbers.params]).any()


def _shape(curve: Curve, values: Floats) -> str:
    assert curve.knots is not None
    heights = curve.heights(values)
    if heights.min() == heights.max():
        return f"flat, at {legible(heights[0])}"
    ends = sorted([int(heights.argmin()), int(heights.argmax())])
    first, last = (f"{legible(heights[at])} at {curve.source} = {legible(curve.knots[at])}" for at in ends)
    return f"{'rising' if heights[ends[0]] < heights[ends[1]] else 'falling'} from {first} to {last}"
