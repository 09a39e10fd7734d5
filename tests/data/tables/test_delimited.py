"""Text files give the clean file's result, or a message that says where and why not."""

import csv
import io
import os
import random
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from netspec.data.tables import delimited, read_chunks, read_table, reading
from netspec.errors import DataError

NAMES = ["size", "año", "kind"]
CLEAN = "size,año,kind\n1.5,2001,café\n-2.25,NA,tea\n1000,2003,café\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "cp1252": SEMICOLONS.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1000", "1.000"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Drinks, by size\n\n" + CLEAN,
    "padded title": "Drinks;;\nExported;2024;\n;;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("tea\n", "tea\n\n  \n,,\n") + "\n,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "rows end in a separator": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "header ends in a separator": CLEAN.replace("\n", ",\n", 1),
    "spaces": CLEAN.replace(",", " , "),
    "case": CLEAN.upper(),
    "decomposed": CLEAN.replace("é", "e\u0301").replace("ñ", "n\u0303"),
    "aligned": ' size  año  kind\n  1.5 2001\t"café"\n-2.25   NA  tea\n 1000 2003  "café" \n',
    "savetxt": "# " + CLEAN.replace(",", " "),
    "write.csv": '"","size","año","kind"\n"1",1.5,2001,"café"\n"2",-2.25,NA,"tea"\n"3",1000,2003,"café"\n',
    "write.table": '"size" "año" "kind"\n"7" 1.5 2001 "café"\n"2" -2.25 NA "tea"\n"9" 1000 2003 "café"\n',
    "bare row names": "size\taño\tkind\na\t1.5\t2001\tcafé\nb\t-2.25\tNA\ttea\nc\t1000\t2003\tcafé\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "rows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def texts(table, name):
    codes, words = table.words(name, markers=False)
    return [words[code] if code >= 0 else "" for code in codes]


def lines(table):
    return [table.problem(row, None, "").place.line for row in range(len(table))]


@pytest.mark.parametrize("expect", [NAMES, ["kind", "absent"], []])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(saved, form, expect):
    table = read_table(saved(FORMS[form]), expect=expect)
    assert len(table.names) == 3
    assert_array_equal(table.numbers(NAMES[:2]), [[1.5, -2.25, 1000], [2001, np.nan, 2003]])
    assert table.codes("kind", ["tea", "café"]).tolist() == [1, 0, 1]


def test_an_accent_far_into_a_file_still_settles_the_encoding(saved):
    for encoding in ("utf-8", "cp1252"):
        path = saved(("a,b\n" + "1,a plain and rather long word\n" * 10_000 + "2,São\n").encode(encoding))
        assert read_table(path).words("b")[1][-1] == "São"


def among_numbers(words):
    return "w,n\n" + "".join(f"{word},1\n" for word in words) + ",12.5\n" * 300


