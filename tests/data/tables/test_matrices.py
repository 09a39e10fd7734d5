from pathlib import Path

import numpy as np
import pytest

import netspec
from netspec.data.tables import read_table
from netspec.model import rows

MATRIX = "kind,gene,accession,s1,s2,s3\nx,a,NM_1.3,1,2,3\nx,b,NM_2.1,4,NA,6\nx,c,NM_3.1,7,8,9\n"
LABELS = "title,id,y\nthird,s3,30\nfirst,S1,10\nsecond,s2,20\n"
CELLS = Path(__file__).with_name("cells.h5ad")
"""Written by anndata 0.12."""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def network(first=MATRIX, second=LABELS, **data):
    Path("x.csv").write_text(first)
    Path("y.csv").write_text(second)
    nodes = {"y": {"from": {"a": 1, "b": 10}, "activation": "linear"}}
    data = {"file": "x.csv", "join": "y.csv", "transpose": True, "test": 0} | data
    inputs = {"a": {}, "b": {"missing": 0}}
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y", "data": data})


def columns(net):
    return np.nan_to_num(rows.own_table(net.source, net.encoding).numbers(["a", "b", "y"]), nan=-1).tolist()


@pytest.mark.parametrize(
    ("first", "second", "data"),
    [
        (MATRIX, LABELS, {}),
        (MATRIX, LABELS, {"transpose": "gene", "join_by": "id"}),
        ('"s1" "s2" "s3"\n"a" 1 2 3\n"b" 4 NA 6\n', LABELS, {}),
        (";s1;s2;s3\na;1,000;2,0;3\nb;4,000;;6,0\n", ",y\ns1,10.000\ns2,20.0\ns3,30\n", {}),
        ("\ta\tb\ns1\t1\t4\ns2\t2\t\ns3\t3\t6\n", "\ty\ns2\t20\ns1\t10\ns3\t30\n", {"transpose": False}),
        ("a,b,id\n1,4,s1\n2,,s2\n3,6,s3\n", LABELS, {"transpose": False}),
        ("g,s1,s2,s3\na,0,2,1\nb,4,,6\na,2,,5\nc,1,1,1\nc,1,1,1\n", LABELS, {"repeated": "mean"}),
        ("g,s1,s2,s3\na,1,2,3\nb,4,,6\nc,1,1,1\nc,x,1,1\n", LABELS, {}),
    ],
)
def test_samples_meet_their_labels_by_name(first, second, data):
    assert columns(network(first, second, **data)) == [[1, 2, 3], [4, -1, 6], [10, 20, 30]]


def test_rows_that_one_table_lacks_are_counted_and_left_out():
    net = network(second="id,y\ns3,30\ns1,10\ns8,0\ns9,0\n")
    assert columns(net) == [[1, 3], [4, 6], [10, 30]]
    said = "\n".join(map(str, net.split().problems))
    assert 'x.csv: warning: 1 of its 3 rows are left out, as y.csv does not name them: "s2"' in said
    assert 'y.csv: warning: 2 of its 4 rows are left out, as x.csv does not name them: "s8" and "s9"' in said


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (MATRIX + "x,a,NM_4.1,0,0,0\n", LABELS, 'x.csv: 1 name is there more than once: "a"'),
        (MATRIX, "id,y\np1,1\np2,2\n", 'y.csv: names none of the 3 rows of x.csv, such as "s1".* has "p1"'),
        (MATRIX, LABELS + "again,s2,21\n", 'y.csv: has more than one row for 1 of the names: "s2"'),
        (MATRIX.replace("NA", "low"), LABELS, 'x.csv:3: column "s2": "low" is not a number'),
        (MATRIX, LABELS.replace("10", "ten"), 'y.csv:3: column "y": "ten" is not a number'),
    ],
)
def test_a_mismatch_is_described_at_its_own_file(first, second, said):
    with pytest.raises(netspec.DataError, match=said):
        network(first, second).split()


@pytest.mark.parametrize("text", ["symbol,t1,s2\nb,1,2\na,3,4\n", "b,a\n1,3\n2,4\n"])
def test_other_rows_may_lie_either_way_and_need_no_labels(text):
    net = network(transpose="gene")
    Path("new.csv").write_text(text)
    assert net.predict("new.csv")["y"].tolist() == [13, 24]


def test_codes_are_not_searched_as_if_they_were_amounts():
    table = read_table(
        {"tie": ["w1", "w2", "w3"], "price": ["$1", "$2", "$3"], "dose": ["1 mg", "2 mg", "3 mg"]}
    )
    np.testing.assert_array_equal(table.rough_numbers(slice(None), 3), [[np.nan] * 3, [1, 2, 3], [1, 2, 3]])


def test_anndata_gives_the_cells_with_the_genes_that_are_expected():
    pytest.importorskip("h5py")
    table = read_table(CELLS, expect=["D", "A", "state"])
    assert table.names == ("row name", "state", "age", "site", "A", "D")
    assert table.texts("state").tolist() == ["ill", "", "well"]
    np.testing.assert_array_equal(table.numbers(["A", "D", "age"]), [[1, 0, 4], [0, 0, 5], [40, np.nan, 61]])
    assert read_table(CELLS).numbers(["E2"]).tolist() == [[0, 3, 0]]


def test_anndata_may_be_dense_and_other_hdf5_is_refused():
    h5py = pytest.importorskip("h5py")
    Path("dense.h5ad").write_bytes(CELLS.read_bytes())
    with h5py.File("dense.h5ad", "a") as store:
        del store["X"]
        store["X"] = np.arange(12.0).reshape(3, 4)
    assert read_table("dense.h5ad", expect=["B"]).numbers(["B"]).tolist() == [[1, 5, 9]]
    h5py.File("other.h5", "w").close()
    with pytest.raises(netspec.DataError, match="cannot be read as AnnData"):
        read_table("other.h5")
