"""The first model for some training rows: its curves, its loss, and whether hidden nodes help."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from netspec.arrays import Bools
from netspec.data import split
from netspec.data.dataset import Dataset
from netspec.data.scaling import moments
from netspec.engine import one_blas_thread
from netspec.model import costs, rows
from netspec.model.model import Model
from netspec.optim.smoothing import POISSON, SQUARED, Regression, estimate
from netspec.scaffold.first_model import HIDDEN, FirstModel, has_scales
from netspec.scaffold.giveaways import giveaways
from netspec.scaffold.interactions import cross_validated, propose, skewness, sources_in
from netspec.spec.text import Document
from netspec.training.auto_decay import Design, designs, held_out
from netspec.training.fit import renumbered
from netspec.training.preparing import has_three_values, prepared

MOST_FEATURES = 1000

_SEGMENTS, _FEWEST_SEGMENTS = 20, 3
_COLUMNS, _ALL_COLUMNS = 700, 3000  # the numbers that lead to one output, and to all of them
_FEWEST_ROWS, _MOST_ROWS = 30, 20_000
_MOST_FLAGS = 30  # inputs with two values, whose curves are left for training to turn into weights
_SKEWED = 0.5
_FOR_COUNTS = 0.005  # of R², which the Poisson loss may give up for counts, since it never predicts below 0


def select(
    plain: Model,
    train: Dataset,
    outputs: Mapping[str, Document],
    *,
    hidden: bool | None = None,
    stated: Collection[str] = (),
) -> tuple[FirstModel, list[str]]:
    """The model, and notes on how it was chosen. Only `train` is looked at.

    `plain` has the inputs and the outputs, whose nodes have the keys in `outputs`. `hidden` forbids or demands hidden
    nodes. `stated` has the keys of [train] that the user gives, and perhaps "loss" and "no curves".
    """
    if not (is_used := plain.encoding.usable(train.matrix) & (train.weight > 0)).all():
        train = train.take(is_used)
    first, total = FirstModel(outputs), len(train)
    first = _with_curves(first, plain, train) if "no curves" not in stated else first
    if total > _MOST_ROWS:
        _, sample = split.held_out(train, plain.encoding.targets, _MOST_ROWS / total, 0, split.FOLDS)
        train = train.take(sample)
    train = rows.for_training(plain.encoding, train)
    notes = giveaways(plain, train)
    if hidden is None and len(fields := sources_in(plain)) == 1 and len(fields[0].columns) == 1:
        hidden = False  # one input has no other to act with
    is_wide = plain.graph.plan.inputs > MOST_FEATURES
    count = 5 if len(train) < 2000 else 3
    drawn = split.folds(train, plain.encoding.targets, count, 0) if len(train) >= _FEWEST_ROWS else []
    parts = [(counts > 0, held) for counts, held in drawn if counts.any() and held.any()]
    if len(parts) < 2 or is_wide:
        why = f"over {MOST_FEATURES:,} inputs are too many" if is_wide else "the training rows are too few"
        if hidden is None:
            notes.append(
                f"Interactions were not tried: {why}. --set nodes.{HIDDEN}.size=8 adds hidden nodes."
            )
        if _target_kind(plain, train) == "counts" and "loss" not in stated:
            first = replace(first, is_poisson=True)
            notes.append('The target holds counts, so it has loss = "poisson".')
        if hidden and total:
            own = propose(plain, train, first, min(total / 1000, 1), stated, total=total)
            first = replace(first, interactions=own)
        return first, notes

    with one_blas_thread(), np.errstate(all="ignore"):
        design = _design(first, plain, train)
        if design and "loss" not in stated and (kind := _target_kind(plain, train)):
            design = _with_better_loss(design, parts, kind, notes)
            first = replace(first, is_poisson=design.problem.loss == POISSON)
        noise = _noise(design) if design and hidden is not False else 1.0
    if hidden is not False:
        first = replace(first, interactions=propose(plain, train, first, noise, stated, total=total))
        first, note = cross_validated(first, plain, train, parts, total=total, is_wanted=bool(hidden))
        notes.append(note)
    if total > len(train):
        notes.append(f"These choices were made on {len(train):,} of the {total:,} training rows.")
    return first, notes


def _with_curves(first: FirstModel, plain: Model, train: Dataset) -> FirstModel:
    """As many segments as keep the fit quick. Levels have a point each."""
    fields, outputs = sources_in(plain), len(plain.encoding.scored)
    numbers = [field for field in fields if not field.words]
    if plain.graph.plan.inputs > MOST_FEATURES or has_scales(plain.source.document):
        return first
    flags = [field.name for field in numbers if not has_three_values(train.matrix[field.features[0]])]
    curved = len(numbers) - len(flags)
    room = min(_COLUMNS, _ALL_COLUMNS // outputs) - (plain.graph.plan.inputs - curved)
    segments = min(_SEGMENTS, max(room // max(curved, 1), _FEWEST_SEGMENTS * (curved * outputs <= 300)))
    edges = {field.name: {"curve": len(field.numbers) - 1} for field in fields if len(field.numbers) > 2}
    edges = edges if room > 0 else {}
    segments = segments if curved and segments >= _FEWEST_SEGMENTS else 0
    if not edges and not (segments and len(flags) > _MOST_FLAGS):
        return replace(first, segments=segments)
    edges |= {name: {"curve": False} for name in flags if segments}
    return replace(first, segments=segments, sources={f.input: edges.get(f.name, {}) for f in fields})


def _target_kind(plain: Model, train: Dataset) -> str:
    """For a target that the Poisson loss may suit, "counts" or "skewed"."""
    target, *others = plain.encoding.targets
    values = train.targets[0][~np.isnan(train.targets[0])]
    if others or target.activation != "linear" or not has_three_values(values) or values.min() < 0:
        return ""
    skew = skewness(values)
    if values.min() <= 1 and not (values % 1).any() and skew > _SKEWED / 2:
        return "counts"
    return "skewed" if skew > _SKEWED else ""


def _design(first: FirstModel, plain: Model, train: Dataset) -> Design | None:
    model = prepared(Model(replace(plain.source, document=first.laid_on(plain.source.document))), train)
    train = renumbered(train, plain, model)
    encoding = model.encoding.fitted(train.matrix, train.targets, train.weight)
    examples = costs.examples(model.graph, encoding, train)
    return next(designs(model, examples, model.graph.parameters.moves()), None)


def _with_better_loss(
    design: Design, parts: list[tuple[Bools, Bools]], kind: str, notes: list[str]
) -> Design:
    """Effects that add up, or effects that multiply: whichever has the smaller squared error on held-out rows."""
    poisson = design._replace(problem=replace(design.problem, loss=POISSON))
    added, multiplied = (_held_out_r2(each, parts) for each in (design, poisson))
    is_better = multiplied + _FOR_COUNTS * (kind == "counts") >= added
    what = "holds counts" if kind == "counts" else "is skewed"
    scores = f"cross-validated R² is {multiplied:.3f} with it, and {added:.3f} with the squared loss"
    if is_better:
        notes.append(f'The target {what}, so it has loss = "poisson", and effects multiply: {scores}.')
    elif kind == "counts":
        notes.append(f'The target {what}, but loss = "poisson" with activation = "exp" fits worse: {scores}.')
    return poisson if is_better else design


def _held_out_r2(design: Design, parts: list[tuple[Bools, Bools]]) -> float:
    problem, found = design.problem, estimate(design.problem, design.prior)
    error = weight = 0.0
    for scored, sums in held_out(
        problem, found, [(kept[design.rows], held[design.rows]) for kept, held in parts]
    ):
        error += scored.cost @ np.square(scored.mean(sums) - scored.targets)[0]
        weight += scored.cost.sum()
    return float(1 - np.divide(error, weight * _variance(problem)))


def _variance(problem: Regression) -> float:
    return float(moments(problem.targets, problem.cost)[1][0] ** 2)


def _noise(design: Design) -> float:
    """The dispersion that the curves leave, in the units of the loss that decay is weighed against."""
    if design.problem.loss not in (SQUARED, POISSON):
        return 1.0
    noise = estimate(design.problem, design.prior).noise
    return noise / (_variance(design.problem) or 1) if design.problem.loss == SQUARED else noise
