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
        if (edge := int(self.graph.plan.find_edges(source, target))) < 0:
            raise KeyError(f"there is no edge from {quoted(key[0])} to {quoted(key[1])}")
        return edge

    def __getitem__(self, key: tuple[str, str]) -> float:
        return float(self._values[self.param(key)])

    def __iter__(self) -> Iterator[tuple[str, str]]:
        plan, names = self.graph.plan, self.graph.names
        return ((names[s], names[t]) for s, t in zip(plan.source.tolist(), plan.target.tolist(), strict=True))

    def __len__(self) -> int:
        return self.graph.plan.edges

    def __repr__(self) -> str:
        return repr(dict(self)) if len(self) <= 100 else f"<{len(self):,} weights>"


class PerNode(Mapping[str, float]):
    """Biases, or an op's own parameter, for the nodes that have one. A threshold t is a bias of -t."""

    def __init__(self, graph: Graph, values: Floats, segment: str) -> None:
        self.graph, self._values, self._segment = graph, values, segment
        self._nodes = np.flatnonzero(graph.declarations.exists[graph.plan.segments.get(segment, slice(0))])

    def param(self, name: str) -> int:
        plan, node = self.graph.plan, _node(self.graph, name)
        if (
            self._segment not in plan.segments
            or not self.graph.declarations.exists[plan.index(self._segment, node)]
        ):
            raise KeyError(f"{quoted(name)} has no {self._segment}")
        return int(plan.index(self._segment, node))

    def __getitem__(self, name: str) -> float:
        return float(self._values[self.param(name)])

    def __iter__(self) -> Iterator[str]:
        return (self.graph.names[node] for node in self._nodes.tolist())

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return repr(dict(self)) if len(self) <= 100 else f"<{len(self):,} values>"


class Gradient:
    """∂J by each number. Every use of a tie shows the derivative for the whole tie."""

    def __init__(self, graph: Graph, values: Floats) -> None:
        self.values = values
        self.weights = Weights(graph, values)
        self.biases = PerNode(graph, values, "bias")
        self.widths = PerNode(graph, values, "width")
        self.op_parameters = {name: PerNode(graph, values, name) for name in graph.plan.op_parameters}
