"""Run an op on tracers, to restate it in another language.

A language is a table from numpy's names (`add`, `exp`, `greater`, `where`, ...) to functions on that
language's own values, plus `constant`, which turns a Python float into one.
"""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin

Primitives = Mapping[str, Callable[..., Any]]


class UntraceableError(TypeError):
    """An op did something that the language has no word for."""


class Tracer(NDArrayOperatorsMixin):
    def __init__(self, primitives: Primitives, value: Any) -> None:
        self.primitives = primitives
        self.value = value

    def _apply(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> "Tracer":
        if name not in self.primitives or options:
            raise UntraceableError(f"numpy.{name}")
        return Tracer(
            self.primitives, self.primitives[name](*(unwrap(self.primitives, a) for a in arguments))
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> "Tracer":
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self._apply(name, arguments, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> "Tracer":
        return self._apply(function.__name__, arguments, options)

    def __iadd__(self, other: Any) -> Any:
        return self + other

    def __bool__(self) -> bool:
        raise UntraceableError("a Python `if` on a value")


def unwrap(primitives: Primitives, value: Any) -> Any:
    """The language's own value for a tracer, a number, or a tuple of them."""
    if isinstance(value, tuple):
        return tuple(unwrap(primitives, part) for part in value)
    return value.value if isinstance(value, Tracer) else primitives["constant"](float(value))


def trace(primitives: Primitives, op: Callable[..., Any], *values: Any) -> Any:
    """Apply `op` to values of the language."""
    return unwrap(primitives, op(*(Tracer(primitives, value) for value in values)))
