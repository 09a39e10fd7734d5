"""Every export and graph format against `predict`, on specs that use every key of [inputs] and [data].

Each gives `predict`'s answer, and none for a case that `predict` refuses or drops.
"""

import csv
import json
import math
import re
import runpy
import subprocess
import zipfile
from typing import NamedTuple

import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from formats.networks import assert_same, columns_of
from formats.test_exports import _NODE_DRIVER, fill_in, outputs_in, program, sheet_rows

import netspec
from netspec import formats
from netspec.formats.controls import controls
from netspec.spec.columns import Input
from netspec.spec.data_sources import Data

# ruff: noqa: F811

INPUTS = {
    "income": {"column": "income (net)", "unit": "$", "missing": "mean", "range": [0, 90000], "label": "Pay"},
    "rate": {
        "unit": "%",
        "missing": 2.5,
        "missing_codes": [999, "n.k."],
        "note": "yearly",
        "cluster": "loan",
    },
    "year": {"scale": {"center": 2005, "spread": 8.5}, "missing": "drop"},
    "tiny": {"missing": "mean", "dropout": 0.1},
    "seen": {"columns": ["p", "q"], "scale": "standard", "missing": [1, 2], "missing_codes": [-1.5]},
    "size": {"levels": ["small", "2", "Big"], "missing": "2", "missing_codes": [9]},
    "grade": {"levels": {"F": -1.5, "A": 2.25}},
    "region": {"categories": ["NA", "Čechy", "far east"], "missing": "own", "missing_codes": ["unsure"]},
    "code": {"sequence": "ac", "positions": [1, 2], "missing": "own", "missing_codes": ["n"]},
}
GOOD = {
    "income (net)": 41000.0,
    "rate": 13.5,
    "year": 2009.0,
    "tiny": 3e-9,
    "p": 1.0,
    "q": 0.0,
    "size": "Big",
    "grade": "A",
    "region": "Čechy",
    "code": "ac",
}
COLUMNS = [*GOOD, "price", "bad", "kind", "weight", "patient", "day", "side"]
del GOOD["code"]  # exports take a column for each position
GOOD |= {"code[1]": "a", "code[2]": "c"}
MISSING = ["-200", "none"]
DATA = {
    "text": {
        "file": "rows.csv",
        "columns": COLUMNS,
        "encoding": "cp1250",
        "missing": MISSING,
        "row_weight": "weight",
        "test": 0.2,
        "validation": 0.1,
        "folds": 3,
        "seed": 4,
        "group": "patient",
        "split_by": ["patient"],
    },
    "inline": {"rows": "ROWS", "columns": COLUMNS, "split": "side"},
    "workbook": {"file": "rows.xlsx", "sheet": "rows", "test_file": "later.xlsx", "missing": ["-200.0"]},
    "dated": {"file": "rows.xlsx", "sheet": "rows", "time": "day"},
}
MATRIX = {"file": "genes.csv", "transpose": "gene", "repeated": "mean", "join": "labels.csv", "join_by": "id"}
"""It holds only numbers, so it has a test of its own."""


class Case(NamedTuple):
    change: dict
    is_answered: bool = True
    """By `predict`, under the first [data]."""
    unread_by: tuple[str, ...] = ()
    """The exports that may flag it although `predict` answers, as docs/formats.md says."""


CASES = [
    Case({}),
    # Missing codes. Under the other [data] tables, -200 may be a number and "none" a mistake.
    Case({"income (net)": -200.0, "q": -200, "region": "-200"}),
    Case({"rate": -200.0}),
    Case({"size": "None", "region": "UNSURE"}),
    Case({"rate": 999.0, "p": -1.5, "size": 9}),
    Case({"rate": "N.K.", "q": "-200.0", "tiny": "NONE"}),
    Case({"income (net)": 999.0, "tiny": 0.0}),
    # Empty cells.
    Case(dict.fromkeys(("income (net)", "rate", "tiny", "p", "size", "region"))),
    Case({"size": "?", "region": "N/A"}),
    Case({"rate": "NA", "region": "NA"}),
    Case({"code[1]": "n", "code[2]": None}),
    # Other spellings.
    Case({"code[1]": "C"}),
    Case({"size": "BIG", "grade": "f", "region": "čechy"}),
    Case({"size": 2.0, "region": "Far East"}),
    Case({"size": " bIg ", "region": "far  east"}, unread_by=("onnx",)),
    Case({"rate": "7.25%", "income (net)": "$52000", "q": "-3"}),
    Case({"rate": "7.25 %", "p": True}),
    Case({"rate": "999%"}),
    Case({"income (net)": "($1,250)", "p": "−1e-1"}, unread_by=("xlsx",)),
    Case({"rate": "7,25"}, unread_by=("xlsx",)),
    # No answer.
    Case({"year": None}, False),
    Case({"year": -200.0}, False),
    Case({"grade": None}, False),
    Case({"grade": "none"}, False),
    Case({"grade": "9"}, False),
    Case({"region": "far eats"}, False),
    Case({"code[2]": "x"}, False),
    Case({"size": "s*"}, False),
    Case({"p": "n.k."}, False),
    Case({"p": "5%"}, False),
    Case({"rate": "$5"}, False),
    Case({"p": "1,500"}, False),
    Case({"p": "1/2"}, False),
    Case({"p": "1_0"}, False),
    Case({"p": "0x10"}, False),
    Case({"tiny": "inf"}, False),
]


