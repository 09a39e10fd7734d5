"""From [train] and the rows to the stages that a `Trainer` runs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Bools
from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding
from netspec.data.split import Splits
from netspec.engine import Scored, is_compilable, is_linear
from netspec.errors import Key, Problem, SpecError, listed, quoted
from netspec.graph.graph import Graph
from netspec.model import binding, costs, rows
from netspec.model.model import Model
from netspec.optim.examples import Examples
from netspec.optim.least_squares import unsolvable
from netspec.optim.settings import Settings, Unknowns, has_trained_jumps, resolve
from netspec.optim.stages import Stage
from netspec.optim.standardization import Standardization
from netspec.spec import train_settings as spec
from netspec.spec.outputs import Output
from netspec.training.auto_decay import choose_penalties, suitable_outputs

_MOST_FOR_LM = 5000


def stated_settings(table: spec.Settings) -> dict[str, Any]:
    return {key: value for key in spec.Settings.model_fields if (value := getattr(table, key)) is not None}


def outline(model: Model, table: spec.Train, train: Dataset) -> tuple[Examples, list[Settings], bool]:
    """The rows, each stage's settings, and whether every stage compiles: enough to cost a fit, with no checks."""
    graph = model.graph
    with model.source.locating():
        examples = costs.examples(
            graph, model.encoding.fitted(train.matrix, train.targets, train.weight), train
        )
    stages = table.stages or [spec.Stage()]
    settings = [_settings(model, table, stage, examples, graph.parameters.moves()) for stage in stages]
    losses = [output.loss for stage in stages for output in (stage.outputs or {}).values() if output.loss]
    return examples, settings, is_compilable(graph.plan, Scored(losses=(*examples.scored.losses, *losses)))


def _settings(model: Model, table: spec.Train, stage: spec.Stage, train: Examples, moving: Bools) -> Settings:
    plan, stated = model.graph.plan, stated_settings(table) | stated_settings(stage)
    unknowns = _unknowns(model, train.scored, moving)
    if table.stages and stage is not table.stages[0]:  # what the earlier stages will leave is not known yet
        unknowns = unknowns._replace(are_additive=False)
        stated = {key: value for key, value in stated.items() if (key, value) != ("decay", "auto")}
    return resolve(stated, plan, train, jumps=has_trained_jumps(plan, moving), unknowns=unknowns)


def _unknowns(model: Model, scored: Scored, moving: Bools) -> Unknowns:
    graph, lowered = model.graph, model.graph.lowered
    outputs = [scored.nodes[row] for rows in suitable_outputs(graph, scored, moving) for row in rows]
    return Unknowns(
        free=int(moving[graph.parameters.free].sum()),
        are_named=any(moving[numbers.params].any() for numbers in lowered.parameters.values()),
        are_curves=any(moving[curve.numbers.params].any() for curve in lowered.curves),
        are_linear=is_linear(graph.plan, scored, np.flatnonzero(moving)),
        are_given=not np.isnan(model.values[moving]).any(),
        are_additive=bool(moving.any() and np.isin(graph.plan.owner[moving], outputs).all()),
    )


def stages_of(
    model: Model,
    encoding: Encoding,
    splits: Splits,
    problems: list[Problem],
    fitted: dict[int, Encoding],
    *,
    for_intervals: bool = False,
) -> Iterator[Stage]:
    """Warnings about the settings are added to `problems`, and each stage's own outputs to `fitted`."""
    graph, table = model.graph, model.source.spec.train
    shared, unused = _examples(model, encoding, splits), list(stated_settings(table))
    moved = np.zeros(graph.plan.size, bool)
    earlier: tuple[Examples, Standardization] | None = None
    for at, stage in enumerate(table.stages or [spec.Stage()]):
        key: Key = ("train", "stages", at) if table.stages else ("train",)
        train, validation = shared
        if stage.outputs is not None:
            fitted[at], own = _stage_rows(model, encoding, splits, stage.outputs, key)
            train, validation = _examples(model, fitted[at], own)
        used = graph.upstream(train.scored.nodes)
        chosen = used if stage.only is None else used & _parts_of(graph, stage.only)
        if stage.only and not chosen[graph.plan.inputs :].any():
            message = "`only` names no node that this stage's outputs depend on"
            raise SpecError(Problem(message, "name nodes, not inputs", (*key, "only")))
        parameters = graph.parameters.only(chosen[graph.plan.owner])
        model.engine_name(stage.engine or table.engine, train.scored)
        moving = parameters.moves()
        settings = _settings(model, table, stage, train, moving)
        _refuse_contradictions(model, moving, train.scored, settings, key)
        unused = [name for name in unused if not settings.uses(name)]
        is_last = at >= len(table.stages) - 1
        idle = [n for n in stated_settings(stage) if not settings.uses(n) or (n == "keep" and not is_last)]
        for names, where in ((idle, key), (unused if is_last else [], ("train",))):
            if names:
                message = f"training with {settings.optimizer} makes no use of {listed(names)} here"
                hint = "remove it, or choose another optimizer"
                problems.append(Problem.warning("unused setting", message, hint, (*where, names[0])))
        penalized, start, is_solved = graph.parameters, None, False
        if settings.chooses_decay and settings.epochs:
            penalized, start, is_solved = choose_penalties(
                model, train, splits.train, moving, settings, for_intervals=for_intervals
            )
            is_solved &= not (stage.optimizer or table.optimizer) and settings.optimizer == "lbfgs"
            is_solved &= settings.restarts == 1
        if (start is None or np.isnan(start).all()) and settings.epochs and _asks_for_auto(table, at):
            message = f'decay = "auto" does not apply here, so the decay is {settings.decay:g}'
            hint = "give a number; it is chosen only in a first stage, for outputs that are sums with the usual loss"
            problems.append(Problem.warning("unused setting", message, hint, (*key, "decay")))
        standard = Standardization(graph.plan, penalized, moving, model.beliefs, train, settings)
        if settings.optimizer == "lbfgs" and stage.tolerance is None and table.tolerance is None:
            settings = replace(settings, tolerance=float(f"{settings.tolerance * standard.sensitivity:.3g}"))
        if not (earlier and earlier[0] is train and standard.reads_like(earlier[1], train.scored)):
            standardized = (
                standard.examples(train, are_training=True),
                validation and standard.examples(validation),
            )
        earlier = train, standard
        moved |= moving
        needed = _needed_nodes(model, train.scored, moved)[graph.plan.owner]
        is_solved &= not np.isnan(model.values[needed & ~moving]).any()
        yield Stage(parameters, needed, train.scored, standard, *standardized, settings, start, is_solved)


