"""One fit from end to end: rows and settings in; a trained network, its metrics and its diagnosis out."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding
from netspec.data.scaling import moments, rounded
from netspec.data.split import Splits
from netspec.errors import DataError, Place, Problem, SpecError, quoted, suggest
from netspec.model import provenance, rows
from netspec.model.lowered_spec import with_exact_heights
from netspec.model.metrics import Scores
from netspec.model.model import Model
from netspec.model.to_spec import with_stage_scales
from netspec.ops.activations import ACTIVATIONS
from netspec.optim.checkpoint import Checkpoint
from netspec.optim.monitor import Run
from netspec.optim.stages import Progress, Stage, Trainer
from netspec.sparse import PartlySparse, sparse_features
from netspec.spec.columns import EMPTY_NUMBER
from netspec.training.diagnosis import Evidence, diagnose
from netspec.training.ensemble import average, refuse_set_steps
from netspec.training.preparing import prepared
from netspec.training.repeated_fits import with_shared_compiling
from netspec.training.staging import stages_of, stated_settings
from netspec.training.standard_errors import Estimate, estimates, warnings_of
from netspec.version import __version__

M = TypeVar("M", bound=Model)

_MOST_LISTED = 100
_EXAMINED_CELLS = 1 << 22  # node values held at once for the diagnosis


class Start(NamedTuple):
    """How one start of the last stage ended. `values` are its parameters."""

    score: float
    stop: str
    epochs: int
    values: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(Generic[M]):
    """The result of training: the trained network, its metrics, and what went wrong.

    Attributes
    ----------
    network : Network
        The trained network. The one that `train` was called on is unchanged.
    metrics : dict
        By split ("train", "validation", "test"), then by output. A split with no rows is left out.
    history : dict of arrays
        The best start's `stage`, `epoch`, `objective` and, with validation rows, `validation`.
    stop : str
        Why training ended, such as "converged", "epochs" or "interrupted".
    epochs : int
        Of the best start, summed over the stages.
    problems : list of Problem
        Warnings about the fit, each with the setting to change. A healthy fit has none.
    settings : dict
        Of the last stage, with defaults resolved.
    starts : list of Start
        The `score`, `stop`, `epochs` and `values` of each start of the last stage, best first.
    standard_errors : dict
        Of each of [parameters], by name; None for one that has none.
    estimates : dict of Estimate
        The `value` and `stderr` of each of [parameters], and a `note` such as "fixed" or "not identifiable".
    dropped : int
        The number of rows left out for an empty input.
    resumed : bool
        Whether training went on from a checkpoint.
    seconds : float
        The time that the whole fit took.
    memory : int
        Bytes of arrays: one start's rows and buffers, and every start's result.

    Examples
    --------
    >>> import netspec
    >>> net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": "x"}}, "outputs": "y"})
    >>> fit = net.train({"x": [0, 1, 2, 3], "y": [0, 0, 1, 1]})
    >>> fit.stop, fit.metrics["train"]["y"]["accuracy"]
    ('converged', 1.0)
    """

    network: M
    metrics: dict[str, dict[str, Scores]]
    history: dict[str, Floats]
    stop: str
    epochs: int
    problems: list[Problem]
    settings: dict[str, Any]
    starts: list[Start]
    estimates: dict[str, Estimate]
    dropped: int
    resumed: bool
    seconds: float
    memory: int

    @property
    def standard_errors(self) -> dict[str, float | None]:
        return {name: estimate.stderr for name, estimate in self.estimates.items()}

    if not TYPE_CHECKING:  # or every misspelt attribute would pass for one

        def __getattr__(self, name):
            known = name[0] != "_" and hasattr(type(vars(self).get("network")), name)
            hint = f"; the trained network has: use fit.network.{name}" if known else ""
            raise AttributeError(f"a Fit has no {name!r}{hint}")

    def __repr__(self) -> str:
        return f"<Fit: {self.stop} after {self.epochs:,} epochs; {len(self.problems)} problems>"


def fit(
    model: M,
    splits: Splits,
    settings: Mapping[str, Any] | None = None,
    *,
    progress: Callable[[Progress], None] | None = None,
    interrupt: Event | None = None,
    checkpoint: Path | None = None,
    threads: int | None = None,
    may_repeat: bool = False,
) -> Fit[M]:
    """`settings` are keys of [train], and overlay the spec's. Test rows are only scored.

    If the caller `may_repeat` such fits, an engine that is left open goes by how many it has made.
    """
    began = time.perf_counter()
    split_by = rows.split_by(model.source, splits.train.table) or model.encoding.input_columns
    if settings:
        model = _with_settings(model, settings)
    earlier = model.source.trained
    usable = _usable(model, splits)
    if (ready := prepared(model, usable.train)) is not model:
        splits, usable = (each.mapped(partial(renumbered, old=model, new=ready)) for each in (splits, usable))
    model = ready
    model, encoding, stages, problems = _staged(model, usable)
    if any(stage.settings.keep > 1 for stage in stages):
        refuse_set_steps(model)
    fingerprint = partial(_fingerprint, model, stages)
    if may_repeat and not checkpoint:  # another process must be able to resume it
        stages = with_shared_compiling(stages, fingerprint)

    trainer = Trainer(
        parameters=model.graph.parameters,
        stages=stages,
        default=model.graph.complete(np.full(model.graph.plan.size, np.nan)),
        group=_hidden_groups(model),
        progress=progress,
        checkpoint=Checkpoint(checkpoint, "fit", fingerprint) if checkpoint else None,
        threads=threads,
        interrupt=interrupt or Event(),
    )
    results = trainer.train(model.given)

    stage, runs = stages[len(results) - 1], results[-1]
    best = replace(runs[0], stop="interrupted") if trainer.interrupt.is_set() else runs[0]
    kept = [best, *(run for run in runs[1 : stage.settings.keep] if run.stop != "diverged")]
    is_unit = model.graph.declarations.unit
    models = [
        model.revalued(np.where(is_unit, np.nan, with_exact_heights(model, run.weights)), encoding)
        for run in kept
    ]
    network = average(models, stage.scored) if len(models) > 1 else models[0]

    engine = model.source.spec.train.engine if stage.settings.engine == "numpy" else "compiled"
    metrics = {
        split: network.scores(renumbered(data, model, network), strict=False, engine=engine)
        for split, data in splits.named(in_training=True).items()
        if len(data)
    }
    evidence = _evidence(models[0], stages, best, usable.train, metrics, engine)
    problems += [_at_last_stage(model, problem) for problem in diagnose(evidence)]
    if len(stages) > 1 and stages[0].settings.chooses_decay and best.stop == "epochs":
        # What follows a solved stage can only fit its residuals, and is stopped early on purpose.
        problems = [problem for problem in problems if problem.kind != "limit"]
    found = estimates(model, stages[: len(results)], best.weights, diverged=best.stop == "diverged")
    problems += warnings_of(found)

    epochs, resolved = (
        sum(runs[0].epochs for runs in results),
        replace(stage.settings, keep=len(kept)).record(),
    )
    record = {
        "version": __version__,
        "stop": best.stop,
        "epochs": epochs,
        **provenance.record_of(earlier, splits),
        **({"split_by": split_by} if len(usable.test) and 0 < len(split_by) <= _MOST_LISTED else {}),
        **_statistics(encoding, usable.train),
        "settings": resolved,
        "metrics": {
            split: {name: _brief(s) for name, s in scores.items()} for split, scores in metrics.items()
        },
    }
    return Fit(
        network=network.revalued(network.given, trained=record),
        metrics=metrics,
        history=_history([runs[0] for runs in results]),
        stop=best.stop,
        epochs=epochs,
        problems=[*model.source.locate_all(problems), *splits.problems],
        settings=resolved,
        starts=[Start(run.score, run.stop, run.epochs, run.weights) for run in runs],
        estimates=found,
        dropped=sum(map(len, splits)) - sum(map(len, usable)),
        resumed=bool(trainer.checkpoint and trainer.checkpoint.resumed),
        seconds=time.perf_counter() - began,
        memory=best.nbytes + sum(array.nbytes for run in runs for array in (run.weights, *run.objective)),
    )


def _at_last_stage(model: Model, problem: Problem) -> Problem:
    """The diagnosis is of the last stage, whose own settings override those of [train]."""
    stages, key = model.source.spec.train.stages, problem.key
    if stages and len(key) == 2 and key[0] == "train" and key[1] in stated_settings(stages[-1]):
        return replace(problem, key=("train", "stages", len(stages) - 1, key[1]))
    return problem


def _usable(model: Model, splits: Splits) -> Splits:
    usable = splits.mapped(partial(rows.for_training, model.encoding))
    if not usable.train.weight.sum():
        cause = (
            "every one has an empty input or a weight of 0" if any(map(len, splits)) else "the table is empty"
        )
        raise DataError(
            Problem("there are no rows to train on", cause, place=Place(usable.train.table.origin))
        )
    return usable


def _staged(model: M, splits: Splits) -> tuple[M, Encoding, list[Stage], list[Problem]]:
    """The model with its stages' scales, the encoding fitted on the training rows, the stages, and warnings."""
    train = splits.train
    problems: list[Problem] = []
    fitted: dict[int, Encoding] = {}
    with model.source.locating():
        encoding = model.encoding.fitted(train.matrix, train.targets, train.weight).with_labels(train.table)
        stages = list(stages_of(model, encoding, splits, problems, fitted))
    model = model.revalued(model.given)
    return model.with_source(with_stage_scales(model, fitted)), encoding, stages, problems


