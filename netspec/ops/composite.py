"""An activation that is composed of other ops. Its derivative is found by forward-mode differentiation."""

from functools import partial
from typing import NamedTuple, Self

from netspec.ops.activations import ACTIVATIONS, Activation
from netspec.ops.combiners import COMBINERS
from netspec.ops.registry import Real


class Operation(NamedTuple):
    """A node with fixed numbers. Source 0 is z, and source k is the result of the k-th operation."""

    combiner: str
    activation: str
    bias: float
    weights: tuple[tuple[int, float], ...]


class Composite(str):
    """The name of such an activation. It carries its `op`, which is in no registry, since it belongs to one spec."""

    operations: tuple[Operation, ...]
    op: Activation

    def __new__(cls, name: str, operations: tuple[Operation, ...]) -> Self:
        self = super().__new__(cls, name)
        self.operations = operations
        self.op = Activation(name, partial(_value, operations), partial(_derivative, operations))
        return self

    def __reduce__(self) -> tuple[type, tuple[str, tuple[Operation, ...]]]:
        return Composite, (self.op.name, self.operations)

    def __repr__(self) -> str:
        return f"Composite({self.op.name!r}, {self.operations})"


def _sum(operation: Operation, values: list[Real]) -> tuple[list[Real], Real]:
    """The total before each source, and the sum."""
    combiner = COMBINERS[operation.combiner]
    totals = [combiner.empty]
    for source, weight in operation.weights:
        totals.append(combiner.join(totals[-1], weight, values[source]))
    return totals[:-1], totals[-1] + operation.bias


def _value(operations: tuple[Operation, ...], z: Real) -> Real:
    values = [z]
    for operation in operations:
        values.append(ACTIVATIONS[operation.activation].value(_sum(operation, values)[1]))
    return values[-1]


def _derivative(operations: tuple[Operation, ...], z: Real, y: Real) -> Real:
    values, derivatives = [z], [1.0]
    for operation in operations:
        op, derivative = ACTIVATIONS[operation.activation], 0.0
        totals, own = _sum(operation, values)
        for total, (source, weight) in zip(totals, operation.weights, strict=True):
            by_total, _, by_x = COMBINERS[operation.combiner].join_derivatives(total, weight, values[source])
            derivative = by_total * derivative + by_x * derivatives[source]
        values.append(op.value(own))
        derivatives.append(derivative * op.derivative(own, values[-1]))
    return derivatives[-1]
