"""A spec guessed from a table: one that trains as it is, and says what was guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netspec.data.tables import Table, read_table
from netspec.data.tables.decoding import STATE_ENCODING
from netspec.data.tables.joining import joined
from netspec.data.tables.notation import readings
from netspec.errors import count, listed, quoted, suggest
from netspec.scaffold.column_keys import input_keys, notation_keys, output_keys
from netspec.scaffold.columns import Columns, refusal, words_in
from netspec.scaffold.first_model import FirstModel, Section, has_scales
from netspec.scaffold.kinds import Kind
from netspec.scaffold.selection import MOST_FEATURES
from netspec.scaffold.toml_lines import toml_comment, toml_line
from netspec.spec.names import dotted
from netspec.spec.overlay import entries
from netspec.spec.source import relative
from netspec.spec.text import Document

_NAME_COLUMNS = "name the columns in their order, with --columns a,b,c"
_MULTIPLIED = "The prediction, in the units of the data. Under exp, the effects multiply."


@dataclass(frozen=True)
class Starter:
    """The spec, and what its user should know: the columns left out, and the like."""

    text: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Outline:
    """What a table says of a spec: all but the model between its inputs and its output."""

    table: Table
    head: list[str]
    inputs: list[str]
    name: str
    """Of the output's node."""
    node: Document
    meaning: str
    output: Document
    data: list[str]
    notes: tuple[str, ...]

    @property
    def text(self) -> str:
        """With a weight from each input."""
        return self.with_model(FirstModel({self.name: self.node}))

    def with_model(self, first: FirstModel) -> str:
        sections = list(first.sections())
        meaning = _MULTIPLIED if first.is_poisson else self.meaning
        sections.append(Section(("nodes", self.name), first.output_node(self.name), meaning))
        blocks = [
            self.head,
            *(_section(section) for section in sections if section.key[0] != "nodes"),
            self.inputs,
            *(_section(section) for section in sections if section.key[0] == "nodes"),
            [
                "[outputs]",
                toml_line(self.name, self.output | ({"loss": "poisson"} if first.is_poisson else {})),
            ],
            self.data,
            ["[train]", 'decay = "auto"  # the training rows choose how smooth each effect is'],
            *(_section(stage, "[[{}]]") for stage in first.stages()),
        ]
        return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def starter_spec(
    data: Path,
    target: str | None,
    *,
    folder: Path,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    classes: bool = False,
    join: Path | None = None,
    stated: Document | None = None,
) -> Outline:
    """A spec, to be saved in `folder`, that predicts the column `target` of `data` from its other columns.

    `join` is a second table, whose rows are matched by name. `stated` is what will be laid over the spec.
    """
    own = entries((stated or {}).get("data"))
    expect = [target] if target else []
    reading: dict[str, Any] = {
        "encoding": next(iter(words_in(own.get("encoding"))), encoding),
        "missing": words_in(own.get("missing")),
        "row_names": bool(join),
    }
    table = read_table(
        data,
        expect=expect,
        columns=words_in(own.get("columns")) or columns,
        sheet=next(iter(words_in(own.get("sheet"))), sheet),
        **reading,
    )
    if join:
        other, by = read_table(join, expect=expect, **reading), next(iter(words_in(own.get("join_by"))), None)
        table = joined(table, other, by, targets=expect)
    target = target_column(table, target)
    guessed = Columns(table, target, stated or {}).guess(classes)
    target_kind, inputs, omitted = guessed.target_kind, guessed.inputs, guessed.omitted
    names = guessed.names
    gaps = "own" if len(inputs) <= MOST_FEATURES and not has_scales(stated or {}) else "mean"
    node, output, meaning = output_keys(target_kind)
    asked = entries(entries((stated or {}).get("outputs")).get(names[target]))
    if node["activation"] == "linear" and (asked.get("exposure") or asked.get("loss") == "poisson"):
        node, output, meaning = {"activation": "exp"}, {"loss": "poisson"}, _MULTIPLIED
    source = {
        "file": relative(data.parent.resolve() / data.name, folder.resolve()),
        "join": join and relative(join.parent.resolve() / join.name, folder.resolve()),
        "sheet": table.sheet if table.other_sheets else sheet,
        "encoding": encoding,
        "columns": columns,
    }

    def bound(column: str, keys: Document) -> Document:
        return keys if names[column] == column else {"column": column, **keys}

    origin = f"A starting point, guessed from {len(table):,} rows of {quoted(data.name)}. Change anything."
    head = [toml_comment(origin), "format = 1", toml_line("name", f"{target} from {data.stem}")]
    input_lines = [
        "[inputs]",
        "# {} is a number, `levels` are words in order, and `categories` are words with no order.",
        *(
            toml_line(names[c], bound(c, input_keys(kind, gaps) | notation_keys(kind))) + _filling(kind, gaps)
            for c, kind in inputs.items()
        ),
        *(toml_comment(note) for note in omitted),
    ]
    data_lines = [
        "[data]",
        *(toml_line(key, value) for key, value in source.items() if value),
        *(f"{toml_line(key, column)}  {toml_comment(why)}" for key, (column, why) in guessed.roles.items()),
        # The overlay can only remove a key that is there.
        *(toml_line(key, "") for key in ("group", "time") if own.get(key) is False),
        "test = 0.25  # the share of rows held back for scoring",
    ]
    roles = [
        f"Column {quoted(column)} is `{key}` in [data]: {why}."
        for key, (column, why) in guessed.roles.items()
    ]
    unjoined = (f"{each.place}: {each.message}." for each in table.warnings if each.kind == "not joined")
    notes = (*unjoined, *guessed.notes, *roles, *omitted, *_remarks(guessed, gaps))
    output = bound(target, output | notation_keys(target_kind))
    return Outline(table, head, input_lines, names[target], node, meaning, output, data_lines, notes)


def target_column(table: Table, target: str | None) -> str:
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


def _filling(kind: Kind, gaps: str) -> str:
    if kind.empty and kind.name == "categories":
        return f"  # a category of its own for {count(kind.empty, 'empty cell')}"
    if kind.empty and gaps == "own" and not kind.words:
        return f"  # an effect of their own for {count(kind.empty, 'empty cell')}"
    return f"  # the mean fills {count(kind.empty, 'empty cell')}" if kind.empty else ""


def _remarks(guessed: Columns, filling: str) -> list[str]:
    table, target, target_kind = guessed.table, guessed.target, guessed.target_kind
    kinds = {**guessed.inputs, target: target_kind}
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
        (
            gaps,
            f"Empty cells get {'the mean' if filling == 'mean' else 'an effect of their own'} in {listed(gaps)}.",
        ),
        (own, f'Empty cells, and words for them such as "NA", are a category of their own in {listed(own)}.'),
        (
            target_kind.empty,
            f"The target {quoted(target)} has {count(target_kind.empty, 'empty cell')}; such rows teach nothing.",
        ),
    ]
    return [remark for applies, remark in remarks if applies]


def _section(section: Section, header: str = "[{}]") -> list[str]:
    """Each source that a table in `from` names has a line of its own."""
    lines = [
        *([toml_comment(section.comment)] if section.comment else []),
        header.format(dotted(section.key)),
    ]
    for key, value in section.entries.items():
        if isinstance(value, dict):
            lines += [f"{key}.{toml_line(*entry)}" for entry in value.items()]
        else:
            lines.append(toml_line(key, value))
    return lines
