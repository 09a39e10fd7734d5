"""The designer on a spec with formulas, rules, curves and named parameters."""

import json
import re

import numpy as np
import pytest

import netspec
from netspec.designer.api import Drag
from netspec.designer.cache import View

SPEC = """
outputs = ["rate", "risk"]
inputs = { conc = {}, age = { missing = "own" } }

[parameters]
vmax = 200  # from the handbook
km = { value = 0.1, sign = "+" }
k = { members = ["a", "b"], value = [1, 2] }

[nodes]
rate.formula = "vmax * conc / (km + conc)"
u = { members = ["a", "b"], formula = "k * conc" }
old = { rule = "age >= 65 and conc > 1", soft = true, conditions."age >= 65" = { cut = 60, width = 2 } }
risk = { activation = "linear", from = { old = 2, u = 1, age = { curve = [[20, 0], [90, 4]], empty = 1 } } }
"""


@pytest.fixture
def edit(api):
    return lambda action, **details: api.edit(SPEC, None, action, details)["text"]


def test_the_picture_has_the_users_nodes_and_a_slider_for_each_parameter(api):
    design = api.check(SPEC)
    view = View(id=design["id"])
    picture = api.picture(view)
    answers = [design, picture, api.survey(view.id), api.flow(view, {}), api.scores(view.id)]
    assert not re.search(r"·\d|e\+(2|3)\d", json.dumps(answers, ensure_ascii=False, allow_nan=False))
    assert design["size"] == "7 nodes · 9 edges"
    things = {t.get("name") or (t["source"], t["target"]): t for t in picture["things"].values()}
    assert (
        things["rate"]["bias"] is things["conc", "rate"]["weight"] is things["age", "risk"]["weight"] is None
    )
    assert things["u[b]"]["formula"].items() >= {"owner": "u", "field": "formula", "text": "k * conc"}.items()
    vmax, km = things["rate"]["parameters"]
    assert (vmax["name"], km["name"], km["low"]) == ("vmax", "km", 0)
    for slider in (vmax, km):
        assert 20 * slider["step"] < slider["value"] < slider["high"] <= 10 * slider["value"]


def test_dragging_a_parameter_moves_the_answer(api):
    flow = api.flow(View(id=api.check(SPEC)["id"]), {"conc": 0.5}, Drag(parameter="km", value=1.5))
    assert {output["name"]: output["text"] for output in flow["outputs"]}["rate"] == "50"
    assert ["rate", "vmax = 200, km = 1.5"] in [look.get("lines") for look in flow["looks"].values()]


def test_edits_change_only_their_own_words(edit):
    assert edit("parameter", name="vmax", key="value", value=150) == SPEC.replace("200", "150")
    assert edit("parameter", name="k[b]", key="value", value=5.0) == SPEC.replace("[1, 2]", "[1.0, 5.0]")
    assert edit("formula", name="u", value="k + age") == SPEC.replace("k * conc", "k + age")
    assert netspec.loads(edit("formula", name="old", value="age > 1")).spec.nodes["old"].soft
    with pytest.raises(netspec.NetspecError, match="named in the formula"):
        edit("disconnect", source="conc", target="rate")
    with pytest.raises(netspec.NetspecError, match="km"):
        edit("parameter", name="km", key="value", value=-1)


def test_a_rename_reaches_formulas_and_conditions(edit):
    renamed = netspec.loads(edit("rename", name="age", to="age in years"))
    expected = netspec.loads(SPEC).answer({"conc": 2, "age": 61}).outputs
    assert renamed.answer({"conc": 2, "age in years": 61}).outputs == expected
    with pytest.raises(netspec.NetspecError, match="taken"):
        edit("rename", name="age", to="km")


@pytest.mark.parametrize("broken", [SPEC + "new = {}", SPEC.replace("km + conc", "km + conc + typo")])
def test_a_design_with_a_fault_keeps_the_edges_of_its_formulas(api, broken):
    things = api.picture(View(id=api.check(broken)["id"]))["things"].values()
    assert ("conc", "rate") in [(thing.get("source"), thing.get("target")) for thing in things]


