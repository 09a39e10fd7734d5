"""Run the passes: cut the rows into tiles and shards, and share them among threads."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from netspec.arrays import Floats, Ints
from netspec.engine import buffers, passes, steps
from netspec.engine.buffers import FlatPlan, Numbers, OutputBuffer, Pass, Rows, Scored
from netspec.engine.lookups import with_lookups
from netspec.engine.selection import MOST_IN_TILES, EngineName, can_unroll, pass_work
from netspec.engine.threads import MOST_THREADS, cores, pool
from netspec.errors import NetspecError, Problem
from netspec.graph.plan import Plan
from netspec.sparse import Matrix, PartlySparse

_FEW_ROWS = 4  # up to here, one row at a time beats a mostly empty tile
_LARGE = 50_000  # edges
_NUMPY_CELLS = 1 << 20  # in the largest temporary of a numpy tile
_SHARD_WORK = 1 << 19  # edge-rows; less than this is done before another thread has woken
_SPIN_WORK = 1 << 15
_SHARD_ROWS = 256  # so that adding up the shards' gradients is little beside making them

_FLAT_PLANS = WeakKeyDictionary[Plan, dict[tuple[Scored, EngineName, Any], tuple[Any, FlatPlan]]]()
"""Packed and plain, since every start and every fold of a plan needs them again."""


class CompileError(NetspecError):
    """numba is missing, broken, or of a version that does not fit."""


@contextmanager
def _compiling(engine: EngineName) -> Iterator[None]:
    """Around whatever may compile. numba and LLVM fail with exceptions of every type."""
    try:
        yield
    except Exception as error:
        if engine == "numpy" or isinstance(error, MemoryError):
            raise
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        hint = 'run `pip install --upgrade numba`, or use engine = "numpy"'
        raise CompileError(Problem(f"the {engine} engine failed to compile ({cause})", hint)) from error


def _quietly(function: Callable[..., Any]) -> Callable[..., Any]:
    """Overflow and NaN show in the results, where the caller can name their cause."""
    quiet: Callable[..., Any] = np.errstate(all="ignore")(function)
    return quiet


_PLAIN = SimpleNamespace(
    Packed=lambda struct: struct,
    address_of=lambda composite, dtype: composite,
    score_rows=_quietly(passes.score_rows),
    run_rows=_quietly(passes.run_rows),
    add_penalty=_quietly(steps.add_penalty),
    run_steps=_quietly(partial(steps.run_steps, score_rows=passes.score_rows, move_all=steps.move_all)),
)


class Executor:
    """A plan on one engine, with room for its `weights` and their `gradient`. For one caller at a time."""

    def __init__(
        self,
        plan: Plan,
        scored: Scored,
        engine: EngineName,
        dtype: DTypeLike,
        threads: int | None = None,
        held: Mapping[int, float] | None = None,
    ) -> None:
        """The nodes in `held` are clamped at those values. No gradient allows for that."""
        self.held = held or {}
        self.plan, self.scored, self.engine, self.dtype = plan, scored, engine, np.dtype(dtype)
        self.threads = threads
        self.kernels: Any = _PLAIN
        self.is_compiled = engine != "numpy"
        if self.is_compiled:
            with _compiling(engine):
                from netspec.engine import compiled

            self.kernels = compiled
        flat_plans = _FLAT_PLANS.setdefault(plan, {})
        if (key := (scored, engine, self.dtype)) not in flat_plans:
            composite = partial(self.kernels.address_of, dtype=self.dtype)
            net = buffers.flatten(plan, scored, engine, dtype, composite)
            if plan.dropout and scored.nodes:
                net = buffers.dropping(net, plan.dropout)
            flat_plans[key] = self.kernels.Packed(net), net
        packed_net, self.net = flat_plans[key]
        if held:
            self.net = buffers.holding(self.net, held)
            packed_net = self.kernels.Packed(self.net)
        self.w, self.g = buffers.numbers(plan, dtype), buffers.numbers(plan, dtype)
        self.shared = {"net": packed_net, "w": self.kernels.Packed(self.w)}
        self.weights, self.gradient = self.w.flat[:, 0], self.g.flat[:, 0]

    def tile_rows(self, rows: int, spinning: bool = False) -> int:
        if self.is_compiled:
            full = buffers.TILE_BYTES // self.dtype.itemsize
            # Each width is compiled by itself, which only a large network repays.
            is_large = self.plan.edges > _LARGE
            if self.net.has_lookups and spinning and is_large and rows <= full:
                return full // (2 if 2 * rows > full else 4)  # a tile for each of two threads
            # With loops, a tile is as slow as its slowest row.
            is_halved = self.net.has_loops or (is_large and 2 * rows <= full)
            return 1 if rows <= _FEW_ROWS and not self.net.has_lookups else full // 2 if is_halved else full
        sparse = np.diff(self.net.start[self.net.first])[self.net.form != buffers.DENSE]
        tallest = max(
            self.plan.nodes, sparse.max(initial=0), np.diff(self.net.out_start[self.net.first]).max()
        )
        if self.net.tolerance == 0:
            tallest = max(tallest, self.net.steps * self.net.states)
        most = min(max(_NUMPY_CELLS // int(tallest), 16), 8192)
        return -(-rows // -(-rows // most))

    def rows_of(self, table: Matrix, order: Ints | None = None) -> Rows:
        """A plan without lookups reads every cell."""
        if isinstance(table, PartlySparse) and not self.plan.lookups:
            table = table.toarray()
        return buffers.rows_of(table, order)

    def run(self, inputs: Matrix, nodes: Ints) -> Floats:
        """The values of `nodes` as [node, row], from the values of the inputs as [input, row]."""
        if not isinstance(inputs, PartlySparse):
            return self._run(np.asarray(inputs, self.dtype), nodes)
        is_needed = np.isin(np.arange(self.plan.inputs), [*nodes, *self.held])
        own = with_lookups(self.plan, inputs.is_sparse & ~is_needed)
        held = {int(own.number[node]): value for node, value in self.held.items()}
        executor = Executor(own.plan, Scored(), self.engine, self.dtype, self.threads, held)
        executor.weights[:] = self.weights[own.param]
        return executor._run(
            own.table(replace(inputs, dense=np.asarray(inputs.dense, self.dtype))), own.number[nodes]
        )

    def _run(self, inputs: Matrix, nodes: Ints) -> Floats:
        count = inputs.shape[1]
        out = np.empty((len(nodes), count), self.dtype)
        if count:
            output = self.kernels.Packed(OutputBuffer(len(nodes), np.asarray(nodes, np.int32), out, count))
            shards = Shards(self, buffers.rows_of(inputs), count, backward=False)
            with _compiling(self.engine):
                shards.share(
                    lambda job, start, stop: self.kernels.run_rows(job, output, start, stop), 0, count
                )
        return out

    def values_and_sums(self, inputs: Floats, held: Mapping[int, float]) -> tuple[Floats, Floats]:
        """Every node's value and sum, as [node, row], with the nodes in `held` clamped. On numpy only."""
        _, tile = self._settled(buffers.holding(self.net, {**self.held, **held}), inputs, record=False)
        return tile.y, tile.z

    def steps_to_settle(self, inputs: Floats) -> int:
        """Of one row, [input]; at most the limit of steps. On numpy only."""
        return self._settled(self.net, inputs[:, None], record=False)[0]

    def trajectory(self, inputs: Floats, steps: int) -> Floats:
        """[step, state]: the nodes that feed the state, from step 0 on, for one row. On numpy only."""
        _, tile = self._settled(
            self.net._replace(steps=steps + 1, tolerance=0.0), inputs[:, None], record=True
        )
        return tile.history.reshape(steps + 1, -1)

    def _settled(self, net: FlatPlan, inputs: Floats, *, record: bool) -> tuple[int, buffers.Tile]:
        """The number of steps, and one tile of all the rows."""
        tile = buffers.tile(net, inputs.shape[1], len(inputs), self.dtype, backward=record)
        tile.y[: self.plan.inputs] = inputs
        return _quietly(passes.settle)(net, self.w, tile, record), tile

    def values_and_deltas(self, table: Matrix) -> Floats:
        """[2, node, row]: every node's value, and the derivative of the row's loss by its sum. On numpy only."""
        rows = table.shape[1]
        shards = Shards(self, self.rows_of(table), rows, backward=True)
        found, tile = np.empty((2, self.plan.nodes, rows)), shards.passes[0].tile
        for start in range(0, rows, tile.rows):
            count = min(tile.rows, rows - start)
            shards.score(start, start + count, False, True)
            found[:, :, start : start + count] = tile.y[:, :count], tile.d[:, :count]
        return found


