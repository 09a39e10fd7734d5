"""Against values computed by R's neuralnet, nnet and MASS."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netspec

TESTS = Path(__file__).parents[1]


def reference(name):
    return json.loads((TESTS / "reference" / f"{name}.json").read_text())


def splits(ref):
    name = ref["data"]["file"]
    table = pd.read_csv(TESTS.parent / "specs" / Path(name).stem / name, dtype={"doors": str})
    return table.iloc[ref["data"]["train_rows"]], table.iloc[ref["data"]["test_rows"]]


def boston(ref, state):
    nodes = {name: {"from": {}, "bias": bias} for name, bias in state["biases"].items()}
    for source, target, weight in state["edges"]:
        nodes[target]["from"][source] = weight
    nodes["medv"]["activation"] = "linear"
    spec = {"inputs": ref["data"]["inputs"], "defaults": {"scale": "minmax"}, "nodes": nodes}
    return netspec.from_dict({**spec, "outputs": {"medv": {"scale": "minmax"}}})


def assert_boston_outputs(net, ref, state, engine, tolerance=1e-9):
    train, test = splits(ref)
    low, high = (ref["data"]["scaling"][end]["medv"] for end in ("min", "max"))
    predicted = net.train(train, epochs=0, restarts=1).network.predict(test, engine=engine)["medv"]
    np.testing.assert_allclose(
        (predicted - low) / (high - low), np.ravel(state["outputs_test"]), rtol=0, atol=tolerance
    )


def assert_numbers(found, state, factor=1):
    for source, target, weight in state["edges"]:
        assert factor * found.weights[source, target] == pytest.approx(weight, abs=1e-9)
    for name, bias in state["biases"].items():
        assert factor * found.biases[name] == pytest.approx(bias, abs=1e-9)


def test_neuralnet_outputs_loss_and_gradient(engine):
    ref = reference("neuralnet_boston")
    net, (train, _) = boston(ref, ref["initial"]), splits(ref)
    assert_boston_outputs(net, ref, ref["initial"], engine)
    loss, gradient = net.gradient(train, decay=0, engine=engine)
    assert len(train) * loss == pytest.approx(ref["initial"]["loss"], abs=1e-9)
    assert_numbers(gradient, ref["initial"]["gradient"], len(train))


@pytest.mark.parametrize("steps", [1, 5, 25])
@pytest.mark.parametrize("rule", ["rprop+", "rprop-", "backprop"])
def test_neuralnet_steps(rule, steps, engine):
    ref = reference("neuralnet_boston")
    train, _ = splits(ref)
    how = {"optimizer": "sgd", "rate": 0.001 * len(train)} if rule == "backprop" else {"optimizer": rule}
    fit = boston(ref, ref["initial"]).train(
        train, **how, epochs=steps, decay=0, weights="last", engine=engine
    )
    state = ref["after_updates"][rule][str(steps)]
    assert_numbers(fit.network, state)
    assert len(train) * fit.history["objective"][-1] == pytest.approx(state["loss"], abs=1e-9)
    assert (fit.stop, fit.epochs) == ("epochs", steps)


def test_neuralnet_converges_at_the_same_step(engine):
    ref = reference("neuralnet_boston")
    fit = boston(ref, ref["initial"]).train(
        splits(ref)[0], optimizer="rprop+", decay=0, weights="last", engine=engine
    )
    assert (fit.stop, fit.epochs + 1) == ("converged", ref["converged"]["reported_steps"])
    assert_numbers(fit.network, ref["converged"])


@pytest.mark.parametrize("state", ["initial", "converged"])
def test_nnet_with_skip_edges_and_decay(state, engine):
    ref = reference("nnet_boston_skip")
    net, (train, _) = boston(ref, ref[state]), splits(ref)
    assert_boston_outputs(net, ref, ref[state], engine)
    loss, _ = net.gradient(train, decay=ref["decay"], decay_biases=True, decay_toward="zero", engine=engine)
    assert 2 * len(train) * loss == pytest.approx(ref[state]["loss"], abs=1e-9)


@pytest.mark.parametrize(("state", "tolerance"), [("initial", 1e-9), ("converged", 1e-6)])
def test_nnet_softmax(state, tolerance, engine):
    ref = reference("nnet_car_softmax")
    levels = dict(ref["data"]["levels"])
    classes = levels.pop("class")
    name = {
        f"{column}_{word}": f"{column}[{word}]"
        for column, words in ref["data"]["levels"].items()
        for word in words
    }
    nodes = {"class": {"members": classes, "activation": "softmax"}}
    nodes |= {name.get(node, node): {"from": {}, "bias": bias} for node, bias in ref[state]["biases"].items()}
    for source, target, weight in ref[state]["edges"]:
        nodes[name.get(target, target)]["from"][name.get(source, source)] = weight
    inputs = {column: {"categories": words} for column, words in levels.items()}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["class"]})
    train, test = splits(ref)
    predicted = net.predict(test, engine=engine)
    found = np.transpose([predicted[f"class[{word}]"] for word in classes])
    np.testing.assert_allclose(found, ref[state]["outputs_test"], rtol=0, atol=tolerance)
    assert predicted["class"].tolist() == [classes[k] for k in np.argmax(ref[state]["outputs_test"], axis=1)]
    loss, _ = net.gradient(
        train, decay=2 * ref["decay"], decay_biases=True, decay_toward="zero", engine=engine
    )
    assert len(train) * loss == pytest.approx(ref[state]["loss"], rel=tolerance)


@pytest.mark.parametrize("which", range(3))
def test_least_squares_is_lm_ridge(which, engine):
    ref = reference("ridge_rbf")
    state = ref["fits"][which]
    centres = {"x": {"value": {"linspace": [-20, 20]}, "fixed": True}}
    rbf = {
        "size": 41,
        "combine": "distance",
        "activation": "gaussian",
        "from": centres,
        "width": {"value": 2, "fixed": True},
    }
    net = netspec.from_dict(
        {"inputs": ["x"], "nodes": {"rbf": rbf, "y": {"from": "rbf", "activation": "linear"}}, "outputs": "y"}
    )
    rows = {"x": np.ravel(ref["data"]["x_train"]), "y": np.ravel(ref["data"]["y_train"])}
    fit = net.train(rows, optimizer="least_squares", standardize=True, decay=state["lambda"], engine=engine)
    found = [fit.network.weights[f"rbf[{k}]", "y"] for k in range(41)]
    np.testing.assert_allclose(found, [weight for _, _, weight in state["edges"]], rtol=0, atol=1e-8)
    predicted = fit.network.predict({"x": np.ravel(ref["data"]["x_test"])})["y"]
    np.testing.assert_allclose(predicted, np.ravel(state["outputs_test"]), rtol=0, atol=1e-8)
    assert 2 * 200 * fit.history["objective"][-1] == pytest.approx(state["loss"], abs=1e-8)