def table(rng, count):
    def number(center, spread):
        return float(rng.normal(center, spread))

    return [
        [
            *(
                number(4e4, 1e4),
                number(9, 3),
                number(2005, 8),
                number(3e-9, 1e-9),
                number(1, 1),
                number(0, 2),
            ),
            *(
                str(rng.choice(words))
                for words in (["small", "2", "Big"], ["F", "A"], ["NA", "Čechy", "far east", ""])
            ),
            ["aa", "ac", "cn"][k % 7 % 3],
            *(
                number(3e8, 1e7),
                ["no", "yes"][k % 2],
                "uvw"[k % 3],
                1 + k % 2,
                k // 2,
                k,
                ["train", "test"][k % 5 == 0],
            ),
        ]
        for k in range(count)
    ]


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    folder, rng = tmp_path_factory.mktemp("contract"), np.random.default_rng(0)
    rows = table(rng, 60)
    with (folder / "rows.csv").open("w", encoding="cp1250", newline="") as file:
        csv.writer(file).writerows(rows)
    for name, part in (("rows", rows), ("later", table(rng, 12))):
        with xlsxwriter.Workbook(folder / f"{name}.xlsx") as book:
            sheet = book.add_worksheet("rows")
            for at, row in enumerate([COLUMNS, *part]):
                sheet.write_row(at, 0, row)
    nodes = {
        "h": {"size": 2, "from": ["inputs"], "activation": "tanh"},
        "price": {"from": ["inputs", "h"], "activation": "linear"},
        "bad": {"from": {"h": [1.5, -1], "grade": 0.5}, "threshold": 0.25},
        "kind": {"members": ["u", "v", "w"], "from": ["h"], "activation": "softmax"},
    }
    outputs = {
        "price": {"unit": "$", "missing_codes": [0]},
        "bad": {"positive": "yes", "negative": "no"},
        "kind": {},
    }
    spec = {
        "inputs": INPUTS,
        "nodes": nodes,
        "outputs": outputs,
        "train": {"epochs": 5, "engine": "numpy", "decay": 0.3},
    }
    return {
        name: netspec.from_dict(
            {**spec, "data": data | ({"rows": rows} if "rows" in data else {})}, folder=folder
        )
        .train()
        .network
        for name, data in DATA.items()
    }


def predicted(net, case):
    try:
        columns = net.predict([GOOD | case.change])
    except netspec.DataError:
        return None
    return None if np.isnan(columns["price"][0]) else {name: column[0] for name, column in columns.items()}


def trials(networks):
    """Only the missing codes depend on [data], so the other cases are run once."""
    for name, net in networks.items():
        yield name, net, CASES if name == "text" else CASES[:4]


def assert_agrees(form, net, cases, answers, tolerance=1e-9):
    for case, found in zip(cases, answers, strict=True):
        wanted = predicted(net, case)
        if wanted is None or (found is None and form in case.unread_by):
            assert found is None, case
        else:
            assert found is not None, case
            assert_same(columns_of([found]), {k: np.array([v]) for k, v in wanted.items()}, tolerance)


def test_the_specs_use_every_key():
    assert {key for entry in INPUTS.values() for key in entry} == set(Input.model_fields)
    assert {key for data in [*DATA.values(), MATRIX] for key in data} == set(Data.model_fields)


def test_the_cases_are_what_they_claim(networks):
    net = networks["text"]
    assert [case for case in CASES if (predicted(net, case) is not None) != case.is_answered] == []
    filled = Case({"rate": 2.5})
    assert predicted(net, CASES[2]) == predicted(net, filled) != predicted(net, CASES[0])
    assert predicted(networks["inline"], CASES[2]) != predicted(networks["inline"], filled)


