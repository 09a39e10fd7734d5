"""Edits of a node's formula or rule, and of the parameters that it names."""

from netspec.designer.design import Design
from netspec.designer.documents import names_in, part, refusal, terms_in
from netspec.errors import quoted
from netspec.graph.lowering.functions import is_condition
from netspec.ops.parameters import node_parameters
from netspec.spec.formula import FormulaError, Term, parse
from netspec.spec.names import looks_like_member
from netspec.spec.text import Document

_OF_RULES = ("rule", "soft", "conditions")


def formula(design: Design, name: str, value: str) -> Document:
    """Write a formula, or a rule if the text says yes or no. With no text, the node sums what it had named."""
    document, text = design.document, value.strip()
    if name in part(document, "inputs"):
        raise refusal(f"{quoted(name)} is an input, so it has no formula", "add a node for it")
    node = part(document, "nodes", name)
    is_written = bool(node.keys() & {"formula", "rule"})
    if not text:
        sources = [source for source in names_in(document, name) if source in design.names]
        rest = {"activation": "linear"} if "formula" in node else {}
        rest |= _without(node, "formula", *_OF_RULES)
        return _with_node(document, name, {"from": sources, **rest} if sources else rest)
    if not is_written:
        # A softmax is what makes a group a choice among classes; any other activation was that of the sum.
        own = ["activation"] * (node.get("activation") != "softmax")
        node = _without(node, "from", "combine", "threshold", *node_parameters(), *own)
    is_rule = "activation" not in node and _says_yes_or_no(text, otherwise="rule" in node)
    # What a soft rule had learned was about its old conditions.
    node = _without(node, *(("formula", "conditions") if is_rule else ("from", *_OF_RULES)))
    return _with_node(document, name, {**node, "rule" if is_rule else "formula": text})


def soften(design: Design, name: str, value: bool) -> Document:
    """Whether training may refine a rule."""
    if "rule" not in (node := part(design.document, "nodes", name)):
        raise refusal(f"{quoted(name)} has no rule")
    changed = {**node, "soft": True} if value else _without(node, "soft", "conditions", "from")
    return _with_node(design.document, name, changed)


def declare(design: Design, parameter: str) -> Document:
    """A new named parameter. It starts at 1, where a product or a quotient is defined.

    One that is added in a divisor is kept positive, or a fit may cross the pole and never come back.
    """
    declared = part(design.document, "parameters")
    if parameter in design.names or parameter in declared:
        raise refusal(f"the name {quoted(parameter)} is taken")
    terms = (term for node in part(design.document, "nodes") for term in terms_in(design.document, node))
    is_positive = any(term.op == "reciprocal" and _adds(term.args[0], parameter) for term in terms)
    entry = {"value": 1, "sign": "+"} if is_positive else 1
    return {**design.document, "parameters": {**declared, parameter: entry}}


def undeclare(design: Design, parameter: str) -> Document:
    rest = _without(part(design.document, "parameters"), parameter)
    return {**design.document, "parameters": rest} if rest else _without(design.document, "parameters")


def _adds(term: Term, name: str) -> bool:
    """Whether the name is reached through sums, products, quotients and the bases of powers alone."""
    if term.op in ("+", "*", "reciprocal", "^"):
        return any(_adds(arg, name) for arg in (term.args[:1] if term.op == "^" else term.args))
    return term.op == "name" and term.value == name


def undeclared(design: Design, name: str) -> list[str]:
    """The names in a node's formula or rule that stand for nothing yet."""
    if design.net is not None:
        return []
    known = {*design.names, *part(design.document, "parameters"), "pi"}
    return [n for n in names_in(design.document, name) if n not in known and not looks_like_member(n)]


def _says_yes_or_no(text: str, otherwise: bool) -> bool:
    try:
        return is_condition(parse(text))
    except FormulaError:
        return otherwise


def _without(node: Document, *keys: str) -> Document:
    return {key: value for key, value in node.items() if key not in keys}


def _with_node(document: Document, name: str, node: Document) -> Document:
    return {**document, "nodes": {**part(document, "nodes"), name: node}}
