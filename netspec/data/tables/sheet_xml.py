"""What calamine does not tell of a sheet: formulas with no stored result, and the merged cells of ods."""

import posixpath
import re
import zipfile
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

Cell = tuple[int, int]
"""Row and column, from 0."""

_NO_RESULT = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^>]*/>)\s*(?!\s|<(?:\w+:)?v>[^<])")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


class Markup(NamedTuple):
    uncalculated: dict[Cell, str]
    merged: list[tuple[Cell, Cell]]
    """The first and the last cell of each range."""


def markup_of(file: BinaryIO, sheet: str) -> Markup:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return Markup(_xlsx_formulas(archive, sheet), [])
            if "content.xml" in archive.namelist():
                return _ods_markup(archive.read("content.xml"), sheet)
    return Markup({}, [])


def _xlsx_formulas(archive: zipfile.ZipFile, sheet: str) -> dict[Cell, str]:
    """Programs that write formulas store no result; or 0 for each, and ask for a calculation on opening."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): link.get("Target", "") for link in links}
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    content = archive.read(posixpath.normpath(posixpath.join("/xl", paths[link])).lstrip("/"))
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    if not (_FORMULA if is_stale else _NO_RESULT).search(content):
        return {}
    found: dict[Cell, tuple[str, str | None]] = {}
    row = -1
    for cells in ElementTree.fromstring(content).iterfind("{*}sheetData/{*}row"):
        row, column = int(cells.get("r", row + 2)) - 1, -1
        for cell in cells:
            column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if (formula := cell.findtext("{*}f")) is not None:
                result = cell.findtext("{*}v") or ("" if cell.get("t") in ("str", "inlineStr") else None)
                found[row, column] = f"={formula}", result
    are_zeros = is_stale and all(result in ("0", None) for _, result in found.values())
    return {cell: formula for cell, (formula, result) in found.items() if are_zeros or result is None}


def _column(reference: str) -> int:
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def _ods_markup(content: bytes, sheet: str) -> Markup:
    markup = Markup({}, [])
    if b"-spanned" not in content and b":formula" not in content:
        return markup
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    row = 0
    for cells in next(table for table in tables if table.get(f"{_TABLE}name") == sheet).iter(
        f"{_TABLE}table-row"
    ):
        column = 0
        for cell in cells:
            height, width = (int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if height * width > 1:
                markup.merged.append(((row, column), (row + height - 1, column + width - 1)))
            if (formula := cell.get(f"{_TABLE}formula")) and _VALUE_TYPE not in cell.attrib and not len(cell):
                markup.uncalculated[row, column] = formula.removeprefix("of:")
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(cells.get(f"{_TABLE}number-rows-repeated", 1))
    return markup
