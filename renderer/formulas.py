"""A formula in mathematical type, and a rule in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from renderer.boxes import AXIS, Box, Break, Run, broken, row, stack, words
from renderer.insets import Bar, Inset, moved
from renderer.text import number, printable
from renderer.themes import Theme

SIZE, ROOM = 10.0, 210.0
MOST_LINES, MOST_LETTERS = 12, 32
_SIGNS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥", "==": "=", "!=": "≠"}
# How tightly each op binds. A part is bracketed if it binds less tightly than its place needs.
_CASES, _LOGIC, _TEST, _NOT, _SUM, _NEGATIVE, _PRODUCT, _POWER, _ATOM = range(9)
_BINDING = {"or": _LOGIC, "and": _LOGIC, "not": _NOT, "in": _TEST, **dict.fromkeys(_SIGNS, _TEST)}
_BINDING |= {"+": _SUM, "negative": _NEGATIVE, "*": _PRODUCT, "^": _POWER}


class Term(Protocol):
    """A formula's tree.

    `op` is "number", "word", "name" or "call", which have a `value`; "+", "*", "and" or "or", of any number
    of `args`; "negative", "not" or (within "*") "reciprocal", of one; "^" or a comparison such as ">=", of
    two; "in", of a value and its choices; or "weighted", of one condition, whose weight is the `value`.
    """

    @property
    def op(self) -> str: ...
    @property
    def args(self) -> Sequence["Term"]: ...
    @property
    def value(self) -> str: ...


def typeset(term: Term, theme: Theme) -> Inset:
    """Long ones wrap, and very long ones end in an ellipsis."""
    setter = _Setter(theme)
    box = setter.block(setter.run(term))
    return Inset(box.width, box.height, moved(box.marks, 0, box.above))


def has_weights(term: Term) -> bool:
    return term.op == "weighted" or any(map(has_weights, term.args))


def _is_call(term: Term, name: str, count: int) -> bool:
    return term.op == "call" and term.value == name and len(term.args) == count


def _binding(term: Term) -> int:
    if term.op == "weighted":
        return _ATOM
    if _is_call(term, "where", 3):
        return _CASES
    is_words = _is_call(term, "is_empty", 1) or (term.op == "not" and term.args[0].op == "in")
    if is_words or (term.op == "call" and term.value in ("at_least", "match")):
        return _TEST
    if term.op == "number" and "e" in term.value.lower():
        return _PRODUCT
    return _BINDING.get(term.op, _ATOM)


@dataclass(frozen=True)
class _Setter:
    theme: Theme
    size: float = SIZE
    depth: int = 0
    is_flat: bool = False
    """In an exponent, or a fraction of fractions, division is written with a stroke."""
    fractions: int = 0

    def text(self, text: str) -> Box:
        return words(text, self.size, self.theme.ink)

    def keyword(self, text: str) -> Box:
        return words(text, self.size, self.theme.keyword)

    @property
    def gap(self) -> Break:
        return Break(self.text(" "), self.depth)

    def block(self, run: Run) -> Box:
        lines = broken(run, ROOM)
        return stack(lines if len(lines) <= MOST_LINES else [*lines[: MOST_LINES - 1], self.text("…")])

    def part(self, term: Term, least: int = _CASES) -> Run:
        """A part of a larger term, in brackets if it binds less tightly than `least`."""
        run = replace(self, depth=self.depth + 1).run(term)
        return self.fenced(run) if _binding(term) < least else run

    def fenced(self, run: Run, fences: str = "()") -> Run:
        boxes = [item for item in run if isinstance(item, Box)]
        above, below = max(box.above for box in boxes), max(box.below for box in boxes)
        if above + below < 1.8 * self.size:
            return [self.text(fences[0]), *run, self.text(fences[1])]
        size = round(min(above + below, 2.4 * self.size))
        rise = (above - below) / 2 - AXIS * size
        left, right = (words(fence, size, self.theme.muted).raised(rise) for fence in fences)
        return [left, *run, right]

    def listed(self, terms: Sequence[Term]) -> Run:
        inner, run = replace(self, depth=self.depth + 1), Run()
        for term in terms:
            run += [self.text(","), inner.gap] if run else []
            run += inner.part(term, _LOGIC)
        return run

    def run(self, term: Term) -> Run:
        op, args = term.op, term.args
        if op in ("number", "name", "word"):
            return [self.atom(term)]
        if op == "call":
            return self.call(term)
        if op == "+":
            return self.sum(args)
        if op == "*":
            return self.product(args)
        if op == "negative":
            return [self.text("−"), *self.part(args[0], _PRODUCT)]
        if op == "^":
            return self.power(self.part(args[0], _ATOM), args[1])
        if op == "weighted":
            weight = words(f" [{printable(term.value).replace('-', '−')}]", self.size - 2, self.theme.muted)
            return [*self.part(args[0], _TEST), weight]
        return self.condition(term)

    def atom(self, term: Term) -> Box:
        text = printable(term.value).replace("\n", " ")
        if term.op == "number":
            digits, _, exponent = text.lower().partition("e")
            digits = ("0" + digits if digits.startswith(".") else digits).removesuffix(".").replace("-", "−")
            if not exponent:
                return self.text(digits[:MOST_LETTERS] + "…" * (len(digits) > MOST_LETTERS))
            raised = self.script.text(number(float(exponent))).raised(0.4 * self.size)
            return row([self.text("10" if digits == "1" else f"{digits[:MOST_LETTERS]} × 10"), raised])
        most = 2 * MOST_LETTERS if term.op == "word" else MOST_LETTERS  # a word may be a long pattern
        text = text if len(text) <= most else text[: most - 1] + "…"
        return self.text(f"‘{text}’" if term.op == "word" else text)

    @property
    def script(self) -> "_Setter":
        return replace(self, size=max(self.size - 2, 6), depth=self.depth + 2, is_flat=True)

    def power(self, base: Run, exponent: Term) -> Run:
        last = base[-1]
        assert isinstance(last, Box)
        rise = max(0.4 * self.size, last.above - 0.6 * self.size)
        raised = self.script.run(exponent)
        return [*base, *(item.raised(rise) if isinstance(item, Box) else item for item in raised)]

    def sum(self, terms: Sequence[Term]) -> Run:
        run = self.part(terms[0], _SUM)
        for term in terms[1:]:
            sign, term = ("− ", term.args[0]) if term.op == "negative" else ("+ ", term)
            part = self.part(term, _PRODUCT if sign == "− " else _SUM)
            run += [self.gap, self.text(sign), *part]
        return run

    def product(self, terms: Sequence[Term]) -> Run:
        last = max((at for at, term in enumerate(terms) if term.op == "reciprocal"), default=len(terms))
        if terms[last + 1 :]:  # what follows the last division stays beside the fraction
            return [*self.product(terms[: last + 1]), *self.times(terms[last + 1 :])]
        over = [term for term in terms if term.op != "reciprocal"]
        under = [term.args[0] for term in terms if term.op == "reciprocal"]
        if not under or self.is_flat:
            run = self.factors(over)
            for term in under:
                run += [self.text("/"), *self.part(term, _POWER)]
            return run
        inner = replace(self, fractions=self.fractions + 1, is_flat=self.fractions >= 1)
        top, bottom = (
            self.block(inner.factors(side) if side[1:] else inner.run(side[0])) for side in (over, under)
        )
        width, axis = max(top.width, bottom.width) + 4, AXIS * self.size
        marks = (
            *moved(top.marks, 1 + (width - top.width) / 2, -axis - 2 - top.below),
            Bar(1, 1 + width, -axis, self.theme.ink),
            *moved(bottom.marks, 1 + (width - bottom.width) / 2, -axis + 2.5 + bottom.above),
        )
        return [Box(width + 2, axis + 2 + top.height, bottom.height + 2.5 - axis, marks)]

    def factors(self, terms: Sequence[Term]) -> Run:
        return [*self.part(terms[0], _NEGATIVE), *self.times(terms[1:])]

    def times(self, terms: Sequence[Term]) -> Run:
        return [item for term in terms for item in (self.gap, self.text("× "), *self.part(term, _PRODUCT))]

    def call(self, term: Term) -> Run:
        name, args = term.value, term.args
        if _is_call(term, "where", 3):
            test = [self.keyword(" if "), *self.part(args[0], _LOGIC), self.text(","), self.gap]
            return [*self.part(args[1], _LOGIC), *test, self.keyword("else "), *self.run(args[2])]
        if _is_call(term, "is_empty", 1):
            return [*self.part(args[0], _SUM), self.text(" is empty")]
        if _is_call(term, "match", 3):
            place = [self.text(" at "), *self.part(args[1], _SUM)]
            return [*self.part(args[0], _SUM), self.text(" has "), *self.part(args[2], _SUM), *place]
        if name == "at_least" and args[1:]:
            start = [self.keyword("at least "), *self.part(args[0], _SUM), self.keyword(" of ")]
            return [*start, *self.fenced(self.listed(args[1:]))]
        if _is_call(term, "abs", 1):
            return self.fenced(self.part(args[0]), "||")
        if _is_call(term, "sqrt", 1):
            return self.root(self.part(args[0]))
        label = printable(name).replace("\n", " ")[:MOST_LETTERS]
        return [self.text(label), *self.fenced(self.listed(args) if args[1:] else self.part(args[0]))]

    def root(self, run: Run) -> Run:
        body = row(run)
        if body.width > ROOM - 20 or body.height > 1.8 * self.size:
            return [self.text("√"), *self.fenced(run)]
        top = body.above + 1.5
        size = round(1.15 * top)
        sign = words("√", size, self.theme.ink).raised(top - 0.8 * size)
        bar = Bar(-0.3, body.width + 2, -top, self.theme.ink)
        return [row([sign, Box(body.width + 3, top + 1, body.below, (bar, *moved(body.marks, 1, 0)))])]

    def condition(self, term: Term) -> Run:
        op, args = term.op, term.args
        if op in ("and", "or"):
            run = Run()
            for arg in args:
                run += [self.gap, self.keyword(f"{op} ")] if run else []
                run += self.part(arg, _LOGIC if arg.op == op else _TEST)
            return run
        if op == "not" and args[0].op != "in":
            return [self.keyword("not "), *self.part(args[0], _NOT)]
        if op in ("in", "not"):
            value, *choices = args[0].args if op == "not" else args
            verb = self.text(" is none of " if op == "not" else " is one of ")
            return [*self.part(value, _SUM), verb, *self.fenced(self.listed(choices))]
        is_word = op in ("==", "!=") and any(arg.op == "word" for arg in args)
        sign = ("is" if op == "==" else "is not") if is_word else _SIGNS[op]
        return [*self.part(args[0], _SUM), self.gap, self.text(f"{sign} "), *self.part(args[1], _SUM)]
