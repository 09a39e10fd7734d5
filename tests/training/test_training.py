import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import netspec

OPTIMIZERS = [
    {"optimizer": "lbfgs"},
    {"optimizer": "rprop+"},
    {"optimizer": "rprop-"},
    {"optimizer": "sgd", "rate": 0.1, "momentum": 0.8},
    {"optimizer": "sgd", "rate": 0.002, "batch": 1, "epochs": 40},
    {"optimizer": "adam", "rate": 0.01, "batch": 16, "epochs": 200},
    {"optimizer": "least_squares"},
]
every_optimizer = pytest.mark.parametrize("how", OPTIMIZERS, ids=lambda how: "-".join(map(str, how.values())))


def line(a=None, b=None, **node):
    y = {"from": {"a": {} if a is None else a, "b": {} if b is None else b}, "activation": "linear", **node}
    return netspec.from_dict({"inputs": ["a", "b"], "nodes": {"y": y}, "outputs": ["y"]})


def textbook_line():
    """With nothing standardised."""
    return line(0.1, 0.2).overlay({"defaults.scale": "none", "train.decay_toward": "zero"})


def rows(count=60, seed=0, noise=0.0):
    a, b, e = np.random.default_rng(seed).normal(size=(3, count))
    return {"a": a, "b": b, "y": 2 * a - b + 0.5 + noise * e}


def small(size=3, **tables):
    nodes = {
        "h": {"from": "inputs", "size": size, "activation": "tanh"},
        "y": {"from": "h", "activation": "linear"},
    }
    return netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["y"], **tables})


@every_optimizer
def test_every_optimizer_finds_a_line(how, engine):
    net = line(0.1, 0.1)
    trained = net.train(rows(), decay=0, engine=engine, **how).network
    assert [*trained.weights.values(), trained.biases["y"]] == pytest.approx([2, -1, 0.5], abs=0.05)
    assert net.weights["a", "y"] == 0.1


@every_optimizer
def test_a_fixed_weight_is_bit_identical_and_a_sign_holds(how, engine):
    fit = line({"value": 0.1, "fixed": True}, {"sign": "+"}).train(rows(), decay=0.5, engine=engine, **how)
    assert fit.network.weights["a", "y"] == 0.1
    assert 0 <= fit.network.weights["b", "y"] < 0.05


@every_optimizer
def test_a_tie_is_one_parameter(how, engine):
    data = rows()
    net = line({"tie": "t"}, {"tie": "t", "max": 9}, threshold={"tie": "t"})
    x = data["a"] + data["b"] - 1
    trained = net.train(data, decay=3, engine=engine, **how).network
    assert trained.weights["a", "y"] == trained.weights["b", "y"] == -trained.biases["y"]
    assert trained.weights["a", "y"] == pytest.approx(x @ data["y"] / (x @ x + 3), abs=0.03)


@pytest.mark.parametrize("optimizer", ["lbfgs", "least_squares"])
def test_bounds_are_solved_not_clipped(optimizer):
    data = rows()
    data["b"] = data["b"] + data["a"]
    trained = line({"max": 1}, bias=False).train(data, optimizer=optimizer, decay=0).network
    best = data["b"] @ (data["y"] - data["a"]) / (data["b"] @ data["b"])
    assert list(trained.weights.values()) == pytest.approx([1, best], abs=1e-4)


@pytest.mark.parametrize("optimizer", ["lbfgs", "least_squares"])
def test_a_pull_takes_the_place_of_decay(optimizer):
    data = rows()
    net = line({"value": 5, "pull": 40}, {"value": 0, "fixed": True}, bias=False)
    found = net.train(data, optimizer=optimizer, decay=1000).network.weights["a", "y"]
    assert found == pytest.approx((data["a"] @ data["y"] + 40 * 5) / (data["a"] @ data["a"] + 40), abs=1e-4)


def test_float32_keeps_fixed_values_and_bounds_exact(engine):
    net = line({"value": 0.1, "fixed": True}, {"min": -0.3})
    trained = net.train(rows(), optimizer="adam", dtype="float32", engine=engine).network
    assert list(trained.weights.values()) == [0.1, -0.3]


def test_per_row_backprop_with_momentum_is_the_textbook_loop(engine):
    data, w, velocity = rows(7), np.array([0.1, 0.2, 0.0]), np.zeros(3)
    for _ in range(3):
        for a, b, y in zip(*data.values(), strict=True):
            x = np.array([a, b, 1])
            velocity = 0.5 * velocity - 0.05 * ((w @ x - y) * x + 0.7 * w * [1, 1, 0] / 7)
            w = w + velocity
    how = {
        "batch": 1,
        "rate": 0.05,
        "momentum": 0.5,
        "shuffle": False,
        "epochs": 3,
        "decay": 0.7,
        "weights": "last",
    }
    trained = textbook_line().train(data, engine=engine, **how).network
    assert [*trained.weights.values(), trained.biases["y"]] == pytest.approx(w, abs=1e-13)


