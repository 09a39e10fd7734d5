"""The cases that a network can be given, with one axis for each value that `netspec run` asks for.

A point has one coordinate on each axis: a number, or the place of a word. Arrays of points are [axis, point].
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, prod
from typing import Any, Literal

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.encoding import Field
from netspec.data.tables import fold
from netspec.data.tables.notation import readings
from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.model.model import Model
from netspec.sparse import Matrix, PartlySparse, from_entries, with_features
from netspec.spec.columns import EMPTY_NUMBER

Case = dict[str, float | str]

FAR = 1e29
"""Stands for no limit. It is finite so that an infinite bound always means an overflow, and short of an empty cell."""

_MOST_PLOTTED = 20


@dataclass(frozen=True, eq=False)
class Axis:
    """The allowed coordinates are the pieces from `starts` to `ends`, in rising order."""

    name: str
    features: list[int]
    starts: Floats
    ends: Floats
    words: tuple[str, ...] = ()
    codes: Floats | None = None
    """[feature, word]: what each word is read as."""
    ordered: bool = True
    limits: Literal["spec", "rows", "none"] = "spec"
    """Where its ends come from."""
    has_empty: bool = False
    """Whether an empty cell is a value of its own. Its coordinate is `EMPTY_NUMBER`, which is in no piece."""

    @property
    def low(self) -> float:
        return float(self.starts[0])

    @property
    def high(self) -> float:
        return float(self.ends[-1])

    @cached_property
    def size(self) -> float:
        return len(self.starts) if (self.starts == self.ends).all() else inf

    @property
    def is_open(self) -> bool:
        return max(-self.low, self.high) >= FAR

    @property
    def places(self) -> dict[str, float]:
        """Where each word is `plotted`."""
        words = self.words if self.ordered else [self.words[int(at)] for at in self.starts]
        return {word: at for at, word in enumerate(words)}

    @property
    def title(self) -> str:
        left_out = 0 if self.ordered else len(self.words) - len(self.starts)
        return self.name + f" ({left_out:,} words left out)" * bool(left_out)

    def only(self, values: Any) -> "Axis":
        points = np.unique(np.asarray(values, float))
        return replace(self, starts=points, ends=points, limits="spec")

    def between(self, low: float, high: float) -> "Axis":
        return replace(self, starts=np.array([low], float), ends=np.array([high], float))

    def also(self, value: float) -> "Axis":
        if value == EMPTY_NUMBER or self.below(np.array(value)) == value:
            return self
        return replace(self, starts=np.sort([*self.starts, value]), ends=np.sort([*self.ends, value]))

    def below(self, x: Floats) -> Floats:
        """The greatest allowed coordinate that is not above x."""
        piece = np.maximum(self.starts.searchsorted(x, "right") - 1, 0)
        return np.asarray(np.clip(x, self.low, self.ends[piece]))

    def above(self, x: Floats) -> Floats:
        piece = np.minimum(self.ends.searchsorted(x), len(self.ends) - 1)
        return np.asarray(np.clip(x, self.starts[piece], self.high))

    def steps(self, count: int) -> Floats:
        """Every allowed coordinate, or `count` spread from end to end."""
        return (
            self.starts if self.size < inf else np.unique(self.below(np.linspace(self.low, self.high, count)))
        )

    def commonest(self, x: Floats) -> "Axis":
        """With no more words than a plot can name: those that are commonest among these coordinates."""
        if self.ordered or self.size <= _MOST_PLOTTED:
            return self
        counts = np.bincount(x.astype(int), minlength=len(self.words))[self.starts.astype(int)]
        return self.only(self.starts[np.argsort(-counts, kind="stable")[:_MOST_PLOTTED]])

    def is_plotted(self, x: Floats) -> Bools:
        return np.asarray(x != EMPTY_NUMBER if self.ordered else np.isin(x, self.starts))

    def plotted(self, x: Floats) -> Floats:
        """Where a plot puts these coordinates: words without an order stand side by side."""
        return x if self.ordered else self.starts.searchsorted(x).astype(float)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        if self.size < inf:
            return rng.choice(self.starts, count)
        if self.is_open:
            away = rng.choice([-1, 1], count) * 10 ** rng.uniform(-1.5, 1.5, count) ** 3
            return self.below(np.clip(0, self.low, self.high) + away)
        return self.below(rng.uniform(self.low, self.high, count))

    def read(self, x: Floats) -> Floats:
        """[feature, point]: the unscaled inputs at these coordinates."""
        return x[None] if self.codes is None else self.codes[:, x.astype(int)]

    def write(self, x: Floats, raw: Floats, at: Ints) -> None:
        """Put what is `read` in these rows of `raw`."""
        raw[at] = self.read(x)

    def locate(self, raw: Matrix) -> Floats:
        """[point]: the coordinates of unscaled, filled inputs, [input, point]."""
        if self.codes is None:
            return np.asarray(raw[self.features[0]])
        nearness = 2 * self.codes.T @ raw[self.features] - np.square(self.codes).sum(axis=0)[:, None]
        return np.asarray(nearness.argmax(axis=0), float)

    def value(self, x: float) -> float | str:
        return self.words[int(x)] if self.words else "" if x == EMPTY_NUMBER else float(x) + 0.0

    def place(self, value: Any) -> float:
        """The coordinate of a word or number that the user gave."""
        if self.words:
            if (found := _places_among(self.words, [value])[0]) >= 0:
                return found
            message = f"{quoted(value)} is not a word of input {quoted(self.name)}"
            raise NetspecError(Problem(message, suggest(str(value), self.words)))
        if self.has_empty and (value is None or value == "" or value != value):
            return EMPTY_NUMBER
        number = readings(value).get(".") if isinstance(value, str) else value
        if number is None or not np.isfinite(number):
            message = f"input {quoted(self.name)} holds numbers, and {quoted(value)} is not one"
            raise NetspecError(Problem(message, "give a number"))
        return float(number)


@dataclass(frozen=True, eq=False)
class Category(Axis):
    """Each word has a feature, in the same order. That needs no `codes`, which grow as the square of the words."""

    def read(self, x: Floats) -> Floats:
        return np.asarray(x == np.arange(len(self.words))[:, None], float)

    def locate(self, raw: Matrix) -> Floats:
        own = with_features(raw, np.array(self.features))
        if isinstance(own, PartlySparse) and own.is_sparse.all():
            return np.asarray(np.nan_to_num(np.arange(len(own), dtype=float) @ own.sparse))
        return np.asarray(np.argmax(own, axis=0), float)


class Space:
    def __init__(self, model: Model, axes: Sequence[Axis]) -> None:
        self.model, self.axes = model, list(axes)

    @classmethod
    def of(cls, model: Model, seen: Matrix | None = None) -> "Space":
        """A number lies in its `range`, else within what was `seen`, [input, row], else anywhere."""
        readers: dict[str, list[tuple[Field, int]]] = {}
        for field in sorted(model.encoding.fields, key=lambda field: field.features):
            for at, column in enumerate(field.columns):
                readers.setdefault(column, []).append((field, at))
        masks = set(model.graph.plan.mask.tolist())
        return cls(model, [_axis(model, shared, seen, masks) for shared in readers.values()])

    def changed(self, axes: dict[int, Axis]) -> "Space":
        return Space(self.model, [axes.get(at, axis) for at, axis in enumerate(self.axes)])

    @cached_property
    def axis_of(self) -> dict[int, int]:
        """For each input node."""
        return {feature: at for at, axis in enumerate(self.axes) for feature in axis.features}

    @cached_property
    def declared_order(self) -> list[int]:
        nodes = self.model.graph.declared_order.tolist()
        return list(dict.fromkeys(self.axis_of[node] for node in nodes if node in self.axis_of))

    def find(self, name: str) -> list[int]:
        """The axes that an input, a group of inputs or a member stands for."""
        nodes = self.model.graph.nodes(name).tolist()
        if not nodes or nodes[0] not in self.axis_of:
            hint = suggest(name, [axis.name for axis in self.axes])
            raise NetspecError(Problem(f"{quoted(name)} is not an input", hint))
        return list(dict.fromkeys(self.axis_of[node] for node in nodes))

    def find_one(self, name: str) -> int:
        first, *others = self.find(name)
        if others:
            hint = f"name one member, such as {quoted(self.axes[first].name)}"
            raise NetspecError(Problem(f"{quoted(name)} is a group of inputs", hint))
        return first

    def feeding(self, nodes: Iterable[int]) -> Bools:
        """[axis]: whether any of the nodes depends on it."""
        used = self.model.graph.upstream(nodes)
        return np.array([used[axis.features].any() for axis in self.axes], bool)

    @property
    def size(self) -> float:
        return prod(float(axis.size) for axis in self.axes)

    def grid(self) -> Floats:
        """Every point of a finite space."""
        return product([axis.starts for axis in self.axes])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return np.reshape([axis.draw(count, rng) for axis in self.axes], (len(self.axes), count))

    def centre(self) -> Floats:
        """A point to fall back on: each number's mean in training, or else 0."""
        centres = np.nan_to_num(self.model.statistics[0])
        return np.array([axis.below(centres[axis.features[0]]) for axis in self.axes])

    def near(self, point: Floats) -> "Space":
        """With finite ends that take in the point. A trained spec, even without its rows, says where they lay."""
        axes = []
        for axis, x in zip(self.axes, np.where(point == EMPTY_NUMBER, self.centre(), point), strict=True):
            centre, spread = np.nan_to_num(self.model.statistics[:, axis.features[0]])
            reach = 2 * spread or 3 * max(abs(x), 1)
            ends = min(x, centre - reach), max(x, centre + reach)
            axes.append(axis.between(*ends) if axis.is_open else axis.also(x))
        return Space(self.model, axes)

    def cover(self, count: int) -> Floats:
        """[input, point]: every case, or so many spread evenly."""
        return self.read(self.grid() if self.size <= count else self.draw(count, np.random.default_rng(0)))

    def read(self, points: Floats) -> Floats:
        """[input, point], unscaled."""
        return self._read_but(points, np.zeros(self.model.graph.plan.inputs, bool))

    def read_compact(self, points: Floats) -> Matrix:
        """As `read`, with one entry in each point for a category of many words."""
        count, features = points.shape[1], np.concatenate([[], *(axis.features for axis in self.axes)])
        is_sparse, entries = self.model.encoding.held_sparsely(count), []
        for axis, x in zip(self.axes, points, strict=True) if is_sparse.any() else ():
            if not isinstance(axis, Category) or (features == axis.features[0]).sum() > 1:
                is_sparse[axis.features] = False
            elif is_sparse[axis.features[0]]:
                entries.append((np.take(axis.features, x.astype(int)), np.arange(count), np.ones(count)))
        dense = self._read_but(points, is_sparse)
        return (
            from_entries(is_sparse, dense, *map(np.concatenate, zip(*entries, strict=True)))
            if entries
            else dense
        )

    def _read_but(self, points: Floats, left_out: Bools) -> Floats:
        raw, place = np.empty((np.count_nonzero(~left_out), points.shape[1])), np.cumsum(~left_out) - 1
        for axis, x in zip(self.axes, points, strict=True):
            if not left_out[axis.features[0]]:
                axis.write(x, raw, place[axis.features])
        return raw

    def locate(self, raw: Matrix) -> Floats:
        """The points for unscaled, filled inputs."""
        return np.reshape([axis.locate(raw) for axis in self.axes], (len(self.axes), raw.shape[1]))

    def locate_rows(self, data: Dataset) -> Floats:
        return self.locate(self.model.fitted_encoding.filled(data.matrix))

    def case(self, point: Floats) -> Case:
        return {self.axes[at].name: self.axes[at].value(point[at]) for at in self.declared_order}


