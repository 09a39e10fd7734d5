"""A score called "test" comes from rows that training never saw, nor their copies, subjects or future."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netspec
from netspec.analysis.experiments.folds import Folds
from netspec.designer.actions import carry_out
from netspec.designer.cache import Cache
from netspec.designer.workspace import Workspace

INPUTS = list("abcdefgh")


def coin_flips(count=100, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(count, 8)).round(3), columns=INPUTS)
    return table.assign(y=rng.integers(2, size=count), subject=[f"P{at}" for at in range(count)])


def visits():
    table = pd.concat([coin_flips()] * 4, ignore_index=True)
    table[INPUTS] += np.random.default_rng(1).normal(0, 0.05, (400, 8)).round(3)
    return table


def network(table, folder, inputs=INPUTS, **data):
    table.to_csv(folder / "rows.csv", index=False)
    nodes = {"hidden": {"from": ["inputs"], "size": 12, "activation": "tanh"}, "y": {"from": ["hidden"]}}
    spec = {"inputs": inputs, "nodes": nodes, "outputs": ["y"], "data": {"file": "rows.csv", **data}}
    return netspec.from_dict({**spec, "train": {"decay": 0.01, "restarts": 1, "epochs": 150}}, folder=folder)


def every_split(net, rows=None):
    """Pairs of the rows that are trained on, and those that are held out from them."""
    train, validation, test = net.split(rows)
    pairs = [(train, validation), (train, test), (validation, test)] if rows is None else []
    for how in ({"folds": 3}, {"bootstrap": 3}):
        for trial in Folds(net, rows, **how).trials([net])[0]:
            fitted, stopping, scored = trial.splits
            pairs += [(fitted, scored), *([(fitted, stopping), (stopping, scored)] if rows is None else [])]
    assert all(len(first) and len(second) for first, second in pairs)
    return [(first.rows, second.rows) for first, second in pairs]


@pytest.mark.parametrize(
    ("table", "data"),
    [
        (pd.concat([coin_flips()] * 4), {}),
        (pd.concat([coin_flips()] * 4).assign(id=range(400)), {"split_by": ["id"]}),
        (visits(), {"group": "subject"}),
        (visits(), {"split_by": ["subject"]}),
    ],
    ids=["copies", "copies with other ids", "group", "split_by"],
)
def test_copies_and_subjects_stay_on_one_side(table, data, tmp_path):
    net, subject = network(table, tmp_path, validation=0.2, **data), table["subject"].to_numpy()
    for first, second in [*every_split(net), *every_split(net, table)]:
        assert set(subject[first]).isdisjoint(subject[second])
    assert len(net.split().test) == 100
    fit = net.overlay({"data.validation": 0}).train()
    assert fit.metrics["train"]["y"]["accuracy"] > 0.95
    assert fit.metrics["test"]["y"]["accuracy"] < 0.75


@pytest.mark.parametrize("columns", [1, 2, 10])
def test_copies_are_found_among_few_or_coarse_inputs(columns, tmp_path):
    table, names = coin_flips(), [f"x{at}" for at in range(columns)]
    cells = {1: np.arange(100)[:, None], 2: list(product(range(10), repeat=2))}.get(columns)
    table[names] = np.random.default_rng(0).integers(2, size=(100, 10)) if cells is None else cells
    train, _, test = network(pd.concat([table] * 4), tmp_path, names).split()
    assert set(train.rows % 100).isdisjoint(test.rows % 100)


def test_rows_that_repeat_by_chance_are_split_one_by_one(tmp_path):
    table = pd.DataFrame(list(product((0, 1), repeat=2)) * 25, columns=["a", "b"])
    train, _, test = network(table.assign(y=table.a ^ table.b), tmp_path, ["a", "b"]).split()
    assert (len(test), len(set(train.rows % 4)), len(set(test.rows % 4))) == (25, 4, 4)


def test_a_copy_under_another_subject_stays_with_the_original(tmp_path):
    table = pd.concat([visits(), visits()[:100].assign(subject=lambda t: t.subject + "b")], ignore_index=True)
    train, _, test = network(table, tmp_path, group="subject").split()
    assert len(test) == 125
    assert set(train.rows % 100).isdisjoint(test.rows % 100)


def test_one_large_cluster_does_not_become_the_test_rows(tmp_path):
    table = pd.concat([coin_flips(), *[coin_flips()[:1]] * 150])
    for seed in range(8):
        assert len(network(table, tmp_path, seed=seed).split().test) == 62


def walks(count=400):
    steps = np.random.default_rng(1).normal(size=(count, 9)).cumsum(axis=0).round(3)
    table = pd.DataFrame(steps, columns=[*INPUTS, "y"])
    return table.assign(
        day=pd.date_range("2020-01-01", periods=count).strftime("%d %b %Y"), number=range(count)
    )


def test_the_future_is_held_out(tmp_path):
    table = walks().sample(frac=1, random_state=0)
    net = network(table, tmp_path, time="day", validation=0.2).overlay({"nodes.y.activation": "linear"})
    for first, second in [*every_split(net), *every_split(net, table)]:
        assert table.number.to_numpy()[first].max() < table.number.to_numpy()[second].min()
    assert [len(side) for side in net.split()] == [240, 60, 100]
    assert net.train().metrics["test"]["y"]["r2"] < 0


@pytest.mark.parametrize("is_panel", [False, True])
def test_subjects_and_times_hold_together(is_panel, tmp_path):
    table = visits()
    table["when"] = table.index // 100 * 50 + (0 if is_panel else table.index % 100 * 10) + table.index % 2
    table = pd.concat([table, table.assign(when=table.when + 200, a=table.a + 1)], ignore_index=True)
    net = network(table, tmp_path, time="when", group="subject", validation=0.2)
    for first, second in every_split(net):
        assert table.when[first].max() < table.when[second].min()
        assert set(table.subject[first]).isdisjoint(table.subject[second])
    assert f"{800 - sum(map(len, net.split()))} of 800 rows are left out" in str(net.split().problems[0])


@pytest.mark.parametrize(("key", "error"), [("group", "does not tell the rows apart"), ("time", "is empty")])
def test_a_column_that_cannot_split_is_refused(key, error, tmp_path):
    with pytest.raises(netspec.DataError, match=error):
        network(coin_flips().assign(k=1 if key == "group" else None), tmp_path, **{key: "k"}).split()


def test_stated_test_rows_that_training_sees_are_left_out(tmp_path):
    table = coin_flips()
    table[60:].to_csv(tmp_path / "test.csv", index=False)
    fit = network(table[:80], tmp_path, test_file="test.csv").train()
    assert fit.metrics["test"]["y"]["rows"] == 20
    assert "20 of 120 rows are left out: they are copies of training rows" in str(fit.problems[-1])
    sided = visits().assign(side=["train"] * 90 + ["test"] * 10 + (["train"] * 80 + ["test"] * 20) * 3)
    assert set(network(sided, tmp_path, split="side", group="subject").split().test.rows % 100) == {
        *range(90, 100)
    }


@pytest.fixture
def trained(tmp_path):
    """The table, its test rows, and the path of a spec that was trained on the others."""
    net = network(coin_flips(160), tmp_path)
    net.train().network.save(tmp_path / "trained.toml")
    return coin_flips(160), set(net.split().test.rows), tmp_path / "trained.toml"


EDITS = {
    "rounded": lambda table: table.assign(a=table.a.round(2)),
    "rescaled": lambda table: table.assign(a=table.a + 1),
    "longer": lambda table: pd.concat([table, coin_flips(90, seed=5).set_axis(range(160, 250))]),
    "shorter": lambda table: table[30:],
    "relabelled": lambda table: table.assign(y=table.y.to_numpy()[::-1]),
    "reversed": lambda table: table[::-1],
}


@pytest.mark.parametrize("edit", EDITS)
def test_no_trained_row_is_a_test_row_after_the_table_is_edited(edit, trained):
    table, held, path = trained
    edited = EDITS[edit](table)
    edited.to_csv(path.with_name("rows.csv"), index=False)
    net = netspec.load(path)
    for each in (
        net,
        net.train(epochs=2).network,
        net.with_values(biases={"y": 0}),
        net.overlay({"data.seed": 3}),
    ):
        test = each.split().named().get("test")
        assert ("test" in each.evaluate()) == (edit != "rescaled")
        found = set() if test is None else set(edited.index[test.rows])
        assert found <= held
        assert edit in ("rounded", "rescaled") or found == held & set(edited.index)


def test_no_command_speaks_of_test_rows_where_it_cannot_tell(trained, cli):
    table, _, path = trained
    EDITS["rescaled"](table).to_csv("rows.csv", index=False)
    for command in ("eval", "train", "explain"):
        ran = cli(command, path.name)
        assert (ran.status, "unverified" in ran.out, "test" in ran.out) == (0, True, False), command
    assert "test" not in cli("eval", "trained.trained.toml").out
    cli("report", path, "-o", "report.html")
    assert "40 unverified rows" in Path("report.html").read_text()
    assert "40 test rows" not in Path("report.html").read_text()


@pytest.mark.parametrize("change", [{"data.test": 0.6}, {"data.seed": 1}, {"inputs.a": False}], ids=str)
def test_overlays_on_a_trained_spec_keep_its_test_rows(change, trained):
    _, held, path = trained
    assert set(netspec.load(path, set=change).split().named()["test"].rows) == held


def test_deleting_an_input_in_the_designer_keeps_the_test_rows(trained):
    _, held, path = trained
    cache = Cache(Workspace(path))
    text = carry_out(cache, cache.open(path.read_text(), None), "delete", {"name": "a"})["text"]
    assert set(netspec.loads(text, folder=path.parent).split().named()["test"].rows) == held


def test_every_way_of_training_on_the_test_rows_is_remembered(trained):
    table, _, path = trained
    net, fresh = netspec.load(path), network(table, path.parent)
    on_all = fresh.train(table, epochs=2).network
    for each in (
        on_all,
        net.train(table, epochs=2).network,
        net.train(table, epochs=2).network.train(epochs=2).network,
        fresh.overlay({"data.test": 0}).train(epochs=2).network.overlay({"data.test": 0.25}),
        fresh.train(start_from=on_all, epochs=2).network,
        net.train(start_from=on_all, epochs=2).network,
        netspec.prune(on_all, samples=2).after.network,
    ):
        assert "test" not in each.evaluate()
    assert "test" in fresh.train(start_from=net, epochs=2).metrics
    assert (
        net.overlay({"data.test_file": "rows.csv"}).evaluate().get("test", {"y": {"rows": 0}})["y"]["rows"]
        == 0
    )


def test_later_rows_are_test_rows_for_a_network_that_was_trained_on_the_past(tmp_path):
    net = network(walks()[:200], tmp_path, time="day").overlay({"nodes.y.activation": "linear"})
    trained = net.train(epochs=2).network
    walks().to_csv(tmp_path / "rows.csv", index=False)
    assert sorted(trained.split().named()["test"].rows) == list(range(300, 400))
    assert trained.train(epochs=2).metrics["test"]["y"]["rows"] == 100


def test_experiments_on_a_trained_spec_start_from_its_hand_values(tmp_path):
    net = network(coin_flips(160), tmp_path).overlay({"nodes.y.from.a": 0.5})
    net.train().network.save(tmp_path / "trained.toml")
    trained, grid = netspec.load(tmp_path / "trained.toml"), {"train.epochs": [1, 20]}
    assert netspec.sweep(trained, grid).table()["rmse"] == netspec.sweep(net, grid).table()["rmse"]
    first, second = (netspec.compare(each, rewirings=0, folds=2).entries[0].record for each in (trained, net))
    assert first.folds["rmse"].tolist() == second.folds["rmse"].tolist()
    with pytest.raises(netspec.SpecError, match="trained on the rows that the folds hold out"):
        netspec.sweep(trained.overlay({"nodes.y.from.hidden.fixed": True}), grid)


def test_the_linear_model_of_a_yes_or_no_target_is_logistic_regression(tmp_path):
    from sklearn.linear_model import LogisticRegression

    table = coin_flips(300)
    table["y"] = 1 * (3 * table.a + np.random.default_rng(2).logistic(size=300) > 0)
    fit = network(table, tmp_path).train()
    train, _, test = (table.iloc[side.rows] for side in fit.network.split())
    x, unseen = ((part[INPUTS] - train[INPUTS].mean()) / train[INPUTS].std(ddof=0) for part in (train, test))
    chance = LogisticRegression(C=10, tol=1e-8).fit(x, train.y).predict_proba(unseen)[:, 1]
    found = netspec.overview(fit).residuals["y"].linear_rmse["test"]
    assert found == pytest.approx(np.sqrt(np.mean((chance - test.y) ** 2)), abs=1e-4)


@pytest.mark.parametrize("edit", ["another column", "shifted", "later visits"])
def test_a_later_time_alone_does_not_make_a_row_a_test_row(edit, tmp_path):
    table = coin_flips(200).assign(day=range(200), other=np.random.default_rng(0).permutation(200) + 500)
    trained = network(table, tmp_path, time="day", group="subject").train(epochs=2).network
    later = table[:150].assign(day=table.day[:150] + 1000, a=table.a[:150] + (edit == "later visits"))
    if edit == "another column":
        trained = trained.overlay({"data.time": "other"})
        assert set(trained.split().named()["test"].rows) <= set(range(150, 200))
    else:
        later.to_csv(tmp_path / "rows.csv", index=False)
        assert "test" not in trained.evaluate()


def test_a_test_file_must_have_the_column_of_subjects(tmp_path):
    visits()[:100].drop(columns="subject").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(netspec.DataError, match=r'test.csv.*no column "subject"'):
        network(visits()[100:], tmp_path, group="subject", test_file="test.csv").split()


def test_subjects_that_are_named_after_training_are_taken_out_of_its_test_rows(tmp_path):
    table = pd.concat([coin_flips(200), visits()[:60]], ignore_index=True)
    trained = network(table, tmp_path).train(epochs=2).network
    train, _, test = trained.split()
    later = trained.overlay({"data.group": "subject"}).split().named()
    assert set(later["train"].rows) == set(train.rows)
    assert set(later["test"].rows) == {row for row in test.rows if row % 200 not in train.rows % 200}
