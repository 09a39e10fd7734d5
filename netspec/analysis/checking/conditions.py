"""One entry of a check's `when`, as a test of the values that its input takes."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from netspec.analysis.space import Axis, Category
from netspec.arrays import Bools, Floats
from netspec.data.encoding import Field
from netspec.data.tables.notation import readings
from netspec.errors import Key, NetspecError, Problem, quoted
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.schema import WordSpan

_CELLS = 1 << 23


@dataclass(frozen=True, eq=False)
class Condition:
    """The `features` take one of the `values`, [feature, value]; or else the one feature lies in a span."""

    name: str
    key: Key
    features: list[int]
    values: Floats | None = None
    low: float = -inf
    high: float = inf
    other_words: frozenset[str] = frozenset()
    """The input's words that are not listed. Two levels may be read as one number."""

    def allows(self, raw: Floats, axis: Axis) -> Bools:
        """[case], from the values of the axis's features, [feature, case]."""
        row = {feature: at for at, feature in enumerate(axis.features)}
        own = raw[[row[feature] for feature in self.features]]
        if self.values is None:
            return np.asarray((self.low <= own[0]) & (own[0] <= self.high) & (own[0] != EMPTY_NUMBER))
        return np.asarray(np.any([(own == value[:, None]).all(axis=0) for value in self.values.T], axis=0))

    def allows_on(self, axis: Axis, points: Floats) -> Bools:
        is_listed = np.array([axis.value(x) not in self.other_words for x in points], bool)
        parts = np.array_split(points[is_listed], len(points) * len(axis.features) // _CELLS + 1)
        shaped = (np.broadcast_to(axis.read(x), (len(axis.features), len(x))) for x in parts if len(x))
        is_listed[is_listed.copy()] = np.concatenate([[], *(self.allows(raw, axis) for raw in shaped)])
        return is_listed

    def allows_cell(self, cell: str, values: Floats, axis: Axis) -> bool:
        """By what the cell is read as; or by its text, where `when` lists a code such as -200."""
        is_listed = not axis.words and self.values is not None and readings(cell).get(".") in self.values[0]
        return is_listed or bool(self.allows(values[:, None], axis)[0])


def read_condition(
    name: str, key: Key, features: list[int], field: Field, allowed: Any, has_empty: bool
) -> Condition:
    """`features` are those of `field` that the name stands for in one column."""
    is_words = bool(field.words) and name == field.name
    own = Axis(
        name, features, np.zeros(1), np.zeros(1), has_empty=has_empty and not isinstance(allowed, WordSpan)
    )
    if is_words:
        features = list(field.features)
        kind, codes = (Category, None) if field.is_category else (Axis, field.encode())
        own = kind(name, features, np.zeros(1), np.zeros(1), field.words, codes)
    if not isinstance(allowed, WordSpan):
        places = np.array([own.place(value) for value in allowed])
        others = frozenset(own.words).difference(map(own.value, places))
        return Condition(name, key, features, own.read(places), other_words=others)
    if is_words:
        require_order(field)
    low, high = (
        limit if end is None else float(own.read(np.array([own.place(end)]))[0, 0])
        for end, limit in ((allowed.min, -inf), (allowed.max, inf))
    )
    return Condition(name, key, features, low=low, high=high)


def require_order(field: Field) -> None:
    if field.words and not field.numbers:
        hint = "give it levels instead, or name its words one by one"
        raise NetspecError(Problem(f"input {quoted(field.name)} has categories, which have no order", hint))
