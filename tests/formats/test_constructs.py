"""Formulas, rules, curves, named parameters and empty cells of their own, in every format."""

import json
import math
import pickle
import re
import subprocess
from functools import cache

import networkx as nx
import numpy as np
import pytest
from formats.networks import assert_same, cases_of, columns_of
from formats.test_exports import fill_in, outputs_in, program, run_module, run_onnx, sheet_rows  # noqa: F401
from lowering.random_specs import random_rows, random_spec

import netspec
from netspec import formats
from netspec.codegen.one_row import one_row

GRAPHS = [".graphml", ".json", ".dot", ".csv", ".parquet"]
RULE = "age >= 65 and (smoker or record == 'bad') and not conc > 1"
CLINIC = {
    "inputs": {
        "age": {},
        "conc": {},
        "pulse": {"missing": "own"},
        "income": {"missing": "own"},
        "smoker": {"levels": ["yes", "no"]},
        "record": {"categories": ["good", "bad"], "missing": "own"},
    },
    "parameters": {
        "vmax": 2,
        "km": {"value": 0.1, "sign": "+"},
        "cost": {"members": ["a", "b"], "value": [1, 2]},
    },
    "activations": {"leaky": "max(z, 0.01 * z)"},
    "nodes": {
        "rate": {"formula": "vmax * conc / (km + conc)"},
        "refer": {"rule": f"{RULE} or is_empty(record)"},
        "soft": {"rule": RULE, "soft": True, "from": ["age", "income"]},
        "safe": {"formula": "sigmoid(where(conc > 1, log(conc - 1), sqrt(1 - conc)))"},
        "each": {"members": ["a", "b"], "formula": "cost * conc", "activation": "leaky"},
        "h": {"size": 2, "from": ["age", "income"], "activation": "leaky", "threshold": {"tie": "km"}},
        "risk": {
            "activation": "linear",
            "from": {
                "age": {"curve": 3, "sign": "-"},
                "conc": {"curve": [[0, 0.5], [2, 1]], "pull": 0.5, "min": 0},
                "income": {"curve": [[0, 1.5], [40, 0.2], [120, -0.5]], "empty": False},
                "pulse": {"bands": [[-math.inf, 3], [41, 1], [91, 0], [111, 2]], "fixed": True, "empty": 1},
                "refer": {"tie": "vmax"},
                **{name: {} for name in ("soft", "safe", "each", "h")},
            },
        },
    },
    "outputs": ["risk", "rate"],
}


def clinic_rows(count, seed):
    """Many cells are on a cut point, and some are empty."""
    rng = np.random.default_rng(seed)
    rows = {
        "age": rng.choice([30, 50.5, 64.999, 65, 80], count),
        "conc": rng.choice([0.05, 0.5, 1, 1.75], count),
        "pulse": rng.choice([np.nan, 40.999, 41, 91, 111, 140], count),
        "income": rng.choice([np.nan, -5, 0, 40, 77, 150], count),
        "smoker": rng.choice(["yes", "no"], count),
        "record": rng.choice(["good", "bad", ""], count),
    }
    rows["rate"] = 3 * rows["conc"] / (0.2 + rows["conc"])
    rows["risk"] = (rows["pulse"] >= 111) - rows["age"] / 30 + rng.normal(size=count) / 10
    return rows


@cache
def trained(**settings):
    settings = {"epochs": 5, "restarts": 1, "engine": "numpy", **settings}
    return netspec.from_dict(CLINIC).train(clinic_rows(60, 0), **settings).network


def with_rows(name, count=30):
    """The trained clinic, its rule as written, or a random network; with rows in which None is an empty cell."""
    if name == "clinic":
        net, rows = trained(), clinic_rows(count, 1)
    elif name == "soft":
        nodes = {"y": {"rule": RULE, "soft": True}}
        net = netspec.from_dict({"inputs": CLINIC["inputs"], "nodes": nodes, "outputs": ["y"]})
        rows = clinic_rows(count, 1)
    else:
        rng = np.random.default_rng(name)
        net, rows = netspec.from_dict(random_spec(rng)), random_rows(rng, count)
    columns = {column: np.asarray(rows[column]).tolist() for column in net.encoding.input_columns}
    return net, {column: [c if c == c else None for c in cells] for column, cells in columns.items()}


NAMES = ["clinic", "soft", *range(6)]


def described(net):
    graph = net.to_networkx()
    return graph.graph, dict(graph.nodes(data=True)), {(a, b): e for a, b, e in graph.edges(data=True)}


