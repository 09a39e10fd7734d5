"""Adding and removing checks. A new one is named by the sentence that it states."""

from typing import Literal

from pydantic import BaseModel

from netspec.designer.design import Design
from netspec.designer.documents import refusal
from netspec.errors import quoted
from netspec.spec.overlay import entries
from netspec.spec.text import Document

_WORDS = {
    "min": "is at least",
    "max": "is at most",
    "is": "is",
    "increasing": "never falls as",
    "decreasing": "never rises as",
}


class Condition(BaseModel):
    input: str
    relation: Literal["is", "min", "max"]
    value: int | float | str


def add_check(
    design: Design,
    node: str,
    claim: Literal["min", "max", "increasing", "decreasing"],
    value: int | float | str,
    when: list[Condition],
) -> Document:
    """`value` is the bound, or the input of a trend."""
    is_bound = claim in ("min", "max")
    name = f"{node} {_WORDS[claim]} {value}" + ("" if is_bound else " rises")
    allowed: Document = {}
    for at, each in enumerate(when):
        name += f" {'and' if at else 'when'} {each.input} {_WORDS[each.relation]} {each.value}"
        earlier = allowed.get(each.input, {})
        if earlier != {} and (
            each.relation == "is" or not isinstance(earlier, dict) or each.relation in earlier
        ):
            raise refusal(f"there are two conditions on {quoted(each.input)}", "remove one of them")
        allowed[each.input] = each.value if each.relation == "is" else {**earlier, each.relation: each.value}
    if len(_others(design, name)) < len(checks := _others(design, None)):
        raise refusal("that check is there already")
    stated: Document = (
        {"expect": {node: {claim: value}}} if is_bound else {claim: {"input": value, "node": node}}
    )
    check = {"name": name, **({"when": allowed} if allowed else {}), **stated}
    return {**design.document, "checks": [*checks, check]}


def remove_check(design: Design, check: str) -> Document:
    document = {**design.document, "checks": _others(design, check)}
    return {key: value for key, value in document.items() if key != "checks" or value}


def _others(design: Design, name: str | None) -> list[Document]:
    checks = design.document.get("checks")
    return [c for c in checks if entries(c).get("name", "") != name] if isinstance(checks, list) else []
