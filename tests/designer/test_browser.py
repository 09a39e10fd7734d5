import pytest
from browser import browser, page  # noqa: F401
from gestures import click_edge, enter, press, retype, settle, shape, text_of

import netspec

# ruff: noqa: F811

CASE = {"buying": "med", "maint": "med", "persons": "4", "lug_boot": "med", "safety": "med"}


def test_xor_is_built_trained_and_saved_with_the_mouse(page, visit, cli, tmp_path):
    url = visit(tmp_path / "xor.toml")
    for kind in ("Input", "Input", "Node", "Node", "Output"):
        press(page, f"+ {kind}")
    for source, target in [("x1", "h1"), ("x2", "h1"), ("x1", "h2"), ("x2", "h2"), ("h1", "y"), ("h2", "y")]:
        shape(page, source).drag_to(shape(page, target))
        settle(page)
    for name in ("Truth table", "y in row 2", "y in row 3", "▶ Train", "Accept", "Save"):
        press(page, name)
    for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        assert cli("run", "xor.toml", f"x1={a}", f"x2={b}", "--json").json["values"]["y"] == pytest.approx(
            a ^ b, abs=0.2
        )
    assert all(request.startswith(url) for request in page.requests)


def test_editing_a_weight_changes_that_one_number_in_the_file(page, visit, car_path):
    before = car_path.read_bytes()
    visit(car_path)
    click_edge(page, "unsafe to reject")
    enter(page, "weight", "6.5")
    for name, wanted in [("Save", b"6.5"), ("Undo", b"4"), ("Redo", b"6.5")]:
        press(page, name)
        press(page, "Save")
        assert car_path.read_bytes() == before.replace(b"unsafe = 4", b"unsafe = " + wanted)


def test_values_scores_and_checks_follow_the_sliders(page, visit, car_path, car):
    visit(car_path)
    page.get_by_role("slider", name="persons").fill("2")
    settle(page)
    wanted = car.answer({**CASE, "persons": "more"}).values
    assert shape(page, "cramped").locator(".badge").text_content() == f"{wanted['cramped']:.3g}"
    assert page.inner_text("#outputs output") == f"{wanted['reject']:.4g}"

    click_edge(page, "unsafe to reject")
    page.get_by_label("Drag the weight").hover()
    page.mouse.down()
    page.mouse.move(0, 0)
    settle(page)
    dragged = car.with_values({("unsafe", "reject"): -10}).evaluate()["test"]["reject"]["accuracy"]
    assert page.get_by_label("test accuracy").inner_text() == f"{dragged:.1%}"
    assert page.locator("#checks .failed").count() == 1
    assert text_of(page) == car_path.read_text()
    page.mouse.up()
    settle(page)
    assert "unsafe = -10 }" in text_of(page)
    press(page, "Show this case")
    assert shape(page, "safety").locator(".badge").text_content() == "low"


def test_typing_shows_located_errors_and_the_keyboard_can_edit(page, visit, car_path):
    visit(car_path)
    text, name = car_path.read_text(), "<img src=x onerror=alert(1)>"
    retype(page, text.replace("persons = -3", "person = -3"))
    settle(page)
    assert "Line 17" in page.inner_text("#problems")
    assert page.inner_text(".cm-lintRange-error") == "person"
    assert (shape(page, "persons to cramped").count(), shape(page, "lug_boot to cramped").count()) == (0, 1)
    page.keyboard.press("Control+z")
    settle(page)

    shape(page, "costly").press("Enter")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_label("connect to").press("u")
    page.keyboard.press("Enter")
    settle(page)
    shape(page, "cramped").press("Delete")
    page.keyboard.press("Control+s")
    settle(page)
    assert {edge for edge in netspec.load(car_path).weights if "safety" not in edge} == {
        *(("buying", name), ("maint", name), (name, "unsafe"), (name, "reject"), ("unsafe", "reject"))
    }
    before = shape(page, "reject").bounding_box()
    page.locator("#stage").press("ArrowLeft")
    assert shape(page, "reject").bounding_box()["x"] == pytest.approx(before["x"] + 40, abs=1)
    page.locator("#stage").press("+")
    assert shape(page, "reject").bounding_box()["width"] > 1.2 * before["width"]


def test_neither_editor_overwrites_the_other(page, visit, car_path):
    text = car_path.read_text()
    visit(car_path)
    car_path.write_text(text.replace("costly", "dear"))
    shape(page, "dear").wait_for()

    retype(page, text + "# mine\n")
    car_path.write_text(text + "# theirs\n")
    page.keyboard.press("Control+s")
    page.wait_for_selector("#conflict")
    assert (car_path.read_text(), text_of(page)) == (text + "# theirs\n", text + "# mine\n")
    press(page, "Load the file")
    assert text_of(page) == text + "# theirs\n"
    press(page, "Undo")
    car_path.write_text(text + "# again\n")
    press(page, "Replace it with mine")
    assert car_path.read_text() == text + "# mine\n"


