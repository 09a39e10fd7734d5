"""The one walk behind the scalar exports: a network as steps of arithmetic, traced from `ops`.

A format is then a table of the primitives, and a way to write one step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from netspec.data.encoding import Encoding
from netspec.data.scaling import Scaling
from netspec.data.targets import Target
from netspec.errors import NetspecError, Problem, quoted
from netspec.graph.plan import Block
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.softmax import masked, normalise
from netspec.ops.tracing import Primitives, Tracer, UntraceableError, trace

PRIMITIVES = (
    *("add", "subtract", "multiply", "divide", "negative", "positive", "power", "square", "sqrt", "absolute"),
    *("exp", "log", "log1p", "sin", "cos", "tanh", "maximum", "minimum"),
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

    kind: Literal["weight", "bias", "threshold", "width", "center", "spread"]
    at: int
    value: float


class Term:
    """A primitive and its arguments; or `constant`, `number` or `input`, and what it stands for."""

    __slots__ = ("arguments", "depth", "leaf", "node", "op", "role", "uses")

    def __init__(self, op: str, arguments: tuple["Term", ...], leaf: Any, node: int) -> None:
        self.op, self.arguments, self.leaf, self.node = op, arguments, leaf, node
        self.role: Role | None = None
        self.uses = self.depth = 0


class Program:
    """`terms` come after their arguments. Those with a `role` are the steps, and the rest are their parts."""

    def __init__(self, model: Model, encoding: Encoding) -> None:
        self.model, self.terms = model, list[Term]()
        self._primitives: Primitives = {name: partial(self._apply, name) for name in PRIMITIVES} | {
            "constant": partial(self._leaf, "constant")
        }
        self._node = 0
        self._numbers: dict[int, Term] = {}
        parameters, plan = model.graph.parameters, model.graph.plan
        self._leaders = dict(zip(parameters.follower.tolist(), parameters.leader.tolist(), strict=True))
        self._start, self._source = plan.start.tolist(), plan.source.tolist()
        self._values = model.values.tolist()
        self._is_constant = (model.graph.declarations.unit | ~model.graph.declarations.exists).tolist()
        self._joins = {name: self._recorded(COMBINERS[name].join, 3) for name in COMBINERS}
        self.shown = [self._leaf("input", node) for node in range(plan.inputs)]
        """Each node's value in the units that the user sees."""
        self._y = [self._scaled(node, encoding.inputs) for node in range(plan.inputs)]
        for block in plan.blocks:
            with tracing(block):
                self._y += self._block(block)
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
            kind, value = self._kind(leader), self._values[leader]
            number = Number(kind, leader, (-value if kind == "threshold" else value) + 0.0)
            self._numbers[leader] = self._leaf("number", number)
        term = self._numbers[leader]
        return self._apply("negative", term) if self._kind(param) == "threshold" else term

    def _kind(self, param: int) -> Literal["weight", "bias", "threshold", "width"]:
        if param < len(self._source):
            return "weight"
        graph = self.model.graph
        if param >= graph.plan.width_at:
            return "width"
        return "threshold" if graph.has_threshold(param - graph.plan.bias_at) else "bias"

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
        return self._step("scaled", node, trace(self._primitives, to_scale, self.shown[node], *scale))

    def _unscaled(self, node: int, scaling: Scaling, row: int) -> Term:
        if not (scale := self._scale(node, scaling, row)):
            return self._y[node]
        return self._step("unscaled", node, trace(self._primitives, from_scale, self._y[node], *scale))

    def _sum(self, node: int, block: Block) -> Term:
        self._node, primitives, plan = node, self._primitives, self.model.graph.plan
        combiner = COMBINERS[block.combiner]
        total: Term = self._leaf("constant", combiner.empty)
        for edge in range(self._start[node], self._start[node + 1]):
            total = self._joins[block.combiner]((total, self._param(edge), self._y[self._source[edge]]))
        if combiner.has_width:
            total = trace(primitives, combiner.finish, total, self._param(plan.width_at + node))
        total = self._apply("add", total, self._param(plan.bias_at + node))
        if plan.mask[node] >= 0:
            total = trace(primitives, masked, total, self._y[plan.mask[node]])
        return self._own(total)

    def _block(self, block: Block) -> Iterator[Term]:
        nodes = range(block.first, block.last)
        is_softmax = block.activation == "softmax"
        logs = (
            self._normalised([self._step("sum", n, self._sum(n, block)) for n in nodes]) if is_softmax else []
        )
        for node in nodes:
            self._node = node
            z = logs[node - block.first] if is_softmax else self._sum(node, block)
            y = trace(self._primitives, ACTIVATIONS[block.activation].value, z)
            if y is not z:
                self._step("log" if is_softmax else "sum", node, z)
            yield self._step("value", node, y)

    def _normalised(self, sums: list[Term]) -> list[Term]:
        self._node = sums[0].node
        z = [Tracer(self._primitives, term) for term in sums]
        normalise(z, 0, len(z))
        shift = z[0].value.arguments[1]
        shift.role = "shift"
        shift.arguments[0].role = shift.arguments[0].role or "top"
        return [each.value for each in z]

    def _split_long_formulas(self) -> None:
        for term in self.terms:
            term.depth = _DEPTHS.get(term.op, 1) + max([0, *[a.depth for a in term.arguments if not a.role]])
            if term.arguments and not term.role and (term.uses > 1 or term.depth > _DEEPEST):
                term.role = "part"


def to_scale(x: Any, center: Any, spread: Any) -> Any:
    return (x - center) / spread


def from_scale(y: Any, center: Any, spread: Any) -> Any:
    return y * spread + center


@contextmanager
def tracing(block: Block) -> Iterator[None]:
    """Only an activation that a user registered can fail to be traced."""
    try:
        yield
    except (TypeError, AttributeError) as error:
        if ACTIVATIONS.codes[block.activation] < ACTIVATIONS.built_in:
            raise
        cause = f"it uses {error}" if isinstance(error, UntraceableError) else str(error)
        message = f"activation {quoted(block.activation)} cannot be exported: {cause}"
        raise NetspecError(Problem(message, f"write it with numpy's {', '.join(PRIMITIVES)}")) from None


def runnable(model: Model) -> Encoding:
    """The encoding to export, once it is sure that the network can predict."""
    model.require_outputs()
    model.require_weights()
    return model.fitted_encoding


def members(encoding: Encoding, target: Target) -> tuple[list[int], list[str]]:
    """An output's nodes and classes, in the order in which `predict` settles a tie."""
    classes = [word for _, word in sorted(zip(target.rows, target.classes, strict=False))]
    return [encoding.scored[row] for row in sorted(target.rows)], classes
