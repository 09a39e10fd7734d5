"""A network as a spreadsheet: a named live formula for each node, and drop-downs for words."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from math import floor, isfinite, isnan, log10, ulp
from typing import Any, NamedTuple

import numpy as np
import xlsxwriter

from netspec.codegen import infix
from netspec.codegen.empty_cells import missing_codes
from netspec.codegen.program import NUMERIC, Number, Program, members, refuse_loops, runnable, written
from netspec.codegen.terms import Term
from netspec.data.encoding import Field
from netspec.data.tables.notation import readings
from netspec.data.tables.spelling import MARKERS
from netspec.data.targets import Target
from netspec.errors import NetspecError, Problem, quoted
from netspec.formats import cell_formulas
from netspec.formats.controls import typical
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER

_MOST_ROWS = 1_048_576
_HUGE = "1E+300"
"""Stands for infinity, which a spreadsheet does not have."""
_CALLS = {
    **{name: f"{name.upper()}({{}})" for name in ("sqrt", "sin", "cos", "tanh")},
    "arctan": "ATAN({})",
    "maximum": "MAX({}, {})",
    "minimum": "MIN({}, {})",
    "absolute": "ABS({})",
    "isnan": "ISTEXT({})",
    "where": "IF({}, {}, {})",
    "power": "POWER({}, {})",
    "square": "POWER({}, 2)",
    "log1p": "LN(1 + ({}))",
    # An overflow would spoil a saturated sigmoid, and the logarithm of 0 an average of masked classes.
    "exp": "EXP(MIN({}, 709.78))",
    "log": f"IF({{0}} = 0, -{_HUGE}, LN({{0}}))",
}
_LIKE_A_CELL = re.compile(r"[a-z]{1,3}\d+$|(r\d*)?(c\d*)?$|[rc]\d|true$|false$|print_", re.I)
_HEADINGS = {
    "Network": (),
    "Nodes": ("Node", "Value", "Name in formulas"),
    "Steps": ("Step", "Value", "Name in formulas"),
    "Numbers": ("Number", "Value"),
    "Words": ("Word", "Read as", "Of", "As a number"),
}


class _Entry(NamedTuple):
    """A cell to type in, and the steps that read it."""

    row: int
    cell: str
    number: str
    is_empty: str


def to_xlsx(model: Model) -> bytes:
    refuse_loops(model, "a workbook")
    return _Workbook(model).content.getvalue()


def _runs(rows: list[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of consecutive rows."""
    ordered = np.sort(rows)
    return [(run[0], run[-1]) for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)]


