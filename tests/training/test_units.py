"""Every number in a spec is in the data's units, and training respects the numbers that were written."""

from pathlib import Path

import numpy as np
import pytest

import netspec

BOSTON = Path(__file__).parents[2] / "specs" / "boston" / "boston.toml"
OPTIMIZERS = [
    {"optimizer": "lbfgs"},
    {"optimizer": "rprop+"},
    {"optimizer": "rprop-"},
    {"optimizer": "sgd", "rate": 0.05, "momentum": 0.5},
    {"optimizer": "sgd", "rate": 0.01, "batch": 1},
    {"optimizer": "adam"},
    {"optimizer": "adam", "batch": 16, "decay_biases": True},
    {"optimizer": "least_squares", "decay": 2},
]
every_optimizer = pytest.mark.parametrize("how", OPTIMIZERS, ids=lambda how: "-".join(map(str, how.values())))


def rows(seed=0, count=80):
    a, b, c, noise = np.random.default_rng(seed).normal(size=(4, count))
    return {"a": a, "b": b, "c": 1.0 * (c > 0), "y": np.tanh(a) + a * b + c + 0.1 * noise}


def network(nodes, inputs=("a", "b", "c"), **tables):
    nodes = {**nodes, "y": {"activation": "linear", **nodes["y"]}}
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"], **tables})


def short_run(net, data, how):
    settings = how if how["optimizer"] == "least_squares" else {**how, "epochs": 6, "restarts": 2}
    return net.train(data, **settings).network.predict(data)["y"]


@every_optimizer
@pytest.mark.parametrize("seed", range(4))
def test_the_units_of_inputs_and_targets_change_no_prediction(how, seed):
    rng, data = np.random.default_rng(seed), rows(seed)
    data["b"][:7] = np.nan
    factor = dict(zip(data, 10.0 ** rng.permutation([-12, 12, *rng.uniform(-12, 12, 2)]), strict=True))
    offset = dict(zip(data, rng.uniform(-1e3, 1e3, 4), strict=True))
    nodes = {
        "h": {"from": {"a": {"sign": "+"}, "b": {}, "c": {}}, "size": 3, "activation": "tanh"},
        "near": {"from": ["c"], "combine": "distance", "activation": "gaussian"},
        "y": {"from": ["h", "near", "a"]},
    }
    if how["optimizer"] == "least_squares":
        nodes = {"y": {"from": ["inputs"]}}
    net = network(nodes, {"a": {}, "b": {"missing": "mean"}, "c": {}})
    changed = {name: (column + offset[name]) * factor[name] for name, column in data.items()}
    found = short_run(net, changed, how) / factor["y"] - offset["y"]
    np.testing.assert_allclose(found, short_run(net, data, how), atol=1e-7)


@pytest.mark.parametrize("how", OPTIMIZERS[:-1], ids=str)
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_nor_do_they_where_no_bias_takes_up_a_mean_or_numbers_are_written_in_them(how, factor):
    def wired(unit):
        return network(
            {
                "both": {"from": ["a", "b"], "combine": "product", "activation": "linear"},
                "total": {"from": {"a": 1, "b": 2}, "activation": "linear", "bias": False},
                "gate": {"from": {"a": 2 / unit}, "threshold": {"value": 1, "min": 0.5}},
                "pair": {"from": {"a": {"tie": "t"}, "b": {"tie": "t"}}, "bias": False},
                "near": {"from": {"a": unit, "b": 0}, "width": 2 * unit, "combine": "distance"},
                "y": {"from": ["both", "total", "gate", "pair", "near", "c"]},
            }
        )

    data = rows()
    changed = {**data, "a": data["a"] * factor, "b": data["b"] * factor}
    np.testing.assert_allclose(
        short_run(wired(factor), changed, how), short_run(wired(1), data, how), atol=1e-8
    )


def test_a_trained_spec_has_no_scale_and_its_numbers_add_up(tmp_path):
    data = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 0, 0, 1]}
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": {"y": {"from": ["inputs"]}}, "outputs": ["y"]})
    net.train(data).network.save(tmp_path / "and.toml")
    trained = netspec.load(tmp_path / "and.toml")
    assert "scale" not in (tmp_path / "and.toml").read_text()
    for a, b in [(0, 0), (1, 0), (1, 1)]:
        z = a * trained.weights["a", "y"] + b * trained.weights["b", "y"] + trained.biases["y"]
        assert trained.predict({"a": a, "b": b})["y"] == pytest.approx([1 / (1 + np.exp(-z))])


