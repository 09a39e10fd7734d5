"""A spec guessed from a table: one that trains as it is, and says what was guessed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tomlrt

from netspec.data.tables import Table, fold, read_table
from netspec.data.tables.decoding import STATE_ENCODING
from netspec.data.tables.kinds import Kind, blank_words, is_named_as_identifier, kind_of
from netspec.data.tables.notation import readings
from netspec.errors import DataError, Place, Problem, listed, quoted, suggest
from netspec.spec.names import dotted
from netspec.spec.source import plain, relative

MOST_CATEGORIES = 60
MOST_CLASSES = 1000

_FEW_CODES = 12
_HIDDEN = "hidden"
_NAME_COLUMNS = "name the columns in their order, with --columns a,b,c"
_YES = {"yes", "y", "true", "t", "positive", "pos", "1", "+"}


@dataclass(frozen=True)
class Starter:
    """The spec, and what its user should know: the columns left out, and the like."""

    text: str
    notes: tuple[str, ...]


def starter_spec(
    data: Path,
    target: str | None,
    *,
    folder: Path,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    classes: bool = False,
) -> Starter:
    """A spec, to be saved in `folder`, that predicts the column `target` of `data` from its other columns."""
    read = partial(read_table, data, columns=columns, sheet=sheet, encoding=encoding)
    table = read(expect=[target] if target else [])
    target = _target_column(table, target)
    usable = {name for name, count in Counter(table.names).items() if count == 1}
    blanks = _blanks(table, usable, target)
    if blanks:
        table = read(expect=[target], missing=blanks)
    goal, doubts = _goal(table, target, classes)
    inputs, omitted = _inputs(table, usable, target)
    names = _node_names([target, *inputs])
    size, train = _settings(len(table), sum(_width(kind) for kind in inputs.values()), goal)
    node, output, meaning = _output(goal)
    source = {
        "file": relative(data.parent.resolve() / data.name, folder.resolve()),
        "sheet": sheet,
        "encoding": encoding,
        "columns": columns,
        "missing": blanks,
    }

    def bound(column: str, keys: dict[str, Any]) -> str:
        return _line(names[column], keys if names[column] == column else {"column": column, **keys})

    lines = [
        _comment(
            f"A starting point, guessed from {len(table):,} rows of {quoted(data.name)}. Change anything."
        ),
        "format = 1",
        _line("name", f"{target} from {data.stem}"),
        "",
        "[inputs]",
        "# {} is a number, `levels` are words in order, and `categories` are words with no order.",
        *(bound(column, _input(kind)) + _filling(kind) for column, kind in inputs.items()),
        *(_comment(note) for note in omitted),
        "",
        "# Every input feeds every member of this group. List sources in `from` to choose the edges.",
        f"[nodes.{_HIDDEN}]",
        *(_line(*entry) for entry in {"from": ["inputs"], "size": size, "activation": "tanh"}.items()),
        "",
        _comment(meaning),
        f"[{dotted(('nodes', names[target]))}]",
        *(_line(*entry) for entry in {"from": [_HIDDEN], **node}.items()),
        "",
        "[outputs]",
        bound(target, output),
        "",
        "[data]",
        *(_line(key, value) for key, value in source.items() if value),
        "test = 0.25  # the share of rows held back for scoring",
        "",
        "[train]",
        *train,
    ]
    notes = [*doubts, *omitted, *_remarks(inputs, target, goal, blanks)]
    if table.assumed_western:
        notes.append(
            f"The file is not Unicode, and was read as Windows-1252. If letters look wrong, {STATE_ENCODING}."
        )
    return Starter("\n".join(lines) + "\n", tuple(notes))


def _settings(rows: int, width: int, goal: Kind) -> tuple[int, list[str]]:
    """The size of the hidden group and the lines of [train], for `width` numbers in each of `rows` rows."""
    size = min(32, max(4, len(goal.words), min(width + 4, rows // 10)))
    return size, [f"decay = {1.0 if rows >= 40 else 0.01}  # more gives a smoother fit; less, a closer one"]


def _target_column(table: Table, target: str | None) -> str:
    if not target:
        hint = _NAME_COLUMNS if _lacks_header(table) else f"the columns are {listed(table.names, 30)}"
        raise _refusal(table, "say which column to predict, with --target COLUMN", hint)
    found = table.find(target)
    if found is None and not suggest(target, table.names).endswith("?") and _lacks_header(table):
        message = f"there is no column {quoted(target)}: the first row looks like data, not a header"
        raise _refusal(table, message, _NAME_COLUMNS)
    table.require([target])
    if not len(table):
        raise _refusal(table, "there are no rows under the header", "")
    return found or target


def _goal(table: Table, target: str, classes: bool) -> tuple[Kind, list[str]]:
    """What the target holds, and a note if it may be something else: classes are often coded as 0, 1, 2."""
    goal = kind_of(table, target, MOST_CLASSES)
    if goal.name == "useless":
        raise _refusal(
            table, f"column {quoted(target)} cannot be the target: {goal.reason}", "choose another"
        )
    if goal.words or goal.name == "binary":
        return goal, []
    column = table.numbers([target])[0]
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    words = [np.format_float_positional(value, trim="-") for value in values]
    if classes and (len(words) > MOST_CLASSES or counts.max() == 1):
        message = f"column {quoted(target)} has {len(words):,} different numbers, too many for classes"
        raise _refusal(table, message, "leave out --classes")
    if classes:
        return Kind("categories", goal.empty, tuple(words), tuple(counts.tolist())), []
    if len(words) > _FEW_CODES or counts.max() == 1 or (values % 1).any():
        return goal, []
    held = f"The target {quoted(target)} holds only {', '.join(words)}"
    return goal, [f"{held}, and is predicted as a number. If these are classes, add --classes --force."]


def _lacks_header(table: Table) -> bool:
    """Whether the names are numbers, or words that come again beside or below them."""
    names = table.names
    if len(set(names)) < len(names) or any(all(map(readings, name.split())) for name in names):
        return True
    return any(name in table.words(name)[1] for name in names)


def _blanks(table: Table, columns: set[str], target: str) -> list[str]:
    """More words for an empty cell. One that is a class of the target must stay a class."""
    found = {name: blank_words(table, name) for name in columns}
    words = {word for blanks in found.values() for word in blanks}
    classes = set(map(fold, table.words(target)[1])) if words and not found[target] else set()
    return sorted(word for word in words if fold(word) not in classes)


def _inputs(table: Table, usable: set[str], target: str) -> tuple[dict[str, Kind], list[str]]:
    """The columns to learn from, and a note on each of the others."""
    kinds: dict[str, Kind] = {}
    for name in table.names:
        if name not in usable:
            kinds[name] = Kind("useless", reason="several columns have this name")
        elif name != target and is_named_as_identifier(name):
            kinds[name] = Kind("useless", reason="its name is that of an identifier")
        elif name != target:
            kinds[name] = kind_of(table, name, MOST_CATEGORIES)
    # 1, 2, 3, ... numbers the rows, unless there is nothing else to learn from.
    unused = (
        {"useless"}
        if {kind.name for kind in kinds.values()} <= {"useless", "counter"}
        else {"useless", "counter"}
    )
    notes = [
        f"Column {quoted(name)} is left out: {kind.reason or 'it numbers the rows, like an identifier'}."
        for name, kind in kinds.items()
        if kind.name in unused
    ]
    inputs = {name: kind for name, kind in kinds.items() if kind.name not in unused}
    if not inputs:
        raise _refusal(table, f"there is no column to predict {quoted(target)} from", " ".join(notes[:8]))
    return inputs, notes


def _node_names(columns: list[str]) -> dict[str, str]:
    """Each column's own name where a node may have it and it can be typed, else the nearest that is free."""
    reserved = {"inputs", _HIDDEN}
    taken = reserved | set(columns)
    names = {}
    for column in columns:
        name = re.sub(r"\[([^[]*)\]$", r"(\1)", " ".join(column.split()))
        while name.endswith("]") or (name in taken if name != column else name in reserved):
            name += "_"
        taken.add(name)
        names[column] = name
    return names


