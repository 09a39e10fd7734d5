"""The parts of a program, and the rewritings that shorten a formula without changing a bit of its value."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

Role = Literal["scaled", "start", "part", "sum", "top", "shift", "log", "value", "unscaled"]
"""A scaled input; a node's value before the first step; a part of a long formula; a node's z; a softmax's largest
sum, its log of the total and a member's log-probability; a node's value; and an output in the data's units."""

TESTS = ("greater", "greater_equal", "less", "less_equal", "isnan")
"""The primitives that give true or false. Only `where` takes those."""


class Term:
    """A primitive and its arguments; or `constant`, `number`, `input` or `state`, and what it stands for."""

    __slots__ = ("arguments", "depth", "leaf", "node", "op", "role", "uses")

    def __init__(self, op: str, arguments: tuple["Term", ...], leaf: Any, node: int) -> None:
        self.op, self.arguments, self.leaf, self.node = op, arguments, leaf, node
        self.role: Role | None = None
        self.uses = self.depth = 0

    def parts(self, op: str) -> tuple["Term", ...]:
        """Its arguments, if it is this primitive and no step of its own."""
        return self.arguments if self.op == op and not self.role else ()


class Simplifier:
    def __init__(self, apply: Callable[..., Term], constant: Callable[[float], Term]) -> None:
        self.apply, self.constant = apply, constant

    def __call__(self, op: str, *arguments: Term) -> Term | None:
        """A shorter term for the primitive on these arguments, if there is one."""
        first, last = arguments[0], arguments[-1]
        if all(argument.op == "constant" for argument in arguments):
            return self._folded(op, *(argument.leaf for argument in arguments))
        if op == "where" and first.op == "constant":
            return arguments[1 if first.leaf else 2]
        if op == "where" and (choice := _choice(first)):
            return self.apply(op, choice[0], *(arguments[1 if holds else 2] for holds in choice[1:]))
        if op == "multiply" and first.op == "constant" and first.leaf == -1:
            return self.apply("negative", last)
        if op in ("add", "greater_equal") and last.op == "constant" and (choice := _choice(first)):
            return self.apply("where", choice[0], *(self._folded(op, a, last.leaf) for a in choice[1:]))
        if op == "greater_equal" and last.op == "constant" and last.leaf == 0 and first.parts("add"):
            return self._comparison(*first.arguments)
        return None

    def _folded(self, op: str, *numbers: float) -> Term | None:
        with np.errstate(all="ignore"):
            value = float(getattr(np, op)(*numbers))
        return self.constant(value) if np.isfinite(value) else None

    def _comparison(self, a: Term, b: Term) -> Term | None:
        """a + b >= 0 with a cut point on a side of its own."""
        if b.op != "constant":
            return None
        if a.parts("negative"):
            return self.apply("less_equal", *a.arguments, b)
        return self.apply("greater_equal", a, self.constant(0.0 - b.leaf))


def _choice(term: Term) -> tuple[Term, float, float] | None:
    """If a term is one of two constants: the test, and the constants."""
    if term.parts("negative") and (choice := _choice(term.arguments[0])):
        return choice[0], 0.0 - choice[1], 0.0 - choice[2]
    if term.parts("where") and all(branch.op == "constant" for branch in term.arguments[1:]):
        test, yes, no = term.arguments
        return test, yes.leaf, no.leaf
    return None
