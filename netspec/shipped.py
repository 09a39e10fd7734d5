"""The example specs that come with netspec."""

from importlib.resources import files
from pathlib import Path

from netspec.errors import NetspecError, Problem, quoted, suggest
from netspec.spec import source as sources
from netspec.spec.editing import rewrite

_FILE_KEYS = (("data", "file"), ("data", "test_file"), ("edges", "file"))


def examples() -> dict[str, Path]:
    """`FOLDER/STEM` for every spec, and `FOLDER` for the one named after it, or else its first."""
    found: dict[str, Path] = {}
    for path in sorted(Path(str(files("netspec.examples"))).glob("*/*.toml")):
        folder = path.parent.name
        if ".trained" not in path.suffixes:
            found[folder] = path if path.stem == folder else found.get(folder, path)
            found[f"{folder}/{path.stem}"] = path
    return found


def example_files(name: str, out: Path) -> dict[Path, bytes]:
    """The files that make `out` a copy of an example: the spec, standing alone, and its data beside it."""
    known = examples()
    if name not in known:
        raise NetspecError(Problem(f"there is no example {quoted(name)}", suggest(name, known)))
    source = sources.from_file(known[name])
    contents: dict[Path, bytes] = {}

    def beside(document: dict[str, object]) -> dict[str, object]:
        document = dict(document)
        for table, key in _FILE_KEYS:
            entry = document.get(table)
            if isinstance(entry, dict) and key in entry:
                path = source.path(entry[key])
                contents[out.parent / path.name] = path.read_bytes()
                document[table] = {**entry, key: path.name}
        if isinstance(variants := document.get("variants"), dict):
            document["variants"] = {name: beside(variant) for name, variant in variants.items()}
        return document

    text = rewrite(source.text, beside(source.document))
    return {**contents, out: text.encode()}
