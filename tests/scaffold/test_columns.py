"""What `new`, `check` and the estimators make of tables as people keep them."""

import csv
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tomli

import netspec
from netspec.data.tables import read_table
from netspec.data.tables.missing_codes import likely_codes
from netspec.errors import DataError

ROWS = 60
X = [round(row * 0.37 % 5 + 0.5, 2) for row in range(ROWS)]
DAYS = [date(2024, 1, 1) + timedelta(row) for row in range(ROWS)]


def save(columns, above=(), below=()):
    rows = ([cells[row % len(cells)] for cells in columns.values()] for row in range(ROWS))
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *above, *rows, *below])


@pytest.fixture
def new(cli):
    """The spec and the notes, for these columns beside x and y."""

    def run(columns, *changes, **rows):
        save({**columns, "x": X, "y": columns.get("y", X[::-1])}, **rows)
        made = netspec.new("t.toml", data="t.csv", target="y", set=["train.decay=0.1", *changes], force=True)
        netspec.load("t.toml").split()
        return tomli.loads(made.path.read_text()), " ".join(made.notes)

    return run


def with_cell(cells, bad, every=ROWS):
    return [bad if row % every == 5 % every else cells[row % len(cells)] for row in range(ROWS)]


@pytest.mark.parametrize("column", ["c", "y"])
@pytest.mark.parametrize(
    ("cells", "bad", "every"),
    [
        ([1, 2, 3], "#DIV/0!", 60),
        ([0, 1], "#REF!", 3),
        (["a", "b"], "#VALUE!", 60),
        ([1, 2, 3], "x", 60),
        (X, "<0.5", 8),
        (X, "<0.5", 2),
        ([0.5, 1, 1.5], "<0.5", 4),
        (X, "pending", 4),
        (X, "(2.5)", 2),
        ([f"{x} kg" for x in X], "3 lb", 60),
    ],
)
def test_a_bad_cell_is_named_and_does_not_change_the_type(new, column, cells, bad, every):
    with pytest.raises(DataError, match=re.escape(f't.csv:{5 % every + 2}: column "{column}": "{bad}" is ')):
        new({column: with_cell(cells, bad, every)})


@pytest.mark.parametrize(
    ("cells", "entry"),
    [
        (["13.5%", "7%", "100%"], {"unit": "%"}),
        ([f"US${1000 + 25 * n:,}.00" for n in range(20)], {"unit": "US$"}),
        (["36 months", "60 months", "1 month"], {"unit": "months"}),
        (["1.200,50 €", "3,00 €", "NULL"], {"unit": "€", "missing_codes": ["NULL"], "missing": "own"}),
        (["Q1", "Q2"], {"categories": ["Q1", "Q2"]}),
        (["1st", "2nd", "3rd"], {"categories": ["1st", "2nd", "3rd"]}),
        (["02134", "10001"], {"categories": ["02134", "10001"]}),
        (["1", "2", "other"], {"categories": ["1", "2", "other"]}),
        (["Severe", "Normal", "Mild", "Moderate"], {"levels": ["Normal", "Mild", "Moderate", "Severe"]}),
        (["high", "normal", "low"], {"levels": ["low", "normal", "high"]}),
        (["moderate", "normal", "low"], {"categories": ["low", "moderate", "normal"]}),
        (["10+ years", "< 1 year", "2 years"], {"levels": ["< 1 year", "2 years", "10+ years"]}),
        (["EU", "NA", "AS"], {"categories": ["AS", "EU", "NA"]}),
        (["deep", "NA", "", "flat"], {"categories": ["deep", "flat", "NA"], "missing": "own"}),
        (["low", "?", "high"], {"categories": ["low", "high"], "missing": "own"}),
        (["own", "rent", ""], {"categories": ["own", "rent", "(empty)"], "missing": "(empty)"}),
    ],
)
def test_a_column_is_what_a_person_says_it_is(new, cells, entry):
    assert new({"c": cells})[0]["inputs"]["c"] == entry


def test_na_is_an_empty_cell_in_a_file_that_uses_it_among_numbers(new):
    spec, _ = new({"c": ["deep", "flat", "NA"], "n": [1, 5, "NA", 2]})
    assert spec["inputs"]["c"] == {"categories": ["deep", "flat"], "missing": "own"}


def test_a_word_for_empty_in_one_column_is_a_word_in_another(new):
    spec, _ = new({"n": [1, 5, "none"], "c": ["none", "mild", "severe"]})
    assert spec["inputs"]["c"] == {"levels": ["none", "mild", "severe"]}


def test_a_declared_category_is_one(cli):
    pl.DataFrame({"c": pl.Series(["1", "2", "3"] * 20, dtype=pl.Categorical), "y": X}).write_parquet(
        "t.parquet"
    )
    made = netspec.new(data="t.parquet", target="y", set=["train.decay=1"])
    assert netspec.load(made.path).encoding.fields[0].words == ("1", "2", "3")


