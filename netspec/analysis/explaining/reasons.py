"""The main reasons for the answer of every row of a table."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.analysis.domain import known_rows
from netspec.analysis.explaining.background import usual_baseline
from netspec.analysis.explaining.separation import parts_of
from netspec.analysis.explaining.shapley import Design, design, players_of, with_answers
from netspec.analysis.lineage import Subject, network_of
from netspec.analysis.outcomes import outcome_of
from netspec.analysis.space import Space, written
from netspec.arrays import Bools, Floats, Ints
from netspec.engine import one_blas_thread
from netspec.errors import NetspecError, Problem, quoted
from netspec.model.model import Model
from netspec.model.rows import Rows
from netspec.network.predictor import Batch, Columns, batches, columns_of, joined
from netspec.sparse import Matrix

_WORK, _MOST_STEPS, _LEAST_ORDERS = 1_300_000, 2600, 48  # for one row; work is in edges
_MOST_INPUTS, _MOST_CELLS = 300, 30_000_000
_TILE_CELLS, _TERM_CELLS = 1 << 20, 1 << 21


class _Mixtures(NamedTuple):
    """Rows in which some players have the case's values, and the others those of a baseline row."""

    taken: Floats
    """[player, mixture]: 1 for the case's value."""
    rest: Floats
    """[width, mixture]: the sum of the other players' terms."""
    weights: Floats
    """[mixture, player]: from the answers for the mixtures to Shapley values."""


