"""What a network loses when one node is held at its average."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netspec.analysis.domain import Sample, thinned
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.outcomes import outcome_of
from netspec.data.dataset import Dataset
from netspec.model.metrics import score
from netspec.model.model import Model

_CELLS, _MOST_ROWS, _LEAST_ABLATED = 50_000_000, 5000, 10


class Ablation(NamedTuple):
    """What happens to one output when a node is held at its average."""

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


def ablations(net: Model, names: list[str], cases: Sample, labelled: Dataset | None) -> Iterator[Ablation]:
    """Of as many of the nodes as there is time for, on the `labelled` rows if there are any."""
    probe, encoding = Probe(net), net.fitted_encoding
    if labelled and labelled.weight.any():
        cases = Sample(labelled.inputs, labelled.weight)
    else:
        labelled = None
    kept, weight = thinned(cases.weight, min(max(_CELLS // (probe.cost * _LEAST_ABLATED), 32), _MOST_ROWS))
    cases, scored = Sample(cases.raw[:, kept], weight), list(encoding.scored)
    labels = labelled.targets[:, kept] if labelled else np.full((len(scored), len(kept)), np.nan)
    names = names[: max(_CELLS // (probe.cost * len(kept)), _LEAST_ABLATED)]
    nodes = [net.graph.index[name] for name in names]
    means = cases.mean(net.run(cases.raw, np.array(nodes, int)))
    before, outcomes = net.run_outputs(cases.raw), [outcome_of(net, t.name) for t in encoding.targets]
    for name, node, mean in zip(names, nodes, means.tolist(), strict=True):
        parts = [probe.run(cases.raw[:, chunk], {node: mean}).y[scored] for chunk in probe.chunks(len(kept))]
        after = encoding.outputs.undo(np.concatenate(parts, axis=1))
        for target, outcome in zip(encoding.targets, outcomes, strict=True):
            old, new = before[sorted(target.rows)], after[sorted(target.rows)]
            shift = float(np.sqrt(cases.mean(np.square(new - old)).mean()))
            flipped = (
                float(cases.mean(outcome.decide(old) != outcome.decide(new))) if outcome.labels else None
            )
            scores = [score(target, y, labels, weight) for y in (before, after)]
            metric = next((key for key in ("accuracy", "rmse") if key in scores[0]), None)
            yield Ablation(name, target.name, shift, flipped, metric, *(s.get(metric or "") for s in scores))