def test_a_rule_typed_into_a_trained_spec_means_what_it_says_and_is_a_hand_number(tmp_path):
    age = np.arange(20.0, 90)
    network({"y": {"from": ["age"]}}, ["age"]).train({"age": age, "y": 3 * age}).network.save(
        tmp_path / "y.toml"
    )
    rule = '[nodes.old]\nactivation = "step"\nfrom = { age = 1 }\nthreshold = 65\n'
    net = netspec.loads((tmp_path / "y.toml").read_text() + rule)
    assert net.trace({"age": [64, 65, 70]})["old"].tolist() == [0, 1, 1]
    assert net.hand[net.weights.param(("age", "old"))] == 1
    assert np.isnan(net.hand[net.weights.param(("age", "y"))])


def test_one_hand_weight_leaves_the_others_to_train_as_before():
    net = netspec.load(BOSTON, set={"train.keep": 1, "train.restarts": 1, "train.epochs": 100})
    plain, edited = net.train(), net.overlay({'nodes."hidden[0]".from.rm': 0.5}).train()
    assert edited.metrics["train"]["medv"]["r2"] == pytest.approx(
        plain.metrics["train"]["medv"]["r2"], abs=0.01
    )
    assert "saturated" not in [problem.kind for problem in edited.problems]
    first, second = (
        n.train(epochs=0).network for n in (net, net.overlay({'nodes."hidden[0]".from.rm': 0.5}))
    )
    assert [edge for edge in first.weights if first.weights[edge] != second.weights[edge]] == [
        ("rm", "hidden[0]")
    ]


@pytest.mark.parametrize("optimizer", ["lbfgs", "least_squares"])
@pytest.mark.parametrize("toward", ["hand", "zero"])
def test_decay_is_ridge_regression_on_standardised_columns_around_the_hand_values(optimizer, toward):
    data = rows()
    data |= {"a": 1000 * data["a"] + 5e4, "y": 30 * data["y"] + 7}
    net = network({"y": {"from": {"a": 0.05, "b": -20, "c": {}}}})
    x, y = np.column_stack([data[name] for name in "abc"]), data["y"]
    centre, penalty = np.array([0.05, -20, 0]) * (toward == "hand"), 25 * np.diag(x.var(axis=0))
    x0 = x - x.mean(axis=0)
    wanted = np.linalg.solve(x0.T @ x0 + penalty, x0.T @ y + penalty @ centre)
    trained = net.train(data, optimizer=optimizer, decay=25, decay_toward=toward).network
    assert list(trained.weights.values()) == pytest.approx(wanted, rel=1e-4)
    assert trained.biases["y"] == pytest.approx(y.mean() - x.mean(axis=0) @ wanted, rel=1e-4)


def test_hand_weights_stay_unless_the_data_objects():
    x = np.random.default_rng(0).integers(2, size=(4, 100))
    data = {**dict(zip("abcd", x, strict=True)), "y": x[0] & x[1]}
    nodes = {
        "both": {"from": {"a": 4, "b": 4}, "threshold": 6},
        "never": {"from": {"c": 4, "d": 4}, "threshold": 20},
        "y": {"from": {"both": 4, "never": 4}, "threshold": 2},
    }
    net = netspec.from_dict({"inputs": list("abcd"), "nodes": nodes, "outputs": ["y"]})
    assert min(net.train(data).network.weights.values()) > 3.5
    assert abs(net.train(data, decay_toward="zero").network.weights["c", "never"]) < 0.5


@pytest.mark.parametrize("size", [2, 600], ids=["inline", "table"])
def test_training_a_trained_spec_goes_on_with_its_objective(size, tmp_path):
    nodes = {"h": {"from": ["a", "b"], "size": size}, "y": {"from": {"h": {}, "c": {"value": 5, "min": 1}}}}
    fit = network(nodes).train(rows(), epochs=5, restarts=1)
    fit.network.save(tmp_path / "one.toml")
    again = netspec.load(tmp_path / "one.toml", set={"name": "another"})
    assert again.hand[~np.isnan(again.hand)].tolist() == [5]
    went_on = again.train(rows(), epochs=3, restarts=1)
    assert went_on.history["objective"][0] == pytest.approx(fit.history["objective"][-1], rel=1e-10)
    went_on.network.save(tmp_path / "two.toml")
    np.testing.assert_array_equal(netspec.load(tmp_path / "two.toml").hand, again.hand)
    edited = again.overlay({"nodes.y.from.c": 2})
    assert edited.hand[~np.isnan(edited.hand)].tolist() == [2]


