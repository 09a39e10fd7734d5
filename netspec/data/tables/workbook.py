"""Spreadsheets: xlsx, xlsb, xls and ods."""

from dataclasses import replace
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from netspec.data.tables.layout import HEAD_ROWS, Layout, Row, find_layout, is_blank
from netspec.data.tables.request import Piece, Request
from netspec.errors import listed, quoted, suggest


def read_workbook(file: BinaryIO, request: Request) -> Piece:
    """The sheet asked for, or else the first of those whose header has the most expected names."""
    best: tuple[str, Layout, list[Row]] | None = None
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            for name in _sheets(book, request):
                rows = _rows(book, name)
                if all(is_blank(row.cells) for row in rows[:HEAD_ROWS]):
                    continue
                layout = find_layout(rows[:HEAD_ROWS], request)
                if best is None or layout.matches > best[1].matches:
                    best = name, layout, rows
                if layout.matches >= len(request.expect):
                    break
    except CalamineError as error:
        hint = "save just the table as xlsx or CSV, with no password; unpack the file if it is an archive"
        raise request.refusal(f"cannot be read as a workbook: {error}", hint) from error
    if best is None:
        subject = "every sheet" if request.sheet is None else f"sheet {quoted(request.sheet)}"
        raise request.refusal(f"{subject} is empty", f"a table starts in the first {HEAD_ROWS} rows")
    name, layout, rows = best
    layout.check_nothing_is_lost(rows, request)
    return replace(layout.piece(rows[layout.first :], request), sheet=name)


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


def _rows(book: CalamineWorkbook, name: str) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    top = sheet.start[0] if sheet.start else 0
    # By default a cell such as #DIV/0! would come back empty, and be filled in as if it were merely missing.
    grid: list[Any] = sheet.to_python(preserve_errors=True)
    return [
        Row(line, [cell.value if isinstance(cell, CellError) else cell for cell in cells])
        for line, cells in enumerate(grid, top + 1)
    ]
