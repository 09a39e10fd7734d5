"""Prediction by one irregular network: of many rows, of one row, and of a file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np

import netspec
from benchmarks import graphs
from benchmarks.bench import Bench, agree
from benchmarks.graphs import Dag
from benchmarks.ours import columns, write_spec, write_table
from benchmarks.results import Comparison, Time


def _case(bench: Bench, rows: int) -> tuple[Dag, Path, np.ndarray]:
    dag = graphs.random_dag(45, 6, 12, 6, bench.rng).with_biases(bench.rng)
    return dag, write_spec(dag, bench.folder), bench.rng.normal(size=(rows, dag.inputs)).round(4)


def many_rows(bench: Bench) -> Iterator[Comparison]:
    dag, spec, x = _case(bench, bench.size(1_000_000, 10_000))
    net, rows = netspec.load(spec), columns(dag, x)
    (answers,) = net.predict(rows).values()
    ours = Time("float64", bench.clock.call(lambda: net.predict(rows)))

    def measure(peer: ModuleType) -> Iterator[Time]:
        netspec.convert(net, export := bench.folder / "net.onnx")
        models = {"blocks": (peer.blockwise(dag), {"x": x}), "netspec's export": (export.read_bytes(), rows)}
        for graph, model in models.items():
            for form, predict in peer.forms(*model).items():
                agree(name := f"onnxruntime, {graph}, {form}", predict(), answers, 1e-6)
                yield Time(name, bench.clock.call(predict))

    yield Comparison(f"predict {len(x):,} rows: {dag}", [ours], bench.peer("onnxruntime", measure), 2)


def one_row(bench: Bench) -> Iterator[Comparison]:
    dag, spec, x = _case(bench, 1)
    net, case = netspec.load(spec), {name: float(column[0]) for name, column in columns(dag, x).items()}
    (answer,) = net.predict(case).values()

    def each_call(predict: Callable, row: object) -> float:
        def repeat(times: int) -> None:
            for _ in range(times):
                predict(row)

        return bench.clock.step(repeat)[0]

    def measure(peer: ModuleType) -> Iterator[Time]:
        predict, row = peer.predictor(dag), x[0].tolist()
        agree("neat-python", predict(row), answer, 1e-12)
        yield Time("neat-python", each_call(predict, row))

    ours = Time("float64", each_call(net.predict, case))
    yield Comparison(f"predict one row: {dag}", [ours], bench.peer("neat", measure), 1)


def csv_file(bench: Bench) -> Iterator[Comparison]:
    dag, spec, x = _case(bench, bench.size(1_000_000, 1000))
    data, out = write_table(columns(dag, x), bench.folder / "rows.csv"), bench.folder / "out.csv"
    written = partial(np.loadtxt, out, delimiter=",", skiprows=1, ndmin=2)
    ours = [
        Time("process", bench.clock.process("-m", "netspec", "run", spec, "--data", data, "-o", out).seconds)
    ]
    agree("numpy", dag.predict(x), written(), 1e-12)

    def measure(which: str, expected: np.ndarray, peer: ModuleType) -> Iterator[Time]:
        for engine in peer.ENGINES:
            done = bench.clock.process("-m", peer.__name__, data, out, engine, which)
            agree("pandas", written(), expected, 1e-12)
            yield Time(f"pandas, {engine} parser", done.seconds)

    work = f"`run --data`, a CSV of {len(x):,} rows and {dag.inputs} columns"
    yield Comparison(work, ours, bench.peer("pandas", partial(measure, "all", x)), 1)
    if peers := bench.peer("pandas", partial(measure, "one", x[:, :1] / 7)):
        yield Comparison("the same, with pandas too writing only one column", ours, peers)


ROWS = {"predict": many_rows, "predict-one": one_row, "csv": csv_file}
