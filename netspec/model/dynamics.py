"""Clamped nodes, and what a trajectory that does not settle is doing instead."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.errors import NetspecError, Problem, listed, quoted, suggest
from netspec.graph.graph import Graph
from netspec.graph.plan import Loops

_HUGE = 1e30
_DAMP = "weaken the loop, or give its nodes smaller steps, as in x + 0.1 * (... - x)"
_BOUND = "weaken the loop, or give it an activation that levels off"


def held_nodes(graph: Graph, hold: Mapping[str, Any]) -> dict[int, float]:
    """From names to nodes. A group is held whole."""
    held: dict[int, float] = {}
    for name, value in hold.items():
        if not len(nodes := graph.nodes(name)):
            hint = suggest(str(name), graph.symbols.spans)
            raise NetspecError(Problem(f"there is no node {quoted(name)} to hold", hint))
        if getattr(graph.settings(nodes[0]), "words", None):
            raise NetspecError(Problem(f"{quoted(name)} is an input of words", "give it as NAME=VALUE"))
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = np.nan
        if not isfinite(number):
            message = f"{quoted(name)} cannot be held at {quoted(value)}"
            raise NetspecError(Problem(message, "give a number, such as 0 or 0.5"))
        held |= dict.fromkeys(nodes.tolist(), number)
    return held


def unsettled(values: Floats, names: Sequence[str], loops: Loops) -> tuple[str, str] | None:
    """If `values`, [step, node], end in motion: which nodes move and how, and the fix."""
    steps = len(values) - 1
    if not np.isfinite(values[-1]).all():
        # A value may be undefined at first, and recover once its sources have moved.
        step = int(np.flatnonzero(np.isfinite(values).all(axis=1))[-1]) + 1
        if (huge := np.abs(values[step - 1]) > _HUGE).any():
            return f"the network does not settle: {_subject(names, huge, 'grow')} without bound", _BOUND
        node = int(np.argmin(np.isfinite(values[step]) | np.isfinite(values[-1])))
        message = f"node {quoted(names[node])} comes to {values[step, node]} at step {step:,}"
        return message, "give its sources a `start` that keeps it in its domain"
    moves = np.diff(values, axis=0)
    if (np.abs(moves[-1]) <= loops.tolerance + 16 * np.finfo(float).eps * np.abs(values[-1])).all():
        return None
    span = max(steps // 4, 1)
    earlier, late = np.abs(moves[-2 * span : -span]).max(axis=0, initial=0), np.abs(moves[-span:]).max(axis=0)
    order = np.argsort(-late, kind="stable")
    names, moving, lead = [names[at] for at in order], late[order] > loops.tolerance, order[0]
    signs = np.sign(moves[-3 * span :, lead])
    turns = np.count_nonzero(np.diff(signs[signs != 0])) > 1
    opening = f"the network does not settle in {steps:,} step{'s' * (steps != 1)}"
    if span < 3 or late[lead] < (0.9 if turns else 0.999) * earlier[lead]:
        by = f"by up to {np.abs(moves[-1]).max():.2g} a step"
        return (
            f"{opening}: {_subject(names, moving, 'still move')}, {by}",
            "raise steps or tolerance in [loops]",
        )
    if not turns:
        return f"{opening}: {_subject(names, moving, 'grow')}", _BOUND
    if late[lead] > 1.5 * earlier[lead]:
        return f"{opening}: {_subject(names, moving, 'oscillate')}, with swings that grow", _BOUND
    return f"{opening}: {_subject(names, moving, 'oscillate')}", _DAMP


def _subject(names: Sequence[str], chosen: Any, verb: str) -> str:
    some = [name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen]
    return f"{listed(some, 5)} {verb}{'s' * (len(some) == 1)}"
