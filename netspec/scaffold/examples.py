"""The example specs that come with netspec."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlrt

from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.spec import source as sources
from netspec.spec.editing import rewrite


def examples() -> dict[str, Path]:
    """`FOLDER/STEM` for every spec, and `FOLDER` for the one named after it, or else its first."""
    found: dict[str, Path] = {}
    for path in sorted(Path(str(files("netspec.examples"))).glob("*/*.toml")):
        folder = path.parent.name
        if ".trained" not in path.suffixes:
            found[folder] = path if path.stem == folder else found.get(folder, path)
            found[f"{folder}/{path.stem}"] = path
    return found


def titles() -> dict[str, str]:
    """Each spec's `FOLDER/STEM` to its `name`."""
    specs = {name: path for name, path in examples().items() if "/" in name}
    return {name: sources.from_file(path).document.get("name", "") for name, path in specs.items()}


def example_files(name: str, out: Path) -> dict[Path, bytes]:
    """The files that make `out` a copy of an example: the spec, standing alone, and its data beside it."""
    known = examples()
    if name not in known:
        raise NetspecError(Problem(f"there is no example {quoted(name)}", suggest(name, known)))
    source = sources.from_file(known[name])
    contents: dict[Path, bytes] = {}

    def beside(written: str) -> str:
        path = source.path(written)
        contents[out.parent / path.name] = path.read_bytes()
        return path.name

    text = rewrite(_standing_alone(source), sources.with_paths(source.document, beside))
    return {**contents, out: text.encode()}


def _standing_alone(source: sources.Source) -> str:
    """A spec that extends another, as that one's text with the changes made, and with the comments of both."""
    if len(source.files) == 1:
        return source.text
    parent = sources.from_file(source.files[1])
    merged, own = tomlrt.loads(rewrite(_standing_alone(parent), source.document)), tomlrt.loads(source.text)
    # The comment at the top tells of the whole file, so the parent's gives way.
    heading = own.preamble or own.leading_comments.pop(next(iter(own)), ())
    merged.leading_comments.pop(next(iter(merged)), None)
    merged.preamble = heading
    _take_comments(merged, own, parent.document)
    if (named := list(own.get("nodes", ()))) and set(named) - set(parent.document.get("nodes", ())):
        # New nodes would land after the output that they feed.
        merged["nodes"].sort(key=lambda name: named.index(name) if name in named else -1)
    return tomlrt.dumps(merged)


def _take_comments(merged: Any, own: Any, inherited: Any) -> None:
    """A comment beside a value that has changed may no longer be true, and is dropped."""
    for name in (name for name in own if name in merged):
        before = inherited.get(name) if isinstance(inherited, dict) else None
        above, beside = own.leading_comments.get(name), own.comments.get(name)
        is_section = _is_section(merged[name])
        if _is_section(own[name]) and own[name].has_header:
            above, beside = own[name].header_leading_comments, own[name].header_comment
        if is_section and isinstance(own[name], dict):
            _take_comments(merged[name], own[name], before)
            if above and merged[name].has_header:
                merged[name].header_leading_comments = above
        elif not isinstance(merged[name], tomlrt.AoT):
            if above:
                merged.leading_comments[name] = above
            if beside:
                merged.comments[name] = beside
            elif merged[name] != before:
                merged.comments.pop(name, None)


def _is_section(value: Any) -> bool:
    return isinstance(value, tomlrt.Table) and not value.is_inline
