import csv
from pathlib import Path

import pytest

import netspec

QUICK = ("--set", "train.restarts=1", "--workers", 1)


def test_sweep_writes_a_table_a_plot_and_a_spec_that_trains_to_the_same_score(cli, car_path):
    car_path.write_text(car_path.read_text() + '[sweep]\n"train.decay" = [0.1, 300]\n')
    found = cli("sweep", "car.toml", "--folds", 2, "--json", *QUICK).json
    assert found["chosen"] == {"train.decay": 0.1}
    rows = list(csv.DictReader(Path("car.sweep.csv").read_text().splitlines()))
    assert [float(row["accuracy"]) for row in rows] == [
        each["accuracy"]["mean"] for each in found["settings"]
    ]
    assert not any("test" in name for name in [*rows[0], *found["settings"][0]])
    assert "train.decay" in Path("car.sweep.svg").read_text()
    chosen = Path("car.chosen.toml").read_text()
    assert "# more safety never" in chosen
    assert "[sweep]" not in chosen
    assert cli("train", "car.chosen.toml", "--json").json["test"] == found["test"]
    assert not list(Path().glob("*.checkpoint"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("sweep", "car.toml", "train.decay"), "KEY=A,B,C"),
        (("sweep", "car.toml", "train.decay=1,2", "--table", "car.csv"), "not replaced"),
        (("sweep", "car.toml", "train.decay=1,2", "--plot", "a.gif"), ".svg"),
        (("sweep", "car.toml", "train.decay=1,2", "-o", "car.toml"), "not replaced"),
        (("prune", "car.toml", "-o", "car.toml"), "not replaced"),
        (("prune", "car.toml", "-o", "small.txt"), ".toml"),
        (("sweep", "car.toml", "train.decay=1,2", "-o", "best.txt"), ".toml"),
        (("compare", "car.toml", "absent.toml"), "absent.toml"),
        (("diff", "car.toml"), "car.trained.toml"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, car_path, words, message):
    ran = cli(*words)
    assert (ran.status, message in ran.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["car.csv", "car.toml"]


@pytest.mark.parametrize(
    "words", [("sweep", "train.seed=1,2"), ("prune",), ("compare", "--rewirings", 0, "--folds", 2)]
)
def test_divergence_exits_with_1(cli, car_path, words):
    wild = ["nodes.reject.activation=linear", "train.rate=1000"]
    ran = cli(
        words[0], "car.toml", *words[1:], *(word for change in wild for word in ("--set", change)), *QUICK
    )
    assert (ran.status, "diverged" in ran.out + ran.err) == (1, True)


def test_prune_writes_the_smaller_spec_and_its_trained_form(cli, car_path):
    useless = ("--set", "nodes.unsafe.from.maint=0", "--set", "train.decay=1")
    found = cli("prune", "car.toml", "--samples", 10, "--within", 5, "--json", *useless, *QUICK).json
    assert ["maint", "unsafe"] in [[cut["source"], cut["target"]] for cut in found["edges"]]
    small = netspec.load("car.pruned.toml")
    assert len(small.weights) == found["after"]["edges"] < found["before"]["edges"]
    assert small.weights["safety", "unsafe"] == -4
    again = cli("eval", "car.pruned.trained.toml", "--json").json["test"]
    del again["reject"]["intervals"]
    assert again == found["after"]["test"]


def test_diff_finds_the_trained_spec_and_names_a_sign_that_the_data_rejects(cli, car_path):
    wrong = ("--set", 'nodes.reject.from.buying={ value = 0, sign = "-" }', "--set", "nodes.costly=false")
    cli("train", "car.toml", *wrong)
    assert 'buying -> reject sign = "-"' in " ".join(cli("diff", "car.toml", *wrong).out.split())
    assert cli("diff", "car.toml", "--json").json["nodes"] == {"costly": "removed"}


def test_suggestions_read_as_a_table(cli, car):
    best = netspec.suggest(car, top=1, workers=1).edges[0]
    assert f"\n{best.source} -> {best.target}" in cli("explain", "car.toml", "--suggest", "--top", 1).out


def test_prune_fails_if_the_smaller_network_breaks_a_check(cli, car_path):
    claim = '[[checks]]\nname = "sure"\nwhen = { safety = "low" }\nexpect = { reject = { min = 0.9 } }\n'
    car_path.write_text(car_path.read_text() + claim)
    ran = cli("prune", "car.toml", "--samples", 3, "--within", 1e6, *QUICK)
    assert (ran.status, 'Check "sure" failed' in ran.out) == (1, True)
    assert "netspec run car.pruned.trained.toml" in ran.out


def test_either_side_of_a_diff_may_be_in_another_format(cli, car_path):
    cli("convert", "car.toml", "car.graphml")
    assert cli("diff", "car.toml", "car.graphml", "--json").json["changes"] == []


def test_a_sweep_keeps_the_table_and_plot_of_an_earlier_one(cli, car_path):
    words = ("sweep", "car.toml", "train.decay=1,2", "--folds", 2, "--json", *QUICK)
    Path("car.sweep.csv").write_text("my notes")
    Path("car.sweep-2.svg").write_text("my picture")
    found = cli(*words, "--force").json
    assert (found["table"], found["plot"]) == ("car.sweep-3.csv", "car.sweep-3.svg")
    assert [Path("car.sweep.csv").read_text(), Path("car.sweep-2.svg").read_text()] == [
        "my notes",
        "my picture",
    ]
    assert cli(*words, "--table", "car.sweep.csv").status == 0
    assert Path("car.sweep.csv").read_text().startswith("train.decay")
