import pytest

import netspec
from netspec.analysis.checking.summary import summarise


def found(net):
    return {problem.kind: problem for problem in summarise(net).problems}


def test_the_shipped_car_is_clean(car):
    assert found(car) == {}


def test_loose_ends_are_named(car):
    problems = found(car.overlay({"nodes.reject.from.unsafe": False}))
    assert problems["dead end"].message == 'node "unsafe" reaches no output'
    assert (problems["unused input"].message, problems["unused input"].place.line) == (
        'input "safety" is not used',
        10,
    )


@pytest.mark.parametrize(
    "tables", [{"inputs": {"pay": {"range": [0, 90_000]}}}, {"data": {"rows": [{"pay": 900, "y": 1}]}}]
)
def test_hand_weights_that_saturate_a_node(tables):
    net = netspec.from_dict(
        {"inputs": ["pay"], "nodes": {"y": {"from": {"pay": 1}}}, "outputs": "y", **tables}
    )
    assert '"y"' in found(net)["saturated"].message
    assert found(net.overlay({"nodes.y.from.pay": 1e-5})) == {}


def test_an_edge_file_that_looks_reversed(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nroot,p\nroot,q\np,g1\np,g2\nq,g3\n")
    net = netspec.from_dict(
        {"outputs": ["p"], "edges": {"file": tmp_path / "edges.csv", "inputs": "sources"}}
    )
    assert "swap source and target" in found(net)["reversed"].hint
    assert found(net.overlay({"edges.source": 2, "edges.target": 1, "outputs": ["root"]})) == {}
