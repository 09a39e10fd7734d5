"""The stop rules and the best weights of one run.

Optimisers hand over epochs in chunks. The rules find the exact epoch at which one of them holds and discard
what came after, so the size of the chunks never changes a result.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf
from threading import Event
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.optim.settings import Settings

_DIVERGED = 1e6  # times the first objective


def last_tenth(epochs: int) -> int:
    return max(1, (epochs + 1) // 10)


@dataclass
class Run:
    """Epoch 0 is the start, before any update."""

    weights: Floats  # the best or the last so far
    score: float = inf  # of `weights`: the validation loss if there are validation rows, else J
    epochs: int = -1  # the last one seen
    stop: str = ""
    best: float = inf
    best_epoch: int = 0
    ceiling: float = inf
    objective: list[Floats] = field(default_factory=list)
    validation: list[Floats] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # what the optimiser needs to go on
    nbytes: int = 0
    penalty_fall: float = 0.0  # of decay's part of J, over the last tenth of the allowed epochs
    penalties: int = 0  # how often the limit on the gain of loops was lowered to keep them stable
    gain_limit: float = 0.0
    stiffness: float = 0.0  # of the penalty on a gain above it

    def copy(self, **state: Any) -> "Run":
        return replace(self, objective=self.objective[:], validation=self.validation[:], state=state)


@dataclass
class StopMonitor:
    run: Run
    settings: Settings
    validation: Callable[[Floats], float] | None
    mse: Callable[[Floats], float] | None
    deadline: float
    interrupt: Event
    report: Callable[[Run], None]
    remember: Callable[[Run], None] | None
    penalty: Callable[[Floats], float]
    is_watched: bool = False
    _pending: list[tuple[float, float, Floats]] = field(default_factory=list, init=False)

    def chunk(self, most: int) -> int:
        """How many epochs to run next: few enough that little is wasted when a rule stops the run."""
        settings, done = self.settings, self.run.epochs
        if settings.tolerance or settings.patience or settings.target_rmse is not None or self.validation:
            most = min(most, max(16, most // 8) + done // 8)
        if self.is_watched:  # the first epochs change most, so each of them is reported
            most = min(most, 1 + max(done, 0) // 8)
        return max(1, min(most, settings.epochs - done))

    def halted(self) -> str:
        """The reason to stop for Ctrl-C or the time limit; else empty."""
        if self.interrupt.is_set():
            return "interrupted"
        return "seconds" if time.monotonic() > self.deadline else ""

    def see(self, objective: Floats, steepest: Floats, weights: Floats) -> None:
        """Take in the next epochs: `weights` is [epoch, parameter]."""
        run, settings = self.run, self.settings
        epochs = run.epochs + 1 + np.arange(len(objective))
        if run.epochs < 0:
            run.ceiling = _DIVERGED * (abs(objective[0]) + 1)
        score = np.array([self.validation(w) for w in weights]) if self.validation else objective
        diverged = ~(np.isfinite(objective) & (objective <= run.ceiling))
        ranked = np.where(diverged | np.isnan(score), inf, score)
        improves = ranked < np.minimum.accumulate(np.concatenate([[run.best], ranked[:-1]]))
        best_epoch = np.maximum.accumulate(np.where(improves, epochs, run.best_epoch))

        rules = {"diverged": diverged}
        if self.mse and settings.target_rmse is not None:
            rules["target_rmse"] = np.sqrt([self.mse(w) for w in weights]) <= settings.target_rmse
        if settings.tolerance:
            rules["converged"] = steepest <= settings.tolerance
        if settings.patience:
            rules["patience"] = epochs - best_epoch >= settings.patience
        rules["epochs"] = epochs >= settings.epochs
        holds = np.array(list(rules.values()))
        last = len(epochs) - 1
        if holds.any():
            last = int(holds.any(axis=0).argmax())
            run.stop = list(rules)[holds[:, last].argmax()]

        best = int(best_epoch[last] - epochs[0])
        if best >= 0:
            run.best, run.best_epoch = float(ranked[best]), int(best_epoch[last])
        kept = last - int(diverged[last]) if settings.weights == "last" or run.stop == "target_rmse" else best
        if kept >= 0:
            run.weights, run.score = weights[kept].astype(float), float(ranked[kept])
        run.epochs = int(epochs[last])
        for epoch, sign in ((settings.epochs - last_tenth(settings.epochs), 1), (settings.epochs, -1)):
            if epochs[0] <= epoch <= run.epochs:
                run.penalty_fall += sign * self.penalty(weights[epoch - epochs[0]])
        run.objective.append(objective[: last + 1].copy())
        if self.validation:
            run.validation.append(score[: last + 1])
        self.report(run)

    def see_one(self, objective: float, weights: Floats) -> None:
        self.see(np.array([objective]), np.array([inf]), weights[None])

    def add(self, objective: float, steepest: float, weights: Floats, most: int) -> None:
        """Queue one epoch. The rules see the queue when it makes a `chunk`, or when the run may be over."""
        self._pending.append((objective, steepest, weights))
        halted = self.halted()
        if halted or len(self._pending) >= self.chunk(most) or steepest <= self.settings.tolerance:
            self.flush()
        self.run.stop = self.run.stop or halted

    def flush(self) -> None:
        """Take in the queued epochs, and checkpoint at the last."""
        if self._pending:
            self.see(*map(np.array, zip(*self._pending, strict=True)))
            self.pause(weights=self._pending[-1][2])
            self._pending.clear()

    def pause(self, **state: Any) -> None:
        """Checkpoint the run, with the `state` that the optimiser needs to resume it."""
        if self.remember and not self.run.stop:
            self.remember(self.run.copy(**{name: part.copy() for name, part in state.items()}))
