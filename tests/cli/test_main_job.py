import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import netspec
from netspec.analysis.lineage import origin
from netspec.scaffold.examples import examples

CASE = ["buying=low", "maint=low", "persons=4", "lug_boot=big", "safety=low"]


@pytest.fixture
def cli(cli):
    assert cli("new", "car.toml", "--example", "car").status == 0
    return cli


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_check_train_eval_and_predict(cli):
    checked = cli("check", "car.toml", "--json").json
    assert [checked[key] for key in ("nodes", "edges", "parameters", "depth", "problems")] == [
        9,
        8,
        12,
        2,
        [],
    ]
    trained = cli("train", "car.toml", "--json").json
    assert (trained["stop"], trained["problems"]) == ("converged", [])
    assert cli("eval", "car.trained.toml", "--json").json["test"] == trained["test"]
    assert "Wrote 1,728 rows" in cli("run", "car.trained.toml", "--data", "car.csv", "-o", "out.csv").out
    wanted = netspec.load("car.trained.toml").predict("car.csv")["reject"]
    assert np.loadtxt("out.csv", skiprows=1).tolist() == wanted.tolist()
    assert cli("run", "car.trained.toml", "--data", "car.csv").out == Path("out.csv").read_text()


def test_check_names_only_the_inputs_that_have_a_scale(cli):
    assert "Scale" not in cli("check", "car.toml").out
    said = cli("check", "car.toml", "--set", "inputs.maint.scale=minmax").out
    assert [line for line in said.splitlines() if "Scale" in line] == ['Scale minmax: "maint".']


def test_one_case_shows_every_node(cli):
    values = cli("run", "car.toml", *CASE, "--json").json["values"]
    sigmoid = lambda z: 1 / (1 + np.exp(-z))  # noqa: E731
    assert values["reject"] == pytest.approx(sigmoid(3 * sigmoid(-3) + 2 * sigmoid(1) + 4 * sigmoid(5) - 4))
    assert len(values) == 9


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<svg"), ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.dot", b"digraph")]
)
def test_draw(cli, name, start):
    assert cli("draw", "car.toml", *CASE, "-o", name).status == 0
    assert Path(name).read_bytes().startswith(start)


def test_a_variant_names_the_result_and_other_data_is_recorded(cli):
    Path("car.toml").write_text(Path("car.toml").read_text() + "\n[variants.quick]\ntrain.epochs = 2\n")
    pd.read_csv("car.csv")[::2].to_csv("half.csv", index=False)
    assert cli("train", "car.toml", "--variant", "quick", "--data", "half.csv", "--json").json["epochs"] == 2
    scored = cli("eval", "car.quick.trained.toml", "--json").json
    assert (scored["test"]["reject"]["rows"], scored["problems"]) == (576, [])
    pd.read_csv("car.csv")[1::2].to_csv("half.csv", index=False)
    assert "none of them is a test row" in cli("eval", "car.quick.trained.toml").err


@pytest.mark.parametrize(
    ("file", "old", "new", "words", "said"),
    [
        ("car.toml", "threshold = 3", "treshold = 3", ["train"], "car.toml:14:1"),
        ("car.toml", "buying = 2", "reject = 2", ["train"], "cycle"),
        ("car.toml", "buying = 2", "buying = {}", ["run", *CASE], 'car.toml:13:10: the weight from "buying"'),
        ("car.toml", "buying = 2", "buying = {}", ["eval"], "is not set"),
        ("car.toml", "car.csv", "cars.csv", ["check"], "car.toml:33:8"),
        ("car.csv", "safety", "danger", ["train"], 'car.csv: there is no column "safety"'),
        ("car.csv", "2,2,small,med", "2,2,small,mde", ["check"], "car.csv:3"),
        (
            "car.csv",
            "2,2,small,med",
            "2,2,small,mde",
            ["run", "--data", "car.csv", "-o", "out.csv"],
            "car.csv:3",
        ),
        ("car.csv", "", "", ["run", "--data", "car.csv", "-o", "car.csv"], "not replaced"),
        ("car.csv", "", "", ["train", "-o", "car.toml"], "not replaced"),
        ("car.csv", "", "", ["train", "--data", "nowhere.csv"], "nowhere.csv"),
        ("car.csv", "", "", ["run", *CASE[1:]], 'no value is given for "buying"'),
        ("car.csv", "", "", ["run", "bying=low"], 'did you mean "buying"'),
        ("car.csv", "", "", ["draw", "-o", "car.gif"], "svg"),
        ("car.toml", "Choosing", "Mine", ["new", "--example", "car"], "exists already"),
    ],
)
def test_bad_input_is_located_and_changes_no_file(cli, file, old, new, words, said):
    Path(file).write_text(Path(file).read_text().replace(old, new, 1))
    before = files()
    ran = cli(words[0], "car.toml", *words[1:], "--json")
    assert (ran.status, said in ran.err, files()) == (2, True, before)
    assert ran.json["problems"][0]["severity"] == "error"


