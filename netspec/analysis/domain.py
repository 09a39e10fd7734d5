"""The values that a network's inputs take."""

import numpy as np

from netspec import rows
from netspec.arrays import Floats
from netspec.model import Model


def training_inputs(model: Model) -> Floats | None:
    """[input, row], unscaled and filled, of the spec's own training rows; None if they are not at hand."""
    data = model.spec.data
    if not rows.has_data(model.source) or not all(
        model.source.path(name).exists() for name in (data.file, data.test_file) if name
    ):
        return None
    return model.fitted_encoding.filled(
        rows.usable(model.encoding, rows.split(model.source, model.encoding).train).inputs
    )


def ranges(model: Model, seen: Floats | None = None) -> tuple[Floats, Floats]:
    """[input]: the least and greatest value, by the input's words or `range`, else among `seen`, else NaN."""
    low, high = np.full((2, model.graph.plan.inputs), np.nan)
    if seen is not None and seen.shape[1]:
        low, high = seen.min(axis=1), seen.max(axis=1)
    for field in model.encoding.fields:
        entry, features = model.spec.inputs.get(field.name), list(field.features)
        if field.words:
            low[features], high[features] = field.encode().min(), field.encode().max()
        elif entry and entry.range:
            low[features], high[features] = entry.range
    return low, high


def sample(model: Model, low: Floats, high: Floats, count: int, rng: np.random.Generator) -> Floats:
    """[input, count], spread evenly over each input's words, or between `low` and `high`."""
    raw = low[:, None] + (high - low)[:, None] * rng.random((len(low), count))
    for field in sorted(model.encoding.fields):
        if field.words:
            raw[list(field.features)] = field.encode()[:, rng.integers(len(field.words), size=count)]
    return raw
