"""What the spec says about each number of the network, as arrays over the plan's parameters."""

from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import Key, Problem
from netspec.graph.edgelist import Attributes, is_said
from netspec.graph.plan import Plan
from netspec.graph.symbols import MAY_FOLLOW
from netspec.ops.combiners import COMBINERS
from netspec.spec.names import dotted
from netspec.spec.values import Linspace, Parameter


class Declared(NamedTuple):
    """A parameter of the spec, and the parameters that it covers: -1 stands for one that was removed."""

    key: Key
    parameter: Parameter | None
    params: Ints
    shape: tuple[int, ...]
    """Of a full `value`: () for one number, (n,) for a list, (targets, sources) for a matrix."""

    @property
    def sign(self) -> int:
        """A parameter holds this times what the user writes."""
        return -1 if self.key[2:] == ("threshold",) else 1


def spread(values: Any, declared: Declared) -> Floats | None:
    """One number for each parameter of a declaration, as the user writes them; None if the shape is wrong."""
    count, shape = len(declared.params), declared.shape
    if isinstance(values, Linspace):
        return np.linspace(values.linspace[0], values.linspace[1], count) if len(shape) < 2 else None
    if not isinstance(values, list):
        return np.full(count, float(values))
    if isinstance(values[0], list):
        one_row = len(values) == 1 and len(shape) < 2
        wanted = shape if len(shape) == 2 else (1, count) if one_row else (count, 1)
        fits = len(values) == wanted[0] and all(len(row) == wanted[1] for row in values)
    else:
        fits = len(shape) < 2 and len(values) == count
    return np.array(values, float).ravel() if fits else None


class Declarations:
    def __init__(self, plan: Plan) -> None:
        """The defaults: edges are unset; a sum has a bias that starts at 0; an op gives its own parameter's."""
        size, edges = plan.size, plan.edges
        unit = plan.per_node(False, [COMBINERS[block.combiner].unit_weights for block in plan.blocks])
        self.unit = np.concatenate([unit[plan.target], np.zeros(size - edges, bool)])
        """Edges that are fixed at 1 because nothing is said about their weight."""
        self.exists, self.default, self.floor = np.ones(size, bool), np.zeros(size), np.full(size, -np.inf)
        self.exists[plan.segments["bias"]] = plan.is_sum()
        self.default[:edges] = np.where(self.unit[:edges], 1, np.nan)
        for name, parameter in plan.op_parameters.items():
            own, segment = (
                [[p for p in b.op_parameters if p and p.name == name] for b in plan.blocks],
                plan.segments[name],
            )
            self.exists[segment] = plan.per_node(False, list(map(bool, own)))
            self.default[segment] = plan.per_node(
                parameter.default, [(found or [parameter])[0].default for found in own]
            )
            self.floor[segment] = parameter.lower
        self.stated = np.full(size, np.nan)
        self.is_written = np.zeros(size, bool)
        """Whether the value stands in the spec's text, and not in an edge list."""
        self.earlier = np.full(size, np.nan)
        """The hand value that a trained one took the place of."""
        self.fixed = np.zeros(size, bool)
        self.polarity = np.zeros(size, np.int8)
        self.lower, self.upper = np.full(size, -np.inf), np.full(size, np.inf)
        self.tie = np.full(size, -1, np.int32)
        self.tie_sign = np.ones(size, np.int8)
        self.ties: dict[str, int] = {}
        self.pull, self.toward = np.full(size, np.nan), np.full(size, np.nan)
        self.generated = np.zeros(size, bool)
        """Whether it belongs to a formula, a rule or a curve, and so is none of the user's weights and biases."""
        self.decays, self.decay_factor = plan.in_segment("weight"), np.ones(size)
        self.decay_share = np.ones(size)
        self.said_by = np.full(size, -1, np.int32)
        """The last declaration that covers each parameter."""
        self.declared: list[Declared] = []

    def declare(self, declared: Declared, problems: list[Problem]) -> None:
        """Lay a declaration over what is there, key by key."""
        parameter, sign, live = declared.parameter, declared.sign, declared.params >= 0
        params = declared.params[live]
        self.said_by[params] = len(self.declared)
        self.declared.append(declared)
        self.exists[params] = parameter is not None
        if parameter is None:
            self.stated[params], self.tie[params], self.polarity[params] = np.nan, -1, 0
            self.lower[params], self.upper[params] = -np.inf, np.inf
            return
        if parameter.model_fields_set - {"connect", "curve"}:
            self.unit[params] = False
        for name, array in (("value", self.stated), ("hand", self.earlier), ("toward", self.toward)):
            if (values := getattr(parameter, name)) is not None:
                if (numbers := spread(values, declared)) is None:
                    problems.append(_wrong_shape(values, declared, name))
                else:
                    array[params] = sign * numbers[live]
        self.is_written[params] |= parameter.value is not None
        if parameter.fixed is not None:
            self.fixed[params] = parameter.fixed
        if parameter.sign is not None:
            self.polarity[params] = sign if parameter.sign == "+" else -sign
        for bound, array in zip(
            (parameter.min, parameter.max), (self.lower, self.upper)[::sign], strict=True
        ):
            if bound is not None:
                array[params] = sign * bound
        if parameter.tie is not None:
            self.tie[params], self.tie_sign[params] = self.tie_number(parameter.tie), sign
        if parameter.pull is not None:
            self.pull[params] = parameter.pull

    def declare_listed(self, attributes: Attributes) -> None:
        """Take in what an edge list says. Each attribute has an entry for each edge."""
        arrays = {"hand": self.earlier, "fixed": self.fixed, "sign": self.polarity, "min": self.lower}
        arrays |= {"max": self.upper, "tie": self.tie, "pull": self.pull, "toward": self.toward}
        for key, attribute in attributes.items():
            edges = np.flatnonzero(is_said(attribute))
            values = attribute[edges]
            if key == "tie":
                values = np.array(list(map(self.tie_number, values.tolist())))
            arrays[key][edges], self.unit[edges] = values, False

    def tie_number(self, name: str) -> int:
        return self.ties.setdefault(name, len(self.ties))

    def bounds(self) -> tuple[Floats, Floats]:
        lower = np.maximum(np.maximum(self.lower, self.floor), np.where(self.polarity > 0, 0, -np.inf))
        return lower, np.minimum(self.upper, np.where(self.polarity < 0, 0, np.inf))

    def has_hand_number(self) -> Bools:
        """[size]: whether a parameter refers to the values that the user sees, and so needs them as they are."""
        low, high = (np.isfinite(bound) & (bound != 0) for bound in (self.lower, self.upper))
        no_bias = ~self.exists & (self.said_by >= 0)
        return np.asarray(
            ~np.isnan(self.stated) | ~np.isnan(self.toward) | low | high | (self.tie >= 0) | no_bias
        )


def _wrong_shape(values: Any, declared: Declared, name: str) -> Problem:
    shape = declared.shape
    wanted = ("one number", "one number or a list of {}", "one number or a matrix of {} rows of {}")
    if isinstance(values, Linspace):
        found = "a linspace"
    elif isinstance(values[0], list):
        found = f"{len(values)} rows of {' or '.join(map(str, sorted({len(row) for row in values})))}"
    else:
        found = f"a list of {len(values)}"
    hint = "a matrix has a row for each target and a column for each source" if len(shape) == 2 else ""
    message = f"{dotted(declared.key)} needs {wanted[len(shape)].format(*shape)}, but has {found}"
    return Problem(message, hint, (*declared.key, name), kind=MAY_FOLLOW)
