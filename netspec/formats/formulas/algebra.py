"""The table of sympy primitives for traced ops, and faster versions of some sympy methods."""

import operator
from bisect import insort
from collections.abc import Callable, Iterator
from functools import cmp_to_key, partial
from itertools import islice
from math import isinf
from typing import Any

import sympy

Equations = dict[Any, Any]
"""Each sympy symbol to its formula, in an order in which they can be worked out."""

_CANONICAL = cmp_to_key(sympy.Basic.compare)


def constant(value: float) -> Any:
    if isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e15 else sympy.Float(value)


def is_plain(term: Any) -> bool:
    """Whether a term is a number, a symbol or a product of those, as the terms of a weighted sum are."""
    return all(factor.is_Atom for factor in sympy.Mul.make_args(term))


# A weighted sum is simple already, and sympy would find that out anew, term by term, at every edge.
# These two give what it would, with the arguments in its own order.
def _add(a: Any, b: Any) -> Any:
    terms = list(sympy.Add.make_args(a))
    if a is sympy.S.Zero or b is sympy.S.Zero or (b.is_Number and terms[0].is_Number) or not is_plain(b):
        return a + b
    insort(terms, b, key=_CANONICAL)
    return sympy.Add(*terms, evaluate=False)


def _multiply(a: Any, b: Any) -> Any:
    if b.is_Symbol and (a.is_Float or a.is_Symbol) and a != b:
        return sympy.Mul(*sorted((a, b), key=_CANONICAL), evaluate=False)
    return a * b


_SYMMETRIC = {"sin": sympy.sin, "cos": sympy.cos, "tanh": sympy.tanh, "arctan": sympy.atan}
_SYMMETRIC |= {"absolute": sympy.Abs, "sign": sympy.sign}


def _as_written(function: Any, x: Any) -> Any:
    """sympy would try for ever to take the sign out of tanh(1 - x), as it may not multiply that out."""
    return function(x, evaluate=is_plain(x))


SYMBOLIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in ("sqrt", "exp", "log")},
    **{name: partial(_as_written, function) for name, function in _SYMMETRIC.items()},
    "add": _add,
    "subtract": operator.sub,
    "multiply": _multiply,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": operator.pos,
    "power": operator.pow,
    "greater": sympy.Gt,
    "greater_equal": sympy.Ge,
    "less": sympy.Lt,
    "less_equal": sympy.Le,
    # Left to itself, sympy compares every argument of Max with every other.
    "maximum": lambda a, b: sympy.Max(a, b, evaluate=False),
    "minimum": lambda a, b: sympy.Min(a, b, evaluate=False),
    "square": lambda x: x**2,
    "log1p": lambda x: sympy.log(1 + x),
    "where": lambda test, yes, no: sympy.Piecewise((yes, test), (no, True)),
    "constant": constant,
}


def gradient(formula: Any) -> Equations:
    """Term by term, so that the work does not grow with the square of a node's edges."""
    parts: dict[Any, list[Any]] = {}
    for term in sympy.Add.make_args(formula):
        for by, derivative in _term_derivatives(term):
            parts.setdefault(by, []).append(derivative)
    return {by: sympy.Add(*derivatives) for by, derivatives in parts.items()}


def _term_derivatives(term: Any) -> Iterator[tuple[Any, Any]]:
    if term.is_Symbol:
        yield term, sympy.Integer(1)
    elif term.is_Mul:
        for at, factor in enumerate(term.args):
            others = sympy.Mul(*term.args[:at], *term.args[at + 1 :])
            yield from ((by, others * derivative) for by, derivative in gradient(factor).items())
    elif (power := _power_in_sigmoid(term)) is not None:  # in this form, it does not overflow to inf/inf
        yield from ((by, -term * (1 - term) * derivative) for by, derivative in gradient(power).items())
    elif term.is_Pow and term.exp.is_Number:
        outer = term.exp * term.base ** (term.exp - 1)
        yield from ((by, outer * derivative) for by, derivative in gradient(term.base).items())
    elif isinstance(term, sympy.Max | sympy.Min):
        # Where two arguments are equal, the first has the derivative.
        beats, ties = (sympy.Gt, sympy.Ge) if isinstance(term, sympy.Max) else (sympy.Lt, sympy.Le)
        for at, (own, other) in enumerate((term.args, term.args[::-1])):
            wins = sympy.Piecewise(
                (1, (beats if at else ties)(own, other, evaluate=False)), (0, True), evaluate=False
            )
            yield from ((by, wins * derivative) for by, derivative in gradient(own).items())
    elif isinstance(term, sympy.Piecewise):
        branches = [(gradient(value), test) for value, test in term.args]
        for by in dict.fromkeys(by for derivatives, _ in branches for by in derivatives):
            yield by, sympy.Piecewise(*((derivatives.get(by, 0), test) for derivatives, test in branches))
    elif term.is_Function and len(term.args) == 1:
        inner = sympy.Dummy(real=True)
        outer = with_values(term.func(inner).diff(inner), {inner: term.args[0]})
        yield from ((by, outer * derivative) for by, derivative in gradient(term.args[0]).items())
    else:
        yield from ((by, term.diff(by)) for by in sorted(term.free_symbols, key=str))


def _power_in_sigmoid(term: Any) -> Any:
    """The u of 1/(1 + exp(u)), else None."""
    if term.is_Pow and term.exp == -1 and term.base.is_Add and len(term.base.args) == 2:
        one, other = term.base.args
        if one == 1 and other.func is sympy.exp:
            return other.args[0]
    return None


def with_values(formula: Any, values: Equations) -> Any:
    """As `xreplace`, but Max and Min stay as they are written."""
    if not formula.args:
        return values.get(formula, formula)
    arguments = [with_values(argument, values) for argument in formula.args]
    if formula.func in _SYMMETRIC.values():
        return _as_written(formula.func, *arguments)
    is_kept = isinstance(formula, sympy.Max | sympy.Min)
    return formula.func(*arguments, evaluate=False) if is_kept else formula.func(*arguments)


def is_longer(formula: Any, most: int) -> bool:
    return any(True for _ in islice(sympy.preorder_traversal(formula), most, most + 1))
