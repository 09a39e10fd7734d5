"""A network's numbers, or their gradient, looked up by name."""

from collections.abc import Iterator, Mapping

import numpy as np

from netspec.arrays import Floats
from netspec.errors import quoted, suggest
from netspec.graph.graph import Graph


def _node(graph: Graph, name: str) -> int:
    if name not in graph.index:
        raise KeyError(f"there is no node {quoted(name)}; {suggest(str(name), graph.index)}")
    return graph.index[name]


class Weights(Mapping[tuple[str, str], float]):
    """By (source, target). An unset weight is NaN."""

    def __init__(self, graph: Graph, values: Floats) -> None:
        self.graph, self._values = graph, values

    def param(self, key: tuple[str, str]) -> int:
        if not isinstance(key, tuple) or len(key) != 2:
            raise KeyError(f"{key!r} is not a pair of source and target")
        source, target = (np.array(_node(self.graph, name)) for name in key)
        if (edge := int(self.graph.find_weights(source, target))) < 0:
            raise KeyError(f"there is no edge with a weight from {quoted(key[0])} to {quoted(key[1])}")
        return edge

    def __getitem__(self, key: tuple[str, str]) -> float:
        return float(self._values[self.param(key)])

    def __iter__(self) -> Iterator[tuple[str, str]]:
        plan, names = self.graph.plan, self.graph.names
        ends = (self.graph.owner[end[self.graph.weight_edges]].tolist() for end in (plan.source, plan.target))
        return ((names[s], names[t]) for s, t in zip(*ends, strict=True))

    def __len__(self) -> int:
        return len(self.graph.weight_edges)

    def __repr__(self) -> str:
        return repr(dict(self)) if len(self) <= 100 else f"<{len(self):,} weights>"


class PerNode(Mapping[str, float]):
    """Biases, or an op's own parameter, for the nodes that have one. A threshold t is a bias of -t."""

    def __init__(self, graph: Graph, values: Floats, segment: str) -> None:
        self.graph, self._values, self._segment = graph, values, segment
        own = graph.declarations.exists & ~graph.declarations.generated
        self._nodes = graph.owner[np.flatnonzero(own[graph.plan.segments.get(segment, slice(0))])]

    def param(self, name: str) -> int:
        graph, node = self.graph, _node(self.graph, name)
        param = (
            graph.plan.index(self._segment, graph.sum_of[node])
            if self._segment in graph.plan.segments
            else -1
        )
        if param < 0 or not graph.declarations.exists[param] or graph.declarations.generated[param]:
            raise KeyError(f"{quoted(name)} has no {self._segment}")
        return int(param)

    def __getitem__(self, name: str) -> float:
        return float(self._values[self.param(name)])

    def __iter__(self) -> Iterator[str]:
        return (self.graph.names[node] for node in self._nodes.tolist())

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return repr(dict(self)) if len(self) <= 100 else f"<{len(self):,} values>"


class NamedParameters(Mapping[str, float]):
    """The spec's [parameters]. A member of a group is `name[member]`."""

    def __init__(self, graph: Graph, values: Floats) -> None:
        self._named, self._values = graph.lowered.parameters, values

    def param(self, name: str) -> int:
        if name not in self._named:
            raise KeyError(f"there is no parameter {quoted(name)}; {suggest(str(name), self._named)}")
        return int(self._named[name].params[0])

    def __getitem__(self, name: str) -> float:
        return float(self._values[self.param(name)])

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return repr(dict(self))


class Gradient:
    """∂J by each number. Every use of a tie shows the derivative for the whole tie."""

    def __init__(self, graph: Graph, values: Floats) -> None:
        self.values = values
        self.weights = Weights(graph, values)
        self.biases = PerNode(graph, values, "bias")
        self.widths = PerNode(graph, values, "width")
        self.parameters = NamedParameters(graph, values)
        self.op_parameters = {name: PerNode(graph, values, name) for name in graph.plan.op_parameters}
