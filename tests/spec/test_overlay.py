import pytest

import netspec
from netspec.analysis.checking.summary import summarise

BASE = {
    "inputs": {"a": {}, "c": {"categories": ["x", "y"]}},
    "nodes": {
        "h": {"size": 2, "from": {"inputs": [[1, 2, 3], [4, 5, 6]]}, "threshold": 1},
        "y": {"from": {"h": {"value": [7, 8], "min": 0}, "a": 9}},
    },
    "outputs": ["y"],
    "variants": {"bold": {"nodes": {"y": {"from": {"a": 90}}}}},
}


@pytest.fixture
def net():
    return netspec.from_dict(BASE)


def test_a_number_changes_only_the_value(net):
    assert net.overlay(["nodes.y.from.h=2"]).weights["h[1]", "y"] == 2
    with pytest.raises(netspec.SpecError, match="outside its bounds"):
        net.overlay(["nodes.y.from.h=-2"])


def test_a_table_merges_into_a_number_or_a_list(net):
    fixed = net.overlay({"nodes.y.from.a.fixed": True})
    assert (fixed.weights["a", "y"], len(fixed.graph.parameters.free)) == (
        9,
        len(net.graph.parameters.free) - 1,
    )
    listed = net.overlay({"nodes.y.from": ["a", "h"]}).overlay({"nodes.y.from.a": 3})
    assert (listed.weights["a", "y"], len(listed.weights)) == (3, 9)


def test_a_list_replaces(net):
    assert [source for source, target in net.overlay({"nodes.y.from": ["a"]}).weights if target == "y"] == [
        "a"
    ]


def test_one_member_of_a_source_can_be_reached(net):
    changed = net.overlay(['nodes.y.from."h[1]"=0.5', 'nodes.h.from."c[y]"=-1'])
    wanted = {("h[1]", "y"): 0.5, ("c[y]", "h[0]"): -1, ("c[y]", "h[1]"): -1}
    assert dict(changed.weights) == dict(net.weights) | wanted


def test_one_member_of_a_target_can_be_overlaid(net):
    changed = net.overlay(
        tables={"nodes": {"h[1]": {"from": {"a": 0, "c[x]": False}, "bias": 5, "activation": "relu"}}}
    )
    assert dict(net.weights) | {("a", "h[1]"): 0} == dict(changed.weights) | {("c[x]", "h[1]"): 5}
    assert dict(changed.biases) == {"h[0]": -1, "h[1]": 5, "y": 0}
    assert changed.trace({"a": 1, "c": "y"})["h[1]"] == [11]


@pytest.mark.parametrize(
    ("change", "edges"),
    [
        ("nodes.y.from.a=false", 8),
        ("nodes.h.from.a=false", 7),
        ("nodes.h=false", 1),
        ('nodes."h[0]"=false', 5),
    ],
)
def test_false_removes_an_edge_or_a_node(net, change, edges):
    left = dict(net.overlay([change]).weights)
    assert len(left) == edges
    assert left.items() <= dict(net.weights).items()


def test_removing_a_mask_offers_every_class():
    soft = {"members": ["x", "y"], "activation": "softmax", "from": {"a": 0}, "mask": "c"}
    net = netspec.from_dict({**BASE, "nodes": {"y": soft}})
    assert net.predict({"a": 1, "c": "x"})["y[y]"] == [0]
    assert net.overlay(["inputs.c=false"]).predict({"a": 1})["y[y]"] == [0.5]


def test_a_key_ousts_its_rival(net):
    assert net.overlay({"nodes.h.bias": 4}).biases["h[0]"] == 4


def test_a_shell_may_eat_the_quotes_of_a_word(net):
    assert net.overlay(["train.optimizer=rprop+", "train.rate=.5"]).spec.train.model_dump(
        exclude_unset=True
    ) == {
        "optimizer": "rprop+",
        "rate": 0.5,
    }


def test_changes_come_after_the_variant(net):
    assert net.overlay(variant="bold").weights["a", "y"] == 90
    assert net.overlay({"nodes.y.from.a": 1}, variant="bold").weights["a", "y"] == 1
    assert net.weights["a", "y"] == 9


def test_extends_keeps_paths_relative_to_the_file_that_names_them(car_path):
    child = car_path.parent / "deep" / "child.toml"
    child.parent.mkdir()
    child.write_text('extends = "../car.toml"\nnodes.reject.from.unsafe = 6')
    net = netspec.load(child)
    assert (net.weights["unsafe", "reject"], net.weights["costly", "reject"], len(net.split().test)) == (
        6,
        3,
        1153,
    )


@pytest.mark.parametrize("key", ["nodes.hh", "inputs.aa", "outputs.yy", "nodes.y.from.c", 'nodes."h[7]"'])
def test_a_misspelt_removal_is_an_error(net, key):
    with pytest.raises(netspec.SpecError, match="there is no"):
        net.overlay([f"{key}=false"])


def test_a_hand_value_can_be_taken_back(net):
    assert summarise(net.overlay({"nodes.y.from.a.value": False})).unset == 1
