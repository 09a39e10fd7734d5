import pytest

import netspec


@pytest.fixture(scope="module")
def tables(run_study):
    return run_study("car")


def test_every_net_beats_the_reports_best(tables):
    scores = {row["spec"]: row["mean"] for row in tables["shipped"]}
    assert all(scores[f"net{number}"] > 0.93 for number in range(1, 5))
    assert scores["ratings"] >= 0.95
    # Nets 2 and 3 have many minima, some with an idle node, and rounding decides which is found.
    for row in tables["shipped"]:
        assert row["diagnosis"] in (("", "saturated") if row["spec"] in ("net2", "net3") else ("",))


@pytest.mark.parametrize("name", ["net1", "net2", "net3"])
def test_hand_weights_beat_the_majority_and_are_called_a_reconstruction(specs, name):
    path = specs / "car" / f"{name}.toml"
    scores = netspec.load(path).evaluate()["train"]["reject"]
    assert scores["accuracy"] > scores["baseline"]["accuracy"] + 0.1
    assert "reconstruction" in path.read_text()


def test_a_high_rate_is_named_and_a_low_one_is_not(tables):
    low, high = tables["rates"]
    assert not any("oscillating" in low[name] for name in ("net1", "net2", "net3", "net4"))
    # At this rate the last bit of rounding decides each score, and whether net 4 ever settles.
    assert all("oscillating" in high[name] for name in ("net1", "net2", "net3"))


def test_incremental_training_is_no_better_than_all_at_once(tables):
    for name in ("net2", "net3"):
        whole, *others = (row["RMS"] for row in tables["incremental"] if row["net"] == name)
        assert len(others) == 2 and min(others) > whole - 0.005


def test_too_few_rows_and_one_class_are_named(tables):
    kinds = {"20 rows": "overfitted", "one class": "one class"}
    assert [kinds[row["trained on"]] in row["diagnosis"] for row in tables["failures"]] == [True] * 4


def test_the_school_and_the_farmer_choose_different_cars(tables, specs):
    anyone, school, farmer = tables["buyers"]
    assert school["high safety"] == farmer["big boot"] == 1
    assert max(anyone["high safety"], anyone["big boot"], farmer["the school agrees"]) < 0.6
    for name in ("school", "farmer"):
        (verdict,) = netspec.run_checks(netspec.load(specs / "car" / "buyers.toml", variant=name))
        assert verdict.status == "proved"
