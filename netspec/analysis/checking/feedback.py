"""The feedback loops of a network, and whether each reinforces a change or balances it."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from netspec.analysis.stepping import Stepper
from netspec.arrays import Bools, Floats, Ints
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.composite import Composite

Kind = Literal["reinforcing", "balancing", "mixed", "unknown"]
Edge = tuple[int, int]

MOST_LOOPS = 100
_CELLS, _CASES, _STEPS = 10_000_000, 16, 64
_SUMS = np.sinh(np.linspace(-5, 5, 2001))


@dataclass(frozen=True)
class Loop:
    nodes: list[str]
    """Each feeds the next, and the last feeds the first."""
    kind: Kind
    """It is "mixed" if an edge raises its target in some states and lowers it in others."""


@dataclass(frozen=True)
class Feedback:
    loops: list[Loop]
    """Those through two nodes or more, shortest first."""
    is_complete: bool
    """If not, there are more than `MOST_LOOPS`, and these are the shortest through some of the nodes."""
    self_loops: list[Loop]
    nodes: int
    """How many lie on loops."""


def feedback(model: Model, inputs: Floats) -> Feedback:
    """`inputs` are typical cases, as the engine takes them. Derivatives are taken in the states that they lead to."""
    graph, plan = model.graph, model.graph.plan
    crossing = graph.crossings[0]
    is_cut = np.isin(crossing, graph.weight_edges) & plan.is_sum()[plan.target[crossing]]
    is_cut &= (model.values[crossing] == 0) & ~graph.parameters.moves()[crossing]
    crossing = crossing[plan.on_loops()[crossing] & ~is_cut]
    ends = graph.owner[np.array([plan.source[crossing], plan.target[crossing]])]
    masked = np.flatnonzero((plan.mask >= 0) & (plan.component == plan.component[plan.mask]))
    masks = graph.owner[np.array([plan.mask[masked], masked])]
    place = np.zeros(plan.nodes, int)
    place[graph.declared_order] = np.arange(graph.node_count)

    source, target = np.unique(place[np.hstack([ends, masks])], axis=1)
    is_self = source == target
    cycles, is_complete, on_cycles = _cycles(source[~is_self], target[~is_self], graph.node_count)
    on_cycles[source[is_self]] = True
    paths = [graph.declared_order[cycle].tolist() for cycle in (*cycles, *source[is_self, None])]
    steps = [list(zip(path, [*path[1:], path[0]], strict=True)) for path in paths]

    signs = _signs_of_weights(model, crossing, ends)
    signs |= _signs_of_differences(model, inputs, {edge for own in steps for edge in own} - signs.keys())
    loops = [
        Loop([graph.names[node] for node in path], _kind([signs[edge] for edge in own]))
        for path, own in zip(paths, steps, strict=True)
    ]
    return Feedback(loops[: len(cycles)], is_complete, loops[len(cycles) :], int(on_cycles.sum()))


def _kind(signs: list[float]) -> Kind:
    """A sign is 1 or -1, 0 if it changes, and NaN if it is not known."""
    product = np.prod(signs)
    if np.isnan(product):
        return "unknown"
    return "reinforcing" if product > 0 else "balancing" if product else "mixed"


def _cycles(source: Ints, target: Ints, nodes: int) -> tuple[list[list[int]], bool, Bools]:
    """Cycles, each from its first node; whether they are all; and [node] whether it lies on any."""
    import networkx as nx
    from scipy.sparse import csgraph, csr_array

    matrix = csr_array((np.ones(len(source)), (source, target)), shape=(nodes, nodes))
    component = csgraph.connected_components(matrix, connection="strong")[1]
    inside, on_cycles = component[source] == component[target], np.bincount(component)[component] > 1
    # Each edge beyond a spanning tree closes a cycle of its own.
    is_complete = inside.sum() - on_cycles.sum() < MOST_LOOPS
    if is_complete:
        edges = zip(source[inside].tolist(), target[inside].tolist(), strict=True)
        cycles = list(islice(nx.simple_cycles(nx.DiGraph(list(edges))), MOST_LOOPS + 1))
        is_complete = len(cycles) <= MOST_LOOPS
    if not is_complete:
        cycles = []
        for node in np.flatnonzero(on_cycles)[:MOST_LOOPS].tolist():
            reached, previous = csgraph.breadth_first_order(matrix, node)
            back = [int(reached[np.isin(reached, source[target == node])][0])]
            while back[-1] != node:
                back.append(int(previous[back[-1]]))
            cycles.append(back[::-1])
    turned = {tuple(np.roll(cycle, -np.argmin(cycle)).tolist()) for cycle in cycles}
    return sorted(map(list, turned), key=lambda cycle: (len(cycle), cycle)), bool(is_complete), on_cycles


def _is_increasing(activation: str) -> bool:
    op = ACTIVATIONS[activation]
    if not isinstance(activation, Composite):
        return op.increasing and not op.normalised
    with np.errstate(all="ignore"):
        return not (np.diff(op.value(_SUMS) + 0 * _SUMS) < -1e-12).any()


def _signs_of_weights(model: Model, edges: Ints, ends: Ints) -> dict[Edge, float]:
    """For plain weights into nodes that never fall as their sum rises. An unset weight goes by its bounds."""
    graph, plan = model.graph, model.graph.plan
    rises = [
        block.combiner in ("sum", "min", "max") and _is_increasing(block.activation) for block in plan.blocks
    ]
    is_plain = (plan.per_node(False, rises) & ~graph.is_generated)[plan.target[edges]]
    is_plain &= np.isin(edges, graph.weight_edges)
    weight, lower, upper = (x[edges] for x in (model.values, graph.parameters.lower, graph.parameters.upper))
    sign = np.select([weight > 0, weight < 0, lower >= 0, upper <= 0], [1, -1, 1, -1], np.nan)
    return dict(zip(map(tuple, ends.T[is_plain].tolist()), sign[is_plain].tolist(), strict=True))


def _signs_of_differences(model: Model, inputs: Floats, edges: set[Edge]) -> dict[Edge, float]:
    """Move the source alone, from its value in one visited state to that in another, and take one step."""
    if not edges:
        return {}
    plan, parameters, rng = model.graph.plan, model.graph.parameters, np.random.default_rng(0)
    inputs = inputs[:, np.resize(rng.permutation(inputs.shape[1]), _CASES)]
    # Unset weights get a value here only to reach some states. An edge that depends on one stays unknown.
    values = np.where(np.isnan(model.values), np.clip(0.1, parameters.lower, parameters.upper), model.values)
    visited = np.hstack(Stepper(plan, values).states(inputs, _STEPS))
    targets: dict[int, list[int]] = {}
    for source, target in sorted(edges):
        targets.setdefault(source, []).append(target)
    count = int(np.clip(_CELLS // (len(targets) * (plan.nodes + plan.edges)), 8, 1000))
    first, second = rng.integers(visited.shape[1], size=(2, count))
    stepper, inputs, state = Stepper(plan, model.values), inputs[:, first % _CASES], visited[:, first]
    before, signs = stepper.step(inputs, state)[0], dict[Edge, float]()
    for source, own in targets.items():
        at, moved = int(np.argmax(stepper.loops.feeds == source)), state.copy()
        with np.errstate(all="ignore"):
            moved[at] = visited[at, second] + 1e-6 * (visited[at, second] == state[at])
            change = (stepper.step(inputs, moved)[0][own] - before[own]) * np.sign(moved[at] - state[at])
            up, down = ((way * change > 1e-12 * abs(before[own])).any(axis=1) for way in (1, -1))
        found = np.where(up | down, 1.0 * up - down, np.nan)
        signs |= {(source, target): sign for target, sign in zip(own, found.tolist(), strict=True)}
    return signs
