import json
from pathlib import Path

import numpy as np
import planted
import pytest

import netspec
from netspec.analysis.experiments.folds import Folds
from netspec.analysis.experiments.grid import read_grid
from netspec.analysis.experiments.refitting import Diverged
from netspec.data.tables import read_table

ROOT = Path(__file__).parents[2]
DECAYS = {"train.decay": [0.1, 30.0, 3000.0]}


def ridge(data=None, **tables):
    train = {"optimizer": "least_squares"}
    tables = {"train": train, "defaults": {"scale": "none"}, "outputs": {"y": {"scale": "none"}}} | tables
    return planted.network({"y": ["inputs"]}, data, **tables)


@pytest.mark.parametrize("how", [{"folds": 4}, {"bootstrap": 4}])
def test_scores_are_those_of_ridge_regression_worked_by_hand(how):
    data = planted.rows(count=80)
    net = ridge(data)
    result, folds = netspec.sweep(net, DECAYS, **how), Folds(net, **how)
    own = net.split().train.rows
    x, y = np.column_stack([*(data[name] for name in planted.INPUTS), np.ones(80)])[own], data["y"][own]
    for at, decay in enumerate(DECAYS["train.decay"]):
        errors = []
        for counts, _ in folds.folds:
            drawn = np.repeat(np.arange(60), counts)
            w = np.linalg.solve(x[drawn].T @ x[drawn] + np.diag([decay] * 6 + [0]), x[drawn].T @ y[drawn])
            errors.append(np.sqrt(np.mean((x @ w - y)[counts == 0] ** 2)))
        assert result.table()["rmse"][at] == pytest.approx(np.mean(errors))
        assert result.table()["rmse_spread"][at] == pytest.approx(np.std(errors, ddof=1))
    assert result.best == result.points[np.argmin(result.table()["rmse"])]
    assert result.chosen.spec.train.decay == result.best["train.decay"]


def test_each_training_row_is_held_out_once_and_no_test_row_is_seen():
    net = planted.network(data=planted.rows(count=80)).overlay({"data.validation": 0.2})
    splits, held = net.split(), []
    for trial in Folds(net).trials([net])[0]:
        train, validation, out = (side.rows.tolist() for side in trial.splits)
        assert len(validation) == 10
        assert sorted(train + validation + out) == sorted([*splits.train.rows, *splits.validation.rows])
        held += out
    assert len(held) == len(set(held)) == 60


def test_the_test_targets_change_nothing_but_the_test_score():
    data = planted.rows(count=100)
    nets = planted.network(data=data), planted.with_other_test_targets(planted.TRUE, data)
    one, other = (netspec.sweep(net, DECAYS, folds=2) for net in nets)
    assert one.table()["rmse"] == other.table()["rmse"]
    assert one.best == other.best
    assert dict(one.fit.network.weights) == dict(other.fit.network.weights)
    assert other.fit.metrics["test"]["y"]["rmse"] > 40 > one.fit.metrics["test"]["y"]["rmse"]


def test_the_order_of_the_rows_changes_nothing():
    data = planted.rows(count=60)
    backwards = {name: column[::-1] for name, column in data.items()}
    one, other = (netspec.sweep(ridge(rows), DECAYS, bootstrap=3).table() for rows in (data, backwards))
    assert one["rmse"] == other["rmse"]


def test_a_variant_with_other_inputs_keeps_the_folds_and_the_test_rows():
    net = ridge(planted.rows(count=120), inputs=list("abcde"), variants={"more": {"inputs": {"f": {}}}})
    result = netspec.sweep(net, {"variant": ["", "more"]})
    assert result.best == {"variant": "more"}
    assert result.chosen.split().test.rows.tolist() == net.split().test.rows.tolist()
    assert net.overlay(variant="more").split().test.rows.tolist() != net.split().test.rows.tolist()
    assert result.table()["rmse"][0] == netspec.sweep(net, {"train.seed": [0]}).table()["rmse"][0]


def test_a_row_that_one_setting_drops_is_scored_for_none():
    data = planted.rows(count=50)
    data["a"][:10] = np.nan
    nets = [ridge(defaults={"missing": how}) for how in ("mean", "drop")]
    for trials in Folds(nets[0], data).trials(nets):
        assert sorted(row for trial in trials for row in trial.splits.test.rows) == list(range(10, 50))


