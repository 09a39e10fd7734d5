"""How much the loops of a network can amplify a disturbance in a step, as a smooth function of their weights.

The gain is the mean of |W|ᵏ·1, to the power 1/k, where each weight is multiplied by the steepest slope of its node. By
Gelfand's formula it is near the spectral radius of |W|, below 1 of which a network has one settled state. Unlike the
radius it has a cheap gradient, and it also sees disturbances that grow for a while before they die away.
"""

import numpy as np

from netspec.arrays import Floats
from netspec.graph.plan import Plan
from netspec.ops.activations import ACTIVATIONS, Activation

_STEPS = 30
_SMOOTH = 0.01  # of |w| around 0


class LoopGain:
    """`edges` are those that it depends on: on a loop, and straight from a node into a sum."""

    def __init__(self, plan: Plan) -> None:
        from scipy.sparse import csr_array

        assert plan.loops
        state = np.full(plan.nodes, -1)
        state[plan.loops.feeds] = np.arange(len(plan.loops.feeds))
        is_direct = (plan.source < plan.states.stop) & ((state >= 0) & plan.is_sum())[plan.target]
        self.edges = np.flatnonzero(plan.on_loops()[: plan.edges] & is_direct)
        ends = np.stack([state[plan.target[self.edges]], plan.source[self.edges] - plan.inputs])
        nodes, number = np.unique(ends, return_inverse=True)
        self._target, self._source = number.reshape(2, -1)
        slopes = plan.per_node(0.0, [_steepest(ACTIVATIONS[block.activation]) for block in plan.blocks])
        self._slope = slopes[plan.target[self.edges]]
        entries = np.arange(len(self.edges)) + 1.0, (self._target, self._source)
        self._matrix = csr_array(entries, shape=(len(nodes), len(nodes)))
        self._order = self._matrix.data.astype(int) - 1

    def __call__(self, values: Floats) -> float:
        """From the values of all the parameters."""
        return float(self._powers(values)[-1].mean() ** (1 / _STEPS)) if len(self.edges) else 0.0

    def hinge(self, values: Floats, limit: float) -> tuple[float, Floats]:
        """½·log(gain / limit)² above the limit, else 0; and for each of the `edges`, its derivative over the weight."""
        with np.errstate(all="ignore"):
            forward = self._powers(values)
            excess = np.log(forward[-1].mean()) / _STEPS - np.log(limit)
            if not excess > 0:
                return 0.0, np.zeros(len(self.edges))
            backward = self._repeated(self._matrix.T)[-2::-1]
            walks = np.vecdot(forward[:-1].T.copy()[self._source], backward.T.copy()[self._target])
            by_size = excess * walks * self._slope / (forward[-1].sum() * _STEPS)
            return float(excess**2 / 2), by_size / np.hypot(values[self.edges], _SMOOTH)

    def _powers(self, values: Floats) -> Floats:
        sizes = np.hypot(values[self.edges].astype(float), _SMOOTH) - _SMOOTH
        self._matrix.data[:] = (sizes * self._slope)[self._order]
        return self._repeated(self._matrix)

    def _repeated(self, matrix: Floats) -> Floats:
        """[step, node]: each power of the matrix times a vector of ones."""
        found = np.ones((_STEPS + 1, matrix.shape[0]))
        for step in range(_STEPS):
            found[step + 1] = matrix @ found[step]
        return found


def _steepest(op: Activation) -> float:
    """1 for an activation that has no steepest slope."""
    z, p = np.linspace(-4, 4, 161), op.parameter.default if op.parameter else 0.0
    with np.errstate(all="ignore"):
        slope = float(np.max(np.abs(op.backward(z, op.forward(z, p), p))))
    return slope if slope <= 4 else 1.0
