"""What training remembers of the labels, and says of them."""

from pathlib import Path

import pytest

import netspec

SPEC = """
inputs.c = { categories = ["a", "b"], missing = "own", missing_codes = ["x"] }
nodes.y.from = ["c"]
outputs.y.positive = ["bad"]
train.epochs = 5
[data]
file = "t.csv"
missing = ["n"]
"""


@pytest.fixture
def trained(cli):
    Path("t.csv").write_text("c,y\n" + "a,good\nb,bad\nx,pending\na,N\n" * 10)
    Path("later.csv").write_text("c,y\na,bad\nb,fine\n")
    Path("s.toml").write_text(SPEC)
    return cli("train", "s.toml")


def test_train_says_what_counts_as_no_and_counts_rows_with_no_label(cli, trained):
    assert 'yes is "bad"; no is "good" and "pending"' in trained.out
    for said in (trained.out, cli("eval", "s.trained.toml").out):
        assert "y: left out 10 rows with no label" in said


def test_a_label_that_training_never_saw_is_an_error(cli, trained):
    assert netspec.load("s.trained.toml").spec.outputs["y"].negative == ["good", "pending"]
    for ran in (
        cli("eval", "s.trained.toml", "--data", "later.csv"),
        cli("train", "s.toml", "--set", "data.test_file=later.csv"),
    ):
        assert (ran.status, 'later.csv:3: column "y": "fine" is neither yes' in ran.err) == (2, True)


def test_an_estimator_told_true_and_false_remembers_no_word(trained):
    model = netspec.NetspecClassifier("s.toml").fit([["a"], ["b"]] * 5, [False, True] * 5)
    assert model.network_.evaluate("later.csv")["all"]["y"]["rows"] == 2