def test_adam_is_the_published_rule(engine):
    data, w, m, v = rows(), np.array([0.1, 0.2, 0.0]), 0, 0
    x = np.column_stack([data["a"], data["b"], np.ones(60)])
    for t in range(1, 41):
        g = x.T @ (x @ w - data["y"]) / 60
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        w = w - 0.03 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    trained = (
        textbook_line().train(data, optimizer="adam", rate=0.03, epochs=40, decay=0, engine=engine).network
    )
    assert [*trained.weights.values(), trained.biases["y"]] == pytest.approx(w, abs=1e-5)


def test_the_step_limit_keeps_the_best_weights_and_gives_the_reason():
    fit = line(0.1, 0.1).train(rows(), rate=1.5, momentum=0.9, epochs=21, decay=0)
    assert (fit.stop, len(fit.history["epoch"])) == ("epochs", 22)
    assert fit.history["objective"].argmin() < 21
    assert fit.network.gradient(rows(), decay=0)[0] == pytest.approx(fit.history["objective"].min())


@pytest.mark.parametrize("optimizer", ["lbfgs", "rprop+"])
def test_training_stops_at_the_first_epoch_that_meets_the_target(optimizer):
    data = {**rows(), "y": 100 * rows()["y"]}
    how = {"optimizer": optimizer, "restarts": 1}
    fit = small().train(data, target_rmse=30, **how)
    assert fit.stop == "target_rmse"
    assert fit.metrics["train"]["y"]["rmse"] <= 30
    assert (
        small().train(data, epochs=fit.epochs - 1, weights="last", **how).metrics["train"]["y"]["rmse"] > 30
    )


def test_early_stopping_keeps_the_weights_that_validated_best():
    table = [list(row) for row in zip(*rows(40, noise=2).values(), strict=True)]
    net = small(20, data={"rows": table, "columns": ["a", "b", "y"], "validation": 0.5})
    fit = net.train(patience=7, decay=0, restarts=1)
    assert fit.stop == "patience"
    assert fit.history["validation"].argmin() == fit.epochs - 7
    assert fit.metrics["validation"]["y"]["mse"] == pytest.approx(2 * fit.history["validation"].min())


def test_a_time_limit_ends_training():
    assert (
        small().train(rows(noise=1), optimizer="adam", epochs=10**9, tolerance=0, seconds=0.01).stop
        == "seconds"
    )


def test_the_first_start_is_the_hand_values_and_later_ones_jitter_them():
    starts = line(1, {"value": 2, "fixed": True}).train(rows(), epochs=0, restarts=200, jitter=0.1).starts
    first, second = np.transpose([start.values[:2] for start in starts])
    assert (first == 1).sum() == 1
    assert first.std() == pytest.approx(0.1 * rows()["y"].std() / rows()["a"].std(), rel=0.25)
    assert set(second) == {2}
    assert [start.score for start in starts] == sorted(start.score for start in starts)


@pytest.mark.parametrize("activation", ["linear", "sigmoid", "softmax"])
def test_keep_averages_the_best_starts(activation, tmp_path):
    data = rows(noise=1)
    node = {"activation": activation, "from": {"h": {}, "a": {"tie": "t"}}}
    if activation != "linear":
        data["y"] = (data["y"] > 0) * 1
        node |= {"members": [0, 1]} if activation == "softmax" else {}
    net = small().overlay(tables={"nodes": {"y": node}})
    fit = net.train(data, keep=3, restarts=5, epochs=10)
    column = "y[1]" if activation == "softmax" else "y"
    single = net.train(data, restarts=1, epochs=0).network
    wanted = np.mean([single.revalued(s.values).predict(data)[column] for s in fit.starts[:3]], axis=0)
    np.testing.assert_allclose(fit.network.predict(data)[column], wanted, rtol=1e-12)
    fit.network.save(tmp_path / "mean.toml")
    again = netspec.load(tmp_path / "mean.toml")
    assert again.predict(data)[column].tolist() == fit.network.predict(data)[column].tolist()
    assert again.train(data, epochs=3).stop == "epochs"


