"""How to read a user's files of edges and of measurements: the [edges] and [data] tables of a first spec."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from netspec.data.tables import Table, fold, read_table
from netspec.data.tables.matrix import naming_column
from netspec.data.tables.notation import readings
from netspec.data.tables.request import ROW_NAMES
from netspec.errors import DataError
from netspec.graph.edgelist import EdgeList
from netspec.model.edge_file import no_shared_names
from netspec.model.edge_formats import format_of, read_file
from netspec.model.edge_formats.tables import ENDS, is_adjacency_matrix, is_membership_matrix
from netspec.spec.data_sources import Data, Edges
from netspec.spec.text import Document

_GAF_IDENTIFIER = 2


class EdgeFile:
    """A file, the keys that read it, and its edges. Until `resolve`, a guess may have them the wrong way round."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding
        self.keys: Document = {}
        self.first_row: list[str] = []
        """Of a table that does not say which of its columns is the source."""
        self.ends: tuple[str, str] | None = None
        """The usual headers, of a table that has them."""
        if format_of(path) is None:
            table = read_table(path, expect=[*sum(ENDS, ())], encoding=encoding, row_names=True)
            self.ends = next((pair for pair in ENDS if all(map(table.find, pair))), None)
            if self.ends or is_adjacency_matrix(table):
                pass
            elif is_membership_matrix(table):
                self.keys = {"format": "matrix"}
            elif len(table.names) < 2:
                hint = "a table of edges has a source and a target in each row; or give GMT, SIF, OBO or GAF"
                raise table.request.refusal("has only one column", hint)
            else:
                self.first_row = list(table.names[:2])
                self.keys = {"header": False, "source": 1, "target": 2}
        self.edges = self.read()

    def read(self, **keys: object) -> EdgeList:
        return read_file(self.path, Edges.model_validate({"file": "", **self.keys, **keys}), self.encoding)

    def candidates(self) -> list[str]:
        """The names that may turn out to be measured."""
        is_gaf = format_of(self.path) == "gaf"
        return self.edges.names + (self.read(source=_GAF_IDENTIFIER).names if is_gaf else [])

    def resolve(self, others: Sequence["EdgeFile"], columns: set[str]) -> None:
        """Choose what the file leaves open, by the other files and the folded names of the measured `columns`."""
        known = columns.union(*({*map(fold, other.edges.names)} for other in others))

        def shared(edges: EdgeList) -> int:
            return sum(fold(name) in known for name in edges.names)

        if alternative := {"gaf": {"source": _GAF_IDENTIFIER}, "gmt": {"target": 1}}.get(
            format_of(self.path) or ""
        ):
            if shared(edges := self.read(**alternative)) > shared(self.edges):
                self.keys, self.edges = alternative, edges
        elif self.first_row:
            self._infer_header(known)
            self._infer_direction(columns, known)
        elif self.ends and self._has_only_targets_among(columns):
            self.keys = {"source": self.ends[1], "target": self.ends[0]}
            self.edges = self.read()

    def _has_only_targets_among(self, columns: set[str]) -> bool:
        """Tables of regulators and their genes call the gene the target."""
        is_measured = np.array([fold(name) in columns for name in self.edges.names])
        return bool(is_measured.any() and not is_measured[self.edges.source].any())

    def _infer_header(self, known: set[str]) -> None:
        """The first row is an edge if one of its names comes again, here or elsewhere."""
        below = {*map(fold, self.edges.take(slice(1, None)).names)}
        if (below | known).isdisjoint(map(fold, self.first_row)):
            self.keys = dict(zip(ENDS[0], self.first_row, strict=True))
            self.edges = self.read()

    def _infer_direction(self, columns: set[str], known: set[str]) -> None:
        """Signal starts from what is measured or named elsewhere, and gathers from many names into few."""

        def score(edges: EdgeList) -> tuple[int, int, int]:
            sources = {fold(edges.names[at]) for at in edges.sources().tolist()}
            return len(sources & columns), len(sources & known), len(sources)

        flipped = replace(self.edges, source=self.edges.target, target=self.edges.source)
        if score(flipped) > score(self.edges):
            self.keys |= {"source": self.keys["target"], "target": self.keys["source"]}
            self.edges = flipped


def find_measurements(
    paths: Sequence[Path], names: list[str], target: str | None, data: Data
) -> tuple[Path, Document, list[str]]:
    """The table that has the most of these names, the keys of [data] that read it, and its variables' names."""
    wanted, found = set(map(fold, names)), []
    for path in paths:
        is_first = path == paths[0]
        table = read_table(
            path,
            # In a matrix of text, expected names would make a gene's row look like the header.
            expect=names if ".h5ad" in path.suffixes else (),
            columns=data.columns if is_first else None,
            sheet=data.sheet if is_first else None,
            encoding=data.encoding,
            row_names=True,
        )
        column, in_rows = naming_column(table, names)
        in_header = len(wanted.intersection(map(fold, table.names)))
        found.append((max(in_rows, in_header), path, table, column if in_rows > in_header else None))
    count, path, table, by = max(found, key=lambda each: (each[0], len(each[2].names) * len(each[2])))
    if not count:
        others = [each[2] for each in found if each[2] is not table]
        raise DataError(no_shared_names(table.origin, _likely_variables(table, others, target), names))
    if by is None:
        return path, {}, [*table.names, *table.piece.unread]
    return path, {"transpose": by == ROW_NAMES or by}, table.words(by, markers=False)[1]


def _likely_variables(table: Table, others: list[Table], target: str | None) -> list[str]:
    """Its rows' names, if the table of labels names its columns, or it is long and lacks the target."""
    if others:
        is_transposed = naming_column(others[0], table.names)[1] > 1
    else:
        is_transposed = len(table) > len(table.names) and not (target and table.find(target))
    if not is_transposed:
        return list(table.names)
    texts = [name for name in table.names[:3] if not any(map(readings, table.head(name, 5)))]
    return max((table.words(name)[1] for name in texts or table.names[:1]), key=len)
