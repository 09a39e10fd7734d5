"""Shapley values: what each input adds when a baseline is turned into the case one input at a time, over all orders."""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from netspec.analysis.domain import Sample
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.explaining.background import representative
from netspec.analysis.space import Space
from netspec.arrays import Bools, Floats, Ints
from netspec.errors import NetspecError, Problem
from netspec.model.model import Model

_CELLS, _MOST_STEPS, _MOST_ROUNDS, _LEAST_ROWS = 30_000_000, 300_000, 256, 4
_MOST_HELD = 24


class Shares(NamedTuple):
    players: Floats
    nodes: Floats
    """[node]: the part of the change that passes through each."""
    edges: Floats
    baseline: Sample
    """The rows that the case is compared with."""
    orders: int | None
    """How many orders were drawn, or None if all were taken."""


class Steps(NamedTuple):
    """In each step one player of a baseline row takes the case's value, after those that are `taken`."""

    row: Ints
    player: Ints
    weight: Floats
    """Among the steps of that row and player."""
    taken: Callable[[slice], Bools]


class Design(NamedTuple):
    """The steps from which Shapley values are worked out, for one case or for many."""

    baseline: Sample
    """The rows that the steps start from, which stand for the whole baseline."""
    steps: Steps
    orders: int | None

    @property
    def weight(self) -> Floats:
        """[step]: a player's value is the weighted sum of the changes in its steps."""
        rows = self.baseline.weight
        return np.asarray(self.steps.weight * rows[self.steps.row] / rows.sum())


def players_of(space: Space) -> dict[str, list[int]]:
    """A mask changes as a whole, since half of one set of options and half of another may be no option at all."""
    graph, players = space.model.graph, dict[str, list[int]]()
    masks = set(graph.plan.mask.tolist())
    for axis in (space.axes[at] for at in space.declared_order):
        name = graph.entry(axis.features[0]).name if axis.features[0] in masks else axis.name
        players.setdefault(name, []).extend(axis.features)
    return players