def assert_identical(back, net):
    assert back.graph.names == net.graph.names
    for part in ("values", "hand"):
        np.testing.assert_array_equal(getattr(back, part), getattr(net, part), part)
    for part in ("free", "follower", "leader", "lower", "upper", "pull"):
        np.testing.assert_array_equal(*(getattr(each.graph.parameters, part) for each in (back, net)), part)
    is_pulled = net.graph.parameters.pull > 0
    np.testing.assert_array_equal(*(each.graph.parameters.toward[is_pulled] for each in (back, net)))


@pytest.mark.parametrize("suffix", GRAPHS)
def test_graph_files_give_the_same_network_back(suffix, tmp_path):
    for k, net in enumerate([netspec.from_dict(CLINIC), *(with_rows(name)[0] for name in NAMES)]):
        back = formats.load(netspec.convert(net, tmp_path / f"{k}{suffix}").files[0])
        assert_identical(back, net)
        assert described(back) == described(net)


def test_a_large_graph_keeps_its_hand_values_apart_from_the_learned():
    curve = {"bands": [[1, 2]], "fixed": True}
    nodes = {
        "h": {"size": 260, "from": ["inputs"]},
        "y": {"from": {"h": {}, "age": curve}, "activation": "linear"},
    }
    inputs = {name: CLINIC["inputs"][name] for name in ("age", "conc", "pulse")}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": {"y": {"column": "risk"}}})
    net = net.train(clinic_rows(20, 0), epochs=2, restarts=1, optimizer="lbfgs", engine="numpy").network
    assert_identical(netspec.from_networkx(net.to_networkx()), net)


def test_an_average_of_several_starts_comes_back():
    net, rows = trained(restarts=2, keep=2), clinic_rows(20, 2)
    assert_same(netspec.from_networkx(net.to_networkx()).predict(rows), net.predict(rows), 0)


def test_a_graph_has_the_users_nodes_and_the_edges_that_a_formula_implies(tmp_path):
    graph = trained().to_networkx()
    members = {"record[good]", "record[bad]", "record[(empty)]", "each[a]", "each[b]", "h[0]", "h[1]"}
    assert set(graph) == {*CLINIC["inputs"], *CLINIC["nodes"], *members} - {"record", "each", "h"}
    assert dict(graph.pred["rate"]) == {"conc": {"role": "formula"}}
    text = netspec.convert(trained(), tmp_path / "net.json").files[0].read_text()
    json.loads(text, parse_constant=pytest.fail)
    assert "e+30" not in text
    graph.nodes["rate"]["formula"] = "vmax * age"
    graph.graph["parameters"]["vmax"] = 3
    rows = clinic_rows(5, 3)
    assert netspec.from_networkx(graph).predict(rows)["rate"].tolist() == (3 * rows["age"]).tolist()


TYPED = """digraph {
  graph [parameters="{ k = 2 }"];
  x;
  square [formula="k * x^2"];
  big [rule="square >= 8"];
  x -> y [bands="[[-inf, 3], [2, 1]]"];
  big -> y [curve="[[0, 0], [2, 20]]"];
  x -> big;
  y [activation=linear];
}"""


def test_a_person_can_type_them_into_a_graph_file(tmp_path):
    (tmp_path / "net.dot").write_text(TYPED)
    found = formats.load(tmp_path / "net.dot").predict({"x": [1, 2]})
    assert {name: column.tolist() for name, column in found.items()} == {"y": [3, 11]}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("k * x^2", "k * xx", 'the formula of "square" uses "xx"'),
        ("k * x^2", "k * (x", 'the formula of "square" ends'),
        ("[[0, 0], [2, 20]]", "steep", 'the edge from "big" to "y" has curve "steep"'),
        ("[[-inf, 3], [2, 1]]", "[1, 2]", "a list of pairs"),
        ("{ k = 2 }", "k = 2", "the graph has parameters"),
        ("  x;", '  x [kind=input, rule="1 > 0"];', 'the input "x" has a rule'),
        ("x -> big", "x -> big [curve=true]", "no other edge can lead into it"),
    ],
)
def test_a_mistake_in_a_typed_attribute_is_named(old, new, words, tmp_path):
    (tmp_path / "net.dot").write_text(TYPED.replace(old, new))
    with pytest.raises(netspec.SpecError, match=words):
        formats.load(tmp_path / "net.dot")


@pytest.mark.parametrize("suffix", [".gexf", ".gml"])
def test_they_pass_through_the_files_of_other_tools(suffix, tmp_path):
    net, rows = with_rows("soft")
    net = net.overlay({"nodes.z": {"from": {"age": {"curve": [[40, 0], [70, 1]]}, "y": 2}}, "outputs": ["z"]})
    graph = nx.read_graphml(netspec.convert(net, tmp_path / "net.graphml").files[0])
    graph.graph.clear()
    (nx.write_gexf if suffix == ".gexf" else nx.write_gml)(graph, tmp_path / f"net{suffix}")
    assert_same(formats.load(tmp_path / f"net{suffix}").predict(rows), net.predict(rows), 0)