@pytest.mark.parametrize(
    "word", ["Zürich", "Málaga", "€", "°C", "año", "größe", "naïve", "µg/m³", "œuf", "£5"]
)
def test_a_western_file_is_read_however_small(saved, word):
    for text in (f"w,n\n{word},1\n", among_numbers([word])):
        assert read_table(saved(text.encode("cp1252"))).words("w")[1] == [word]
    assert read_table(saved(f"{word},y\n1,2\n".encode("cp1252"))).names == (word, "y")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["да", "нет"]),
        ("cp1253", ["πόλη", "Αθήνα"]),
        ("shift_jis", ["東京", "大阪", "はい"]),
        ("gbk", ["城市", "北京", "上海"]),
        ("big5", ["城市", "價格", "臺北"]),
        ("euc_kr", ["서울", "부산"]),
        ("cp1250", ["Łódź", "Gdańsk"]),
        ("cp1254", ["yaş", "ağırlık"]),
        ("mac_roman", ["größe", "Zürich"]),
    ],
)
def test_any_other_code_page_is_stated(saved, encoding, words):
    path = saved(among_numbers(words).encode(encoding))
    assert read_table(path, encoding=encoding).words("w")[1] == words
    with pytest.raises(DataError, match="name its code page"):
        read_table(path).codes("w", words)


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", 3, '"5" comes after the last column, "b"'),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", 3, 'nothing is left for column "c"'),
        ("a,b,c\n1,2,3\n4,5,5,\n6,7,8\n", 3, "has 4 fields"),
        ("a,b\n1,2,\n3,4,5\n6,7,\n", 3, '"5" comes after'),
        ("a,b\n1,5,2\n7,5,3\n4,5,9\n", 2, "has 3 fields"),
        ('a,b\n1,"x\n2,y\n', 2, "quote"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', 2, "quote"),
        ("1,2\na,b\n3,4\n", 1, "looks like a row of data"),
        ("", None, "is empty"),
        ("\n \n", None, "is empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), None, "is not a table"),
        (b"PK\x03\x04 cut short", None, "damaged"),
        (b"PAR1 cut short", None, "Parquet"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_line(saved, content, line, said):
    with pytest.raises(DataError, match=said) as caught:
        read_table(saved(content), expect=["a", "b"])
    assert caught.value.problems[0].place.line == line


@pytest.mark.parametrize("expect", [["x"], []])
@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("x\n1\n\n3\n\n\n", ["1", "", "3"]),
        ('x\n\n2\n""\n', ["", "2", ""]),
        ("x\n1,5\n2,5\n3,5\n", ["1,5", "2,5", "3,5"]),
        ("x\nJo Smith\nAl Jones\nDi Brown\n", ["Jo Smith", "Al Jones", "Di Brown"]),
        (",x\n0,1\n1,\n\n2,3\n", ["1", "", "3"]),
        ("x\n", []),
    ],
)
def test_a_lone_column_keeps_its_empty_cells_and_is_never_split(saved, content, cells, expect):
    assert texts(read_table(saved(content), expect=expect), "x") == cells


def test_a_lone_column_may_have_row_names(saved):
    assert texts(read_table(saved('"x"\n"1" 5\n"2" 6\n'), expect=["x"]), "x") == ["5", "6"]


@pytest.mark.parametrize("start", ["", "a,b\n", "A, B\n", "# made by hand\n"])
def test_columns_name_a_file_with_or_without_that_header(saved, start):
    table = read_table(saved(start + "1,2\n3,4\n"), columns=["a", "b"])
    assert table.numbers(["a", "b"]).tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("columns", [["a", "b"], ["a", "b", "c", "d"]])
@pytest.mark.parametrize("content", ["1,2,3\n4,5,6\n", "1  2  3\n4  5  6\n"])
def test_the_wrong_number_of_columns_is_refused(saved, content, columns):
    with pytest.raises(DataError, match=f"has 3 fields, but `columns` names {len(columns)}"):
        read_table(saved(content), columns=columns)


@pytest.mark.parametrize("separator", ["\t", ",", ";", ", "])
def test_an_edge_file_keeps_its_names_as_they_are(saved, separator):
    table = read_table(saved("NA|007\nGO:1 x|7.0 y\n".replace("|", separator)), header=False)
    assert [texts(table, name) for name in table.names] == [["NA", "GO:1 x"], ["007", "7.0 y"]]


def test_lines_are_those_of_the_file(saved):
    table = read_table(saved('Title\n\na,b\n1,"two\nlines"\n\n2,x\n'), expect=["a"])
    assert lines(table) == [4, 7]
    assert lines(table.take([1])) == [7]


@pytest.mark.parametrize("seed", range(60))
def test_blocks_and_the_quick_parser_change_nothing(saved, monkeypatch, seed):
    draw = random.Random(seed)
    awkward = draw.sample(["a,b", 'q"q', "l\n\nm", "s;t", '"'], seed % 4)
    pool = ["1", "-2.5", "", "NA", "x^", " é ", "\ufeffz", *awkward]
    names = list("abcd")[: draw.randint(1, 4)]
    rows = [[draw.choice(pool) for _ in names] for _ in range(60)]
    text = io.StringIO()
    style = {"delimiter": draw.choice(",;\t"), "quoting": draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    if len(names) == 1:
        style["delimiter"] = ","
    csv.writer(text, lineterminator=draw.choice(["\n", "\r\n"]), **style).writerows([names, *rows])
    path = saved(text.getvalue())
    kept = [[cell.strip(" \ufeff") for cell in row] for row in rows if any(row) or len(names) == 1]
    true_lines = lines(read_table(path, expect=names))
    monkeypatch.setattr(delimited, "BLOCK", draw.randint(8, 120))
    monkeypatch.setattr(delimited, "BULK", draw.choice([0, 30]))
    for tables in ([read_table(path, expect=names)], list(read_chunks(path, expect=names))):
        found = [list(row) for table in tables for row in zip(*(texts(table, n) for n in names), strict=True)]
        assert found == kept
        assert [line for table in tables for line in lines(table)] == true_lines


@pytest.mark.parametrize("bad", ["1", "1,2,3", "1,2,", '1,"2', '1,"2"3'])
def test_the_quick_parser_lets_no_broken_row_through(saved, monkeypatch, bad):
    monkeypatch.setattr(delimited, "BULK", 0)
    with pytest.raises(DataError) as caught:
        read_table(saved("a,b\n" + "1,2\n" * 200 + bad + "\n1\n"))
    assert caught.value.problems[0].place.line == 202


@pytest.mark.parametrize("text", ['a,b\n"1,5","2,25"\n', "a\tb\n1,5\t2,25\n", "a;b\n1,5;2,25\n"])
def test_the_quick_parser_sees_decimal_commas(saved, monkeypatch, text):
    path = saved(text)
    monkeypatch.setattr(delimited, "BULK", 0)
    assert read_table(path).numbers(["a", "b"]).tolist() == [[1.5], [2.25]]


def test_a_wide_table_is_read_in_longer_blocks(saved, monkeypatch):
    cells = np.arange(1200).reshape(100, 12)
    path = saved("".join(",".join(map(str, row)) + "\n" for row in ["abcdefghijkl", *cells]))
    monkeypatch.setattr(delimited, "BLOCK", 100)
    usual = len(list(read_chunks(path)))
    monkeypatch.setattr(delimited, "_WIDE", 2)
    pieces = [table.numbers("abcdefghijkl") for table in read_chunks(path)]
    assert 1 < len(pieces) < usual / 4 and (np.hstack(pieces) == cells.T).all()


def test_a_piece_reads_its_numbers_as_the_whole_file_does(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 20)
    path = saved("a;b\n1,5;x\n" + "1,250;x\n" * 20)
    pieces = [table.numbers(["a"])[0] for table in read_chunks(path)]
    assert len(pieces) > 2
    assert np.concatenate(pieces).tolist() == [1.5] + [1.25] * 20


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_raises_nothing_but_data_errors(saved, seed):
    draw = random.Random(seed)
    for _ in range(100):
        text = list(draw.choice([form for form in FORMS.values() if isinstance(form, str)]))
        for _ in range(draw.randint(1, 6)):
            at = draw.randrange(len(text) + 1)
            text[at : at + draw.choice([0, 1, 9, 40])] = draw.choice(
                ['"', ",", ";", "\n", "\0", " ", "\t", ""]
            )
        options = draw.choice([{}, {"expect": NAMES}, {"columns": NAMES}, {"header": False}])
        try:
            table = read_table(saved("".join(text)), **options)
            table.numbers(table.names[:1])
        except DataError as error:
            assert error.problems[0].place.file.endswith("rows.csv")


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(reading, "LARGEST_FILE", 10)
    with pytest.raises(DataError, match="the limit is"):
        read_table(saved(CLEAN))


def test_a_wrong_path_is_named(saved):
    path = saved(CLEAN)
    with pytest.raises(DataError, match=r'did you mean "rows\.csv"'):
        read_table(path.with_name("row.csv"))
    with pytest.raises(DataError, match="cannot be read"):
        read_table(path.parent)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read_table(pipe).numbers(["size"]).tolist() == [[1.5, -2.25, 1000]]


def test_real_files(outside):
    assert read_table(outside / "tables/winequality-red.csv").numbers(["quality"]).sum() == 9012
    cars = read_table(outside / "tables/auto-mpg.data", columns=list("abcdefghi"))
    assert (len(cars), np.isnan(cars.numbers(["d"])).sum()) == (398, 6)
    assert cars.words("i")[1][0] == "chevrolet chevelle malibu"
    assert len(read_table(outside / "tables/housing.data", header=False).names) == 14
    edges = read_table(outside / "drugcell/drugcell_ont.txt", header=False)
    assert (len(edges), len({*edges.words("1")[1], *edges.words("2")[1]})) == (62_920, 5_094)


def test_a_semicolon_at_the_end_of_every_row_does_not_hide_the_commas(saved):
    assert list(read_table(saved("a,b,y\n1,x,&amp;\n2,z,&lt;\n3,q,&gt;\n")).names) == ["a", "b", "y"]
