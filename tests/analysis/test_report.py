import re

import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from legibility import FAULTS
from sklearn.linear_model import LinearRegression

import netspec
from netspec.analysis.explaining.explain import explain
from netspec.analysis.reporting.report import report
from netspec.analysis.wording import how_to_read

# ruff: noqa: F811 (fixtures are imported by name)

NAMES = [
    "GO:0006281",
    "say \"no\" & 'yes'",
    "back\\slash\\n\\N",
    "<script>alert(1)</script>",
    "</svg><img src=x onerror=alert(1)>",
    "größe é &amp; $x$",
    "a_name_of_exactly_forty_characters_long!",
]
TEXTS = "nodes => nodes.map(node => node.textContent)"
# The text of each card, with the room left between it and the card's outline.
ROOM = """() => [...document.querySelectorAll('g.node')].flatMap(card => {
    const shape = card.querySelector('path, polygon');
    return shape ? [...card.querySelectorAll('text')].map(text => {
        const inner = text.getBoundingClientRect(), outer = shape.getBoundingClientRect();
        return Math.min(inner.left - outer.left, outer.right - inner.right);
    }) : [];
})"""
COLLISIONS = """() => {
    const boxes = [...document.querySelectorAll('text')].map(t => [t.textContent, t.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return boxes.flatMap(([s, a], at) => boxes.slice(0, at).filter(([, b]) => meet(a, b)).map(([t]) => [s, t]));
}"""


def assert_legible(page):
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == []
    assert not any(box.is_visible() for box in page.locator(".wide .scroll").all())
    for box in page.locator(".wide input").all():
        box.check()
    assert page.evaluate(FAULTS) == []
    assert page.locator("figure:not(:has(figcaption b))").count() == 0


def additive(kind):
    """A trained sum of a curve and words, with long names and large numbers."""
    rng = np.random.default_rng(0)
    x, place = rng.uniform(-2, 2, 400), rng.integers(5, size=400)
    total = x**2 + 0.3 * place + rng.normal(0, 0.3, 400)
    regions = [f"The {side} Highlands and Islands" for side in ("North", "South", "East", "West", "Far")]
    classes = [f"rather_long_class_{k}" for k in range(5)]
    y, node, output = {
        "number": (1e6 * total, {"activation": "linear"}, {"scale": "standard"}),
        "count": (rng.poisson(np.exp(total / 3)), {"activation": "exp"}, {"loss": "poisson"}),
        "yes": (np.where(total > 2, "bad", "good"), {}, {"positive": ["bad"], "negative": ["good"]}),
        "classes": (
            np.take(classes, total.astype(int).clip(0, 4)),
            {"activation": "softmax", "members": classes},
            {},
        ),
    }[kind]
    income = "household_income_before_tax_in_2019"
    rows = zip((1e5 * (x + 3)).tolist(), np.take(regions, place).tolist(), y.tolist(), strict=True)
    spec = {
        "inputs": {income: {}, "region": {"categories": regions}},
        "nodes": {"y": {"from": {income: {"curve": 5}, "region": {}}, **node}},
        "outputs": {"y": output},
        "data": {"columns": [income, "region", "y"], "rows": list(map(list, rows)), "test": 0.25},
        "train": {"decay": 0.1, "restarts": 1},
    }
    return netspec.from_dict(spec).train()


@pytest.fixture
def odd():
    hidden = {f"{name}2": {"from": {name: 1}, "label": f"L {name}", "note": name} for name in NAMES[:4]}
    rows = [[(row >> at) % 2 for at in range(len(NAMES))] + [row % 2] for row in range(0, 128, 3)]
    return netspec.from_dict(
        {
            "name": NAMES[3],
            "description": NAMES[4],
            "inputs": NAMES,
            "nodes": {**hidden, "<b>y": {"from": dict.fromkeys([*hidden, *NAMES[4:]], 0.5)}},
            "outputs": ["<b>y"],
            "data": {"columns": [*NAMES, "<b>y"], "rows": rows},
            "train": {"restarts": 2, "epochs": 20},
            "checks": [{"name": NAMES[4], "expect": {"<b>y": {"max": 0}}}],
        }
    )


