"""The page, the text and the file agree, and no turn of events loses work or leaves no way on."""

import random
import re
import tomllib
from urllib.parse import urlsplit

import pytest
from browser import browser, page  # noqa: F401
from gestures import drag, enter, field, keys, pick, press, pull, retype, settle, shape, text_of, write

import netspec
from netspec.analysis import lineage
from netspec.designer.server import serving

# ruff: noqa: F811

GATE = """# An and gate.
inputs = ["a", "b"]
outputs = ["y"]

[nodes.h]
from = { a = 1, b = 1 }  # by hand

[nodes.y]
from = { h = 2 }

[data]
columns = ["a", "b", "y"]
rows = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 1]]
"""


@pytest.fixture
def gate(tmp_path):
    (path := tmp_path / "gate.toml").write_text(GATE)
    return path


def test_unsaved_work_survives_a_reload_a_closed_tab_and_a_restart(page, gate):
    def restored(tab, url):
        tab.goto(url)
        settle(tab)
        assert text_of(tab) == GATE
        press(tab, "Restore it")
        assert tab.is_hidden("#draft")
        return text_of(tab)

    with serving(gate) as url:
        page.goto(url)
        settle(page)
        page.click(".cm-content")
        page.keyboard.press("Control+End")
        page.keyboard.type("# one")
        assert restored(page, url) == GATE + "# one"
        retype(page, GATE + "# two")
        page.close()
        page = page.context.new_page()
        assert restored(page, url) == GATE + "# two"
    with serving(gate) as url:  # on another port, where the browser has nothing stored
        assert restored(page, url) == GATE + "# two"
    retype(page, GATE + "# while it was stopped")
    with serving(gate, port=urlsplit(url).port) as url:
        assert restored(page, url) == GATE + "# while it was stopped"
        press(page, "Save")
        page.reload()
        settle(page)
        assert page.is_hidden("#draft")
    assert [path.name for path in gate.parent.iterdir()] == ["gate.toml"]


def test_what_is_still_being_typed_in_a_field_survives_a_reload(page, visit, gate):
    visit(gate)
    shape(page, "h to y").press("Enter")
    write(page, "weight", "7.5")
    page.reload()
    settle(page)
    press(page, "Restore it")
    assert text_of(page) == GATE.replace("h = 2", "h = 7.5")


def test_a_training_survives_a_reload_until_it_is_accepted_or_discarded(page, visit, gate):
    def offers_a_training():
        page.reload()
        settle(page)
        return page.is_visible("#verdict")

    visit(gate)
    press(page, "▶ Train")
    assert offers_a_training()
    press(page, "Discard")
    assert not offers_a_training()

    retype(page, GATE + "# unsaved\n")
    press(page, "▶ Train", "Save apart")
    assert not offers_a_training()
    press(page, "Restore it", "Accept", "Save")
    assert dict(netspec.load(gate).weights) == dict(netspec.load(gate.with_name("gate.trained.toml")).weights)
    assert not offers_a_training()


def test_a_conflict_or_a_moved_file_is_said_plainly(page, visit, gate):
    visit(gate)
    gate.rename(gate.with_name("moved.toml"))
    page.wait_for_selector("#gone")
    assert text_of(page) == GATE
    press(page, "Save")
    assert (gate.read_text(), page.is_hidden("#gone")) == (GATE, True)

    press(page, "+ Node", "Undo", "▶ Train")
    gate.write_text(GATE + "# theirs\n")
    press(page, "Save")
    assert page.inner_text("#toast").startswith("Not saved")
    assert (page.is_visible("#conflict"), gate.read_text()) == (True, GATE + "# theirs\n")


def test_the_report_describes_what_the_designer_trained(page, visit, gate, cli):
    visit(gate)
    shape(page, "h to y").press("Enter")
    enter(page, "weight", "7.25")
    (edited := gate.with_name("gate.trained.toml")).write_text("# my notes\n")
    press(page, "▶ Train", "Save apart")
    assert (page.inner_text("#toast"), edited.read_text()) == ("Wrote gate.trained-2.toml.", "# my notes\n")
    apart = netspec.load(gate.with_name("gate.trained-2.toml"))
    assert lineage.origin(apart).weights["h", "y"] == 7.25  # though gate.toml still says 2
    assert cli("report", "gate.trained-2.toml", "-o", "apart.html").status == 0
    assert "7.25" in gate.with_name("apart.html").read_text()

    other = page.context.new_page()  # a later training does not take this one away
    other.goto(page.url)
    settle(other)
    press(other, "▶ Train")
    other.close()
    press(page, "Accept", "Save")
    assert dict(netspec.load(gate).weights) == dict(apart.weights)
    assert cli("report", "gate.toml", "--json").json["trained"] is False


def test_a_diverged_training_says_why_and_gives_the_design_back(page, visit, gate):
    wild = (
        GATE.replace("from = {", 'activation = "linear"\nfrom = {')
        + '[train]\noptimizer = "sgd"\nrate = 1e6\n'
    )
    gate.write_text(wild)
    visit(gate)
    press(page, "▶ Train")
    assert "lower rate" in page.inner_text("#problems")
    assert page.is_hidden("#accept")
    press(page, "+ Node")
    assert shape(page, "h1").count() == 1


