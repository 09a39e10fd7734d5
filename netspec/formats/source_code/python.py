"""The Python module around a network's steps, and its words for the primitives."""

CALLS = {
    **{name: f"math.{name}({{}})" for name in ("sqrt", "log1p", "sin", "cos", "tanh")},
    **{name: f"{name}({{}})" for name in ("exp", "log", "square")},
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
