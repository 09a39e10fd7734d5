"""The sweep and the step loop, compiled. Nothing outside this package imports numba."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import overload

from netspec.engine import frames, steps, sweep
from netspec.engine.compiled import crew
from netspec.engine.compiled.lanes import define_choice, define_elementwise
from netspec.engine.compiled.packing import Packed
from netspec.engine.compiled.primitives import FORMS
from netspec.engine.primitives import Choice
from netspec.ops import softmax

__all__ = [
    "Packed",
    "add_penalty",
    "assist",
    "crew",
    "lead_steps",
    "move",
    "record",
    "run_rows",
    "run_steps",
    "score_rows",
]

# Nothing here allocates, so reference counting is off; nothing raises, so division is unchecked.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _inline(function: Callable[..., Any], form: Callable[..., Any]) -> None:
    options = {**_OPTIONS, "forceinline": True}
    overload(function, jit_options=options, strict=False)(lambda *arguments: form)


_function: Any
for _function, _form in FORMS.items():
    _inline(_function, _form)
for _function in (
    *(sweep.forward, sweep.backward, sweep.fold, sweep.unfold, sweep.seed, sweep.score_rows, sweep.run_rows),
    *(steps.add_penalty, steps.steepest, steps.record, steps.move, steps.run_steps),
    *(softmax.normalise, softmax.normalise_back, frames.cut, crew.claim_shards, crew.lead, crew.assist),
):
    _inline(_function, _function)
for _function, _arity in (
    *((np.exp, 1), (np.log, 1), (np.maximum, 2)),
    *((softmax.masked, 2), (sweep.counted, 2), (steps.projected, 4), (steps.clipped, 3)),
):
    define_elementwise(_function, _arity)
for _choice in (*vars(sweep).values(), *vars(steps).values()):
    if isinstance(_choice, Choice):
        define_choice(_choice)


def _score_apart(job: Any, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
    """One copy of the sweep for the crew's several calls."""
    return sweep.score_rows(job, start, stop, want_loss, want_gradient)


def _score_together(job: Any, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
    return crew.lead(job, start, stop, want_loss, want_gradient, _score_apart)


_inline(_score_together, _score_together)
overload(_score_apart, jit_options=_OPTIONS, strict=False)(lambda *arguments: _score_apart)


def _kernel(function: Callable[..., Any]) -> Any:
    kernel = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        kernel.enable_caching()
    except RuntimeError:  # no folder can be written, so every process compiles afresh
        return kernel
    return kernel


def _kernels(sources: str) -> list[Any]:
    """numba's cache notices edits to this file alone, and a closure's values: hence the hash of `sources`."""

    def score_rows(job: Any, start: int, stop: int, want_loss: bool, want_gradient: bool) -> float:
        _ = sources
        return sweep.score_rows(job, start, stop, want_loss, want_gradient)

    def run_rows(job: Any, taps: Any, start: int, stop: int) -> None:
        _ = sources
        sweep.run_rows(job, taps, start, stop)

    def add_penalty(goal: Any, loss: float, rows: int) -> float:
        _ = sources
        return steps.add_penalty(goal, loss, rows)

    def record(goal: Any, trail: Any, epoch: int, objective: float) -> None:
        _ = sources
        steps.record(goal, trail, epoch, objective)

    def move(job: Any, rate: float) -> None:
        _ = sources
        steps.move(job, rate)

    def run_steps(job: Any, first: int, last: int) -> None:
        _ = sources
        steps.run_steps(job, first, last, sweep.score_rows, steps.add_penalty, steps.record, steps.move)

    def lead_steps(job: Any, first: int, last: int) -> None:
        _ = sources
        steps.run_steps(job, first, last, _score_together, steps.add_penalty, steps.record, steps.move)

    def assist(job: Any, thread: int) -> None:
        _ = sources
        crew.assist(job.whole, job.part, thread, _score_apart)

    functions: list[Any] = [score_rows, run_rows, add_penalty, record, move, run_steps, lead_steps, assist]
    return [_kernel(function) for function in functions]


def _hash_of_sources() -> str:
    package = Path(__file__).parents[2]
    files = sorted([*(package / "ops").glob("*.py"), *(package / "engine").rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


score_rows, run_rows, add_penalty, record, move, run_steps, lead_steps, assist = _kernels(_hash_of_sources())


class _Announcer(event.Listener):
    """Explain the wait for a cold compile, once, to whoever is watching."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"] in (score_rows, run_rows, run_steps, lead_steps):
            self.said = True
            if sys.stderr is not None and sys.stderr.isatty():
                print("Compiling the engine for this machine; later runs reuse it.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
