"""Levenberg-Marquardt and standard errors, against SciPy, closed forms and NIST's certified values."""

import numpy as np
import pytest
from scipy import optimize, special

import netspec
from benchmarks import nist

RNG = np.random.default_rng(0)
X, U, NOISE = RNG.uniform(0.05, 2, 60), RNG.normal(size=60), RNG.normal(size=60)
ROWS = {"x": X, "u": U, "y": 200 * X / (0.3 + X) + 4 * NOISE}
TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}


def formula(text, parameters, **more):
    nodes = {"y": {"formula": text}}
    return netspec.from_dict(
        {"inputs": ["x", "u"], "parameters": parameters, "nodes": nodes, "outputs": "y"} | more
    )


def saturation(x, vmax, km):
    return vmax * x / (km + x)


def values(fit):
    return [estimate.value for estimate in fit.estimates.values()]


def errors(fit):
    return list(fit.standard_errors.values())


def test_nist_from_both_starts(outside):
    problems = nist.regressions(outside / "nist")
    digits = {each.name: each.digits(each.network().train(each.rows)) for each in problems}
    assert len(digits) == 54
    assert {name: found for name, found in digits.items() if found[0] < 4 or found[1] < 2} == {}


@pytest.mark.parametrize("settings", [{}, {"restarts": 3}, {"dtype": "float32"}, {"optimizer": "lbfgs"}])
@pytest.mark.parametrize("start", [{"vmax": 100, "km": 1}, {"vmax": {}, "km": {"sign": "+"}}])
def test_a_formula_agrees_with_curve_fit(start, settings):
    fit = formula("vmax * x / (km + x)", start).train(ROWS, **settings)
    best, covariance = optimize.curve_fit(saturation, X, ROWS["y"], [100, 1], **TIGHT)
    assert (fit.settings["optimizer"], fit.settings["engine"]) == (settings.get("optimizer", "lm"), "numpy")
    assert (fit.stop, fit.problems) == ("converged", [])
    assert values(fit) == pytest.approx(best, rel=1e-3 if "optimizer" in settings else 1e-6)
    assert errors(fit) == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)


def test_row_weights_are_precisions():
    weight = np.append(np.zeros(5), np.linspace(0.5, 9, 55))
    net = formula("vmax * x / (km + x)", {"vmax": 100, "km": 1}, data={"row_weight": "w"})
    fit = net.train(ROWS | {"w": weight})
    best, covariance = optimize.curve_fit(
        saturation, X[5:], ROWS["y"][5:], [100, 1], weight[5:] ** -0.5, **TIGHT
    )
    assert values(fit) == pytest.approx(best, rel=1e-6)
    assert errors(fit) == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-5)


def test_bounds_pulls_and_fixed_values():
    parameters = {
        "vmax": {"value": 150, "pull": 0.5},
        "km": {"value": 0.1, "max": 0.2},
        "c": {"value": 2, "fixed": True},
    }
    fit = formula("vmax * x / (km + x) + c", parameters).train(ROWS)
    shape = X / (0.2 + X)
    vmax = (shape @ (ROWS["y"] - 2) + 0.5 * 150) / (shape @ shape + 0.5)
    assert values(fit) == [pytest.approx(vmax, rel=1e-7), 0.2, 2]
    assert [estimate.note for estimate in fit.estimates.values()] == ["", "at a bound", "fixed"]
    noise = np.square(vmax * shape + 2 - ROWS["y"]).sum() / (60 - shape @ shape / (shape @ shape + 0.5))
    assert errors(fit) == [pytest.approx(np.sqrt(noise / (shape @ shape + 0.5))), None, None]


def test_errors_allow_for_other_weights_and_ties():
    nodes = {"f": {"formula": "a * x^2"}, "y": {"activation": "linear"}}
    nodes["y"]["from"] = {"f": {"value": 1, "fixed": True}, "x": {}, "u": {"tie": "b"}}
    fit = formula("", {"a": 3, "b": 0.01}, nodes=nodes).train(ROWS, decay=0)
    design = np.c_[X**2, U, X, np.ones(60)]
    best, (squares,), *_ = np.linalg.lstsq(design, ROWS["y"])
    assert values(fit) == pytest.approx(best[:2])
    assert errors(fit) == pytest.approx(np.sqrt(squares / 56 * np.diag(np.linalg.inv(design.T @ design)))[:2])


