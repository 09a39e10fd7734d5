"""The networks that a spec has to beat: a linear model, a dense net of its size, and its own rewirings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.data.dataset import Dataset
from netspec.data.targets import Target
from netspec.graph.edgelist import EdgeList
from netspec.graph.graph import Graph
from netspec.graph.lowering.records import Curve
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
        outputs[name] |= {"negative": target.negative or None}
        outputs[name] |= {"missing_codes": target.missing_codes, "unit": target.unit}
        outputs[name] |= {"importance": target.importance, "class_weights": target.class_weights}
        if target.loss == "poisson":
            outputs[name] |= {"loss": "poisson", "exposure": net.spec.outputs[str(target.key[-1])].exposure}
        if nodes[name]["activation"] == target.activation:
            outputs[name]["cutoff"] = target.cutoff
        scale = as_entries(stated.get("outputs", {})).get(target.key[-1], {}).get("scale")
        # Without the same scale, decay would have another strength.
        if nodes[name]["activation"] == "linear" and isinstance(scale, str):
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
        return {"activation": "exp" if target.loss == "poisson" else "linear"}
    is_signed = not target.positive and (data.targets[target.rows[0]] < 0).any()
    return {"activation": "tanh" if is_signed else "sigmoid"}


def movable(graph: Graph) -> Bools:
    """[edges]: the weights that a rewiring may move. Formulas, rules, and fixed and tied edges stay as they are."""
    plan, written = graph.plan, written_edges(graph)
    return written.is_weight & ~written.any(~_is_loose(graph)[: plan.edges]) & plan.is_sum()[plan.target]


def _movable_curves(graph: Graph) -> dict[int, Curve]:
    """By the edge that stands for each. Bands stay, since their cut points belong to their source."""
    return {
        int(curve.numbers.params[0]): curve
        for curve in graph.lowered.curves
        if curve.kind == "curve" and not (curve.stated.fixed or curve.stated.tie)
    }


def has_beliefs(net: Network) -> bool:
    """Whether the spec says more than the wiring about the numbers that a rewiring forgets."""
    parameters = net.graph.parameters
    stated = ~np.isnan(net.given) | np.isfinite(parameters.lower) | np.isfinite(parameters.upper)
    forgotten = np.concatenate([movable(net.graph), _forgets_bias(net.graph)])
    return bool((stated | ~np.isnan(parameters.pull))[: len(forgotten)][forgotten].any()) or any(
        isinstance(curve.stated.curve, list) or curve.stated.model_fields_set - {"curve", "connect"}
        for curve in _movable_curves(net.graph).values()
    )


def _forgets_bias(graph: Graph) -> Bools:
    return (_is_loose(graph) & ~graph.declarations.generated)[graph.plan.segments["bias"]]


def _is_loose(graph: Graph) -> Bools:
    return graph.parameters.moves() & (graph.declarations.tie < 0)


def wired(net: Network, source: Ints) -> Network:
    """The same nodes, with these sources for the plan's edges. Movable edges and free biases start afresh."""
    graph, plan, names = net.graph, net.graph.plan, net.graph.names
    stated, moving = net.source.document.get("nodes", {}), movable(graph)
    # A size may have followed from the old wiring.
    nodes: Document = {
        name: {"size": len(span)} if labels and not getattr(settings, "members", None) else {}
        for name, span, labels, settings in graph.symbols.entries
        if span.start >= plan.inputs
    }
    forgets, written = _forgets_bias(graph)[graph.sum_of], written_edges(graph)
    for name, node in stated.items():
        if node is False:
            nodes |= {name: False} if name in graph.symbols.spans else {}
            continue
        nodes[name] = nodes.get(name, {}) | {key: value for key, value in node.items() if key != "from"}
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
    source, free = np.where(source == plan.source, written.source, source), _movable_curves(graph)
    for edge in written.edges[~moving[written.edges]].tolist():
        ends = names[source[edge]], names[written.target[edge]]
        if edge in free:
            said = {"curve": len(free[edge].numbers.params) - 1}
        else:
            said = curves.get(ends) or _parameter(net, edge) | lowered.get(ends, {})
        nodes.setdefault(ends[1], {}).setdefault("from", {})[ends[0]] = said
    document = {
        **_tables(net, "defaults", "parameters", "activations", "loops", "outputs", "data", "train"),
        "inputs": _inputs(net),
        "nodes": nodes,
    }
    if net.spec.defaults.curve:  # its curves are written out above
        document["defaults"] = {key: value for key, value in document["defaults"].items() if key != "curve"}
    ends_moved = np.array([source[moving], written.target[moving]])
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


