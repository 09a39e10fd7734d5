import shutil
import subprocess
import sys

import numpy as np
import oracle
import pytest

import netspec
from netspec import settle

WORDY = """# Top comment
outputs = ["y", "k"]   # what it predicts
inputs = ["a", "=b", "c"]

[nodes.h]   # the hidden group
size = 3
from = [
  "inputs",  # everything
]

[nodes."h[1]"]
threshold = { pull = 1, value = 0.5 }
from.a = { sign = "+" }
from.c = false

[nodes.r]
combine = "distance"
activation = "gaussian"
from = ["a", "c"]

[nodes.p]
combine = "product"
from = ["r", "h[0]"]

[nodes.k]
members = ["'", "line\\nbreak", "NA"]
activation = "softmax"
from = { h = { connect = "pairs", tie = "t" }, p = {} }

# The answer
[nodes.y]
activation = "linear"
from = { h = { value = 0.25, pull = 2 }, p = { value = 1, fixed = true } }
"""


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    numbers = {name: rng.normal(5, 3, 30) for name in ("a", "=b", "c", "y")}
    return {**numbers, "k": rng.choice(["'", "line\nbreak", "NA"], 30).tolist()}


@pytest.fixture(params=["inline", "table"])
def form(request, monkeypatch):
    monkeypatch.setattr(settle, "MOST_INLINE", 1000 if request.param == "inline" else 0)
    return request.param


def assert_same(one, other, rows):
    assert one.graph.names == other.graph.names
    np.testing.assert_array_equal(one.values, other.values)
    np.testing.assert_equal(one.predict(rows), other.predict(rows))
    np.testing.assert_equal(
        vars(one.graph.parameters) | {"toward": 0}, vars(other.graph.parameters) | {"toward": 0}
    )
    assert one.gradient(rows)[0] == other.gradient(rows)[0]


def test_a_trained_spec_stands_alone_and_keeps_the_comments(rows, form, tmp_path):
    trained = netspec.loads(WORDY).train(rows, epochs=9).network
    trained.save(tmp_path / "here" / "net.toml")
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert_same(trained, netspec.load(tmp_path / "there" / "net.toml"), rows)
    text = (tmp_path / "there" / "net.toml").read_text()
    assert text.startswith("# Top comment\n")
    assert all(
        comment in text for comment in ("what it predicts", "the hidden group", "everything", "The answer")
    )
    tables = list(tmp_path.glob("there/*.csv"))
    assert len(tables) == (form == "table")
    assert all(",=b" not in table.read_text() for table in tables)


@pytest.mark.parametrize("seed", range(6))
def test_save_then_load_is_the_identity(seed, form, tmp_path):
    spec, data = oracle.random_spec(seed)
    spec["inputs"] |= {"a": {"scale": "minmax", "missing": "mean"}, "b": {"scale": "standard"}}
    data["a"][0] = np.nan
    net = netspec.from_dict(spec).train(data, epochs=2, restarts=1).network
    net.save(tmp_path / "one.toml")
    again = netspec.load(tmp_path / "one.toml")
    assert_same(net, again, data)
    again.save(tmp_path / "two.toml")
    assert_same(net, netspec.load(tmp_path / "two.toml"), data)


def test_an_untrained_spec_saves_as_it_was_typed(car, car_path, tmp_path):
    car.save(tmp_path / "copy.toml")
    typed, saved = (path.read_text().splitlines() for path in (car_path, tmp_path / "copy.toml"))
    assert [line for line in saved[:-2] if line != "format = 1"] == typed


def test_an_overlay_comes_after_the_trained_values_and_voids_the_metrics(rows, form, tmp_path):
    trained = netspec.loads(WORDY).train(rows, epochs=9).network
    trained.save(tmp_path / "net.toml")
    change = {'nodes.y.from."h[2]"': 7}
    for changed in (netspec.load(tmp_path / "net.toml", set=change), trained.overlay(change)):
        assert dict(changed.weights) == dict(trained.weights) | {("h[2]", "y"): 7}
        assert not changed.spec.trained.metrics
    assert netspec.load(tmp_path / "net.toml").spec.trained.metrics["train"]["y"]["rows"] == 30


def test_scales_are_never_refitted(rows, form, tmp_path):
    netspec.loads(WORDY).train(rows, epochs=1).network.save(tmp_path / "net.toml")
    first = netspec.load(tmp_path / "net.toml")
    second = first.train({**rows, "c": rows["c"] + 100}, epochs=1).network
    assert second.encoding.inputs.center.tolist() == first.encoding.inputs.center.tolist()


def test_the_data_path_follows_the_spec(car, tmp_path):
    fit = car.train(epochs=3)
    fit.network.save(tmp_path / "out" / "car.toml")
    assert netspec.load(tmp_path / "out" / "car.toml").evaluate() == fit.metrics


def test_saving_replaces_only_an_untouched_result(car, car_path, tmp_path):
    path, trained = tmp_path / "out.toml", car.train(epochs=1).network
    trained.save(path)
    trained.save(path)
    path.write_text(path.read_text() + "# mine\n")
    (tmp_path / "notes.toml").write_text("mine = true")
    refusals = {
        car_path: "read from",
        car_path.with_suffix(".csv"): "read from",
        path: "edited",
        tmp_path / "notes.toml": "did not",
    }
    for target, cause in refusals.items():
        before = target.read_bytes()
        with pytest.raises(netspec.NetspecError, match=cause):
            trained.save(target)
        assert target.read_bytes() == before
    trained.save(path, force=True)


def test_an_old_table_goes_unless_a_copy_needs_it(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(settle, "MOST_INLINE", 0)
    first, second, third = (netspec.loads(WORDY).train(rows, epochs=n).network for n in (1, 2, 3))
    first.save(tmp_path / "net.toml")
    shutil.copy(tmp_path / "net.toml", tmp_path / "kept.toml")
    second.save(tmp_path / "net.toml")
    third.save(tmp_path / "net.toml")
    assert len(list(tmp_path.glob("*.csv"))) == 2
    assert_same(first, netspec.load(tmp_path / "kept.toml"), rows)
    for table in tmp_path.glob("*.csv"):
        table.write_text(table.read_text()[:-3])
    with pytest.raises(netspec.SpecError, match="changed after saving"):
        netspec.load(tmp_path / "net.toml")


KILLED = """
import os, sys, netspec
net = netspec.load("one.toml").with_values(biases={"h[0]": 1})
calls, replace = [], os.replace
def dying(*paths):
    calls.append(paths)
    if len(calls) == int(sys.argv[1]):
        os._exit(9)
    replace(*paths)
os.replace = dying
net.save("two.toml")
"""


@pytest.mark.parametrize("step", [1, 2])
def test_a_kill_during_a_save_leaves_the_earlier_result_whole(step, tmp_path):
    net = netspec.from_dict({"inputs": ["a"], "nodes": {"h": {"from": ["a"], "size": 1200}}})
    net = net.with_values(dict.fromkeys(net.weights, 0.5))
    for name in ("one.toml", "two.toml"):
        net.save(tmp_path / name)
    assert subprocess.run([sys.executable, "-c", KILLED, str(step)], cwd=tmp_path).returncode == 9
    assert netspec.load(tmp_path / "two.toml").values.tolist() == net.values.tolist()
