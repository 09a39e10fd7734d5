"""What a network hands to the renderer."""

import pytest

import netspec
from netspec.model import picture
from renderer.views import VIEWS


def test_every_copy_in_an_average_shows_its_change_from_the_hand_numbers(car):
    average = car.train(restarts=2, keep=2, epochs=2).network
    graph = picture.to_networkx(average)
    picture.show_change(graph, average, car)
    for source, target in (("costly", "reject@1"), ("costly@2", "reject@2")):
        assert graph.edges[source, target]["hand"] == car.weights["costly", "reject"]
        assert graph.nodes[target]["hand_threshold"] == -car.biases["reject"]
    assert graph.edges["maint", "costly@2"]["hand"] == car.weights["maint", "costly"]
    assert "hand" not in graph.edges["reject@1", "reject"]
    assert not {"hand_bias", "hand_threshold"} & graph.nodes["reject"].keys()


def test_an_input_at_its_mean_has_a_thin_edge_and_its_full_label():
    rows = {"year": [2000, 2020, 2000, 2020], "dose": [0, 0, 2, 2], "y": [0, 20, 2, 22]}
    y = {"from": ["year", "dose"], "activation": "linear"}
    spec = netspec.from_dict({"inputs": ["year", "dose"], "nodes": {"y": y}, "outputs": ["y"]})
    net = spec.train(rows, decay=0).network
    graph, view = picture.to_networkx(net), VIEWS["case"]
    picture.show_case(graph, net, net.case({"year": 2010, "dose": 2}))
    assert view.effect(graph, ("year", "y")) == pytest.approx(0, abs=1e-9)
    assert view.effect(graph, ("dose", "y")) > 0.05
    terms = [view.amount(graph, (source, "y")) for source in ("year", "dose")]
    assert sum(terms) + net.biases["y"] == pytest.approx(graph.nodes["y"]["value"])
