"""What the exports call the numbers of named parameters, curves, bands, empty cells and soft rules."""

from collections.abc import Iterator
from typing import NamedTuple

from netspec.errors import quoted
from netspec.graph.graph import Graph
from netspec.graph.lowering.records import Curve


class Label(NamedTuple):
    kind: str
    name: str
    """Short, to make an identifier from."""
    words: str
    factor: float = 1.0
    """The parameter holds this times the user's number."""


def labels(graph: Graph) -> dict[int, Label]:
    """By parameter; for a tie, by its leader."""
    leader, _ = graph.parameters.leaders()
    return {int(leader[param]): label for param, label in _labels(graph)}


def _labels(graph: Graph) -> Iterator[tuple[int, Label]]:
    """Named parameters come last, as their names hold for all that is tied to them."""
    lowered = graph.lowered
    for curve in lowered.curves:
        for at, param in enumerate(curve.numbers.params):
            words = f"{curve.numbers.description.removeprefix('the ')}: {_point(curve, at)}"
            yield param, Label("height", f"{curve.kind} {curve.source} {curve.target} {at + 1}", words)
    for empty in lowered.empties:
        words = f"what an empty {quoted(empty.source)} adds to {quoted(empty.target)}"
        yield empty.numbers.params[0], Label("empty", f"empty {empty.source} {empty.target}", words)
    for part in lowered.conditions:
        words = part.numbers.description.removeprefix("the ")
        yield part.numbers.params[0], Label("condition", f"{part.field} {part.node}", words, part.factor)
    for name, numbers in lowered.parameters.items():
        yield numbers.params[0], Label("parameter", name, numbers.description)


def _point(curve: Curve, at: int) -> str:
    if curve.knots is None:
        return f"point {at + 1}"
    knot = f"{curve.knots[at]:.12g}"
    if curve.anchor in (None, at):
        return f"height {'at' if curve.kind == 'curve' else 'from'} {knot}"
    if curve.kind == "bands":
        return f"step at {knot}"
    return f"change from {curve.knots[at + 1 if at < (curve.anchor or 0) else at - 1]:.12g} to {knot}"
