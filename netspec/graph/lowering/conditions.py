"""From the comparisons and logic of a formula or a rule to nodes that are exactly 0 or 1."""

from math import ceil
from typing import TYPE_CHECKING

from netspec.errors import quoted, suggest
from netspec.graph.lowering.builder import ROUNDING, Linear, constant, total, value_of
from netspec.graph.lowering.functions import (
    arguments,
    function_name,
    is_negation,
)
from netspec.spec.columns import Input
from netspec.spec.formula import COMPARISONS, FormulaError, Term
from netspec.spec.names import member

if TYPE_CHECKING:
    from netspec.graph.lowering.formulas import Formulas

YES = ("yes", "true", "y", "t", "1")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Conditions:
    def __init__(self, formulas: "Formulas") -> None:
        self.formulas, self.scope = formulas, formulas.scope
        self.builder, self.symbols = formulas.builder, formulas.symbols

    def holds(self, term: Term) -> Linear:
        """Exactly 1 where the term holds, else 0."""
        builder, name = self.builder, function_name(term) if term.op == "call" else ""
        if term.op in ("and", "or"):
            parts: list[Linear] = []
            for arg in term.args:
                with self.formulas.only_if(
                    *(part if term.op == "and" else part.complement() for part in parts)
                ):
                    parts.append(self.holds(arg))
            return builder.at_least(len(parts) if term.op == "and" else 1, parts)
        if term.op == "not":
            holds = self.holds(term.args[0]).complement()
            return holds if is_negation(term) else self.where_present(holds, term.args[0].args[0])
        if term.op == "in":
            return builder.at_least(1, [self._compare("==", term.args[0], arg) for arg in term.args[1:]])
        if term.op in COMPARISONS:
            return self._compare(term.op, *term.args)
        if name == "at_least":
            return builder.at_least(self.count(term), self.formulas.each(term.args[1:], self.holds))
        if name == "match":
            letters = self.formulas.letters(term)
            return builder.at_least(len(letters), list(map(self.holds, letters)))
        if term.op == "letter":
            return total(map(self.scope.value, term.args))
        if name == "is_empty":
            return self._is_empty(*arguments(term, 1, "input"))
        if (settings := self.scope.input(term)) and settings.words and self.scope.labels != settings.labels:
            yes = [word for word in settings.words if word.casefold() in YES]
            if len(yes) != 1:
                hint = f"compare it with a word, as in {term.value} == '{settings.words[-1]}'"
                raise FormulaError(
                    term, f"uses {quoted(term.value)} as a condition, but it has no word for yes", hint
                )
            return self._compare("==", term, term._replace(op="word", value=yes[0]))
        is_truth = term.op == "number" and term.end - term.start > len(term.value)  # spelt true or false
        if term.op != "name" and name != "where" and not is_truth:
            hint = (
                "for one of several, write x in (1, 2)"
                if term.op == "number"
                else "compare it with something"
            )
            raise FormulaError(term, "has a number where it needs a condition", hint)
        return self.where_present(
            builder.is_nonnegative(builder.single(*self.formulas.sides(term)).plus(-0.5)), term
        )

    def count(self, term: Term) -> int:
        """The n of `at_least(n, ...)`."""
        count = self.formulas.value(term.args[0])
        if count.weights or len(term.args) < 2:
            raise FormulaError(term, "calls at_least wrongly", "write a number and then the conditions")
        return ceil(count.constant)

    def _is_empty(self, term: Term) -> Linear:
        settings = self.scope.input(term)
        if settings and settings.categories and settings.labels != settings.categories and settings.labels:
            return value_of(self.scope.node(member(term.value, settings.labels[-1])))
        name = self.scope.resolved(term) if term.op == "name" else ""
        if (
            name not in self.symbols.spans
            or not (empty := self.builder.is_empty(self.scope.node(name))).weights
        ):
            raise FormulaError(
                term, "asks is_empty of what is never empty", 'name an input with missing = "own"'
            )
        return empty

    def _compare(self, op: str, left: Term, right: Term) -> Linear:
        for one, other, how in ((left, right, op), (right, left, _MIRRORED[op])):
            if (
                (settings := self.scope.input(one))
                and settings.words
                and (word := _word(other, settings)) is not None
            ):
                return self._compare_word(how, one, settings, other._replace(value=word))
        first, second = (self.scope.input(side) for side in (left, right))
        if first and second and first.levels and second.levels and first.levels != second.levels:
            raise FormulaError(right, "compares two inputs whose levels differ", "compare each with a word")
        holds = self._compare_values(
            op, *self.formulas.sides(left, right), is_exact=self._is_given(left) and self._is_given(right)
        )
        return self.where_present(holds, left, right)

    def where_present(self, holds: Linear, *terms: Term) -> Linear:
        present = [empty.complement() for term in terms for empty in self.formulas.empties(term)]
        return self.builder.at_least(1 + len(present), [holds, *present])

    def _is_given(self, term: Term) -> bool:
        """Whether it is a number or an input, and so has no rounding error."""
        if term.op == "name":
            return self.symbols.spans.get(term.value, range(1)).start < self.symbols.inputs
        return term.op == "number" or (term.op == "negative" and self._is_given(term.args[0]))

    def _compare_values(self, op: str, left: Linear, right: Linear, *, is_exact: bool = True) -> Linear:
        builder = self.builder
        left, right = (s if s.is_node or not s.weights else value_of(builder.node(s)) for s in (left, right))
        size = right if left.weights else left
        slack = constant(0) if is_exact else self.formulas.apply("abs", size).times(ROUNDING)

        def reaches(one: Linear, other: Linear) -> Linear:
            return builder.is_nonnegative(total([one.minus(other), slack]))

        if op in ("==", "!="):
            equal = total([reaches(left, right), reaches(right, left)]).plus(-1)
            return equal if op == "==" else equal.complement()
        holds = reaches(left, right) if op in (">=", "<") else reaches(right, left)
        return holds if "=" in op else holds.complement()

    def _compare_word(self, op: str, name: Term, settings: Input, word: Term) -> Linear:
        words = settings.words or []
        folded = {each.strip().casefold(): each for each in words}
        found = word.value if word.value in words else folded.get(word.value.strip().casefold())
        if found is None:
            message = f"has {quoted(word.value)}, which is not a word of {quoted(name.value)}"
            raise FormulaError(word, message, suggest(word.value, words))
        if settings.levels:
            return self._compare_values(op, self.scope.value(name), constant(settings.levels[found]))
        if op not in ("==", "!="):
            message = f"compares the categories of {quoted(name.value)} by order, but they have none"
            raise FormulaError(name, message, "make them `levels`, or use == or in")
        equal = value_of(self.scope.node(member(name.value, found)))
        return equal if op == "==" else equal.complement()


def _word(term: Term, settings: Input) -> str | None:
    """A number stands for the word that spells it, if the input's words are numbers."""
    if term.op == "word":
        return term.value
    has_numerals = any(map(is_numeral, settings.words or ()))
    if term.op == "negative" and term.args[0].op == "number" and has_numerals:
        return "-" + term.args[0].value
    return term.value if term.op == "number" and has_numerals else None


def is_numeral(word: str) -> bool:
    return word.removeprefix("-").replace(".", "", 1).isdecimal()
