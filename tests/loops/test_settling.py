import csv
import pickle

import looped
import numpy as np
import oracle
import pytest

import netspec


def _net(nodes, **loops):
    spec = {"inputs": ["u"], "nodes": nodes, "outputs": [next(iter(nodes))], "loops": loops}
    return netspec.from_dict(spec | {"defaults": {"activation": "linear"}})


@pytest.mark.parametrize("loops", [None, {"tolerance": 0, "steps": 1}, {"tolerance": 0, "steps": 5}])
@pytest.mark.parametrize("seed", range(5))
def test_answers_match_a_plain_evaluator(seed, loops, engine):
    spec, data = looped.random_spec(seed, loops)
    traced = netspec.from_dict(spec).trace(data, engine=engine)
    for at, row in list(enumerate(oracle.each_row(data)))[::6]:
        for name, value in looped.trajectory(spec, row, loops["steps"] if loops else 200)[-1].items():
            assert traced[name][at] == pytest.approx(value, abs=1e-11), name


@pytest.mark.parametrize("loops", [None, {"tolerance": 0, "steps": 1}, {"tolerance": 0, "steps": 6}])
@pytest.mark.parametrize("seed", range(3))
def test_gradients_match_finite_differences(seed, loops):
    spec, data = looped.random_spec(seed, loops, nodes=5, rows=35)
    net = netspec.from_dict(spec)
    assert oracle.worst_gradient_error(net, data, decay=0.1, engine="compiled") < 1e-6
    plain, compiled = (net.gradient(data, engine=engine)[1] for engine in ("numpy", "compiled"))
    assert dict(plain.weights) == pytest.approx(dict(compiled.weights), abs=1e-10)
    assert dict(plain.biases) == pytest.approx(dict(compiled.biases), abs=1e-10)


def test_a_dense_group_that_feeds_itself_has_the_right_gradient(engine):
    rng = np.random.default_rng(0)
    inner, into, out = rng.normal(size=(70, 70)) / 15, rng.normal(size=70), rng.normal(size=70)
    nodes = {
        "h": {"size": 70, "from": {"h": inner.tolist()}, "bias": into.tolist(), "activation": "tanh"},
        "y": {"from": {"h": out.tolist(), "u": 1}},
    }
    net = netspec.from_dict(
        {"inputs": ["u"], "nodes": nodes, "outputs": ["y"], "loops": {"tolerance": 1e-13}}
    )
    data = {"u": rng.normal(size=40), "y": rng.integers(2, size=40)}
    edge = ("h[3]", "h[11]")
    up, down = (
        net.with_values(weights={edge: net.weights[edge] + h}).gradient(data, decay=0, engine=engine)[0]
        for h in (1e-6, -1e-6)
    )
    found = net.gradient(data, decay=0, engine=engine)[1].weights[edge]
    assert found == pytest.approx((up - down) / 2e-6, rel=1e-5)


def test_a_row_has_the_same_answer_in_any_company(engine):
    """Near 0 it rests at once, though any further step would carry it away."""
    net = _net({"x": {"from": {"x": 2, "u": 1}, "activation": "tanh"}}, tolerance=1e-6)
    alone = [net.predict({"u": [u]}, engine=engine)["x"][0] for u in (1e-8, 0.3)]
    together = net.predict({"u": [1e-8, 0.3] * 20}, engine=engine)["x"]
    assert alone[0] == pytest.approx(1e-8)
    assert together == pytest.approx(alone * 20, rel=1e-14)


@pytest.mark.parametrize(
    ("nodes", "said"),
    [
        ({"x": {"from": {"x": -1, "u": 1}}}, '"x" oscillates'),
        ({"x": {"from": {"y": -3, "u": 1}, "activation": "tanh"}, "y": {"from": {"x": 1}}}, "oscillate"),
        ({"x": {"from": {"x": -1.01, "u": 1}}}, "oscillates, with swings that grow"),
        ({"x": {"from": {"x": 1, "u": 1}}}, '"x" grows'),
        ({"x": {"from": {"x": 1.1, "u": 1}}}, '"x" grows'),
        ({"x": {"formula": "x * x + u"}}, '"x" grows without bound'),
        ({"x": {"from": {"x": 0.99, "u": 1}}}, '"x" still moves, by up to 0.0066'),
        ({"x": {"formula": "log(x - u)"}}, '"x" comes to nan at step 1'),
    ],
)
def test_a_row_that_does_not_settle_is_an_error(nodes, said, engine):
    with pytest.raises(netspec.DataError, match=said):
        _net(nodes).predict({"u": [1.0] * 6}, engine=engine)
    with pytest.raises(netspec.DataError, match=said):
        _net(nodes).answer({"u": 1})


