"""A network as equations, with their partial derivatives.

Every node has an equation of its own, and derivatives go by the chain rule through them, so the text grows
with the number of edges and not with the number of paths.
"""

import keyword
from collections.abc import Iterable, Iterator
from math import isnan
from typing import Any

import sympy
from sympy.core.parameters import distribute

from netspec.codegen.empty_cells import missing_codes
from netspec.codegen.infix import Identifiers
from netspec.codegen.program import Number, Program, refuse_loops, written
from netspec.codegen.terms import Term
from netspec.errors import NetspecError, Problem, quoted
from netspec.formats.controls import typical
from netspec.formats.formulas.algebra import SYMBOLIC, Equations, constant, gradient, is_longer, with_values
from netspec.formats.formulas.precision import Precision
from netspec.formats.formulas.printing import Formulas, tex_name
from netspec.graph.walk import exporting
from netspec.model.model import Model
from netspec.model.rows import has_data
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.tracing import trace
from netspec.spec.columns import EMPTY_NUMBER

_MOST_DERIVATIVES = 100_000
_SHORT_DERIVATIVE, _SHORT_FORMULA = 14, 90  # in parts of an expression
_PREFIXES = {"sum": "z", "scaled": "u", "value": "u", "shift": "shift", "part": "t"}
_LETTERS = {
    "weight": "w",
    "bias": "b",
    "threshold": r"\theta",
    "width": r"\rho",
    "center": r"\mu",
    "spread": r"\sigma",
}
_TAKEN = {"exp", "log", "sqrt", "sin", "cos", "tanh", "atan", "sign"}
_TAKEN |= {"Abs", "Max", "Min", "Piecewise", "oo", "E"}
"""Names that sympy would not read back as symbols."""


def formulas(model: Model, *, symbols: bool = False, derivatives: bool = False) -> Formulas:
    """Write a network as sympy equations, one for each node. Needs the `formulas` extra.

    Parameters
    ----------
    model : Network
        A network that has outputs.
    symbols : bool, default False
        Use a letter for every parameter. Otherwise only those of ``[parameters]``, and those that have no
        value, get one.
    derivatives : bool, default False
        Add the partial derivatives of each output.

    Returns
    -------
    Formulas
        The equations. Its methods `text` and `latex` print them.

    Examples
    --------
    >>> from netspec.formats.formulas import formulas
    >>> y = {"from": {"x": 2}, "bias": 1, "activation": "linear"}
    >>> net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": y}, "outputs": "y"})
    >>> print(formulas(net).text(digits=3).splitlines()[-1])
    y = 2*x + 1
    """
    model.require_outputs()
    refuse_loops(model, "written-out formulas")
    for curve in model.graph.lowered.curves:
        if curve.knots is None:
            message = f"{curve.numbers.description} has no points yet"
            raise NetspecError(Problem(message, "train the network first, or give the curve `knots`"))
    outputs, size = len(model.encoding.scored), model.graph.plan.size
    if derivatives and outputs * size > _MOST_DERIVATIVES:
        message = f"{outputs:,} outputs and {size:,} numbers make too many derivatives to write out"
        hint = """choose fewer outputs, as with --set 'outputs=["y"]', or use the network's gradient"""
        raise NetspecError(Problem(message, hint))
    with distribute(False):  # or (year - 2005)/8.5 would become 0.1176*year - 235.9
        return _Writer(model, symbols, derivatives).formulas()


def to_text(
    model: Model, *, symbols: bool = False, derivatives: bool = False, digits: int | None = None
) -> str:
    return formulas(model, symbols=symbols, derivatives=derivatives).text(digits)


def to_latex(
    model: Model, *, symbols: bool = False, derivatives: bool = False, digits: int | None = None
) -> str:
    return formulas(model, symbols=symbols, derivatives=derivatives).latex(digits)


