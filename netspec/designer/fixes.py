"""Problems as the page shows them: where there is one obvious fix, with the edit that makes it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from netspec.data.tables import Table, fold
from netspec.designer import columns
from netspec.designer.columns import Binding
from netspec.designer.design import Design
from netspec.designer.documents import part, refusal
from netspec.errors import NetspecError, Problem, listed, quoted, suggest
from netspec.scaffold.columns import words_in
from netspec.spec.names import ALL_INPUTS, dotted
from netspec.spec.repair import missing_mark
from netspec.spec.text import STRING, Document, Text

MOST_SHOWN = 100
_SUGGESTION = re.compile(r'did you mean ("(?:\\.|[^"\\])*")\?')


class Finding(NamedTuple):
    problem: Problem
    fix: Document | None = None

    def as_json(self) -> Document:
        place = self.problem.place
        return {**self.problem.as_json(), "width": place.width if place else 1, "fix": self.fix}


def offer(label: str, action: str, **details: Any) -> Document:
    return {"label": label, "action": action, "details": details}


def problems_json(problems: Sequence[Problem]) -> list[Document]:
    return [Finding(problem).as_json() for problem in problems[:MOST_SHOWN]]


def with_fixes(design: Design, problems: Sequence[Problem], *, from_data: bool = False) -> list[Document]:
    """With `from_data`, an error in a cell gives way to the mistake in the spec that causes it."""
    causes: dict[str, Finding] = {}
    if from_data and any(problem.severity == "error" for problem in problems):
        with suppress(NetspecError):
            causes = dict(_mismatches(design))
    rest = [p for p in problems if not any(quoted(column) in p.message for column in causes)]
    findings = [*causes.values(), *(Finding(p, _fix(design, p)) for p in rest[:MOST_SHOWN])]
    return [finding.as_json() for finding in findings[:MOST_SHOWN]]


def retype(design: Design, offset: int, old: str, new: str) -> Document:
    """The edit that corrects a few characters, which works also on a text that does not parse."""
    text = design.text
    if offset < 0 or not text.startswith(old, offset):
        raise refusal("the text has changed since this fix was offered")
    return {"text": text[:offset] + new + text[offset + len(old) :]}


def is_cycle(problem: Problem) -> bool:
    return "add a [loops] table" in problem.hint and "cycle" in problem.message


def _fix(design: Design, problem: Problem) -> Document | None:
    if is_cycle(problem):
        return offer("Allow loops", "allow_loops")
    if problem.message.startswith("not valid TOML") and (repair := missing_mark(design.text)):
        before = design.text[max(repair.offset - 20, 0) : repair.offset]
        start = repair.offset - len(before)
        return offer(f"Add {repair.name}", "retype", offset=start, old=before, new=before + repair.mark)
    if problem.message.endswith("has no inputs") and problem.key[:1] == ("nodes",):
        has_inputs = part(design.document, "inputs")
        return (
            offer("Connect every input", "connect", source=ALL_INPUTS, target=problem.key[1])
            if has_inputs
            else None
        )
    if problem.kind == "unused parameter":
        return offer("Remove it", "undeclare", parameter=problem.key[1])
    if suggested := _SUGGESTION.fullmatch(problem.hint):
        return _respelling(design, problem, json.loads(suggested[1]))
    return None


def _respelling(design: Design, problem: Problem, right: str) -> Document | None:
    """If the problem points at the wrong word itself, or at the key whose value it is."""
    place = problem.place
    if place is None or place.file != design.workspace.name or not (place.line and place.column):
        return None
    text = design.text
    offset = Text("", text).offset(place)
    old = text[offset : offset + place.width]
    value = re.compile(rf"\s*=\s*({STRING})").match(text, offset + len(old))
    if value and not problem.part and quoted(value[1][1:-1]) in problem.message:
        offset, old = value.start(1), value[1]
    if quoted(old.strip("\"'`")) not in problem.message or (problem.part and not right.isidentifier()):
        return None
    new = right if problem.part else quoted(right) if old[0] in "\"'" else dotted((right,))
    return offer(f"Write {quoted(right)}", "retype", offset=offset, old=old, new=new)


def _mismatches(design: Design) -> Iterator[tuple[str, Finding]]:
    """For each column, how the spec's account of it differs from the table."""
    table = columns.table_of(design)
    for binding in list(columns.bindings(design.document))[:MOST_SHOWN] if table is not None else ():
        assert table is not None
        found = (
            _misread(design, table, binding)
            if table.find(binding.column)
            else _absent(design, table, binding)
        )
        if found:
            yield binding.column, found


