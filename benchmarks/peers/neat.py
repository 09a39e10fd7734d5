"""neat-python: one row at a time, in plain Python."""

from collections.abc import Callable

from neat.activations import sigmoid_activation
from neat.aggregations import sum_aggregation
from neat.nn import FeedForwardNetwork

from benchmarks.graphs import Dag

_STEEPNESS = 5  # of its sigmoid


def predictor(dag: Dag) -> Callable[[list[float]], list[float]]:
    nodes = []
    for node in range(dag.inputs, dag.nodes):
        own = dag.target == node
        links = list(zip(dag.source[own].tolist(), dag.weight[own].tolist(), strict=True))
        bias = float(dag.bias[node]) / _STEEPNESS
        nodes.append((node, sigmoid_activation, sum_aggregation, bias, 1 / _STEEPNESS, links))
    return FeedForwardNetwork(list(range(dag.inputs)), list(range(dag.bounds[-2], dag.nodes)), nodes).activate
