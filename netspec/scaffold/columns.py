"""What each column of a table becomes in a first spec: an input, the target, a role in [data], or nothing."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from netspec.data.tables import Table
from netspec.data.tables.spelling import spelled
from netspec.data.tables.summaries import refuse_stray_rows
from netspec.errors import DataError, Place, Problem, quoted
from netspec.scaffold.first_model import HIDDEN
from netspec.scaffold.kinds import Kind, is_named_as_identifier, kind_of
from netspec.scaffold.roles import guess_group, guess_time
from netspec.spec.names import dotted
from netspec.spec.overlay import entries
from netspec.spec.text import Document
from netspec.spec.values import word

MOST_CATEGORIES = 60
MOST_CLASSES = 1000

_FEW_CODES = 12
_ROLES = ("split", "row_weight", "group", "time")


@dataclass
class Columns:
    """`stated` holds what the user laid over the spec, which the guesses must agree with."""

    table: Table
    target: str
    stated: Document
    target_kind: Kind = field(init=False)
    inputs: dict[str, Kind] = field(default_factory=dict)
    roles: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For a key of [data], the column that was guessed and what follows from it."""
    omitted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def guess(self, classes: bool) -> "Columns":
        table = self.table
        usable = {name for name, count in Counter(table.names).items() if count == 1}
        refuse_stray_rows(table, [name for name in table.names if name in usable])
        self.target_kind = self.read_target(classes)
        data = entries(self.stated.get("data"))
        taken = {table.find(str(data[key])) for key in _ROLES if data.get(key, False) is not False}
        if exposure := self._entry(self.target).get("exposure"):
            taken.add(table.find(str(exposure)))
        kinds = {
            name: self._input(name)
            if name in usable
            else Kind("useless", reason="several columns have this name")
            for name in table.names
            if name != self.target and name not in taken
        }
        self._guess_roles({name: kinds[name] for name in kinds if name in usable}, data)
        taken = {column for column, _ in self.roles.values()}
        self._choose_inputs({name: kind for name, kind in kinds.items() if name not in taken})
        self._look_for_codes()
        return self

    @cached_property
    def names(self) -> dict[str, str]:
        """The name in the spec of each column's input or output."""
        return _node_names(list(dict.fromkeys([self.target, *self.table.names])))

    def _entry(self, name: str) -> Document:
        found = entries(self.stated.get("outputs" if name == self.target else "inputs")).get(self.names[name])
        return found if isinstance(found, dict) else {}

    def _view(self, name: str, kind: Kind | None = None) -> Table:
        """The table as this column's input or output will read it."""
        codes, unit = words_in(self._entry(name).get("missing_codes")), self._entry(name).get("unit")
        view = self.table.reading(codes, unit if isinstance(unit, str) else None)
        return view.reading(kind.blanks, kind.unit) if kind else view

    def _input(self, name: str) -> Kind:
        entry = self._entry(name)
        if entries(self.stated.get("inputs")).get(self.names[name]) is False:
            return Kind("numbers")  # the overlay removes it, whatever it holds
        if is_named_as_identifier(name):
            return Kind("useless", reason="its name is that of an identifier")
        for key in ("levels", "categories"):
            if words := words_in(entry.get(key)):
                return Kind(key, int((self._view(name).codes(name, words) < 0).sum()), tuple(words))
        kind = kind_of(self._view(name), name, MOST_CATEGORIES)
        if kind.words and kind.empty:
            kind = replace(self._with_na(name, kind), name="categories")
        return kind

    def _with_na(self, name: str, kind: Kind) -> Kind:
        """NA is a word, as of North America, unless it is how this file leaves cells empty."""
        codes, words = self.table.words(name, markers=False)
        count = int((codes == words.index("NA")).sum()) if "NA" in words else 0
        stated = entries(self.stated.get("data")).get("missing"), self._entry(name).get("missing_codes")
        if not count or any("NA" in words_in(codes) for codes in stated):
            return kind
        is_among_codes = all(len(each) == 2 and each.isupper() for each in kind.words)
        if not is_among_codes and (name == self.target or (count == kind.empty and self._na_is_empty)):
            return kind
        self.notes.append(f'"NA" in column {quoted(name)} is read as a word, not as an empty cell.')
        return replace(
            kind, empty=kind.empty - count, words=(*kind.words, "NA"), counts=(*kind.counts, count)
        )

    @cached_property
    def _na_is_empty(self) -> bool:
        """Whether it also stands among numbers."""
        for name, count in list(Counter(self.table.names).items())[:1000]:
            try:
                empty = np.isnan(self.table.numbers([name])[0])
            except DataError:
                continue
            if count == 1 and "NA" in self.table.spellings(name, np.flatnonzero(empty)):
                return True
        return False

    def read_target(self, classes: bool) -> Kind:
        """What the target holds, with a note if it may be something else: classes are often coded as 0, 1, 2."""
        target = self.target
        target_kind = kind_of(self._view(target), target, MOST_CLASSES)
        if target_kind.reason:
            raise refusal(
                self.table,
                f"column {quoted(target)} cannot be the target: {target_kind.reason}",
                "choose another",
            )
        if target_kind.words or target_kind.name == "binary":
            return (
                self._with_na(target, target_kind) if target_kind.words and target_kind.empty else target_kind
            )
        column = self._view(target, target_kind).numbers([target])[0]
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if classes and (len(values) > MOST_CLASSES or counts.max() == 1):
            message = f"column {quoted(target)} has {len(values):,} different numbers, too many for classes"
            raise refusal(self.table, message, "leave out --classes")
        if classes and target_kind.unit:
            return replace(
                kind_of(self._view(target, target_kind), target, MOST_CLASSES, as_words=True),
                blanks=target_kind.blanks,
            )
        if not classes and (
            len(values) > _FEW_CODES or counts.max() == 1 or (values % 1).any() or target_kind.unit
        ):
            return target_kind
        words = tuple(np.format_float_positional(value, trim="-") for value in values)
        if classes:
            return replace(target_kind, name="categories", words=words, counts=tuple(counts.tolist()))
        held = f"The target {quoted(target)} holds only {', '.join(words)}"
        self.notes.append(
            f"{held}, and is predicted as a number. If these are classes, add --classes --force."
        )
        return target_kind

    def _guess_roles(self, kinds: dict[str, Kind], data: Document) -> None:
        def is_spare(name: str) -> bool:
            taken = {name, *(column for column, _ in self.roles.values())}
            return any(not kind.reason for other, kind in kinds.items() if other not in taken)

        if "group" not in data and (found := guess_group(self.table, kinds)) and is_spare(found[0]):
            why = f"its {found[1]:,} values repeat, so the rows of each stay in one split"
            self.roles["group"] = found[0], why
        if "time" not in data:
            time, faults = guess_time(
                self.table, kinds, has_group="group" in self.roles or bool(data.get("group"))
            )
            self.notes += [
                f"These dates cannot be used to hold out the latest rows: {fault}." for fault in faults
            ]
            if time and is_spare(time):
                self.roles["time"] = time, "it orders the rows, so the latest rows are held out"

    def _choose_inputs(self, kinds: dict[str, Kind]) -> None:
        # 1, 2, 3, ... numbers the rows, unless there is nothing else to learn from.
        has_others = any(not kind.reason and kind.name != "counter" for kind in kinds.values())
        for name, kind in kinds.items():
            if kind.reason or (kind.name == "counter" and has_others):
                reason = kind.reason or "it numbers the rows, like an identifier"
                if kind.name == "dates" and "time" not in self.roles:
                    reason += "; to hold out the latest rows, name it as `time` in [data]"
                self.omitted.append(f"Column {quoted(name)} is left out: {reason}.")
            else:
                self.inputs[name] = kind
        if not self.inputs:
            message = f"there is no column to predict {quoted(self.target)} from"
            raise refusal(self.table, message, " ".join(self.omitted[:8]))

    def _look_for_codes(self) -> None:
        for name, kind in {self.target: self.target_kind, **self.inputs}.items():
            if kind.codes:
                key = dotted(
                    ("outputs" if name == self.target else "inputs", self.names[name], "missing_codes")
                )
                words = map(quoted, [*words_in(self._entry(name).get("missing_codes")), *kind.blanks])
                change = shlex.quote(f"{key}=[{', '.join([*words, *map(spelled, kind.codes.values)])}]")
                self.notes.append(
                    f"The {kind.codes.evidence}. If that means no value, add --force --set {change}."
                )


def _node_names(columns: list[str]) -> dict[str, str]:
    """Each column's own name where a node may have it and it can be typed, else the nearest that is free."""
    reserved = {"inputs", HIDDEN}
    taken = reserved | set(columns)
    names = {}
    for column in columns:
        name = re.sub(r"\[([^[]*)\]$", r"(\1)", " ".join(column.split()))
        while name.endswith("]") or (name in taken if name != column else name in reserved):
            name += "_"
        taken.add(name)
        names[column] = name
    return names


def words_in(value: Any) -> list[str]:
    """The words of a key that has not been validated yet."""
    items = value if isinstance(value, list | dict) else [] if value is None or value is False else [value]
    return [str(word(item)) for item in items]


def refusal(table: Table, message: str, hint: str) -> DataError:
    if table.other_sheets:
        hint = f"{hint}; sheet {quoted(table.sheet)} was read, and --sheet names another".removeprefix("; ")
    return DataError(Problem(message, hint, place=Place(table.origin)))
