"""From the outcomes of a network's folds to its record, and from records to a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netspec.analysis.trials import TrialResult
from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.model.metrics import METRICS as METRICS
from netspec.model.metrics import metrics_of
from netspec.network import Network


@dataclass(frozen=True)
class Record:
    """One network over all the folds."""

    folds: dict[str, Floats]
    """Metric to its value in each fold, as a mean over the outputs; NaN where there is none."""
    parameters: int
    problems: dict[str, int]
    """Each kind of diagnosis, with the number of folds that had it."""
    failed: bool
    """Whether some fold diverged or was refused."""
    seconds: float
    """For one fit: the median, since the first fit in a process also loads the engine."""
    memory: int

    def mean(self, metric: str) -> float:
        known = self._known(metric)
        return float(known.mean()) if len(known) else np.nan

    def spread(self, metric: str) -> float:
        """The standard deviation over the folds."""
        known = self._known(metric)
        return float(known.std(ddof=1)) if len(known) > 1 else np.nan

    def _known(self, metric: str) -> Floats:
        values = self.folds[metric]
        return values[~np.isnan(values) & (not self.failed)]

    def as_json(self) -> dict[str, Any]:
        summary = {name: {"mean": self.mean(name), "spread": self.spread(name)} for name in self.folds}
        return {**summary, **vars(self), "folds": {name: v.tolist() for name, v in self.folds.items()}}


class Scorer:
    """Measures networks by the outputs that they all have. An output is known by what it predicts."""

    def __init__(self, nets: Sequence[Network], data: Dataset, metric: str | None) -> None:
        """`data` is as the first network reads it."""
        for net in nets:
            net.require_outputs()
        common = set.intersection(*(set(map(_target_key, net.encoding.targets)) for net in nets))
        self.targets = [target for target in nets[0].encoding.targets if _target_key(target) in common]
        if not self.targets:
            hint = "give them an output with the same column, and the same positive words or classes"
            raise NetspecError(Problem("these networks predict different things, so none can be best", hint))
        has_classes = all(target.labels(data.targets) is not None for target in self.targets)
        first, *others = (metrics_of(target, data.targets) for target in self.targets)
        self.metrics = [name for name in first if all(name in names for names in others)]
        usual = "accuracy" if has_classes else "rmse" if len(self.targets) == 1 else "r2"
        has_counts = all(target.loss == "poisson" for target in self.targets) and "deviance" in self.metrics
        self.metric = metric or ("deviance" if has_counts else usual)
        if self.metric not in self.metrics:
            message = f"{quoted(self.metric)} is not a metric of these outputs"
            raise NetspecError(Problem(message, suggest(self.metric, self.metrics)))

    def record(self, net: Network, outcomes: Sequence[TrialResult]) -> Record:
        names = {_target_key(target): target.name for target in reversed(net.encoding.targets)}
        own = [names[_target_key(target)] for target in self.targets]

        def value(outcome: TrialResult, metric: str) -> float:
            values = [outcome.scores.get(name, {}).get(metric) for name in own]
            known = [each for each in values if each is not None]
            return sum(known) / len(known) if known else np.nan

        kinds = [kind for each in outcomes for kind in (["refused"] if each.refusal else each.kinds)]
        errors = [scores.get("mse", 0) for each in outcomes for scores in each.scores.values()]
        return Record(
            {metric: np.array([value(each, metric) for each in outcomes]) for metric in self.metrics},
            len(net.graph.parameters.free),
            {kind: kinds.count(kind) for kind in sorted(set(kinds))},
            any(each.stop in ("diverged", "refused") for each in outcomes) or not np.isfinite(errors).all(),
            float(np.median([each.seconds for each in outcomes])),
            max(each.memory for each in outcomes),
        )

    def rank(self, record: Record) -> tuple[float, float, int]:
        """Less is better. A tie goes to the smaller squared error, and then to the smaller network."""
        first, second = np.nan_to_num(
            [METRICS[self.metric] * record.mean(self.metric), record.mean("mse")], nan=np.inf
        )
        return float(f"{first:.12g}"), float(second), record.parameters


def _target_key(target: Target) -> tuple[str, frozenset[str], frozenset[str]]:
    return target.column, frozenset(target.positive), frozenset(target.classes)
