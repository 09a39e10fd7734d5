"""Shapley values: what each input adds when a baseline is turned into the case one input at a time, over all orders."""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from netspec.analysis.domain import Sample, thinned
from netspec.analysis.explaining.attribution import Probe
from netspec.arrays import Bools, Floats, Ints
from netspec.errors import NetspecError, Problem

_CELLS, _MOST_STEPS, _MOST_ROUNDS, _LEAST_ROWS = 30_000_000, 300_000, 256, 4


class Shares(NamedTuple):
    players: Floats
    nodes: Floats
    """[node]: the part of the change that passes through each."""
    baseline: Sample
    """The rows that were used."""
    orders: int | None
    """How many orders were drawn, or None if all were taken."""


class _Steps(NamedTuple):
    """In each step one player of a baseline row takes the case's value, after those that are `taken`."""

    row: Ints
    player: Ints
    weight: Floats
    """Among the steps of that row and player."""
    taken: Callable[[slice], Bools]


def shares(probe: Probe, node: int, case: Floats, baseline: Sample, players: list[list[int]]) -> Shares:
    """`case` is [input]. A player is some inputs that change as one."""
    used, rows = probe.model.graph.upstream([node]), len(baseline.weight)
    differs = np.reshape(
        [(baseline.raw[f] != case[f, None]).any(axis=0) & used[f].any() for f in players], (-1, rows)
    )
    active = np.flatnonzero(differs.any(axis=1))
    differs, count, budget = differs[active], len(active), min(_CELLS // probe.cost, _MOST_STEPS)
    if count <= 1 or (count < 20 and (count << (count - 1)) * rows <= budget):
        steps, orders = _every_order(differs), None
    else:
        pairs = max(int(budget / differs.sum(axis=0).mean()) // 2, _LEAST_ROWS)
        kept, weight = thinned(baseline.weight, pairs)
        baseline, rounds = Sample(baseline.raw[:, kept], weight), min(pairs // len(kept), _MOST_ROUNDS)
        steps, orders = _drawn_orders(differs[:, kept], rounds), 2 * rounds * len(kept)

    seat = np.full(len(case), count)
    for at, player in enumerate(active):
        seat[players[player]] = at
    moves, nodes = np.zeros(len(steps.row)), np.zeros(probe.plan.nodes)
    weight = steps.weight * baseline.weight[steps.row] / baseline.weight.sum()
    for chunk in probe.chunks(len(moves)):
        taken = np.pad(steps.taken(chunk), ((0, 1), (0, 0)), constant_values=True)[seat]
        before = np.where(taken, case[:, None], baseline.raw[:, steps.row[chunk]])
        after = np.where(seat[:, None] == steps.player[chunk], case[:, None], before)
        states = probe.run(before), probe.run(after)
        with np.errstate(invalid="ignore"):
            moves[chunk] = (states[1].y[node] - states[0].y[node]) * probe.units[node]
            nodes += probe.flows(*states, node)[0] @ weight[chunk]
    if len(broken := np.unique(steps.row[~np.isfinite(moves)])):
        if len(broken) == len(baseline.weight):
            message = "the network has no finite answer on the way from the baseline to this case"
            raise NetspecError(
                Problem(message, "choose another with --baseline IN=VALUE, or give the inputs a range")
            )
        return shares(
            probe, node, case, Sample(*(np.delete(part, broken, axis=-1) for part in baseline)), players
        )
    found = np.zeros(len(players))
    found[active] = np.bincount(steps.player, moves * weight, count)
    return Shares(found, nodes, baseline, orders)


def _every_order(differs: Bools) -> _Steps:
    """Orders that have the same players before a step make the same step, so each set is taken once."""
    count = len(differs)
    sets = (np.arange(1 << count) >> np.arange(count)[:, None] & 1).astype(bool)
    player, among, row = np.nonzero(~sets[:, :, None] & differs[:, None, :])
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    return _Steps(row, player, weights[sets.sum(axis=0)[among]], lambda chunk: sets[:, among[chunk]])


def _drawn_orders(differs: Bools, rounds: int) -> _Steps:
    """Each order is also taken backwards, which makes interactions between two inputs come out exactly."""
    count, rows = differs.shape
    turn = np.random.default_rng(0).random((count, rounds * rows))
    turn = np.c_[turn, -turn]
    player, order = np.nonzero(np.tile(differs, 2 * rounds))
    weight = np.full(len(order), 1 / (2 * rounds))
    return _Steps(
        order % rows, player, weight, lambda chunk: turn[:, order[chunk]] < turn[player[chunk], order[chunk]]
    )