@pytest.mark.parametrize(
    ("columns", "row"),
    [
        ({"c": [1, 2, 3]}, ["How tasty?", "How much?", "Again?"]),
        ({"c": [1, 2, 3]}, ["kg", "m/s", ""]),
        ({"c": ["a", "b"], "y": ["no", "yes"]}, ["Which?", "Again?", ""]),
    ],
)
def test_a_second_header_is_refused(new, columns, row):
    with pytest.raises(DataError, match=r"t\.csv:2: .* second header"):
        new(columns, above=[row])


@pytest.mark.parametrize(
    "row",
    [
        ["Total", sum(X), sum(X)],
        ["Grand total:", "", round(sum(X), 1)],
        ["Gesamt", sum(X), ""],
        ["Average", round(np.mean(X), 2), round(np.mean(X), 2)],
        ["", sum(X), sum(X)],
    ],
)
def test_a_summary_row_is_refused_with_any_spec(cli, row):
    save({"shop": ["a", "b"], "x": X, "y": X[::-1]}, below=[[], row])
    with pytest.raises(DataError, match=r"t\.csv:63: .*\n.*delete the row"):
        read_table("t.csv")


def test_subtotals_are_refused_and_a_category_called_total_is_not():
    with pytest.raises(DataError, match='row 4: the row "North Total"'):
        read_table({"r": [*"abc", "North Total", *"defghi"], "x": ["$1", "$2", "$4", "$7", *["$3"] * 6]})
    assert len(read_table({"knee": ["partial", "total"] * 30, "x": X})) == ROWS
    assert len(read_table({"firm": [*map(str, X[1:]), "Total"], "x": X})) == ROWS


def test_new_refuses_a_total_that_does_not_add_up(new):
    with pytest.raises(DataError, match="looks like a total"):
        new({"shop": ["a", "b"]}, below=[["TOTAL", 999, 999]])


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (X, [-200] * 9),
        (X, [-999]),
        (X, [9999]),
        (X, [-999.9] * 2),
        ([1, 2, 3, 4, 5] * 9, [98, 99]),
        (range(600, 2000, 20), [-200] * 5),
        (range(18, 90), [-1] * 4),
        (X, []),
        ([-1, 0, 1, 2] * 9, []),
        (range(100), []),
        ([2**n for n in range(20)], []),
        ([0] * 30 + [*range(50, 90)], []),
    ],
)
def test_codes_for_no_value_stand_apart(rest, codes):
    found = likely_codes("c", np.array([*rest, *codes, np.nan], float))
    assert (found.values if found else []) == sorted(set(codes))


@pytest.mark.parametrize(("column", "table"), [("c", "inputs"), ("y", "outputs")])
def test_new_and_check_point_out_a_code_and_the_remedy_works(cli, new, column, table):
    columns = {column: with_cell(X, -200, 7)}
    remedy = f"{table}.{column}.missing_codes=[-200]"
    assert remedy in new(columns)[1]
    assert "missing_codes = [-200]" in cli("check", "t.toml").err
    for change in (remedy, 'data.missing=["-200"]'):
        assert "-200" not in new(columns, change)[1]
        assert cli("check", "t.toml").err == ""
        data = netspec.load("t.toml").split().train
        assert min(np.nanmin(data.inputs), np.nanmin(data.targets)) >= 0.5
        assert cli("train", "t.toml", "--force", "--set", "train.epochs=5").status == 0


@pytest.mark.parametrize(
    ("key", "cells"),
    [("split", ["train", "train", "test"]), ("row_weight", [1, 2]), ("group", range(5, 25)), ("time", X)],
)
def test_a_column_with_a_role_is_no_input(new, key, cells):
    assert list(new({"c": cells}, f"data.{key}=c")[0]["inputs"]) == ["x"]


def test_what_is_set_overrides_a_guess(new):
    cells = with_cell([1, 2], "x")
    assert new({"c": cells}, 'inputs.c.categories=[1, 2, "x"]')[0]["inputs"]["c"] == {
        "categories": [1, 2, "x"]
    }
    assert list(new({"c": cells}, "inputs.c=false")[0]["inputs"]) == ["x"]


PATIENTS = [f"P{row // 4}" for row in range(ROWS)]


@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        ({"patient_id": PATIENTS}, {"group": "patient_id"}),
        ({"visit_id": range(20), "Subject": range(100, 115)}, {"group": "Subject"}),
        ({"patient_id": range(5)}, {}),
        ({"patient_id": range(ROWS)}, {}),
        ({"day": DAYS}, {"time": "day"}),
        ({"day": [f"{day:%d/%m/%Y}" for day in DAYS[::-1]]}, {"time": "day"}),
        ({"date": [f"{day:%Y%m%d}" for day in DAYS]}, {"time": "date"}),
        ({"day": DAYS[:30]}, {"time": "day"}),
        ({"day": [DAYS[row * 37 % ROWS] for row in range(ROWS)]}, {}),
        ({"day": DAYS[:1] * 50 + DAYS[:10]}, {}),
        ({"birth date": DAYS}, {}),
        ({"year": range(1960, 2020)}, {"time": "year"}),
        ({"Day": range(1, 61)}, {"time": "Day"}),
        ({"time": [row / 4 for row in range(ROWS)]}, {"time": "time"}),
        ({"month": range(ROWS)}, {"time": "month"}),
        ({"period": range(200, 80, -2)}, {"time": "period"}),
        ({"patient_id": PATIENTS, "day": DAYS}, {"group": "patient_id", "time": "day"}),
        ({"patient_id": PATIENTS, "day": DAYS[:4]}, {"group": "patient_id"}),
    ],
)
def test_subjects_and_time_are_written_and_said(new, columns, roles):
    spec, notes = new(columns)
    assert {key: spec["data"][key] for key in ("group", "time") if key in spec["data"]} == roles
    assert list(spec["inputs"]) == ["x"]
    for key, column in roles.items():
        assert f'"{column}" is `{key}`' in notes
        assert f'{key} = "{column}"  # ' in Path("t.toml").read_text()


