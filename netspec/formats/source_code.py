"""A network as a Python or JavaScript module that needs no library."""

import json
from collections.abc import Iterator
from math import isnan
from string import Template
from typing import Any, NamedTuple

from netspec import infix
from netspec.data.encoding import Encoding
from netspec.data.tables.spelling import MARKERS
from netspec.model import Model
from netspec.program import Program, Term, members, runnable


class _Dialect(NamedTuple):
    template: str
    calls: dict[str, str]
    infinity: str
    statement: str
    null: str


_PYTHON = '''\
"""A network exported by netspec. It needs only the standard library.

predict(case) gives the outputs, and values(case) every node's value. A case is a dict from each input's
column, or its name, to a number or a word. Both give None for a case that the network drops.
"""

import math

NAME = $name
INPUTS = $inputs
OUTPUTS = $outputs
NODES = $nodes
EMPTY = $empty


def predict(case):
    x = _read(case)
    if x is None:
        return None
    y, answer = _run(x), {}
    for output in OUTPUTS:
        numbers = [y[node] for node in output["nodes"]]
        if not all(map(math.isfinite, numbers)):
            raise ValueError(f"output {output['name']!r} has no finite value for this case")
        classes = output["classes"]
        answer[output["name"]] = classes[numbers.index(max(numbers))] if classes else numbers[0]
        answer.update((f"{output['name']}[{word}]", p) for word, p in zip(classes, numbers))
    return answer


def values(case):
    x = _read(case)
    return None if x is None else dict(zip(NODES, _run(x)))


def _read(case):
    x = [0.0] * $features
    for field in INPUTS:
        cell = case.get(field["column"], case.get(field["name"]))
        numbers = _numbers(field, "" if cell is None else str(cell).strip())
        if numbers is None:
            return None
        for node, number in zip(field["nodes"], numbers):
            x[node] = number
    return x


def _numbers(field, text):
    words, number = field["words"], _number(text)
    matches = [k for k, word in enumerate(words) if word == text] or [
        k for k, word in enumerate(words) if word.strip().lower() == text.lower() or _number(word) == number
    ]
    if len(matches) == 1:
        at = matches[0]
        return field["codes"][at : at + 1] or [float(k == at) for k in range(len(words))]
    if text in EMPTY:
        if field["missing"] == "error":
            raise ValueError(f"no value is given for {field['column']!r}")
        return field["fill"]
    if words or not math.isfinite(number):
        raise ValueError(f"{field['column']!r} is {text!r}, but must be {words or 'a number'}")
    return [number]


def _number(text):
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return math.nan


# Where math would raise, these give infinity or NaN, as netspec does.
def exp(x):
    return math.inf if x > 709.782712893384 else math.exp(x)


def log(x):
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


def divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def square(x):
    return x * x


def maximum(a, b):
    return a if a >= b or a != a else b


def minimum(a, b):
    return a if a <= b or a != a else b


def _run(x):
    t, y = [0.0] * $temporaries, x + [0.0] * $others
$steps
    return y
'''

_JAVASCRIPT = """\
// A network exported by netspec. It needs no library.
//
// predict(row) gives the outputs, and values(row) every node's value. A row is an object from each input's
// column, or its name, to a number or a word. Both give null for a row that the network drops.

export const NAME = $name;
export const INPUTS = $inputs;
export const OUTPUTS = $outputs;
export const NODES = $nodes;
const EMPTY = $empty;

export function predict(row) {
  const x = read(row);
  if (x === null) return null;
  const y = run(x);
  return Object.fromEntries(OUTPUTS.flatMap(({ name, nodes, classes }) => {
    const numbers = nodes.map((node) => y[node]);
    if (!numbers.every(Number.isFinite)) throw new RangeError(`output "$${name}" has no finite value for this row`);
    const best = numbers.indexOf(numbers.reduce((a, b) => Math.max(a, b)));
    const shares = classes.map((word, k) => [`$${name}[$${word}]`, numbers[k]]);
    return [[name, classes.length ? classes[best] : numbers[0]], ...shares];
  }));
}

export function values(row) {
  const x = read(row);
  return x === null ? null : Object.fromEntries(run(x).map((value, node) => [NODES[node], value]));
}

function read(row) {
  const x = Array($features).fill(0);
  for (const field of INPUTS) {
    const key = [field.column, field.name].find((name) => Object.hasOwn(row, name));
    const found = numbersOf(field, String((key === undefined ? null : row[key]) ?? "").trim());
    if (found === null) return null;
    field.nodes.forEach((node, k) => { x[node] = found[k]; });
  }
  return x;
}

function numbersOf({ column, words, codes, missing, fill }, text) {
  const number = numberOf(text);
  const alike = words.filter((word) =>
    word.trim().toLowerCase() === text.toLowerCase() || numberOf(word) === number);
  const at = words.indexOf(alike.length === 1 ? alike[0] : text);
  if (at >= 0) return codes.length ? [codes[at]] : words.map((_, k) => Number(k === at));
  if (EMPTY.includes(text)) {
    if (missing === "error") throw new RangeError(`no value is given for "$${column}"`);
    return fill;
  }
  if (words.length || !Number.isFinite(number)) {
    const wanted = words.length ? JSON.stringify(words) : "a number";
    throw new RangeError(`"$${column}" is "$${text}", but must be $${wanted}`);
  }
  return [number];
}

function numberOf(text) {
  const truth = ["false", "true"].indexOf(text.toLowerCase());
  return truth >= 0 ? truth : text === "" ? NaN : Number(text);
}

const square = (x) => x * x;

function run(x) {
  const t = Array($temporaries).fill(0), y = x.concat(Array($others).fill(0));
$steps
  return y;
}
"""

