"""What the scalar exports share: a network as steps of arithmetic, traced from `ops`.

A format is then a table of the primitives, and a way to write one step. A generated node is no step: it is
written out within the formula of its owner.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Ints
from netspec.codegen.labels import Label, labels
from netspec.codegen.terms import TESTS, Role, Simplifier, Term
from netspec.data.encoding import Encoding
from netspec.data.scaling import Scaling
from netspec.data.targets import Target
from netspec.errors import Problem, SpecError
from netspec.graph.plan import Block
from netspec.graph.walk import Walk
from netspec.model.model import Model
from netspec.ops.combiners import COMBINERS, Combiner
from netspec.ops.softmax import normalise
from netspec.ops.tracing import Primitives, Tracer, trace
from netspec.spec.columns import EMPTY_NUMBER

PRIMITIVES = (
    *("add", "subtract", "multiply", "divide", "negative", "positive", "power", "square", "sqrt", "absolute"),
    *("exp", "log", "log1p", "sin", "cos", "tanh", "arctan", "maximum", "minimum"),
    *("where", "greater", "greater_equal", "less", "less_equal"),
)
"""What every format has, beside `constant`, and `isnan`, which asks whether an input is empty."""
NUMERIC: dict[str, Any] = {name: getattr(np, name) for name in (*PRIMITIVES, "isnan")} | {"constant": float}
"""The primitives that evaluate a formula."""

_DEEPEST = 32
"""Compilers and spreadsheets limit how deep one formula may nest, so a wide node takes several steps."""
_DEPTHS = {"multiply": 6, "minimum": 6, "maximum": 6}
"""These count for more, as the derivatives of a chain of them grow with the square of its length."""
_NEUTRAL = {"add": 0.0, "multiply": 1.0, "minimum": inf, "maximum": -inf}


class Number(NamedTuple):
    """A number of the network. `at` is a parameter, for a tie its leader; for a scale it is a node."""

    kind: str  # "weight", "bias", "threshold", "center", "spread", or the name of an op's own parameter
    at: int
    value: float
    label: Label | None = None
    """For the kinds that belong to formulas, rules and curves."""


class Program(Walk[list[Term]]):
    """`terms` come after their arguments. Those with a `role` are the steps, and the rest are their parts.

    With loops, the steps after the last of the `starts` are repeated. They read the `state`, which takes the
    values of the `feeds` each time.
    """

    def __init__(self, model: Model, encoding: Encoding) -> None:
        self.model, self.plan, self.terms = model, model.graph.plan, list[Term]()
        self.primitives = {name: partial(self._apply, name) for name in PRIMITIVES} | {
            "constant": partial(self._leaf, "constant")
        }
        self._node = 0
        self._owner = model.graph.owner.tolist()
        self._labels = labels(model.graph)
        self._simplified = Simplifier(self._apply, self.primitives["constant"])
        self._has_formula = _has_formula(model)
        self._may_be_empty = set(np.flatnonzero(encoding.fill == EMPTY_NUMBER).tolist())
        self._inlined: set[Term] = set()
        self._numbers: dict[int, Term] = {}
        plan = model.graph.plan
        self._leaders = model.graph.parameters.leaders()[0].tolist()
        self._values = model.values.tolist()
        declarations = model.graph.declarations
        is_literal = declarations.generated.copy()
        for numbers in model.graph.lowered.numbers:
            is_literal[numbers.params] = False
        self._is_constant = (declarations.unit | ~declarations.exists | is_literal).tolist()
        self._joins = {name: self._recorded(COMBINERS[name].join, 3) for name in COMBINERS}
        self.shown = {node: self._leaf("input", node) for node in range(plan.inputs)}
        """The value of each of the user's nodes, in the units that the user sees. An empty input is NaN."""
        self._y = [self._scaled(node, encoding.inputs) for node in range(plan.inputs)]
        self.starts: list[Term] = []
        self.walk()
        self.feeds = self.values(plan.loops.feeds) if plan.loops else []
        self.shown |= {n: self._y[n] for n in range(plan.inputs, plan.nodes) if self._owner[n] == n}
        for row, node in enumerate(encoding.scored):
            self.shown[node] = self._unscaled(node, encoding.outputs, row)
        self._count_uses()
        self._split_long_formulas()

    def run(self, primitives: Primitives, keep: Callable[[Term, Any], Any]) -> dict[int, Any]:
        """Evaluate the steps with primitives that also have `number`, `input` and `state`, and return `shown`.

        `keep` is called with each step and its formula, and returns what later steps use in its place.
        """
        said: dict[Term, Any] = {}
        for term in self.terms:
            # A part that is used once is freed, or the text of every partial sum would stay in memory.
            parts = [
                said.pop(a) if a.uses == 1 and a.arguments and not a.role else said[a] for a in term.arguments
            ]
            value = primitives[term.op](*parts or [term.leaf])
            said[term] = keep(term, value) if term.role else value
        return {node: said[term] for node, term in self.shown.items()}

    def _recorded(self, op: Callable[..., Any], arity: int) -> Callable[[tuple[Term, ...]], Term]:
        """Trace an op once, for use at every edge: tracers cost more than the terms that they make."""

        def primitive(name: str, *parts: Any) -> Any:
            return lambda terms: self._apply(name, *[part(terms) for part in parts])

        primitives = {name: partial(primitive, name) for name in PRIMITIVES}
        return trace(primitives, op, *map(itemgetter, range(arity)))  # type: ignore[no-any-return]

    def _leaf(self, op: str, leaf: Any) -> Term:
        self.terms.append(Term(op, (), leaf, self._owner[self._node]))
        return self.terms[-1]

    def _apply(self, op: str, *arguments: Term) -> Term:
        if op in _NEUTRAL:
            for kept, other in (arguments, arguments[::-1]):
                if other.op == "constant" and other.leaf == _NEUTRAL[op]:
                    return kept
        if self._has_formula[self._node] and op != "positive" and (short := self._simplified(op, *arguments)):
            return short
        self.terms.append(Term(op, arguments, None, self._owner[self._node]))
        return self.terms[-1]

    def _own(self, term: Term) -> Term:
        """A term that is free to take a role: it is no leaf, and neither a step nor a node's value already."""
        is_taken = term.role or not term.arguments or term in self._inlined
        return self._apply("positive", term) if is_taken else term

    def _step(self, role: Role, node: int, term: Term) -> Term:
        term = self._own(term)
        term.role, term.node = role, self._owner[node]
        return term

    def _param(self, param: int) -> Term:
        if self._is_constant[param]:
            return self._leaf("constant", self._values[param])
        leader = self._leaders[param]
        label = self._labels.get(leader)
        if leader not in self._numbers:
            kind, value = label.kind if label else self.model.graph.key_of(leader), self._values[leader]
            value = value / label.factor if label else -value if kind == "threshold" else value
            self._numbers[leader] = self._leaf("number", Number(kind, leader, value + 0.0, label))
        term = self._numbers[leader]
        if label and label.kind == "condition":
            return self._apply("multiply", self._leaf("constant", label.factor), term)
        is_threshold = param >= self.plan.edges and self.model.graph.key_of(param) == "threshold"
        return self._apply("negative", term) if is_threshold else term

    def _scale(self, node: int, scaling: Scaling, at: int) -> list[Term]:
        """The center and the spread, or nothing if they change nothing."""
        self._node = node
        numbers = (
            Number("center", node, float(scaling.center[at])),
            Number("spread", node, float(scaling.spread[at])),
        )
        return [] if [n.value for n in numbers] == [0, 1] else [self._leaf("number", n) for n in numbers]

    def _scaled(self, node: int, scaling: Scaling) -> Term:
        if not (scale := self._scale(node, scaling, node)):
            return self.shown[node]
        return self._step("scaled", node, trace(self.primitives, to_scale, self.shown[node], *scale))

    def _unscaled(self, node: int, scaling: Scaling, row: int) -> Term:
        if not (scale := self._scale(node, scaling, row)):
            return self._y[node]
        return self._step("unscaled", node, trace(self.primitives, from_scale, self._y[node], *scale))

    def parts(self, block: Block) -> Iterator[Ints]:
        """A node's steps stay together."""
        nodes = np.arange(block.first, block.last)
        for part in [nodes] if block.is_softmax else nodes[:, None]:
            self._node = int(part[0])
            yield part

    def values(self, nodes: Ints) -> list[Term]:
        return [self._y[node] for node in nodes.tolist()]

    def parameters(self, params: Ints) -> list[Term]:
        return list(map(self._param, params.tolist()))

    def stack(self, parts: list[list[Term]], nodes: Ints) -> list[Term]:
        return [term for _, term in sorted(zip(nodes.tolist(), chain(*parts), strict=True))]

    def apply(self, op: Callable[..., Any], *arguments: list[Term]) -> list[Term]:
        return [trace(self.primitives, op, *terms) for terms in zip(*arguments, strict=True)]

    def combine(self, combiner: Combiner, nodes: Ints, edges: Ints) -> list[Term]:
        totals, join = [], self._joins[combiner.name]
        for node, own, sources in zip(
            nodes.tolist(), edges.tolist(), self.plan.source[edges].tolist(), strict=True
        ):
            self._node = node
            total = self._leaf("constant", combiner.empty)
            for edge, source in zip(own, sources, strict=True):
                total = join((total, self._param(edge), self._y[source]))
            totals.append(total)
        return totals

    def finish(self, combiner: Combiner, total: list[Term], nodes: Ints) -> list[Term]:
        z = super().finish(combiner, total, nodes)
        return list(map(self._own, z)) if self._has_sum(self._node) else z

    def _has_sum(self, node: int) -> bool:
        """Whether its z is worth a step. That of an exact rule only counts the conditions."""
        is_rule = self._has_formula[node] and self.plan.block_of(node).activation == "indicator"
        return self._owner[node] == node and not is_rule

    def log_softmax(self, z: list[Term], nodes: Ints) -> list[Term]:
        self._node = int(nodes[0])
        logs = [
            Tracer(self.primitives, self._step("sum", n, term))
            for n, term in zip(nodes.tolist(), z, strict=True)
        ]
        normalise(logs, 0, len(logs))
        shift = logs[0].value.arguments[1]
        shift.role = "shift"
        shift.arguments[0].role = shift.arguments[0].role or "top"
        return [each.value for each in logs]

    def keep(self, nodes: Ints, z: list[Term], y: list[Term]) -> None:
        for node, total, value in zip(nodes.tolist(), z, y, strict=True):
            if node < self.plan.states.stop:
                self._y.append(self._leaf("state", len(self.starts)))
                self.starts.append(self._step("start", node, value))
                continue
            if self._owner[node] != node:
                self._y.append(self._generated(node, value))
                continue
            if value is not total and self._has_sum(node):
                self._step("log" if self.plan.block_of(node).is_softmax else "sum", node, total)
            self._y.append(self._step("value", node, value))

    def _generated(self, node: int, value: Term) -> Term:
        """The plan marks an empty cell by a number far below all data. A program asks the input instead."""
        plan, constant = self.plan, self.primitives["constant"]
        for source in self._may_be_empty.intersection(
            plan.source[plan.start[node] : plan.start[node + 1]].tolist()
        ):
            is_empty, x = self._apply("isnan", self._y[source]), self._y[source]
            if self._owner[node] != source:  # the step of a band
                value = self._apply("where", is_empty, constant(0.0), value)
            elif plan.block_of(node).activation == "indicator":
                value = self._apply("where", is_empty, constant(1.0), constant(0.0))
            else:
                value = self._apply("where", is_empty, constant(0.0), x)
        self._inlined.add(value)
        return value

    def _count_uses(self) -> None:
        """Drops the terms that no step needs. A choice that is compared becomes a step, so tests never nest."""
        kept, compared = set(self.shown.values()), set[Term]()
        for term in reversed(self.terms):
            if term.role or term.uses or term in kept:
                kept.add(term)
                if term.op == "where" and term in compared:
                    term.role = term.role or "part"
                if term.op in (*TESTS, "maximum", "minimum") or (term in compared and not term.role):
                    compared.update(term.arguments)
                for argument in term.arguments:
                    argument.uses += term.uses if term.op in TESTS else 1
        self.terms = [term for term in self.terms if term in kept]

    def _split_long_formulas(self) -> None:
        for term in self.terms:
            term.depth = _DEPTHS.get(term.op, 1) + max([0, *[a.depth for a in term.arguments if not a.role]])
            is_long = term.uses > 1 or term.depth > _DEEPEST
            if is_long and term.arguments and not term.role and term.op not in TESTS:
                term.role = "part"