@pytest.mark.parametrize("scale", [{}, {"scale": "none"}], ids=["stages share rows", "only L-BFGS rescales"])
def test_two_stages_equal_two_fits(scale):
    rng = np.random.default_rng(0)
    a, b = rng.normal(3, 2, 50), rng.normal(0, 1e4, 50)
    data = {"a": a, "b": b, "y": a + b / 1e4 + rng.normal(size=50)}
    nodes = {"y": {"from": ["a", "b"], "activation": "linear"}}
    spec = {"inputs": {"a": scale, "b": scale}, "nodes": nodes, "outputs": "y", "train": {"decay": 0}}
    net = netspec.from_dict(spec)
    first, second = {"optimizer": "lbfgs", "epochs": 1}, {"optimizer": "rprop+", "epochs": 40}
    staged, alone = net.train(data, stages=[first, second]), net.train(data, **first)
    again = alone.network.train(data, **second)
    assert staged.history["objective"][staged.history["stage"] == 2] == pytest.approx(
        again.history["objective"]
    )


def test_stages_train_only_what_they_name():
    data = {**rows(), "hint": np.tanh(rows()["a"])}
    nodes = {"m": {"from": ["a"], "activation": "tanh"}, "y": {"from": ["m", "b"], "activation": "linear"}}
    stages = [{"outputs": {"m": {"column": "hint"}}}, {"only": ["y"], "optimizer": "least_squares"}]
    net = netspec.from_dict(
        {"inputs": ["a", "b"], "nodes": nodes, "outputs": "y", "train": {"decay": 0, "stages": stages}}
    )
    fit = net.train(data)
    np.testing.assert_allclose(fit.network.trace(data)["m"], data["hint"], atol=1e-3)
    assert (fit.stop, set(fit.history["stage"])) == ("solved", {1, 2})
    assert fit.metrics["train"]["y"]["r2"] > 0.9
    with pytest.raises(netspec.SpecError, match='the weight from "a" to "m" is free'):
        net.train(data, optimizer="least_squares", stages=[])


def test_a_grown_network_starts_from_the_weights_and_scales_of_a_smaller_one():
    first = (
        small(2, defaults={"scale": "standard"}, outputs={"y": {"scale": "standard"}}).train(rows()).network
    )
    grown = small(4).train(rows(seed=1), start_from=first, epochs=0, restarts=1).network
    assert all(grown.weights[edge] == weight for edge, weight in first.weights.items())
    assert grown.encoding.inputs.center.tolist() == first.encoding.inputs.center.tolist()
    assert grown.encoding.outputs.spread.tolist() == first.encoding.outputs.spread.tolist()
    with pytest.raises(netspec.SpecError, match='"a" has another scale'):
        small(2).overlay({"nodes.y.from.a": 1}).train(rows(), start_from=first)


def test_growing_by_an_input_keeps_the_test_rows(car):
    first = car.train(epochs=2).network
    doors = {
        "inputs": {"doors": {"levels": ["2", "3", "4", "5more"]}},
        "nodes": {"cramped": {"from": {"doors": 0}}},
    }
    grown = car.overlay(tables=doors).train(start_from=first, epochs=2).network
    cars = [
        first.split(car.source.path("car.csv")).train.take(net.split().test.rows) for net in (first, grown)
    ]
    assert cars[0].digest() == cars[1].digest()


def test_a_row_with_weight_two_is_the_row_twice():
    data = rows(20, noise=1)
    twice = {name: np.concatenate([column, column[:5]]) for name, column in data.items()}
    how = {"optimizer": "adam", "epochs": 50}
    weighted = small(data={"row_weight": "n"}).train({**data, "n": [2] * 5 + [1] * 15}, **how)
    plain = small().train(twice, **how)
    np.testing.assert_allclose(
        weighted.network.predict(data)["y"], plain.network.predict(data)["y"], rtol=1e-9
    )
    assert weighted.metrics["train"]["y"]["rmse"] == pytest.approx(plain.metrics["train"]["y"]["rmse"])


@pytest.mark.parametrize(("weights", "share"), [(None, 0.2), ("balanced", 0.5), ({"Yes": 6}, 0.6)])
def test_class_weights_move_the_constant_answer(weights, share):
    output = {"positive": "yes", "class_weights": weights}
    net = netspec.from_dict({"nodes": {"y": {"bias": 0}}, "outputs": {"y": output}})
    trained = net.train({"y": ["yes"] * 2 + ["no"] * 8 + [""]}).network
    assert 1 / (1 + np.exp(-trained.biases["y"])) == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize("how", [{}, {"batch": 8, "epochs": 5}, {"patience": 3}], ids=str)
@pytest.mark.parametrize("by_column", [False, True])
def test_the_targets_of_test_rows_change_no_weight(how, by_column):
    data = {**rows(noise=1), "side": ["train", "train", "test"] * 20}

    def network(data):
        split = {"split": "side"} if by_column else {"test": 0.3}
        table = [list(row) for row in zip(*data.values(), strict=True)]
        return small(data={"rows": table, "columns": list(data), "validation": 0.2, **split})

    changed = {**data, "y": data["y"].copy()}
    changed["y"][network(data).split().test.rows] += 100
    before, after = (network(each).train(**how) for each in (data, changed))
    assert before.network.values.tolist() == after.network.values.tolist()
    assert before.metrics["test"] != after.metrics["test"]


