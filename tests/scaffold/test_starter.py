"""The first spec for a table."""

import csv
import random
from pathlib import Path

import pytest
import tomli

import netspec
from netspec.errors import DataError
from netspec.scaffold.infer import starter_spec

SPECS = Path(__file__).parents[2] / "specs"
NUMBERS = [round(row * 0.37 % 5, 2) for row in range(40)]


@pytest.fixture
def start(tmp_path):
    """The parsed spec and its notes, for columns that are repeated to fill 40 rows."""

    def run(columns, target="y"):
        with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
            rows = ([cells[row % len(cells)] for cells in columns.values()] for row in range(40))
            csv.writer(file).writerows([columns, *rows])
        starter = starter_spec(tmp_path / "rows.csv", target, folder=tmp_path / "specs")
        return tomli.loads(starter.text), starter

    return run


def test_the_car_table_gets_levels_and_a_softmax():
    spec = tomli.loads(starter_spec(SPECS / "car/car.csv", "CLASS", folder=SPECS).text)
    assert spec["inputs"]["buying"] == {"levels": ["low", "med", "high", "vhigh"]}
    assert spec["inputs"]["doors"] == {"levels": ["2", "3", "4", "5more"]}
    assert sorted(spec["nodes"]["class"].pop("members")) == ["acc", "good", "unacc", "vgood"]
    assert spec["nodes"]["class"] == {"from": ["inputs"], "activation": "softmax"}
    assert spec["data"]["file"] == "car/car.csv"


@pytest.mark.parametrize(
    ("cells", "entry"),
    [
        (NUMBERS, {}),
        (["TRUE", "FALSE", "NA"], {"missing": "own"}),
        (["red", "Blue", "red ", "RED", ""], {"categories": ["Blue", "red"], "missing": "own"}),
        (["High", "Very low", "Medium"], {"levels": ["Very low", "Medium", "High"]}),
        (["20+", "<10", "10-19"], {"levels": ["<10", "10-19", "20+"]}),
        (["M", "F"], {"categories": ["F", "M"]}),
    ],
)
def test_each_kind_of_input(start, cells, entry):
    spec, _ = start({"x": cells, "y": NUMBERS})
    assert spec["inputs"] == {"x": entry}
    assert spec["data"]["file"] == "../rows.csv"


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("PassengerId", [7, 3, 9], "identifier"),
        ("Patient no.", range(1000, 1120, 3), "identifier"),
        ("n", range(1, 41), "numbers the rows"),
        ("code", [f"k{row}" for row in range(40)], "identifier"),
        ("remark", [f"seen on day {row}" for row in range(30)], "free text"),
        ("day", ["2024-01-02", "3/14/2024", "5 May 2024"], "dates"),
        ("price", [f"{row} {'kg' if row % 2 else 'lb'}" for row in range(20)], "different units"),
        ("same", [3], "single value"),
        ("word", ["a", "A"], "single value"),
        ("nothing", ["", "NA"], "empty"),
    ],
)
def test_a_useless_column_is_left_out_and_said_so(start, name, cells, reason):
    spec, starter = start({name: cells, "x": NUMBERS, "y": NUMBERS})
    assert list(spec["inputs"]) == ["x"]
    (note,) = starter.notes
    assert name in note and reason in note and f"# {note}" in starter.text


def test_a_measure_that_is_called_a_number_is_kept(start):
    assert (
        "Reynolds number"
        in start({"Reynolds number": range(500, 20_500, 500), "x": NUMBERS, "y": NUMBERS})[0]["inputs"]
    )


def test_a_count_is_kept_when_there_is_nothing_else(start):
    assert start({"x": range(40), "y": NUMBERS})[0]["inputs"] == {"x": {}}


@pytest.mark.parametrize(
    ("cells", "activation", "output"),
    [
        (NUMBERS, "linear", {}),
        ([0, 1, ""], "sigmoid", {}),
        (["yes", "yes", "no"], "sigmoid", {"positive": ["yes"]}),
        (["benign", "benign", "malignant"], "sigmoid", {"positive": ["malignant"]}),
        (["a", "b", "c"], "softmax", {}),
    ],
)
def test_each_kind_of_target(start, cells, activation, output):
    spec, _ = start({"x": NUMBERS, "y": cells})
    assert (spec["nodes"]["y"]["activation"], spec["outputs"]) == (activation, {"y": output})


