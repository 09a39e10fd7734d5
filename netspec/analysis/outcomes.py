"""The value that an analysis is about, and the decision that it stands for, if any."""

from dataclasses import dataclass

import numpy as np

from netspec.arrays import Floats, Ints
from netspec.model.metrics import cutoff
from netspec.model.model import Model


@dataclass(frozen=True)
class Outcome:
    name: str
    nodes: list[int]
    """One node, or the members of a softmax in the order of their names."""
    labels: tuple[str, ...] = ()
    """The decisions: no and yes, or the classes. A plain number has none."""
    cutoff: float | None = None

    def decide(self, values: Floats) -> Ints:
        """[row]: a place among the labels, or -1 where there is no answer. `values` are those of `nodes`."""
        chosen = values.argmax(axis=0) if self.cutoff is None else values[0] >= self.cutoff
        return np.where(np.isfinite(values).all(axis=0), chosen, -1)


def aimed_at(model: Model) -> list[int]:
    """The nodes that training scores: the outputs, and those of the stages."""
    staged = [name for stage in model.spec.train.stages for name in stage.outputs or ()]
    return [*model.encoding.scored, *(node for name in staged for node in model.graph.nodes(name).tolist())]


def is_mostly_direct(net: Model) -> bool:
    """Whether every input leads straight to the first output, so that hidden nodes can only add to those effects."""
    graph, plan = net.graph, net.graph.plan
    nodes = [net.encoding.scored[row] for target in net.encoding.targets[:1] for row in target.rows]
    direct = graph.owner[plan.source[np.isin(graph.owner[plan.target], nodes)]]
    return bool(np.isin(np.arange(plan.inputs), direct).all())


def outcome_of(model: Model, name: str | None = None) -> Outcome:
    """For an output, a class of one, or any other node."""
    graph, node = model.graph, model.graph.index.get(name or "")
    owners = [t for t in model.encoding.targets if node in [model.encoding.scored[row] for row in t.rows]]
    if name is not None and node is not None and not owners:
        return Outcome(name, [node])
    target = owners[0] if owners else model.target(name)
    nodes = sorted(model.encoding.scored[row] for row in target.rows)
    if target.classes:
        return Outcome(target.name, nodes, tuple(str(graph.label(node)) for node in nodes))
    is_switch = (
        target.activation in ("sigmoid", "step", "indicator", "sign") or target.loss == "cross_entropy"
    )
    is_scaled = model.encoding.outputs.method[target.rows[0]] != "none"
    if not (target.positive or target.cutoff is not None or (is_switch and not is_scaled)):
        return Outcome(target.name, nodes)
    labels = tuple(target.no_and_yes()) or ("no", "yes")
    return Outcome(target.name, nodes, labels, cutoff(target, np.array([target.no])))