class Shards:
    """Passes over `rows` rows at a time. How rows are split depends on sizes alone, never on the threads."""

    def __init__(
        self, executor: Executor, data: Rows, rows: int, *, backward: bool, spinning: bool = False
    ) -> None:
        """If `spinning`, the threads are already awake, so smaller shards pay."""
        self.executor = executor
        self.tile_rows = executor.tile_rows(rows, spinning)
        plan = executor.plan
        work = rows * pass_work(plan) * executor.dtype.itemsize // 8
        # Two shards pay soonest; more pay only on machines that have the cores, so they must cost little.
        two = min(work // (_SPIN_WORK if spinning else _SHARD_WORK), 2)
        # With loops, many passes go into each gradient, so even a tile is worth a shard.
        most = rows // (self.tile_rows if plan.loops else _SHARD_ROWS)
        more = min(work // (16 * _SHARD_WORK), most, MOST_THREADS)
        count = min(max(two, more, 1), -(-rows // self.tile_rows)) if executor.is_compiled else 1
        gradients: list[Numbers] = [
            buffers.numbers(plan, executor.dtype) if shard and backward else executor.g
            for shard in range(1 << (count.bit_length() - 1))
        ]
        self.threads = min(executor.threads or cores(), len(gradients)) if gradients[1:] else 1
        tiles = [
            buffers.tile(executor.net, self.tile_rows, data.columns, executor.dtype, backward=backward)
            for _ in range(self.threads)
        ]
        addresses = np.zeros(5, np.int64)
        self.passes = [Pass(executor.net, executor.w, g, tiles[0], data, addresses) for g in gradients]
        self.packed = [
            [executor.kernels.Packed(job._replace(tile=tile, **executor.shared)) for job in self.passes]
            for tile in tiles
        ]
        """[thread][shard]: a thread has its tile, and a shard its gradient."""
        if executor.is_compiled and (backward or executor.net.outputs):
            with _compiling(executor.engine):
                addresses[buffers.PASS] = executor.kernels.pass_address(self.packed[0][0])

    def unroll(self, *, gradient: bool) -> Self:
        """On that engine, make code for the usual call of `score`: with the gradient, or without."""
        executor, plan = self.executor, self.executor.plan
        if executor.engine == "unrolled" and pass_work(plan) <= MOST_IN_TILES and can_unroll(plan):
            with _compiling(executor.engine):
                self._code = executor.kernels.tile_code(
                    executor.net, plan.size, executor.dtype, self.tile_rows, gradient
                )
            self.passes[0].code[buffers.TILE_GRADIENT if gradient else buffers.TILE_LOSS] = self._code.address
        return self

    def share(self, work: Callable[[Any, int, int], Any], start: int, stop: int) -> Sequence[Any]:
        """The result of `work(job, start, stop)` for each shard."""
        count = len(self.passes)
        if count == 1:
            return [work(self.packed[0][0], start, stop)]
        cuts = [buffers.cut(start, stop, self.tile_rows, shard, count) for shard in range(count + 1)]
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
        others = [pool().submit(work, thread) for thread in range(1, self.threads)]
        try:
            yield
        finally:
            for other in others:
                other.result()

    def score(self, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
        """As `passes.score_rows`; the gradient ends up in the executor's `g`."""
        score_rows = self.executor.kernels.score_rows
        losses = self.share(lambda job, a, b: score_rows(job, a, b, want_loss, want_gradient), start, stop)
        if want_gradient:
            for job in self.passes[1:]:
                with np.errstate(all="ignore"):
                    np.add(self.executor.g.lanes, job.g.lanes, out=self.executor.g.lanes)
        return float(sum(losses))