def design(
    model: Model, nodes: list[int], baseline: Sample, players: list[list[int]], differs: Bools, budget: int
) -> Design:
    """About `budget` steps to explain `nodes`. `differs` is [player, row]: whether that step can change anything."""
    count, rows = differs.shape
    every = count << max(count - 1, 0) if count < 20 else budget + 1
    if count <= 1 or every * rows <= budget:
        return Design(baseline, _every_order(differs), None)
    pairs = max(int(budget / differs.sum(axis=0).mean()) // 2, _LEAST_ROWS)
    kept, weight = representative(model, nodes, baseline, players, pairs)
    rounds = min(pairs // len(kept), _MOST_ROUNDS)
    steps = _drawn_orders(differs[:, kept], rounds)
    return Design(Sample(baseline.raw[:, kept], weight), steps, 2 * rounds * len(kept))


def with_answers(model: Model, nodes: list[int], baseline: Sample) -> Sample:
    """The rows of a baseline for which the nodes are finite."""
    return _without(
        baseline, np.flatnonzero(~np.isfinite(model.run(baseline.raw, np.array(nodes))).all(axis=0))
    )


def _without(baseline: Sample, broken: Ints) -> Sample:
    if len(broken) == len(baseline.weight):
        message = "the network has no finite answer on the way from the baseline to this case"
        raise NetspecError(
            Problem(message, "choose another with --baseline IN=VALUE, or give the inputs a range")
        )
    return Sample(*(np.delete(part, broken, axis=-1) for part in baseline))


def shares(probe: Probe, node: int, case: Floats, baseline: Sample, players: list[list[int]]) -> Shares:
    """`case` is [input]. A player is some inputs that change as one."""
    baseline = with_answers(probe.model, [node], baseline)
    used, rows = probe.model.graph.upstream([node]), len(baseline.weight)
    differs = np.reshape(
        [(baseline.raw[f] != case[f, None]).any(axis=0) & used[f].any() for f in players], (-1, rows)
    )
    active = np.flatnonzero(differs.any(axis=1))
    count, budget = len(active), min(_CELLS // probe.cost, _MOST_STEPS)
    plan = design(probe.model, [node], baseline, [players[at] for at in active], differs[active], budget)
    starts, steps, weight = plan.baseline, plan.steps, plan.weight

    player_of = np.full(len(case), count)
    for at, player in enumerate(active):
        player_of[players[player]] = at
    moves, nodes, edges = np.zeros(len(steps.row)), np.zeros(probe.plan.nodes), np.zeros(probe.plan.edges)
    for chunk in probe.chunks(len(moves)):
        taken = np.pad(steps.taken(chunk), ((0, 1), (0, 0)), constant_values=True)[player_of]
        before = np.where(taken, case[:, None], starts.raw[:, steps.row[chunk]])
        after = np.where(player_of[:, None] == steps.player[chunk], case[:, None], before)
        states = probe.run(before), probe.run(after)
        with np.errstate(invalid="ignore"):
            moves[chunk] = (states[1].y[node] - states[0].y[node]) * probe.units[node]
            if probe.plan.loops:
                continue
            by_node, by_edge = probe.flows(*states, node)
            nodes += by_node @ weight[chunk]
            edges += by_edge @ weight[chunk]
    if len(broken := np.unique(steps.row[~np.isfinite(moves)])):
        return shares(
            probe, node, case, _without(starts._replace(weight=abs(starts.weight)), broken), players
        )
    found = np.zeros(len(players))
    found[active] = np.bincount(steps.player, moves * weight, count)
    if probe.plan.loops:
        # Going back through every step is costly, so it is done from a few rows straight to the case.
        few = baseline.at_most(min(max(_CELLS // 100 // probe.cost, 16), 500))
        ends = probe.run(few.raw), probe.run(np.repeat(case[:, None], len(few.weight), axis=1))
        passing, edges[:] = map(few.mean, probe.flows(*ends, node))
        nodes[:] = _lost_if_held(probe, node, case, baseline, np.argsort(-abs(passing), kind="stable"))
    return Shares(found, nodes, edges, baseline, plan.orders)


def _lost_if_held(probe: Probe, node: int, case: Floats, baseline: Sample, order: Ints) -> Floats:
    """[node]: what the answer loses when one is held at its mean over the baseline, for the first few in `order`.

    A part passes through a node on a loop many times. In a linear network this counts it once. The rest are NaN.
    """
    graph, baseline = probe.model.graph, baseline.at_most(max(_CELLS // probe.cost, 32))
    is_hidden = graph.upstream([node]) & ~graph.is_generated & (np.arange(len(order)) >= probe.plan.inputs)
    usual, own = baseline.mean(probe.run(baseline.raw).y), probe.run(case[:, None]).y[node, 0]
    lost = np.full(probe.plan.nodes, np.nan)
    for held in order[is_hidden[order] & (order != node)][:_MOST_HELD].tolist():
        lost[held] = own - probe.run(case[:, None], {held: usual[held]}).y[node, 0]
    return np.asarray(lost * probe.units[node])


def _every_order(differs: Bools) -> Steps:
    """Orders that have the same players before a step make the same step, so each set is taken once."""
    count = len(differs)
    sets = (np.arange(1 << count) >> np.arange(count)[:, None] & 1).astype(bool)
    player, among, row = np.nonzero(~sets[:, :, None] & differs[:, None, :])
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    return Steps(row, player, weights[sets.sum(axis=0)[among]], lambda chunk: sets[:, among[chunk]])


def _drawn_orders(differs: Bools, rounds: int) -> Steps:
    """Each order is also taken backwards, which makes interactions between two inputs come out exactly."""
    count, rows = differs.shape
    turn = np.random.default_rng(0).random((count, rounds * rows))
    turn = np.c_[turn, -turn]
    player, order = np.nonzero(np.tile(differs, 2 * rounds))
    weight = np.full(len(order), 1 / (2 * rounds))
    return Steps(
        order % rows, player, weight, lambda chunk: turn[:, order[chunk]] < turn[player[chunk], order[chunk]]
    )
