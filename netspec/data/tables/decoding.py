"""Which encoding a text file is in."""

import re
from typing import BinaryIO

import chardet

from netspec.data.tables.request import Request
from netspec.errors import quoted
from netspec.files import is_encoding

_STRETCH = 1 << 18
_WESTERN = "cp1252"
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ALPHABETS = ("cp1251", "koi8-r", "cp866", "cp1253", "cp1255", "cp1256", "cp874")
_EAST_ASIAN = ("cp932", "euc-jp", "cp949", "gb18030", "big5hkscs")
_OTHER_LATIN = ("cp1250", "cp1254", "mac-roman")
"""A table has too few words to tell these from cp1252 for sure: its "año" is cp1250's "ańo"."""


def encoding_of(file: BinaryIO, request: Request) -> str:
    """A stated code page yields to Unicode, so that one spec reads both its old table and a newer one."""
    sample = _sample(file)
    known = (*_UNICODE, _WESTERN, *_ALPHABETS, *_EAST_ASIAN, *_OTHER_LATIN)
    encoding = chardet.detect(sample, include_encodings=known, compat_names=False)["encoding"]
    if request.encoding is not None and encoding not in _UNICODE:
        if not is_encoding(request.encoding):
            message = f"cannot be read as {quoted(request.encoding)}: there is no such encoding"
            raise request.refusal(message, 'name one such as "cp1250" or "mac-roman"')
        return request.encoding
    if encoding is None:
        hint = "give CSV, TSV, xlsx, xls, ods or Parquet; unpack it if it is packed"
        raise request.refusal("is not a table", hint)
    for word in sample.split() if encoding in _OTHER_LATIN else ():
        likely, western = word.decode(encoding, "replace"), word.decode(_WESTERN, "replace")
        if likely != western:
            message = f"is not UTF-8, and a word in it could be {quoted(likely)} or {quoted(western)}"
            hint = (
                f'save it again as UTF-8 ("CSV UTF-8" in Excel); or state {encoding} for the first and {_WESTERN}'
                f' for the second: encoding = "{encoding}" in a spec\'s [data], or netspec new --encoding {encoding}'
            )
            raise request.refusal(message, hint)
    return encoding


def _sample(file: BinaryIO) -> bytes:
    """The first words that are not plain ASCII. With a table's numbers among them, they would be drowned out."""
    start = stretch = file.read(_STRETCH)
    while stretch and stretch.isascii():
        stretch = file.read(_STRETCH)
    stretch += file.read(4)  # a character may straddle the end
    file.seek(0)
    if b"\0" in start[:256]:  # UTF-16, or no text at all
        return start
    return b" ".join(word for word in dict.fromkeys(re.findall(rb"[@-\xff]+", stretch)) if not word.isascii())
