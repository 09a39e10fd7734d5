"""The covariance of a trained network's numbers, worked out again from its training rows; and how far it holds."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.data.targets import Target
from netspec.engine import one_blas_thread
from netspec.errors import NetspecError, Problem, quoted
from netspec.graph.parameters import Parameters
from netspec.model import rows as spec_rows
from netspec.model.model import Model
from netspec.model.score_intervals import blocks
from netspec.optim.covariance import Covariance, Errors, covariance, has_information, penalty_root
from netspec.optim.residuals import Residuals
from netspec.optim.settings import has_trained_jumps
from netspec.optim.stages import Stage
from netspec.optim.standardization import Standardization
from netspec.training.staging import stages_of, stated_settings

MOST_FREE = 2500

_MOST_WORK = 2e11  # rows * outputs * free²
_MOST_SCORES = 1e7  # blocks * free
_FEW_GROUPS = 30
_SHORT_OF_MINIMUM = 0.25  # the mean squared distance, in standard errors, that a Newton step would still move

_NOTES = {
    "linearised": "The hidden nodes are taken to be linear in their weights near the fit, so the intervals are"
    " approximate.",
    "later": "The hidden nodes were trained afterwards, on what these effects leave unexplained. The intervals of"
    " weights and curves are those of the effects alone, and any of predictions are approximate.",
    "held": "The hidden nodes are held as they are. What is uncertain about them is left out, so the intervals are"
    " too narrow, and predictions get none.",
    "short": "The numbers are not at the minimum of the training objective, so the intervals may be off centre.",
    "exact": "The fit leaves no rows over to measure the noise by, so there are no intervals.",
    "time": "Rows that are close in time are taken to be independent. If they are not, the intervals are too narrow.",
}


class Laplace:
    """Gradients are by the `params`, in the data's units."""

    def __init__(self, model: Model, train: Dataset, robust: bool | None) -> None:
        graph, encoding = model.graph, model.fitted_encoding
        self.model, self.train = model, spec_rows.for_training(encoding, train)
        trained = graph.parameters.moves() & graph.upstream(encoding.scored)[graph.plan.owner]
        _refuse_unsupported(model, trained)
        self._robust, self._free = robust, len(graph.parameters.only(trained).free)
        self.is_hidden = _of_hidden_nodes(model, trained)
        """[parameter]: those of the learned nodes between the inputs and the outputs."""
        is_minimum = is_small = False
        for hidden, values, settings in self._candidates():
            self.hidden, moving = hidden, trained if hidden == "linearised" else trained & ~self.is_hidden
            if is_small := 0 < len(graph.parameters.only(moving).free) <= MOST_FREE:
                with np.errstate(all="ignore"), one_blas_thread():
                    is_minimum = self._solve(self._stage(settings, values), values)
            if is_minimum:
                break
        if not is_small:
            message = f"intervals are worked out for 1 to {MOST_FREE:,} free numbers into the outputs"
            raise NetspecError(Problem(message, "use fewer inputs, words or segments"))
        kinds = [self.hidden, "short" * (not is_minimum), "time" * self.train.has_times]
        kinds.append("exact" * bool(np.isnan(self.covariance.noises).any()))
        self.notes = [*self._noise_notes, *(_NOTES[kind] for kind in kinds if kind)]

    @property
    def has_whole(self) -> bool:
        return self.hidden != "held" and self._free <= MOST_FREE

    def whole(self) -> "Laplace":
        """Of all the trained numbers together, each under the penalty of the stage that trained it."""
        if self.hidden != "later":
            return self
        model, both = self.model, copy(self)
        first, last = stated_settings(model.source.spec.train.stages[0]), model.source.trained["settings"]
        with np.errstate(all="ignore"), one_blas_thread():
            stage = self._stage(_penalty_keys(first), model.values)
            settings = replace(stage.settings, decay=last.get("decay", stage.settings.decay))
            both._solve(stage._replace(settings=settings), model.values)
        return both

    def _candidates(self) -> Iterator[tuple[str | None, Floats, dict[str, Any]]]:
        """Objectives that the fit may minimise: how hidden nodes are treated, the values, and one stage's keys."""
        model, stages = self.model, self.model.source.spec.train.stages
        last, outputs = _penalty_keys(model.source.trained.get("settings", {})), list(model.spec.outputs)
        if not self.is_hidden.any():
            yield None, model.values, last
            return
        if stages and stages[-1].only and set(stages[-1].only).isdisjoint(outputs):
            before = np.where(self.is_hidden, np.nan_to_num(model.hand), model.values)
            yield "later", before, _penalty_keys(stated_settings(stages[0])) | {"only": outputs}
        yield "linearised", model.values, last
        yield "held", model.values, last | {"only": outputs}

    def _stage(self, keys: dict[str, Any], values: Floats) -> Stage:
        """With the objective that training would give it."""
        plain = {"optimizer": "lbfgs", "epochs": 1, "restarts": 1, "keep": 1, "engine": "numpy"}
        model = self.model.revalued(values).with_source(
            self.model.source.with_settings({"stages": [keys | plain]})
        )
        with model.source.locating():
            return next(
                stages_of(
                    model, self.model.fitted_encoding, Splits.only(self.train), [], {}, for_intervals=True
                )
            )

    def errors(self, gradients: Floats, params: Ints | None = None) -> Errors:
        """Of quantities with these gradients, [quantity, parameter], by all the `params` or by some parameters."""
        by_free = self._by_free[self.params if params is None else params]
        with np.errstate(all="ignore"):
            return self.covariance.errors(np.asarray(gradients @ by_free))

    def _solve(self, stage: Stage, values: Floats) -> bool:
        """Returns whether the values are at the minimum."""
        standard, moving, self.scored = stage.standard, stage.parameters.moves(), stage.scored
        parameters, self.params = standard.engine_parameters(moving), np.flatnonzero(moving)
        weights, free = standard.for_engine(standard.encode(values)), parameters.free
        self._by_free = _derivative_of_decoding(standard, parameters)
        strength, toward = parameters.penalty(stage.settings.decay, stage.settings.decay_biases)
        pull = (strength * (weights - toward))[free]
        if self.hidden == "later":  # a hidden node that no training row turns on would leave its bias unknown
            own = standard.param[self.is_hidden]
            strength[own] = np.where(strength[own] > 0, strength[own], stage.settings.decay)
        penalty = penalty_root(strength, free)

        found = covariance(standard.plan, parameters, stage.train, penalty, weights, "numpy", _MOST_WORK)
        if found is None:
            message = "the network's derivatives are not finite on its training rows, so it has no intervals"
            raise NetspecError(Problem(message, "netspec train names the cause"))
        residuals = Residuals(standard.plan, parameters, stage.train, "numpy")
        residuals.weights[:] = weights
        block = blocks(self.train, int(_MOST_SCORES // len(free)))
        scores = residuals.scores(block)
        self._noise_notes = self._reasons_for_sandwich(found, block) if self._robust is not False else []
        self.is_robust = bool(self._robust or self._noise_notes)
        rows = int(np.count_nonzero(self.train.weight))
        self.covariance = replace(found.sandwich(scores, rows) if self.is_robust else found, pull=pull)
        self.deviations = np.sqrt(found.variances) * standard.units.scale[list(self.scored.nodes)]
        """[output]: of a target around its prediction, under the squared loss."""

        is_inside = (weights > parameters.lower)[free] & (weights < parameters.upper)[free]
        step = np.square((is_inside * (scores.sum(axis=0) + pull)) @ found.whitening).sum()
        usual = max(found.effective_parameters, 1) * max(found.noises[-1], 1e-12)
        return not step > _SHORT_OF_MINIMUM * usual

    def _reasons_for_sandwich(self, found: Covariance, block: Ints) -> list[str]:
        """Why the noise that the loss implies cannot be trusted, if it cannot."""
        model, train, notes = self.model, self.train, []
        if (group := model.spec.data.group) and train.table.find(group):
            notes.append(f"The rows of one {quoted(group)} count as one draw.")
            if (count := int(block.max()) + 1) < _FEW_GROUPS:
                notes.append(f"There are only {count} of those, so the intervals are rough.")
        elif train.cluster.any() and 10 * len(np.unique(blocks(train, len(train)))) < 9 * len(train):
            notes.append("The copies of a row count as one draw.")
        counted = [target for target in model.encoding.targets if target.loss == "poisson"]
        return notes + [
            f"{doubt}, so the intervals go by the residuals."
            for target in counted
            if (doubt := self._unlike_poisson(target, found.effective_parameters))
        ]

    def _unlike_poisson(self, target: Target, used: float) -> str:
        train, row, name = self.train, target.rows[0], quoted(target.name)
        mean, counts = self.model.run_outputs(train.matrix)[row], train.targets[row]
        if (counts % 1 > 0).any():
            return f"The values of {name} are not counts"
        weight = np.where(np.isnan(counts), 0, train.weight)
        spare = weight.sum() - used
        ratio = np.nansum(weight * np.square(counts - mean) / mean) / spare
        # Three standard errors of Pearson's statistic, were the counts Poisson.
        if spare > 0 and abs(ratio - 1) > 3 * np.sqrt(np.sum(weight * (2 + 1 / mean))) / spare:
            times = f"{ratio:,.1f}" if ratio > 1 else f"{ratio:.2g}"
            return f"The values of {name} vary {times} times as much as Poisson counts would"
        return ""


def _penalty_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: settings[key] for key in ("decay", "decay_biases", "decay_toward") if key in settings}


def _refuse_unsupported(model: Model, moving: Bools) -> None:
    fault, hint = "", ""
    if unknown := [t.loss for t in model.encoding.targets if t.loss and not has_information(t.loss)]:
        fault, hint = f"the {unknown[0]} loss", 'they need "squared", "cross_entropy" or "poisson"'
    elif not moving.any():
        fault, hint = "a network whose numbers are all fixed", "leave some to training"
    elif model.origins:
        fault, hint = "an average of several starts", "train with keep = 1"
    elif has_trained_jumps(model.graph.plan, moving):
        fault, hint = "numbers that are trained through a step", 'use activation = "sigmoid"'
    if fault:
        raise NetspecError(Problem(f"there are no intervals for {fault}", hint))


def _of_hidden_nodes(model: Model, moving: Bools) -> Bools:
    """Named [parameters] belong to no node."""
    graph, plan = model.graph, model.graph.plan
    is_hidden = moving & ~np.isin(graph.owner[plan.owner], model.encoding.scored)
    leader, _ = graph.parameters.leaders()
    named = [leader[numbers.params[0]] for numbers in graph.lowered.parameters.values()]
    return np.asarray(is_hidden & ~np.isin(leader, named))


def _derivative_of_decoding(standard: Standardization, parameters: Parameters) -> Any:
    """A sparse [parameter, free]: of each number in the data's units, by each of the optimiser's."""
    from scipy.sparse import csr_array

    plan, (leader, sign) = standard.original, parameters.leaders()
    moves = np.flatnonzero(parameters.moves()[standard.param])
    own = standard.param[moves]
    ends = moves, parameters.free.searchsorted(leader[own])
    scaled = csr_array((sign[own] / standard.gain[moves], ends), shape=(plan.size, len(parameters.free)))
    ends = plan.index("bias", plan.target), np.arange(plan.edges)
    return scaled - csr_array((standard.means, ends), shape=(plan.size, plan.size)) @ scaled
