"""Whether an engine compiles on this machine, found by running the smallest network on it."""

import logging
from functools import cache

import numpy as np

from netspec.engine import buffers
from netspec.engine.buffers import Scored
from netspec.engine.executor import CompileError, Executor, Shards
from netspec.engine.selection import EngineName
from netspec.graph.plan import Block, Plan

_NEXT_BEST: dict[EngineName, EngineName] = {"unrolled": "compiled", "compiled": "numpy"}
_ROWS = 32


def working(wanted: EngineName, *, trains_in_tiles: bool) -> EngineName:
    """`wanted`, or the next best if it fails to compile, which is said once."""
    engine, cause = wanted, None
    while engine != "numpy" and (failure := _failure(engine, trains_in_tiles)):
        engine, cause = _NEXT_BEST[engine], failure
    if cause:
        _warn(cause, engine)
    return engine


@cache
def _warn(cause: str, engine: EngineName) -> None:
    logging.getLogger(__name__).warning("Warning: %s. Using the slower %s engine.", cause, engine)


@cache
def _failure(engine: EngineName, trains_in_tiles: bool) -> str | None:
    """It compiles the kernels that the real job is likely to need, so little of the time is wasted."""
    plan = Plan(1, (Block(1, 2, 1, "sum", "linear"),), np.array([0]), np.array([1]), np.array([-1, -1]))
    try:
        Executor(plan, Scored(), engine, float, 1).run(np.zeros((1, _ROWS)), np.array([1]))
        if trains_in_tiles or engine == "unrolled":
            executor = Executor(plan, Scored((1,), ("squared",)), engine, float, 1)
            Shards(executor, buffers.rows_of(np.zeros((3, _ROWS))), _ROWS, backward=True).unroll(
                gradient=True
            )
    except CompileError as error:
        return error.problems[0].message
    return None
