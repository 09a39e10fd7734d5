"""Whether a named node computes the same thing when training starts from other numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netspec.analysis import lineage
from netspec.analysis.domain import Sample
from netspec.analysis.explaining.importance import importance
from netspec.arrays import Floats
from netspec.graph.wiring import has_text
from netspec.model.model import Model

_ALIKE = 0.8  # the correlation over the rows from which two nodes count as the same
_BETTER = 0.05  # by how much another node must match better to count as a swap
_IDLE = 0.01  # the importance under which a node is dead
_MOST_ROWS = 1000


@dataclass(frozen=True)
class Stability:
    fates: list[str]
    """In each start: "kept", "flipped", "swapped with NAME", "died" or "changed"."""
    correlations: list[float]
    """With the node's values in the network that is explained."""

    @property
    def is_stable(self) -> bool:
        return set(self.fates) == {"kept"}

    def __str__(self) -> str:
        return ", ".join(f"{fate} in {count}" for fate, count in Counter(self.fates).most_common())


def named_nodes(model: Model) -> list[str]:
    """The hidden nodes that the author named: not the members made by `size`, or the copies in an average."""
    graph, best = model.graph, lineage.best_copy(model)
    hidden = graph.upstream(model.encoding.scored) & (np.diff(graph.plan.start) > 0)
    hidden[list(model.encoding.scored)] = False
    trained = graph.plan.owner[graph.parameters.moves()]
    for node in np.flatnonzero(has_text(graph)).tolist():
        hidden[node] &= graph.upstream([node])[trained].any()  # or else training cannot change it
    return [
        graph.names[node]
        for node in graph.declared_order.tolist()
        if hidden[node]
        and (best is None or best.get(graph.names[node]) == graph.names[node])
        and (not graph.entry(node).labels or graph.entry(node).settings.model_fields_set & {"members"})
    ]


def stabilities(model: Model, starts: Sequence[Model], cases: Sample) -> dict[str, Stability]:
    """`starts` are the same wiring trained several times, and `cases` the rows to compare them on."""
    names = [name for name in named_nodes(starts[0]) if name in model.graph.index]
    cases = cases.at_most(_MOST_ROWS)

    def directions(net: Model) -> Floats:
        values = net.run(cases.raw, np.array([net.graph.index[name] for name in names]))
        values = (values - cases.mean(values)[:, None]) * np.sqrt(cases.weight)
        with np.errstate(all="ignore"):
            return np.asarray(np.nan_to_num(values / np.linalg.norm(values, axis=1, keepdims=True)))

    found, reference = {name: Stability([], []) for name in names}, directions(model)
    for start in starts if names else ():
        importances = importance(start, cases, effort=0.1).nodes
        for at, (name, similarity) in enumerate(zip(names, directions(start) @ reference.T, strict=True)):
            nearest, own = int(abs(similarity).argmax()), float(similarity[at])
            if importances[start.graph.index[name]] < _IDLE:
                fate = "died"
            elif abs(similarity[nearest]) >= max(_ALIKE, abs(own) + _BETTER):
                fate = f"swapped with {names[nearest]}"
            else:
                fate = "kept" if own >= _ALIKE else "flipped" if own <= -_ALIKE else "changed"
            found[name].fates.append(fate)
            found[name].correlations.append(own)
    return found
