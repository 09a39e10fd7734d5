"""The opened spec on disk, and the rule on which other files the designer may read."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Lock

from netspec.errors import Key, NetspecError, Place, Problem, SpecError, quoted
from netspec.files import TRAINED, digest, file_error, refuse_unsealed, result_path, write_text
from netspec.spec.source import Changes, Layer, Source, from_text, paths_in
from netspec.spec.text import Text, read

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".arff")
_BOM = "\ufeff"

Visit = Callable[[Source, Key, str], None]


class Workspace:
    """Files in the spec's folder may be read, and those that the spec named when it was opened."""

    def __init__(self, path: Path, changes: Changes = ()) -> None:
        self.path, self.changes = Path(os.path.realpath(path)), changes
        self.folder, self.name = self.path.parent, path.name
        self._granted: set[Path] = set()
        self._saving = Lock()
        text = self.read()[0]
        with suppress(NetspecError):  # the page shows the mistakes
            source = self._source(text, self._grant)
            for variant in [None, *variants(source)]:
                with suppress(NetspecError):
                    _visit_files(source.with_overlays(variant, changes), self._grant)

    def source(self, text: str) -> Source:
        """The text merged with the specs that it extends. No other file is opened."""
        return self._source(text, self._admit)

    def admit(self, source: Source) -> Source:
        """The source, if every file that compiling or training it would open may be read."""
        _visit_files(source, self._admit)
        return source

    def _source(self, text: str, visit: Visit) -> Source:
        own = link = Text(self.name, text)
        folder, seen = self.folder, {self.path}
        while isinstance(extends := (document := link.parse()).get("extends"), str):
            child = Source(document, link.name, link.text, folder, layers=(Layer(document, link, link.name),))
            visit(child, ("extends",), extends)
            parent = _real(child, extends)
            if parent is None or parent in seen or not os.path.isfile(parent):  # noqa: PTH113
                break  # loading says what is wrong with it
            seen.add(parent)
            link, folder = read(parent, str(child.path(extends))), parent.parent
        return from_text(own, self.folder, (self.path,))

    def _grant(self, source: Source, key: Key, written: str) -> None:
        if path := _real(source, written):
            self._granted.add(path)
        else:
            self._admit(source, key, written)

    def _admit(self, source: Source, key: Key, written: str) -> None:
        path = _real(source, written)
        if path is None:
            problem = Problem(f"{quoted(written)} is not a path", "paths are relative to the spec")
        elif path.is_relative_to(self.folder) or path in self._granted:
            return
        else:
            hint = "move the file there; or save, and start netspec design again"
            problem = Problem(f"{quoted(written)} is outside the spec's folder, so it is not read", hint)
        raise SpecError(source.located(Problem(problem.message, problem.hint, (*key, written))))

    def tables(self) -> list[str]:
        """The files beside the spec that could be its data."""
        return sorted(path.name for path in self.folder.glob("*") if path.suffix.lower() in _TABLES)[:200]

    def add_table(self, name: str, content: bytes) -> str:
        """Put a table beside the spec, and give its name there: NAME-2 and so on, if another file has this one."""
        wanted = Path(name)
        if wanted.suffix.lower() not in _TABLES or re.search(r"^\.|[\x00-\x1f/\\:]", name):
            hint = f"choose a file whose name ends in {', '.join(_TABLES)}"
            raise NetspecError(Problem(f"{quoted(name)} is not the name of a table", hint))
        for number in count(1):
            path = self.folder / (name if number == 1 else f"{wanted.stem}-{number}{wanted.suffix}")
            try:
                if (
                    not path.is_symlink()
                    and path.is_file()
                    and path.stat().st_size == len(content)
                    and path.read_bytes() == content
                ):
                    break
                with path.open("xb") as file:  # which follows no link either
                    file.write(content)
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise file_error(Path(name), f"cannot be written: {error.strerror}") from None
        return path.name

    def result(self, variant: str | None) -> Path:
        """Where `netspec train` would write; or STEM.trained-2.toml and so on, if that holds someone's edits."""
        path = result_path(self.path, variant, TRAINED)
        while True:
            _unlinked(path)
            with suppress(NetspecError):
                refuse_unsealed(path)
                return path
            path = result_path(path, None, TRAINED)

    def drafts(self) -> Path:
        return _unlinked(self.folder / f".{self.name}.unsaved")

    def read(self) -> tuple[str, str]:
        """The text as a browser holds it, and its version. A file that does not exist is empty."""
        text = self._written().replace("\r\n", "\n")
        return text, digest(text.encode())

    def save(self, text: str, version: str) -> str | None:
        """The new version; or None, and nothing is written, if the file is no longer at `version`."""
        with self._saving:
            if self.read()[1] != version:
                return None
            if old := self._written():
                text = text.replace("\n", "\r\n") if "\r\n" in old else text
                with self.path.open("rb") as file:
                    text = _BOM * (file.read(3) == _BOM.encode()) + text
            write_text(self.path, text)
            return self.read()[1]

    def _written(self) -> str:
        return read(self.path, self.name).text if os.path.exists(_unlinked(self.path)) else ""  # noqa: PTH110


def variants(source: Source) -> list[str]:
    table = source.document.get("variants")
    return list(table) if isinstance(table, dict) else []


def stamp(source: Source) -> str:
    """A value that changes when any file that the source names or extends changes."""
    paths = [*source.files[1:], *(_real(source, written) for _, written in paths_in(source.document))]
    marks = []
    for path in filter(None, paths):
        with suppress(OSError):
            marks.append((path, path.stat().st_mtime_ns, path.stat().st_size))
    return repr(marks)


def _visit_files(source: Source, visit: Visit) -> None:
    for key, written in paths_in(source.document):
        visit(source, key, written)


def _real(source: Source, written: str) -> Path | None:
    """The file that would be opened, after every link."""
    try:
        return Path(os.path.realpath(source.path(written)))
    except (OSError, RuntimeError, ValueError):
        return None


def _unlinked(path: Path) -> Path:
    if Path(os.path.realpath(path)) != path:
        hint = "the designer writes only the opened spec and its result; remove the link"
        raise NetspecError(Problem("is a link to another file", hint, place=Place(path.name)))
    return path
