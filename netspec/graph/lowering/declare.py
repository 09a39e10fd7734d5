"""Enters the parameters of generated nodes among the declarations."""

import numpy as np

from netspec.arrays import Bools, Ints
from netspec.graph.declarations import Declarations, Declared
from netspec.graph.graph import NamedPlan
from netspec.graph.lowering.records import BIAS

_PATTERN_SHARE = 0.25


def _params(named: NamedPlan, ends: list[tuple[int, int]]) -> Ints:
    source, target = np.array(ends, int).reshape(-1, 2).T
    edges = named.plan.find_edges(named.number[source], named.number[target])
    return np.where(source == BIAS, named.plan.index("bias", named.number[target]), edges)


def declare_generated(named: NamedPlan, declarations: Declarations) -> None:
    lowered, plan = named.lowered, named.plan
    params, values = _params(named, list(lowered.fixed)), np.array(list(lowered.fixed.values()))
    declarations.generated[params] = True
    declarations.unit[params] = False
    constants = ~np.isnan(values) & declarations.exists[params]
    declarations.stated[params[constants]] = declarations.earlier[params[constants]] = values[constants]
    declarations.fixed[params[constants]] = True
    is_soft = np.isin(plan.target, named.number[lowered.soft])
    declarations.default[: plan.edges][is_soft] = 0
    for numbers in lowered.numbers:
        numbers.params = own = _params(named, numbers.ends)
        if numbers.implied is not None:
            declarations.stated[own] = declarations.earlier[own] = numbers.implied
            declarations.decays[own] = True
        shape = (len(own),) if len(own) > 1 else ()
        declarations.declare(Declared(numbers.key, numbers.parameter, own, shape), named.symbols.problems)
        declarations.decay_factor[own] = numbers.decay_factor
        if numbers.signs is not None:
            declarations.polarity[own] = numbers.signs
        if numbers.ties is not None:
            declarations.tie[own] = list(map(declarations.tie_number, numbers.ties))
    if lowered.soft:
        _set_soft_decay(named, declarations, is_soft)


def _set_soft_decay(named: NamedPlan, declarations: Declarations, is_soft: Bools) -> None:
    """The n edges that `from` adds to a rule each decay n times as hard, so that they cannot outweigh its conditions.

    A pattern is a consensus that few true cases match in full. So its gate, and each gate that builds on it, decays
    toward the same rule with smaller weights, under which a near miss counts for something.
    """
    lowered, plan = named.lowered, named.plan
    added = np.flatnonzero(is_soft & ~declarations.generated[: plan.edges])
    declarations.decay_factor[added] = np.bincount(plan.target[added])[plan.target[added]]
    is_graded = np.isin(np.arange(plan.nodes), named.number[lowered.patterns])
    for block in plan.blocks:
        edges = plan.edges_of(block)
        is_graded[plan.target[edges][is_graded[plan.source[edges]]]] = True
    for condition in lowered.conditions:
        params = condition.numbers.params
        if condition.field != "cut" and is_graded[plan.owner[params]].all():
            declarations.decay_share[params] = _PATTERN_SHARE
            if condition.field == "weight":
                declarations.decay_factor[params] = _PATTERN_SHARE**-2
