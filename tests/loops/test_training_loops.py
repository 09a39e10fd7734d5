import signal

import looped
import numpy as np
import pytest

import netspec
from netspec.optim.loop_gain import LoopGain


def _rows(count=60, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, count)


@pytest.mark.parametrize("optimizer", ["lbfgs", "lm", "rprop-", "adam"])
def test_the_gain_of_a_loop_is_recovered(optimizer, engine):
    """x = w·x + u settles at u / (1 - w)."""
    nodes = {
        "x": {"from": {"x": {}, "u": {"value": 1, "fixed": True}}, "bias": False, "activation": "linear"}
    }
    net, u = netspec.from_dict({"inputs": ["u"], "nodes": nodes, "outputs": ["x"], "loops": {}}), _rows()
    fit = net.train(
        {"u": u, "x": u / 0.4}, optimizer=optimizer, decay=0, epochs=200, restarts=1, engine=engine
    )
    assert fit.network.weights["x", "x"] == pytest.approx(0.6, abs=2e-3)


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam", "batch": 16, "rate": 0.05}])
def test_training_stays_stable_where_the_best_fit_is_not(settings):
    """Only w = -3 would fit, and the loop oscillates from -1 down. `other` must still be fitted."""
    nodes = {
        "x": {"from": {"x": {}, "u": {"value": 1, "fixed": True}}, "bias": False, "activation": "linear"},
        "other": {"from": ["u"], "activation": "linear"},
    }
    net = netspec.from_dict({"inputs": ["u"], "nodes": nodes, "outputs": ["x", "other"], "loops": {}})
    u = _rows()
    fit = net.train(
        {"u": u, "x": u / 4, "other": 3 * u + 1}, decay=0, epochs=300, engine="compiled", **settings
    )
    assert -1 < fit.network.weights["x", "x"] < -0.5
    assert fit.network.weights["u", "other"] == pytest.approx(3, abs=0.02)
    assert np.isfinite(fit.network.predict({"u": 100 * _rows(seed=1)})["x"]).all()


def test_a_start_is_stable_however_many_edges_feed_back():
    nodes = {
        "h": {"size": 40, "from": {"h": {"sign": "+"}, "u": {}}, "activation": "linear"},
        "y": {"from": "h", "activation": "linear"},
    }
    net = netspec.from_dict({"inputs": ["u"], "nodes": nodes, "outputs": ["y"], "loops": {}})
    weights = net.train({"u": _rows(), "y": _rows()}, epochs=0, restarts=1).network.weights
    matrix = [[weights[f"h[{i}]", f"h[{j}]"] for i in range(40)] for j in range(40)]
    assert 0.6 < max(abs(np.linalg.eigvals(matrix))) < 0.8


def test_the_penalty_on_the_gain_of_loops_has_the_right_gradient():
    net = netspec.from_dict(looped.random_spec(3)[0])
    gain, values = LoopGain(net.graph.plan), 8 * net.values
    value, over_weight = gain.hinge(values, 0.5)
    assert value > 0 and len(gain.edges) > 5
    for edge, found in zip(gain.edges, over_weight * values[gain.edges], strict=True):
        up, down = (gain.hinge(values + h * (np.arange(len(values)) == edge), 0.5)[0] for h in (1e-6, -1e-6))
        assert found == pytest.approx((up - down) / 2e-6, abs=1e-8)


def test_a_switch_keeps_its_strong_loop():
    nodes = {"x": {"from": {"x": 2.5, "u": {"value": 1, "fixed": True}}, "bias": False, "activation": "tanh"}}
    net = netspec.from_dict({"inputs": ["u"], "nodes": nodes, "outputs": ["x"], "loops": {}})
    x, u = np.zeros(60), _rows()
    for _ in range(300):
        x = np.tanh(1.8 * x + u)
    assert net.train({"u": u, "x": x}, decay=0).network.weights["x", "x"] == pytest.approx(1.8, abs=1e-3)


def test_the_rate_of_a_process_is_fitted_through_its_steps():
    spec = {
        "inputs": ["first"],
        "parameters": {"r": 0.1},
        "nodes": {"n": {"formula": "n + r * n * (1 - n / 500)", "start": "first"}},
        "outputs": ["n"],
        "loops": {"steps": 8, "tolerance": 0},
    }
    n = first = np.linspace(5, 200, 30)
    for _ in range(8):
        n = n + 0.37 * n * (1 - n / 500)
    fit = netspec.from_dict(spec).train({"first": first, "n": n})
    assert fit.network.parameters["r"] == pytest.approx(0.37, abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_a_trained_network_with_loops_is_saved_whole(seed, tmp_path):
    spec, data = looped.random_spec(seed, {"steps": 300})
    net = netspec.from_dict(spec)
    fit = net.train(data, epochs=15, restarts=1, engine="compiled")
    fit.network.save(tmp_path / "net.toml")
    again = netspec.load(tmp_path / "net.toml")
    assert fit.history["objective"][-1] < fit.history["objective"][0]
    assert again.predict(data)["end"] == pytest.approx(fit.network.predict(data)["end"], abs=1e-12)


def test_memory_does_not_grow_with_the_steps():
    def memory(steps):
        spec, data = looped.random_spec(0, {"steps": steps})
        return netspec.from_dict(spec).train(data, epochs=1, restarts=1, engine="compiled").memory

    assert memory(100_000) == memory(200)


def test_too_long_a_history_is_refused():
    spec, _ = looped.random_spec(0, {"steps": 1_000_000, "tolerance": 0})
    with pytest.raises(netspec.SpecError, match="too many to keep"):
        netspec.from_dict(spec)


@pytest.mark.parametrize("defaults", [{}, {"dropout": 0.2}])
def test_an_interrupted_run_resumes_exactly(defaults, tmp_path):
    def press_ctrl_c(progress):
        if progress.epoch > 3:
            signal.raise_signal(signal.SIGINT)

    nodes = {"h": {"size": 3, "from": ["u", "h"]}, "y": {"from": "h", "activation": "linear"}}
    spec = {"inputs": ["u"], "nodes": nodes, "outputs": ["y"], "loops": {}, "defaults": defaults}
    net, rows = netspec.from_dict(spec), {"u": _rows(), "y": np.sin(3 * _rows())}
    how, path = {"epochs": 40, "restarts": 1, "engine": "numpy", "optimizer": "adam"}, tmp_path / "checkpoint"
    assert net.train(rows, progress=press_ctrl_c, checkpoint=path, **how).stop == "interrupted"
    resumed = net.train(rows, checkpoint=path, **how)
    assert resumed.resumed
    assert resumed.network.values.tolist() == net.train(rows, **how).network.values.tolist()


def test_an_output_on_a_loop_is_fitted_alike_in_any_units():
    nodes = {
        "y": {"from": ["u", "brake"], "activation": "linear"},
        "brake": {"from": ["y", "u"], "activation": "tanh"},
    }
    net, u = netspec.from_dict({"inputs": ["u"], "nodes": nodes, "outputs": ["y"], "loops": {}}), _rows()
    y = np.zeros(60)
    for _ in range(200):
        y = 1 + u - 0.8 * np.tanh(0.7 * y + 3 * u)
    small, large = (
        net.train({"u": u, "y": unit * y}, decay=1e-3, restarts=1, epochs=100, engine="compiled")
        for unit in (1, 4096)
    )
    assert small.metrics["train"]["y"]["r2"] > 0.99
    assert large.network.predict({"u": u})["y"] / 4096 == pytest.approx(
        small.network.predict({"u": u})["y"], abs=1e-5
    )
