"""Units, missing codes, a category for empty cells, and the words that mean no."""

import numpy as np
import pytest

import netspec
from netspec.data.tables import read_table
from netspec.errors import DataError, SpecError
from netspec.spec.overlay import member_labels


def adder(inputs, weights, output="{}"):
    return netspec.loads(
        f'inputs = {inputs}\nnodes.y = {{ from = {weights}, bias = 0, activation = "linear" }}\noutputs.y = {output}'
    )


@pytest.mark.parametrize(
    ("unit", "cells", "values"),
    [
        ("%", ["13.5%", "-2 %", "7", 8.0, ""], [13.5, -2, 7, 8, np.nan]),
        ("%", ["13,5 %", "1,250 %"], [13.5, 1.25]),
        ("US$", ["US$1,250.00", "-US$3.50", "US$ -4", "(US$5.00)"], [1250, -3.5, -4, -5]),
        ("$", ["$950", "$1,250"], [950, 1250]),
        ("€", ["1.250\xa0€", "12,50 €", "€3"], [1250, 12.5, 3]),
        ("months", [" 36 months", "1 Month", "1e2 months"], [36, 1, 100]),
        ("m2", ["40 m²", "55m2"], [40, 55]),
    ],
)
def test_a_number_is_read_with_its_unit_or_without(unit, cells, values):
    np.testing.assert_array_equal(read_table({"x": cells}).reading(unit=unit).numbers(["x"]), [values])


@pytest.mark.parametrize("cell", ["5 MW", "5 kW", "mW", "<5 mW", "5-6 mW", "5 mW 6"])
def test_another_unit_is_refused(cell):
    with pytest.raises(DataError, match=f'row 2, column "x": "{cell}" is not a number'):
        read_table({"x": ["1 mW", cell]}).reading(unit="mW").numbers(["x"])


def test_one_case_may_carry_its_unit(cli, tmp_path):
    net = adder('{ x = { unit = "%" } }', "{ x = 2 }")
    assert net.predict({"x": "13.5%"})["y"] == net.predict({"x": 13.5})["y"] == [27]
    net.save(tmp_path / "n.toml")
    assert cli("run", "n.toml", "x=13.5%", "--json").json["outputs"] == {"y": 27}


@pytest.mark.parametrize("code", ['"-200"', "-200", "-200.0"])
@pytest.mark.parametrize("cell", ["-200", -200, -200.0, "-200.00", "-200 ppm"])
def test_a_code_matches_by_value_in_its_own_input_only(code, cell):
    net = adder(
        f'{{ a = {{ missing_codes = [{code}], missing = 3, unit = "ppm" }}, b = {{}} }}', "{ a = 1, b = 1 }"
    )
    assert net.predict({"a": cell, "b": -200})["y"] == [-197]
    assert net.predict({"a": [cell, 1], "b": [-200, 1]})["y"].tolist() == [-197, 2]
    assert net.answer({"a": cell, "b": -200}).outputs == {"y": -197}


def test_a_code_matches_in_32_bits():
    table = read_table({"x": np.array([-999.9, 1], np.float32)})
    np.testing.assert_array_equal(table.reading(["-999.9"]).numbers(["x"]), [[np.nan, 1]])


def test_a_target_has_its_own_unit_and_codes():
    net = adder('["x"]', "{ x = 1 }", '{ unit = "kg", missing_codes = [-200] }')
    scores = net.evaluate({"x": [1, -200, 3], "y": ["1 kg", "-200", "3kg"]})["all"]["y"]
    assert (scores["rows"], scores["rmse"]) == (2, 0)


def test_empty_cells_can_be_a_category_of_their_own():
    net = adder(
        '{ c = { categories = ["a", "NA"], missing = "own", missing_codes = ["x"] } }', "{ c = [1, 2, 5] }"
    )
    assert set(net.graph.names) == {"c[a]", "c[NA]", "c[(empty)]", "y"}
    assert member_labels(net.source.document, "c") == ["a", "NA", "(empty)"]
    assert net.predict({"c": ["a", "NA", "", None, "?", "x"]})["y"].tolist() == [1, 2, 5, 5, 5, 5]
    assert net.predict({"c": ""})["y"] == [net.answer({}).outputs["y"]] == [5]


def test_own_stays_a_word_where_it_is_one():
    net = adder('{ c = { categories = ["own", "rent"], missing = "own" } }', "{ c = [1, 2] }")
    assert net.predict({"c": [""]})["y"] == [1]


def test_levels_have_no_place_for_an_empty_cell():
    with pytest.raises(SpecError, match="has levels"):
        adder('{ x = { missing = "own", levels = ["a", "b"] } }', "{ x = 1 }")


def test_an_empty_number_is_a_value_of_its_own():
    net = adder('{ x = { missing = "own" } }', "{ x = { value = 2, empty = 7 } }")
    assert net.predict({"x": ["", "3"]})["y"].tolist() == [7, 6]


def labels(words, output='{ positive = ["bad"] }'):
    return (
        adder('["x"]', "{ x = 1 }", output).dataset({"x": [0] * len(words), "y": words}).targets[0].tolist()
    )


@pytest.mark.parametrize("typo", ["bda", "bad.", "baad", "bd", "bsd", "'Bad'"])
def test_a_near_miss_of_a_positive_word_is_an_error(typo):
    with pytest.raises(DataError, match=r'row 12, column "y": .* is nearly "bad"'):
        labels(["good", "bad"] * 5 + ["pending", typo])


def test_a_word_that_is_like_the_positive_one_can_be_a_class():
    assert labels(["good", "vgood"], '{ positive = ["good"] }') == [1, 0]
    assert labels(["c1"] * 9 + ["c2"], '{ positive = ["c1"] }')[-1] == 0
    assert labels(["bad"] * 9 + ["sad"], '{ positive = ["bad"], negative = ["sad"] }')[-1] == 0


def test_a_word_in_neither_list_is_an_error():
    output = '{ positive = ["bad"], negative = ["good", "NA"] }'
    np.testing.assert_array_equal(labels(["BAD", "Good", "NA", ""], output), [1, 0, 0, np.nan])
    with pytest.raises(DataError, match=r'row 2, column "y": "pending" is neither yes'):
        labels(["bad", "pending"], output)
