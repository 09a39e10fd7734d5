"""What a network with one or two inputs answers everywhere, with the rows on top."""

from typing import NamedTuple

import numpy as np

from netspec.analysis.domain import thinned
from netspec.analysis.outcomes import Outcome, outcome_of
from netspec.arrays import Floats
from netspec.designer.design import Design
from netspec.formats.controls import Control
from netspec.network import Network
from netspec.spec.text import Document
from renderer.text import number

_CELLS = {1: 160, 2: 56}  # along each axis, by the number of axes
_MOST_ROWS, _MOST_WORK = 500, 5000  # of each split; edges
_MARGIN = 0.06


class Axis(NamedTuple):
    """One input. A place on it is a number from 0 to 1."""

    control: Control
    features: list[int]
    cells: Floats
    """[feature, cell]"""
    low: float
    high: float

    def places(self, raw: Floats) -> Floats:
        """Of rows, [input, row]. Those with the same word are spread across its cell."""
        own = raw[self.features]
        if not self.control.words:
            return np.asarray((own[0] - self.low) / (self.high - self.low))
        code = np.abs(self.cells[:, :, None] - own[:, None]).sum(axis=0).argmin(axis=0)
        jitter = np.random.default_rng(self.features[0]).uniform(0.2, 0.8, len(code))
        return np.where(np.isfinite(own).all(axis=0), (code + jitter) / len(self.control.words), np.nan)


def has_surface(design: Design) -> bool:
    net = design.net
    return net is not None and len(design.survey.controls) in _CELLS and net.graph.plan.edges <= _MOST_WORK


def surface(design: Design, net: Network, node: str | None) -> Document | None:
    """For `node`, or else the first output. `net` has the design's inputs, and may have unset weights.

    `values` are [class, cell], row by row from the bottom left. Each of the `rows` has its places on the axes, its
    value or class, and whether it is held out.
    """
    node = node if net.graph.index.get(node or "", -1) >= net.graph.plan.inputs else None
    if not has_surface(design) or not (node or net.encoding.targets):
        return None
    axes, outcome = _axes(design, net), outcome_of(net, node)
    cells = np.indices([axis.cells.shape[1] for axis in axes[::-1]]).reshape(len(axes), -1)[::-1]
    raw = np.zeros((net.graph.plan.inputs, cells.shape[1]))
    for axis, at in zip(axes, cells, strict=True):
        raw[axis.features] = axis.cells[:, at]
    is_set = not np.isnan(net.values).any()
    values = net.run(raw, np.array(outcome.nodes)) if is_set else np.zeros((0, 0))
    rows = _rows(design, net, axes, outcome)
    low, middle, high = _scale(outcome, values, rows[:, -2])
    return {
        "name": outcome.name,
        "axes": [
            {**a.control._asdict(), "from": a.low, "to": a.high, "cells": a.cells.shape[1]} for a in axes
        ],
        "values": _listed(values),
        "rows": _listed(rows),
        "labels": outcome.labels,
        "isClasses": len(outcome.nodes) > 1,
        "scale": [low, middle, high],
        "ends": [number(low), number(high)],
    }


def _axes(design: Design, net: Network) -> list[Axis]:
    fields, axes = {field.name: field for field in net.encoding.fields}, []
    for control in design.survey.controls:
        if control.words:
            field = fields[control.name]
            axes.append(Axis(control, list(field.features), field.encode(), 0, len(control.words)))
            continue
        count = _CELLS[len(design.survey.controls)]
        margin = (control.high - control.low) * _MARGIN
        low, high = control.low - margin, control.high + margin
        middles = low + (np.arange(count) + 0.5) / count * (high - low)
        axes.append(Axis(control, [net.graph.index[control.name]], middles[None], low, high))
    return axes


def _rows(design: Design, net: Network, axes: list[Axis], outcome: Outcome) -> Floats:
    """[row, each axis and then the answer and whether it is held out]. A hidden node has no answers."""
    found, scored = [np.zeros((0, len(axes) + 2))], list(net.encoding.scored)
    for split, whole in design.survey.splits.items():
        data = whole.take(thinned(whole.weight, _MOST_ROWS)[0])
        answer = np.full(len(data), np.nan)
        if outcome.nodes[0] in scored:
            targets = data.targets[[scored.index(node) for node in outcome.nodes]]
            answer = targets[0] if len(targets) == 1 else targets.argmax(axis=0) + 0 * targets[0]
        places = np.array([axis.places(data.inputs) for axis in axes])
        rows = np.transpose([*places, answer, np.full(len(data), split != "train")])
        found.append(rows[((places >= 0) & (places <= 1)).all(axis=0)])
    return np.concatenate(found)


def _scale(outcome: Outcome, values: Floats, answers: Floats) -> tuple[float, float, float]:
    """The values at the two ends of the colours, and where they meet. The rows set them, so they stay in training."""
    if len(outcome.nodes) > 1:
        return 0, 0.5, 1
    known = answers[np.isfinite(answers)]
    known = known if len(known) else values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    if outcome.cutoff is not None:
        return min(low, 0, outcome.cutoff), outcome.cutoff, max(high, 1, outcome.cutoff)
    low, high = (low, high) if high > low else (low - max(1, abs(low)), high + max(1, abs(high)))
    return low, low / 2 + high / 2, high


def _listed(table: Floats) -> list[list[float | None]]:
    """Short numbers, and None where there is none."""
    return [[float(f"{x:.6g}") if abs(x) < 1e300 else None for x in row] for row in table.tolist()]
