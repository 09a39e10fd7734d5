"""The values that a network's inputs take."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.split import Splits
from netspec.errors import DataError, Place, Problem
from netspec.model import rows
from netspec.model.model import Model
from netspec.model.splitting import split
from netspec.sparse import Matrix, sparse_features
from netspec.spec.columns import EMPTY_NUMBER

_MANY_WORDS, _WORD_CELLS = 256, 10_000_000


class Sample(NamedTuple):
    """Cases to evaluate a network on. One of weight 2 counts as two."""

    raw: Floats
    """[input, row], unscaled and filled."""
    weight: Floats

    @classmethod
    def even(cls, raw: Floats) -> "Sample":
        return cls(raw, np.ones(raw.shape[1]))

    def at_most(self, count: int) -> "Sample":
        kept, weight = thinned(self.weight, count)
        return Sample(self.raw[:, kept], weight)

    def mean(self, values: Floats) -> Floats:
        """Over the last axis, which is the row."""
        return np.asarray(np.average(values, -1, self.weight))


def thinned(weight: Floats, count: int) -> tuple[Ints, Floats]:
    """The places of at most `count` rows, drawn at random but always alike, and weights that stand for all the rows.

    This is priority sampling: a heavy row is sure to stay, and the light ones that stay take on equal weights.
    """
    order = np.random.default_rng(0).permutation(len(weight))
    priority = weight[order] / np.linspace(0, 1, len(weight) + 2)[1:-1]
    ranks = np.argsort(-priority, kind="stable")
    kept = np.sort(order[ranks[:count]])
    return kept, np.maximum(weight[kept], priority[ranks[count:]].max(initial=0))


def has_rows(model: Model) -> bool:
    """A trained spec may have been moved away from its data."""
    data = model.spec.data
    files = [model.source.path(name) for name in (data.file, data.test_file) if name]
    return rows.has_data(model.source) and all(file.exists() for file in files)


def ranges(model: Model, seen: Matrix | None = None) -> tuple[Floats, Floats]:
    """[input]: the least and greatest value, by the input's words or `range`, else among `seen`, else NaN."""
    low, high = np.full((2, model.graph.plan.inputs), np.nan)
    if seen is not None and seen.shape[1]:
        cells = seen[dense := np.flatnonzero(~sparse_features(seen))]
        numbers = np.where(cells == EMPTY_NUMBER, np.nan, cells)
        low[dense], high[dense] = np.fmin.reduce(numbers, axis=1), np.fmax.reduce(numbers, axis=1)
    for field in model.encoding.fields:
        entry, features = model.spec.inputs.get(field.name), list(field.features)
        if field.words:
            codes = field.numbers or (float(len(field.words) == 1), 1.0)
            low[features], high[features] = min(codes), max(codes)
        elif entry and entry.range:
            low[features], high[features] = entry.range
    return low, high


def spread_evenly(model: Model, count: int) -> Floats:
    """[input, count], over each input's words or `range`; NaN where it has neither."""
    (low, high), rng = ranges(model), np.random.default_rng(0)
    raw = low[:, None] + (high - low)[:, None] * rng.random((len(low), count))
    for field in sorted(model.encoding.fields):
        if field.words:
            raw[list(field.features)] = field.encode(rng.integers(len(field.words), size=count))
    return raw


def some_rows(model: Model, data: Dataset, most: int | None = None) -> Dataset:
    """At most so many. With categories of very many words, few enough to hold a cell for each word."""
    words = sum(len(field.features) for field in model.encoding.fields if field.words)
    most = min(most or len(data), max(_WORD_CELLS // words, 200) if words > _MANY_WORDS else len(data))
    if len(data) <= most:
        return data
    kept, weight = thinned(data.weight, most)
    return replace(data.take(kept), weight=weight)


def sample_of(model: Model, data: Dataset, most: int | None = None) -> Sample:
    data = some_rows(model, data, most)
    return Sample(model.fitted_encoding.filled(data.inputs), data.weight)


def known_rows(model: Model, given: rows.Rows = None) -> Sample | None:
    """The given rows, which need no targets; else the training rows, if they are at hand."""
    data = _known(model, given)
    return sample_of(model, data) if data else None


def _known(model: Model, given: rows.Rows) -> Dataset | None:
    source, encoding = model.source, model.encoding
    if given is None and not has_rows(model):
        return None
    if given is None or isinstance(given, Splits):
        data = rows.usable(encoding, (given or split(source, encoding)).train)
    else:
        table, unlabelled = rows.read(source, encoding, given), replace(encoding, targets=(), scored=())
        data = rows.usable(encoding, rows.dataset(source, unlabelled, table, complete=False))
        if not data.weight.any():
            raise DataError(Problem("there are no rows", "give at least one", place=Place(table.origin)))
    return data.take(data.weight > 0)


def known_inputs(model: Model, given: rows.Rows = None) -> Matrix | None:
    """[input, row] of all the known rows, for callers that need only their range."""
    data = _known(model, given)
    return model.fitted_encoding.filled(data.matrix) if data else None


def read_once(model: Model, given: rows.Rows) -> rows.Rows:
    """The given rows, or else the spec's own, split. An analysis that asks for them often then reads them once."""
    return split(model.source, model.encoding) if given is None and has_rows(model) else given


def labelled_splits(model: Model, given: rows.Rows = None) -> dict[str, Dataset]:
    """The usable rows of each split that has some; given rows are the split "all", if they have targets."""
    source, encoding = model.source, model.encoding
    if isinstance(given, Splits):
        splits = given.named()
    elif given is not None:
        table = rows.read(source, encoding, given)
        if not any(table.find(target.column) for target in encoding.targets):
            return {}
        splits = {"all": rows.dataset(source, encoding, table, complete=False)}
    else:
        splits = split(source, encoding).named() if has_rows(model) else {}
    return {name: kept for name, data in splits.items() if len(kept := rows.usable(encoding, data))}
