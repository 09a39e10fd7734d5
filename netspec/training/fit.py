"""One fit from end to end: rows and settings in; a trained network, its metrics and its diagnosis out."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import floor, log10
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding
from netspec.data.scaling import moments
from netspec.data.split import Splits
from netspec.errors import DataError, Place, Problem, SpecError, quoted, suggest
from netspec.model import provenance, rows
from netspec.model.metrics import Scores
from netspec.model.model import Model
from netspec.model.to_spec import with_stage_scales
from netspec.ops.activations import ACTIVATIONS
from netspec.optim.checkpoint import Checkpoint
from netspec.optim.monitor import Run
from netspec.optim.stages import Progress, Stage, Trainer
from netspec.training.diagnosis import Evidence, diagnose
from netspec.training.ensemble import average
from netspec.training.staging import stages_of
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


@dataclass(frozen=True, eq=False)
class Fit(Generic[M]):
    network: M
    metrics: dict[str, dict[str, Scores]]
    """Side ("train", "validation", "test") to output name to metrics. A side with no rows is left out."""
    history: dict[str, Floats]
    """Columns `stage`, `epoch`, `objective` and, with validation rows, `validation`, of the best start."""
    stop: str
    epochs: int
    problems: list[Problem]
    settings: dict[str, Any]
    """Of the last stage, with defaults resolved."""
    starts: list[Start]
    """Best first."""
    dropped: int
    """Rows left out for an empty input."""
    resumed: bool
    seconds: float
    memory: int
    """Bytes of arrays: one start's rows, tiles and vectors, and every start's result."""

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
) -> Fit[M]:
    """`settings` are keys of [train], and overlay the spec's. Test rows are only scored."""
    began = time.perf_counter()
    split_by = rows.split_by(model.source, splits.train.table) or model.encoding.input_columns
    if settings:
        model = _with_settings(model, settings)
    as_read, all_rows = splits, sum(map(len, splits))
    splits, earlier = splits.mapped(partial(rows.for_training, model.encoding)), model.source.trained
    train, graph = splits.train, model.graph
    if not train.weight.sum():
        cause = "every one has an empty input or a weight of 0" if all_rows else "the table is empty"
        raise DataError(Problem("there are no rows to train on", cause, place=Place(train.table.origin)))
    with model.source.locating():
        encoding = model.encoding.fitted(train.inputs, train.targets, train.weight).with_labels(train.table)
        problems: list[Problem] = []
        fitted: dict[int, Encoding] = {}
        stages = list(stages_of(model, encoding, splits, problems, fitted))
    model = model.revalued(model.given)
    model.source = with_stage_scales(model, fitted)
    checkpointer = Checkpoint(checkpoint, "fit", _fingerprint(model, stages)) if checkpoint else None
    default = graph.complete(np.full(graph.plan.size, np.nan))
    trainer = Trainer(
        graph.parameters,
        stages,
        default,
        _hidden_groups(model),
        progress,
        checkpointer,
        threads,
        interrupt or Event(),
    )
    results = trainer.train(model.given)

    stage, runs = stages[len(results) - 1], results[-1]
    best = replace(runs[0], stop="interrupted") if trainer.interrupt.is_set() else runs[0]
    kept = [best, *(run for run in runs[1 : stage.settings.keep] if run.stop != "diverged")]
    models = [
        model.revalued(np.where(graph.declarations.unit, np.nan, run.weights), encoding) for run in kept
    ]
    network = average(models, stage.scored) if len(models) > 1 else models[0]
    engine = model.source.spec.train.engine if stage.settings.engine == "numpy" else "compiled"
    metrics = {
        side: network.scores(renumbered(data, model, network), strict=False, engine=engine)
        for side, data in as_read.named(in_training=True).items()
        if len(data)
    }
    problems += diagnose(_evidence(models[0], stages, best, train, metrics, engine))
    resolved = replace(stage.settings, keep=len(kept)).record()
    record = {
        "version": __version__,
        "stop": best.stop,
        "epochs": sum(runs[0].epochs for runs in results),
        **provenance.record_of(earlier, as_read),
        **({"split_by": split_by} if len(splits.test) and 0 < len(split_by) <= _MOST_LISTED else {}),
        **_statistics(encoding, train),
        "settings": resolved,
        "metrics": {
            side: {name: _brief(s) for name, s in scores.items()} for side, scores in metrics.items()
        },
    }
    return Fit(
        network.revalued(network.given, trained=record),
        metrics,
        _history([runs[0] for runs in results]),
        best.stop,
        sum(runs[0].epochs for runs in results),
        [*model.source.locate_all(problems), *as_read.problems],
        resolved,
        [Start(run.score, run.stop, run.epochs, run.weights) for run in runs],
        all_rows - sum(map(len, splits)),
        bool(checkpointer and checkpointer.resumed),
        time.perf_counter() - began,
        best.nbytes + sum(array.nbytes for run in runs for array in (run.weights, *run.objective)),
    )