def _hidden_groups(model: Model) -> Ints:
    graph = model.graph
    group = np.full(graph.plan.nodes, -1)
    for number, entry in enumerate(graph.symbols.entries):
        if entry.labels and entry.nodes.start >= graph.plan.inputs:
            group[graph.nodes(entry.name)] = number
    group[list(model.encoding.scored)] = -1
    return group


def _statistics(encoding: Encoding, train: Dataset) -> dict[str, Any]:
    """The mean and deviation of each numeric column, unless they are too many to read."""
    fields = [field for field in encoding.fields if not field.words]
    features = {column: at for f in fields for column, at in zip(f.columns, f.features, strict=True)}
    if not 0 < len(features) <= _MOST_LISTED:
        return {}
    raw = encoding.filled(train.matrix)
    columns = (raw[at] for at in features.values())
    found = np.hstack([moments(values[None], train.weight * (values != EMPTY_NUMBER)) for values in columns])
    digits = {
        column: (mean, float(f"{deviation:.4g}"))
        for column, mean, deviation in zip(features, *found, strict=True)
        if np.isfinite(deviation)
    }
    return {
        "statistics": {
            column: [rounded(float(mean), deviation), deviation]
            for column, (mean, deviation) in digits.items()
        }
    }


def _with_settings(model: M, settings: Mapping[str, Any]) -> M:
    """Settings change no wiring, so nothing is compiled again."""
    model = model.revalued(model.given)
    changed = model.with_source(model.source.with_settings(settings))
    for at, stage in enumerate(changed.source.spec.train.stages):
        for name in [*(stage.only or ()), *(stage.outputs or ())]:
            if name not in model.graph.symbols.spans:
                hint = suggest(name, model.graph.symbols.spans)
                raise SpecError(Problem(f"stage {at + 1} names {quoted(name)}, which is not a node", hint))
    return changed


