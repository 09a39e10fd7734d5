"""Threads that share the shards of every update without leaving compiled code.

Waking a thread from Python takes as long as a whole update of a few thousand edges. So, for the length of one call
of the step loop, workers poll a queue for shards to claim. The coordinator claims shards too, and so never waits for a
worker that has not begun. A shard has its own gradient, which makes the result the same whoever runs it.

A long vector of parameters is shared out too. Whoever updates a part of it first adds up the shards' gradients there.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from netspec.arrays import Floats, Ints
from netspec.engine.buffers import cut
from netspec.engine.compiled.packing import Packed, struct_at
from netspec.engine.steps import move, move_all

# Indices into the queue. The three counters only ever grow.
OFFERED, CLAIMED, DONE, START, STOP, WANT_LOSS, WANT_GRADIENT, CLOSED, TO_MOVE = range(9)
_CHUNK = 64  # vectors that are added up and then updated, while they are in the nearest cache


class SpinPool(NamedTuple):
    first: Packed  # the first shard's pass, whose gradient gets the total
    threads: int
    shards: int
    passes: Ints  # [thread, shard]: addresses
    queue: Ints
    losses: Floats  # [shard]
    rate: Floats  # [1]
    adds_late: int  # whether the gradients are left apart until `move_together`


def spin_pool_of(passes: list[list[Packed]], *, adds_late: bool) -> SpinPool:
    """From each thread's pass for each shard, which the caller keeps alive."""
    addresses = np.array([job.address for jobs in passes for job in jobs], np.int64)
    threads, shards = len(passes), len(passes[0])
    buffers = np.zeros(16, np.int64), np.zeros(shards), np.zeros(1)
    return SpinPool(passes[0][0], threads, shards, addresses, *buffers, int(adds_late))


@intrinsic
def _read(typing: Any, queue: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load_atomic(builder.gep(values[0], [values[1]]), "acquire", 8)

    return types.int64(queue, types.intp), emit


@intrinsic
def _add(typing: Any, queue: Any, place: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(values[0], [values[1]]), values[2], "acq_rel")

    return types.int64(queue, types.intp, types.int64), emit


@intrinsic
def _advance(typing: Any, queue: Any, place: Any, old: Any, new: Any) -> Any:
    """Whether this thread was the one to change a counter from `old` to `new`."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        swapped = builder.cmpxchg(builder.gep(values[0], [values[1]]), *values[2:], "acq_rel", "acquire")
        return builder.extract_value(swapped, 1)

    return types.boolean(queue, types.intp, types.int64, types.int64), emit


@intrinsic
def _pause(typing: Any) -> Any:
    """Leave the core to its other hardware thread for a moment."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        if builder.module.triple.startswith("x86_64"):
            signature = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.none(), emit


def _claim(pool: Any, thread: int) -> int:
    """A shard that is now this thread's to do, or -1."""
    while thread < pool.threads:  # a batch of a few rows can have more shards than all the rows have
        ticket = _read(pool.queue, CLAIMED)
        if ticket >= _read(pool.queue, OFFERED):
            break
        if _advance(pool.queue, CLAIMED, ticket, ticket + 1):
            return int(ticket % pool.shards)
    return -1


def _score_shard(pool: Any, thread: int, shard: int, score_rows: Any) -> None:
    queue, job = pool.queue, struct_at(pool.passes[thread * pool.shards + shard], pool.first)
    start = cut(queue[START], queue[STOP], job.tile.rows, shard, pool.shards)
    stop = cut(queue[START], queue[STOP], job.tile.rows, shard + 1, pool.shards)
    pool.losses[shard] = score_rows(job, start, stop, queue[WANT_LOSS] != 0, queue[WANT_GRADIENT] != 0)
    _add(queue, DONE, 1)


def _add_up(pool: Any, first: int, last: int) -> None:
    total = pool.first.g.lanes
    for shard in range(1, pool.shards):
        own = struct_at(pool.passes[shard], pool.first).g.lanes
        for i in range(first, last):
            total[i] += own[i]


def _move_shard(job: Any, pool: Any, shard: int) -> None:
    vectors = pool.first.g.vectors
    end = cut(0, vectors, _CHUNK, shard + 1, pool.shards)
    for first in range(cut(0, vectors, _CHUNK, shard, pool.shards), end, _CHUNK):
        last = min(first + _CHUNK, end)
        _add_up(pool, first, last)
        move(job, pool.queue[TO_MOVE], pool.rate[0], first, last)
    _add(pool.queue, DONE, 1)


def _wait(pool: Any) -> None:
    while _read(pool.queue, DONE) < pool.queue[OFFERED]:
        _pause()


def coordinate(
    pool: Any, start: int, stop: int, want_loss: bool, want_gradient: bool, score_rows: Any
) -> float:
    """As `passes.score_rows`."""
    queue, loss = pool.queue, 0.0
    queue[START], queue[STOP], queue[WANT_LOSS], queue[WANT_GRADIENT] = start, stop, want_loss, want_gradient
    queue[TO_MOVE] = 0
    _add(queue, OFFERED, pool.shards)
    shard = _claim(pool, 0)
    while shard >= 0:
        _score_shard(pool, 0, shard, score_rows)
        shard = _claim(pool, 0)
    _wait(pool)
    for shard in range(pool.shards):
        loss += pool.losses[shard]
    if want_gradient and not pool.adds_late:
        _add_up(pool, 0, pool.first.g.vectors)
    return loss


def move_together(job: Any, rows: int, rate: float) -> None:
    """As `steps.move_all`, after a pass of `job.part`."""
    pool = job.part
    if not pool.adds_late:
        move_all(job, rows, rate)
        return
    pool.queue[TO_MOVE], pool.rate[0] = rows, rate
    _add(pool.queue, OFFERED, pool.shards)
    shard = _claim(pool, 0)
    while shard >= 0:
        _move_shard(job, pool, shard)
        shard = _claim(pool, 0)
    _wait(pool)


def _serve(job: Any, pool: Any, thread: int, score_rows: Any) -> None:
    shard = _claim(pool, thread)
    while shard >= 0:
        if pool.queue[TO_MOVE]:
            _move_shard(job, pool, shard)
        else:
            _score_shard(pool, thread, shard, score_rows)
        shard = _claim(pool, thread)


def work(job: Any, thread: int, score_rows: Any) -> None:
    while not _read(job.whole.queue, CLOSED):
        _serve(job, job.whole, thread, score_rows)
        _serve(job, job.part, thread, score_rows)
        _pause()


INLINED = (_claim, _score_shard, _add_up, _move_shard, _wait, coordinate, move_together, _serve, work)
