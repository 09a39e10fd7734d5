"""The rows that a case is compared with, and a few of them that stand for all."""

import numpy as np

from netspec.analysis.domain import Sample, thinned
from netspec.analysis.space import Space
from netspec.arrays import Floats, Ints
from netspec.engine import usual_steps
from netspec.model.model import Model

_MOST_ROWS = 2000
_CELLS = 300_000_000  # for running the baseline once for each player
_SWEEPS = 3


def usual_baseline(space: Space, seen: Sample | None, *, is_given: bool) -> tuple[Sample, str]:
    """The baseline, and what it is in words, with `{}` for its number of rows.

    Without rows, words and ranges are covered evenly. A number without a range has no average, and is held still.
    """
    if seen:
        return seen.at_most(_MOST_ROWS), "its average over {} " + (
            "of the given rows" if is_given else "training rows"
        )
    centre = space.centre()
    held = {at: axis.only([centre[at]]) for at, axis in enumerate(space.axes) if axis.is_open}
    space, where = space.changed(held), "at the centre of its scale" if centre[list(held)].any() else "at 0"
    if len(held) == len(space.axes):
        words = f"its value with every input {where}"
    else:
        cases = "{} possible cases" if space.size <= _MOST_ROWS else "{} cases spread over the inputs' ranges"
        words = f"its average over {cases}" + f", with each number that has no range {where}" * bool(held)
    return Sample.even(space.cover(_MOST_ROWS)), words


def representative(
    model: Model, nodes: list[int], baseline: Sample, players: list[list[int]], count: int
) -> tuple[Ints, Floats]:
    """The places and weights of at most `count` rows, over which the nodes have the baseline's mean.

    So has each player's own effect: exactly if the rows are over twice as many as those effects, and else nearly.
    That takes most of the sampling error out of Shapley values, and all of it where the effects simply add.
    """
    if len(baseline.weight) <= count:
        return np.arange(len(baseline.weight)), baseline.weight
    values, plan = model.run(baseline.raw, np.array(nodes)), model.graph.plan
    values = _centred(values, baseline)
    effects = values[:0]
    if len(players) * len(baseline.weight) * (plan.nodes + plan.edges) * usual_steps(plan) <= _CELLS:
        middle = baseline.raw[:, [np.square(values).sum(axis=0).argmin()]]
        effects = _centred(_own_effects(model, nodes, baseline.raw, middle, players), baseline)
    features = np.r_[values, effects]
    kept, weight = _balanced(features, baseline.weight, count)
    is_roomy = 2 * len(features) < count
    return kept, _calibrated(weight, (features if is_roomy else values)[:, kept])


def _own_effects(
    model: Model, nodes: list[int], rows: Floats, middle: Floats, players: list[list[int]]
) -> Floats:
    """[player * node, row]: the nodes' values when one player of the `middle` row takes that row's value."""
    found = []
    for player in players:
        mixed = np.repeat(middle, rows.shape[1], axis=1)
        mixed[player] = rows[player]
        found.append(model.run(mixed, np.array(nodes)))
    return np.concatenate(found)


def _centred(values: Floats, baseline: Sample) -> Floats:
    """With means of 0, and at most 1 in size. All share one scale, so that a small effect counts for little."""
    values = np.where(np.isfinite(values).all(axis=1, keepdims=True), values, 0.0)
    values = values - baseline.mean(values)[:, None]
    return np.asarray(values / (abs(values).max() or 1))


def _balanced(features: Floats, weight: Floats, count: int) -> tuple[Ints, Floats]:
    """Balanced sampling: a random sample, in which rows are exchanged for others until the means are near 0.

    A row is exchanged for one about as far from the middle, so that the sample keeps its spread.
    """
    kept, stands_for = thinned(weight, count)
    stands_for, size = stands_for / stands_for.sum(), np.square(features).sum(axis=0)
    rank = size.argsort(kind="stable").argsort()
    near = [np.flatnonzero(abs(rank - rank[row]) <= len(rank) // 10) for row in kept]
    total = features[:, kept] @ stands_for
    for at in list(range(count)) * _SWEEPS:
        total = total - stands_for[at] * features[:, kept[at]]
        others = np.setdiff1d(near[at], np.delete(kept, at))
        kept[at] = others[(2 * total @ features[:, others] + stands_for[at] * size[others]).argmin()]
        total = total + stands_for[at] * features[:, kept[at]]
    return kept, stands_for


def _calibrated(weight: Floats, features: Floats) -> Floats:
    """The nearest weights that add up to 1 and give each feature a mean of 0, as in survey sampling."""
    sums = np.r_[np.ones((1, len(weight))), features]
    wanted = np.arange(len(sums)) == 0
    return np.asarray(weight + np.linalg.lstsq(sums, wanted - sums @ weight, rcond=1e-10)[0])
