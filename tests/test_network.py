import copy

import pandas as pd
import pytest

import netspec


def test_a_table_becomes_a_network_from_python(car_path):
    table = car_path.with_name("few.csv")
    pd.read_csv(car_path.with_suffix(".csv"))[::13].to_csv(table, index=False)
    made = netspec.new(table.with_suffix(".toml"), data=table, target="class", set={"train.decay": 0.1})
    scores = netspec.load(made.path).train(restarts=1).metrics["test"]["class"]
    assert scores["accuracy"] > scores["baseline"]["accuracy"]
    with pytest.raises(netspec.NetspecError, match="exists already"):
        netspec.new(made.path, example="car")


def test_a_row_of_the_data_is_a_case(car, car_path):
    row = pd.read_csv(car_path.with_suffix(".csv")).drop(columns="doors").iloc[700]
    assert car.answer(row).outputs["reject"] == pytest.approx(car.predict(row)["reject"][0])
    assert car.diagram(row).render("dot") == car.diagram(row.drop("class").to_dict()).render("dot")
    with pytest.raises(netspec.DataError, match='no input "colour"'):
        car.answer({**row, "colour": "red"})


def test_a_fit_points_to_its_network(car):
    fit = car.train(epochs=1)
    with pytest.raises(AttributeError, match=r"use fit\.network\.predict"):
        fit.predict({})
    assert not hasattr(fit, "nonsense")
    assert copy.copy(fit).stop == fit.stop


def test_a_nul_in_a_data_path_is_refused(car):
    with pytest.raises(netspec.DataError, match="cannot hold a NUL"):
        car.predict("a\0.csv")
    with pytest.raises(netspec.DataError, match="there is no file"):
        car.overlay({"data.test_file": "a\0.csv"}).evaluate()


def test_two_inputs_of_one_column_cannot_be_given_two_values():
    inputs = {"a": {"column": "x"}, "b": {"column": "x"}}
    nodes = {"y": {"from": {"a": 1, "b": 2}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})
    assert net.answer({"a": 2, "b": 2}).outputs == {"y": 6}
    with pytest.raises(netspec.DataError, match='"a" and "b" read the same column'):
        net.answer({"a": 1, "b": 2})
