from pathlib import Path

import pytest

CASE = ["buying=low", "maint=low", "persons=4", "lug_boot=big", "safety=low"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("car.toml train --force", "netspec train car.toml --force"),
        ("predict car.toml", "Did you mean 'run'?"),
        ("export car.toml car.py", "Did you mean 'convert'?"),
        ("train car", 'did you mean "car.toml"?'),
        ("train rows.data", "netspec new --data"),
        ("train car.toml car.csv", "goes after --data"),
        ("train car.toml out.toml", "goes after -o"),
        ("train car.toml train.decay=0.1", "goes after --set"),
        ("check car.toml other.toml", "netspec check --help"),
        ("draw car.toml car.png", "goes after -o"),
        ("run car.toml car.csv", "goes after --data"),
        ("run car.toml lug boot=big", "in quotes"),
        ("run car.toml class=acc", "not an input"),
        ("run car.toml", "a table with --data"),
        ("run car.toml -o out.csv", "add --data"),
        ("run car.toml safety=low --data car.csv", "not both"),
        ("run car.toml --set nodes.costly.from.buying.value=false", "is not set"),
        ("plot roc car.toml", "netspec plot car.toml roc"),
        ("plot car.toml", '"confusion"'),
        ("new car.csv", "--data FILE --target COLUMN"),
        ("new --data car.csv", '"safety" and "class"'),
        ("new --data rows.data", "--columns"),
        ("new --example car --target class", "either an example or a table"),
    ],
)
def test_a_usage_error_is_answered_with_what_was_meant(cli, car_path, line, said):
    Path("rows.data").write_text("1 2\n3 4\n")
    ran = cli(*line.split())
    assert ran.status == 2 and said in ran.err
    assert len(list(Path().iterdir())) == 3


def test_the_list_of_commands_is_not_cut_short(cli):
    assert "...\n" not in cli("--help").out.partition("Commands:")[2]


def test_using_the_spec_in_place_of_its_trained_one_is_pointed_out(cli, car_path):
    assert cli("run", "car.toml", *CASE).err == ""
    cli("train", "car.toml", "--set", "train.restarts=1")
    for name, *rest in (["run", *CASE], ["explain", *CASE], ["eval"], ["plot", "roc"], ["convert", "car.py"]):
        assert "are in car.trained.toml" in cli(name, "car.toml", *rest).err
    assert cli("run", "car.trained.toml", *CASE).err == ""
    unset = cli("eval", "car.toml", "--set", "nodes.costly.from.buying.value=false")
    assert unset.status == 2 and unset.err.endswith("car.trained.toml.\n")


@pytest.mark.parametrize("name", ["run", "explain"])
@pytest.mark.parametrize(
    ("case", "kinds"), [("year=80 age=3", []), ("year=80", ["filled"]), ("year=1980 age=300", ["far"])]
)
def test_a_case_with_a_gap_or_in_other_units_gets_a_warning(cli, name, case, kinds):
    Path("a.toml").write_text(
        'outputs = ["y"]\n'
        "inputs.year = { scale = { center = 76, spread = 4 }, range = [70, 82] }\n"
        "inputs.age = { missing = 5, range = [0, 9] }\n"
        "nodes.y.from = { year = 1, age = 1 }\n"
    )
    assert [
        problem["kind"] for problem in cli(name, "a.toml", *case.split(), "--json").json["problems"]
    ] == kinds


def test_new_names_the_spec_after_its_source_and_lists_examples_with_titles(cli):
    assert "Choosing a car" in cli("new").out
    assert (
        cli("new", "--example", "car/net1").out
        == "Wrote net1.toml, car.csv.\nNext: netspec train net1.toml\n"
    )
    made = cli("new", "--data", "car.csv", "--target", "class", "--set", "train.decay=7", "--json").json
    assert made["file"] == "car.toml" and ["interactions" in note for note in made["notes"]] == [True]
    assert "decay = 7" in Path("car.toml").read_text()
