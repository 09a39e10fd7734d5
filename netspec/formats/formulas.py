"""A network as equations, with their partial derivatives.

Every node has an equation of its own, and derivatives go by the chain rule through them, so the text grows
with the number of edges and not with the number of paths.
"""

import keyword
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import isinf, isnan
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from netspec.errors import NetspecError, Problem, quoted
from netspec.infix import Identifiers
from netspec.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.tracing import trace
from netspec.program import Number, Program, Term, tracing
from netspec.rows import has_data

Equations = dict[Any, Any]
"""Each sympy symbol to its formula, in an order in which they can be worked out."""

_MOST_DERIVATIVES = 100_000
_SHORT_SLOPE, _SHORT_FORMULA = 14, 90  # in parts of an expression
_PREFIXES = {"sum": "z", "scaled": "u", "value": "u", "shift": "shift", "part": "t"}
_LETTERS = {
    "weight": "w",
    "bias": "b",
    "threshold": r"\theta",
    "width": r"\rho",
    "center": r"\mu",
    "spread": r"\sigma",
}
_TAKEN = {"exp", "log", "sqrt", "sin", "cos", "tanh", "sign", "Abs", "Max", "Min", "Piecewise", "oo", "E"}
_TEX_ESCAPES = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _constant(value: float) -> Any:
    if isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e15 else sympy.Float(value)


_LANGUAGE: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "sign")},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": operator.pos,
    "power": operator.pow,
    "absolute": sympy.Abs,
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
    "constant": _constant,
}


@dataclass(frozen=True)
class Formulas:
    title: str
    symbols: dict[str, Any]
    """By the name of each input and node."""
    parameters: dict[Any, Number]
    """What the symbols of weights, biases and widths stand for, where they have any."""
    nodes: Equations
    whole: Equations
    """Each output from the inputs alone, where that is short."""
    derivatives: Equations
    numbers: Equations
    """The values of the symbols that stand for numbers."""
    meanings: dict[Any, str]
    """What a symbol stands for, where its name does not say."""
    spellings: dict[Any, str]
    """Each symbol in LaTeX."""

    def _sections(self) -> list[tuple[str, Equations]]:
        titles = ("Numbers", "Nodes", "In one formula", "Partial derivatives")
        parts = (self.numbers, self.nodes, self.whole, self.derivatives)
        return [(title, part) for title, part in zip(titles, parts, strict=True) if part]

    def text(self, digits: int | None = None) -> str:
        """Lines that sympy can read back. Numbers are exact unless `digits` rounds them."""
        show = _printer(StrPrinter, digits, {})
        lines = [f"# {quoted(self.title)}"] if self.title else []
        lines += [f"# {symbol}: {meaning}" for symbol, meaning in self.meanings.items()]
        for title, equations in self._sections():
            lines += ["", f"# {title}", *(f"{left} = {show(right)}" for left, right in equations.items())]
        return "\n".join(map(_printable, lines)).lstrip() + "\n"

    def _typesetter(self, digits: int | None) -> Callable[[Any], str]:
        settings = {"symbol_names": self.spellings, "ln_notation": True, "mul_symbol": r"\,"}
        return _printer(LatexPrinter, digits, settings)

    def latex(self, digits: int | None = None) -> str:
        """A piece of a document that uses amsmath."""
        show = self._typesetter(digits)
        lines = [rf"\section*{{{_tex(self.title)}}}"] if self.title else []
        for symbol, meaning in self.meanings.items():
            said = re.sub(r'"(.*?)"', r"``\1''", _tex(meaning))
            lines.append(rf"\noindent ${show(symbol)}$: {said}\par")
        for title, equations in self._sections():
            rows = " \\\\\n".join(
                f"{show(left)} &= {_broken(show, right)}" for left, right in equations.items()
            )
            lines += [
                rf"\subsection*{{{title}}}",
                r"{\allowdisplaybreaks\begin{align*}",
                rows,
                r"\end{align*}}",
            ]
        return "\n".join(lines) + "\n"

    def _repr_latex_(self) -> str:
        show = self._typesetter(4)
        rows = [f"{show(a)} &= {_broken(show, b)}" for _, part in self._sections() for a, b in part.items()]
        return r"$$\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}$$"


