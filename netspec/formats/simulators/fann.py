"""Networks as FANN 2 saves them."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from math import pi, sqrt

import numpy as np

from netspec.errors import quoted
from netspec.formats.draft import Draft, finite, refusal, whole
from netspec.formats.simulators.units import CUT_SHORT, Function, Sum, Unit, assembled, scaled
from netspec.spec.text import Document

_CLIP = 150.0
"""FANN keeps steepness times sum within ± this / steepness."""
_FLAT = 20.0
"""Past this, FANN's sigmoids and bells are flat to the last bit, so a clip beyond it changes nothing."""
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d{6})")
"""FANN prints numbers as its program's locale has them. Its other commas have a space after them."""


def _elliot(unit: Unit, z: Sum) -> Sum:
    return unit.product(z, unit("reciprocal", unit("abs", z) + 1))


def _stepwise(knots: tuple[float, ...], heights: tuple[float, ...], low: float) -> Function:
    """Straight between the knots. It jumps up from `low` at the first one, and to 1 at the last."""
    derivatives = [(y2 - y1) / (x2 - x1) for (x1, y1), (x2, y2) in pairwise(zip(knots, heights, strict=True))]

    def function(unit: Unit, z: Sum) -> Sum:
        z = unit("linear", z)
        y = unit("step", z - knots[0]) * (heights[0] - low) + low
        for knot, (before, after) in zip(knots, pairwise([0.0, *derivatives, 0.0]), strict=True):
            y += unit("relu", z - knot) * (after - before)
        return y + unit("step", z - knots[-1]) * (1 - heights[-1])

    return function


def _single(*numbers: float) -> tuple[float, ...]:
    """FANN's tables were worked out in single precision."""
    return tuple(np.array(numbers, np.float32).tolist())


_KNOTS = _single(0.54930615, 1.4722193, 2.646653)
_SIGMOID_STEPWISE = _stepwise(
    (*_single(-2.6466525, -1.4722195, -0.54930615), *_KNOTS), _single(0.005, 0.05, 0.25, 0.75, 0.95, 0.995), 0
)
_TANH_STEPWISE = _stepwise(
    (*(-knot for knot in _KNOTS[::-1]), *_KNOTS), _single(-0.99, -0.9, -0.5, 0.5, 0.9, 0.99), -1
)

# By FANN's number: the name, the function, and whether it is flat far from 0.
_ACTIVATIONS: dict[int, tuple[str, Function, bool]] = {
    0: ("LINEAR", scaled("linear"), False),
    1: ("THRESHOLD", scaled("step"), True),
    2: ("THRESHOLD_SYMMETRIC", scaled("sign"), True),
    3: ("SIGMOID", scaled("sigmoid", 2), True),
    4: ("SIGMOID_STEPWISE", _SIGMOID_STEPWISE, True),
    5: ("SIGMOID_SYMMETRIC", scaled("tanh"), True),
    6: ("SIGMOID_SYMMETRIC_STEPWISE", _TANH_STEPWISE, True),
    7: ("GAUSSIAN", scaled("gaussian", sqrt(2)), True),
    8: ("GAUSSIAN_SYMMETRIC", lambda unit, z: unit("gaussian", z * sqrt(2)) * 2 - 1, True),
    9: ("GAUSSIAN_STEPWISE", lambda unit, z: z * 0.0, True),  # FANN names it, but gives 0
    10: ("ELLIOT", lambda unit, z: _elliot(unit, z) * 0.5 + 0.5, False),
    11: ("ELLIOT_SYMMETRIC", _elliot, False),
    12: ("LINEAR_PIECE", lambda unit, z: unit.clamped(z, 0, 1), True),
    13: ("LINEAR_PIECE_SYMMETRIC", lambda unit, z: unit.clamped(z, -1, 1), True),
    14: ("SIN_SYMMETRIC", scaled("sin"), False),
    15: ("COS_SYMMETRIC", lambda unit, z: unit("sin", z + pi / 2), False),
    16: ("SIN", lambda unit, z: unit("sin", z) * 0.5 + 0.5, False),
    17: ("COS", lambda unit, z: unit("sin", z + pi / 2) * 0.5 + 0.5, False),
    18: ("LINEAR_PIECE_RECT", scaled("relu"), False),
    19: ("LINEAR_PIECE_RECT_LEAKY", lambda unit, z: unit("relu", z) - unit("relu", -z) * 0.01, False),
}


class _Fields:
    """The file's lines of `key=value`."""

    def __init__(self, lines: list[str]) -> None:
        pairs = (_DECIMAL_COMMA.sub(".", line).partition("=") for line in lines)
        self.found = {key.split("(")[0].strip(): (value, at) for at, (key, _, value) in enumerate(pairs, 1)}

    def get(self, key: str) -> tuple[str, int]:
        if key not in self.found:
            raise refusal(f"has no line {quoted(key)}", CUT_SHORT)
        return self.found[key]

    def counts(self, key: str) -> list[int]:
        text, line = self.get(key)
        return [whole(word, key, line) for word in text.split() or [""]]

    def numbers(self, key: str, count: int) -> list[float]:
        text, line = self.get(key)
        return [finite(word, key, line) for word in self._counted(text.split(), key, count)]

    def tuples(self, key: str, size: int, count: int) -> Iterator[list[str]]:
        pattern = r"\(" + ",".join(["([^(),]*)"] * size) + r"\)"
        return map(list, self._counted(re.findall(pattern, self.get(key)[0]), key, count))

    def _counted(self, items: list[str], key: str, count: int) -> list[str]:
        if len(items) != count:
            message = f"{key} has {len(items):,} entries where there should be {count:,}"
            raise refusal(message, CUT_SHORT, self.get(key)[1])
        return items