def test_another_process_with_another_hash_seed_gets_the_same_weights(car_path):
    program = "import netspec, sys; print(netspec.load(sys.argv[1]).train(epochs=5).network.values.tolist())"
    run = subprocess.run(
        [sys.executable, "-c", program, car_path],
        env={**os.environ, "PYTHONHASHSEED": "7"},
        capture_output=True,
    )
    assert run.stdout.decode().strip() == str(netspec.load(car_path).train(epochs=5).network.values.tolist())


@pytest.mark.parametrize(
    "how", [{"optimizer": "adam", "batch": 16}, {"optimizer": "rprop+", "tolerance": 0}], ids=str
)
def test_ctrl_c_keeps_the_best_so_far_and_the_run_resumes_exactly(how, engine, tmp_path):
    def press_ctrl_c(progress):
        if progress.start == 1 and progress.epoch > 20 and not pressed:
            pressed.append(progress.epoch)
            signal.raise_signal(signal.SIGINT)

    pressed, path, data = [], tmp_path / "checkpoint", rows(noise=1)
    how = {**how, "epochs": 150, "restarts": 3, "engine": engine}
    stopped = small().train(data, progress=press_ctrl_c, checkpoint=path, **how)
    assert (stopped.stop, len(stopped.starts), path.exists()) == ("interrupted", 2, True)
    assert stopped.metrics["train"]["y"]["r2"] > 0.5
    seen = []
    resumed = small().train(
        data, checkpoint=path, progress=lambda at: seen.append((at.start, at.epoch)), **how
    )
    whole = small().train(data, **how)
    assert min(seen) > (1, pressed[0])
    assert [s.values.tolist() for s in resumed.starts] == [s.values.tolist() for s in whole.starts]
    assert resumed.history["objective"].tolist() == whole.history["objective"].tolist()
    assert (resumed.resumed, path.exists()) == (True, False)


def test_a_checkpoint_of_other_settings_is_not_used_and_a_strangers_file_is_kept(tmp_path):
    def stop(progress):
        raise KeyboardInterrupt

    path = tmp_path / "checkpoint"
    assert small().train(rows(), progress=stop, checkpoint=path).stop == "interrupted"
    assert not small().train(rows(), checkpoint=path, decay=1).resumed
    path.write_text("my notes")
    with pytest.raises(netspec.NetspecError, match="not a netspec checkpoint"):
        small().train(rows(), checkpoint=path)
    assert path.read_text() == "my notes"


def test_metrics_match_scikit_learn(car):
    data = car.split().test
    predicted, actual = car.run_outputs(data.inputs)[0], data.targets[0]
    scores = car.evaluate()["test"]["reject"]
    assert scores["auc"] == pytest.approx(roc_auc_score(actual, predicted))
    assert scores["r2"] == pytest.approx(r2_score(actual, predicted))
    assert scores["baseline"]["accuracy"] == pytest.approx(actual.mean())
    assert scores["confusion"]["counts"][0][1] == ((actual == 0) & (predicted >= 0.5)).sum()


def test_the_car_network_scores_as_designed(car, car_path):
    assert round(car.evaluate(car_path.with_name("car.csv"))["all"]["reject"]["accuracy"], 3) == 0.762
    assert car.train().metrics["test"]["reject"]["accuracy"] >= 0.92


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
@pytest.mark.parametrize("seed", range(5))
def test_xor_is_learned_with_default_settings(seed, activation):
    nodes = {"h": {"from": "inputs", "size": 2, "activation": activation}, "y": {"from": "h"}}
    data = {"columns": ["a", "b", "y"], "rows": [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]}
    fit = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": "y", "data": data}).train(
        seed=seed
    )
    assert (fit.metrics["train"]["y"]["accuracy"], fit.problems) == (1, [])


@pytest.mark.parametrize("weight", [{}, {"sign": "+"}])
def test_a_raw_timestamp_does_not_stall_lbfgs(weight):
    data = rows(noise=0.1)
    data["a"] = 1.6e9 + 1e7 * data["a"]
    assert line(weight, 1).train(data).metrics["train"]["y"]["r2"] > 0.99


def test_a_start_cannot_put_its_output_scale_under_a_hand_number():
    plain = line().overlay({"defaults.scale": "none"})
    with pytest.raises(netspec.SpecError, match='"y" has another scale'):
        plain.overlay({"nodes.y.bias": {"value": 0, "fixed": True}}).train(
            rows(), start_from=plain.overlay({"outputs.y.scale": "standard"}).train(rows()).network
        )
