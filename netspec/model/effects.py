"""What each input adds straight to an output's sum, as weighted sums of the network's parameters.

The bias can take up any constant, so an effect is measured from its mean over the rows. For the same reason, a class's
is measured from the mean of the classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.data.encoding import Field
from netspec.data.scaling import moments
from netspec.model.model import Model
from netspec.sparse import Matrix
from netspec.spec.columns import EMPTY_NUMBER

_POINTS = 60


@dataclass(frozen=True, eq=False)
class Term:
    input: str
    node: str
    shape: str
    """"curve", "bands", "line" or "words"."""
    x: Floats
    words: tuple[str, ...]
    params: Ints
    rows: Floats
    """[x, parameter]: the effect at each `x` is this times the `params`."""
    empty: Floats | None
    """The same for an empty cell."""
    spread: float
    contrasts: dict[str, Floats]
    """By source, the same for plain weights that mean something only as differences."""
    note: str
    """What those are measured from."""


def terms(model: Model, data: Dataset) -> Iterator[Term]:
    """For each input, or member of a group of numbers, and each output whose sum has trained edges from it."""
    encoding, edges = model.fitted_encoding, _Edges(model)
    raw = encoding.filled(data.matrix)
    for target in encoding.targets:
        nodes = [encoding.scored[row] for row in target.rows]
        if model.graph.plan.is_sum()[model.graph.sum_of[nodes]].all():
            for field in encoding.fields:
                for features in [field.features] if field.words else [(each,) for each in field.features]:
                    yield from edges.terms(field, list(features), nodes, raw, data.weight)


class _Edges:
    def __init__(self, model: Model) -> None:
        self.model, self.graph, lowered = model, model.graph, model.graph.lowered
        self.curves = {(curve.source, curve.target): curve for curve in lowered.curves}
        self.empties = {(empty.source, empty.target): empty.numbers.params[0] for empty in lowered.empties}
        self.moves = model.graph.parameters.moves()

    def weight(self, feature: int, node: int) -> int:
        return int(self.graph.find_weights(np.array(feature), np.array(node)))

    def columns(self, features: list[int], node: int, raw: Floats) -> dict[int, Floats]:
        """For each parameter, what it is multiplied by where the features are `raw`, [feature, point]."""
        found, scaling = {}, self.model.fitted_encoding.inputs
        for feature, x in zip(features, raw, strict=True):
            ends, is_empty = (self.graph.names[feature], self.graph.names[node]), x == EMPTY_NUMBER
            if curve := self.curves.get(ends):
                for param in curve.numbers.params.tolist():
                    unit = 1.0 * (np.arange(self.graph.plan.size) == param)
                    found[param] = np.where(is_empty, 0, curve.at(unit, x))
            elif (param := self.weight(feature, node)) >= 0:
                filled = np.where(is_empty, self.graph.lowered.fills.get(ends, 0.0), x)
                found[param] = (filled - scaling.center[feature]) / scaling.spread[feature]
            if ends in self.empties:
                found[int(self.empties[ends])] = 1.0 * is_empty
        return found

    def terms(
        self, field: Field, features: list[int], nodes: list[int], raw: Matrix, weight: Floats
    ) -> Iterator[Term]:
        """Into one output, or into each member of a softmax."""
        names, values, seen = self.graph.names, self.model.values, raw[features]
        name = field.name if field.words else names[features[0]]
        curves = [self.curves[name, names[node]] for node in nodes if (name, names[node]) in self.curves]
        has_empty = any((name, names[node]) in self.empties for node in nodes)
        if field.words:
            x, points = np.arange(len(field.words), dtype=float), field.encode()
        else:
            x = _grid(seen[0], [curve.knots for curve in curves if curve.knots is not None])
            points = np.append(x, [EMPTY_NUMBER] * has_empty)[None]
        own: list[int] = []
        owners, basis, effects = [], [], np.zeros((len(nodes), len(weight)))
        for at, node in enumerate(nodes):
            at_points = self.columns(features, node, points)
            for param, column in self.columns(features, node, seen).items():
                own.append(param)
                owners.append(at)
                basis.append(at_points[param] - np.average(column, weights=weight))
                effects[at] += values[param] * column
        params = np.array(own, int)
        trained = np.unique(np.array(owners, int)[self.moves[params]])
        is_among_classes = 1 < len(nodes) == len(trained)
        shares = np.eye(len(nodes)) - is_among_classes / len(nodes)
        spreads = moments(shares @ effects, weight)[1]
        plain = np.array([[self.weight(feature, node) for node in nodes] for feature in features])
        for at in trained.tolist():
            rows, is_free = (
                np.transpose(basis) * shares[at, owners],
                (plain[:, at] >= 0) & self.moves[plain[:, at]],
            )
            contrasts, notes = {}, ["against the average class"] * is_among_classes
            if len(features) > 1 and is_free.all():
                contrasts = {names[feature]: row for feature, row in zip(features, rows, strict=True)}
                notes.insert(0, "against the average row")
            elif is_among_classes:
                for feature, among in zip(np.array(features)[is_free], plain[is_free], strict=True):
                    contrasts[names[feature]] = np.isin(params, among) * shares[at, owners]
            shape = "words" if field.words else curves[0].kind if curves else "line"
            yield Term(
                name,
                names[nodes[at]],
                shape,
                x,
                field.words,
                params,
                rows[: len(x)],
                rows[-1] if has_empty else None,
                float(spreads[at]),
                contrasts,
                "; ".join(notes),
            )


def _grid(seen: Floats, knots: list[Floats]) -> Floats:
    """Over the rows' range, with every corner; of only two values, those."""
    seen = seen[seen != EMPTY_NUMBER]
    if not len(seen) or np.isin(seen, ends := (seen.min(), seen.max())).all():
        return np.unique(seen)
    x = np.unique(np.concatenate([np.linspace(*ends, _POINTS), *knots]))
    return np.asarray(x[(x >= ends[0]) & (x <= ends[1])])
