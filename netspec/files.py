"""Writing a file so that a reader sees the old one or the new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from netspec.errors import NetspecError, Place, Problem


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block ends well."""
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}.partial{target.suffix}")
    try:
        if target.exists() and not target.is_file():  # a device or a pipe cannot be swapped for a file
            yield target
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        cause = f"cannot be written: {error.strerror or error}"
        raise NetspecError(Problem(cause, "choose another path", place=Place(str(path)))) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
