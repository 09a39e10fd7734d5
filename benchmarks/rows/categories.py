"""A category of many words: a whole training process, beside scikit-learn on a sparse matrix."""

import json
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import numpy as np
import polars as pl

from benchmarks.bench import Bench, agree
from benchmarks.results import Comparison, Time
from benchmarks.timing import Process

_SPEC = """
inputs = {{ item.categories = {items}, region.categories = {regions}, x = {{}}, z = {{}} }}
nodes.y = {{ from = ["inputs"], activation = "{activation}" }}
outputs = ["y"]
data = {{ file = "{activation}.csv", split = "side" }}
"""
_REGIONS = 12
_SCORES = {"linear": "rmse", "sigmoid": "log_loss"}


def write(folder: Path, rng: np.random.Generator, words: int, rows: int, activation: str) -> Path:
    """A spec and its rows. The words are as unevenly common as those of a language."""
    shares = 1 / np.arange(10, words + 10)
    item, region = rng.choice(words, rows, p=shares / shares.sum()), rng.integers(_REGIONS, size=rows)
    x, z = rng.normal(size=(2, rows)).round(3)
    total = rng.normal(size=words)[item] + rng.normal(size=_REGIONS)[region] + x - z / 2
    y = (total + rng.normal(size=rows)).round(3)
    if activation == "sigmoid":
        y = 1 * (total + rng.logistic(size=rows) > 0)
    items, regions = [f"i{at}" for at in range(words)], [f"r{at}" for at in range(_REGIONS)]
    columns = {"item": pl.Series(items)[item], "region": pl.Series(regions)[region], "x": x, "z": z, "y": y}
    side = pl.Series(["train", "test"])[1 * (rng.random(rows) < 0.25)]
    pl.DataFrame(columns | {"side": side}).write_csv(folder / f"{activation}.csv")
    text = _SPEC.format(items=json.dumps(items), regions=json.dumps(regions), activation=activation)
    (spec := folder / f"{activation}.toml").write_text(text)
    return spec


def _time(name: str, done: Process, score: float) -> Time:
    return Time(name, done.seconds, note=f"{done.memory / 1e6:,.0f} MB, test error {score:.4f}")


def _compare(bench: Bench, activation: str) -> Comparison:
    words, rows = bench.size((20_000, 1_000_000), (300, 8000))
    spec = write(bench.folder, bench.rng, words, rows, activation)
    done = bench.clock.process("-m", "netspec", "train", spec, "--json")
    score = json.loads(done.output)["test"]["y"][_SCORES[activation]]

    def measure(peer: ModuleType) -> Iterator[Time]:
        for solver in peer.SOLVERS[activation]:
            theirs = bench.clock.process("-m", peer.__name__, spec.with_suffix(".csv"), activation, solver)
            agree("scikit-learn", float(theirs.output), score, 0.005)
            yield _time(f"scikit-learn, {solver}", theirs, float(theirs.output))

    work = f"`netspec train`: a {activation} output, {words:,} words, {rows:,} rows"
    return Comparison(work, [_time("process", done, score)], bench.peer("sklearn_categories", measure), 1)


def categories(bench: Bench) -> Iterator[Comparison]:
    return (_compare(bench, activation) for activation in _SCORES)


ROWS = {"categories": categories}
