"""The Python module around a network's steps, and its table of primitives."""

CALLS = {
    **{name: f"math.{name}({{}})" for name in ("log1p", "tanh", "isnan")},
    "arctan": "math.atan({})",
    **{name: f"{name}({{}})" for name in ("exp", "log", "square", "sqrt", "sin", "cos")},
    **{name: f"{name}({{}}, {{}})" for name in ("divide", "maximum", "minimum")},
    "absolute": "abs({})",
    "power": "math.pow({}, {})",
    "where": "({1} if {0} else {2})",
}

TEMPLATE = '''\
"""A network exported by netspec. It needs only the standard library.

predict(case) gives the outputs, and values(case) every node's value. A case is a dict from each input's
column, or its name, to a number or a word. Both give None for a case that the network drops.
"""

import math
import re
import unicodedata

NAME = $name
INPUTS = $inputs
OUTPUTS = $outputs
NODES = $nodes
EMPTY = $empty
TARGETS = $targets
PATTERNS = $patterns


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
    x, cells, is_dropped = [0.0] * $features, _cells(case), False
    for field in INPUTS:
        numbers = _numbers(field, _text(cells.get(field["column"])))
        is_dropped |= numbers is None
        for node, number in zip(field["nodes"], numbers or ()):
            x[node] = number
    return None if is_dropped else x


def _cells(case):
    """By column. Other keys are passed over, unless an input is absent: then one may be its name, misspelt."""
    columns = {field["name"]: field["column"] for field in INPUTS}
    columns.update((column, column) for column in list(columns.values()))
    cells = {columns[key]: case[key] for key in case if key in columns}
    cells.update((key, case[key]) for key in case if columns.get(key) == key)
    spare = [key for key in case if key not in columns and key not in TARGETS]
    for name, column in columns.items():
        alike = [] if column in cells else [key for key in spare if _fold(str(key)) == _fold(name)]
        if len(alike) > 1:
            raise ValueError(f"any of {alike} could be {column!r}; keep one")
        if alike:
            cells[column] = case[alike[0]]
            spare.remove(alike[0])
    absent = sorted(set(columns.values()) - set(cells))
    if absent and spare:
        raise ValueError(f"there is no input {spare[0]!r}, and no value is given for {absent}")
    return cells


def _numbers(field, text):
    words, number = field["words"], _number(text)
    matches = (
        [k for k, word in enumerate(words) if word == text]
        or [k for k, word in enumerate(words) if _fold(word) == _fold(text)]
        or [k for k, word in enumerate(words) if _number(word) == number and abs(number) < 2**53]
    )
    if len(matches) == 1:
        at = matches[0]
        return field["codes"][at : at + 1] or [float(k == at) for k in range(len(words))]
    if field["unit"] and math.isnan(number):
        number = _number_with(field["unit"], text)
    is_code = _fold(text) in field["missing_words"] or number in field["missing_numbers"]
    if not matches and (text in EMPTY or is_code):
        if field["missing"] == "error":
            raise ValueError(f"no value is given for {field['column']!r}")
        return [math.nan] if field["missing"] == "own" and not words else field["fill"]
    if words or not math.isfinite(number):
        wanted = words or (f"a number in {field['unit']!r}" if field["unit"] else "a number")
        raise ValueError(f"{field['column']!r} is {text!r}, but must be {wanted}")
    return [number]


def _text(cell):
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell:
        return ""
    return unicodedata.normalize("NFC", str(cell).strip())


def _fold(text):
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _number(text, comma_groups=False):
    """NaN if it is none, or could be two, as 1,500 can."""
    text = _fold(text).replace("\\u2212", "-")
    text = {"true": "1", "false": "0"}.get(text, text)
    marks = [mark for mark in ".," if re.match(PATTERNS[mark], text)]
    if not marks or (len(marks) > 1 and "," in text and not comma_groups):
        return math.nan
    return float(re.sub(f"[^0-9e+{marks[0]}-]", "", text).replace(",", "."))


def _number_with(unit, text):
    text, sign = " ".join(text.split()), ""
    if text.startswith("(") and text.endswith(")"):
        text, sign = text[1:-1], "-"
    first, last = re.match(PATTERNS["unit first"], text), re.match(PATTERNS["unit last"], text)
    digits, found = (first[1] + first[3], first[2]) if first else last.groups() if last else ("", "")
    return _number(sign + digits, found[-1] in "$$\\xa3\\xa5") if _unit(found) == _unit(unit) else math.nan


def _unit(text):
    """Months is month, but mW is not MW."""
    text = unicodedata.normalize("NFKC", text.strip())
    return re.sub("s$$", "", _fold(text)) if len(text) > 2 else text


# Where math would raise, these give infinity or NaN, as netspec does.
def exp(x):
    return math.inf if x > 709.782712893384 else math.exp(x)


def log(x):
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


def sqrt(x):
    return math.sqrt(x) if x >= 0 else math.nan


def sin(x):
    return math.sin(x) if math.isfinite(x) else math.nan


def cos(x):
    return math.cos(x) if math.isfinite(x) else math.nan


def divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def square(x):
    return x * x


def maximum(a, b):
    return a if a >= b or a != a else b


def minimum(a, b):
    return a if a <= b or a != a else b


${settle}def _run(x):
    t, y = [0.0] * $temporaries, x + [0.0] * $others
$steps
    return y
'''

REPEAT = """
    def step(before):
$step
        return [$feeds]

    _settle(step, [$starts])"""

SETTLE = '''\
STATE = $state
STEPS, TOLERANCE, ROUNDING = $steps, $tolerance, $rounding


def _settle(step, state):
    """All nodes step together until none moves. With a tolerance of 0 they take every step."""
    for _ in range(STEPS):
        before, state = state, step(state)
        moving = [
            name
            for name, a, b in zip(STATE, before, state)
            if TOLERANCE and not abs(a - b) <= TOLERANCE + ROUNDING * min(abs(a), abs(b))
        ]
        if TOLERANCE and not moving:
            return
    if moving:
        raise ValueError(f"the network does not settle in {STEPS} steps; still moving: {', '.join(moving[:5])}")


'''
