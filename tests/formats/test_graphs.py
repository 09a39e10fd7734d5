import networkx as nx
import numpy as np
import pytest
from formats.networks import NETWORKS, assert_same, every_op, network, rows_for

import netspec


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_comes_back_whole(name):
    net = network(name)
    back, rows = netspec.from_networkx(net.to_networkx()), rows_for(net)
    assert_same(back.predict(rows), net.predict(rows), 0)
    assert back.graph.names == net.graph.names
    assert back.encoding.fields == tuple(
        f._replace(missing=b.missing) for f, b in zip(net.encoding.fields, back.encoding.fields, strict=True)
    )
    assert {t._replace(key=()) for t in back.encoding.targets if not t.class_weights} == {
        t._replace(key=()) for t in net.encoding.targets if not t.class_weights
    }
    for part in ("free", "follower", "leader", "sign", "lower", "upper", "pull"):
        np.testing.assert_array_equal(
            getattr(back.graph.parameters, part), getattr(net.graph.parameters, part)
        )


def test_an_untrained_network_trains_the_same_after_the_trip():
    nodes = {
        "h": {"size": 2, "from": {"a": {"sign": "+"}, "b": {}}},
        "p": {"from": {"a": {"fixed": False}, "b": {}}, "combine": "product", "bias": {}},
        "y": {"from": ["h", "p"], "activation": "linear"},
    }
    net = netspec.from_dict({"inputs": {"a": {"missing": "mean"}, "b": {}}, "nodes": nodes, "outputs": ["y"]})
    rows = {"a": [1, 2, None, 4, 9], "b": [0, 5, 1, 3, 2], "y": [10, 30, 20, 50, 40]}
    first, second = (n.train(rows, epochs=5).network for n in (net, netspec.from_networkx(net.to_networkx())))
    assert dict(first.weights) == dict(second.weights)


def test_scales_that_are_fitted_on_the_specs_data_travel_as_numbers():
    spec = {"inputs": {"a": {"scale": "minmax"}}, "nodes": {"y": {"from": {"a": 1}, "activation": "linear"}}}
    net = netspec.from_dict(
        {**spec, "outputs": ["y"], "data": {"columns": ["a", "y"], "rows": [[2, 0], [6, 1]]}}
    )
    assert netspec.from_networkx(net.to_networkx()).predict({"a": [5]})["y"] == [0.75]


def test_edits_to_weights_edges_and_biases_count(car):
    graph = car.to_networkx()
    graph.edges["maint", "costly"]["weight"] = -1
    graph.remove_edge("lug_boot", "cramped")
    graph.add_edge("safety", "reject", weight=0.5)
    graph.nodes["unsafe"]["threshold"] = 1
    changes = {
        "nodes.costly.from.maint": -1,
        "nodes.cramped.from.lug_boot": False,
        "nodes.reject.from.safety": 0.5,
        "nodes.unsafe.threshold": 1,
    }
    rows = rows_for(car)
    assert_same(netspec.from_networkx(graph).predict(rows), car.overlay(changes).predict(rows), 0)


def test_a_masked_member_can_be_removed_and_so_can_the_mask():
    net = every_op(0)
    graph, rows = net.to_networkx(), rows_for(net)
    graph.remove_node("mode[walk]")
    smaller = net.overlay({'nodes."mode[walk]"': False})
    assert_same(netspec.from_networkx(graph).predict(rows), smaller.predict(rows))
    for _, _, about in graph.edges(data=True):
        about.pop("role", None)
    assert (netspec.from_networkx(graph).predict(rows)["mode[bus]"] > 0).all()


def test_a_plain_graph_runs_from_its_sources_to_its_sinks():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        [(0, "h[0]", 2), ("x[1]", "h[0]", np.float32(-1)), ("h[0]", 9, 3), (0, 9, 1)]
    )
    a, b = np.array([0.5, 100]), np.array([2.0, -7])
    rows = {"0": a, "x[1]": b}
    assert_same(netspec.from_networkx(graph).predict(rows), {"9": sigmoid(3 * sigmoid(2 * a - b) + a)})
    chosen = netspec.from_networkx(graph, outputs=["h[0]"], activation="linear")
    assert_same(chosen.predict(rows), {"h": 2 * a - b})


def test_nodes_with_a_group_and_softmax_become_its_classes():
    graph = nx.DiGraph([("x", "cat", {"weight": 1}), ("x", "dog", {"weight": 0})])
    graph.add_nodes_from(["cat", "dog"], group="pet", activation="softmax")
    found = netspec.from_networkx(graph).predict({"x": [2.0]})
    assert found["pet"] == ["cat"]
    assert found["pet[cat]"] == pytest.approx(sigmoid(2))


def test_a_large_graph_keeps_its_special_edges_and_can_be_saved(tmp_path):
    graph = nx.DiGraph((f"x{i}", f"h{j}", {"weight": (i - j) / 99}) for i in range(40) for j in range(30))
    graph.edges["x3", "h1"].update(fixed=True)
    net = netspec.from_networkx(graph)
    net.save(tmp_path / "large.toml")
    back, rows = netspec.load(tmp_path / "large.toml"), rows_for(net)
    assert net.edge_list is not None
    assert len(back.graph.parameters.free) == 1200 + 30 - 1
    assert_same(back.predict(rows), net.predict(rows), 0)
    assert net.predict(rows)["h7"] == pytest.approx(
        sigmoid(sum((i - 7) / 99 * np.array(rows[f"x{i}"]) for i in range(40)))
    )


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.Graph([("a", "b")]), "directed"),
        (nx.DiGraph(), "no edges"),
        (nx.MultiDiGraph([("a", "b"), ("a", "b")]), "more than once"),
        (nx.DiGraph([("a", "b", {"weight": "heavy"})]), 'the edge from "a" to "b" has weight "heavy"'),
        (nx.DiGraph([("a", "b", {"weight": -1, "min": 0})]), "outside its bounds"),
        (nx.DiGraph([(1, "b"), ("1", "b")]), '"1" is used twice'),
        (nx.DiGraph([("a", "b", {"role": "mask"})]), "only members of a softmax"),
    ],
)
def test_what_is_no_network_is_refused_with_its_cause(graph, message):
    with pytest.raises(netspec.SpecError, match=message):
        netspec.from_networkx(graph)


def test_a_mask_follows_its_edges_even_across_names():
    graph = nx.DiGraph()
    graph.add_nodes_from(["on[a]", "on[b]"], kind="input", group="on")
    graph.add_nodes_from(["c[a]", "c[b]"], kind="output", activation="softmax", bias=0.5)
    graph.add_edges_from([("on[a]", "c[b]"), ("on[b]", "c[a]")], role="mask")
    assert netspec.from_networkx(graph).answer({"a": 1, "b": 0}).outputs == {"c": "b"}
