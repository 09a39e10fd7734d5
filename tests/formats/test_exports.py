"""Each export is run by the program that it is for, and must give what `predict` gives."""

import ast
import json
import shutil
import subprocess
import sys

import looped
import numpy as np
import pytest
from formats.networks import (
    LOOPED,
    NETWORKS,
    SENTINELS,
    assert_same,
    cases_of,
    columns_of,
    every_op,
    network,
    rows_for,
)

import netspec
from netspec.codegen.one_row import one_row
from netspec.ops.activations import ACTIVATIONS

_PYTHON_DRIVER = """
import json, runpy, sys
module = runpy.run_path(sys.argv[1])
def tried(function, case):
    try:
        return module[function](case)
    except ValueError as error:
        return str(error)
print(json.dumps([[tried("predict", case), tried("values", case)] for case in json.load(sys.stdin)]))
"""
_NODE_DRIVER = """
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
const { predict, values } = await import(pathToFileURL(process.argv[1]));
const tried = (f, row) => { try { return f(row); } catch (error) { return error.message; } };
console.log(JSON.stringify(JSON.parse(readFileSync(0)).map((row) => [tried(predict, row), tried(values, row)])));
"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(params=[".py", ".mjs"])
def run_module(request, tmp_path):
    """Export a network, and give the predictions and all values for some cases, or the errors' messages."""

    def run(net, cases):
        python = [sys.executable, "-I", "-S", "-c", _PYTHON_DRIVER]
        words = (
            python if request.param == ".py" else [program("node"), "--input-type=module", "-e", _NODE_DRIVER]
        )
        (path,) = netspec.convert(net, tmp_path / f"net{request.param}", force=True).files
        done = subprocess.run([*words, path], input=json.dumps(cases), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return zip(*json.loads(done.stdout), strict=True)

    return run


def run_onnx(net, rows, tmp_path):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    (path,) = netspec.convert(net, tmp_path / "net.onnx", force=True).files
    onnx.checker.check_model(path, full_check=True)
    session = runtime.InferenceSession(path)
    feed = {
        entry.name: np.array([cell or "" for cell in rows[entry.name]], object)
        if entry.type == "tensor(string)"
        else np.array(rows[entry.name], float)
        for entry in session.get_inputs()
    }
    return dict(zip([entry.name for entry in session.get_outputs()], session.run(None, feed), strict=True))


def saturating():
    """Overflow, a division by 0 and the logarithm of 0 all occur on the way to finite answers."""
    nodes = {
        "s": {"from": {"x": 1000}},
        "p": {"from": {"x": 1000}, "activation": "softplus"},
        "l": {"size": 2, "from": {"on": {"value": 1, "connect": "pairs"}}, "activation": "log"},
        "c": {
            "size": 2,
            "from": {"l": {"value": 1, "connect": "pairs"}, "x": [900, 901]},
            "activation": "softmax",
        },
    }
    spec = {"inputs": {"x": {}, "on": {"columns": ["u", "v"]}}, "nodes": nodes, "outputs": ["s", "p", "c"]}
    return netspec.from_dict(spec), {"x": [-2.0, 2.0, 1.0], "u": [1.0, 0.0, 0.5], "v": [0.0, 1.0, 0.5]}


def with_rows(name):
    if name == "saturating":
        return saturating()
    net = network(name)
    return net, rows_for(net)


@pytest.mark.parametrize("name", [*NETWORKS, *LOOPED, "saturating"])
def test_modules_give_the_predictions_and_every_value(name, run_module):
    net, rows = with_rows(name)
    predicted, values = run_module(net, cases_of(rows))
    assert_same(columns_of(predicted), net.predict(rows))
    if name != "saturating":  # JSON has no infinity
        assert_same(columns_of(values), net.trace(rows))


def test_modules_read_a_case_as_netspec_does_and_name_what_is_wrong(run_module):
    net = every_op(0).overlay({"inputs.grade.missing": "drop"})
    good = cases_of(rows_for(net, 1, empty=False))[0] | {"size": "2", "colour": "red"}
    by_name = {"b" if key == "b column" else key: value for key, value in good.items()}
    changes = [
        {"size": 2.0, "colour": " RED"},
        {"grade": "NA"},
        {"colour": "rde"},
        {"a": "x"},
        {"b column": None},
    ]
    closed = dict.fromkeys(("bus", "car", "walk"), 0)
    predicted, _ = run_module(net, [good, by_name, *(good | change for change in [*changes, closed])])
    assert predicted[0] == predicted[1] == predicted[2]
    assert predicted[3] is None
    for message, words in zip(predicted[4:], ("rde", "a number", "b column", "no finite value"), strict=True):
        assert words in message


def test_modules_match_a_key_in_any_letter_case_and_refuse_a_misspelt_one(run_module):
    inputs = {"income": {"missing": 3}, "age": {"missing": 40, "column": "years old"}}
    nodes = {"y": {"from": {"income": 1, "age": 100}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})
    good = [
        {"Income": 5},
        {"income": 5, "y": 0},
        {"income": 5, "Years  Old": 40, "id": 7},
        {"income": 5, "AGE": 40},
    ]
    predicted, _ = run_module(net, [*good, {"incme": 5}, {"Income": 5, "INCOME": 6}])
    assert predicted[:4] == ({"y": 4005},) * 4
    assert "there is no input" in predicted[4]
    assert "incme" in predicted[4]
    assert "keep one" in predicted[5]


def test_sentinels_are_only_text_in_modules(tmp_path):
    net = network("sentinels")
    python, script = (netspec.convert(net, tmp_path / name).files[0].read_text() for name in ("n.py", "n.js"))
    tree = list(ast.walk(ast.parse(python)))
    imported = [name.name for node in tree if isinstance(node, ast.Import) for name in node.names]
    assert imported == ["math", "re", "unicodedata"]
    assert {node.value for node in tree if isinstance(node, ast.Constant)} >= set(SENTINELS)
    assert "</" not in script


def test_any_text_may_be_a_name(run_module):
    names = ["__proto__", "a\nb", "\u2028", "é😀", "x\\", "${x}", "\U000e0001"]
    spec = {"inputs": {f"{name}.": {"levels": ["lo", f"{name}!"]} for name in names}}
    nodes = {f"{name}_": {"from": {"inputs": 0.1 * k}} for k, name in enumerate(names)} | {
        names[0]: {"bias": 1}
    }
    net = netspec.from_dict({**spec, "nodes": nodes, "outputs": list(nodes)})
    rows = rows_for(net, 4)
    assert_same(columns_of(next(run_module(net, cases_of(rows)))), net.predict(rows))


@pytest.mark.parametrize("name", [*NETWORKS, "saturating"])
def test_onnxruntime_gives_the_predictions(name, tmp_path):
    net, rows = with_rows(name)
    assert_same(run_onnx(net, rows, tmp_path), net.predict(rows))


def test_onnx_has_no_answer_for_a_row_that_cannot_be_read(tmp_path):
    net = every_op(1)
    rows = rows_for(net, 3)
    rows["colour"][0], rows["b column"][1] = "rde", None
    found = run_onnx(net, rows, tmp_path)
    assert [bool(word) for word in found["mode"]] == list(np.isfinite(found["yes"])) == [False, False, True]


def test_onnx_grows_with_the_blocks_and_not_with_the_edges(tmp_path):
    onnx = pytest.importorskip("onnx")

    def operators(size):
        nodes = {"h": {"size": size, "from": {"x": 0.1}}, "g": {"size": size, "from": {"h": 0.1}}}
        net = netspec.from_dict(
            {"inputs": ["x"], "nodes": {**nodes, "y": {"from": {"g": 1}}}, "outputs": ["y"]}
        )
        return len(onnx.load(netspec.convert(net, tmp_path / f"{size}.onnx").files[0]).graph.node)

    assert operators(3) == operators(200)


def sparse(inputs, size, fan_in):
    rng, names = np.random.default_rng(0), [f"x{k}" for k in range(inputs)]
    nodes = {
        f"h{k}": {"from": {names[at]: rng.normal() for at in rng.choice(inputs, fan_in, replace=False)}}
        for k in range(size)
    }
    nodes |= {y: {"from": {name: rng.normal() / 30 for name in nodes if name[0] == "h"}} for y in "yz"}
    return netspec.from_dict({"inputs": names, "nodes": nodes, "outputs": ["y", "z"]})


def test_onnx_runs_a_sparse_network_in_batches_for_any_number_of_rows(tmp_path):
    net = sparse(20, 300, 10)
    for count in (1, 701):
        rows = rows_for(net, count)
        assert_same(run_onnx(net, rows, tmp_path), net.predict(rows))
    assert run_onnx(net, rows_for(net, 0), tmp_path)["y"].shape == (0,)


_PEAK_MEMORY = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
session.run(None, {entry.name: numpy.ones(5000) for entry in session.get_inputs()})
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_onnx_memory_does_not_grow_with_edges_times_rows(tmp_path):
    pytest.importorskip("onnxruntime")
    (path,) = netspec.convert(sparse(200, 1000, 20), tmp_path / "net.onnx").files
    done = subprocess.run([sys.executable, "-c", _PEAK_MEMORY, path], capture_output=True, check=True)
    assert int(done.stdout) < 260_000


@pytest.fixture
def register():
    yield netspec.register_activation
    for op in ACTIVATIONS.added():
        if op.name.startswith("exported"):
            ACTIVATIONS.ops.remove(op)
            del ACTIVATIONS.codes[op.name]


def one_node(activation):
    nodes = {"y": {"from": {"x": 2}, "activation": activation}}
    return netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["y"]})


