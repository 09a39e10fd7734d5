"""One fit of an experiment: what it needs, and the little that is kept of it."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.errors import NetspecError
from netspec.model.metrics import Scores
from netspec.model.model import Model
from netspec.training.fit import fit, renumbered
from netspec.version import __version__


class Part(NamedTuple):
    """Some rows of a dataset, and what each one weighs."""

    at: Ints
    weight: Floats

    @classmethod
    def of(cls, data: Dataset, at: Ints, times: Any = 1) -> "Part":
        return cls(at, data.weight[at] * times)


@dataclass(frozen=True)
class TrialResult:
    """`stop` is "refused" if the fit could not begin, and `refusal` then says why."""

    stop: str
    scores: dict[str, Scores] = field(default_factory=dict)
    """Of the held-out rows, by output."""
    objective: float = float("nan")
    kinds: list[str] = field(default_factory=list)
    """Of the diagnosis."""
    seconds: float = 0.0
    memory: int = 0
    values: Any = None
    """The best start's parameters, if the trial wants them; or what its `measure` gave."""
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class Trial:
    """It holds arrays, not paths, so it can run on a computer that has none of the files."""

    model: Model
    data: Dataset
    parts: tuple[Part, Part, Part]
    """The rows to train on, to stop by, and to score."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    wants_values: bool = False
    measure: Callable[[Model, Dataset], Floats] | None = None
    """A module's function of the trained network and its training rows."""

    @property
    def splits(self) -> Splits:
        train, validation, test = (replace(self.data.take(p.at), weight=p.weight) for p in self.parts)
        return Splits(train, validation, test)

    def run(self, **options: Any) -> TrialResult:
        try:
            done = fit(self.model, self.splits, self.settings, threads=1, **options)
        except NetspecError as error:
            return TrialResult("refused", refusal=str(error))
        best = done.starts[0]
        kinds = sorted({problem.kind for problem in done.problems})
        values = best.values if self.wants_values else None
        if self.measure and done.stop != "diverged":
            values = self.measure(done.network, renumbered(self.splits.train, self.model, done.network))
        scores = done.metrics.get("test", {})
        return TrialResult(done.stop, scores, best.score, kinds, done.seconds, done.memory, values)


def fingerprints(trials: Sequence[Trial]) -> list[str]:
    """For each trial, a hash of all that decides its outcome."""
    shared: dict[int, str] = {}

    def of_model(model: Model) -> str:
        plan, encoding = model.graph.plan, model.encoding
        document = {key: value for key, value in model.source.document.items() if key != "sweep"}
        scales = (encoding.inputs.center, encoding.inputs.spread, encoding.fill)
        return _digest(
            json.dumps(document, default=str), plan.source, plan.target, model.given, model.hand, *scales
        )

    def of(trial: Trial) -> str:
        if id(trial.model) not in shared:
            shared[id(trial.model)] = of_model(trial.model)
        rows = [array for part in trial.parts for array in (trial.data.content[part.at], part.weight)]
        wanted = trial.measure.__name__ if trial.measure else trial.wants_values
        return _digest(repr((__version__, shared[id(trial.model)], trial.settings, wanted)), *rows)

    return [of(trial) for trial in trials]


def _digest(text: str, *arrays: Any) -> str:
    digest = hashlib.sha256(text.encode(errors="replace"))
    for array in arrays:
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:32]