class _Workbook:
    """Every formula is stored with its value for the first case, for viewers that do not calculate."""

    def __init__(self, model: Model) -> None:
        self.model, self.encoding, self.content = model, runnable(model), io.BytesIO()
        if model.graph.plan.size + 4 * model.graph.plan.inputs >= _MOST_ROWS:
            message = f"the network has more numbers than a sheet has rows ({_MOST_ROWS:,})"
            raise NetspecError(Problem(message, "export it as .onnx"))
        self.book = xlsxwriter.Workbook(self.content, {"in_memory": True})
        self.sheets = {name: self.book.add_worksheet(name) for name in _HEADINGS}
        self.rows, self.ties = Counter[str](), list(model.graph.declarations.ties)
        self.names = infix.Identifiers(_LIKE_A_CELL.match)
        self.node_names = {
            node: self.names.new(model.graph.names[node])
            for node in sorted(model.graph.declared_order.tolist())
        }
        self.node_rows: dict[int, int] = {}
        self.headings = [
            self.book.add_format({"bold": True, "bottom": 1, "align": side, "indent": k // 2})
            for k, side in enumerate(("left", "right", "left", "left"))
        ]
        entry = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#BBBBBB", "align": "right"}
        self.number_entry = self.book.add_format(entry)
        self.word_entry = self.book.add_format({**entry, "num_format": "@"})
        self.right = self.book.add_format({"align": "right"})
        for name, sheet in self.sheets.items():
            for column, width in enumerate((46 if name == "Numbers" else 30, 16, 30, 16)):
                sheet.set_column(column, column, width)
            sheet.fit_to_pages(1, 0)
            if _HEADINGS[name]:
                self._heading(name, *_HEADINGS[name])
                sheet.freeze_panes(1, 0)

        self.case = np.zeros(model.graph.plan.inputs)
        self.center, self.spread = typical(model)
        self.markers, _ = self._words("an empty cell", sorted(MARKERS), [None] * len(MARKERS))
        self.codes: dict[tuple[str, ...], tuple[str, str]] = {}
        title = self.book.add_format({"bold": True, "font_size": 14})
        self._text("Network", self._next_row("Network"), 0, model.spec.name or "Network", title)
        self._next_row("Network")
        self._heading("Network", "Input", "Value", "If empty", "Unit")
        for field in self.encoding.fields:
            (self._word_input if field.words else self._number_inputs)(field)
        values = self._nodes()
        self._next_row("Network")
        self._heading("Network", "Output", "Value")
        # As in `predict`, a case has all of its outputs or none.
        needed = [*range(model.graph.plan.inputs), *self.encoding.scored]
        counts = " + ".join(
            f"COUNT(Nodes!$B${a}:$B${b})" for a, b in _runs([self.node_rows[n] for n in needed])
        )
        for node in np.flatnonzero(self.encoding.fill == EMPTY_NUMBER).tolist():
            counts += f" + ISTEXT({self.node_names[node]})"
        has_answer = self._step("the case has an answer", f"({counts} = {len(needed)}) * 1", 1)
        for target in self.encoding.targets:
            self._output(target, values, has_answer)
        self.book.close()

    def _next_row(self, sheet: str) -> int:
        self.rows[sheet] += 1
        return self.rows[sheet] - 1

    def _text(self, sheet: str, row: int, column: int, text: str, style: Any = None) -> None:
        if text.startswith("<r>"):  # XlsxWriter would take it for markup
            parts = [text[:1], text[1:2], text[2:], *filter(None, [style])]
            self.sheets[sheet].write_rich_string(row, column, *parts)
        else:
            self.sheets[sheet].write_string(row, column, text, style)

    def _heading(self, sheet: str, *words: str) -> None:
        row = self._next_row(sheet)
        for column, word in enumerate(words):
            self._text(sheet, row, column, word, self.headings[column])

    def _formula(self, sheet: str, label: str, formula: str, value: Any, name: str | None = None) -> int:
        row = self._next_row(sheet)
        self._text(sheet, row, 0, label)
        stored = value if isinstance(value, str) else float(value) if np.isfinite(value) else "#NUM!"
        self.sheets[sheet].write_formula(row, 1, f"={formula}", self.right, stored)
        if name:
            self._text(sheet, row, 2, name)
            self.book.define_name(name, f"={sheet}!$B${row + 1}")
        return row

    def _words(self, owner: str, words: Sequence[str], numbers: Sequence[float | None]) -> tuple[str, str]:
        """List words with their numbers, and give the range of each."""
        first = self.rows["Words"] + 1
        for word, number in zip(words, numbers, strict=True):
            row = self._next_row("Words")
            self._text("Words", row, 0, word)
            self._text("Words", row, 2, owner)
            for column, value in ((1, number), (3, readings(word).get("."))):
                if value is not None and isfinite(value):
                    self.sheets["Words"].write_number(row, column, value)
        last = self.rows["Words"]
        return f"Words!$A${first}:$A${last}", f"Words!$D${first}:$D${last}"

    def _step(self, label: str, formula: str, value: Any) -> str:
        return f"Steps!$B${self._formula('Steps', label, formula, value) + 1}"

    def _entry(self, field: Field, label: str, if_empty: str, value: str | float) -> _Entry:
        row = self._next_row("Network")
        cell, unit = f"Network!$B${row + 1}", field.unit and f"Network!$D${row + 1}"
        for column, text in ((0, label), (2, if_empty), (3, field.unit or "")):
            self._text("Network", row, column, text)
        if isinstance(value, str):
            self._text("Network", row, 1, value, self.word_entry)
        else:
            # In any other format, a spreadsheet turns a typed 13.5% into 0.135.
            style = self.word_entry if "%" in (field.unit or "") else self.number_entry
            self.sheets["Network"].write_number(row, 1, value, style)
        stored = readings(value).get(".", "") if isinstance(value, str) else value
        number = self._step(f"{label}, as a number", cell_formulas.number(cell, unit), stored)
        words = tuple(missing_codes(self.model, field).words)
        if words and words not in self.codes:
            self.codes[words] = self._words("a missing code", words, [None] * len(words))
        is_empty = cell_formulas.is_empty(cell, number, self.markers, self.codes.get(words))
        return _Entry(row, cell, number, self._step(f"{label}, is empty", f"{is_empty} * 1", 0))

    def _fill(self, node: int) -> str:
        fill = float(self.encoding.fill[node])
        return "NA()" if isnan(fill) else '"empty"' if fill == EMPTY_NUMBER else repr(fill)

    def _read(self, node: int, formula: str, value: float) -> None:
        self.case[node] = value
        self._node(node, formula, value)

    def _node(self, node: int, formula: str, value: float) -> None:
        row = self._formula("Nodes", self.model.graph.names[node], formula, value, self.node_names[node])
        self.node_rows[node] = row + 1
        if text := written(self.model, node):
            self._text("Nodes", 0, 3, "As written", self.headings[3])
            self._text("Nodes", row, 3, text)

    def _word_input(self, field: Field) -> None:
        fill = self.encoding.fill[list(field.features)]
        entry = self._entry(
            field, field.name, "" if np.isnan(fill).any() else field.word(fill), field.words[0]
        )
        first = self.rows["Words"] + 1
        words, numbers = self._words(field.name, field.words, field.numbers or [1] * len(field.words))
        rule = {"validate": "list", "source": f"={words}"}
        self.sheets["Network"].data_validation(entry.row, 1, entry.row, 1, rule)
        position = f"IFERROR({cell_formulas.position(entry.cell, entry.number, words, numbers)}, 0)"
        row = self._step(f"{field.name}, row in Words", position, first)
        for at, node in enumerate(field.features):
            known = f"INDEX(Words!$B:$B, {row})" if field.numbers else f"({row} = {first + at}) * 1"
            formula = f"IF({row} > 0, {known}, IF({entry.is_empty}, {self._fill(node)}, NA()))"
            self._read(node, formula, field.numbers[0] if field.numbers else float(at == 0))

    def _number_inputs(self, field: Field) -> None:
        graph, codes = self.model.graph, missing_codes(self.model, field).numbers
        for node in field.features:
            fill, spread = self.encoding.fill[node], float(self.spread[node])
            value = round(float(self.center[node]), 2 - floor(log10(spread)))
            value = 1.0 if node in graph.plan.mask else value
            while value in codes:
                value += max(spread, ulp(value))
            if_empty = "" if isnan(fill) else "stays empty" if fill == EMPTY_NUMBER else f"{fill:g}"
            entry = self._entry(field, graph.names[node], if_empty, value)
            known = f"IF(ISNUMBER({entry.number}), {entry.number}, NA())"
            self._read(node, f"IF({entry.is_empty}, {self._fill(node)}, {known})", value)

    def _number(self, number: Number) -> infix.Code:
        graph, row = self.model.graph, self._next_row("Numbers")
        if number.label:
            label = number.label.words
        elif number.kind in ("center", "spread"):
            label = f"{number.kind} of {quoted(graph.names[number.at])}"
        elif (tie := graph.declarations.tie[number.at]) >= 0:
            label = f"tie {quoted(self.ties[tie])}"
        else:
            label = graph.describe(number.at).removeprefix("the ")
        self._text("Numbers", row, 0, label)
        self.sheets["Numbers"].write_number(row, 1, number.value, self.number_entry)
        cell = f"Numbers!$B${row + 1}"
        if number.label is None or number.kind != "parameter":
            return infix.Code(cell)
        name = self.names.new(number.label.name)
        self.book.define_name(name, f"={cell}")
        self._text("Numbers", 0, 2, "Name in formulas", self.headings[2])
        self._text("Numbers", row, 2, name)
        return infix.Code(name)

    def _nodes(self) -> dict[int, float]:
        program, graph = Program(self.model, self.encoding), self.model.graph
        results: dict[Term, float] = {}
        numeric = NUMERIC | {"number": lambda number: number.value, "input": self.case.item}
        with np.errstate(all="ignore"):
            values = program.run(numeric, results.setdefault)

        def keep(term: Term, formula: infix.Code) -> infix.Code:
            text, label, name = formula.text, graph.names[term.node], self.node_names[term.node]
            if term.role == "shift":  # with no member offered there is no answer
                text = f"IF({text} < -{_HUGE} / 2, NA(), {text})"
            if term is program.shown[term.node]:
                self._node(term.node, text, results[term])
            else:
                name = self.names.new(f"{name[:50]}_{term.role}")
                self._formula("Steps", f"{label}, {term.role}", text, max(results[term], -float(_HUGE)), name)
            return infix.Code(name)

        leaves = {"number": self._number, "input": lambda node: infix.Code(self.node_names[node])}
        program.run(infix.primitives(_CALLS, _HUGE) | leaves, keep)
        return values

    def _output(self, target: Target, values: dict[int, float], has_answer: str) -> None:
        nodes, classes = members(self.encoding, target)
        if classes:
            words, _ = self._words(target.name, classes, range(1, len(classes) + 1))
            first = self.rows["Network"] + 2
            shares = f"B{first}:B{first + len(nodes) - 1}"
            chosen = classes[int(np.argmax([values[node] for node in nodes]))]
            self._formula(
                "Network", target.name, f"INDEX({words}, MATCH(MAX({shares}), {shares}, 0))", chosen
            )
        for node in nodes:
            label = self.model.graph.names[node] if classes else target.name
            self._formula("Network", label, f"IF({has_answer}, {self.node_names[node]}, NA())", values[node])
