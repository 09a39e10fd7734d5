"""The passes and the steps as they run on tracers, and the buffers that they then work on."""

from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from netspec.engine import passes as usual_passes
from netspec.engine import steps as usual_steps
from netspec.engine.buffers import FlatPlan
from netspec.engine.compiled import primitives
from netspec.engine.compiled.unrolled.straight import Cells, Straight
from netspec.engine.compiled.vectors import Value


def _traced(module: ModuleType, **forms: Any) -> Any:
    """The module's functions, calling `forms` in place of the primitives of those names."""
    scope = vars(module) | forms
    for name, function in vars(module).items():
        if isinstance(function, FunctionType) and function.__module__ == module.__name__:
            scope[name] = FunctionType(function.__code__, scope)
    return SimpleNamespace(**scope)


def _same(x: Any, *unused: Any) -> Any:
    return x


# Lanes are never added up here: they are rows, whose sum comes later, or they are separate fits.
_LANEWISE = {"across": _same, "total": _same, "each": range, "each_back": range, "add_to": primitives.add_to}
_sums = _traced(
    primitives, across=_same, filled=_same, offset=lambda net, w, y, n: w.bias[n], width_of=lambda _: 1
)
passes = _traced(
    usual_passes,
    **_LANEWISE,
    segment=Cells.starting,
    **{name: getattr(_sums, name) for name in ("weighted_sum", "gather_gradient", "gather_deltas")},
)
steps = _traced(usual_steps, **_LANEWISE)


def frozen(net: FlatPlan) -> FlatPlan:
    """With tuples for arrays, so that equal wirings find the same code."""
    fields: list[Any] = [tuple(part.tolist()) if isinstance(part, np.ndarray) else part for part in net]
    return FlatPlan(*fields)


def numbers(net: FlatPlan, flat: Cells, size: int) -> Any:
    """As `buffers.numbers`, with each parameter a vector of its own."""
    bias = flat.starting(len(net.source))
    return SimpleNamespace(flat=flat, edge=flat, bias=bias, lanes=flat, vectors=size)


def tile(code: Straight, net: FlatPlan, loaded: Callable[[int], Value]) -> Any:
    """As `buffers.tile`. `loaded` gives a column of the data."""
    values = code.registers(loaded)
    arrays = {name: code.registers() for name in ("z", "d", "direct", "running")}
    return SimpleNamespace(
        target=values, cost=values.starting(net.outputs), y=values.starting(2 * net.outputs), **arrays
    )
