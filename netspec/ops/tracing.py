"""Run an op on stand-ins, to restate it in another language.

A language is a table from numpy's names (`add`, `exp`, `greater`, `where`, ...) to functions on that
language's own values, plus `constant`, which turns a Python float into one.
"""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin

Language = Mapping[str, Callable[..., Any]]


class UntraceableError(TypeError):
    """An op did something that the language has no word for."""


class Traced(NDArrayOperatorsMixin):
    def __init__(self, language: Language, value: Any) -> None:
        self.language = language
        self.value = value

    def _apply(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> "Traced":
        if name not in self.language or options:
            raise UntraceableError(f"numpy.{name}")
        return Traced(self.language, self.language[name](*(unwrap(self.language, a) for a in arguments)))

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> "Traced":
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self._apply(name, arguments, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> "Traced":
        return self._apply(function.__name__, arguments, options)

    def __iadd__(self, other: Any) -> Any:
        return self + other

    def __bool__(self) -> bool:
        raise UntraceableError("a Python `if` on a value")


def unwrap(language: Language, value: Any) -> Any:
    """The language's own value for a stand-in, a number, or a tuple of them."""
    if isinstance(value, tuple):
        return tuple(unwrap(language, part) for part in value)
    return value.value if isinstance(value, Traced) else language["constant"](float(value))


def trace(language: Language, op: Callable[..., Any], *values: Any) -> Any:
    """Apply `op` to values of the language."""
    return unwrap(language, op(*(Traced(language, value) for value in values)))
