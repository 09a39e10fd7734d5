"""ffnet: sigmoids in float64, full batch, on one thread."""

from functools import partial

import ffnet
import numpy as np
from ffnet.ffnet import netprop

from benchmarks.graphs import Task, drugcell_edges
from benchmarks.timing import Train

NAME = "ffnet"


def train(task: Task, steps: int) -> float:
    """Its Fortran loop, called directly: its constructor is quadratic in the edges, and its methods rescale rows."""
    dag, rows = task.dag, len(task.x)
    computed = np.arange(dag.inputs, dag.nodes)
    # Nodes count from 1, and a bias is an edge from node 0.
    source, target = np.r_[dag.source, np.full(len(computed), -1)] + 1, np.r_[dag.target, computed] + 1
    order = np.argsort(target, kind="stable")
    source, target, weights = source[order], target[order], np.r_[dag.weight, dag.bias[computed]][order]
    backward = np.argsort(-source, kind="stable")[: np.count_nonzero(source > dag.inputs)] + 1
    edges = np.asfortranarray(np.c_[source, target], np.int32)
    ends = np.zeros(dag.nodes), np.arange(dag.inputs) + 1, computed[-dag.outputs :] + 1
    weights = netprop.momentum(weights, edges, backward, *ends, task.x, task.t, task.rate / rows, 0, steps)
    return netprop.func(weights, edges, backward, *ends, task.x, task.t) / rows


def forms(task: Task) -> dict[str, Train]:
    return {NAME: partial(train, task)}


def build_drugcell() -> tuple[int, int]:
    """Read and build the graph, with biases; give its numbers of nodes and edges."""
    number: dict[str, int] = {}
    edges = [tuple(number.setdefault(name, len(number) + 1) for name in edge) for edge in drugcell_edges()]
    net = ffnet.ffnet(edges + [(0, target) for target in {target for _, target in edges}])
    return len(net.units), int(np.count_nonzero(net.conec[:, 0]))
