"""Weights are in the data's units, so 0.00003 may stand beside 4000."""

import re
from pathlib import Path

import pytest

import netspec
from netspec.analysis.legible import legible
from netspec.model import picture
from netspec.model.spreads import deviations
from renderer import Options
from renderer.folding import fold
from renderer.strokes import strokes
from renderer.themes import THEMES
from renderer.views import VIEWS

SPEC = """outputs = ["price"]
inputs.income = { range = [0, 200000] }
inputs.lead = { range = [0, 0.0005] }
inputs.year = { range = [2000, 2020] }
nodes.h = { from = { income = 0.00003, lead = 4000, year = 0.15123 }, bias = -306.2 }
nodes.price = { from = { h = 90000, income = 0.15 }, bias = 287400000, activation = "linear" }
"""
CASE = {"income": 52500, "lead": 0.0002, "year": 2013}


def lines_of(graph, view):
    units, _ = fold(graph, Options(fold=False), VIEWS[view])
    return strokes(graph, units, VIEWS[view], THEMES["light"])


def texts(diagram):
    return re.findall(r"<text[^>]*>([^<]*)</text>", diagram.render("svg").decode())


def read(text):
    return float(text.replace("−", "-").replace(",", ""))


def test_thickness_is_weight_times_spread_and_labels_are_weights():
    lines = lines_of(picture.to_networkx(netspec.loads(SPEC)), "weights")
    strength = {pair: line.strength for pair, line in lines.items()}
    assert strength["income", "h"] == pytest.approx(3 * strength["lead", "h"]) == 1
    assert strength["h", "price"] == pytest.approx(3 * strength["income", "price"])
    assert [lines[name, "h"].label.text for name in ("income", "lead")] == ["0.00003", "4000"]


def test_the_units_of_an_input_or_an_output_change_no_thickness():
    other = {
        "inputs.income.range": [0, 200],
        "nodes.h.from.income": 0.03,
        "nodes.price.from": {"h": 90, "income": 0.15},
    }
    before, after = (
        lines_of(picture.to_networkx(netspec.loads(SPEC, set=s)), "weights") for s in ({}, other)
    )
    assert {pair: line.pen for pair, line in after.items()} == pytest.approx(
        {p: line.pen for p, line in before.items()}
    )


def test_top_keeps_the_edges_with_most_effect():
    assert ("income", "h") in netspec.loads(SPEC).diagram(top=1).ids.values()


def test_spreads_come_from_words_ranges_and_scales():
    inputs = {
        "a": {"levels": {"lo": 0, "hi": 10}},
        "b": {"categories": ["x", "y"]},
        "c": {"range": [0, 12], "scale": {"spread": 2}},
        "d": {"scale": {"center": 5, "spread": 100}},
        "e": {},
    }
    net = netspec.from_dict({"inputs": inputs, "nodes": {"y": {"from": ["inputs"], "activation": "tanh"}}})
    expected = [5, 0.5, 0.5, 3**0.5, 1, float("nan"), 3**-0.5]
    assert deviations(net).tolist() == pytest.approx(expected, nan_ok=True)


def test_terms_that_nearly_cancel_still_add_up():
    net = netspec.loads(SPEC)
    graph = picture.to_networkx(net)
    picture.show_case(graph, net, net.case(CASE))
    terms = [read(line.label.text) for (_, target), line in lines_of(graph, "case").items() if target == "h"]
    assert lines_of(graph, "case")["income", "h"].strength == pytest.approx(1.575 / (0.15123 * 20))
    assert sum(terms) - 306.2 == pytest.approx(1.575 + 0.8 + 0.15123 * 2013 - 306.2, abs=0.01)
    assert {"sigmoid · bias −306.2", "52500", "0.0002", "2013"} <= set(texts(net.diagram(CASE)))


def test_stated_scales_are_shown_on_their_nodes():
    net = netspec.from_dict(
        {
            "inputs": {"age": {"scale": {"center": 50, "spread": 10}}},
            "nodes": {"y": {"from": {"age": 3}, "bias": 1, "activation": "linear"}},
            "outputs": {"y": {"scale": {"center": -5, "spread": 2}}},
        }
    )
    assert {"read as (x − 50) / 10", "then × 2 − 5"} <= set(texts(net.diagram()))
    assert {"(70 − 50) / 10 = 2", "6", "7 × 2 − 5", "9"} <= set(texts(net.diagram({"age": 70})))


def test_a_small_change_of_a_large_number_is_visible(cli):
    Path("a.toml").write_text(SPEC)
    Path("b.toml").write_text(SPEC.replace("4000", "4000.25").replace("0.00003", "0.00004"))
    said = " ".join(cli("diff", "a.toml", "b.toml").out.split())
    assert "lead -> h 4000 4000.25" in said
    assert "income -> h 0.00003 0.00004" in said
    assert "4000 → 4000.2" in texts(netspec.load("b.toml").diagram(since=netspec.load("a.toml")))


def test_explain_shows_a_small_change_of_a_large_answer():
    node = {"from": {"x": 1}, "bias": 287400000, "activation": "linear"}
    net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": node}, "outputs": ["y"]})
    first, second, *_ = netspec.explain(net, {"x": 90}, baseline={"x": 50}).sentences()
    assert first == "y is 287,400,090."
    assert second.startswith("That is 40 above the baseline of 287,400,050,")


@pytest.mark.parametrize(
    ("value", "change", "text"),
    [
        (0.96391, 0.4, "0.9639"),
        (123456.7, 0, "123,457"),
        (2005.0123, 0.01, "2005.012"),
        (3e-5, 0, "0.00003"),
        (1e-9, 0, "1e-09"),
    ],
)
def test_legible(value, change, text):
    assert legible(value, change) == text


def test_a_trained_spec_knows_the_spreads_of_its_inputs(tmp_path):
    nodes = {"y": {"from": ["a", "b"], "activation": "linear"}}
    rows = {"a": [0, 2e5, 0, 2e5], "b": [0, 0, 5e-4, 5e-4], "y": [0, 6, 2, 8]}
    fit = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["y"]}).train(rows, decay=0)
    fit.network.save(tmp_path / "t.toml")
    lines = lines_of(picture.to_networkx(netspec.load(tmp_path / "t.toml")), "weights")
    assert [lines[name, "y"].strength for name in "ab"] == pytest.approx([1, 1 / 3], rel=1e-3)
    assert [lines[name, "y"].label.text for name in "ab"] == ["0.00003", "4000"]
