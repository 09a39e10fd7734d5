"""Saving a spec: atomically, and never over something that the user made."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from netspec.errors import NetspecError, Place, Problem
from netspec.files import digest, is_among, write_bytes, write_text
from netspec.model import Model
from netspec.settle import IN_MEMORY, settle
from netspec.spec.migrations import protected
from netspec.spec.source import rebased

_SEAL = "# Saved by netspec. It will replace this file only while it matches: "
_SEAL_LINE = re.compile(rf"^{re.escape(_SEAL)}(\w*)\r?\n?", re.M)
_TABLE_NAME = re.compile(r"\.values-[0-9a-f]{12}\.csv")
_ELSEWHERE = "choose another path"
_BY_FORCE = "with --force (in Python, force=True)"


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    if is_among(path, inputs):
        raise _refusal(path, "is one of the files that this was read from, so it is not replaced")


def refuse_unfit(path: Path) -> None:
    """Raise if no spec could be saved here, before the work of making one."""
    if path.suffix.lower() not in ("", ".toml"):
        raise _refusal(path, "a spec is TOML", "end the name in .toml")
    folder = next(filter(os.path.exists, path.absolute().parents), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK) or os.path.isdir(path):  # noqa: PTH112
        raise _refusal(path, "cannot be written")


def refuse_overwrite(model: Model, path: Path) -> None:
    """Raise unless `path` is free, or holds a spec just as netspec saved it."""
    refuse_input(path, model.source.named_files())
    if not (os.path.isfile(path) and path.stat().st_size):  # noqa: PTH113
        return
    text, tables = _read(path), _tables_named(path, path.resolve().parent)
    seal = _SEAL_LINE.search(text)
    if seal is None:
        cause = "exists, and netspec did not save it"
    elif seal[1] != digest(_SEAL_LINE.sub("", text).encode()):
        cause = "was edited after netspec saved it"
    elif any(digest(_read(table).encode()) not in table.name for table in tables):
        cause = "has a table of values that was edited after netspec saved it"
    else:
        return
    raise _refusal(path, f"{cause}, so it is not replaced", f"{_ELSEWHERE}, or replace it {_BY_FORCE}")


def _refusal(path: Path, message: str, hint: str = _ELSEWHERE) -> NetspecError:
    return NetspecError(Problem(message, hint, place=Place(str(path))))


def _read(path: Path) -> str:
    """The text of a file; "" if there is none, or only a folder or a pipe."""
    try:
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def save(model: Model, path: Path, *, force: bool = False) -> None:
    """The table of values is named for its content and written first, so an earlier result stays whole."""
    from netspec.spec.editing import rewrite

    if not force:
        if model.source.trained.get("stop") == "diverged":
            hint = f"change the settings, or save it {_BY_FORCE}"
            raise _refusal(path, "training diverged, so nothing is saved", hint)
        refuse_overwrite(model, path)
    refuse_unfit(path)
    source, stored = settle(model)
    folder = path.resolve().parent
    document = rebased(protected(source.document), source.folder, folder)
    earlier = _tables_named(path, folder)
    if stored is not None:
        content = stored.to_csv()
        name = f"{path.stem}.values-{digest(content)}.csv"
        write_bytes(folder / name, content)
        for table, key in (("trained", "values"), ("edges", "file")):
            if source.document.get(table, {}).get(key) == IN_MEMORY:
                document = {**document, table: {**document[table], key: name}}
    newline = "\r\n" if "\r\n" in source.text else "\n"
    text = rewrite(_SEAL_LINE.sub("", source.text), document).rstrip() + 2 * newline
    write_text(path, f"{text}{_SEAL}{digest(text.encode())}{newline}")
    for old in earlier:
        # The new spec, or a copy of the earlier one, may still need it.
        if not any(old in _tables_named(spec, folder) for spec in [path, *folder.glob("*.toml*")]):
            old.unlink(missing_ok=True)


def _tables_named(spec: Path, folder: Path) -> list[Path]:
    """The tables in `folder` that a spec refers to, known by the hash in their names."""
    endings = set(_TABLE_NAME.findall(_read(spec)))
    return [table for ending in endings for table in folder.glob(f"*{ending}")]
