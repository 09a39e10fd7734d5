"""One training step."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks import graphs
from benchmarks.bench import Bench
from benchmarks.graphs import Dag, Task
from benchmarks.ours import Ours
from benchmarks.results import Comparison, Time

NO_DRUGCELL = [Time("DrugCell", None, note="absent (its file was not found)")]


def _rivals(bench: Bench, ours: Ours, task: Task, *peers: str) -> list[Time]:
    return [
        time
        for name in peers
        for time in bench.peer(name, lambda peer: ours.rivals(peer.forms(task), bench.clock))
    ]


def _step(
    bench: Bench, work: str, dag: Dag, rows: int, must: float, jax_must: float = 0
) -> Iterator[Comparison]:
    task = graphs.random_task(dag, bench.size(rows, 32), bench.rng)
    single, double = (Ours(task, dtype, bench.folder) for dtype in ("float32", "float64"))
    ours = [single.step(bench.clock), double.step(bench.clock)]
    ffnet, jax = _rivals(bench, double, task, "ffnet"), _rivals(bench, single, task, "jax")
    peers = [*jax, *_rivals(bench, single, task, "torch"), *ffnet]
    yield Comparison(f"step, {work}: {dag}, {len(task.x)} rows", ours, peers, must)
    if jax_must and jax:
        yield Comparison("the same, beside JAX alone", ours[:1], jax, jax_must)


def random(
    shape: tuple[int, int, int, int], rows: int, bench: Bench, jax_must: float = 0
) -> Iterator[Comparison]:
    """`shape` is the numbers of edges, inputs, hidden nodes and levels."""
    dag = graphs.random_dag(*bench.size(shape, (300, 20, 40, 5)), bench.rng)
    return _step(
        bench, "random DAG" if shape[1] < shape[2] else f"{dag.inputs:,} inputs", dag, rows, 12, jax_must
    )


def drugcell(bench: Bench) -> Iterator[Comparison]:
    if graphs.DRUGCELL.exists():
        yield from _step(bench, "DrugCell", graphs.drugcell(bench.rng), 256, 12)
    else:
        yield Comparison("step, DrugCell", NO_DRUGCELL, must=12)


def groups(bench: Bench) -> Iterator[Comparison]:
    """Times are of an epoch. netspec's also scores all the rows once, for its log."""
    if not graphs.DRUGCELL.exists():
        yield Comparison("epoch, DrugCell with groups", NO_DRUGCELL, must=5)
        return
    dag, rows = graphs.drugcell(bench.rng, 6), bench.size(1024, 256)
    task = graphs.random_task(dag, rows, bench.rng)
    task = replace(task, x=1.0 * (bench.rng.random(task.x.shape) < 0.02), optimizer="adam", rate=1e-4)
    for batch in (32, 256):
        ours = Ours(part := replace(task, batch=batch), "float32", bench.folder)
        time = ours.step(bench.clock)
        each = f"{time.seconds / rows / len(dag.source) * 1e9:.3f} ns for an edge and a row"
        work = f"epoch, DrugCell with 6 nodes a term: {dag}, {rows:,} rows, Adam, batches of {batch}"
        yield Comparison(work, [time._replace(note=each)], _rivals(bench, ours, part, "torch", "jax"), 5)


def irregular(shape: tuple[int, int, int, int], bench: Bench) -> Iterator[Comparison]:
    return _step(bench, "irregular", graphs.random_dag(*shape, bench.rng), 576, 4)


def dense(bench: Bench) -> Iterator[Comparison]:
    sizes = bench.size([64, 256, 256, 10], [8, 16, 16, 3])
    dag = graphs.layered(sizes, bench.rng, hidden="relu", output="linear")
    task = replace(graphs.random_task(dag, 256, bench.rng), optimizer="adam", rate=0.001)
    ours = Ours(task, "float32", bench.folder)
    times, work = [ours.step(bench.clock)], f"step, dense {'-'.join(map(str, sizes))}, Adam, 256 rows"
    yield Comparison(work, times, _rivals(bench, ours, task, "sklearn", "torch"), 1)
    if jax := _rivals(bench, ours, task, "jax"):
        yield Comparison("the same, beside JAX", times, jax)


ROWS = {
    "sparse-2k": partial(random, (2_000, 30, 170, 11), 256),
    "sparse-20k": partial(random, (20_000, 100, 1_900, 21), 256, jax_must=8),
    "sparse-200k": partial(random, (200_000, 1_000, 19_000, 21), 256),
    "wide": partial(random, (30_000, 5_000, 1_000, 11), 128),
    "drugcell": drugcell,
}
SPARSE = list(ROWS)
ROWS |= {
    "irregular-27": partial(irregular, (27, 5, 8, 5)),
    "irregular-90": partial(irregular, (90, 10, 20, 7)),
    "dense": dense,
    "groups": groups,
}
