"""A model as a networkx graph, with the attributes that `renderer` draws."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.encoding import Encoding
from netspec.errors import NetspecError, Problem
from netspec.files import write_bytes
from netspec.model.grouping import grouping
from netspec.model.model import Model
from netspec.model.picture_constructs import carried, show_constructs, stated_activation
from netspec.model.spreads import deviations
from netspec.spec.columns import EMPTY_NUMBER, Input

if TYPE_CHECKING:
    from renderer import Diagram


def to_networkx(model: Model) -> Any:
    """The `wiring`, with the formulas, curves, spreads and scales that only a picture needs."""
    network = wiring(model)
    for name, deviation in zip(model.graph.names, deviations(model).tolist(), strict=True):
        if name in network and not isnan(deviation):
            network.nodes[name]["deviation"] = deviation
    _show_scales(network, model, model.encoding)
    for node in model.graph.declared_order.tolist() if model.graph.plan.loops else ():
        if start := getattr(model.graph.settings(node), "start", None):
            network.nodes[model.graph.names[node]]["start"] = start
    for node, value in model.held.items():
        network.nodes[model.graph.names[node]]["held"] = value
    groups = grouping(model)
    network.graph["groups"] = {name: {"label": groups.labelled.get(name)} for name in groups.numbered}
    network.graph["inputs"] = {
        name: {"label": entry.label} for name, entry in model.spec.inputs.items() if entry and entry.labels
    }
    if model.graph.lowered.owner:
        show_constructs(network, model)
    return network


def wiring(model: Model) -> Any:
    """The user's nodes and edges. An edge that a formula or a rule implies has the role "formula"."""
    import networkx as nx

    graph, plan = model.graph, model.graph.plan
    names, values = graph.names, model.values.tolist()
    network = nx.DiGraph(**({"name": model.spec.name} if model.spec.name else {}))
    outputs = set(model.encoding.scored)
    network.add_nodes_from(
        (names[n], _node(model, n, values, outputs)) for n in graph.declared_order.tolist()
    )

    sources, targets, stated = (
        graph.owner[plan.source].tolist(),
        graph.owner[plan.target].tolist(),
        _edges(model),
    )
    network.add_edges_from(
        (names[sources[edge]], names[targets[edge]], stated[edge]) for edge in graph.weight_edges.tolist()
    )
    network.add_edges_from((curve.source, curve.target) for curve in graph.lowered.curves)
    for edge in _crossings(model) if graph.lowered.owner else ():
        if not network.has_edge(*(ends := (names[sources[edge]], names[targets[edge]]))):
            network.add_edge(*ends, role="formula")
    for node in np.flatnonzero(plan.mask >= 0):
        if not network.has_edge(names[plan.mask[node]], names[node]):
            network.add_edge(names[plan.mask[node]], names[node], role="mask")
    return network


def _crossings(model: Model) -> list[int]:
    """The plan's edges between the user's nodes, but for those that only give a node its `start`."""
    plan, edges = model.graph.plan, model.graph.crossings[0]
    return list(edges[~np.isin(plan.target[edges], np.arange(plan.nodes)[plan.states])].tolist())


def _show_scales(network: Any, model: Model, encoding: Encoding) -> None:
    for nodes, scale in (
        (range(model.graph.plan.inputs), encoding.inputs),
        (encoding.scored, encoding.outputs),
    ):
        for at in np.flatnonzero((scale.center != 0) | (scale.spread != 1)).tolist():
            center, spread = float(scale.center[at]), float(scale.spread[at])
            found = {"scaling": scale.method[at]} if isnan(center) else {"center": center, "spread": spread}
            network.nodes[model.graph.names[nodes[at]]].update(found)


def _edges(model: Model) -> list[dict[str, Any]]:
    graph, count = model.graph, model.graph.plan.edges
    parameters, ties = graph.parameters, list(graph.declarations.ties)
    edges: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, numbers in (("weight", model.values), ("min", parameters.lower), ("max", parameters.upper)):
        given = np.flatnonzero(np.isfinite(numbers[:count]))
        for edge, number in zip(given.tolist(), numbers[given].tolist(), strict=True):
            edges[edge][key] = number
    for edge in np.flatnonzero(~parameters.moves()[:count]).tolist():
        edges[edge]["fixed"] = True
    for edge in np.flatnonzero(graph.declarations.tie[:count] >= 0).tolist():
        edges[edge]["tie"] = ties[graph.declarations.tie[edge]]
    return edges


def _node(model: Model, node: int, values: list[float], outputs: set[int]) -> dict[str, Any]:
    graph, plan = model.graph, model.graph.plan
    entry, settings = graph.entry(node), graph.settings(node)
    found: dict[str, Any] = {"label": settings.label, "note": settings.note, "cluster": settings.cluster}
    if entry.labels:
        found["group"] = entry.name
        if settings.label and settings.label == entry.settings.label:
            found["label"] = f"{settings.label}[{graph.label(node)}]"
    if isinstance(settings, Input):
        found |= {"kind": "input", "levels": settings.levels and list(settings.levels)}
        if settings.levels and (codes := list(settings.levels.values())) != list(range(len(codes))):
            found["codes"] = codes
    else:
        found |= {"kind": "output" if node in outputs else "hidden"}
        found["combine"] = getattr(graph.settings(total := int(graph.sum_of[node])), "combine", None) or "sum"
        is_replaced = total != node or settings.text is not None
        found["activation"] = (
            stated_activation(graph, node) if is_replaced else graph.symbols.activation(settings)
        )
        # A bias that nothing has set, on a node whose weights are unset too, is not worth showing as 0.
        param = plan.index("bias", total)
        is_unset = isnan(model.given[param]) and any(
            map(isnan, values[plan.start[total] : plan.start[total + 1]])
        )
        if graph.declarations.exists[param] and not graph.declarations.generated[param] and not is_unset:
            found |= (
                {"threshold": 0.0 - values[param]} if graph.has_threshold(node) else {"bias": values[param]}
            )
        for name in plan.op_parameters:
            if graph.declarations.exists[plan.index(name, total)]:
                found[name] = values[plan.index(name, total)]
    return {key: value for key, value in found.items() if value is not None}