@pytest.mark.parametrize("name", NAMES)
def test_modules_give_the_predictions(name, run_module):  # noqa: F811
    net, rows = with_rows(name)
    predicted, values = run_module(net, cases_of(rows))
    assert_same(columns_of(predicted), net.predict(rows))
    assert set(values[0]) == set(net.to_networkx())
    for column in {"pulse", "odd name"} & rows.keys():
        np.testing.assert_array_equal(*(np.array(each[column], float) for each in (columns_of(values), rows)))


def test_onnx_and_single_rows_give_the_predictions(tmp_path):
    for name in [*NAMES, *range(6, 20)]:
        net, rows = with_rows(name)
        wanted, run = net.predict(rows), one_row(net)
        assert_same(run_onnx(net, rows, tmp_path), wanted)
        for at, case in enumerate(cases_of(rows)):
            if (found := run(case)) is not None:
                names = [net.graph.names[node] for node in net.encoding.scored]
                assert found == pytest.approx([wanted[name][at] for name in names], rel=1e-10, abs=1e-10)
            else:
                assert name == "soft" or not {None, ""}.isdisjoint(case.values())


def test_libreoffice_recalculates_the_predictions(tmp_path):
    pytest.importorskip("xlsxwriter")
    office, wanted = program("soffice"), {}
    for name in NAMES[:5]:
        net, rows = with_rows(name, 6)
        (path,) = netspec.convert(net, tmp_path / f"{name}.xlsx").files
        for at, case in enumerate(cases_of(rows)):
            fill_in(path, net, case, tmp_path / f"case-{name}-{at}.xlsx")
            wanted[f"case-{name}-{at}.xlsx"] = net.predict([case])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    words = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out"]
    subprocess.run([*words, *tmp_path.glob("case-*")], check=True, capture_output=True)
    for name, columns in wanted.items():
        assert_same(columns_of([outputs_in(tmp_path / "out" / name)]), columns, 1e-9)


def worked(found, net, case):
    """The text of the equations, line by line, in numpy's arithmetic."""
    from formats.test_formulas import BY_HAND

    known = BY_HAND | {name: getattr(np, name) for name in ("exp", "log", "sqrt")}
    for name, x in zip(net.graph.names, net.encoding.filled(net.case(case)[:, None])[:, 0], strict=False):
        symbol, is_empty = found.symbols[name].name, case.get(name, 0) is None
        known |= {symbol: np.nan if is_empty else x, f"empty_{symbol}": int(is_empty)}
    with np.errstate(all="ignore"):
        exec(found.text(), known)
    return known


@pytest.mark.parametrize("name", [*NAMES, 36])  # in the last, min or max compares a choice
def test_equations_give_the_predictions_and_their_derivatives(name):
    pytest.importorskip("sympy")
    from netspec.formats.formulas import formulas

    net, rows = with_rows(name, 6)
    found, wanted = formulas(net, symbols=name == 1, derivatives=name != 2), net.predict(rows)
    known = columns_of([worked(found, net, case) for case in cases_of(rows)])
    assert_same({output: known[output] for output in wanted}, wanted, 1e-9)
    assert "\u00b7" not in found.text() + found.latex(digits=3)
    if found.derivatives:
        x, y, step = "conc" if "conc" in rows else "a", list(wanted)[-1 if name != "clinic" else 0], 1e-6
        case = cases_of(rows)[0] | {x: 0.3217}
        up, down = net.predict([case | {x: case[x] + by} for by in (step, -step)])[y]
        slope = worked(found, net, case).get(f"d{y}_d{x}", 0)
        assert slope == pytest.approx((up - down) / (2 * step), rel=1e-4, abs=1e-6)


def test_exports_keep_the_users_names_and_show_no_generated_node(tmp_path):
    pytest.importorskip("sympy"), pytest.importorskip("xlsxwriter")
    files = {
        e: netspec.convert(trained(), tmp_path / f"net.{e}").files[0] for e in ("py", "js", "txt", "xlsx")
    }
    sheets = {name: sheet_rows(files["xlsx"], name) for name in ("Network", "Nodes", "Steps", "Numbers")}
    texts = {ending: str(sheets) if ending == "xlsx" else path.read_text() for ending, path in files.items()}
    for ending, text in texts.items():
        assert not re.findall(r".{9}(?:\u00b7|e\+(?:2|3)\d)", text), ending
    km = trained().parameters["km"]
    assert "\nrate = conc*vmax/(conc + km)\n" in texts["txt"]
    assert f"\nkm = {km!r}\n" in texts["txt"]
    assert f" p_km = {km!r}" in texts["py"]
    assert ('parameter "km"', pytest.approx(km), "km") in sheets["Numbers"]
    assert len({row[0] for row in sheets["Numbers"]}) == len(sheets["Numbers"])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("3 * year * exp(year - 2000.5)", 3 * 2001 * math.exp(0.5)),
        ("tanh(2000 - year) + cos(2000.5 - year) * abs(1999 - year)", math.tanh(-1) + 2 * math.cos(0.5)),
    ],
)
def test_equations_keep_the_argument_of_a_function_whole(text, wanted):
    pytest.importorskip("sympy")
    from netspec.formats.formulas import formulas

    net = netspec.from_dict({"inputs": ["year"], "nodes": {"y": {"formula": text}}, "outputs": ["y"]})
    assert worked(formulas(net, derivatives=True), net, {"year": 2001})["y"] == pytest.approx(wanted)


