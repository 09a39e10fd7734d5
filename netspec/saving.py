"""Saving a spec: atomically, and never over something that the user made."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from netspec.errors import NetspecError, Place, Problem
from netspec.files import replacing, write_text
from netspec.model import Model
from netspec.settle import IN_MEMORY, settle
from netspec.spec.source import rebased
from netspec.stored import digest

_SEAL = "# Saved by netspec. It will replace this file only while it matches: "
_SEAL_LINE = re.compile(rf"^{re.escape(_SEAL)}(\w*)\r?\n?", re.M)
_TABLE_NAME = re.compile(r"\.values-[0-9a-f]{12}\.csv")


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    if os.path.exists(path) and any(os.path.exists(file) and path.samefile(file) for file in inputs):  # noqa: PTH110
        raise NetspecError(
            Problem(
                "is one of the files that this was read from, so it is not replaced",
                "choose another path",
                place=Place(str(path)),
            )
        )


def refuse_unfit(path: Path) -> None:
    """Raise if no spec could be saved here, before the work of making one."""
    if path.suffix.lower() not in ("", ".toml"):
        raise NetspecError(Problem("a spec is TOML", "end the name in .toml", place=Place(str(path))))
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))  # noqa: PTH110
    if not folder.is_dir() or not os.access(folder, os.W_OK) or os.path.isdir(path):  # noqa: PTH112
        raise NetspecError(Problem("cannot be written", "choose another path", place=Place(str(path))))


def refuse_overwrite(model: Model, path: Path) -> None:
    """Raise unless `path` is free, or holds a spec just as netspec saved it."""
    refuse_input(path, model.source.named_files())
    if os.path.isfile(path) and path.stat().st_size:  # noqa: PTH113
        text = _read(path)
        seal = _SEAL_LINE.search(text)
        if seal is None or seal[1] != digest(_SEAL_LINE.sub("", text).encode()):
            cause = "was edited after netspec saved it" if seal else "exists, and netspec did not save it"
            raise NetspecError(_refusal(path, cause))


def _refusal(path: Path, cause: str) -> Problem:
    hint = "choose another path, or replace it with --force (in Python, force=True)"
    return Problem(f"{cause}, so it is not replaced", hint, place=Place(str(path)))


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace")
    except OSError:
        return ""


def save(model: Model, path: Path, *, force: bool = False) -> None:
    """The table of values is named for its content and written first, so an earlier result stays whole."""
    from netspec.spec.editing import rewrite

    if not force:
        if model.source.document.get("trained", {}).get("stop") == "diverged":
            hint = "change the settings, or save it with --force (in Python, force=True)"
            raise NetspecError(
                Problem("training diverged, so nothing is saved", hint, place=Place(str(path)))
            )
        refuse_overwrite(model, path)
    refuse_unfit(path)
    source, stored = settle(model)
    folder = path.resolve().parent
    document = rebased(source.document, source.folder, folder)
    earlier = _tables_named(_read(path), folder) if os.path.isfile(path) else []  # noqa: PTH113
    if stored is not None:
        content = stored.to_csv()
        name = f"{path.stem}.values-{digest(content)}.csv"
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
        for table, key in (("trained", "values"), ("edges", "file")):
            if source.document.get(table, {}).get(key) == IN_MEMORY:
                document = {**document, table: {**document[table], key: name}}
    newline = "\r\n" if "\r\n" in source.text else "\n"
    text = rewrite(_SEAL_LINE.sub("", source.text), document).rstrip() + 2 * newline
    write_text(path, f"{text}{_SEAL}{digest(text.encode())}{newline}")
    for old in earlier:
        # A copy of the earlier result may still need it.
        if not any(old in _tables_named(_read(spec), folder) for spec in folder.glob("*.toml*")):
            old.unlink(missing_ok=True)


def _tables_named(text: str, folder: Path) -> list[Path]:
    """The tables in `folder` that a spec's text refers to, known by the hash in their names."""
    return [table for ending in set(_TABLE_NAME.findall(text)) for table in folder.glob(f"*{ending}")]
