"""A soft rule as sigmoid nodes whose hand weights say what it says (Towell and Shavlik's KBANN)."""

from collections import Counter
from math import log, log2

from netspec.errors import Problem, quoted
from netspec.graph.lowering.builder import Linear, constant, value_of
from netspec.graph.lowering.formulas import Formulas
from netspec.graph.lowering.functions import function_name, is_negation
from netspec.graph.lowering.patterns import is_match
from netspec.graph.lowering.records import BIAS, Condition, Numbers
from netspec.spec.formula import Term
from netspec.spec.schema import Node
from netspec.spec.values import Parameter

WEIGHT = 4.0
"""Of a condition. A gate that needs n of them has a threshold of WEIGHT·(n - ½)."""
_MARGIN = 0.33  # a gate's value is at least this far from ½ wherever its conditions are clear


def power_of_two(size: float) -> float:
    """A cut divided by such a width, and multiplied again, is exactly itself."""
    return float(2.0 ** min(max(round(log2(size)), -100), 100)) if size > 0 else 1.0


class SoftRule:
    def __init__(self, formulas: Formulas, node: int, settings: Node, text: str) -> None:
        self.formulas, self.builder, self.symbols = formulas, formulas.builder, formulas.symbols
        self.node, self.name = node, self.symbols.names[node]
        self.stated, self.text = settings.conditions, text
        self._texts: Counter[str] = Counter()

    def lower(self, term: Term) -> None:
        self.builder.lowered.soft.append(self.node)
        self._gate(term, self._name(term), self.node)
        for text in sorted(self.stated.keys() - self._texts.keys()):
            message = f"{quoted(text)} is not a condition of the rule of {quoted(self.name)}"
            hint = "if you changed the rule, delete its `conditions` and train it again"
            self.symbols.problems.append(Problem(message, hint, ("nodes", self.name, "conditions", text)))

    def _name(self, term: Term) -> str:
        """Its text, and a number if the rule has that text more than once."""
        text = " ".join(self.text[term.start : term.end].split())
        text = f"{term.value} of {text}" if term.op == "letter" else text
        self._texts[text] += 1
        if self._texts[text] > 1:
            self._texts[text := f"{text} #{self._texts[text]}"] = 1
        return text

    def _number(
        self,
        text: str,
        field: str,
        ends: tuple[int, int],
        implied: float,
        factor: float,
        compared: tuple[int, int] | None = None,
    ) -> None:
        stated = self.stated.get(text)
        value = getattr(stated, field, None)
        parameter = Parameter(
            value=None if value is None else factor * value, fixed=stated.fixed if stated else None
        )
        key = ("nodes", self.name, "conditions", text)
        numbers = Numbers(
            key, f"the {field} of {quoted(text)} in {quoted(self.name)}", [ends], parameter, factor * implied
        )
        lowered = self.builder.lowered
        lowered.conditions.append(Condition(self.name, text, field, factor, lowered.add(numbers), compared))

    def _parts(self, term: Term) -> tuple[int, tuple[Term, ...]] | None:
        """If the term is a gate: how many of its conditions must hold, and those."""
        if term.op == "or":
            return 1, term.args
        if term.op == "and" or is_match(term):
            args = term.args if term.op == "and" else (term,)
            parts = [p for arg in args for p in (self.formulas.letters(arg) if is_match(arg) else [arg])]
            return len(parts), tuple(parts)
        if term.op == "call" and function_name(term) == "at_least":
            if len(term.args) > 2:
                return self.formulas.conditions.count(term), term.args[1:]
            if is_match(term.args[-1]):
                return self.formulas.conditions.count(term), self.formulas.letters(term.args[-1])
        return None

    def _gate(self, term: Term, text: str, node: int) -> None:
        needed, parts = self._parts(term) or (1, (term,))
        if any(part.op == "letter" for part in parts):
            self.builder.lowered.patterns.append(node)
        for part in parts:
            name, sign = text if part is term else self._name(part), 1
            while is_negation(part):
                part, sign = part.args[0], -sign
            # Each has a node of its own, so that `from` can name the same source.
            self.builder.connect(*self._condition(part, name, len(parts), node, sign))
            needed -= sign < 0
        self._number(text, "threshold", (BIAS, node), WEIGHT * (needed - 0.5), -1)

    def _condition(self, term: Term, text: str, count: int, gate: int, sign: int) -> tuple[Linear, int]:
        """Adds the condition's weight in `gate`. Returns the node that it starts from, and what that must sum."""
        soft = self._soft(term, text)
        node = self.builder.new("linear" if soft is None else "sigmoid")
        self._number(text, "weight", (node, gate), WEIGHT, sign)
        if soft is None:
            return self.formulas.conditions.holds(term), node
        # Steep enough that the errors of all the gate's conditions add up to less than a tenth of one.
        return value_of(soft).plus(-0.5).times(log(10 * count) / _MARGIN), node

    def _soft(self, term: Term, text: str) -> int | None:
        """The sigmoid node for a gate, a cut-off or a sigmoid node's name. Any other condition stays exact."""
        builder, scope = self.builder, self.formulas.scope
        if self._parts(term):
            gate = builder.new("sigmoid")
            self._gate(
                term,
                text if self.text[term.start : term.end].split() == text.split() else self._name(term),
                gate,
            )
            return gate
        if (
            term.op == "name"
            and not scope.input(term)
            and (name := scope.resolved(term)) in self.symbols.spans
        ):
            settings = self.symbols.settings[scope.node(name)]
            is_sigmoid = isinstance(settings, Node) and self.symbols.activation(settings) == "sigmoid"
            return scope.node(name) if is_sigmoid else None
        is_order = term.op in ("<", "<=", ">", ">=")
        if not is_order or any(getattr(scope.input(arg), "words", None) for arg in term.args):
            return None
        left, right = self.formulas.sides(*term.args)
        if bool(left.weights) == bool(right.weights):
            return None
        value, cut = (left, right.constant) if left.weights else (right, left.constant)
        direction = 1 if (">" in term.op) == bool(left.weights) else -1
        compared = next(iter(value.weights)) if value.is_node else builder.node(value)
        stated = self.stated.get(text)
        width, shift = (stated.width, stated.shift) if stated else (None, 0.0)
        side = direction * (1 if "=" in term.op else -1)  # 1 if the cut itself goes with the values above it
        is_open = width is None
        if width is None:  # as good as exact, until the training rows give it a width
            width = power_of_two(abs(cut) or 1e-3) * 2.0**-40
            shift = side * 4 * width
        slope, node = direction * WEIGHT / width, builder.new("sigmoid")
        builder.connect(value_of(builder.node(value_of(compared).plus(shift))).times(slope), node)
        present = self.formulas.conditions.where_present(constant(1), *term.args)
        # The width goes by the cells that are not empty.
        is_input = present.weights and builder.lowered.owner[compared] < self.symbols.inputs
        measured = builder.lowered.owner[compared] if is_input else compared
        self._number(text, "cut", (BIAS, node), cut, -slope, (measured, side) if is_open else None)
        return next(iter(builder.product([value_of(node), present]).weights))
