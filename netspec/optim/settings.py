"""The settings of one stage of training, with every default resolved."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Bools
from netspec.engine import EngineName, can_unroll, choose_engine, pass_work, with_lookups
from netspec.graph.plan import Plan
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.updates import UPDATES
from netspec.optim.examples import Examples

_DESCENTS = ("sgd", "adam")
_ITERATIVE = ("lbfgs", "lm", "rprop+", "rprop-", *_DESCENTS)
ONLY_FOR = {
    "rate": _DESCENTS,
    "batch": _DESCENTS,
    "shuffle": _DESCENTS,
    "momentum": ("sgd",),
    "max_step": ("rprop+", "rprop-"),
    "standardize": ("least_squares",),
    **dict.fromkeys(("epochs", "tolerance", "target_rmse", "patience", "seconds"), _ITERATIVE),
    **dict.fromkeys(("restarts", "jitter", "keep", "weights"), _ITERATIVE),
}
"""The keys that only some optimisers use."""

_FULL_BATCH_WORK = 1e9  # edge-rows in one pass; past this, minibatches reach a good fit sooner
_RESTART_WORK = 1e7
_LM_WORK, _LM_FREE, _LM_LINEAR_FREE = 5e7, 60, 1000  # past these, L-BFGS is quicker
_LM_PASSES = 5  # for a linear problem, with its metrics and diagnosis


class Unknowns(NamedTuple):
    """The facts about a stage's free parameters that decide its default optimiser."""

    free: int
    are_named: bool  # whether some are [parameters]
    are_curves: bool  # whether some are the heights of curves or bands
    are_linear: bool  # see `engine.is_linear`
    are_given: bool  # whether all the weights have values to start from
    are_additive: bool = False  # whether all belong to outputs whose decay the rows can choose

    def suit_lm(self, work: float) -> bool:
        if self.are_linear:
            return self.are_curves and self.free <= _LM_LINEAR_FREE
        return self.are_named and self.free <= _LM_FREE and work <= _LM_WORK


