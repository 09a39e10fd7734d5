"""A network's equations, and how they are written as text and as LaTeX."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from netspec.codegen.infix import escaped
from netspec.codegen.program import Number
from netspec.errors import quoted
from netspec.formats.formulas.algebra import Equations, is_plain
from netspec.formats.formulas.latex_text import for_any_engine, tex_text
from netspec.formats.formulas.precision import Precision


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
    precision: Precision

    def _rounding(self, digits: int | None) -> Callable[[float], str]:
        if digits is None:
            return repr
        needed = self.precision.digits(digits)
        # Going through a float keeps 2010 from becoming 2.01e+03.
        return lambda x: repr(float(f"{x:.{needed.get(abs(x), digits)}g}")).removesuffix(".0")

    def _sections(self) -> list[tuple[str, Equations]]:
        titles = ("Numbers", "Nodes", "In one formula", "Partial derivatives")
        parts = (self.numbers, self.nodes, self.whole, self.derivatives)
        return [(title, part) for title, part in zip(titles, parts, strict=True) if part]

    def text(self, digits: int | None = None) -> str:
        """The equations as lines that sympy can read back.

        Parameters
        ----------
        digits : int, optional
            Significant digits to round to; more where a sum's terms nearly cancel. By default, numbers are exact.
        """
        show = _Text(self._rounding(digits)).doprint
        lines = [f"# {quoted(self.title)}"] if self.title else []
        lines += [f"# {symbol.name}: {meaning}" for symbol, meaning in self.meanings.items()]
        for title, equations in self._sections():
            lines += [
                "",
                f"# {title}",
                *(f"{left.name} = {show(right)}" for left, right in equations.items()),
            ]
        return "\n".join(map(escaped, lines)).lstrip() + "\n"

    def latex(self, digits: int | None = None) -> str:
        """The equations as a piece of a LaTeX document that uses amsmath.

        Parameters
        ----------
        digits : int, optional
            Significant digits to round to; more where a sum's terms nearly cancel. By default, numbers are exact.
        """
        printer = _Latex(self._rounding(digits), self.spellings)
        lines = [rf"\section*{{{tex_text(self.title)}}}"] if self.title else []
        for symbol, meaning in self.meanings.items():
            said = re.sub(r'"(.*?)"', r"``\1''", tex_text(meaning))
            lines.append(rf"\noindent ${printer.doprint(symbol)}$: {said}\par")
        for title, equations in self._sections():
            lines += [
                rf"\subsection*{{{title}}}",
                r"{\allowdisplaybreaks\begin{align*}",
                " \\\\\n".join(printer.rows(equations)),
                r"\end{align*}}",
            ]
        return for_any_engine("\n".join(lines) + "\n")

    def _repr_latex_(self) -> str:
        printer = _Latex(self._rounding(4), self.spellings)
        rows = [row for _, equations in self._sections() for row in printer.rows(equations)]
        return r"$$\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}$$"


class _Text(StrPrinter):  # type: ignore[misc]
    def __init__(self, rounded: Callable[[float], str]) -> None:
        super().__init__()
        self.rounded = rounded

    def _print_Float(self, value: Any) -> str:
        return self.rounded(float(value))

    def _print_Add(self, formula: Any, order: str | None = None) -> Any:
        if len(formula.args) <= 2 or not all(map(is_plain, formula.args)):
            return super()._print_Add(formula, order)
        return " ".join(_signed(self, sorted(formula.args, key=_by_symbols)))

    def _print_Mul(self, formula: Any) -> Any:
        """A weight times a node needs none of sympy's search for signs and fractions."""
        weight, *others = formula.args
        if (weight.is_Float or weight.is_Symbol) and all(other.is_Symbol for other in others):
            return "*".join(map(self._print, formula.args))
        return super()._print_Mul(formula)


class _Latex(LatexPrinter):  # type: ignore[misc]
    def __init__(self, rounded: Callable[[float], str], spellings: dict[Any, str]) -> None:
        super().__init__({"symbol_names": spellings, "ln_notation": True, "mul_symbol": r"\,"})
        self.rounded = rounded

    def _print_Float(self, value: Any) -> str:
        mantissa, _, power = self.rounded(float(value)).partition("e")
        return rf"{mantissa} \cdot 10^{{{int(power)}}}" if power else mantissa

    def rows(self, equations: Equations) -> list[str]:
        return [f"{self.doprint(left)} &= {self._broken(right)}" for left, right in equations.items()]

    def _broken(self, formula: Any) -> Any:
        """A long sum goes over several lines."""
        if not formula.is_Add or len(formula.args) <= 4:
            return self.doprint(formula)
        is_sum = all(map(is_plain, formula.args))
        signed = _signed(
            self, sorted(formula.args, key=_by_symbols) if is_sum else formula.as_ordered_terms()
        )
        return " \\\\\n&\\quad ".join(" ".join(signed[at : at + 4]) for at in range(0, len(signed), 4))


def _by_symbols(term: Any) -> list[str]:
    """sympy's order for the terms of a weighted sum, without its search for polynomials. A number comes last."""
    return [*sorted(symbol.name for symbol in term.free_symbols), "~"]


def _signed(printer: Any, terms: list[Any]) -> list[str]:
    first, *others = map(printer.doprint, terms)
    return [first, *(f"- {term[1:].lstrip()}" if term.startswith("-") else f"+ {term}" for term in others)]


def tex_name(name: str) -> str:
    letter, index = name[0], name[1:].removeprefix("[").removesuffix("]")
    if name.isascii() and letter.isalpha() and (not index or index.isdecimal()):
        return f"{{{letter}_{{{index}}}}}" if index else letter
    return rf"\text{{{tex_text(name)}}}"
