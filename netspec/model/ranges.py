"""The numbers that a model is meant for: those in each input's `range`, and among those it was trained on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Bools, Floats, Ints
from netspec.model.model import Model
from netspec.sparse import Matrix


def _numbers(model: Model) -> Iterator[tuple[str, str, int]]:
    """The input, the column and the node of each number."""
    for field in model.encoding.fields:
        for column, node in zip(field.columns, () if field.words else field.features, strict=False):
            yield field.name, column, node


def trained_ranges(model: Model) -> Floats:
    """[2, input]: the least and greatest value that training saw; NaN if unknown, and for words."""
    found, recorded = np.full((2, model.graph.plan.inputs), np.nan), model.source.trained.get("ranges", {})
    for _, column, node in _numbers(model):
        found[:, node] = recorded.get(column, np.nan)
    return found


def trained_on_whole_numbers(model: Model) -> Bools:
    """[input]"""
    found, whole = np.zeros(model.graph.plan.inputs, bool), set(model.source.trained.get("whole_numbers", ()))
    found[[node for _, column, node in _numbers(model) if column in whole]] = True
    return found


def known_ranges(model: Model) -> Floats:
    """[2, input]: the ends of what is within both the stated and the trained range; NaN with neither."""
    low, high = trained_ranges(model)
    for name, _, node in _numbers(model):
        if (entry := model.spec.inputs.get(name)) and entry.range:
            low[node], high[node] = np.fmax(low[node], entry.range[0]), np.fmin(high[node], entry.range[1])
    return np.array([low, high])


def outside_ranges(model: Model, raw: Matrix) -> tuple[Ints, Bools]:
    """The inputs with `known_ranges`, and [those, row]: whether a value lies beyond. An empty cell does not."""
    ends = known_ranges(model)
    inputs = np.flatnonzero(~np.isnan(ends).all(axis=0))
    (low, high), values = ends[:, inputs, None], raw[inputs]
    return inputs, (values < low) | (values > high)


def names_outside(model: Model, raw: Matrix) -> NDArray[Any]:
    """[row]: the names of the inputs that are outside their ranges, or None."""
    (inputs, beyond), found = outside_ranges(model, raw), np.full(raw.shape[1], None, object)
    for row in np.flatnonzero(beyond.any(axis=0)).tolist():
        found[row] = ", ".join(model.graph.names[node] for node in inputs[beyond[:, row]].tolist())
    return found
