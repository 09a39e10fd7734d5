"""A network as a spreadsheet: a named live formula for each node, and drop-downs for words."""

import io
import re
from collections import Counter
from math import floor, isnan, log10
from typing import Any

import numpy as np
import xlsxwriter

from netspec import infix
from netspec.data.encoding import Field
from netspec.data.targets import Target
from netspec.errors import NetspecError, Problem, quoted
from netspec.model import Model
from netspec.program import NUMERIC, Number, Program, Term, members, runnable
from netspec.spec.columns import Input

_MOST_ROWS = 1_048_576
_HUGE = "1E+300"
"""Stands for infinity, which a spreadsheet does not have."""
_CALLS = {
    **{name: f"{name.upper()}({{}})" for name in ("sqrt", "sin", "cos", "tanh")},
    "maximum": "MAX({}, {})",
    "minimum": "MIN({}, {})",
    "absolute": "ABS({})",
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
    "Words": ("Word", "Read as", "Of"),
}


def to_xlsx(model: Model) -> bytes:
    return _Workbook(model).content.getvalue()


class _Workbook:
    """Every formula is stored with its value for the first case, for viewers that do not calculate."""

    def __init__(self, model: Model) -> None:
        self.model, self.encoding, self.content = model, runnable(model), io.BytesIO()
        if model.graph.plan.size + 2 * model.graph.plan.inputs >= _MOST_ROWS:
            message = f"the network has more numbers than a sheet has rows ({_MOST_ROWS:,})"
            raise NetspecError(Problem(message, "export it as .onnx"))
        self.book = xlsxwriter.Workbook(self.content, {"in_memory": True})
        self.sheets = {name: self.book.add_worksheet(name) for name in _HEADINGS}
        self.rows, self.ties = Counter[str](), list(model.graph.slots.ties)
        self.names = infix.Identifiers(_LIKE_A_CELL.match)
        self.node_names = [self.names.new(name) for name in model.graph.names]
        self.headings = [
            self.book.add_format({"bold": True, "bottom": 1, "align": side, "indent": k // 2})
            for k, side in enumerate(("left", "right", "left"))
        ]
        entry = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#BBBBBB", "align": "right"}
        self.number_entry = self.book.add_format(entry)
        self.word_entry = self.book.add_format({**entry, "num_format": "@"})
        self.right = self.book.add_format({"align": "right"})
        for name, sheet in self.sheets.items():
            for column, width in enumerate((46 if name == "Numbers" else 30, 16, 30)):
                sheet.set_column(column, column, width)
            sheet.fit_to_pages(1, 0)
            if _HEADINGS[name]:
                self._heading(name, *_HEADINGS[name])
                sheet.freeze_panes(1, 0)

        self.case = np.zeros(model.graph.plan.inputs)
        title = self.book.add_format({"bold": True, "font_size": 14})
        self._text("Network", self._next_row("Network"), 0, model.spec.name or "Network", title)
        self._next_row("Network")
        self._heading("Network", "Input", "Value", "If empty")
        for field in self.encoding.fields:
            (self._word_input if field.words else self._number_inputs)(field)
        values = self._nodes()
        self._next_row("Network")
        self._heading("Network", "Output", "Value")
        for target in self.encoding.targets:
            self._output(target, values)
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

    def _words(self, owner: str, words: Any, numbers: Any) -> tuple[str, str]:
        """List words with their numbers, and give the range of each."""
        first = self.rows["Words"] + 1
        for word, number in zip(words, numbers, strict=True):
            row = self._next_row("Words")
            self._text("Words", row, 0, word)
            self.sheets["Words"].write_number(row, 1, number)
            self._text("Words", row, 2, owner)
        last = self.rows["Words"]
        return f"Words!$A${first}:$A${last}", f"Words!$B${first}:$B${last}"

    def _entry(self, label: str, if_empty: str) -> tuple[int, str]:
        row = self._next_row("Network")
        self._text("Network", row, 0, label)
        self._text("Network", row, 2, if_empty)
        return row, f"Network!$B${row + 1}"

    def _read(self, node: int, cell: str, is_good: str, formula: str, value: float) -> None:
        fill = float(self.encoding.fill[node])
        otherwise = "NA()" if isnan(fill) else f'IF({cell} = "", {fill!r}, NA())'
        self.case[node] = value
        reading = f"IF({is_good}, {formula}, {otherwise})"
        self._formula("Nodes", self.model.graph.names[node], reading, value, self.node_names[node])

    def _word_input(self, field: Field) -> None:
        fill = self.encoding.fill[list(field.features)]
        row, cell = self._entry(field.name, "" if np.isnan(fill).any() else field.word(fill))
        first = self.rows["Words"] + 1
        words, numbers = self._words(field.name, field.words, field.numbers or [1] * len(field.words))
        self._text("Network", row, 1, field.words[0], self.word_entry)
        self.sheets["Network"].data_validation(row, 1, row, 1, {"validate": "list", "source": f"={words}"})
        # MATCH would take * and ? in a word for wildcards.
        is_known = f"SUMPRODUCT(EXACT({words}, {cell}) * 1) = 1"
        for at, node in enumerate(field.features):
            level = f"SUMPRODUCT(EXACT({words}, {cell}) * {numbers})"
            formula = level if field.numbers else f"EXACT(Words!$A${first + at}, {cell}) * 1"
            self._read(node, cell, is_known, formula, field.numbers[0] if field.numbers else float(at == 0))

    def _number_inputs(self, field: Field) -> None:
        graph, switches = self.model.graph, self.model.graph.plan.mask
        entry = graph.entries[field.name].settings
        span = entry.range if isinstance(entry, Input) else None
        for node in field.features:
            fill, scaling = self.encoding.fill[node], self.encoding.inputs
            middle = round(float(scaling.center[node]), 2 - floor(log10(abs(scaling.spread[node]))))
            row, cell = self._entry(graph.names[node], "" if isnan(fill) else f"{fill:g}")
            value = 1.0 if node in switches else sum(span) / 2 if span else middle
            self.sheets["Network"].write_number(row, 1, value, self.number_entry)
            self._read(node, cell, f"ISNUMBER({cell})", cell, value)

    def _number(self, number: Number) -> infix.Code:
        graph, row = self.model.graph, self._next_row("Numbers")
        if number.kind in ("center", "spread"):
            label = f"{number.kind} of {quoted(graph.names[number.at])}"
        elif (tie := graph.slots.tie[number.at]) >= 0:
            label = f"tie {quoted(self.ties[tie])}"
        else:
            label = graph.describe(number.at).removeprefix("the ")
        self._text("Numbers", row, 0, label)
        self.sheets["Numbers"].write_number(row, 1, number.value, self.number_entry)
        return infix.Code(f"Numbers!$B${row + 1}")

    def _nodes(self) -> list[float]:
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
                self._formula("Nodes", label, text, results[term], name)
            else:
                name = self.names.new(f"{name[:50]}_{term.role}")
                self._formula("Steps", f"{label}, {term.role}", text, max(results[term], -float(_HUGE)), name)
            return infix.Code(name)

        leaves = {"number": self._number, "input": lambda node: infix.Code(self.node_names[node])}
        program.run(infix.language(_CALLS, _HUGE) | leaves, keep)
        return values

    def _output(self, target: Target, values: list[float]) -> None:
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
            self._formula("Network", label, self.node_names[node], values[node])
