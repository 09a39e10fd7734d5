"""Drive the engine's step loop, a chunk of epochs at a time: sgd, adam and Rprop."""

import numpy as np

from netspec.engine import StepLoop
from netspec.optim.monitor import StopMonitor
from netspec.optim.objective import Objective


def descend(objective: Objective, monitor: StopMonitor, rng: np.random.Generator) -> None:
    settings, run = monitor.settings, monitor.run
    loop = StepLoop(
        objective,
        lambda: objective.examples.by_row,
        optimizer=settings.optimizer,
        rate=settings.rate if settings.uses("rate") else settings.max_step,
        momentum=settings.momentum,
        batch=settings.batch,
        epochs=settings.epochs,
        log_gradient=settings.tolerance > 0,
        vectorized=settings.is_vectorized,
        seed=int(rng.integers(2**62)) if objective.plan.dropout else 0,
    )
    if loop.order.size:
        loop.order[:] = objective.examples.file_order
    if run.state:
        objective.weights[:], loop.memory[:] = run.state["weights"], run.state["memory"]
        rng.bit_generator.state = run.state["rng"]

    while not run.stop:
        done, epochs = run.epochs + 1, monitor.chunk(1 if objective.gain_limit else loop.most_epochs)
        correction = objective.linearize()
        if loop.per_epoch > 1 and settings.shuffle:
            loop.order[:epochs] = np.arange(objective.rows)
            rng.permuted(loop.order[:epochs], axis=1, out=loop.order[:epochs])
        # An epoch is recorded as it begins, so the last one needs a single update, which is thrown away.
        updates = min(epochs * loop.per_epoch, (settings.epochs - done) * loop.per_epoch + 1)
        for first in range(0, updates, loop.most_updates):
            last = min(first + loop.most_updates, updates)
            loop.run(done, first, last)
            if halted := monitor.halted():
                break
        values, steepest, weights = loop.logged(epochs)
        monitor.see(values + correction, steepest, weights)
        if last == updates and monitor.remember:
            monitor.pause(weights=objective.weights, memory=loop.memory, rng=rng.bit_generator.state)
        if halted and not run.stop:
            monitor.see_one(objective.measure(), objective.weights)
            run.stop = run.stop or halted