def test_a_value_may_be_undefined_until_its_sources_have_moved():
    net = _net({"y": {"formula": "log(x)"}, "x": {"formula": "0.5 * x + u"}})
    assert net.answer({"u": 2}).outputs["y"] == pytest.approx(np.log(4))


def test_large_values_settle_within_rounding():
    assert _net({"x": {"formula": "-0.7 * x + u"}}).answer({"u": 1.7e12}).outputs["x"] == pytest.approx(1e12)


def test_a_cycle_without_the_table_is_an_error_that_names_it():
    with pytest.raises(netspec.SpecError, match=r"(?s)cycle.*add a \[loops\] table"):
        netspec.from_dict({"inputs": ["u"], "nodes": {"x": {"from": ["x", "u"]}}})


@pytest.mark.parametrize(
    ("start", "loops", "said"),
    [
        ("x", {}, "not an input"),
        ("v", {}, "does not exist"),
        (1, None, r"add a \[loops\]"),
        (True, {}, "a number"),
    ],
)
def test_a_wrong_start_is_refused(start, loops, said):
    spec = {"inputs": ["u"], "nodes": {"x": {"from": "u", "start": start}}}
    with pytest.raises(netspec.SpecError, match=said):
        netspec.from_dict(spec | ({} if loops is None else {"loops": loops}))


def test_a_start_is_never_read_in_scaled_units():
    outputs = {"x": {"scale": {"center": 100, "spread": 5}}}
    spec = {"inputs": ["u"], "nodes": {"x": {"from": "u", "start": 7}}, "outputs": outputs, "loops": {}}
    with pytest.raises(netspec.SpecError, match="`start`"):
        netspec.from_dict(spec)


def test_a_group_starts_at_the_members_of_an_input():
    spec = {
        "inputs": {"first": {"columns": ["p", "q"]}},
        "nodes": {"x": {"members": ["q", "p"], "formula": "2 * x", "start": "first"}},
        "loops": {"steps": 3, "tolerance": 0},
    }
    values = netspec.from_dict(spec).answer({"p": 1, "q": 10}).values
    assert (values["x[p]"], values["x[q]"]) == (8, 80)


def test_a_network_with_its_own_activation_can_be_pickled():
    spec, data = looped.random_spec(1)
    net = netspec.from_dict(spec)
    assert (pickle.loads(pickle.dumps(net)).predict(data)["end"] == net.predict(data)["end"]).all()


def test_an_activation_may_read_a_parameter():
    spec = {"inputs": ["u"], "parameters": {"a": 0.5}, "activations": {"f": "a * z"}, "loops": {}}
    net = netspec.from_dict(spec | {"nodes": {"x": {"from": {"x": 1, "u": 1}, "activation": "f"}}})
    assert net.answer({"u": 3}).values["x"] == pytest.approx(3)


def _read(path, delimiter=","):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_a_trained_signalling_network_gives_the_answers_of_its_source(outside):
    listed = _read(outside / "lembas/fold0-nodes.csv")
    nodes = {row["name"]: {"bias": float(row["bias"]), "from": {}} for row in listed}
    for edge in _read(outside / "lembas/fold0-edges.csv"):
        nodes[edge["target"]]["from"][edge["source"]] = float(edge["weight"])
    inputs = {f"dose {row['name']}": {"column": row["name"]} for row in listed if row["input_gain"]}
    for name, entry in inputs.items():
        nodes[entry["column"]]["from"][name] = 3
    activations = {"f": "where(z < 0, 0.01 * z, where(z <= 0.5, z, 1 - 0.25 / z))"}
    spec = {"inputs": inputs, "nodes": nodes, "activations": activations, "defaults": {"activation": "f"}}
    ligands = _read(outside / "lembas/ligandScreen-Ligands.tsv", "\t")
    traced = netspec.from_dict(spec | {"loops": {}}).trace(ligands, engine="compiled")
    answers = {row[""]: row for row in _read(outside / "lembas/fold0-predictions.csv")}
    outputs = [row for row in listed if row["output_gain"]]
    assert len(outputs) == 74
    for row in outputs:
        expected = [float(answers[each[""]][row["name"]]) for each in ligands]
        assert traced[row["name"]] * float(row["output_gain"]) == pytest.approx(expected, abs=1e-5)
