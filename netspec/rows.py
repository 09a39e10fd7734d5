"""The rows that a spec names: reading them, and splitting them as it says."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from netspec.data.dataset import Dataset, read_dataset
from netspec.data.encoding import Encoding
from netspec.data.split import TEST, VALIDATION, Sides, hold_out
from netspec.data.tables import Table, read_chunks, read_table
from netspec.errors import DataError, Place, Problem, listed, quoted
from netspec.files import is_among
from netspec.spec.source import Source, relative

Rows = Any
"""A path, a DataFrame, a dict of columns, a list of dicts or a `Table`."""

_SIDES = ("train", "validation", "test")
_USUAL_TEST = 0.25


def _request(source: Source, encoding: Encoding, rows: Rows) -> dict[str, Any]:
    """How to read `rows`. What [data] says of its own file's layout is not forced on another one."""
    data = source.spec.data
    known = [*encoding.input_columns, *(t.column for t in encoding.targets), data.row_weight, data.split]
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
    """Rows that are only scored need neither weights nor the columns that split."""
    data = source.spec.data
    weight = data.row_weight if complete or (data.row_weight and table.find(data.row_weight)) else None
    with source.locating():
        return read_dataset(
            table, encoding, weight, split_by(source, table) if complete else None, complete=complete
        )


def split_by(source: Source, table: Table | None = None) -> list[str] | None:
    """The columns that decide a row's side, if they are not simply those of the inputs.

    Those of an earlier training still do, unless the `table` lacks some of them.
    """
    earlier = source.spec.trained.split_by if source.spec.trained else None
    is_usable = earlier and (table is None or all(map(table.find, earlier)))
    return source.spec.data.split_by or (earlier if is_usable else None)


def doubts(source: Source, encoding: Encoding, sides: Sides) -> list[Problem]:
    """Reasons to distrust a score on the test rows."""
    if not len(sides.test):
        return []
    found = list(no_positives(encoding, sides.test))
    trained_on = source.trained.get("data_hash")
    if trained_on and trained_on[:8] != usable(encoding, sides.train).digest()[:8]:
        message = "these training rows are not the ones that the weights were trained on"
        hint = "so they may have seen some of these test rows"
        found.append(Problem.warning("other rows", message, hint, ("data",)))
    if source.spec.data.test_file and np.isin(sides.test.content, sides.train.content).all():
        message, hint = "every row of the test file is also a training row", "take them out of the data file"
        found.append(Problem.warning("seen rows", message, hint, ("data", "test_file")))
    return source.locate_all(found)


def no_positives(encoding: Encoding, data: Dataset) -> Iterator[Problem]:
    """A few rows may well hold no positive case; but so does a file that codes its answers another way."""
    for target in encoding.targets:
        if target.positive and not (data.targets[target.rows[0]] == 1).any():
            message = (
                f"column {quoted(target.column)} never holds {listed(target.positive)}: every row is a no"
            )
            hint = "check how this file spells it"
            yield Problem.warning("no positives", message, hint, place=Place(data.table.origin))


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
        test_table = read(source, encoding, source.existing_file("data", "test_file"))
        test = dataset(source, encoding, test_table, complete=False)
    else:
        share = data.test if data.test is not None else _USUAL_TEST if data.file else 0.0
        rows, test = hold_out(rows, encoding.targets, share, data.seed, TEST)
    if not len(validation):
        rows, validation = hold_out(rows, encoding.targets, data.validation, data.seed, VALIDATION)
    return Sides(rows, validation, test)


def usable(encoding: Encoding, data: Dataset) -> Dataset:
    """Less the rows that are dropped, and in an order that the file's does not affect."""
    return data.take(data.order[encoding.usable(data.inputs)[data.order]]) if len(data) else data
