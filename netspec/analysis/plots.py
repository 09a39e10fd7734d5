"""Plots of a network or a fit. Each gives a `renderer.plots.Plot`; `save` writes one.

`rows` (or `Sides`) take the place of the spec's own rows, `output` defaults to the first,
and `look` is `title` and `theme`.
"""

from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from netspec import picture
from netspec.analysis import domain
from netspec.analysis.explaining import residuals as diagnostics
from netspec.analysis.explaining.importance import importance as importance_of
from netspec.analysis.explaining.importance import typical_inputs
from netspec.analysis.explaining.residuals import Errors
from netspec.analysis.outcomes import find_target
from netspec.analysis.space import Axis, Space, product, written
from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.errors import DataError, NetspecError, Problem, quoted, suggest
from netspec.fit import Fit
from netspec.network import Network, StrPath
from netspec.rows import Rows
from renderer import plots
from renderer.plots import Plot
from renderer.responses import MOST_PANELS

Subject = Network | Fit[Network]
Span = tuple[float, float]


def save(plot: Plot, path: StrPath) -> None:
    """As svg, png or pdf, by the path's extension."""
    picture.write(plot, Path(path))


@picture.rendering()
def learning(fit: Fit[Any], **look: Any) -> Plot:
    """The objective of the best start at each epoch, and its loss on any validation rows. Stages run on."""
    history = fit.history
    curves = {"training": history["objective"]}
    if "validation" in history:
        curves["validation"] = history["validation"]
    epochs = np.cumsum(history["epoch"] > 0)
    judged = np.where(history["stage"] == history["stage"][-1], curves.get("validation", np.nan), np.nan)
    best = None if np.isnan(judged).all() else float(epochs[np.nanargmin(judged)])
    return plots.learning_curves(curves, epochs, best=best, ylabel="objective J", **look)


