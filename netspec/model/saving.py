"""Saving a spec: atomically, and never over something that the user made."""

import logging
import os
import re
import secrets
from contextlib import suppress
from itertools import count
from pathlib import Path

from netspec import files
from netspec.errors import NetspecError
from netspec.files import BY_FORCE, digest, file_error, text_of, write_bytes, write_text
from netspec.model.model import Model
from netspec.model.to_spec import IN_MEMORY, to_spec
from netspec.spec.migrations import protected
from netspec.spec.source import rebased

_TABLE_NAME = re.compile(r"\.values-[0-9a-f]{12}\.csv")
_INTERRUPTED = re.compile(r'^stop = "interrupted"', re.M)


def refuse_unfit(path: Path) -> None:
    """Raise if no spec could be saved here, before the work of making one."""
    if path.suffix.lower() not in ("", ".toml"):
        raise file_error(path, "a spec is TOML", "end the name in .toml")
    folder = next(filter(os.path.exists, path.absolute().parents), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK) or os.path.isdir(path):  # noqa: PTH112
        raise file_error(path, "cannot be written")


def refuse_overwrite(model: Model, path: Path) -> None:
    """Raise unless `path` is free, or holds a spec just as netspec saved it."""
    files.refuse_input(path, model.source.named_files())
    if os.path.isfile(path):  # noqa: PTH113
        files.refuse_unsealed(path, tables=_tables_named(path, path.resolve().parent))


def destination(model: Model, path: Path) -> Path:
    """`path`, unless half-trained numbers would replace finished ones there: then STEM.interrupted.toml."""
    if model.source.trained.get("stop") != "interrupted" or not model.is_revalued:
        return path
    if not (earlier := text_of(path)) or _INTERRUPTED.search(earlier):
        return path
    for number in count(1):
        other = path.with_name(f"{path.stem}.interrupted{f'-{number}' * (number > 1)}.toml")
        with suppress(NetspecError):
            refuse_overwrite(model, other)
            break
    return other


def save(model: Model, path: Path, *, force: bool = False) -> None:
    """The table of values is named for its content and written first, so an earlier result stays whole."""
    from netspec.spec.editing import rewrite

    if not force:
        if model.source.trained.get("stop") == "diverged":
            hint = f"change the settings, or save it {BY_FORCE}"
            raise file_error(path, "training diverged, so nothing is saved", hint)
        refuse_overwrite(model, path)
        if (other := destination(model, path)) != path:
            logging.getLogger(__name__).warning(
                "Training was interrupted, so %s is kept; saving %s.", path, other
            )
            path = other
    refuse_unfit(path)
    source, stored = to_spec(model)
    folder = path.resolve().parent
    document = rebased(protected(source.document), source.folder, folder)
    tables, table = _tables_named(path, folder), None
    if stored is not None:
        content = stored.to_csv()
        table = folder / f"{path.stem}.values-{digest(content)}.csv"
        for section, key in (("trained", "values"), ("edges", "file")):
            if source.document.get(section, {}).get(key) == IN_MEMORY:
                document = {**document, section: {**document[section], key: table.name}}
    newline = "\r\n" if "\r\n" in source.text else "\n"
    text = rewrite(files.unsealed(source.text), document).rstrip() + 2 * newline
    if table:
        write_bytes(table, content)
    tables += _tables_named(path, folder)
    write_text(path, files.sealed(text.encode(), "# {}" + newline).decode())
    if table and not table.exists():  # another save took it for unused, before this spec named it
        write_bytes(table, content)
    for old in set(tables):
        _remove_if_unused(old, path)


def _remove_if_unused(table: Path, spec: Path) -> None:
    """The new spec, or a copy of the earlier one, may still need the table; so may a save that is under way.

    The table is moved aside before the last look. A spec that is written earlier is seen, and gets it back; one
    that is written later finds it gone, and writes it again. So no lock is needed.
    """

    def is_used() -> bool:
        ending = _TABLE_NAME.findall(table.name)[-1]
        return any(ending in text_of(each) for each in [spec, *table.parent.glob("*.toml*")])

    aside = table.with_name(f".{secrets.token_hex(4)}.unused")
    if not is_used():
        with suppress(OSError):
            table.replace(aside)
            aside.replace(table) if is_used() else aside.unlink()


def _tables_named(spec: Path, folder: Path) -> list[Path]:
    """The tables in `folder` that a spec refers to, known by the hash in their names."""
    endings = set(_TABLE_NAME.findall(text_of(spec)))
    return [table for ending in endings for table in folder.glob(f"*{ending}")]
