"""The files in tests/saved were written by version 0.1.0, which paired members by position."""

import json
from pathlib import Path

import pytest

import netspec
from netspec.spec.migrations import migrated

SAVED = Path(__file__).parents[1] / "saved"
PAIRED = sorted(SAVED.glob("0.1.0-pairs*/*.toml"))


def assert_answers_as_saved(net, path):
    answers = json.loads(path.with_name("answers.json").read_text())
    predicted = net.predict(answers.pop("rows"))
    for name, values in answers.items():
        assert predicted[name] == pytest.approx(values, rel=1e-12)


@pytest.mark.parametrize("path", PAIRED, ids=lambda path: path.stem)
def test_answers_survive_loading_extending_and_saving_again(path, tmp_path):
    assert_answers_as_saved(netspec.load(path), path)
    assert_answers_as_saved(netspec.from_dict({"extends": str(path), "name": "child"}), path)
    netspec.load(path).save(tmp_path / "again.toml")
    assert_answers_as_saved(netspec.load(tmp_path / "again.toml"), path)


def test_only_what_would_change_its_meaning_is_restated():
    nodes = netspec.load(SAVED / "0.1.0-pairs/inline.toml").source.document["nodes"]
    assert nodes["utility"]["from"]["cost"]["connect"] == "positions"
    assert nodes["open"]["from"]["offered"]["connect"] == "pairs"


def test_a_pair_that_an_overlay_adds_to_an_old_spec_stays_paired_by_name(tmp_path):
    node = {"members": ["car", "air", "bus"], "from": {"cost": {"connect": "pairs", "value": 1}}}
    netspec.load(SAVED / "0.1.0-pairs/inline.toml", set={"nodes.new": node}).save(tmp_path / "new.toml")
    assert netspec.load(tmp_path / "new.toml").weights["cost[car]", "new[car]"] == 1


@pytest.mark.parametrize(
    "nodes", [1, ["a"], {"a": 1}, {"a": {"from": "b", "mask": 2}}, {"a": {"from": {"b": []}}}]
)
def test_a_malformed_document_is_left_to_validation(nodes):
    document = {"trained": {"version": "0.1.0"}, "nodes": nodes}
    assert migrated(document) == document
