"""Replacing a file safely: a reader sees the old one or the new one, and a user's edits can be told."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from netspec.errors import NetspecError, Place, Problem

TRAINED = ".trained.toml"
TRAINED_NAME = re.compile(r"(?P<stem>.+)\.trained(-(?P<number>[0-9]+))?\.toml")

_SEAL = b"<!-- netspec checksum %b -->\n"
_SEAL_LINE = re.compile(rb"<!-- netspec checksum (\w+) -->\s*\Z")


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


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def is_encoding(name: str) -> bool:
    """Of text: Python also has codecs such as "hex"."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True


def is_among(path: Path, files: Iterable[Path]) -> bool:
    """Whether `path` exists and is one of the files, under any name."""
    return os.path.exists(path) and any(os.path.exists(file) and path.samefile(file) for file in files)  # noqa: PTH110


def result_path(spec: Path, variant: str | None, suffix: str) -> Path:
    """STEM[.VARIANT] and a suffix, beside the spec. After STEM.trained.toml come STEM.trained-2.toml and so on."""
    if suffix == TRAINED and variant is None and (earlier := TRAINED_NAME.fullmatch(spec.name)):
        return spec.with_name(f"{earlier['stem']}.trained-{int(earlier['number'] or 1) + 1}.toml")
    middle = "" if variant is None else "." + re.sub(r"[/\\\0]", "_", variant)
    return spec.parent / f"{spec.stem}{middle}{suffix}"


def digest(content: bytes) -> str:
    """The same after a tool such as git has changed the line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]


def sealed(markup: bytes) -> bytes:
    """An SVG or HTML file with its checksum in a last comment."""
    return markup + _SEAL % digest(markup).encode()


def refuse_unsealed(path: Path, hint: str) -> None:
    """Raise unless `path` is free, or holds just what `sealed` gave."""
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError:
        return
    seal = _SEAL_LINE.search(content)
    if content and (seal is None or seal[1].decode() != digest(content[: seal.start()])):
        cause = "was edited after netspec wrote it" if seal else "exists, and may be your own work"
        raise NetspecError(Problem(f"{cause}, so it is not replaced", hint, place=Place(str(path))))