_IN_MATH = ("sqrt", "log1p", "sin", "cos", "tanh")
_PYTHON_CALLS = {
    **{name: f"math.{name}({{}})" for name in _IN_MATH},
    **{name: f"{name}({{}})" for name in ("exp", "log", "square")},
    **{name: f"{name}({{}}, {{}})" for name in ("divide", "maximum", "minimum")},
    "absolute": "abs({})",
    "power": "math.pow({}, {})",
    "where": "({1} if {0} else {2})",
}
_JAVASCRIPT_CALLS = {
    **{name: f"Math.{name}({{}})" for name in (*_IN_MATH, "exp", "log")},
    "maximum": "Math.max({}, {})",
    "minimum": "Math.min({}, {})",
    "power": "Math.pow({}, {})",
    "absolute": "Math.abs({})",
    "square": "square({})",
    "where": "({} ? {} : {})",
}


def to_python(model: Model) -> str:
    return _module(model, _Dialect(_PYTHON, _PYTHON_CALLS, "math.inf", "    {} = {}  # {}", "None"))


def to_javascript(model: Model) -> str:
    """An ES module. It holds no `<` of the user's, so it may stand inside a script element."""
    return _module(model, _Dialect(_JAVASCRIPT, _JAVASCRIPT_CALLS, "Infinity", "  {} = {};  // {}", "null"))


def _module(model: Model, dialect: _Dialect) -> str:
    encoding, graph = runnable(model), model.graph
    steps: list[str] = []
    temporaries = 0
    program = Program(model, encoding)

    def keep(term: Term, formula: infix.Code) -> infix.Code:
        nonlocal temporaries
        place, what = f"y[{term.node}]", _literal(graph.names[term.node], dialect)
        if term is not program.shown[term.node]:
            place, what, temporaries = f"t[{temporaries}]", f"{what}, {term.role}", temporaries + 1
        steps.append(dialect.statement.format(place, formula.text, what))
        return infix.Code(place)

    language = infix.language(dialect.calls, dialect.infinity) | {"input": lambda n: infix.Code(f"x[{n}]")}
    program.run(language, keep)
    tables = {"inputs": _inputs(model, encoding), "outputs": _outputs(encoding), "nodes": graph.names}
    return Template(dialect.template).substitute(
        {key: _table(rows, dialect) for key, rows in tables.items()},
        name=_literal(model.spec.name or "", dialect),
        empty=_literal(sorted({"", "<NA>", *MARKERS, *model.spec.data.missing}), dialect),
        features=graph.plan.inputs,
        others=graph.plan.nodes - graph.plan.inputs,
        temporaries=temporaries,
        steps="\n".join(steps),
    )


def _inputs(model: Model, encoding: Encoding) -> Iterator[dict[str, Any]]:
    """One entry for each column. `fill` is what an empty cell is read as."""
    for field in encoding.fields:
        groups = [list(field.features)] if field.words else [[feature] for feature in field.features]
        for column, nodes in zip(field.columns, groups, strict=True):
            fill = encoding.fill[nodes].tolist()
            yield {
                "name": field.name if field.words else model.graph.names[nodes[0]],
                "column": column,
                "nodes": nodes,
                "words": list(field.words),
                "codes": list(field.numbers),
                "missing": field.missing,
                "fill": None if isnan(fill[0]) else fill,
            }


def _outputs(encoding: Encoding) -> Iterator[dict[str, Any]]:
    for target in encoding.targets:
        nodes, classes = members(encoding, target)
        yield {"name": target.name, "nodes": nodes, "classes": classes}


def _table(rows: Any, dialect: _Dialect) -> str:
    indent = dialect.statement[: dialect.statement.index("{")]
    return "".join(["[\n", *(f"{indent}{_literal(row, dialect)},\n" for row in rows), "]"])


def _literal(value: Any, dialect: _Dialect) -> str:
    """Text keeps only printable characters, so it can end neither a comment nor a script element."""
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": {_literal(item, dialect)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_literal(item, dialect) for item in value) + "]"
    if not isinstance(value, str):
        return dialect.null if value is None else repr(value)
    text = json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")
    escape = ascii if dialect.null == "None" else json.dumps
    return "".join(c if c.isprintable() else escape(c)[1:-1] for c in text)