def test_a_fixed_rule_changes_neither_optimizer_nor_decay_and_is_exact_at_its_cut_off(engine):
    age = np.repeat([0.1, 0.3, 0.7, 1.1, 1.3], 30) * 1.0
    rule = {"from": {"age": {"value": 1, "fixed": True}}, "threshold": {"value": 0.7, "fixed": True}}
    net = network({"old": {**rule, "activation": "step"}, "y": {"from": ["age", "old"]}}, ["age"])
    data = {"age": age, "y": age + 10 * (age >= 0.7)}
    fit, plain = net.train(data, engine=engine), net.overlay({"nodes.old": False}).train(data)
    assert [fit.settings[key] for key in ("optimizer", "decay")] == ["lbfgs", plain.settings["decay"]]
    exact = net.train(data, decay=0, engine=engine).network
    assert list(exact.weights.values()) == pytest.approx([1, 1, 10], abs=1e-3)


@every_optimizer
@pytest.mark.parametrize("scale", [None, "standard"])
@pytest.mark.parametrize("constant", [36.6, 1e9 + 0.1, 0])
def test_a_constant_column_with_gaps_changes_nothing(how, scale, constant):
    x = np.arange(40.0)
    data = {"x": x, "k": np.where(x % 5, constant, np.nan), "y": 2 * x}
    net = network({"y": {"from": ["inputs"]}}, {"x": {}, "k": {"missing": "mean", "scale": scale}})
    fit = net.train(data, **how | {"decay": 0})
    assert fit.metrics["train"]["y"]["r2"] > 0.999
    if scale is None:
        assert fit.network.weights["k", "y"] == 0


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_lbfgs_solves_the_stated_objective_also_on_a_column_that_is_left_unscaled(size):
    data = rows()
    data["a"] = size * (data["a"] + 3)
    x = np.column_stack([data[name] for name in "abc"])
    x0 = x - x.mean(axis=0)
    wanted = x0 @ np.linalg.solve(x0.T @ x0 + np.eye(3), x0.T @ data["y"]) + data["y"].mean()
    trained = network({"y": {"from": ["inputs"]}}, defaults={"scale": "none"}).train(data, decay=1).network
    np.testing.assert_allclose(trained.predict(data)["y"], wanted, atol=1e-3)


def test_the_gradients_objective_is_that_of_training_also_beside_a_dead_node():
    nodes = {"y": {"from": {"x": 1}}, "dead": {"from": {"x": 10}}}
    net, data = (
        netspec.from_dict({"inputs": ["x"], "outputs": ["y"], "nodes": nodes}),
        {"x": [0, 1], "y": [0, 1]},
    )
    fit = net.train(data, decay=1, decay_toward="zero")
    value, gradient = fit.network.gradient(data)
    assert value == pytest.approx(fit.history["objective"][-1])
    assert gradient.weights["x", "dead"] == 0
    assert fit.network.weights["x", "dead"] == 10


def test_the_gradient_is_in_the_datas_units():
    data = rows()
    data |= {"a": 1000 * data["a"] + 5e4, "y": 30 * data["y"] + 7}
    net = network({"y": {"from": {"a": {"value": 0.01, "tie": "t"}, "b": {"tie": "t"}, "c": 3}, "bias": 1}})
    error = 0.01 * (data["a"] + data["b"]) + 3 * data["c"] + 1 - data["y"]
    value, gradient = net.gradient(data)
    tie = np.mean(error * (data["a"] + data["b"]))
    assert value == pytest.approx(np.mean(error**2) / 2)
    assert list(gradient.weights.values()) == pytest.approx([tie, tie, np.mean(error * data["c"])])