class _Writer:
    def __init__(self, model: Model, symbols: bool, derivatives: bool) -> None:
        self.model, self.graph, self.symbols, self.derivatives = model, model.graph, symbols, derivatives
        self.encoding = model.fitted_encoding if has_data(model.source) else model.encoding
        self.names = Identifiers(lambda name: name in _TAKEN or keyword.iskeyword(name))
        self.spellings: dict[Any, str] = {}
        self.ties = list(self.graph.declarations.ties)
        names, nodes = self.graph.names, sorted(self.graph.declared_order.tolist())
        self.of_node = {node: self._symbol(names[node], tex_name(names[node])) for node in nodes}
        self.is_empty = {
            self.of_node[node]: self._about("empty", r"\mathrm{empty}", [node])
            for node in nodes[: self.graph.plan.inputs]
            if self.encoding.fill[node] == EMPTY_NUMBER
        }
        self.numbers: dict[Any, Number] = {}
        self.steps: Equations = {}
        self.partials: dict[Any, Equations] = {}
        """Each step's derivative by the symbols in its formula."""
        self.sums: dict[int, Any] = {}
        self.activated: dict[Any, int] = {}
        self.program = Program(model, self.encoding)
        leaves = {"number": self._number, "input": self.of_node.__getitem__}
        own = {"isnan": lambda x: self.is_empty[x] > 0, "exp": self._exp}
        self.program.run(SYMBOLIC | leaves | own, self._keep)

    def _exp(self, power: Any) -> Any:
        """A power with a number in it gets a name, or sympy would make exp(year - 2000.5) into 0*exp(year)."""
        if not power.is_Add or all(term.free_symbols - self.numbers.keys() for term in power.args):
            return sympy.exp(power)
        symbol = self._symbol("t_power", "")
        self.spellings[symbol], self.steps[symbol] = tex_name(symbol.name), power
        return sympy.exp(symbol)

    def _symbol(self, name: str, spelling: str) -> Any:
        symbol = sympy.Symbol(self.names.new(name), real=True)
        self.spellings[symbol] = spelling
        return symbol

    def _about(self, prefix: str, letter: str, nodes: Iterable[int]) -> Any:
        names = [self.of_node[self.graph.owner[node]] for node in nodes]
        below = ",".join(self.spellings[name] for name in names)
        return self._symbol("_".join([prefix, *(name.name for name in names)]), f"{letter}_{{{below}}}")

    def _number(self, number: Number) -> Any:
        plan, (kind, at, value, label) = self.graph.plan, number
        if not (self.symbols or self.derivatives or isnan(value) or kind == "parameter"):
            return constant(value)
        is_scale = kind in ("center", "spread")
        if label:
            symbol = self._symbol(label.name, "")
            self.spellings[symbol] = tex_name(label.name if kind == "parameter" else symbol.name)
        elif not is_scale and self.graph.declarations.tie[at] >= 0:
            tie = self.ties[self.graph.declarations.tie[at]]
            symbol = self._symbol(tie, tex_name(tie))
        else:
            owner = at if is_scale else plan.owner[at]
            nodes = [plan.source[at], owner] if kind == "weight" else [owner]
            symbol = self._about(
                kind[0] if kind in ("weight", "bias") else kind, _LETTERS.get(kind) or tex_name(kind), nodes
            )
        self.numbers[symbol] = number
        return symbol

    def _keep(self, term: Term, formula: Any) -> Any:
        if term.role == "top":  # taking out the largest sum guards against overflow, and changes nothing else
            return sympy.Integer(0)
        if term.role == "log":
            self.sums[term.node] = formula
            return formula
        if term is self.program.shown[term.node]:
            symbol = self.of_node[term.node]
        else:
            prefix = _PREFIXES[str(term.role)]
            symbol = self._about(prefix, prefix if len(prefix) == 1 else rf"\mathrm{{{prefix}}}", [term.node])
            if term.role in ("part", "shift"):
                self.spellings[symbol] = tex_name(symbol.name)
        self.steps[symbol] = formula
        if term.role == "sum":
            self.sums[term.node] = symbol
        elif (
            term.role == "value"
            and term.node in self.sums
            and not self.graph.plan.block_of(term.node).op_parameters[1]
        ):
            self.activated[symbol] = term.node
        return symbol

    def _partials(self, symbol: Any) -> Equations:
        if symbol not in self.partials:
            if symbol in self.activated:
                block, z = self.graph.plan.block_of(self.activated[symbol]), self.sums[self.activated[symbol]]
                activation = ACTIVATIONS[block.activation]
                with exporting(activation, SYMBOLIC):
                    outer = 0 if activation.surrogate else trace(SYMBOLIC, activation.derivative, z, symbol)
                self.partials[symbol] = {by: outer * inner for by, inner in gradient(z).items()}
            else:
                self.partials[symbol] = gradient(self.steps[symbol])
        return self.partials[symbol]

    def _derivatives(self, output: Any, wanted: list[Any]) -> Iterator[tuple[Any, Any]]:
        """Backwards from one output. A derivative that is long gets a name, and a short one is written out."""

        def named(by: Any) -> Any:
            spelling = rf"\frac{{\partial {self.spellings[output]}}}{{\partial {self.spellings[by]}}}"
            return self._symbol(f"d{output.name}_d{by.name}", spelling)

        parts: dict[Any, list[Any]] = {output: [sympy.Integer(1)]}
        for symbol in reversed(self.steps):
            if symbol in parts:
                derivative = sympy.Add(*parts.pop(symbol))
                if is_longer(derivative, _SHORT_DERIVATIVE):
                    formula, derivative = derivative, named(symbol)
                    yield derivative, formula
                for by, local in self._partials(symbol).items():
                    parts.setdefault(by, []).append(derivative * local)
        yield from ((named(by), sympy.Add(*parts[by])) for by in wanted if by in parts)

    def _whole(self, outputs: list[Any], nodes: Equations) -> Equations:
        short: Equations = {}
        with sympy.evaluate(False):  # or exp(x + 0.5) would become 1.65 exp(x)
            for symbol, formula in nodes.items():
                is_known = all(part in short or part not in nodes for part in formula.free_symbols)
                if is_known and not is_longer(formula, _SHORT_FORMULA) and not formula.has(sympy.Piecewise):
                    whole = formula.xreplace(short)
                    short |= {} if is_longer(whole, _SHORT_FORMULA) else {symbol: whole}
        return {
            output: short[output] for output in outputs if short.get(output, nodes[output]) != nodes[output]
        }

    def formulas(self) -> Formulas:
        plan, outputs = self.graph.plan, [self.of_node[node] for node in self.encoding.scored]
        values = {symbol: constant(n.value) for symbol, n in self.numbers.items() if not isnan(n.value)}
        trained = {symbol: n for symbol, n in self.numbers.items() if n.kind not in ("center", "spread")}
        wanted = [*(self.of_node[node] for node in range(plan.inputs)), *trained]
        derivatives = {
            a: b for output in outputs if self.derivatives for a, b in self._derivatives(output, wanted)
        }
        needed = set(self.of_node.values())
        for symbol in reversed(self.steps):
            needed |= self.steps[symbol].free_symbols if symbol in needed else set()
        nodes = {symbol: formula for symbol, formula in self.steps.items() if symbol in needed}
        numbers = {s: v for s, v in values.items() if self.symbols or self.numbers[s].kind == "parameter"}
        if others := {symbol: value for symbol, value in values.items() if symbol not in numbers}:
            nodes, derivatives = (
                {a: with_values(b, others) for a, b in part.items()} for part in (nodes, derivatives)
            )
        title, whole = self.model.spec.name or "", self._whole(outputs, nodes)
        symbols = {self.graph.names[node]: symbol for node, symbol in self.of_node.items()}
        precision = Precision(self.program, *typical(self.model))
        return Formulas(
            title,
            symbols,
            trained,
            nodes,
            whole,
            derivatives,
            numbers,
            self._meanings(),
            self.spellings,
            precision,
        )

    def _meanings(self) -> dict[Any, str]:
        said: dict[Any, list[str]] = {}
        for node, symbol in self.of_node.items():
            name, text = self.graph.names[node], written(self.model, node)
            said[symbol] = [quoted(name)] * (symbol.name != name)
            if text and getattr(self.graph.settings(node), "rule", None):
                said[symbol].append(f"the rule {text}")
        for x, symbol in self.is_empty.items():
            said[symbol] = [f"1 where {x.name} is empty, else 0"]
        for symbol, (kind, _, value, label) in self.numbers.items():
            if label and (
                symbol.name != label.name
                if kind == "parameter"
                else self.symbols or self.derivatives or isnan(value)
            ):
                said[symbol] = [label.words]
        for field in self.encoding.fields:
            codes = missing_codes(self.model, field).words
            for at, node in enumerate(field.features):
                notes, fill = said[self.of_node[node]], float(self.encoding.fill[node])
                if field.numbers:
                    levels = zip(field.words, field.numbers, strict=True)
                    notes.append(", ".join(f"{quoted(word)} is {constant(code)}" for word, code in levels))
                elif field.words:
                    notes[:] = [f"1 where {quoted(field.name)} is {quoted(field.words[at])}, else 0"]
                notes += [f"in {quoted(field.unit)}"] if field.unit else []
                notes += [f"{', '.join(map(quoted, codes))} means empty"] if codes else []
                notes += [] if isnan(fill) or fill == EMPTY_NUMBER else [f"{fill!r} if empty"]
        return {symbol: "; ".join(notes) for symbol, notes in said.items() if notes}
