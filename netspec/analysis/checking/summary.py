"""What `netspec check` finds out without training: sizes, scales, rows and problems."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from netspec.analysis.checking.feedback import Feedback, feedback
from netspec.analysis.checking.lints import lint, lint_rows, lint_settling, typical_cases
from netspec.data.encoding import Encoding
from netspec.errors import Problem
from netspec.graph import wiring
from netspec.model import costs, rows
from netspec.model.model import Model
from netspec.model.splitting import split
from netspec.sparse import concatenated


@dataclass(frozen=True)
class Summary:
    nodes: int
    edges: int
    parameters: int
    """The numbers that training is free to change; a tie is one."""
    unset: int
    depth: int | None
    """None with [loops]."""
    scales: dict[str, str]
    """For each input and output: "none", "standard", "minmax", or "set" where the spec gives numbers."""
    rows: dict[str, int]
    """In each split, and dropped; empty without data."""
    problems: list[Problem]
    unlabelled: dict[str, int]
    """For each output, the rows that have no label."""
    labels: list[str]
    """What counts as yes and as no, in words."""
    feedback: Feedback | None = None
    """For a spec with [loops]."""

    def as_json(self) -> dict[str, Any]:
        problems = [problem.as_json() for problem in self.problems]
        return {**vars(self), "problems": problems, "feedback": self.feedback and asdict(self.feedback)}


def summarise(model: Model) -> Summary:
    """Reads the spec's data, if it names any, and raises what training would raise for it."""
    graph, encoding, data = model.graph, model.encoding, model.spec.data
    counts: dict[str, int] = {}
    unlabelled: dict[str, int] = {}
    problems, inputs = [], None
    if data.file and model.spec.trained and not model.source.path(data.file).exists():
        message = "the data file is not here, so it was not checked"
        problem = Problem.warning("no data", message, "a trained spec predicts without it", ("data", "file"))
        problems.append(model.source.located(problem))
    elif rows.has_data(model.source):
        splits = split(model.source, encoding)
        kept = {split: rows.usable(encoding, part) for split, part in splits.named(in_training=True).items()}
        counts = {split: len(part) for split, part in kept.items()}
        counts["dropped"] = sum(map(len, splits)) - sum(counts.values())
        train, problems = kept["train"], list(splits.problems)
        with model.source.locating():
            fitted = encoding.fitted(train.matrix, train.targets, train.weight)
            costs.examples(graph, fitted, train)
            encoding = encoding.with_labels(train.table)
        if splits.test.table is not train.table:
            problems += rows.no_positives(encoding, splits.test)
        targets = np.hstack([part.targets for part in splits])
        unlabelled = {target.name: target.unlabelled(targets) for target in encoding.targets}
        problems += lint_rows(model, concatenated([part.matrix for part in splits]), targets)
        model, inputs = model.revalued(model.given, fitted), fitted.filled(train.matrix)
    unset = int(np.isnan(model.values).sum())
    problems += lint(model, inputs)
    loops = None
    if graph.plan.loops:
        cases = typical_cases(model, inputs)
        problems += lint_settling(model, cases)
        loops = feedback(model, model.encoding.inputs.apply(cases))
    nodes, edges, free = wiring.sizes(graph).values()
    labels = [line for target in encoding.targets for line in target.describe_labels()]
    sizes = nodes, edges, free, unset, None if loops else wiring.depth(graph)
    return Summary(*sizes, _scales(encoding), counts, problems, unlabelled, labels, loops)


def _scales(encoding: Encoding) -> dict[str, str]:
    inputs = {field.input: encoding.inputs.method[field.features[0]] for field in encoding.fields}
    return inputs | {target.name: encoding.outputs.method[target.rows[0]] for target in encoding.targets}
