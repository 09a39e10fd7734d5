"""Drive the engine's step loop, a chunk at a time: sgd, adam and Rprop."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from netspec.engine import frames, steps
from netspec.engine.machine import Shards
from netspec.engine.steps import Descent, Trail
from netspec.ops.updates import UPDATES
from netspec.training.objective import Objective
from netspec.training.watch import Watch

_CALL_WORK = {"compiled": 2e8, "numpy": 1e7}  # edge-rows in one call: tens of milliseconds
_UPDATE_WORK = {"compiled": 500, "numpy": 50_000}  # what an update costs beside its rows
_CHUNK_CELLS = 1 << 19  # in the trail, and in the order of rows


def descend(objective: Objective, watch: Watch, rng: np.random.Generator) -> None:
    settings, run, machine = watch.settings, watch.run, objective.machine
    plan, rows = objective.plan, objective.examples.rows
    per_epoch = -(-rows // settings.batch)
    work = max(settings.batch, 8) * (plan.edges + 8 * plan.nodes) + _UPDATE_WORK[settings.engine]
    most_updates = int(max(1, _CALL_WORK[settings.engine] // work))
    cells = plan.size if per_epoch == 1 else max(plan.size, rows)
    most_epochs = max(1, min(most_updates // per_epoch, _CHUNK_CELLS // cells, settings.epochs + 1))

    vectors, width = machine.w.lanes.shape
    trail = Trail(
        np.zeros(most_epochs),
        np.zeros(most_epochs),
        frames.aligned(most_epochs * vectors, width, machine.dtype),
        int(settings.tolerance > 0),
    )
    order = np.zeros((most_epochs, rows if per_epoch > 1 else 0), np.int64)
    part = objective.whole
    if per_epoch > 1:
        by_row = np.asfortranarray(objective.examples.table)  # a shuffled row is then one run of memory
        part = Shards(
            machine,
            frames.rows_of(by_row, order.reshape(-1)),
            settings.batch,
            backward=True,
            crewed=settings.is_crewed,
        )
        order[:] = objective.examples.file_order
    memory = frames.aligned(2 * vectors, width, machine.dtype)
    rule, rates = UPDATES[settings.optimizer], np.zeros(most_updates)
    job = Descent(
        objective.goal,
        trail,
        objective.whole.passes[0],
        part.passes[0],
        settings.batch,
        UPDATES.codes[rule.name],
        float(settings.momentum),
        rates,
        memory[:vectors],
        memory[vectors:],
    )
    run_steps = _step_loop(objective, part, job)
    rate = settings.rate if settings.uses("rate") else settings.max_step
    if run.state:
        objective.weights[:], memory[:] = run.state["weights"], run.state["memory"]
        rng.bit_generator.state = json.loads(str(run.state["rng"]))

    while not run.stop:
        done, epochs = run.epochs + 1, watch.chunk(most_epochs)
        if per_epoch > 1 and settings.shuffle:
            order[:epochs] = np.arange(rows)
            rng.permuted(order[:epochs], axis=1, out=order[:epochs])
        # An epoch is recorded as it begins, so the last one needs a single update, which is thrown away.
        updates = min(epochs * per_epoch, (settings.epochs - done) * per_epoch + 1)
        for first in range(0, updates, most_updates):
            last = min(first + most_updates, updates)
            rates[: last - first] = rule.pace(rate, done * per_epoch + np.arange(first + 1, last + 1))
            run_steps(first, last)
            if halted := watch.halted():
                break
        weights = trail.weights.reshape(most_epochs, -1)[:epochs, : plan.size]
        watch.see(trail.objective[:epochs], trail.steepest[:epochs], weights)
        if last == updates and watch.remember:
            watch.pause(
                weights=objective.weights, memory=memory, rng=np.array(json.dumps(rng.bit_generator.state))
            )
        if halted and not run.stop:
            watch.see_one(objective.measure(), objective.weights)
            run.stop = run.stop or halted


def _step_loop(objective: Objective, part: Shards, job: Descent) -> Callable[[int, int], None]:
    """Compiled, for one thread or for a crew; or the plain loop, around numpy's sweep."""
    kernels = objective.machine.kernels
    packed = kernels.Packed(job)
    if objective.machine.is_fused:
        return partial(kernels.run_steps, packed) if len(part.passes) == 1 else _crewed(objective, part, job)
    goal, trail = objective.packed, kernels.Packed(job.trail)

    def score_rows(which: Any, *arguments: Any) -> float:
        return (objective.whole if which is job.whole else part).score(*arguments)

    return partial(
        steps.run_steps,
        job,
        score_rows=score_rows,
        add_penalty=lambda _, loss, rows: kernels.add_penalty(goal, loss, rows),
        record=lambda _, __, epoch, value: kernels.record(goal, trail, epoch, value),
        move=lambda _, rate: kernels.move(packed, rate),
    )


def _crewed(objective: Objective, part: Shards, job: Descent) -> Callable[[int, int], None]:
    kernels = objective.machine.kernels
    crews = {shards: kernels.crew.crew_of(shards.packed) for shards in (objective.whole, part)}
    whole = crews[objective.whole]
    packed = kernels.Packed(job._replace(whole=whole, part=crews[part]))

    def run_steps(first: int, last: int) -> None:
        whole.board[kernels.crew.DISMISSED] = 0
        with part.beside(partial(kernels.assist, packed)):
            try:
                kernels.lead_steps(packed, first, last)
            finally:
                whole.board[kernels.crew.DISMISSED] = 1

    return run_steps
