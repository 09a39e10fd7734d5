"""Run the stages in order, each with its restarts. The best start of one stage begins the next."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import (
    MeanLoss,
    Scored,
    batches_of,
    cores,
    is_in_batch,
    on_threads,
    one_blas_thread,
    pass_seconds,
    run_together,
)
from netspec.graph.parameters import Parameters
from netspec.ops.updates import UPDATES
from netspec.optim.checkpoint import Checkpoint
from netspec.optim.descent import descend
from netspec.optim.examples import Examples
from netspec.optim.folding import Reduced, fold, looking_up
from netspec.optim.lbfgs import minimise
from netspec.optim.least_squares import solve
from netspec.optim.levenberg_marquardt import minimise_squares
from netspec.optim.monitor import Run, StopMonitor
from netspec.optim.objective import Objective, mean_loss
from netspec.optim.settings import Settings
from netspec.optim.stability import stabilized, with_margin
from netspec.optim.standardization import Standardization
from netspec.optim.starts import Starts
from netspec.sparse import PartlySparse

_SOLVERS = {"lbfgs": minimise, "lm": minimise_squares, "least_squares": solve}
_THREADED_SECONDS = 0.025  # of one start; shorter ones are mostly Python, which threads cannot share


class Stage(NamedTuple):
    parameters: Parameters  # with only this stage's parameters free
    used: Bools  # the parameters that its outputs depend on
    scored: Scored
    standard: Standardization
    train: Examples  # standardised, as is `validation`
    validation: Examples | None
    settings: Settings
    start: Floats | None = None  # better first values than the given ones; NaN where there are none
    is_solved: bool = False  # whether those are the minimum


class Progress(NamedTuple):
    """Stages and starts count from 0. `weights` are the best so far in this start, by parameter."""

    stage: int
    stages: int
    start: int
    starts: int
    epoch: int
    epochs: int
    objective: float
    weights: Floats


@dataclass
class Trainer:
    parameters: Parameters
    stages: Sequence[Stage]
    default: Floats
    """What each parameter holds if nothing is given; NaN for weights."""
    group: Ints
    """[node]: a number that the members of a hidden group share, else -1."""
    progress: Callable[[Progress], None] | None = None
    checkpoint: Checkpoint | None = None
    threads: int | None = None
    interrupt: threading.Event = field(default_factory=threading.Event)

    def train(self, given: Floats) -> list[list[Run]]:
        """The runs of each stage that was reached, best first. Their weights are complete."""
        results = []
        with self._catching_ctrl_c():
            for number, stage in enumerate(self.stages):
                if stage.start is not None:
                    given = np.where(np.isnan(stage.start), given, stage.start)
                runs = self._stage(number, stage, given)
                results.append(runs)
                if self.interrupt.is_set() or runs[0].stop == "diverged":
                    break
                given = np.where(stage.used | stage.parameters.moves(), runs[0].weights, given)
        if self.checkpoint:
            self.checkpoint.write() if self.interrupt.is_set() else self.checkpoint.remove()
        return results

    def _stage(self, number: int, stage: Stage, given: Floats) -> list[Run]:
        settings, standard, plan = stage.settings, stage.standard, stage.standard.plan
        starts, moves = Starts(standard, given, self.default, stage.train, settings), stage.parameters.moves()
        parameters, symmetric = standard.engine_parameters(moves), starts.symmetric(self.group)
        reduced, stage = _reduced(stage, parameters, starts, moves)
        run_plan, run_parameters = (
            (reduced.plan, reduced.parameters(parameters)) if reduced else (plan, parameters)
        )
        # Cast here, so that starts which run at once share one copy of the rows.
        stage = stage._replace(
            train=stage.train.cast(settings.dtype),
            validation=stage.validation and stage.validation.cast(settings.dtype),
        )
        mse = None if settings.target_rmse is None else stage.train.for_mse()
        deadline = time.monotonic() + (settings.seconds or inf)
        seconds = settings.epochs * pass_seconds(
            run_plan, stage.train.scored, settings.engine, stage.train.rows
        )
        is_threaded = (
            settings.engine != "numpy" and settings.optimizer not in _SOLVERS and seconds > _THREADED_SECONDS
        )
        workers = min(self.threads or cores(), settings.restarts) if is_threaded else 1
        threads = max(1, (self.threads or cores()) // workers) if workers > 1 else self.threads

        @cache
        def executors(thread: int) -> tuple[Objective, MeanLoss | None, MeanLoss | None]:
            """The starts that run on one thread share these buffers."""
            validation, error = (
                None if rows is None else mean_loss(run_plan, rows, settings, threads)
                for rows in (stage.validation, mse)
            )
            return (
                Objective(with_margin(run_plan), run_parameters, stage.train, settings, threads),
                validation,
                error,
            )

        def run_start(start: int) -> Run | None:
            if start and (self.interrupt.is_set() or time.monotonic() > deadline):
                return None
            name, rng = f"{number}.{start}", np.random.default_rng([settings.seed, number, start])
            jittered = moves & (symmetric & (settings.epochs > 0) | (start > 0))
            drawn = starts.draw(jittered, rng)
            weights = standard.for_engine(drawn)
            first = reduced.narrowed(weights) if reduced else weights

            def decoded(found: Floats) -> Floats:
                """In the data's units. What has not moved is bit-identical, also after rounding to float32."""
                found = reduced.widened(found, weights) if reduced else found
                for exact in (parameters.lower, parameters.upper, weights):
                    with np.errstate(over="ignore"):
                        found = np.where(found == exact.astype(settings.dtype), exact, found)
                found = parameters.place(found[parameters.free], weights)[standard.param]
                values = standard.decode_change(found, drawn, np.where(jittered, np.nan, starts.given))
                return self.parameters.place(values[self.parameters.free], values)

            saved = self.checkpoint.records.get(name) if self.checkpoint else None
            run = Run(**saved).copy(**saved["state"]) if saved else Run(first)
            if run.stop:
                return run
            objective, validation, error = executors(threading.get_ident())
            objective.begin(first)
            monitor = StopMonitor(
                run,
                settings,
                validation,
                error,
                deadline,
                self.interrupt,
                partial(self._report, number, start, decoded),
                partial(self._save, name) if self.checkpoint else None,
                objective.penalty,
                is_watched=self.progress is not None,
            )
            if len(stage.parameters.free) and not stage.is_solved:
                stabilized(_SOLVERS.get(settings.optimizer, descend), objective, monitor, rng)
            else:
                monitor.see_one(objective.measure(), first)
                run.stop = "solved" if stage.is_solved else "nothing to train"
            run.weights, run.score = decoded(run.weights), run.score * standard.loss_unit
            run.penalty_fall *= standard.loss_unit
            run.objective, run.validation = (
                [part * standard.loss_unit for part in curve] for curve in (run.objective, run.validation)
            )
            run.nbytes, run.state = objective.nbytes, {}
            if run.stop != "interrupted":
                self._save(name, run)
            return run

        tasks = [partial(run_start, start) for start in range(settings.restarts)]
        is_batched = settings.is_vectorized and not is_in_batch()
        batches = batches_of(tasks, settings.dtype, workers) if is_batched else [[task] for task in tasks]
        jobs = [partial(run_together, batch) for batch in batches]
        with _holding_blas(settings):
            done = dict(
                on_threads(jobs, workers, self.interrupt) if workers > 1 else enumerate(job() for job in jobs)
            )
        runs = [run for at in range(len(jobs)) for run in done[at] if run]
        return sorted(runs, key=lambda run: (run.stop == "diverged", run.score))

    def _save(self, name: str, run: Run) -> None:
        if self.checkpoint:
            self.checkpoint.update(name, vars(run))

    def _report(self, number: int, start: int, decoded: Callable[[Floats], Floats], run: Run) -> None:
        if self.progress:
            settings = self.stages[number].settings
            counts = (number, len(self.stages), start, settings.restarts, run.epochs, settings.epochs)
            objective = float(run.objective[-1][-1] * self.stages[number].standard.loss_unit)
            try:
                self.progress(Progress(*counts, objective, decoded(run.weights)))
            except KeyboardInterrupt:
                self.interrupt.set()

    @contextmanager
    def _catching_ctrl_c(self) -> Iterator[None]:
        """The first Ctrl-C ends training at the next chunk; a second one ends it at once."""
        usual = signal.default_int_handler
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) != usual
        ):
            yield
            return

        def handle(*_: Any) -> None:
            self.interrupt.set()
            signal.signal(signal.SIGINT, usual)

        signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)


