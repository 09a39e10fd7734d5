import pytest

import netspec


def paired(members, connect="pairs", inputs=None, source="cost"):
    node = {"members": members, "from": {source: {"connect": connect, "value": [1, 2, 3]}}}
    net = netspec.from_dict(
        {"inputs": inputs or {"cost": {"columns": ["bus", "air", "car"]}}, "nodes": {"u": node}}
    )
    return dict(net.weights)


def test_groups_with_the_same_names_pair_by_name_and_values_follow_the_target():
    assert paired(["air", "car", "Bus"]) == {
        ("cost[air]", "u[air]"): 1,
        ("cost[car]", "u[car]"): 2,
        ("cost[bus]", "u[Bus]"): 3,
    }


def test_all_inputs_pair_by_their_names():
    weights = paired(["b", "c", "a"], inputs=["a", "b", "c"], source="inputs")
    assert weights == {("b", "u[b]"): 1, ("c", "u[c]"): 2, ("a", "u[a]"): 3}


@pytest.mark.parametrize(
    ("members", "connect"), [(["x", "y", "z"], "pairs"), (["air", "car", "bus"], "positions")]
)
def test_other_names_or_positions_pair_in_order(members, connect):
    expected = zip(["bus", "air", "car"], members, [1, 2, 3], strict=True)
    assert paired(members, connect) == {(f"cost[{a}]", f"u[{b}]"): value for a, b, value in expected}


def test_a_mask_with_the_same_names_switches_by_name():
    choice = {"members": ["air", "car", "bus"], "activation": "softmax", "mask": "on", "bias": 0}
    spec = {"inputs": {"on": {"columns": ["bus", "air", "car"]}}, "nodes": {"p": choice}, "outputs": ["p"]}
    predicted = netspec.from_dict(spec).predict({"bus": [0], "air": [1], "car": [1]})
    assert [predicted[f"p[{mode}]"][0] for mode in ("bus", "air", "car")] == pytest.approx([0, 0.5, 0.5])
