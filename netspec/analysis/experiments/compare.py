"""Is the wiring worth anything? Specs beside baselines and rewirings, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

import numpy as np

from netspec.analysis.experiments import baselines
from netspec.analysis.experiments.folds import Folds, from_hand_values, refuse_too_many
from netspec.analysis.experiments.scoring import METRICS, Record, Scorer
from netspec.analysis.trials import Trial, TrialResult
from netspec.analysis.workers import Running, run_trials
from netspec.data.scaling import weighted_mean
from netspec.errors import NetspecError, Problem
from netspec.model.metrics import score
from netspec.model.rows import Rows
from netspec.network import Network

if TYPE_CHECKING:
    from renderer.plots import Plot

Kind = Literal["spec", "wiring alone", "linear", "dense", "constant", "rewired"]


class Entry(NamedTuple):
    name: str
    kind: Kind
    record: Record
    difference: float
    """Its mean less that of the first spec."""
    margin: float
    """Half the width of the difference's 95% interval."""
    verdict: str
    """Against the first spec: "better", "worse" or "unclear"; "failed" if it could not be scored."""

    @property
    def title(self) -> str:
        """Its name in tables and plots."""
        return "guessing the mean" if (self.kind, self.name) == ("constant", "mean") else self.name


class Rewiring(NamedTuple):
    """One spec's wiring among its rewirings. All of them start without hand numbers or bounds."""

    name: str
    own: float
    others: list[float]
    """Each rewiring's mean."""
    beaten: int
    p: float
    """The chance of ranking this high if the wiring were just one more random draw."""


@dataclass(frozen=True, eq=False)
class Comparison:
    metric: str
    validation: str
    entries: list[Entry]
    rewirings: list[Rewiring]
    notes: list[str]
    problems: list[Problem]

    def __repr__(self) -> str:
        means = ", ".join(f"{entry.name} {entry.record.mean(self.metric):.4g}" for entry in self.entries)
        return f"<Comparison of {self.metric}: {means}>"

    def plot(self, theme: str = "light") -> "Plot":
        from renderer import plots

        return plots.scores(
            [entry.title for entry in self.entries],
            [entry.record.mean(self.metric) for entry in self.entries],
            [entry.record.spread(self.metric) for entry in self.entries],
            metric=f"held-out {self.metric}",
            title=f"Mean and spread over {self.validation}",
            theme=theme,
        )

    def as_json(self) -> dict[str, Any]:
        entries = [entry._asdict() | entry.record.as_json() for entry in self.entries]
        return {
            "metric": self.metric,
            "validation": self.validation,
            "entries": [{key: value for key, value in e.items() if key != "record"} for e in entries],
            "rewirings": [each._asdict() for each in self.rewirings],
            "notes": self.notes,
        }


class _Candidate(NamedTuple):
    name: str
    kind: Kind
    net: Network
    spec: int = -1
    """Which spec it is, or comes from."""


def compare(
    net: Network,
    *others: Network,
    rows: Rows = None,
    rewirings: int = 19,
    folds: int | None = None,
    bootstrap: int | None = None,
    metric: str | None = None,
    **running: Unpack[Running],
) -> Comparison:
    """Cross-validate specs against random rewirings, a dense net, a linear model and a constant.

    Parameters
    ----------
    net
        The first spec. All are validated within its training rows.
    *others
        More specs to compare.
    rows
        In place of the spec's own. They are all training rows.
    rewirings
        How many random wirings, with the same degrees, to try for each spec.
    folds
        The k of k-fold cross-validation. Default: `data.folds`, or 5.
    bootstrap
        Use this many bootstrap samples instead of folds.
    metric
        Any that `sweep` takes. Default: by the kind of outputs.
    **running
        `workers` (cores to use), `scheduler` (a Dask address), `checkpoint` (a file to resume from) and
        `progress(done, total)`.

    Returns
    -------
    Comparison
        Its `entries` have the scores, and their differences from the first spec.

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path, set={"train.restarts": 1})
    >>> netspec.compare(net, rewirings=0, folds=2).entries[-1].name
    'majority'
    """
    if rewirings < 0:
        raise NetspecError(Problem("rewirings must be 0 or more"))
    refuse_too_many(rewirings, "rewirings")
    specs = [from_hand_values(each, rows) for each in (net, *others)]
    net, parts = specs[0], Folds(specs[0], rows, folds, bootstrap)
    data = parts.dataset(net)
    scorer, names = Scorer(specs, data, metric), _names(specs)
    candidates, notes = _with_rewirings(specs, names, rewirings)
    if baselines.is_twin(net, dense := baselines.layered(net, scorer.targets, data, hidden=True)):
        notes.append(f"{names[0]} is itself the dense net of its size.")
    else:
        candidates.append(_Candidate("dense net", "dense", dense))
    candidates.append(
        _Candidate("linear model", "linear", baselines.layered(net, scorer.targets, data, hidden=False))
    )

    trials = parts.trials([candidate.net for candidate in candidates])
    batch = run_trials(list(chain.from_iterable(trials)), **running)
    batch.finish()
    outcomes = batch.by(len(parts))
    for candidate, its in zip(candidates, outcomes, strict=True):
        if candidate.kind == "spec" and (cause := max(outcome.refusal for outcome in its)):
            raise NetspecError(Problem(f"{candidate.name} could not be trained", cause))
    records = [scorer.record(candidate.net, its) for candidate, its in zip(candidates, outcomes, strict=True)]

    listed: list[tuple[str, Kind, Record]] = []
    tests = []
    for at, name in enumerate(names):
        mine = [
            (candidate, record)
            for candidate, record in zip(candidates, records, strict=True)
            if candidate.spec == at
        ]
        listed += [(r.name, r.kind, record) for r, record in mine if r.kind != "rewired"]
        if shuffled := [record for candidate, record in mine if candidate.kind == "rewired"]:
            tests.append(_among(name, listed[-1][2], shuffled, scorer.metric))
            listed.append((f"{name}, rewired", "rewired", _pooled(shuffled)))
    listed += [(r.name, r.kind, record) for r, record in zip(candidates, records, strict=True) if r.spec < 0]
    constant = replace(scorer.record(net, [_constant(trial) for trial in trials[0]]), parameters=0)
    listed.append(("majority" if "accuracy" in scorer.metrics else "mean", "constant", constant))
    overlap = np.mean([held.sum() / np.count_nonzero(counts) for counts, held in parts.folds])
    entries = [Entry(*each, *_against(each[2], records[0], scorer.metric, float(overlap))) for each in listed]
    return Comparison(scorer.metric, str(parts), entries, tests, notes, [])


