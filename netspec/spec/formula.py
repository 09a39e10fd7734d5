"""The text of a formula or a rule, parsed into a tree. It is never run as Python."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from netspec.errors import quoted
from netspec.spec import limits

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_KEYWORDS = ("and", "or", "not", "in", "true", "false")
_NAME = r"[^\W\d]\w*(?:\.\w+)*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>(?P<plain>{_NAME}|`(?:[^`]|``)+`)(?P<label>\[[^\[\]]*\])?)
    |(?P<word>'(?:[^']|'')*'|"(?:[^"]|"")*")
    |(?P<symbol>\*\*|[<>=!]=|[-+*/^<>(),\u2265\u2264\u2260\u00d7\u00b7\u00f7\u2212])
    |(?P<other>\S)""",
    re.X,
)
# A soft rule names one letter of a pattern as in "-37c of match(...)".
_LETTER_OF = re.compile(r"-?[0-9]+\S+ of (?=\(* ?match\b)", re.I)
_SPELLINGS = {"**": "^", "\u2265": ">=", "\u2264": "<=", "\u2260": "!="}
_SPELLINGS |= {"\u00d7": "*", "\u00b7": "*", "\u00f7": "/", "\u2212": "-"}
_HINTS = {"=": "to compare, write ==", "&": "write and", "|": "write or", "!": "write not, or !="}
_HINTS |= dict.fromkeys(
    ("if", "then", "else", "?"), "write where(condition, a, b); a rule is its condition alone"
)
_HINTS |= {
    "between": "write 1 <= x <= 3",
    "is": "write x == 'word', or is_empty(x)",
    ">": "for unequal, write !=",
}
_HINTS |= {"%": "there is no remainder or percent; write 0.05 for 5%"}
_HINTS |= dict.fromkeys("'\"`", "close the quote") | dict.fromkeys("[]{}", "use round brackets")


class Term(NamedTuple):
    """A part of a formula: `text[start:end]`.

    `op` is "number", "word", "name" or "call", which have a `value`; "+", "*", "and" or "or", of any number of `args`;
    "negative", "reciprocal" or "not", of one; "^" or a comparison, of two; or "in", of a value and its choices.
    """

    op: str
    start: int
    end: int
    args: tuple["Term", ...] = ()
    value: str = ""

    def walk(self) -> Iterator["Term"]:
        yield self
        for arg in self.args:
            yield from arg.walk()


class FormulaError(Exception):
    """`message` follows "the formula of ...", and `term` is the part that it is about."""

    def __init__(self, term: Term, message: str, hint: str) -> None:
        super().__init__(message)
        self.term, self.message, self.hint = term, message, hint


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if text[:1] in tuple("`'\"") else text


def _tokens(text: str) -> Iterator[Term]:
    for match in _TOKEN.finditer(text):
        kind, value = next(k for k in ("number", "name", "word", "symbol", "other") if match[k]), match[0]
        if kind == "symbol":
            kind = _SPELLINGS.get(value, value)
        elif kind == "name" and value.lower() in _KEYWORDS:
            kind = value.lower()
        elif kind == "name":
            label = match["label"]
            value = _unquoted(match["plain"]) + (f"[{_unquoted(label[1:-1].strip())}]" if label else "")
        elif kind == "word":
            value = _unquoted(value)
        if kind in ("true", "false"):
            kind, value = "number", str(int(kind == "true"))
        token = Term(kind, *match.span(), value=value)
        if kind == "other":
            hint = _HINTS.get(value, "put an odd name in backticks, and a word in quotes")
            raise FormulaError(token, f"cannot have {quoted(value)} here", hint)
        if kind == "number" and not isfinite(float(value)):
            raise FormulaError(token, "has a number that is too large", "keep it under 1e308")
        yield token