def test_a_registered_activation_is_exported_too(register, run_module, tmp_path):
    register("exported", lambda z: np.where(z < 0, np.cos(z) ** 3, z / (1 + abs(z))), lambda z, y: 1.0)
    net, rows = one_node("exported"), {"x": [-1.5, 0.25]}
    assert_same(columns_of(next(run_module(net, cases_of(rows)))), net.predict(rows))
    assert_same(run_onnx(net, rows, tmp_path), net.predict(rows))


def test_an_activation_that_cannot_be_traced_is_refused_by_name(register, tmp_path):
    register("exported badly", np.sinh, lambda z, y: np.cosh(z))
    with pytest.raises(
        netspec.NetspecError, match=r'"exported badly" cannot be exported: it uses numpy\.sinh'
    ):
        netspec.convert(one_node("exported badly"), tmp_path / "net.py")


def sheet_rows(path, sheet):
    import openpyxl

    return list(openpyxl.load_workbook(path, data_only=True)[sheet].iter_rows(values_only=True))


def outputs_in(path):
    rows = sheet_rows(path, "Network")
    return {row[0]: row[1] for row in rows[[row[:2] for row in rows].index(("Output", "Value")) + 1 :]}


def fill_in(path, net, case, target):
    """Type a case into a copy of the workbook. Saving drops every stored result."""
    import openpyxl

    book = openpyxl.load_workbook(path)
    columns = [column for field in net.encoding.fields for column in field.columns]
    for row, column in enumerate(columns, 4):
        cell = book["Network"].cell(row, 2)
        cell.value = case[column]
        if isinstance(case[column], str):
            cell.data_type = "s"
    book.save(target)


