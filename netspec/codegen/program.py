"""What the scalar exports share: a network as steps of arithmetic, traced from `ops`.

A format is then a table of the primitives, and a way to write one step.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from math import inf
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from netspec.arrays import Ints
from netspec.data.encoding import Encoding
from netspec.data.scaling import Scaling
from netspec.data.targets import Target
from netspec.graph.plan import Block
from netspec.graph.walk import Walk
from netspec.model.model import Model
from netspec.ops.combiners import COMBINERS, Combiner
from netspec.ops.softmax import normalise
from netspec.ops.tracing import Primitives, Tracer, trace

PRIMITIVES = (
    *("add", "subtract", "multiply", "divide", "negative", "positive", "power", "square", "sqrt", "absolute"),
    *("exp", "log", "log1p", "sin", "cos", "tanh", "arctan", "maximum", "minimum"),
    *("where", "greater", "greater_equal", "less", "less_equal"),
)
"""What every language has, beside `constant`."""
NUMERIC: dict[str, Any] = {name: getattr(np, name) for name in PRIMITIVES} | {"constant": float}
"""The language that works a formula out."""

_DEEPEST = 32
"""Compilers and spreadsheets limit how deep one formula may nest, so a wide node takes several steps."""
_DEPTHS = {"multiply": 6, "minimum": 6, "maximum": 6}
"""These count for more, as the derivatives of a chain of them grow with the square of its length."""
_NEUTRAL = {"add": 0.0, "multiply": 1.0, "minimum": inf, "maximum": -inf}

Role = Literal["scaled", "part", "sum", "top", "shift", "log", "value", "unscaled"]
"""A scaled input; a part of a long formula; a node's z; a softmax's largest sum, its log of the total and a
member's log-probability; a node's value; and an output in the data's units."""


class Number(NamedTuple):
    """A number of the network. `at` is a parameter, which speaks for its whole tie; for a scale it is a node."""

    kind: str  # "weight", "bias", "threshold", "center", "spread", or the name of an op's own parameter
    at: int
    value: float


class Term:
    """A primitive and its arguments; or `constant`, `number` or `input`, and what it stands for."""

    __slots__ = ("arguments", "depth", "leaf", "node", "op", "role", "uses")

    def __init__(self, op: str, arguments: tuple["Term", ...], leaf: Any, node: int) -> None:
        self.op, self.arguments, self.leaf, self.node = op, arguments, leaf, node
        self.role: Role | None = None
        self.uses = self.depth = 0


class Program(Walk[list[Term]]):
    """`terms` come after their arguments. Those with a `role` are the steps, and the rest are their parts."""

    def __init__(self, model: Model, encoding: Encoding) -> None:
        self.model, self.plan, self.terms = model, model.graph.plan, list[Term]()
        self.primitives = {name: partial(self._apply, name) for name in PRIMITIVES} | {
            "constant": partial(self._leaf, "constant")
        }
        self._node = 0
        self._numbers: dict[int, Term] = {}
        parameters, plan = model.graph.parameters, model.graph.plan
        self._leaders = dict(zip(parameters.follower.tolist(), parameters.leader.tolist(), strict=True))
        self._values = model.values.tolist()
        self._is_constant = (model.graph.declarations.unit | ~model.graph.declarations.exists).tolist()
        self._joins = {name: self._recorded(COMBINERS[name].join, 3) for name in COMBINERS}
        self.shown = [self._leaf("input", node) for node in range(plan.inputs)]
        """Each node's value in the units that the user sees."""
        self._y = [self._scaled(node, encoding.inputs) for node in range(plan.inputs)]
        self.walk()
        self.shown += self._y[plan.inputs :]
        for row, node in enumerate(encoding.scored):
            self.shown[node] = self._unscaled(node, encoding.outputs, row)
        self._split_long_formulas()

    def run(self, primitives: Primitives, keep: Callable[[Term, Any], Any]) -> list[Any]:
        """Restate the steps in a language that also has `number` and `input`, and give what `shown` comes to.

        `keep` is told each step and its formula, and answers with how later steps refer to it.
        """
        said: dict[Term, Any] = {}
        for term in self.terms:
            # What is used once is let go, or a long sum would be held once for each of its beginnings.
            parts = [
                said.pop(a) if a.uses == 1 and a.arguments and not a.role else said[a] for a in term.arguments
            ]
            value = primitives[term.op](*parts or [term.leaf])
            said[term] = keep(term, value) if term.role else value
        return [said[term] for term in self.shown]

    def _recorded(self, op: Callable[..., Any], arity: int) -> Callable[[tuple[Term, ...]], Term]:
        """Trace an op once, for use at every edge: tracers cost more than the terms that they make."""

        def primitive(name: str, *parts: Any) -> Any:
            return lambda terms: self._apply(name, *[part(terms) for part in parts])

        primitives = {name: partial(primitive, name) for name in PRIMITIVES}
        return trace(primitives, op, *map(itemgetter, range(arity)))  # type: ignore[no-any-return]

    def _leaf(self, op: str, leaf: Any) -> Term:
        self.terms.append(Term(op, (), leaf, self._node))
        return self.terms[-1]

    def _apply(self, op: str, *arguments: Term) -> Term:
        if op in _NEUTRAL:
            for kept, other in (arguments, arguments[::-1]):
                if other.op == "constant" and other.leaf == _NEUTRAL[op]:
                    return kept
        for argument in arguments:
            argument.uses += 1
        self.terms.append(Term(op, arguments, None, self._node))
        return self.terms[-1]

    def _own(self, term: Term) -> Term:
        """A term that is free to take a role: it is neither a leaf nor a step already."""
        return self._apply("positive", term) if term.role or not term.arguments else term

    def _step(self, role: Role, node: int, term: Term) -> Term:
        term = self._own(term)
        term.role, term.node = role, node
        return term

    def _param(self, param: int) -> Term:
        if self._is_constant[param]:
            return self._leaf("constant", self._values[param])
        leader = self._leaders.get(param, param)
        if leader not in self._numbers:
            kind, value = self.model.graph.key_of(leader), self._values[leader]
            number = Number(kind, leader, (-value if kind == "threshold" else value) + 0.0)
            self._numbers[leader] = self._leaf("number", number)
        term = self._numbers[leader]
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
        return list(map(self._own, super().finish(combiner, total, nodes)))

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
            if value is not total:
                self._step("log" if self.plan.block_of(node).is_softmax else "sum", node, total)
            self._y.append(self._step("value", node, value))

    def _split_long_formulas(self) -> None:
        for term in self.terms:
            term.depth = _DEPTHS.get(term.op, 1) + max([0, *[a.depth for a in term.arguments if not a.role]])
            if term.arguments and not term.role and (term.uses > 1 or term.depth > _DEEPEST):
                term.role = "part"


def to_scale(x: Any, center: Any, spread: Any) -> Any:
    return (x - center) / spread


def from_scale(y: Any, center: Any, spread: Any) -> Any:
    return y * spread + center


def runnable(model: Model) -> Encoding:
    """The encoding to export, once it is sure that the network can predict."""
    model.require_outputs()
    model.require_weights()
    return model.fitted_encoding


def members(encoding: Encoding, target: Target) -> tuple[list[int], list[str]]:
    """An output's nodes and classes, in the order in which `predict` settles a tie."""
    classes = [word for _, word in sorted(zip(target.rows, target.classes, strict=False))]
    return [encoding.scored[row] for row in sorted(target.rows)], classes
