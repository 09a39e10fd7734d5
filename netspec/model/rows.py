"""The rows that a spec names: reading them as it says."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from netspec.data.dataset import Dataset, Roles, find_clusters, read_dataset
from netspec.data.encoding import Encoding
from netspec.data.tables import Table, read_chunks, read_table
from netspec.data.tables.joining import joined
from netspec.data.tables.matrix import transposed, without_repeats
from netspec.errors import DataError, Place, Problem, listed, quoted
from netspec.files import is_among
from netspec.spec.source import Source, relative

Rows = Any
"""A path, a DataFrame, a dict of columns, a list of dicts or a `Table`."""


def _known(source: Source, encoding: Encoding) -> list[str]:
    """The columns that the spec reads."""
    data = source.spec.data
    targets = (target.column for target in encoding.targets)
    return list(
        filter(None, [*encoding.input_columns, *targets, data.row_weight, data.split, data.group, data.time])
    )


def _is_own(source: Source, rows: Rows) -> bool:
    data = source.spec.data
    files = (source.path(name) for name in (data.file, data.test_file) if name)
    return isinstance(rows, os.PathLike | str) and is_among(Path(rows), files)


def _request(source: Source, expect: list[str], rows: Rows) -> dict[str, Any]:
    """How to read `rows`. What [data] says of its own file's layout is not forced on another one."""
    data = source.spec.data
    request: dict[str, Any] = {
        "expect": expect,
        "row_names": bool(data.transpose or data.join),
        "missing": data.missing,
        "encoding": data.encoding,
    }
    if isinstance(rows, os.PathLike | str):
        if _is_own(source, rows):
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
    request = _request(source, expect := _known(source, encoding), path)
    stale: list[str] = [
        key for key in ("columns", "sheet") if key in source.spec.data.model_fields_set - request.keys()
    ]
    stale += ["transpose"] if source.spec.data.transpose and not _is_transposed(source, expect, path) else []
    return {"data": {"file": relative(path.resolve(), source.folder), **dict.fromkeys(stale, False)}}


def _is_transposed(source: Source, expect: list[str], rows: Rows) -> bool:
    """Another file is taken to lie as the spec's own does, unless its header has names that the spec reads."""
    if not source.spec.data.transpose or not isinstance(rows, os.PathLike | str):
        return False
    if _is_own(source, rows) or not os.path.isfile(rows):  # noqa: PTH113 (a pipe can be read only once)
        return True
    return not any(map(next(read_chunks(rows, **_request(source, [], rows))).find, expect))


def _table(source: Source, expect: list[str], rows: Rows, origin: str | None = None) -> Table:
    """With a row for each case."""
    data = source.spec.data
    if not _is_transposed(source, expect, rows):
        table = read_table(rows, origin=origin, **_request(source, expect, rows))
        return without_repeats(table, expect, data.repeated) if data.repeated else table
    by = data.transpose if isinstance(data.transpose, str) else None
    table = read_table(rows, **_request(source, [by] if by else [], rows))
    by = by if by and (table.find(by) or _is_own(source, rows)) else None
    return without_repeats(transposed(table, by, expect), expect, data.repeated)


def _joined(
    source: Source, expect: list[str], table: Table, *, keep_all: bool, targets: Sequence[str] = ()
) -> Table:
    data = source.spec.data
    expect = [*filter(None, [data.join_by]), *(name for name in expect if not table.find(name))]
    path = source.existing_file("data", "join")
    other = read_table(path, expect=expect, missing=data.missing, encoding=data.encoding, row_names=True)
    return joined(table, other, data.join_by, keep_all=keep_all, targets=targets)


def read(source: Source, encoding: Encoding, rows: Rows) -> Table:
    """A file that lacks some of the spec's columns gets them from the table to join, if that names its rows."""
    data, expect = source.spec.data, _known(source, encoding)
    table = _table(source, expect, rows)
    can_join = data.join and isinstance(rows, os.PathLike | str) and source.path(data.join).is_file()
    if can_join and not all(map(table.find, expect)):
        return _joined(source, expect, table, keep_all=True)
    return table


def stream(source: Source, encoding: Encoding, rows: Rows) -> Iterator[Table]:
    data = source.spec.data
    if data.transpose or data.join or data.repeated:
        return iter([read(source, encoding, rows)])
    return read_chunks(rows, **_request(source, _known(source, encoding), rows))


def has_data(source: Source) -> bool:
    return source.spec.data.file is not None or source.spec.data.rows is not None


def own_table(source: Source, encoding: Encoding) -> Table:
    return own_columns(source, _known(source, encoding), [target.column for target in encoding.targets])


def own_columns(source: Source, expect: list[str], targets: Sequence[str] = ()) -> Table:
    """The spec's own rows, read by one who looks for these columns."""
    table = _own_file(source, expect)
    return _joined(source, expect, table, keep_all=False, targets=targets) if source.spec.data.join else table


def _own_file(source: Source, expect: list[str]) -> Table:
    data = source.spec.data
    if data.file is not None:
        return _table(source, expect, source.existing_file("data", "file"))
    if data.rows is None:
        hint = 'add [data] with file = "...", or pass --data FILE'
        raise DataError(source.located(Problem("the spec names no data", hint, ("data",))))
    if data.rows and not data.columns and not isinstance(data.rows[0], dict):
        problem = Problem(
            "inline rows need column names", 'add columns = ["a", "b"] to [data]', ("data", "rows")
        )
        raise DataError(source.located(problem))
    place = source.located(Problem("", key=("data", "rows"))).place
    return _table(source, expect, data.rows, str(place))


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
    return data.take(data.order[encoding.usable(data.matrix)[data.order]]) if len(data) else data


def for_training(encoding: Encoding, data: Dataset) -> Dataset:
    """As `usable`, in an order that the columns' units do not affect either, since it decides the minibatches."""
    order = data.unit_free_order()
    return data.take(order[encoding.usable(data.matrix)[order]])