def test_libreoffice_recalculates_the_predictions(tmp_path):
    pytest.importorskip("xlsxwriter")
    office, wanted = program("soffice"), {}
    for k, name in enumerate([*NETWORKS, "saturating"]):
        net, rows = with_rows(name)
        (path,) = netspec.convert(net, tmp_path / f"{k}.xlsx").files
        for at, case in enumerate(cases_of(rows)[: 1 if "/" in str(name) else 3]):
            fill_in(path, net, case, tmp_path / f"case-{k}-{at}.xlsx")
            wanted[f"case-{k}-{at}.xlsx"] = net.predict([case])
    net = every_op(0)
    good = cases_of(rows_for(net, 1))[0]
    bad = [{"colour": "r*"}, {"b column": None}, {"a": "many"}, dict.fromkeys(("bus", "car", "walk"), 0)]
    for at, change in enumerate(bad):
        fill_in(tmp_path / "0.xlsx", net, good | change, tmp_path / f"case-bad-{at}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    words = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out"]
    subprocess.run([*words, *tmp_path.glob("case-*")], check=True, capture_output=True)
    for name, columns in wanted.items():
        assert_same(columns_of([outputs_in(tmp_path / "out" / name)]), columns, 1e-9)
    for at in range(len(bad)):
        assert outputs_in(tmp_path / "out" / f"case-bad-{at}.xlsx")["y"] == "#N/A"


