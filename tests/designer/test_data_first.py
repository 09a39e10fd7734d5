"""From a table to a trained model with the mouse."""

import csv
import tomllib

import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from gestures import drag, enter, field, keys, pick, press, retype, settle, shape, text_of

import netspec

# ruff: noqa: F811

TRUTH = """inputs = ["a", "b"]
outputs = ["y"]
{}
data = {{ columns = ["a", "b", "y"], rows = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]] }}
"""
BIRDS = """[inputs]
mass = { missing = "mean" }
size = { levels = ["low", "medium", "high"] }
[nodes.ringed]
from = { mass = 1, size = 2 }
[outputs]
ringed = { positive = ["yes"] }
[data]
file = "birds.csv"
"""


@pytest.fixture
def birds(tmp_path):
    """Words, ordered words, 0 and 1, an identifier, and empty cells among both numbers and words."""
    rng, lines = np.random.default_rng(0), ["id,species,island,size,mass,nests,ringed"]
    for row in range(60):
        island = "NA" if row % 17 == 5 else rng.choice(["Dream", "Biscoe"])
        mass = "NA" if row == 3 else f"{row % 3 + rng.uniform(0.001, 0.3):.5f}"
        size, ringed = rng.choice(["low", "medium", "high"]), rng.choice(["yes", "no"])
        lines.append(
            f"b{row},{['Adelie', 'Gentoo', 'King'][row % 3]},{island},{size},{mass},{row % 2},{ringed}"
        )
    (path := tmp_path / "birds.csv").write_text("\n".join(lines) + "\n")
    return path


