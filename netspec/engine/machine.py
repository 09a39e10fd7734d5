"""Run the sweep: choose an engine, cut the rows into tiles and shards, and share them among threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from netspec.arrays import Floats, Ints
from netspec.engine import frames, steps, sweep
from netspec.engine.frames import Numbers, Pass, Rows, Scored, Taps, Wiring
from netspec.graph.plan import Plan
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.losses import LOSSES

EngineName = Literal["numpy", "compiled"]

_TILE_BYTES = 256  # of one node's values: eight AVX2 registers
_MANY_EDGES = 1000  # from here on, half a tile is quicker: it spills no register, and stays in the cache
_FEW_ROWS = 4  # up to here, one row at a time beats a mostly empty tile
_NUMPY_CELLS = 1 << 20  # in the largest temporary of a numpy tile
_SHARD_WORK = 1 << 19  # edge-rows; less than this is done before another thread has woken
_CREW_WORK = 1 << 15
_SHARD_ROWS = 256  # so that adding up the shards' gradients is little beside making them
_MOST_SHARDS = 8
_MARGIN = 1.25  # for the first run on a machine, which must compile
_LOAD_SECONDS = 0.7  # to import numba and read its cache

_WIRINGS: WeakKeyDictionary[Plan, dict[tuple[Scored, bool], tuple[Any, Wiring]]] = WeakKeyDictionary()
"""Packed and plain, since every start and every fold of a plan needs them again."""


def is_compilable(plan: Plan, scored: Scored) -> bool:
    """Whether every op is built in."""
    activations = {block.activation for block in plan.blocks}
    return not (
        activations & {op.name for op in ACTIVATIONS.added()}
        or set(scored.losses) & {op.name for op in LOSSES.added()}
    )


def _row_seconds(plan: Plan) -> tuple[float, float]:
    """Roughly what one row costs in a forward and backward sweep: on numpy, and compiled."""
    dense = int(np.diff(plan.start[plan.bounds]) @ frames.is_dense(plan))
    nodes = plan.nodes - plan.inputs
    return 1e-9 * (0.07 * dense + 4 * (plan.edges - dense) + 12 * nodes), 1e-9 * (
        0.2 * plan.edges + 3 * nodes
    )


def choose_engine(plan: Plan, scored: Scored, rows: int, sweeps: float) -> EngineName:
    """The quicker engine for `sweeps` forward and backward passes over `rows` rows, from sizes alone."""
    folded = int(np.diff(plan.start[plan.bounds])[1:] @ [block.combiner != "sum" for block in plan.blocks])
    calls = 3 * len(plan.blocks) + len(scored.nodes) + 2 * folded + 4
    by_numpy, by_compiled = _row_seconds(plan)
    plain = sweeps * (1e-5 * calls + 1e-8 * plan.size + rows * by_numpy)
    compiled = _LOAD_SECONDS + sweeps * rows * min(by_numpy, by_compiled)
    return "compiled" if _MARGIN * compiled < plain and is_compilable(plan, scored) else "numpy"


def _quietly(function: Callable[..., Any]) -> Callable[..., Any]:
    """Overflow and NaN show in the results, where the caller can name their cause."""
    quiet: Callable[..., Any] = np.errstate(all="ignore")(function)
    return quiet


_PLAIN = SimpleNamespace(
    Packed=lambda frame: frame,
    score_rows=_quietly(sweep.score_rows),
    run_rows=_quietly(sweep.run_rows),
    add_penalty=_quietly(steps.add_penalty),
    record=_quietly(steps.record),
    move=_quietly(steps.move),
)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_SHARDS, "netspec")


class Machine:
    """A plan on one engine, with room for its weights `w` and their gradient `g`. For one caller at a time."""

    def __init__(
        self, plan: Plan, scored: Scored, engine: EngineName, dtype: DTypeLike, threads: int | None = None
    ) -> None:
        self.plan, self.engine, self.dtype = plan, engine, np.dtype(dtype)
        self.threads = threads or cores()
        self.kernels: Any = _PLAIN
        if engine == "compiled":
            from netspec.engine import compiled

            self.kernels = compiled
        # Large dense blocks belong to BLAS, so their sweep stays on numpy, and only the updates are compiled.
        by_numpy, by_compiled = _row_seconds(plan)
        self.is_fused = engine == "compiled" and by_compiled <= by_numpy
        self.sweeps = self.kernels if self.is_fused else _PLAIN
        wirings = _WIRINGS.setdefault(plan, {})
        if (key := (scored, self.is_fused)) not in wirings:
            wirings[key] = self.sweeps.Packed(net := frames.wire(plan, scored, compiled=self.is_fused)), net
        packed_net, self.net = wirings[key]
        self.w, self.g = frames.numbers(plan, dtype), frames.numbers(plan, dtype)
        self.shared = {"net": packed_net, "w": self.sweeps.Packed(self.w)}
        self.weights, self.gradient = self.w.slots[:, 0], self.g.slots[:, 0]

    def tile_rows(self, rows: int) -> int:
        if self.is_fused:
            size = _TILE_BYTES // (2 if self.plan.edges >= _MANY_EDGES else 1)
            return 1 if rows <= _FEW_ROWS else size // self.dtype.itemsize
        sparse = np.diff(self.net.start[self.net.first])[self.net.form != frames.DENSE]
        tallest = max(
            self.plan.nodes, sparse.max(initial=0), np.diff(self.net.out_start[self.net.first]).max()
        )
        most = min(max(_NUMPY_CELLS // int(tallest), 16), 8192)
        return -(-rows // -(-rows // most))

    def run(self, inputs: Floats, nodes: Ints) -> Floats:
        """The values of `nodes` as [node, row], from the values of the inputs as [input, row]."""
        count = inputs.shape[1]
        out = np.empty((len(nodes), count), self.dtype)
        if count:
            taps = self.sweeps.Packed(Taps(len(nodes), np.asarray(nodes, np.int32), out, count))
            shards = Shards(self, frames.rows_of(np.asarray(inputs, self.dtype)), count, backward=False)
            shards.share(lambda job, start, stop: self.sweeps.run_rows(job, taps, start, stop), 0, count)
        return out


class Shards:
    """Passes over `rows` rows at a time. How rows are split depends on sizes alone, never on the threads."""

    def __init__(
        self, machine: Machine, data: Rows, rows: int, *, backward: bool, crewed: bool = False
    ) -> None:
        """If `crewed`, the threads are already awake, so smaller shards pay."""
        self.machine = machine
        self.tile_rows = machine.tile_rows(rows)
        plan = machine.plan
        work = rows * (plan.edges + 8 * plan.nodes) * machine.dtype.itemsize // 8
        # Two shards pay soonest; more pay only on machines that have the cores, so they must cost little.
        two = min(work // (_CREW_WORK if crewed else _SHARD_WORK), 2)
        more = min(work // (16 * _SHARD_WORK), rows // _SHARD_ROWS, _MOST_SHARDS)
        count = min(max(two, more, 1), -(-rows // self.tile_rows)) if machine.is_fused else 1
        gradients: list[Numbers] = [
            frames.numbers(plan, machine.dtype) if shard and backward else machine.g
            for shard in range(1 << (count.bit_length() - 1))
        ]
        self.threads = min(machine.threads, len(gradients))
        tiles = [
            frames.tile(machine.net, self.tile_rows, data.columns, machine.dtype, backward=backward)
            for _ in range(self.threads)
        ]
        self.passes = [Pass(machine.net, machine.w, g, tiles[0], data) for g in gradients]
        self.packed = [
            [machine.sweeps.Packed(job._replace(tile=tile, **machine.shared)) for job in self.passes]
            for tile in tiles
        ]
        """[thread][shard]: a thread has its tile, and a shard its gradient."""

    def share(self, work: Callable[[Any, int, int], Any], start: int, stop: int) -> Sequence[Any]:
        """The result of `work(job, start, stop)` for each shard."""
        count = len(self.passes)
        if count == 1:
            return [work(self.packed[0][0], start, stop)]
        cuts = [frames.cut(start, stop, self.tile_rows, shard, count) for shard in range(count + 1)]
        results = [None] * count

        def run(thread: int) -> None:
            for shard in range(thread, count, self.threads):
                results[shard] = work(self.packed[thread][shard], cuts[shard], cuts[shard + 1])

        with self.beside(run):
            run(0)
        return results

    @contextmanager
    def beside(self, work: Callable[[int], None]) -> Iterator[None]:
        """Run `work(thread)` on each of the other threads while the block runs, and wait for them after it."""
        others = [_pool(os.getpid()).submit(work, thread) for thread in range(1, self.threads)]
        try:
            yield
        finally:
            for other in others:
                other.result()

    def score(self, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
        """As `sweep.score_rows`; the gradient ends up in the machine's `g`."""
        score_rows = self.machine.sweeps.score_rows
        losses = self.share(lambda job, a, b: score_rows(job, a, b, want_loss, want_gradient), start, stop)
        if want_gradient:
            for job in self.passes[1:]:
                with np.errstate(all="ignore"):
                    np.add(self.machine.g.lanes, job.g.lanes, out=self.machine.g.lanes)
        return float(sum(losses))
