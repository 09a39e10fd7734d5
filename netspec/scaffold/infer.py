"""A spec guessed from a table: one that trains as it is, and says what was guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlrt

from netspec.data.tables import Table, fold, read_table
from netspec.data.tables.decoding import STATE_ENCODING
from netspec.data.tables.notation import readings
from netspec.errors import listed, quoted, suggest
from netspec.scaffold.columns import HIDDEN, Columns, refusal, words_in
from netspec.scaffold.kinds import Kind
from netspec.spec.columns import with_own_category
from netspec.spec.names import dotted
from netspec.spec.overlay import entries
from netspec.spec.source import plain, relative
from netspec.spec.text import Document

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
    stated: Document | None = None,
) -> Starter:
    """A spec, to be saved in `folder`, that predicts the column `target` of `data` from its other columns.

    `stated` is what will be laid over it.
    """
    own = entries((stated or {}).get("data"))
    table = read_table(
        data,
        expect=[target] if target else [],
        columns=words_in(own.get("columns")) or columns,
        sheet=next(iter(words_in(own.get("sheet"))), sheet),
        encoding=next(iter(words_in(own.get("encoding"))), encoding),
        missing=words_in(own.get("missing")),
    )
    target = _target_column(table, target)
    guessed = Columns(table, target, stated or {}).guess(classes)
    goal, inputs, omitted = guessed.goal, guessed.inputs, guessed.omitted
    names = guessed.names
    size, train = _settings(len(table), sum(_width(kind) for kind in inputs.values()), goal)
    node, output, meaning = _output(goal)
    source = {
        "file": relative(data.parent.resolve() / data.name, folder.resolve()),
        "sheet": table.sheet if table.other_sheets else sheet,
        "encoding": encoding,
        "columns": columns,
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
        f"[nodes.{HIDDEN}]",
        *(_line(*entry) for entry in {"from": ["inputs"], "size": size, "activation": "tanh"}.items()),
        "",
        _comment(meaning),
        f"[{dotted(('nodes', names[target]))}]",
        *(_line(*entry) for entry in {"from": [HIDDEN], **node}.items()),
        "",
        "[outputs]",
        bound(target, output | _reading(goal)),
        "",
        "[data]",
        *(_line(key, value) for key, value in source.items() if value),
        *(f"{_line(key, column)}  {_comment(why)}" for key, (column, why) in guessed.roles.items()),
        *(_line(key, "") for key in ("group", "time") if own.get(key) is False),  # for the overlay to remove
        "test = 0.25  # the share of rows held back for scoring",
        "",
        "[train]",
        *train,
    ]
    roles = [
        f"Column {quoted(column)} is `{key}` in [data]: {why}."
        for key, (column, why) in guessed.roles.items()
    ]
    notes = [*guessed.notes, *roles, *omitted, *_remarks(guessed)]
    return Starter("\n".join(lines) + "\n", tuple(notes))


def _settings(rows: int, width: int, goal: Kind) -> tuple[int, list[str]]:
    """The size of the hidden group and the lines of [train], for `width` numbers in each of `rows` rows."""
    size = min(32, max(4, len(goal.words), min(width + 4, rows // 10)))
    return size, [f"decay = {1.0 if rows >= 40 else 0.01}  # more gives a smoother fit; less, a closer one"]


def _target_column(table: Table, target: str | None) -> str:
    if not target:
        hint = _NAME_COLUMNS if _lacks_header(table) else f"the columns are {listed(table.names, 30)}"
        raise refusal(table, "say which column to predict, with --target COLUMN", hint)
    found = table.find(target)
    if found is None and not suggest(target, table.names).endswith("?") and _lacks_header(table):
        message = f"there is no column {quoted(target)}: the first row looks like data, not a header"
        raise refusal(table, message, _NAME_COLUMNS)
    table.require([target])
    if not len(table):
        raise refusal(table, "there are no rows under the header", "")
    return found or target


def _lacks_header(table: Table) -> bool:
    """Whether the names are numbers, or words that come again beside or below them."""
    names = table.names
    if len(set(names)) < len(names) or any(all(map(readings, name.split())) for name in names):
        return True
    return any(name in table.words(name)[1] for name in names)


def _width(kind: Kind) -> int:
    return len(kind.words) + bool(kind.empty) if kind.name == "categories" else 1


def _reading(kind: Kind) -> dict[str, Any]:
    return {key: value for key, value in {"unit": kind.unit, "missing_codes": kind.blanks}.items() if value}


def _input(kind: Kind) -> dict[str, Any]:
    keys = ({kind.name: kind.words} if kind.words else {}) | _reading(kind)
    if not kind.empty:
        return keys
    if kind.name != "categories":
        return keys | {"missing": "mean"}
    return keys | with_own_category(list(kind.words))


def _filling(kind: Kind) -> str:
    if kind.empty and kind.name == "categories":
        return f"  # a category of its own for {_cells(kind.empty)}"
    return f"  # the mean fills {_cells(kind.empty)}" if kind.empty else ""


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


def _remarks(guessed: Columns) -> list[str]:
    table, target, goal = guessed.table, guessed.target, guessed.goal
    kinds = {**guessed.inputs, target: goal}
    blanks = sorted({word for kind in kinds.values() for word in kind.blanks})
    with_units = [f"{name} ({kind.unit})" for name, kind in kinds.items() if kind.unit]
    gaps = [name for name, kind in guessed.inputs.items() if kind.empty and kind.name != "categories"]
    own = [name for name, kind in guessed.inputs.items() if kind.empty and kind.name == "categories"]
    remarks = [
        (
            table.other_sheets,
            f"Read sheet {quoted(table.sheet)}; --sheet names another: {listed(table.other_sheets)}.",
        ),
        (
            table.assumed_western,
            f"The file was read as Windows-1252. If letters look wrong, {STATE_ENCODING}.",
        ),
        (with_units, f"Read as numbers with a unit: {listed(with_units)}."),
        (blanks, f"Taken to mean an empty cell among numbers: {listed(blanks)}."),
        (gaps, f"Empty cells get the mean in {listed(gaps)}."),
        (own, f'Empty cells, and words for them such as "NA", are a category of their own in {listed(own)}.'),
        (goal.empty, f"The target {quoted(target)} has {_cells(goal.empty)}; such rows teach nothing."),
    ]
    return [remark for applies, remark in remarks if applies]


def _cells(count: int) -> str:
    return f"{count:,} empty cell{'s' * (count != 1)}"


def _line(key: str, value: Any) -> str:
    if value == {}:  # most inputs of a wide table
        return f"{dotted((key,))} = {{}}"
    document = tomlrt.loads("")
    document[key] = plain(value)
    return tomlrt.dumps(document).rstrip("\n")


def _comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)