@dataclass(frozen=True)
class Settings:
    optimizer: str
    rate: float
    momentum: float
    batch: int
    shuffle: bool
    max_step: float
    standardize: bool
    epochs: int
    tolerance: float
    target_rmse: float | None
    patience: int | None
    seconds: float | None
    decay: float
    decay_biases: bool
    decay_toward: str
    init: str
    seed: int
    dtype: str
    engine: EngineName
    restarts: int
    jitter: float
    keep: int
    weights: str
    chooses_decay: bool = False
    """Whether the rows choose the penalties that they can. `decay` is then for the other weights."""
    chooses_engine: bool = False

    def uses(self, key: str) -> bool:
        return self.optimizer in ONLY_FOR.get(key, (self.optimizer,))

    @property
    def is_spinning(self) -> bool:
        """Whether threads share each update of the step loop. Several starts keep them busy as it is."""
        return self.optimizer in UPDATES and self.restarts == 1

    @property
    def is_vectorized(self) -> bool:
        """Whether fits like this one can be vectorised across models: see `engine.run_together`."""
        return self.engine == "unrolled" and self.batch == 1 and self.optimizer in _DESCENTS

    def passes(self, rows: int) -> float:
        """About how many batches all the starts will take. L-BFGS seldom needs all its epochs."""
        if self.optimizer == "lm" or (self.optimizer == "lbfgs" and self.chooses_decay):
            return _LM_PASSES * self.restarts
        epochs = min(self.epochs, max(300, self.epochs // 3)) if self.optimizer == "lbfgs" else self.epochs
        return (1 + epochs * rows / self.batch) * self.restarts

    def record(self) -> dict[str, Any]:
        """The settings that had an effect, as keys of [train]."""
        values = asdict(self)
        del values["chooses_engine"]
        values["decay"] = "auto" if values.pop("chooses_decay") else self.decay
        return {key: value for key, value in values.items() if value is not None and self.uses(key)}


def default_decay(examples: Examples) -> float:
    """Decay is weighed against the summed loss, so it shrinks with that: for few rows, and for small targets."""
    decay = 0.1
    if not any(loss.startswith("cross_entropy") for loss in examples.scored.losses):
        labelled = [(t, c) for t, c in zip(examples.targets, examples.costs, strict=True) if c.any()]
        with np.errstate(over="ignore"):
            variances = [np.average(np.square(t - np.average(t, weights=c)), weights=c) for t, c in labelled]
        decay = 0.3 * (1.0 if examples.standardized_targets.any() else min(max(variances, default=1.0), 1.0))
    return float(f"{decay * min(examples.weight / 100, 1) ** 1.5:.2g}")


def has_trained_jumps(plan: Plan, moving: Bools) -> bool:
    """Whether the gradient passes through a step: whether one has a `moving` parameter, or depends on one."""
    jumps = plan.per_node(False, [ACTIVATIONS[block.activation].surrogate for block in plan.blocks])
    changes = np.bincount(plan.owner[moving], minlength=plan.nodes) > 0
    changes[plan.states] = changes.any()
    for block in plan.blocks if jumps.any() else ():
        edges = plan.edges_of(block)
        changes[plan.target[edges][changes[plan.source[edges]]]] = True
    return bool((jumps & changes).any())


def resolve(
    given: Mapping[str, Any], plan: Plan, examples: Examples, *, jumps: bool, unknowns: Unknowns | None = None
) -> Settings:
    """The stated settings, and for the others the defaults that suit this network and these rows."""
    rows, weight = examples.rows, examples.weight
    work = rows * examples.row_work(plan)
    is_additive = bool(unknowns and unknowns.are_additive and given.get("optimizer") != "least_squares")
    has_curves = bool(is_additive and unknowns and unknowns.are_curves)
    chooses_decay = given.get("decay", "auto" if has_curves else None) == "auto"
    given = {key: value for key, value in given.items() if (key, value) != ("decay", "auto")}
    if "rate" in given or "momentum" in given or "batch" in given:
        usual = "sgd"
    elif plan.dropout:
        usual = "adam"
    elif chooses_decay and is_additive:
        usual = "lbfgs"  # it starts at the minimum, or near it
    elif unknowns and unknowns.suit_lm(work) and not jumps and set(examples.scored.losses) == {"squared"}:
        usual = "lm"
    else:
        # A line search needs the true derivative, which a jump does not have.
        usual = "adam" if jumps or work > _FULL_BATCH_WORK else "lbfgs"
    optimizer = given.get("optimizer", usual)
    batch = given.get("batch", 128 if optimizer == "adam" and rows > 1000 else "all")
    batch = min(batch, rows) if batch != "all" and optimizer in _DESCENTS else rows
    is_rprop, keep = optimizer.startswith("rprop"), given.get("keep", 1)
    epochs = 1000 if batch == rows else max(20, min(1000, 50_000 * batch // rows))
    values: dict[str, Any] = {
        "rate": 0.1 if optimizer == "sgd" else 0.02 if batch == rows else 0.003,
        "momentum": 0.0,
        "shuffle": True,
        "max_step": 0.1,
        "standardize": False,
        "epochs": 10_000 if is_rprop else epochs,
        "tolerance": 0.01 if is_rprop else 0.0 if batch < rows else float(f"{1e-5 * weight:.3g}"),
        "target_rmse": None,
        "patience": None,
        "seconds": None,
        "decay": 0.0 if jumps or optimizer == "least_squares" else default_decay(examples),
        "decay_biases": False,
        "decay_toward": "hand",
        "init": "fan_in",
        "seed": 0,
        "dtype": "float64",
        "engine": "auto",
        "restarts": max(keep, 4 if optimizer == "lbfgs" and work < _RESTART_WORK else 1),
        "jitter": 1.0,
        "keep": keep,
        "weights": "best",
    }
    if chooses_decay:
        values |= {"chooses_decay": True} | ({"restarts": keep} if is_additive else {})
    if optimizer == "lm":
        needs_one_start = unknowns and (unknowns.are_linear or unknowns.are_given)
        values |= {
            "tolerance": 0.0,
            "restarts": max(keep, 1 if needs_one_start or work >= _RESTART_WORK else 4),
        }
        values["engine"] = "auto" if unknowns and unknowns.are_linear else "numpy"
        given = {key: value for key, value in given.items() if (key, value) != ("engine", "auto")}
    values |= {key: value for key, value in given.items() if optimizer in ONLY_FOR.get(key, (optimizer,))}
    values |= {"optimizer": optimizer, "batch": batch}
    if optimizer == "least_squares":
        values |= {"restarts": 1, "keep": 1, "epochs": 1}
    if not can_unroll(plan) and values["engine"] == "unrolled":
        values["engine"] = "compiled"
    settings = Settings(**values)
    if values["engine"] == "auto":
        return replace(settings, engine=auto_engine(plan, examples, settings), chooses_engine=True)
    return settings


def auto_engine(
    plan: Plan, examples: Examples, settings: Settings, *, alike: int = 1, fits: int = 1
) -> EngineName:
    """The fastest engine for a number of `fits` of this size, of which `alike` have this wiring."""
    passes = settings.passes(examples.rows)
    if examples.is_sparse.any():  # a lookup is taken to cost as much as any other edge
        whole, plan = plan, with_lookups(plan, examples.is_sparse).plan
        passes *= examples.row_work(whole) / pass_work(plan)
    return choose_engine(plan, examples.scored, settings.batch, alike * passes, (fits - alike) * passes)
