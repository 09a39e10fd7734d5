"""From a large table to a trained model: `new` and `train`, as whole processes with their defaults."""

import json
from collections.abc import Iterator
from types import ModuleType

import numpy as np
import polars as pl

import netspec
from benchmarks.bench import Bench
from benchmarks.results import Comparison, Time
from benchmarks.timing import Process, python

_SHAPES = (lambda x: np.sin(1.5 * x), np.abs, np.tanh, lambda x: x * x / 2, lambda x: x, lambda x: x.clip(0))
_WORDS = {
    "region": ["north", "south", "east", "west", "centre", "coast", "hills", "islands"],
    "plan": ["basic", "family", "trade"],
}
_LIMIT = 900


def _table(rng: np.random.Generator, rows: int, *, classes: bool) -> pl.DataFrame:
    """28 numbers, of which 18 act through a curve; two categories; three interactions; and noise."""
    x = rng.normal(size=(28, rows))
    x[1:8] += 0.4 * x[:7]
    x[20:24], x[24:] = np.exp(x[20:24] / 2), rng.uniform(-2, 2, (4, rows))
    codes = {name: rng.integers(len(words), size=rows) for name, words in _WORDS.items()}
    used = rng.permutation(28)[:18]
    sizes = rng.uniform(0.3, 1, 18) * rng.choice([-1, 1], 18)
    y = sum(sizes[at] * _SHAPES[at % len(_SHAPES)](x[column]) for at, column in enumerate(used))
    a, b, c, d, e = x[rng.permutation(used)[:5]]
    y += 0.8 * a * b + np.tanh(c) * np.abs(d) + 0.7 * (codes["plan"] - 1) * e
    y += rng.normal(0, 0.5, 8)[codes["region"]]
    y = (y - np.median(y)) / y.std()
    if classes:
        target = np.where(3 * y + rng.logistic(size=rows) > 0, "yes", "no")
    else:
        target = 50 + 10 * y + rng.normal(0, 4, rows)
    numbers = {f"x{at}": column for at, column in enumerate(x)}
    return pl.DataFrame(
        numbers | {name: np.take(_WORDS[name], codes[name]) for name in _WORDS} | {"y": target}
    )


def _time(name: str, *runs: Process, note: str) -> Time:
    peak = max(run.memory for run in runs) / 1e9
    return Time(name, sum(run.seconds for run in runs), note=f"{note}; {peak:.1f} GB")


def _compared(bench: Bench, task: str, metric: str) -> Comparison:
    rows = bench.size(1_000_000, 3000)
    data, spec, held = (bench.folder / f"{task}.{ending}" for ending in ("csv", "toml", "npy"))
    _table(bench.rng, rows, classes=metric == "log_loss").write_csv(data, float_precision=4)
    commands = [("new", spec, "--data", data, "--target", "y"), ("train", spec, "--json")]
    new, train = (
        min(python("-m", "netspec", *words, "--force", limit=_LIMIT) for _ in range(bench.size(2, 1)))
        for words in commands
    )
    score = json.loads(train.output)["test"]["y"][metric]
    ours = _time("`new` and `train`", new, train, note=f"{metric} {score:.4f}")

    def measure(peer: ModuleType) -> Iterator[Time]:
        np.save(held, netspec.load(spec).split().test.rows)
        for form in peer.FORMS:
            done = python("-m", peer.__name__, data, held, form, score, limit=_LIMIT)
            name, found = f"scikit-learn {form}", json.loads(done.output)
            note = f"{metric} {found['score']:.4f} after {found['epochs']} epochs"
            if found["has_reached"]:
                yield _time(name, done._replace(seconds=done.seconds - found["scoring"]), note=note)
            else:
                yield Time(name, None, note=f"short of netspec's score, at {note}")

    return Comparison(f"first model, {rows:,} × 30, {task}", [ours], bench.peer("sklearn_table", measure), 2)


def first_model(bench: Bench) -> Iterator[Comparison]:
    yield _compared(bench, "regression", "r2")
    yield _compared(bench, "classification", "log_loss")


ROWS = {"first-model": first_model}
