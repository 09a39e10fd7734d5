"""What the training rows decide before training starts: a curve's knots, an empty cell's fill, a soft cut's width."""

from dataclasses import replace
from math import ceil
from typing import TypeVar

import numpy as np

from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.data.scaling import rounded
from netspec.engine import Executor, Scored
from netspec.graph.lowering.soft_rules import power_of_two
from netspec.model.model import Model
from netspec.model.rows import for_training
from netspec.model.to_spec import to_spec
from netspec.ops.activations import ACTIVATIONS
from netspec.sparse import Matrix
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.overlay import overlay, table_at
from netspec.spec.text import Document

M = TypeVar("M", bound=Model)

_USUAL_RANGE = 3.0  # of a hidden node whose values are not known yet
_TAIL = 0.003  # the share of rows at each end that may be outliers
_FULL_TAIL = 300  # rows; so many outliers are enough to learn from


def prepared(model: M, train: Dataset) -> M:
    """The model with these written into its spec. Its inputs and outputs keep their order."""
    graph, lowered = model.graph, model.graph.lowered
    curves = [curve for curve in lowered.curves if curve.knots is None]
    empties = [empty for empty in lowered.empties if empty.needs_fill]
    cuts = [condition for condition in lowered.conditions if condition.compared is not None]
    if not (curves or empties or cuts):
        return model
    rows = _counted(train)

    def seen(node: int) -> Floats:
        """Its values on the training rows, where they are known."""
        if node < graph.plan.inputs:
            values = rows[node]
        else:
            with model.source.locating():
                encoding = model.encoding.fitted(train.matrix, train.targets, train.weight)
            executor = Executor(graph.plan, Scored(), "numpy", float)
            # With loops, one unset weight anywhere would leave every node unsettled.
            is_read = graph.upstream([node])[graph.plan.owner]
            if graph.plan.loops and np.isnan(model.values[is_read]).any():
                return np.zeros(0)
            executor.weights[:] = np.where(is_read, model.values, np.nan_to_num(model.values))
            values = executor.run(encoding.prepare(rows), np.array([node]))[0]
        return np.asarray(values[np.isfinite(values) & (values != EMPTY_NUMBER)])

    nodes: Document = {}

    for curve in curves:
        node, count = graph.index[curve.source], len(curve.numbers.params)
        values, edge = seen(node), table_at(nodes, curve.target, "from", curve.source)
        if node >= graph.plan.inputs:
            knots = _across(model, node, values, count)
        elif not curve.is_default:
            knots = _quantiles(np.sort(values), count)
        elif has_three_values(values):
            knots = _default_knots(np.sort(values), count)
        else:
            edge["curve"] = False
            continue
        edge.update(curve=len(knots) - 1, knots=knots)
    for empty in empties:
        values = seen(graph.index[empty.source])
        table_at(nodes, empty.target, "from", empty.source)["fill"] = (
            rounded(values.mean(), values.std()) if len(values) else 0.0
        )
    for cut in cuts:
        assert cut.compared is not None
        at = model.values[cut.numbers.params[0]] / cut.factor
        table_at(nodes, cut.node, "conditions", cut.text).update(
            _step(seen(int(graph.number[cut.compared[0]])), at, cut.compared[1])
        )
    return with_nodes(model, nodes)


def _counted(train: Dataset) -> Matrix:
    return train.matrix if train.weight.all() else train.matrix[:, train.weight > 0]


def without_placed_knots(model: M, train: Dataset) -> M:
    """The model with the knots that these rows placed left open again, for other rows to place."""
    graph, train = model.graph, for_training(model.encoding, train)
    rows = _counted(train)
    nodes: Document = {}
    for curve in graph.lowered.curves:
        source, params = graph.index[curve.source], curve.numbers.params
        if curve.knots is not None and source < graph.plan.inputs and np.isnan(model.given[params]).all():
            values = np.sort(rows[source][np.isfinite(rows[source]) & (rows[source] != EMPTY_NUMBER)])
            if curve.knots.tolist() in (place(values, len(params)) for place in (_quantiles, _default_knots)):
                table_at(nodes, curve.target, "from", curve.source).update(curve=len(params) - 1)
    return with_nodes(model, nodes) if nodes else model