def test_a_dropped_table_gives_the_first_model_of_new(page, visit, birds, tmp_path):
    (folder := tmp_path / "design").mkdir()
    visit(folder / "birds.toml")
    dropped = page.evaluate_handle(
        "(text) => { const held = new DataTransfer(); held.items.add(new File([text], 'birds.csv')); return held; }",
        birds.read_text(),
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": dropped})
    settle(page)
    assert (folder / "birds.csv").read_text() == birds.read_text()
    cards = page.locator("#columns li").all_inner_texts()
    assert ("identifier" in cards[0], "Adelie, Gentoo, King" in cards[1], "1 empty" in cards[4]) == (
        True,
    ) * 3
    bars = field(page, "Histogram of species").locator("i")
    assert [bar.get_attribute("title") for bar in bars.all()] == ["Adelie: 20", "Gentoo: 20", "King: 20"]
    press(page, "Predict species")
    assert text_of(page) == netspec.new(tmp_path / "new.toml", data=birds, target="species").path.read_text()
    press(page, "▶ Train", "Accept", "Save")
    assert netspec.load(folder / "birds.toml").evaluate()["test"]["species"]["accuracy"] > 0.9


def test_columns_are_added_one_at_a_time_and_a_row_is_tried(page, visit, birds, tmp_path):
    visit(path := tmp_path / "birds.toml")
    field(page, "data file").select_option("birds.csv")
    settle(page)
    press(page, *(f"{name} as input" for name in ("island", "size", "mass", "nests")), "species as output")
    press(page, "Connect every input", "▶ Train", "Accept", "Save")
    net = netspec.load(path)
    assert list(net.spec.inputs["size"].levels) == ["low", "medium", "high"]
    rows = list(csv.DictReader(birds.read_text().splitlines()))
    for number in (1, 4, 6):  # whole; with no mass; with no island
        row = rows[number - 1]
        enter(page, "Row of the data", str(number))
        answer = net.answer({name: row[name] for name in net.spec.inputs})
        word = answer.outputs["species"]
        assert field(page, "Value of mass").input_value() == row["mass"].replace("NA", "").rstrip("0")
        assert page.inner_text("#outputs output") == f"{answer.values[f'species[{word}]']:.4g}"
        assert f"The data says {row['species']}" in page.inner_text("#outputs")
    enter(page, "Value of mass", "0.00632")
    assert shape(page, "mass").locator(".badge").text_content() == "0.00632"
    page.get_by_role("slider", name="nests").press("ArrowLeft")
    assert field(page, "Value of nests").input_value() == "0"


def test_errors_are_marked_in_place_and_fixed_by_their_buttons(page, visit, birds, tmp_path):
    (path := tmp_path / "birds.toml").write_text(BIRDS)
    visit(path)
    for right, wrong, line, marked, button in [
        ("size = 2 }", "size = 2", 5, "2", "Add a closing }"),
        ("1, size", "1 size", 5, "1", "Add a comma"),
        ("size = 2", "sise = 2", 5, "sise", 'Write "size"'),
        ('"medium"', '"meduim"', 3, '"meduim"', 'Write "medium"'),
        ("{ missing", '{ column = "mas", missing', 2, "column", 'Read "mass"'),
        ('{ missing = "mean" }', "{}", 2, "mass", "Fill them with the mean"),
        ('{ positive = ["yes"] }', "{}", 7, "ringed", "Predict them as classes"),
    ]:
        retype(page, BIRDS.replace(right, wrong))
        assert page.inner_text("#problems .error b").strip() == f"Line {line}"
        assert page.inner_text(".cm-lintRange-error") == marked
        press(page, button)
        assert (page.locator("#problems .error").count(), page.is_enabled("#train")) == (0, True)


def test_the_text_completes_keys_words_and_names(page, visit, tmp_path):
    (path := tmp_path / "net.toml").write_text('inputs = ["income", "body mass"]\n')
    url = visit(path)
    page.click(".cm-content")
    keys(page, "Control+End")
    for typed, offered, then in [
        ("[nod", "nodes", ".y]\n"),
        ("activ", "activation", ""),
        ('"ta', "tanh", "\n"),
        ("from = { bo", "body mass", "1 }\n[nodes.z]\n"),
        ('formula = "2 * inc', "income", '"'),
    ]:
        page.keyboard.type(typed)
        page.locator(
            ".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled) li", has_text=offered
        ).first.click()
        page.keyboard.type(then)
    assert tomllib.loads(text_of(page))["nodes"] == {
        "y": {"activation": "tanh", "from": {"body mass": 1}},
        "z": {"formula": "2 * income"},
    }
    # Its styles got past the content security policy.
    assert page.locator("#text .cm-editor").evaluate("(editor) => getComputedStyle(editor).display") == "flex"
    assert all(request.startswith(url) for request in page.requests)


@pytest.mark.parametrize(
    "nodes",
    [
        'nodes.y.from = ["a", "b"]',
        'nodes = { h.from = ["a", "b"], y.from = ["h"] }',
        'nodes = { h = { from = { a = -1, b = -1 }, size = 2, activation = "relu" }, y.from = ["h"] }',
    ],
)
def test_wrong_rows_of_xor_are_marked_and_the_advice_works(page, visit, tmp_path, nodes):
    (path := tmp_path / "xor.toml").write_text(TRUTH.format(nodes))
    visit(path)
    page.click("#data-tab")
    press(page, "▶ Train")
    wrong = 4 - round(float(field(page, "train accuracy").inner_text()[:-1]) / 25)
    assert page.locator("#truth .wrong").count() == wrong > 0
    assert f"wrong in {wrong} row" in page.inner_text("#problems")
    press(page, "Add hidden nodes", "▶ Train")
    assert (field(page, "train accuracy").inner_text(), page.locator("#truth .wrong").count()) == (
        "100.0%",
        0,
    )


def test_a_truth_table_follows_a_rename_and_a_new_input(page, visit, tmp_path):
    visit(tmp_path / "gate.toml")
    press(page, "+ Input", "+ Output")
    drag(page, "x1", "y")
    press(page, "Truth table", "y in row 2")
    shape(page, "x1").click()
    enter(page, "name", "rain")
    press(page, "+ Input")
    rows = [[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 1]]
    assert tomllib.loads(text_of(page))["data"] == {"columns": ["rain", "x1", "y"], "rows": rows}
    assert netspec.loads(text_of(page)).encoding.input_columns == ["rain", "x1"]


def test_a_table_with_no_header_gets_its_names_by_mouse(page, visit, tmp_path):
    (tmp_path / "bare.csv").write_text("".join(f"{x * x % 31 / 4},{x * x % 31 / 2}\n" for x in range(30)))
    visit(tmp_path / "new.toml")
    pick(page, "data file", "bare.csv")
    field(page, "The first row holds the names").click()
    settle(page)
    enter(page, "Name of column c2", "price")
    assert page.inner_text("#about").startswith("30 rows")
    press(page, "c1 as input", "price as output", "Connect every input", "▶ Train", "Accept", "Save")
    assert netspec.load(tmp_path / "new.toml").answer({"c1": 3}).outputs["price"] == pytest.approx(6, abs=0.2)
