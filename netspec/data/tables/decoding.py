"""Which encoding a text is in."""

WINDOW = 1 << 25
"""The first so many bytes decide."""
WESTERN = "cp1252"
STATE_ENCODING = (
    'save text as UTF-8, or name its code page: encoding = "cp1250" in [data], or new --encoding cp1250'
)

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def encoding_of(content: bytes, stated: str | None = None) -> str:
    """A stated code page yields to Unicode, so that one spec reads both its old table and a newer one."""
    import chardet

    # A table has too few words to tell code pages apart: any other candidate wins on some Western files.
    found = chardet.detect(
        content, include_encodings=("ascii", *_UNICODE, WESTERN), max_bytes=WINDOW, compat_names=False
    )["encoding"]
    if found is not None and found in _UNICODE:
        return found
    return stated or (WESTERN if found == WESTERN else "utf-8")


def decode(content: bytes, stated: str | None = None) -> str:
    """Raises `UnicodeError` for bytes that are not text."""
    return content.decode(encoding_of(content, stated))
