"""Spreadsheets."""

import datetime

import openpyxl
import pytest

from netspec.data.tables import read_table, reading
from netspec.errors import DataError


@pytest.fixture
def path(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    day = datetime.date(2024, 1, 2)
    rows = [[], ["Sizes"], ["x", "doors", "ok", "ratio", "day"], [1.234, 2, True, 1, day], []]
    for row in [*rows, ["2,5", "5more", False, "#DIV/0!", day]]:
        sheet.append([None, *row])
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("options", [{"expect": ["x", "y"]}, {"sheet": "data"}, {"sheet": 2}])
def test_the_sheet_and_its_header_are_found(path, options):
    table = read_table(path, **options)
    assert table.numbers(["x", "ok"]).tolist() == [[1.234, 2.5], [1, 0]]
    assert table.codes("doors", ["2", "5more"]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("ratio", ':6: sheet "Data", column "ratio": "#DIV/0!"'),
        ("day", ':4: .* "2024-01-02" is not a number'),
    ],
)
def test_errors_and_dates_are_refused_at_their_row(path, name, said):
    with pytest.raises(DataError, match=said):
        read_table(path, sheet="Data").numbers([name])


@pytest.mark.parametrize(("sheet", "said"), [("Dta", 'did you mean "Data"'), (0, "counted from 1")])
def test_an_unknown_sheet_is_refused(path, sheet, said):
    with pytest.raises(DataError, match=said):
        read_table(path, sheet=sheet)


def test_the_limit_is_on_the_unpacked_size(path, monkeypatch):
    monkeypatch.setattr(reading, "LARGEST_WORKBOOK", path.stat().st_size)
    with pytest.raises(DataError, match="the limit is"):
        read_table(path)