def _hidden_groups(model: Model) -> Ints:
    graph = model.graph
    group = np.full(graph.plan.nodes, -1)
    for number, entry in enumerate(graph.symbols.entries):
        if entry.labels and entry.nodes.start >= graph.plan.inputs:
            group[graph.nodes(entry.name)] = number
    group[list(model.encoding.scored)] = -1
    return group


def _statistics(encoding: Encoding, train: Dataset) -> dict[str, Any]:
    """Of the number columns, unless they are too many to read."""
    fields = [field for field in encoding.fields if not field.words]
    features = {column: at for f in fields for column, at in zip(f.columns, f.features, strict=True)}
    if not 0 < len(features) <= _MOST_LISTED:
        return {}
    found = zip(
        features, *moments(encoding.filled(train.inputs)[list(features.values())], train.weight), strict=True
    )
    digits = {
        column: (mean, float(f"{deviation:.4g}"))
        for column, mean, deviation in found
        if np.isfinite(deviation)
    }
    return {
        "statistics": {
            column: [round(float(mean), 3 - floor(log10(deviation))) if deviation else float(mean), deviation]
            for column, (mean, deviation) in digits.items()
        }
    }


def _with_settings(model: M, settings: Mapping[str, Any]) -> M:
    """Settings change no wiring, so nothing is compiled again."""
    changed = model.revalued(model.given)
    changed.source = changed.source.with_settings(settings)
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
    """Of all that decides the result."""
    plan = model.graph.plan
    digest = hashlib.sha256(repr((__version__, plan.blocks)).encode())
    arrays: list[Any] = [plan.source, plan.target, plan.mask, model.given, model.hand]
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
        digest.update(np.ascontiguousarray(array).data)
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
    floor, ceiling = (plan.per_node(np.nan, [end[side] for end in ends])[:, None] for side in (0, 1))
    low, high, flat = np.full(plan.nodes, np.inf), np.full(plan.nodes, -np.inf), np.zeros(plan.nodes)
    step = max(_EXAMINED_CELLS // plan.nodes, 32)
    executor = model.executor(len(train), engine)
    for start in range(0, len(train), step):
        values = executor.run(encoding.prepare(train.inputs[:, start : start + step]), np.arange(plan.nodes))
        low, high = np.minimum(low, values.min(axis=1)), np.maximum(high, values.max(axis=1))
        flat += ((values < floor + 0.005) | (values > ceiling - 0.005)).sum(axis=1)
    trained = np.zeros(plan.nodes, bool)
    for stage in stages:
        trained[plan.owner[stage.parameters.moves()]] = True
    return Evidence(
        plan,
        model.graph.names,
        stages[-1].settings,
        run,
        encoding.targets,
        encoding.scored,
        encoding.outputs.apply(train.targets),
        low,
        high,
        flat / len(train),
        trained,
        metrics["train"],
        metrics.get("test") or metrics.get("validation") or {},
    )


def _brief(scores: Scores) -> Scores:
    """The plain numbers, to the digits that mean anything."""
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
