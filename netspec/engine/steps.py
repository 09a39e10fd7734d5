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


def add_penalty(state: ObjectiveState, loss: float, rows: int) -> float:
    """Turn the summed loss of `rows` rows into (an estimate of) J, and its gradient into ∇J."""
    w, g = state.w, state.g
    for k in each(0, state.ties):
        add_to(g.flat, state.leader[k], state.sign[k] * g.flat[state.follower[k]])
    share, penalty = state.per_weight / rows, 0.0
    for i in each(0, w.vectors):
        away = w.lanes[i] - state.toward[i]
        penalty += total(state.strength[i] * away * away)
        g.lanes[i] = g.lanes[i] * share + state.strength[i] * away
    return loss * share + 0.5 * penalty


def projected(w: Real, g: Real, lower: Real, upper: Real) -> Real:
    """The size of a gradient, or 0 where it only pushes against a bound."""
    return np.where(((w <= lower) & (g > 0)) | ((w >= upper) & (g < 0)), 0.0, abs(g))


def clipped(w: Real, lower: Real, upper: Real) -> Real:
    raised = np.where(w < lower, lower, w)
    return np.where(raised > upper, upper, raised)


def steepest(state: ObjectiveState) -> float:
    most = 0.0
    for i in each(0, state.w.vectors):
        most = max(
            most, largest(projected(state.w.lanes[i], state.g.lanes[i], state.lower[i], state.upper[i]))
        )
    return most * state.weight


def move(job: Descent, rate: float) -> None:
    state, w = job.objective_state, job.objective_state.w
    for i in each(0, w.vectors):
        moved, job.memory[i], job.more_memory[i] = update(
            job.rule, w.lanes[i], state.g.lanes[i], job.memory[i], job.more_memory[i], rate, job.momentum
        )
        w.lanes[i] = clipped(moved, state.lower[i], state.upper[i])
    for k in each(0, state.ties):
        w.flat[state.follower[k]] = state.sign[k] * w.flat[state.leader[k]]


Score = Callable[[Pass, int, int, bool, bool], float]


def open_epoch(job: Descent, epoch: int, score_rows: Score) -> None:
    """Score all the rows, and note the state in the epoch log."""
    state, log = job.objective_state, job.log
    loss = score_rows(job.whole, 0, state.rows, True, job.batch >= state.rows or log.log_gradient != 0)
    log.objective[epoch] = add_penalty(state, loss, state.rows)
    log.steepest[epoch] = steepest(state) if log.log_gradient else 0.0
    copy_to(log.weights, epoch * state.w.vectors, state.w.lanes, state.w.vectors)


def run_steps(job: Descent, first: int, last: int, score_rows: Score) -> None:
    """Make updates first..last-1 of a chunk. `score_rows` is passed in so that threads can share the rows."""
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
            add_penalty(job.objective_state, 0.0, end - at)
        move(job, job.rate * job.rate_scales[step] if job.has_rate_scale else job.rate)
        epoch, at = (epoch + 1, 0) if end == rows else (epoch, end)
