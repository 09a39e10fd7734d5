"""Dispatch a named mouse action to the edit that gives the spec's new text."""

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, validate_call

from netspec.designer import data_edits, edits
from netspec.designer.cache import Cache
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.designer.renaming import rename
from netspec.designer.writing import written
from netspec.errors import NetspecError, quoted
from netspec.spec.learned import before_editing
from netspec.spec.text import Document

_EDITS: dict[str, Callable[..., Document]] = {
    edit.__name__: edit
    for edit in (
        *(edits.add, edits.delete, edits.connect, edits.disconnect),
        *(edits.weight, edits.bias, edits.parameter, edits.formula, edits.describe, edits.output),
        *(data_edits.data_file, data_edits.truth_table, data_edits.flip),
    )
}
_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))


def carry_out(cache: Cache, design: Design, action: str, details: dict[str, Any]) -> Document:
    """The new text, and the node that was made or renamed."""
    if design.plain is None:
        raise refusal("the text cannot be read, so the diagram cannot change it", "mend the text first")
    if action == "rename":
        return {"text": _checked(rename)(design, **details), "named": details["to"]}
    if action not in _EDITS:
        raise refusal(f"there is no edit {quoted(action)}")
    document = _checked(_EDITS[action])(design, **details)
    if "trained" in document:
        document = {**document, "trained": before_editing(design.document)}
    new = written(design, document)
    if action in ("connect", "weight", "bias", "parameter"):
        # Other edits may pass through an invalid design on the way to a valid one. These never need to.
        known = {problem.message for problem in design.problems}
        fresh = [p for p in cache.open(new, design.variant).problems if p.message not in known]
        if fresh := [problem for problem in fresh if not problem.message.endswith("has no inputs")]:
            raise NetspecError(*fresh)
    added = {*part(document, "inputs"), *part(document, "nodes")} - design.names
    return {"text": new, "named": added.pop() if action == "add" else None}
