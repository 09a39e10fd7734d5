"""Spreadsheets."""

import datetime
import zipfile

import openpyxl
import pytest
import xlsxwriter

import netspec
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


def test_merged_cells_all_hold_the_value(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in [["Title"], ["lot", "x", "y"], [7, 1, 2], [None, 3], [None, 5, 6], [None, 7, 8], [9, 1, 1]]:
        sheet.append(row)
    for cells in ("A1:C1", "A3:A6", "B4:C4"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").numbers(["lot", "y"]).tolist() == [
        [7, 7, 7, 7, 9],
        [2, 3, 6, 8, 1],
    ]


def test_merged_cells_and_formulas_of_ods(tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(value, more=""):
        kind = (
            f'"string" office:string-value="{value}"'
            if isinstance(value, str)
            else f'"float" office:value="{value}"'
        )
        return f"<table:table-cell office:value-type={kind} {more}></table:table-cell>"

    rows = [
        row(cell("lot"), cell("x"), cell("y")),
        row(cell(7, 'table:number-rows-spanned="2"'), cell(1), cell(1)),
        row("<table:covered-table-cell/>", cell(2), '<table:table-cell table:formula="of:=1+1"/>'),
    ]
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="S">{"".join(rows)}</table:table>'
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{table}</office:document-content>"
        )
    assert read_table(tmp_path / "t.ods").numbers(["lot"]).tolist() == [[7, 7]]
    with pytest.raises(DataError, match="never calculated"):
        read_table(tmp_path / "t.ods").numbers(["y"])


def test_a_formula_that_was_never_calculated_is_refused_where_it_is_used(tmp_path):
    rows = [["x", "y"], [1, "=A2*2"], [0, "=A3*2"]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "empty.xlsx")
    for name, results in (("zero.xlsx", [0, 0]), ("stored.xlsx", [2, 0])):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
            for at, result in enumerate(results, 1):
                sheet.write_formula(at, 1, rows[at][1], None, result)
    assert read_table(tmp_path / "stored.xlsx").numbers(["y"]).tolist() == [[2, 0]]
    for name in ("empty.xlsx", "zero.xlsx"):
        table = read_table(tmp_path / name)
        assert table.numbers(["x"]).tolist() == [[1, 0]]
        for read in (lambda t: t.numbers(["y"]), lambda t: t.words("y"), lambda t: t.codes("y", ["0"])):
            with pytest.raises(
                DataError, match=r':2: .*"=A2\*2" is a formula that was never calculated\n.*open'
            ):
                read(table)


@pytest.mark.parametrize(
    "notes",
    [
        [["x", "the dose"], ["y", "the response"], ["", "see the next sheet"], ["Source", "our lab"]],
        [["x", "y"], ["the dose", "the response"]],
        [["x", "y"], [3, 4.75]],
    ],
)
def test_new_finds_the_data_behind_a_sheet_of_notes(tmp_path, notes):
    book = openpyxl.Workbook()
    data = book.create_sheet("Data")
    for sheet, rows in ((book.active, notes), (data, [["x", "y"], *([n % 7, n / 2] for n in range(20))])):
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    made = netspec.new(tmp_path / "t.toml", data=tmp_path / "t.xlsx", target="y")
    assert sum(map(len, netspec.load(made.path).split())) == 20
    assert 'Read sheet "Data"' in made.notes[0]
