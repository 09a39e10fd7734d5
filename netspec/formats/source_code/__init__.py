"""A network as a Python or JavaScript module that needs no library."""

import json
import re
from collections.abc import Callable, Iterator
from math import isnan
from string import Template
from typing import Any, NamedTuple

from netspec.codegen import infix
from netspec.codegen.empty_cells import missing_codes
from netspec.codegen.program import Number, Program, members, runnable, written
from netspec.codegen.terms import Term
from netspec.data.encoding import Encoding
from netspec.data.tables.notation import NUMBER_FORMS
from netspec.data.tables.spelling import MARKERS
from netspec.data.tables.units import UNIT_FIRST, UNIT_LAST
from netspec.engine import rounding
from netspec.formats.source_code import javascript, python
from netspec.model.model import Model
from netspec.spec.columns import EMPTY_NUMBER


class _Dialect(NamedTuple):
    template: str
    calls: dict[str, str]
    infinity: str
    null: str
    indent: str
    declare: str
    """What begins the statement that names a number."""
    comment: str
    """What ends a statement and begins a comment."""
    escape: Callable[[str], str]
    """Gives a character in quotes, as an escape."""
    repeat: str
    """The statements that repeat the steps of a network with loops."""
    settle: str
    """The function that they call."""


_PYTHON = _Dialect(
    python.TEMPLATE, python.CALLS, "math.inf", "None", "    ", "", "  #", ascii, python.REPEAT, python.SETTLE
)
_JAVASCRIPT = _Dialect(
    javascript.TEMPLATE,
    javascript.CALLS,
    "Infinity",
    "null",
    "  ",
    "const ",
    ";  //",
    json.dumps,
    javascript.REPEAT,
    javascript.SETTLE,
)

_PATTERNS = {
    **{mark: f"^{form.pattern}$".replace(r"\d", "[0-9]") for mark, form in NUMBER_FORMS.items()},
    "unit first": f"^{UNIT_FIRST.pattern}$",
    "unit last": f"^{UNIT_LAST.pattern}$",
}
"""A number with each decimal mark, and one with a unit, in the syntax that both languages share."""


def to_python(model: Model) -> str:
    return _module(model, _PYTHON)


def to_javascript(model: Model) -> str:
    """An ES module. No text of the user's makes a tag, so it may stand inside a script element."""
    return _module(model, _JAVASCRIPT)


def _module(model: Model, dialect: _Dialect) -> str:
    encoding, graph = runnable(model), model.graph
    steps: list[str] = []
    temporaries, repeated, places = 0, 0, dict[Term, str]()
    program, identifiers = Program(model, encoding), infix.Identifiers(lambda name: False)
    position = {node: at for at, node in enumerate(program.shown)}
    primitives = infix.primitives(dialect.calls, dialect.infinity) | {
        "input": lambda n: infix.Code(f"x[{n}]")
    }

    def number(number: Number) -> infix.Code:
        value: infix.Code = primitives["constant"](number.value)
        if number.label is None or number.kind != "parameter":
            return value
        name, what = identifiers.new(f"p {number.label.name}"), _literal(number.label.name, dialect)
        steps.append(f"{dialect.indent}{dialect.declare}{name} = {value.text}{dialect.comment} {what}")
        return infix.Code(name)

    def keep(term: Term, formula: infix.Code) -> infix.Code:
        nonlocal temporaries, repeated
        place, what = f"y[{position[term.node]}]", _literal(graph.names[term.node], dialect)
        if term is not program.shown[term.node]:
            place, what, temporaries = f"t[{temporaries}]", f"{what}, {term.role}", temporaries + 1
        elif text := written(model, term.node):
            what += f": {_comment(text, dialect)}"
        steps.append(f"{dialect.indent}{place} = {formula.text}{dialect.comment} {what}")
        places[term], repeated = place, len(steps) if term.role == "start" else repeated
        return infix.Code(place)

    program.run(primitives | {"number": number, "state": lambda k: infix.Code(f"before[{k}]")}, keep)
    settle = ""
    if loops := graph.plan.loops:
        starts, feeds = (
            ", ".join(map(places.__getitem__, terms)) for terms in (program.starts, program.feeds)
        )
        step = "\n".join(dialect.indent + line for line in steps[repeated:])
        steps[repeated:] = [Template(dialect.repeat).substitute(step=step, starts=starts, feeds=feeds)]
        settle = Template(dialect.settle).substitute(
            state=_literal([graph.names[node] for node in loops.feeds], dialect),
            steps=loops.steps,
            tolerance=repr(loops.tolerance),
            rounding=repr(rounding(float)),
        )
    tables = {
        "inputs": _inputs(model, encoding),
        "outputs": _outputs(encoding, position),
        "nodes": [graph.names[node] for node in position],
    }
    return Template(dialect.template).substitute(
        {key: _table(rows, dialect) for key, rows in tables.items()},
        name=_literal(model.spec.name or "", dialect),
        empty=_literal(sorted({"", *MARKERS}), dialect),
        targets=_literal([target.column for target in encoding.targets], dialect),
        patterns=_literal(_PATTERNS, dialect),
        features=graph.plan.inputs,
        others=len(position) - graph.plan.inputs,
        temporaries=temporaries,
        steps="\n".join(steps),
        settle=settle,
    )


def _inputs(model: Model, encoding: Encoding) -> Iterator[dict[str, Any]]:
    """One entry for each column. `fill` is what an empty cell is read as."""
    for field in encoding.fields:
        codes = missing_codes(model, field)
        groups = [list(field.features)] if field.words else [[feature] for feature in field.features]
        for column, nodes in zip(field.columns, groups, strict=True):
            fill = encoding.fill[nodes].tolist()
            is_own = fill[0] == EMPTY_NUMBER
            yield {
                "name": field.name if field.words else model.graph.names[nodes[0]],
                "column": column,
                "nodes": nodes,
                "words": list(field.words),
                "codes": list(field.numbers),
                "unit": field.unit,
                "missing": "own" if is_own else field.missing,
                "missing_words": codes.words,
                "missing_numbers": codes.numbers,
                "fill": None if is_own or isnan(fill[0]) else fill,
            }


def _outputs(encoding: Encoding, position: dict[int, int]) -> Iterator[dict[str, Any]]:
    for target in encoding.targets:
        nodes, classes = members(encoding, target)
        yield {"name": target.name, "nodes": [position[node] for node in nodes], "classes": classes}


def _comment(text: str, dialect: _Dialect) -> str:
    """A `<` that could begin a tag gets a space after it."""
    return re.sub("<(?![ =])", "< ", infix.escaped(text, dialect.escape))


def _table(rows: Any, dialect: _Dialect) -> str:
    return "".join(["[\n", *(f"{dialect.indent}{_literal(row, dialect)},\n" for row in rows), "]"])


def _literal(value: Any, dialect: _Dialect) -> str:
    """Text keeps only printable characters, so it can end neither a comment nor a script element."""
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": {_literal(item, dialect)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_literal(item, dialect) for item in value) + "]"
    if not isinstance(value, str):
        return dialect.null if value is None else repr(value)
    text = json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")
    return infix.escaped(text, dialect.escape)
