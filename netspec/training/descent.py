"""Drive the engine's step loop, a chunk at a time: sgd, adam and Rprop."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from netspec.engine import frames
from netspec.engine.choice import sweep_work
from netspec.engine.machine import Shards
from netspec.engine.steps import Descent, Trail
from netspec.ops.updates import UPDATES
from netspec.training import convoy
from netspec.training.objective import Objective
from netspec.training.watch import Watch

_CALL_SECONDS = 0.1  # at most, so that Ctrl-C and the time limit are soon noticed
_TRAIL_CELLS, _ORDER_CELLS = 1 << 22, 1 << 18  # of a chunk


def descend(objective: Objective, watch: Watch, rng: np.random.Generator) -> None:
    settings, run, machine = watch.settings, watch.run, objective.machine
    plan, rows = objective.plan, objective.examples.rows
    per_epoch = -(-rows // settings.batch)
    work_per_second, overhead = (1e10, 500) if machine.is_compiled else (1e8, 50_000)  # in edge-rows
    work = max(settings.batch, 8) * sweep_work(plan) + overhead
    most_updates = int(max(1, _CALL_SECONDS * work_per_second // work))
    room = min(_TRAIL_CELLS // plan.size, _ORDER_CELLS // (rows if per_epoch > 1 else 1))
    most_epochs = max(1, min(most_updates // per_epoch, room, settings.epochs + 1))

    vectors, width = machine.w.lanes.shape
    trail = Trail(
        np.zeros(most_epochs),
        np.zeros(most_epochs),
        frames.aligned(most_epochs * vectors, width, machine.dtype),
        int(settings.tolerance > 0),
    )
    order = np.zeros((most_epochs, rows if per_epoch > 1 else 0), np.int32)
    part, lone_rows = objective.whole, None
    if per_epoch > 1:
        order[:] = objective.examples.file_order
        data = frames.rows_of(objective.examples.by_row, order.reshape(-1))
        if settings.is_abreast:
            lone_rows = data
        else:
            part = Shards(machine, data, settings.batch, backward=True, crewed=settings.is_crewed)
            part.unroll(gradient=True)
    memory = frames.aligned(2 * vectors, width, machine.dtype)
    rule = UPDATES[settings.optimizer]
    paces = np.zeros(min(most_updates, most_epochs * per_epoch) if rule.pace else 0, machine.dtype)
    job = Descent(
        objective.goal,
        trail,
        objective.whole.passes[0],
        part.passes[0],
        settings.batch,
        UPDATES.codes[rule.name],
        float(settings.momentum),
        float(settings.rate if settings.uses("rate") else settings.max_step),
        int(rule.pace is not None),
        paces,
        memory[:vectors],
        memory[vectors:],
    )
    run_steps = _step_loop(objective, part, job, lone_rows)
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
            if rule.pace:
                paces[: last - first] = rule.pace(done * per_epoch + np.arange(first + 1, last + 1))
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


def _step_loop(
    objective: Objective, part: Shards, job: Descent, lone_rows: frames.Rows | None
) -> Callable[[int, int], None]:
    """`lone_rows` are given if each makes an update of its own, in unrolled code."""
    if lone_rows is None and len(part.passes) > 1:
        return _crewed(objective, part, job)
    kernels, whole = objective.machine.kernels, objective.whole.packed[0][0]
    packed = kernels.Packed(job._replace(goal=objective.packed, whole=whole, part=part.packed[0][0]))
    if lone_rows is not None:
        kind = kernels.kind_of(job)
        return lambda first, last: convoy.ride(kind, kernels.Leg(job, packed, lone_rows, first, last))
    return partial(kernels.run_steps, packed)


def _crewed(objective: Objective, part: Shards, job: Descent) -> Callable[[int, int], None]:
    kernels = objective.machine.kernels
    crews = {shards: kernels.crew.crew_of(shards.packed) for shards in (objective.whole, part)}
    whole = crews[objective.whole]
    packed = kernels.Packed(job._replace(goal=objective.packed, whole=whole, part=crews[part]))
    kernels.lead_steps(packed, 0, 0)  # so that no helper spins while it compiles

    def run_steps(first: int, last: int) -> None:
        whole.board[kernels.crew.DISMISSED] = 0
        with part.beside(partial(kernels.assist, packed)):
            try:
                kernels.lead_steps(packed, first, last)
            finally:
                whole.board[kernels.crew.DISMISSED] = 1

    return run_steps
