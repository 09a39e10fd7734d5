"""Formulas, curves, loops, checks and the surface, by mouse and without the text pane."""

import tomllib

import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from gestures import drag, enter, field, keys, pick, press, pull, settle, shape, text_of, write

import netspec
from netspec.designer.training import Training

# ruff: noqa: F811

LINE = """inputs = ["conc"]
outputs = ["rate"]

[nodes.rate]
activation = "linear"
from = { conc = 4 }

[data]
columns = ["conc", "rate"]
rows = [[0, 0], [0.5, 5], [1, 6.6667], [1.5, 7.5], [2, 8]]
test = 0
"""


@pytest.fixture
def opened(page, visit, tmp_path):
    def open_text(text):
        (path := tmp_path / "net.toml").write_text(text)
        visit(path)
        page.click("#data-tab")

    return open_text


def answer(page):
    return float(page.inner_text("#outputs output"))


def test_a_formula_is_typed_completed_given_parameters_checked_and_fitted(page, opened):
    opened(LINE)
    shape(page, "rate").click(force=True)
    write(page, "formula", "top * con")
    for listed, rest in (("conc", " / (c + ab"), ("abs", "conc))")):
        page.wait_for_selector(f"#formula li[aria-selected]:has-text('{listed}')")
        page.wait_for_timeout(100)  # a list that has only just opened ignores keys
        page.keyboard.press("Tab")
        page.keyboard.type(rest)
    keys(page, "Enter")
    press(page, "+ Parameter top", "+ Parameter c")
    assert tomllib.loads(text_of(page))["nodes"] == {"rate": {"formula": "top * conc / (c + abs(conc))"}}
    enter(page, "top", "9")
    pick(page, "c sign", "+")
    assert answer(page) == 4.5
    write(page, "formula", "nonsense")
    keys(page, "Escape", "Escape", "Tab")
    assert "nonsense" not in text_of(page) + page.evaluate("formula.value")

    press(page, "+ Check", "+ When")
    write(page, "Bound", "6")
    press(page, "Add")
    assert page.inner_text("#checks .failed div").startswith("rate is at least 6 when conc is at least 1")
    press(page, "+ Check")
    pick(page, "Claim", "increasing")
    press(page, "Add", "▶ Train")
    assert page.locator("#checks :is(.proved, .held)").count() == 2
    assert page.locator("#moved output").all_inner_texts() == ["1 → 0.5", "9 → 10"]
    press(page, "Accept", "Remove the check rate never falls as conc rises")
    assert [check.when["conc"].min for check in netspec.loads(text_of(page)).spec.checks] == [1]

    shape(page, "rate").click(force=True)
    enter(page, "formula", "conc >= 1")
    for left in (["c"], []):
        page.get_by_role("button", name="Remove it", exact=True).first.click()
        settle(page)
        assert list(tomllib.loads(text_of(page)).get("parameters", {})) == left
    field(page, "soft").click()
    settle(page)
    assert tomllib.loads(text_of(page))["nodes"] == {"rate": {"rule": "conc >= 1", "soft": True}}


def test_the_scores_follow_a_curves_point_while_it_is_dragged(page, opened):
    def points():
        return tomllib.loads(text_of(page))["nodes"]["rate"]["from"]["conc"]["curve"]

    opened(LINE)
    shape(page, "conc to rate").press("Enter")
    pick(page, "form", "curve")
    assert points() == [[0, 0], [0.5, 2], [1, 4], [1.5, 6], [2, 8]]
    assert page.locator("#curve .dot").count() == 5
    pull(page, "point 2", 25)
    height = float(field(page, "height of the point").input_value())
    error = np.sqrt(np.mean(np.square([0, 5 - height, 2.6667, 1.5, 0])))
    assert (height > 3, points()[1]) == (True, [0.5, 2])
    assert float(field(page, "train RMSE").inner_text()) == pytest.approx(error, abs=0.005)
    page.mouse.up()
    settle(page)
    assert points()[1] == [0.5, height]

    pick(page, "direction", "+")
    enter(page, "height of the point", "7")
    assert [y for _, y in points()] == [0, 7, 7, 7, 8]
    field(page, "point 3").press("Delete")
    settle(page)
    page.locator("#curve-plot").dblclick(position={"x": 90, "y": 120})
    settle(page)
    assert [x for x, _ in points()] == [0, pytest.approx(0.25, abs=0.2), 0.5, 1.5, 2]


def test_a_loop_is_closed_played_and_held(page, opened):
    opened(
        'inputs = ["u"]\noutputs = ["y"]\ndefaults.activation = "linear"\nnodes.x.from.u = 2\nnodes.y.from.x = 1\n'
    )
    drag(page, "y", "x")
    assert "closes a loop" in page.inner_text("#toast")
    shape(page, "y to x").press("Enter")
    for weight, ending in (("-1", "oscillate"), ("1.1", "grow"), ("0.5", "Settles in")):
        enter(page, "weight", weight)
        assert ending in page.inner_text("#ending")
    assert answer(page) == 2  # y = 1 + y / 2
    press(page, "▶ Play")
    page.wait_for_function("() => /step [1-9]/.test(scrubber.textContent)")
    field(page, "Step").press("Home")
    seen = []
    for _ in range(5):
        seen.append(shape(page, "y").locator(".badge").text_content())
        page.keyboard.press("ArrowRight")
    assert seen == ["0", "0", "1", "1", "1.5"]

    before = text_of(page)
    shape(page, "x").click()
    enter(page, "hold at", "7")
    assert (answer(page), text_of(page)) == (7, before)
    enter(page, "name", "z")
    assert answer(page) == 7
    press(page, "Release z")
    assert answer(page) == 2


def test_the_surface_shows_the_decision_and_follows_training(page, opened, monkeypatch):
    def is_blue(x, y):
        red, _, blue, _ = page.evaluate(
            "([x, y]) => [...map.getContext('2d').getImageData(x * map.width, (1 - y) * map.height, 1, 1).data]",
            [x, y],
        )
        return blue > red

    def pausing(training, progress):
        note(training, progress)
        if progress.objective < 0.3:
            training.interrupt.wait(60)

    note = Training._note
    monkeypatch.setattr(Training, "_note", pausing)
    opened(
        'inputs = ["a", "b"]\noutputs = ["y"]\nnodes.y = { from = { a = 4, b = 0 }, bias = -2 }\n'
        'data = { columns = ["a", "b", "y"], rows = [[0, 0, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]] }\n'
    )
    assert (is_blue(0.8, 0.2), is_blue(0.2, 0.8)) == (True, False)
    page.click("#map", position={"x": 230, "y": 230})
    settle(page)
    assert [field(page, f"Value of {name}").input_value() for name in "ab"] == ["1", "0"]
    page.click("#train")
    page.wait_for_selector("#progress:has-text('epoch')")
    while not is_blue(0.2, 0.8) or is_blue(0.8, 0.2):
        page.wait_for_timeout(50)
    press(page, "■ Stop")
    page.get_by_role("button", name="a → y").click()
    assert "selected" in shape(page, "a to y").get_attribute("class")


def test_a_training_is_replayed(page, opened):
    def curve():
        return page.evaluate("map.toDataURL()")

    opened(LINE + '[train]\noptimizer = "adam"\nengine = "numpy"\nepochs = 30\nrestarts = 1\n')
    press(page, "▶ Train")
    trained = curve()
    field(page, "Epoch").press("Home")
    settle(page)
    assert (page.inner_text("#replay output"), curve() == trained) == ("epoch 0", False)
    assert page.locator("#stage .label text").text_content() == "4"
    keys(page, "End")
    assert curve() == trained
