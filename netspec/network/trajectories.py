"""One case, followed step by step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netspec.arrays import Floats
from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.model.failures import unsettled
from netspec.model.model import Model
from netspec.spec import limits
from netspec.spec.names import unused


@dataclass(frozen=True, eq=False)
class Trajectory(Mapping[str, Floats]):
    """Each node's name to its values, from step 0.

    Attributes
    ----------
    steps : int
        The last step.
    is_settled : bool
        Whether no node moved by more than the tolerance in that step.
    problem : Problem or None
        If it was meant to settle and did not: which nodes still move, and how.
    labels : dict
        Of the nodes that have one.
    """

    _values: dict[str, Floats]
    steps: int
    is_settled: bool
    problem: Problem | None
    labels: dict[str, str]

    def __getitem__(self, name: str) -> Floats:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def only(self, names: Sequence[str]) -> "Trajectory":
        """Copy the trajectory with only some of its nodes.

        Parameters
        ----------
        names
            Nodes or groups. If there are none, all nodes are kept.

        Returns
        -------
        Trajectory
        """
        chosen: dict[str, Floats] = {}
        for name in names:
            found = {each: v for each, v in self.items() if each == name or each.startswith(f"{name}[")}
            if not found:
                raise NetspecError(
                    Problem(f"{quoted(name)} is not a node that takes steps", suggest(name, self))
                )
            chosen |= found
        return replace(self, _values=chosen) if names else self

    def leading(self, count: int) -> list[str]:
        """Find the nodes that move most after the first step.

        Parameters
        ----------
        count
            How many to find.

        Returns
        -------
        list of str
            Their names, in the order of the spec.
        """
        with np.errstate(all="ignore"):
            moved = {name: np.nansum(np.abs(np.diff(values[1:]))) for name, values in self.items()}
        most = set(sorted(moved, key=lambda name: -moved[name])[:count])
        return [name for name in self if name in most]

    def columns(self) -> dict[str, Any]:
        """The trajectory as a dict of columns, ready for a DataFrame. The first column is the step."""
        return {unused("step", " number", self): np.arange(self.steps + 1), **self}


def follow(model: Model, raw: Floats, steps: int | None) -> Trajectory:
    """`model` has loops, and `raw` is [input]."""
    graph, loops = model.graph, model.graph.plan.loops
    if loops is None:
        raise NetspecError(Problem("the spec has no nodes to simulate", "add some under [nodes]"))
    if steps is not None and not (isinstance(steps, int | np.integer) and 0 <= steps <= limits.STEPS):
        raise NetspecError(Problem(f"steps must be a whole number from 0 to {limits.STEPS:,}, not {steps}"))
    values = model.trajectory(raw, steps)
    nodes = graph.declared_order[graph.declared_order >= graph.plan.inputs].tolist()
    names = [graph.names[node] for node in nodes]
    motion = unsettled(values[:, nodes], names, loops) if len(values) > 1 else None
    must_settle = (steps is None and loops.tolerance > 0) or not np.isfinite(values[-1, nodes]).all()
    return Trajectory(
        dict(zip(names, values[:, nodes].T.copy(), strict=True)),
        len(values) - 1,
        len(values) > 1 and motion is None,
        Problem(*motion, kind="unsettled") if motion and must_settle else None,
        {
            name: label
            for name, node in zip(names, nodes, strict=True)
            if (label := graph.settings(node).label) and graph.label(node) is None
        },
    )
