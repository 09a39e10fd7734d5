"""explain, plot, report, and the views of draw that need an analysis."""

from pathlib import Path

import pytest

CASE = ["buying=high", "maint=med", "persons=4", "lug_boot=small", "safety=med"]
QUICK = ["--set", "train.restarts=1", "--set", "train.epochs=10"]


def test_explain_gives_contributions_a_diagram_and_a_flip_that_run_confirms(cli, car_path):
    found = cli("explain", car_path, *CASE, "-o", "why.svg", "--json").json
    assert sum(found["inputs"].values()) == pytest.approx(found["value"] - found["baseline"])
    assert "contributes" in Path("why.svg").read_text()
    changed = (f"{name}={value}" for name, value in (found["case"] | found["flip"]["changes"]).items())
    assert cli("run", car_path, *changed, "--json").json["values"]["reject"] < 0.5 < found["value"]


def test_explain_without_a_case_ranks_and_knocks_out(cli, car_path):
    ran = cli("explain", car_path, "--restarts", 2, *QUICK)
    assert (
        "what matters most is safety" in ran.out and "knocked out" in ran.out and "across restarts" in ran.out
    )


def test_the_change_and_importance_views_need_no_more_arguments(cli, car_path):
    car_path.write_text(car_path.read_text() + "\n[variants.keen]\nnodes.reject.from.unsafe = 7\n")
    cli("train", car_path, "--variant", "keen", *QUICK)
    assert cli("draw", "car.keen.trained.toml", "--view", "change", "-o", "c.svg").status == 0
    assert ">7 → " in Path("c.svg").read_text()
    assert cli("draw", car_path, "--view", "change", "--variant", "keen", "-o", "c.svg").status == 0
    assert ">4 → 7<" in Path("c.svg").read_text()
    assert cli("draw", car_path, "--view", "importance").status == 0
    assert "more important" in Path("car.svg").read_text()


@pytest.mark.parametrize(
    "words", ["learning", "predicted", "residuals safety", "roc", "response --at maint=low"]
)
def test_plot_writes_beside_the_spec(cli, car_path, words):
    assert cli("plot", car_path, *words.split(), *QUICK).status == 0
    assert Path(f"car.{words.split()[0]}.svg").read_text().startswith("<svg")


def test_a_report_with_a_failed_check_is_written_and_exits_with_1(cli, car_path):
    ran = cli("report", car_path, "--no-train", "--set", "nodes.reject.from.unsafe=2.5", "--json")
    assert (ran.status, ran.json["trained"], ran.json["checks"][0]["status"]) == (1, False, "failed")
    assert "below 0.5" in Path("car.html").read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("explain safety=low", "no value is given"),
        (f"explain {' '.join(CASE)} --output rejct", 'did you mean "reject"'),
        (f"explain {' '.join(CASE)} --baseline safety=hi", "not a word"),
        ("explain --output reject", "about one case"),
        ("explain -o car.csv", "was read from"),
        ("draw --view change", "no earlier spec"),
        ("plot confuson", 'did you mean "confusion"'),
        ("plot roc safety", "takes no input"),
        ("plot roc --theme pink", "theme"),
        ("plot roc -o roc.bmp", "must end in"),
        ("plot response safety=0:9", "takes no span"),
        ("plot response safety=low", "cannot read the span"),
        ("plot response costly", "not an input"),
        ("report -o car.pdf", "HTML"),
    ],
)
def test_a_mistake_is_named(cli, car_path, words, said):
    name, *rest = words.split()
    ran = cli(name, car_path, *rest)
    assert ran.status == 2 and said in ran.err


@pytest.mark.parametrize(("words", "name"), [(["draw"], "car.svg"), (["plot", "roc"], "car.roc.svg")])
def test_a_default_name_replaces_an_earlier_picture_but_not_the_users_own(cli, car_path, words, name):
    command, picture = [words[0], car_path, *words[1:]], Path(name)
    assert [cli(*command).status, cli(*command).status] == [0, 0]
    picture.write_bytes(picture.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(*command).status == 0
    drawn = picture.read_text()
    for own in ('<svg width="1"><circle r="1"/></svg>', drawn.replace("</svg>", "<circle/></svg>")):
        picture.write_text(own)
        assert (cli(*command).status, picture.read_text()) == (2, own)
    assert cli(*command, "-o", name).status == 0


def test_a_learning_curve_says_when_it_is_of_another_run(cli, car_path):
    cli("train", car_path, *QUICK)
    assert "another run" not in cli("plot", "car.trained.toml", "learning", *QUICK).out
    assert "another run" in cli("plot", "car.trained.toml", "learning", *QUICK[:2]).out
