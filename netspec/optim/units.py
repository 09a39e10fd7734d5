"""The center and the scale of each value that the optimiser sees.

An optimiser sees a value v as (v - center) / scale. A weight can take up any scale, but only a free bias can take up a
center, and a rule must see its cut-off exactly. So one input may be seen in several ways, and each edge picks one.
"""

from typing import NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.data.scaling import moments
from netspec.engine import Executor, Scored
from netspec.graph.parameters import Parameters
from netspec.graph.plan import Plan
from netspec.ops.activations import ACTIVATIONS
from netspec.optim.examples import Examples
from netspec.optim.settings import Settings
from netspec.sparse import nonzero_shares

CENTERED, SCALED, ISOTROPIC, RAW = range(4)
"""How an edge sees an input: standardised; over its root mean square; standardised by a spread that all the sources
of distances share; or as it is."""

_NOISE, _SMALL, _LARGE = 1e-13, 0.02, 10.0
_CELLS = 1 << 22  # node values held at once


class Units(NamedTuple):
    view: Ints  # [edge]: for an edge from an input, view * inputs + input; else -1
    view_center: Floats  # [view * inputs + input]
    view_scale: Floats
    center: Floats  # [node]: 0 for inputs
    scale: Floats  # [node]: 1 for inputs
    spread: Floats
    """[node]: decay acts on a weight times its source's spread, which is 0 for a constant input."""


def units_of(
    plan: Plan, parameters: Parameters, moving: Bools, hand: Floats, examples: Examples, settings: Settings
) -> Units:
    """`moving` marks the parameters that this stage trains. `hand` has the numbers that a person wrote, else NaN."""
    mean, deviation, spread = _input_moments(examples, settings)
    size, uncentered = _or_one(np.hypot(mean, deviation)), _uncentered(plan, examples, settings)
    absorbs = _absorbs(plan, parameters, moving)
    view = _views(plan, parameters, absorbs, examples.standardized_inputs)
    view[np.pad(uncentered, (0, plan.nodes - plan.inputs))[plan.source] & (view == CENTERED)] = SCALED
    shared = _or_one(deviation[plan.source[view == ISOTROPIC]].max(initial=0))
    ones, zeros = np.ones(plan.inputs), np.zeros(plan.inputs)
    is_unchanged = np.pad((mean == 0) & (deviation == 1), (0, plan.nodes - plan.inputs))
    view[is_unchanged[plan.source] & (view != ISOTROPIC)] = RAW
    center, scale, spreads = _node_units(plan, parameters, absorbs, hand, examples)
    spreads[: plan.inputs] = spread
    return Units(
        np.where(plan.source < plan.inputs, view * plan.inputs + plan.source, -1),
        np.concatenate([mean, zeros, mean, zeros]),
        np.concatenate([np.where(deviation > 0, deviation, size), size, shared * ones, ones]),
        center,
        scale,
        spreads,
    )


def _or_one(size: Floats) -> Floats:
    return np.where(size > 0, size, 1.0)


def _uncentered(plan: Plan, examples: Examples, settings: Settings) -> Bools:
    """[input]: the sparse ones keep their zeros, unless a center is part of the objective.

    Without centers, the steepest curvature is up to the number of them that a row sets, and SGD's steps could not
    bear that.
    """
    own = examples.is_sparse & examples.standardized_inputs
    is_steep = settings.optimizer == "sgd" and own.any() and nonzero_shares(examples.inputs)[own].sum() > 1
    matters = np.full(plan.nodes, settings.decay_biases or is_steep)
    matters[plan.source[plan.combines("distance")[plan.target]]] = True
    if plan.dropout:
        matters |= plan.dropout.rate > 0
    return np.asarray(examples.is_sparse & ~(matters[: plan.inputs] & examples.standardized_inputs))


