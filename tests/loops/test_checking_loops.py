import csv

import networkx as nx
import numpy as np
import pytest

import netspec
from netspec.analysis.checking.feedback import MOST_LOOPS
from netspec.analysis.checking.summary import summarise
from netspec.scaffold.examples import examples


def _net(nodes, loops=None, **tables):
    spec = {"inputs": {"u": {"range": [0, 1]}}, "nodes": nodes, "outputs": [next(iter(nodes))]}
    return netspec.from_dict(spec | {"loops": loops or {}, "defaults": {"activation": "linear"}} | tables)


def _random_graph(nodes, edges):
    graph, rng = nx.gnm_random_graph(nodes, edges, seed=1, directed=True), np.random.default_rng(0)
    weights = {(f"n{a}", f"n{b}"): float(rng.choice([-0.05, 0.05])) for a, b in graph.edges}
    table = {f"n{k}": {"from": {"u": 1}, "activation": "tanh"} for k in range(nodes)}
    for (source, target), weight in weights.items():
        table[target]["from"][source] = weight
    return _net(table), weights


@pytest.mark.parametrize(
    ("nodes", "edges", "is_complete"), [(8, 18, True), (14, 70, False), (150, 600, False)]
)
def test_loops_are_cycles_with_the_product_of_their_signs(nodes, edges, is_complete):
    net, weights = _random_graph(nodes, edges)
    found, graph = summarise(net).feedback, nx.DiGraph(list(weights))
    assert found.is_complete == is_complete
    assert 5 < len(found.loops) <= MOST_LOOPS
    assert found.nodes == sum(len(part) for part in nx.strongly_connected_components(graph) if len(part) > 1)
    if is_complete:
        assert len(found.loops) == len(list(nx.simple_cycles(graph)))
    for loop in found.loops:
        gain = np.prod([weights[edge] for edge in nx.utils.pairwise(loop.nodes, cyclic=True)])
        assert loop.kind == ("reinforcing" if gain > 0 else "balancing")


@pytest.mark.parametrize(
    ("back", "kind"),
    [
        ({"from": {"a": {"sign": "-"}}}, "balancing"),
        ({"from": {"a": {"sign": "+"}}, "activation": "soft"}, "reinforcing"),
        ({"from": {"a": {"sign": "+"}}, "activation": "falling"}, None),
        ({"from": ["a"]}, "unknown"),
        ({"from": {"a": 0.2}, "activation": "falling"}, "balancing"),
        ({"from": {"a": 0.5}, "bias": 0.1, "activation": "gaussian"}, "balancing"),
        ({"from": {"a": {"curve": [[0, 0.5], [2, 0]]}}}, "balancing"),
        ({"formula": "1 / (1 + a^2)"}, "balancing"),
        ({"formula": "(a - 0.5)^2"}, "mixed"),
        ({"rule": "a > 0.5"}, "reinforcing"),
    ],
)
def test_the_sign_of_a_loop(back, kind):
    activations = {"soft": "z / (1 + abs(z))", "falling": "-tanh(z)"}
    net = _net({"a": {"from": {"u": 1, "b": 0.3}}, "b": back}, activations=activations)
    (loop,) = summarise(net).feedback.loops
    assert (loop.nodes, loop.kind) == (["a", "b"], kind or "unknown")


def test_an_edge_fixed_at_zero_closes_no_loop():
    nodes = {"a": {"from": {"u": 1, "b": {"value": 0, "fixed": True}}}, "b": {"from": {"a": 1, "b": -0.5}}}
    found = summarise(_net(nodes)).feedback
    assert (found.loops, [(loop.nodes, loop.kind) for loop in found.self_loops]) == (
        [],
        [(["b"], "balancing")],
    )


def test_check_names_the_loops(cli):
    said = cli("check", examples()["causal_map"]).out
    assert 'balances: "driving" -> "congestion" -> "driving"' in said
    assert 'reinforces: "riders" -> "service" -> "riders"' in said


def test_cases_that_do_not_settle_are_reported():
    (problem,) = summarise(_net({"y": {"formula": "1 - 2 * u * y"}})).problems
    assert problem.kind == "unsettled"
    assert '"y"' in problem.message
    assert not summarise(_net({"y": {"formula": "1 - 0.5 * u * y"}})).problems


def test_no_check_is_proved_by_one_step():
    """After one step y is u; it settles at 2u, and z at -u."""
    nodes = {"y": {"from": {"u": 1, "y": 0.5}}, "z": {"from": {"u": 1, "y": -1}}}
    checks = [
        {"name": "low", "expect": {"y": {"max": 1.5}}},
        {"name": "rises", "increasing": {"input": "u", "node": "z"}},
        {"name": "true", "expect": {"y": {"max": 2}}},
        {"name": "reached", "when": {"u": 1}, "expect": {"y": {"min": 2}}},
    ]
    verdicts = netspec.run_checks(_net(nodes, checks=checks))
    assert [verdict.status for verdict in verdicts] == ["failed", "failed", "held", "proved"]


def test_a_check_fails_where_another_loop_does_not_settle():
    nodes = {"y": {"formula": "1"}, "w": {"formula": "1 - 2 * u * w"}}
    (verdict,) = netspec.run_checks(_net(nodes, checks=[{"name": "one", "expect": {"y": {"min": 0}}}]))
    assert verdict.failed
    assert "does not settle" in verdict.message


def test_a_fuzzy_cognitive_map_gives_its_published_states(outside):
    weights, states = (
        list(csv.DictReader((outside / "fcm" / name).read_text().splitlines()))
        for name in ("weights.csv", "states.csv")
    )
    names = [row["source"] for row in weights]
    nodes = {
        name: {
            "from": {
                row["source"]: w for row in weights if (w := float(row[name]) + (row["source"] == name))
            },
            "start": float(states[0][name]),
        }
        for name in names
    }
    net = netspec.from_dict({"nodes": nodes, "outputs": names, "loops": {}})
    assert net.graph.node_count == 8
    found = net.trajectory(np.zeros(0), len(states) - 1)[:, [net.graph.index[name] for name in names]]
    np.testing.assert_allclose(found, [[float(row[name]) for name in names] for row in states], 0, 1e-6)


def test_the_switch_has_two_stable_states():
    found = netspec.load(examples()["switch"]).predict({"signal": [0, 0], "a_start": [0, 4]})
    np.testing.assert_allclose(found["a"], [2 - 3**0.5, 2 + 3**0.5], 1e-6)
