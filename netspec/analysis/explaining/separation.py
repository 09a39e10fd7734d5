"""A network as a sum of one term for each player, followed by the part in which players meet.

Curves, ramps and the weights of words depend on one input each. They are run once for each row, however many
mixtures of that row with others are tried. In an additive model, all that is left to run is the output's activation.
"""

import numpy as np
from scipy.sparse import csr_array

from netspec.arrays import Bools, Floats, Ints
from netspec.engine import Executor, Scored, choose_engine, pass_work
from netspec.graph.plan import Plan
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS
from netspec.sparse import Matrix, PartlySparse

_NONE, _SEVERAL = -1, -2
_FORWARD = 0.4  # of a forward and backward pass


class Parts:
    """The `nodes` of a model are `finish(terms(raw).sum(axis=1))`. Here the terms are just the inputs."""

    is_additive = False

    def __init__(self, model: Model, nodes: list[int], players: list[list[int]]) -> None:
        self.model, self.players, self.plan = model, len(players), model.graph.plan
        self._nodes, self.width = np.array(nodes), self.plan.inputs
        self._outer = np.concatenate(players)
        row = self._outer * self.players + np.repeat(np.arange(self.players), list(map(len, players)))
        self._sum = csr_array(
            (np.ones(len(row)), (row, np.arange(len(row)))), shape=(self.width * self.players, len(row))
        )

    @property
    def cost(self) -> int:
        """Of one mixture of two rows, in edges."""
        return pass_work(self.plan) + self.width * self.players

    def terms(self, raw: Matrix) -> Floats:
        """[width, player, row], from unscaled inputs."""
        inputs, executor = self.model.fitted_encoding.prepare(raw), self.model.executor(raw.shape[1])
        if isinstance(inputs, PartlySparse) and not self.model.held:
            is_word = np.isin(self._outer, np.flatnonzero(inputs.is_sparse))
            sums = (self._sum[:, is_word] @ inputs.sparse[inputs.place[self._outer[is_word]]]).toarray()
            sums += self._sum[:, ~is_word] @ executor.run(inputs, self._outer[~is_word])
        else:
            sums = self._sum @ executor.run(inputs, self._outer)
        return np.asarray(sums).reshape(self.width, self.players, -1)

    def executor(self, mixtures: int) -> Executor:
        return self.model.executor(mixtures)

    def finish(self, sums: Floats, executor: Executor) -> Floats:
        """[node, ...] as the engine holds them, from [width, ...]."""
        values = executor.run(sums.reshape(self.width, -1), self._nodes)
        return values.reshape(len(self._nodes), *sums.shape[1:])


class _Separated(Parts):
    def __init__(self, model: Model, nodes: list[int], players: list[list[int]]) -> None:
        self.model, self.players, plan = model, len(players), model.graph.plan
        player = _player_of(plan, players, nodes)
        inner = np.flatnonzero((player == _SEVERAL) & model.graph.upstream(nodes))
        edges = np.flatnonzero(np.isin(plan.target, inner))
        source, target = plan.source[edges], plan.target[edges]

        # The inner part's inputs: what each sum takes from outside, and each outer node that is read as it is.
        is_term = (player[source] != _SEVERAL) & plan.is_sum()[target]
        sums, masks = np.unique(target[is_term]), plan.mask[inner]
        read = np.setdiff1d(np.r_[source[~is_term], masks[masks >= 0]], inner)
        self.width = len(sums) + len(read)
        place = np.full(plan.nodes + 1, -1)  # the last is for "no mask"
        place[np.r_[read, inner]] = len(sums) + np.arange(len(read) + len(inner))

        self._outer, column = np.unique(np.r_[source[is_term], read], return_inverse=True)
        into = np.r_[sums.searchsorted(target[is_term]), place[read]]
        # What depends on no player goes with the first, where it cancels in every step.
        row = into * self.players + np.maximum(player[self._outer[column]], 0)
        weights = np.r_[model.values[edges[is_term]], np.ones(len(read))]
        self._sum = csr_array((weights, (row, column)), shape=(self.width * self.players, len(self._outer)))

        sources = np.r_[np.arange(len(sums)), place[source[~is_term]]]
        targets = place[np.r_[sums, target[~is_term]]]
        order = np.lexsort((sources, targets))
        ends = [(block, self.width + inner.searchsorted([block.first, block.last])) for block in plan.blocks]
        blocks = tuple(block._replace(first=int(a), last=int(b)) for block, (a, b) in ends if a < b)
        mask = np.r_[np.full(self.width, -1), place[masks]]
        self.plan = Plan(self.width, blocks, sources[order], targets[order], mask)
        self._values = np.zeros(self.plan.size)
        self._values[: self.plan.edges] = np.r_[np.ones(len(sums)), model.values[edges[~is_term]]][order]
        for segment in ("bias", *self.plan.op_parameters):
            self._values[self.plan.index(segment, place[inner])] = model.values[plan.index(segment, inner)]
        self._nodes = place[nodes]
        self.is_additive = all((block.combiner, block.activation) == ("sum", "linear") for block in blocks)
        self._executors: dict[str, Executor] = {}

    def executor(self, mixtures: int) -> Executor:
        name = self.model.engine_name(self.model.spec.train.engine, Scored())
        name = name or choose_engine(self.plan, Scored(), mixtures, _FORWARD)
        if name not in self._executors:
            self._executors[name] = Executor(self.plan, Scored(), name, float)
            self._executors[name].weights[:] = self._values
        return self._executors[name]


def parts_of(model: Model, nodes: list[int], players: list[list[int]]) -> Parts:
    """Loops and clamped nodes stay whole. So does a jump, which a sum in another order might round across."""
    if not (model.graph.plan.loops or model.held):
        parts = _Separated(model, nodes, players)
        if not any(ACTIVATIONS[block.activation].jumps for block in parts.plan.blocks):
            return parts
    return Parts(model, nodes, players)


def _player_of(plan: Plan, players: list[list[int]], nodes: list[int]) -> Ints:
    """[node]: the one player that it depends on, or none, or several. The `nodes` and any softmax count as several."""
    found = np.full(plan.nodes, _NONE)
    for at, inputs in enumerate(players):
        found[inputs] = at
    is_inner: Bools = np.isin(np.arange(plan.nodes), nodes)
    for block in plan.blocks:
        edges, members = plan.edges_of(block), slice(block.first, block.last)
        arriving, target = found[plan.source[edges]], plan.target[edges]
        np.maximum.at(found, target, arriving)
        is_inner[target[(arriving != _NONE) & (arriving != found[target]) | (arriving == _SEVERAL)]] = True
        found[members] = np.where(is_inner[members] | block.is_softmax, _SEVERAL, found[members])
    return found
