import json
import math
import os
import random
import re
import sys

import pytest
from formats.networks import FANN_FILE, SNNS_FILE, neat_file

import netspec
from netspec import formats

SMALL = {
    "inputs": {
        "a": {"levels": {"lo": 1, "hi": 3}, "missing": "lo"},
        "on": {"columns": ["p", "q"], "missing": 1},
    },
    "nodes": {
        "h": {"from": {"a": {"value": 2, "min": 1, "tie": "t"}}, "combine": "distance", "width": 2},
        "c": {
            "members": ["p", "q"],
            "from": {"h": [1, 2]},
            "activation": "softmax",
            "mask": "on",
            "threshold": 1,
        },
    },
    "outputs": {"c": {"class_weights": {"p": 2}}, "h": {"scale": {"center": 1, "spread": 2}}},
}
FOREIGN = {"fann.net": FANN_FILE, "snns.net": SNNS_FILE, "neat.json": json.dumps(neat_file())}
ODD = [
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b"[[1]]",
    b"true",
    b'"',
    b"\xff",
    b"\0",
    b"9" * 30,
]


def damaged(content, rng):
    """Cut short, or with a word dropped, swapped for another of the file, or swapped for something odd."""
    words = list(re.finditer(rb'"[^"]*"|[\w.+-]+|\S' if rng.random() < 0.5 else rb"[\w.+-]+", content))
    word = rng.choice(words)
    if rng.random() < 0.2:
        return content[: rng.randrange(len(content))]
    return (
        content[: word.start()] + rng.choice([rng.choice(ODD), rng.choice(words)[0]]) + content[word.end() :]
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*FOREIGN, "g.graphml", "g.json", "g.dot", "g.csv", "g.nodes.csv"])
def test_a_damaged_file_loads_or_gives_an_error_that_names_it(name, tmp_path):
    path, opened = tmp_path / name, tmp_path / name.replace(".nodes", "")
    if name in FOREIGN:
        path.write_text(FOREIGN[name])
    else:
        netspec.convert(netspec.from_dict(SMALL), opened)
    formats.load(opened).require_weights()
    content, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(int(os.environ.get("NETSPEC_MUTATIONS", 100))):
        path.write_bytes(damaged(content, rng))
        try:
            formats.load(opened)
        except netspec.SpecError as error:
            assert all(problem.place.file in (str(path), str(opened)) for problem in error.problems)
            refused += 1
    assert refused > 20
    path.write_bytes(content)
    formats.load(opened).require_weights()


@pytest.mark.parametrize("name", FOREIGN)
def test_a_network_that_was_cut_short_never_loads(name, tmp_path):
    text = FOREIGN[name].rstrip("-|\n")
    for end in range(0, len(text), 3):
        (tmp_path / name).write_text(text[:end])
        with pytest.raises(netspec.SpecError):
            formats.load(tmp_path / name)


@pytest.mark.parametrize("name", FOREIGN)
def test_imported_numbers_are_no_hand_values(name, tmp_path):
    (tmp_path / name).write_text(FOREIGN[name])
    done = netspec.convert(tmp_path / name, tmp_path / "net.toml")
    for net in (done.network, netspec.load(done.files[0])):
        assert all(map(math.isnan, net.hand))


def test_convert_applies_overlays_and_reports_its_files(cli, car_path):
    ran = cli("convert", car_path, "wiring.csv", "--set", "nodes.reject.from.unsafe=6", "--json")
    assert ran.json["files"] == ["wiring.csv", "wiring.nodes.csv"]
    assert cli("convert", "wiring.csv", "back.toml").status == 0
    assert netspec.load("back.toml").weights["unsafe", "reject"] == 6


def test_a_fit_is_converted_as_its_network(car, tmp_path):
    fit = car.train(epochs=2)
    netspec.convert(fit, tmp_path / "fit.json")
    assert dict(formats.load(tmp_path / "fit.json").weights) == dict(fit.network.weights)


def test_no_file_is_replaced_unless_forced_and_no_input_ever(cli, car_path, tmp_path):
    for name in ("mine.py", "mine.toml", "mine.nodes.csv"):
        (tmp_path / name).write_text("# mine")
        assert cli("convert", car_path, name.replace(".nodes", "")).status == 2
        assert (tmp_path / name).read_text() == "# mine"
    assert not (tmp_path / "mine.csv").exists()
    assert cli("convert", car_path, "mine.py", "--force").status == 0
    assert "def predict" in (tmp_path / "mine.py").read_text()
    cli("convert", car_path, "g.dot")
    for words in (("convert", car_path, "car.csv", "--force"), ("draw", "g.dot", "-o", "g.dot")):
        assert "was read from" in cli(*words).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["car.toml", "car.pdf"], ".onnx"),
        (["net.onnx", "back.toml"], "cannot read"),
        (["absent.dot", "back.toml"], "absent.dot: cannot be read"),
        (["car.csv", "back.toml"], "not a table of edges"),
        (["rows.xlsx", "back.toml"], "netspec new"),
        (["car.toml", "xlsx"], "has no extension"),
        (["car.toml", "car.py", "--symbols"], "for formulas"),
        (["car.toml", "car.js", "--set", "nodes.reject.from=['costly']"], "is not set"),
    ],
)
def test_a_mistake_is_named(words, message, cli, car_path):
    ran = cli("convert", *words)
    assert ran.status == 2
    assert message in ran.err


def test_a_missing_extra_gets_a_hint(cli, car_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "netspec.formats.onnx_model", raising=False)
    ran = cli("convert", car_path, "car.onnx")
    assert ran.status == 2
    assert "pip install onnx" in ran.err