def draft(version: str, lines: list[str]) -> Draft:
    """Inputs are x1, x2, ...; outputs y1, y2, ...; and h2_3 is the third neuron of the second hidden layer."""
    if version not in ("FANN_FLO_2.0", "FANN_FLO_2.1"):
        hint = "netspec reads the floating-point files of FANN 2, as fann_save writes them"
        raise refusal(f"is a file of kind {quoted(version[:40])}", hint, 1)
    fields = _Fields(lines)
    sizes, is_shortcut = fields.counts("layer_sizes"), fields.counts("network_type") == [1]
    # Every layer ends in a bias neuron, but in a shortcut network only the first.
    biases = [int(layer == 0 or not is_shortcut) for layer in range(len(sizes))]
    widths = [size - bias for size, bias in zip(sizes, biases, strict=True)]
    if len(sizes) < 2 or min(widths) < 1 or [len(sizes)] != fields.counts("num_layers"):
        raise refusal("layer_sizes does not describe the layers", line=fields.get("layer_sizes")[1])
    line = fields.get("neurons")[1]
    neurons = [
        (
            whole(count, "num_inputs", line),
            whole(code, "an activation", line),
            finite(steep, "a steepness", line),
        )
        for count, code, steep in fields.tuples("neurons", 3, sum(sizes))
    ]
    layers = list(_layers(widths, biases))
    names = [name for layer in layers for name in layer]
    links = fields.tuples("connections", 2, sum(count for count, _, _ in neurons))
    units = []
    for at, (name, (count, code, steepness)) in enumerate(zip(names, neurons, strict=True)):
        z = _sum(list(islice(links, count)), names, fields.get("connections")[1])
        if name is not None and at >= sizes[0]:
            units.append(
                _unit(Unit(name), z, code, steepness, line) if count else (Unit(name), Sum(bias=1.0))
            )
    inputs: Document = {name: {} for name in layers[0] if name}
    outputs: Document = {name: {} for name in layers[-1] if name}
    if "scale_included" not in fields.found or fields.counts("scale_included") == [0]:
        return assembled(inputs, units, outputs)
    note = "The file's scaling is included, as fann_scale_input and fann_descale_output apply it."
    return assembled(_scaled(fields, inputs, "in"), units, _scaled(fields, outputs, "out"), notes=[note])


def _layers(widths: list[int], biases: list[int]) -> Iterator[list[str | None]]:
    """The neurons' names. None stands for a bias neuron."""
    for layer, width in enumerate(widths):
        stem = "x" if layer == 0 else "y" if layer == len(widths) - 1 else f"h{layer}_"
        yield [*(f"{stem}{k + 1}" for k in range(width)), *[None] * biases[layer]]


def _sum(links: list[list[str]], names: list[str | None], line: int) -> Sum:
    edges = [(whole(source, "a neuron", line), finite(weight, "a weight", line)) for source, weight in links]
    if any(source >= len(names) for source, _ in edges):
        raise refusal(f"a connection leaves neuron {max(edges)[0]}, which does not exist", line=line)
    bias = sum(weight for source, weight in edges if names[source] is None)
    return Sum.of(((name, weight) for source, weight in edges if (name := names[source])), bias)


def _unit(unit: Unit, z: Sum, code: int, steepness: float, line: int) -> tuple[Unit, Sum]:
    if code not in _ACTIVATIONS:
        raise refusal(f"neuron {unit.name} has the unknown activation {code}", line=line)
    _, function, flattens = _ACTIVATIONS[code]
    if steepness < 0:
        raise refusal(f"neuron {unit.name} has a negative steepness", line=line)
    z = z * steepness
    if steepness and not (flattens and _CLIP / steepness >= _FLAT):
        z = unit.clamped(z, -_CLIP / steepness, _CLIP / steepness)
    return unit, function(unit, z)


def _scaled(fields: _Fields, entries: Document, side: str) -> Document:
    """FANN sees x as ((x - mean) / deviation + 1) * factor + new_min, or as it is if its column was constant."""
    keys = [f"scale_{key}_{side}" for key in ("mean", "deviation", "new_min", "factor")]
    scales: Document = {}
    for name, mean, deviation, low, factor in zip(
        entries, *(fields.numbers(k, len(entries)) for k in keys), strict=True
    ):
        if not deviation:
            scales[name] = {"scale": "none"}
            continue
        if not factor:
            raise refusal(f"the scale of {name} divides by 0", line=fields.get(keys[3])[1])
        scales[name] = {
            "scale": {"center": mean - deviation * (1 + low / factor), "spread": deviation / factor}
        }
    return scales
