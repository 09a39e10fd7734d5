"""Many small fits, and per-row backprop."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from types import ModuleType

import netspec
from benchmarks import graphs
from benchmarks.bench import Bench
from benchmarks.graphs import Task
from benchmarks.ours import Ours
from benchmarks.results import Comparison, Time
from benchmarks.timing import CORES

_RATES = [0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1]
_FOLDS = 4
_R_STARTS = 4 * CORES


def boston(bench: Bench) -> Iterator[Comparison]:
    starts, steps = bench.size((640, 2000), (_R_STARTS, 50))
    task = graphs.boston_task(bench.rng)
    noise = bench.rng.normal(size=(starts - 1, len(task.dag.weight)))
    tasks = [task, *(replace(task, dag=replace(task.dag, weight=task.dag.weight + each)) for each in noise)]
    single, double = (Ours(task, dtype, bench.folder) for dtype in ("float32", "float64"))

    def all_starts(ours: Ours) -> None:
        fit = ours.net.train(ours.rows, epochs=steps, restarts=starts)
        assert [start.epochs for start in fit.starts] == [steps] * starts

    def in_r(peer: ModuleType) -> Iterator[Time]:
        few = tasks[:_R_STARTS]
        double.check("R neuralnet", lambda count: peer.run(few, count, bench.folder).loss)
        seconds, _, version = min(peer.run(few, steps, bench.folder) for _ in range(2))
        yield Time(
            f"R neuralnet {version}", seconds * starts / len(few), note=f"scaled from {len(few)} starts"
        )

    def in_jax(peer: ModuleType) -> list[Time]:
        return single.rivals(peer.many_forms(tasks), bench.clock, 1 / steps, "scaled from fewer steps")

    times = [
        Time(each.dtype, bench.clock.call(partial(all_starts, each)), each.dtype) for each in (single, double)
    ]
    work = f"{starts} starts of Boston 13-5-3-1, {steps:,} steps of rprop+"
    yield Comparison(work, times[:1], bench.peer("jax", in_jax), 2.5)
    yield Comparison("the same, beside R", times[1:], bench.peer("neuralnet", in_r), 30)


def _in_turn(train: Callable[[Task, int], float], epochs: int, tasks: Sequence[Task]) -> list[float]:
    return [train(task, epochs) for task in tasks]


def _single_threaded(bench: Bench, tasks: Sequence[Task]) -> list[Time]:
    """FANN and ffnet, for each row and fit, with the fits shared among processes."""

    def measure(tasks: Sequence[Task], note: str, peer: ModuleType) -> list[Time]:
        ours, shares = Ours(tasks[0], "float64", bench.folder), [tasks[at::CORES] for at in range(CORES)]
        with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:

            def shared(epochs: int) -> float:
                first, *_ = pool.map(partial(_in_turn, peer.train, epochs), shares)
                return first[0]

            train = shared if len(tasks) > 1 else partial(peer.train, tasks[0])
            return ours.rivals({peer.NAME: train}, bench.clock, len(tasks) * len(tasks[0].x), note)

    batched = [replace(task, per_row=False) for task in tasks]
    return [
        *bench.peer("fann", partial(measure, tasks, "")),
        *bench.peer("ffnet", partial(measure, batched, "full batch, as it has no per-row updates")),
    ]


def per_row(bench: Bench) -> Iterator[Comparison]:
    task = graphs.car_task(bench.rng)
    ours = Ours(task, "float64", bench.folder).step(bench.clock, len(task.x))
    yield Comparison(
        "per-row backprop, car 5-5-3-1, for each row", [ours], _single_threaded(bench, [task]), 1
    )


def per_row_sweep(bench: Bench) -> Iterator[Comparison]:
    task, epochs = graphs.car_task(bench.rng), bench.size(2000, 2)
    kept = len(task.x) * (_FOLDS - 1) // _FOLDS
    fold = replace(task, x=task.x[:kept], t=task.t[:kept])
    tasks = [replace(fold, rate=rate) for rate in reversed(_RATES) for _ in range(_FOLDS)]
    # The first fit is the one that is checked, and FANN's derivatives are exact only while no node saturates.
    tasks.sort(key=lambda each: each.rate != task.rate)

    def swept(dtype: str) -> Time:
        ours = Ours(task, dtype, bench.folder)
        net, grid = ours.net.overlay({"train.epochs": epochs}), {"train.rate": _RATES}
        seconds = bench.clock.call(lambda: netspec.sweep(net, grid, ours.rows, folds=_FOLDS))
        updates = epochs * (len(tasks) * kept + len(task.x))  # a sweep ends with a fit to all rows
        return Time(dtype, seconds / updates, dtype, f"a sweep of {seconds:.3g} s")

    def in_jax(peer: ModuleType) -> list[Time]:
        ours = Ours(tasks[0], "float32", bench.folder)
        return ours.rivals(peer.many_forms(tasks), bench.clock, len(tasks) * kept)

    double, single = swept("float64"), swept("float32")
    work = f"per-row backprop, {len(tasks)} fits of {epochs:,} epochs, for each row and fit"
    yield Comparison(work, [double], _single_threaded(bench, tasks), 4)
    yield Comparison("the same, beside JAX", [single], bench.peer("jax", in_jax), 2)


ROWS = {"boston": boston, "per-row": per_row, "per-row-sweep": per_row_sweep}