def visits(column, labels):
    """The spec for four rows of each label."""
    cells = [label for label in labels for _ in range(4)]
    x = np.random.default_rng(0).normal(size=len(cells))
    pl.DataFrame({column: cells, "x": x, "y": 2 * x}).write_csv("t.csv")
    made = netspec.new("t.toml", data="t.csv", target="y", set=["train.decay=0.1"])
    netspec.load("t.toml").split()
    return tomli.loads(made.path.read_text())


@pytest.mark.parametrize(
    ("column", "label"),
    [
        ("USUBJID", "01-{}"),
        ("MRN", "4071{:02}"),
        ("MRN", "M{:05}"),
        ("eid", "10{}7"),
        ("speaker", "s{}"),
        ("name", "phon_{}"),
        ("code", "01-{}"),
    ],
)
def test_subjects_are_known_by_their_name_or_their_serial_labels(cli, column, label):
    spec = visits(column, map(label.format, range(60)))
    assert (spec["data"].get("group"), list(spec["inputs"])) == (column, ["x"])


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("country", [f"{first}{second}land" for first in "ABCDEF" for second in "aeiouy"]),
        ("department", [f"D{number}" for number in range(12)]),
        ("department", [f"D{number}" for number in range(25)] * 8),
        ("age", [f"{low}-{low + 3}" for low in range(0, 96, 4)]),
        ("week", [f"W{number}" for number in range(1, 53)]),
        ("month", range(1, 13)),
        ("year", range(1990, 2020)),
    ],
)
def test_ordinary_categories_and_periods_that_repeat_stay_inputs(cli, column, labels):
    spec = visits(column, labels)
    assert not {"group", "time"} & set(spec["data"])
    assert list(spec["inputs"]) == [column, "x"]


@pytest.mark.parametrize(("column", "cells"), [("date", DAYS), ("year", range(1960, 2020))])
def test_an_empty_cell_among_sorted_times_is_named(new, column, cells):
    spec, notes = new({column: with_cell(cells, "")})
    assert "time" not in spec["data"]
    assert f't.csv:7: column "{column}": the cell is empty' in notes


def test_a_role_can_be_turned_off(new):
    spec, notes = new(
        {"patient_id": PATIENTS, "day": DAYS}, "data.seed=1", "data.group=false", "data.time=false"
    )
    assert set(spec["data"]) == {"file", "test", "seed"}
    assert " is `" not in notes


SPEC = 'inputs = ["x"]\nnodes.y.from = ["x"]\noutputs.y.positive = ["bad"]\n[data]\nfile = "t.csv"\n'


def test_check_says_what_counts_as_no_and_what_has_no_label(cli):
    save({"x": X, "y": ["good", "bad", "pending", "N"]})
    Path("s.toml").write_text(SPEC + 'missing = ["n"]')
    said = cli("check", "s.toml").out
    assert 'yes is "bad"; no is "good" and "pending"' in said
    assert 'No label for "y" in 15 rows' in said


@pytest.mark.parametrize("label", ["bad.", "fine"])
def test_check_refuses_a_test_label_that_training_never_sees(cli, label):
    save({"x": X, "y": ["good", "bad"]})
    Path("test.csv").write_text(f"x,y\n1,good\n2,{label}\n")
    Path("s.toml").write_text(SPEC + 'test_file = "test.csv"')
    ran = cli("check", "s.toml")
    assert (ran.status, f'test.csv:3: column "y": "{label}"' in ran.err) == (2, True)


def test_an_estimator_keeps_na_empty_cells_and_declared_categories_apart():
    frame = pd.DataFrame({"region": ["NA", "EU", "EU", None] * 10, "code": pd.Categorical([3, 1] * 20)})
    model = netspec.NetspecRegressor(restarts=1, decay=0.001).fit(frame, [10, 0, 0, 5] * 10)
    assert model.predict(frame[:4]) == pytest.approx([10, 0, 0, 5], abs=0.1)
    assert model.network_.encoding.fields[1].words == ("1", "3", "(empty)")


def test_an_estimator_names_a_bad_cell_among_numbers():
    with pytest.raises(DataError, match='row 6, column "x": "#DIV/0!"'):
        netspec.NetspecRegressor().fit(pd.DataFrame({"x": with_cell(X, "#DIV/0!")}), X)