def varied(point: Floats, axes: Sequence[int], values: Floats) -> Floats:
    """Copies of one point, with these `values`, [axis, copy], on some axes."""
    points = np.repeat(point.reshape(-1, 1), values.shape[1], axis=1)
    points[list(axes)] = values
    return points


def product(choices: Sequence[Floats]) -> Floats:
    """[len(choices), combination], with the last choice changing fastest."""
    rest = np.arange(prod(map(len, choices)))
    points = np.empty((len(choices), len(rest)))
    for at in reversed(range(len(choices))):
        rest, pick = np.divmod(rest, len(choices[at]))
        points[at] = choices[at][pick]
    return points


def written(value: float | str) -> str:
    """A value as it is typed in a command, without losing a digit."""
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def shown(value: float | str) -> str:
    """A value in a sentence."""
    return written(value) or "empty"


def numbers_among(values: Floats) -> Floats:
    """Without the empty cells."""
    return np.asarray(values[values != EMPTY_NUMBER])


def _places_among(words: Sequence[str], wanted: Sequence[Any]) -> list[int]:
    """By exact spelling, else in any case and spacing; -1 for what is not there."""
    places = {fold(word): at for at, word in enumerate(words)} | {word: at for at, word in enumerate(words)}
    return [places.get(word, places.get(fold(word), -1)) for word in wanted]


