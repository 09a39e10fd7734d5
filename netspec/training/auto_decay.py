"""`decay = "auto"`: the training rows choose a penalty for each curve and input that leads straight to an output.

`optim/smoothing.py` does so under a prior in which a curve is the sum of a line, a few waves and a random walk. The
engine's penalty has one strength and one center for each parameter, so those are set to have the same minimum.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Bools, Floats, Ints
from netspec.data.clusters import ALONE
from netspec.data.dataset import Dataset
from netspec.data.scaling import moments
from netspec.data.split import folds
from netspec.engine import Executor, Scored, one_blas_thread
from netspec.graph.graph import Graph
from netspec.graph.lowering.records import Curve
from netspec.graph.parameters import Parameters
from netspec.model.model import Model
from netspec.optim.examples import Examples
from netspec.optim.settings import Settings
from netspec.optim.smoothing import CANONICAL, SOFTMAX, SQUARED, Prior, Regression, Solution, estimate, refit

WORDS, FLAGS, LINES, RANKS, WAVES, STEPS = range(6)
"""The families of variances. A rank is a line through a curve's knots, were they evenly spaced."""

MOST_COLUMNS = 1200  # past this, all the weights share one variance
_WIDE_ROWS, _WIDE_CELLS = 1000, 2e7
_MOST_WORK = 2e10  # rows · columns² · outputs; past this, an evenly spaced sample of the rows stands for all
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COLUMN = 20_000, 30  # for the penalties; all rows refine the weights
_FEWEST_ROWS, _MOST_ROWS = 2000, 50_000
_WAVES = 3
_STRONGER = (1, 4, 16, 100, 1000, 10_000, 100_000)
_FEW_REPEATS = 0.1  # of the rows


class Design(NamedTuple):
    """The part of one output, or of one softmax, that is linear in its parameters."""

    problem: Regression
    prior: Prior
    nodes: Ints  # [output]
    params: Ints  # [output, column]
    hand: Floats  # [output, column]: what decay shrinks toward. The problem's offset includes its effect
    scale: Floats | None  # [column]: of a weight, if there are so many that they share a variance
    rows: Ints  # of the training rows
    is_sample: bool


class Chosen(NamedTuple):
    parameters: Parameters  # with a `pull` and a `toward` for those whose penalty was chosen
    start: Floats  # NaN for the others
    is_solved: bool  # whether `start` is the minimum already


def choose_penalties(
    model: Model,
    train: Examples,
    data: Dataset,
    moving: Bools,
    settings: Settings,
    *,
    for_intervals: bool = False,
) -> Chosen:
    """`data` has the rows that `train` was made from.

    The rows may shrink an effect to nothing without showing that it is absent. So `for_intervals`, the minimum stays
    where it is, but every plain weight is left free to be large.
    """
    graph = model.graph
    given = graph.parameters
    pull, toward, start = given.pull.copy(), given.toward.copy(), np.full(graph.plan.size, np.nan)
    is_exact = True
    with one_blas_thread(for_scipy=True), np.errstate(all="ignore"):
        for design in designs(model, train, moving, toward_hand=settings.decay_toward == "hand"):
            problem, found = design.problem, estimate(design.problem, design.prior)
            if data.has_times or _repeats(data) > _FEW_REPEATS * len(data):
                found = _for_dependent_rows(
                    problem, found, folds(data.take(design.rows), model.encoding.targets, 3, 0)
                )
            strength = found.noise / _variances(design, _loosened(problem, found) if for_intervals else found)
            downhill = (
                problem.cost * (problem.targets - problem.mean(found.sums(problem)))
            ) @ problem.design.T
            weights = design.hand + found.weights
            if not (np.isfinite(downhill).all() and np.isfinite(strength).all()):
                continue
            start[design.params], start[graph.plan.index("bias", design.nodes)] = weights, found.bias
            toward[design.params] = weights - downhill / strength
            pull[design.params] = strength / _loss_unit(train, design)
            is_exact &= not design.is_sample
    is_own = ~np.isnan(given.pull)
    parameters = replace(
        given, pull=np.where(is_own, given.pull, pull), toward=np.where(is_own, given.toward, toward)
    )
    is_final = ~is_own & ~given.tied() & (start >= given.lower) & (start <= given.upper)
    return Chosen(parameters, start.clip(given.lower, given.upper), is_exact and all(is_final[moving]))


def _repeats(data: Dataset) -> int:
    """The rows of clusters, less one for each."""
    clustered = data.cluster[data.cluster != ALONE]
    return len(clustered) - len(np.unique(clustered))


