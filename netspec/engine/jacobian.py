"""The derivative of each output by chosen parameters, row by row, in float64."""

from collections.abc import Iterator

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine import buffers, passes
from netspec.engine.buffers import Scored
from netspec.engine.executor import Executor
from netspec.engine.selection import EngineName
from netspec.graph.plan import Plan
from netspec.ops.activations import ACTIVATIONS

_CELLS = 1 << 21  # of node values held at once
_STEP = 2.0**-17  # of a central difference: about the cube root of the rounding error


def is_linear(plan: Plan, scored: Scored, params: Ints) -> bool:
    """Whether these parameters all belong to final outputs, and every output is a plain sum with the squared loss."""
    is_final = np.zeros(plan.nodes, bool)
    is_final[list(scored.nodes)] = True
    is_final[plan.source] = is_final[plan.fed_back] = False
    return bool(is_final[plan.owner[params]].all()) and all(
        (plan.block_of(node).combiner, plan.block_of(node).activation, loss) == ("sum", "linear", "squared")
        for node, loss in zip(*scored, strict=True)
    )


class Jacobian:
    """An output is its node's value; or its log-odds or logarithm, if the loss enters at the sum.

    `forward` takes one of the `tiles` of rows, and `derivatives` is then of those rows. Both may overflow.
    """

    def __init__(self, plan: Plan, scored: Scored, rows: int, params: Ints, engine: EngineName) -> None:
        """Only a linear problem, which needs no backward pass, uses another `engine` than numpy."""
        self.plan, self.params, self.rows = plan, params, rows
        self.is_linear = is_linear(plan, scored, params)
        self._executor = Executor(plan, Scored(), engine, float, 1) if self.is_linear else None
        executor = self._executor or Executor(plan, scored, "numpy", float)
        self._net, self._w, self._g, self.weights = executor.net, executor.w, executor.g, executor.weights
        self._nodes = np.array(scored.nodes)
        self._at_sum = np.array([" after " in loss for loss in scored.losses])
        self._ops = [ACTIVATIONS[plan.block_of(node).activation] for node in scored.nodes]
        self._owner = plan.owner[params]
        self._biases = np.flatnonzero(params >= plan.edges)
        self._source = np.append(plan.source, 0)[np.minimum(params, plan.edges)]
        in_sum = plan.is_sum()[self._owner] & (params < plan.segments["bias"].stop)
        in_sum &= not plan.loops or plan.loops.tolerance > 0  # else every step adds its share
        self._others = np.flatnonzero(~in_sum).tolist()
        self._tile_rows = max(_CELLS // (plan.nodes + len(params)), 256)
        self._tile: buffers.Tile | None = None

    def tiles(self) -> Iterator[slice]:
        return (slice(start, start + self._tile_rows) for start in range(0, self.rows, self._tile_rows))

    def forward(self, inputs: Floats) -> Floats:
        """The outputs as [output, row], from the inputs as [input, row]."""
        if self._executor:
            values = self._executor.run(inputs, np.append(self._source, self._nodes))
            self._sources = values[: len(self.params)]
            self._sources[self._biases] = 1
            return values[len(self.params) :]
        if self._tile is None or self._tile.rows != inputs.shape[1]:
            columns = len(inputs) + 2 * len(self._nodes)
            self._tile = buffers.tile(self._net, inputs.shape[1], columns, float, backward=True)
        self._tile.y[: len(inputs)] = inputs
        return self._outputs(self._tile)

    def _outputs(self, tile: buffers.Tile) -> Floats:
        passes.settle(self._net, self._w, tile, True)
        return np.asarray(np.where(self._at_sum[:, None], tile.z[self._nodes], tile.y[self._nodes]))

    def derivatives(self, output: int) -> Floats:
        """[parameter, row]. The caller may overwrite it."""
        node, tile, op = self._nodes[output], self._tile, self._ops[output]
        if tile is None:
            return self._sources if len(self._nodes) == 1 else self._sources * (self._owner == node)[:, None]
        own = self.weights[self.plan.index_of(op.parameter, node)]
        tile.direct[:] = 0
        tile.direct[output] = 1 if self._at_sum[output] else op.backward(tile.z[node], tile.y[node], own)
        passes.backpropagate(self._net, self._w, self._g, tile)
        found: Floats = tile.y[self._source]
        found[self._biases] = 1
        found *= tile.d[self._owner]
        if self._others:  # the backward pass keeps no derivative by row for these
            for at in self._others:
                found[at] = self._difference(tile, self.params[at])[output]
            self._outputs(tile)
        return found

    def _difference(self, tile: buffers.Tile, param: int) -> Floats:
        value = self.weights[param]
        step, ends = _STEP * max(abs(value), 0.01), []
        for moved in (value + step, value - step):
            self.weights[param] = moved
            ends.append(self._outputs(tile))
        self.weights[param] = value
        return np.asarray((ends[0] - ends[1]) / (2 * step))
