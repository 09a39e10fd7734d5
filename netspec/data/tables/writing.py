"""Columns to a CSV, TSV or Parquet file, a piece at a time."""

import io
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from netspec.errors import DataError, Place, Problem, listed
from netspec.files import replacing

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_WRITABLE = {"", ".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq"}


def write_table(chunks: Iterable[Mapping[str, Any]], target: Path | BinaryIO) -> None:
    """Write pieces that share their column names. A path is replaced whole or not at all.

    A stream gets CSV; a path gets CSV too, unless it ends in .tsv or .parquet. NaN and None are left blank.
    """
    if not isinstance(target, Path):
        _write_text(_frames(chunks), target, ",")
        return
    suffix = target.suffix.lower()
    if suffix not in _WRITABLE:
        hint = "end the name in .csv, .tsv or .parquet"
        raise DataError(Problem(f"a table cannot be written as {suffix}", hint, place=Place(str(target))))
    with replacing(target) as scratch, scratch.open("wb") as file:
        if suffix in (".parquet", ".pq"):
            _write_parquet(_frames(chunks), file)
        else:
            _write_text(_frames(chunks), file, "\t" if suffix in (".tsv", ".tab") else ",")


def _frames(chunks: Iterable[Mapping[str, Any]]) -> Iterator["pl.DataFrame"]:
    import polars as pl

    names: list[str] = []
    for chunk in chunks:
        names = names or list(chunk)
        if chunk.keys() != set(names):
            raise ValueError(f"a piece has the columns {listed(list(chunk))}, not {listed(names)}")
        yield pl.DataFrame({name: _series(chunk[name]) for name in names})


def _series(values: Any) -> "pl.Series":
    import polars as pl

    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        return pl.Series(values=values, nan_to_null=True)
    cells = values.tolist() if isinstance(values, np.ndarray) else values
    return pl.Series(values=[None if cell != cell else cell for cell in cells], strict=False)


def _write_text(frames: Iterable["pl.DataFrame"], file: BinaryIO, separator: str) -> None:
    import polars as pl

    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    harmless = pl.when(runs).then("'" + text).when(text != "").then(text).name.keep()
    for number, frame in enumerate(frames):
        header = [pl.DataFrame({name: [name] for name in frame.columns})] if number == 0 else []
        blank = '""' if frame.width == 1 else ""  # other programs skip an empty line
        for part in [*header, frame]:
            buffer = io.BytesIO()
            part.with_columns(harmless).write_csv(
                buffer, include_header=False, separator=separator, null_value=blank
            )
            file.write(buffer.getbuffer())


def _write_parquet(frames: Iterable["pl.DataFrame"], file: BinaryIO) -> None:
    import polars as pl

    # polars cannot append to a Parquet file, but it can stream several files into one.
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for number, frame in enumerate(frames):
            part = Path(folder, f"{number}.parquet")
            frame.write_parquet(part, compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts or [pl.LazyFrame()], how="vertical_relaxed").sink_parquet(file)
