"""Getting started: a whole training process, loading a large graph, and a cold compile cache."""

import json
from collections.abc import Iterator
from types import ModuleType

import netspec
from benchmarks import graphs
from benchmarks.bench import Bench, agree
from benchmarks.results import Comparison, Time
from benchmarks.rows.steps import NO_DRUGCELL
from benchmarks.timing import python

_DRUGCELL = """
outputs = ["GO:0008150"]
edges = {{ file = {file}, header = false, source = 2, target = 1, inputs = "sources" }}
"""


def _train_car(bench: Bench) -> list[object]:
    python("-m", "netspec", "new", spec := bench.folder / "car.toml", "--example", "car")
    return ["-m", "netspec", "train", spec]


def train(bench: Bench) -> Iterator[Comparison]:
    command = _train_car(bench)
    accuracy = json.loads(python(*command, "--json").output)["test"]["reject"]["accuracy"]
    ours = Time("process", bench.clock.process(*command).seconds, note=f"{accuracy:.1%} right")

    def measure(peer: ModuleType) -> Iterator[Time]:
        done = bench.clock.process("-m", peer.__name__, graphs.CAR, bench.folder / "car.pickle")
        agree("scikit-learn", float(done.output), accuracy, 0.04)
        yield Time("scikit-learn", done.seconds, note=f"{float(done.output):.1%} right")

    yield Comparison("`netspec train` on the car net", [ours], bench.peer("sklearn_car", measure), 1)


def load(bench: Bench) -> Iterator[Comparison]:
    work = "load and compile DrugCell"
    if not graphs.DRUGCELL.exists():
        yield Comparison(work, NO_DRUGCELL, must=5)
        return
    (spec := bench.folder / "cell.toml").write_text(_DRUGCELL.format(file=json.dumps(str(graphs.DRUGCELL))))
    edges = list(netspec.load(spec).weights)
    ours = Time("`load`", bench.clock.call(lambda: netspec.load(spec)))

    def measure(peer: ModuleType) -> Iterator[Time]:
        counts = (len({node for edge in edges for node in edge}), len(edges))
        yield Time("ffnet", bench.clock.call(lambda: agree("ffnet", peer.build_drugcell(), counts, 0)))

    yield Comparison(work, [ours], bench.peer("ffnet", measure), 5)


def cold(bench: Bench) -> Iterator[Comparison]:
    command = _train_car(bench)
    for engine in ("auto", "compiled"):
        words, cache = [*command, "--set", f"train.engine={engine}"], str(bench.folder / engine)
        times = [
            Time(state, python(*words, NUMBA_CACHE_DIR=cache).seconds) for state in ("empty cache", "again")
        ]
        yield Comparison(f"cold start: `netspec train` on the car net, engine {engine}", times)


ROWS = {"train": train, "load": load, "cold": cold}