def test_a_variant_is_trained_live_then_stopped_and_discarded(page, visit, car_path):
    endless = (
        'train = { optimizer = "sgd", rate = 0.001, epochs = 100000000, engine = "numpy", tolerance = 0 }'
    )
    text = f"{car_path.read_text()}[variants.slow]\nnodes.cramped = false\n{endless}\n"
    car_path.write_text(text)
    visit(car_path)
    page.select_option("#variant select", "slow")
    settle(page)
    assert shape(page, "cramped").count() == 0
    page.click("#train")
    page.wait_for_selector("#plot polyline", state="attached")
    page.wait_for_selector(".label.moving")
    press(page, "■ Stop")
    assert "Interrupted" in page.inner_text("#progress")
    press(page, "Discard")
    assert text_of(page) == text
    with page.expect_download() as download:
        page.select_option("#download select", "svg")
    assert "threshold −5" in download.value.path().read_text()


def test_drugcell_opens_folded_and_can_be_looked_into(page, visit, outside, tmp_path):
    (tmp_path / "cell.toml").write_text(f"""
        outputs = ["GO:0008150"]
        [edges]
        file = '{outside / "drugcell" / "drugcell_ont.txt"}'
        header = false
        source = 2
        target = 1
        inputs = "sources"
    """)
    visit(tmp_path / "cell.toml")
    assert page.inner_text("#size") == "5,094 nodes · 62,920 edges"
    assert page.locator("#stage .folded").count() > 2
    assert page.locator("#stage *, aside *").count() < 5000
    enter(page, "Look around a node", "GO:0007006")
    assert shape(page, "GO:0007005").count() == 1
    press(page, "+ Node")
    assert page.get_by_label("name", exact=True).input_value() == "h1"


def test_the_offline_page_answers_as_the_network_does(page, cli, car_path, tmp_path):
    name = "</script><script>alert(1)</script>"
    text = car_path.read_text().replace("Choosing a car", name).replace("nodes.costly", f'nodes."{name}"')
    text = text.replace("costly = 3", f'"{name}" = 3').replace(
        "lug_boot = { levels", "lug_boot = { categories"
    )
    car_path.write_text(
        text.replace("[inputs]", "[inputs]\nage = { range = [0, 20] }").replace("2, m", "2, age = -1, m")
    )
    car_path.write_text(car_path.read_text().split("[data]")[0])
    assert cli("convert", "car.toml", "car.html").status == 0
    page.goto((tmp_path / "car.html").as_uri())
    page.get_by_role("slider", name="age").fill("3.5")
    page.get_by_role("slider", name="safety").fill("2")
    page.get_by_role("combobox").select_option(label="big")
    answer = netspec.load(car_path).answer({**CASE, "age": 3.5, "safety": "high", "lug_boot": "big"})
    assert page.inner_text("#outputs output") == f"not unacc · {1 - answer.values['reject']:.1%} chance"
    assert f"{answer.values[name]:.3g}" in page.locator(".value").all_text_contents()
    assert (page.inner_text("h1"), len(page.requests)) == (name, 1)


def test_a_value_on_the_offline_page_keeps_clear_of_the_node_above(page, tmp_path):
    nodes = {"h": {"size": 16, "from": {"x": [1, -1] * 8}}, "y": {"from": {"h": [1] * 16}}}
    netspec.convert(
        netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["y"]}), tmp_path / "net.html"
    )
    page.goto((tmp_path / "net.html").as_uri())
    # A minus sign lies about 4 units above the baseline, where a border would hide it.
    assert not page.locator(".value").evaluate_all("""(values) => values.some((value) => values.some((other) => {
        const { x, y, width, height } = other.parentNode.querySelector("path, polygon").getBBox();
        const [right, sign] = [+value.getAttribute("x"), value.getAttribute("y") - 4];
        return other !== value && right > x && right < x + width && Math.abs(sign - y - height) < 4;
    }))""")


def test_a_formula_is_selected_by_its_type_and_its_parameters_are_set(page, visit, tmp_path):
    (path := tmp_path / "rate.toml").write_text(
        'inputs = ["x"]\noutputs = ["y"]\nparameters = { top = 8, half = 0.5 }\n'
        'nodes.rate.formula = "top * x / (half + x)"\n'
        'nodes.y = { activation = "linear", from.rate.curve = [[0, 0], [10, 100]] }\n'
    )
    visit(path)
    page.locator("#stage text", has_text="half + x").click()
    page.get_by_label("Drag the top").press("ArrowRight")
    settle(page)
    enter(page, "half", "1.5")
    enter(page, "formula", "top * x / (half + x^2)")
    page.locator("#stage [id$=_paper]").click(force=True)
    assert page.get_by_label("form", exact=True).input_value() == "curve"
    press(page, "Save")
    saved = netspec.load(path)
    assert dict(saved.parameters) == {"top": 8.05, "half": 1.5}
    assert saved.spec.nodes["rate"].formula == "top * x / (half + x^2)"
