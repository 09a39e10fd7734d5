from itertools import product
from math import exp

import pytest

import netspec


@pytest.fixture(scope="module")
def tables(run_study):
    return run_study("choice")


def test_gumbel_choices_agree_with_the_network(tables):
    assert tables["agreement"][0]["largest gap"] < 4 * 0.5 / 20_000**0.5


def test_the_entropy_optimum_agrees_with_the_network(tables):
    assert tables["agreement"][1]["largest gap"] < 1e-5


def test_iia_fails_and_relaxed_iia_holds(tables):
    odds = [row["odds"] for row in tables["iia"]]
    assert max(odds) > 1.2 * min(odds)
    for key in ("odds^F", "odds, constant F"):
        assert [row[key] for row in tables["iia"]] == pytest.approx([exp(8 - 4)] * 4)


def test_regularity_fails_only_with_a_small_w(tables):
    assert {row["w"]: row["violations"] > 0 for row in tables["regularity"]} == {
        0: False,
        0.1: True,
        1: False,
    }
    worst = tables["violations"][0]
    assert worst["before"] == pytest.approx(1 / (1 + exp(6 / 2)))
    assert worst["after"] == pytest.approx(1 / (1 + exp(6 / 2.4) + exp(2 / 2.4)))


def test_parameters_are_recovered_from_choices(tables):
    true, found, _ = tables["recovery"]
    for key in ("tea", "coffee", "juice", "water"):
        assert found[key] == pytest.approx(true[key], abs=1.5)
    assert found["w"] == pytest.approx(0.1, abs=0.02)
    assert 0 <= found["χ²"] < 20.5  # the 99.9% point, with five parameters
    assert not found["diagnosis"]


@pytest.mark.parametrize(("variant", "w"), [(None, 0.1), ("usual", 1), ("luce", 0)])
def test_the_formula_gives_the_probabilities_of_the_same_rule_wired_by_hand(specs, variant, w):
    options = ["tea", "coffee", "juice", "water"]
    group, pairs = {"members": options, "activation": "linear"}, {"connect": "pairs"}
    nodes = {
        "value": group | {"from": {"offered": pairs | {"value": [8, 4, 2, 1]}}, "bias": False},
        "gain": {"from": {"value": w}, "bias": 1, "activation": "reciprocal"},
        "scaled": group | {"from": {"value": pairs, "gain": {}}, "combine": "product"},
        "choice": group
        | {"from": {"scaled": pairs | {"value": 1}}, "activation": "softmax", "mask": "offered"},
    }
    wired = netspec.from_dict(
        {"inputs": {"offered": {"columns": options}}, "nodes": nodes, "outputs": "choice"}
    )
    sets = [dict(zip(options, row, strict=True)) for row in product((0, 1), repeat=4) if any(row)]
    found = netspec.load(specs / "choice" / "choice.toml", variant=variant).predict(sets)
    for name in options:
        assert found[f"choice[{name}]"] == pytest.approx(wired.predict(sets)[f"choice[{name}]"], abs=1e-14)
