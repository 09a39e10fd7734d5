"""What netspec chooses by itself, beside the best that a user could state: the engine, and the threads."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks import graphs
from benchmarks.bench import Bench
from benchmarks.ours import Ours
from benchmarks.results import Comparison, Time
from benchmarks.timing import python

_FITS = """
import json, sys, netspec
net, count, settings = netspec.load(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3])
engines = [net.train(seed=seed, **settings).settings["engine"] for seed in range(count)]
print(*dict.fromkeys(engines))
"""
_KINDS = {
    "default settings": {},
    "per-row backprop, 15 epochs": {"batch": 1, "epochs": 15},
    "Adam, 50 epochs": {"optimizer": "adam", "epochs": 50},
}


def small_fits(bench: Bench) -> Iterator[Comparison]:
    """Whole processes, so that loading an engine counts."""
    count, spec = bench.size(100, 2), graphs.CAR.with_suffix(".toml")

    def process(settings: dict[str, object], engine: str) -> Time:
        words = ("-c", _FITS, spec, count, json.dumps(settings | {"engine": engine}))
        done = python(*words, limit=600) if engine == "numpy" else bench.clock.process(*words)
        return Time(engine, done.seconds, note=" to ".join(done.output.split()) * (engine == "auto"))

    for kind, settings in _KINDS.items():
        stated = (
            [] if bench.only_ours else [process(settings, name) for name in ("numpy", "compiled", "unrolled")]
        )
        yield Comparison(f"{count} fits of the car net, {kind}", [process(settings, "auto")], stated, 1 / 1.3)


def busy(bench: Bench) -> Iterator[Comparison]:
    """Whole calls of about two seconds, while another process keeps a core busy."""
    for shape, epochs in bench.size(
        (((2_000, 30, 170, 11), 50_000), ((20_000, 100, 1_900, 21), 5_000)), (((300, 20, 40, 5), 50),)
    ):
        dag = graphs.random_dag(*shape, bench.rng)
        ours = Ours(graphs.random_task(dag, 256, bench.rng), "float32", bench.folder)
        train = partial(ours.net.train, ours.rows, epochs=epochs, engine=ours.engine)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                usual, alone = bench.clock.calls(train, partial(train, threads=1))
            finally:
                other.kill()
        work = f"{epochs:,} steps beside a busy process: {dag}"
        yield Comparison(work, [Time("default", usual)], [Time("one thread", alone)], 1)


ROWS = {"small-fits": small_fits, "busy": busy}
