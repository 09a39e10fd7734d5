"""What every importer makes: a spec's document, not yet compiled, so that overlays can still be laid on it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from netspec.data.tables.decoding import decode
from netspec.errors import Place, Problem, SpecError, quoted
from netspec.graph.edgelist import EdgeList
from netspec.model.to_spec import IN_MEMORY, MOST_INLINE
from netspec.network import Network, loading
from netspec.spec.names import ALL_INPUTS, looks_like_member
from netspec.spec.source import Changes, Layer, Source, plain
from netspec.spec.text import Document
from netspec.spec.values import short_form
from netspec.version import __version__

Edge = tuple[str, str, dict[str, Any]]
"""Source, target, and the keys of its parameter."""


@dataclass(frozen=True)
class Draft:
    document: Document
    edges: Sequence[Edge] = ()
    """Beside those that the document has."""
    notes: Sequence[str] = ()
    """What the user should know of how the source was read."""
    files: tuple[Path, ...] = ()

    def network(self, name: str, variant: str | None = None, changes: Changes = ()) -> Network:
        """`name` stands for the source in messages."""
        document, edges = self._with_edges()
        folder = self.files[0].resolve().parent if self.files else Path.cwd()
        source = Source(
            document, name, folder=folder, files=self.files, layers=(Layer(document, None, name),)
        )
        return loading.build(source, variant, changes, edges)

    def _with_edges(self) -> tuple[Document, EdgeList | None]:
        """A few edges are written inline. With many, those that have only a weight go into an edge list."""
        document, is_large = plain(self.document), len(self.edges) > MOST_INLINE
        index: dict[str, int] = {}
        rows = []
        for source, target, parameter in self.edges:
            if is_large and parameter.keys() <= {"value"}:
                ends = [index.setdefault(name, len(index)) for name in (source, target)]
                rows.append((*ends, parameter.get("value", np.nan)))
            else:
                node = document["nodes"].get(target, {})
                node.setdefault("from", {})[source] = short_form(parameter)
                document["nodes"][target] = node
        for name, node in document["nodes"].items():
            if node and "from" in node:
                document["nodes"][name] = {"from": node["from"], **node}
        if not rows:
            return document, None
        sources, targets, weights = map(np.array, zip(*rows, strict=True))
        return {**document, "edges": {"file": IN_MEMORY}}, EdgeList(list(index), sources, targets, weights)


def imported(document: Document) -> Document:
    """Mark the weights as trained, so that decay does not shrink toward them as it does toward hand values."""
    return {**document, "trained": {"version": __version__}}


def free_name(wanted: str, taken: Collection[str]) -> str:
    """`wanted`, or else the nearest name that is neither reserved nor taken."""
    name = re.sub(r"\[(.*)\]$", r"(\1)", wanted, flags=re.S) if looks_like_member(wanted) else wanted
    while name in taken or name == ALL_INPUTS or not name.strip():
        name += "_"
    return name


def refusal(message: str, hint: str = "", line: int | None = None) -> SpecError:
    """The file's name is added by whoever opened it."""
    return SpecError(Problem(message, hint, place=None if line is None else Place("", line)))


def in_file(error: SpecError, name: str) -> SpecError:
    places = [problem.place or Place("") for problem in error.problems]
    located = zip(error.problems, places, strict=True)
    return SpecError(*(replace(p, place=replace(place, file=place.file or name)) for p, place in located))


def read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        raise refusal(f"cannot be read: {getattr(error, 'strerror', error)}", "check the path") from None
    if not content.strip():
        raise refusal("is empty")
    return content


def read_text(path: Path) -> str:
    """With plain line ends, and no byte order mark."""
    try:
        text = decode(read_bytes(path))
    except UnicodeError:
        raise refusal(
            "is not text in a known encoding", "unpack it if it is packed, or save it as UTF-8"
        ) from None
    return re.sub(r"\r\n?", "\n", text).removeprefix("\ufeff")


def finite(text: Any, what: str, line: int | None = None) -> float:
    try:
        if not isinstance(text, bool) and isfinite(number := float(text)):
            return number
    except (ValueError, TypeError, OverflowError):
        pass
    raise refusal(f"{what} is {quoted(str(text)[:40])}, which is not a finite number", line=line)


def whole(text: str, what: str, line: int | None = None) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text):
        raise refusal(f"{what} is {quoted(text[:40])}, which is not a whole number", line=line)
    return int(text)
