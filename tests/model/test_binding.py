"""Scales, fills, targets and splits: what happens between a table and the engine."""

import os

import numpy as np
import pandas as pd
import pytest

import netspec
from netspec.analysis.checking.summary import summarise


def network(inputs=("a",), output=None, data=None, **node):
    y = {"from": ["inputs"], "activation": "linear", **node}
    return netspec.from_dict(
        {"inputs": inputs, "nodes": {"y": y}, "outputs": {"y": output or {}}, "data": data}
    )


@pytest.mark.parametrize("node", [{}, {"from": {"a": {"sign": "+"}}}, {"from": {"a": 1}}, {"bias": False}])
def test_nothing_has_a_scale_unless_the_spec_states_one(node):
    assert summarise(network(**node)).scales == {"a": "none", "y": "none"}
    stated = network(**node).overlay({"defaults.scale": "standard"})
    assert summarise(stated).scales == {"a": "standard", "y": "none"}


def test_one_row_is_predicted_with_the_training_scale_in_the_datas_units():
    rows = {"a": [1000, 2000, 3000], "k": [7, 7, 7], "y": [50, 70, 90]}
    net = network(["a", "k"]).train(rows, optimizer="least_squares").network
    assert net.predict({"k": 7, "a": 4000})["y"] == pytest.approx([110])
    assert net.encoding.inputs.spread[net.graph.index["k"]] == 1
    assert {name: values[0] for name, values in net.trace({"a": 1500, "k": 7}).items()} == pytest.approx(
        {"a": 1500, "k": 7, "y": 60}
    )


def test_columns_are_bound_by_name(car):
    table = pd.read_csv(car.source.path("car.csv"))
    other = table[table.columns[::-1]].assign(extra=1).drop(columns="class")
    assert car.predict(other)["reject"].tolist() == car.predict(table)["reject"].tolist()
    with pytest.raises(netspec.DataError, match='absent: "buying" and "safety"'):
        car.predict(table.drop(columns=["buying", "safety"]))


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_rows_without_a_header_may_come_through_a_pipe():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"):
        os.write(writer, b"1,0\n2,0\n")
        os.close(writer)
        net = network(data={"columns": ["a", "y"]}, **{"from": {"a": 3}})
        assert net.predict(f"/dev/fd/{reader}")["y"].tolist() == [3, 6]


def test_a_wrong_level_gets_file_row_column_and_the_nearest_level(car):
    path = car.source.path("car.csv")
    lines = path.read_text().splitlines()
    lines[3] = lines[3].replace(",high,", ",hgih,")
    path.write_text("\n".join(lines))
    with pytest.raises(
        netspec.DataError, match=r'car.csv:4: column "safety": "hgih" .*\n.*did you mean "high"'
    ):
        car.train()


def test_codes_are_not_levels(car):
    with pytest.raises(netspec.DataError, match="not one of the words"):
        car.answer({"buying": 0, "maint": "low", "persons": 2, "lug_boot": "big", "safety": "low"})


def test_empty_cells_follow_each_inputs_rule():
    inputs = {
        "mean": {"missing": "mean"},
        "word": {"categories": ["x", "y"], "missing": "mean"},
        "set": {"levels": {"lo": 1, "hi": 5}, "missing": "hi"},
        "drop": {"missing": "drop"},
    }
    rows = {
        "mean": [1, 3, None, 99],
        "word": ["y", "x", "y", "x"],
        "set": ["lo"] * 4,
        "drop": [1, 2, 3, None],
        "y": [1, 2, 3, 4],
    }
    fit = network(inputs).train(rows)
    assert fit.dropped == 1
    blank = {"mean": [None] * 2, "word": ["NA"] * 2, "set": [""] * 2, "drop": [1, None]}
    traced = fit.network.trace(blank)
    assert [traced[name][0] for name in ("mean", "word[x]", "word[y]", "set")] == [2, 0, 1, 5]
    assert np.isnan(fit.network.predict(blank)["y"]).tolist() == [False, True]
    with pytest.raises(netspec.DataError, match=r'row 2, column "a": is empty'):
        network().train({"a": [1, None], "y": [1, 2]})


