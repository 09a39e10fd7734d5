"""The keys with which a spec reads a column of some kind, as an input or as a target."""

from typing import Any

from netspec.data.tables import fold
from netspec.errors import quoted
from netspec.scaffold.kinds import Kind
from netspec.spec.columns import with_own_category

_YES = {"yes", "y", "true", "t", "positive", "pos", "1", "+"}


def notation_keys(kind: Kind) -> dict[str, Any]:
    return {
        key: value for key, value in {"unit": kind.unit, "missing_codes": list(kind.blanks)}.items() if value
    }


def input_keys(kind: Kind, gaps: str) -> dict[str, Any]:
    """`gaps` is the `missing` of a number that has empty cells."""
    keys: dict[str, Any] = {kind.name: list(kind.words)} if kind.words else {}
    if not kind.empty:
        return keys
    if kind.name != "categories":
        return keys | {"missing": gaps if kind.name != "levels" else "mean"}
    return keys | with_own_category(list(kind.words))


def output_keys(kind: Kind) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The keys of the last node, the keys of its entry in [outputs], and what its value means."""
    if kind.name == "binary":
        return {"activation": "sigmoid"}, {}, "The probability of 1."
    if not kind.words:
        return {"activation": "linear"}, {}, "The prediction, in the units of the data."
    if len(kind.words) > 2:
        return {"activation": "softmax", "members": list(kind.words)}, {}, "The probability of each class."
    # The class of interest is the one that says yes, or else the rarer one.
    positive = min(zip(kind.words, kind.counts, strict=True), key=lambda c: (fold(c[0]) not in _YES, c[1]))[0]
    return {"activation": "sigmoid"}, {"positive": [positive]}, f"The probability of {quoted(positive)}."
