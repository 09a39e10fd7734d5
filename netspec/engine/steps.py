"""The objective and the only step loop. Like the sweep, they run plain or compiled.

They work on the whole vector of slots. A slot that must not move has both bounds at its value; a tied
slot follows its leader.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine.frames import Lanes, Numbers, Pass
from netspec.engine.primitives import Choice, add_to, copy_to, each, largest, total
from netspec.ops.catalogue import Real
from netspec.ops.updates import UPDATES

update = Choice(UPDATES, "move", results=3)


class Goal(NamedTuple):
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


class Trail(NamedTuple):
    """The state at the start of each epoch of a chunk, for the stop rules to read."""

    objective: Floats  # [epochs]
    steepest: Floats  # [epochs]: the largest entry of the projected weight · ∇J
    weights: Lanes  # [epochs · vectors]
    watch_gradient: int  # whether `steepest` is wanted


class Descent(NamedTuple):
    goal: Goal
    trail: Trail
    whole: Pass  # all rows
    part: Pass  # minibatches, which visit `part.data.order`: one run of all the rows for each epoch
    batch: int
    rule: int
    momentum: float
    rate: float
    paced: int
    paces: Floats  # if `paced`: what the rate is multiplied by, in each update of a call
    memory: Lanes
    more_memory: Lanes


def add_penalty(goal: Goal, loss: float, rows: int) -> float:
    """Turn the summed loss of `rows` rows into (an estimate of) J, and its gradient into ∇J."""
    w, g = goal.w, goal.g
    for k in each(0, goal.ties):
        add_to(g.slots, goal.leader[k], goal.sign[k] * g.slots[goal.follower[k]])
    share, penalty = goal.per_weight / rows, 0.0
    for i in each(0, w.vectors):
        away = w.lanes[i] - goal.toward[i]
        penalty += total(goal.strength[i] * away * away)
        g.lanes[i] = g.lanes[i] * share + goal.strength[i] * away
    return loss * share + 0.5 * penalty


def projected(w: Real, g: Real, lower: Real, upper: Real) -> Real:
    """The size of a gradient, or 0 where it only pushes against a bound."""
    return np.where(((w <= lower) & (g > 0)) | ((w >= upper) & (g < 0)), 0.0, abs(g))


def clipped(w: Real, lower: Real, upper: Real) -> Real:
    raised = np.where(w < lower, lower, w)
    return np.where(raised > upper, upper, raised)


def steepest(goal: Goal) -> float:
    most = 0.0
    for i in each(0, goal.w.vectors):
        most = max(most, largest(projected(goal.w.lanes[i], goal.g.lanes[i], goal.lower[i], goal.upper[i])))
    return most * goal.weight


def move(job: Descent, rate: float) -> None:
    goal, w = job.goal, job.goal.w
    for i in each(0, w.vectors):
        moved, job.memory[i], job.more_memory[i] = update(
            job.rule, w.lanes[i], goal.g.lanes[i], job.memory[i], job.more_memory[i], rate, job.momentum
        )
        w.lanes[i] = clipped(moved, goal.lower[i], goal.upper[i])
    for k in each(0, goal.ties):
        w.slots[goal.follower[k]] = goal.sign[k] * w.slots[goal.leader[k]]


Score = Callable[[Pass, int, int, bool, bool], float]


def open_epoch(job: Descent, epoch: int, score_rows: Score) -> None:
    """Score all the rows, and note the state in the trail."""
    goal, trail = job.goal, job.trail
    loss = score_rows(job.whole, 0, goal.rows, True, job.batch >= goal.rows or trail.watch_gradient != 0)
    trail.objective[epoch] = add_penalty(goal, loss, goal.rows)
    trail.steepest[epoch] = steepest(goal) if trail.watch_gradient else 0.0
    copy_to(trail.weights, epoch * goal.w.vectors, goal.w.lanes, goal.w.vectors)


def run_steps(job: Descent, first: int, last: int, score_rows: Score) -> None:
    """Make updates first..last-1 of a chunk. `score_rows` is passed in so that threads can share the rows."""
    rows = job.goal.rows
    epoch, batch = divmod(first, -(-rows // job.batch))
    at = batch * job.batch
    for step in range(last - first):
        if at == 0:
            open_epoch(job, epoch, score_rows)
        end = min(at + job.batch, rows)
        if job.batch < rows:
            score_rows(job.part, epoch * rows + at, epoch * rows + end, False, True)
            add_penalty(job.goal, 0.0, end - at)
        move(job, job.rate * job.paces[step] if job.paced else job.rate)
        epoch, at = (epoch + 1, 0) if end == rows else (epoch, end)
