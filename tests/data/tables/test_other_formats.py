"""Packed files and ARFF."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest

from netspec.data.tables import read_table, reading
from netspec.errors import DataError

CSV = b"x,y\n1,2\n3,4\n"
ARFF = """% "dose", in mg
@RELATION trial
@attribute 'the dose'\tinteger [0,9]
@attribute grade {1, 2}
@attribute town string
@attribute day date "yyyy-MM-dd"
@data
1.5,1,'São Paulo, SP',1970-01-02
% a remark
?,2,Köln,1970-01-03
"""


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_a_packed_table_is_read_and_a_cut_one_refused(tmp_path, library):
    (path := tmp_path / "t").write_bytes(library.compress(CSV))
    assert read_table(path).numbers(["y"]).tolist() == [[2, 4]]
    path.write_bytes(library.compress(CSV)[:-9])
    with pytest.raises(DataError, match="damaged"):
        read_table(path)


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    (path := tmp_path / "t").write_bytes(gzip.compress(CSV * 1000))
    monkeypatch.setattr(reading, "LARGEST_FILE", 1000)
    with pytest.raises(DataError, match="the limit is"):
        read_table(path)


def test_a_zip_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
    assert read_table(path).numbers(["y"]).tolist() == [[2, 4]]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", CSV)
    with pytest.raises(DataError, match=r'archive of "a\.csv" and "b\.csv"'):
        read_table(path)


def test_arff_keeps_its_types_and_lines(tmp_path):
    (path := tmp_path / "t.arff").write_text(ARFF, "utf-8")
    table = read_table(path)
    np.testing.assert_array_equal(table.numbers(["the dose"]), [[1.5, np.nan]])
    assert table.words("town")[1] == ["São Paulo, SP", "Köln"]
    assert table.times("day").tolist() == [86400, 2 * 86400]
    assert table.categorical == {"grade"}
    assert table.problem(1, None, "").place.line == 10
    path.write_text(ARFF + "1,3,a,?\n", "utf-8")
    with pytest.raises(DataError, match=":11: cannot be read as ARFF"):
        read_table(path)


def test_sparse_arff(tmp_path):
    (path := tmp_path / "t").write_text(
        "@relation r\n@attribute a real\n@attribute b real\n@data\n{1 5}\n{0 2}\n"
    )
    assert read_table(path).numbers(["a", "b"]).tolist() == [[0, 2], [5, 0]]
