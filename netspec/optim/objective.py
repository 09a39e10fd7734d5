"""J and its gradient, for one network on one set of rows."""

from math import isfinite
from typing import NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.engine import Evaluator, Executor, MeanLoss
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.optim.examples import Examples
from netspec.optim.loop_gain import LoopGain
from netspec.optim.settings import Settings
from netspec.optim.standardization import Standardization


def mean_loss(plan: Plan, examples: Examples, settings: Settings, threads: int | None) -> MeanLoss:
    executor = Executor(plan, examples.scored, settings.engine, settings.dtype, threads)
    return MeanLoss(executor, examples.cast(settings.dtype).table, examples.weight)


def _quadratic(strength: Floats, away: Floats) -> float:
    """Not by a dot product: BLAS would wake its threads, which then spin on the cores that the engine needs."""
    return float((strength * np.square(away)).sum() / 2)


class GainLimit(NamedTuple):
    gain: LoopGain
    most: float
    stiffness: float


class Objective(Evaluator):
    """J on `examples`, with the engine and the penalty that the settings ask for."""

    def __init__(
        self,
        plan: Plan,
        parameters: Parameters,
        examples: Examples,
        settings: Settings,
        threads: int | None = None,
    ) -> None:
        self.examples = examples.cast(settings.dtype)
        strength, self.centers = parameters.penalty(settings.decay, settings.decay_biases)
        self._strength = strength / examples.weight
        super().__init__(
            Executor(plan, examples.scored, settings.engine, settings.dtype, threads),
            parameters,
            self.examples.table,
            examples.weight,
            (self._strength, self.centers),
            mostly_gradient=settings.batch >= examples.rows or settings.tolerance > 0,
            spinning=settings.is_spinning,
        )
        self.limit_gain(None)

    def limit_gain(self, limit: GainLimit | None) -> None:
        self.gain_limit = limit
        self.failures = 0  # evaluations under this limit at which J was not finite
        with np.errstate(over="ignore"):
            self.strength[:], self.toward[:] = self._strength, self.centers

    def penalty(self, weights: Floats) -> float:
        """Decay's part of J."""
        with np.errstate(all="ignore"):
            return _quadratic(self._strength, weights - self.centers)

    def linearize(self) -> float:
        """Approximate the `gain_limit`'s penalty by a quadratic one with the same gradient, and add it to the engine's.

        Returns the true J less the engine's.
        """
        if (limit := self.gain_limit) is None:
            return 0.0
        at, (value, more) = limit.gain.edges, limit.gain.hinge(self.weights, limit.most)
        value, more = limit.stiffness * value, limit.stiffness * more
        w, own, center = self.weights[at].astype(float), self._strength[at], self.centers[at]
        with np.errstate(all="ignore"):
            self.strength[at] = strength = own + more
            self.toward[at] = toward = np.where(strength > 0, own * center / strength, 0)
            return value + _quadratic(own, w - center) - _quadratic(strength, w - toward)

    def measure(self) -> float:
        value = self.linearize() + super().measure()
        self.failures += not isfinite(value)
        return value


def value_and_gradient(
    plan: Plan,
    parameters: Parameters,
    moving: Bools,
    hand: Floats,
    examples: Examples,
    settings: Settings,
    values: Floats,
) -> tuple[float, Floats]:
    """J as training has it, and its gradient in the data's units. Each use of a tie shows that of the whole tie."""
    standard = Standardization(plan, parameters, moving, hand, examples, settings)
    untied = standard.engine_parameters(moving).untied()
    objective = Objective(standard.plan, untied, standard.examples(examples), settings)
    value = objective.begin(standard.for_engine(standard.encode(values))).measure()
    gradient = standard.decode_gradient(objective.gradient.astype(float)[standard.param])
    return value * standard.loss_unit, parameters.tied_gradient(gradient)