def _width(kind: Kind) -> int:
    return len(kind.words) if kind.name == "categories" else 1


def _input(kind: Kind) -> dict[str, Any]:
    return ({kind.name: kind.words} if kind.words else {}) | ({"missing": "mean"} if kind.empty else {})


def _filling(kind: Kind) -> str:
    fill = "commonest word" if kind.words else "mean"
    return f"  # the {fill} fills {_cells(kind.empty)}" if kind.empty else ""


def _output(goal: Kind) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The keys of the last node, the keys of its entry in [outputs], and what its value means."""
    if goal.name == "binary":
        return {"activation": "sigmoid"}, {}, "The probability of 1."
    if not goal.words:
        return {"activation": "linear"}, {}, "The prediction, in the units of the data."
    if len(goal.words) > 2:
        return {"activation": "softmax", "members": goal.words}, {}, "The probability of each class."
    # The class of interest is the one that says yes, or else the rarer one.
    positive = min(zip(goal.words, goal.counts, strict=True), key=lambda c: (fold(c[0]) not in _YES, c[1]))[0]
    return {"activation": "sigmoid"}, {"positive": [positive]}, f"The probability of {quoted(positive)}."


def _remarks(inputs: dict[str, Kind], target: str, goal: Kind, blanks: list[str]) -> list[str]:
    gappy = [name for name, kind in inputs.items() if kind.empty]
    remarks = [
        (blanks, f"Taken to mean an empty cell: {listed(blanks)}."),
        (gappy, f"Empty cells get the mean, or the commonest word, in {listed(gappy)}."),
        (goal.empty, f"The target {quoted(target)} has {_cells(goal.empty)}; such rows teach nothing."),
    ]
    return [remark for applies, remark in remarks if applies]


def _cells(count: int) -> str:
    return f"{count:,} empty cell{'s' * (count != 1)}"


def _line(key: str, value: Any) -> str:
    document = tomlrt.loads("")
    document[key] = plain(value)
    return tomlrt.dumps(document).rstrip("\n")


def _comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def _refusal(table: Table, message: str, hint: str) -> DataError:
    return DataError(Problem(message, hint, place=Place(table.origin)))
