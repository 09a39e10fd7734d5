"""What is written reads back the same, and is safe to open in a spreadsheet."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from netspec.data.tables import read_table, write_table
from netspec.errors import DataError


def written(*chunks):
    stream = io.BytesIO()
    write_table(chunks, stream)
    return list(csv.reader(io.StringIO(stream.getvalue().decode(), newline="")))


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet"])
def test_pieces_round_trip(tmp_path, name):
    values = np.random.default_rng(0).integers(0, 0x7FF0 << 48, 300).view(np.float64)
    values[150] = np.nan
    words = np.array([None] * 100 + ['a,"b"', "c\td\ne"] * 100, object)
    write_table(
        ({"x": values[at : at + 100], "w": words[at : at + 100]} for at in (0, 100, 200)), tmp_path / name
    )
    table = read_table(tmp_path / name)
    assert_array_equal(table.numbers(["x"])[0], values)
    assert table.codes("w", ['a,"b"', "c\td\ne"]).tolist() == [-1] * 100 + [0, 1] * 100
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("cells", [np.full(2, np.nan), [None, None], ["", float("nan")]])
def test_a_lone_blank_column_still_has_its_rows(cells):
    assert written({"y": cells}) == [["y"], [""], [""]]


def test_formulas_are_neutralised_and_numbers_are_not():
    risky, plain = ["=1+1", "+x", "-x", "@x", " =1", "\t1x", "-1+1"], ["-1", "+2.5e-3", "a=b"]
    rows = written({"=h": risky + plain, "n": np.full(10, -1.5)})
    assert [row[0] for row in rows] == ["'=h", *("'" + cell for cell in risky), *plain]
    assert rows[1][1] == "-1.5"


def test_a_failure_midway_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError, match="a piece has the columns"):
        write_table([{"a": [1]}, {"b": [2]}], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_csv_is_never_passed_off_as_a_workbook(tmp_path):
    with pytest.raises(DataError, match=r"cannot be written as \.xlsx"):
        write_table([{"a": [1]}], tmp_path / "out.xlsx")
