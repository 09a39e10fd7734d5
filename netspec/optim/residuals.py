"""Weighted residuals and their Jacobian by the free parameters, reduced to a size that does not grow with the rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.engine import EngineName, Jacobian, cores, in_order
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.ops.activations import sigmoid
from netspec.ops.losses import LOSSES
from netspec.optim.examples import Examples

MOST_FOR_QR = 64  # columns; past this, the normal equations are far quicker, though half as precise
_MOST_THREADS = 4  # one thread makes the tiles, and cannot keep more busy
_EPSILON = 1e-7


class Residuals:
    """For the squared loss, √cost · (y - t). For cross-entropy and the Poisson loss, JᵀJ is the Fisher information."""

    def __init__(self, plan: Plan, parameters: Parameters, examples: Examples, engine: EngineName) -> None:
        free = parameters.free
        leader, sign = parameters.leaders()
        followers = parameters.follower[parameters.moves()[parameters.follower]]
        self._column, self._sign = free.searchsorted(leader[followers]), sign[followers, None]
        self.jacobian = Jacobian(plan, examples.scored, examples.rows, np.append(free, followers), engine)
        self.parameters, self.losses, self.weights = parameters, examples.scored.losses, self.jacobian.weights
        self.targets, self.inputs = examples.targets, examples.inputs
        self.weigh(examples.costs)
        self._tiles = list(self.jacobian.tiles())
        self._latest: Floats | None = None
        self.is_whole = len(self._tiles) == 1 and len(free) < MOST_FOR_QR
        """Whether the problem is so small that a `factor` is [J r] itself."""

    def weigh(self, cost: Floats) -> None:
        """Set what each row counts for, as [output, row]."""
        self._root, self._is_plain = np.sqrt(cost, dtype=float), bool((cost == 1).all())

    def place(self, theta: Floats) -> None:
        self.weights[self.parameters.free] = theta
        self.parameters.apply_ties(self.weights)
        self._latest = None

    def _forward(self, rows: slice) -> Floats:
        if self._latest is None or len(self._tiles) > 1:
            self._latest = self.jacobian.forward(self.inputs[:, rows])
        return self._latest

    def _residuals(self, rows: slice, outputs: Floats) -> Floats:
        errors, root = outputs - self.targets[:, rows], self._root[:, rows]
        return errors if self._is_plain else np.where(root > 0, errors * root, 0)

    def vector(self) -> Floats:
        """All the residuals, if the problem `is_whole`."""
        return self._residuals(self._tiles[0], self._forward(self._tiles[0])).ravel()

    def sum_of_squares(self) -> float:
        parts = (self._residuals(rows, self._forward(rows)).ravel() for rows in self._tiles)
        return float(sum(part @ part for part in parts))

    def factor(self, outputs: Sequence[int], threads: int | None = 1) -> Floats:
        """A matrix F with FᵀF = [J r]ᵀ[J r], for the rows of these outputs."""
        parts = self._parts(outputs)
        if self.is_whole:
            return np.concatenate([np.concatenate([found, last[None]]) for found, last in parts], axis=1).T
        return _factor(parts, len(self.parameters.free), threads)

    def scores(self, block: Ints) -> Floats:
        """[block, free]: the gradient of the summed loss of each `block` of rows."""
        from scipy.sparse import csr_array

        found = np.zeros((block.max() + 1, len(self.parameters.free)))
        for rows in self._tiles:
            present, place = np.unique(block[rows], return_inverse=True)
            for output, (loss, z) in enumerate(zip(self.losses, self._forward(rows), strict=True)):
                by_z, by_y = LOSSES[loss].derivatives(z, expected(loss, z), self.targets[output, rows])
                derivative = np.square(self._root[output, rows]) * (by_z + by_y)
                counts = np.flatnonzero(self._root[output, rows] * derivative)
                sums = csr_array((derivative[counts], (place[counts], counts)), shape=(len(present), len(z)))
                found[present] += sums @ self._derivatives(output).T
        return found

    def _derivatives(self, output: int) -> Floats:
        """[free, row]"""
        found, free = self.jacobian.derivatives(output), len(self.parameters.free)
        if len(self._column):
            np.add.at(found, self._column, self._sign * found[free:])
        return found[:free]

    def _parts(self, outputs: Sequence[int]) -> Iterator[tuple[Floats, Floats]]:
        for rows in self._tiles:
            values = self._forward(rows)
            residuals = self._residuals(rows, values)
            for output in outputs:
                found, loss = self._derivatives(output), self.losses[output]
                if loss != "squared" or not self._is_plain:
                    root = self._root[output, rows] * np.sqrt(_information(loss, values[output]))
                    found *= root
                    found[:, root == 0] = 0
                yield found, residuals[output] if loss == "squared" else np.zeros(found.shape[1])


def expected(loss: str, output: Floats) -> Floats:
    """The inverse link: a node's value, from the output that `Jacobian` gives for it."""
    if loss == "cross_entropy after sigmoid":
        return np.asarray(sigmoid(output))
    return np.exp(output) if " after " in loss else output


def _information(loss: str, output: Floats) -> Floats | float:
    """The Fisher information of one row, about the output that `Jacobian` gives."""
    if loss in ("cross_entropy after softmax", "poisson after exp"):
        return np.exp(output)
    if loss == "cross_entropy after sigmoid":
        return np.asarray(0.25 / np.square(np.cosh(output / 2)))
    if loss == "cross_entropy":
        p = np.clip(output, _EPSILON, 1 - _EPSILON)
        return np.asarray(1 / (p * (1 - p)))
    if loss == "poisson":
        return np.asarray(1 / np.maximum(output, _EPSILON**2))
    return 1.0


def _products(derivatives: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    with np.errstate(all="ignore"):
        return derivatives @ derivatives.T, np.append(derivatives @ residuals, residuals @ residuals)


def _factor(parts: Iterable[tuple[Floats, Floats]], columns: int, threads: int | None) -> Floats:
    if columns < MOST_FOR_QR:
        factor = np.empty((0, columns + 1))
        for part in parts:
            factor = np.asarray(np.linalg.qr(np.vstack([factor, np.vstack(part).T]), mode="r"))
        return factor
    gram = np.zeros((columns + 1, columns + 1))
    workers = min(threads or cores(), _MOST_THREADS)
    for square, last in in_order((partial(_products, *part) for part in parts), workers):
        gram[:-1, :-1] += square
        gram[-1] += last
    if not np.isfinite(gram).all():
        return gram
    size = np.sqrt(np.diag(gram))
    divisor = np.where(size > 0, size, 1)
    values, vectors = np.linalg.eigh(gram / np.outer(divisor, divisor), "L")
    values[values < 1e-14 * values[-1]] = 0
    return np.asarray(np.sqrt(values)[:, None] * vectors.T * size)
