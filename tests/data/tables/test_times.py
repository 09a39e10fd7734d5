from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from netspec.data.tables import read_table
from netspec.errors import DataError

DAYS = [datetime(2023, 12, 31), datetime(2024, 2, 1), datetime(2024, 1, 2)]
SECONDS = [day.replace(tzinfo=UTC).timestamp() for day in DAYS]


def times(cells):
    return read_table({"t": cells}).times("t")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%d %b %Y",
        "%m/%d/%Y %I:%M %p",
        "%Y-%m-%dT%H:%M:%SZ",
        "%a %b %d %H:%M:%S UTC %Y",
        "%d.%m.%Y, %H:%M",
    ],
)
def test_the_usual_spellings_give_the_same_times(form):
    np.testing.assert_array_equal(
        times([*(day.strftime(form) for day in DAYS), "", "NA"]), [*SECONDS, np.nan, np.nan]
    )


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2", "10"],
        ["2023-12", "2024-01", "2024-10"],
        ["Dec-23", "Jan-24", "Feb-24"],
        ["Q4 2023", "2024Q1", "2024-Q2"],
        ["9:30", "10:15", "1:00 PM"],
        ["01/01/2024", "01/02/2024", "01/03/2024"],
        ["2024-01-01 12:00+05:00", "2024-01-01 08:00Z", "2024-01-01 07:00-02:00"],
        ["13/01/2024 12:00 +0500", "13/01/2024 08:00", "13/01/2024 08:00:01"],
    ],
)
def test_times_rise(cells):
    assert (np.diff(times(cells)) > 0).all()


def test_typed_dates_of_frames_workbooks_and_parquet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["t"], *([day] for day in DAYS)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    frame = pl.DataFrame({"t": DAYS})
    frame.write_parquet(tmp_path / "t.parquet")
    zoned = frame.select(pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"))
    frames = [
        frame,
        frame.cast(pl.Date),
        zoned,
        pd.DataFrame({"t": DAYS}),
        {"t": pd.DatetimeIndex(DAYS, tz=UTC)},
    ]
    for source in [tmp_path / "t.xlsx", tmp_path / "t.parquet", *frames]:
        assert read_table(source).times("t").tolist() == SECONDS


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["01/01/2024", "01/02/2024", "02/01/2024"], 'row 2, column "t": "01/02/2024" could have the day or'),
        (["13/01/2024", "01/13/2024"], 'row 2, column "t": "01/13/2024" and "13/01/2024" do not both'),
        (["2024-01-01", "soon"], 'row 2, column "t": "soon" is not a date'),
        (["2024-01-01", "2024-02-30"], '"2024-02-30" is not a date'),
        (["2024-01-01", "45000"], '"45000" is not a date'),
        (["2024-01-01", "March"], '"March" is not a date'),
        (["1", "2", "#REF!"], 'row 3, column "t": "#REF!" is not a number'),
    ],
)
def test_what_gives_no_one_order_is_refused(cells, said):
    with pytest.raises(DataError, match=said):
        times(cells)


def test_every_type_of_polars_is_read(tmp_path):
    integers = [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]
    frame = pl.DataFrame({str(kind): pl.Series([1, None, 100], dtype=kind) for kind in integers})
    far = frame.with_columns(
        day=pl.Series([0, 4_000_000, 2**31 - 1], dtype=pl.Int32).cast(pl.Date),
        moment=pl.Series([0, 2**50, 2**62]).cast(pl.Datetime("ms")),
        span=pl.Series([1500, None, 2**62]).cast(pl.Duration("ms")),
        last=pl.Series([date(1, 1, 1), None, date(9999, 12, 31)]),
    ).with_columns(days=pl.concat_list("day"))
    far.write_parquet(tmp_path / "t.parquet")
    for source in (far, tmp_path / "t.parquet"):
        table = read_table(source)
        np.testing.assert_array_equal(table.numbers(frame.columns), [[1, np.nan, 100]] * len(integers))
        assert table.times("day").tolist() == [0, 4_000_000 * 86400, (2**31 - 1) * 86400]