GESTURES = ["add", "drag", "rename", "weight", "delete", "undo", "type", "formula", "curve", "check", "hold"]


def gesture(page, rng, what, step):
    """One thing that a user might do next. Typing is often left without Enter."""
    labels = {
        kind: [
            each.get_attribute("aria-label") for each in page.locator(f"#stage .{kind}[role=button]").all()
        ]
        for kind in ("node", "edge")
    }
    nodes, edges = labels["node"], labels["edge"]
    computed = page.locator("#stage .node[role=button]:not(.input)").all()
    if what == "add" or len(nodes) < 3 or not computed:
        page.get_by_role("button", name=rng.choice(["+ Input", "+ Node", "+ Output"])).click()
    elif what == "drag" or not edges:
        drag(page, *rng.sample(nodes, 2))
    elif what == "rename":
        shape(page, name := rng.choice(nodes)).click(force=True)
        write(page, "name", f"n{step}")
        if rng.random() < 0.5:
            drag(page, name, rng.choice([other for other in nodes if other != name]))
    elif what == "weight":
        shape(page, rng.choice(edges)).press("Enter")
        if field(page, "weight").count():
            write(page, "weight", f"{rng.randint(-9, 9)}.5")
            if rng.random() < 0.5:
                page.locator("#inspector").get_by_label("fixed").click()
    elif what == "formula":
        rng.choice(computed).click(force=True)  # a formula lies over its node
        write(page, "formula", rng.choice(["2 * {}", "{} > 0.5", "tanh({})"]).format(rng.choice(nodes)))
    elif what == "curve":
        shape(page, rng.choice(edges)).press("Enter")
        if field(page, "form").count():
            pick(page, "form", rng.choice(["curve", "bands"]))
        if field(page, "point 2").is_visible():
            pull(page, "point 2", rng.randint(5, 30))
            page.mouse.up()
    elif what == "check":
        if page.is_visible("#new-check"):
            press(page, "+ Check")
            write(page, "Bound", str(step))
            page.get_by_role("button", name="Add", exact=True).click()
    elif what == "hold":
        rng.choice(computed).click(force=True)  # a formula lies over its node
        if field(page, "hold at").count():
            write(page, "hold at", "0.25")
    elif what == "delete":
        shape(page, rng.choice([*edges, *nodes])).press("Delete")
    elif what == "undo":
        page.keyboard.press(rng.choice(["Control+z", "Control+Shift+z"]))
    else:
        page.click(".cm-content")
        page.keyboard.press("Control+End")
        page.keyboard.type(f"# {step}\n")


def test_random_gestures_keep_the_page_the_text_and_the_file_in_agreement(page, visit, gate):
    rng, texts = random.Random(0), set()
    visit(gate)
    for step, what in enumerate([*rng.sample(GESTURES[-4:], 4), *rng.sample(GESTURES * 2, 22)]):
        gesture(page, rng, what, step)
        keys(page, "Control+s")
        text = gate.read_text()
        assert (text_of(page), page.inner_text("#saved")) == (text, "saved")
        document = tomllib.loads(text)
        nodes = document.get("nodes", {})
        known = {*document["inputs"], *nodes}
        edges = [
            f"{source} to {name}"
            for name, node in nodes.items()
            for source in known
            & {*node.get("from", ()), *re.findall(r"\w+", node.get("formula", node.get("rule", "")))}
        ]
        drawn = page.locator("#stage [role=button]").evaluate_all(
            "(all) => all.map((each) => each.ariaLabel)"
        )
        assert sorted(drawn) == sorted([*document["inputs"], *nodes, *edges]), step
        if field(page, "weight").count():
            source, target = page.inner_text("#inspector h3").split(" → ")
            stated = nodes[target]["from"][source] if isinstance(nodes[target]["from"], dict) else {}
            value = stated.get("value", "") if isinstance(stated, dict) else stated
            assert field(page, "weight").input_value() == str(value)
        if field(page, "formula").is_visible():
            node = nodes[field(page, "name").input_value()]
            assert page.evaluate("formula.value") == node.get("formula", node.get("rule", ""))
        if field(page, "point 2").is_visible():
            source, target = page.inner_text("#inspector h3").split(" → ")
            points = nodes[target]["from"][source][field(page, "form").input_value()]
            assert float(field(page, "point 2").get_attribute("aria-valuenow")) == points[1][1]
        if page.is_visible("#checking"):
            assert page.locator("#checks li").count() == len(document.get("checks", ()))
        texts.add(text)
    assert len(texts) > 10
    assert all(re.search(key, "".join(texts)) for key in ("formula|rule", "curve|bands", "checks"))
    while page.is_enabled("#undo"):
        press(page, "Undo")
    press(page, "Save")
    assert gate.read_bytes() == GATE.encode()