def _reduced(
    stage: Stage, parameters: Parameters, starts: Starts, moves: Bools
) -> tuple[Reduced | None, Stage]:
    """A quicker plan if there is one, and the stage with its rows for that plan."""
    settings, plan, train, validation = stage.settings, stage.standard.plan, stage.train, stage.validation
    if isinstance(train.table, PartlySparse) and settings.optimizer in (*UPDATES, "lbfgs"):
        reduced, train = looking_up(plan, train)
        return reduced, stage._replace(train=train, validation=validation and looking_up(plan, validation)[1])
    # Only minibatches are folded: they make the many passes that repay it.
    is_known = settings.batch < train.rows and not np.isnan(starts.given[~moves]).any()
    if not (folded := fold(plan, parameters, train.scored) if is_known else None):
        return None, stage
    fixed = stage.standard.for_engine(starts.draw(np.zeros_like(moves), np.random.default_rng(0)))
    return folded, stage._replace(
        train=folded.examples(train, fixed, settings.engine),
        validation=validation and folded.examples(validation, fixed, settings.engine),
    )


def _holding_blas(settings: Settings) -> AbstractContextManager[Any]:
    if settings.optimizer not in _SOLVERS and settings.engine != "numpy":
        return nullcontext()
    return one_blas_thread(for_scipy=settings.optimizer in ("lbfgs", "least_squares"))
