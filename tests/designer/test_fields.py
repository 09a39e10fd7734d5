"""What is typed or picked in a control reaches the right node, once, and only if it can be read."""

import tomllib

from browser import browser, page  # noqa: F401
from gestures import click_edge, drag, enter, field, keys, press, settle, shape, text_of, write

import netspec

# ruff: noqa: F811

GROUPED = """inputs = ["a", "b"]
outputs = ["y"]
nodes.h = { size = 3, from = ["a"] }
nodes.y.from = ["h"]
"""


def test_a_name_typed_without_enter_takes_the_next_edit(page, visit, car_path):
    visit(car_path)
    shape(page, "costly").click()
    write(page, "name", "dear")
    field(page, "fixed").click(delay=300)  # the new picture comes while the button is down
    settle(page)
    write(page, "name", "pricey")
    drag(page, "safety", "dear")
    write(page, "name", "steep")
    field(page, "threshold").click()
    enter(page, "threshold", "2")
    keys(page, "Control+s")
    nodes = tomllib.loads(car_path.read_text())["nodes"]
    assert set(nodes) == {"steep", "cramped", "unsafe", "reject"}
    assert nodes["steep"]["threshold"] == {"value": 2, "fixed": True}
    assert set(nodes["steep"]["from"]) == {"buying", "maint", "safety"}


def test_a_weight_is_saved_as_typed_or_refused(page, visit, car_path):
    def saved():
        return netspec.load(car_path).weights["unsafe", "reject"]

    visit(car_path)
    click_edge(page, "unsafe to reject")
    for typed, wanted in [("7.5", 7.5), ("1,5", 1.5), ("−2.5", -2.5)]:
        write(page, "weight", typed)
        keys(page, "Control+s")
        assert (saved(), page.inner_text("#saved")) == (wanted, "saved")
    for typed in ("1e", "--2", "1,500"):
        write(page, "weight", typed)
        keys(page, "Enter", "Control+s")
        assert f'"{typed}" is not a number' in page.inner_text("#toast")
        assert (saved(), field(page, "weight").input_value()) == (-2.5, typed)
    for key in ("Control+z", "Escape"):
        write(page, "weight", "9")
        keys(page, key)
        assert field(page, "weight").input_value() == "-2.5"
    keys(page, "Tab")
    assert text_of(page) == car_path.read_text()


def test_the_keyboard_passes_through_menus_and_keeps_its_place(page, visit, car_path):
    def focused():
        return page.evaluate("document.activeElement.ariaLabel")

    before = car_path.read_text()
    visit(car_path)
    shape(page, "buying").press("Enter")
    field(page, "connect to").focus()
    keys(page, "ArrowDown", "ArrowDown", "Tab")
    assert text_of(page) == before
    field(page, "connect to").focus()
    keys(page, "u", "Enter")
    assert shape(page, "buying to unsafe").count() == 1

    shape(page, "persons to cramped").press("Enter")
    field(page, "sign").focus()
    keys(page, "ArrowDown", "ArrowDown", "Enter")  # past "positive", which -3 cannot be
    assert 'persons = { value = -3, sign = "-" }' in text_of(page)

    page.get_by_role("button", name="+ Node").press("Enter")
    settle(page)
    page.keyboard.type("roomy")
    keys(page, "Enter")
    assert (focused(), shape(page, "roomy").count()) == ("name", 1)
    keys(page, "Escape")
    assert focused() == "roomy"


def test_an_output_that_is_unticked_and_ticked_keeps_its_settings(page, visit, car_path):
    visit(car_path)
    shape(page, "reject").click()
    for _ in range(2):
        field(page, "output").click()
        settle(page)
    assert tomllib.loads(text_of(page))["outputs"] == tomllib.loads(car_path.read_text())["outputs"]


def test_a_group_is_wired_whole_unless_shift_is_held(page, visit, tmp_path):
    (path := tmp_path / "group.toml").write_text(GROUPED)
    visit(path)
    drag(page, "b", "h[0]")
    assert [shape(page, f"b to h[{at}]").count() for at in range(3)] == [1, 1, 1]
    press(page, "Undo")
    page.keyboard.down("Shift")
    drag(page, "b", "h[1]")
    assert [shape(page, f"b to h[{at}]").count() for at in range(3)] == [0, 1, 0]
    page.keyboard.up("Shift")
    press(page, "+ Node")
    enter(page, "size", "2")
    assert page.evaluate("document.activeElement.ariaLabel") == "size"


def test_a_saved_picture_has_the_case_on_screen(page, visit, car_path):
    visit(car_path)
    field(page, "Value of safety").select_option("low")
    settle(page)
    with page.expect_download() as download:
        page.select_option("#download select", "svg")
    picture = download.value.path().read_text()
    assert shape(page, "unsafe").locator(".badge").text_content() in picture
    assert "low" in picture
