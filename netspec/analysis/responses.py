"""The plot of how nodes respond as one input moves, or two, while the others are held."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from netspec.analysis import domain
from netspec.analysis.explaining.importance import importance as importance_of
from netspec.analysis.explaining.importance import typical_inputs
from netspec.analysis.lineage import Subject, network_of
from netspec.analysis.space import Axis, Case, Space, numbers_among, product, varied, written
from netspec.arrays import Floats
from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.model import picture
from netspec.model.rows import Rows
from netspec.network import Network
from netspec.spec.columns import EMPTY_NUMBER
from netspec.training.uncertainty import Uncertainty
from renderer import plots
from renderer.plots import Plot
from renderer.responses import MOST_PANELS

Span = tuple[float, float]

_MOST_MEMBERS = 24  # of a hidden group; more would crowd out the outputs


@picture.rendering()
def response(
    net: Subject,
    *inputs: str,
    over: Mapping[str, Span] | None = None,
    at: Mapping[str, Any] | None = None,
    nodes: Sequence[str] | None = None,
    rows: Rows = None,
    bands: Uncertainty | None = None,
    **look: Any,
) -> Plot:
    """Plot the values of nodes as one input varies, or two.

    Parameters
    ----------
    net
        A network, or a fit.
    *inputs
        One or two names. Default: those that matter most.
    over
        Input to `(low, high)`. It may go beyond the training range, which is marked.
    at
        Values for the other inputs. Default: their median, or commonest word.
    nodes
        Default: the outputs, and every node that can respond but those of a group of over 24.
    rows
        In place of the spec's own rows.
    bands
        From `Network.uncertainty`, to shade the outputs' confidence bands over one input.
    **look
        `title` and `theme`.

    Returns
    -------
    Plot

    Examples
    --------
    >>> from netspec.analysis import plots
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> plot = plots.response(net, "persons", at={"safety": "high"})
    """
    net = network_of(net)
    net.require_weights()
    seen, over = domain.known_rows(net, rows), over or {}
    space = bounded_space(net, seen)
    moving = [space.find_one(name) for name in dict.fromkeys([*inputs, *over])] or _leading(net, space, rows)
    if not 1 <= len(set(moving)) == len(moving) <= 2:
        raise NetspecError(
            Problem(f"a response is over one input or two, not {len(moving)}", "name one or two")
        )
    if bands and len(moving) > 1:
        raise NetspecError(Problem("bands are drawn over one input", "name one"))
    known = None if seen is None else space.locate(seen.raw)
    point = typical_point(space, seen)
    for name, value in (at or {}).items():
        point[space.find_one(name)] = space.axes[space.find_one(name)].place(value)
    spans = {space.find_one(name): span for name, span in over.items()}
    axes = [
        _spanned(space.axes[k], spans.get(k)).commonest(point[[k]] if known is None else known[k])
        for k in moving
    ]
    plan = net.graph.plan
    count = int(
        np.clip(3e7 / (plan.nodes + plan.edges), 100, 601 if len(axes) == 1 else 121**2) ** (1 / len(axes))
    )
    steps = [axis.steps(count) for axis in axes]
    raw = space.read_compact(varied(point, moving, product(steps)))
    steps = [axis.plotted(x) for axis, x in zip(axes, steps, strict=True)]
    shown, left_out = _panels(net, nodes, [feature for axis in axes for feature in axis.features])
    values = dict(zip((net.graph.names[node] for node in shown), net.run(raw, np.array(shown)), strict=True))
    held = {name: value for name, value in space.case(point).items() if name not in [a.name for a in axes]}
    look.setdefault("title", _title(held, len(at or ()), left_out))
    numbers = [] if known is None else [numbers_among(known[k]) for k in moving]
    trained = [(x.min(), x.max()) for x in numbers] if all(map(len, numbers)) else []
    names: dict[str, Any] = {"xlabel": axes[0].title, "xlevels": axes[0].places, **look}
    if len(axes) == 1:
        points = _data_points(net, axes[0], rows) if len(space.axes) == 1 else None
        return plots.response_curves(
            steps[0],
            values,
            trained=trained[0] if trained else None,
            points=points,
            bands={name: (each.low, each.high) for name, each in bands.at(np.asarray(raw)).items()}
            if bands
            else None,
            band_label=f"{100 * bands.level:g}% confidence band" if bands else "",
            joined=axes[0].ordered,
            **names,
        )
    maps = {name: flat.reshape(len(steps[0]), -1).T for name, flat in values.items()}
    box = (trained[0], trained[1]) if trained and not (axes[0].words or axes[1].words) else None
    return plots.response_maps(
        steps[0], steps[1], maps, trained=box, ylabel=axes[1].title, ylevels=axes[1].places, **names
    )


def _title(held: Case, stated: int, left_out: int) -> str:
    short = {
        name: v or "empty" if isinstance(v, str) else written(float(f"{v:.4g}")) for name, v in held.items()
    }
    settings = ", ".join(f"{name} = {value}" for name, value in short.items())
    where = "as stated, or " * bool(stated) + "at their median or commonest word"
    title = f"With {settings}" if len(held) <= 4 else f"With {len(held):,} other inputs held {where}"
    return (title * bool(held) + f" ({left_out:,} nodes left out)" * bool(left_out)).strip()


def _leading(net: Network, space: Space, rows: Rows) -> list[int]:
    if len(space.axes) <= 2:
        return space.declared_order
    return [int(at) for at in np.argsort(-importance_of(net, typical_inputs(net, rows)[0]).axes)[:2]]


def bounded_space(net: Network, seen: domain.Sample | None) -> Space:
    """With finite ends: those of the rows, or else around the centre."""
    space = Space.of(net, seen.raw if seen else None)
    return space.near(space.centre()) if seen is None or any(axis.is_open for axis in space.axes) else space


def typical_point(space: Space, seen: domain.Sample | None) -> Floats:
    """The median of each axis, or its commonest word; without rows, its middle."""
    if seen is None:
        return np.array([axis.above(np.array((axis.low + axis.high) / 2)) for axis in space.axes])
    return np.array(
        [
            np.quantile(
                x, 0.5, method="inverted_cdf", weights=seen.weight * ((x != EMPTY_NUMBER) | (x == x.max()))
            )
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
    """The nodes to show, and how many are left out. Outputs come first."""
    graph, outputs = net.graph, set(net.encoding.scored)
    for name in names or ():
        if not len(graph.nodes(name)):
            raise NetspecError(
                Problem(f"there is no node {quoted(name)}", suggest(name, graph.symbols.spans))
            )
    if names:
        nodes = [node for name in names for node in graph.nodes(name).tolist()]
    else:
        plan = graph.plan
        fed = np.union1d(
            plan.target[np.isin(plan.source, moving)], np.flatnonzero(np.isin(plan.mask, moving))
        )
        reached = graph.downstream(min(fed, np.array(moving, int), key=len)).sum(axis=1)
        nodes = [
            n for n in graph.declared_order.tolist() if n in outputs or (reached[n] and n >= plan.inputs)
        ]
        nodes.sort(key=lambda node: node not in outputs)
    few = [n for n in nodes if names or n in outputs or len(graph.entry(n).nodes) <= _MOST_MEMBERS]
    return few[:MOST_PANELS], len(nodes) - len(few[:MOST_PANELS])


def _data_points(net: Network, axis: Axis, rows: Rows) -> dict[str, tuple[Floats, Floats]]:
    data = next(iter(domain.labelled_splits(net, rows).values()), None)
    if data is None:
        return {}
    x = Space(net, [axis]).locate_rows(data)[0]
    known = axis.is_plotted(x)
    return {
        net.graph.names[node]: (axis.plotted(x[known]), y[known])
        for node, y in zip(net.encoding.scored, data.targets, strict=True)
    }
