"""Writing a first spec, from an example or a table."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from netspec.errors import NetspecError, Problem, SpecError, listed
from netspec.files import refuse_existing, write_bytes
from netspec.model.saving import refuse_unfit
from netspec.model.splitting import split
from netspec.network import StrPath
from netspec.network.loading import build, loads
from netspec.scaffold.examples import example_files
from netspec.scaffold.first_model import HIDDEN, FirstModel
from netspec.scaffold.from_edges import ontology_spec
from netspec.scaffold.infer import Outline, starter_spec
from netspec.scaffold.selection import select
from netspec.spec.editing import rewrite
from netspec.spec.overlay import entries
from netspec.spec.source import Changes, Source, from_text
from netspec.spec.text import Document, Text

_PACKED = re.compile(r"(?<=\w)\.(gz|bz2|xz|zip)$")
# The keys of [data] that do not change what is read.
_SPLIT_KEYS = {"test", "validation", "seed", "split", "group", "time"}


@dataclass(frozen=True)
class Started:
    """What `new` wrote: the spec at `path`, first among the `files`."""

    path: Path
    files: list[Path]
    notes: list[str]
    has_data: bool


def new(
    path: StrPath | None = None,
    *,
    example: str | None = None,
    data: StrPath | Sequence[StrPath] | None = None,
    edges: StrPath | Sequence[StrPath] = (),
    target: str | None = None,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    classes: bool = False,
    additive: bool = False,
    variant: str | None = None,
    set: Changes = (),
    force: bool = False,
) -> Started:
    """Write a first spec: a copy of an example, or one inferred from a table.

    Parameters
    ----------
    path : str or path, optional
        The spec to write. By default it is named after the example or the table.
    example : str, optional
        The example to copy, with its data. Give either this or `data`.
    data : str, path or a sequence of them, optional
        The table to infer a spec from. A second one, such as the samples' labels, is joined to it by name.
    edges : str, path or a sequence of them, optional
        Files that give the wiring: tables of edges, GMT, SIF, OBO or GAF.
    target : str, optional
        The column of `data` to predict.
    columns : sequence of str, optional
        The names of the columns, for a table with no header.
    sheet : str, optional
        The sheet to read, for a workbook.
    encoding : str, optional
        The code page, for text that is not Unicode.
    classes : bool, default False
        Treat the numbers in the target as class labels.
    additive : bool, default False
        Write no hidden nodes, even if cross-validation would find that interactions help.
    variant : str, optional
        The name of a ``[variants.NAME]`` table to lay over the spec.
    set : mapping or sequence of str, optional
        Keys to change, as ``{"train.decay": 0.1}`` or ``["train.decay=0.1"]``.
    force : bool, default False
        Replace files that exist with other content.

    Returns
    -------
    Started
        The `path` of the spec, all the `files` written, and `notes` on what was inferred.

    Examples
    --------
    >>> [file.name for file in netspec.new("car.toml", example="car").files]
    ['car.toml', 'car.csv']
    """
    tables, wiring = _paths(data), _paths(edges)
    if wiring and not tables:
        raise NetspecError(Problem("the edges need data to learn from", "add --data FILE --target COLUMN"))
    if wiring and additive:
        raise NetspecError(
            Problem("the edges give the wiring, so it cannot be additive", "leave out --additive")
        )
    if len(tables) > 2:
        hint = "give one of measurements, and at most one more to join to it"
        raise NetspecError(Problem(f"there are {len(tables)} tables: {listed(tables)}", hint))
    if (example is None) == (not tables) or (
        example is not None and (target or columns or sheet or encoding or classes or additive)
    ):
        hint = "netspec new [OUT.toml] --example NAME, or netspec new [OUT.toml] --data FILE --target COLUMN"
        raise NetspecError(Problem("a new spec starts from either an example or a table", hint))
    out = Path(path or f"{Path(_PACKED.sub('', str(example or (wiring or tables)[0]))).stem}.toml")
    refuse_unfit(out)
    folder, notes = out.resolve().parent, list[str]()

    def overlaid(text: str) -> Source:
        return from_text(Text(str(out), text), folder).with_overlays(variant, set).validated()

    if not tables:
        beside = example_files(example or "", out)
        text = beside.pop(out).decode()
    elif wiring:
        reading = {"columns": columns and list(columns), "sheet": sheet, "encoding": encoding}
        stated = _merged(
            {"data": {key: value for key, value in reading.items() if value}}, _stated(set, folder)
        )
        starter = ontology_spec(wiring, tables, target, folder=folder, classes=classes, stated=stated)
        beside, text, notes = {}, starter.text, list(starter.notes)
    else:
        outline = starter_spec(
            tables[0],
            target,
            folder=folder,
            columns=columns,
            sheet=sheet,
            encoding=encoding,
            classes=classes,
            join=tables[1] if tables[1:] else None,
            stated=_stated(set, folder),
        )
        first, notes = _first_model(outline, overlaid(outline.text), additive=additive)
        beside, text, notes = {}, outline.with_model(first), [*outline.notes, *notes]
    text = rewrite(text, overlaid(text).document) if variant or set else text
    if wiring or (tables and (variant or set)):
        loads(text, folder=folder, name=str(out))  # for mistakes, before anything is written
    files = {out: text.encode(), **beside}
    if not force:
        for file, content in files.items():
            refuse_existing(file, unless=content)
    for file, content in reversed(files.items()):  # the spec last, so that it never lacks its data
        write_bytes(file, content)
    return Started(out, list(files), notes, bool(tables) or "data" in overlaid(text).document)


def _first_model(outline: Outline, source: Source, *, additive: bool) -> tuple[FirstModel, list[str]]:
    """`source` has the outline's text, under the user's changes."""
    document, name = source.document, outline.name
    nodes, outputs = entries(document.get("nodes")), entries(document.get("outputs"))
    if name not in nodes or list(outputs) != [name]:
        return FirstModel({name: outline.node}), []
    node = {key: value for key, value in nodes[name].items() if key != "from"}
    stated = [*entries(document.get("train")), *["loss"] * (node != outline.node or "loss" in outputs[name])]
    stated += ["no curves"] * (entries(document.get("defaults")).get("curve") is False)
    plain = build(replace(source, document=FirstModel({name: node}).laid_on(document)))
    hidden = True if HIDDEN in nodes else False if additive or "stages" in stated else None
    changed = {key for layer in source.layers[1:] for key in entries(layer.document.get("data"))}
    train = split(plain.source, plain.encoding, outline.table if changed <= _SPLIT_KEYS else None).train
    return select(plain, train, {name: node}, hidden=hidden, stated=stated)


def _paths(given: StrPath | Sequence[StrPath] | None) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given or ())]


def _stated(changes: Changes, folder: Path) -> Document:
    """What the changes say of the data and its columns, key by key, before there is a spec to lay them on."""

    # Beside [edges], an input that is set to false stays in the document.
    blank, stated = from_text(Text("", "[edges]"), folder), Document()
    for change in (
        ({k: v} for k, v in changes.items()) if isinstance(changes, Mapping) else ([c] for c in changes)
    ):
        with suppress(SpecError):  # it is reported, with its place, once it is laid on the spec
            stated = _merged(stated, blank.with_changes(change).document)
    return stated


def _merged(base: Document, top: Document) -> Document:
    """Unlike an overlay, it keeps each `false`."""
    tables = [key for key in top if isinstance(top[key], dict) and isinstance(base.get(key), dict)]
    return base | top | {key: _merged(base[key], top[key]) for key in tables}