class _Links(NamedTuple):
    """The wiring between units. A unit is a group that is wired as a whole, or else one node."""

    source: Ints
    target: Ints
    kind: Ints
    """Only links of one kind swap sources; -1 for those that stay."""
    of: Ints
    """[edge]: its link, or -1 for an edge inside one of the user's nodes."""
    members: Ints
    """The nodes, unit by unit. A unit is known by the place of its first member here."""
    place: Ints
    """[edge]: that of its source among the members of its unit."""


def _links(graph: Graph) -> _Links:
    plan, written, members = graph.plan, written_edges(graph), graph.declared_order
    kind = np.where(movable(graph), 0, -1)
    kind[list(_movable_curves(graph))] = 1
    # An edge that a formula implies is a link too, so that no other is moved on top of it.
    edges = np.concatenate([written.edges, graph.crossings[0]])
    edges = edges[np.unique(written.target[edges] * plan.nodes + written.source[edges], True)[1]]
    at = np.zeros(plan.nodes, np.int64)
    at[members] = np.arange(len(members))
    ends, kind = at[np.array([written.source[edges], written.target[edges]])], kind[edges]
    unit = np.arange(len(members))
    for entry in graph.symbols.entries:
        if len(nodes := at[graph.nodes(entry.name)]) and entry.nodes.start >= graph.symbols.inputs:
            unit[nodes] = nodes.min()
    while True:
        keys, first, link = np.unique(unit[ends[1]] * len(unit) + unit[ends[0]], True, True)
        (target, source), size = np.divmod(keys, len(unit)), np.bincount(unit)
        is_partial = np.bincount(link, kind == kind[first][link]) != size[source] * size[target]
        is_split = np.isin(unit, [source[is_partial], target[is_partial]]) & (size[unit] > 1)
        if not is_split.any():
            break
        unit[is_split] = np.flatnonzero(is_split)
    of, place = np.full((2, plan.edges), -1)
    of[edges], place[edges] = link, ends[0] - unit[ends[0]]
    kinds = np.where((kind[first] >= 0) & ~is_partial, 2 * size[source] + kind[first], -1)
    return _Links(source, target, kinds, of, members, place)


def rewirings(graph: Graph, count: int, seed: int) -> Iterator[Ints]:
    """Up to `count` different arrays of sources, none of them the graph's own.

    The edges between two groups move together, so the rewiring of an ontology is an ontology.
    """
    links, plan = _links(graph), graph.plan
    level = plan.per_node(0, [block.level for block in plan.blocks])[links.members]
    moving = np.flatnonzero(np.append(links.kind, -1)[links.of] >= 0)

    def identity(source: Ints) -> bytes:
        return np.sort(links.target * len(level) + source).tobytes()

    seen = {identity(links.source)}
    for draw in range(count * _TRIES):
        units = _shuffled(links, level, np.random.default_rng([seed, draw]), loops=bool(plan.loops))
        if identity(units) not in seen:
            seen.add(identity(units))
            source = plan.source.copy()
            source[moving] = links.members[units[links.of[moving]] + links.place[moving]]
            yield source
        if len(seen) > count or (len(seen) == 1 and draw >= _TRIES):
            return


def _shuffled(links: _Links, level: Ints, rng: np.random.Generator, *, loops: bool) -> Ints:
    """Pairs of links swap sources of one size, so every node keeps its numbers of edges in and out.

    A link must still lead to a later level than it comes from, which keeps the graph acyclic. With `loops`
    it may lead anywhere, but self-edges are neither made nor moved.
    """
    source, rows, kind = links.source.copy(), links.target * len(level), links.kind
    moving = np.flatnonzero(kind >= 0)
    half = len(moving) // 2
    for _ in range(40 + 2000 // (half + 10)):
        # Neighbours in this order are of one kind. It is rotated, or an odd count would always part the next kind.
        drawn = rng.permutation(moving)
        drawn = np.roll(drawn[np.argsort(kind[drawn], kind="stable")], rng.integers(len(drawn) + 1))
        pairs = drawn[: 2 * half].reshape(half, 2).T
        old, new, target = source[pairs], source[pairs[::-1]], links.target[pairs]
        fits = ((old != target) & (new != target) if loops else level[new] < level[target]).all(axis=0)
        # Some pairs are skipped at random, or two edges could only ever swap an even number of times.
        pairs = pairs[:, fits & (kind[pairs[0]] == kind[pairs[1]]) & (rng.random(half) < 0.9)]
        wanted = rows[pairs] + source[pairs[::-1]]
        taken = np.sort(np.append(rows + source, wanted))
        is_new = taken.searchsorted(wanted, "right") - taken.searchsorted(wanted) == 1
        pairs = pairs[:, is_new.all(axis=0)]
        source[pairs] = source[pairs[::-1]]
    return source
