"""The networks that a spec has to beat: a linear model, a dense net of its size, and its own rewirings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.graph.edgelist import EdgeList
from netspec.graph.graph import Graph
from netspec.graph.plan import Plan
from netspec.graph.wiring import written_edges
from netspec.model.model import Model
from netspec.network import Network
from netspec.network.loading import from_dict
from netspec.spec.names import ALL_INPUTS
from netspec.spec.text import Document
from netspec.spec.values import as_entries

_USUAL_HIDDEN = ("sigmoid", "tanh", "relu", "softplus")
_TRIES = 5  # draws for each rewiring wanted, since a small graph has few different ones


def _inputs(net: Model) -> Document:
    """Every input's entry, also those that an edge file implies."""
    stated = as_entries(net.source.document.get("inputs", {}))
    return {field.input: stated.get(field.input, {}) for field in net.encoding.fields}


def _tables(net: Model, *names: str) -> Document:
    return {name: net.source.document[name] for name in names if name in net.source.document}


def layered(net: Model, targets: Sequence[Target], data: Dataset, *, hidden: bool) -> Network:
    """Every input to every output: directly, or through one layer that gives about as many free numbers.

    The dense net is trained as `net` is. The linear model has one optimum, which the defaults find.
    """
    graph, plan, stated, document = net.graph, net.graph.plan, net.source.document, _tables(net, "data")
    mark = "#"
    while any(name.startswith(mark) for name in graph.entries):
        mark += "#"
    nodes: Document = {}
    outputs: Document = {}
    for number, target in enumerate(targets):
        name = f"{mark}{number}"
        nodes[name] = {"from": [mark if hidden else ALL_INPUTS], **_output_node(net, target, data)}
        outputs[name] = {"column": target.column, "positive": target.positive or None}
        outputs[name] |= {"importance": target.importance, "class_weights": target.class_weights}
        if nodes[name]["activation"] == target.activation:
            outputs[name]["cutoff"] = target.cutoff
        scale = as_entries(stated.get("outputs", {})).get(target.key[-1], {}).get("scale")
        if nodes[name]["activation"] == "linear" and isinstance(
            scale, str
        ):  # or decay would weigh differently
            outputs[name]["scale"] = scale
    if hidden:
        width = sum(len(target.rows) for target in targets)
        size = max(round((len(graph.parameters.free) - width) / (plan.inputs + 1 + width)), 1)
        inner = np.setdiff1d(graph.declared_order, [*range(plan.inputs), *net.encoding.scored])
        used = Counter(plan.per_node("", [block.activation for block in plan.blocks])[inner].tolist())
        activation = max(_USUAL_HIDDEN, key=used.__getitem__)
        nodes[mark] = {"from": [ALL_INPUTS], "size": size, "activation": activation}
        train = {key: value for key, value in stated.get("train", {}).items() if key != "stages"}
        document["train"] = {} if train.get("optimizer") in ("least_squares", "lm") else train
    defaults = {"missing": net.spec.defaults.missing, "scale": stated.get("defaults", {}).get("scale")}
    document |= {"inputs": _inputs(net), "nodes": nodes, "outputs": outputs, "defaults": defaults}
    return from_dict(document, folder=net.source.folder)


def is_twin(a: Network, b: Network) -> bool:
    """Whether the two differ in nothing that training sees."""

    def traits(net: Network) -> list[Any]:
        plan, encoding = net.graph.plan, net.encoding
        arrays = plan.source, plan.target, plan.mask, net.graph.parameters.free
        targets = [target._replace(name="", key=()) for target in encoding.targets]
        scales = [(scale.method, scale.internal.tolist()) for scale in (encoding.inputs, encoding.outputs)]
        return [plan.blocks, *(array.tobytes() for array in arrays), targets, scales, net.spec.train]

    return traits(a) == traits(b) and not has_beliefs(a) and not has_beliefs(b)


def _output_node(net: Model, target: Target, data: Dataset) -> Document:
    if target.classes:
        node = net.encoding.scored[target.rows[0]]
        is_masked = 0 <= net.graph.plan.mask[node] < net.graph.plan.inputs
        mask = getattr(net.graph.settings(node), "mask", None) if is_masked else None
        return {"activation": "softmax", "members": target.classes, "mask": mask}
    if target.labels(data.targets) is None:
        return {"activation": "linear"}
    is_signed = not target.positive and (data.targets[target.rows[0]] < 0).any()
    return {"activation": "tanh" if is_signed else "sigmoid"}


def movable(graph: Graph) -> Bools:
    """[edges]: those that a rewiring may move. Formulas, rules, curves, and fixed and tied edges stay as they are."""
    plan, written = graph.plan, written_edges(graph)
    return written.is_weight & ~written.any(~_is_loose(graph)[: plan.edges]) & plan.is_sum()[plan.target]


def has_beliefs(net: Network) -> bool:
    """Whether the spec says more than the wiring about the numbers that a rewiring forgets."""
    parameters = net.graph.parameters
    stated = ~np.isnan(net.given) | np.isfinite(parameters.lower) | np.isfinite(parameters.upper)
    forgotten = np.concatenate([movable(net.graph), _forgets_bias(net.graph)])
    return bool((stated | ~np.isnan(parameters.pull))[: len(forgotten)][forgotten].any())


