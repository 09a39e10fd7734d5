"""Draw every picture of gallery.md again: python docs/gallery.py [FOLDER]"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import netspec
from netspec.analysis import plots
from netspec.model import picture

SPECS = Path(__file__).parents[1] / "specs"
CASE = {"buying": "med", "maint": "low", "persons": "more", "lug_boot": "big", "safety": "low"}

STYLES = """
name = "Kinds of edge"
inputs.left = { cluster = "Eyes" }
inputs.right = { cluster = "Eyes" }
inputs.light = { label = "ambient light" }
outputs = ["turn"]
nodes.seen.from = { left = { value = 1.5, tie = "eye" }, right = { value = 1.5, tie = "eye" } }
nodes.offset.from = { left = { value = 1, fixed = true }, right = { value = -1, fixed = true } }
nodes.offset.activation = "tanh"
nodes.turn.from = { seen = { value = 2, min = 0, max = 3 }, offset = {}, light = -0.5 }
"""


BELIEFS = """
name = "Formulas, rules and curves"
inputs = { dose = {}, age = {}, pulse = { missing = "own" }, smoker = { levels = ["no", "yes"] } }
outputs = ["risk"]
parameters = { top = 2, half = 40 }
nodes.relief.formula = "top * dose^2 / (half^2 + dose^2)"
nodes.frail.rule = "age >= 80 or (age >= 65 and smoker)"

[nodes.risk]
bias = -3
from.relief = -1
from.age = { curve = [[20, -1], [50, -0.6], [70, 0.4], [90, 2]], sign = "+" }
from.frail = 1.5
from.pulse = { bands = [[-inf, 3], [41, 1], [51, 0], [91, 1], [111, 2], [131, 3]], fixed = true, empty = 1 }
"""


LOOPS = """
name = "A switch of two genes and a reset"
inputs = ["signal"]
outputs = ["b"]
loops = {}
nodes.a = { bias = -1, from = { signal = 4, a = 3, b = -6 } }
nodes.b = { bias = 2, start = 1, from = { a = -5, reset = -1.5 } }
nodes.reset = { bias = -2, from = { b = 4 } }
"""


def car() -> Iterator[tuple[str, Any]]:
    net = netspec.load(SPECS / "car" / "car.toml")
    fit = net.train()
    yield "car.svg", net.diagram()
    yield "car-case.svg", netspec.explain(net, CASE).diagram()
    yield "car-change.svg", fit.network.diagram(since=net)
    yield "car-importance.svg", netspec.overview(fit).diagram(theme="dark")
    yield "learning.svg", plots.learning(fit)
    yield "confusion.svg", plots.confusion(fit)
    yield "roc.svg", plots.roc(fit)


def layered(name: str, inputs: list[str], size: int, activation: str = "linear") -> "netspec.Network":
    nodes = {
        "h": {"size": size, "from": inputs, "activation": "tanh"},
        "y": {"from": ["h"], "activation": activation},
    }
    return netspec.from_dict({"name": name, "inputs": inputs, "nodes": nodes, "outputs": ["y"]})


def curves() -> Iterator[tuple[str, Any]]:
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 120)
    rows = {"x": x, "y": np.sin(x) + rng.normal(0, 0.1, len(x))}
    fit = layered("A sine", ["x"], 2).train(rows, decay=0.001)
    yield "response.svg", plots.response(fit, over={"x": (-8, 8)}, rows=rows)
    rough = layered("Too small", ["x"], 1).train(rows)
    yield "predicted.svg", plots.predicted(rough, rows)
    yield "residuals.svg", plots.residuals(rough, "x", rows)
    x1, x2 = rng.uniform(-2, 2, (2, 500))
    rows = {"x1": x1, "x2": x2, "y": 1.0 * (abs(x1) + abs(x2) <= 1)}
    fit = layered("A diamond", ["x1", "x2"], 3, "sigmoid").train(rows, decay=0.01)
    yield "response-map.svg", plots.response(fit, over={"x1": (-4, 4), "x2": (-4, 4)}, rows=rows)


def shapes() -> Iterator[tuple[str, Any]]:
    yield "styles.svg", netspec.loads(STYLES).diagram()
    yield "beliefs.svg", netspec.loads(BELIEFS).diagram()
    yield "loops.svg", netspec.loads(LOOPS).diagram()
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(1000, size=(6000, 2))), axis=0)
    nodes: dict[str, Any] = {}
    for source, target in rng.permutation(pairs[pairs[:, 0] < pairs[:, 1]])[:5000]:
        nodes.setdefault(f"n{target}", {"from": {}})["from"][f"n{source}"] = round(rng.normal(), 2)
    inputs = sorted({source for node in nodes.values() for source in node["from"]} - set(nodes))
    net = netspec.from_dict({"name": "A random graph", "inputs": inputs, "nodes": nodes, "outputs": ["n999"]})
    yield "large.svg", net.diagram()
    yield "around.svg", net.diagram(around="n500")


def main(folder: Path) -> None:
    for name, drawing in (*car(), *curves(), *shapes()):
        picture.write(drawing, folder / name)
        print(folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "gallery")