def _names(specs: Sequence[Network]) -> list[str]:
    names = [spec.source.name if spec.source.files else spec.spec.name or "spec" for spec in specs]
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]


def _with_rewirings(
    specs: Sequence[Network], names: list[str], count: int
) -> tuple[list[_Candidate], list[str]]:
    """Each spec, followed by its bare wiring and its rewirings; and a note for each that has none."""
    candidates, notes = [], []
    for at, (name, spec) in enumerate(zip(names, specs, strict=True)):
        candidates.append(_Candidate(name, "spec", spec, at))
        drawn = list(baselines.rewirings(spec.graph, count, specs[0].spec.data.seed))
        if drawn and baselines.has_beliefs(spec):
            bare = baselines.wired(spec, spec.graph.plan.source)
            candidates.append(_Candidate(f"{name}, wiring alone", "wiring alone", bare, at))
        candidates += [_Candidate(f"{name}, rewired", "rewired", baselines.wired(spec, s), at) for s in drawn]
        if count and not drawn:
            notes.append(f"{name} has no rewiring: no two of its free edges can swap their sources.")
    return candidates, notes


def _constant(trial: Trial) -> TrialResult:
    """Always the training rows' mean, which for classes gives the majority's answer."""
    train, _, held = trial.splits
    answer = np.repeat(weighted_mean(train.targets, train.weight)[:, None], len(held), axis=1)
    targets = [target._replace(cutoff=None) for target in trial.model.encoding.targets]
    for target in targets:
        if target.exposure is not None:  # the mean rate
            usual = weighted_mean(train.matrix[[target.exposure]], train.weight)
            answer[target.rows[0]] *= np.nan_to_num(held.matrix[target.exposure] / usual, nan=1)
    return TrialResult("solved", {t.name: score(t, answer, held.targets, held.weight) for t in targets})


def _among(name: str, own: Record, others: Sequence[Record], metric: str) -> Rewiring:
    """A rewiring that failed says nothing of its wiring, so it is left out."""
    means = [mean for record in others if not np.isnan(mean := record.mean(metric))]
    beaten = sum(METRICS[metric] * (mean - own.mean(metric)) > 1e-12 for mean in means)
    return Rewiring(name, own.mean(metric), means, beaten, (len(means) + 1 - beaten) / (len(means) + 1))


def _pooled(records: Sequence[Record]) -> Record:
    """The mean over rewirings, fold by fold."""
    records = [record for record in records if not record.failed] or records
    folds = {name: np.mean([record.folds[name] for record in records], axis=0) for name in records[0].folds}
    return replace(records[0], folds=folds, problems={}, seconds=float(np.mean([r.seconds for r in records])))


def _against(record: Record, first: Record, metric: str, overlap: float) -> tuple[float, float, str]:
    """A paired t interval, widened as Nadeau and Bengio propose, since the folds share training rows.

    `overlap` is the number of held-out rows over that of training rows.
    """
    from scipy.special import stdtrit

    gaps = record.folds[metric] - first.folds[metric]
    gaps = gaps[~np.isnan(gaps)]
    if record.failed or first.failed or len(gaps) < 2:
        return np.nan, np.nan, "failed" if record.failed else "unclear"
    gap = float(gaps.mean())
    margin = float(stdtrit(len(gaps) - 1, 0.975) * gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + overlap))
    verdict = "unclear" if abs(gap) <= margin else "worse" if METRICS[metric] * gap > 0 else "better"
    return gap, margin, verdict
