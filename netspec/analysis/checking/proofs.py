"""The ways to prove a claim, or to find a case that breaks it."""

import numpy as np

from netspec.analysis.checking.claims import Claim
from netspec.analysis.checking.intervals import Interval
from netspec.analysis.checking.verdict import Verdict
from netspec.analysis.space import Space, written
from netspec.arrays import Floats
from netspec.engine import usual_steps
from netspec.errors import quoted

# Work is counted in cells, one for each node or edge in each case or box, so that no verdict depends on a clock.
_ENUMERATED_CELLS, _MOST_ENUMERATED = 40_000_000, 300_000
_SAMPLED_CELLS, _MOST_SAMPLES, _CLIMBS = 4_000_000, 2000, 8
_BOX_CELLS, _LEAST_ROUND = 500_000, 8_000


def _cost(claim: Claim) -> int:
    plan = claim.space.model.graph.plan
    return (plan.nodes + plan.edges) * usual_steps(plan)


def _has_bounds(claim: Claim) -> bool:
    """Intervals follow a single pass, so a network with loops is only enumerated or sampled."""
    return not claim.space.model.graph.plan.loops


def _proved(method: str, detail: str = "") -> Verdict:
    return Verdict("", "proved", f"proved by {method}{detail}", method)


def decide_quickly(claim: Claim) -> Verdict | None:
    return _enumerate(claim) or (_prove_at_once(claim) if _has_bounds(claim) else None)


def _enumerate(claim: Claim) -> Verdict | None:
    if claim.trials.size > min(_ENUMERATED_CELLS / _cost(claim), _MOST_ENUMERATED):
        return None
    trials, count = claim.trials.grid(), int(claim.space.size)
    margins = claim.margins(trials).min(axis=0)
    if (margins < 0).any():
        return _failure(claim, trials, margins)
    return _proved("enumeration", f" of {count:,} case{'s' * (count != 1)}")


def _whole(space: Space) -> Interval:
    ends = np.reshape([(axis.low, axis.high) for axis in space.axes], (-1, 2))
    return Interval(ends[:, :1], ends[:, 1:])


def _prove_at_once(claim: Claim) -> Verdict | None:
    if claim.along is not None and claim.holds_on(_whole(claim.space), signs_only=True)[0]:
        return _proved("path signs")
    return _proved("intervals") if claim.holds_on(_whole(claim.space))[0] else None