def test_a_diverged_run_exits_with_1_and_saves_nothing(cli):
    before = files()
    ran = cli("train", "car.toml", "--set", "nodes.reject.activation=linear", "--set", "train.rate=10")
    assert (ran.status, "lower rate" in ran.err, files()) == (1, True, before)


@pytest.mark.parametrize("name", [name for name in examples() if "/" in name])
def test_every_example_can_be_copied_and_passes_check(cli, name):
    assert cli("new", "sub/it.toml", "--example", name).status == 0
    ran = cli("check", "sub/it.toml", "--json")
    assert (ran.status, ran.json["problems"]) == (0, [])


def test_new_then_train_on_real_tables(cli, outside):
    names = "mpg,cylinders,displacement,horsepower,weight,acceleration,year,origin,name"
    for file, *options in (
        ["penguins.csv", "--target", "species"],
        ["auto-mpg.data", "--target", "mpg", "--columns", names],
    ):
        assert cli("new", "it.toml", "--data", outside / "tables" / file, *options, "--force").status == 0
        trained = cli("train", "it.toml", "--json").json
        assert trained["problems"] == []
        assert trained["test"][options[1]]["r2"] > 0.8


@pytest.mark.parametrize("words", [["--help"], ["check", "car.toml"]])
def test_quick_commands_import_nothing_heavy(cli, words):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "netspec", *words], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert (ran.returncode, "typer" in imported) == (0, True)
    assert not imported & {"numba", "scipy", "matplotlib"}


def test_eval_says_what_it_left_out_and_what_looks_wrong(cli):
    table = pd.read_csv("car.csv").assign(**{"class": 1})
    table.loc[:4, "safety"] = None
    table.to_csv("other.csv", index=False)
    ran = cli("eval", "car.toml", "--data", "other.csv", "--set", "inputs.safety.missing=drop")
    assert ("less 5 rows" in ran.out, 'never holds "unacc"' in ran.err) == (True, True)
    assert "are copies of training rows" in cli("eval", "car.toml", "--set", "data.test_file=car.csv").err


def test_a_number_laid_over_scaled_values_is_pointed_out(cli):
    cli("train", "car.toml", "--set", "inputs.maint.scale=standard")
    assert cli("run", "car.trained.toml", *CASE, "--set", "nodes.costly.from.buying=2").err == ""
    assert (
        'scaled values of "maint"'
        in cli("run", "car.trained.toml", *CASE, "--set", "nodes.costly.from.maint=2").err
    )


@pytest.mark.parametrize(
    "words",
    [
        ["train", "-o", "car.csv/x.toml"],
        ["train", "-o", "x.json"],
        ["run", "--data", "car.csv", "-o", "x.toml"],
    ],
)
def test_an_output_path_of_the_wrong_kind_is_refused(cli, words):
    before = files()
    assert (cli(words[0], "car.toml", *words[1:]).status, files()) == (2, before)


