"""One file of edges, in any format, as an `EdgeList`."""

import re
from contextlib import suppress
from pathlib import Path

from netspec.graph.edgelist import EdgeList
from netspec.model.edge_formats import ontologies, tables
from netspec.spec.data_sources import Edges

_READERS = {
    "gmt": ontologies.read_gmt,
    "sif": ontologies.read_sif,
    "obo": ontologies.read_obo,
    "gaf": ontologies.read_gaf,
}
_ENRICHR_LINE = re.compile(rb"[^\t]+\t(\t[^\t]+)+\t*")
_HEAD = 1 << 18  # bytes


def format_of(path: Path) -> str | None:
    """By the file's name, which may go on with .gz or .txt. None for a table."""
    named = next((end for suffix in path.suffixes[:-3:-1] if (end := suffix[1:].lower()) in _READERS), None)
    return named or ("gmt" if path.suffix.lower() == ".txt" and _is_enrichr_library(path) else None)


def _is_enrichr_library(path: Path) -> bool:
    """Enrichr names its GMT files .txt. Their descriptions are empty, and their lines differ in length."""
    lines = []
    with suppress(OSError, ValueError), path.open("rb") as file:
        lines = [line.rstrip(b"\r\n") for line in file.readlines(_HEAD) if line.strip()]
    return len({line.count(b"\t") for line in lines}) > 1 and all(map(_ENRICHR_LINE.fullmatch, lines))


def read_file(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    return _READERS.get(edges.format or format_of(path) or "", tables.read_edge_table)(path, edges, encoding)
