"""Run a spec's `[[checks]]`: prove each one, or find a case that breaks it, or say how hard that was tried."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

import numpy as np

from netspec import rows
from netspec.analysis import domain
from netspec.analysis.checking.claims import Claim, read_claim
from netspec.analysis.checking.intervals import Interval
from netspec.analysis.space import Case, Space, written
from netspec.arrays import Floats
from netspec.errors import listed, quoted
from netspec.model import Model

# Work is counted in cells, one for each node or edge in each case or box, so that no verdict depends on a clock.
_ENUMERATED_CELLS, _MOST_ENUMERATED = 40_000_000, 300_000
_SAMPLED_CELLS, _MOST_SAMPLES, _CLIMBS = 4_000_000, 2000, 8
_BOX_CELLS, _LEAST_ROUND = 500_000, 8_000


@dataclass(frozen=True)
class Verdict:
    name: str
    status: Literal["proved", "held", "failed", "waiting"]
    message: str
    """The verdict in words."""
    method: str | None = None
    """Of a proof: "enumeration", "intervals" or "path signs"."""
    samples: int = 0
    counterexample: Case | None = None
    compared_with: Case | None = None
    """For a trend: the same case with a lower value of the input."""
    node: str | None = None
    values: list[float] = field(default_factory=list)
    """Of `node`, in each of the `cases`."""
    within_rows: list[str] = field(default_factory=list)
    """Inputs that have no range, and were kept within what the training rows hold."""

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def cases(self) -> list[Case]:
        return [case for case in (self.compared_with, self.counterexample) if case is not None]

    def __str__(self) -> str:
        scope = f", with {listed(self.within_rows, 4)} within the training rows' range" * bool(
            self.within_rows
        )
        return f"{self.message}{scope}"

    def commands(self, spec: object, options: Sequence[str] = ()) -> list[str]:
        """The commands that show the failure, for the spec at this path."""
        lines = []
        for case in self.cases:
            pairs = [f"{name}={written(value)}" for name, value in case.items()]
            words = [str(spec), *pairs]
            is_dashed = any(word.startswith("-") for word in words)
            lines.append(
                shlex.join(
                    ["netspec", "run", *([*options, "--", *words] if is_dashed else [*words, *options])]
                )
            )
        return lines

    def as_json(self) -> dict[str, Any]:
        values = [value if np.isfinite(value) else None for value in self.values]
        return {**vars(self), "message": str(self), "values": values}


def validate_checks(net: Model) -> list[Claim]:
    """Raise for a check that names a word or an input wrongly. It needs no weights and no data."""
    space = Space.of(net) if net.spec.checks else None
    return [read_claim(net, at, space) for at in range(len(net.spec.checks)) if space]


def run_checks(net: Model, *, seen: Floats | None = None, effort: float = 1.0) -> list[Verdict]:
    """A verdict for each of the spec's checks.

    `seen`, from `domain.known_inputs`, saves reading the data again. `effort` scales the search for a proof.
    """
    claims, names = validate_checks(net), [check.name for check in net.spec.checks]
    if np.isnan(net.values).any() or not (net.encoding.is_fitted or rows.has_data(net.source)):
        unset = "some weights are unset" if np.isnan(net.values).any() else "a scale or fill is not fitted"
        return [Verdict(name, "waiting", f"waits for training: {unset}") for name in names]

    @cache
    def known() -> Space:
        return Space.of(net, domain.known_inputs(net) if seen is None else seen)

    verdicts = []
    for at, claim in enumerate(claims):
        verdict = _enumerate(claim) or _prove_at_once(claim)
        if verdict is None:
            if any(axis.limits == "none" for axis in claim.space.axes):
                claim = read_claim(net, at, known())
                verdict = _enumerate(claim) or _prove_at_once(claim)
            verdict = verdict or _search(claim, effort)
            axes = [claim.space.axes[k] for k in claim.space.declared_order]
            if not verdict.failed:
                verdict = replace(verdict, within_rows=[axis.name for axis in axes if axis.limits == "rows"])
        verdicts.append(replace(verdict, name=names[at]))
    return verdicts


def _cost(claim: Claim) -> int:
    plan = claim.space.model.graph.plan
    return plan.nodes + plan.edges


def _proved(method: str, detail: str = "") -> Verdict:
    return Verdict("", "proved", f"proved by {method}{detail}", method)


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


def _search(claim: Claim, effort: float) -> Verdict:
    """Samples, then climbs from the closest calls, then branch and bound."""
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
    return failure or _branch(claim, effort * _BOX_CELLS) or held


def _branch(claim: Claim, budget: float) -> Verdict | None:
    """Halve every box that is not settled, and try its middle."""
    axes, along, boxes, settled = claim.space.axes, claim.along, _whole(claim.space), 0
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
        boxes, settled = boxes.at(np.s_[:, ~holds]), settled + int(holds.sum())
        if holds.all():
            return _proved("intervals", f" on {settled:,} boxes")
    return None


def _failure(claim: Claim, trials: Floats, margins: Floats) -> Verdict | None:
    """The clearest failing trial that also fails when run alone, with its numbers cut as short as will do."""
    failing, axes = np.flatnonzero(margins < 0), claim.trials.axes
    # On an axis without limits the worst case is just the wildest, so a tame one says more.
    wildness = abs(trials[[axis.is_open for axis in axes]][:, failing]).max(axis=0, initial=0)
    order = np.lexsort((margins[failing], np.ceil(np.log10(1 + wildness)), np.isinf(margins[failing])))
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
