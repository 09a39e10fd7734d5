"""Let fits that know nothing of each other take their per-row updates together.

Each fit runs on a thread of its own. When it has a leg of updates to make, it waits until all the others have one too,
or have finished, and the engine then runs the legs side by side. No fit's result depends on its company.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Barrier, BrokenBarrierError, Lock, local
from typing import Any, TypeVar

from netspec.engine.frames import register_lanes

T = TypeVar("T")

_MOST_REGISTERS = 3
_MOST_CELLS = 1 << 23  # in the tables of one convoy; a fit holds its rows about five times over
_member = local()


class _Convoy:
    def __init__(self, members: int) -> None:
        self.barrier = Barrier(members, self._drive)
        # Held to do anything but wait: a convoy has one core, and its threads would fight over Python.
        self.turn = Lock()
        self.legs: dict[Any, list[Any]] = {}
        self.widths: dict[Any, int] = {}
        self.is_over = False

    def ride(self, kind: Any, leg: Any) -> None:
        self.legs.setdefault(kind, []).append(leg)
        self.turn.release()
        try:
            self.barrier.wait()
        finally:
            self.turn.acquire()

    def _drive(self) -> None:
        waiting, self.legs, self.is_over = self.legs, {}, not self.legs
        for kind, legs in waiting.items():
            # Each width is compiled apart, so it is kept as the fits finish.
            lanes = register_lanes(kind.dtype)
            self.widths[kind] = max(self.widths.get(kind, 0), -(-len(legs) // lanes) * lanes)
            _run(kind, legs, self.widths[kind] if len(legs) > 1 else 1)

    def carry(self, task: Callable[[], T]) -> T:
        _member.convoy = self
        try:
            with self.turn:
                result = task()
        except BaseException:
            self.barrier.abort()
            raise
        while not self.is_over:
            self.barrier.wait()
        return result


def is_member() -> bool:
    return hasattr(_member, "convoy")


def ride(kind: Any, leg: Any) -> None:
    """Make a leg's updates, in this thread's convoy or else alone."""
    if is_member():
        _member.convoy.ride(kind, leg)
    else:
        _run(kind, [leg], 1)


def _run(kind: Any, legs: Sequence[Any], width: int) -> None:
    from netspec.engine import compiled

    compiled.run_legs(kind, legs, width)


def together(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The result of each task, run as one convoy."""
    if len(tasks) == 1:
        return [tasks[0]()]
    convoy = _Convoy(len(tasks))
    with ThreadPoolExecutor(len(tasks), "netspec-convoy") as pool:
        try:
            futures = [pool.submit(convoy.carry, task) for task in tasks]
            failures = [error for future in futures if (error := future.exception())]
        finally:
            convoy.barrier.abort()
    if failures:
        raise min(failures, key=lambda error: isinstance(error, BrokenBarrierError))
    return [future.result() for future in futures]


def shares(fits: Sequence[T], dtype: str, workers: int, cells: int = 1) -> list[Sequence[T]]:
    """The fits as convoys of even size: as few as keep all the workers busy to the end.

    Each fit has a table of so many `cells` to itself.
    """
    most = max(1, min(_MOST_REGISTERS * register_lanes(dtype), _MOST_CELLS // cells))
    count = -(-len(fits) // (most * workers)) * workers
    cuts = [len(fits) * at // count for at in range(count + 1)]
    return [fits[first:last] for first, last in pairwise(cuts) if first < last]
