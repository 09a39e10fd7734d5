import numpy as np
import pytest

import netspec

SPEC = """
inputs = ["x", "2"]
outputs = "b"
loops = { steps = 3, tolerance = 0 }
nodes.a = { from = { b = 0.5, a = -0.3 }, start = "x" }
nodes.b = { from = { a = 2, g = [1, -1] }, start = 0.25, activation = "tanh" }
nodes.g = { size = 2, from = { c = 1 }, start = -1 }
nodes."g[1]".start = "2"
nodes.c = { formula = "0.5 * c + b", start = 1 }
"""


@pytest.mark.parametrize("suffix", ["graphml", "json", "dot", "csv", "parquet"])
def test_loops_and_starts_survive_a_graph_file(tmp_path, suffix):
    net, case = netspec.loads(SPEC), {"x": [0.7], "2": [-3]}
    netspec.convert(net, tmp_path / f"n.{suffix}")
    again = netspec.formats.load(tmp_path / f"n.{suffix}")
    assert again.spec.loops == net.spec.loops
    assert again.predict(case)["b"] == pytest.approx(net.predict(case)["b"], abs=1e-12)


def test_a_matrix_with_cycles_gets_loops_and_settles(tmp_path):
    (tmp_path / "m.csv").write_text(",x,a,b\nx,0,1,0\na,0,0.2,-0.8\nb,0,0.5,0\n")
    netspec.convert(tmp_path / "m.csv", tmp_path / "m.toml")
    state, weights = np.zeros(2), np.array([[0.2, -0.8], [0.5, 0]])
    for _ in range(100):
        state = 1 / (1 + np.exp(-(state @ weights + [2, 0])))
    found = netspec.load(tmp_path / "m.toml").predict({"x": [2]})
    assert [found["a"][0], found["b"][0]] == pytest.approx(state, abs=1e-7)


def test_a_graph_without_cycles_gets_none_and_ignores_a_start(tmp_path):
    (tmp_path / "g.dot").write_text('digraph { x -> y [weight=1]; y [start="2019"] }')
    assert netspec.formats.load(tmp_path / "g.dot").spec.loops is None
