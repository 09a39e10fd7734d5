"""Text files: CSV, TSV and columns lined up with spaces.

The csv module defines what a file means, and a large block that is plainly regular goes to polars. Neither
parser can do the whole job (measured on 200,000 rows of 10 numbers):

- The csv module alone takes 1.55 s, against 0.27 s with polars.
- polars alone pads a short row with nulls, where we must refuse it; hence `_is_regular`. Its errors give no
  line, and importing it adds 0.16 s to every command that reads a small table.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO, TextIO

import numpy as np

from netspec.arrays import Ints
from netspec.data.tables.cells import packed
from netspec.data.tables.decoding import STATE_ENCODING, WESTERN, WINDOW, encoding_of
from netspec.data.tables.layout import HEAD_ROWS, Row, TableLayout, find_layout, is_blank
from netspec.data.tables.notation import readings
from netspec.data.tables.request import Piece, Request
from netspec.data.tables.weka import is_arff, read_arff
from netspec.errors import DataError, quoted
from netspec.files import is_encoding

BLOCK = 1 << 22
"""Characters read at a time, unless the table is wide."""
BULK = 1 << 19
"""The size of a block that repays importing polars."""
LONGEST_LINE = 1 << 26

_ALIGNED = " "
_LONE = "\x1f"  # the separator of a file with one column: a character that text does not hold
_SEPARATORS = ("\t", ";", "|", ",", _ALIGNED, _LONE)  # the less likely inside a cell, the earlier
_HEAD = 1 << 18
_WIDE, _MOST_BLOCKS = 2000, 32  # a column costs as much as many cells, and again in each block
_QUOTE, _NEWLINE = b'"\n'


def read_text(file: BinaryIO, request: Request) -> Iterator[Piece]:
    if request.encoding is not None and not is_encoding(request.encoding):
        message = f"cannot be read as {quoted(request.encoding)}: there is no such encoding"
        raise request.refusal(message, 'name one such as "cp1250" or "mac-roman"')
    encoding = encoding_of(file.read(WINDOW), request.encoding)
    assumed = encoding == WESTERN and request.encoding is None
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding) as text:
            if is_arff(text):
                yield replace(read_arff(text, request), assumed_western=assumed)
                return
            separator, layout, line = _sniff(text, request)
            text.seek(0)
            for _ in range(line - 1):
                text.readline()
            size = BLOCK * min(len(layout.names) // _WIDE + 1, _MOST_BLOCKS)
            while True:
                block = _block(text, size, request)
                piece, line = _piece(block, text, line, separator, layout, request)
                yield replace(piece, semicolons=separator == ";", assumed_western=assumed)
                if len(block) < size:
                    return
    except UnicodeError as error:
        if request.encoding is not None:
            hint = "correct `encoding`, or save it again as UTF-8"
            raise request.refusal(f"is not all in the encoding {quoted(request.encoding)}", hint) from error
        hint = f"give CSV, TSV, ARFF, a workbook or Parquet; {STATE_ENCODING}"
        raise request.refusal("is not a table, or not all in Unicode or Windows-1252", hint) from error


def _sniff(text: TextIO, request: Request) -> tuple[str, TableLayout, int]:
    """The separator, the layout, and the line on which the data start."""
    head: list[str] = []
    size = 0
    while len(head) < (HEAD_ROWS if size < _HEAD else 8) and (line := _line(text, request)):
        head.append(line)
        size += len(line)
    declared = re.fullmatch(r'"?sep=([^"])"?[,;\t]*\s*', head[0], re.IGNORECASE) if head else None
    skipped = 1 if declared else 0
    trials = []
    for separator in [declared[1]] if declared else _SEPARATORS:
        if separator == _LONE or declared or any(separator in line for line in head):
            rows = list(_rows(head[skipped:], 1 + skipped, separator, request, strict=False))
            if not all(is_blank(row.cells) for row in rows):
                trials.append((separator, find_layout(rows, request), rows))
    if not trials:
        raise request.refusal("is empty", "a table needs a header and rows")
    separator, layout, rows = max(trials, key=lambda trial: _score(request, *trial))
    layout.check_nothing_is_lost(rows, request)
    return separator, layout, rows[layout.first].line if layout.first < len(rows) else len(head) + 1


def _score(request: Request, separator: str, layout: TableLayout, rows: list[Row]) -> tuple[int, ...]:
    """Ranks a separator by whether most rows fit, then the expected names found, its kind, and the faults."""
    if separator == _LONE and (layout.matches or len(request.columns or ()) == 1):
        return True, layout.matches, 0
    if separator == _LONE and not request.columns:
        return False, 0, 1
    # Splitting a lone column at its spaces or decimal commas makes its header look like a title.
    is_split = separator == _ALIGNED or any(map(readings, layout.names))
    if max(layout.counts) == 1 or (is_split and layout.above and not layout.matches):
        return False, -1
    body = [row for row in rows[layout.first :] if not is_blank(row.cells)]
    misfits = sum(not layout.fits(row.cells) for row in body)
    if 2 * misfits <= len(body):
        # A sign that only ends each row, as the last of "&amp;" may, separates less than one between named columns.
        kind = 1 if separator == _ALIGNED else 2 if len(layout.named) == 1 else 3
        return True, layout.matches, kind, -misfits - len(layout.above)
    # The file will be refused, and what is left to choose is the most telling message.
    if request.columns:
        return False, layout.matches, -abs(len(body[-1].cells) - len(request.columns))
    return False, layout.matches, 0 if separator == _ALIGNED else 2


def _line(text: TextIO, request: Request) -> str:
    line = text.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise request.refusal(f"has a line of over {LONGEST_LINE:,} characters", "is it a table?")
    return line


def _block(text: TextIO, size: int, request: Request) -> str:
    """Whole lines. Only the last block of a file can end in a blank one."""
    lines = [text.read(size), _line(text, request)]
    while lines[-1].isspace():
        lines.append(_line(text, request))
    return "".join(lines)


def _piece(
    block: str, rest: TextIO, line: int, separator: str, layout: TableLayout, request: Request
) -> tuple[Piece, int]:
    """The rows that start in `block`, and the number of the line after them."""
    end = block.find("\n", len(block.rstrip()))
    block = block[: end + 1] if end >= 0 else block + "\n"
    if block.isspace():
        return layout.piece([], request), line
    bulk = len(block) >= BULK
    if bulk and (piece := _regular_piece(block.encode(), line, separator, layout)) is not None:
        return piece, line + len(piece.lines)
    after = line + block.count("\n")

    def lines() -> Iterator[str]:
        """The block, and as much more as a quoted cell at its end needs."""
        nonlocal after
        yield from io.StringIO(block)
        while more := _line(rest, request):
            after += 1
            yield more

    piece = layout.piece(_rows(lines(), line, separator, request, before=after), request)
    return replace(piece, columns=[packed(list(cells)) for cells in piece.columns]) if bulk else piece, after


def _rows(
    lines: Iterable[str],
    first: int,
    separator: str,
    request: Request,
    before: float = np.inf,
    strict: bool = True,
) -> Iterator[Row]:
    """The rows that start on lines `first` up to `before`."""
    latest = ""

    def fed() -> Iterator[str]:
        nonlocal latest
        for latest in lines:
            yield latest.replace("\t", " ").strip() + "\n" if separator == _ALIGNED else latest

    reader = csv.reader(fed(), delimiter=separator, skipinitialspace=True, strict=strict)
    line = first
    try:
        for cells in reader:
            yield Row(line, cells, latest.startswith('"'))
            line = first + reader.line_num
            if line >= before:
                return
    except csv.Error as error:
        if strict:
            raise _bad_quote(error, line, request) from error


def _bad_quote(error: csv.Error, line: int, request: Request) -> DataError:
    if "limit" in str(error):
        message = f"a quote is never closed, or a cell has over {csv.field_size_limit():,} characters"
    else:
        message = "a quote is never closed, or something other than a separator follows the closing one"
    return request.refusal(
        message, 'quote the whole cell, and write a quote inside a quoted cell twice: ""', line
    )


def _regular_piece(block: bytes, line: int, separator: str, layout: TableLayout) -> Piece | None:
    """The block by polars, if it has one well-formed row on each line and none of them is blank."""
    import polars as pl

    count = len(layout.names)
    if separator == _ALIGNED or not separator.isascii() or not _is_regular(block, ord(separator), count):
        return None
    schema = {str(field): pl.String for field in range(count)}
    # polars looks for a byte-order mark or compression at the very start, so no real cell goes there.
    header = separator.join(schema).encode() + b"\n"
    frame = pl.read_csv(header + block, separator=separator, schema=schema)
    columns = frame.get_columns()
    blank = np.arange(frame.height)
    for cells in columns:
        unsure = cells if len(blank) == len(cells) else cells[blank]
        blank = blank[~unsure.str.contains(r"[!-~]").fill_null(False).to_numpy()]
        if not blank.size:
            break
    else:
        return None
    named = layout.named
    lines: Ints = np.arange(line, line + frame.height)
    piece = Piece([layout.names[at] for at in named], [columns[at] for at in named], lines, in_file=True)
    return replace(piece, lacks_commas=b'"' not in block if separator == "," else b"," not in block)


def _is_regular(block: bytes, separator: int, count: int) -> bool:
    """Whether every line has `count` fields, and every quote is where RFC 4180 puts it."""
    if b'"' not in block:
        marks = block.translate(None, bytes(set(range(256)) - {separator, _NEWLINE}))
        return marks == bytes([separator] * (count - 1) + [_NEWLINE]) * (len(marks) // count)
    data = np.frombuffer(block, np.uint8)
    newlines, quotes = data == _NEWLINE, np.flatnonzero(data == _QUOTE)
    beside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])  # index -1 is a newline
    if len(quotes) % 2 or not np.isin(beside, [separator, _NEWLINE, _QUOTE]).all():
        return False
    ends = np.flatnonzero(newlines | (data == separator))
    ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    return bool(len(ends) == count * np.count_nonzero(newlines) and newlines[ends[count - 1 :: count]].all())
