"""The map from the free vector θ to a network's parameters."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import MOST_REPORTED, quoted
from netspec.graph.declarations import Declarations
from netspec.graph.plan import Plan

Complain = Callable[[int, str, str], None]
"""Notes a problem with a parameter: its number, what is wrong with it, and the fix."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """θ is `weights[free]`. Each follower is `sign` times its leader, whose entries apply to the whole tie.

    The other arrays have an entry for each parameter.
    """

    free: Ints
    follower: Ints
    leader: Ints
    sign: Floats
    lower: Floats
    upper: Floats
    pull: Floats  # NaN where decay applies instead
    toward: Floats
    is_weight: Bools
    is_bias: Bools
    decay_factor: Floats
    decay_share: Floats
    """Decay shrinks a parameter toward this share of its hand value."""

    def place(self, theta: Floats, base: Floats) -> Floats:
        """The parameters, with θ in the free ones and `base` in the rest."""
        weights = base.copy()
        weights[self.free] = np.clip(theta.astype(float), self.lower[self.free], self.upper[self.free])
        return self.apply_ties(weights)

    def apply_ties(self, values: Floats) -> Floats:
        """Set each follower from its leader, in place."""
        if len(self.follower):
            values[self.follower] = self.sign * values[self.leader]
        return values

    def tied_gradient(self, gradient: Floats) -> Floats:
        """Give each use of a tie the derivative of the whole tie, in place."""
        np.add.at(gradient, self.leader, self.sign * gradient[self.follower])
        return self.apply_ties(gradient)

    def leaders(self) -> tuple[Ints, Floats]:
        """[size]: the parameter that each one follows, which may be itself, and with what sign."""
        leader, sign = np.arange(len(self.lower)), np.ones(len(self.lower))
        leader[self.follower], sign[self.follower] = self.leader, self.sign
        return leader, sign

    def fill_leaders(self, values: Floats) -> None:
        """Give each leader that is NaN the value that a follower implies, in place."""
        unset = np.isnan(values[self.leader])
        values[self.leader[unset]] = (self.sign * values[self.follower])[unset]

    def untied(self) -> "Parameters":
        return replace(self, follower=self.follower[:0], leader=self.leader[:0], sign=self.sign[:0])

    def only(self, chosen: Bools) -> "Parameters":
        """Free only the chosen parameters. A tie stays free if any of its uses is chosen."""
        chosen = chosen.copy()
        chosen[self.leader[chosen[self.follower]]] = True
        return replace(self, free=self.free[chosen[self.free]])

    def moves(self) -> Bools:
        """[size]: the parameters that training changes."""
        moves = np.zeros(len(self.lower), bool)
        moves[self.free] = True
        moves[self.follower] = moves[self.leader]
        return moves

    def tied(self) -> Bools:
        """[size]: the parameters that share their value with others."""
        tied = np.zeros(len(self.lower), bool)
        tied[self.follower] = tied[self.leader] = True
        return tied

    def penalty(self, decay: float, decay_biases: bool) -> tuple[Floats, Floats]:
        """The strength and the centre of each parameter's ½·strength·(w - centre)²."""
        pulled = ~np.isnan(self.pull)
        decayed = decay * self.decay_factor * (self.is_weight | (self.is_bias & decay_biases))
        strength = np.zeros(len(pulled))
        strength[self.free] = np.where(pulled, self.pull, decayed)[self.free]
        return strength, self.toward


def resolve(
    plan: Plan, declarations: Declarations, stored: Floats | None, hand: Floats, complain: Complain
) -> tuple[Parameters, Floats, Floats]:
    """The constraints, and the given and `hand` values or NaN. `stored` values serve where the spec has none."""
    lower, upper = declarations.bounds()
    if stored is not None:
        declarations.unit &= np.isnan(stored)  # a stored weight says as much as a written one
    given, fixed = declarations.stated.copy(), declarations.fixed | declarations.unit | ~declarations.exists
    pull, toward = declarations.pull.copy(), declarations.toward.copy()
    tied = np.flatnonzero(declarations.tie >= 0)
    _, first, tie = np.unique(declarations.tie[tied], return_index=True, return_inverse=True)
    leader = tied[first][tie]
    sign = (declarations.tie_sign[tied] * declarations.tie_sign[leader]).astype(float)
    names = list(declarations.ties)

    def report(wrong: Ints, fault: Callable[[int], str], hint: str) -> None:
        _, once = np.unique(declarations.said_by[wrong], return_index=True)
        for param in wrong[once][:MOST_REPORTED].tolist():
            complain(param, fault(param), hint)

    def share(array: Floats, what: str, sign: Floats) -> None:
        """Give every use of a tie the one value that some of them state."""
        stated = ~np.isnan(array[tied])
        common = np.full(len(first), np.nan)
        common[tie[stated][::-1]] = (sign * array[tied])[stated][::-1]
        differing = tied[stated & (sign * array[tied] != common[tie])]
        hint = "give it once, or the same everywhere"
        report(
            differing,
            lambda s: f"differs in {what} from the rest of tie {quoted(names[declarations.tie[s]])}",
            hint,
        )
        array[tied] = sign * common[tie]

    share(given, "value", sign)
    if stored is not None:
        unsaid = np.isnan(given) & declarations.exists
        given[unsaid] = stored[unsaid]
        share(given, "value", sign)
    share(toward, "toward", sign)
    hand = np.where(np.isnan(given), np.nan, hand)
    common = np.full(len(first), np.nan)
    np.fmax.at(common, tie, sign * hand[tied])
    hand[tied] = sign * common[tie]
    share(pull, "pull", np.abs(sign))
    low, high = np.where(sign > 0, [lower[tied], upper[tied]], [-upper[tied], -lower[tied]])
    np.maximum.at(lower, leader, low)
    np.minimum.at(upper, leader, high)
    np.logical_or.at(fixed, leader, fixed[tied])
    lower[tied], upper[tied] = np.where(
        sign > 0, [lower[leader], upper[leader]], [-upper[leader], -lower[leader]]
    )
    fixed[tied] = fixed[leader]

    def outside(param: int) -> str:
        flip = (
            declarations.declared[declarations.said_by[param]].sign if declarations.said_by[param] >= 0 else 1
        )
        low, high = sorted([flip * lower[param] + 0, flip * upper[param] + 0])
        return f"is {flip * given[param] + 0:g}, outside its bounds [{low:g}, {high:g}]"

    empty = lower > upper
    report(np.flatnonzero(empty), lambda _: "has bounds that no number meets", "loosen sign, min or max")
    report(
        np.flatnonzero(~empty & ((given < lower) | (given > upper))), outside, "change the value or the bound"
    )
    unset = fixed & np.isnan(given) & np.isnan(declarations.default)
    report(np.flatnonzero(unset), lambda _: "is fixed, but has no value", "give it one")

    follows = tied != leader
    fixed[tied[follows]] = True
    centre = np.where(np.isnan(toward), np.nan_to_num(given), toward)
    free = np.flatnonzero(~fixed)
    parameters = Parameters(
        free=free,
        follower=tied[follows],
        leader=leader[follows],
        sign=sign[follows],
        lower=lower,
        upper=upper,
        pull=pull,
        toward=centre,
        is_weight=declarations.decays,
        is_bias=plan.in_segment("bias"),
        decay_factor=declarations.decay_factor,
        decay_share=declarations.decay_share,
    )
    return parameters, given, hand
