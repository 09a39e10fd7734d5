"""What a network hands to the renderer."""

from netspec.model import picture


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
