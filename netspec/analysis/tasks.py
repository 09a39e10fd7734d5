"""Trials as work for some worker: their engine, their cost, and which of them form a batch of fits."""

import os
import signal
import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from netspec.analysis.trials import Trial, TrialResult
from netspec.engine import (
    Scored,
    batches_of,
    choose_engine,
    one_blas_thread,
    pass_seconds,
    run_together,
)
from netspec.errors import NetspecError, Problem
from netspec.model import rows
from netspec.ops.activations import ACTIVATIONS, Activation
from netspec.ops.losses import LOSSES, Loss
from netspec.ops.updates import UPDATES
from netspec.optim.settings import Settings
from netspec.training.staging import outline
from netspec.version import __version__

_SETUP_SECONDS = 0.01
_SOLVER_SECONDS = 5e-5  # of Python around each pass, where the step loop is not the engine's


class Job(NamedTuple):
    """A trial with its engine chosen, and a rough time for it."""

    trial: Trial
    seconds: float
    python_seconds: float  # the part that threads cannot share
    cells: int  # in its table of rows
    batch_key: tuple[Hashable, str] | None
    """A wiring and a precision, if it can be vectorised with others that have them."""


def jobs_of(trials: Sequence[Trial]) -> list[Job]:
    """The engine goes by the size of the whole experiment."""
    first = {id(trial.model): trial for trial in reversed(trials)}
    sizes = {key: _size(trial) for key, trial in first.items()}
    by_wiring: Counter[Hashable] = Counter()
    for trial in trials:
        by_wiring[sizes[id(trial.model)].wiring] += sizes[id(trial.model)].passes

    def engine(key: int, passes: float) -> str:
        return choose_engine(
            first[key].model.graph.plan, sizes[key].scored, sizes[key].settings.batch, passes
        )

    compiles = any(engine(key, by_wiring.total()) != "numpy" for key in sizes)
    engines = {}
    for key, size in sizes.items():
        usual = "compiled" if compiles else "numpy"
        usual = "unrolled" if engine(key, by_wiring[size.wiring]) == "unrolled" else usual
        engines[key] = usual if size.engine == "auto" else size.engine
    return [_job(trial, sizes[id(trial.model)], engines[id(trial.model)]) for trial in trials]


class _Size(NamedTuple):
    wiring: Hashable
    scored: Scored
    settings: Settings  # of the longest stage
    passes: int
    cells: int
    engine: str  # as stated, or numpy if no other can run every stage


def _size(trial: Trial) -> _Size:
    model, plan = trial.model, trial.model.graph.plan
    train = rows.usable(model.encoding, trial.splits.train)
    if not train.weight.sum():
        raise NetspecError(Problem("a fold has no rows to train on", "use more rows, or fewer empty cells"))
    table = model.source.with_settings(trial.settings).spec.train
    examples, stages, compilable = outline(model, table, train)
    engine = table.engine or "auto"
    return _Size(
        (plan.blocks, plan.source.tobytes(), plan.target.tobytes(), examples.scored),
        examples.scored,
        max(stages, key=lambda settings: settings.passes(len(train))),
        round(sum(settings.passes(len(train)) for settings in stages)),
        len(trial.data) * len(examples.table),
        engine if compilable or engine != "auto" else "numpy",
    )


def _job(trial: Trial, size: _Size, engine: Any) -> Job:
    settings = replace(size.settings, engine=engine)
    kernel = size.passes * pass_seconds(trial.model.graph.plan, size.scored, engine, settings.batch)
    python = _SETUP_SECONDS + size.passes * _SOLVER_SECONDS * (settings.optimizer not in UPDATES)
    return Job(
        replace(trial, settings={**trial.settings, "engine": engine}),
        python + kernel,
        python + kernel * (engine == "numpy"),
        size.cells,
        (size.wiring, settings.dtype) if settings.is_vectorized else None,
    )


@dataclass(frozen=True)
class Task:
    """Trials by number, to run as one batch of fits, with what another process needs to run them."""

    trials: dict[int, Trial]
    activations: list[Activation]
    losses: list[Loss]
    sender: int
    version: str

    def run(self, **options: Any) -> dict[int, TrialResult]:
        if self.version != __version__:
            message = f"a worker has netspec {__version__}, not {self.version}"
            raise NetspecError(Problem(message, "install the same version everywhere"))
        if self.sender != os.getpid() and threading.current_thread() is threading.main_thread():
            # Ctrl-C reaches every process, and the sender handles it.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        for activation in self.activations:
            ACTIVATIONS.add(activation)
        for loss in self.losses:
            LOSSES.add(loss)
        with one_blas_thread():
            outcomes = run_together([partial(trial.run, **options) for trial in self.trials.values()])
        shared = [replace(outcome, seconds=outcome.seconds / len(outcomes)) for outcome in outcomes]
        return dict(zip(self.trials, shared, strict=True))


def tasks_of(jobs: Mapping[int, Job], workers: int) -> list[Task]:
    by_key: defaultdict[tuple[Hashable, str], list[int]] = defaultdict(list)
    groups: list[Sequence[int]] = []
    for at, job in jobs.items():
        if job.batch_key:
            by_key[job.batch_key].append(at)
        else:
            groups.append([at])
    for (_, dtype), members in by_key.items():
        cells = max(jobs[at].cells for at in members)
        groups += batches_of(members, dtype, -(-workers // len(by_key)), cells)
    context = (ACTIVATIONS.added(), LOSSES.added(), os.getpid(), __version__)
    return [Task({at: jobs[at].trial for at in group}, *context) for group in groups]
