"""The Poisson loss, and an output's exposure."""

import numpy as np
import pytest
import statsmodels.api as sm
from formats.networks import cases_of, columns_of
from formats.test_exports import run_module, run_onnx  # noqa: F401
from oracle import worst_gradient_error

import netspec


def claims(rows=400, rate=0.5, years=1.0, seed=0):
    rng = np.random.default_rng(seed)
    data = {"age": rng.uniform(20, 70, rows), "town": 1.0 * (rng.random(rows) < 0.4)}
    data["years"] = years * rng.uniform(0.1, 3, rows)
    data["claims"] = rng.poisson(
        rate * data["years"] * np.exp(0.02 * (45 - data["age"]) + 0.5 * data["town"])
    )
    return data


def spec(node=(), output=(), inputs=("age", "town")):
    return {
        "inputs": list(inputs),
        "nodes": {"claims": {"from": ["inputs"], "activation": "exp", **dict(node)}},
        "outputs": {"claims": {"loss": "poisson", "exposure": "years", **dict(output)}},
    }


def glm(data):
    design = sm.add_constant(np.c_[data["age"], data["town"]])
    return sm.GLM(data["claims"], design, sm.families.Poisson(), exposure=data["years"]).fit()


@pytest.mark.parametrize(("rate", "years"), [(0.5, 1), (5000, 1), (1e-5, 1e6), (0.02, 1)])
def test_an_unpenalised_fit_is_statsmodels(rate, years):
    data = claims(rate=rate, years=years)
    fit, reference = netspec.from_dict(spec()).train(data, decay=0), glm(data)
    net = fit.network
    found = [net.biases["claims"], net.weights["age", "claims"], net.weights["town", "claims"]]
    assert (abs(found - reference.params) < 0.01 * reference.bse).all()
    assert net.predict(data)["claims"] == pytest.approx(reference.fittedvalues, rel=2e-3)
    assert len(net.weights) == 2


@pytest.mark.parametrize("activation", ["exp", "softplus"])
def test_the_gradient_matches_differences(engine, activation):
    given = spec({"from": {"age": -0.01, "town": 0.3}, "activation": activation})
    if activation != "exp":
        del given["outputs"]["claims"]["exposure"]
    assert worst_gradient_error(netspec.from_dict(given), claims(50), engine=engine) < 1e-6


@pytest.mark.parametrize("settings", [{}, {"keep": 2}])
@pytest.mark.parametrize("inputs", [("age", "town"), ("years", "age", "town")])
def test_a_saved_prediction_is_in_proportion_to_the_exposure(tmp_path, inputs, settings):
    given = spec({"from": ["inputs", "h"]}, inputs=inputs)
    given["nodes"]["h"] = {"from": ["inputs"], "size": 2, "activation": "tanh"}
    net = netspec.from_dict(given).train(claims(), epochs=20, **settings).network
    net.save(tmp_path / "net.toml")
    rows = {"age": [30, 30, 30], "town": [1, 1, 1], "years": [1, 2.5, 0]}
    rate = net.predict(rows)["claims"][0]
    assert 0.5 < rate < 2
    loaded = netspec.load(tmp_path / "net.toml")
    assert loaded.predict(rows)["claims"] == pytest.approx([rate, 2.5 * rate, 0])
    assert loaded.predict({"age": 30, "town": 1, "years": 2})["claims"] == pytest.approx(2 * rate)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"node": {"activation": "linear"}}, 'activation = "exp"'),
        ({"node": {"activation": "softplus"}}, "needs the exp of a sum"),
        ({"output": {"loss": "squared"}}, 'add loss = "poisson"'),
        ({"output": {"scale": "standard"}}, "counts cannot be scaled"),
        ({"output": {"exposure": "yeers"}}, "yeers"),
    ],
)
def test_a_spec_that_cannot_give_counts_is_refused(changes, message):
    with pytest.raises(netspec.NetspecError, match=message):
        netspec.from_dict(spec(**changes)).train(claims(20))


@pytest.mark.parametrize(("column", "value", "message"), [("claims", -1, "below 0"), ("years", 0, "above 0")])
def test_an_impossible_row_is_named(column, value, message):
    data = claims(20)
    data[column][7] = value
    with pytest.raises(netspec.DataError, match=message):
        netspec.from_dict(spec()).train(data)


def test_exports_and_explanations_have_the_exposure(run_module, tmp_path):  # noqa: F811
    net = netspec.from_dict(spec({"from": {"age": -0.01, "town": 0.5}}))
    rows = {"age": [30.0, 60.0], "town": [1.0, 0.0], "years": [0.5, 4.0]}
    wanted = pytest.approx([0.5 * np.exp(0.2), 4 * np.exp(-0.6)])
    assert net.predict(rows)["claims"] == wanted
    assert run_onnx(net, rows, tmp_path)["claims"].ravel() == wanted
    assert columns_of(next(run_module(net, cases_of(rows))))["claims"] == wanted


def test_new_does_not_take_the_exposure_for_an_input(cli):
    data = claims(60)
    np.savetxt("claims.csv", np.c_[*data.values()], delimiter=",", header=",".join(data), comments="")
    changes = ["outputs.claims.loss=poisson", "outputs.claims.exposure=years", "nodes.claims.activation=exp"]
    made = cli(
        "new", "c.toml", "--data", "claims.csv", "--target", "claims", *(f"--set={c}" for c in changes)
    )
    assert made.status == 0, made.err
    net = netspec.load("c.toml")
    assert list(net.to_networkx().succ["years"]) == ["claims"]


@pytest.mark.parametrize("suffix", [".graphml", ".json", ".dot", ".csv"])
def test_a_graph_file_keeps_the_exposure(tmp_path, suffix):
    net, rows = netspec.from_dict(spec({"from": {"age": -0.01, "town": 0.5}})), claims(5)
    back = netspec.formats.load(netspec.convert(net, tmp_path / f"net{suffix}").files[0])
    assert back.predict(rows)["claims"] == pytest.approx(net.predict(rows)["claims"])


def test_the_rivals_of_a_count_model_have_the_exposure():
    data = claims(200, rate=20)
    given = spec({"from": ["age"]}) | {"train": {"engine": "numpy", "restarts": 1, "epochs": 30}}
    given["data"] = {"columns": list(data), "rows": np.c_[*data.values()].tolist()}
    found = netspec.compare(netspec.from_dict(given), rewirings=0, folds=2, workers=1)
    deviance = {entry.name: entry.record.mean("deviance") for entry in found.entries}
    assert deviance["linear model"] < 1.5 < deviance["spec"] < deviance["mean"] < 10
