"""Adds generated nodes to a graph. Each has an owner: the user's node, or input, that it is a part of."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from netspec.errors import Problem, SpecError
from netspec.graph.lowering.records import BIAS, Lowered
from netspec.graph.symbols import SymbolTable
from netspec.spec import limits
from netspec.spec.columns import EMPTY_NUMBER, Input, keeps_empty_numbers
from netspec.spec.schema import Node

ROUNDING = 2.0**-49
"""Computed values that differ by no more than this share, and so agree to 15 digits, are equal."""


class Linear(NamedTuple):
    """A constant plus a weighted sum of nodes."""

    weights: dict[int, float]
    constant: float = 0.0

    def times(self, factor: float) -> "Linear":
        return Linear({node: factor * w for node, w in self.weights.items()}, factor * self.constant)

    def plus(self, constant: float) -> "Linear":
        return Linear(self.weights, self.constant + constant)

    def minus(self, other: "Linear") -> "Linear":
        return total([self, other.times(-1)])

    def complement(self) -> "Linear":
        return self.times(-1).plus(1)

    @property
    def is_node(self) -> bool:
        return not self.constant and list(self.weights.values()) == [1]


def constant(value: float) -> Linear:
    return Linear({}, value)


def value_of(node: int) -> Linear:
    return Linear({node: 1.0})


def total(parts: Iterable[Linear]) -> Linear:
    weights: dict[int, float] = {}
    offset = 0.0
    for part in parts:
        offset += part.constant
        for node, weight in part.weights.items():
            weights[node] = weights.get(node, 0.0) + weight
    return Linear(weights, offset)


class Builder:
    """Nodes are numbered as in the symbol table, to which the generated ones are appended."""

    def __init__(self, symbols: SymbolTable) -> None:
        self.symbols, self.lowered = symbols, Lowered(list(range(len(symbols.names))))
        self.owner = 0
        """Of the nodes that are made next."""
        self._counts: Counter[int] = Counter()
        self._made: dict[object, int] = {}
        self._settings: dict[tuple[str, str], Node] = {}
        self._mark = "\u00b7"
        while any(self._mark in name for name in symbols.names):
            self._mark += "\u00b7"

    def new(self, activation: str = "linear", combine: str = "sum") -> int:
        """A node with no edges yet, and a bias that is fixed at 0."""
        symbols, node = self.symbols, len(self.symbols.names)
        if (activation, combine) not in self._settings:
            self._settings[activation, combine] = Node(activation=activation, combine=combine)
        self._counts[self.owner] += 1
        symbols.names.append(f"{symbols.names[self.owner]}{self._mark}{self._counts[self.owner]}")
        symbols.settings.append(self._settings[activation, combine])
        self.lowered.owner.append(self.owner)
        self.connect(constant(0), node)
        return node

    def connect(self, value: Linear, node: int) -> None:
        """Give a node these weights and this bias, all fixed."""
        fixed = self.lowered.fixed
        fixed.update(((source, node), weight) for source, weight in value.weights.items())
        fixed[BIAS, node] = value.constant + 0.0
        if len(fixed) > limits.GENERATED:
            message = f"the formulas, rules and curves come to more than {limits.GENERATED:,} operations"
            key = ("nodes", self.symbols.names[self.owner])
            raise SpecError(Problem(message, "use smaller groups, or fewer segments", key))

    def node(self, value: Linear, activation: str = "linear", combine: str = "sum") -> int:
        """A node that computes this; the same one each time that its owner asks."""
        key = (self.owner, activation, combine, tuple(sorted(value.weights.items())), value.constant)
        if key not in self._made:
            self._made[key] = node = self.new(activation, combine)
            self.connect(value, node)
        return self._made[key]

    def single(self, value: Linear) -> Linear:
        """The same value as a multiple of one node."""
        return value if len(value.weights) == 1 and not value.constant else value_of(self.node(value))

    def product(self, factors: Iterable[Linear]) -> Linear:
        factors = list(factors)
        scale, nodes = 1.0, Counter[int]()
        for factor in factors:
            if factor.weights:
                ((node, weight),) = self.single(factor).weights.items()
                nodes[node] += 1
            scale *= weight if factor.weights else factor.constant
        powers = [self.power(node, count) for node, count in nodes.items()]
        if len(set(powers)) < len(powers):  # as in x * x * x^2
            return self.product(map(value_of, powers)).times(scale)
        if powers[1:]:
            powers = [self.node(Linear(dict.fromkeys(powers, 1.0)), combine="product")]
        return Linear({powers[0]: scale}) if powers else constant(scale)

    def power(self, node: int, exponent: int) -> int:
        """By repeated squaring. `exponent` is at least 1."""
        if exponent == 1:
            return node
        square = self.node(value_of(self.power(node, exponent // 2)), "square")
        return self.node(Linear({square: 1.0, node: 1.0}), combine="product") if exponent % 2 else square

    def is_nonnegative(self, value: Linear) -> Linear:
        """1 where the value is at least 0, else 0."""
        return value_of(self.node(value, "indicator")) if value.weights else constant(value.constant >= 0)

    def at_least(self, count: float, conditions: list[Linear]) -> Linear:
        """Of values that are 0 or 1."""
        if len(conditions) == count == 1:
            return conditions[0]
        return self.is_nonnegative(total(conditions).plus(0.5 - count))

    def is_empty(self, node: int) -> Linear:
        """0 for all but a number input with `missing = "own"`."""
        settings = self.symbols.settings[node]
        if not isinstance(settings, Input) or not keeps_empty_numbers(
            settings, self.symbols.spec.defaults.missing
        ):
            return constant(0)
        owner, self.owner = self.owner, node
        empty = self.is_nonnegative(Linear({node: -1.0}, EMPTY_NUMBER / 2))
        self.owner = owner
        return empty

    def filled(self, node: int, fill: float = 0.0) -> int:
        """The node, with `fill` where it is empty."""
        if not (empty := self.is_empty(node)).weights:
            return node
        owner, self.owner = self.owner, node
        value = total([self.product([value_of(node), empty.complement()]), empty.times(fill)])
        filled, self.owner = self.node(value), owner
        return filled
