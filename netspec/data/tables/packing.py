"""Files that hold one other file: gzip, bzip2, xz and zip."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from typing import BinaryIO, cast

from netspec.data.tables.request import Request
from netspec.errors import listed

ZIP = b"PK\x03\x04"
DAMAGE = (zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError)
"""What unpacking raises, beside OSError."""

_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"}


def unpacked(file: BinaryIO, request: Request) -> BinaryIO | None:
    """The file inside; None if this one is not packed."""
    file.seek(0)
    magic = file.read(10)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return cast(BinaryIO, gzip.open(file))
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return cast(BinaryIO, bz2.open(file))
    if magic.startswith(b"\xfd7zXZ\0"):
        return cast(BinaryIO, lzma.open(file))
    if not magic.startswith(ZIP):
        return None
    archive = zipfile.ZipFile(file)
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return None
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")
    ]
    if len(names) != 1:
        raise request.refusal(
            f"is an archive of {listed(names) or 'nothing'}", "unpack it, and name one table"
        )
    try:
        return cast(BinaryIO, archive.open(names[0]))
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise request.refusal(f"cannot be unpacked: {error}", "unpack it first") from error
