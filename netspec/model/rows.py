"""The rows that a spec names: reading them as it says."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from netspec.data.dataset import Dataset, Roles, find_clusters, read_dataset
from netspec.data.encoding import Encoding
from netspec.data.tables import Table, read_chunks, read_table
from netspec.errors import DataError, Place, Problem, listed, quoted
from netspec.files import is_among
from netspec.spec.source import Source, relative

Rows = Any
"""A path, a DataFrame, a dict of columns, a list of dicts or a `Table`."""


def _request(source: Source, encoding: Encoding, rows: Rows) -> dict[str, Any]:
    """How to read `rows`. What [data] says of its own file's layout is not forced on another one."""
    data = source.spec.data
    known = [
        *encoding.input_columns,
        *(t.column for t in encoding.targets),
        data.row_weight,
        data.split,
        data.group,
        data.time,
    ]
    request: dict[str, Any] = {
        "expect": list(filter(None, known)),
        "missing": data.missing,
        "encoding": data.encoding,
    }
    if isinstance(rows, os.PathLike | str):
        if is_among(Path(rows), (source.path(name) for name in (data.file, data.test_file) if name)):
            return {**request, "columns": data.columns, "sheet": data.sheet}
        if not data.columns or _has_header(rows, request):
            return request
    return {**request, "columns": data.columns}


def _has_header(path: Rows, request: dict[str, Any]) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (a pipe can be read only once)
        return False
    try:
        return any(map(next(read_chunks(path, **request)).find, request["expect"]))
    except DataError:
        return False


def with_data_file(source: Source, encoding: Encoding, path: Path) -> dict[str, Any]:
    """The overlay that makes `path` the spec's data file."""
    if not os.path.exists(path):  # noqa: PTH110
        raise DataError(Problem("there is no such file", "check the path", place=Place(str(path))))
    request = _request(source, encoding, path)
    stale = [key for key in ("columns", "sheet") if key in source.spec.data.model_fields_set - request.keys()]
    return {"data": {"file": relative(path.resolve(), source.folder), **dict.fromkeys(stale, False)}}


def read(source: Source, encoding: Encoding, rows: Rows) -> Table:
    return read_table(rows, **_request(source, encoding, rows))


def stream(source: Source, encoding: Encoding, rows: Rows) -> Iterator[Table]:
    return read_chunks(rows, **_request(source, encoding, rows))


def has_data(source: Source) -> bool:
    return source.spec.data.file is not None or source.spec.data.rows is not None


def own_table(source: Source, encoding: Encoding) -> Table:
    data = source.spec.data
    if data.file is not None:
        return read(source, encoding, source.existing_file("data", "file"))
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
    """Rows that are only scored need no weights, and only the spec's own need the columns that split them."""
    data = source.spec.data
    weight = data.row_weight if complete or (data.row_weight and table.find(data.row_weight)) else None
    time = data.time if complete and data.time and table.find(data.time) else None
    with source.locating():
        roles = Roles(weight, split_by(source, table) if complete else None, time=time)
        return read_dataset(table, encoding, roles, complete=complete)


def clustered(source: Source, encoding: Encoding, *parts: Dataset) -> list[Dataset]:
    """Whole tables, with the rows marked that must stay together."""
    inputs, group = encoding.input_columns, source.spec.data.group
    columns = (len(parts) == 1 and split_by(source, parts[0].table)) or inputs
    keys = [columns, inputs] if source.spec.data.split_by and not set(inputs) <= set(columns) else [columns]
    with source.locating():
        parts[0].table.require(list(filter(None, (group, source.spec.data.time))))
    return find_clusters(parts, encoding, keys, group)


def split_by(source: Source, table: Table | None = None) -> list[str] | None:
    """The columns that decide a row's split, if they are not simply those of the inputs.

    Those of an earlier training still do, unless the `table` lacks some of them.
    """
    earlier = source.trained.get("split_by")
    is_usable = earlier and (table is None or all(map(table.find, earlier)))
    return source.spec.data.split_by or (earlier if is_usable else None)


def no_positives(encoding: Encoding, data: Dataset) -> Iterator[Problem]:
    """A few rows may well hold no positive case; but so does a file that codes its answers another way."""
    for target in encoding.targets:
        if target.positive and not (data.targets[target.rows[0]] == 1).any():
            message = (
                f"column {quoted(target.column)} never holds {listed(target.positive)}: every row is a no"
            )
            hint = "check how this file spells it"
            yield Problem.warning("no positives", message, hint, place=Place(data.table.origin))


def usable(encoding: Encoding, data: Dataset) -> Dataset:
    """Less the rows that are dropped, and in an order that the file's does not affect."""
    return data.take(data.order[encoding.usable(data.inputs)[data.order]]) if len(data) else data


def for_training(encoding: Encoding, data: Dataset) -> Dataset:
    """As `usable`, in an order that the columns' units do not affect either, since it decides the minibatches."""
    order = data.unit_free_order()
    return data.take(order[encoding.usable(data.inputs)[order]])
