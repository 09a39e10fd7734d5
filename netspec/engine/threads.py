"""The processor's cores, and who may use them."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

MOST_THREADS = 8  # for one sweep


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pool() -> ThreadPoolExecutor:
    return _pool(os.getpid())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS, "netspec")


def one_blas_thread() -> AbstractContextManager[Any]:
    """The number of threads changes the rounding of long sums, and more than one only slows short ones."""
    limit: AbstractContextManager[Any] = _libraries("scipy.linalg" in sys.modules).limit(limits=1)
    return limit


@cache
def _libraries(with_scipy: bool) -> Any:
    """SciPy has a BLAS of its own, which is found only once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