def exported(net, path):
    return netspec.convert(net, path, force=True).files[0]


def test_the_layout_of_a_matrix_does_not_reach_an_export(tmp_path):
    (tmp_path / "genes.csv").write_text("gene,s,t,u\na,1,2,4\nb,0,3,1\nb,2,5,1\n")
    (tmp_path / "labels.csv").write_text("id,y\nu,9\ns,3\nt,8\n")
    spec = {"inputs": ["a", "b"], "nodes": {"y": {"from": "inputs", "activation": "linear"}}, "outputs": "y"}
    net = netspec.from_dict(spec | {"data": MATRIX | {"test": 0}}, folder=tmp_path).train(decay=0).network
    predict = runpy.run_path(exported(net, tmp_path / "net.py"))["predict"]
    assert predict({"a": 10, "b": 1})["y"] == pytest.approx(21, abs=1e-2)  # y = 2a + b


def test_python(networks, tmp_path):
    def answer(predict, case):
        try:
            return predict(GOOD | case.change)
        except ValueError:
            return None

    for _, net, cases in trials(networks):
        predict = runpy.run_path(exported(net, tmp_path / "net.py"))["predict"]
        assert_agrees("py", net, cases, [answer(predict, case) for case in cases])


def test_javascript(networks, tmp_path):
    for _, net, cases in trials(networks):
        words = [
            program("node"),
            "--input-type=module",
            "-e",
            _NODE_DRIVER,
            exported(net, tmp_path / "net.mjs"),
        ]
        rows = json.dumps([GOOD | case.change for case in cases])
        done = subprocess.run(words, input=rows, capture_output=True, text=True, check=True)
        answers = [found if isinstance(found, dict) else None for found, _ in json.loads(done.stdout)]
        assert_agrees("js", net, cases, answers)


def test_onnx(networks, tmp_path):
    runtime = pytest.importorskip("onnxruntime")

    def answer(session, row):
        feed = {
            name: np.array(["" if cell is None else str(cell)], object)
            if isinstance(GOOD[name], str)
            else np.array([cell], float)
            for name, cell in row.items()
        }
        found = {
            entry.name: y[0] for entry, y in zip(session.get_outputs(), session.run(None, feed), strict=True)
        }
        if found["kind"]:
            return found
        assert all(math.isnan(y) for name, y in found.items() if name != "kind")
        return None

    def has_doubles(case):
        return all(
            isinstance(GOOD[k], str) or not isinstance(v, str) or v == "inf" for k, v in case.change.items()
        )

    for _, net, cases in trials(networks):
        session, fit = (
            runtime.InferenceSession(exported(net, tmp_path / "n.onnx")),
            list(filter(has_doubles, cases)),
        )
        assert_agrees("onnx", net, fit, [answer(session, GOOD | case.change) for case in fit])


def test_workbook(networks, tmp_path):
    office = program("soffice")
    for name, net, cases in trials(networks):
        path = exported(net, tmp_path / "net.xlsx")
        for at, case in enumerate(cases):
            fill_in(path, net, GOOD | case.change, tmp_path / f"case-{name}-{at}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    words = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out"]
    subprocess.run([*words, *tmp_path.glob("case-*")], check=True, capture_output=True)
    for name, net, cases in trials(networks):
        answers = [outputs_in(tmp_path / "out" / f"case-{name}-{at}.xlsx") for at in range(len(cases))]
        assert_agrees("xlsx", net, cases, [None if set(a.values()) == {"#N/A"} else a for a in answers])


def test_page(networks, page, tmp_path):
    """Its controls offer only words of the spec; a typed number may be a missing code."""
    for name, net, _ in trials(networks):
        page.goto(exported(net, tmp_path / f"{name}.html").as_uri())
        for region, p in (("NA", "1"), ("(empty)", "-1.5")):
            page.get_by_role("combobox", name="region").select_option(label=region)
            page.get_by_role("textbox", name="seen[p]").fill(p)
            for position in ("code[1]", "code[2]"):
                page.get_by_role("combobox", name=position).select_option(label="c")
            shown = page.locator("#inputs :is(output, [type=text])").evaluate_all(
                "(all) => all.map((x) => x.value)"
            )
            row = dict(zip(GOOD, [*shown, region.replace("(empty)", ""), "c", "c"], strict=True))
            wanted = predicted(net, Case(row))
            price, bad, kind = page.locator("#outputs output").all_text_contents()
            assert float(price.split()[0].replace("−", "-").replace(",", "")) == pytest.approx(
                wanted["price"], rel=5e-3
            )
            chance = float(re.search(r"([\d.]+)% chance", bad)[1]) / 100
            assert chance == pytest.approx(max(wanted["bad"], 1 - wanted["bad"]), abs=5e-3)
            assert kind.split(" · ")[0] == wanted["kind"]