def test_odd_names_are_the_same_text_in_an_svg_and_fit_their_boxes(odd, page, tmp_path):
    for at, diagram in enumerate(
        [odd.diagram(), explain(odd, dict.fromkeys(NAMES, 1)).diagram(theme="dark")]
    ):
        (path := tmp_path / f"{at}.svg").write_bytes(diagram.render("svg"))
        page.goto(path.as_uri())
        assert {*NAMES, *(f"L {name}" for name in NAMES[:4])} <= set(page.eval_on_selector_all("text", TEXTS))
        assert set(NAMES) <= {tip.split("\n")[0] for tip in page.eval_on_selector_all("title", TEXTS)}
        assert page.locator("script, img, parsererror").count() == 0
        assert min(page.evaluate(ROOM)) > 0 and not page.evaluate(COLLISIONS)


def test_odd_names_are_the_same_text_in_a_report_that_loads_nothing(odd, page, tmp_path):
    made = report(odd, tmp_path / "odd.html")
    page.goto(made.path.as_uri())
    assert page.title() == page.text_content("h1") == NAMES[3]
    for place in ("#the-network text", "#the-data td", "#checks td"):
        assert set(NAMES) <= set(page.eval_on_selector_all(place, TEXTS)), place
    assert page.text_content("#checks b") == NAMES[4]
    assert page.locator("script, img").count() == 0
    assert [url for url in page.requests if not url.startswith("data:")] == [made.path.as_uri()]
    assert_legible(page)


def test_a_trained_spec_is_reported_beside_the_spec_that_it_came_from(car_path):
    car_path.write_text(car_path.read_text() + "\n[train]\nrestarts = 2\nepochs = 30\n")
    fit = netspec.load(car_path).train()
    fit.network.save(trained := car_path.with_suffix(".trained.toml"))
    made = report(netspec.load(trained), car_path.with_suffix(".html"))
    text = made.path.read_text()
    assert made.fit is not None and made.metrics == fit.metrics
    for wanted in (
        f"{fit.metrics['test']['reject']['accuracy']:.1%}",
        "unsafe → reject",
        "proved by enumeration",
    ):
        assert wanted in text


def test_a_spec_without_weights_or_data_still_gets_a_page_and_other_files_are_kept(tmp_path):
    net = netspec.from_dict({"inputs": ["a"], "nodes": {"y": {"from": ["a"]}}, "outputs": ["y"]})
    (path := tmp_path / "mine.html").write_text("my own page")
    with pytest.raises(netspec.NetspecError, match="not replaced"):
        report(net, path)
    assert path.read_text() == "my own page"
    report(net, path, force=True)
    assert "left to training" in report(net, path).path.read_text()
    path.write_text(path.read_text().replace("</h1>", " (draft)</h1>"))
    with pytest.raises(netspec.NetspecError, match="was edited"):
        report(net, path)


@pytest.mark.parametrize("kind", ["number", "count", "yes", "classes"])
def test_nothing_is_cut_off_or_under_11_pixels_on_a_phone_or_a_laptop(kind, page, tmp_path):
    page.goto(report(additive(kind), tmp_path / "r.html", by="region").path.as_uri())
    assert page.locator("#what-each-input-does figure").count() == 2
    assert page.locator("#subgroups tbody tr").count() == 5
    assert page.locator("#changes-from-the-hand-weights").count() == 0
    assert_legible(page)


def test_the_measure_of_legibility_notices_small_and_cut_text(page):
    page.set_content(
        '<svg viewBox="0 0 200 60" width="100"><text y="25" font-size="20">shrunk</text>'
        '<text x="180" y="35" font-size="24">beyond</text></svg>'
    )
    assert page.evaluate(FAULTS) == ["10.0 px: shrunk", "cut off: beyond"]