@pytest.mark.parametrize(
    ("output", "node", "targets", "said"),
    [
        ({}, {"activation": "sigmoid"}, [0, 24], r"row 2.*24 is out of reach.*\n.*linear"),
        ({}, {"activation": "sigmoid"}, ["no", "yes"], "positive = "),
        (
            {"positive": ["yse"]},
            {"activation": "sigmoid"},
            ["no", "yes"],
            r'never occurs.*\n.*did you mean "yes"',
        ),
        ({}, {"activation": "softmax", "members": ["no", "yes"]}, ["no", "maybe"], '"maybe" is not one of'),
        ({"class_weights": "balanced"}, {}, [0.5, 7], "not classes"),
    ],
)
def test_targets_that_do_not_fit_the_output_are_refused(output, node, targets, said):
    with pytest.raises(netspec.DataError, match=said):
        network(output=output, **node).train({"a": [1, 2], "y": targets})


def test_the_last_member_of_an_output_group_still_reads_its_own_column():
    net = network(members=["u", "v"]).overlay({'nodes."y[v]"': False})
    fit = net.train({"a": [1, 2], "u": [10, 20], "y": [0, 0]}, optimizer="least_squares")
    assert fit.network.predict({"a": 3}) == {"y[u]": pytest.approx([30])}


def test_a_file_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~old.csv").write_text("a,y\n1,2\n")
    network(data={"file": "~old.csv"}).save("out/net.toml")
    assert len(netspec.load("out/net.toml").split().train) == 1


def test_a_mask_zeroes_a_class_and_a_masked_answer_is_refused():
    soft = {"activation": "softmax", "members": ["p", "q", "r"], "mask": "on", "from": {"a": [0, 1, 2]}}
    net = network({"a": {}, "on": {"columns": ["p", "q", "r"]}}, **soft)
    row = {"a": np.log(3), "p": 1, "q": 1, "r": 0}
    assert {name: column[0] for name, column in net.predict(row).items()} == pytest.approx(
        {"y": "q", "y[p]": 0.25, "y[q]": 0.75, "y[r]": 0}
    )
    drawn = net.predict({name: [value] * 4000 for name, value in row.items()}, sample=1)["y"]
    assert ((drawn == "q").mean(), (drawn == "r").mean()) == pytest.approx((0.75, 0), abs=0.03)
    with pytest.raises(netspec.DataError, match='"r" is the answer, but the mask'):
        net.train({**row, "y": "r"})
    with pytest.raises(netspec.DataError, match="is offered"):
        net.predict({**row, "p": 0, "q": 0})


def test_a_row_with_no_finite_answer_names_the_node():
    with pytest.raises(netspec.DataError, match=r'row 2: node "y" \(log\) comes to nan'):
        network(activation="log", **{"from": {"a": 1}}).predict({"a": [1, -1]})


def test_the_split_is_stratified_exact_and_seeded(car):
    splits = car.overlay({"data.test": 0.25, "data.validation": 0.5}).split()
    assert [len(side) for side in splits] == [648, 648, 432]
    assert sorted(np.concatenate([side.rows for side in splits])) == list(range(1728))
    for side in splits:
        assert side.targets.sum() == pytest.approx(len(side) * 1210 / 1728, abs=1)
    other = car.overlay({"data.test": 0.25, "data.seed": 1}).split().test
    assert len(set(other.rows) & set(splits.test.rows)) == pytest.approx(108, abs=30)


def test_scales_are_fitted_on_training_rows_alone(tmp_path):
    (tmp_path / "train.csv").write_text("a,y\n1,1\n3,5\n")
    (tmp_path / "test.csv").write_text("y,a\n199,100\n")
    net = network(data={"file": tmp_path / "train.csv", "test_file": tmp_path / "test.csv"})
    assert net.train().network.statistics.tolist() == [[2], [1]]
    fit = net.overlay({"defaults.scale": "standard"}).train(decay=0)
    assert fit.network.encoding.inputs.center == [2]
    assert fit.metrics["test"]["y"]["rmse"] < 0.01
