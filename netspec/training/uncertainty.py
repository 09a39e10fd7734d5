"""Intervals on a trained network's weights, curves and predictions."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.data.dataset import Dataset
from netspec.engine import Jacobian
from netspec.errors import NetspecError, Problem
from netspec.model import rows as spec_rows
from netspec.model.effects import Term, terms
from netspec.model.model import Model
from netspec.model.rows import Rows
from netspec.optim.residuals import expected
from netspec.sparse import Matrix
from netspec.training.laplace import MOST_FREE, Laplace


class Interval(NamedTuple):
    """Numbers, or arrays of one shape. Where there is no interval, it is NaN, and the `note` may say why."""

    value: Any
    low: Any
    high: Any
    stderr: Any
    note: str = ""


class Effect(NamedTuple):
    """What an input adds straight to an output's sum, less the mean of that over the training rows."""

    input: str
    node: str
    x: Floats
    """Values of the input; for words, their positions."""
    words: tuple[str, ...]
    shape: str
    """"curve", "bands", "line" or "words"."""
    band: Interval
    """At each `x`."""
    empty: Interval | None
    """For an empty cell, if that is a value of its own."""
    spread: float
    """The effect's standard deviation over the training rows."""


class Uncertainty:
    """Confidence intervals for a trained network. Get one from `Network.uncertainty`.

    Attributes
    ----------
    model : Network
        The trained network.
    level : float
        Of every interval, such as 0.95.
    weights : dict of Interval
        By `(source, target)`, for each trained plain weight into an output. A word's is measured from the mean over
        the training rows, and a class's from the mean of the classes; the `note` says so.
    biases : dict of Interval
        By output node.
    parameters : dict of Interval
        The spec's [parameters], by name.
    effects : list of Effect
        With a band for each curve, and for each other input that leads straight to an output; the largest first.
    hidden : str or None
        How learned hidden nodes are treated: "linearised"; "later", if they were trained after the effects; or
        "held" as they are. None if there are none.
    is_robust : bool
        Whether the noise is measured from the residuals (the sandwich estimator), and not implied by the loss.
    notes : list of str
        Sentences on how far the intervals can be trusted, to show beside them.

    Examples
    --------
    >>> nodes = {"y": {"from": "x", "activation": "linear"}}
    >>> rows = {"x": [0, 1, 2, 3, 4], "y": [0.1, 0.9, 2.2, 2.8, 4.1]}
    >>> net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y"}).train(rows).network
    >>> slope = net.uncertainty(rows).weights["x", "y"]
    >>> slope.low < 1 < slope.high
    True
    """

    def __init__(self, model: Model, train: Dataset, level: float, robust: bool | None) -> None:
        from scipy.special import stdtrit

        if not 0 < level < 1:
            raise NetspecError(
                Problem(f"the level must lie between 0 and 1, but is {level:g}", "such as 0.95")
            )
        self.model, self._laplace, self.level = model, Laplace(model, train, robust), level
        self.hidden, self.is_robust = self._laplace.hidden, self._laplace.is_robust
        self.notes = self._laplace.notes
        self._critical_value = float(stdtrit(min(self._laplace.covariance.freedom, 1e9), (1 + level) / 2))
        self._moves = np.isin(np.arange(model.graph.plan.size), self._laplace.params)

    def __repr__(self) -> str:
        return f"<Uncertainty: {100 * self.level:g}% intervals from {len(self._laplace.train):,} rows>"

    def _linear(self, rows: Floats, params: Ints, note: str = "") -> Interval:
        """Of weighted sums of parameters. `rows` are [sum, parameter]."""
        value, stderr = rows @ self.model.values[params], self._laplace.errors(rows, params).errors
        return Interval(
            value, value - self._critical_value * stderr, value + self._critical_value * stderr, stderr, note
        )

    def _numbers(self, params: Ints) -> Iterator[Interval]:
        """As they stand in the spec, and within their bounds."""
        found, bounds = self._linear(np.eye(len(params)), params), self.model.graph.parameters
        low, high = np.clip([found.low, found.high], bounds.lower[params], bounds.upper[params])
        return _each(found._replace(low=low, high=high))

    def _named(self, params: dict[str, Any]) -> dict[str, Interval]:
        trained = {name: param for name, param in params.items() if self._moves[param]}
        return dict(zip(trained, self._numbers(np.array(list(trained.values()), int)), strict=True))

    @cached_property
    def _terms(self) -> list[Term]:
        return list(terms(self.model, self._laplace.train))

    @cached_property
    def weights(self) -> dict[tuple[str, str], Interval]:
        graph, plan, is_hidden = self.model.graph, self.model.graph.plan, self._laplace.is_hidden
        edges = graph.weight_edges[(self._moves & ~is_hidden)[graph.weight_edges]]
        is_learned = np.isin(graph.owner, graph.owner[plan.owner[is_hidden]])
        edges = edges[~is_learned[plan.source[edges]]]
        sources, targets = (graph.owner[end[edges]].tolist() for end in (plan.source, plan.target))
        found = {
            (graph.names[source], graph.names[target]): number
            for source, target, number in zip(sources, targets, self._numbers(edges), strict=True)
        }
        for term in self._terms:
            if term.contrasts:
                numbers = _each(self._linear(np.array(list(term.contrasts.values())), term.params, term.note))
                found.update(zip(((source, term.node) for source in term.contrasts), numbers, strict=True))
        return found

    @cached_property
    def biases(self) -> dict[str, Interval]:
        graph = self.model.graph
        nodes = self.model.encoding.scored
        return self._named(
            {graph.names[node]: graph.plan.index("bias", graph.sum_of[node]) for node in nodes}
        )

    @cached_property
    def parameters(self) -> dict[str, Interval]:
        return self._named(
            {name: each.params[0] for name, each in self.model.graph.lowered.parameters.items()}
        )

    @cached_property
    def effects(self) -> list[Effect]:
        found = []
        for term in self._terms:
            band = self._linear(term.rows, term.params)
            empty = None if term.empty is None else next(_each(self._linear(term.empty[None], term.params)))
            found.append(
                Effect(term.input, term.node, term.x, term.words, term.shape, band, empty, term.spread)
            )
        return sorted(found, key=lambda effect: -effect.spread)

    @property
    def has_predictions(self) -> bool:
        """Whether `predict` can give intervals."""
        return self._laplace.has_whole

    @cached_property
    def _whole(self) -> Laplace:
        self.require_predictions()
        return self._laplace.whole()

    def require_predictions(self) -> None:
        if not self.has_predictions:
            cause = "stopped short of a minimum, or have" if self.hidden == "held" else "have"
            message = f"there are no intervals on predictions: the hidden nodes {cause} too many numbers"
            hint = f"train without them, as new --additive does; or by lbfgs, with up to {MOST_FREE:,} numbers in all"
            raise NetspecError(Problem(message, hint))

    def predict(self, rows: Rows, *, observed: bool = False) -> dict[str, Interval]:
        """Predict, with an interval for each row's expected value, probability or expected count.

        Parameters
        ----------
        rows
            As for `Network.predict`.
        observed
            Give the wider interval for a single new target. It needs the squared loss, and assumes normal noise of
            one size.

        Returns
        -------
        dict
            Output name, or `NAME[class]`, to an Interval of arrays. NaN where a row is dropped.

        Examples
        --------
        >>> nodes = {"y": {"from": "x", "activation": "linear"}}
        >>> rows = {"x": [0, 1, 2, 3, 4], "y": [0.1, 0.9, 2.2, 2.8, 4.1]}
        >>> net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y"}).train(rows).network
        >>> net.uncertainty(rows).predict({"x": [2, 10]})["y"].low.shape
        (2,)
        """
        model = self.model
        return self.at(
            model.encoding.read(spec_rows.read(model.source, model.encoding, rows)), observed=observed
        )

    def at(self, raw: Matrix, *, observed: bool = False) -> dict[str, Interval]:
        """As `predict`, from encoded inputs, [input, row]."""
        model, laplace, encoding = self.model, self._whole, self.model.fitted_encoding
        if observed and set(laplace.scored.losses) != {"squared"}:
            message = "an interval for a single target needs the squared loss"
            raise NetspecError(Problem(message, "ask for that of the expected value"))
        inputs = encoding.prepare(raw)
        jacobian = Jacobian(model.graph.plan, laplace.scored, raw.shape[1], laplace.params, "numpy")
        jacobian.weights[:] = model.values
        sums, errors = np.empty((2, len(encoding.scored), raw.shape[1]))
        with np.errstate(all="ignore"):
            for tile in jacobian.tiles():
                sums[:, tile] = jacobian.forward(np.asarray(inputs[:, tile]))
                for output in range(len(sums)):
                    errors[output, tile] = laplace.errors(jacobian.derivatives(output).T).errors
            errors = np.hypot(errors, laplace.deviations[:, None]) if observed else errors
            sums[:, ~encoding.usable(raw)] = np.nan
            return {
                model.graph.names[node]: self._answer(k, sums[k], errors[k])
                for k, node in enumerate(encoding.scored)
            }

    def _answer(self, output: int, sums: Floats, errors: Floats) -> Interval:
        """The interval is symmetric in the log-odds of a probability, and in the logarithm of a count."""
        loss, scaling = self._laplace.scored.losses[output], self.model.fitted_encoding.outputs
        if loss == "cross_entropy after softmax":
            rest = np.maximum(-np.expm1(sums), 1e-12)
            sums, errors, loss = sums - np.log(rest), errors / rest, "cross_entropy after sigmoid"
        value, *ends = (
            expected(loss, sums + side * self._critical_value * errors if side else sums)
            for side in (0, -1, 1)
        )
        derivative = {"cross_entropy after sigmoid": value * (1 - value), "poisson after exp": value}.get(
            loss, 1.0
        )
        if loss in ("cross_entropy", "poisson"):
            ends = [end.clip(0, 1 if loss == "cross_entropy" else None) for end in ends]
        spread, center = scaling.spread[output], scaling.center[output]
        low, high = np.sort([end * spread + center for end in ends], axis=0)
        return Interval(
            value * spread + center,
            low,
            high,
            np.where(np.isnan(value), np.nan, errors * derivative * abs(spread)),
        )

    def as_json(self) -> dict[str, Any]:
        def effect(each: Effect) -> dict[str, Any]:
            parts = {"band": each.band._asdict(), "empty": each.empty and each.empty._asdict()}
            return each._asdict() | parts

        return {
            **{key: getattr(self, key) for key in ("level", "hidden", "is_robust", "notes")},
            "weights": [{"source": s, "target": t, **w._asdict()} for (s, t), w in self.weights.items()],
            "biases": {name: each._asdict() for name, each in self.biases.items()},
            "parameters": {name: each._asdict() for name, each in self.parameters.items()},
            "effects": list(map(effect, self.effects)),
        }


def _each(arrays: Interval) -> Iterator[Interval]:
    for value, low, high, stderr in np.array(arrays[:4]).T.tolist():
        yield Interval(value, low, high, stderr, "not identifiable" if np.isnan(stderr) else arrays.note)
