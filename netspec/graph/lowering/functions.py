"""The functions that a formula may call, and which of its terms are conditions."""

from netspec.ops.activations import ACTIVATIONS
from netspec.spec.formula import COMPARISONS, FormulaError, Term

_LOGICAL = ("and", "or", "not", "in", *COMPARISONS)
FUNCTIONS = ("min", "max", "sum", "where", "at_least", "is_empty", "match")
_SYNONYMS = {"ln": "log", "atan": "arctan", "if": "where", "ifelse": "where"}


def function_name(term: Term) -> str:
    return _SYNONYMS.get(term.value.lower(), term.value if term.value in ACTIVATIONS else term.value.lower())


def function_names() -> list[str]:
    """Those that a formula may call, beside the spec's own activations."""
    return [*FUNCTIONS, *callable_activations()]


def callable_activations() -> list[str]:
    return [op.name for op in ACTIVATIONS.ops if not op.normalised and not op.parameter]


def is_condition(term: Term) -> bool:
    return term.op in (*_LOGICAL, "letter") or (
        term.op == "call" and function_name(term) in ("at_least", "is_empty", "match")
    )


def is_negation(term: Term) -> bool:
    """`x not in (...)` is none: like any comparison, it is false where x is empty."""
    return term.op == "not" and term.start != term.args[0].start


def arguments(term: Term, count: int, names: str) -> tuple[Term, ...]:
    if len(term.args) != count:
        raise FormulaError(
            term, f"gives {term.value} the wrong number of values", f"write {term.value}({names})"
        )
    return term.args
