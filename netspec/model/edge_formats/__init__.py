"""One file of edges, in any format, as an `EdgeList`."""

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


def format_of(path: Path) -> str | None:
    """By the file's name, which may go on with .gz or .txt. None for a table."""
    return next((end for suffix in path.suffixes[:-3:-1] if (end := suffix[1:].lower()) in _READERS), None)


def read_file(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    return _READERS.get(edges.format or format_of(path) or "", tables.read_edge_table)(path, edges, encoding)
