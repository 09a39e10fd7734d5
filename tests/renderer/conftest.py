"""Sample graphs, offered to tests as the `nets` fixture."""

import itertools
import random

import networkx as nx
import pytest


class Nets:
    @staticmethod
    def wire(edges, outputs=(), name=None):
        """A graph from (source, target, weight or attributes); its sources are its inputs."""
        graph = nx.DiGraph(name=name)
        for source, target, about in edges:
            graph.add_edge(source, target, **(about if isinstance(about, dict) else {"weight": about}))
        for node, about in graph.nodes(data=True):
            final = node in outputs or not graph.succ[node]
            about["kind"] = "input" if not graph.pred[node] else "output" if final else "hidden"
            if graph.pred[node]:
                about["activation"] = "sigmoid"
        return graph

    @classmethod
    def car(cls):
        graph = cls.wire(
            [
                ("buying", "costly", 2),
                ("maint", "costly", 3),
                ("persons", "cramped", -3),
                ("lug_boot", "cramped", -1),
                ("safety", "unsafe", {"weight": -4, "max": 0}),
                ("costly", "reject", 3),
                ("cramped", "reject", 2),
                ("unsafe", "reject", 4),
            ],
            name="Choosing a car",
        )
        nx.set_node_attributes(graph, {"costly": 3, "cramped": -6, "unsafe": -5, "reject": 4}, "threshold")
        prices = ["low", "med", "high", "vhigh"]
        words = {"buying": prices, "maint": prices, "safety": prices[:3]}
        words |= {"persons": ["2", "4", "more"], "lug_boot": ["small", "med", "big"]}
        nx.set_node_attributes(graph, words, "levels")
        return graph

    @staticmethod
    def dense(*sizes, grouped=True):
        draw, graph = random.Random(0), nx.DiGraph(name="-".join(map(str, sizes)))
        names = ["x", *(f"h{at}" for at in range(1, len(sizes) - 1)), "y"]
        layers = [[f"{name}[{i}]" for i in range(size)] for name, size in zip(names, sizes, strict=True)]
        for name, layer in zip(names, layers, strict=True):
            for node in layer:
                graph.add_node(node, kind={"x": "input", "y": "output"}.get(name, "hidden"))
                graph.nodes[node].update({"group": name} if grouped else {})
                graph.nodes[node].update({} if name == "x" else {"activation": "tanh", "bias": draw.gauss()})
        for left, right in itertools.pairwise(layers):
            graph.add_weighted_edges_from((*pair, draw.gauss()) for pair in itertools.product(left, right))
        return graph

    @classmethod
    def chain(cls, length):
        return cls.wire((f"n{i}", f"n{i + 1}", 0.9) for i in range(length - 1))

    @classmethod
    def tangle(cls, nodes, edges, seed=0):
        draw, pairs = random.Random(seed), set()
        while len(pairs) < edges:
            pairs.add(tuple(sorted(draw.sample(range(nodes), 2))))
        return cls.wire((f"n{a}", f"n{b}", draw.gauss()) for a, b in sorted(pairs))


@pytest.fixture
def nets():
    return Nets
