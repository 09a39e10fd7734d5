"""The files and rows that a spec names: reading them, and splitting them as it says."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netspec.data.dataset import Dataset, read_dataset
from netspec.data.encoding import Encoding
from netspec.data.split import TEST, VALIDATION, Sides, hold_out
from netspec.data.tables import Table, fold, read_chunks, read_table
from netspec.errors import DataError, Key, Place, Problem, SpecError, listed, quoted
from netspec.graph.edgelist import EdgeList
from netspec.spec.source import Source, relative

Rows = Any
"""A path, a DataFrame, a dict of columns, a list of dicts or a `Table`."""

_SIDES = ("train", "validation", "test")
_USUAL_TEST = 0.25


def _named_file(source: Source, written: str, key: Key) -> Path:
    path = source.path(written)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on odd names)
        hint = f"looked for {path}; paths are relative to the spec"
        raise DataError(source.located(Problem(f"there is no file {quoted(written)}", hint, (*key, written))))
    return path


def _request(source: Source, encoding: Encoding, rows: Rows) -> dict[str, Any]:
    """How to read `rows`. What [data] says of its own file is not forced on another one."""
    data = source.spec.data
    known = [*encoding.input_columns, *(t.column for t in encoding.targets), data.row_weight, data.split]
    request: dict[str, Any] = {"expect": list(filter(None, known)), "missing": data.missing}
    if isinstance(rows, os.PathLike | str):
        own = [source.path(name).resolve() for name in (data.file, data.test_file) if name]
        if Path(rows).resolve() in own:
            return {**request, "columns": data.columns, "sheet": data.sheet}
        return (
            {**request, "columns": data.columns}
            if data.columns and _is_headerless(rows, request)
            else request
        )
    by_position = isinstance(rows, list | np.ndarray) and len(rows) and not isinstance(rows[0], dict)
    return {**request, "columns": data.columns} if by_position else request


def with_data_file(source: Source, encoding: Encoding, path: Path) -> dict[str, Any]:
    """The overlay that makes `path` the spec's data file."""
    if not os.path.exists(path):  # noqa: PTH110
        raise DataError(Problem("there is no such file", "check the path", place=Place(str(path))))
    request = _request(source, encoding, path)
    stale = [key for key in ("columns", "sheet") if key in source.spec.data.model_fields_set - request.keys()]
    return {"data": {"file": relative(path.resolve(), source.folder), **dict.fromkeys(stale, False)}}


def _is_headerless(path: Rows, request: dict[str, Any]) -> bool:
    try:
        first = next(read_chunks(path, **request))
        return not any(first.find(name) for name in request["expect"])
    except (DataError, StopIteration):
        return True


def read(source: Source, encoding: Encoding, rows: Rows) -> Table:
    return rows if isinstance(rows, Table) else read_table(rows, **_request(source, encoding, rows))


def stream(source: Source, encoding: Encoding, rows: Rows) -> Iterator[Table]:
    return read_chunks(rows, **_request(source, encoding, rows))


def has_data(source: Source) -> bool:
    return source.spec.data.file is not None or source.spec.data.rows is not None


def own_table(source: Source, encoding: Encoding) -> Table:
    data = source.spec.data
    if data.file is not None:
        return read(source, encoding, _named_file(source, data.file, ("data", "file")))
    if data.rows is None:
        hint = 'add [data] with file = "...", or pass --data FILE'
        raise DataError(source.located(Problem("the spec names no data", hint, ("data",))))
    if data.rows and not data.columns and not isinstance(data.rows[0], dict):
        problem = Problem(
            "inline rows need column names", 'add columns = ["a", "b"] to [data]', ("data", "rows")
        )
        raise DataError(source.located(problem))
    place = source.located(Problem("", key=("data", "rows"))).place
    return read_table(data.rows, origin=str(place), **_request(source, encoding, data.rows))


def dataset(source: Source, encoding: Encoding, table: Table, *, complete: bool) -> Dataset:
    """Rows that are only scored need neither weights nor the columns that split."""
    data = source.spec.data
    weight = data.row_weight if complete or (data.row_weight and table.find(data.row_weight)) else None
    with source.locating():
        return read_dataset(
            table, encoding, weight, split_by(source, table) if complete else None, complete=complete
        )


def split_by(source: Source, table: Table) -> list[str] | None:
    """The columns that decide a row's side, if they are not simply those of the inputs."""
    earlier = source.document.get("trained", {}).get("split_by")
    return source.spec.data.split_by or (earlier if earlier and all(map(table.find, earlier)) else None)


def doubts(source: Source, encoding: Encoding, sides: Sides) -> list[Problem]:
    """Reasons to distrust a score on the test rows."""
    if not len(sides.test):
        return []
    found = list(no_positives(encoding, sides.test))
    trained_on = source.document.get("trained", {}).get("data_hash")
    if trained_on and trained_on[:8] != usable(encoding, sides.train).digest()[:8]:
        message = "these training rows are not the ones that the weights were trained on"
        found.append(
            Problem(message, "so they may have seen some of these test rows", ("data",), kind="other rows")
        )
    if source.spec.data.test_file and np.isin(sides.test.content, sides.train.content).all():
        message = "every row of the test file is also a training row"
        found.append(
            Problem(message, "take them out of the data file", ("data", "test_file"), kind="seen rows")
        )
    return source.locate_all([replace(problem, severity="warning") for problem in found])


