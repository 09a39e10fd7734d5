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
    assert things["u[b]"]["formula"] == {"owner": "u", "field": "formula", "text": "k * conc"}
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
    assert edit("formula", name="u", key="formula", value="k + age") == SPEC.replace("k * conc", "k + age")
    assert netspec.loads(edit("formula", name="old", key="rule", value="age > 1")).spec.nodes["old"].soft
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
