"""Cells are read as numbers and words in the same way, however they are held."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from netspec.data.tables import fold, read_table
from netspec.errors import DataError


@pytest.fixture(params=[dict, pl.DataFrame], ids=["lists", "series"])
def table(request):
    return lambda missing=(), **columns: read_table(request.param(columns), missing=missing)


def test_fold_ignores_case_spaces_and_unicode_form():
    assert fold(" Große\u00a0 CAFE\u0301 ") == fold("grosse café") == "grosse café"


def test_a_header_is_found_exactly_or_else_loosely():
    table = read_table({"Bill  Length ": 1, "x": 2, "X": 3, "Ab": 4, "aB": 5})
    assert [table.find(name) for name in ("bill length", "x", "X", "y")] == ["Bill  Length ", "x", "X", None]
    with pytest.raises(DataError, match='2 columns could be "ab"'):
        table.find("ab")


def test_one_column_never_stands_for_two_expected_names():
    assert read_table({"x": 1}, expect=["x", "X"]).find("X") is None


def test_a_repeated_header_matters_only_when_it_is_wanted():
    table = read_table([[1, 2, 3]], columns=["a", "a", "b"])
    assert table.numbers(["b"]).tolist() == [[3]]
    with pytest.raises(DataError, match='2 columns could be "a"'):
        table.numbers(["a"])


def test_all_absent_columns_are_listed_at_once():
    with pytest.raises(DataError, match=r'(?s)"person" and "zzz".*did you mean "persons"'):
        read_table({"persons": 1, "a": 2}).require(["a", "person", "zzz"])


def test_numbers_round_trip(table):
    values = np.random.default_rng(0).integers(0, 0x7FF0 << 48, 5000).view(np.float64)
    assert_array_equal(table(x=[repr(value) for value in values.tolist()]).numbers(["x"])[0], values)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([" 1 ", "+2.", ".5", "1E3", "−4", "１２", "007"], [1, 2, 0.5, 1000, -4, 12, 7]),
        (["TRUE", "false", "", None, "NA", "N/A", "NaN", "?"], [1, 0] + [np.nan] * 6),
        (["1,200", "0,5", "1.200", "1.200,5", "1,5e2"], [1.2, 0.5, 1200, 1200.5, 150]),
        (["1,200", "0.5", "1.200", "1,200.5"], [1200, 0.5, 1.2, 1200.5]),
        (["1,200", "1,200,000"], [1200, 1_200_000]),
        (["1.200", "3.750"], [1.2, 3.75]),
        (["1 200", "1\u202f200,5", "1'200"], [1200, 1200.5, 1200]),
    ],
)
def test_ways_to_write_a_number(table, cells, numbers):
    assert_array_equal(table(x=cells).numbers(["x"])[0], numbers)


@pytest.mark.parametrize(
    "cell", ["inf", "-Infinity", "1e999", "1_000", "0x10", "12%", "1,2,3", "1 2", "1d3", "-", "e"]
)
def test_what_is_not_a_number_is_refused(table, cell):
    with pytest.raises(DataError, match=r'row 2, column "x": .* is not a (finite )?number'):
        table(x=["1", cell]).numbers(["x"])


def test_other_columns_settle_a_comma_only_if_they_agree(table):
    assert table(x=["1,200"], y=["0,5"]).numbers(["x"]).item() == 1.2
    assert table(x=["1,200"], y=["0.5"]).numbers(["x"]).item() == 1200
    for others in ({}, {"y": ["0,5"], "z": ["0.5"]}):
        with pytest.raises(DataError, match=r"could be 1\.2 or 1200"):
            table(x=["1,200"], **others).numbers(["x"])


def test_a_point_before_three_digits_is_ambiguous_between_semicolons(tmp_path):
    (path := tmp_path / "rows.csv").write_text("a;b\n980;1\n3.750;2\n")
    with pytest.raises(DataError, match=r'rows\.csv:3: column "a": "3\.750" could be 3\.75 or 3750'):
        read_table(path).numbers(["a"])


def test_a_true_number_is_never_reread_by_the_notation_of_text():
    assert read_table({"x": ["1,5", 1.234]}).numbers(["x"]).tolist() == [[1.5, 1.234]]


def test_more_words_for_an_empty_cell(table):
    rows = table(x=["-999.0", "NULL", "1"], y=[-999, 2, 3], missing=["-999", "null"])
    assert_array_equal(rows.numbers(["x", "y"]), [[np.nan, np.nan, 1], [np.nan, 2, 3]])
    assert rows.words("x")[0].tolist() == [-1, -1, 0]


def test_a_few_bad_cells_of_each_column_are_reported_together(table):
    with pytest.raises(DataError) as caught:
        table(x=list("abcde"), y=[1.0, np.inf, np.inf, 4.0, 5.0]).numbers(["x", "y"])
    assert [problem.message.split(":")[0] for problem in caught.value.problems] == [
        *(f'row {row}, column "x"' for row in (1, 2, 3)),
        'row 2, column "y"',
    ]


def test_codes_match_exactly_then_loosely(table):
    cells = ["low", " LOW ", "2.0", "NA", "?", "", "a", "A"]
    assert table(x=cells).codes("x", ["low", "2", "NA", "a", "A"]).tolist() == [0, 0, 1, 2, -1, -1, 3, 4]
    assert table(x=[2.0, None, 4.0]).codes("x", ["4", "2", "more"]).tolist() == [1, -1, 0]
    assert table(x=[True, False]).codes("x", ["FALSE", "true"]).tolist() == [1, 0]
    with pytest.raises(DataError, match='could be any of "Ab" and "aB"'):
        table(x=["ab"]).codes("x", ["Ab", "aB"])


def test_an_unknown_word_names_its_place_and_the_nearest_word(tmp_path):
    (path := tmp_path / "cars.csv").write_text("n,Safety\n1,low\n\n2,hgih\n")
    with pytest.raises(DataError, match=r'(?s)cars\.csv:4: column "Safety": "hgih" .* did you mean "high"'):
        read_table(path).codes("safety", ["low", "high"])


def test_words_come_in_order_of_first_appearance(table):
    rows = table(x=["b ", "NA", "007", "b", " ", "Na"], y=[3.0, 1.5, None, 3.0, -0.0, 0.0])
    for found, codes, words in [
        (rows.words("x"), [0, -1, 1, 0, -1, 2], ["b", "007", "Na"]),
        (rows.words("x", markers=False), [0, 1, 2, 0, -1, 3], ["b", "NA", "007", "Na"]),
        (rows.words("y"), [0, 1, -1, 0, 2, 2], ["3", "1.5", "0"]),
    ]:
        assert (found[0].tolist(), found[1]) == (codes, words)


def test_taken_rows_keep_their_numbers_and_notation_through_pickle(table):
    rows = table(x=["0,5", "1,250", "oops"])
    assert pickle.loads(pickle.dumps(rows.take([1]))).numbers(["x"]).item() == 1.25
    assert rows.take([]).numbers(["x"]).shape == (1, 0)
    assert rows.take([]).codes("x", ["a"]).shape == (0,)
    with pytest.raises(DataError, match="row 3"):
        rows.take(np.array([False, False, True])).numbers(["x"])
