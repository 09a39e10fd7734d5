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


def test_a_folder_without_the_files_is_refused(run_study, tmp_path):
    with pytest.raises(SystemExit, match="dna_repair_topology"):
        run_study("pathways", "--dcell", tmp_path)
