"""From the arithmetic of a formula to nodes with fixed weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isfinite, pi

import numpy as np

from netspec.errors import quoted, suggest
from netspec.graph.lowering.builder import Linear, constant, total, value_of
from netspec.graph.lowering.conditions import YES, Conditions, is_numeral
from netspec.graph.lowering.functions import (
    FUNCTIONS,
    arguments,
    callable_activations,
    function_name,
    function_names,
    is_condition,
)
from netspec.graph.lowering.patterns import is_match, letters_of
from netspec.graph.lowering.scope import Scope
from netspec.ops.activations import ACTIVATIONS
from netspec.spec.formula import FormulaError, Term, parse, spelled

_PARTIAL = ("log", "sqrt", "reciprocal", "exp")  # not finite everywhere
_INSTEAD = {"log10": "log(x) / log(10)", "log2": "log(x) / log(2)", "tan": "sin(x) / cos(x)", "pow": "x ^ y"}
_INSTEAD |= {"mean": "sum(x) / n", "cosh": "(exp(x) + exp(-x)) / 2", "sinh": "(exp(x) - exp(-x)) / 2"}
_LARGEST_POWER = 1024


class Formulas:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.builder, self.symbols = scope, scope.builder, scope.symbols
        self._guards: list[Linear] = []
        """Conditions without which the present term's value is not used."""
        self._z: Linear | None = None
        self._is_comparing = False
        self.conditions = Conditions(self)

    def value(self, term: Term) -> Linear:
        value = self.conditions.holds(term) if is_condition(term) else self._number(term)
        if not all(map(isfinite, [value.constant, *value.weights.values()])):
            raise FormulaError(term, "has a part that is not a finite number", "correct it")
        return value

    def _number(self, term: Term) -> Linear:
        match term.op:
            case "number":
                return constant(float(term.value))
            case "word":
                hint = (
                    "compare it with an input that has `categories` or `levels`, or put a name in backticks"
                )
                raise FormulaError(term, f"has the word {quoted(term.value)} where it needs a number", hint)
            case "name" if term.value == "z" and self._z is not None:
                return self._z
            case "name" if term.value == "pi" and "pi" not in (
                *self.scope.parameters,
                *self.symbols.spec.inputs,
                *self.symbols.spec.nodes,
            ):
                return constant(pi)
            case "name":
                return self._named(term)
            case "+":
                return total(map(self.value, term.args))
            case "*":
                return self.builder.product(map(self.value, term.args))
            case "negative":
                return self.value(term.args[0]).times(-1)
            case "reciprocal":
                return self.apply("reciprocal", self.value(term.args[0]))
            case "^":
                base, exponent = map(self.value, term.args)
                if not base.weights and base.constant <= 0 and exponent.weights:
                    message = f"raises {base.constant + 0:g} to a power that varies"
                    raise FormulaError(term, message, "use a base above 0")
                return self._power(base, exponent)
        return self._call(term)

    def _named(self, term: Term) -> Linear:
        value, settings, name = self.scope.value(term), self.scope.input(term), quoted(term.value)
        if not (self._guards or self._is_comparing) and self.empties(term):
            hint = f"say what an empty cell gives, as in where(is_empty({spelled(term.value)}), 0, ...)"
            raise FormulaError(term, f"does arithmetic on {name}, which may be empty", hint)
        levels = (settings and settings.levels) or {}
        if levels and all(map(is_numeral, levels)) and list(map(float, levels)) != list(levels.values()):
            table = ", ".join(f"{quoted(word)} = {word}" for word in levels)
            hint = f"make it a number input, or write levels = {{ {table} }}"
            raise FormulaError(
                term, f"does arithmetic on {name}, whose levels count from 0 but look like numbers", hint
            )
        is_yes_first = list(levels.values()) == [0, 1] and next(iter(levels)).casefold() in YES
        return value.complement() if is_yes_first else value

    def sides(self, *terms: Term) -> list[Linear]:
        """The values that a comparison compares. An empty cell is 0 in them."""
        outer, self._is_comparing = self._is_comparing, True
        try:
            return list(map(self.value, terms))
        finally:
            self._is_comparing = outer

    @contextmanager
    def only_if(self, *conditions: Linear) -> Iterator[None]:
        outer, self._guards = self._guards, [*self._guards, *conditions]
        try:
            yield
        finally:
            self._guards = outer

    def apply(self, activation: str, z: Linear) -> Linear:
        """Where its value is not used, a partial function is given 1, so that no NaN reaches a value or a gradient."""
        if constant(0) in self._guards:
            return constant(0)
        if not z.weights:
            with np.errstate(all="ignore"):
                return constant(float(ACTIVATIONS[activation].value(np.float64(z.constant))))
        if self._guards and activation in _PARTIAL:
            used = self.builder.at_least(len(self._guards), self._guards)
            z = total([self.builder.product([used, z]), self.builder.single(used.complement())])
        return value_of(self.builder.node(z, activation))

    def own_activation(self, name: str, z: Linear) -> Linear:
        """One of the spec's [activations]."""
        outer, self._z = self._z, z if z.is_node or not z.weights else value_of(self.builder.node(z))
        try:
            return self.value(parse(self.symbols.spec.activations[name]))
        finally:
            self._z = outer

    def _power(self, base: Linear, exponent: Linear) -> Linear:
        builder, n = self.builder, exponent.constant
        if not base.weights and not exponent.weights:
            with np.errstate(all="ignore"):
                return constant(float(np.float64(base.constant) ** n))
        if not exponent.weights and abs(n) <= _LARGEST_POWER and (n == int(n) or abs(n) == 0.5):
            base = self.apply("reciprocal", base) if n < 0 else base
            node = next(iter(base.weights)) if base.is_node else builder.node(base)
            if abs(n) == 0.5:
                return self.apply("sqrt", base)
            return value_of(builder.power(node, int(abs(n)))) if n else constant(1)
        # exp(exponent·log(base)), but for a base of 0
        vanishes = builder.at_least(2, [self._is_zero(base), builder.is_nonnegative(exponent)])
        with self.only_if(*[vanishes.complement()] * bool(vanishes.weights)):
            logarithm = self.apply("log", base)
        power = self.apply("exp", builder.product([exponent, logarithm]))
        if not vanishes.weights:
            return power
        to_zero = builder.at_least(2, [vanishes, self._is_zero(exponent).complement()])
        return builder.product([power, to_zero.complement()])

    def _is_zero(self, value: Linear) -> Linear:
        return total(map(self.builder.is_nonnegative, (value, value.times(-1)))).plus(-1)

    def _call(self, term: Term) -> Linear:
        name, builder = function_name(term), self.builder
        own = self.symbols.spec.activations if self._z is None else {}
        if term.value in own:
            return self.own_activation(term.value, self.value(*arguments(term, 1, "x")))
        if name == "where":
            test, then, otherwise = arguments(term, 3, "condition, then, otherwise")
            holds, branches = self.conditions.holds(test), []
            for taken, branch in ((holds, then), (holds.complement(), otherwise)):
                with self.only_if(taken):
                    branches.append(builder.product([taken, self.value(branch)]))
            return total(branches)
        if name == "sum":
            return total(self.each(term.args, self.value))
        if name in ("min", "max"):
            return self._extreme(name, self.each(term.args, self.value))
        if name not in callable_activations():
            hint = suggest(term.value, [*function_names(), *own])
            if term.value in self.symbols.spans or term.value in self.scope.parameters:
                hint = "write * to multiply"
            elif name in _INSTEAD:
                hint = f"write {_INSTEAD[name]}"
            elif name in ACTIVATIONS:
                hint = f"give the node activation = {quoted(name)}"
            raise FormulaError(term, f"calls {quoted(term.value)}, which is not a function here", hint)
        return self.apply(name, self.value(*arguments(term, 1, "x")))

    def each(self, args: tuple[Term, ...], evaluate: Callable[[Term], Linear]) -> list[Linear]:
        """The values of a function's arguments. A lone one that names a group stands for each of its members,
        and a lone match for each of its letters."""
        if len(args) == 1 and is_match(args[0]):
            return list(map(evaluate, self.letters(args[0])))
        labels = self.scope.members_in(args[0]) if len(args) == 1 else None
        values = []
        for label in labels or ():
            with self.scope.member(labels or [], label):
                values.append(evaluate(args[0]))
        return values or list(map(evaluate, args))

    def letters(self, term: Term) -> tuple[Term, ...]:
        """The conditions of a match."""
        return letters_of(term, self.symbols.spec.inputs)

    def _extreme(self, name: str, values: list[Linear]) -> Linear:
        choose = min if name == "min" else max
        numbers = [value.constant for value in values if not value.weights]
        values = (
            [value for value in values if value.weights] + [constant(choose(numbers))] if numbers else values
        )
        if len(values) == 1:
            return values[0]
        nodes = [next(iter(value.weights)) if value.is_node else self.builder.node(value) for value in values]
        return value_of(self.builder.node(Linear(dict.fromkeys(nodes, 1.0)), combine=name))

    def empties(self, term: Term) -> list[Linear]:
        """Whether each input that a term's arithmetic reads is empty."""
        if (
            term.op == "name"
            and self.symbols.spans.get(term.value, range(self.symbols.inputs, 0)).start < self.symbols.inputs
        ):
            empty = self.builder.is_empty(self.scope.node(self.scope.resolved(term)))
            return [empty] if empty.weights else []
        is_choice = is_condition(term) or (term.op == "call" and function_name(term) == "where")
        if not is_choice and term.op == "call" and function_name(term) in FUNCTIONS:
            return [e for e in self.each(term.args, self._any_empty) if e.weights]
        return [] if is_choice else [empty for arg in term.args for empty in self.empties(arg)]

    def _any_empty(self, term: Term) -> Linear:
        return self.builder.at_least(1, self.empties(term))
