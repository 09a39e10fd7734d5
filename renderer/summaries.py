"""Three common shapes of large graph, each folded so that what a reader came for stays in view.

The units of a summary may have `reads` (names of inputs) or `says` (lines of text) in place of edges from inputs.
`summary` names the shape.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

import networkx as nx

from renderer.text import count
from renderer.units import Fold, about_unit, group_folds, merge, strength, title
from renderer.views import View

Summary = tuple[nx.DiGraph, list[str]]
FEWEST_ADDED, MOST_SHOWN, KEPT = 5, 20, 14
MOST_PLAIN, MOST_OF = 40, 0.8
PAGE_COLUMNS, MOST_PATH_INPUTS = 6, 12


def additive(graph: nx.DiGraph, view: View) -> Summary | None:
    """Inputs that go straight to the outputs by curves and by a weight for each word, perhaps beside hidden groups."""
    kind = dict(graph.nodes(data="kind"))
    folds = group_folds(graph)
    inputs = {folds.get(node, node) for node in graph if kind[node] == "input"}
    direct = [(s, t) for s, t in graph.edges if (kind[s], kind[t]) == ("input", "output")]
    has_curves = any(graph.edges[pair].get("shape") for pair in direct)
    widest = max(Counter(box for node, box in folds.items() if kind[node] != "input").values(), default=0)
    # Where every node and edge is legible as it is, nothing is summarised.
    is_crowded = (
        has_curves or any(s in folds for s, _ in direct) or len(inputs) > MOST_PLAIN or widest > MOST_SHOWN
    )
    if len(inputs) < (2 if has_curves and widest > 2 else FEWEST_ADDED) or not is_crowded:
        return None
    if len({folds.get(source, source) for source, _ in direct}) < MOST_OF * len(inputs):
        return None
    units = merge(graph, folds)
    sizes = {
        unit: sum(
            strength(graph, link["pairs"], view)
            for to, link in units.succ[unit].items()
            if _is(units, to, "output")
        )
        for unit in units
        if unit in inputs
    }
    if view.name == "importance":  # which also counts what passes through hidden nodes
        sizes = {unit: about_unit(graph, unit).get("importance", size) for unit, size in sizes.items()}
    rest = _rest(units, sizes, "other input", 0)
    units = merge(graph, folds | rest)
    for unit in [unit for unit in units if isinstance(unit, Fold) and _is(units, unit, "hidden")]:
        _read_all(graph, units, unit)
    units.graph["summary"] = "additive"
    note = (
        f"The {KEPT} strongest of {count(len(inputs), 'input')} are drawn singly; turn folding off for all."
    )
    is_ranked = any(sizes.values())
    return units, [note if is_ranked else note.replace(f"{KEPT} strongest", f"first {KEPT}")] if rest else []


def _read_all(graph: nx.DiGraph, units: nx.DiGraph, unit: Hashable) -> None:
    """If a unit reads most inputs, it says so in place of its edges from them and of the nodes that relay one."""
    relays = [
        source
        for source in units.pred[unit]
        if _is(units, source, "hidden")
        and units.degree[source] == 2
        and len(units.nodes[source]["members"]) == 1
        if units.pred[source] and _is(units, next(iter(units.pred[source])), "input")
    ]
    links = [(s, to) for to in (unit, *relays) for s in units.pred[to] if _is(units, s, "input")]
    read, inputs = (
        {graph.nodes[node].get("group", node) for node in nodes}
        for nodes in (
            (source for link in links for source, _ in units.edges[link]["pairs"]),
            (node for node, kind in graph.nodes(data="kind") if kind == "input"),
        )
    )
    if len(read) >= MOST_OF * len(inputs):
        units.remove_edges_from(links)
        units.remove_nodes_from(relays)
        said = ["reads all the inputs" if read == inputs else f"reads {count(len(read), 'input')}"]
        units.nodes[unit]["says"] = said + [f"{len(relays):,} of them transformed"] * bool(relays)


def hierarchy(graph: nx.DiGraph, folds: Mapping[str, Fold], view: View) -> Summary:
    """An ontology: a node for each term, which lists its inputs if there are too many to draw."""
    units, notes = merge(graph, folds), []
    inputs = [unit for unit in units if _is(units, unit, "input")]
    is_paths = bool(nx.get_node_attributes(graph, "chosen")) and nx.is_directed_acyclic_graph(units)
    is_short = (
        is_paths
        and nx.dag_longest_path_length(units) < PAGE_COLUMNS
        and not nx.get_node_attributes(graph, "omitted")
    )
    if len(inputs) > (MOST_PATH_INPUTS * is_short if is_paths else MOST_PLAIN):
        for unit in units:
            _list_inputs(graph, units, unit, view)
        units.remove_nodes_from([unit for unit in inputs if not _is_chosen(graph, units, unit)])
    if nx.get_node_attributes(units, "reads") or nx.get_node_attributes(graph, "omitted"):
        notes.append("Each node lists its inputs, the strongest first; +N counts the others.")
    units.graph["summary"] = "hierarchy"
    if is_paths:
        _shorten(graph, units)
    return units, notes


def _shorten(graph: nx.DiGraph, units: nx.DiGraph) -> None:
    """While a path is too long for a page, a node that it only passes through gives way to a link `via` it."""

    def is_passed(unit: Hashable) -> bool:
        degrees = units.in_degree[unit], units.out_degree[unit]
        if degrees != (1, 1) or _is_chosen(graph, units, unit) or not _is(units, unit, "hidden"):
            return False
        return not units.has_edge(*units.pred[unit], *units.succ[unit])

    while (longest := nx.dag_longest_path_length(units) + 1) > PAGE_COLUMNS:
        before, after = (
            {unit: at for at, layer in enumerate(nx.topological_generations(each)) for unit in layer}
            for each in (units, units.reverse(copy=False))
        )
        spare = [unit for unit in units if before[unit] + after[unit] + 1 == longest and is_passed(unit)]
        if not spare:
            return
        unit = max(spare, key=lambda unit: (not units.nodes[unit].get("reads"), after[unit]))
        ((source, entering),), ((target, leaving),) = units.pred[unit].items(), units.succ[unit].items()
        via = [*entering.get("via", ()), title(graph, unit), *leaving.get("via", ())]
        units.add_edge(source, target, pairs=entering["pairs"], via=via)
        units.remove_node(unit)


def neighbourhood(graph: nx.DiGraph, folds: Mapping[str, Fold], view: View) -> Summary:
    """Nodes with a `step` from a centre. Each step keeps those most strongly joined to what the step before kept."""
    units, steps = merge(graph, folds), defaultdict(list)
    for unit, step in units.nodes(data="step"):
        steps[step or 0].append(unit)
    rest: dict[str, Fold] = {}
    for step in sorted(steps.keys() - {0}, key=abs):
        inward = units.succ if step < 0 else units.pred
        sizes = {
            unit: sum(
                1e-9 + strength(graph, link["pairs"], view)
                for other, link in inward[unit].items()
                if abs(units.nodes[other]["step"] or 0) < abs(step)
                and units.nodes[other]["members"][0] not in rest
            )
            for unit in steps[step]
        }
        rest |= _rest(units, sizes, "other node", step)
    note = f"Only the {KEPT} strongest neighbours at each step are drawn singly; turn folding off for all."
    return merge(graph, {**folds, **rest}), [note] if rest else []


def _is(units: nx.DiGraph, unit: Hashable, kind: str) -> bool:
    return bool(units.nodes[unit]["kind"] == kind)


def _is_chosen(graph: nx.DiGraph, units: nx.DiGraph, unit: Hashable) -> bool:
    return "chosen" in graph.nodes[units.nodes[unit]["members"][0]]


def _rest(units: nx.DiGraph, sizes: Mapping[Hashable, float], noun: str, level: int) -> dict[str, Fold]:
    """One box for all but the largest, if there are too many."""
    if len(sizes) <= MOST_SHOWN:
        return {}
    kept = set(heapq.nlargest(KEPT, sizes, key=sizes.__getitem__))
    box = Fold(count(len(sizes) - KEPT, noun), "rest", range(level, level + 1))
    return {node: box for unit in sizes if unit not in kept for node in units.nodes[unit]["members"]}


def _list_inputs(graph: nx.DiGraph, units: nx.DiGraph, unit: Hashable, view: View) -> None:
    """Replace a unit's edges from inputs by their names, the strongest first."""
    sources, pairs = [source for source in units.pred[unit] if _is(units, source, "input")], defaultdict(list)
    sources = [source for source in sources if not _is_chosen(graph, units, source)]
    for source in sources:
        for pair in units.edges[source, unit]["pairs"]:
            pairs[pair[0]].append(pair)
    units.nodes[unit]["reads"] = sorted(pairs, key=lambda name: -strength(graph, pairs[name], view))
    units.remove_edges_from((source, unit) for source in sources)