def with_nodes(model: M, nodes: Document) -> M:
    """The model, compiled again with these laid over its [nodes]."""
    source, stored = to_spec(model) if model.is_revalued else (model.source, model.stored)
    edge_list = None if model.is_revalued else model.edge_list
    with source.locating():
        document = overlay(source.document, {"nodes": nodes})
    return type(model)(replace(source, document=document), edge_list, stored)


def _step(values: Floats, cut: float, side: int) -> dict[str, float]:
    """The width and the shift of a soft comparison."""
    spread = float(values.std()) if len(values) else 0.0
    step = {"width": power_of_two(spread / 2 or abs(cut) / 64)}
    gaps = side * (cut - values)
    if (gaps == 0).any():
        step["shift"] = side * float(f"{gaps[gaps > 0].min(initial=2 * spread or 1) / 2:.4g}")
    return step


def has_three_values(values: Floats) -> bool:
    """At least three, not counting NaN. For two values, a plain weight is as flexible as a curve."""
    low, high = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
    return bool(((values > low) & (values < high)).any())


def _default_knots(ordered: Floats, most: int) -> list[float]:
    """No more than there are values, and none at a far outlier. A tail of many rows has a segment of its own."""
    kept = _without_outliers(ordered, most)
    tails = ordered[: ordered.searchsorted(kept[0])], ordered[ordered.searchsorted(kept[-1], "right") :][::-1]
    far = [float(tail[_FULL_TAIL // 10]) for tail in tails if len(tail) > _FULL_TAIL and most > 5]
    count = min(most - len(far), int(np.count_nonzero(np.diff(kept))) + 1)
    return sorted([*_quantiles(kept, count), *far])


def _quantiles(ordered: Floats, count: int) -> list[float]:
    """Where many rows share a value, the knots that are left over go to other values, and then between them."""
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) < 2:
        return list((np.arange(count) * max(np.abs(distinct).sum(), 1) + distinct.sum()).tolist())
    knots = np.unique(ordered[np.rint(np.linspace(0, 1, count) * (len(ordered) - 1)).astype(int)]).tolist()
    while len(knots) < count:
        ranks = distinct.searchsorted(knots)
        if len(knots) < len(distinct):
            at = int(np.diff(ranks).argmax())
            knots.insert(at + 1, float(distinct[(ranks[at] + ranks[at + 1]) // 2]))
        else:
            at = int(np.diff(knots).argmax())
            knots.insert(at + 1, (knots[at] + knots[at + 1]) / 2)
    return list(knots)


def _without_outliers(ordered: Floats, count: int) -> Floats:
    """A few far values would stretch the last segment, and flatten it for the rows near its start."""
    few = ceil(_TAIL * len(ordered))
    if len(ordered) < 10 * count:
        return ordered
    core = ordered[few:-few]
    reach = core.std() / 2
    kept = ordered[(ordered >= core[0] - reach) & (ordered <= core[-1] + reach)]
    return kept if np.count_nonzero(np.diff(kept)) >= count - 1 else ordered


def _across(model: Model, node: int, values: Floats, count: int) -> list[float]:
    op = ACTIVATIONS[model.graph.plan.block_of(node).activation]
    if np.isfinite([op.low, op.high]).all():
        low, high = op.low, op.high
    elif len(values) and values.min() < values.max():
        low, high = values.min(), values.max()
    else:
        low, high = max(op.low, -_USUAL_RANGE), _USUAL_RANGE
    return [rounded(knot, (high - low) / count) for knot in np.linspace(low, high, count).tolist()]
