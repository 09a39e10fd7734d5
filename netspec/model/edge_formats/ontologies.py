"""The text formats of gene sets and pathways: GMT, SIF, OBO and GAF."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from netspec.arrays import Ints
from netspec.data.tables import fold
from netspec.data.tables.reading import read_whole_text
from netspec.data.tables.spelling import spelled
from netspec.errors import DataError, Place, Problem, listed, quoted
from netspec.graph.edgelist import EdgeList
from netspec.model.edge_formats.tables import SIGNS
from netspec.spec.data_sources import Edges

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z:_-]*\d[\d.]*")
_MEMBERSHIP = re.compile(r",\d+\.\d+$")
"""Some of Enrichr's libraries write a degree of membership after each gene, as in TP53,1.0."""
_GAF_FIELDS, _GAF_SYMBOL, _GAF_QUALIFIER, _GAF_TERM = 15, 3, 4, 5

Line = tuple[int, list[str]]


def read_gmt(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    """Each line has a set's name, a description, and then its genes, which feed it.

    Where every description is an identifier of its own, as in Reactome, that names the set.
    """
    lines = list(_fields(read_whole_text(path, encoding), "#"))
    rule = "a line of GMT has a name, a description and then the genes, with tabs between"
    _refuse_short(path, lines, 2, rule)
    firsts, seconds = ([fields[at] for _, fields in lines] for at in (0, 1))
    are_identifiers = [all(map(_IDENTIFIER.fullmatch, column)) for column in (firsts, seconds)]
    are_distinct = len(set(seconds)) == len(seconds)
    by_second = _column(edges.target, "target", 2) or 1 + (are_identifiers == [False, True] and are_distinct)
    names, labels = (seconds, firsts) if by_second == 2 else (firsts, seconds)
    if "" in names:
        raise _refusal(path, "this set has no name", rule, lines[names.index("")][0])
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        message = (
            f"has more than one line for {len(twice):,} of its {len(set(names)):,} sets: {listed(twice)}"
        )
        line = lines[names.index(twice[0], names.index(twice[0]) + 1)][0]
        raise _refusal(path, message, "merge them, or rename one", line)
    rows = [
        (gene, name, line) for name, (line, f) in zip(names, lines, strict=True) for gene in f[2:] if gene
    ]
    if all(_MEMBERSHIP.search(gene) for gene, _, _ in rows):
        rows = [(gene.rpartition(",")[0], name, line) for gene, name, line in rows]
    common = {label for label, count in Counter(labels).items() if 2 * count > max(len(labels), 2)}
    said = {
        name: label
        for name, label in zip(names, labels, strict=True)
        if fold(label) not in ("", "na") and "://" not in label and label not in common
    }
    return replace(_edge_list(path, rows, rule), labels=said)


def read_sif(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    """Each line has a source, a relation and its targets. A relation such as "inhibits" or -1 is a sign."""
    text = read_whole_text(path, encoding)
    text = text if "\t" in text.strip() else re.sub(r"(?m)^ +", "", text)
    lines = [
        (n, [*filter(None, fields)])
        for n, fields in _fields(text, "#", "\t" if "\t" in text.strip() else " ")
    ]
    lines = [line for line in lines if len(line[1]) > 1]  # a name alone is a node with no edge
    rule = "a line of SIF has a source, a relation and one target or more"
    _refuse_short(path, lines, 3, rule)
    _refuse_unknown_relations(path, edges, {fields[1] for _, fields in lines})
    lines = [line for line in lines if edges.relations is None or line[1][1] in edges.relations]
    found = _edge_list(path, [(f[0], target, line) for line, f in lines for target in f[2:]], rule)
    signs = np.array([SIGNS.get(fold(fields[1]), np.nan) for _, fields in lines for _ in fields[2:]])
    return (
        found
        if np.isnan(signs).all() or "sign" in edges.ignore
        else replace(found, attributes={"sign": signs})
    )


def read_obo(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    """Each term feeds those that it is a kind of or a part of. Obsolete terms are left out."""
    import obonet

    rule = "a term of OBO starts with [Term], and has lines such as id: GO:0006281 and is_a: GO:0006259"
    # obonet needs a blank line before each stanza, and logs a warning if the header names no ontology.
    text = "ontology: unnamed\n" + read_whole_text(path, encoding).lstrip()
    text = re.sub(r"(?m)^(?=\[\w+\])", "\n", text)
    try:
        graph = obonet.read_obo(io.StringIO(text))
    except (ValueError, KeyError, IndexError) as error:
        cause = "a term has no id" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise _refusal(path, f"is not valid OBO: {cause}", rule) from None
    _refuse_unknown_relations(path, edges, {relation for *_, relation in graph.edges})
    relations = edges.relations or ("is_a", "part_of")
    pairs = dict.fromkeys((child, parent) for child, parent, relation in graph.edges if relation in relations)
    labels = {term: name for term, name in graph.nodes(data="name") if name}
    return replace(_edge_list(path, [(*pair, 0) for pair in pairs], rule), labels=labels)


def read_gaf(path: Path, edges: Edges, encoding: str | None) -> EdgeList:
    """Each gene feeds the terms that it is annotated with, but for those marked NOT."""
    lines = list(_fields(read_whole_text(path, encoding), "!"))
    rule = f"a line of GAF has {_GAF_FIELDS} fields or more, with tabs between"
    gene = _column(edges.source, "source", _GAF_FIELDS) or _GAF_SYMBOL
    _refuse_short(path, lines, max(gene, _GAF_TERM), rule)
    rows = {
        (fields[gene - 1], fields[_GAF_TERM - 1]): line
        for line, fields in lines
        if fields[gene - 1]
        and fields[_GAF_TERM - 1]
        and "NOT" not in fields[_GAF_QUALIFIER - 1].upper().split("|")
    }
    return _edge_list(path, [(*pair, line) for pair, line in rows.items()], rule)


def _fields(text: str, comment: str, separator: str = "\t") -> Iterator[Line]:
    """The lines that are neither blank nor comments. A spreadsheet may have put quotes round a field."""
    for number, line in enumerate(text.split("\n"), 1):
        is_quoted = '"' in line and len(line) < csv.field_size_limit() and not line.count('"') % 2
        cells = next(csv.reader([line], delimiter=separator)) if is_quoted else line.split(separator)
        fields = [cell.strip() for cell in cells] if line.isascii() else list(map(spelled, cells))
        if any(fields) and not fields[0].startswith(comment):
            yield number, fields


def _column(stated: str | int | None, key: str, most: int) -> int | None:
    if isinstance(stated, str) or (stated or 0) > most:
        message = f"{key} must be a number from 1 to {most}, as this format has no header"
        raise DataError(Problem(message, key=(key,)))
    return stated


def _refusal(path: Path, message: str, hint: str, line: int | None = None) -> DataError:
    return DataError(Problem(message, hint, place=Place(str(path), line)))


def _refuse_short(path: Path, lines: list[Line], least: int, rule: str) -> None:
    if short := [line for line in lines if len(line[1]) < least]:
        examples = listed([" ".join(fields)[:40] for _, fields in short], 3)
        message = f"has too few fields on {len(short):,} of its {len(lines):,} lines: {examples}"
        raise _refusal(path, message, rule, short[0][0])


def _refuse_unknown_relations(path: Path, edges: Edges, known: set[str]) -> None:
    for relation in edges.relations or ():
        if relation not in known:
            hint = f"it has {listed(sorted(known), 16)}"
            raise DataError(Problem(f"{path} has no relation {quoted(relation)}", hint, ("relations",)))


def _edge_list(path: Path, rows: Sequence[tuple[str, str, int]], rule: str) -> EdgeList:
    """From each edge's source, target and line, which is 0 if unknown."""
    if not rows:
        raise _refusal(path, "has no edges", rule)
    index: dict[str, int] = {}
    *ends, lines = zip(*rows, strict=True)
    source, target = (np.array([index.setdefault(name, len(index)) for name in names]) for names in ends)
    locate = partial(_at_line, str(path), np.array(lines))
    return EdgeList(list(index), source, target, np.full(len(rows), np.nan), locate)


def _at_line(file: str, lines: Ints, row: int, _: str | None, message: str, hint: str) -> Problem:
    return Problem(message, hint, place=Place(file, int(lines[row]) or None))
