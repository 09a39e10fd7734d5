"""Dispatch a named mouse action to the edit that gives the spec's new text."""

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, validate_call

from netspec.analysis.checking.checks import validate_checks
from netspec.designer import check_edits, column_edits, curves, edits, fixes, formulas, truth_tables
from netspec.designer.cache import Cache
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.designer.renaming import rename
from netspec.designer.writing import written
from netspec.errors import NetspecError, quoted
from netspec.spec.learned import before_editing
from netspec.spec.names import ALL_INPUTS
from netspec.spec.text import Document

_EDITS: dict[str, Callable[..., Document]] = {
    edit.__name__: edit
    for edit in (
        *(edits.add, edits.delete, edits.connect, edits.disconnect),
        *(edits.weight, edits.bias, edits.parameter, edits.describe, edits.output),
        *(edits.add_layer, edits.data_file, truth_tables.truth_table, truth_tables.flip),
        *(formulas.formula, formulas.soften, formulas.declare, formulas.undeclare),
        *(curves.bend, curves.reshape),
        *(check_edits.add_check, check_edits.remove_check, edits.allow_loops),
        *(column_edits.add_column, column_edits.set_up, column_edits.header, column_edits.name_column),
    )
}
# Other edits may pass through an invalid design on the way to a valid one. These never need to.
_KEPT_VALID = ("connect", "weight", "bias", "parameter", "bend", "reshape", "add_check")
_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))


def carry_out(cache: Cache, design: Design, action: str, details: dict[str, Any]) -> Document:
    """The new text, the node that was made or renamed, and a `notice` of anything more that was done."""
    if action == "retype":
        return _checked(fixes.retype)(design, **details)
    if design.plain is None:
        raise refusal("the text cannot be read, so the diagram cannot change it", "mend the text first")
    _require_nodes(design, action, details)
    if action == "first_model":
        return _checked(column_edits.first_model)(design, **details)
    if action == "rename":
        return {"text": _checked(rename)(design, **details), "named": details["to"]}
    if action not in _EDITS:
        raise refusal(f"there is no edit {quoted(action)}")
    document = _checked(_EDITS[action])(design, **details)
    if "trained" in document:
        document = {**document, "trained": before_editing(design.document)}
    new = written(design, document)
    notice = None
    if action in ("connect", "formula") and any(
        map(fixes.is_cycle, cache.open(new, design.variant).problems)
    ):
        new = written(design, {**document, "loops": {}})
        notice = "That closes a loop, so the nodes now update step by step. Press Play to watch."
    if action in _KEPT_VALID:
        known = {problem.message for problem in design.problems}
        fresh = [p for p in cache.open(new, design.variant).problems if p.message not in known]
        if fresh := [problem for problem in fresh if not problem.message.endswith("has no inputs")]:
            raise NetspecError(*fresh)
        if action == "add_check":
            validate_checks(cache.open(new, design.variant).network)
    added = {*part(document, "inputs"), *part(document, "nodes")} - design.names
    return {"text": new, "named": added.pop() if action in ("add", "add_column") else None, "notice": notice}


def _require_nodes(design: Design, action: str, details: dict[str, Any]) -> None:
    """An overlay would create a node that is not there, so an edit must name only those that are."""
    known = {*design.names, *(group for _, group in design.graph.nodes(data="group")), ALL_INPUTS}
    for key in ("source", "target") if action == "parameter" else ("source", "target", "name"):
        if isinstance(name := details.get(key), str) and name not in known:
            raise refusal(f"there is no node {quoted(name)}")