def formulas(model: Model, *, symbols: bool = False, derivatives: bool = False) -> Formulas:
    """With `symbols`, letters stand for all numbers; otherwise only for those that are not set."""
    model.require_outputs()
    outputs, size = len(model.encoding.scored), model.graph.plan.size
    if derivatives and outputs * size > _MOST_DERIVATIVES:
        message = f"{outputs:,} outputs and {size:,} numbers make too many derivatives to write out"
        hint = """choose fewer outputs, as with --set 'outputs=["y"]', or use the network's gradient"""
        raise NetspecError(Problem(message, hint))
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
        self.of_node = [self._symbol(name, _tex_name(name)) for name in self.graph.names]
        self.numbers: dict[Any, Number] = {}
        self.steps: Equations = {}
        self.slopes: dict[Any, Equations] = {}
        """Each step's slope by the symbols in its formula."""
        self.sums: dict[int, Any] = {}
        self.activated: dict[Any, int] = {}
        self.program = Program(model, self.encoding)
        self.program.run(_LANGUAGE | {"number": self._number, "input": self.of_node.__getitem__}, self._keep)

    def _symbol(self, name: str, spelling: str) -> Any:
        symbol = sympy.Symbol(self.names.new(name), real=True)
        self.spellings[symbol] = spelling
        return symbol

    def _about(self, prefix: str, letter: str, nodes: Iterable[int]) -> Any:
        names = [self.of_node[node] for node in nodes]
        below = ",".join(self.spellings[name] for name in names)
        return self._symbol("_".join([prefix, *(name.name for name in names)]), f"{letter}_{{{below}}}")

    def _number(self, number: Number) -> Any:
        plan, (kind, at, value) = self.graph.plan, number
        if not (self.symbols or self.derivatives or isnan(value)):
            return _constant(value)
        is_scale = kind in ("center", "spread")
        if not is_scale and self.graph.slots.tie[at] >= 0:
            tie = list(self.graph.slots.ties)[self.graph.slots.tie[at]]
            symbol = self._symbol(tie, _tex_name(tie))
        else:
            nodes = (
                [at]
                if is_scale
                else [plan.source[at], plan.target[at]]
                if kind == "weight"
                else [plan.owner[at]]
            )
            symbol = self._about(kind[0] if kind in ("weight", "bias") else kind, _LETTERS[kind], nodes)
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
                self.spellings[symbol] = _tex_name(symbol.name)
        self.steps[symbol] = formula
        if term.role == "sum":
            self.sums[term.node] = symbol
        elif term.role == "value" and term.node in self.sums:
            self.activated[symbol] = term.node
        return symbol

    def _slopes(self, symbol: Any) -> Equations:
        if symbol not in self.slopes:
            if symbol in self.activated:
                block, z = self.graph.plan.block_of(self.activated[symbol]), self.sums[self.activated[symbol]]
                activation = ACTIVATIONS[block.activation]
                with tracing(block):
                    outer = 0 if activation.surrogate else trace(_LANGUAGE, activation.slope, z, symbol)
                self.slopes[symbol] = {by: outer * inner for by, inner in _gradient(z).items()}
            else:
                self.slopes[symbol] = _gradient(self.steps[symbol])
        return self.slopes[symbol]

    def _derivatives(self, output: Any, wanted: list[Any]) -> Iterator[tuple[Any, Any]]:
        """Backwards from one output. A slope that is long gets a name, and a short one is written out."""

        def named(by: Any) -> Any:
            spelling = rf"\frac{{\partial {self.spellings[output]}}}{{\partial {self.spellings[by]}}}"
            return self._symbol(f"d{output.name}_d{by.name}", spelling)

        parts: dict[Any, list[Any]] = {output: [sympy.Integer(1)]}
        for symbol in reversed(self.steps):
            if symbol in parts:
                slope = sympy.Add(*parts.pop(symbol))
                if _is_longer(slope, _SHORT_SLOPE):
                    formula, slope = slope, named(symbol)
                    yield slope, formula
                for by, local in self._slopes(symbol).items():
                    parts.setdefault(by, []).append(slope * local)
        yield from ((named(by), sympy.Add(*parts[by])) for by in wanted if by in parts)

    def _whole(self, outputs: list[Any], nodes: Equations) -> Equations:
        short: Equations = {}
        with sympy.evaluate(False):  # or exp(x + 0.5) would become 1.65 exp(x)
            for symbol, formula in nodes.items():
                is_known = all(part in short or part not in nodes for part in formula.free_symbols)
                if is_known and not _is_longer(formula, _SHORT_FORMULA) and not formula.has(sympy.Piecewise):
                    whole = formula.xreplace(short)
                    short |= {} if _is_longer(whole, _SHORT_FORMULA) else {symbol: whole}
        return {
            output: short[output] for output in outputs if short.get(output, nodes[output]) != nodes[output]
        }

    def formulas(self) -> Formulas:
        plan, outputs = self.graph.plan, [self.of_node[node] for node in self.encoding.scored]
        values = {symbol: _constant(n.value) for symbol, n in self.numbers.items() if not isnan(n.value)}
        trained = {symbol: n for symbol, n in self.numbers.items() if n.kind not in ("center", "spread")}
        wanted = [*self.of_node[: plan.inputs], *trained]
        slopes = {
            a: b for output in outputs if self.derivatives for a, b in self._derivatives(output, wanted)
        }
        needed = set(self.of_node)
        for symbol in reversed(self.steps):
            needed |= self.steps[symbol].free_symbols if symbol in needed else set()
        nodes = {symbol: formula for symbol, formula in self.steps.items() if symbol in needed}
        if values and not self.symbols:
            nodes, slopes = (
                {a: _with_values(b, values) for a, b in part.items()} for part in (nodes, slopes)
            )
        numbers = values if self.symbols else {}
        title, whole = self.model.spec.name or "", self._whole(outputs, nodes)
        symbols = dict(zip(self.graph.names, self.of_node, strict=True))
        return Formulas(
            title, symbols, trained, nodes, whole, slopes, numbers, self._meanings(), self.spellings
        )

    def _meanings(self) -> dict[Any, str]:
        said = {
            symbol: [quoted(name)] if symbol.name != name else []
            for symbol, name in zip(self.of_node, self.graph.names, strict=True)
        }
        for field in self.encoding.fields:
            for at, node in enumerate(field.features):
                notes, fill = said[self.of_node[node]], float(self.encoding.fill[node])
                if field.numbers:
                    levels = zip(field.words, field.numbers, strict=True)
                    notes.append(", ".join(f"{quoted(word)} is {_constant(code)}" for word, code in levels))
                elif field.words:
                    notes[:] = [f"1 where {quoted(field.name)} is {quoted(field.words[at])}, else 0"]
                notes += [] if isnan(fill) else [f"{fill!r} if empty"]
        return {symbol: "; ".join(notes) for symbol, notes in said.items() if notes}


