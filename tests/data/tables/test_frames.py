"""Rows in memory, and Parquet files."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from netspec.data.tables import frames, read_chunks, read_table
from netspec.errors import DataError

COLUMNS = {"x": [1.5, None], "n": [None, 2], "w": ["a", None], "t": [None, True]}
SOURCES = {
    "dict": COLUMNS,
    "dicts": [{"x": Decimal("1.5"), "w": "a"}, {"n": 2, "t": True}],
    "lists": list(zip(*COLUMNS.values(), strict=True)),
    "objects": np.array(list(COLUMNS.values()), object).T,
    "masked": COLUMNS | {"n": np.ma.array([9, 2], mask=[True, False])},
    "pandas": pd.DataFrame(COLUMNS),
    "nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "categorical": pd.DataFrame(COLUMNS).astype("category"),
    "indexed": pd.DataFrame(COLUMNS).set_index("w"),
    "polars": pl.DataFrame(COLUMNS),
    "lazy": pl.LazyFrame(COLUMNS).cast({"w": pl.Categorical, "x": pl.Decimal(4, 2)}),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_source_gives_the_same_columns(kind):
    table = read_table(SOURCES[kind], columns=list(COLUMNS))
    assert_array_equal(table.numbers(["x", "n", "t"]), [[1.5, np.nan], [np.nan, 2], [np.nan, 1]])
    assert table.codes("w", ["b", "a"]).tolist() == [1, -1]
    assert read_table(table) is table is next(read_chunks(table))


@pytest.mark.parametrize("row", [{"x": 2, "w": "abc"}, pd.Series({"x": 2, "w": "abc"})])
def test_scalars_are_one_row(row):
    table = read_table(row)
    assert (table.numbers(["x"]).tolist(), table.words("w")[1]) == ([[2]], ["abc"])


def test_a_date_is_not_a_number():
    with pytest.raises(DataError, match="2024-01-02"):
        read_table(pd.DataFrame({"day": pd.to_datetime(["2024-01-02"]).as_unit("ns")})).numbers(["day"])


@pytest.mark.parametrize(
    ("source", "columns", "said"),
    [
        ({"a": [1, 2], "b": [1]}, None, '"b" has length 1'),
        ({"a": np.zeros((2, 2))}, None, "has shape"),
        ([[1, 2], [3]], ["a", "b"], "row 2 has length 1"),
        (np.zeros((2, 2)), None, "no column names"),
        ([1, 2], ["a"], "not rows"),
        (np.array(1), ["a"], "not rows"),
        (None, None, "cannot be read"),
    ],
)
def test_rows_of_the_wrong_shape_are_refused(source, columns, said):
    with pytest.raises(DataError, match=f"^my rows: .*{said}"):
        read_table(source, columns=columns, origin="my rows")


def test_parquet_comes_in_pieces_with_true_row_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "PARQUET_CELLS", 1)
    path = tmp_path / "rows [1].parquet"
    pl.DataFrame({"x": [*range(2499), None], "w": ["a"] * 2499 + ["b"]}).write_parquet(path)
    assert_array_equal(read_table(path).numbers(["x"])[0], [*range(2499), np.nan])
    pieces = list(read_chunks(path))
    assert [len(piece) for piece in pieces] == [1024, 1024, 452]
    with pytest.raises(DataError, match='row 2500, column "w"'):
        pieces[-1].codes("w", ["a"])


def test_small_tables_need_no_polars_and_pandas_needs_no_pyarrow(tmp_path):
    (path := tmp_path / "rows.csv").write_text("x\n1\n")
    script = f"""
import sys
sys.modules["pyarrow"] = sys.modules["polars"] = None
from netspec.data.tables import read_table
assert read_table({{"x": 1}}).numbers(["x"]) == 1
assert not {{"chardet", "pandas", "python_calamine"}} & set(sys.modules)
assert read_table({str(path)!r}).numbers(["x"]) == 1
import pandas
assert read_table(pandas.DataFrame({{"w": ["a", None]}})).codes("w", ["a"]).tolist() == [0, -1]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
