"""From a file, a text or a dict to a `Network`, with all of a spec's mistakes reported at once."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from netspec.errors import Place, Problem, SpecError, quoted
from netspec.graph.edgelist import EdgeList
from netspec.graph.symbols import MAY_FOLLOW
from netspec.network import Network, StrPath
from netspec.spec import source as sources
from netspec.spec.source import Changes, Source
from netspec.spec.text import Document, Text
from netspec.spec.validation import INVALID, STRAY

_ROUNDS = 4
_TABLES = (".csv", ".tsv", ".tab", ".dat", ".data", ".parquet", ".xlsx", ".xls", ".ods")


def load(path: StrPath, *, variant: str | None = None, set: Changes = ()) -> Network:
    """Read a spec file.

    Parameters
    ----------
    path
        A TOML file.
    variant
        The `[variants.NAME]` table to apply.
    set
        Dotted keys to values, such as `{"train.decay": 1}`, applied after the variant.

    Returns
    -------
    Network
        The compiled spec. A `SpecError` lists all of its mistakes at once.

    Examples
    --------
    >>> path = netspec.new("car.toml", example="car").path
    >>> netspec.load(path, set={"nodes.costly.from.maint": 5}).weights["maint", "costly"]
    5.0
    """
    path = Path(path)
    try:
        source = sources.from_file(path)
    except SpecError:
        if problem := _mistaken_file(path):
            raise SpecError(replace(problem, place=Place(str(path)))) from None
        raise
    return build(source, variant, set)


def _mistaken_file(path: Path) -> Problem | None:
    if os.path.isfile(path) and path.suffix.lower() in _TABLES:  # noqa: PTH113 (Path.is_file raises on odd names)
        hint = "start a spec from it: netspec new --data FILE --target COLUMN"
        return Problem("is a table, not a spec", hint)
    if not os.path.isfile(path) and os.path.isfile(spec := f"{path}.toml"):  # noqa: PTH113
        return Problem("is not a file", f"did you mean {quoted(spec)}?")
    return None


def loads(
    text: str, *, folder: StrPath = ".", name: str = "spec", variant: str | None = None, set: Changes = ()
) -> Network:
    """Read a spec from text.

    Parameters
    ----------
    text
        TOML.
    folder
        What the spec's paths are relative to.
    name
        What messages call the text.
    variant
        The `[variants.NAME]` table to apply.
    set
        Dotted keys to values, such as `{"train.decay": 1}`, applied after the variant.

    Returns
    -------
    Network

    Examples
    --------
    >>> netspec.loads("inputs.x = {}\\nnodes.y.from.x = 2", name="line")
    <Network "line": 2 nodes, 1 edge>
    """
    return build(
        sources.from_text(Text(name, text.removeprefix("\ufeff")), Path(folder).resolve()), variant, set
    )


def from_dict(
    document: Mapping[str, Any], *, folder: StrPath = ".", edges: EdgeList | None = None
) -> Network:
    """Build a network from a dict that is shaped like a spec.

    Parameters
    ----------
    document
        What a TOML parser would give.
    folder
        What the spec's paths are relative to.
    edges
        Edges as arrays, in place of an edge file.

    Returns
    -------
    Network

    Examples
    --------
    >>> netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": {"x": 2}}}}).weights["x", "y"]
    2.0
    """
    return build(sources.from_document(sources.plain(document), Path(folder).resolve()), edges=edges)


def build(
    source: Source, variant: str | None = None, changes: Changes = (), edges: EdgeList | None = None
) -> Network:
    source = source.with_overlays(variant, changes)
    try:
        return Network(source, edges)
    except SpecError as error:
        raise SpecError(*_with_later_problems(source, edges, list(error.problems))) from None


def _with_later_problems(source: Source, edges: EdgeList | None, problems: list[Problem]) -> list[Problem]:
    """A bad key stops a spec before its wiring is looked at. So leave such keys out, and look again."""
    found = problems
    for _ in range(_ROUNDS):
        if not all(problem.kind in (INVALID, STRAY) for problem in found):
            break
        source = replace(source, document=_without_keys(source.document, found))
        try:
            Network(source, edges)
            break
        except SpecError as error:
            found = list(error.problems)
        spoiled = {problem.key[:2] for problem in problems}
        # A name that was lost with a bad entry, or a whole bad table, would be reported again at each use.
        if any(map(_loses_names, problems)):
            break
        problems += [
            problem
            for problem in found
            if problem.kind != MAY_FOLLOW
            and not (problem.kind in (INVALID, STRAY) and problem.key[:2] in spoiled)
        ]
    return sorted(problems, key=lambda p: (p.place.file, p.place.line or 0) if p.place else ("", 0))


def _loses_names(problem: Problem) -> bool:
    key = problem.key
    if len(key) == 1:
        return problem.kind != STRAY
    return len(key) == 2 and key[0] in ("inputs", "nodes", "edges")


def _without_keys(document: Document, problems: list[Problem]) -> Document:
    document = copy.deepcopy(document)
    for problem in problems:
        table: Any = None
        value: Any = document
        for part in problem.key:
            if not (isinstance(value, dict) and part in value):
                break
            table, name, value = value, part, value[part]
        if table is not None:
            del table[name]
    return document
