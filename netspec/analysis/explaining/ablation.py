"""What a network loses when one node, or one group, is held at its average."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netspec.analysis.domain import Sample, sample_of, some_rows
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.outcomes import outcome_of
from netspec.data.dataset import Dataset
from netspec.model.grouping import grouping
from netspec.model.metrics import score
from netspec.model.model import Model

_CELLS, _MOST_ROWS, _LEAST_ABLATED = 50_000_000, 5000, 10


class Ablation(NamedTuple):
    """What happens to one output when a node, or each member of a group, is held at its average."""

    node: str
    output: str
    shift: float
    """The root mean square of the output's change."""
    flipped: float | None
    """The share of decisions that change."""
    metric: str | None
    """With labels: "accuracy" or "rmse", `before` and `after`."""
    before: float | None
    after: float | None
    label: str
    """The node's label, or else its name."""


def ablations(net: Model, names: list[str], cases: Sample, labelled: Dataset | None) -> Iterator[Ablation]:
    """Of as many of the nodes or groups as there is time for, on the `labelled` rows if there are any."""
    probe, encoding = Probe(net), net.fitted_encoding
    most, scored = min(max(_CELLS // (probe.cost * _LEAST_ABLATED), 32), _MOST_ROWS), list(encoding.scored)
    if labelled and labelled.weight.any():
        labelled = some_rows(net, labelled, most)
        cases, labels = sample_of(net, labelled), labelled.targets
    else:
        cases = cases.at_most(most)
        labels = np.full((len(scored), len(cases.weight)), np.nan)
    weight = cases.weight
    names = names[: max(_CELLS // (probe.cost * len(weight)), _LEAST_ABLATED)]
    groups, members = grouping(net), [net.graph.nodes(name).tolist() for name in names]
    nodes = [node for group in members for node in group]
    means = dict(zip(nodes, cases.mean(net.run(cases.raw, np.array(nodes, int))).tolist(), strict=True))
    before, outcomes = net.run_outputs(cases.raw), [outcome_of(net, t.name) for t in encoding.targets]
    usual = [score(target, before, labels, weight) for target in encoding.targets]
    for name, group in zip(names, members, strict=True):
        held = {node: means[node] for node in group}
        parts = [probe.run(cases.raw[:, chunk], held).y[scored] for chunk in probe.chunks(len(weight))]
        after = encoding.outputs.undo(np.concatenate(parts, axis=1))
        for target, outcome, intact in zip(encoding.targets, outcomes, usual, strict=True):
            old, new = before[sorted(target.rows)], after[sorted(target.rows)]
            shift = float(np.sqrt(cases.mean(np.square(new - old)).mean()))
            flipped = (
                float(cases.mean(outcome.decide(old) != outcome.decide(new))) if outcome.labels else None
            )
            scores = [intact, score(target, after, labels, weight)]
            metric = next((key for key in ("accuracy", "rmse") if key in scores[0]), None)
            first, second = (each.get(metric or "") for each in scores)
            yield Ablation(name, target.name, shift, flipped, metric, first, second, groups.label(name))
