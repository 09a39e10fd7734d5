"""Fits of formulas, and of curves."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import numpy as np

import netspec
from benchmarks import nist
from benchmarks.bench import Bench, agree
from benchmarks.results import Comparison, Time

_SAME_LOSS = 1e-4  # of the mean squared error


def regressions(bench: Bench) -> Iterator[Comparison]:
    problems = nist.regressions()[: bench.size(None, 4)]
    work = f"NIST's nonlinear regressions, {len(problems)} fits"
    if not problems:
        yield Comparison(work, [Time("float64", None, note="the data is absent")])
        return

    def timed(name: str, fits: list[Callable], values: Callable) -> Time:
        good = sum(
            nist.correct_digits(values(fit()), p.values) >= 4 for fit, p in zip(fits, problems, strict=True)
        )
        return Time(name, sum(map(bench.clock.call, fits)), note=f"{good} to four digits")

    def in_scipy(peer: ModuleType) -> Iterator[Time]:
        for name, options in peer.FORMS.items():
            yield timed(name, [peer.fitter(problem, options) for problem in problems], np.asarray)

    fits = [partial(problem.network().train, problem.rows) for problem in problems]
    ours = timed("float64", fits, lambda fit: [estimate.value for estimate in fit.estimates.values()])
    yield Comparison(work, [ours], bench.peer("curve_fit", in_scipy), 0.5)


def additive(
    rng: np.random.Generator, rows: int, curves: int
) -> tuple[netspec.Network, dict[str, np.ndarray]]:
    """Correlated inputs, each with a wave of its own, and noise."""
    x = rng.normal(size=(curves, rows)) + 0.7 * rng.normal(size=rows)
    t = np.sin(rng.uniform(0.5, 2, (curves, 1)) * x + rng.uniform(0, 6, (curves, 1))).sum(axis=0)
    columns = {f"x{at}": column for at, column in enumerate(x)}
    node = {"activation": "linear", "from": {name: {"curve": True} for name in columns}}
    net = netspec.from_dict({"inputs": list(columns), "nodes": {"y": node}, "outputs": "y"})
    return net, {**columns, "y": t + rng.normal(size=rows)}


def curves(bench: Bench) -> Iterator[Comparison]:
    count, rows = bench.size((30, 100_000), (3, 2000))
    net, columns = additive(bench.rng, rows, count)
    fit = net.train(columns, decay=0)
    ours, mse = (
        Time("float64", bench.clock.call(partial(net.train, columns))),
        fit.metrics["train"]["y"]["mse"],
    )
    plain = Time("float64", bench.clock.call(partial(net.train, columns, decay=0)))

    def in_jax(peer: ModuleType) -> Iterator[Time]:
        x = np.column_stack([columns[f"x{at}"] for at in range(count)])
        knots = np.quantile(x, np.linspace(0, 1, 11), axis=0, method="nearest").T
        for name, train in peer.forms(x, columns["y"], knots, mse * (1 + _SAME_LOSS)).items():
            agree(name, train(), mse, 2 * _SAME_LOSS * mse * bench.size(1, 20))
            yield Time(name, bench.clock.call(train))

    *trained, solved = bench.peer("jax_curves", in_jax) or [Time("jax_curves", None, note="not run")]
    yield Comparison(f"fit {count} curves to {rows:,} rows", [ours], trained, 2)
    yield Comparison("the same with no penalty to choose, as the peers have none", [plain], trained, 2)
    yield Comparison("that beside a direct solve", [plain], [solved])


ROWS = {"nist": regressions, "curves": curves}
