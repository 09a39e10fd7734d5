"""Set up the buffers of `steps.run_steps`, and run it on one thread, on a spin pool, or in a batch of fits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from netspec.arrays import Floats
from netspec.engine import buffers, fit_batches
from netspec.engine.evaluator import Evaluator
from netspec.engine.executor import Shards
from netspec.engine.selection import pass_seconds
from netspec.engine.steps import Descent, EpochLog
from netspec.engine.threads import CONTENTION
from netspec.ops.updates import UPDATES
from netspec.sparse import Matrix

_CALL_SECONDS = 0.1  # at most, so that Ctrl-C and the time limit are soon noticed
_NUMPY_CALL_SECONDS = 0.015  # a call costs numpy nothing extra, and a short one wastes less at a stop
_SHARED_UPDATE = 8_000  # parameters; fewer are updated before a second thread has its part
_LOG_CELLS, _ORDER_CELLS = 1 << 22, 1 << 18  # of a chunk


class StepLoop:
    """Updates an evaluator's weights, a chunk of up to `most_epochs` at a time, `most_updates` to a call of `run`.

    The caller fills `order`, [epoch, row], with the rows that minibatches visit in `by_row()`, the table laid out row
    by row. `memory` is the optimiser's state. If `vectorized`, each row makes an update of its own, in unrolled code.
    The masks of dropout follow from `seed`.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        by_row: Callable[[], Matrix],
        *,
        optimizer: str,
        rate: float,
        momentum: float,
        batch: int,
        epochs: int,
        log_gradient: bool,
        vectorized: bool,
        seed: int = 0,
    ) -> None:
        executor, rows, self._size = evaluator.executor, evaluator.rows, evaluator.plan.size
        self.per_epoch = -(-rows // batch)
        has_dropout, self._seed = int(executor.net.has_dropout), seed
        ordered_rows = rows if self.per_epoch > 1 or has_dropout else 0
        seconds = pass_seconds(executor.plan, executor.scored, executor.engine, batch)
        call_seconds = _CALL_SECONDS if executor.is_compiled else _NUMPY_CALL_SECONDS
        self.most_updates = int(max(1, call_seconds // seconds))
        room = min(_LOG_CELLS // self._size, _ORDER_CELLS // max(ordered_rows, 1))
        self.most_epochs = most = max(1, min(self.most_updates // self.per_epoch, room, epochs + 1))

        vectors, width = executor.w.lanes.shape
        self.order = np.zeros((most, ordered_rows), np.int32)
        self.memory = buffers.aligned(2 * vectors, width, executor.dtype)
        self._rate_scale = UPDATES[optimizer].rate_scale
        updates = min(self.most_updates, most * self.per_epoch)
        data = executor.rows_of(by_row(), self.order.reshape(-1)) if ordered_rows else None
        part = evaluator.whole
        if data and not vectorized:
            part = Shards(executor, data, batch, backward=True, spinning=evaluator.spinning).unroll(
                gradient=True
            )
        logged_weights = buffers.aligned(most * vectors, width, executor.dtype)
        self._job = Descent(
            objective_state=evaluator.state,
            log=EpochLog(np.zeros(most), np.zeros(most), logged_weights, int(log_gradient)),
            whole=evaluator.whole.passes[0],
            part=part.passes[0],
            batch=batch,
            rule=UPDATES.codes[optimizer],
            momentum=float(momentum),
            rate=float(rate),
            has_rate_scale=int(self._rate_scale is not None),
            rate_scales=np.zeros(updates if self._rate_scale else 0, executor.dtype),
            memory=self.memory[:vectors],
            more_memory=self.memory[vectors:],
            has_dropout=has_dropout,
            salts=np.zeros(updates * has_dropout, np.int64),
            code=part.passes[0].code,
        )
        self._run = _runner(evaluator, part, self._job, data if vectorized else None)

    def run(self, epochs_before: int, first: int, last: int) -> None:
        """Make updates first..last-1 of the chunk that follows so many epochs."""
        if self._rate_scale or self._job.has_dropout:
            counts = epochs_before * self.per_epoch + np.arange(first + 1, last + 1)
            if self._rate_scale:
                self._job.rate_scales[: last - first] = self._rate_scale(counts)
            if self._job.has_dropout:
                self._job.salts[: last - first] = buffers.odd_numbers(self._seed + counts)
        self._run(first, last)

    def logged(self, epochs: int) -> tuple[Floats, Floats, Floats]:
        """J, its largest derivative, and the weights as [epoch, parameter], at the start of the chunk's epochs."""
        log = self._job.log
        weights = log.weights.reshape(self.most_epochs, -1)[:epochs, : self._size]
        return log.objective[:epochs], log.steepest[:epochs], weights


def _runner(
    evaluator: Evaluator, part: Shards, job: Descent, single_rows: buffers.Rows | None
) -> Callable[[int, int], None]:
    if single_rows is None and len(part.passes) > 1:
        return _on_spin_pool(evaluator, part, job)
    kernels, whole = evaluator.executor.kernels, evaluator.whole.packed[0][0]
    packed = kernels.Packed(
        job._replace(objective_state=evaluator.packed, whole=whole, part=part.packed[0][0])
    )
    if single_rows is None:
        return partial(kernels.run_steps, packed)
    kind = kernels.kind_of(job)
    return lambda first, last: fit_batches.submit(
        kind, kernels.StepRange(job, packed, single_rows, first, last)
    )


def _on_spin_pool(evaluator: Evaluator, part: Shards, job: Descent) -> Callable[[int, int], None]:
    kernels = evaluator.executor.kernels
    # Ties and the stop rule read the whole gradient before the update does.
    is_read = evaluator.state.ties or (job.log.log_gradient and part is evaluator.whole)
    shares_update = not is_read and evaluator.plan.size >= _SHARED_UPDATE
    own = kernels.spin_pool.spin_pool_of(part.packed, adds_late=shares_update)
    whole = (
        own
        if part is evaluator.whole
        else kernels.spin_pool.spin_pool_of(evaluator.whole.packed, adds_late=False)
    )
    packed = kernels.Packed(job._replace(objective_state=evaluator.packed, whole=whole, part=own))
    kernels.coordinate_steps(packed, 0, 0)  # so that no worker spins while it compiles

    def run_steps(first: int, last: int) -> None:
        """The shards are the same whoever runs them, so on a busy machine this thread does them all for a while."""
        if part.threads == 1 or CONTENTION.is_busy():
            kernels.coordinate_steps(packed, first, last)
            return
        whole.queue[kernels.spin_pool.CLOSED] = 0
        with CONTENTION.measuring(part.threads), part.beside(partial(kernels.work, packed)):
            try:
                kernels.coordinate_steps(packed, first, last)
            finally:
                whole.queue[kernels.spin_pool.CLOSED] = 1

    return run_steps