def test_a_number_is_scored_beside_the_mean_and_a_linear_model_and_by_subgroup(page, tmp_path):
    fit = additive("number")
    made = report(fit, tmp_path / "r.html", by="region")
    page.goto(made.path.as_uri())
    cells = page.locator("#how-good-it-is tbody tr").first.locator("td").all_inner_texts()
    own, linear, mean = ([float(n.replace(",", "")) for n in re.findall(r"[\d,]+", c)] for c in cells[1:])
    train, _, test = fit.network.split()
    scores = fit.network.evaluate(by="region", intervals=True)["test"]["y"]
    assert own == pytest.approx([scores["mae"], *scores["intervals"]["mae"]], abs=1)
    rival = LinearRegression().fit(train.inputs.T, train.targets[0]).predict(test.inputs.T)
    assert linear[0] == pytest.approx(np.abs(rival - test.targets[0]).mean(), rel=0.02)
    assert mean == pytest.approx([np.abs(test.targets - test.targets.mean()).mean()], abs=1)
    assert "clearly better than the linear model" in page.inner_text(".summary")
    assert made.metrics["test"]["y"]["by"] == scores["by"]
    shares = page.locator("#what-each-input-does td + td").all_inner_texts()
    assert sum(float(share.strip("%")) for share in shares) == pytest.approx(100, abs=0.1)
    ticks = page.locator("#what-each-input-does svg").first.locator("text").all_text_contents()
    assert {"added to y", "2000000"} <= set(ticks)  # in the target's own units


def test_a_linear_network_is_not_called_better_than_the_linear_model_nor_scored_as_if_on_new_rows(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    data = {"columns": ["x", "y"], "rows": np.c_[x, x + noise].tolist(), "test": 0.25}
    nodes = {"y": {"from": ["x"], "activation": "linear"}}
    net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": "y", "data": data})
    assert "not clearly different" in report(net, tmp_path / "r.html").path.read_text()
    text = report(net.overlay({"data.test": 0}), tmp_path / "r.html").path.read_text()
    assert "may flatter" in text and "did not learn from" not in text and "clearly" not in text


def test_subgroups_of_an_absent_column_are_refused_before_training(car_path, tmp_path):
    with pytest.raises(netspec.NetspecError, match="doors"):
        report(netspec.load(car_path), tmp_path / "r.html", by="dors", progress=pytest.fail)


def test_a_count_with_an_exposure_is_judged_by_its_rate_and_no_edge_speaks_of_a_formula(tmp_path):
    rows = [[20, 10, 6], [25, 30, 14], [35, 50, 13], [45, 40, 9], [55, 45, 5], [65, 20, 2]]
    spec = {
        "inputs": ["age"],
        "nodes": {"claims": {"from": {"age": {"curve": 2}}, "activation": "exp"}},
        "outputs": {"claims": {"loss": "poisson", "exposure": "years"}},
        "data": {"columns": ["age", "years", "claims"], "rows": rows},
    }
    made = report(netspec.from_dict(spec), tmp_path / "r.html")
    text, (_, years, claims) = made.path.read_text(), np.array(rows).T
    miss = np.abs(claims - years * claims.sum() / years.sum()).mean()
    assert f"Guessing the average rate misses by {miss:.4g}" in text and "% change in claims" in text
    for drawn in (text, explain(made.network, {"age": 30, "years": 2}).diagram().render("svg").decode()):
        assert "formula or rule" not in drawn and "not set" not in drawn


def test_colours_that_mean_classes_are_not_explained_as_signs(car_path, car):
    started = netspec.new(
        car_path.with_name("mine.toml"), data=car_path.with_name("car.csv"), target="class", additive=True
    )
    by_class = netspec.load(started.path).train().network
    assert "each colour is one of the answers" in how_to_read(by_class.diagram().render("svg").decode())
    assert "blue line" in how_to_read(car.diagram().render("svg").decode())