def _gradient(formula: Any) -> Equations:
    """Term by term, so that the work does not grow with the square of a node's edges."""
    parts: dict[Any, list[Any]] = {}
    for term in sympy.Add.make_args(formula):
        for by, slope in _term_slopes(term):
            parts.setdefault(by, []).append(slope)
    return {by: sympy.Add(*slopes) for by, slopes in parts.items()}


def _term_slopes(term: Any) -> Iterator[tuple[Any, Any]]:
    if term.is_Symbol:
        yield term, sympy.Integer(1)
    elif term.is_Mul:
        for at, factor in enumerate(term.args):
            others = sympy.Mul(*term.args[:at], *term.args[at + 1 :])
            yield from ((by, others * slope) for by, slope in _gradient(factor).items())
    elif term.is_Pow and term.exp.is_Number:
        outer = term.exp * term.base ** (term.exp - 1)
        yield from ((by, outer * slope) for by, slope in _gradient(term.base).items())
    elif isinstance(term, sympy.Max | sympy.Min):
        # Where two arguments are equal, the first has the slope.
        beats, ties = (sympy.Gt, sympy.Ge) if isinstance(term, sympy.Max) else (sympy.Lt, sympy.Le)
        for at, (own, other) in enumerate((term.args, term.args[::-1])):
            wins = sympy.Piecewise(
                (1, (beats if at else ties)(own, other, evaluate=False)), (0, True), evaluate=False
            )
            yield from ((by, wins * slope) for by, slope in _gradient(own).items())
    else:
        yield from ((by, term.diff(by)) for by in sorted(term.free_symbols, key=str))


def _with_values(formula: Any, values: Equations) -> Any:
    """As `xreplace`, but Max and Min stay as they are written."""
    if not formula.args:
        return values.get(formula, formula)
    arguments = [_with_values(argument, values) for argument in formula.args]
    is_kept = isinstance(formula, sympy.Max | sympy.Min)
    return formula.func(*arguments, evaluate=False) if is_kept else formula.func(*arguments)


def _is_longer(formula: Any, most: int) -> bool:
    return any(True for _ in islice(sympy.preorder_traversal(formula), most, most + 1))


def _printer(base: Any, digits: int | None, settings: dict[str, Any]) -> Callable[[Any], str]:
    def number(_: Any, value: Any) -> str:
        text = repr(float(value)) if digits is None else f"{float(value):.{digits}g}"
        mantissa, _, power = text.partition("e")
        return rf"{mantissa} \cdot 10^{{{int(power)}}}" if power and base is LatexPrinter else text

    show: Callable[[Any], str] = type("Printer", (base,), {"_print_Float": number})(settings).doprint
    return show


def _broken(show: Callable[[Any], str], formula: Any) -> str:
    """A long sum goes over several lines."""
    if not formula.is_Add or len(formula.args) <= 4:
        return show(formula)
    terms = [show(term) for term in formula.as_ordered_terms()]
    signed = [terms[0], *(term if term.startswith("-") else f"+ {term}" for term in terms[1:])]
    return " \\\\\n&\\quad ".join(" ".join(signed[at : at + 4]) for at in range(0, len(signed), 4))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _tex(text: str) -> str:
    return "".join(_TEX_ESCAPES.get(c, c) for c in _printable(text))


def _tex_name(name: str) -> str:
    letter, index = name[0], name[1:].removeprefix("[").removesuffix("]")
    if letter.isascii() and letter.isalpha() and (not index or index.isdecimal()):
        return f"{{{letter}_{{{index}}}}}" if index else letter
    return rf"\text{{{_tex(name)}}}"