def test_null_among_numbers_is_an_empty_cell(start):
    spec, starter = start({"x": [1, 2, "NULL"], "y": NUMBERS})
    assert spec["inputs"] == {"x": {"missing_codes": ["NULL"], "missing": "own"}}
    assert "NULL" in starter.notes[0]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"x": [*NUMBERS[:39], "1.o"], "y": NUMBERS}, r':41: column "x": "1\.o" is not a number'),
        ({"x": NUMBERS, "y": [1]}, "cannot be the target"),
        ({"id": NUMBERS, "y": NUMBERS}, "no column to predict"),
        ({"x": NUMBERS, "yy": NUMBERS}, 'did you mean "yy"'),
        ({"1.5": NUMBERS, "2": NUMBERS}, "--columns a,b,c"),
        ({"low": ["low", "high"], "acc": ["acc", "good"]}, "--columns a,b,c"),
    ],
)
def test_what_cannot_be_guessed_is_refused(start, columns, said):
    with pytest.raises(DataError, match=said):
        start(columns)


def test_given_columns_go_into_the_spec(tmp_path):
    (path := tmp_path / "rows.data").write_text("1.5  2\n2.5  7\n")
    spec = tomli.loads(starter_spec(path, "y", folder=tmp_path, columns=["x", "y"]).text)
    assert spec["data"]["columns"] == ["x", "y"]


def test_reserved_names_are_avoided(start):
    names = ["inputs", "inputs_", "mass [kg]", "mass (kg)", "odd]"]
    spec, _ = start(dict.fromkeys([*names, "hidden"], NUMBERS), "hidden")
    assert {name: entry.get("column") for name, entry in spec["inputs"].items()} == {
        "inputs__": "inputs",
        "inputs_": None,
        "mass (kg)_": "mass [kg]",
        "mass (kg)": None,
        "odd]_": "odd]",
    }
    assert spec["outputs"] == {"hidden_": {"column": "hidden"}}


@pytest.mark.parametrize("seed", range(20))
def test_any_text_stays_text(start, seed):
    draw = random.Random(seed)
    pieces = ['"', "'", "\\", "\n[train]\n", "#", "=", ".", "\x7f", "\x1b", "é", "😀", "{", "\u2028", "\t"]
    x, y, constant, *words = (f"{letter}{''.join(draw.choices(pieces, k=4))}z" for letter in "abcde")
    spec, _ = start({x: words, y: words, constant: [1]}, y)
    [(source, read)], [(target, scored)] = spec["inputs"].items(), spec["outputs"].items()
    assert {"column": source, **read} == {"column": x, "categories": words}
    assert {"column": target, **scored} == {"column": y, "positive": words[:1]}
    assert set(spec["nodes"]) == {target}


@pytest.mark.parametrize("codes", [["10", "2", "-1"], ["1.0", "2.0", "3.0", ""], ["2", "4"]])
def test_classes_coded_as_numbers_are_pointed_out_and_can_be_learned_as_classes(start, tmp_path, codes):
    assert "--classes" in start({"x": [0.5 + at for at in range(len(codes))], "y": codes})[1].notes[0]
    made = netspec.new(tmp_path / "a.toml", data=tmp_path / "rows.csv", target="y", classes=True)
    assert not any("--classes" in note for note in made.notes)
    assert netspec.load(made.path).train(restarts=1).metrics["test"]["y"]["accuracy"] == 1


def test_a_measured_target_is_not_taken_for_classes(start, tmp_path):
    assert start({"x": [1, 5, 2], "y": NUMBERS})[1].notes == ()
    with pytest.raises(DataError, match="too many for classes"):
        starter_spec(tmp_path / "rows.csv", "y", folder=tmp_path, classes=True)


def test_a_wrapped_header_gives_a_name_on_one_line(start):
    spec, _ = start({"Floor\nno.": [3, 5, 8], "y": NUMBERS})
    assert spec["inputs"] == {"Floor no.": {"column": "Floor\nno."}}
