"""From any source to tables, through the reader that its first bytes call for."""

import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from netspec.data.tables.anndata_file import HDF5, read_h5ad
from netspec.data.tables.cells import joined
from netspec.data.tables.decoding import STATE_ENCODING, decode
from netspec.data.tables.frames import read_memory, read_parquet
from netspec.data.tables.notation import Notation
from netspec.data.tables.packing import DAMAGE, ZIP, unpacked
from netspec.data.tables.request import Piece, Request
from netspec.data.tables.summaries import refuse_summaries
from netspec.data.tables.table import Table
from netspec.errors import quoted, suggest

LARGEST_FILE = 16 << 30
LARGEST_WORKBOOK = 2 << 30
"""In bytes, once unpacked. A workbook cannot be read in pieces."""

_OLE, _PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1"


def read_table(
    source: object,
    *,
    expect: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    header: bool = True,
    sheet: str | int | None = None,
    missing: Sequence[str] = (),
    encoding: str | None = None,
    origin: str | None = None,
    row_names: bool = False,
) -> Table:
    """Read a path, a DataFrame, a dict of columns, a list of rows or a 2-D array.

    `expect` holds names that the header may have; they find the header row, the separator and the sheet.
    `columns` names the columns of a source with no header; with `header=False` alone they are "1", "2", ...
    `sheet` is a name, or a number from 1. `missing` adds words for an empty cell. `encoding` is the code page
    of a text that is not Unicode. `origin` names the source in messages. A row that sums up other rows is refused.
    With `row_names`, a first column with no header is kept, as `ROW_NAMES`.
    """
    if isinstance(source, Table):
        return source
    request = Request(
        origin or _origin(source), expect, columns or None, header, sheet, missing, encoding, row_names
    )
    whole, *rest = pieces = list(_pieces(source, request))
    notation = _notation(whole)
    if rest:
        cells = [joined(parts) for parts in zip(*(piece.columns for piece in pieces), strict=True)]
        whole = replace(whole, columns=cells, lines=np.concatenate([piece.lines for piece in pieces]))
    table = Table(whole, request, notation)
    refuse_summaries(table)
    return table


def read_chunks(source: object, **options: Any) -> Iterator[Table]:
    """The rows of `read_table` as one table or more. Text and Parquet files are read in bounded memory."""
    if isinstance(source, Table):
        yield source
        return
    request, notation = Request(_origin(source), **options), None
    for piece in _pieces(source, request):
        if notation is None or len(piece.lines):
            notation = notation or _notation(piece)
            yield Table(piece, request, notation)


def _notation(piece: Piece) -> Notation:
    is_plain = piece.lacks_commas and not piece.semicolons  # then no column need be looked at
    return Notation([] if is_plain else piece.columns, piece.semicolons)


def _origin(source: object) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "rows"


def _pieces(source: object, request: Request) -> Iterator[Piece]:
    if not isinstance(source, str | os.PathLike):
        yield read_memory(source, request)
        return
    with _opened(Path(source), request) as file:
        yield from _file_pieces(file, request)


def read_whole_text(path: Path, encoding: str | None = None) -> str:
    """A file that is no table, unpacked and decoded as tables are, with plain line ends."""
    request = Request(str(path))
    with _opened(path, request) as file:
        if file.seek(0, os.SEEK_END) > LARGEST_WORKBOOK:
            raise request.refusal(
                f"is over the limit of {LARGEST_WORKBOOK >> 30} GiB", "keep the lines you need"
            )
        file.seek(0)
        content = file.read()
    try:
        return re.sub(r"\r\n?", "\n", decode(content, encoding)).removeprefix("\ufeff")
    except UnicodeError as error:
        raise request.refusal("is not text in a known encoding", STATE_ENCODING) from error


@contextmanager
def _opened(path: Path, request: Request) -> Iterator[BinaryIO]:
    if "\0" in str(path):
        hint = "check the path; in a quoted string, a backslash and 0 make one"
        raise request._replace(origin=quoted(str(path))).refusal("a path cannot hold a NUL character", hint)
    try:
        with ExitStack() as stack:
            file: BinaryIO = stack.enter_context(path.open("rb"))
            if not file.seekable():  # a pipe, whose start could not be read twice
                file = _copy(file, stack)
            if inner := unpacked(file, request):
                file = _copy(stack.enter_context(inner), stack)
            yield file
    except FileNotFoundError as error:
        hint = suggest(path.name, sorted(other.name for other in path.parent.glob("*")))
        hint = hint if hint.endswith("?") else f"looked for {path.absolute()}"
        raise request.refusal("there is no such file", hint) from error
    except (OSError, *DAMAGE) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise request.refusal(f"cannot be read: {cause}") from error


def _copy(stream: BinaryIO, stack: ExitStack) -> BinaryIO:
    """A temporary file, which stops growing just beyond the limit."""
    file = cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
    while file.tell() <= LARGEST_FILE and (data := stream.read(1 << 20)):
        file.write(data)
    return file


def _file_pieces(file: BinaryIO, request: Request) -> Iterator[Piece]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    magic = file.read(4)
    if magic == ZIP:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
    file.seek(0)
    limit = LARGEST_WORKBOOK if magic in (ZIP, _OLE) else LARGEST_FILE
    if size > limit:
        message = f"holds {size / 2**30:,.1f} GiB, and the limit is {limit >> 30} GiB"
        raise request.refusal(message, "split it into several files")
    if magic in (ZIP, _OLE):
        from netspec.data.tables.workbook import read_workbook

        yield read_workbook(file, request)
    elif magic == HDF5:
        yield read_h5ad(file, request)
    elif magic == _PARQUET:
        yield from read_parquet(file, request)
    else:
        from netspec.data.tables.delimited import read_text

        yield from read_text(file, request)
