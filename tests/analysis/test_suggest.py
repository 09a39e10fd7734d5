import json

import networkx as nx
import numpy as np
import planted
import pytest

import netspec
from netspec.analysis.experiments import screening


def without(source, target):
    return {
        name: [s for s in sources if (s, name) != (source, target)] for name, sources in planted.TRUE.items()
    }


@pytest.mark.parametrize("edge", [("b", "p"), ("c", "q"), ("f", "r")])
def test_a_deleted_edge_comes_first(edge):
    best = netspec.suggest(planted.network(without(*edge)), planted.rows(), top=2, workers=1).edges[0]
    assert (best.source, best.target, best.clear) == (*edge, True)
    assert best.gain > 0.5


def test_the_screen_for_large_networks_finds_it_too(monkeypatch):
    monkeypatch.setattr(screening, "_MOST_PROJECTED", 0)
    monkeypatch.setattr(screening, "_CELLS", 100)
    assert netspec.suggest(planted.network(without("b", "p")), planted.rows(), top=1).edges[0][:2] == (
        "b",
        "p",
    )


@pytest.mark.parametrize("most_projected", [0, 600])
def test_a_source_with_a_large_offset_is_found(most_projected, monkeypatch):
    monkeypatch.setattr(screening, "_MOST_PROJECTED", most_projected)
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    nodes = {"y": {"from": "a", "activation": "linear"}}
    net = netspec.from_dict({"inputs": ["a", "b", "c"], "nodes": nodes, "outputs": "y"})
    data = {"a": a, "b": b, "c": 1.7e9 + 3600 * c, "y": a + c}
    best = netspec.suggest(net, data, top=1, workers=1).edges[0]
    assert (best.source, best.target, best.clear) == ("c", "y", True)


def test_nothing_stands_out_when_the_wiring_is_right():
    net = planted.network(train={"decay": 0.001, "restarts": 2})
    result = netspec.suggest(net, planted.rows(), top=3, workers=1)
    assert not any(edge.clear or edge.gain > 0.05 for edge in result.edges)
    assert len(json.loads(json.dumps(result.as_json()))["edges"]) == 3


def test_gain_and_weight_are_those_of_least_squares():
    data = planted.rows(count=100)
    plain = {"defaults": {"scale": "none"}, "outputs": {"y": {"scale": "none"}}}
    result = netspec.suggest(
        planted.network({"y": ["a"]}, train={"optimizer": "least_squares"}, **plain), data
    )

    def solved(*names):
        return np.linalg.lstsq(np.column_stack([np.ones(100), *(data[name] for name in names)]), data["y"])[
            :2
        ]

    assert len(result.edges) == result.candidates == 5
    for edge in result.edges:
        weights, error = solved("a", edge.source)
        assert edge.weight == pytest.approx(weights[-1], abs=1e-3)
        assert edge.gain == pytest.approx(1 - error[0] / solved("a")[1][0], abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_candidates_are_the_absent_edges_that_close_no_cycle(seed):
    rng, names, wiring = np.random.default_rng(seed), list(planted.INPUTS), {}
    for name in [*"ghijkl", "y"]:
        wiring[name] = rng.choice(names, 2, replace=False).tolist()
        names.append(name)
    net = planted.network(wiring)
    graph, names, targets = net.to_networkx(), net.graph.names, np.arange(6, 13)
    expected = [
        [not (graph.has_edge(source, names[t]) or nx.has_path(graph, names[t], source)) for t in targets]
        for source in names
    ]
    assert screening._allowed(net.graph, targets).tolist() == expected