def show_case(network: Any, model: Model, raw: Floats) -> None:
    """Add the values that flow through the graph for one case, [input]."""
    encoding, names = model.fitted_encoding, model.graph.names
    shown = model.run(raw[:, None])[:, 0]
    inner = model.executor(1).run(encoding.prepare(raw[:, None]), np.arange(len(names)))[:, 0]
    extra = _cancelled_digits(model, inner)[model.graph.sum_of].tolist()
    for node in model.graph.declared_order.tolist():
        found, is_empty = network.nodes[names[node]], inner[node] == EMPTY_NUMBER
        found.update(value=float(shown[node]), signal=float(inner[node]), extra_digits=extra[node])
        found.pop("shown", None)
        found.update({"value": np.nan, "signal": np.nan, "shown": "empty"} if is_empty else {})
    for source, target, *_ in model.graph.lowered.empties:
        network.edges[source, target].pop("term", None)
    for source, target, term in carried(network, model, inner):
        network.edges[source, target]["term"] = term
    _show_scales(network, model, encoding)
    if model.source.trained.get("statistics"):
        means = (model.statistics[0] - encoding.inputs.center) / encoding.inputs.spread
        for node in np.flatnonzero(np.isfinite(means)).tolist():
            network.nodes[names[node]]["mean"] = float(means[node])
    for field in encoding.fields:
        if field.numbers:
            network.nodes[field.name]["shown"] = field.word(shown[list(field.features)])


def _cancelled_digits(model: Model, signals: Floats) -> Ints:
    """[node]: how many leading digits its terms lose in their sum, as a weight on a year and its bias do."""
    plan = model.graph.plan
    with np.errstate(all="ignore"):
        terms = model.values[: plan.edges] * signals[plan.source]
        bias = model.values[plan.segments["bias"]]
        total, size = (np.bincount(plan.target, of(terms), plan.nodes) + of(bias) for of in (np.asarray, abs))
        is_linear = plan.per_node(False, [block.activation == "linear" for block in plan.blocks])
        step = np.where(is_linear, np.nan_to_num(deviations(model)), 1)
        lost = np.nan_to_num(np.log10(size / np.maximum(abs(total), step)), posinf=0, neginf=0)
    return np.where(plan.is_sum(), lost.clip(0, 8), 0).astype(int)


def show_change(network: Any, model: Model, before: Model) -> None:
    """Add the numbers that `before` has for the same edges and nodes, or for those that they are copies of."""
    earlier = wiring(before)
    if before.graph.lowered.owner:
        show_constructs(earlier, before)
    was = {name: name if name in earlier else model.origins.get(name, (name,))[0] for name in network}
    for source, target, edge in network.edges(data=True):
        if "weight" in (old := earlier.get_edge_data(was[source], was[target], {})):
            edge["hand"] = old["weight"]
        if "points" in old and old["shape"] == edge.get("shape"):
            edge["hand_points"] = old["points"]
    for name, node in network.nodes(data=True):
        old = earlier.nodes.get(was[name], {})
        if "parameters" in old:
            node["hand_parameters"] = old["parameters"]
        bias = -old["threshold"] if "threshold" in old else old.get("bias")
        if bias is not None and "threshold" in node:
            node["hand_threshold"] = -bias
        elif bias is not None and "bias" in node:
            node["hand_bias"] = bias


def show_importance(network: Any, model: Model, nodes: Floats, edges: Floats) -> None:
    """Add a number for each node and each edge of the plan. Those that make up one of the user's edges are added."""
    graph, names = model.graph, model.graph.names
    for node in graph.declared_order.tolist():
        network.nodes[names[node]]["importance"] = round(float(nodes[node]), 3)
    totals: dict[tuple[str, str], float] = defaultdict(float)
    sources, targets = (graph.owner[end].tolist() for end in (graph.plan.source, graph.plan.target))
    for edge in _crossings(model):
        totals[names[sources[edge]], names[targets[edge]]] += float(edges[edge])
    for pair, amount in totals.items():
        network.edges[pair]["importance"] = round(amount, 6)


def show_group_importance(network: Any, model: Model, by_group: Floats, by_link: Floats) -> None:
    """Add a number for each group of the model's `Grouping`, and for each link between two."""
    groups, plan = grouping(model), model.graph.plan
    for name, about in network.graph["groups"].items():
        about["importance"] = round(float(by_group[groups.index[name]]), 3)
    sources, targets, _ = groups.links(plan.source, plan.target)
    network.graph["links"] = {
        (groups.names[source], groups.names[target]): {"importance": round(amount, 6)}
        for source, target, amount in zip(sources, targets, by_link.tolist(), strict=True)
    }


@contextmanager
def rendering() -> Iterator[None]:
    """The renderer's complaints become netspec's."""
    from renderer import RenderError

    try:
        yield
    except RenderError as error:
        raise NetspecError(Problem(str(error))) from error


def diagram(network: Any, **options: Any) -> "Diagram":
    import renderer

    with rendering():
        return renderer.diagram(network, renderer.Options(**options))


def write(drawing: Any, path: Path) -> None:
    """Save a diagram or a plot in the format that the path's extension names."""
    with rendering():
        content = drawing.render(path.suffix.lower().removeprefix("."))
    write_bytes(path, content)
