"""Formulas, rules and curves as the user sees them: in diagrams, answers and counts."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import netspec
from netspec.model import picture
from netspec.spec.formula import parse
from renderer.formulas import MOST_LINES, ROOM, typeset
from renderer.insets import Bar, Words
from renderer.themes import THEMES

SPEC = """
outputs = ["risk", "rate"]
inputs = { age = {}, conc = {}, pulse = { missing = "own" }, record = { categories = ["good", "bad"] } }
parameters = { vmax = 200, km = 0.1, unused = 7 }
activations.leaky = "max(z, 0.01 * z)"
nodes.rate.formula = "vmax * conc / (km + conc)"
nodes.refer.rule = "age >= 65 and record == 'bad'"
nodes.h = { activation = "leaky", bias = 0.5, from.pulse = { value = 0.25, fill = 80, empty = 3 } }

[nodes.maybe]
rule = "age >= 65 and not conc > 1"
soft = true
conditions."age >= 65" = { cut = 61.5, width = 2, weight = 2.5 }
conditions."not conc > 1" = { cut = 1.25, width = 0.25 }

[nodes.risk]
activation = "linear"
bias = 1
from.refer = 2
from.maybe = 1
from.h = -0.5
from.age.curve = [[20, 0], [60, 1], [90, 4]]
from.pulse = { bands = [[50, 1], [110, 2]], empty = 5 }
"""
EDGES = {("conc", "rate"), ("age", "refer"), ("record[bad]", "refer"), ("pulse", "h"), ("age", "maybe")}
EDGES |= {("conc", "maybe"), *((source, "risk") for source in ("refer", "maybe", "h", "age", "pulse"))}
NODES = {name for edge in EDGES for name in edge} | {"record[good]"}
CASE = {"age": 75, "conc": 0.3, "record": "bad"}
HIDDEN = re.compile(r"·\d|1e\+?30|1,000,000,000,000|\bnan\b")


@pytest.fixture(scope="module")
def net():
    return netspec.loads(SPEC)


def texts(diagram):
    return [text.text for text in ElementTree.fromstring(diagram.render("svg")).iterfind(".//{*}text")]


def marks(text, kind=Words):
    return [mark for mark in typeset(parse(text), THEMES["light"]).marks if isinstance(mark, kind)]


def reading(text):
    return "".join(mark.line.text for mark in marks(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("((a)) + (b * c) - (d)", "a + b × c − d"),
        ("a - (b - c) * (d + 1)", "a − (b − c) × (d + 1)"),
        ("a - (b + c)", "a − (b + c)"),
        ("a * -b", "a × (−b)"),
        ("-(a + b)", "−(a + b)"),
        ("(-a)^2 + -a^2", "(−a)2 − a2"),
        ("x^(a / (b * c))", "xa/(b × c)"),
        ("(a >= 1) * 2", "(a ≥ 1) × 2"),
        ("(a or b) and not c", "(a or b) and not c"),
        ("not (a and b)", "not (a and b)"),
        ("a != 'x' or b not in (1, 2)", "a is not ‘x’ or b is none of (1, 2)"),
        ("at_least(2, a, b, is_empty(c))", "at least 2 of (a, b, c is empty)"),
        ("match(dna, -3, 'a.t') or b", "dna has ‘a.t’ at −3 or b"),
        ("2 * where(a < 0, b, abs(c))", "2 × (b if a < 0, else |c|)"),
    ],
)
def test_a_formula_has_the_brackets_that_it_needs(text, expected):
    assert reading(text) == expected


def test_fractions_are_stacked_and_exponents_raised():
    (over, under), (bar,) = marks("(a + b) / (c * d)"), marks("(a + b) / (c * d)", Bar)
    assert (over.line.text, under.line.text) == ("a + b", "c × d")
    assert over.baseline < bar.y < under.baseline
    base, exponent = marks("x ** 2")
    assert exponent.baseline < base.baseline
    assert exponent.line.size < base.line.size


def test_long_formulas_wrap_and_are_cut_short():
    def polynomial(terms):
        return " + ".join(f"k{at} * (x + {at})" for at in range(terms))

    assert reading(polynomial(10)).replace(" ", "") == polynomial(10).replace(" ", "").replace("*", "×")
    assert typeset(parse(polynomial(10)), THEMES["light"]).width <= ROOM
    assert len({mark.baseline for mark in marks(polynomial(100))}) == MOST_LINES
    assert reading(polynomial(100)).endswith("…")


def test_only_the_users_nodes_and_edges_are_drawn_and_counted(net):
    assert set(net.diagram().ids.values()) == NODES | EDGES
    assert f"{len(NODES)} nodes, {len(EDGES)} edges" in repr(net)


def test_a_diagram_says_what_the_spec_says(net):
    shown = texts(net.diagram())
    expected = ["vmax × conc", "km + conc", "vmax = 200, km = 0.1", "record is ‘bad’", "leaky · bias 0.5"]
    expected += [
        "soft rule",
        "age ≥ 61.5",
        "[2.5]",
        "(conc > 1.25)",
        "0.25 · empty 23",
        "empty 5",
        "110",
        "90",
    ]
    assert not set(expected) - set(shown)
    assert not any("unused" in text or "not set" in text for text in shown)


def test_a_tiny_negative_cut_off_is_typeset():
    net = netspec.loads(SPEC.replace("cut = 1.25", "cut = -2.5e-7"))
    assert {"(conc > −2.5 × 10", "−7"} <= set(texts(net.diagram()))


def test_an_untrained_curve_shows_its_sign():
    nodes = {"y": {"from": {"x": {"curve": True, "sign": "-"}}}}
    assert "↘ falling curve" in texts(netspec.from_dict({"inputs": ["x"], "nodes": nodes}).diagram())


@pytest.mark.parametrize(("pulse", "terms"), [(None, (5, 23)), (120, (2, None)), (40, (0, None))])
def test_a_case_shows_what_each_curve_passes_on(net, pulse, terms):
    graph = picture.to_networkx(net)
    picture.show_case(graph, net, net.case(CASE))  # as in the designer, one case follows another
    picture.show_case(graph, net, net.case(CASE | {"pulse": pulse}))
    assert graph.edges["age", "risk"]["term"] == pytest.approx(2.5)
    assert (graph.edges["pulse", "risk"]["term"], graph.edges["pulse", "h"].get("term")) == terms
    assert graph.nodes["h"]["value"] == pytest.approx(0.5 + (23 if pulse is None else pulse / 4))


def test_no_output_has_a_generated_name_or_the_number_for_empty(net, cli, tmp_path):
    (path := tmp_path / "net.toml").write_text(SPEC)
    rows = {"age": [75, 30], "conc": [0.3, 2], "record": ["bad", "good"], "pulse": [None, 60]}
    assert np.isnan(net.trace(rows)["pulse"]).tolist() == [True, False]
    assert net.trace(rows).keys() == net.answer(CASE).values.keys() == NODES
    _, gradient = net.gradient(rows | {"risk": [1, 2], "rate": [3, 4]}, engine="numpy")
    earlier = netspec.loads(SPEC.replace("[60, 1]", "[50, 2]").replace("200", "100"))
    diagrams = [net.diagram(CASE), net.diagram(since=earlier), net.diagram(view="structure", fold=True)]
    diagrams += [net.diagram(top=3), net.diagram(around="rate")]
    outputs = [net._repr_svg_(), *(f"{d.dot}{list(d.tooltips.values())}" for d in diagrams)]
    outputs += map(repr, (net, net.predict(rows), gradient.weights, gradient.biases, gradient.parameters))
    case = [f"{name}={value}" for name, value in CASE.items()]
    outputs.append(printed := cli("run", path, *case).out)
    assert re.search(r"^pulse +empty +-$", printed, re.M)
    assert json.loads(cli("run", path, *case, "--json").out)["values"]["pulse"] is None
    assert [found[0] for output in outputs if (found := HIDDEN.search(output))] == []
    assert "vmax = 100 → 200" in diagrams[1].dot


def test_an_empty_cell_is_not_blamed_for_an_overflow():
    inputs = {"a": {"missing": "own"}, "x": {}}
    nodes = {"y": {"formula": "is_empty(a) + exp(x)"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})
    with pytest.raises(netspec.DataError, match='node "y"'):
        net.answer({"x": 1e6})


@pytest.mark.parametrize("text", ["<script>alert(1)</script>", '</font>>"];&amp;', "\\N\\G <b>x", "a\x00b"])
def test_hostile_names_and_words_stay_text(text):
    inputs = {text: {}, "kind": {"categories": [text, "other"]}}
    nodes = {"y": {"formula": f"`{text}` / `{text}!`"}, "r": {"rule": f"kind == '{text}'"}}
    diagram = netspec.from_dict({"inputs": inputs, "parameters": {f"{text}!": 2}, "nodes": nodes}).diagram()
    shown = text.replace("\x00", "\\x00")
    assert {f"{shown}!", f"kind is ‘{shown}’"} <= set(texts(diagram))
    assert b"<script" not in diagram.render("svg")


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")])
def test_every_format_is_drawn(net, format, start):
    assert net.diagram(CASE).render(format).startswith(start)


def test_a_folded_group_shows_its_formula():
    nodes = {"u": {"members": ["a", "b"], "formula": "k * x"}}
    parameters = {"k": {"members": ["a", "b"], "value": [2, 3]}}
    net = netspec.from_dict({"inputs": ["x"], "parameters": parameters, "nodes": nodes})
    assert texts(net.diagram(fold=True)).count("k × x") == 1
    assert {"k[a] = 2", "k[b] = 3"} <= set(texts(net.diagram(fold=False)))


def test_of_many_curves_the_strongest_are_plotted():
    sources = {f"x{at}": {"curve": [[0, 0], [1, at + 1]]} for at in range(45)}
    diagram = netspec.from_dict({"inputs": list(sources), "nodes": {"y": {"from": sources}}}).diagram(
        fold=False
    )
    plotted = {pair[0] for key, pair in diagram.ids.items() if key.endswith("_plot")}
    assert plotted == set(list(sources)[5:])
    assert diagram.notes[0].startswith("40 of 45 edges")
