"""How time and memory grow: each op and each command, at a usual size and at ten times that."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import netspec
from benchmarks import graphs
from benchmarks.bench import Bench
from benchmarks.ours import columns, engine_for_long_runs, names, write_spec, write_table
from benchmarks.results import Cost, Growth
from benchmarks.rows import features
from benchmarks.timing import python
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS

_NODES = 64
_LARGE, _SMALL = (
    20_000,
    200,
)  # usual numbers of edges: where a graph is only read or written, and where it is fitted
_LOAD = "import sys, netspec; net = netspec.load(sys.argv[1])"
_ONE_PROCESS = "--workers 1"  # so that the peak is that of the whole job

_COMMANDS = {
    "load": (_LARGE, ["-c", _LOAD, "{spec}"]),
    "save": (_LARGE, ["-c", f"{_LOAD}; net.save(sys.argv[2])", "{spec}", "{out}.toml"]),
    "check": (_LARGE, "check {spec}"),
    "draw": (_SMALL, "draw {spec} -o {out}.svg"),
    "draw-large": (_LARGE, "draw {spec} -o {out}.svg"),
    "explain": (_SMALL, "explain {spec} --restarts 0"),
    "explain-case": (_SMALL, "explain {spec} {case}"),
    "sweep": (_SMALL, f"sweep {{spec}} train.decay=0.01,0.1,1 {_ONE_PROCESS}"),
    "compare": (_SMALL, f"compare {{spec}} --rewirings 3 {_ONE_PROCESS}"),
    "prune": (_SMALL, f"prune {{spec}} --samples 10 {_ONE_PROCESS}"),
    "report": (_SMALL, "report {spec}"),
    **{f"convert-{to}": (_LARGE, f"convert {{spec}} {{out}}.{to}") for to in ("graphml", "onnx", "py")},
    **{f"convert-{to}": (_SMALL, f"convert {{spec}} {{out}}.{to}") for to in ("xlsx", "txt")},
}
"""Arguments of Python, or a line of netspec's."""


def _op_cost(bench: Bench, node: dict[str, str], count: int) -> Cost:
    weight = {"value": {"linspace": [0.3, 0.7]}}
    group = {"size": _NODES, "from": {"a": weight, "b": weight}, "activation": "linear"} | node
    nodes = {"h": group, "y": {"from": {"h": 1 / _NODES}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": ["a", "b"], "outputs": ["y"], "nodes": nodes})
    # Positive sums and a tiny rate keep every op within its domain.
    rows = {name: bench.rng.uniform(0.5, 1.5, count) for name in "aby"}
    settings = {"optimizer": "sgd", "rate": 1e-9, "tolerance": 0, "threads": 1}
    settings["engine"] = engine_for_long_runs(net, rows, **settings)

    def train(epochs: int) -> None:
        assert net.train(rows, epochs=epochs, **settings).epochs == epochs

    step, _ = bench.clock.step(train)
    tracemalloc.start()
    train(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(step / (count * _NODES), peak)


def ops(key: str, choices: list[str], bench: Bench) -> Iterator[Growth]:
    rows = bench.size(512, 32)
    for name in choices:
        costs = (_op_cost(bench, {key: name}, count) for count in (rows, 10 * rows))
        yield Growth(f"{key} = {name}, {rows} rows: a step, for each node and row", *costs)


def _command_cost(bench: Bench, words: list[str] | str, edges: int, folder: Path) -> Cost | str:
    folder.mkdir()
    dag = graphs.random_dag(edges, max(edges // 40, 6), max(edges // 10, 8), 6, bench.rng)
    task = graphs.random_task(dag, bench.size(400, 60), bench.rng)
    write_table(columns(dag, task.x, task.t), folder / "rows.csv")
    fixed_work = (f"train.epochs = {bench.size(50, 3)}", "train.tolerance = 0", "train.restarts = 1")
    spec = write_spec(dag, folder, 'data.file = "rows.csv"', *fixed_work)
    case = [f"{name}=1" for name in names(dag)[: dag.inputs]]
    arguments = []
    for word in ["-m", "netspec", *words.split()] if isinstance(words, str) else words:
        arguments += case if word == "{case}" else [word.format(spec=spec, out=folder / "out")]
    try:
        return Cost(*python(*arguments)[:2])
    except TimeoutError as error:
        return str(error)


def command(name: str, bench: Bench) -> Iterator[Growth]:
    edges, words = _COMMANDS[name]
    edges = bench.size(edges, 30)
    costs = (_command_cost(bench, words, size, bench.folder / str(size)) for size in (edges, 10 * edges))
    yield Growth(f"{name}, {edges:,} edges", *costs)


def tied_edges(bench: Bench) -> Iterator[Growth]:
    def cost(edges: int) -> Cost:
        rows = "".join(f"g{at % 3000},t{at // 300},k{at // 2}\n" for at in range(edges))
        (bench.folder / "tied.csv").write_text("source,target,tie\n" + rows)
        (spec := bench.folder / "tied.toml").write_text('edges = { file = "tied.csv", inputs = "sources" }')
        return Cost(*python("-c", _LOAD, spec)[:2])

    edges = bench.size(66_000, 30)
    yield Growth(f"load, {edges:,} edges tied in pairs", cost(edges), cost(10 * edges))


ROWS = {
    "activations": partial(ops, "activation", list(ACTIVATIONS)),
    "combiners": partial(ops, "combine", list(COMBINERS)),
    "scale-load-tied": tied_edges,
    **{f"scale-{name}": partial(command, name) for name in _COMMANDS},
    **features.ROWS,
}
