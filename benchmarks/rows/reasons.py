"""Shapley values for every row, from a sum of curves under a sigmoid, with and without hidden layers beside it."""

from collections.abc import Iterator
from functools import partial
from types import ModuleType

import numpy as np

import netspec
from benchmarks.bench import Bench, agree
from benchmarks.results import Comparison, Time
from netspec.analysis.explaining.reasons import reasons

NAMES = [f"x{at:02}" for at in range(20)]  # in the order of the engine's inputs
_CHECKED = 10


def network(layers: tuple[int, ...], rng: np.random.Generator) -> netspec.Network:
    nodes, sources, knots = {}, NAMES, np.linspace(-2.5, 2.5, 11)
    for depth, size in enumerate(layers):
        members = [f"h{depth}_{at}" for at in range(size)]
        for name in members:
            weights = rng.normal(0, len(sources) ** -0.5, len(sources)).tolist()
            nodes[name] = {"from": dict(zip(sources, weights, strict=True)), "activation": "relu"}
        sources = members
    edges = {name: rng.normal(0, 2 * len(sources) ** -0.5) for name in sources}
    for name in NAMES:
        heights = rng.normal(0, 0.25, len(knots)).cumsum()
        edges[name] = {"curve": np.c_[knots, heights - heights.mean()].tolist()}
    nodes["y"] = {"from": edges, "activation": "sigmoid"}
    return netspec.from_dict({"inputs": NAMES, "nodes": nodes, "outputs": ["y"]})


def _columns(x: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(NAMES, x.T, strict=True))


def every_row(layers: tuple[int, ...], bench: Bench) -> Iterator[Comparison]:
    net, baseline = network(layers, bench.rng), bench.rng.normal(size=(2000, len(NAMES)))
    x = bench.rng.normal(size=(bench.size(100_000, 200), len(NAMES))).round(4)
    seconds = bench.clock.call(lambda: reasons(net, _columns(x), baseline=_columns(baseline)))

    few, ours = x[:_CHECKED], np.zeros((_CHECKED, len(NAMES)))
    found = reasons(net, _columns(few), len(NAMES), baseline=_columns(baseline))
    for key in (f"reason_{at + 1}" for at in range(len(NAMES))):
        ours[np.arange(_CHECKED), list(map(NAMES.index, found[key]))] = found[f"{key}_effect"]
    fine = [netspec.explain(net, _columns(row), rows=_columns(baseline)).inputs for row in few]
    fine = np.array([[inputs[name] for name in NAMES] for inputs in fine])

    def error(values: np.ndarray) -> str:
        return f"{np.linalg.norm(values - fine) / np.linalg.norm(fine):.1%} from `explain`"

    def measure(peer: ModuleType) -> Iterator[Time]:
        executor, scored = net.executor(10**9), np.array(net.encoding.scored)
        explain = peer.explainer(lambda rows: net.run(rows.T, scored, executor)[0], baseline)
        agree("shap", theirs := explain(few), ours, 0.08)
        each = bench.clock.call(lambda: explain(few)) / len(few)
        yield Time("shap", each * len(x), note=f"{error(theirs)}; scaled from {len(few)} rows")

    beside = f" and ReLU layers of {' and '.join(map(str, layers))}" if layers else ""
    work = f"reasons for {len(x):,} rows: {len(NAMES)} curves{beside}"
    yield Comparison(work, [Time("float64", seconds, note=error(ours))], bench.peer("shap", measure), 10)


ROWS = {
    "reasons": partial(every_row, ()),
    "reasons-hidden": partial(every_row, (16,)),
    "reasons-deep": partial(every_row, (64, 32)),
}