def test_a_workbook_names_each_node_and_offers_the_words(car, tmp_path):
    pytest.importorskip("xlsxwriter")
    openpyxl = pytest.importorskip("openpyxl")
    (path,) = netspec.convert(car, tmp_path / "car.xlsx").files
    book = openpyxl.load_workbook(path)
    for name in car.graph.names:
        ((sheet, cell),) = book.defined_names[name].destinations
        assert book[sheet][cell].data_type == "f"
    lists = [rule.formula1.split("!") for rule in book["Network"].data_validations.dataValidation]
    offered = [tuple(row[0].value for row in book[sheet][cells]) for sheet, cells in lists]
    assert offered == [field.words for field in car.encoding.fields]
    first = {field.name: field.words[0] for field in car.encoding.fields}
    assert outputs_in(path) == pytest.approx(car.answer(first).outputs)


def test_a_workbook_starts_a_number_in_the_middle_of_its_scale(tmp_path):
    pytest.importorskip("xlsxwriter")
    net = one_node("linear").overlay({"inputs.x.scale": {"center": 2008.0291, "spread": 0.82}})
    (path,) = netspec.convert(net, tmp_path / "net.xlsx").files
    assert sheet_rows(path, "Network")[3][:2] == ("x", 2008.029)


def test_sentinels_are_only_text_in_a_workbook(tmp_path):
    pytest.importorskip("xlsxwriter")
    openpyxl = pytest.importorskip("openpyxl")
    net = network("sentinels").overlay({"name": "<r>bold</r>"})
    (path,) = netspec.convert(net, tmp_path / "net.xlsx").files
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]
    assert {cell.value for cell in cells if cell.data_type == "s"} >= {*SENTINELS, "<r>bold</r>"}
    formulas = [cell.value for cell in cells if cell.data_type == "f"]
    assert not any(sentinel in formula for formula in formulas for sentinel in SENTINELS)


@pytest.mark.parametrize("loops", [None, {"tolerance": 1e-3}, {"tolerance": 0, "steps": 3}])
def test_a_module_runs_loops(loops, run_module):
    spec, data = looped.random_spec(1, loops, rows=5)
    spec["outputs"]["end"] = {"scale": {"center": 3, "spread": 2}}
    net, rows = netspec.from_dict(spec), {name: data[name].tolist() for name in "ab"}
    answers, values = run_module(net, cases_of(rows))
    assert_same(columns_of(answers), net.predict(rows))
    assert_same(columns_of(values), net.trace(rows))
    first = cases_of(rows)[0]
    assert one_row(net)(first) == pytest.approx(net.run_outputs(net.case(first)[:, None])[:, 0], abs=1e-12)


def swinging():
    nodes = {"y": {"formula": "1 + x * y"}, "calm": {"formula": "x"}}
    return netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["y"], "loops": {}})


def test_a_module_names_the_nodes_that_do_not_settle(run_module):
    answers, _ = run_module(swinging(), [{"x": 0.5}, {"x": -1}, {"x": 1e200}])
    assert answers[0]["y"] == pytest.approx(2)
    assert answers[1] == answers[2] == "the network does not settle in 500 steps; still moving: y"
    assert one_row(swinging())({"x": -1}) is None


@pytest.mark.parametrize(
    "suffix, package", [(".onnx", "onnx"), (".xlsx", "xlsxwriter"), (".txt", "sympy"), (".tex", "sympy")]
)
def test_other_programs_refuse_loops(suffix, package, tmp_path):
    pytest.importorskip(package)
    with pytest.raises(netspec.SpecError, match="cannot take the steps of a network with loops"):
        netspec.convert(swinging(), tmp_path / f"net{suffix}")