def test_each_output_has_its_own_noise():
    nodes = {"y": {"formula": "vmax * x / (km + x)"}, "v": {"formula": "c * u"}}
    net, v = formula("", {"vmax": 100, "km": 1, "c": 1}, nodes=nodes, outputs=["y", "v"]), 3 * U + NOISE
    fit = net.train(ROWS | {"v": v})
    first = optimize.curve_fit(saturation, X, ROWS["y"], [100, 1])[1]
    second = optimize.curve_fit(lambda u, c: c * u, U, v)[1]
    assert errors(fit) == pytest.approx(np.sqrt([*np.diag(first), second[0, 0]]), rel=1e-4)


def test_what_the_rows_cannot_tell_apart_is_named():
    fit = formula("a * b * x / (km + x)", {"a": 10, "b": 5, "km": 1}).train(ROWS)
    covariance = optimize.curve_fit(saturation, X, ROWS["y"], [100, 1])[1]
    assert errors(fit) == [None, None, pytest.approx(np.sqrt(covariance[1, 1]), rel=1e-4)]
    assert [problem.message for problem in fit.problems] == ['"a" and "b" are not identifiable']


def test_an_exact_fit_has_no_errors():
    fit = formula("a + b * x", {"a": 1, "b": 1}).train({"x": [1, 2], "u": [0, 0], "y": [5, 3]})
    assert values(fit) == pytest.approx([7, -2])
    assert [problem.kind for problem in fit.problems] == ["too few rows"]


@pytest.mark.parametrize("kind", ["sigmoid", "probability", "softmax"])
def test_cross_entropy_has_the_inverse_fisher_information(kind):
    yes, unit = 2 * X - 2 + 1.5 * NOISE > 0, {"value": 1, "fixed": True}
    nodes = {"f": {"formula": "a + b * x"}, "y": {"from": {"f": unit}, "bias": {"value": 0, "fixed": True}}}
    labels, outputs = yes.astype(float), {"y": {"loss": "cross_entropy"}}
    if kind == "probability":
        nodes = {"y": {"formula": "1 / (1 + exp(-a - b * x))"}}
    elif kind == "softmax":
        nodes["y"] |= {"activation": "softmax", "members": ["no", "yes"]}
        nodes["y"]["from"], labels = {"f": {"value": [[0], [1]], "fixed": True}}, np.where(yes, "yes", "no")
    net = formula("", {"a": 0.1, "b": 0.1}, nodes=nodes, outputs=outputs)
    fit, design = net.train(ROWS | {"y": labels}), np.c_[np.ones(60), X]
    p = special.expit(design @ values(fit))
    assert np.abs((p - yes) @ design).max() < 0.01
    assert errors(fit) == pytest.approx(np.sqrt(np.diag(np.linalg.inv(design.T * p * (1 - p) @ design))))
    with pytest.raises(netspec.SpecError, match='"y" has the cross_entropy loss'):
        net.train(ROWS | {"y": labels}, optimizer="lm")


def test_steps_out_of_the_domain_are_taken_back():
    fit = formula("a * log(x - b)", {"a": 1, "b": -3}).train(ROWS | {"y": 2 * np.log(X - X.min() + 1e-3)})
    assert values(fit) == pytest.approx([2, X.min() - 1e-3])


def test_a_start_out_of_the_domain_names_the_formula():
    fit = formula("a * log(x - b)", {"a": 1, "b": 1}).train(ROWS)
    assert (fit.stop, errors(fit)) == ("diverged", [None, None])
    assert 'node "y" is not finite' in fit.problems[0].message


def test_a_distance_node_reaches_the_minimum_of_lbfgs():
    nodes = {"h": {"combine": "distance", "activation": "gaussian", "from": {"x": 0.8}}}
    nodes["y"] = {"activation": "linear", "from": {"h": 1}}
    net, rows = formula("", {}, nodes=nodes), ROWS | {"y": np.exp(-4 * (X - 1) ** 2) + 0.05 * NOISE}
    ours, other = (net.train(rows, optimizer=name, tolerance=0, restarts=1) for name in ("lm", "lbfgs"))
    assert ours.starts[0].score == pytest.approx(other.starts[0].score, rel=1e-9)


def curves(count, **edge):
    names = [f"x{at}" for at in range(count)]
    node = {"activation": "linear", "from": {name: {"curve": True, **edge} for name in names}}
    return netspec.from_dict({"inputs": names, "nodes": {"y": node}, "outputs": "y"})


