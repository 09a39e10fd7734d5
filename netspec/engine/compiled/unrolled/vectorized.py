"""Per-row updates of several fits at once, one in each lane of a vector.

One row's update is a chain in which each operation waits for the last, so several fits cost little more than one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine import buffers
from netspec.engine.buffers import Rows
from netspec.engine.compiled.lanes import scalars
from netspec.engine.compiled.packing import Packed, call, struct_at
from netspec.engine.compiled.unrolled.straight import Code
from netspec.engine.compiled.unrolled.update import FEED, state_of
from netspec.engine.steps import Descent, open_epoch


class StepRange(NamedTuple):
    """Updates first..last-1 of one fit's chunk, as for `steps.run_steps`."""

    job: Descent
    packed: Packed
    rows: Rows  # which lie row by row, and have an order
    first: int
    last: int


class Vectorized(NamedTuple):
    like: Packed  # any of the jobs, for its type
    fits: int
    width: int
    code: int
    state: Floats  # [place, lane]
    feeds: Ints  # [lane, FEED]
    origins: Ints  # [fit, FEED]: each one's feed at step 0
    strides: Ints  # [FEED]: how far a step moves a feed
    jobs: Ints  # [fit]: addresses
    step: Ints
    last: Ints


def stacked(step_ranges: Sequence[StepRange], code: Code, width: int) -> Packed:
    states = np.column_stack([state_of(step_range.job) for step_range in step_ranges])
    state = buffers.aligned(len(states), width, step_ranges[0].rows.table.dtype)
    state[:, : len(step_ranges)] = states
    strides = np.array([0, step_ranges[0].rows.order.itemsize, state.itemsize], np.int64)
    origins = [
        (rows.table.ctypes.data, rows.order.ctypes.data, job.rate_scales.ctypes.data - first * state.itemsize)
        for job, _, rows, first, _ in step_ranges
    ]
    feeds = np.zeros((width, FEED), np.int64), np.array(origins, np.int64), strides
    jobs, step, last = np.array(
        [(step_range.packed.address, step_range.first, step_range.last) for step_range in step_ranges],
        np.int64,
    ).T.copy()
    return Packed(
        Vectorized(
            step_ranges[0].packed, len(step_ranges), width, code.address, state, *feeds, jobs, step, last
        )
    )


def _copy_out(batch: Any, lane: int, vector: int, target: Any) -> None:
    size = batch.like.objective_state.w.size
    for param in range(size):
        target[param] = batch.state[(vector * size + param) * batch.width + lane]


def run_vectorized(batch: Any, score_rows: Any) -> None:
    """Fits may differ in their rows, so their epochs open apart. An idle lane reads a busy one's rows."""
    while True:
        count, busy = 1 << 62, -1
        for fit in range(batch.fits):
            job, step = struct_at(batch.jobs[fit], batch.like), batch.step[fit]
            if step < batch.last[fit]:
                epoch, at = divmod(step, job.objective_state.rows)
                if at == 0:
                    _copy_out(batch, fit, 0, job.objective_state.w.flat)
                    open_epoch(job, epoch, score_rows)
                count, busy = min(count, batch.last[fit] - step, job.objective_state.rows - at), fit
        if busy < 0:
            return
        for lane in range(batch.width):
            fit = lane if lane < batch.fits and batch.step[lane] < batch.last[lane] else busy
            for part in range(FEED):
                batch.feeds[lane * FEED + part] = (
                    batch.origins[fit * FEED + part] + batch.strides[part] * batch.step[fit]
                )
        for k in range(count):
            call(batch.code, batch.state, batch.feeds, k)
        for fit in range(batch.fits):
            job = struct_at(batch.jobs[fit], batch.like)
            batch.step[fit] += count
            if batch.step[fit] == batch.last[fit]:
                _copy_out(batch, fit, 0, job.objective_state.w.flat)
                _copy_out(batch, fit, 1, scalars(job.memory))
                _copy_out(batch, fit, 2, scalars(job.more_memory))


INLINED = (_copy_out, run_vectorized)
