"""Penalties that the training rows choose, and the stages that build on them."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

import netspec
from netspec.analysis.experiments.folds import from_hand_values
from netspec.optim import stages
from netspec.optim.smoothing import LOGISTIC, SOFTMAX, SQUARED, Prior, Regression, estimate
from netspec.training import auto_decay


def ridge(loss, x, targets):
    problem = Regression(loss, x, np.zeros_like(targets), targets, np.ones(x.shape[1]))
    return estimate(problem, Prior(np.eye(len(x)), np.zeros(len(x), int), np.zeros(1, int)))


def additive(names, activation="linear", **tables):
    nodes = {"y": {"from": "inputs", "activation": activation}}
    spec = {"defaults": {"curve": True}, "inputs": list(names), "nodes": nodes, "outputs": "y"}
    return netspec.from_dict(spec | tables)


def heights(net, source):
    return np.array(net.overlay().spec.nodes["y"].sources[source].curve)[:, 1]


def test_the_variances_maximise_the_marginal_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(15, 60))
    y = rng.normal(0, 0.5, 15) @ x + rng.normal(0, 2, 60) + 7
    contrasts = np.linalg.svd(np.ones((1, 60)))[2][1:]  # which take the bias out

    def surprise(logs):
        covariance = np.exp(logs[0]) * x.T @ x + np.exp(logs[1]) * np.eye(60)
        return -multivariate_normal(cov=contrasts @ covariance @ contrasts.T).logpdf(contrasts @ y)

    found = ridge(SQUARED, x, y[None])
    assert [*found.variances, found.noise] == pytest.approx(np.exp(minimize(surprise, [0, 0]).x), rel=0.02)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_weights_are_scikit_learn_s_under_the_same_penalty(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 200))
    labels = (rng.normal(size=(classes, 4)) @ x + rng.gumbel(size=(classes, 200))).argmax(axis=0)
    targets = np.eye(classes)[labels].T
    found = ridge(SOFTMAX, x, targets) if classes > 2 else ridge(LOGISTIC, x, targets[1:])
    peer = LogisticRegression(C=found.variances[0], tol=1e-10, max_iter=1000).fit(x.T, labels)
    assert found.weights == pytest.approx(peer.coef_, abs=2e-3)


@pytest.mark.parametrize("activation", ["linear", "sigmoid"])
def test_curves_on_noise_stay_flat(activation):
    rng = np.random.default_rng(0)
    rows = {name: rng.normal(size=120) for name in "abcde"} | {"y": 1.0 * (rng.random(120) < 0.5)}
    chosen, fixed = (
        additive("abcde", activation).train(rows, **decay).network.predict(rows)["y"].std()
        for decay in ({}, {"decay": 0.1})
    )
    assert chosen < 0.07 < fixed / 2


def test_a_bend_is_kept_and_a_line_stays_straight():
    rng = np.random.default_rng(0)
    rows = {name: rng.uniform(-2, 2, 600) for name in ("bent", "straight")}
    rows["y"] = 2 * abs(rows["bent"]) + rows["straight"] + rng.normal(0, 0.5, 600)
    fit, x = additive(["bent", "straight"]).train(rows), np.linspace(-1.9, 1.9, 9)
    assert (fit.stop, fit.settings["decay"]) == ("solved", "auto")
    assert fit.network.predict({"bent": x, "straight": x})["y"] == pytest.approx(2 * abs(x) + x, abs=0.25)


@pytest.mark.parametrize("activation", ["linear", "sigmoid", "exp"])
def test_the_solution_is_the_minimum_of_the_engine_s_objective(activation):
    rng = np.random.default_rng(0)
    rows = {"a": rng.normal(500, 100, 300), "b": rng.integers(2, size=300)}
    z = np.sin(rows["a"] / 70) + rows["b"]
    rows["y"] = {
        "linear": 1000 * rng.normal(z),
        "sigmoid": rng.random(300) < expit(z),
        "exp": rng.poisson(np.exp(z)),
    }[activation]
    net = additive("ab", activation, outputs={"y": {"loss": "poisson"} if activation == "exp" else {}})
    solved, searched = (net.train(rows, **how) for how in ({}, {"optimizer": "lbfgs", "tolerance": 0}))
    assert (solved.stop, searched.stop) == ("solved", "converged")
    assert heights(searched.network, "a") == pytest.approx(heights(solved.network, "a"), rel=1e-4, abs=1e-5)


def test_subjects_are_not_learned_by_heart(tmp_path):
    rng = np.random.default_rng(0)
    subject = np.arange(800) // 20
    rows = {name: rng.normal(size=40)[subject] for name in "abcy"} | {"id": subject}
    rows["y"] = rng.normal(rows["y"], 0.1)
    np.savetxt(
        tmp_path / "rows.csv", np.c_[*rows.values()], delimiter=",", header=",".join(rows), comments=""
    )
    fit = additive("abc", data={"file": str(tmp_path / "rows.csv"), "group": "id"}).train()
    assert fit.metrics["train"]["y"]["r2"] < 0.5 and fit.metrics["test"]["y"]["r2"] > -0.5


def test_more_columns_than_rows_share_one_penalty():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=200)
    rows = {f"x{at}": rng.normal(factor, 8) for at in range(1300)} | {"y": factor}
    net = additive(list(rows)[:-1], defaults={}, train={"decay": "auto"})
    fit = net.train({name: cells[:120] for name, cells in rows.items()})
    unseen = fit.network.predict({name: cells[120:] for name, cells in rows.items()})["y"]
    assert fit.stop == "solved" and np.corrcoef(unseen, factor[120:])[0, 1] > 0.85


def test_auto_says_where_it_does_not_apply():
    net = additive("a", "tanh", train={"decay": "auto", "epochs": 3})
    fit = net.train({"a": [0, 1, 2, 3], "y": [0, 0.1, 0.5, 0.2]})
    assert any('"auto" does not apply' in problem.message for problem in fit.problems)


def test_folds_place_the_knots_of_a_trained_spec_again():
    rows = {name: np.random.default_rng(at).normal(size=50) for at, name in enumerate("aby")}
    sources = {"a": {"curve": 3}, "b": {"curve": True, "knots": [-1, 0, 1]}}
    net = additive("ab", nodes={"y": {"from": sources, "activation": "linear"}})
    placed, stated = from_hand_values(net.train(rows).network, rows).graph.lowered.curves
    assert placed.knots is None and stated.knots.tolist() == [-1, 0, 1]


def test_folding_the_fixed_part_changes_no_result(monkeypatch):
    rng = np.random.default_rng(0)
    rows = {"a": rng.normal(size=90), "b": rng.normal(5, 3, 90)}
    rows["y"] = rows["a"] * rows["b"]
    nodes = {
        "h": {"from": {"inputs": {"curve": False}}, "size": 3, "activation": "tanh"},
        "sum": {"from": {"h": 0}, "activation": "linear"},
        "y": {"from": {"inputs": {}, "sum": {"value": 1, "fixed": True}}, "activation": "linear"},
    }
    later = {"only": ["h", "sum"], "optimizer": "adam", "batch": 16, "epochs": 5, "engine": "numpy"}
    net, made, fold = additive("ab", nodes=nodes, train={"stages": [{"only": "y"}, later]}), [], stages.fold
    monkeypatch.setattr(stages, "fold", lambda *given: made.append(fold(*given)) or made[-1])
    folded = net.train(rows).network.values
    monkeypatch.setattr(stages, "fold", lambda *given: None)
    assert made[0].plan.nodes == 8
    assert folded == pytest.approx(net.train(rows).network.values, abs=1e-9)


def test_from_the_penalties_of_a_sample_a_few_steps_fit_all_the_rows(monkeypatch):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 6000))
    rows = {"a": a, "b": b, "y": np.sin(2 * a) + b * b + noise}
    whole = additive("ab").train(rows, decay="auto")
    monkeypatch.setattr(auto_decay, "_MOST_ROWS", 3000)
    monkeypatch.setattr(auto_decay, "_SAMPLE_ROWS", 1000)
    sampled = additive("ab").train(rows, decay="auto")
    assert (whole.stop, sampled.stop) == ("solved", "converged") and sampled.epochs < 10
    assert sampled.metrics["train"]["y"]["mse"] == pytest.approx(whole.metrics["train"]["y"]["mse"], rel=2e-3)
