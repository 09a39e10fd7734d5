"""Writing files: atomic replacement, and the one guard against overwriting a user's work."""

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

BY_FORCE = "with --force (in Python, force=True)"
_ELSEWHERE = "choose another path"
_ELSEWHERE_OR_FORCE = f"{_ELSEWHERE}, or replace it {BY_FORCE}"

# A seal is a last comment with a checksum of the rest of the file, so that a user's edits can be detected.
_SEAL = "Saved by netspec. It will replace this file only while it matches: "
_SEAL_LINE = re.compile(rf"^# {re.escape(_SEAL)}(\w*)\r?\n?", re.M)
_MARKUP_SEAL = re.compile(
    rf"<!-- (?:{re.escape(_SEAL)}|netspec checksum )(\w+) -->\s*\Z"
)  # or as 0.1.0 put it


def file_error(path: Path, message: str, hint: str = _ELSEWHERE) -> NetspecError:
    return NetspecError(Problem(message, hint, place=Place(str(path))))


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
        raise file_error(path, f"cannot be written: {error.strerror or error}") from error


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def text_of(path: Path) -> str:
    """The text of a file; "" if there is none, or only a folder or a pipe."""
    try:
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def is_encoding(name: str) -> bool:
    """Whether `name` is a text encoding; Python also has codecs such as "hex"."""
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
    """A checksum that ignores line endings, which a tool such as git may change."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]


def sealed(content: bytes, comment: str = "<!-- {} -->\n") -> bytes:
    """The content and its seal. The default `comment` suits SVG and HTML."""
    return content + comment.format(_SEAL + digest(content)).encode()


def unsealed(toml: str) -> str:
    return _SEAL_LINE.sub("", toml)


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    if is_among(path, inputs):
        raise file_error(path, "is one of the files that this was read from, so it is not replaced")


def refuse_existing(path: Path, *, unless: bytes = b"") -> None:
    """For a file that cannot carry a seal: raise if it exists, `unless` it holds exactly these bytes."""
    if _size(path) is not None and (_size(path) != len(unless) or (unless and path.read_bytes() != unless)):
        raise file_error(path, "exists already, so nothing was written", _ELSEWHERE_OR_FORCE)


def refuse_unsealed(path: Path, hint: str = _ELSEWHERE_OR_FORCE, *, tables: Iterable[Path] = ()) -> None:
    """Raise unless `path` is free, or is as netspec saved it. Its `tables` have their checksums in their names."""
    if not _size(path):
        return
    text = text_of(path)
    seal = _MARKUP_SEAL.search(text) or _SEAL_LINE.search(text)
    if seal is None:
        cause = "exists, and netspec did not save it"
    elif seal[1] != digest(seal.re.sub("", text).encode()):
        cause = "was edited after netspec saved it"
    elif any(digest(text_of(table).encode()) not in table.name and table.exists() for table in tables):
        cause = "has a table of values that was edited after netspec saved it"
    else:
        return
    raise file_error(path, f"{cause}, so it is not replaced", hint)


def _size(path: Path) -> int | None:
    """None if `path` is not a regular file."""
    return path.stat().st_size if os.path.isfile(path) else None  # noqa: PTH113 (Path.is_file raises on odd names)
