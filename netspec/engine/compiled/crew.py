"""Threads that share the shards of every update without leaving compiled code.

Waking a thread from Python takes as long as a whole update of a few thousand edges. So, for the length of one call
of the step loop, helpers watch a board for shards to claim. The leader claims shards too, and so never waits for a
helper that has not begun. A shard has its own gradient, which makes the result the same whoever runs it.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from netspec.arrays import Floats, Ints
from netspec.engine.compiled.packing import Packed, frame_at
from netspec.engine.frames import cut

# Places on the board. The three counters only ever grow.
OFFERED, CLAIMED, DONE, START, STOP, WANT_LOSS, WANT_GRADIENT, DISMISSED = range(8)


class Crew(NamedTuple):
    first: Packed  # the first shard's pass, whose gradient gets the total
    threads: int
    shards: int
    passes: Ints  # [thread, shard]: addresses
    board: Ints
    losses: Floats  # [shard]


def crew_of(passes: list[list[Packed]]) -> Crew:
    """From each thread's pass for each shard, which the caller keeps alive."""
    addresses = np.array([job.address for jobs in passes for job in jobs], np.int64)
    threads, shards = len(passes), len(passes[0])
    return Crew(passes[0][0], threads, shards, addresses, np.zeros(8, np.int64), np.zeros(shards))


@intrinsic
def _read(typing: Any, board: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load_atomic(builder.gep(values[0], [values[1]]), "acquire", 8)

    return types.int64(board, types.intp), emit


@intrinsic
def _add(typing: Any, board: Any, place: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(values[0], [values[1]]), values[2], "acq_rel")

    return types.int64(board, types.intp, types.int64), emit


@intrinsic
def _advance(typing: Any, board: Any, place: Any, old: Any, new: Any) -> Any:
    """Whether this thread was the one to change a counter from `old` to `new`."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        swapped = builder.cmpxchg(builder.gep(values[0], [values[1]]), *values[2:], "acq_rel", "acquire")
        return builder.extract_value(swapped, 1)

    return types.boolean(board, types.intp, types.int64, types.int64), emit


@intrinsic
def _pause(typing: Any) -> Any:
    """Leave the core to its other hardware thread for a moment."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        if builder.module.triple.startswith("x86_64"):
            signature = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.none(), emit


def claim_shards(crew: Any, thread: int, score_rows: Any) -> None:
    board = crew.board
    while thread < crew.threads:  # a batch of a few rows can have more shards than all the rows have
        ticket = _read(board, CLAIMED)
        if ticket >= _read(board, OFFERED):
            return
        if _advance(board, CLAIMED, ticket, ticket + 1):
            shard = ticket % crew.shards
            job = frame_at(crew.passes[thread * crew.shards + shard], crew.first)
            start = cut(board[START], board[STOP], job.tile.rows, shard, crew.shards)
            stop = cut(board[START], board[STOP], job.tile.rows, shard + 1, crew.shards)
            crew.losses[shard] = score_rows(
                job, start, stop, board[WANT_LOSS] != 0, board[WANT_GRADIENT] != 0
            )
            _add(board, DONE, 1)


def lead(crew: Any, start: int, stop: int, want_loss: bool, want_gradient: bool, score_rows: Any) -> float:
    """As `sweep.score_rows`."""
    board, total, loss = crew.board, crew.first.g, 0.0
    board[START], board[STOP], board[WANT_LOSS], board[WANT_GRADIENT] = start, stop, want_loss, want_gradient
    _add(board, OFFERED, crew.shards)
    claim_shards(crew, 0, score_rows)
    while _read(board, DONE) < board[OFFERED]:
        _pause()
    for shard in range(crew.shards):
        loss += crew.losses[shard]
        own = frame_at(crew.passes[shard], crew.first).g
        for i in range(total.vectors if shard and want_gradient else 0):
            total.lanes[i] += own.lanes[i]
    return loss


def assist(whole: Any, part: Any, thread: int, score_rows: Any) -> None:
    while not _read(whole.board, DISMISSED):
        claim_shards(whole, thread, score_rows)
        claim_shards(part, thread, score_rows)
        _pause()


INLINED = (claim_shards, lead, assist)
