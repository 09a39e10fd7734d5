"""Spreadsheets: xlsx, xlsb, xls and ods."""

from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple, cast
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from netspec.data.tables.cells import Uncalculated
from netspec.data.tables.layout import HEAD_ROWS, Row, TableLayout, find_layout, is_blank
from netspec.data.tables.notation import readings
from netspec.data.tables.request import Piece, Request
from netspec.data.tables.sheet_xml import Cell, markup_of
from netspec.data.tables.spelling import fold, spelled
from netspec.data.tables.units import split_unit
from netspec.errors import listed, quoted, suggest


class _Sheet(NamedTuple):
    name: str
    layout: TableLayout
    rows: list[Row]
    merged: list[tuple[Cell, Cell]]


def read_workbook(file: BinaryIO, request: Request) -> Piece:
    """The sheet asked for, or else the first of those whose header has the most expected names."""
    best: _Sheet | None = None
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            names = _sheets(book, request)
            for name in names:
                sheet = _read_sheet(book, file, name, request)
                if sheet and (best is None or _is_better(sheet, best, request)):
                    best = sheet
                if best and best.layout.matches >= len(request.expect) != 1:
                    break
    except (CalamineError, ParseError, KeyError) as error:
        hint = "save just the table as xlsx or CSV, with no password"
        raise request.refusal(f"cannot be read as a workbook: {error}", hint) from error
    if best is None:
        subject = "every sheet" if request.sheet is None else f"sheet {quoted(request.sheet)}"
        raise request.refusal(f"{subject} is empty", f"a table starts in the first {HEAD_ROWS} rows")
    name, layout, rows, merged = best
    layout.check_nothing_is_lost(rows, request)
    _spread(rows, [cells for cells in merged if cells[0][0] >= layout.first], across=True)
    piece = layout.piece(rows[layout.first :], request)
    return replace(piece, sheet=name, other_sheets=[other for other in names if other != name])


def _is_better(sheet: _Sheet, best: _Sheet, request: Request) -> bool:
    """One expected name is also on a sheet that describes the columns, so then the rows decide."""
    if sheet.layout.matches != best.layout.matches or len(request.expect) != 1:
        return sheet.layout.matches > best.layout.matches
    return _cases(sheet, request.expect[0]) > 5 * _cases(best, request.expect[0])


def _cases(sheet: _Sheet, name: str) -> int:
    """How many cells a column has, if they look like data: numbers, or words that come again."""
    names = list(map(fold, sheet.layout.names))
    at = names.index(fold(name)) if fold(name) in names else 0
    texts = [text for row in sheet.rows[sheet.layout.first :] if (text := spelled(row.cells[at]))]
    head = texts[:HEAD_ROWS]
    is_data = len(set(head)) < len(head) or any(readings(split_unit(text)[0]) for text in head)
    return len(texts) if is_data else 0


def _sheets(book: CalamineWorkbook, request: Request) -> list[str]:
    names, wanted = book.sheet_names, request.sheet
    if wanted is None:
        return [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    alike = [name for name in names if name.casefold() == str(wanted).casefold()]
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return [names[wanted - 1]]
    if alike:
        return alike[:1]
    hint = (
        f"the sheets, counted from 1, are {listed(names)}"
        if isinstance(wanted, int)
        else suggest(wanted, names)
    )
    raise request.refusal(f"there is no sheet {quoted(wanted)}", hint)


def _read_sheet(book: CalamineWorkbook, file: BinaryIO, name: str, request: Request) -> _Sheet | None:
    uncalculated, merged = markup_of(file, name)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    top, left = sheet.start or (0, 0)
    # By default a cell such as #DIV/0! would come back empty, and be filled in as if it were merely missing.
    grid: list[list[Any]] = [
        [cell.value if isinstance(cell, CellError) else cell for cell in cells]
        for cells in sheet.to_python(preserve_errors=True)
    ]
    for (row, column), formula in uncalculated.items():
        if grid and row >= top and 0 <= column - left < len(grid[0]):
            grid += [[""] * len(grid[0]) for _ in range(len(grid), row - top + 1)]
            grid[row - top][column - left] = Uncalculated(formula)
    rows = [Row(line, cells) for line, cells in enumerate(grid, top + 1)]
    if all(is_blank(row.cells) for row in rows[:HEAD_ROWS]):
        return None
    merged = [
        ((a - top, b - left), (c - top, d - left)) for (a, b), (c, d) in merged if a >= top and b >= left
    ]
    # A title that was spread across the table would look like its header.
    _spread(rows, merged, across=False)
    return _Sheet(name, find_layout(rows[:HEAD_ROWS], request), rows, merged)


def _spread(rows: list[Row], merged: list[tuple[Cell, Cell]], *, across: bool) -> None:
    """Give merged cells the value of their first. A row with nothing of its own stays blank."""
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top].cells):
            for row in rows[top : bottom + 1]:
                if not is_blank(row.cells):
                    for column in range(left, min(right + 1, len(row.cells)) if across else left + 1):
                        cast(list[Any], row.cells)[column] = rows[top].cells[left]