def _input_moments(examples: Examples, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """The mean and the deviation that each input is seen by, and the spread that decay goes by.

    L-BFGS, Levenberg-Marquardt and least squares seek the minimum by any path. So they also rescale inputs that are
    not standardised but are very small, large or sparse, and leave the objective as it is.
    """
    standardized = examples.standardized_inputs
    rescaled = np.zeros_like(standardized)
    if settings.optimizer in ("lbfgs", "lm", "least_squares") and not standardized.all():
        size = examples.input_sizes
        rescaled = ~standardized & (((size > _NOISE) & (size < _SMALL)) | (size > _LARGE))
        rescaled |= ~standardized & examples.is_sparse & (size > _NOISE)
    mean, deviation = np.zeros(len(rescaled)), np.ones(len(rescaled))
    if (chosen := standardized | rescaled).any():
        mean[chosen], deviation[chosen] = np.array(moments(examples.inputs, examples.row_weight))[:, chosen]
    spread = np.where(standardized, deviation, 1.0)
    if settings.decay_biases:
        deviation[rescaled], mean[rescaled] = np.hypot(mean, deviation)[rescaled], 0
    # Scaled up all the way, a tiny input's weight would have a far steeper penalty than loss.
    deviation[rescaled] = np.hypot(deviation[rescaled], np.sqrt(settings.decay / examples.weight))
    return mean, deviation, spread


def _absorbs(plan: Plan, parameters: Parameters, moving: Bools) -> Bools:
    """[node]: whether its bias is free to take up the means of its sources."""
    loose = parameters.moves() & ~parameters.tied() & np.isnan(parameters.pull)
    loose &= np.isinf(parameters.lower) & np.isinf(parameters.upper)
    biases = plan.segments["bias"]
    return plan.is_sum() & loose[biases] & (moving[biases] | ~plan.any_per_node(moving))


def _views(plan: Plan, parameters: Parameters, absorbs: Bools, standardized: Bools) -> Ints:
    """[edge]: how it would see an input."""
    is_standardized = np.pad(standardized, (0, plan.nodes - plan.inputs))[plan.source]
    is_mixed = plan.any_per_node(~is_standardized | parameters.tied()[: plan.edges])
    view = np.select(
        [
            ~plan.any_per_node(parameters.moves()),
            plan.combines("distance") & is_mixed,
            plan.combines("distance") & (np.diff(plan.start) > 1),
            plan.combines("distance") | absorbs,
        ],
        [RAW, RAW, ISOTROPIC, CENTERED],
        SCALED,
    )
    return view[plan.target]


def _node_units(
    plan: Plan, parameters: Parameters, absorbs: Bools, hand: Floats, examples: Examples
) -> tuple[Floats, Floats, Floats]:
    """Of the outputs whose targets are standardised, and of the hidden nodes that share their units or the inputs'."""
    is_distance, scored = plan.combines("distance"), np.array(examples.scored.nodes, int)
    scalable = plan.per_node(False, [ACTIVATIONS[block.activation].homogeneous for block in plan.blocks])
    scalable &= ~is_distance
    scalable[plan.source[is_distance[plan.target]]] = scalable[plan.mask[plan.mask >= 0]] = False
    feeds = plan.loops.feeds if plan.loops else np.zeros(0, int)
    scalable[feeds] &= scalable[plan.states]
    scalable[plan.states] = False
    mean, deviation = _hand_moments(plan, hand, examples)
    for row in np.flatnonzero(examples.standardized_targets & scalable[scored]).tolist():
        labelled = examples.row_weight * (examples.costs[row] > 0)
        (mean[scored[row]],), (found,) = moments(examples.targets[row : row + 1], labelled)
        deviation[scored[row]] = found or abs(mean[scored[row]]) or 1.0

    known = np.isfinite(mean) & np.isfinite(deviation)
    centered = known & plan.is_sum() & plan.per_node(False, [b.activation == "linear" for b in plan.blocks])
    centered &= scalable & ~parameters.tied()[plan.segments["bias"]]
    centered[plan.source[~absorbs[plan.target]]] = centered[plan.fed_back] = False
    scale: Floats = np.where(centered, deviation, np.hypot(mean, deviation))
    scale[scored] = deviation[scored]
    scale[~(known & scalable)] = np.nan
    scalable[scored] = False
    # A named parameter is the weight from a constant 1, and its start tells its size.
    has_edges = np.diff(plan.start) > 0
    named = np.flatnonzero(
        (plan.source >= plan.inputs) & ~has_edges[plan.source] & (parameters.pull[: plan.edges] >= 0)
    )
    named = named[scalable[plan.target[named]] & (np.abs(hand[named]) > 0)]
    scale[plan.target[named]] = np.abs(hand[named])
    scalable[plan.source[~has_edges[plan.source]]] = False
    _pass_back(plan, hand, scale, scalable)
    scale = np.nan_to_num(scale, nan=1)
    if any(block.activation == "indicator" for block in plan.blocks):  # a rule must see its cut-off exactly
        scale = np.exp2(np.round(np.log2(scale)))
    center, spread = np.where(centered, mean, 0.0), np.where(known, deviation, scale)
    for each in (center, scale, spread):  # a state is a plain copy of its node
        each[plan.states] = each[feeds]
    return center, scale, spread


def _hand_moments(plan: Plan, hand: Floats, examples: Examples) -> tuple[Floats, Floats]:
    """Of the unbounded hidden nodes to which hand weights carry the units of standardised inputs; else NaN."""
    mean, deviation = np.full(plan.nodes, np.nan), np.full(plan.nodes, np.nan)
    unset = np.isnan(hand[: plan.edges])
    hidden = plan.per_node(False, [ACTIVATIONS[block.activation].high == np.inf for block in plan.blocks])
    hidden[list(examples.scored.nodes)] = hidden[plan.states] = hidden[plan.fed_back] = False
    carries = np.pad(examples.standardized_inputs, (0, plan.nodes - plan.inputs))
    for block in plan.blocks if (hidden & plan.any_per_node(~unset)).any() else ():
        edges = plan.edges_of(block)
        carries[plan.target[edges][carries[plan.source[edges]] & ~unset[edges]]] = True
        carries[block.first : block.last] &= hidden[block.first : block.last]
    if len(nodes := np.flatnonzero(hidden & carries)):
        executor = Executor(plan, Scored(), "numpy", float)
        executor.weights[:] = np.where(np.isnan(hand), ~plan.in_segment("weight"), hand)
        rows = slice(None, None, -(-examples.rows // max(_CELLS // plan.nodes, 1000)))
        values = executor.run(examples.inputs[:, rows], nodes)
        mean[nodes], deviation[nodes] = moments(values, examples.row_weight[rows])
    # Weights that are left to training add about 1 to a node's deviation.
    deviation[(deviation == 0) | (plan.any_per_node(unset) & (deviation < _LARGE))] = np.nan
    return mean, deviation


def _pass_back(plan: Plan, hand: Floats, scale: Floats, scalable: Bools) -> None:
    """Fill in the `scale` of each source that must supply a node's units, since its weight there is a hand number."""
    for block in reversed(plan.blocks):
        edges = plan.edges_of(block)
        source, target, size = plan.source[edges], plan.target[edges], np.abs(hand[edges])
        supplies = np.isnan(scale[source]) & scalable[source] & (size > 0) & ~np.isnan(scale[target])
        if not supplies.any():
            continue
        if block.combiner == "product":
            factors = np.log(np.where(size > 0, size, 1) * np.nan_to_num(scale[source], nan=1))
            rest = scale[target] / np.exp(np.bincount(target, factors))[target]
            shares = rest ** (1 / np.maximum(np.bincount(target, supplies), 1)[target])
        else:
            total = (
                np.bincount(target, np.where(supplies, size, 0))[target] if block.combiner == "sum" else size
            )
            shares = scale[target] / np.where(supplies, total, 1)
        np.fmax.at(scale, source[supplies], shares[supplies])