class Reasons:
    """Shapley values for many rows. They all take the same steps, so a row's values depend on no other row."""

    def __init__(self, model: Model, top: int, output: str | None = None, baseline: Rows = None) -> None:
        model.require_weights()
        graph, self.model, self.outcome = model.graph, model, outcome_of(model, output)
        if not set(self.outcome.nodes) <= set(model.encoding.scored):
            raise NetspecError(
                Problem(f"{quoted(output)} is not an output", "name an output, or a class of one")
            )
        if top < 1:
            raise NetspecError(Problem(f"cannot give {top} reasons", "ask for 1 or more"))
        self.nodes = [graph.index[output]] if output in graph.index else self.outcome.nodes
        seen, used = known_rows(model, baseline), graph.upstream(self.nodes)
        self.space = Space.of(model, seen.raw if seen else None)
        self.players = {name: at for name, at in players_of(self.space).items() if used[at].any()}
        self.top, players = min(top, len(self.players)), list(self.players.values())
        if not players:
            raise NetspecError(Problem(f"no input leads to {quoted(self.outcome.name)}", "connect one"))
        self.parts = parts = parts_of(model, self.nodes, players)
        budget = max(min(_WORK // parts.cost, _MOST_STEPS), _LEAST_ORDERS * len(players))
        if len(players) > _MOST_INPUTS or budget * parts.width > _MOST_CELLS:
            message = f"this network of {len(players):,} inputs is too large to give reasons for every row"
            hint = f"the limit is {_MOST_INPUTS} inputs, or fewer into a very wide layer; use netspec explain"
            raise NetspecError(Problem(message, hint))

        start, words = usual_baseline(self.space, seen, is_given=baseline is not None)
        start = with_answers(model, self.nodes, start)
        self.baseline_is = words.format(f"{len(start.weight):,}")
        self.baseline = start.mean(model.run(start.raw, np.array(self.nodes)))
        self.orders: int | None = None
        if parts.is_additive:
            self._mixtures = _one_at_a_time(start.mean(parts.terms(start.raw)))
        else:
            differs = np.ones((len(players), len(start.weight)), bool)
            plan = design(model, self.nodes, start, players, differs, budget)
            self._mixtures, self.orders = _mixtures_of(plan, parts.terms(plan.baseline.raw)), plan.orders
        self._units = model.fitted_encoding.output_scales(self.nodes)[1]
        self._rows = 0

    def sentences(self) -> Iterator[str]:
        subject = self.model.graph.names[self.nodes[0]]
        subject = subject if len(self.nodes) == 1 else f"the chance of the chosen {self.outcome.name}"
        subject += f" (higher means {self.outcome.labels[1]})" if self.outcome.cutoff is not None else ""
        yield f"Each row's effects add up to {subject} less the baseline, {self.baseline_is}."
        if self.orders:
            yield f"They are estimated from {self.orders:,} orders of the inputs; their sum is exact."

    def effects(self, raw: Matrix, which: Ints) -> Floats:
        """[row, player], for each row's place among the `nodes`."""
        parts, (taken, rest, weights) = self.parts, self._mixtures
        self._rows += len(which)
        executor = parts.executor(self._rows * len(weights))
        found = np.empty((len(which), len(self.players)))
        with np.errstate(all="ignore"), one_blas_thread():
            for chunk in _slices(len(which), _TERM_CELLS // (parts.width * len(self.players))):
                terms = np.ascontiguousarray(parts.terms(raw[:, chunk]).transpose(0, 2, 1))
                for tile in _slices(terms.shape[1], _TILE_CELLS // rest.size):
                    sums = (terms[:, tile].reshape(-1, len(taken)) @ taken).reshape(
                        parts.width, -1, len(weights)
                    )
                    sums += rest[:, None]
                    answers = parts.finish(sums, executor)
                    found[chunk][tile] = answers[which[chunk][tile], np.arange(sums.shape[1])] @ weights
        return np.asarray(found * self._units[which, None])

    def columns(self, batch: Batch) -> Columns:
        """They are blank for a row that has no answer, or none on the way from the baseline."""
        values = batch.values[np.searchsorted(self.model.encoding.scored, self.nodes)]
        which = values.argmax(axis=0)
        effects = self.effects(batch.raw, which)
        is_blank = ~(np.isfinite(effects).all(axis=1) & np.isfinite(values).all(axis=0))
        effects[is_blank] = np.nan
        order = np.argsort(-abs(effects), axis=1, kind="stable")
        effects, names = np.take_along_axis(effects, order, axis=1), np.array([*self.players, None], object)
        order[is_blank] = -1
        columns: Columns = {"baseline": np.where(is_blank, np.nan, self.baseline[which])}
        for at, player in enumerate(order.T[: self.top]):
            columns[f"reason_{at + 1}"] = names[player]
            columns[f"reason_{at + 1}_value"] = self._shown(batch.raw, player)
            columns[f"reason_{at + 1}_effect"] = effects[:, at]
        return columns | {"other_effects": np.where(is_blank, np.nan, effects[:, self.top :].sum(axis=1))}

    def _shown(self, raw: Matrix, player: Ints) -> NDArray[Any]:
        """[row]: the value of each row's player, as text. A mask has no one value."""
        found = np.full(len(player), None, object)
        for at, inputs in enumerate(self.players.values()):
            axis, rows = self.space.axes[self.space.axis_of[inputs[0]]], np.flatnonzero(player == at)
            if len(rows) and axis.features == inputs:
                cells = raw[:, rows]
                points, kind = np.unique(axis.locate(cells), return_inverse=True)
                texts = np.array([written(axis.value(x)) for x in points.tolist()], object)
                is_empty = np.isnan(cells[self.model.encoding.first_features[inputs[0]]])
                found[rows] = np.where(is_empty, "(empty)", texts[kind])
        return found


def _slices(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + max(step, 1)) for start in range(0, count, max(step, 1)))


def _one_at_a_time(means: Floats) -> _Mixtures:
    """Where terms simply add, every order is alike, and the mean terms, [width, player], stand for the baseline."""
    taken = np.eye(means.shape[1], means.shape[1] + 1)
    return _Mixtures(taken, means @ (1 - taken), np.r_[np.eye(len(taken)), -np.ones((1, len(taken)))])


def _mixtures_of(plan: Design, terms: Floats) -> _Mixtures:
    """The two ends of each step, less repeats. `terms` are those of the design's rows."""
    steps, players = plan.steps, terms.shape[1]
    before: Bools = steps.taken(slice(None))
    taken = np.c_[before, before | (np.arange(players)[:, None] == steps.player)]
    row = np.where(taken.all(axis=0), 0, np.tile(steps.row, 2))
    _, first, mixture = np.unique(np.c_[row, taken.T], axis=0, return_index=True, return_inverse=True)
    weights = np.zeros((len(first), players))
    np.add.at(weights, (mixture.ravel(), np.tile(steps.player, 2)), np.r_[-plan.weight, plan.weight])
    taken, row = taken[:, first], row[first]
    rest = sum(np.where(taken[at], 0.0, terms[:, at, row]) for at in range(players))
    return _Mixtures(taken.astype(float), np.asarray(rest), weights)


def reasons(
    net: Subject,
    rows: Rows,
    top: int = 3,
    *,
    output: str | None = None,
    baseline: Rows = None,
    keep: Sequence[str] = (),
    flag_range: bool = False,
    keep_going: bool = False,
) -> Columns:
    """Predict rows, and give the inputs that move each row's answer most.

    Parameters
    ----------
    net
        A network, or a fit.
    rows
        A path, a DataFrame, a dict of columns or a list of dicts.
    top
        How many reasons each row gets.
    output
        An output (default: the first), or a class such as "rating[good]". Of a softmax, each row's chosen class.
    baseline
        The rows to compare with. Default: as for `explain`, the training rows.
    keep
        As for `Network.predict`.
    flag_range
        As for `Network.predict`.
    keep_going
        As for `Network.predict`.

    Returns
    -------
    dict
        What `Network.predict` gives; `baseline`; `reason_1`, `reason_1_value`, `reason_1_effect` and so on, largest
        first; and `other_effects`. The effects are Shapley values. With the baseline, they add up to the answer.

    Examples
    --------
    >>> from netspec.analysis.explaining.reasons import reasons
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> case = dict(buying="low", maint="low", persons=4, lug_boot="big", safety="low")
    >>> reasons(net, [case], 2)["reason_1"].tolist()
    ['safety']
    """
    net = network_of(net)
    found = Reasons(net, top, output, baseline)
    return joined(
        columns_of(net, batch, keep=keep, flag_range=flag_range, notes=found.columns(batch))
        for batch in batches(net, rows, keep_going=keep_going)
    )
