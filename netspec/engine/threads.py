"""The processor's cores, and who may use them."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from math import inf
from threading import Event, Lock
from typing import Any, TypeVar

T = TypeVar("T")

MOST_THREADS = 8  # for one pass

_BUSY_SHARE = 0.85  # of the time that spinning threads ask for
_LEAST_TIMED, _FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.5, 8.0  # seconds
_LIMITING = Lock()
_limits: dict[bool, Any] = {}
_holders = 0


@cache
def cores() -> int:
    """Those that this process may use, also under a CPU quota. The import takes time, so short jobs do not ask."""
    from joblib import cpu_count

    return int(cpu_count())


@dataclass
class Contention:
    """Whether other programs keep the cores busy. Spinning threads would then wait for each other to be scheduled."""

    pause: float = 0.0
    until: float = -inf

    def is_busy(self) -> bool:
        return time.monotonic() < self.until

    @contextmanager
    def measuring(self, threads: int) -> Iterator[None]:
        """Around a block in which so many threads spin. If they lack time twice running, the machine is busy."""
        began, used = time.monotonic(), time.process_time()
        yield
        if (seconds := time.monotonic() - began) < _LEAST_TIMED:
            return
        if time.process_time() - used < _BUSY_SHARE * threads * seconds:
            self.until = began + seconds + self.pause
            self.pause = min(max(2 * self.pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        else:
            self.pause = 0.0


CONTENTION = Contention()


def pool() -> ThreadPoolExecutor:
    return _pool(os.getpid())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS, "netspec")


def on_threads(
    tasks: Iterable[Callable[[], T]], workers: int, stop: Event
) -> Generator[tuple[int, T], None, None]:
    """Each task's number and result, as it finishes. A failure, or closing early, sets `stop` for those that run."""
    with ThreadPoolExecutor(workers, "netspec-tasks") as threads:
        try:
            futures = {threads.submit(task): at for at, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BaseException:
            stop.set()
            threads.shutdown(cancel_futures=True)
            raise


def in_order(tasks: Iterable[Callable[[], T]], workers: int) -> Iterator[T]:
    """Each task's result. The next tasks are made while others run, and at most `workers` of them wait at a time."""
    running: deque[Future[T]] = deque()
    for task in tasks:
        if workers == 1:
            yield task()
            continue
        running.append(pool().submit(task))
        if len(running) > workers:
            yield running.popleft().result()
    yield from (future.result() for future in running)


@contextmanager
def one_blas_thread(*, for_scipy: bool = False) -> Iterator[None]:
    """The number of threads changes the rounding of long sums, and more than one only slows short ones.

    The limit is the whole process's, so the last caller to leave is the one to lift it. SciPy's own BLAS is held
    only if it is loaded, which `for_scipy` sees to.
    """
    global _holders
    if for_scipy:
        import_module("scipy.linalg")
    with _LIMITING:
        if (with_scipy := "scipy.linalg" in sys.modules) not in _limits:
            _limits[with_scipy] = _libraries(with_scipy).limit(limits=1)
            _let_go(with_scipy)
        _holders += 1
    try:
        yield
    finally:
        with _LIMITING:
            _holders -= 1
            while _limits and not _holders:
                with_scipy, limit = _limits.popitem()
                limit.restore_original_limits()
                _let_go(with_scipy)


def _let_go(with_scipy: bool) -> None:
    """Once a thread has set OpenBLAS's limit, threadpoolctl ignores the others until it leaves a `with` block."""
    with _libraries(with_scipy).limit(limits=None):
        pass


@cache
def _libraries(with_scipy: bool) -> Any:
    """SciPy has a BLAS of its own, which is found only once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