def _forgets_bias(graph: Graph) -> Bools:
    return (_is_loose(graph) & ~graph.declarations.generated)[graph.plan.segments["bias"]]


def _is_loose(graph: Graph) -> Bools:
    return graph.parameters.moves() & (graph.declarations.tie < 0)


def wired(net: Network, source: Ints) -> Network:
    """The same nodes, with these sources for the plan's edges. Movable edges and free biases start afresh."""
    graph, plan, names = net.graph, net.graph.plan, net.graph.names
    stated, moving = net.source.document.get("nodes", {}), movable(graph)
    nodes: Document = {name: {} for name, span, _, _ in graph.symbols.entries if span.start >= plan.inputs}
    forgets, written = _forgets_bias(graph)[graph.sum_of], written_edges(graph)
    for name, node in stated.items():
        if node is False:
            nodes |= {name: False} if name in graph.symbols.spans else {}
            continue
        nodes[name] = {key: value for key, value in node.items() if key != "from"}
        if forgets[graph.nodes(name)].all():
            nodes[name] |= {key: {} for key in ("bias", "threshold") if key in node}
    lowered = {
        (e.source, e.target): {"empty": e.numbers.parameter.model_dump(exclude_unset=True)}
        for e in graph.lowered.empties
    }
    curves = {
        (c.source, c.target): c.stated.model_dump(exclude_unset=True, exclude={"connect"})
        for c in graph.lowered.curves
    }
    for edge in written.edges[~moving[written.edges]].tolist():
        ends = names[written.source[edge]], names[written.target[edge]]
        said = curves.get(ends) or _parameter(net, edge) | lowered.get(ends, {})
        nodes.setdefault(ends[1], {}).setdefault("from", {})[ends[0]] = said
    document = {
        **_tables(net, "defaults", "parameters", "activations", "loops", "outputs", "data", "train"),
        "inputs": _inputs(net),
        "nodes": nodes,
    }
    if net.spec.defaults.curve:  # its curves are written out above
        document["defaults"] = {key: value for key, value in document["defaults"].items() if key != "curve"}
    ends_moved = np.array([graph.owner[source[moving]], written.target[moving]])
    used, codes = np.unique(ends_moved, return_inverse=True)
    sources, targets = codes.reshape(2, -1)
    edges = EdgeList([names[node] for node in used.tolist()], sources, targets, np.full(len(sources), np.nan))
    return from_dict(document, folder=net.source.folder, edges=edges)


def _parameter(net: Network, edge: int) -> dict[str, Any]:
    """All that the spec says about one edge."""
    params, parameters = net.graph.declarations, net.graph.parameters
    if params.unit[edge]:
        return {}
    numbers = {"value": net.given, "min": parameters.lower, "max": parameters.upper, "pull": parameters.pull}
    numbers |= {} if np.isnan(parameters.pull[edge]) else {"toward": parameters.toward}
    tie = list(params.ties)[params.tie[edge]] if params.tie[edge] >= 0 else None
    found = {key: float(values[edge]) for key, values in numbers.items() if np.isfinite(values[edge])}
    return {**found, "fixed": bool(params.fixed[edge]), "tie": tie}


def rewirings(graph: Graph, count: int, seed: int) -> Iterator[Ints]:
    """Up to `count` different arrays of sources, none of them the graph's own."""
    written, moving = written_edges(graph), np.flatnonzero(movable(graph))
    plan = replace(graph.plan, source=np.where(written.first >= 0, written.source, graph.plan.source))

    def identity(source: Ints) -> bytes:
        return np.sort(plan.target * plan.nodes + source).tobytes()

    seen = {identity(plan.source)}
    for draw in range(count * _TRIES):
        source = _shuffled(plan, moving, np.random.default_rng([seed, draw]))
        if identity(source) not in seen:
            seen.add(identity(source))
            yield source
        if len(seen) > count or (len(seen) == 1 and draw >= _TRIES):
            return


def _shuffled(plan: Plan, moving: Ints, rng: np.random.Generator) -> Ints:
    """Pairs of edges swap their sources, so every node keeps its numbers of edges in and out.

    An edge must still lead to a later level than it comes from, which keeps the graph acyclic. With loops
    it may lead anywhere, but self-edges are neither made nor moved.
    """
    level = plan.per_node(0, [block.level for block in plan.blocks])
    source, rows, half = plan.source.copy(), plan.target.astype(np.int64) * plan.nodes, len(moving) // 2
    for _ in range(40 + 2000 // (half + 10)):
        pairs = rng.permutation(moving)[: 2 * half].reshape(2, half)
        # Some pairs sit a round out, or two edges could only ever swap an even number of times.
        old, new, target = source[pairs], source[pairs[::-1]], plan.target[pairs]
        may = (old != target) & (new != target) if plan.loops else level[new] < level[target]
        pairs = pairs[:, may.all(axis=0) & (rng.random(half) < 0.9)]
        wanted = rows[pairs] + source[pairs[::-1]]
        taken = np.sort(np.append(rows + source, wanted))
        is_new = taken.searchsorted(wanted, "right") - taken.searchsorted(wanted) == 1
        pairs = pairs[:, is_new.all(axis=0)]
        source[pairs] = source[pairs[::-1]]
    return source
