"""A network with loops, step by step: lines for a chart, frames for the diagram, and how it ends."""

from collections.abc import Mapping

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.designer.cases import Case
from netspec.designer.scene import Scene
from netspec.network import Network
from netspec.spec.text import Document
from renderer.text import count, number

_MOST_FRAMES, _MOST_LINES, _MOST_TURNS = 150, 6, 16
_VISIBLE = 1e-3  # a move, as a share of the chart's height
_RUNAWAY = 1e3  # times the size of the first values


def playback(scene: Scene, net: Network, case: Case, hold: Mapping[str, float]) -> Document:
    path = net.simulate(case, hold=hold)
    names = path.leading(_MOST_LINES)
    lines = np.array([path[name] for name in names])
    steps = _worth_showing(lines, path.is_settled)
    lines = lines[:, steps]
    finite = lines[np.isfinite(lines)]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    heights = np.nan_to_num((high - lines) / (high - low or 1)).clip(0, 1)
    places = steps / max(steps[-1], 1)
    inputs = dict(
        zip(net.graph.names, net.run(net.case(case)[:, None])[: net.graph.plan.inputs, 0], strict=False)
    )
    words = {name: value or "empty" for name, value in case.items() if isinstance(value, str)}
    series = {name: np.full(len(steps), value) for name, value in inputs.items()}
    series |= {name: values[steps] for name, values in path.items()}
    ending = "Settles in" if path.is_settled else "Stops after"
    return {
        "steps": steps.tolist(),
        "frames": scene.frames(series, words),
        "lines": [
            {"name": name, "points": " ".join(f"{x:.4f},{y:.4f}" for x, y in zip(places, line, strict=True))}
            for name, line in zip(names, heights, strict=True)
        ],
        "top": number(high),
        "bottom": number(low),
        "verdict": path.problem.message if path.problem else f"{ending} {count(path.steps, 'step')}",
        "hint": path.problem.hint if path.problem else "",
        "isUnsettled": path.problem is not None,
    }


def _worth_showing(lines: Floats, is_settled: bool) -> Ints:
    """The steps until `lines`, [node, step], lie still to the eye, have swung often, or have run away."""
    with np.errstate(all="ignore"):
        size, last = np.nan_to_num(np.abs(lines)).max(axis=0), lines.shape[1] - 1
        moves = np.nan_to_num(np.diff(lines, axis=1))
        if is_settled:
            left = np.nan_to_num(np.abs(lines - lines[:, -1:])).max(axis=0)
            last = min(last, np.flatnonzero(left > _VISIBLE * left.max()).max(initial=0) + 3)
        else:
            lead = moves[np.abs(moves).max(axis=1, initial=0).argmax()]
            moving = np.flatnonzero(lead)
            turns = moving[1:][np.diff(np.sign(lead[moving])) != 0]
            far = np.flatnonzero(size > _RUNAWAY * max(size[:3].max(), 1))
            last = min([last, *turns[_MOST_TURNS:][:1], *far[:1]])
    stride = -(-last // _MOST_FRAMES) | 1  # an even one would hide a swing from step to step
    return np.unique(np.append(np.arange(0, last, stride), last))
