"""A `Plan`, weights and arrays in; values, gradients and steps out. Import from here, not from the submodules."""

from netspec.engine.buffers import Scored
from netspec.engine.executor import Executor
from netspec.engine.selection import MOST_UNROLLED, EngineName, choose_engine, is_compilable, pass_work
from netspec.engine.steps import projected
from netspec.engine.threads import cores, one_blas_thread

__all__ = [
    "MOST_UNROLLED",
    "EngineName",
    "Executor",
    "Scored",
    "choose_engine",
    "cores",
    "is_compilable",
    "one_blas_thread",
    "pass_work",
    "projected",
]
