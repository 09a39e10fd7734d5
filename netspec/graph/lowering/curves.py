"""Curves and bands as weighted sums of ramps and steps; and what an edge passes on from an empty cell."""

from itertools import pairwise
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.errors import Key, Problem, quoted
from netspec.graph.lowering.builder import ROUNDING, Builder, Linear, value_of
from netspec.graph.lowering.records import Curve, Empty, Numbers, differences
from netspec.spec.values import Parameter, Weight, is_number

SEGMENTS = 10
_ON_HEIGHTS = ("pull", "min", "max")


class Curves:
    def __init__(self, builder: Builder) -> None:
        self.builder, self.symbols = builder, builder.symbols
        self._tied: dict[str, tuple[int, int | None]] = {}

    def lower(self, source: int, into: int, weight: Weight, key: Key, *, is_default: bool) -> None:
        """`into` is the sum that takes the heights: the builder's owner, or a part of it."""
        kind = "bands" if weight.bands else "curve"
        names = self.symbols.names[source], self.symbols.names[self.builder.owner]
        what = "curve" if kind == "curve" else "set of bands"
        description = f"the {what} from {quoted(names[0])} to {quoted(names[1])}"
        points = weight.bands or (weight.curve if isinstance(weight.curve, list) else None)
        knots: Floats | None = np.array(weight.knots) if weight.knots else None
        knots, heights = np.array(points, float).T if points else (knots, None)
        count = (
            len(knots)
            if knots is not None
            else 1 + (SEGMENTS if weight.curve is True else int(str(weight.curve)))
        )
        anchor = _anchor(weight, heights, count)
        own: dict[str, Any] = {name: getattr(weight, name) for name in ("fixed", *_ON_HEIGHTS)}
        stated: dict[str, Any] = {"value": heights, "hand": weight.hand, "toward": weight.toward}
        for field, values in stated.items():
            is_flat = isinstance(values, list) and len(values) == count and all(map(is_number, values))
            if values is not None and not (is_flat or is_number(values) or field == "value"):
                self._refuse(description, f"has a {field} that does not fit it", f"give {count} heights", key)
            elif values is not None:
                own[field] = differences(np.broadcast_to(values, count), anchor).tolist()
        if weight.tie in self.symbols.spec.parameters:
            fault = f"is tied to parameter {quoted(weight.tie)}, which is one number"
            self._refuse(description, fault, "give the tie another name", key)
        elif weight.tie and self._tied.setdefault(weight.tie, (count, anchor)) != (count, anchor):
            hint = "give them as many points, and the same keys"
            self._refuse(description, f"differs in form from the rest of tie {quoted(weight.tie)}", hint, key)
        placed = np.linspace(0, 1, count) if knots is None else knots
        basis = self._basis(source, kind, placed.tolist(), anchor)
        numbers = Numbers(
            key, description, [(node, into) for node in basis], Parameter.model_construct(**own)
        )
        numbers.ties = [f"{weight.tie} (point {at + 1})" for at in range(count)] if weight.tie else None
        if anchor is not None and kind == "curve":
            # With this factor, a straight line costs the same for any number of knots.
            numbers.decay_factor = np.where(np.arange(count) == anchor, 1, (count - 1) / 4)
        if weight.sign and anchor is not None:
            side = np.sign(np.arange(count) - anchor + (kind == "bands" and np.isfinite(placed[0])))
            numbers.signs = (side * (1 if weight.sign == "+" else -1)).tolist()
            if heights is not None and (np.multiply(numbers.signs, own["value"]) < 0).any():
                fault = f"{'falls' if weight.sign == '+' else 'rises'}, but has sign = {quoted(weight.sign)}"
                is_from_zero = (
                    kind == "bands" and np.multiply(numbers.signs, own["value"])[1:].min(initial=0) >= 0
                )
                hint = (
                    "it is 0 below its first band, so start that at -inf"
                    if is_from_zero
                    else "change its heights or its sign"
                )
                self._refuse(description, fault, hint, key)
                numbers.signs = None
        lowered = self.builder.lowered
        lowered.read.add(source)
        lowered.curves.append(Curve(*names, kind, knots, anchor, lowered.add(numbers), weight, is_default))

    def _refuse(self, description: str, fault: str, hint: str, key: Key) -> None:
        self.symbols.problems.append(Problem(f"{description} {fault}", hint, key))

    def _basis(self, source: int, kind: str, knots: list[float], anchor: int | None) -> list[int]:
        """A node for each knot. All are 0 where the source is empty."""
        builder, start = self.builder, anchor or 0

        def present() -> int:
            """1 unless the source is empty. It is a new node, since two curves into one sum cannot share a weight."""
            node = builder.new()
            builder.connect(builder.is_empty(source).complement(), node)
            return node

        if kind == "bands":
            slack = ROUNDING * (source >= self.symbols.inputs)
            nodes = [
                present()
                if cut == -np.inf
                else builder.node(Linear({source: 1.0}, slack * abs(cut) - cut), "indicator")
                for cut in knots
            ]
        else:
            x = builder.filled(source, knots[start])
            spans = [(b, a) if at < start else (a, b) for at, (a, b) in enumerate(pairwise(knots))]
            nodes = [builder.node(Linear({x: 1 / (b - a)}, -a * (1 / (b - a))), "ramp") for a, b in spans]
            nodes.insert(start, present())
        if anchor is not None:
            return nodes
        return [*(builder.node(value_of(a).minus(value_of(b))) for a, b in pairwise(nodes)), nodes[-1]]

    def empty(self, source: int, into: int, weight: Weight, key: Key, *, needs_fill: bool) -> None:
        builder = self.builder
        names = self.symbols.names[source], self.symbols.names[builder.owner]
        description = f"the `empty` of the edge from {quoted(names[0])} to {quoted(names[1])}"
        if weight.empty is None and "empty" in weight.model_fields_set:
            return
        parameter = weight.empty or Parameter()
        if weight.fixed and parameter.fixed is None and parameter.value is not None:
            parameter = parameter.model_copy(update={"fixed": True})
        ends = [(builder.node(builder.is_empty(source)), into)]
        numbers = builder.lowered.add(Numbers((*key, "empty"), description, ends, parameter))
        builder.lowered.empties.append(Empty(*names, numbers, needs_fill))


def _anchor(weight: Weight, heights: Floats | None, count: int) -> int | None:
    """The knot from which a curve's parameters are differences; None if they are the heights themselves.

    With differences, a sign is a bound on each and decay penalises roughness. Heights are exact, and can be bounded.
    """
    if weight.bands:
        adds_exactly = (
            weight.fixed and heights is not None and not (heights % 2**-10).any() and abs(heights).max() < 1e9
        )
        return 0 if weight.sign or adds_exactly else None
    return (
        None
        if not weight.sign and any(getattr(weight, key) is not None for key in _ON_HEIGHTS)
        else count // 2
    )
