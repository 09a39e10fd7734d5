"""The passes and the step loop, compiled. Nothing outside this package imports numba."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import event
from numba.extending import overload

from netspec.engine import buffers, dropout, fixed_point, passes, steps
from netspec.engine import primitives as plain
from netspec.engine.compiled import bundles, dense, lookups, primitives, spin_pool
from netspec.engine.compiled.composite import address_of
from netspec.engine.compiled.lanes import define_dispatch, define_elementwise, filled
from netspec.engine.compiled.packing import Packed, call
from netspec.engine.compiled.unrolled import vectorized
from netspec.engine.compiled.unrolled.tile import tile_code
from netspec.engine.compiled.unrolled.update import Kind, kind_of, update_code
from netspec.engine.compiled.unrolled.vectorized import StepRange
from netspec.ops import softmax

__all__ = [
    "Packed",
    "StepRange",
    "add_penalty",
    "address_of",
    "coordinate_steps",
    "kind_of",
    "pass_address",
    "run_rows",
    "run_step_ranges",
    "run_steps",
    "score_rows",
    "spin_pool",
    "tile_code",
    "work",
]

# Nothing here allocates, so reference counting is off; nothing raises, so division is unchecked.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _register(
    function: Callable[..., Any], form: Any = None, *, inline: bool = True, needs: str = ""
) -> None:
    """Let compiled code call `function`, or its `form` in its place.

    If it `needs` a flag of its first argument, it is never called without that, and so is not compiled.
    """

    def choose(*arguments: Any) -> Any:
        return (lambda *unused: False) if needs and not arguments[0].flags[needs] else form or function

    options = {**_OPTIONS, "no_cfunc_wrapper": True, "forceinline": inline}
    overload(function, jit_options=options, strict=False)(choose)


def _score_alone(job: Any, start: int, stop: int, want_loss: bool, want_gradient: bool) -> Any:
    """By address, since the pass takes seconds to compile, and would again inside each of its callers."""
    return call(job.code[buffers.PASS], job, start, stop, int(want_loss), int(want_gradient))


def _score_together(job: Any, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
    return spin_pool.coordinate(job, start, stop, want_loss, want_gradient, _score_alone)


_function: Any
for _form in primitives.FORMS:
    _register(getattr(plain, _form.__name__), _form)
for _form in lookups.FORMS:
    _register(getattr(plain, _form.__name__), _form, inline=False, needs="has_lookups")
for _function in (
    *(
        passes.forward,
        passes.backward,
        passes.settle,
        passes.backpropagate,
        passes.override,
        passes.fold,
        passes.unfold,
        passes.seed,
        passes.score_tile,
    ),
    *(fixed_point.rows_in_motion, fixed_point.rewind, dropout.draw_masks),
    *(buffers.cut, softmax.normalise, softmax.normalise_back, _score_alone, _score_together),
    *(steps.tie_gradients, steps.tie_weights, steps.from_center, steps.objective, steps.gradient),
    *(steps.steepest, steps.move_all, steps.open_epoch, steps.run_steps),
    *(*primitives.INLINED, *spin_pool.INLINED, *dense.INLINED, *bundles.INLINED),
    *(*lookups.INLINED, *vectorized.INLINED),
):
    _register(_function)
for _function in (dense.add_product, steps.move):
    _register(_function, inline=False)
for _function in (passes.replay, fixed_point.advance, fixed_point.carry_back):
    _register(_function, inline=False, needs="has_loops")
_register(plain.filled, lambda number, like: filled(number, like))
for _function, _arity in (
    *((np.exp, 1), (np.log, 1), (np.maximum, 2)),
    *((softmax.masked, 2), (passes.counted, 2), (steps.projected, 4), (steps.clipped, 3)),
    *(
        (fixed_point.has_moved, 4),
        (fixed_point.chosen, 3),
        (fixed_point.distance, 2),
        (dropout.kept, 2),
        (dropout.undropped, 2),
    ),
):
    define_elementwise(_function, _arity)
for _dispatch in (*vars(passes).values(), *vars(steps).values()):
    if isinstance(_dispatch, plain.Dispatch):
        define_dispatch(_dispatch)


@cache
def _hash_of_sources() -> str:
    package = Path(__file__).parents[2]
    files = sorted([*(package / "ops").glob("*.py"), *(package / "engine").rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _kernel(function: Callable[..., Any], *, from_python: bool = True) -> Any:
    """numba's cache misses an edit to a callee in another file, so the name that it goes by has a hash of them all."""
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{_hash_of_sources()}"
    wrappers = {"no_cfunc_wrapper": from_python, "no_cpython_wrapper": not from_python}
    kernel = numba.njit(nogil=True, **_OPTIONS, **wrappers)(named)
    with suppress(RuntimeError):  # no folder can be written, so every process compiles afresh
        kernel.enable_caching()
    return kernel


_whole_pass = _kernel(passes.score_rows, from_python=False)
score_rows = _kernel(_score_alone)
run_rows = _kernel(passes.run_rows)
add_penalty = _kernel(steps.add_penalty)


@_kernel
def run_steps(job: Any, first: int, last: int) -> None:
    steps.run_steps(job, first, last, _score_alone, steps.move_all)


@_kernel
def coordinate_steps(job: Any, first: int, last: int) -> None:
    steps.run_steps(job, first, last, _score_together, spin_pool.move_together)


@_kernel
def work(job: Any, thread: int) -> None:
    spin_pool.work(job, thread, _score_alone)


@_kernel
def _run_vectorized(batch: Any) -> None:
    vectorized.run_vectorized(batch, _score_alone)


def pass_address(job: Packed) -> int:
    """Of `passes.score_rows`, compiled for passes of this type."""
    return _address(numba.typeof(job))


@cache
def _address(kind: Any) -> int:
    result = _whole_pass.get_compile_result(types.float64(kind, *[types.int64] * 4))
    return int(types.CompileResultWAP(result).__wrapper_address__())


def run_step_ranges(kind: Kind, step_ranges: Sequence[StepRange], width: int) -> None:
    code = update_code(kind, width)
    _run_vectorized(vectorized.stacked(step_ranges, code, width))


class _Announcer(event.Listener):
    """Explain the wait for a cold compile, once, to whoever is watching."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"] in (_whole_pass, run_rows):
            self.said = True
            if sys.stderr is not None and sys.stderr.isatty():
                print("Compiling the engine for this machine; later runs reuse it.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
