"""Sources that have typed columns already: DataFrames, dicts, lists, arrays and Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from netspec.data.tables.cells import Cells
from netspec.data.tables.request import Piece, Request
from netspec.errors import quoted

if TYPE_CHECKING:
    import polars as pl

PARQUET_CELLS = 1 << 22
"""Cells read from a Parquet file at a time."""

_SCALARS = (str, float, int, bytes, np.generic, type(None))


def read_memory(source: Any, request: Request) -> Piece:
    library = type(source).__module__.partition(".")[0]
    if isinstance(source, Mapping):
        pairs = list(source.items())
    elif library == "polars" and hasattr(source, "lazy"):
        pairs = [(series.name, series) for series in source.lazy().collect().get_columns()]
    elif hasattr(source, "iloc"):  # a pandas DataFrame, or one row of it
        levels = [name for name in source.index.names if name is not None and name not in source]
        pairs = [(name, source.index.get_level_values(name)) for name in levels if source.ndim == 2]
        pairs += source.items()
    elif isinstance(source, np.ndarray) and source.dtype.names:
        pairs = [(name, source[name]) for name in source.dtype.names]
    elif isinstance(source, np.ndarray | list | tuple):
        pairs = _transposed(source, request)
    else:
        hint = "give a path, a DataFrame, a dict of columns or a list of rows"
        raise request.refusal(f"rows cannot be read from a {type(source).__name__}", hint)
    names = [str(name) for name, _ in pairs]
    columns = [
        [cells] if isinstance(cells, _SCALARS) else _cells(cells, name, request) for name, cells in pairs
    ]
    count = len(columns[0]) if columns else 0
    for name, cells in zip(names, columns, strict=True):
        if len(cells) != count:
            message = f"column {quoted(name)} has length {len(cells):,}, but {quoted(names[0])} has {count:,}"
            raise request.refusal(message, "give every column a value for each row")
    categorical = frozenset(str(name) for name, cells in pairs if is_categorical(cells))
    return Piece(names, columns, np.arange(1, count + 1), categorical=categorical)


def is_categorical(column: object) -> bool:
    """Whether a column of pandas or polars has a type that says so."""
    return type(getattr(column, "dtype", None)).__name__ in ("CategoricalDtype", "Categorical", "Enum")


def _transposed(rows: Any, request: Request) -> list[tuple[Any, Any]]:
    """The columns of a list of dicts, a list of lists or a 2-D array."""
    if getattr(rows, "ndim", 1) and len(rows) == 0:
        return [(name, []) for name in request.columns or request.expect]
    if not isinstance(rows, np.ndarray) and all(isinstance(row, Mapping) for row in rows):
        return [(key, [row.get(key) for row in rows]) for key in {key: None for row in rows for key in row}]
    is_matrix = isinstance(rows, np.ndarray) and rows.ndim == 2
    if not is_matrix and not (
        np.iterable(rows) and all(isinstance(row, list | tuple | np.ndarray) for row in rows)
    ):
        raise request.refusal("these are not rows", "make every row a list, or every row a dict")
    if request.columns is None and request.header:
        hint = "columns are bound by name: give `columns`, or make each row a dict"
        raise request.refusal("these rows have no column names", hint)
    names = request.columns or [str(number + 1) for number in range(len(rows[0]))]
    for number, row in enumerate(rows[:1] if is_matrix else rows, 1):
        if len(row) != len(names):
            message = f"row {number} has length {len(row)}, but there are {len(names)} columns"
            raise request.refusal(message, "give every row a value for each column")
    return list(zip(names, rows.T if is_matrix else zip(*rows, strict=True), strict=True))


def _cells(values: Any, name: object, request: Request) -> Cells:
    if isinstance(values, list | tuple | range):
        return list(values)
    if type(values).__module__.startswith("polars"):
        return _from_polars(values)
    if not hasattr(values, "__array__"):
        return list(values) if isinstance(values, Sequence | Iterator) else [values]
    array = np.atleast_1d(np.asanyarray(values))
    if array.ndim > 1 and array.shape[1:] != (1,):
        message = f"column {quoted(name)} has shape {array.shape}"
        raise request.refusal(message, "give a column one value for each row")
    array = array.reshape(-1)
    if array.dtype.kind in "fiub" and not hasattr(array, "mask"):
        return array
    # As a list, a time would become a count of nanoseconds.
    cells: list[Any] = (
        np.where(np.isnat(array), "", array.astype(str)) if array.dtype.kind in "mM" else array
    ).tolist()
    return cells


def _from_polars(series: "pl.Series") -> Cells:
    import polars as pl

    kind = series.dtype
    if kind.is_integer() and (series.has_nulls() or kind in (pl.Int128, pl.UInt128)):
        floats = series.cast(pl.Float64)
        # A float would round a long id.
        return floats.to_numpy() if (floats.abs() < 2.0**53).all() else series.to_list()
    if kind.is_numeric() and not kind.is_decimal():
        return series.to_numpy()
    if kind in (pl.Date, pl.Datetime):
        return _iso_dates(series)
    if kind in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
        return series.cast(pl.String)
    if kind == pl.Duration:
        return series.dt.total_seconds(fractional=True).to_numpy()
    # Python has no object for a far date inside a list.
    return (series.to_physical() if kind.is_nested() else series).to_list()


def _iso_dates(series: "pl.Series") -> Cells:
    """A date beyond the range of polars' own calendar is spelt by numpy."""
    import polars as pl

    is_near = series.dt.year().is_not_null() | series.is_null()
    near = series.filter(is_near).dt.to_string("iso").str.replace(r"\.0+($|[+-])", "${1}")
    texts = pl.repeat(None, len(series), dtype=pl.String, eager=True).scatter(is_near.arg_true(), near)
    far = ~is_near
    return texts.scatter(far.arg_true(), series.filter(far).to_numpy().astype(str)) if far.any() else texts


def read_parquet(file: BinaryIO, request: Request) -> Iterator[Piece]:
    import polars as pl

    try:
        scan = pl.scan_parquet(file)
        count = scan.select(pl.len()).collect().item()
        step = max(1024, PARQUET_CELLS // max(1, len(scan.collect_schema())))
        for start in range(0, max(1, count), step):
            piece = read_memory(scan.slice(start, step), request)
            piece.lines += start
            yield piece
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise request.refusal(f"cannot be read as Parquet: {cause}", "export or copy it again") from error
