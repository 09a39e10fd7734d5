import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest

import netspec
from netspec.model import to_spec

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
    monkeypatch.setattr(to_spec, "MOST_INLINE", 1000 if request.param == "inline" else 0)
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
    assert form == "table" or text.index("[inputs") < text.index("[nodes.h") < text.index("[trained")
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


def test_the_scale_of_an_output_that_only_a_stage_names_is_saved_and_never_refitted(tmp_path):
    nodes = {"h": {"from": "b", "activation": "linear"}, "z": {"from": "h"}}
    train = {"epochs": 2, "stages": [{"outputs": {"h": {"column": "c", "scale": "minmax"}}}, {}]}
    net = netspec.from_dict({"inputs": ["b"], "nodes": nodes, "outputs": "z", "train": train})
    for c in ([10, 30], [500, 900]):
        net.train({"b": [0, 1], "c": c, "z": [0, 1]}).network.save(tmp_path / f"{c[0]}.toml")
        net = netspec.load(tmp_path / f"{c[0]}.toml")
        assert dict(net.spec.train.stages[0].outputs["h"].scale) == {"center": 10, "spread": 20}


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
    monkeypatch.setattr(to_spec, "MOST_INLINE", 0)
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
    with pytest.raises(netspec.NetspecError, match="table of values that was edited"):
        first.save(tmp_path / "net.toml")


@pytest.mark.parametrize("name", ["net", "NET.TOML"])
def test_saving_twice_keeps_the_table_whatever_the_spec_is_called(name, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(to_spec, "MOST_INLINE", 0)
    net = netspec.loads(WORDY).train(rows, epochs=1).network
    net.save(tmp_path / name)
    net.save(tmp_path / name)
    assert_same(net, netspec.load(tmp_path / name), rows)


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


def table():
    b, c, noise = np.random.default_rng(0).normal(size=(3, 60))
    return {
        "b": b,
        "c": c,
        "z": 1 * (b + c > 0),
        "k": np.where(b + noise > 0, "u", "v"),
        "u": 1 + 0 * b,
        "v": 1 * (b + noise <= 0.5),
    }


def reloaded(nodes, tmp_path, outputs=("z",), **settings):
    net = netspec.from_dict({"inputs": ["b", "c"], "nodes": nodes, "outputs": outputs})
    fit = net.train(table(), epochs=9, **settings)
    fit.network.save(tmp_path / "net.toml")
    return fit.network, netspec.load(tmp_path / "net.toml")


def test_trained_weights_into_a_max_are_not_taken_for_unweighted_edges(form, tmp_path):
    nodes = {
        "p": {"size": 2, "combine": "max", "from": {"b": [0.5, 2], "c": [-1, 3]}},
        "p[0]": {"bias": {}},
        "z": {"from": "p"},
    }
    assert_same(*reloaded(nodes, tmp_path), table())
    (tmp_path / "edges.csv").write_text("source,target,weight\nb,z,0.5\nc,z,\n")
    net = netspec.loads(
        'inputs = ["b", "c"]\noutputs = "z"\nedges.file = "edges.csv"\nnodes.z.combine = "max"',
        folder=tmp_path,
    )
    net = net.train(table(), epochs=3).network
    net.save(tmp_path / "file.toml")
    assert_same(net, netspec.load(tmp_path / "file.toml"), table())


def test_what_overlays_a_spec_also_overlays_its_trained_spec(form, tmp_path):
    nodes = {
        "h": {"size": 2, "from": ["inputs"]},
        "h[0]": {"from": {"b": {"max": 0}}},
        "z": {"from": {"h": {}, "b": {"value": 1, "tie": "t"}, "c": {"tie": "t"}}},
    }
    _, net = reloaded(nodes, tmp_path)
    assert net.overlay({"nodes.z.from.c": 3}).weights["b", "z"] == 3
    zeroed = net.overlay({"nodes.h.from.inputs": 0}).weights
    assert [zeroed[edge] for edge in zeroed if edge[1] != "z"] == [0] * 4


def test_the_order_of_members_cannot_change_under_positional_weights(tmp_path):
    _, net = reloaded({"k": {"members": ["u", "v"], "activation": "softmax", "from": "b"}}, tmp_path, ["k"])
    with pytest.raises(netspec.SpecError, match="go by the order"):
        net.overlay({"nodes.k.members": ["v", "u"]})


@pytest.mark.parametrize(("group", "columns"), [({}, "z"), ({"members": ["u", "v"]}, "uv")])
def test_the_cutoff_between_minus_one_and_one_is_saved(group, columns, tmp_path):
    z = {"from": {"b": 1}, "activation": "tanh", **group}
    net = netspec.from_dict({"inputs": ["b"], "nodes": {"z": z}, "outputs": "z"})
    fit = net.train(dict.fromkeys(["b", *columns], (-1, 1)), epochs=0, restarts=1)
    fit.network.save(tmp_path / "net.toml")
    scores = netspec.load(tmp_path / "net.toml").evaluate({"b": 0.1} | dict.fromkeys(columns, 1))["all"]
    assert [each["accuracy"] for each in scores.values()] == [1] * len(columns)


def test_an_average_of_masked_softmaxes_trains_on_and_can_be_started_from():
    soft = {"members": ["u", "v"], "activation": "softmax", "from": "b", "mask": "on"}
    net = netspec.from_dict(
        {"inputs": {"b": {}, "on": {"columns": ["u", "v"]}}, "nodes": {"k": soft}, "outputs": "k"}
    )
    fit = net.train(table(), keep=2, epochs=5)
    assert set(fit.network.predict(table())["k[v]"][table()["v"] == 0]) == {0}
    assert fit.network.train(table(), epochs=2, restarts=1).stop != "diverged"
    again = net.train(table(), start_from=fit.network, epochs=0, restarts=1)
    assert again.network.values.tolist() == fit.starts[0].values.tolist()


def test_a_trained_spec_keeps_its_test_rows_when_its_inputs_change_and_warns_when_they_must_move(
    car, tmp_path
):
    car.train(epochs=1).network.save(tmp_path / "net.toml")
    ablated = netspec.load(tmp_path / "net.toml", set={"inputs.lug_boot": False})
    rows = [car.split(tmp_path / "car.csv").train.take(net.split().test.rows) for net in (car, ablated)]
    assert rows[0].digest() == rows[1].digest()
    assert "other rows" not in {problem.kind for problem in ablated.train(epochs=1).problems}
    moved = car.overlay({"data.seed": 1}).train(start_from=ablated, epochs=1)
    assert "other rows" in {problem.kind for problem in moved.problems}


def test_every_comment_in_a_list_survives(tmp_path):
    text = 'inputs = ["b", "#c"]\n[nodes.z]\nfrom = [ # one\n  "b", "#c", # two\n  # three\n] # four\n'
    net = netspec.loads(text)
    net.with_values(dict.fromkeys(net.weights, 1)).save(tmp_path / "net.toml")
    saved = (tmp_path / "net.toml").read_text()
    assert [saved.count(f"# {word}") for word in ("one", "two", "three", "four", "c")] == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("saved/*/*.toml")), ids=lambda path: path.stem
)
def test_specs_that_a_release_saved_give_the_same_answers(path):
    """These files are never regenerated. A new format adds a folder."""
    answers = json.loads(path.with_name("answers.json").read_text())
    predicted = netspec.load(path).predict(answers.pop("rows"))
    for name, values in answers.items():
        assert predicted[name] == pytest.approx(values, rel=1e-12)
