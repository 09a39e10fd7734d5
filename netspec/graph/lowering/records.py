"""What lowering leaves behind: which generated parameters stand for which of the user's numbers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.errors import Key
from netspec.spec.values import Parameter, Weight

BIAS = -1
"""In place of a source."""


@dataclass(eq=False)
class Numbers:
    """Parameters of generated nodes that the user can set, and training can change."""

    key: Key
    description: str
    ends: list[tuple[int, int]]
    """The source and the target of each, as numbered in the symbol table."""
    parameter: Parameter
    implied: float | None = None
    """The hand value, if it follows from the text of a rule."""
    signs: list[int] | None = None
    ties: list[str] | None = None
    decay_factor: Any = 1.0
    params: Ints = field(default_factory=lambda: np.empty(0, int))
    """Where they are in the plan, once that is laid out."""


class Curve(NamedTuple):
    """A curve, or bands, on one edge. It has a parameter for each knot."""

    source: str
    target: str
    kind: str
    """"curve" or "bands"."""
    knots: Floats | None
    """None until training has placed them."""
    anchor: int | None
    """The knot whose parameter is its height. Each other's is its height less that of its neighbour on this side.
    If None, all the parameters are heights."""
    numbers: Numbers
    stated: Weight
    is_default: bool

    def heights(self, values: Floats) -> Floats:
        """From the values of all the network's parameters."""
        own: Floats = values[self.numbers.params]
        if self.anchor is None:
            return own
        return np.concatenate([np.cumsum(own[self.anchor :: -1])[:0:-1], np.cumsum(own[self.anchor :])])

    def is_as_stated(self, values: Floats) -> bool:
        return bool(values[self.numbers.params].tolist() == self.numbers.parameter.value)

    def at(self, values: Floats, x: Floats) -> Floats:
        """What the edge passes on where its source is `x`."""
        assert self.knots is not None
        heights = self.heights(values)
        if self.kind == "curve":
            return np.asarray(np.interp(x, self.knots, heights))
        return np.asarray(np.append(0.0, heights)[self.knots.searchsorted(x, side="right")])


def differences(heights: Any, anchor: int | None) -> Floats:
    """The parameters of a curve with these heights."""
    own: Floats = np.array(heights, float)
    if anchor is None:
        return own
    return (
        np.concatenate([-np.diff(own[: anchor + 1]), own[anchor : anchor + 1], np.diff(own[anchor:])]) + 0.0
    )


class Empty(NamedTuple):
    """What an edge passes on where its source is empty."""

    source: str
    target: str
    numbers: Numbers
    needs_fill: bool


class Condition(NamedTuple):
    """One number of a soft rule, `conditions[text][field]`. Its parameter holds `factor` times that."""

    node: str
    text: str
    field: str
    """"weight", "threshold" or "cut"."""
    factor: float
    numbers: Numbers
    compared: tuple[int, int] | None = None
    """For a cut whose width training has yet to choose: the node that is compared, as in the symbol table; and 1 if the
    cut itself goes with the values above it, else -1."""


@dataclass(eq=False)
class Lowered:
    """Nodes are numbered as in the symbol table."""

    owner: list[int] = field(default_factory=list)
    """For each node, the user's node that it is a part of. Empty if nothing was generated."""
    fixed: dict[tuple[int, int], float] = field(default_factory=dict)
    """Generated weights and biases, by source and target. NaN marks one of the `numbers`."""
    sums: dict[int, int] = field(default_factory=dict)
    """For a node with one of the spec's own activations, the generated node that has its edges and bias."""
    states: dict[int, int] = field(default_factory=dict)
    """With [loops]: for each of the user's nodes, the generated node that holds its value at the step before."""
    soft: list[int] = field(default_factory=list)
    patterns: list[int] = field(default_factory=list)
    """The gates of soft rules whose conditions include the letters of a match."""
    numbers: list[Numbers] = field(default_factory=list)
    parameters: dict[str, Numbers] = field(default_factory=dict)
    """By name, or as `name[member]`."""
    curves: list[Curve] = field(default_factory=list)
    empties: list[Empty] = field(default_factory=list)
    fills: dict[tuple[str, str], float] = field(default_factory=dict)
    """The `fill` of each edge that states one, by the names of its ends."""
    conditions: list[Condition] = field(default_factory=list)
    read: set[int] = field(default_factory=set)
    """The user's nodes whose values formulas, rules and curves refer to."""

    def edges(self) -> Ints:
        """[generated edge, source and target]"""
        return np.array([ends for ends in self.fixed if ends[0] != BIAS], int).reshape(-1, 2)

    def add(self, numbers: Numbers) -> Numbers:
        self.fixed.update(dict.fromkeys(numbers.ends, np.nan))
        self.numbers.append(numbers)
        return numbers
