"""Formulas as text with the fewest brackets, for Python, JavaScript and spreadsheets alike."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

_COMPARISON, _SUM, _PRODUCT, _ATOM = range(4)


class Code(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _binary(sign: str, binding: int, left: Code, right: Code) -> Code:
    text = right.within(binding + 1)
    if binding == _SUM and text.startswith("-"):
        sign, text = "-" if sign == "+" else "+", text[1:]
    return Code(f"{left.within(binding)} {sign} {text}", binding)


def _negative(code: Code) -> Code:
    text = code.within(_ATOM)
    return Code(text[1:] if text.startswith("-") else f"-{text}")


def _call(pattern: str, *arguments: Code) -> Code:
    return Code(pattern.format(*(argument.text for argument in arguments)))


def primitives(calls: Mapping[str, str], infinity: str) -> dict[str, Callable[..., Any]]:
    """The operators, and `calls`: patterns such as "exp({})", which must need no brackets around them."""

    def constant(value: float) -> Code:
        return Code(repr(value).replace("inf", infinity))

    operators = {
        _SUM: {"add": "+", "subtract": "-"},
        _PRODUCT: {"multiply": "*", "divide": "/"},
        _COMPARISON: {"greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<="},
    }
    return {
        **{op: partial(_binary, sign, b) for b, signs in operators.items() for op, sign in signs.items()},
        **{op: partial(_call, pattern) for op, pattern in calls.items()},
        "negative": _negative,
        "positive": lambda code: code,
        "constant": constant,
        "number": lambda number: constant(number.value),
    }


def escaped(text: str, escape: Callable[[str], str] = ascii) -> str:
    """With an escape for each character that is not printable, so that it stays on one line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else escape(c)[1:-1] for c in text)


class Identifiers:
    """Names of plain letters, digits and underscores, none given out twice in any letter case."""

    def __init__(self, is_reserved: Callable[[str], Any]) -> None:
        self._is_reserved = is_reserved
        self._counts: dict[str, int] = {}

    def new(self, wanted: str) -> str:
        letters = unicodedata.normalize("NFKD", re.sub(r"(?<=\D)\[(\d+)\]", r"\1", wanted))
        base = "_".join(re.findall(r"[A-Za-z0-9]+", re.sub("[\u0300-\u036f]", "", letters)))[:60] or "node"
        name = base = f"_{base}" if base[0].isdigit() or self._is_reserved(base) else base
        while name.lower() in self._counts:
            self._counts[base.lower()] += 1
            name = f"{base}_{self._counts[base.lower()]}"
        self._counts[name.lower()] = 1
        return name