class _Parser:
    """Recursive descent, from the loosest operator to the tightest."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self.tokens = [*_tokens(text), Term("end", max(len(text.rstrip()) - 1, 0), len(text))]

    @property
    def next(self) -> Term:
        return self.tokens[self.at]

    def take(self, *ops: str) -> Term | None:
        if self.next.op not in ops:
            return None
        self.at += 1
        return self.tokens[self.at - 1]

    def unexpected(self, wanted: str, hint: str) -> FormulaError:
        token = self.next
        found = "ends" if token.op == "end" else f"has {quoted(self.text[token.start : token.end])}"
        hint = _HINTS.get(token.value.lower(), hint) if token.op in ("name", ">") else hint
        hint = _HINTS["if"] if self.tokens[0].value.lower() == "if" else hint
        return FormulaError(token, f"{found} where it needs {wanted}", hint)

    def since(self, first: Term, op: str, *args: Term, value: str = "") -> Term:
        return Term(op, first.start, self.tokens[self.at - 1].end, args, value)

    def nested(self, parse: Callable[[], Term]) -> Term:
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH:
            message = f"is nested more than {limits.FORMULA_DEPTH} deep"
            raise FormulaError(self.next, message, "move a part of it into a node of its own")
        term = parse()
        self.depth -= 1
        return term

    def chain(self, op: str, parse: Callable[[], Term], inverse: tuple[str, str] = ("", "")) -> Term:
        first, args = self.next, [parse()]
        while token := self.take(op, inverse[0]):
            arg = parse()
            args.append(arg if token.op == op else self.since(token, inverse[1], arg))
        return self.since(first, op, *args) if args[1:] else args[0]

    def disjunction(self) -> Term:
        return self.chain("or", lambda: self.chain("and", self.negation))

    def negation(self) -> Term:
        token = self.take("not")
        return self.since(token, "not", self.nested(self.negation)) if token else self.comparison()

    def comparison(self) -> Term:
        first = start = self.next
        left = self.sum()
        if token := self.take("in", "not"):
            if (token.op == "not" and not self.take("in")) or not self.take("("):
                raise self.unexpected("a list in brackets", "write x in ('a', 'b') or x not in (1, 2)")
            among = self.since(first, "in", left, *self.arguments())
            return among if token.op == "in" else self.since(first, "not", among)
        parts = []
        while token := self.take(*COMPARISONS):
            following, right = self.next, self.sum()
            parts.append(self.since(start, token.op, left, right))
            start, left = following, right
        return self.since(first, "and", *parts) if parts[1:] else parts[0] if parts else left

    def sum(self) -> Term:
        return self.chain("+", lambda: self.chain("*", self.signed, ("/", "reciprocal")), ("-", "negative"))

    def signed(self) -> Term:
        first = self.next
        if self.take("-", "+"):
            term = self.nested(self.signed)
            return self.since(first, "negative", term) if first.op == "-" else term
        base = self.atom()
        return self.since(first, "^", base, self.nested(self.signed)) if self.take("^") else base

    def atom(self) -> Term:
        token = self.take("number", "word", "name", "(")
        if token is None:
            raise self.unexpected("a number, a name or a bracket", "add one, or remove an operator")
        if token.op == "(":
            term = self.nested(self.disjunction)
            self.close()
            return term
        if token.op == "name" and self.take("("):
            return self.since(token, "call", *self.arguments(), value=token.value)
        return token

    def arguments(self) -> list[Term]:
        args = [self.nested(self.disjunction)]
        while self.take(",") and self.next.op != ")":
            args.append(self.nested(self.disjunction))
        self.close()
        return args

    def close(self) -> None:
        if not self.take(")"):
            raise self.unexpected('an operator or ")"', "close each bracket, and write * to multiply")


@lru_cache(maxsize=1024)
def parse(text: str) -> Term:
    """Raises FormulaError."""
    if len(text) > limits.FORMULA_LENGTH:
        message = f"is longer than the limit of {limits.FORMULA_LENGTH:,} characters"
        raise FormulaError(Term("end", 0, 1), message, "move parts of it into nodes of their own")
    parser = _Parser(text)
    term = parser.disjunction()
    if parser.next.op != "end":
        hint = "write * to multiply, a point for decimals, and a name with spaces in backticks"
        raise parser.unexpected("an operator", "remove it" if parser.next.op == ")" else hint)
    return term


def spelled(name: str) -> str:
    """A name as it is written in a formula."""
    is_plain = re.fullmatch(rf"{_NAME}(\[\w+\])?", name) and name.lower() not in _KEYWORDS
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def renamed(text: str, rename: Callable[[str], str]) -> str:
    """The formula with other names for its inputs, nodes and parameters."""
    if letter := _LETTER_OF.match(text):
        return letter[0] + renamed(text[letter.end() :], rename)
    for term in sorted({term for term in parse(text).walk() if term.op == "name"}, reverse=True):
        if (name := rename(term.value)) != term.value:
            text = text[: term.start] + spelled(name) + text[term.end :]
    return text
