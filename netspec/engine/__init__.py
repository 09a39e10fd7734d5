"""A `Plan`, weights and arrays in; values, gradients and steps out.

- `Executor` predicts, and gives every node's value, sum and delta.
- `MeanLoss` gives the loss of some rows, and `Evaluator` the objective with its gradient.
- `Jacobian` gives the derivatives of the outputs, row by row.
- `StepLoop` runs the updates of sgd, adam and Rprop; `run_together` vectorises those of several fits.
- `with_lookups` rewrites a plan for rows that are mostly 0.
- `choose_engine` and `pass_seconds` are the cost model.

Buffers, shards, packing and kernels stay inside. numba is imported only when a compiled engine is first used.
"""

from netspec.engine.buffers import Scored, rounding
from netspec.engine.evaluator import Evaluator, MeanLoss
from netspec.engine.executor import Executor
from netspec.engine.fit_batches import batches_of, is_in_batch, run_together
from netspec.engine.jacobian import Jacobian, is_linear
from netspec.engine.lookups import with_lookups
from netspec.engine.selection import (
    MOST_UNROLLED,
    EngineName,
    can_unroll,
    choose_engine,
    is_compilable,
    pass_seconds,
    pass_work,
    usual_steps,
)
from netspec.engine.step_loop import StepLoop
from netspec.engine.steps import projected
from netspec.engine.threads import cores, in_order, on_threads, one_blas_thread

__all__ = [
    "MOST_UNROLLED",
    "EngineName",
    "Evaluator",
    "Executor",
    "Jacobian",
    "MeanLoss",
    "Scored",
    "StepLoop",
    "batches_of",
    "can_unroll",
    "choose_engine",
    "cores",
    "in_order",
    "is_compilable",
    "is_in_batch",
    "is_linear",
    "on_threads",
    "one_blas_thread",
    "pass_seconds",
    "pass_work",
    "projected",
    "rounding",
    "run_together",
    "usual_steps",
    "with_lookups",
]