def _for_dependent_rows(problem: Regression, found: Solution, parts: list[tuple[Ints, Bools]]) -> Solution:
    """The likelihood counts each row of a subject or a period as new evidence. Folds tell how much to discount it."""
    tried = [replace(found, noise=found.noise * factor) for factor in _STRONGER]
    best = min(
        tried,
        key=lambda each: sum(
            float(rows.cost @ rows.losses(sums)) for rows, sums in held_out(problem, each, parts)
        ),
    )
    return found if best.noise == found.noise else refit(problem, best, 1e-9)


def held_out(
    problem: Regression, found: Solution, parts: Iterable[tuple[NDArray[Any], Bools]]
) -> Iterator[tuple[Regression, Floats]]:
    """The rows that each fold scores, and their sums after a fit to the fold's other rows under these penalties."""
    for kept, held in parts:
        rest, scored = (problem.take(np.flatnonzero(side)) for side in (kept, held))
        if rest.cost.any():
            yield scored, refit(rest, found).sums(scored)


def _loosened(problem: Regression, found: Solution) -> Solution:
    large = moments(problem.targets, problem.cost)[1][0] ** 2 if problem.loss == SQUARED else 1.0
    basis, group, family = found.prior
    is_weight = (np.bincount(group, np.count_nonzero(basis, axis=0) > 1) == 0) & (family != STEPS)
    # A softmax's variances are averages over all its classes, though one class has no freedom of its own, and some
    # have larger effects than the rest. Each calls for about this factor, as simulated coverage bears out.
    factor = len(problem.targets) / max(len(problem.targets) - 1, 1)
    return replace(found, variances=found.variances * factor**2 + large * is_weight)


def _variances(design: Design, found: Solution) -> Floats:
    """[column]: of each weight alone."""
    if design.scale is not None:
        return np.asarray(np.square(design.scale) * found.variances[0])
    return np.asarray(np.square(design.prior.basis) @ found.variances[design.prior.group])


def _loss_unit(train: Examples, design: Design) -> float:
    """Among several outputs, each one's errors count in units of its targets' spread."""
    row, problem = train.scored.nodes.index(design.nodes[0]), design.problem
    if len(train.scored.nodes) == 1 or problem.loss != SQUARED or not train.standardized_targets[row]:
        return 1.0
    return float(moments(problem.targets, problem.cost)[1][0] ** 2) or 1.0


