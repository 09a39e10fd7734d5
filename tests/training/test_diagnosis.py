import numpy as np
import pytest

import netspec


def kinds(fit):
    return {problem.kind: problem for problem in fit.problems}


def network(hidden=None, output=None, **tables):
    nodes = {
        "h": hidden or {"from": "inputs", "size": 4},
        "y": {"from": "h", "activation": "linear", **(output or {})},
    }
    return netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["y"], **tables})


@pytest.fixture
def rows():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    return {"a": a, "b": b, "y": a - b + 0.1 * noise}


def test_a_wild_rate_on_a_linear_output_diverges_and_leaves_no_nan(rows, engine):
    fit = network().train(rows, rate=10, engine=engine)
    assert fit.stop == "diverged"
    assert "lower rate" in kinds(fit)["diverged"].hint
    assert np.isfinite(fit.network.predict(rows)["y"]).all()


def test_a_loss_that_is_not_finite_at_the_start_names_the_node(rows):
    fit = network({"from": {"a": 1}, "activation": "log"}).train(rows, restarts=1)
    assert 'node "h" is not finite' in kinds(fit)["diverged"].message


def test_oscillation(car):
    assert "lower rate" in kinds(car.train(batch=1, rate=3, epochs=60))["oscillating"].hint


def test_a_fit_that_is_thrown_out_of_its_minimum_and_stays_there():
    """One step carries the bias far past the target, to where the sigmoid is flat."""
    net = netspec.from_dict({"nodes": {"y": {"bias": 0.01}}, "outputs": {"y": {"loss": "squared"}}})
    fit = net.train({"y": [0.4, 0.6]}, rate=1e5, epochs=40, decay=0, tolerance=0)
    assert "but then rose" in kinds(fit)["oscillating"].message


def test_constant_output(rows):
    assert "constant output" in kinds(network().train(rows, decay=1e6))


def test_no_better_than_the_mean_or_the_majority(rows):
    line = {"from": "inputs", "activation": "linear"}
    rows = {name: np.tile(column, 2) for name, column in rows.items()} | {"y": np.repeat([0.0, 2.0], 200)}
    rows["y"][0] = 0.5
    assert "the mean" in kinds(network(line).train(rows, decay=0))["no better"].message
    rows["y"] = np.arange(400) % 5 == 0
    fit = network(line, {"activation": "sigmoid"}).train(rows, decay=0)
    assert "commonest answer" in kinds(fit)["no better"].message


def test_one_class(rows):
    fit = network(output={"activation": "sigmoid"}).train({**rows, "y": np.ones(200)})
    assert "only one class" in kinds(fit)["one class"].message


@pytest.mark.parametrize(("activation", "kind"), [("relu", "dead"), ("sigmoid", "saturated")])
def test_stuck_nodes_are_named(rows, activation, kind):
    net = network({"from": {"a": 1}, "bias": -50, "activation": activation}, {"from": ["h", "a", "b"]})
    assert kinds(net.train(rows, restarts=1))[kind].message.startswith(f'"h" is {kind}')


def test_members_that_decay_switches_off_are_spare_unless_all_are(rows):
    def dead(bias, **settings):
        net = network({"from": "inputs", "size": 4, "activation": "relu", "bias": bias})
        return kinds(net.train(rows, optimizer="adam", rate=0.01, epochs=5, restarts=1, **settings)).get(
            "dead"
        )

    assert dead([-50, -50, -50, 1], decay=0) and not dead([-50, -50, -50, 1], decay=1)
    assert dead(-50, decay=1).key == ("nodes", "h")


def test_overfitting_on_twenty_rows(rows):
    rows["y"] += np.random.default_rng(1).normal(size=200)
    data = {"rows": np.transpose(list(rows.values())), "columns": list(rows), "test": 0.9}
    fit = network({"from": "inputs", "size": 15}, data=data).train(decay=0, restarts=1, epochs=300)
    assert "raise decay" in kinds(fit)["overfitted"].hint


def test_stopping_at_the_limit(rows):
    assert "raise epochs" in kinds(network().train(rows, epochs=3))["limit"].hint


def test_a_fall_of_the_penalty_alone_is_no_reason_for_more_epochs(rows):
    nodes = {"y": {"from": {"a": 1, "b": -1, "idle": 5}, "activation": "linear"}}
    spec = {"inputs": ["a", "b", "idle"], "nodes": nodes, "outputs": "y", "defaults": {"scale": "none"}}
    settings = {"optimizer": "sgd", "rate": 0.1, "momentum": 0, "epochs": 100, "restarts": 1}
    rows["idle"] = rows["a"][::-1] * 1e-4
    fit = netspec.from_dict(spec).train(rows, decay=10, decay_toward="zero", **settings)
    assert fit.history["objective"][-1] < 0.98 * fit.history["objective"][-11]
    assert "limit" not in kinds(fit)


def test_a_hint_points_at_the_stage_whose_setting_it_is(rows):
    fit = network(train={"epochs": 1, "stages": [{}, {"epochs": 2}]}).train(rows)
    assert kinds(fit)["limit"].key == ("train", "stages", 1, "epochs")


def test_a_setting_that_the_optimizer_ignores_is_named(rows):
    assert '"rate"' in kinds(network().train(rows, optimizer="lbfgs", rate=0.1))["unused setting"].message


@pytest.mark.parametrize(
    "how",
    [{}, {"optimizer": "rprop+"}, {"optimizer": "adam"}, {"batch": 1, "rate": 0.01, "epochs": 200}],
    ids=str,
)
def test_healthy_runs_raise_nothing(how, rows, car):
    assert network().train(rows, **how).problems == []
    assert car.train(**how).problems == []
