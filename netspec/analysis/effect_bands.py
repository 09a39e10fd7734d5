"""A network's effects on one output, as bands to plot."""

import numpy as np

from netspec.data.targets import Target
from netspec.training.uncertainty import Effect, Uncertainty
from renderer.plots import Band

_SUMS = {"sigmoid": "the log-odds", "softmax": "the log-odds", "exp": "the logarithm"}


def effect_bands(found: Uncertainty, target: Target) -> tuple[dict[str, dict[str, Band]], str]:
    """Input to class, or output, to its band, the largest effect first; and what the effects are added to."""
    model, is_linear = found.model, target.activation == "linear"
    spread = float(model.fitted_encoding.outputs.spread[target.rows[0]]) if is_linear else 1.0
    nodes = [model.graph.names[model.encoding.scored[row]] for row in target.rows]
    panels = {effect.input: dict[str, Band]() for effect in found.effects if effect.node in nodes}
    for node, label in zip(nodes, target.classes or [target.name], strict=True):
        for effect in found.effects:
            if effect.node == node:
                panels[effect.input][label] = _band(effect, spread)
    return panels, target.name if is_linear else _SUMS.get(target.activation, "the sum")


def _band(effect: Effect, spread: float) -> Band:
    style = "steps" if effect.shape == "bands" else "points" if len(effect.x) <= 2 else "line"
    value, low, high = spread * np.array(effect.band[:3])
    empty = effect.empty and (
        spread * effect.empty.value,
        spread * effect.empty.low,
        spread * effect.empty.high,
    )
    return Band(effect.words or effect.x.tolist(), value, low, high, style, empty)
