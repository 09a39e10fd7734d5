"""Random formulas, rules and curves, each with a plain Python function of one row that says the same."""

import math
import operator
from bisect import bisect_right

import numpy as np

LEVELS, JOBS = ["low", "mid", "high"], ["none", "temp", "fixed"]
INPUTS = {
    "a": {"range": [-2, 2]},
    "b": {"range": [-2, 2]},
    "odd name": {"range": [-2, 2], "missing": "own"},
    "level": {"levels": LEVELS},
    "job": {"categories": JOBS},
}
COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
TOTAL = {"sin": math.sin, "cos": math.cos, "tanh": math.tanh, "arctan": math.atan, "abs": abs}
TOTAL |= {"sigmoid": lambda z: 0.5 + 0.5 * math.tanh(z / 2), "leaky": lambda z: max(z, 0.1 * z)}


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def random_rows(rng, n):
    """Half of the numbers lie on the grid that cut points and knots come from."""
    numbers = np.where(rng.random((3, n)) < 0.5, rng.integers(-4, 5, (3, n)) / 2, rng.uniform(-2, 2, (3, n)))
    numbers[2, rng.random(n) < 0.2] = np.nan
    words = {"level": rng.choice(LEVELS, n).tolist(), "job": rng.choice(JOBS, n).tolist()}
    return dict(zip(("a", "b", "odd name"), numbers, strict=True)) | words


def number(rng, depth, names):
    kind = pick(
        rng,
        ["name", "name", "literal"]
        if depth == 0
        else ["+", "-", "*", "/", "call", "power", "exp", "guarded", "extreme", "where"],
    )
    if kind == "name":
        name = pick(rng, names)
        return name, lambda row: row[name]
    if kind == "literal":
        value = int(rng.integers(1, 30)) / 10
        return str(value), lambda row: value
    (x, f), (y, g) = (number(rng, int(rng.integers(depth)), names) for _ in range(2))
    if kind in "+-*":
        op = {"+": operator.add, "-": operator.sub, "*": operator.mul}[kind]
        return f"({x} {kind} {y})", lambda row: op(f(row), g(row))
    if kind == "/":
        return f"({x} / (1 + {y}**2))", lambda row: f(row) / (1 + g(row) ** 2)
    if kind == "call":
        name = pick(rng, TOTAL)
        return f"{name}({x})", lambda row: TOTAL[name](f(row))
    if kind == "power":
        n = pick(rng, [2, 3, 5])
        return f"(-tanh({x})^{n})", lambda row: -(math.tanh(f(row)) ** n)
    if kind == "exp":
        return f"((2 + sin({x})) ^ cos({y}))", lambda row: (2 + math.sin(f(row))) ** math.cos(g(row))
    if kind == "guarded":
        name = pick(rng, ["log", "sqrt"])
        text = f"where({x} > 0.0123, {name}({x}), {y})"
        return text, lambda row: getattr(math, name)(f(row)) if f(row) > 0.0123 else g(row)
    if kind == "extreme":
        choose = pick(rng, [min, max])
        return f"{choose.__name__}({x}, {y}, 0.7123)", lambda row: choose(f(row), g(row), 0.7123)
    test, holds = condition(rng, depth - 1)
    return f"where({test}, {x}, {y})", lambda row: f(row) if holds(row) else g(row)


def condition(rng, depth):
    kind = pick(
        rng, ["cut", "cut", "level", "job", "empty"] if depth == 0 else ["and", "or", "not", "at_least"]
    )
    symbol = pick(rng, COMPARE)
    if kind == "cut":
        name, cut = pick(rng, ["a", "b", "odd name"]), int(rng.integers(-3, 4)) / 2
        return (
            f"`{name}` {symbol} {cut}",
            lambda row: not math.isnan(row[name]) and COMPARE[symbol](row[name], cut),
        )
    if kind == "level":
        at = int(rng.integers(3))
        return f"level {symbol} '{LEVELS[at]}'", lambda row: COMPARE[symbol](LEVELS.index(row["level"]), at)
    if kind == "job":
        return "job in ('none', 'Temp')", lambda row: row["job"] != "fixed"
    if kind == "empty":
        return "is_empty(`odd name`)", lambda row: math.isnan(row["odd name"])
    texts, parts = zip(
        *(condition(rng, int(rng.integers(depth))) for _ in range(rng.integers(2, 4))), strict=True
    )
    if kind == "not":
        return f"(not {texts[0]})", lambda row: not parts[0](row)
    if kind == "at_least":
        return f"at_least(2, {', '.join(texts)})", lambda row: sum(part(row) for part in parts) >= 2
    join = all if kind == "and" else any
    return f"({f' {kind} '.join(texts)})", lambda row: join(part(row) for part in parts)


def edge(rng):
    """A weight, a curve or bands."""
    kind = pick(rng, ["value", "curve", "curve", "bands"])
    xs = np.sort(rng.choice(np.arange(-3, 4) / 2, rng.integers(2, 6), replace=False)).tolist()
    heights, table = rng.normal(size=len(xs)).round(2), {}
    if kind == "value":
        return {"value": float(heights[0])}, lambda x: heights[0] * x
    if kind == "bands" and rng.random() < 0.5:
        xs[0] = -math.inf
    if rng.random() < 0.5:
        table["sign"] = pick(rng, "+-")
        heights = np.sort(abs(heights)) * (1 if table["sign"] == "+" else -1)
    elif rng.random() < 0.5:
        table["pull"] = 0.5
    table[kind] = [[x, height] for x, height in zip(xs, heights.tolist(), strict=True)]
    if kind == "curve":
        return table, lambda x: np.interp(x, xs, heights)
    return table, lambda x: [0, *heights][bisect_right(xs, x)]


def random_case(rng):
    """A document whose output is "y", and the function that gives each of its nodes for one row."""
    parameters = {name: round(rng.uniform(0.5, 1.5), 3) for name in "pq"}
    (rule, holds), (first, f) = condition(rng, 2), number(rng, 3, ["a", "b", "p", "q", "r", "h"])
    second, g = number(rng, 2, ["a", "p", "f"])
    edges = {name: edge(rng) for name in ("a", "odd name", "g")}
    sources = {name: table for name, (table, _) in edges.items()} | {"r": 0.5, "f": {"tie": "q"}}
    sources["odd name"]["empty"] = -0.75
    document = {
        "inputs": {name: dict(entry) for name, entry in INPUTS.items()},
        "parameters": parameters,
        "activations": {"leaky": "max(z, 0.1 * z)"},
        "nodes": {
            "r": {"rule": rule},
            "h": {"from": {"a": 0.813, "b": -0.427}, "bias": 0.119, "activation": "leaky"},
            "f": {"formula": first},
            "g": {"formula": f"{second} + 0.0317"},
            "y": {"from": sources, "bias": 0.25, "activation": "linear"},
        },
        "outputs": ["y"],
    }

    def evaluate(row):
        row = row | parameters
        row["r"], row["h"] = float(holds(row)), TOTAL["leaky"](0.813 * row["a"] - 0.427 * row["b"] + 0.119)
        row["f"] = f(row)
        row["g"] = g(row) + 0.0317
        passed = (
            -0.75 if math.isnan(row[name]) else through(row[name]) for name, (_, through) in edges.items()
        )
        row["y"] = 0.25 + 0.5 * row["r"] + row["q"] * row["f"] + sum(passed)
        return row

    return document, evaluate


def random_spec(rng):
    return random_case(rng)[0]