def renumbered(data: Dataset, old: Model, new: Model) -> Dataset:
    """Rows that were read for `old`, for a network with the same inputs and outputs."""
    if (order := target_rows(old, new)) == sorted(order):
        return data
    return replace(data, targets=data.targets[order], class_weight=data.class_weight[order])


def target_rows(old: Model, new: Model) -> list[int]:
    """Other wiring may put the outputs in another order."""
    row = {old.graph.names[node]: at for at, node in enumerate(old.encoding.scored)}
    return [row[new.graph.names[node]] for node in new.encoding.scored]


def _fingerprint(model: Model, stages: list[Stage]) -> str:
    """A hash of all that decides the result."""
    plan = model.graph.plan
    digest = hashlib.sha256(repr((__version__, plan.blocks, plan.loops and plan.loops[1:])).encode())
    arrays: list[Any] = [plan.source, plan.target, plan.mask, model.given, model.hand, *(plan.dropout or ())]
    for stage in stages:
        digest.update(repr((stage.settings, stage.train.scored)).encode())
        arrays += [
            *vars(stage.parameters).values(),
            stage.standard.gain,
            stage.standard.shift,
            stage.train.table,
            stage.train.file_order,
        ]
        arrays += [stage.validation.table] if stage.validation else []
    for array in arrays:
        for part in array.arrays if isinstance(array, PartlySparse) else [array]:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def _evidence(
    model: Model,
    stages: list[Stage],
    run: Run,
    train: Dataset,
    metrics: dict[str, dict[str, Scores]],
    engine: str | None,
) -> Evidence:
    plan, encoding = model.graph.plan, model.encoding
    ends = [(op.low, op.high) for op in (ACTIVATIONS[block.activation] for block in plan.blocks)]
    is_word = np.pad(sparse_features(train.matrix), (0, plan.nodes - plan.inputs))
    own = np.flatnonzero(~model.graph.is_generated & ~is_word)
    floor, ceiling = (plan.per_node(np.nan, [end[at] for end in ends])[own, None] for at in (0, 1))
    low, high, flat = np.where(is_word, 0, np.inf), np.where(is_word, 1, -np.inf), np.zeros(plan.nodes)
    step, unsettled = max(_EXAMINED_CELLS // len(own), 32), ""
    executor = model.executor(len(train), engine)
    for start in range(0, len(train), step):
        values = executor.run(encoding.prepare(train.matrix[:, start : start + step]), own)
        low[own], high[own] = (
            np.minimum(low[own], values.min(axis=1)),
            np.maximum(high[own], values.max(axis=1)),
        )
        if plan.loops and plan.loops.tolerance and not unsettled and np.isnan(values).any():
            unsettled = model.blame(train.take([start + np.isnan(values).any(axis=0).argmax()]).inputs[:, 0])
        flat[own] += ((values < floor + 0.005) | (values > ceiling - 0.005)).sum(axis=1)
    trained = np.zeros(plan.nodes, bool)
    for stage in stages:
        trained[plan.owner[stage.parameters.moves()]] = True
    return Evidence(
        plan=plan,
        names=model.graph.names,
        has_parameters=any(
            trained[plan.owner[each.params]].any() for each in model.graph.lowered.parameters.values()
        ),
        is_generated=model.graph.is_generated,
        settings=stages[-1].settings,
        run=run,
        targets=encoding.targets,
        scored=encoding.scored,
        wanted=encoding.outputs.apply(train.targets),
        low=low,
        high=high,
        flat=flat / len(train),
        trained=trained,
        unsettled=unsettled,
        train=metrics["train"],
        held_out=metrics.get("test") or metrics.get("validation") or {},
    )


def _brief(scores: Scores) -> Scores:
    """The plain numbers, to the digits that mean anything."""
    scores = {**scores, "majority": scores.get("baseline", {}).get("accuracy")}
    numbers = {
        key: value for key, value in scores.items() if isinstance(value, int | float) and np.isfinite(value)
    }
    return {
        key: float(f"{value:.6g}") if isinstance(value, float) else value for key, value in numbers.items()
    }


def _history(runs: list[Run]) -> dict[str, Floats]:
    history = {
        "stage": np.concatenate([np.full(run.epochs + 1, at + 1) for at, run in enumerate(runs)]),
        "epoch": np.concatenate([np.arange(run.epochs + 1) for run in runs]),
        "objective": np.concatenate([part for run in runs for part in run.objective]),
    }
    validation = np.concatenate([[], *(part for run in runs for part in run.validation)])
    return {**history, "validation": validation} if len(validation) else history
