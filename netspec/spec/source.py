"""A spec as the user gave it: its texts, and the one document that they add up to."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from netspec.errors import DataError, Key, NetspecError, Place, Problem, SpecError, quoted, suggest
from netspec.spec import limits
from netspec.spec.learned import before_editing
from netspec.spec.migrations import migrated
from netspec.spec.names import dotted
from netspec.spec.overlay import key_in_layer, nested, overlay
from netspec.spec.schema import Spec
from netspec.spec.text import Document, Text, read, written_part
from netspec.spec.validation import validate

Changes = Mapping[str, Any] | Sequence[str]
"""Dotted keys to values, or `KEY=VALUE` as typed after `--set`."""

_FILE_KEYS = {"data": ("file", "test_file", "join"), "edges": ("file", "labels"), "trained": ("values",)}
_MOST_LOCATED = 100


@dataclass(frozen=True)
class Layer:
    document: Document
    text: Text | None
    name: str


@dataclass(frozen=True)
class Source:
    document: Document
    """With everything that it extends, and all overlays, merged in. Paths are relative to `folder`."""
    name: str = "spec"
    text: str = ""
    """What a saved spec keeps its comments and layout from."""
    folder: Path = field(default_factory=Path.cwd)
    files: tuple[Path, ...] = ()
    """The spec's file and those it extends."""
    layers: tuple[Layer, ...] = ()

    @cached_property
    def spec(self) -> Spec:
        with self.locating():
            return validate(self.document)

    @property
    def trained(self) -> Document:
        """The [trained] table, or an empty one. Unlike `spec.trained`, it costs no validation."""
        record = self.document.get("trained")
        return record if isinstance(record, dict) else {}

    def validated(self) -> "Source":
        _ = self.spec
        return self

    def path(self, written: str) -> Path:
        """A path from the spec, as short as it can be said from the working folder."""
        full = Path(os.path.normpath(self.folder / _expanded(written)))
        return full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full

    def existing_file(self, *key: str | int) -> Path:
        """The file that a key such as data.file names."""
        written = dict(paths_in(self.document))[key]
        if not os.path.exists(path := self.path(written)):  # noqa: PTH110 (Path.exists raises on odd names)
            hint = f"looked for {path}; paths are relative to the spec"
            problem = Problem(f"there is no file {quoted(written)}", hint, (*key, written))
            raise DataError(self.located(problem))
        return path

    def named_files(self) -> list[Path]:
        """Every file that the spec is read from or names."""
        return [*self.files, *(self.path(name) for _, name in paths_in(self.document))]

    def overlaid(self, layer: Layer) -> "Source":
        layers = (*self.layers, layer)
        document = self.document
        if isinstance(document.get("trained"), dict) and layer.document:
            document = {**document, "trained": before_editing(document)}
        with replace(self, layers=layers).locating():
            document = overlay(document, layer.document)
        return replace(self, document=document, layers=layers)

    def with_variant(self, name: str) -> "Source":
        variants = self.document.get("variants")
        variants = variants if isinstance(variants, dict) else {}
        if not isinstance(variants.get(name), dict):
            hint = suggest(name, variants) or f"add a table [{dotted(('variants', name))}]"
            raise SpecError(Problem(f"there is no variant {quoted(name)}", hint, place=Place(self.name)))
        key = ("variants", name)
        declaring = next(
            (layer for layer in reversed(self.layers) if written_part(layer.document, key) == key), None
        )
        text = replace(declaring.text, prefix=key) if declaring and declaring.text else None
        return self.overlaid(Layer(variants[name], text, self.name))

    def with_changes(self, changes: Changes) -> "Source":
        source = self
        if isinstance(changes, Mapping):
            for key, value in changes.items():
                document = nested(parse_key(key), plain(value))
                source = source.overlaid(Layer(document, None, f"{key} = {value}"[:100]))
        else:
            for change in changes:
                text = _assignment(change)
                source = source.overlaid(Layer(text.parse(), text, text.name))
        return source

    def with_overlays(self, variant: str | None, changes: Changes) -> "Source":
        return (self if variant is None else self.with_variant(variant)).with_changes(changes)

    def with_settings(self, settings: Mapping[str, Any]) -> "Source":
        """Overlay keys of [train]."""
        return self.overlaid(Layer({"train": plain(settings)}, None, "settings")) if settings else self

    def located(self, problem: Problem) -> Problem:
        """The problem with its place: in the topmost layer that spells out most of its key."""
        if problem.place is not None:
            return problem
        parts = [
            (written_part(layer.document, key_in_layer(problem.key, self.document, layer.document)), layer)
            for layer in reversed(self.layers)
        ]
        key, layer = max(parts, key=lambda part: len(part[0]), default=((), None))
        place = None
        while layer and layer.text and key and not place:
            place, key = layer.text.locate(key), written_part(layer.document, key[:-1])
        if problem.part:
            text, start, end = problem.part
            place = layer.text.within(place, text, start, end) if place and layer and layer.text else None
            place = place or Text(
                f"{layer.name if layer else self.name}, in {dotted(problem.key)}", text
            ).place(start, end - start)
        return replace(problem, place=place or Place(layer.name if layer and key else self.name))

    def locate_all(self, problems: Sequence[Problem]) -> list[Problem]:
        """In the order of the text. Each place costs a parse, so a long text gets fewer."""
        most = max(min(_MOST_LOCATED, 5_000_000 // (len(self.text) + 1)), 3)
        first = [self.located(problem) for problem in problems[:most]]
        first.sort(key=lambda p: (p.place.file, p.place.line or 0, p.place.column or 0) if p.place else ())
        return [*first, *(replace(p, place=p.place or Place(self.name)) for p in problems[most:])]

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give errors raised inside their places in this source."""
        try:
            yield
        except NetspecError as error:
            if all(problem.place for problem in error.problems):
                raise
            raise type(error)(*self.locate_all(error.problems)) from None


def paths_in(document: Document) -> Iterator[tuple[Key, str]]:
    """The keys that name files, and what they say."""
    for name, keys in _FILE_KEYS.items():
        found = document.get(name)
        tables = (
            [((name, at), t) for at, t in enumerate(found)] if isinstance(found, list) else [((name,), found)]
        )
        for place, table in tables:
            if isinstance(table, dict):
                yield from (((*place, key), table[key]) for key in keys if isinstance(table.get(key), str))


def _expanded(written: str) -> Path:
    return Path(os.path.expanduser(written))  # noqa: PTH111 (Path.expanduser raises on a name like ~old.csv)


def plain(value: Any) -> Any:
    """Python values as TOML would have given them: no tuples, arrays or paths, and no None."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def parse_key(key: str) -> Key:
    """The parts of a dotted key with TOML's quoting."""
    document: Any = Text(f"the key {key}", f"{key} = 0").parse()
    parts = []
    while isinstance(document, dict) and document:
        parts.append(next(iter(document)))
        document = document[parts[-1]]
    if not parts:
        raise SpecError(Problem(f"{quoted(key)} is not a key", "write one such as train.rate"))
    return tuple(parts)


def _assignment(change: str) -> Text:
    """`KEY=VALUE` as TOML. A shell eats quotes, so a value that is not TOML is taken for a word."""
    match = re.fullmatch(r"((?:\"(?:\\.|[^\"\\])*\"|'[^']*'|[^=\"'])+)=(.+)", change, re.S)
    if not match:
        hint = "write KEY=VALUE, as in --set train.rate=0.1"
        raise SpecError(Problem(f"cannot read --set {change}", hint, place=Place("--set")))
    key, value = match[1], match[2].strip()
    if re.fullmatch(r"[-+]?\.\d+|True|False", value):
        value = value.lower().replace(".", "0.")
    try:
        Text("", f"value = {value}").parse()
    except SpecError:
        value = value if value[:1] in "[{\"'" else quoted(value)
    return Text("--set", f"{key}={value}")


def rebased(document: Document, old: Path, new: Path) -> Document:
    """The document with its paths, and those of its variants, relative to `new` instead of `old`."""
    if old == new:
        return document
    return with_paths(
        document, lambda path: path if _expanded(path).is_absolute() else relative(old / path, new)
    )


def with_paths(document: Document, change: Callable[[str], str]) -> Document:
    """The document with each of its paths changed, and those of its variants."""
    result = document | {name: deepcopy(document[name]) for name in _FILE_KEYS if name in document}
    for key, written in paths_in(document):
        table: Any = result
        for part in key[:-1]:
            table = table[part]
        table[key[-1]] = change(written)
    if isinstance(result.get("variants"), dict):
        result["variants"] = {
            name: with_paths(variant, change) if isinstance(variant, dict) else variant
            for name, variant in result["variants"].items()
        }
    return result


def relative(path: Path, folder: Path) -> str:
    """How a spec in `folder` names `path`."""
    same_drive = path.absolute().drive == folder.absolute().drive
    return Path(os.path.relpath(path, folder) if same_drive else path.absolute()).as_posix()


def from_file(path: Path, children: tuple[Path, ...] = ()) -> Source:
    return from_text(read(path, str(path)), path.resolve().parent, (*children, path.resolve()))


def from_text(text: Text, folder: Path, files: tuple[Path, ...] = ()) -> Source:
    return from_document(text.parse(), folder, files, text)


def from_document(
    document: Document, folder: Path, files: tuple[Path, ...] = (), text: Text | None = None
) -> Source:
    name = text.name if text else "spec"
    layer = Layer(document, text, name)
    own = Source(document, name, text.text if text else "", folder, files, (layer,))
    extends = document.get("extends")
    if not isinstance(extends, str):
        return replace(own, document=migrated(document))
    if len(files) >= limits.EXTENDS:
        message = f"extends {quoted(extends)} makes a chain of more than {limits.EXTENDS} specs"
        hint = "merge some of them; `netspec convert` writes a spec and all that it extends as one file"
        raise SpecError(own.located(Problem(message, hint, ("extends", extends))))
    path = own.path(extends)
    if not os.path.isfile(path) or path.resolve() in files:  # noqa: PTH113 (Path.is_file raises on odd names)
        cause = "leads back to this spec" if os.path.isfile(path) else "is not a file"  # noqa: PTH113
        hint = "paths are relative to the spec"
        raise SpecError(
            own.located(Problem(f"extends {quoted(extends)} {cause}", hint, ("extends", extends)))
        )
    parent = from_file(path, files)
    inherited = rebased(parent.document, parent.folder, folder)
    rest = {key: value for key, value in document.items() if key != "extends"}
    base = replace(own, document=inherited, files=parent.files, layers=parent.layers)
    return base.overlaid(replace(layer, document=rest))