def designs(model: Model, train: Examples, moving: Bools, *, toward_hand: bool = True) -> Iterator[Design]:
    """One for each suitable output. Sources that depend on free or unset parameters are left out."""
    graph, plan, outputs = model.graph, model.graph.plan, len(train.scored.nodes)
    values = np.nan_to_num(model.values)
    is_open = plan.any_per_node(moving | np.isnan(model.values))
    is_open = plan.reached_from(is_open & (np.arange(plan.nodes) >= plan.inputs))
    for rows in suitable_outputs(graph, train.scored, moving):
        nodes = np.array(train.scored.nodes)[rows]
        edges = [np.arange(plan.start[node], plan.start[node + 1]) for node in nodes.tolist()]
        edges = [own[~is_open[plan.source[own]]] for own in edges]
        free, cost = [own[moving[own]] for own in edges], train.table[outputs + rows[0]]
        if len({len(own) for own in free}) > 1 or not cost.any():
            continue
        params, labelled = np.array(free), np.flatnonzero(cost)
        sample = labelled[:: -(-len(labelled) // _sample_size(len(labelled), *params.shape))]
        executor, inputs = Executor(plan, Scored(), "numpy", float), train.inputs[:, sample]
        executor.weights[:] = values
        columns = executor.run(inputs, plan.source[params[0]])
        some = executor.run(inputs[:, :20], plan.source[params.ravel()])
        if not np.isfinite(columns).all() or (some != np.tile(columns[:, :20], (len(rows), 1))).any():
            continue
        hand = np.nan_to_num(model.hand[params]) * graph.parameters.decay_share[params] * toward_hand
        offset = hand @ columns
        for at, own in enumerate(edges):
            if len(fixed := own[~moving[own]]):
                offset[at] += values[fixed] @ executor.run(inputs, plan.source[fixed])
        loss, targets = train.scored.losses[rows[0]], train.table[rows][:, sample]
        problem = Regression(loss, columns, offset, targets, cost[sample])
        if len(columns) > MOST_COLUMNS:
            scale = _scales(problem)[0]
            prior = _shared_prior(problem, scale)
        else:
            scale, prior = None, _prior(graph, params[0], problem)
        yield Design(problem, prior, nodes, params, hand, scale, sample, len(sample) < len(labelled))


def suitable_outputs(graph: Graph, scored: Scored, moving: Bools) -> list[list[int]]:
    """The final sums that have a free bias and their activation's own loss, by position. A softmax's go together."""
    plan, parameters = graph.plan, graph.parameters
    is_unbounded = moving & np.isinf(parameters.lower) & np.isinf(parameters.upper)
    together: dict[int, list[int]] = {}
    for row, (node, loss) in enumerate(zip(*scored, strict=True)):
        together.setdefault(plan.block_of(node).first if loss == SOFTMAX else node, []).append(row)

    def suits(row: int) -> bool:
        node, loss = scored.nodes[row], scored.losses[row]
        block = plan.block_of(node)
        return bool(
            loss in CANONICAL
            and block.combiner == "sum"
            and (loss != SQUARED or block.activation == "linear")
            and is_unbounded[plan.index("bias", node)]
            and plan.mask[node] < 0
            and node not in plan.source
        )

    return [rows for rows in together.values() if all(map(suits, rows)) and not plan.loops]


def _sample_size(rows: int, outputs: int, columns: int) -> int:
    if columns > MOST_COLUMNS:
        return int(np.clip(_WIDE_CELLS // columns, 200, _WIDE_ROWS))
    most = int(np.clip(_MOST_WORK // (outputs * max(columns, 1) ** 2), _FEWEST_ROWS, _MOST_ROWS))
    return most if rows <= most else min(most, max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COLUMN * columns))


def _scales(problem: Regression) -> tuple[Floats, Bools]:
    """[column]: the size of a weight with an effect of about 1; and whether the column holds only 0 and 1."""
    is_flag = ((problem.design == 0) | (problem.design == 1)).all(axis=1)
    deviation = moments(problem.design, problem.cost)[1]
    return 1 / np.where(is_flag | (deviation == 0), 1, deviation), is_flag


def _shared_prior(problem: Regression, scale: Floats) -> Prior:
    """With more columns than rows, the weights lie in the span of the rows."""
    scaled = (problem.design - problem.design.mean(axis=1, keepdims=True)) * scale[:, None]
    sizes, directions = np.linalg.eigh(scaled.T @ scaled)
    kept = sizes > 1e-10 * sizes[-1]
    basis = scaled @ (directions[:, kept] / np.sqrt(sizes[kept])) * scale[:, None]
    return Prior(basis, np.zeros(kept.sum(), np.intp), np.zeros(1, np.intp))


def _prior(graph: Graph, params: Ints, problem: Regression) -> Prior:
    (scale, is_flag), column = _scales(problem), {param: at for at, param in enumerate(params.tolist())}
    groups: list[tuple[int, list[int], Floats]] = []  # the family, the columns, and directions among those
    for curve in graph.lowered.curves:
        own = curve.numbers.params.tolist()
        if curve.kind == "curve" and curve.anchor is not None and set(own) <= column.keys():
            steps = [column.pop(param) for at, param in enumerate(own) if at != curve.anchor]
            shapes = _shapes(curve, problem.design[steps], problem.cost)
            groups += [(family, steps, directions) for family, directions in shapes]
    words: dict[str, list[int]] = {}
    for param, at in column.items():
        source = int(graph.plan.source[param])
        if is_flag[at] and not graph.is_generated[source] and graph.entry(source).labels:
            words.setdefault(graph.entry(source).name, []).append(at)
        else:
            groups.append((FLAGS if is_flag[at] else LINES, [at], scale[[at], None]))
    groups += [(WORDS, columns, np.eye(len(columns))) for columns in words.values()]

    group = np.repeat(np.arange(len(groups)), [directions.shape[1] for _, _, directions in groups])
    basis = np.zeros((len(params), len(group)))
    for at, (_, columns, directions) in enumerate(groups):
        basis[np.ix_(columns, group == at)] = directions
    return Prior(basis, group, np.array([family for family, _, _ in groups], np.intp))


def _shapes(curve: Curve, ramps: Floats, cost: Floats) -> Iterator[tuple[int, Floats]]:
    """The families that a curve has a part in, each with its directions as [step, direction]."""
    assert curve.knots is not None and curve.anchor is not None
    count, gaps = len(ramps), np.diff(curve.knots)
    rising = np.where(np.arange(count) < curve.anchor, -1.0, 1.0)  # steps lead away from the anchor

    def deviation(steps: Floats) -> float:
        return float(moments(((rising * steps) @ ramps)[None], cost)[1][0] or steps.sum())

    def unit(steps: Floats) -> Floats:
        return np.asarray(rising * steps / deviation(steps))[:, None]

    if count > 1:
        yield STEPS, np.eye(count) * 2 / np.sqrt(count)
        if curve.stated.sign or curve.stated.tie:  # they act on the steps, so those must be the whole curve
            return
        waves = np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(1, min(_WAVES + 1, count))) / count)
        yield WAVES, rising[:, None] * waves * 4 / count
        yield RANKS, unit(np.ones(count))
    # A line levels off in a long tail, whose few rows would otherwise set its slope.
    yield LINES, unit(np.minimum(gaps, deviation(gaps)))
