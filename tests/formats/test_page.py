import numpy as np
import pytest
from browser import browser, page  # noqa: F401

import netspec

# ruff: noqa: F811


def test_the_answer_follows_the_controls_that_back_restores(page, tmp_path):
    inputs = {"a": {"categories": ["p", "q"]}, "b": {"categories": ["r", "s"]}, "x": {"range": [0, 10]}}
    nodes = {"y": {"from": {"a": [0, 100], "b": [0, 20], "x": 1}, "activation": "linear"}}
    netspec.convert(
        netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]}), tmp_path / "n.html"
    )
    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "n.html").as_uri())
    page.get_by_role("combobox", name="a").select_option(label="q")
    page.get_by_role("combobox", name="b").select_option(label="s")
    page.get_by_role("slider").fill("3")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_selector("#outputs output:text-is('123')", timeout=5000)
    assert [page.locator("select, input").nth(k).input_value() for k in range(4)] == ["1", "1", "3", "3"]


def opened(page, net, tmp_path):
    netspec.convert(net, tmp_path / "n.html")
    page.goto((tmp_path / "n.html").as_uri())
    return page.locator("#outputs output")


def line(**node):
    nodes = {"y": {"from": {"x": 1}, "activation": "linear", **node}}
    return {"inputs": {"x": {"range": [0, 10], "label": "Floor area"}}, "nodes": nodes, "outputs": ["y"]}


def test_a_typed_value_is_taken_whole_and_outlasts_back(page, tmp_path):
    answer = opened(page, netspec.from_dict(line(bias=1_108_000)), tmp_path)
    box = page.get_by_role("textbox", name="Floor area")
    box.fill("995")
    box.press("Enter")
    assert answer.inner_text() == "1,108,995"
    assert "out of range for Floor area" in page.inner_text("#answer")
    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_selector("#outputs output:text-is('1,108,995')", timeout=5000)
    for text in ("ten", "1,500", ""):
        box.fill(text)
        assert page.inner_text("#answer").strip() == "There is no answer without a number for Floor area."
    page.get_by_role("button", name="Start again").click()
    page.wait_for_selector("#outputs output:text-is('1,108,005')", timeout=5000)
    assert page.get_by_role("slider").input_value() == "5"


def test_a_chance_is_that_of_the_word_beside_it(page, tmp_path):
    spec = line(activation="sigmoid", bias=-4) | {"outputs": {"y": {"positive": ["late"], "cutoff": 0.2}}}
    answer = opened(page, netspec.from_dict(spec), tmp_path)
    for x, wanted in (("1", "not late · 95.3% chance"), ("3", "late · 26.9% chance")):
        page.get_by_role("textbox").fill(x)
        assert answer.inner_text() == wanted
    assert "the answer is late when its chance is 20% or more" in page.inner_text("main")


def test_a_trained_spec_has_true_sliders_without_its_data(page, tmp_path):
    rows = {"mass": np.arange(2700, 6301, 100), "wet": np.arange(37) % 2, "y": np.arange(37)}
    nodes = {"y": {"from": ["mass", "wet"], "activation": "linear"}}
    net = netspec.from_dict(
        {"inputs": ["mass", "wet"], "nodes": nodes, "outputs": ["y"], "data": {"test": 0}}
    )
    net.train(rows, restarts=1).network.save(tmp_path / "n.trained.toml")
    opened(page, netspec.load(tmp_path / "n.trained.toml"), tmp_path)
    spans = page.get_by_role("slider").evaluate_all("(all) => all.map((x) => [x.min, x.max, x.step])")
    assert spans == [["2700", "6300", "10"], ["0", "1", "1"]]
    assert "The examples ran from 2700 to 6300." in page.inner_text("#inputs")


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_cut_off_or_too_small_to_read(page, car, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 800})
    opened(page, car, tmp_path)
    assert page.locator("#diagram").is_visible() == (width == 1280)
    overflows = """() => [document.documentElement, ...document.querySelectorAll("main *, details[open] #diagram")]
        .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.outerHTML.slice(0, 80))"""
    assert page.evaluate(overflows) == []
    page.locator("details").evaluate("(details) => { details.open = true; }")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    sizes = page.locator("body :not(script, title, option)").evaluate_all("""(all) => all
        .filter((each) => each.checkVisibility() && [...each.childNodes].some((n) => n.data?.trim()))
        .map((each) => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.().a ?? 1))""")
    assert len(sizes) > 40 and min(sizes) >= 11


def test_the_page_settles_a_loop_or_says_that_it_cannot(page, tmp_path):
    spec = line() | {"nodes": {"y": {"formula": "8 + 0.1 * x * y"}}, "loops": {}}
    answer = opened(page, netspec.from_dict(spec), tmp_path)
    assert answer.inner_text() == "16"
    page.get_by_role("slider").fill("10")
    assert "does not settle in 500 steps" in page.inner_text("body")


def test_the_page_says_how_the_model_did_on_its_test_rows(car, tmp_path):
    fit = car.train(restarts=1)
    scores = fit.metrics["test"]["reject"]
    fit.network.save(tmp_path / "fitted.toml")
    text = netspec.convert(tmp_path / "fitted.toml", tmp_path / "car.html").files[0].read_text()
    assert f"tried on {scores['rows']:,} examples" in text
    assert (
        f"right for {scores['accuracy']:.0%} of them; always giving the commonest answer is right for 70%"
        in text
    )
    changed = fit.network.overlay({"nodes.reject.threshold": 9})
    assert "tried on" not in netspec.convert(changed, tmp_path / "changed.html").files[0].read_text()
