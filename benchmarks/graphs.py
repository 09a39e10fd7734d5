"""The networks and rows that every side is given, as plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

ROOT = Path(__file__).parents[1]
DRUGCELL = ROOT.parent / "shared/outside/drugcell/drugcell_ont.txt"
CAR, BOSTON = ROOT / "specs/car/car.csv", ROOT / "specs/boston/boston.csv"

_ACTIVATIONS = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "relu": lambda z: z * (z > 0),
    "linear": lambda z: z,
}


class Level(NamedTuple):
    first: int
    stop: int
    source: np.ndarray
    target: np.ndarray  # from 0 within the level
    weight: np.ndarray
    bias: np.ndarray
    activation: str

    @property
    def size(self) -> int:
        return self.stop - self.first

    def block(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that the level reads, and its weights as [target, one of those]."""
        used, column = np.unique(self.source, return_inverse=True)
        matrix = np.zeros((self.size, len(used)))
        matrix[self.target, column] = self.weight
        return used, matrix


@dataclass(frozen=True)
class Dag:
    """Nodes are numbered level by level, from the inputs to the outputs. Edges are sorted by target."""

    bounds: list[int]
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    bias: np.ndarray
    hidden: str = "sigmoid"
    output: str = "sigmoid"

    def __str__(self) -> str:
        return f"{len(self.source):,} edges, {self.nodes:,} nodes, {len(self.bounds) - 1} levels"

    @property
    def nodes(self) -> int:
        return self.bounds[-1]

    @property
    def inputs(self) -> int:
        return self.bounds[1]

    @property
    def outputs(self) -> int:
        return self.nodes - self.bounds[-2]

    def levels(self) -> Iterator[Level]:
        """All but the inputs."""
        for first, stop in pairwise(self.bounds[1:]):
            own = slice(*np.searchsorted(self.target, [first, stop]))
            edges = self.source[own], self.target[own] - first, self.weight[own]
            yield Level(
                first, stop, *edges, self.bias[first:stop], self.hidden if stop < self.nodes else self.output
            )

    def predict(self, x: np.ndarray) -> np.ndarray:
        """[row, input] to [row, output]."""
        for level in self.levels():
            used, matrix = level.block()
            x = np.hstack([x, _ACTIVATIONS[level.activation](x[:, used] @ matrix.T + level.bias)])
        return x[:, -self.outputs :]

    def with_biases(self, rng: np.random.Generator) -> "Dag":
        return replace(self, bias=rng.normal(size=self.nodes) * (np.arange(self.nodes) >= self.inputs))


@dataclass(frozen=True)
class Task:
    """Descend the mean over rows of ½·Σ(y - t)², from the graph's weights, with no decay."""

    dag: Dag
    x: np.ndarray  # [row, input]
    t: np.ndarray  # [row, output]
    optimizer: str = "sgd"
    rate: float = 0.5
    per_row: bool = False
    batch: int | None = None
    """Rows for each update, in order; it divides their number. Default: all."""


def _wired(sizes: Sequence[int], source: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> Dag:
    nodes = int(sum(sizes))
    target, source = np.divmod(np.unique(target * nodes + source), nodes)
    weight = rng.normal(size=len(source)) / np.sqrt(np.bincount(target)[target])
    return Dag([0, *np.cumsum(sizes).tolist()], source, target, weight, np.zeros(nodes))


def random_dag(edges: int, inputs: int, hidden: int, levels: int, rng: np.random.Generator) -> Dag:
    """One output, which every node reaches. Each node reads the level before it, and any earlier nodes."""
    shares = rng.uniform(0.5, 1.5, levels - 2)
    sizes = np.array([inputs, *1 + rng.multinomial(hidden - len(shares), shares / shares.sum()), 1])
    bounds, level = np.array([0, *sizes.cumsum()]), np.repeat(np.arange(levels), sizes)
    nodes = len(level)
    computed, read = np.arange(inputs, nodes), np.arange(nodes - 1)
    pairs = {*zip(rng.integers(bounds[level[computed] - 1], bounds[level[computed]]), computed, strict=True)}
    pairs |= {*zip(read, rng.integers(bounds[level[read] + 1], nodes), strict=True)}
    if not len(pairs) <= edges <= sizes @ bounds[:-1]:
        raise ValueError(f"levels of {sizes} cannot have {edges} edges")
    while len(pairs) < edges:
        target = rng.choice(computed, edges - len(pairs))
        pairs |= {*zip(rng.integers(bounds[level[target]]), target, strict=True)}
    return _wired(sizes, *np.array(list(pairs)).T, rng)


def layered(sizes: Sequence[int], rng: np.random.Generator, **activations: str) -> Dag:
    layers = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    pairs = np.hstack([np.reshape(np.meshgrid(a, b), (2, -1)) for a, b in pairwise(layers)])
    return replace(_wired(sizes, *pairs, rng), **activations)


def drugcell_edges() -> list[tuple[str, str]]:
    """Child and parent."""
    return [(child, parent) for parent, child, _ in map(str.split, DRUGCELL.read_text().splitlines())]


def drugcell(rng: np.random.Generator, size: int = 1) -> Dag:
    """Each term is a group of `size` nodes."""
    graph = nx.DiGraph(drugcell_edges())
    genes, *levels = (sorted(level) for level in nx.topological_generations(graph))
    nodes = {gene: [at] for at, gene in enumerate(genes)}
    for at, term in enumerate(term for level in levels for term in level):
        nodes[term] = len(genes) + size * at + np.arange(size)
    pairs = np.array([pair for child, parent in graph.edges for pair in product(nodes[child], nodes[parent])])
    return _wired([len(genes), *(size * len(level) for level in levels)], *pairs.T, rng)


def random_task(dag: Dag, rows: int, rng: np.random.Generator) -> Task:
    """The targets are off centre, so that the first steps move the loss enough to be compared."""
    x = rng.normal(size=(rows, dag.inputs))
    z = x @ rng.normal(size=(dag.inputs, dag.outputs)) / np.sqrt(dag.inputs)
    return Task(dag, x, _ACTIVATIONS["sigmoid"](z + 2))


def car_task(rng: np.random.Generator) -> Task:
    """Per-row backprop of 5-5-3-1 on a third of the cars."""
    prices = ["low", "med", "high", "vhigh"]
    levels = {0: prices, 1: prices, 3: ["2", "4", "more"], 4: ["small", "med", "big"], 5: prices}
    cars = rng.permutation(np.loadtxt(CAR, str, delimiter=",", skiprows=1))[:576]
    x = np.array([[words.index(car[at]) / 3 for at, words in levels.items()] for car in cars])
    return Task(layered([5, 5, 3, 1], rng), x, 1.0 * (cars[:, -1:] == "unacc"), rate=0.1, per_row=True)


def boston_task(rng: np.random.Generator) -> Task:
    """Rprop+ of 13-5-3-1 on three quarters of the districts, scaled to [0, 1]."""
    table = rng.permutation(np.loadtxt(BOSTON, delimiter=",", skiprows=1))[:380]
    table = (table - table.min(axis=0)) / np.ptp(table, axis=0)
    return Task(layered([13, 5, 3, 1], rng, output="linear"), table[:, :-1], table[:, -1:], "rprop+")
