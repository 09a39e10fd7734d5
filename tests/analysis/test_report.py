import pytest
from browser import browser, page  # noqa: F401

import netspec
from netspec.analysis.explaining.explain import explain
from netspec.analysis.reporting.report import report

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
    for place in ("#network text", "#what-matters figure:last-child text", "#checks td"):
        assert set(NAMES) <= set(page.eval_on_selector_all(place, TEXTS)), place
    assert page.text_content("#checks b") == NAMES[4]
    assert page.locator("script, img").count() == 0
    assert [url for url in page.requests if not url.startswith("data:")] == [made.path.as_uri()]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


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