def _has_formula(model: Model) -> list[bool]:
    """[node]: whether it is generated, or its weights are."""
    graph = model.graph
    found = graph.is_generated.copy()
    if graph.lowered.owner:
        found |= graph.declarations.generated[graph.plan.segments["bias"]]
    return list(found.tolist())


def written(model: Model, node: int) -> str | None:
    """The text of a node's formula or rule, on one line."""
    text = getattr(model.graph.settings(node), "text", None)
    return text and " ".join(text.split())


def to_scale(x: Any, center: Any, spread: Any) -> Any:
    return (x - center) / spread


def from_scale(y: Any, center: Any, spread: Any) -> Any:
    return y * spread + center


def runnable(model: Model) -> Encoding:
    """The encoding to export, once it is sure that the network can predict."""
    model.require_outputs()
    model.require_weights()
    return model.fitted_encoding


def refuse_loops(model: Model, what: str) -> None:
    if model.graph.plan.loops:
        message = f"{what} cannot take the steps of a network with loops"
        hint = "write it as .py, .js or .html, which run until it settles"
        raise SpecError(model.source.located(Problem(message, hint, ("loops",))))


def members(encoding: Encoding, target: Target) -> tuple[list[int], list[str]]:
    """An output's nodes and classes, in the order in which `predict` breaks a tie."""
    classes = [word for _, word in sorted(zip(target.rows, target.classes, strict=False))]
    return [encoding.scored[row] for row in sorted(target.rows)], classes