def test_accepted_training_keeps_the_formula_and_writes_the_curve(api, tmp_path):
    conc, age = np.random.default_rng(0).uniform([0, 20], [2, 90], (60, 2)).T
    rows = np.c_[conc, age, 150 * conc / (0.3 + conc), np.sqrt(age)]
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="conc,age,rate,risk", comments="")
    text = SPEC.replace("[[20, 0], [90, 4]]", "3") + '[data]\nfile = "rows.csv"\n'
    view = View(id=api.check(text + '[train]\nrestarts = 1\nepochs = 200\nengine = "numpy"\n')["id"])
    api.train(view.id)
    while not (progress := api.progress(view))["done"]:
        api._current(view.id).thread.join(0.05)
    assert "_plot" in api.picture(View(id=progress["result"]))["svg"]
    (path := tmp_path / "accepted.toml").write_text(api.accept(view.id)["text"])
    assert 'formula = "vmax * conc / (km + conc)"' in path.read_text()
    assert netspec.load(path).parameters["km"] == pytest.approx(0.3, rel=0.02)


def test_a_dragged_curve_answers_as_its_text_would(api, edit):
    points = [(20, -3), (90, 5)]
    drag = Drag(source="age", target="risk", points=points)
    dragged = api.flow(View(id=api.check(SPEC)["id"]), {"age": 55}, drag)
    text = edit("bend", source="age", target="risk", points=points)
    assert text == SPEC.replace("[[20, 0], [90, 4]]", "[[20, -3], [90, 5]]")
    assert dragged["outputs"] == api.flow(View(id=api.check(text)["id"]), {"age": 55})["outputs"]


@pytest.mark.parametrize("activation", ["linear", "sigmoid"])
def test_the_dots_behind_an_unset_curve_show_the_true_one(api, tmp_path, activation):
    rng = np.random.default_rng(0)
    x, other = rng.uniform(-2, 2, (2, 6000))
    z = np.sin(x) + other
    y = z if activation == "linear" else rng.random(len(z)) < 1 / (1 + np.exp(-z))
    np.savetxt(tmp_path / "rows.csv", np.c_[x, other, y], delimiter=",", header="x,other,y", comments="")
    text = 'inputs = ["x", "other"]\noutputs = ["y"]\ndata.file = "rows.csv"\n'
    text += f'nodes.y = {{ activation = "{activation}", from = {{ x.curve = true, other = 1 }} }}'
    plot = api.curve(api.check(text)["id"], "x", "y")
    at, height = np.transpose(plot["dots"])
    assert not plot["isSet"]
    assert height == pytest.approx(np.sin(at), abs=1e-9 if activation == "linear" else 0.4)


def test_an_edge_takes_each_form_and_a_formula_gives_way_to_a_sum(api):
    text = 'inputs.x.range = [0, 4]\noutputs = ["y"]\nnodes.y = { activation = "linear", from.x = 2 }\n'
    edge = {"source": "x", "target": "y"}
    for action, details, expected in [
        ("reshape", {**edge, "shape": "bands"}, 4),
        ("reshape", {**edge, "shape": "curve"}, 5),
        ("reshape", {**edge, "shape": "weight"}, 5),
        ("formula", {"name": "y", "value": "x + y / 2"}, 5),
        ("formula", {"name": "y", "value": "x > 1"}, 1),
    ]:
        text = api.edit(text, None, action, details)["text"]
        assert netspec.loads(text).answer({"x": 2.5}).outputs["y"] == pytest.approx(expected)
    text = api.edit(text, None, "formula", {"name": "y", "value": ""})["text"]
    assert list(netspec.loads(text).weights) == [("x", "y")]


