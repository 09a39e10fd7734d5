"""Other tools' units, expressed exactly with netspec's nodes.

A steepness goes into the weights. A function that netspec lacks is put together from a few more nodes, which
are named after their unit and whose own weights are fixed.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from netspec.formats.draft import Draft, Edge, free_name, imported
from netspec.spec.text import Document
from netspec.spec.values import short_form


@dataclass(frozen=True)
class Sum:
    """A bias and weighted nodes."""

    weights: dict[str, float] = field(default_factory=dict)
    bias: float = 0.0

    @classmethod
    def of(cls, edges: Iterable[tuple[str, float]], bias: float = 0.0) -> "Sum":
        weights: dict[str, float] = {}
        for source, weight in edges:
            weights[source] = weights.get(source, 0.0) + weight
        return cls(weights, bias)

    def __add__(self, other: "Sum | float") -> "Sum":
        if not isinstance(other, Sum):
            return Sum(self.weights, self.bias + other)
        return Sum.of([*self.weights.items(), *other.weights.items()], self.bias + other.bias)

    def __mul__(self, factor: float) -> "Sum":
        return Sum(
            {source: weight * factor for source, weight in self.weights.items()}, self.bias * factor + 0.0
        )

    def __neg__(self) -> "Sum":
        return self * -1.0

    def __sub__(self, other: "Sum | float") -> "Sum":
        return self + -other


class Unit:
    """The nodes that express one unit."""

    def __init__(self, name: str, start: float = 0.0) -> None:
        self.name, self.start = name, start
        self.parts: dict[str, tuple[Sum, Document]] = {}

    def __call__(self, activation: str, z: Sum, combine: str = "sum") -> Sum:
        """Add a node, and give its value."""
        name = f"{self.name}.{len(self.parts) + 1}"
        self.parts[name] = z, {"activation": activation} | ({} if combine == "sum" else {"combine": combine})
        return Sum({name: 1.0})

    def at_least(self, z: Sum, low: float) -> Sum:
        return self("relu", z - low) + low

    def clamped(self, z: Sum, low: float, high: float) -> Sum:
        return -self.at_least(-self.at_least(z, low), -high)

    def product(self, *factors: Sum) -> Sum:
        return self("linear", sum((self("linear", factor) for factor in factors), Sum()), "product")


Function = Callable[[Unit, Sum], Sum]

CUT_SHORT = "the file may have been cut short"
STEPS = (
    "A step is {}, with the inputs held, and the answer is the state that they settle to."
    " For the state after N steps, set steps = N and tolerance = 0 in [loops]."
)


def scaled(activation: str, steepness: float = 1.0) -> Function:
    return lambda unit, z: unit(activation, z * steepness)


def as_activation(function: Function) -> tuple[str, float, str]:
    """For a unit that must be one node: a built-in activation and its steepness, or else a formula of z."""
    unit, texts = Unit("unit"), {"z": "z"}
    value = function(unit, Sum({"z": 1.0}))

    def written(z: Sum, join: str = " + ") -> str:
        terms = [texts[name] if w == 1 else f"{w!r} * {texts[name]}" for name, w in z.weights.items()]
        return join.join([*terms, *[repr(z.bias)] * bool(z.bias)])

    if len(unit.parts) == 1 and value == Sum({"unit.1": 1.0}):
        z, settings = unit.parts["unit.1"]
        return settings["activation"], z.weights["z"], ""
    for name, (z, settings) in unit.parts.items():
        call = "" if settings["activation"] == "linear" else settings["activation"]
        texts[name] = f"{call}({written(z, ' * ' if 'combine' in settings else ' + ')})"
    return "", 1.0, written(value)


def assembled(
    inputs: Document,
    units: Sequence[tuple[Unit, Sum]],
    outputs: Document,
    name: str = "",
    notes: Sequence[str] = (),
    **tables: Document,
) -> Draft:
    """`units` come with their values, in which they name one another and the inputs. `tables` join the spec."""
    nodes: Document = {}
    edges: list[Edge] = []
    taken = {*inputs, *(unit.name for unit, _ in units)}
    for unit, value in units:
        if not unit.parts or value != Sum({list(unit.parts)[-1]: 1.0}):
            unit("linear", value)
        *inner, last = unit.parts
        names = {part: free_name(part, taken) for part in inner} | {last: unit.name}
        unit.parts[last][1].update({"start": unit.start} if unit.start else {})
        for part, (z, settings) in unit.parts.items():
            held: dict[str, Any] = {"fixed": True} if z.weights.keys() & inner else {}
            edges += [
                (names[source] if source in inner else source, names[part], {"value": weight, **held})
                for source, weight in z.weights.items()
            ]
            bias = (
                {}
                if "combine" in settings and not z.bias
                else {"bias": short_form({"value": z.bias, **held})}
            )
            nodes[names[part]] = settings | bias | ({"cluster": unit.name} if inner else {})
    if several := sum(len(unit.parts) > 1 for unit, _ in units):
        notes = [
            *notes,
            f"{several:,} of the units took several nodes to express exactly: NAME.1, NAME.2, ..., NAME.",
        ]
    document = {"name": name or None, "inputs": inputs, "nodes": nodes, "outputs": outputs, **tables}
    return Draft(imported(document), edges, notes)