def search(claim: Claim, effort: float) -> Verdict:
    """Random sampling, then hill climbing from the smallest margins, then branch and bound."""
    rng, space = np.random.default_rng(0), claim.trials
    count = int(np.clip(_SAMPLED_CELLS // _cost(claim), 64, _MOST_SAMPLES))

    def fresh(count: int) -> Floats:
        """Extremes often lie at the ends, so some trials have most of their coordinates there."""
        drawn, (low, high) = space.draw(count, rng), _whole(space)
        ends = np.choose(rng.integers(2, size=drawn.shape), [low, high])
        at_end = (rng.random(drawn.shape) < rng.random(count) * 2 - 0.7) & (abs(ends) < 1e20)
        return np.where(at_end, ends, drawn)

    trials = fresh(count)
    margins = claim.margins(trials).min(axis=0)
    for _ in range(_CLIMBS):
        if (margins < 0).any():
            break
        parents = trials[:, rng.choice(np.argsort(margins)[:4], count // _CLIMBS)]
        pull = rng.choice([1, 1, 0.1, 0.01], parents.shape[1])
        pull = pull * (rng.random(parents.shape) < max(0.2, 1.5 / len(parents)))
        moved = parents + pull * (fresh(parents.shape[1]) - parents)
        moved = np.array([axis.below(x) for axis, x in zip(space.axes, moved, strict=True)])
        trials, margins = np.c_[trials, moved], np.r_[margins, claim.margins(moved).min(axis=0)]
    failure = _failure(claim, trials, margins)
    held = Verdict("", "held", f"held on {len(margins):,} samples, but is not proved", samples=len(margins))
    return failure or (_branch(claim, effort * _BOX_CELLS) if _has_bounds(claim) else None) or held


def _branch(claim: Claim, budget: float) -> Verdict | None:
    """Halve every box that is not proved, and try its middle."""
    axes, along, boxes, proved = claim.space.axes, claim.along, _whole(claim.space), 0
    is_open = np.array([[axis.is_open] for axis in axes])

    def warped(x: Floats) -> Floats:
        """An axis without limits is halved by orders of magnitude."""
        return np.where(is_open, np.arcsinh(x), x)

    span = np.maximum(warped(boxes.high) - warped(boxes.low), 1e-300)
    while (budget := budget - max(2 * boxes.low.shape[1] * _cost(claim), _LEAST_ROUND)) > 0:
        low, high = warped(boxes.low), warped(boxes.high)
        middle = (low + high) / 2
        middle = np.clip(np.where(is_open, np.sinh(middle * is_open), middle), *boxes)
        trials = np.array([axis.below(x) for axis, x in zip(axes, middle, strict=True)])
        if along is not None:
            trials = np.r_[trials, [axes[along].above(boxes.high[along])]]
            trials[along] = axes[along].below(boxes.low[along])
        if failure := _failure(claim, trials, claim.margins(trials).min(axis=0)):
            return failure
        widest = ((high - low) / span).argmax(axis=0)
        left_high, right_low = boxes.high.copy(), boxes.low.copy()
        for at in np.unique(widest).tolist():
            cut = middle[at, chosen := widest == at]
            # The halves of a trend's axis share their border, so that no fall can hide between them.
            left_high[at, chosen] = cut if at == along else axes[at].below(cut)
            right_low[at, chosen] = cut if at == along else axes[at].above(np.nextafter(cut, np.inf))
        boxes = Interval(np.c_[boxes.low, np.minimum(right_low, boxes.high)], np.c_[left_high, boxes.high])
        holds = claim.holds_on(boxes)
        boxes, proved = boxes.at(np.s_[:, ~holds]), proved + int(holds.sum())
        if holds.all():
            return _proved("intervals", f" on {proved:,} boxes")
    return None


def _failure(claim: Claim, trials: Floats, margins: Floats) -> Verdict | None:
    """The clearest failing trial that also fails when run alone, with its numbers cut as short as will do."""
    failing, axes = np.flatnonzero(margins < 0), claim.trials.axes
    # On an axis without limits the worst case is just the most extreme, so a moderate one says more.
    magnitude = abs(trials[[axis.is_open for axis in axes]][:, failing]).max(axis=0, initial=0)
    order = np.lexsort((margins[failing], np.ceil(np.log10(1 + magnitude)), np.isinf(margins[failing])))
    for trial in trials.T[failing[order[:4]]]:
        for digits in (2, 3, 5, 8, 17):
            short = [
                axis.below(np.array([x if axis.size < np.inf else float(f"{x:.{digits}g}")]))
                for axis, x in zip(axes, trial, strict=True)
            ]
            alone = np.reshape(short, (-1, 1))
            if (margin := claim.margins(alone)[:, 0]).min() < 0:
                return _describe(claim, alone, int(margin.argmin()))
    return Verdict("", "held", "is too close to call: rounding decides it") if len(failing) else None


def _describe(claim: Claim, trial: Floats, row: int) -> Verdict:
    name = claim.space.model.graph.names[claim.nodes[row]]
    cases = [claim.space.case(point[:, 0]) for point in claim.points(trial)]
    values = [float(found[row, 0]) for found in claim.values(trial)]
    if not np.isfinite(values).all():
        fault = "has no finite value"
        if claim.space.model.graph.plan.loops:
            point = claim.points(trial)[int(np.isfinite(values).argmin())]
            fault = f"has no value, as {claim.space.model.blame(claim.space.read(point)[:, 0])}"
    elif claim.along is None:
        is_low = values[0] < claim.least[row, 0]
        value, limit = _apart(values[0], (claim.least if is_low else claim.most)[row, 0])
        fault = f"is {value}, {'below' if is_low else 'above'} {limit}"
    else:
        along = claim.space.axes[claim.along].name
        moves = f"{'falls' if claim.direction > 0 else 'rises'} from {' to '.join(_apart(*values))}"
        fault = f"{moves} as {quoted(along)} goes from {' to '.join(written(case[along]) for case in cases)}"
    earlier = cases[0] if len(cases) > 1 else None
    return Verdict("", "failed", f"failed: {quoted(name)} {fault}", None, 0, cases[-1], earlier, name, values)


def _apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers, with enough digits to tell them apart."""
    digits = next((n for n in range(4, 17) if f"{a:.{n}g}" != f"{b:.{n}g}"), 17)
    return f"{a:.{digits}g}", f"{b:.{digits}g}"
