"""What went wrong in a fit, in plain words, with the setting to change. A healthy fit gets none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.targets import Target
from netspec.errors import Problem, listed, quoted
from netspec.graph.plan import Plan
from netspec.model.metrics import Scores
from netspec.ops.activations import ACTIVATIONS
from netspec.optim.monitor import Run, last_tenth
from netspec.optim.settings import Settings
from netspec.spec.names import possible_groups

_STILL_FALLING = 0.01  # of J, over the last tenth of the epochs
_SWING = 0.05  # of J, from one epoch to the next
_SAFE_RATE = 0.01  # of Adam
_STUCK = 1e-3  # of the activation's range
_FEWEST_HELD_OUT = 20


@dataclass(frozen=True, kw_only=True)
class Evidence:
    plan: Plan
    names: Sequence[str]
    is_generated: Bools  # [node]: these are not examined, and never named
    has_parameters: bool  # whether any of [parameters] was free
    settings: Settings
    run: Run
    targets: Sequence[Target]
    scored: Sequence[int]
    wanted: Floats  # [output, training row]
    low: Floats  # [node]: the least and the greatest value on the training rows, as the network has them
    high: Floats
    flat: Floats  # [node]: the share of training rows on which a bounded activation is at one of its ends
    trained: Bools  # [node]: whether any of its parameters was free
    train: dict[str, Scores]
    held_out: dict[str, Scores]
    unsettled: str = ""  # with loops: why the first training row that has no answer has none


def diagnose(evidence: Evidence) -> list[Problem]:
    if evidence.run.stop == "diverged":
        return [_diverged(evidence)]
    checks: list[Callable[[Evidence], Iterator[Problem]]] = [
        _oscillation,
        _stability,
        _outputs,
        _stuck_nodes,
        _limit,
    ]
    return [problem for check in checks for problem in check(evidence)]


def _slower(settings: Settings) -> str:
    if not settings.uses("rate"):
        return "raise decay, or scale the inputs"
    return f"lower rate, say to {settings.rate / 10:g}" + (", or momentum" if settings.momentum > 0.9 else "")


def _diverged(evidence: Evidence) -> Problem:
    run, settings = evidence.run, evidence.settings
    if run.epochs > 0:
        message = f"training diverged: the loss grew without bound by epoch {run.epochs:,}"
        return Problem(message, _slower(settings), ("train", "rate"), kind="diverged")
    if evidence.unsettled:
        hint = "change the fixed weights, formulas or starts on the loop, or raise steps in [loops]"
        return Problem(
            f"training cannot start: on a training row, {evidence.unsettled}",
            hint,
            ("loops",),
            kind="diverged",
        )
    if (loops := evidence.plan.loops) and loops.tolerance:
        message = f"training cannot start, most likely as some rows need nearly all the {loops.steps:,} steps to settle"
        return Problem(message, "raise steps in [loops], or tolerance", ("loops",), kind="diverged")
    broken = np.flatnonzero(~(np.isfinite(evidence.low) & np.isfinite(evidence.high) | evidence.is_generated))
    cause = f": node {quoted(evidence.names[broken[0]])} is not finite on some rows" if len(broken) else ""
    hint = (
        "give that node, or its [parameters], hand values or bounds that keep it in its domain"
        if cause
        else "check masks, scales and starting values"
    )
    return Problem(f"the loss is not finite at the start{cause}", hint, ("train",), kind="diverged")


def _stability(evidence: Evidence) -> Iterator[Problem]:
    run = evidence.run
    hint = (
        "raise steps in [loops], so that slower loops can settle; or raise decay, or bound the loops' weights"
    )
    if run.stop == "unstable":
        message = "a closer fit needs loops that do not settle, so training kept the last weights that do"
        yield Problem.warning("unstable", message, hint, ("loops",))
    elif run.penalties > 1:  # the first limit on their gain is usual
        message = f"training weakened the loops {run.penalties} times to keep them settling, at some cost to the fit"
        yield Problem.warning("unstable", message, hint, ("loops",))


def _oscillation(evidence: Evidence) -> Iterator[Problem]:
    objective = np.concatenate(evidence.run.objective)
    late = objective[len(objective) // 2 :]
    if not evidence.settings.uses("rate") or len(late) < 8 or evidence.run.stop not in ("epochs", "seconds"):
        return
    # Noise around a nearly perfect fit is no fault, so swings are also measured against where the loss began.
    rises = np.diff(late)
    swing = np.abs(rises).mean()
    noise, least, end = 0.01 * np.min(objective[:2]), objective.min(), objective[-1]
    if (rises > 0).mean() > 0.25 and swing > _SWING * late.mean() + noise:
        message = f"the loss oscillates, between {late.min():.3g} and {late.max():.3g}, instead of settling"
    elif end > 2 * least + noise:
        message = f"the loss fell to {least:.3g}, but then rose to end at {end:.3g}"
    else:
        return
    yield Problem.warning("oscillating", message, _slower(evidence.settings), ("train", "rate"))


def _outputs(evidence: Evidence) -> Iterator[Problem]:
    settings = evidence.settings
    retry = (
        _slower(settings) if settings.uses("rate") and settings.rate >= 1 else "lower decay, raise restarts"
    )
    if evidence.has_parameters:
        retry = "start [parameters] at values of about the right size, or raise restarts"
    retry += "; if that fails, the inputs or the wiring do not carry the answer"
    for target in evidence.targets:
        name, key, scores = quoted(target.name), ("outputs", target.name), evidence.train[target.name]
        if not scores["rows"] or not target.importance:
            if target.importance:
                yield Problem.warning(
                    "no labels", f"output {name} has no label in any training row", "add some", key
                )
            continue
        nodes = [evidence.scored[row] for row in target.rows]
        wanted = evidence.wanted[list(target.rows)]
        held_out = evidence.held_out.get(target.name, {"rows": 0})
        if scores["r2"] is None:
            what = "one class" if "accuracy" in scores else "one value"
            message = f"the training rows hold only {what} for {name}, so there is nothing to tell apart"
            yield Problem.warning("one class", message, "train on rows that have more than one", key)
        elif (evidence.high - evidence.low)[nodes].max() < _STUCK * np.nanstd(wanted, axis=1).max():
            yield Problem.warning(
                "constant output", f"output {name} gives the same answer for every row", retry, key
            )
        elif shortfall := _shortfall(scores, target):
            yield Problem.warning("no better", f"on the training rows, {name} {shortfall}", retry, key)
        elif held_out["rows"] >= _FEWEST_HELD_OUT and (gap := _gap(scores, held_out)):
            hint = f"raise decay, say to {max(settings.decay * 10, 0.01):g}; or use more rows or fewer nodes"
            yield Problem.warning(
                "overfitted", f"output {name} is overfitted: {gap}", hint, ("train", "decay")
            )
        elif held_out["rows"] >= _FEWEST_HELD_OUT and (shortfall := _shortfall(held_out, target)):
            hint = "use more rows, or inputs that carry the answer"
            yield Problem.warning("no better", f"on the held-out rows, {name} {shortfall}", hint, key)


def _shortfall(scores: Scores, target: Target) -> str:
    if "accuracy" in scores:
        # With class weights, or a rare class, a good ranking may lose to the majority on accuracy alone.
        if scores["accuracy"] > scores["baseline"]["accuracy"] or scores["auc"] is None:
            return ""
        if scores["auc"] > 0.7 and (target.class_weights or (scores["r2"] or 0) > 0.05):
            return ""
        return f"is right {scores['accuracy']:.1%} of the time, no better than always giving the commonest answer"
    if scores["r2"] is None or scores["r2"] > 0.01:
        return ""
    return f"has an RMSE of {scores['rmse']:.4g}, no better than always giving the mean"


def _gap(train: Scores, held_out: Scores) -> str:
    if "accuracy" in train and "accuracy" in held_out:
        margin = 2 * np.sqrt(held_out["accuracy"] * (1 - held_out["accuracy"]) / held_out["rows"])
        if train["accuracy"] - held_out["accuracy"] > max(0.1, margin):
            return f"{train['accuracy']:.1%} right on the training rows, {held_out['accuracy']:.1%} on held-out ones"
        # Accuracy hides what happens to a rare class.
        areas = train["auc"], held_out["auc"]
        if None not in areas and areas[0] - areas[1] > max(0.1, 2 * _auc_error(held_out)):
            return f"AUC {areas[0]:.3f} on the training rows, {areas[1]:.3f} on held-out ones"
    elif (
        held_out["r2"] is not None
        and train["r2"] - held_out["r2"] > 0.2
        and held_out["mse"] > 2 * train["mse"]
    ):
        return f"RMSE {train['rmse']:.4g} on the training rows, {held_out['rmse']:.4g} on held-out ones"
    return ""


def _auc_error(scores: Scores) -> float:
    """About its standard error, which goes by the rows of the rarest class."""
    totals = np.sum(scores["confusion"]["counts"], axis=1)
    rows = scores["rows"] * totals[totals > 0] / totals.sum()
    return float(np.sqrt((1 / rows.min() + 1 / (rows.sum() - rows.min())) / 12))


def _stuck_nodes(evidence: Evidence) -> Iterator[Problem]:
    """Nodes that pass nothing on. A few in a large group are spare capacity; a node named by hand is not."""
    plan, settings = evidence.plan, evidence.settings
    activations = [ACTIVATIONS[block.activation] for block in plan.blocks]
    hidden = evidence.trained & ~evidence.is_generated & (np.diff(plan.start) > 0)
    hidden[list(evidence.scored)] = False
    still = hidden & (evidence.high - evidence.low < _STUCK)
    rectifies = plan.per_node(False, [op.name == "relu" for op in activations])
    saturates = plan.per_node(False, [op.flat_beyond < np.inf for op in activations])
    dead = still & rectifies & (evidence.high <= 0)
    saturated = still & saturates & (evidence.flat == 1)
    is_member = np.array([name.endswith("]") for name in evidence.names])
    # With short steps, it is decay that switches off the members that the fit does not need.
    is_pruned = settings.decay > 0 and settings.optimizer == "adam" and settings.rate <= _SAFE_RATE
    hint = (
        _slower(settings) if settings.uses("rate") else "raise restarts, or start from smaller hand weights"
    )
    for kind, nodes, state in (
        ("dead", dead, "at 0"),
        ("saturated", saturated, "at one end of its activation"),
    ):
        if (nodes & is_member).sum() < (1 if is_pruned else 0.5) * (hidden & is_member).sum():
            nodes = nodes & ~is_member
        if nodes.sum() > 0.05 * hidden.sum():
            names = [evidence.names[node] for node in np.flatnonzero(nodes).tolist()]
            message = f"{listed(names)} {'is' if len(names) == 1 else 'are each'} {kind}: {state} on every training row"
            yield Problem.warning(kind, message, hint, ("nodes", (*possible_groups(names[0]), names[0])[0]))


def _limit(evidence: Evidence) -> Iterator[Problem]:
    run = evidence.run
    if run.stop not in ("epochs", "seconds") or not run.epochs:
        return
    if all(scores.get("accuracy") == 1 for scores in evidence.train.values()) and not run.validation:
        return  # the loss can then fall for ever, as the same answers grow more confident
    curve = np.minimum.accumulate(np.concatenate(run.validation or run.objective))
    fall = curve[-1 - last_tenth(len(curve) - 1)] - curve[-1]
    if run.stop == "epochs" and not run.validation:
        fall -= max(run.penalty_fall, 0)  # smaller weights alone are no better fit
    # Progress that is small beside all that was learned is the long tail of a good fit.
    if fall > _STILL_FALLING * curve[-1] + 0.001 * (curve[0] - curve[-1]):
        message = f"training stopped at the limit on {run.stop}, with the loss still falling"
        faster = ", or rate" if evidence.settings.uses("rate") else ""
        yield Problem.warning("limit", message, f"raise {run.stop}{faster}", ("train", run.stop))
