"""Drive the engine's step loop, a chunk at a time: sgd, adam and Rprop."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from netspec.engine import buffers, fit_batches
from netspec.engine.executor import Shards
from netspec.engine.selection import pass_work
from netspec.engine.steps import Descent, EpochLog
from netspec.ops.updates import UPDATES
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import Objective

_CALL_SECONDS = 0.1  # at most, so that Ctrl-C and the time limit are soon noticed
_LOG_CELLS, _ORDER_CELLS = 1 << 22, 1 << 18  # of a chunk


def descend(objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    settings, run, executor = monitor.settings, monitor.run, objective.executor
    plan, rows = objective.plan, objective.examples.rows
    per_epoch = -(-rows // settings.batch)
    work_per_second, overhead = (1e10, 500) if executor.is_compiled else (1e8, 50_000)  # in edge-rows
    work = max(settings.batch, 8) * pass_work(plan) + overhead
    most_updates = int(max(1, _CALL_SECONDS * work_per_second // work))
    room = min(_LOG_CELLS // plan.size, _ORDER_CELLS // (rows if per_epoch > 1 else 1))
    most_epochs = max(1, min(most_updates // per_epoch, room, settings.epochs + 1))

    vectors, width = executor.w.lanes.shape
    log = EpochLog(
        np.zeros(most_epochs),
        np.zeros(most_epochs),
        buffers.aligned(most_epochs * vectors, width, executor.dtype),
        int(settings.tolerance > 0),
    )
    order = np.zeros((most_epochs, rows if per_epoch > 1 else 0), np.int32)
    part, lone_rows = objective.whole, None
    if per_epoch > 1:
        order[:] = objective.examples.file_order
        data = buffers.rows_of(objective.examples.by_row, order.reshape(-1))
        if settings.is_vectorized:
            lone_rows = data
        else:
            part = Shards(executor, data, settings.batch, backward=True, spinning=settings.is_spinning)
            part.unroll(gradient=True)
    memory = buffers.aligned(2 * vectors, width, executor.dtype)
    rule = UPDATES[settings.optimizer]
    rate_scales = np.zeros(
        min(most_updates, most_epochs * per_epoch) if rule.rate_scale else 0, executor.dtype
    )
    job = Descent(
        objective.objective_state,
        log,
        objective.whole.passes[0],
        part.passes[0],
        settings.batch,
        UPDATES.codes[rule.name],
        float(settings.momentum),
        float(settings.rate if settings.uses("rate") else settings.max_step),
        int(rule.rate_scale is not None),
        rate_scales,
        memory[:vectors],
        memory[vectors:],
    )
    run_steps = _step_loop(objective, part, job, lone_rows)
    if run.state:
        objective.weights[:], memory[:] = run.state["weights"], run.state["memory"]
        rng.bit_generator.state = json.loads(str(run.state["rng"]))

    while not run.stop:
        done, epochs = run.epochs + 1, monitor.chunk(most_epochs)
        if per_epoch > 1 and settings.shuffle:
            order[:epochs] = np.arange(rows)
            rng.permuted(order[:epochs], axis=1, out=order[:epochs])
        # An epoch is recorded as it begins, so the last one needs a single update, which is thrown away.
        updates = min(epochs * per_epoch, (settings.epochs - done) * per_epoch + 1)
        for first in range(0, updates, most_updates):
            last = min(first + most_updates, updates)
            if rule.rate_scale:
                rate_scales[: last - first] = rule.rate_scale(
                    done * per_epoch + np.arange(first + 1, last + 1)
                )
            run_steps(first, last)
            if halted := monitor.halted():
                break
        weights = log.weights.reshape(most_epochs, -1)[:epochs, : plan.size]
        monitor.see(log.objective[:epochs], log.steepest[:epochs], weights)
        if last == updates and monitor.remember:
            monitor.pause(
                weights=objective.weights, memory=memory, rng=np.array(json.dumps(rng.bit_generator.state))
            )
        if halted and not run.stop:
            monitor.see_one(objective.measure(), objective.weights)
            run.stop = run.stop or halted


def _step_loop(
    objective: Objective, part: Shards, job: Descent, lone_rows: buffers.Rows | None
) -> Callable[[int, int], None]:
    """`lone_rows` are given if each makes an update of its own, in unrolled code."""
    if lone_rows is None and len(part.passes) > 1:
        return _spinning(objective, part, job)
    kernels, whole = objective.executor.kernels, objective.whole.packed[0][0]
    packed = kernels.Packed(
        job._replace(objective_state=objective.packed, whole=whole, part=part.packed[0][0])
    )
    if lone_rows is not None:
        kind = kernels.kind_of(job)
        return lambda first, last: fit_batches.submit(
            kind, kernels.StepRange(job, packed, lone_rows, first, last)
        )
    return partial(kernels.run_steps, packed)


def _spinning(objective: Objective, part: Shards, job: Descent) -> Callable[[int, int], None]:
    kernels = objective.executor.kernels
    pools = {shards: kernels.spin_pool.spin_pool_of(shards.packed) for shards in (objective.whole, part)}
    whole = pools[objective.whole]
    packed = kernels.Packed(job._replace(objective_state=objective.packed, whole=whole, part=pools[part]))
    kernels.coordinate_steps(packed, 0, 0)  # so that no helper spins while it compiles

    def run_steps(first: int, last: int) -> None:
        whole.queue[kernels.spin_pool.DISMISSED] = 0
        with part.beside(partial(kernels.work, packed)):
            try:
                kernels.coordinate_steps(packed, first, last)
            finally:
                whole.queue[kernels.spin_pool.DISMISSED] = 1

    return run_steps
