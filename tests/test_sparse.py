"""Inputs that are held without their zeros give what dense ones give."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from onnxruntime import InferenceSession
from sklearn.linear_model import Ridge

import netspec
from netspec import sparse
from netspec.data.scaling import moments
from netspec.errors import DataError, NetspecError
from netspec.model import costs
from netspec.sparse import PartlySparse, compacted, concatenated

WORDS, ROWS = [f"w{at}" for at in range(300)], 5000
SHOPS = [f"s{at}" for at in range(15)]
LINEAR = {"y": {"from": "inputs", "activation": "linear"}}
HIDDEN = {
    "h": {"from": "inputs", "size": 3, "activation": "tanh"},
    "y": {"from": "h", "activation": "linear"},
}
SOFTMAX = {"kind": {"from": "inputs", "members": ["a", "b", "c"], "activation": "softmax"}}


@contextmanager
def all_dense():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "_FEWEST_FEATURES", 10**9)
        yield


def sales(empty=0.0):
    rng = np.random.default_rng(0)
    word, shop, x = rng.integers(300, size=ROWS), rng.integers(15, size=ROWS), rng.normal(50, 9, ROWS)
    y = rng.normal(size=300)[word] + shop / 5 + x / 9 + rng.normal(size=ROWS) / 3
    return {
        "item": [None if gap else WORDS[at] for at, gap in zip(word, rng.random(ROWS) < empty, strict=True)],
        "shop": [SHOPS[at] for at in shop],
        "x": x,
        "y": y,
        "kind": np.array(["a", "b", "c"])[np.digitize(y, [6.3, 7.6])],
    }


def network(nodes=LINEAR, data=None, **item):
    inputs = {"item": {"categories": WORDS, **item}, "shop": {"categories": SHOPS}, "x": {}}
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": [*nodes][-1], "data": data or {}})


def genes():
    rng = np.random.default_rng(1)
    cells = rng.uniform(1, 40, (280, 4000)) * (rng.random((280, 4000)) < 0.03)
    rows = {f"g{at}": column for at, column in enumerate(cells)} | {"age": rng.normal(60, 5, 4000)}
    return list(rows), rows | {"y": rng.normal(size=280) @ cells / 30 + rows["age"] / 5}


def test_the_matrix_is_indexed_as_an_array_is():
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(7, 9)) * (rng.random((7, 9)) < 0.4)
    matrix = compacted(compacted(whole, np.arange(7) == 4), np.arange(7) % 2 == 1)
    assert matrix.is_sparse.tolist() == [False, True, False, True, True, True, False]
    every = slice(None)
    keys = [0, 3, [5, 0, 1], slice(2, 6), (every, 4), (every, [8, 1, 1]), (every, whole[0] > 0), (3, 2)]
    for key in [*keys, ([1, 0, 1], [2, 3, 4]), (np.array([[5], [2]]), [0, 7]), (slice(1, 3), slice(2, 8, 2))]:
        np.testing.assert_array_equal(np.asarray(matrix[key]), whole[key], strict=True)
    np.testing.assert_array_equal(concatenated([whole, matrix]).toarray(), np.hstack([whole, whole]))
    weight = rng.integers(3, size=9) * 1.0
    np.testing.assert_allclose(moments(matrix, weight), moments(whole, weight), atol=1e-15)


@pytest.mark.parametrize("missing", ["drop", "mean", "own", "w7"])
def test_empty_cells_splits_and_digests_are_those_of_dense_rows(tmp_path, missing):
    pl.DataFrame(sales(empty=0.05)).write_csv(tmp_path / "sales.csv")

    def read():
        net = network(data={"file": str(tmp_path / "sales.csv")}, missing=missing)
        train, encoding = net.split().train, net.fitted_encoding
        seen = np.asarray(encoding.prepare(train.matrix))[:, encoding.usable(train.matrix)]
        return train, [train.rows, train.digest(), train.inputs, encoding.fill, seen]

    train, found = read()
    with all_dense():
        dense, expected = read()
    assert isinstance(train.matrix, PartlySparse) and isinstance(dense.matrix, np.ndarray)
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("nodes", [LINEAR, HIDDEN, SOFTMAX], ids=["linear", "hidden", "softmax"])
def test_words_give_the_dense_objective_gradient_and_predictions(nodes):
    rows = sales()
    net = network(nodes).train(rows, epochs=3, restarts=1, engine="numpy").network

    def answers():
        value, gradient = net.gradient(rows, engine="numpy")
        predicted = list(net.predict(rows, engine="numpy").values())[-1]
        return np.concatenate(
            [[value], list(gradient.weights.values()), list(gradient.biases.values()), predicted]
        )

    found = answers()
    with all_dense():
        np.testing.assert_allclose(found, answers(), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("settings", [{}, {"decay_biases": True}])
def test_numbers_that_are_mostly_zero_keep_the_objective(settings):
    inputs, rows = genes()
    net = netspec.from_dict({"inputs": inputs, "nodes": HIDDEN, "outputs": "y"})
    net = net.train(rows, epochs=3, restarts=1).network
    assert costs.examples(net.graph, net.encoding, net.dataset(rows)).is_sparse.sum() == 280
    value, gradient = net.gradient(rows, decay=5, **settings)
    with all_dense():
        expected, dense = net.gradient(rows, decay=5, **settings)
    assert value == pytest.approx(expected, rel=1e-10)
    np.testing.assert_allclose(list(gradient.weights.values()), list(dense.weights.values()), atol=1e-10)


@pytest.mark.parametrize("optimizer", ["lbfgs", "least_squares"])
def test_the_fit_is_that_of_ridge(optimizer):
    rows = sales()
    settings = {"tolerance": 1e-7, "restarts": 1} if optimizer == "lbfgs" else {}
    net = network().train(rows, decay=2, optimizer=optimizer, **settings).network
    hot = [np.array(rows[name])[:, None] == words for name, words in (("item", WORDS), ("shop", SHOPS))]
    x = np.column_stack([*hot, rows["x"] / rows["x"].std()])
    np.testing.assert_allclose(net.predict(rows)["y"], Ridge(2).fit(x, rows["y"]).predict(x), atol=1e-4)


def test_minibatches_validation_rows_and_an_ensemble(tmp_path):
    pl.DataFrame(sales()).write_csv(tmp_path / "sales.csv")
    net = network(HIDDEN, {"file": str(tmp_path / "sales.csv"), "validation": 0.1})
    fit = net.train(optimizer="adam", rate=0.02, epochs=20, keep=2, dtype="float32")
    assert fit.metrics["test"]["y"]["rmse"] < 0.6  # 1.05 without the items
    fit.network.save(tmp_path / "trained.toml")
    again = netspec.load(tmp_path / "trained.toml").evaluate()
    assert again["test"]["y"]["rmse"] == pytest.approx(fit.metrics["test"]["y"]["rmse"])


def test_bad_rows_are_named_and_left_blank():
    rows = sales()
    net = network().train(rows, epochs=2, restarts=1).network
    expected = net.predict(rows)["y"]
    rows["item"][3], rows["item"][9], expected[[3, 9]] = "unheard of", None, np.nan
    found = net.predict(rows, keep_going=True, flag_range=True)
    np.testing.assert_allclose(found["y"], expected)
    assert "not one of the words" in found["problem"][3] and "is empty" in found["problem"][9]
    rows["item"][3] = "w1"
    with pytest.raises(DataError, match=r'row 10, column "item": is empty'):
        net.predict(rows)


@pytest.mark.parametrize(("item", "settings"), [({"scale": "standard"}, {}), ({}, {"optimizer": "lm"})])
def test_what_needs_every_cell_is_refused_past_the_limit(monkeypatch, item, settings):
    monkeypatch.setattr(sparse, "MOST_DENSE_CELLS", 1_000_000)
    with pytest.raises(NetspecError, match="inputs by 5,000 rows"):
        network(**item).train(sales(), **settings)


def test_the_usual_commands_never_hold_every_cell(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "MOST_DENSE_CELLS", 80_000)  # less than words by words
    pl.DataFrame(rows := sales()).write_csv("sales.csv")
    net = network(data={"file": str(tmp_path / "sales.csv"), "test": 0.2}).train(intervals=True).network
    net.save("net.toml")
    assert cli("eval", "net.toml").status == 0
    assert cli("run", "net.toml", "--data", "sales.csv", "--flag-range", "-o", "out.csv").status == 0
    assert cli("convert", "net.toml", "net.onnx").status == 0
    expected = net.predict(rows)["y"]
    np.testing.assert_allclose(pl.read_csv("out.csv")["y"], expected)
    columns = {name: np.array(rows[name][:50]) for name in ("item", "shop", "x")}
    np.testing.assert_allclose(InferenceSession("net.onnx").run(["y"], columns)[0], expected[:50])


def test_one_row_of_a_pruned_network_with_a_large_category():
    inputs = {"item": {"categories": [f"w{at}" for at in range(16_000)]}}
    nodes = {"y": {"from": {"item[w7]": 2}, "bias": 1, "activation": "linear"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"})
    assert [net.predict({"item": word})["y"][0] for word in ("w7", "w8")] == [3, 1]


def test_sgd_takes_the_dense_steps_on_numbers_that_are_mostly_zero():
    inputs, rows = genes()
    rows["item"] = sales()["item"][:4000]
    inputs = {name: {} for name in inputs} | {"item": {"categories": WORDS}}
    net = netspec.from_dict({"inputs": inputs, "nodes": LINEAR, "outputs": "y"})
    found = net.train(rows, optimizer="sgd", epochs=8).history["objective"]
    with all_dense():
        np.testing.assert_allclose(found, net.train(rows, optimizer="sgd", epochs=8).history["objective"])


def test_a_small_problem_stays_dense(car_path):
    code = (
        "import netspec, sys; netspec.load(sys.argv[1]).evaluate(); sys.exit('scipy.sparse' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, car_path], check=False).returncode == 0


def test_a_small_batch_that_two_threads_share_gives_what_numpy_gives(monkeypatch):
    monkeypatch.setattr("netspec.engine.executor._LARGE", 0)
    monkeypatch.setattr("netspec.engine.executor._SPIN_WORK", 1)
    plain, compiled = (
        network(HIDDEN).train(sales(), engine=engine, optimizer="adam", batch=16, epochs=1).network.values
        for engine in ("numpy", "compiled")
    )
    np.testing.assert_allclose(compiled, plain, atol=1e-7)