def test_a_typed_cycle_has_a_button(api):
    text = 'inputs = ["u"]\nnodes = { a.from = ["u", "b"], b.from = ["a"] }\n'
    design = api.check(text)
    assert len(api.picture(View(id=design["id"]))["things"]) == 6
    fix = design["problems"][0]["fix"]
    assert netspec.loads(api.edit(text, None, fix["action"], fix["details"])["text"]).spec.loops


def test_the_surface_of_words_and_classes_agrees_with_the_answers(api):
    text = """
        inputs = { size = { range = [0, 10] }, hue = { categories = ["red", "blue"] } }
        outputs = ["kind"]
        data = { columns = ["size", "hue", "kind"], rows = [[1, "red", "z"], [9, "blue", "a"]] }
        nodes.kind = { members = ["z", "a"], activation = "softmax", from = { size = [0, 1], "hue[red]" = [5, 0] } }
    """
    found, net = api.surface(api.check(text)["id"])["surface"], netspec.loads(text)
    across = found["axes"][0]
    size = across["from"] + 20.5 / across["cells"] * (across["to"] - across["from"])
    for row, hue in enumerate(["red", "blue"]):
        values = net.answer({"size": size, "hue": hue}).values
        shown = [each[row * across["cells"] + 20] for each in found["values"]]
        assert shown == pytest.approx([values[f"kind[{label}]"] for label in found["labels"]], rel=1e-5)
    rows = [(x > 0.5, y > 0.5, found["labels"][int(kind)]) for x, y, kind, _ in found["rows"]]
    assert sorted(rows) == [(False, False, "z"), (True, True, "a")]


@pytest.mark.parametrize("least", [0, 0.1], ids=["with a blank", "without"])
def test_new_parameters_fit_a_saturating_curve_from_where_they_start(api, least):
    rows = [[x, 15 * x / (0.3 + x)] for x in np.linspace(least, 3, 31).tolist()]
    text = 'inputs = ["x"]\noutputs = ["y"]\nnodes.y.formula = "top * x / (half + x)"\n'
    text += f'data = {{ columns = ["x", "y"], rows = {rows}, test = 0 }}\n'
    for name in ("top", "half"):
        text = api.edit(text, None, "declare", {"parameter": name})["text"]
    assert dict(netspec.loads(text).train().network.parameters) == pytest.approx({"top": 15, "half": 0.3})


@pytest.mark.parametrize("formula", ["p * x / 2", "1 / (x - p)", "1 / (1 + exp(p * x))", "1 / (1 + x ^ p)"])
def test_other_new_parameters_may_take_either_sign(api, formula):
    text = f'inputs = ["x"]\noutputs = ["y"]\nnodes.y.formula = "{formula}"\n'
    assert "sign" not in api.edit(text, None, "declare", {"parameter": "p"})["text"]


@pytest.mark.parametrize(("others", "no"), [(["male"], "male"), (["male", "young"], "not female")])
def test_a_case_is_shown_in_the_tables_words(api, others, no):
    text = f"""inputs.isle.categories = {[f"i{n}" for n in range(200)]}
    outputs.sex = {{ positive = ["female"], negative = {others} }}
    nodes.sex = {{ from.isle = {[-3] * 200}, bias = 0 }}"""
    flow = api.flow(View(id=api.check(text)["id"]), {"isle": "i7"})
    assert flow["outputs"][0].items() >= {"word": no, "about": 'The number is for "female".'}.items()
    assert "i7" in [node["text"] for node in flow["nodes"].values()]


def test_a_deleted_input_takes_its_rank_with_it(api):
    text = """inputs = ["a", "b"]
    outputs = ["y"]
    nodes."a rank".from.a = { curve = [[0, -2], [9, 2]], fixed = true }
    nodes.y.from = { inputs = {}, a = false, "a rank" = {} }"""
    left = netspec.loads(api.edit(text, None, "delete", {"name": "a"})["text"])
    assert list(left.weights) == [("b", "y")]
