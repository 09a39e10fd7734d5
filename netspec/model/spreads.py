"""How much each node's value varies, which says how much a weight on it matters."""

import numpy as np

from netspec.arrays import Floats
from netspec.model.model import Model
from netspec.ops.activations import ACTIVATIONS

_EVEN = 12**-0.5  # the standard deviation of values spread evenly from 0 to 1
_LIKE_THEIR_SUM = ("linear", "relu", "softplus", "abs")


def deviations(model: Model) -> Floats:
    """[node]: roughly the standard deviation of the value that its edges see; NaN where it is unknown."""
    plan = model.graph.plan
    found = np.concatenate([_of_inputs(model), np.full(plan.nodes - plan.inputs, np.nan)])
    _carry(model, found)
    # What is known of a node is known of its state, and so of what that feeds.
    while plan.loops and (np.isnan(found[plan.states]) & np.isfinite(found[plan.loops.feeds])).any():
        found[plan.states] = np.where(
            np.isnan(found[plan.states]), found[plan.loops.feeds], found[plan.states]
        )
        _carry(model, found)
    return np.where(np.isfinite(found), found, np.nan)


def _carry(model: Model, found: Floats) -> None:
    plan = model.graph.plan
    for block in plan.blocks[bool(plan.loops) :]:
        op, nodes = ACTIVATIONS[block.activation], slice(block.first, block.last)
        if plan.loops and nodes == plan.states:
            # Only a bounded activation says how much a node on a loop varies.
            spans = [
                ACTIVATIONS[each.activation].high - ACTIVATIONS[each.activation].low for each in plan.blocks
            ]
            found[nodes] = plan.per_node(np.nan, spans)[plan.loops.feeds] * _EVEN
        elif np.isfinite(op.high - op.low):
            found[nodes] = (op.high - op.low) * _EVEN
        elif block.combiner == "sum" and block.activation in _LIKE_THEIR_SUM:
            edges = plan.edges_of(block)
            with np.errstate(all="ignore"):
                variances = np.square(model.values[edges] * found[plan.source[edges]])
            # As if the sources were independent.
            found[nodes] = np.sqrt(
                np.bincount(plan.target[edges] - block.first, variances, len(found[nodes]))
            )
        # An input with its empty cells filled in varies as the input does.
        owner = model.graph.owner[nodes]
        if block.activation == "linear":
            found[nodes] = np.where(owner < plan.inputs, found[owner], found[nodes])


def _of_inputs(model: Model) -> Floats:
    """From the training rows; else from the input's words or range; else from its scale."""
    encoding, stated = model.encoding, np.full(model.graph.plan.inputs, np.nan)
    for field in encoding.fields:
        entry = model.spec.inputs.get(field.name)
        if field.words:
            share = 1 / len(field.words)
            stated[list(field.features)] = (
                np.std(field.numbers) if field.numbers else (share * (1 - share)) ** 0.5
            )
        elif entry and entry.range:
            stated[list(field.features)] = (entry.range[1] - entry.range[0]) * _EVEN
    measured, scale = model.statistics[1], encoding.inputs
    is_guess = np.isnan(measured) | (measured == abs(scale.spread))  # a scale stands in for unrecorded rows
    found = np.where(is_guess & ~np.isnan(stated), stated, measured) / abs(scale.spread)
    is_scaled = (scale.center != 0) | (scale.spread != 1)
    by_scale = np.where(np.array(scale.method, str) == "minmax", _EVEN, 1.0)
    return np.where(is_scaled & (np.isnan(found) | np.isnan(scale.center)), by_scale, found)
