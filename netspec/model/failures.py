"""Why a row has no answer: a node that is not finite, or loops that do not settle."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.engine import rounding
from netspec.errors import listed, quoted
from netspec.graph.graph import Graph
from netspec.graph.plan import Loops

_HUGE = 1e30
_CORRECT = "this row is outside what the network can compute; correct the row or the node"
_DAMP = "weaken the loop, or give its nodes smaller steps, as in x + 0.1 * (... - x)"
_BOUND = "weaken the loop, or give it an activation that levels off"


def first_not_finite(graph: Graph, values: Floats, scored: Sequence[int]) -> tuple[str, str]:
    """Of the nodes that lead to an output, and the fix. `values` is [node]."""
    node = int(np.argmax(~np.isfinite(values) & graph.upstream(scored)))
    plan, name = graph.plan, quoted(graph.names[graph.owner[node]])
    if node < plan.inputs:
        return f"input {name} is too large to scale", _CORRECT
    if plan.mask[node] >= 0:
        return f"no member of {name}'s softmax is offered", _CORRECT
    part = "a part of " if graph.is_generated[node] else ""
    return f"{part}node {name} ({plan.block_of(node).activation}) comes to {values[node]}", _CORRECT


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
    with np.errstate(all="ignore"):
        moves = np.nan_to_num(np.diff(values, axis=0), nan=np.inf, posinf=np.inf, neginf=-np.inf)
    if (np.abs(moves[-1]) <= loops.tolerance + rounding(float) * np.abs(values[-1])).all():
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
