"""Threads that share the shards of every update without leaving compiled code.

Waking a thread from Python takes as long as a whole update of a few thousand edges. So, for the length of one call
of the step loop, workers poll a queue for shards to claim. The coordinator claims shards too, and so never waits for a
worker that has not begun. A shard has its own gradient, which makes the result the same whoever runs it.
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

# Indices into the queue. The three counters only ever grow.
OFFERED, CLAIMED, DONE, START, STOP, WANT_LOSS, WANT_GRADIENT, CLOSED = range(8)


class SpinPool(NamedTuple):
    first: Packed  # the first shard's pass, whose gradient gets the total
    threads: int
    shards: int
    passes: Ints  # [thread, shard]: addresses
    queue: Ints
    losses: Floats  # [shard]


def spin_pool_of(passes: list[list[Packed]]) -> SpinPool:
    """From each thread's pass for each shard, which the caller keeps alive."""
    addresses = np.array([job.address for jobs in passes for job in jobs], np.int64)
    threads, shards = len(passes), len(passes[0])
    return SpinPool(passes[0][0], threads, shards, addresses, np.zeros(8, np.int64), np.zeros(shards))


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


def claim_shards(pool: Any, thread: int, score_rows: Any) -> None:
    queue = pool.queue
    while thread < pool.threads:  # a batch of a few rows can have more shards than all the rows have
        ticket = _read(queue, CLAIMED)
        if ticket >= _read(queue, OFFERED):
            return
        if _advance(queue, CLAIMED, ticket, ticket + 1):
            shard = ticket % pool.shards
            job = struct_at(pool.passes[thread * pool.shards + shard], pool.first)
            start = cut(queue[START], queue[STOP], job.tile.rows, shard, pool.shards)
            stop = cut(queue[START], queue[STOP], job.tile.rows, shard + 1, pool.shards)
            pool.losses[shard] = score_rows(
                job, start, stop, queue[WANT_LOSS] != 0, queue[WANT_GRADIENT] != 0
            )
            _add(queue, DONE, 1)


def coordinate(
    pool: Any, start: int, stop: int, want_loss: bool, want_gradient: bool, score_rows: Any
) -> float:
    """As `passes.score_rows`."""
    queue, total, loss = pool.queue, pool.first.g, 0.0
    queue[START], queue[STOP], queue[WANT_LOSS], queue[WANT_GRADIENT] = start, stop, want_loss, want_gradient
    _add(queue, OFFERED, pool.shards)
    claim_shards(pool, 0, score_rows)
    while _read(queue, DONE) < queue[OFFERED]:
        _pause()
    for shard in range(pool.shards):
        loss += pool.losses[shard]
        own = struct_at(pool.passes[shard], pool.first).g
        for i in range(total.vectors if shard and want_gradient else 0):
            total.lanes[i] += own.lanes[i]
    return loss


def work(whole: Any, part: Any, thread: int, score_rows: Any) -> None:
    while not _read(whole.queue, CLOSED):
        claim_shards(whole, thread, score_rows)
        claim_shards(part, thread, score_rows)
        _pause()


INLINED = (claim_shards, coordinate, work)
