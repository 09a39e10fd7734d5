"""The objective and the only step loop. Like the passes, they run plain or compiled.

They work on the whole vector of parameters. A parameter that must not move has both bounds at its value; a tied
parameter follows its leader.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine.buffers import BATCH_START, SALT, Lanes, Numbers, Pass
from netspec.engine.primitives import Dispatch, add_to, copy_to, each, largest, total
from netspec.ops.registry import Real
from netspec.ops.updates import UPDATES

update = Dispatch(UPDATES, "move", results=3)


class ObjectiveState(NamedTuple):
    """J = Σ row losses / weight + ½ Σ strength · (w - toward)², within bounds."""

    w: Numbers
    g: Numbers
    rows: int
    weight: float
    per_weight: float  # rows / weight
    has_penalty: int  # if not, `strength` is 0 and is not read
    has_centers: int  # likewise for `toward`
    has_bounds: int  # whether any can stop a parameter that has a gradient
    strength: Lanes
    toward: Lanes
    lower: Lanes
    upper: Lanes
    ties: int
    follower: Ints
    leader: Ints
    sign: Floats


class EpochLog(NamedTuple):
    """The state at the start of each epoch of a chunk, for the stop rules to read."""

    objective: Floats  # [epochs]
    steepest: Floats  # [epochs]: the largest entry of the projected weight · ∇J
    weights: Lanes  # [epochs · vectors]
    log_gradient: int  # whether `steepest` is wanted


class Descent(NamedTuple):
    objective_state: ObjectiveState
    log: EpochLog
    whole: Pass  # all rows
    part: Pass  # minibatches, which visit `part.data.order`: one run of all the rows for each epoch
    batch: int
    rule: int
    momentum: float
    rate: float
    has_rate_scale: int
    rate_scales: Floats  # if `has_rate_scale`: what the rate is multiplied by, in each update of a call
    memory: Lanes
    more_memory: Lanes
    has_dropout: int
    salts: Ints  # if `has_dropout`: a random number for each update of a call
    code: Ints  # that of `part`


def tie_gradients(state: ObjectiveState) -> None:
    for k in each(0, state.ties):
        add_to(state.g.flat, state.leader[k], state.sign[k] * state.g.flat[state.follower[k]])


def tie_weights(state: ObjectiveState) -> None:
    for k in each(0, state.ties):
        state.w.flat[state.follower[k]] = state.sign[k] * state.w.flat[state.leader[k]]


def from_center(state: ObjectiveState, i: int) -> Real:
    return state.w.lanes[i] - state.toward[i] if state.has_centers else state.w.lanes[i]


def objective(state: ObjectiveState, loss: float) -> float:
    """J, from the summed loss of all the rows."""
    penalty = 0.0
    for i in each(0, state.w.vectors if state.has_penalty else 0):
        away = from_center(state, i)
        penalty += total(state.strength[i] * away * away)
    return loss * (state.per_weight / state.rows) + 0.5 * penalty


def gradient(state: ObjectiveState, i: int, share: float) -> Real:
    """Part of (an estimate of) ∇J, when `state.g` is of the summed loss of rows that each count for a `share`."""
    of_loss = state.g.lanes[i] * share
    return of_loss + state.strength[i] * from_center(state, i) if state.has_penalty else of_loss


def add_penalty(state: ObjectiveState, loss: float) -> float:
    """Turn the summed loss of all the rows into J, and its gradient into ∇J."""
    tie_gradients(state)
    for i in each(0, state.w.vectors):
        state.g.lanes[i] = gradient(state, i, state.per_weight / state.rows)
    return objective(state, loss)


def projected(w: Real, g: Real, lower: Real, upper: Real) -> Real:
    """The size of a gradient, or 0 where it only pushes against a bound."""
    return np.where(((w <= lower) & (g > 0)) | ((w >= upper) & (g < 0)), 0.0, abs(g))


def clipped(w: Real, lower: Real, upper: Real) -> Real:
    raised = np.where(w < lower, lower, w)
    return np.where(raised > upper, upper, raised)


def steepest(state: ObjectiveState) -> float:
    most = 0.0
    for i in each(0, state.w.vectors):
        g = gradient(state, i, state.per_weight / state.rows)
        most = max(most, largest(projected(state.w.lanes[i], g, state.lower[i], state.upper[i])))
    return most * state.weight


def move(job: Descent, rows: int, rate: float, first: int, last: int) -> None:
    """Update vectors first..last-1 of the parameters, by the gradient of so many rows."""
    state, w = job.objective_state, job.objective_state.w
    share = state.per_weight / rows
    for i in each(first, last):
        moved, job.memory[i], job.more_memory[i] = update(
            job.rule,
            w.lanes[i],
            gradient(state, i, share),
            job.memory[i],
            job.more_memory[i],
            rate,
            job.momentum,
        )
        w.lanes[i] = clipped(moved, state.lower[i], state.upper[i]) if state.has_bounds else moved


Score = Callable[[Pass, int, int, bool, bool], float]
Move = Callable[[Descent, int, float], None]


def move_all(job: Descent, rows: int, rate: float) -> None:
    move(job, rows, rate, 0, job.objective_state.w.vectors)


def open_epoch(job: Descent, epoch: int, score_rows: Score) -> None:
    """Score all the rows, and note the state in the epoch log."""
    state, log = job.objective_state, job.log
    loss = score_rows(job.whole, 0, state.rows, True, job.batch >= state.rows or log.log_gradient != 0)
    tie_gradients(state)
    log.objective[epoch] = objective(state, loss)
    log.steepest[epoch] = steepest(state) if log.log_gradient else 0.0
    copy_to(log.weights, epoch * state.w.vectors, state.w.lanes, state.w.vectors)


def run_steps(job: Descent, first: int, last: int, score_rows: Score, move_all: Move) -> None:
    """Make updates first..last-1 of a chunk. The last two are passed in so that threads can share their work."""
    rows = job.objective_state.rows
    epoch, batch = divmod(first, -(-rows // job.batch))
    at = batch * job.batch
    for step in range(last - first):
        if at == 0:
            open_epoch(job, epoch, score_rows)
        end = min(at + job.batch, rows)
        if job.has_dropout:
            job.code[SALT], job.code[BATCH_START] = job.salts[step], epoch * rows + at
        if job.batch < rows or job.has_dropout:
            score_rows(job.part, epoch * rows + at, epoch * rows + end, False, True)
            tie_gradients(job.objective_state)
        move_all(job, end - at, job.rate * job.rate_scales[step] if job.has_rate_scale else job.rate)
        tie_weights(job.objective_state)
        epoch, at = (epoch + 1, 0) if end == rows else (epoch, end)
