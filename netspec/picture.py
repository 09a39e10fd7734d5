"""A model as a networkx graph, with the attributes that `renderer` draws."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netspec.arrays import Floats
from netspec.errors import NetspecError, Problem
from netspec.files import replacing
from netspec.model import Model
from netspec.spec.model import Input

if TYPE_CHECKING:
    from renderer import Diagram


def to_networkx(model: Model) -> Any:
    import networkx as nx

    graph, plan = model.graph, model.graph.plan
    names, values = graph.names, model.values.tolist()
    network = nx.DiGraph(**({"name": model.spec.name} if model.spec.name else {}))
    outputs = set(model.encoding.scored)
    network.add_nodes_from(
        (names[n], _node(model, n, values, outputs)) for n in graph.declared_order.tolist()
    )

    parameters, ties = graph.parameters, list(graph.slots.ties)
    fixed, tie = (~parameters.moves()).tolist(), graph.slots.tie.tolist()
    lower, upper = parameters.lower.tolist(), parameters.upper.tolist()
    for edge, (source, target) in enumerate(zip(plan.source.tolist(), plan.target.tolist(), strict=True)):
        numbers = {"weight": values[edge], "min": lower[edge], "max": upper[edge]}
        attributes: dict[str, Any] = {key: number for key, number in numbers.items() if isfinite(number)}
        if fixed[edge]:
            attributes["fixed"] = True
        if tie[edge] >= 0:
            attributes["tie"] = ties[tie[edge]]
        network.add_edge(names[source], names[target], **attributes)
    for node in np.flatnonzero(plan.mask >= 0):
        if not network.has_edge(names[plan.mask[node]], names[node]):
            network.add_edge(names[plan.mask[node]], names[node], role="mask")
    return network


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
    else:
        found |= {"kind": "output" if node in outputs else "hidden", "combine": settings.combine or "sum"}
        found["activation"] = graph.roster.activation(settings)
        # A bias that nothing has set, on a node whose weights are unset too, is not worth showing as 0.
        slot = plan.bias_at + node
        is_unset = isnan(model.given[slot]) and any(
            map(isnan, values[plan.start[node] : plan.start[node + 1]])
        )
        if graph.slots.exists[slot] and not is_unset:
            found |= (
                {"threshold": 0.0 - values[slot]} if graph.has_threshold(node) else {"bias": values[slot]}
            )
        if plan.size > plan.width_at and graph.slots.exists[plan.width_at + node]:
            found["width"] = values[plan.width_at + node]
    return {key: value for key, value in found.items() if value is not None}


def show_case(network: Any, model: Model, raw: Floats) -> None:
    """Add the values that flow through the graph for one case, [input]."""
    encoding, names = model.fitted_encoding, model.graph.names
    shown = model.run(raw[:, None])[:, 0]
    inner = model.machine(1).run(encoding.prepare(raw[:, None]), np.arange(len(names)))[:, 0]
    for name, value, signal in zip(names, shown.tolist(), inner.tolist(), strict=True):
        network.nodes[name].update(value=value, signal=signal)
    for field in encoding.fields:
        if field.numbers:
            network.nodes[field.name]["shown"] = field.word(shown[list(field.features)])


def show_change(network: Any, before: Model) -> None:
    """Add the numbers that `before` has for the same edges and nodes."""
    earlier = to_networkx(before)
    for source, target, weight in earlier.edges(data="weight"):
        if weight is not None and network.has_edge(source, target):
            network.edges[source, target]["hand"] = weight
    for name, old in earlier.nodes(data=True):
        bias = old.get("bias", -old["threshold"] if "threshold" in old else None)
        if bias is not None and name in network:
            new = network.nodes[name]
            new.update({"hand_threshold": -bias} if "threshold" in new else {"hand_bias": bias})


def show_importance(network: Any, model: Model, nodes: Floats, edges: Floats) -> None:
    """Add a number for each node and each edge of the plan."""
    plan, names = model.graph.plan, model.graph.names
    for name, amount in zip(names, nodes.round(3).tolist(), strict=True):
        network.nodes[name]["importance"] = amount
    for source, target, amount in zip(
        plan.source.tolist(), plan.target.tolist(), edges.round(6).tolist(), strict=True
    ):
        network.edges[names[source], names[target]]["importance"] = amount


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
    with replacing(path) as scratch:
        scratch.write_bytes(content)