def test_formulas(networks, tmp_path):
    """They take numbers, and their heading says which number each cell is."""
    pytest.importorskip("sympy")
    from formats.test_formulas import formulas, worked

    for _, net, cases in trials(networks):
        found = formulas(net)
        for case in cases:
            if wanted := predicted(net, case):
                known = worked(found, net, GOOD | case.change)
                for name in wanted.keys() - {"kind"}:
                    assert known[found.symbols[name].name] == pytest.approx(wanted[name], rel=1e-9)
    text = exported(networks["text"], tmp_path / "net.txt").read_text()
    assert '# rate: in "%"; "-200", "999", "n.k.", "none" means empty; 2.5 if empty' in text


@pytest.mark.parametrize("suffix", [".graphml", ".json", ".dot", ".csv", ".tsv", ".parquet"])
def test_graph_formats(suffix, networks, tmp_path):
    for _, net, cases in trials(networks):
        back = formats.load(exported(net, tmp_path / f"net{suffix}"))
        assert_agrees(suffix, net, cases, [predicted(back, case) for case in cases], 0)
        for target, other in zip(net.encoding.targets, back.encoding.targets, strict=True):
            assert (other.unit, other.positive, other.negative) == (
                target.unit,
                target.positive,
                target.negative,
            )
            assert set(other.missing_codes) == {*target.missing_codes, *net.spec.data.missing}


@pytest.mark.parametrize("suffix", [".graphml", ".json", ".dot", ".csv", ".parquet"])
def test_a_trained_graph_keeps_its_hand_values_its_objective_and_its_test_rows(suffix, networks, tmp_path):
    net = networks["text"]
    back = formats.load(exported(net, tmp_path / f"net{suffix}"))
    assert back.weights["grade", "bad"] != 0.5
    assert sorted(back.hand[~np.isnan(back.hand)]) == [-1, -0.25, 0.5, 1.5]
    np.testing.assert_array_equal(back.hand, net.hand)
    np.testing.assert_array_equal(back.statistics, net.statistics)
    np.testing.assert_array_equal(back.encoding.inputs.internal, net.encoding.inputs.internal)
    assert back.source.trained["held_out"] == net.source.trained["held_out"]
    # The rows' file, with another seed: only the record can bring back the same test rows.
    data = DATA["text"] | {"file": str(net.source.path("rows.csv").resolve()), "seed": 99}
    again = back.overlay(tables={"data": data})
    assert again.evaluate()["test"] == net.evaluate()["test"]
    same = back.overlay(tables={"data": data | {"seed": 4}, "train": {"epochs": 5, "engine": "numpy"}})
    np.testing.assert_allclose(same.train().network.values, net.train().network.values, rtol=1e-9)


def test_a_weight_that_is_changed_in_a_trained_graph_is_a_hand_value(networks):
    graph = networks["text"].to_networkx()
    graph.edges["rate", "price"]["weight"] = 7.5
    back = netspec.from_networkx(graph)
    assert sorted(back.hand[~np.isnan(back.hand)]) == [-1, -0.25, 0.5, 1.5, 7.5]


@pytest.mark.parametrize("suffix", [".py", ".js", ".html", ".onnx", ".xlsx", ".txt", ".tex"])
def test_what_is_sent_to_others_holds_no_hashes_of_rows(suffix, networks, tmp_path):
    net = networks["text"]
    path = exported(net, tmp_path / f"net{suffix}")
    content = path.read_bytes()
    if suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            content = b"".join(map(book.read, book.namelist()))
    assert not any(net.source.trained[key][:8].encode() in content for key in ("held_out", "data_hash"))


def test_without_its_data_a_case_starts_among_the_training_rows(networks, tmp_path):
    net = formats.load(exported(networks["text"], tmp_path / "net.json"))
    in_book = {row[0]: row[1] for row in sheet_rows(exported(net, tmp_path / "net.xlsx"), "Network")}
    sliders = {control.name: control for control in controls(net, None)}
    for name, center, spread in (("rate", 9, 3), ("tiny", 3e-9, 1e-9)):
        assert in_book[name] == pytest.approx(center, abs=spread / 2)
        assert sliders[name].start == pytest.approx(center, abs=spread / 2)
        assert (sliders[name].high - sliders[name].low) / spread == pytest.approx(4, abs=1)
