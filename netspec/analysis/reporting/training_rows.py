"""The rows that a network learned from, and the values that it is meant for."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from netspec.analysis import lineage, wording
from netspec.analysis.legible import legible
from netspec.analysis.reporting.findings import MOST_OUTPUTS, Findings, rows_of
from netspec.analysis.reporting.page import Markup, aside, cell, table, tag, terms
from netspec.analysis.reporting.scores import shown
from netspec.analysis.space import numbers_among
from netspec.model.ranges import trained_ranges

_MOST_INPUTS = 40
_USES = {
    "train": "those that training learns from",
    "validation": "those that tell training when to stop",
    "test": "kept aside, and only scored",
    "unverified": "meant to be kept aside, but the model may have learned from them",
    "other": "the rest. They are not the very rows that it learned from",
    "all": "those that were given for this report",
}


def data(found: Findings) -> Iterator[Markup]:
    if found.scored:
        yield from _splits(found)
        yield from _targets(found)
    if found.seen:
        yield from _inputs(found, list(found.seen.inputs))


def _splits(found: Findings) -> Iterator[Markup]:
    stated, target = found.net.spec.data, found.scored[0]
    files = [Path(name).name for name in (stated.file, stated.test_file) if name and found.rows is None]
    said = [f"The rows come from {' and '.join(files)}." * bool(files), "Each row is one example."]
    if found.split == "test" and stated.group:
        said.append(
            f"Rows with the same {stated.group} were kept together, so the test rows are of new ones."
        )
    if found.split == "test" and stated.time:
        said.append(f"The test rows are the latest by {stated.time}.")
    yield tag("p", " ".join(said))
    has_classes = "accuracy" in found.metrics[found.split][target.name]
    metric, name = ("accuracy", "Accuracy") if has_classes else ("mae", "Average miss")
    body = [
        [rows_of(split).capitalize(), len(data), shown(metric, found.metrics[split][target.name].get(metric))]
        for split, data in found.splits.items()
    ]
    yield table(["Part", "Rows", f"{name} for {found.label(target.name)}"], body)
    yield terms({rows_of(split).capitalize(): _USES[split] for split in found.splits})
    if found.split == "test" and lineage.is_trained(found.net):
        yield aside(
            "A much better score on the training rows means that it has learned some of their accidents."
        )


def _targets(found: Findings) -> Iterator[Markup]:
    split, data = next(iter(found.splits.items()))
    for target in found.scored[:MOST_OUTPUTS]:
        start, scores = (
            f"In the {rows_of(split)}, {found.label(target.name)}",
            found.metrics[split][target.name],
        )
        if "confusion" in scores and (words := found.answers(target)):
            counts = np.sum(scores["confusion"]["counts"], axis=1)
            shares = [f"{words[k]} in {counts[k] / counts.sum():.1%}" for k in np.argsort(-counts)]
            yield tag("p", f"{start} is {wording.series(shares, 'and')}.")
        elif scores["rows"]:
            values = data.targets[target.rows[0]]
            yield tag("p", f"{start} runs from {cell(np.nanmin(values))} to {cell(np.nanmax(values))}.")


def _inputs(found: Findings, names: list[str]) -> Iterator[Markup]:
    space, trained = found.space, trained_ranges(found.net)
    known = space.locate(found.known.raw) if found.known else None
    first = next(iter(found.splits.values()), None)
    body: list[list[Any]] = []
    for name in islice(names, _MOST_INPUTS):
        axis = space.axes[at := space.find_one(name)]
        entry, ends = found.net.spec.inputs.get(name), trained[:, axis.features[0]]
        if np.isnan(ends).any() and known is not None and not axis.words:
            ends = numbers_among(known[at])
        values = None if not len(ends) or np.isnan(ends).any() else _span(ends.min(), ends.max())
        if axis.words:
            places = range(len(axis.words)) if known is None else np.unique(known[at]).astype(int)
            values = wording.series([axis.words[place] for place in places], "or", 8)
        marked = found.net.encoding.first_features[axis.features[0]]
        empty = float(np.isnan(first.matrix[marked]).mean()) if first else 0
        body.append(
            [
                found.label(name) + (f" ({entry.unit})" if entry and entry.unit else ""),
                values,
                _span(*entry.range) if entry and entry.range else None,
                cell(axis.value(found.typical[at])) or "empty",
                f"{empty:.1%}" if empty else None,
            ]
        )
    if not body:
        return
    yield tag("p", "These are its inputs. Do not rely on it for a case whose values lie beyond those listed.")
    head = ["Input", "Values", "Meant for", "Typical", "Empty"]
    yield table(head, body, left=4, most=_MOST_INPUTS)
    if len(names) > len(body):
        yield aside(f"These are the {len(body)} that matter most, of {len(names):,}.")
    meanings = [
        "those in the examples" if known is not None else "those that it knows",
        "the range that its author states",
        "the middle value, or the commonest word" if known is not None else "the middle of its values",
        "the share of rows in which the cell is empty",
    ]
    yield terms({head[at]: meaning for at, meaning in enumerate(meanings, 1) if any(row[at] for row in body)})


def _span(low: float, high: float) -> str:
    return " to ".join(legible(end, digits=6).replace("-", "−") for end in (low, high))
