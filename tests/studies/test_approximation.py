import numpy as np
import pytest

import netspec


@pytest.fixture(scope="module")
def tables(run_study):
    return run_study("approximation")


def test_a_large_net_fits_inside_and_decay_holds_it_beyond(tables):
    small, _, large, decayed = tables["1"]
    assert max(small["inside"], large["inside"]) < 0.07
    # Without decay, what happens beyond the data is left to rounding.
    assert decayed["beyond"] < 0.2 and decayed["inside"] > 2 * large["inside"]


def test_leverage_adds_up_to_the_number_of_output_weights(tables):
    small, large = tables["1 leverage"]
    assert 500 * small["mean"] == pytest.approx(3)
    assert large["largest"] > 10 * small["largest"]


def test_the_diamond_is_learned_from_either_kind_of_points(tables):
    random, grid, constant = (row["on [-2, 2]²"] for row in tables["2"])
    assert min(random, grid) > 0.96 > constant


def test_narrow_bumps_fit_badly_and_ridge_tames_noise(tables):
    rows = {(row["target"], row["width"], row["λ"], row["noise"]): row for row in tables["3"]}
    assert rows["x", 0.1, 0, 0]["inside"] > 1 > 0.01 > rows["x", 2, 0, 0]["inside"]
    assert rows["sign x", 2, 0, 0.5]["beyond"] > 10 > 1 > rows["sign x", 2, 10, 0.5]["beyond"]


def test_the_written_derivatives_are_the_derivatives_of_the_written_formula(tables):
    sympy = pytest.importorskip("sympy")
    lines = (tables["out"] / "4-formula.txt").read_text().splitlines()
    written = {
        left: sympy.sympify(right) for left, right in (line.split(" = ") for line in lines if " = " in line)
    }
    nodes = [(name, written[name]) for name in ("g", "h", "z_g", "z_h")]
    y = written["y"].subs(nodes)
    point = dict(zip(sorted(y.free_symbols, key=str), np.linspace(-1, 2, 8), strict=True))
    for symbol in point:
        derivative = written[f"dy_d{symbol}"].subs(nodes).subs(point)
        assert float(derivative) == pytest.approx(float(y.diff(symbol).subs(point)))


def test_sgd_learns_most_of_the_ramp(tables):
    (row,) = tables["4"]
    assert row["test RMSE"] < 0.2 and not row["diagnosis"]


def test_one_weight_memorises_all_labellings_only_on_doubling_points(tables):
    assert len({tuple(row["labels"]) for row in tables["5 three"]}) == 8
    for row in tables["5 three"]:
        assert np.sign(np.sin(row["w"] * np.arange(1, 4))).tolist() == row["labels"]
    even, doubling = tables["5 eight"]
    assert (even["labellings of 256"], even["w for the sheet's"]) == (44, "none")
    assert doubling["labellings of 256"] == 256
    labels = np.sign(np.sin(doubling["w for the sheet's"] * 2.0 ** np.arange(1, 9)))
    assert labels.tolist() == [-1, -1, -1, 1, -1, -1, 1, -1]


def test_the_network_leaves_less_error_and_pattern_than_a_line(tables):
    network, linear = tables["6"]
    key = "inputs with a pattern in the residuals"
    assert network["test RMSE"] < 0.9 * linear["test RMSE"]
    assert "lstat" in linear[key] and network[key].count(",") < linear[key].count(",")


def test_pruning_removes_edges_and_keeps_most_of_the_fit(tables):
    before, after = tables["7"]
    assert after["edges"] < 0.8 * before["edges"]
    assert after["test RMSE"] < 1.25 * before["test RMSE"]


@pytest.mark.parametrize("name", ["ramp", "diamond", "rbf", "housing"])
def test_the_specs_train_without_a_diagnosis(specs, name):
    assert netspec.load(specs / "approximation" / f"{name}.toml").train().problems == []
