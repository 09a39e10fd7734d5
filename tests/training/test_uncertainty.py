"""Intervals on weights, curves and predictions: against statsmodels, and their coverage by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from coverage_of_intervals import CASES, coverage
from scipy.special import expit

import netspec

EXACT = {"decay": 0, "tolerance": 1e-9, "restarts": 1}
FAMILIES = {"linear": sm.families.Gaussian(), "sigmoid": sm.families.Binomial(), "exp": sm.families.Poisson()}


def table(activation, rows=300, spread=0.0):
    rng = np.random.default_rng(0)
    data = {"a": 2000 + 10 * rng.normal(size=rows), "b": rng.normal(size=rows) / 1e3}
    data |= {"years": rng.uniform(1, 3, rows), "id": np.arange(rows) // 5}
    z = 0.05 * (data["a"] - 2000) - 300 * data["b"] + spread * rng.normal(size=rows)
    draws = {"linear": 50 * rng.normal(z), "sigmoid": 1.0 * (rng.random(rows) < expit(z))}
    return data | {"y": draws.get(activation, rng.poisson(data["years"] * np.exp(z)))}


def trained(activation, data, /, node=(), **tables):
    output = {"loss": "poisson", "exposure": "years"} if activation == "exp" else {}
    nodes = {"y": {"from": ["a", "b"], "activation": activation, **dict(node)}}
    spec = {"inputs": ["a", "b"], "nodes": nodes, "outputs": {"y": output}, **tables}
    return netspec.from_dict(spec).train(data, **EXACT).network


def design(data):
    return sm.add_constant(np.c_[data["a"], data["b"]])


def glm(activation, data, **how):
    exposure = data["years"] if activation == "exp" else None
    return sm.GLM(data["y"], design(data), FAMILIES[activation], exposure=exposure).fit(tol=1e-12, **how)


def numbers(found):
    return np.array([each[:4] for each in (found.biases["y"], *(found.weights[x, "y"] for x in "ab"))])


@pytest.mark.parametrize("activation", FAMILIES)
def test_weights_and_predictions_have_the_intervals_of_statsmodels(activation):
    data = table(activation)
    net, reference = trained(activation, data), glm(activation, data, use_t=activation == "linear")
    found = net.uncertainty(data, level=0.9)
    assert numbers(found) == pytest.approx(
        np.c_[reference.params, reference.conf_int(0.1), reference.bse], rel=1e-5
    )
    exposure = {"exposure": data["years"]} if activation == "exp" else {}
    wanted = reference.get_prediction(design(data), **exposure).summary_frame(0.1)
    predicted = found.predict(data)["y"]
    assert np.transpose(predicted[:4]) == pytest.approx(
        wanted.to_numpy()[:, [0, 2, 3, 1]], rel=1e-4, abs=1e-4
    )
    assert not found.notes
    if activation != "linear":
        assert net.evaluate(data)["all"]["y"]["deviance"] * 300 == pytest.approx(reference.deviance)
    if activation == "exp":
        null = net.evaluate(data)["all"]["y"]["baseline"]["deviance"]
        assert null * 300 == pytest.approx(reference.null_deviance)


def test_the_interval_for_a_single_target_is_that_of_least_squares():
    data = table("linear", 30)
    found = trained("linear", data).uncertainty(data).predict(data, observed=True)["y"]
    wanted = sm.OLS(data["y"], design(data)).fit().get_prediction().conf_int(obs=True)
    assert np.c_[found.low, found.high] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("activation", FAMILIES)
def test_a_group_gives_cluster_robust_errors(activation):
    data = table(activation)
    found = trained(activation, data, data={"group": "id"}).uncertainty(data)
    reference = glm(activation, data, cov_type="cluster", cov_kwds={"groups": data["id"]})
    assert numbers(found)[:, 3] == pytest.approx(reference.bse, rel=1e-5)


def test_counts_that_vary_too_much_get_robust_errors_unless_refused():
    data = table("exp", spread=0.7)
    net = trained("exp", data)
    found = net.uncertainty(data)
    assert "times as much as Poisson" in found.notes[0]
    robust = glm("exp", data, cov_type="HC0").bse * np.sqrt(300 / 297)
    assert numbers(found)[:, 3] == pytest.approx(robust, rel=1e-5)
    assert numbers(net.uncertainty(data, robust=False))[:, 3] == pytest.approx(glm("exp", data).bse, rel=1e-5)


def test_the_intervals_of_amounts_under_the_poisson_loss_do_not_depend_on_their_unit():
    data = table("exp")
    robust = glm("exp", data, cov_type="HC0").bse[1:] * np.sqrt(300 / 297)
    data["y"] = data["y"] / 100
    found = trained("exp", data).uncertainty(data)
    assert "not counts" in found.notes[0] and numbers(found)[1:, 3] == pytest.approx(robust, rel=1e-4)


def test_counts_that_vary_too_little_get_robust_errors():
    data = table("exp")
    data["y"] = np.round(20 * data["years"] * np.exp(300 * data["b"]))
    assert trained("exp", data).uncertainty(data).is_robust


def test_a_fit_through_every_row_says_why_it_has_no_intervals():
    data = table("linear", 3)
    assert "no rows over" in trained("linear", data).uncertainty(data).notes[-1]


def test_a_named_parameter_of_a_count_has_the_same_error():
    data = table("exp")
    node = {"from": {"a": {}, "b": {"tie": "slope"}}, "activation": "exp"}
    spec = {"inputs": ["a", "b"], "parameters": {"slope": -100}, "nodes": {"y": node}}
    fit = netspec.from_dict(spec | {"outputs": {"y": {"loss": "poisson", "exposure": "years"}}}).train(
        data, **EXACT
    )
    wanted = pytest.approx(glm("exp", data).bse[2], rel=1e-4)
    assert fit.standard_errors["slope"] == wanted
    assert fit.network.uncertainty(data).parameters["slope"].stderr == wanted


def test_words_and_classes_are_measured_from_their_means():
    rng = np.random.default_rng(0)
    data = {"kind": rng.choice(["p", "q", "r"], 400, p=[0.5, 0.3, 0.2]), "x": rng.normal(size=400)}
    data["y"] = np.array(["a", "b", "c"])[
        (rng.gumbel(size=(400, 3)) + np.outer(data["x"], [0, 1, 2])).argmax(1)
    ]
    node = {"from": "inputs", "members": ["a", "b", "c"], "activation": "softmax"}
    spec = {
        "inputs": {"kind": {"categories": ["p", "q", "r"]}, "x": {}},
        "nodes": {"y": node},
        "outputs": "y",
    }
    found = netspec.from_dict(spec).train(data, **EXACT).network.uncertainty(data)
    columns = np.c_[np.ones(400), data["kind"] == "q", data["kind"] == "r", data["x"]]
    reference = sm.MNLogit(data["y"], columns).fit(disp=0)
    for source, row in (
        ("x", [0, 0, 0, 1]),
        ("kind[q]", [0, 1 - columns[:, 1].mean(), -columns[:, 2].mean(), 0]),
    ):
        contrast = np.kron([-1 / 3, 2 / 3], row)
        wanted = contrast @ reference.params.T.ravel(), np.sqrt(contrast @ reference.cov_params() @ contrast)
        weight = found.weights[source, "y[c]"]
        assert (weight.value, weight.stderr) == pytest.approx(wanted, rel=1e-4)
    assert found.biases["y[a]"].note == "not identifiable"


def test_a_band_is_that_of_a_regression_on_the_curves_basis():
    data = table("linear")
    data["a"][:30] = np.nan
    knots = [1980.0, 2000.0, 2020.0]
    node = {"from": {"a": {"curve": 2, "knots": knots}, "b": {}}}
    net = trained("linear", data, node, inputs={"a": {"missing": "own"}, "b": {}})
    effect = next(each for each in net.uncertainty(data).effects if each.input == "a")

    def basis(x):
        return np.nan_to_num(np.c_[*(np.interp(x, knots, unit) for unit in np.eye(3)[1:]), np.isnan(x)])

    reference = sm.OLS(data["y"], np.c_[basis(data["a"]), data["b"], np.ones(300)]).fit()
    contrasts = basis(np.append(effect.x, np.nan)) - basis(data["a"]).mean(axis=0)
    wanted = reference.t_test(np.pad(contrasts, ((0, 0), (0, 2)))).conf_int()
    found = np.r_[np.c_[effect.band.low, effect.band.high], [effect.empty[1:3]]]
    assert found == pytest.approx(wanted, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("case", ["regression", "logistic", "softmax", "poisson"])
def test_intervals_cover_the_truth_about_as_often_as_they_say(case):
    found = coverage(CASES[case], trials=30, level=0.8)
    assert found.pop("flat curves") > 0.68  # a penalty may shrink them toward the truth
    assert all(0.68 < share < 0.93 for share in found.values()), found


def test_the_first_model_with_interactions_has_intervals_on_predictions():
    assert 0.6 < coverage(CASES["interactions"], trials=2, level=0.6)["predictions"] < 0.97


def test_strong_decay_widens_an_interval_by_what_it_takes_from_the_weight():
    data = table("linear")
    free = trained("linear", data)
    shrunk = free.train(data, decay=100).network.uncertainty(data).weights["a", "y"]
    assert shrunk.value < 0.8 * free.weights["a", "y"] < free.weights["a", "y"] < shrunk.high


def test_hidden_nodes_are_linearised_at_a_minimum_and_else_held():
    data = table("linear", 100)
    nodes = {"h": {"from": "inputs", "size": 3, "activation": "tanh"}}
    nodes["y"] = {"from": ["inputs", "h"], "activation": "linear"}
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": "y"})
    found = net.train(data, restarts=1).network.uncertainty(data)
    assert found.hidden == "linearised" and set(found.weights) == {("a", "y"), ("b", "y")}
    assert np.isfinite(found.predict(data)["y"].low).all()
    early = net.train(data, restarts=1, optimizer="sgd", epochs=1, rate=1e-3).network.uncertainty(data)
    assert early.hidden == "held" and "too narrow" in early.notes[0]
    with pytest.raises(netspec.NetspecError, match="intervals on predictions"):
        early.predict(data)


def test_hidden_nodes_that_are_trained_later_leave_the_effects_their_intervals():
    data = table("linear", 100)
    data["y"] += 2e4 * (data["a"] - 2000) * data["b"]
    nodes = {"h": {"from": "inputs", "size": 3, "activation": "tanh"}, "more": {"from": {"h": 0}}}
    nodes["y"] = {"from": {"inputs": {}, "more": {"value": 1, "fixed": True}}}
    stages = [{"only": ["y"], **EXACT}, {"only": ["h", "more"], "epochs": 30, "restarts": 1}]
    spec = {"inputs": ["a", "b"], "nodes": nodes, "outputs": "y", "defaults": {"activation": "linear"}}
    found = netspec.from_dict(spec | {"train": {"stages": stages}}).train(data).network.uncertainty(data)
    assert found.hidden == "later"
    assert numbers(found)[:, 3] == pytest.approx(glm("linear", data).bse, rel=1e-4)


def test_intervals_are_refused_where_they_would_not_hold(car):
    data = table("linear", 50)
    net = trained("linear", data)
    with pytest.raises(netspec.NetspecError, match="has trained"):
        car.uncertainty()
    with pytest.raises(netspec.NetspecError, match="not the rows"):
        net.uncertainty(table("linear", 60))
    with pytest.raises(netspec.NetspecError, match="absolute loss"):
        trained("linear", data, outputs={"y": {"loss": "absolute"}}).uncertainty(data)
    with pytest.raises(netspec.NetspecError, match="several starts"):
        net.train(data, keep=2, restarts=2).network.uncertainty(data)
    assert (
        "not at the minimum" in net.with_values(biases={"y": net.biases["y"] + 30}).uncertainty(data).notes[0]
    )


def test_the_commands_show_the_intervals(cli, car_path):
    assert cli("plot", car_path, "effects").status == 2
    additive = ["--set", "nodes.reject.from.safety=0", "--set", "train.restarts=1"]
    assert cli("train", car_path, *additive).status == 0
    wanted = netspec.load("car.trained.toml").uncertainty()
    found = cli("eval", "car.trained.toml", "--weights", "--json").json["uncertainty"]
    assert [each["low"] for each in found["weights"]] == [wanted.weights["safety", "reject"].low]
    assert "safety -> reject" in cli("eval", "car.trained.toml", "--weights").out
    case = {"buying": "low", "maint": "low", "persons": "4", "lug_boot": "big", "safety": "med"}
    one = cli(
        "run",
        "car.trained.toml",
        *(f"{name}={value}" for name, value in case.items()),
        "--interval",
        "--json",
    )
    assert one.json["intervals"]["reject"] == pytest.approx(np.ravel(wanted.predict([case])["reject"][1:3]))
    columns = cli("run", "car.trained.toml", "--data", "car.csv", "--interval", "--json").json["predictions"]
    assert columns["reject high"] == pytest.approx(wanted.predict("car.csv")["reject"].high)
    for words, legend in (
        (["effects"], "added to the log-odds"),
        (["response", "safety", "--bands"], "confidence band"),
    ):
        assert wanted.notes[0] in cli("plot", "car.trained.toml", *words, "-o", "it.svg").out
        assert legend in car_path.with_name("it.svg").read_text()