@pytest.mark.parametrize(("count", "rows"), [(2, 300), (2, 30_000), (7, 7000)])
@pytest.mark.parametrize("edge", [{}, {"sign": "+"}])
def test_curves_reach_the_minimum_of_a_direct_solve(count, rows, edge):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(count, rows))
    y = np.sin(2 * x).sum(axis=0) + rng.normal(size=rows)
    fit = curves(count, **edge).train(
        {f"x{at}": x[at] for at in range(count)} | {"y": y}, decay=0, engine="numpy"
    )
    knots = np.quantile(x, np.linspace(0, 1, 11), axis=1, method="nearest").T
    ramps = np.clip((x[:, None] - knots[:, :-1, None]) / np.diff(knots)[:, :, None], 0, 1).reshape(-1, rows)
    design, y = (ramps.T - ramps.mean(axis=1)), y - y.mean()
    best = optimize.nnls(design, y)[0] if edge else np.linalg.lstsq(design, y)[0]
    assert (fit.settings["optimizer"], fit.problems) == ("lm", [])
    assert fit.metrics["train"]["y"]["mse"] == pytest.approx(np.mean(np.square(design @ best - y)), rel=1e-9)


def test_statistics_leave_out_empty_cells():
    nodes = {"y": {"activation": "linear", "from": {"x": {"curve": True}}}}
    net = netspec.from_dict({"inputs": {"x": {"missing": "own"}}, "nodes": nodes, "outputs": "y"})
    fit = net.train({"x": np.append(X[:50], [np.nan] * 10), "y": ROWS["y"]})
    assert fit.network.source.trained["statistics"]["x"] == pytest.approx(
        [X[:50].mean(), X[:50].std()], rel=1e-3
    )


@pytest.mark.parametrize("edge", [{}, {"sign": "+"}])
def test_curves_into_a_yes_or_no_output_reach_the_maximum_likelihood(edge):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(4, 3000))
    y = 1.0 * (rng.random(3000) < special.expit(np.sin(2 * x).sum(axis=0)))
    net = curves(4).overlay(
        {"nodes.y.activation": "sigmoid", **{f"nodes.y.from.x0.{k}": v for k, v in edge.items()}}
    )
    fit = net.train({f"x{at}": x[at] for at in range(4)} | {"y": y}, decay=0, restarts=1, engine="numpy")
    knots = np.quantile(x, np.linspace(0, 1, 11), axis=1, method="nearest").T
    ramps = np.clip((x[:, None] - knots[:, :-1, None]) / np.diff(knots)[:, :, None], 0, 1).reshape(40, -1)
    design = np.vstack([ramps, np.ones(3000)])

    def loss(w):
        return (np.logaddexp(0, w @ design) - y * (w @ design)).sum(), design @ (
            special.expit(w @ design) - y
        )

    bounds = [(0 if edge and at < 10 else None, None) for at in range(41)]
    best = optimize.minimize(loss, np.zeros(41), jac=True, bounds=bounds, tol=1e-12)
    assert fit.starts[0].score == pytest.approx(best.fun / 3000, rel=1e-5)
    assert edge or fit.epochs < 20


@pytest.mark.parametrize(("only", "trained"), [("f", ["a", "b"]), ("y", ["b", "c"])])
def test_a_stage_trains_the_parameters_that_its_nodes_read(only, trained):
    nodes = {"f": {"formula": "a * x + b * u"}, "y": {"formula": "f + b * u + c"}}
    fit = formula("", {"a": 1, "b": 1, "c": 1}, nodes=nodes).train(ROWS, stages=[{"only": [only]}])
    assert [name for name, estimate in fit.estimates.items() if estimate.value != 1] == trained
    assert [name for name, error in fit.standard_errors.items() if error] == trained


def test_the_diagnosis_is_silent_about_the_parts_of_rules_and_curves():
    never = {"curve": [[5, 0], [6, 1], [7, 3]]}
    nodes = {
        "soft": {"rule": "x > 1 and (u > 50 or u < 60)", "soft": True},
        "f": {"formula": "relu(a - 9 - x) + a * u"},
    }
    nodes["y"] = {"activation": "linear", "from": {"x": {"curve": True}, "u": never, "soft": {}, "f": 1}}
    assert formula("", {"a": 1}, nodes=nodes).train(ROWS, restarts=1, epochs=300).problems == []
