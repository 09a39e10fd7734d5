"""Rows as the engine reads them, with each output's loss and what each row counts for in it."""

from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding
from netspec.data.targets import Target
from netspec.engine import Scored
from netspec.errors import DataError, Problem, quoted
from netspec.graph.graph import Graph
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.losses import loss_after
from netspec.optim.examples import Examples
from netspec.sparse import compacted, stacked


def examples(graph: Graph, encoding: Encoding, data: Dataset, like: Examples | None = None) -> Examples:
    """Rows that are `like` the training rows take from them their losses, and which inputs are sparse."""
    outputs = len(encoding.scored)
    head = np.empty((2 * outputs, len(data)))
    targets, cost = encoding.outputs.apply(data.targets), head[outputs:]
    labelled = ~np.isnan(targets)
    head[:outputs] = np.where(labelled, targets, 0)
    cost[:] = labelled * data.weight
    error_cost = cost * np.square(encoding.outputs.spread)[:, None] / (cost.sum() or 1)
    cost *= data.class_weight
    losses = [""] * outputs
    for target in encoding.targets:
        _refuse_impossible_counts(encoding, target, data)
        rows = list(target.rows)
        cost[rows] *= target.importance * _balance(target, data)
        loss = "" if like else _loss(target, data, targets[rows[0]], encoding)
        for row in rows:
            losses[row] = loss
        _refuse_masked_answers(graph, encoding, target, data)
    scored = like.scored if like else Scored(encoding.scored, tuple(losses))
    inputs = compacted(encoding.prepare(data.matrix), like.is_sparse if like else None)
    return Examples(
        scored,
        stacked(head, inputs),
        float(data.weight.sum()),
        error_cost,
        np.argsort(data.rows),
        data.weight,
        encoding.inputs.internal,
        encoding.outputs.internal,
    )


def _balance(target: Target, data: Dataset) -> Any:
    """Row weights under which every class counts the same."""
    if target.class_weights != "balanced":
        return 1.0
    labels = target.labels(data.targets)
    if labels is None:
        message = f"output {quoted(target.name)} has numbers for targets, not classes to balance"
        raise DataError(Problem(message, "remove class_weights", (*target.key, "class_weights")))
    totals = np.bincount(labels + 1, data.weight)
    return (totals[1:].sum() / max(np.count_nonzero(totals[1:]), 1) / np.where(totals, totals, 1))[labels + 1]


def _loss(target: Target, data: Dataset, scaled: Floats, encoding: Encoding) -> str:
    """The name of the loss. Targets that the node or its loss cannot reach are refused."""
    if target.classes:
        return loss_after("softmax", target.loss or "cross_entropy")
    yes_or_no = np.isin(scaled[~np.isnan(scaled)], (0, 1)).all()
    loss = target.loss or ("cross_entropy" if target.activation == "sigmoid" and yes_or_no else "squared")
    activation = ACTIVATIONS[target.activation]
    limits = [(activation.low, activation.high, f"is a {target.activation}, which only reaches")]
    if loss == "cross_entropy":
        limits.append((0, 1, "has the cross-entropy loss, which needs targets in"))
    for low, high, why in limits:
        if (beyond := (scaled < low - 1e-9) | (scaled > high + 1e-9)).any():
            at, row = int(beyond.argmax()), target.rows[0]
            ends = np.array([low, high]) * encoding.outputs.spread[row] + encoding.outputs.center[row]
            message = (
                f"the target {data.targets[row, at]:g} is out of reach:"
                f" output {quoted(target.name)} {why} [{ends.min():g}, {ends.max():g}]"
            )
            hint = 'give the node activation = "linear", or the output scale = "minmax" or positive = [...]'
            raise DataError(data.problem(at, target.column, message, hint))
    return loss_after(target.activation, loss)


def _refuse_impossible_counts(encoding: Encoding, target: Target, data: Dataset) -> None:
    if target.loss != "poisson":
        return
    if (negative := (counts := data.targets[target.rows[0]]) < 0).any():
        at = int(negative.argmax())
        hint = f"correct it, or list it in `missing_codes` of output {quoted(target.name)}"
        raise DataError(data.problem(at, target.column, f"the count {counts[at]:g} is below 0", hint))
    if target.exposure is not None:
        exposure = encoding.filled(data.matrix)[target.exposure]
        if (empty := exposure <= 0).any():
            at, column = (
                int(empty.argmax()),
                next(f for f in encoding.fields if target.exposure in f.features),
            )
            message = f"an exposure must be above 0, but this is {exposure[at]:g}"
            raise DataError(data.problem(at, column.columns[0], message, "correct it, or delete the row"))


def _refuse_masked_answers(graph: Graph, encoding: Encoding, target: Target, data: Dataset) -> None:
    for row, name in zip(target.rows, target.classes, strict=False):
        switch = graph.plan.mask[encoding.scored[row]]
        if 0 <= switch < graph.plan.inputs:
            offered = encoding.prepare(data.matrix)[switch]
            if (wrong := (data.targets[row] == 1) & (offered <= 0)).any():
                mask, at = quoted(graph.names[switch]), int(wrong.argmax())
                message = f"{quoted(name)} is the answer, but the mask {mask} is 0 here"
                raise DataError(data.problem(at, target.column, message, "correct one of them"))