def test_kept_columns_come_out_as_they_were_written(cli):
    Path("net.toml").write_text(
        'inputs.x = { missing = "drop" }\noutputs = ["y"]\nnodes.y = { from = { x = 2 }, activation = "linear" }'
    )
    Path("rows.csv").write_text('Row ID;x;y\n007;1,5;1,50\nNA;;\n=1+1;2;4\n"a,b";3;6\n')
    assert cli("run", "net.toml", "--data", "rows.csv", "--keep", "row id", "--keep", "y").out == (
        'Row ID,y (given),y\n007,"1,50",3.0\nNA,,\n\'=1+1,4,4.0\n"a,b",6,6.0\n'
    )
    ran = cli("run", "net.toml", "--data", "rows.csv", "--keep", "Row IDs", "-o", "out.csv")
    assert (ran.status, Path("out.csv").exists()) == (2, False)
    assert 'did you mean "Row ID"' in ran.err

    pl.DataFrame({"id": [2**60 + 1, None], "x": [1, 2]}).write_parquet("rows.parquet")
    ran = cli("run", "net.toml", "--data", "rows.parquet", "--keep", "id", "--json")
    assert ran.json["predictions"] == {"id": [str(2**60 + 1), ""], "y": [2, 4]}


def test_training_a_trained_spec_numbers_the_result(cli):
    for spec, result in [
        ("car", "car.trained"),
        ("car.trained", "car.trained-2"),
        ("car.trained-2", "car.trained-3"),
    ]:
        before = files()
        assert (
            cli("train", f"{spec}.toml", "--set", "train.epochs=2", "--json").json["file"] == f"{result}.toml"
        )
        assert before.items() < files().items()
    assert "newer numbers are in car.trained-2.toml" in cli("run", "car.trained.toml", *CASE).err
    assert origin(netspec.load("car.trained-3.toml")).weights["maint", "costly"] == 3
    Path("car.trained-2.toml").write_text("# mine")
    assert (cli("train", "car.trained.toml").status, Path("car.trained-2.toml").read_text()) == (2, "# mine")


def test_a_code_page_that_cannot_be_told_can_be_stated(cli):
    rows = "miasto,y\n" + "Łódź,1.5\nGdańsk,2.5\n" * 10
    Path("old.csv").write_text(rows, encoding="cp1250")
    Path("newer.csv").write_text(rows, encoding="utf-8")
    new = ["new", "--data", "old.csv", "--target", "y"]
    assert "--encoding cp1250" in cli(*new[:1], "guessed.toml", *new[1:]).out
    assert "no such encoding" in cli(*new, "--encoding", "polish").err
    assert "is not all in" in cli(*new, "--encoding", "ascii").err
    assert cli(*new, "--encoding", "cp1250").status == cli("train", "old.toml").status == 0
    for table in ("old.csv", "newer.csv"):
        found = netspec.load("old.trained.toml").predict(table, keep=["miasto"])
        assert list(found["miasto"][:2]) == ["Łódź", "Gdańsk"]
    assert "must be an encoding" in cli("check", "old.toml", "--set", "data.encoding=hex").err

    Path("edges.csv").write_text("source,target\nŁódź,y\n", encoding="cp1250")
    net = netspec.loads(
        'outputs = ["y"]\nedges = { file = "edges.csv", inputs = "sources" }\ndata.encoding = "cp1250"'
    )
    assert list(net.weights) == [("Łódź", "y")]


def test_train_gives_parameters_with_their_standard_errors(cli):
    Path("line.csv").write_text("x,y\n1,2\n2,4\n3,7\n")
    Path("line.toml").write_text(
        'inputs = ["x"]\noutputs = ["y"]\ndata = { file = "line.csv", test = 0 }\n'
        'parameters = { a = 1, c = { value = 0, fixed = true } }\nnodes.y.formula = "a * x + c"\n'
    )
    slope, stderr = 31 / 14, np.sqrt((69 - 31**2 / 14) / 2 / 14)
    assert json.loads(cli("train", "line.toml", "--json").out)["parameters"] == {
        "a": pytest.approx({"value": slope, "stderr": stderr}),
        "c": {"value": 0, "stderr": None, "note": "fixed"},
    }
    assert ["a", f"{slope:.6g}", f"{stderr:.3g}"] in map(
        str.split, cli("train", "line.toml").out.splitlines()
    )
