"""The cases that a check covers: each column's values, and the cells that its inputs read in other ways.

Such a cell is empty, a code for empty, or a word that only some of the column's inputs know.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import inf

import numpy as np

from netspec.analysis.checking.conditions import Condition
from netspec.analysis.space import FAR, Axis, Case, Category, Space, numbers_among
from netspec.arrays import Floats, Ints
from netspec.data.encoding import Encoding, Field
from netspec.data.tables import read_table
from netspec.errors import DataError, NetspecError, Problem, quoted
from netspec.model.model import Model
from netspec.sparse import Matrix
from netspec.spec.columns import EMPTY_NUMBER


@dataclass(frozen=True, eq=False)
class SpecialCells(Axis):
    """A second axis for a column. At 0 the first axis holds; elsewhere, `codes` replace its values."""

    def write(self, x: Floats, raw: Floats, at: Ints) -> None:
        raw[at] = np.where(x > 0, self.read(x), raw[at])


class Cases(Space):
    """A space whose last axes may be `SpecialCells`."""

    @cached_property
    def axis_of(self) -> dict[int, int]:
        plain = [(at, axis) for at, axis in enumerate(self.axes) if not isinstance(axis, SpecialCells)]
        return {feature: at for at, axis in plain for feature in axis.features}

    def changed(self, axes: dict[int, Axis]) -> "Cases":
        return Cases(self.model, super().changed(axes).axes)

    def case(self, point: Floats) -> Case:
        pairs = zip(self.axes, point, strict=True)
        special = {axis.name: axis.value(x) for axis, x in pairs if isinstance(axis, SpecialCells) and x > 0}
        return super().case(point) | special


class Domain:
    """Every case, before any `when`. `encoding` has the fills, and `seen` the training rows, [input, row]."""

    def __init__(self, model: Model, encoding: Encoding, seen: Matrix | None = None) -> None:
        self.model, self.encoding = model, encoding
        self.field_of = {feature: field for field in encoding.fields for feature in field.features}
        space = Space.of(model, seen)
        self.space = Space(model, [self._widened(axis, seen) for axis in space.axes])
        self.cells = [self._special_cells(axis) for axis in space.axes]
        """For each axis: the text of a cell, to the values of the axis's features."""

    def _widened(self, axis: Axis, seen: Matrix | None) -> Axis:
        """A column takes every value that any of its inputs does."""
        if axis.words or len(axis.features) == 1:
            return axis
        entries = [self.model.spec.inputs.get(self.field_of[feature].name) for feature in axis.features]
        if ranges := [entry.range for entry in entries if entry and entry.range]:
            return axis.between(np.min(ranges), np.max(ranges))
        if axis.limits == "rows" and seen is not None and not np.isin(seen[axis.features], axis.starts).all():
            values = numbers_among(seen[axis.features])
            return axis.between(values.min(), values.max())
        return axis

    def _special_cells(self, axis: Axis) -> dict[str, Floats]:
        fields = list({(field := self.field_of[at]).name: field for at in axis.features}.values())
        empty = [
            "",
            *self.model.spec.data.missing,
            *(code for field in fields for code in field.missing_codes),
        ]
        if len(fields) == 1:
            fill = self.encoding.fill[axis.features]
            return {} if np.isnan(fill).any() else dict.fromkeys(empty, fill)
        common = {axis.words[int(at)] for at in axis.starts} if axis.words else set()
        words = [word for field in fields for word in field.words if word not in common]
        cells = {}
        for cell in dict.fromkeys([*empty, *words]):
            with suppress(DataError):
                if not np.isnan(values := self._read(axis, cell)).any():
                    cells[cell] = values
        return cells

    def _read(self, axis: Axis, cell: str) -> Floats:
        """By the code that reads tables, so that the two cannot differ. Of a group, only this column is read."""
        fields: dict[str, Field] = {}
        for feature in axis.features:
            field = self.field_of[feature]
            column = field.columns[0 if field.words else field.features.index(feature)]
            fields[field.name] = (
                field if field.words else field._replace(columns=(column,), features=(feature,))
            )
        table = read_table({column: [cell]}, origin="a check", missing=self.model.spec.data.missing)
        raw = replace(self.encoding, fields=tuple(fields.values())).read(table)
        return self.encoding.filled(raw)[axis.features, 0]

    def cases(self, conditions: dict[int, list[Condition]], along: int | None) -> Cases:
        """Those that meet the conditions, which go by axis. On the axis `along`, cells must have an order."""
        axes, extra = [], []
        for at, (whole, cells) in enumerate(zip(self.space.axes, self.cells, strict=True)):
            own = conditions.get(at, [])
            axis, special = _narrowed(whole, own) if own else whole, dict[bytes, tuple[str, Floats]]()
            for cell, values in cells.items():
                if not all(each.allows_cell(cell, values, whole) for each in own):
                    continue
                if not whole.words and (values == values[0]).all() and values[0] != EMPTY_NUMBER:
                    axis = axis.also(values[0]) if axis else whole.only(values[:1])
                elif at != along and not _has(axis, values):
                    special.setdefault(values.tobytes(), (cell, values))
            if axis is None and not special:
                message = f"no value of {quoted(own[-1].name)} is allowed here"
                raise NetspecError(Problem(message, "is min above max?", own[-1].key))
            axes.append(axis or whole.only([whole.below(np.zeros(1))]))
            if special:
                texts, read = zip(*special.values(), strict=True)
                places, codes = np.arange(axis is None, len(texts) + 1.0), np.array([read[0], *read]).T
                extra.append(SpecialCells(whole.name, whole.features, places, places, ("", *texts), codes))
        return Cases(self.model, [*axes, *extra])


def _has(axis: Axis | None, values: Floats) -> bool:
    if not axis or not axis.words:
        return False
    places = np.intersect1d(axis.starts, values.argmax()) if isinstance(axis, Category) else axis.starts
    return bool((axis.read(places) == values[:, None]).all(axis=0).any())


def _narrowed(axis: Axis, conditions: Sequence[Condition]) -> Axis | None:
    """What `when` says overrides a range. None if no value is left."""
    lists = [each.values[0] for each in conditions if each.values is not None]
    if axis.words or lists:
        points = axis.starts if axis.words else np.setdiff1d(reduce(np.intersect1d, lists), EMPTY_NUMBER)
        kept = points[np.all([each.allows_on(axis, points) for each in conditions], axis=0)]
        return axis.only(kept) if len(kept) else None
    low, high = max(each.low for each in conditions), min(each.high for each in conditions)
    if low > high:
        return None
    start = low if low > -inf else axis.low if axis.low <= high else -FAR
    end = high if high < inf else axis.high if axis.high >= low else FAR
    return replace(axis.between(start, end), limits="spec" if -inf < low and high < inf else axis.limits)
