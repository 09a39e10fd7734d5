import runpy

import pytest


def test_the_made_up_ontology_beats_rewirings_and_a_line(run_study):
    tables = run_study("pathways")
    scores = {row["model"]: row["held-out R²"] for row in tables["made-up"]}
    assert scores["ontology"] > max(scores["rewired"], scores["linear"]) + 0.2
    (fit,) = tables["made-up fit"]
    assert fit["test R²"] > 0.85 and not fit["diagnosis"]


def test_the_shipped_rows_are_those_that_the_script_makes(specs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(specs / "pathways" / "make_data.py")
    for name in ("wiring.csv", "knockouts.csv"):
        assert (tmp_path / name).read_text() == (specs / "pathways" / name).read_text()


def test_the_dna_repair_network_is_scored_and_none_of_its_data_is_kept(run_study, outside):
    tables = run_study("pathways", "--dcell", outside / "dcell")
    assert [row["model"] for row in tables["dna test"]] == ["ontology", "dense", "linear"]
    assert all(row["test correlation"] > 0.05 for row in tables["dna test"])
    assert not list(tables["out"].glob("*.csv"))


@pytest.mark.parametrize(
    ("part", "content", "said"),
    [
        ("topology", None, r"topology\.txt: No such file"),
        ("topology", b"\nGENES: a b\n", r"topology\.txt:2: expected ROOT:"),
        ("topology", b"ROOT: t 2\nGENES:\n", "no term has any genes"),
        ("topology", b"ROOT: t 2\nGENES: a b\nTERMS: t\n", "(?s)make no network.*cycle"),
        ("train", b"\xff\xfe", "not UTF-8"),
        ("train", b"2 a b 0.5\n2 a b high\n", r"train\.txt:2: expected a count"),
        ("train", b"2 a 0.5\n", r"train\.txt:1: expected a count"),
        ("test", b"2 a c 0.5\n", r"test\.txt:1: the topology has no gene 'c'"),
        ("test", b"\n", "is empty"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(run_study, tmp_path, part, content, said):
    sound = {"topology": b"ROOT: t 2\nGENES: a b\nTERMS:\n", "train": b"2 a b 0.5\n", "test": b"1 a 0.1\n"}
    for name, text in (sound | {part: content}).items():
        if text is not None:
            (tmp_path / f"dna_repair_{name}.txt").write_bytes(text)
    with pytest.raises(SystemExit, match=said):
        run_study("pathways", "--dcell", tmp_path)
