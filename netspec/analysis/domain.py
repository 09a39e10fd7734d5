"""The values that a network's inputs take."""

import numpy as np

from netspec import rows
from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Sides
from netspec.errors import DataError, Place, Problem
from netspec.model import Model


def has_rows(model: Model) -> bool:
    """A trained spec may have been moved away from its data."""
    data = model.spec.data
    files = [model.source.path(name) for name in (data.file, data.test_file) if name]
    return rows.has_data(model.source) and all(file.exists() for file in files)


def training_inputs(model: Model) -> Floats | None:
    """[input, row], unscaled and filled, of the spec's own training rows; None if they are not at hand."""
    if not has_rows(model):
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


def given_inputs(model: Model, given: rows.Rows) -> Floats:
    """As `training_inputs`, for any rows. They need no targets."""
    if isinstance(given, Sides):
        return model.fitted_encoding.filled(rows.usable(model.encoding, given.train).inputs)
    table = rows.read(model.source, model.encoding, given)
    raw = model.encoding.read(table)
    raw = raw[:, model.encoding.usable(raw)]
    if not raw.shape[1]:
        raise DataError(Problem("there are no rows", "give at least one", place=Place(table.origin)))
    return model.fitted_encoding.filled(raw)


def known_inputs(model: Model, given: rows.Rows = None) -> Floats | None:
    """Of the given rows, else of the training rows if there are any."""
    raw = training_inputs(model) if given is None else given_inputs(model, given)
    return raw if raw is not None and raw.shape[1] else None


def labelled_sides(model: Model, given: rows.Rows = None) -> dict[str, Dataset]:
    """The usable rows of each side that has some; given rows are the side "all", if they have targets."""
    source, encoding = model.source, model.encoding
    if isinstance(given, Sides):
        sides = given._asdict()
    elif given is not None:
        table = rows.read(source, encoding, given)
        if not any(table.find(target.column) for target in encoding.targets):
            return {}
        sides = {"all": rows.dataset(source, encoding, table, complete=False)}
    else:
        sides = rows.split(source, encoding)._asdict() if has_rows(model) else {}
    return {side: kept for side, data in sides.items() if len(kept := rows.usable(encoding, data))}


def at_most(count: int, among: int) -> Ints:
    """The places of so many rows, drawn at random but always alike."""
    return np.sort(np.random.default_rng(0).permutation(among)[:count])