def _located(design: Design, binding: Binding, message: str, hint: str, *key: str) -> Problem:
    assert design.source is not None
    return design.source.located(Problem(message, hint, (binding.section, binding.name, *key)))


def _absent(design: Design, table: Table, binding: Binding) -> Finding:
    taken = columns.columns_read(design.document)
    hint = suggest(binding.column, [name for name in table.names if name not in taken])
    problem = _located(design, binding, f"the data has no column {quoted(binding.column)}", hint, "column")
    if not (suggested := _SUGGESTION.fullmatch(hint)):
        return Finding(problem)
    column = json.loads(suggested[1])
    return Finding(
        problem, offer(f"Read {quoted(column)}", "describe", name=binding.name, key="column", value=column)
    )


def _misread(design: Design, table: Table, binding: Binding) -> Finding | None:
    name, column, entry = binding.name, str(table.find(binding.column)), binding.entry
    view = table.reading(words_in(entry.get("missing_codes")), entry.get("unit"))
    kind, node = columns.kind(view, column), part(design.document, "nodes", name)
    key = next((key for key in ("levels", "categories", "positive") if key in entry), "members")
    stated = words_in(entry.get(key, node.get("members")))

    def finding(what: str, label: str, action: str = "set_up", **details: Any) -> Finding:
        problem = _located(design, binding, f"column {quoted(column)} {what}", "")
        return Finding(problem, offer(label, action, name=name, **(details or {"column": column})))

    if kind.reason:
        return None
    if not stated and kind.words:
        label = "Read them as words" if binding.section == "inputs" else "Predict them as classes"
        return finding(f"holds words, not numbers: {listed(kind.words, 4)}", label)
    if not stated and (kind.blanks or kind.unit):
        return finding(
            f"has {listed([*kind.blanks, *filter(None, [kind.unit])])} among its numbers",
            "Read it as numbers",
        )
    if stated and key != "positive" and (unknown := _unknown(view, column, stated)):
        where = ("nodes", name, key) if key == "members" else (binding.section, name, key)
        return _typo(design, view, column, where, stated, unknown) or finding(
            f"holds {listed(unknown, 4)}, which {quoted(name)} does not list", "Use the column's words"
        )
    if kind.empty and binding.section == "inputs" and entry.get("missing", "error") == "error":
        value, label = (
            ("own", "Give them a category") if key == "categories" else ("mean", "Fill them with the mean")
        )
        what = f"is empty in {kind.empty:,} of its rows"
        return finding(what, label, "describe", key="missing", value=value)
    return None


def _unknown(table: Table, column: str, stated: list[str]) -> list[str]:
    """The column's words that are none of those stated."""
    codes, words = table.words(column)
    unknown = []
    for code, word in enumerate(words[:MOST_SHOWN]):
        try:
            table.take(np.flatnonzero(codes == code)[:1]).codes(column, stated)
        except NetspecError:
            unknown.append(word)
    return unknown


def _typo(
    design: Design, table: Table, column: str, key: tuple[str, ...], stated: list[str], unknown: list[str]
) -> Finding | None:
    """A stated word that never occurs, and is nearly one that does."""
    seen = set(map(fold, table.words(column)[1]))
    for word in (word for word in stated if fold(word) not in seen):
        if suggested := _SUGGESTION.fullmatch(hint := suggest(word, unknown)):
            place = Text(design.workspace.name, design.text).locate((*key, word))
            problem = Problem(f"{quoted(word)} never occurs in column {quoted(column)}", hint, place=place)
            return Finding(problem, _respelling(design, problem, json.loads(suggested[1])))
    return None
