"""Run many trials: in this process, on all cores, or on a Dask cluster. The outcomes are the same."""

import gc
import os
import signal
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict
from uuid import uuid4

from netspec import bind, rows
from netspec.analysis.trials import Ledger, Outcome, Trial, fingerprints
from netspec.engine.frames import Scored
from netspec.engine.machine import choose_engine, cores, is_compilable
from netspec.errors import NetspecError, Problem, quoted
from netspec.ops.activations import ACTIVATIONS, Activation
from netspec.ops.losses import LOSSES, Loss
from netspec.staging import stated_settings
from netspec.training.settings import resolve
from netspec.version import __version__

_WORTH_PROCESSES = 6.0  # estimated seconds of fitting; a worker takes about two to import and load everything
_CONNECT_SECONDS = 10.0

Finished = Generator[tuple[int, Outcome], None, None]


class Running(TypedDict, total=False):
    """How an experiment's fits are run. None of it changes a result."""

    workers: int | None
    """Processes on this machine. Default: one for each core, if the job is large enough to gain."""
    scheduler: str | None
    """The address of a Dask scheduler, to run on its workers instead."""
    checkpoint: str | PathLike[str] | None
    """A file of finished fits, from which the same call goes on after an interruption."""
    progress: Callable[[int, int], None] | None
    """Called with the number of fits that are done, and of all fits."""


class Batch(NamedTuple):
    outcomes: list[Outcome]
    resumed: int
    """How many came from the checkpoint."""
    ledger: Ledger | None

    def by(self, size: int) -> list[list[Outcome]]:
        return [self.outcomes[at : at + size] for at in range(0, len(self.outcomes), size)]

    def finish(self) -> None:
        """Remove the checkpoint, once no interruption can lose the result."""
        if self.ledger:
            self.ledger.remove()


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
    trials, seconds = _with_engine(trials)
    ledger = None if checkpoint is None else Ledger(Path(checkpoint))
    keys = fingerprints(trials) if ledger else []
    done = {at: ledger.known[key] for at, key in enumerate(keys) if key in ledger.known} if ledger else {}
    resumed, left = len(done), [at for at in range(len(trials)) if at not in done]
    if workers is None:
        workers = cores() if sum(seconds[at] for at in left) > _WORTH_PROCESSES else 1
    ops = (ACTIVATIONS.added(), LOSSES.added())
    errands = (_Errand(at, trials[at], *ops, os.getpid(), __version__) for at in left)
    if scheduler:
        finished = _on_cluster(errands, scheduler)
    elif min(workers, len(left)) > 1:
        _compile_once(trials[at] for at in left)
        finished = _on_cores(errands, min(workers, len(left)))
    else:
        finished = (_run(errand) for errand in errands)
    with closing(finished):
        for at, outcome in finished:
            if outcome.stop == "interrupted":
                raise KeyboardInterrupt
            done[at] = outcome
            if ledger:
                ledger.note(keys[at], outcome)
            if progress:
                progress(len(done), len(trials))
    return Batch([done[at] for at in range(len(trials))], resumed, ledger)


def _with_engine(trials: Sequence[Trial]) -> tuple[list[Trial], list[float]]:
    """The trials with their engine settled by the size of the whole job, and a rough time for each."""
    first = {id(trial.model): trial for trial in reversed(trials)}
    uses = Counter(id(trial.model) for trial in trials)
    sizes = {key: _size(trial) for key, trial in first.items()}
    sweeps = sum(size.sweeps * uses[key] for key, size in sizes.items())
    pays = any(
        choose_engine(first[key].model.graph.plan, size.scored, size.batch, sweeps) == "compiled"
        for key, size in sizes.items()
    )
    settled, seconds = [], []
    for trial in trials:
        size, plan = sizes[id(trial.model)], trial.model.graph.plan
        usual = "compiled" if pays and is_compilable(plan, size.scored) else "numpy"
        engine = usual if size.engine == "auto" else size.engine
        settled.append(replace(trial, settings={**trial.settings, "engine": engine}))
        overhead, cell = (5e-5, 3e-10) if engine == "compiled" else (2e-4, 2e-9)
        seconds.append(0.01 + size.sweeps * (overhead + cell * size.batch * (plan.edges + 8 * plan.nodes)))
    return settled, seconds


class _Size(NamedTuple):
    scored: Scored
    batch: int
    sweeps: float
    engine: str


def _size(trial: Trial) -> _Size:
    model = trial.model
    train = rows.usable(model.encoding, trial.sides.train)
    if not train.weight.sum():
        raise NetspecError(Problem("a fold has no rows to train on", "use more rows, or fewer empty cells"))
    with model.source.locating():
        encoding = model.encoding.fitted(train.inputs, train.targets, train.weight)
        examples = bind.examples(model.graph, encoding, train)
    table = model.source.with_settings(trial.settings).spec.train
    stated, sweeps, batch = stated_settings(table), 0.0, len(train)
    for stage in [stated_settings(stage) for stage in table.stages] or [{}]:
        settings = resolve(stated | stage, model.graph.plan, examples)
        sweeps += settings.sweeps(len(train))
        batch = min(batch, settings.batch)
    return _Size(examples.scored, batch, sweeps, table.engine or "auto")


def _compile_once(trials: Iterable[Trial]) -> None:
    """Begin one fit here, so that the workers find the compiled engine in the cache."""
    if trial := next((each for each in trials if each.settings["engine"] == "compiled"), None):
        enough = threading.Event()
        trial.run(interrupt=enough, progress=lambda at: enough.set() if at.epoch else None)


@dataclass(frozen=True)
class _Errand:
    """A trial, with what another process needs to run it."""

    at: int
    trial: Trial
    activations: list[Activation]
    losses: list[Loss]
    sender: int
    version: str


def _run(errand: _Errand) -> tuple[int, Outcome]:
    if errand.version != __version__:
        message = f"a worker has netspec {__version__}, not {errand.version}"
        raise NetspecError(Problem(message, "install the same version everywhere"))
    if errand.sender != os.getpid() and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process; the sender answers it
    for activation in errand.activations:
        ACTIVATIONS.add(activation)
    for loss in errand.losses:
        LOSSES.add(loss)
    with _blas().limit(limits=1):  # the number of threads changes the rounding
        return errand.at, errand.trial.run()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _on_cores(errands: Iterable[_Errand], workers: int) -> Finished:
    from joblib import Parallel, delayed

    parallel = Parallel(workers, backend="loky", return_as="generator_unordered", max_nbytes=None)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*tasks.* (cancelled|not used)", UserWarning)
            yield from parallel(map(delayed(_run), errands))
    except BrokenExecutor:
        hint = "if memory ran out, use fewer workers; finished fits are in the checkpoint, if there is one"
        raise NetspecError(Problem("a worker process was killed", hint)) from None


def _on_cluster(errands: Iterable[_Errand], scheduler: str) -> Finished:
    """Each errand carries all its data, so the scheduler can give a lost worker's share to another."""
    try:
        dask = import_module("distributed")
    except ImportError:
        raise NetspecError(Problem("a scheduler needs Dask", 'pip install "dask[distributed]"')) from None
    with _connected(dask, scheduler) as client:
        futures = (client.submit(partial(_run, errand), key=f"netspec-{uuid4().hex}") for errand in errands)
        # Only a few errands wait on the scheduler at a time, which bounds its memory.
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
