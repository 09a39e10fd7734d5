"""Run many trials: in this process, on all cores, or on a Dask cluster. The outcomes are the same."""

import gc
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict
from uuid import uuid4

from netspec.analysis.tasks import Job, Task, jobs_of, tasks_of
from netspec.analysis.trials import Trial, TrialResult, fingerprints
from netspec.engine import cores, on_threads, one_blas_thread
from netspec.errors import NetspecError, Problem, quoted
from netspec.optim.checkpoint import Checkpoint

_WORTH_PROCESSES = 6.0  # estimated seconds of fitting; a worker takes about two to import and load everything
_CONNECT_SECONDS = 10.0

Finished = Generator[dict[int, TrialResult], None, None]


class Running(TypedDict, total=False):
    """How an experiment's fits are run. None of it changes a result."""

    workers: int | None
    """How many cores of this machine to use. Default: all, if the job is large enough to gain."""
    scheduler: str | None
    """The address of a Dask scheduler, to run on its workers instead."""
    checkpoint: str | PathLike[str] | None
    """A file of finished fits, from which the same call goes on after an interruption."""
    progress: Callable[[int, int], None] | None
    """Called with the number of fits that are done, and of all fits."""


class Batch(NamedTuple):
    outcomes: list[TrialResult]
    resumed: int
    """How many came from the checkpoint."""
    cache: Checkpoint | None

    def by(self, size: int) -> list[list[TrialResult]]:
        return [self.outcomes[at : at + size] for at in range(0, len(self.outcomes), size)]

    def finish(self) -> None:
        """Remove the checkpoint, once no interruption can lose the result."""
        if self.cache:
            self.cache.remove()


def run_trials(
    trials: Sequence[Trial],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Batch:
    if workers is not None and (workers < 1 or scheduler):
        raise NetspecError(Problem("workers must be 1 or more, and cannot go with a scheduler"))
    jobs = jobs_of(trials)
    cache = None if checkpoint is None else Checkpoint(Path(checkpoint), "experiment")
    keys = fingerprints([job.trial for job in jobs]) if cache else []
    known = cache.records if cache else {}
    done = {at: TrialResult(**known[key]) for at, key in enumerate(keys) if key in known}
    resumed, left = len(done), {at: job for at, job in enumerate(jobs) if at not in done}
    with closing(_start(left, workers, scheduler)) as finished:
        for at, outcome in chain.from_iterable(each.items() for each in finished):
            if outcome.stop == "interrupted":
                raise KeyboardInterrupt
            done[at] = outcome
            if cache:
                cache.append(keys[at], vars(outcome))
            if progress:
                progress(len(done), len(trials))
    return Batch([done[at] for at in range(len(trials))], resumed, cache)


def _start(jobs: Mapping[int, Job], workers: int | None, scheduler: str | None) -> Finished:
    seconds, python = (
        sum(job.seconds for job in jobs.values()),
        sum(job.python_seconds for job in jobs.values()),
    )
    threaded = python < min(seconds / 2, _WORTH_PROCESSES)
    workers = workers or (cores() if threaded or seconds > _WORTH_PROCESSES else 1)
    tasks = tasks_of(jobs, workers)
    if scheduler:
        return _on_cluster(tasks, scheduler)
    alone = min(workers, len(tasks)) <= 1
    if alone and len(tasks) == len(jobs):  # a batch of fits has threads of its own, which Ctrl-C must reach
        return (task.run() for task in tasks)
    if alone or threaded:
        return _on_threads(tasks, workers)
    _compile_once(job.trial for job in jobs.values())
    return _on_cores(tasks, min(workers, len(tasks)))


def _on_threads(tasks: Iterable[Task], workers: int) -> Finished:
    """For fits that spend their time in compiled code: threads begin at once, where processes take seconds."""
    stop = threading.Event()
    runs = [partial(task.run, interrupt=stop) for task in tasks]
    # One limit on BLAS, SciPy's too, for the whole run: else it would come and go with the other threads' fits.
    import_module("scipy.linalg")
    with one_blas_thread(), closing(on_threads(runs, workers, stop)) as finished:
        yield from (outcomes for _, outcomes in finished)


def _compile_once(trials: Iterable[Trial]) -> None:
    """Begin one fit here, so that the workers find the compiled engine in the cache."""
    if trial := next((each for each in trials if each.settings["engine"] != "numpy"), None):
        stop = threading.Event()
        trial.run(interrupt=stop, progress=lambda at: stop.set() if at.epoch else None)


def _on_cores(tasks: Iterable[Task], workers: int) -> Finished:
    from joblib import Parallel, delayed

    parallel = Parallel(workers, backend="loky", return_as="generator_unordered", max_nbytes=None)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*tasks.* (cancelled|not used)", UserWarning)
            yield from parallel(map(delayed(Task.run), tasks))
    except BrokenExecutor:
        hint = "if memory ran out, use fewer workers; finished fits are in the checkpoint, if there is one"
        raise NetspecError(Problem("a worker process was killed", hint)) from None


def _on_cluster(tasks: Iterable[Task], scheduler: str) -> Finished:
    """Each task carries all its data, so the scheduler can give a lost worker's share to another."""
    try:
        dask = import_module("distributed")
    except ImportError:
        raise NetspecError(Problem("a scheduler needs Dask", 'pip install "dask[distributed]"')) from None
    with _connected(dask, scheduler) as client:
        futures = (client.submit(task.run, key=f"netspec-{uuid4().hex}") for task in tasks)
        # Only a few tasks wait on the scheduler at a time, which bounds its memory.
        waiting = dask.as_completed(loop=client.loop)
        try:
            while True:
                room = 4 * max(sum(client.nthreads().values()), 2) - waiting.count()
                waiting.update(islice(futures, max(room, 0)))
                if waiting.is_empty():
                    return
                yield next(waiting).result()
        except (dask.KilledWorker, CancelledError, OSError) as error:
            hint = "see the cluster's logs; finished fits are in the checkpoint, if there is one"
            raise NetspecError(Problem(f"the cluster could not finish a fit: {error}", hint)) from None


def _connected(dask: Any, scheduler: str) -> Any:
    with suppress(OSError, ValueError):
        return dask.Client(scheduler, set_as_default=False, timeout=_CONNECT_SECONDS)
    gc.collect()  # a client that failed to connect hangs if it is closed only as Python exits
    hint = "start one with `dask scheduler`, and give its address, as in tcp://HOST:8786"
    raise NetspecError(Problem(f"no Dask scheduler answers at {quoted(scheduler)}", hint))