@pytest.mark.parametrize("how", [{}, {"restarts": 1}, {"optimizer": "adam"}], ids=str)
def test_members_that_share_their_hand_weights_do_not_stay_alike(how, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,weight\na,h,1\nb,h,1\nh,y,1\n")
    data = {"columns": ["a", "b", "y"], "rows": [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]}
    spec = {"edges": {"file": "edges.csv", "inputs": "sources"}, "defaults": {"size": 3}, "outputs": ["y"]}
    fit = netspec.from_dict({**spec, "data": data}, folder=tmp_path).train(**how)
    assert fit.metrics["train"]["y"]["accuracy"] == 1


EDGES = """Source,Target,Weight,Sign,Fixed,Tie,max,pull
a,y,0.25,,TRUE,,,
b,y,,-,,,,
c,y,,+,no,=t,0.5,
d,y,,,,=t,,
e,y,7,,,,,1000000
"""


@pytest.mark.parametrize("keep", [1, 2])
def test_an_edge_files_attributes_hold_in_training_and_in_the_trained_spec(keep, tmp_path):
    (tmp_path / "edges.csv").write_text(EDGES)
    x = np.random.default_rng(0).normal(size=(5, 50))
    data = {**dict(zip("abcde", x, strict=True)), "y": 3 * x.sum(axis=0)}
    spec = {"edges": {"file": "edges.csv", "inputs": "sources"}, "nodes": {"y": {"activation": "linear"}}}
    net = netspec.from_dict({**spec, "outputs": ["y"]}, folder=tmp_path)
    net.train(data, keep=keep).network.save(tmp_path / "trained.toml")
    trained, y = netspec.load(tmp_path / "trained.toml"), "y" if keep == 1 else "y@2"
    for each in (trained, trained.train(data).network):
        assert [each.weights[name, y] for name in "abcde"] == pytest.approx([0.25, 0, 0.5, 0.5, 7], abs=2e-3)
    assert len(trained.graph.declarations.ties) == keep


def test_a_column_that_only_looks_like_an_attribute_is_named_and_can_be_ignored(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,sign\na,y,Virgo\n")
    spec = {"edges": {"file": "edges.csv", "inputs": "sources"}, "outputs": ["y"]}
    with pytest.raises(netspec.SpecError, match=r'(?s)edges.csv:2.*"Virgo".*ignore = \["sign"\]'):
        netspec.from_dict(spec, folder=tmp_path)
    spec["edges"]["ignore"] = ["sign"]
    assert netspec.from_dict(spec, folder=tmp_path).graph.plan.edges == 1


X, Z = np.random.default_rng(0).normal(size=(2, 200))
LINEAR, ONE = {"activation": "linear"}, {"value": 1, "fixed": True}
AWKWARD = {
    "through a fixed weight": ({"p": {**LINEAR, "from": ["x"]}, "y": {"from": {"p": ONE}}}, X, X),
    "the greater of two lines": (
        {"p": {**LINEAR, "size": 2, "from": ["x"]}, "y": {"combine": "max", "from": ["p"]}},
        X,
        abs(X),
    ),
    "a gate times a line": (
        {
            "g": {"from": ["z"]},
            "q": {**LINEAR, "from": ["x"]},
            "y": {"combine": "product", "from": ["g", "q"]},
        },
        X,
        (X + 3) / (1 + np.exp(-2 * Z)),
    ),
    "a reciprocal": (
        {"p": {"activation": "reciprocal", "from": {"x": ONE}, "bias": False}, "y": {"from": ["p"]}},
        X + 6,
        1 / (X + 6),
    ),
    "a hand weight that is far out": ({"y": {"from": {"x": 1}}}, 5e4 + 1e4 * X, X),
    "one fixed weight of two": (
        {"p": {**LINEAR, "from": {"x": ONE, "w": {}}}, "y": {"from": ["p"]}},
        100 * X,
        X + Z,
    ),
    "no bias": ({"y": {"from": ["x", "big"], "bias": False}}, 1e6 + 10 * X, X - Z),
}


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("case", AWKWARD)
def test_the_defaults_fit_wirings_that_carry_units_inward(case, unit):
    nodes, x, y = AWKWARD[case]
    data = {"x": x, "z": Z, "w": 100 * Z, "big": 1e6 + 10 * Z, "y": unit * y}
    assert network(nodes, ["x", "z", "w", "big"]).train(data).metrics["train"]["y"]["r2"] > 0.99


@pytest.mark.parametrize(
    ("activation", "y"), [("exp", 1e-3 * np.exp(X / 2)), ("sigmoid", 1 / (1 + np.exp(9 - X)))]
)
def test_small_targets_do_not_stop_training_early(activation, y):
    net = network({"y": {"from": ["x"], "activation": activation}}, ["x"])
    assert net.train({"x": X, "y": y}).metrics["train"]["y"]["r2"] > 0.99


def test_levels_that_stand_for_amounts_are_standardised():
    net = network({"y": {"from": ["dose"]}}, {"dose": {"levels": {"a": 0.01, "b": 0.02, "c": 0.05}}})
    assert net.train({"dose": list("abc") * 50, "y": [1, 2, 5] * 50}).metrics["train"]["y"]["r2"] > 0.999


@pytest.mark.parametrize("restarts", [1, 4])
def test_training_goes_on_after_an_edge_from_an_input_with_a_large_mean_is_removed(restarts):
    data = {"x": X, "year": 2010 + 3 * Z, "y": np.tanh(2 * X) + 0.1 * Z}
    net = network({"h": {"from": ["x", "year"], "activation": "tanh"}, "y": {"from": ["h"]}}, ["x", "year"])
    trained, cut = net.train(data).network, {"nodes.h.from.year": False}
    assert trained.overlay(cut).train(data, restarts=restarts).metrics["train"]["y"]["r2"] > 0.95
    assert net.overlay(cut).train(data, start_from=trained, epochs=0).metrics["train"]["y"]["r2"] > 0.95
