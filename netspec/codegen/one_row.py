"""One row of a small network, as straight-line Python: numpy's calls would cost a hundred times the arithmetic.

The code is traced from `ops`. It holds numbers only; names and words reach it as data.
"""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

from netspec.codegen import infix
from netspec.codegen.empty_cells import missing_codes
from netspec.codegen.program import Program
from netspec.codegen.terms import Term
from netspec.engine import Scored, is_compilable, rounding
from netspec.graph.plan import Loops
from netspec.model.model import Model

OneRow = Callable[[dict[str, Any]], tuple[float, ...] | None]

_MOST_EDGES = 1000
_NAMES = {name: getattr(math, name) for name in ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh", "inf")}
_NAMES["arctan"] = math.atan
_CALLS = {
    **{name: f"{name}({{}})" for name in _NAMES},
    "isnan": "False",
    "square": "(({0}) ** 2)",
    "absolute": "abs({})",
    "maximum": "max({}, {})",
    "minimum": "min({}, {})",
    "where": "({1} if {0} else {2})",
}


def one_row(model: Model) -> OneRow:
    """A function from a dict of plain cells to the outputs, in the order of `encoding.scored`.

    It gives None for anything out of the ordinary (another spelling, an empty cell, an overflow, a row that does
    not settle), which is left to the usual path with its rules and its messages.
    """
    plan, encoding = model.graph.plan, model.fitted_encoding
    if max(plan.edges, plan.inputs) > _MOST_EDGES or not is_compilable(plan, Scored()):
        return lambda row: None
    names: dict[str, Any] = {**_NAMES, "NUMBERS": (float, int)}
    lines, numbers, places = [], count(), dict[Term, str]()
    for field in encoding.fields:
        for column, feature in zip(field.columns, field.features, strict=False):
            names[f"column{feature}"] = column
            if field.words:
                codes = dict(zip(field.words, field.encode().T.tolist(), strict=True))
                names[f"words{feature}"] = codes | {int(w): codes[w] for w in codes if _is_plain_integer(w)}
                targets = "".join(f"x{each}, " for each in field.features)
                lines.append(f"{targets}= words{feature}[row[column{feature}]]")
            else:
                names[f"empty{feature}"] = empty = set(missing_codes(model, field).numbers)
                lines.append(f"x{feature} = row[column{feature}]")
                lines.append(
                    f"if not isinstance(x{feature}, NUMBERS) or x{feature} - x{feature}: return None"
                )
                if empty:
                    lines.append(f"if x{feature} in empty{feature}: return None")

    def keep(term: Term, formula: infix.Code) -> infix.Code:
        lines.append(f"{(name := f't{next(numbers)}')} = {formula.text}")
        places[term] = name
        return infix.Code(name)

    primitives = infix.primitives(_CALLS, "inf") | {"input": lambda node: infix.Code(f"x{node}")}
    program, read = Program(model, encoding), len(lines)
    shown = program.run(primitives | {"state": lambda k: infix.Code(f"state[{k}]")}, keep)
    if plan.loops:
        first = read + list(places).index(program.starts[-1]) + 1
        starts, feeds = (
            ", ".join(map(places.__getitem__, terms)) for terms in (program.starts, program.feeds)
        )
        lines[first:] = _repeated(lines[first:], starts, feeds, plan.loops)
    outputs = [shown[node].text for node in encoding.scored]
    lines.append(f"if {' + '.join(f'{y} * 0' for y in outputs)} == 0: return ({', '.join(outputs)},)")
    body = "".join(f"\n  {line}" for line in lines)
    exec(
        f"def run(row):\n try:{body}\n except (ArithmeticError, KeyError, TypeError, ValueError): pass", names
    )
    run: OneRow = names["run"]
    return run


def _repeated(step: list[str], starts: str, feeds: str, loops: Loops) -> list[str]:
    lines = [f"after = [{starts}]", f"for _ in range({loops.steps}):", " state = after"]
    lines += [f" {line}" for line in (*step, f"after = [{feeds}]")]
    if not loops.tolerance:
        return lines
    is_settled = f"abs(a - b) <= {loops.tolerance!r} + {rounding(float)!r} * min(abs(a), abs(b))"
    return [
        *lines,
        " for a, b in zip(after, state):",
        f"  if not {is_settled}: break",
        " else: break",
        "else: return None",
    ]


def _is_plain_integer(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 16 and str(int(word)) == word