def test_a_setting_that_fails_is_named_and_never_chosen():
    net, data = ridge(train={"optimizer": "sgd", "epochs": 30}), planted.rows(count=60)
    result = netspec.sweep(net, {"train.rate": [50, 0.1], "train.keep": [1, 2], "train.restarts": [1]}, data)
    assert result.best == {"train.rate": 0.1, "train.keep": 1, "train.restarts": 1}
    assert [record.failed for record in result.records] == [True, True, False, True]
    assert result.records[0].problems["diverged"] == result.records[1].problems["refused"] == 5
    assert "keep = 2" in result.problems[0].hint
    with pytest.raises(Diverged):
        netspec.sweep(net, {"train.rate": [50]}, data)


def test_an_interrupted_sweep_goes_on_where_it_stopped(tmp_path):
    net, path = ridge(planted.rows(count=60)), tmp_path / "fits"

    def interrupted(net):
        def stop(done, total):
            if done == 7:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            netspec.sweep(net, DECAYS, checkpoint=path, progress=stop)

    interrupted(net)
    path.write_bytes(path.read_bytes()[:-9])  # as if the power had failed during the last line
    counted = []
    result = netspec.sweep(net, DECAYS, checkpoint=path, progress=lambda done, _: counted.append(done))
    assert (result.resumed, counted) == (6, list(range(7, 16)))
    assert result.table()["rmse"] == netspec.sweep(net, DECAYS).table()["rmse"]
    assert not path.exists()
    interrupted(net)
    assert netspec.sweep(ridge(planted.rows(1, count=60)), DECAYS, checkpoint=path).resumed == 0


def test_another_file_is_not_taken_for_a_checkpoint(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(netspec.NetspecError, match="not a checkpoint"):
        netspec.sweep(ridge(planted.rows(count=30)), DECAYS, checkpoint=path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("given", "grid"),
    [
        (["train.rate=.1,1e-2"], {"train.rate": [0.1, 0.01]}),
        (["variant=,wide", "nodes.p.size=[2, 3]"], {"variant": ["", "wide"], "nodes.p.size": [2, 3]}),
        (['nodes."a=b".from=["a"],["a","b"]'], {'nodes."a=b".from': [["a"], ["a", "b"]]}),
        ({"train": {"seed": range(2)}}, {"train.seed": [0, 1]}),
    ],
)
def test_grids_are_read_as_typed(given, grid):
    assert read_grid(ridge(), given) == grid


@pytest.mark.parametrize(
    ("grid", "options", "words"),
    [
        (None, {}, "nothing to sweep"),
        ({"train.decay": 1}, {}, "needs a list"),
        ({"train.decay": [1, 1]}, {}, "twice"),
        ({"train.decy": [1]}, {}, 'did you mean "decay"'),
        ({"variant": ["none"]}, {}, "no variant"),
        ({"data.seed": [1, 2]}, {}, "on the same rows"),
        ({"outputs.y.column": ["y", "z"]}, {}, '"z"|different things'),
        (DECAYS, {"metric": "accuracy"}, "not a metric"),
        (DECAYS, {"folds": 99}, "too few"),
        (DECAYS, {"folds": 2, "bootstrap": 2}, "choose one"),
    ],
)
def test_mistakes_are_named(grid, options, words):
    with pytest.raises(netspec.NetspecError, match=words):
        netspec.sweep(ridge(planted.rows(count=30)), grid, **options)


def test_a_warning_names_a_choice_at_the_end_of_the_grid():
    net = ridge(planted.rows(count=60))
    assert [p.kind for p in netspec.sweep(net, {"train.decay": [10, 100, 1000]}).problems] == ["end of grid"]


def test_the_plot_holds_other_keys_at_their_chosen_values():
    grid = {**DECAYS, "train.decay_biases": [True, False], "train.seed": [4, 5]}
    result = netspec.sweep(ridge(planted.rows(count=40)), grid, folds=2)
    lines = result.plot().figure.axes[0].lines
    means = np.reshape(result.table()["rmse"], (3, 2, 2))[:, :, 0]
    assert np.array_equal([line.get_ydata() for line in lines], means.T)


def test_the_boston_example_beats_r_on_the_reference_splits():
    """With less training than the benchmark. R's nnet, at its best decay, has a mean test MSE of 11.17."""
    net = netspec.load(ROOT / "specs/boston/boston.toml")
    table, errors = read_table(ROOT / "specs/boston/boston.csv"), []
    for split in json.loads((ROOT / "tests/reference/boston_splits.json").read_text())["splits"]:
        fit = net.train(table.take(split["train_rows"]), restarts=3, keep=3, epochs=200, engine="compiled")
        errors.append(fit.network.evaluate(table.take(split["test_rows"]))["all"]["medv"]["mse"])
    assert np.mean(errors) < 11.17