def _axis(model: Model, readers: list[tuple[Field, int]], seen: Matrix | None, masks: set[int]) -> Axis:
    """Inputs that read the same column move together."""
    if any(field.words for field, _ in readers):
        return _word_axis(readers)
    features = [field.features[at] for field, at in readers]
    name = readers[0][0].name if len(readers[0][0].columns) == 1 else model.graph.names[features[0]]
    has_empty = bool((model.encoding.fill[features] == EMPTY_NUMBER).all())
    axis = Axis(name, features, np.array([-FAR]), np.array([FAR]), limits="none", has_empty=has_empty)
    for field, _ in readers:
        if (entry := model.spec.inputs.get(field.name)) and entry.range:
            return replace(axis.between(*entry.range), limits="spec")
    if masks.intersection(features):
        return axis.only([0, 1])
    if seen is None or not len(values := numbers_among(seen[features[0]])):
        return axis
    is_switch = ((values == 0) | (values == 1)).all()
    return replace(
        axis.only([0, 1]) if is_switch else axis.between(values.min(), values.max()), limits="rows"
    )


def _word_axis(readers: list[tuple[Field, int]]) -> Axis:
    first = max((field for field, _ in readers), key=lambda field: (bool(field.numbers), bool(field.words)))
    by_number = sorted(zip(first.numbers, first.words, strict=True)) if first.numbers else []
    words = [word for _, word in by_number] or sorted(first.words)
    if len(readers) == 1 and not first.numbers:
        own, places = dict(zip(first.words, first.features, strict=True)), np.arange(len(words), dtype=float)
        return Category(
            first.name, [own[word] for word in words], places, places, tuple(words), ordered=False
        )
    features, codes = list[int](), list[Floats]()
    for field, at in readers:
        if field.words:
            table = np.c_[field.encode(), np.full(len(field.features), np.nan)]
            codes += list(table[:, _places_among(field.words, words)])
        else:
            codes.append(np.array([readings(word).get(".", np.nan) for word in words]))
        features += field.features if field.words else [field.features[at]]
    allowed = np.flatnonzero(~np.isnan(codes).any(axis=0)).astype(float)
    if not len(allowed):
        message = f"the inputs that read column {quoted(first.columns[0])} have no word in common"
        raise NetspecError(Problem(message, "give them the same words", ("inputs", first.name)))
    table = np.nan_to_num(np.array(codes))
    return Axis(first.name, features, allowed, allowed, tuple(words), table, bool(first.numbers))
