"""The standard error of each of [parameters], or the reason why it has none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netspec.arrays import Floats
from netspec.engine import one_blas_thread
from netspec.errors import Problem, listed
from netspec.model.model import Model
from netspec.optim.covariance import MOST_FREE, Errors, covariance, has_information, penalty_root
from netspec.optim.settings import has_trained_jumps
from netspec.optim.stages import Stage

_WARNINGS = {
    "not identifiable": (
        "a small change leaves the fit as it is. If others make up for it, fix one or give it a `pull`."
        " If it is a cut-off, training cannot move it: sweep it, or write the number in a soft rule."
        " Else start it elsewhere"
    ),
    "too few rows": "none is left over to measure the noise; add rows, or fix a parameter",
}


class Estimate(NamedTuple):
    """One of [parameters] after training. If `stderr` is None, the `note` says why."""

    value: float
    stderr: float | None
    note: str = ""


def estimates(
    model: Model, stages: Sequence[Stage], values: Floats, *, diverged: bool
) -> dict[str, Estimate]:
    """Each parameter's is from the last stage that trains it."""
    params = {name: int(numbers.params[0]) for name, numbers in model.graph.lowered.parameters.items()}
    found: dict[int, float | str] = {}
    for stage in reversed(stages if params else ()):
        moves = stage.parameters.moves()
        if wanted := [param for param in params.values() if moves[param] and param not in found]:
            fault = "diverged" if diverged else _obstacle(model, stage)
            found |= dict.fromkeys(wanted, fault) if fault else _of_stage(stage, values, wanted)
    is_free, results = model.graph.parameters.moves(), {}
    for name, param in params.items():
        value, error = float(values[param]), found.get(param, "not trained" if is_free[param] else "fixed")
        results[name] = Estimate(value, None, error) if isinstance(error, str) else Estimate(value, error)
    return results


def _obstacle(model: Model, stage: Stage) -> str:
    if not all(map(has_information, stage.scored.losses)):
        return "not known for this loss"
    if len(stage.parameters.free) > MOST_FREE:
        return f"not computed for over {MOST_FREE:,} free numbers"
    return "not known through a step" if has_trained_jumps(model.graph.plan, stage.parameters.moves()) else ""


def _of_stage(stage: Stage, values: Floats, wanted: list[int]) -> dict[int, float | str]:
    """Numbers at a bound count as fixed there."""
    standard, settings = stage.standard, stage.settings
    inside = (values > stage.parameters.lower) & (values < stage.parameters.upper)
    found: dict[int, float | str] = {param: "at a bound" for param in wanted if not inside[param]}
    parameters = standard.engine_parameters(stage.parameters.moves() & inside)
    if len(found) == len(wanted):
        return found
    strength, _ = parameters.penalty(settings.decay, settings.decay_biases)
    weights = standard.for_engine(standard.encode(values))
    with np.errstate(all="ignore"), one_blas_thread():
        penalty, count = penalty_root(strength, parameters.free), len(parameters.free)
        fitted = covariance(standard.plan, parameters, stage.train, penalty, weights, settings.engine)
        result = (
            fitted.errors(np.eye(count)) if fitted else Errors(np.full(count, np.nan), np.zeros(count, bool))
        )
    leader, sign = parameters.leaders()
    for param in set(wanted) - set(found):
        own = standard.param[param]
        at = parameters.free.searchsorted(leader[own])
        error = float(result.errors[at] * abs(sign[own] / standard.gain[param]))
        fault = "too few rows" if result.identifiable[at] else "not identifiable"
        found[param] = error if np.isfinite(error) else fault
    return found


def warnings_of(found: dict[str, Estimate]) -> list[Problem]:
    problems = []
    for note, hint in _WARNINGS.items():
        if names := [name for name, estimate in found.items() if estimate.note == note]:
            verb = "is" if len(names) == 1 else "are"
            message = f"{listed(names)} {verb} not identifiable"
            if note == "too few rows":
                message = f"there are too few rows for a standard error of {listed(names)}"
            problems.append(Problem.warning(note, message, hint, ("parameters", names[0].partition("[")[0])))
    return problems
