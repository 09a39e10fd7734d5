"""How much each input, node and edge matters over many rows, in a graph of any shape."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netspec.analysis.domain import Sample, known_rows
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.space import Space
from netspec.arrays import Floats, Ints
from netspec.data.split import Splits
from netspec.engine import usual_steps
from netspec.errors import DataError, Problem
from netspec.model import picture
from netspec.model.grouping import grouping
from netspec.model.model import Model
from netspec.model.rows import Rows

if TYPE_CHECKING:
    from renderer import Diagram

_CELLS, _LEAST_PAIRS, _MOST_PAIRS = 20_000_000, 32, 4000
_Flows = tuple[str, int, Floats, Floats]
"""An output, one of its nodes, and what `Probe.flows` gives for that on some pairs of rows."""


class Importance(NamedTuple):
    """Between two rows drawn at random: the mean size of the part of an output's change that passes through each.

    It is a share of the mean size of that change, averaged over the outputs. Parts can cancel, so shares may add up
    to more than 1.
    """

    nodes: Floats
    edges: Floats
    axes: Floats
    """For each axis of the network's `Space`, so that a set of categories counts as one input."""
    groups: Floats
    """For each group of the network's `Grouping`. Its members' parts are added first, so they may cancel."""
    links: Floats
    """The same for the `links` of the plan's edges."""


def typical_inputs(model: Model, rows: Rows = None) -> tuple[Sample, str]:
    """The cases to evaluate a network on, and what they are in words."""
    model.require_weights()
    if cases := known_rows(model, rows):
        kind = f"{'training' if rows is None or isinstance(rows, Splits) else 'given'} rows"
    else:
        space = Space.of(model)
        cases = Sample.even(space.near(space.centre()).cover(1000))
        kind = f"case{'s' * (len(cases.weight) > 1)} spread over the inputs' values"
    description = f"{len(cases.weight):,} {kind}"
    if (loops := model.graph.plan.loops) and loops.tolerance:
        settles = np.isfinite(model.run(cases.raw, loops.feeds)).all(axis=0)
        if not settles.any():
            raise DataError(Problem(*model.failure(cases.raw[:, 0])))
        if not settles.all():
            cases = Sample(cases.raw[:, settles], cases.weight[settles])
            description = f"the {settles.sum():,} that settle of {description}"
    return cases, description


def importance(model: Model, cases: Sample, *, effort: float = 1.0) -> Importance:
    model.require_outputs()
    probe, axes = Probe(model), Space.of(model).axes
    features = [feature for axis in axes for feature in axis.features]
    starts = np.cumsum([0, *(len(axis.features) for axis in axes)])[:-1]
    plan, groups = probe.plan, grouping(model)
    links = groups.links(plan.source, plan.target)
    by_link = csr_array(
        (np.ones(plan.edges), (links.of, np.arange(plan.edges))), (len(links.source), plan.edges)
    )
    sizes = [plan.nodes, plan.edges, len(axes), len(groups.names), len(links.source)]
    total, moving = np.zeros(sum(sizes)), 0
    flows = (_flows_with_loops if plan.loops else _flows)(probe, cases, effort)
    for _, own in groupby(flows, itemgetter(0)):
        sums, swing = np.zeros_like(total), 0.0
        for _, node, nodes, edges in own:
            by_axis = np.add.reduceat(nodes[features], starts) if axes else nodes[:0]
            parts = nodes, edges, by_axis, groups.total(nodes), by_link @ edges
            sums += np.concatenate([abs(part).sum(axis=1) for part in parts])
            swing += abs(nodes[node]).sum()
        if swing:
            total, moving = total + sums / swing, moving + 1
    return Importance(*np.split(total / max(moving, 1), np.cumsum(sizes)[:-1]))


def _pair_count(probe: Probe, effort: float, least: int, steps: int = 1) -> int:
    """`steps` is how many passes one answer takes."""
    count = (
        effort * _CELLS / ((probe.plan.nodes + probe.plan.edges) * steps * len(probe.model.encoding.scored))
    )
    return int(np.clip(count, least, effort * _MOST_PAIRS))


def _flows(probe: Probe, cases: Sample, effort: float) -> Iterator[_Flows]:
    encoding, count = probe.model.encoding, _pair_count(probe, effort, _LEAST_PAIRS)
    first, second = _pairs(cases.weight, count)
    for target in encoding.targets:
        for chunk in probe.chunks(count):
            states = probe.run(cases.raw[:, first[chunk]]), probe.run(cases.raw[:, second[chunk]])
            for node in (encoding.scored[row] for row in target.rows):
                yield target.name, node, *probe.flows(*states, node)


def _flows_with_loops(probe: Probe, cases: Sample, effort: float) -> Iterator[_Flows]:
    """Each output gets pairs of its own, so that many outputs share one walk back through the steps."""
    encoding = probe.model.encoding
    name_of = {encoding.scored[row]: target.name for target in encoding.targets for row in target.rows}
    # Rows that are walked together all take as many steps as the slowest, which may be far more than is usual.
    slowest = len(probe.stepper.states(encoding.prepare(cases.at_most(_LEAST_PAIRS).raw)))
    least, steps = max(_LEAST_PAIRS // len(name_of), 2), max(slowest, usual_steps(probe.plan))
    outputs = np.repeat(list(name_of), _pair_count(probe, effort, least, steps))
    first, second = _pairs(cases.weight, len(outputs))
    for chunk in probe.chunks(len(outputs)):
        states = probe.run(cases.raw[:, first[chunk]]), probe.run(cases.raw[:, second[chunk]])
        nodes, edges = probe.flows(*states, own := outputs[chunk])
        for node in dict.fromkeys(own.tolist()):
            yield name_of[node], node, nodes[:, own == node], edges[:, own == node]


def _pairs(weight: Floats, count: int) -> Ints:
    """[2, count]: rows drawn by their weight. Equal rows take turns instead, which leaves less to chance."""
    rng, rows = np.random.default_rng(0), len(weight)
    if np.ptp(weight):
        return rng.choice(rows, (2, count), p=weight / weight.sum())
    first = np.resize(rng.permutation(rows), count)
    return np.array([first, (first + rng.integers(1, max(rows, 2), count)) % rows])


def importance_diagram(model: Model, found: Importance, description: str, **options: Any) -> "Diagram":
    graph = picture.to_networkx(model)
    picture.show_importance(graph, model, found.nodes, found.edges)
    picture.show_group_importance(graph, model, found.groups, found.links)
    for axis, share in zip(Space.of(model).axes, found.axes.tolist(), strict=True):
        if axis.name in graph.graph["inputs"]:
            graph.graph["inputs"][axis.name]["importance"] = round(share, 3)
    graph.graph["caption"] = f"The share of the output's swing that passes through each, over {description}."
    return picture.diagram(graph, **{**options, "view": "importance"})