@picture.rendering()
def predicted(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Predicted against actual, for each side."""
    target, sides = _errors(net, rows, output)
    if target.classes:
        raise NetspecError(Problem(f"{quoted(target.name)} gives classes, not numbers", "plot its confusion"))
    pairs = {side: (errors.actual[0], errors.predicted[0]) for side, errors in sides.items()}
    return plots.predicted_against_actual(pairs, name=target.name, **look)


@picture.rendering()
def residuals(
    net: Subject, against: str | None = None, rows: Rows = None, *, output: str | None = None, **look: Any
) -> Plot:
    """Actual less predicted on the training rows, against an input or else the prediction.

    The line is the mean in each bin. It would stay within the band 95% of the time if there were no pattern.
    """
    target, sides = _errors(net, rows, output)
    if target.classes:
        raise NetspecError(Problem(f"{quoted(target.name)} gives classes, not numbers", "plot its confusion"))
    side, errors = next(iter(sides.items()))
    space, sample = Space.of(_network(net)), errors.at_most(20_000)
    if against is None:
        axis = Axis(f"predicted {target.name}", [], np.zeros(1), np.ones(1))
        x, sampled_x = errors.predicted[0], sample.predicted[0]
    else:
        axis = space.axes[at := space.find_one(against)]
        x, sampled_x = space.locate(errors.inputs)[at], space.locate(sample.inputs)[at]
    bins = diagnostics.bins_of(axis, sampled_x)
    means = diagnostics.bin_means(bins, *sample.shuffled())[0][:, 0]
    centres = diagnostics.bin_means(bins, sampled_x, sample.weight)[0]
    low, high = np.quantile(means[1:], [diagnostics.LEVEL / 2, 1 - diagnostics.LEVEL / 2], axis=0)
    return plots.residuals(
        x,
        errors.residuals[0],
        trend=(centres, means[0]),
        band=(np.r_[x.min(), centres, x.max()], np.pad(low, 1, "edge"), np.pad(high, 1, "edge")),
        band_label=f"95% of the means of {diagnostics.PERMUTATIONS} shuffles",
        xlabel=axis.name,
        xlevels=_levels(axis),
        ylabel=f"residual of {target.name} ({side} rows)",
        **look,
    )


@picture.rendering()
def confusion(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """Of the test rows, if there are any."""
    target = find_target(net := _network(net), output)
    side, data = list(_sides(net, rows).items())[-1]
    if "confusion" not in (scores := net.scores(data, strict=False)[target.name]):
        raise _no_classes(target)
    look.setdefault("title", f"{target.name}: {scores['accuracy']:.1%} right on {side} rows")
    return plots.confusion(scores["confusion"]["counts"], scores["confusion"]["labels"], **look)


@picture.rendering()
def roc(net: Subject, rows: Rows = None, *, output: str | None = None, **look: Any) -> Plot:
    """A curve for each side; for a softmax, one for each class against the rest, on the last side."""
    target, sides = _errors(net, rows, output)
    if not all(np.isin(errors.actual, (-1, 0, 1)).all() for errors in sides.values()):
        raise _no_classes(target)
    curves = {side: (e.actual[0] == 1, e.predicted[0], e.weight) for side, e in sides.items()}
    if target.classes:
        side, last = list(sides.items())[-1]
        curves = {
            name: (last.actual[k] == 1, last.predicted[k], last.weight)
            for k, name in enumerate(target.classes)
        }
        look.setdefault("title", f"Each class against the rest, on {side} rows")
    curves = {name: curve for name, curve in curves.items() if curve[0].any() and not curve[0].all()}
    if not curves:
        raise DataError(Problem("the rows are all of one class", "a ROC curve needs both"))
    return plots.roc(curves, **look)


@picture.rendering()
def importance(net: Subject, rows: Rows = None, **look: Any) -> Plot:
    """Of the inputs."""
    net = _network(net)
    shares = importance_of(net, typical_inputs(net, rows)[0]).axes.tolist()
    names = [axis.name for axis in Space.of(net).axes]
    return plots.bars(dict(zip(names, shares, strict=True)), xlabel="share of the output's swing", **look)


@picture.rendering()
def response(
    net: Subject,
    *inputs: str,
    over: Mapping[str, Span] | None = None,
    at: Mapping[str, Any] | None = None,
    nodes: Sequence[str] | None = None,
    rows: Rows = None,
    **look: Any,
) -> Plot:
    """The outputs and every node that can respond, or `nodes`, as one input moves, or two.

    By default the inputs are those that matter most. `over` gives an input's span, which may go beyond the
    training range; that range is marked. The others are held `at` these values, or at their median or commonest word.
    """
    net = _network(net)
    net.require_weights()
    seen, over = domain.known_rows(net, rows), over or {}
    space = Space.of(net, seen.raw if seen else None)
    space = space.near(space.centre()) if seen is None else space
    moving = [space.find_one(name) for name in dict.fromkeys([*inputs, *over])] or _leading(net, space, rows)
    if not 1 <= len(set(moving)) == len(moving) <= 2:
        raise NetspecError(
            Problem(f"a response is over one input or two, not {len(moving)}", "name one or two")
        )
    known = None if seen is None else space.locate(seen.raw)
    point = _typical(space, seen)
    for name, value in (at or {}).items():
        point[space.find_one(name)] = space.axes[space.find_one(name)].place(value)
    spans = {space.find_one(name): span for name, span in over.items()}
    axes = [_spanned(space.axes[k], spans.get(k)) for k in moving]
    plan = net.graph.plan
    count = int(
        np.clip(3e7 / (plan.nodes + plan.edges), 100, 601 if len(axes) == 1 else 121**2) ** (1 / len(axes))
    )
    steps = [axis.steps(count) for axis in axes]
    grid = product(steps)
    raw = np.repeat(space.read(point[:, None]), grid.shape[1], axis=1)
    for axis, x in zip(axes, grid, strict=True):
        raw[axis.features] = axis.read(x)
    shown, left_out = _panels(net, nodes, [feature for axis in axes for feature in axis.features])
    values = dict(zip((net.graph.names[node] for node in shown), net.run(raw, np.array(shown)), strict=True))
    held = [
        f"{n} = {_brief(v)}" for n, v in space.case(point).items() if n not in [axis.name for axis in axes]
    ]
    title = (
        ""
        if not held
        else f"With {', '.join(held)}"
        if len(held) <= 4
        else f"With {len(held):,} other inputs held"
    )
    look.setdefault("title", f"{title} ({left_out:,} nodes left out)".strip() if left_out else title)
    trained = [] if known is None else [(known[k].min(), known[k].max()) for k in moving]
    names: dict[str, Any] = {"xlabel": axes[0].name, "xlevels": _levels(axes[0]), **look}
    if len(axes) == 1:
        points = _data_points(net, space, rows) if len(space.axes) == 1 else None
        return plots.response_curves(
            steps[0], values, trained=trained[0] if trained else None, points=points, **names
        )
    maps = {name: flat.reshape(len(steps[0]), -1).T for name, flat in values.items()}
    box = (trained[0], trained[1]) if trained and not (axes[0].words or axes[1].words) else None
    return plots.response_maps(
        steps[0], steps[1], maps, trained=box, ylabel=axes[1].name, ylevels=_levels(axes[1]), **names
    )


def _network(subject: Subject) -> Network:
    return subject.network if isinstance(subject, Fit) else subject


def _sides(net: Network, rows: Rows) -> dict[str, Dataset]:
    net.require_weights()
    if not (sides := domain.labelled_sides(net, rows)):
        net.evaluate(rows)  # It says what the data lacks.
        raise DataError(Problem("there are no rows to plot", "pass --data FILE"))
    return sides


def _errors(subject: Subject, rows: Rows, output: str | None) -> tuple[Target, dict[str, Errors]]:
    target = find_target(net := _network(subject), output)
    sides = {side: diagnostics.errors_of(net, target, data) for side, data in _sides(net, rows).items()}
    if not (sides := {side: errors for side, errors in sides.items() if errors.actual.size}):
        raise DataError(Problem(f"no row has both a label and an answer for {quoted(target.name)}"))
    return target, sides


def _no_classes(target: Target) -> NetspecError:
    return NetspecError(
        Problem(f"{quoted(target.name)} has no classes in these rows", "plot predicted or residuals")
    )


def _levels(axis: Axis) -> dict[str, float]:
    return {word: at for at, word in enumerate(axis.words)}


def _brief(value: float | str) -> str:
    return written(value if isinstance(value, str) else float(f"{value:.4g}"))


def _leading(net: Network, space: Space, rows: Rows) -> list[int]:
    if len(space.axes) <= 2:
        return space.declared_order
    return [int(at) for at in np.argsort(-importance_of(net, typical_inputs(net, rows)[0]).axes)[:2]]


def _typical(space: Space, seen: domain.Sample | None) -> Floats:
    """The median of each axis, or its commonest word; without rows, its middle."""
    if seen is None:
        return np.array([axis.above(np.array((axis.low + axis.high) / 2)) for axis in space.axes])
    return np.array(
        [
            np.quantile(x, 0.5, method="inverted_cdf", weights=seen.weight)
            if axis.ordered
            else np.bincount(x.astype(int), seen.weight).argmax()
            for axis, x in zip(space.axes, space.locate(seen.raw), strict=True)
        ]
    )


def _spanned(axis: Axis, span: Span | None) -> Axis:
    if span is None:
        return axis if axis.words else axis.between(axis.low, axis.high + (axis.low == axis.high))
    if axis.words:
        raise NetspecError(
            Problem(f"input {quoted(axis.name)} has words, so it takes no span", "give its name alone")
        )
    if not -inf < span[0] < span[1] < inf:
        raise NetspecError(Problem(f"the span of {quoted(axis.name)} is empty or endless", "write LOW:HIGH"))
    return axis.between(*span)


def _panels(net: Network, names: Sequence[str] | None, moving: list[int]) -> tuple[list[int], int]:
    """The nodes to show, and how many are left out. Outputs come last, and are the last to be left out."""
    graph, outputs = net.graph, set(net.encoding.scored)
    for name in names or ():
        if not len(graph.nodes(name)):
            raise NetspecError(Problem(f"there is no node {quoted(name)}", suggest(name, graph.roster.spans)))
    if names:
        nodes = [node for name in names for node in graph.nodes(name).tolist()]
    else:
        plan, reached = graph.plan, np.isin(np.arange(graph.plan.nodes), moving)
        for block in plan.blocks:
            edges, members = (
                slice(plan.start[block.first], plan.start[block.last]),
                slice(block.first, block.last),
            )
            reached[plan.target[edges][reached[plan.source[edges]]]] = True
            if block.activation == "softmax":
                reached[members] = (
                    reached[members].any() or reached[np.setdiff1d(plan.mask[members], -1)].any()
                )
        nodes = [
            n for n in graph.declared_order.tolist() if n in outputs or (reached[n] and n >= plan.inputs)
        ]
        nodes.sort(key=outputs.__contains__)
    return nodes[-MOST_PANELS:], max(len(nodes) - MOST_PANELS, 0)


def _data_points(net: Network, space: Space, rows: Rows) -> dict[str, tuple[Floats, Floats]]:
    data = next(iter(domain.labelled_sides(net, rows).values()), None)
    if data is None:
        return {}
    x = space.locate(net.fitted_encoding.filled(data.inputs))[0]
    return {net.graph.names[node]: (x, y) for node, y in zip(net.encoding.scored, data.targets, strict=True)}
