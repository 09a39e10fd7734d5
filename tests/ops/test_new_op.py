"""An op with a trainable parameter is one entry, and the rest of netspec needs no word of it."""

import runpy
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import netspec

X = np.linspace(-2, 2, 41)
ROWS = {"x": X, "y": np.where(X > 0, X, 0.3 * X)}
ONE = {"value": 1, "fixed": True}


@pytest.fixture(autouse=True)
def prelu():
    netspec.register_activation(
        "prelu",
        lambda z, alpha: np.where(z > 0, z, alpha * z),
        lambda z, y, alpha: np.where(z > 0, 1.0, alpha),
        parameter=("alpha", 0.05),
        parameter_slope=lambda z, y, alpha: np.minimum(z, 0.0),
    )


def network(**keys):
    y = {"from": {"x": ONE}, "bias": False, "activation": "prelu", **keys}
    return netspec.from_dict({"inputs": ["x"], "nodes": {"y": y}, "outputs": ["y"]})


def test_it_trains_saves_reloads_and_exports(tmp_path):
    assert network().predict({"x": -2})["y"] == pytest.approx([-0.1])
    network().train(ROWS).network.save(tmp_path / "net.toml")
    net = netspec.load(tmp_path / "net.toml")
    assert net.op_parameters["alpha"]["y"] == pytest.approx(0.3, abs=1e-4)
    wanted = net.predict(ROWS)["y"]
    np.testing.assert_allclose(wanted, ROWS["y"], atol=1e-3)
    for name in ("net.py", "net.onnx", "net.graphml", "net.txt", "net.xlsx"):
        netspec.convert(net, tmp_path / name)
    assert runpy.run_path(str(tmp_path / "net.py"))["predict"]({"x": -2})["y"] == wanted[0]
    assert (
        onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": X})[0].tolist() == wanted.tolist()
    )
    assert netspec.formats.load(tmp_path / "net.graphml").predict(ROWS)["y"].tolist() == wanted.tolist()


def test_its_parameter_takes_the_usual_keys_and_overlays():
    net = network(alpha={"value": 0.1, "max": 0.2})
    assert net.train(ROWS).network.op_parameters["alpha"]["y"] == 0.2
    assert net.overlay({"nodes.y.alpha": 0.15}).source.document["nodes"]["y"]["alpha"] == {
        "value": 0.15,
        "max": 0.2,
    }
    with pytest.raises(
        netspec.SpecError, match='alpha must be a number, on a node with activation = "prelu"'
    ):
        network(alpha=1, activation="relu")


def test_its_gradient_in_a_group_is_right_and_survives_an_average(tmp_path):
    def wired(alpha):
        hidden = {"from": {"x": [1, -2]}, "size": 2, "activation": "prelu", "alpha": [0.5, alpha]}
        nodes = {"h": hidden, "y": {"from": {"h": [1, 3]}, "activation": "linear"}}
        return netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["y"]})

    up, down = (wired(0.2 + step).gradient(ROWS)[0] for step in (1e-6, -1e-6))
    assert wired(0.2).gradient(ROWS)[1].op_parameters["alpha"]["h[1]"] == pytest.approx((up - down) / 2e-6)
    mean = wired(0.2).train(ROWS, keep=2, epochs=5).network
    mean.save(tmp_path / "mean.toml")
    assert netspec.load(tmp_path / "mean.toml").op_parameters == mean.op_parameters


BUILT_IN = """
import dataclasses, numpy as np, netspec
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.registry import OpParameter

ACTIVATIONS.ops[ACTIVATIONS.codes["relu"]] = dataclasses.replace(
    ACTIVATIONS["relu"],
    value=lambda z, p: np.where(z > 0, z, p * z),
    derivative=lambda z, y, p: np.where(z > 0, 1.0, p),
    derivative_reads_sum=True,
    parameter=OpParameter("alpha", 0.05),
    parameter_derivative=lambda z, y, p: np.minimum(z, 0.0),
)
nodes = {"h": {"from": {"x": 1}, "activation": "relu"}, "y": {"from": {"h": -2}, "activation": "relu"}}
net, x = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["y"]}), np.linspace(-2, 2, 41)
found = [net.gradient({"x": x, "y": abs(x)}, engine=name)[1].values for name in ("numpy", "compiled", "unrolled")]
assert np.allclose(found, found[0]) and found[0][-2:].all()
"""


def test_a_built_in_one_runs_on_every_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    subprocess.run([sys.executable, "-c", BUILT_IN], check=True)
