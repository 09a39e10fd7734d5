"""Vectorise the per-row updates of independent fits, like `vmap`.

Each fit runs on a thread of its own. When it has a range of steps to make, it waits until all the others have one too,
or have finished, and the engine then runs the ranges in the lanes of one vector. No result depends on the other fits.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Barrier, BrokenBarrierError, Lock, local
from typing import Any, TypeVar

from netspec.engine.buffers import register_lanes

T = TypeVar("T")

_MOST_REGISTERS = 3
_MOST_CELLS = 1 << 23  # in the tables of one batch of fits; a fit holds its rows about five times over
_member = local()


class _FitBatch:
    def __init__(self, members: int) -> None:
        self.barrier = Barrier(members, self._run_submitted)
        # Held to do anything but wait: a batch of fits has one core, and its threads would contend for the GIL.
        self.running = Lock()
        self.step_ranges: dict[Any, list[Any]] = {}
        self.widths: dict[Any, int] = {}
        self.is_over = False

    def submit(self, kind: Any, step_range: Any) -> None:
        self.step_ranges.setdefault(kind, []).append(step_range)
        self.running.release()
        try:
            self.barrier.wait()
        finally:
            self.running.acquire()

    def _run_submitted(self) -> None:
        submitted, self.step_ranges, self.is_over = self.step_ranges, {}, not self.step_ranges
        for kind, step_ranges in submitted.items():
            # Each width is compiled apart, so it is kept as the fits finish.
            lanes = register_lanes(kind.dtype)
            self.widths[kind] = max(self.widths.get(kind, 0), -(-len(step_ranges) // lanes) * lanes)
            _run(kind, step_ranges, self.widths[kind] if len(step_ranges) > 1 else 1)

    def run_member(self, task: Callable[[], T]) -> T:
        _member.batch = self
        try:
            with self.running:
                result = task()
        except BaseException:
            self.barrier.abort()
            raise
        while not self.is_over:
            self.barrier.wait()
        return result


def is_in_batch() -> bool:
    return hasattr(_member, "batch")


def submit(kind: Any, step_range: Any) -> None:
    """Make a range of steps, in this thread's batch of fits or else alone."""
    if is_in_batch():
        _member.batch.submit(kind, step_range)
    else:
        _run(kind, [step_range], 1)


def _run(kind: Any, step_ranges: Sequence[Any], width: int) -> None:
    from netspec.engine import compiled

    compiled.run_step_ranges(kind, step_ranges, width)


def run_together(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The result of each task, run as one batch of fits."""
    if len(tasks) == 1:
        return [tasks[0]()]
    batch = _FitBatch(len(tasks))
    with ThreadPoolExecutor(len(tasks), "netspec-batch") as pool:
        try:
            futures = [pool.submit(batch.run_member, task) for task in tasks]
            failures = [error for future in futures if (error := future.exception())]
        finally:
            batch.barrier.abort()
    if failures:
        raise min(failures, key=lambda error: isinstance(error, BrokenBarrierError))
    return [future.result() for future in futures]


def batches_of(fits: Sequence[T], dtype: str, workers: int, cells: int = 1) -> list[Sequence[T]]:
    """The fits, in batches of even size: as few as keep all the workers busy to the end.

    Each fit has a table of so many `cells` to itself.
    """
    most = max(1, min(_MOST_REGISTERS * register_lanes(dtype), _MOST_CELLS // cells))
    count = -(-len(fits) // (most * workers)) * workers
    cuts = [len(fits) * at // count for at in range(count + 1)]
    return [fits[first:last] for first, last in pairwise(cuts) if first < last]