def _asks_for_auto(table: spec.Train, at: int) -> bool:
    own = table.stages[at].decay if table.stages else None
    return own == "auto" or (own is None and not at and table.decay == "auto")


def _needed_nodes(model: Model, scored: Scored, moved: Bools) -> Bools:
    """[node]: what the outputs depend on, but for what reaches them only by weights that are still 0."""
    plan = model.graph.plan
    is_cut = ((model.values == 0) & ~moved)[: plan.edges] & plan.is_sum()[plan.target]
    return model.graph.upstream(scored.nodes, ~is_cut)


def _parts_of(graph: Graph, names: list[str]) -> Bools:
    """[node]: the named nodes, what was generated for them, and the [parameters] that they read."""
    plan = graph.plan
    chosen = np.isin(graph.owner, np.concatenate([graph.nodes(name) for name in names]))
    chosen[graph.owner < plan.inputs] = False
    for numbers in graph.lowered.parameters.values():
        node = plan.owner[numbers.params[0]]
        chosen[node] = chosen[plan.target[plan.source == node]].any()
    return chosen


def _examples(model: Model, encoding: Encoding, splits: Splits) -> tuple[Examples, Examples | None]:
    train = costs.examples(model.graph, encoding, splits.train)
    has_validation = splits.validation.weight.sum() > 0
    return train, costs.examples(model.graph, encoding, splits.validation, train) if has_validation else None


def _stage_rows(
    model: Model, encoding: Encoding, splits: Splits, outputs: Mapping[str, Output], key: Key
) -> tuple[Encoding, Splits]:
    """The same rows, with a stage's own targets."""
    encoding = binding.with_outputs(encoding, model.graph, outputs, (*key, "outputs"), [])
    if not encoding.targets:
        raise SpecError(
            Problem("this stage has no outputs", "name some, or remove the key", (*key, "outputs"))
        )
    everything = rows.dataset(model.source, encoding, splits.train.table, complete=True)
    train, validation = (
        replace(everything.take(split.rows), weight=split.weight)
        for split in (splits.train, splits.validation)
    )
    return encoding.fitted(train.matrix, train.targets, train.weight), Splits(train, validation, validation)


def _refuse_for_lm(model: Model, moves: Bools, scored: Scored, key: Key) -> None:
    for node, loss in zip(*scored, strict=True):
        if loss != "squared":
            name, loss = quoted(model.graph.entry(node).name), loss.partition(" after ")[0]
            message = f"lm minimises squared errors, but output {name} has the {loss} loss"
            raise SpecError(Problem(message, 'use optimizer = "lbfgs", or give it loss = "squared"', key))
    if (free := int(moves[model.graph.parameters.free].sum())) > _MOST_FOR_LM:
        message = f"lm solves for at most {_MOST_FOR_LM:,} free numbers, but this network has {free:,}"
        raise SpecError(Problem(message, 'use optimizer = "lbfgs"', key))


def _refuse_contradictions(model: Model, moves: Bools, scored: Scored, settings: Settings, key: Key) -> None:
    if settings.keep > settings.restarts:
        message = f"keep = {settings.keep} asks for more than the {settings.restarts} starts"
        raise SpecError(Problem(message, "raise restarts", (*key, "keep")))
    if settings.keep > 1 and any(target.positive and target.no for target in model.encoding.targets):
        message = "keep cannot average a sign output that has `positive` words"
        raise SpecError(Problem(message, 'give it activation = "step"', (*key, "keep")))
    if model.graph.plan.dropout and not settings.uses("batch"):
        message = (
            f"{settings.optimizer} cannot train with dropout, which changes the objective at every update"
        )
        raise SpecError(
            Problem(message, 'use optimizer = "adam" or "sgd", or remove dropout', (*key, "optimizer"))
        )
    if settings.optimizer == "lm":
        _refuse_for_lm(model, moves, scored, (*key, "optimizer"))
    if settings.optimizer == "least_squares" and len(params := unsolvable(model.graph.plan, moves, scored)):
        fault = "is free, but least_squares solves only for linear final outputs with the squared loss"
        hint = "make it fixed, name the output in a stage's `only`, or use another optimizer"
        raise SpecError(*model.graph.param_problems(params, fault, hint))