def no_positives(encoding: Encoding, data: Dataset) -> Iterator[Problem]:
    """A few rows may well hold no positive case; but so does a file that codes its answers another way."""
    for target in encoding.targets:
        if target.positive and not (data.targets[target.rows[0]] == 1).any():
            message = (
                f"column {quoted(target.column)} never holds {listed(target.positive)}: every row is a no"
            )
            yield Problem(
                message,
                "check how this file spells it",
                (),
                Place(data.table.origin),
                "warning",
                "no positives",
            )


def split(source: Source, encoding: Encoding) -> Sides:
    """The spec's own rows, on their sides."""
    data, table = source.spec.data, own_table(source, encoding)
    rows = dataset(source, encoding, table, complete=True)
    validation = rows.take([])
    if data.split is not None:
        side = table.codes(data.split, _SIDES)
        if (side < 0).any():
            raise DataError(table.problem(int(side.argmin()), data.split, "is empty", "write train or test"))
        rows, validation, test = (rows.take(side == code) for code in range(len(_SIDES)))
    elif data.test_file is not None:
        test_table = read(source, encoding, _named_file(source, data.test_file, ("data", "test_file")))
        test = dataset(source, encoding, test_table, complete=False)
    else:
        share = data.test if data.test is not None else _USUAL_TEST if data.file else 0.0
        rows, test = hold_out(rows, encoding.targets, share, data.seed, TEST)
    if not len(validation):
        rows, validation = hold_out(rows, encoding.targets, data.validation, data.seed, VALIDATION)
    return Sides(rows, validation, test)


def usable(encoding: Encoding, data: Dataset) -> Dataset:
    """Less the rows that are dropped, and in an order that the file's does not affect."""
    return data.take(data.order[encoding.usable(data.inputs)[data.order]])


def read_edges(source: Source) -> EdgeList:
    edges = source.spec.edges
    assert edges is not None
    stated = [edges.source, edges.target, edges.weight]
    usual = ["source", "target", "weight"] if edges.header else [1, 2, None]
    wanted = [default if column is None else column for column, default in zip(stated, usual, strict=True)]
    try:
        path = _named_file(source, edges.file, ("edges", "file"))
        expect = [column for column in wanted if isinstance(column, str)]
        table = read_table(path, expect=expect, header=edges.header, sheet=edges.sheet)
        for column, key in zip(wanted, ("source", "target", "weight"), strict=True):
            if isinstance(column, int) and column > len(table.names):
                message = f"{key} is column {column}, but the edge file has only {len(table.names)}"
                raise SpecError(source.located(Problem(message, "columns count from 1", ("edges", key))))
        names = [table.names[column - 1] if isinstance(column, int) else column for column in wanted]
        weighted = names[2] is not None and (edges.weight is not None or table.find(names[2]) is not None)
        edge_list = _edge_list(table, str(names[0]), str(names[1]), names[2] if weighted else None)
        _refuse_lookalikes(edge_list, {*source.spec.inputs, *source.spec.nodes, *source.spec.outputs})
        return edge_list
    except DataError as error:
        raise SpecError(*error.problems) from None


def _edge_list(table: Table, source: str, target: str, weight: str | None) -> EdgeList:
    try:
        table.require([source, target])
    except DataError as error:
        first = error.problems[0]
        hint = f"{first.hint}; name them as source and target in [edges], or set header = false"
        raise DataError(Problem(first.message, hint, place=first.place)) from None
    if not len(table):
        raise DataError(Problem("there are no edges under the header", place=Place(table.origin)))
    index: dict[str, int] = {}
    ends = []
    for column in (source, target):
        codes, names = table.words(column, markers=False)
        if (codes < 0).any():
            raise DataError(
                table.problem(int(codes.argmin()), column, "is empty", "an edge needs both its ends")
            )
        numbers = [index.setdefault(name.replace("\xa0", " "), len(index)) for name in names]
        ends.append(np.array(numbers, np.int64)[codes])
    weights = table.numbers([weight])[0] if weight else np.full(len(table), np.nan)
    return EdgeList(list(index), ends[0], ends[1], weights, table.problem)


def _refuse_lookalikes(edges: EdgeList, declared: set[str]) -> None:
    """Names such as Repair and repair may be a slip that splits a node in two, or may be meant."""
    first = {fold(name): name for name in sorted(declared)}
    for code, name in enumerate(edges.names):
        if (other := first.setdefault(fold(name), name)) != name and name not in declared:
            row = int(np.argmax((edges.source == code) | (edges.target == code)))
            message = f"{quoted(name)} differs from {quoted(other)} only in case or spacing"
            hint = "spell them alike; or, if they are two, declare both in the spec"
            raise DataError(edges.problem(row, message, hint))