def test_rounded_equations_keep_the_digits_that_a_curve_needs(tmp_path):
    pytest.importorskip("sympy")
    y = {"from": {"year": {"curve": [[2003, 0], [2010, 1]]}}, "activation": "linear"}
    net = netspec.from_dict(
        {"inputs": {"year": {"range": [2000, 2012]}}, "nodes": {"y": y}, "outputs": ["y"]}
    )
    known = {"year": 2006.5, "Max": max, "Min": min}
    exec(netspec.convert(net, tmp_path / "net.txt", digits=3).files[0].read_text(), known)
    assert known["y"] == pytest.approx(0.5, abs=0.01)


def test_equations_need_the_points_of_a_curve(tmp_path):
    pytest.importorskip("sympy")
    with pytest.raises(netspec.NetspecError, match='the curve from "age" to "risk" has no points yet'):
        netspec.convert(netspec.from_dict(CLINIC), tmp_path / "net.txt")


def test_a_network_is_pickled_whole():
    assert_identical(pickle.loads(pickle.dumps(trained())), trained())


def test_an_estimator_fits_them_from_a_frame():
    base, pandas = pytest.importorskip("sklearn.base"), pytest.importorskip("pandas")
    frame = pandas.DataFrame(clinic_rows(60, 0))
    X, y = frame[list(CLINIC["inputs"])], frame[[t.name for t in trained().encoding.targets]]
    estimator = netspec.NetspecRegressor(CLINIC, set={"train.engine": "numpy"}, epochs=5, restarts=1)
    fitted = pickle.loads(pickle.dumps(base.clone(estimator).fit(X, y)))
    np.testing.assert_array_equal(fitted.predict(X), np.column_stack(list(trained().predict(X).values())))


def test_the_schema_takes_them_as_written_and_as_saved(tmp_path):
    jsonschema, tomli = pytest.importorskip("jsonschema"), pytest.importorskip("tomli")
    validator = jsonschema.Draft202012Validator(netspec.json_schema())
    trained().save(tmp_path / "net.toml")
    for document in (CLINIC, tomli.loads((tmp_path / "net.toml").read_text())):
        validator.validate(document)
    for node in ({"formula": 1}, {"from": {"x": {"curve": "steep"}}}, {"conditions": {"x": {"wieght": 1}}}):
        assert not validator.is_valid({"nodes": {"y": node}})


@pytest.mark.parametrize(
    "nodes",
    [
        '[nodes.s]\nrule = "{}"\nsoft = true\n[nodes.y]\nfrom.age = {{ curve = true }}  # mine\nfrom.s = 1',
        '[nodes]\ns = {{ rule = "{}", soft = true }}\ny = {{ from = {{ age = {{ curve = true }}, s = 1 }} }}  # mine',
        '[defaults]\ncurve = true\n[nodes.s]\nrule = "{}"\nsoft = true\n[nodes.y]  # mine\nfrom = ["age", "conc", "s"]',
    ],
)
def test_a_saved_spec_has_a_line_for_each_point_and_condition(nodes, tmp_path):
    inputs = 'age = {}\nconc = {}\nsmoker.levels = ["yes", "no"]\nrecord.categories = ["good", "bad"]'
    (tmp_path / "a.toml").write_text(f'outputs = ["y"]\n[inputs]\n{inputs}\n{nodes.format(RULE)}\n')
    rows = clinic_rows(60, 0) | {"record": ["good", "bad"] * 30, "age": np.linspace(20, 90, 60)}
    net = (
        netspec.load(tmp_path / "a.toml")
        .train(rows | {"y": rows["age"] > 60}, epochs=5, engine="numpy")
        .network
    )
    net.save(tmp_path / "b.toml")
    text = (tmp_path / "b.toml").read_text()
    assert max(map(len, text.partition("[trained")[0].splitlines())) < 160, text
    assert "[nodes.s.conditions]\n" in text
    assert "# mine" in text
    assert_identical(netspec.load(tmp_path / "b.toml"), net)
