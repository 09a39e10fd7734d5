"""The loss, the objective and its gradient, for one network on one table of rows (see `buffers.Rows`)."""

from typing import Self

import numpy as np

from netspec.arrays import Floats
from netspec.engine import buffers
from netspec.engine.executor import Executor, Shards
from netspec.engine.steps import ObjectiveState
from netspec.graph.parameters import Parameters
from netspec.sparse import Matrix


class MeanLoss:
    """The loss for each unit of row weight, with no penalty. `weight` is that of all the rows together."""

    def __init__(self, executor: Executor, table: Matrix, weight: float) -> None:
        self.executor, self.rows, self.weight = executor, table.shape[1], weight
        self._shards = Shards(executor, executor.rows_of(table), self.rows, backward=False)
        self._shards.unroll(gradient=False)

    def __call__(self, weights: Floats) -> float:
        self.executor.weights[:] = weights
        return self._shards.score(0, self.rows, True, False) / self.weight


class Evaluator:
    """J = mean loss + ½ Σ `strength` · (`weights` - `toward`)². `measure` gives it, and leaves ∇J in `gradient`.

    `penalty` is those two arrays. Only with loops may the strength later be raised from 0 everywhere.
    `mostly_gradient` says which kind of pass over all the rows is worth unrolling; `spinning` is as for `Shards`.
    """

    def __init__(
        self,
        executor: Executor,
        parameters: Parameters,
        table: Matrix,
        weight: float,
        penalty: tuple[Floats, Floats],
        *,
        mostly_gradient: bool,
        spinning: bool,
    ) -> None:
        self.executor, self.plan, self.parameters = executor, executor.plan, parameters
        self.rows, self.spinning = table.shape[1], spinning
        self.weights, self.gradient = executor.weights, executor.gradient
        self.whole = Shards(executor, executor.rows_of(table), self.rows, backward=True, spinning=spinning)
        self.whole.unroll(gradient=mostly_gradient)
        vectors = {
            name: buffers.numbers(self.plan, executor.dtype)
            for name in ("strength", "toward", "lower", "upper")
        }
        self.strength, self.toward, self._lower, self._upper = (each.flat[:, 0] for each in vectors.values())
        with np.errstate(over="ignore"):
            self.strength[:], self.toward[:] = penalty
        is_loose = np.isinf(parameters.lower) & np.isinf(parameters.upper) & parameters.moves()
        self.state = ObjectiveState(
            w=executor.w,
            g=executor.g,
            rows=self.rows,
            weight=float(weight),
            per_weight=float(self.rows / weight),
            has_penalty=int(self.strength.any() or bool(self.plan.loops)),
            has_centers=int(self.toward.any()),
            has_bounds=int(not (is_loose | (self.plan.owner < self.plan.inputs)).all()),
            **{name: vector.lanes for name, vector in vectors.items()},
            ties=len(parameters.follower),
            follower=parameters.follower.astype(np.int64),
            leader=parameters.leader.astype(np.int64),
            sign=parameters.sign.astype(executor.dtype)[:, None],
        )
        self.packed = executor.kernels.Packed(self.state._replace(w=executor.shared["w"]))

    def begin(self, start: Floats) -> Self:
        """Take `start` as the weights. Parameters that are not free are held there."""
        parameters, free = self.parameters, self.parameters.free
        with np.errstate(over="ignore"):
            self.weights[:] = self._lower[:] = self._upper[:] = start
            self._lower[free], self._upper[free] = parameters.lower[free], parameters.upper[free]
        # Crossed bounds hide a follower's gradient, which its leader already carries.
        self._lower[parameters.follower], self._upper[parameters.follower] = np.inf, -np.inf
        return self

    def place(self, theta: Floats) -> None:
        """Set the free parameters."""
        self.weights[self.parameters.free] = theta
        self.parameters.apply_ties(self.weights)

    def measure(self) -> float:
        loss = self.whole.score(0, self.rows, True, True)
        return float(self.executor.kernels.add_penalty(self.packed, loss))

    @property
    def nbytes(self) -> int:
        """Of the rows, the tiles and the vectors of one run."""
        tiles = sum(a.nbytes for a in self.whole.passes[0].tile[2:]) * self.whole.threads
        rows = sum(part.nbytes for part in self.whole.passes[0].data if isinstance(part, np.ndarray))
        return int(rows + tiles + (7 + len(self.whole.passes)) * self.weights.nbytes)
