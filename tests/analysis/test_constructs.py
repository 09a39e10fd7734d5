"""Explanations, experiments and warm starts on formulas, rules, curves and empty cells."""

import json
import re

import numpy as np
import pytest
from lowering.random_specs import random_rows, random_spec

import netspec
from netspec.analysis import plots
from netspec.analysis.experiments import baselines
from netspec.analysis.experiments.folds import Folds, from_hand_values
from netspec.analysis.experiments.graph_edits import keeping
from netspec.analysis.experiments.prune import _absorbing, _may_go, _survivors
from netspec.analysis.experiments.refitting import started_from
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.workers import run_trials
from netspec.graph.wiring import written_edges

SPEC = """
outputs = ["y"]
[inputs]
age = {}
dose = {}
noise = {}
spare = { missing = "own" }
pulse = { missing = "own" }
income = { missing = "own" }
[parameters]
top = 2
km = { value = 0.5, sign = "+" }
[activations]
leaky = "max(z, 0.1 * z)"
[nodes]
rate = { formula = "top * dose / (km + dose)" }
old = { rule = "age >= 60 and dose > 0.2", soft = true, from = ["noise"] }
h = { from = ["income", "dose"], activation = "leaky" }
[nodes.y]
activation = "linear"
from.rate = { value = 1, fixed = true }
from.old = {}
from.h = {}
from.income = {}
from.noise = { curve = 3 }
from.pulse = { curve = 4, sign = "+" }
[train]
restarts = 1
epochs = 30
engine = "numpy"
"""
CASE = {"age": 70, "dose": 1, "noise": 0, "spare": "", "pulse": "", "income": 2}


def table(n=200, seed=0):
    rng = np.random.default_rng(seed)
    rows = {"age": rng.uniform(20, 90, n), "dose": rng.uniform(0, 2, n), "pulse": rng.uniform(40, 140, n)}
    rows |= {name: rng.normal(2, 1, n) for name in ("noise", "spare", "income")}
    rows["y"] = 3 * rows["dose"] / (0.3 + rows["dose"]) + 2 * ((rows["age"] > 65) & (rows["dose"] > 0.2))
    rows["y"] += np.maximum(rows["pulse"] - 90, 0) / 20 + rows["income"] + 0.5 * rows["spare"]
    rows["y"] += rng.normal(0, 0.1, n)
    for name in ("pulse", "income", "spare"):
        rows[name][rng.random(n) < 0.1] = np.nan
    return rows


ROWS = table()


@pytest.fixture(scope="module")
def net():
    return netspec.loads(SPEC)


@pytest.fixture(scope="module")
def trained(net):
    return net.train(ROWS).network


def assert_plain(text):
    """It has no generated node, and no number near the mark of an empty cell."""
    assert not re.search(r"\w(·|\\u00b7)\d|\de\+?(2[5-9]|3[01])\b|(,000){6}", text)


def test_the_contributions_of_a_sum_of_curves_are_their_own_heights():
    edges = {"a": {"curve": [[0, 0], [1, 3], [2, 1]], "empty": 7}, "b": {"value": 2, "empty": -1}, "f": 1}
    nodes = {"f": {"formula": "c^2"}, "y": {"from": edges, "activation": "linear"}}
    inputs = {"a": {"missing": "own"}, "b": {"missing": "own"}, "c": {}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})
    rows = {"a": [1, 2, None], "b": [None, 1, 4], "c": [0, 1, 2]}
    found = netspec.explain(net, {"a": "", "b": 3, "c": 3}, rows=rows)
    assert found.inputs == pytest.approx({"a": 7 - 11 / 3, "b": 6 - 9 / 3, "c": 9 - 5 / 3})
    assert found.nodes == pytest.approx({"f": 9 - 5 / 3})
    other = netspec.explain(net, {"a": 1, "b": 3, "c": 3}, baseline={"b": ""})
    assert (other.inputs["b"], other.baseline_is) == (7, "its value with b = empty")


@pytest.mark.parametrize("seed", range(5))
def test_what_passes_through_the_written_edges_adds_up(seed):
    rng = np.random.default_rng(seed)
    net = netspec.from_dict(random_spec(rng))
    graph, probe = net.graph, Probe(net)
    first, second = (random_rows(rng, 50) for _ in range(2))
    states = [probe.run(net.dataset(rows | {"y": [0] * 50}).inputs) for rows in (first, second)]
    nodes, edges = probe.flows(*states, graph.index["y"])
    change = np.subtract(net.predict(second)["y"], net.predict(first)["y"])
    assert nodes[: graph.plan.inputs].sum(axis=0) == pytest.approx(change, abs=1e-7)
    assert edges[graph.owner[graph.plan.target] == graph.index["y"]].sum(axis=0) == pytest.approx(
        change, abs=1e-7
    )


def test_a_decision_is_flipped_from_an_empty_cell():
    document = {"inputs": {"t": {"missing": "own", "range": [30, 45]}}, "nodes": {"y": {"rule": "t >= 38"}}}
    found = netspec.explain(netspec.from_dict(document | {"outputs": ["y"]}), {"t": ""})
    assert 38 <= found.flip.changes["t"] <= 45
    assert "t from empty to" in str(found)


def test_explanations_and_plots_show_only_what_was_written(trained):
    seen, one = netspec.overview(trained, ROWS, restarts=2), netspec.explain(trained, CASE, rows=ROWS)
    assert set(seen.nodes) == set(one.nodes) == set(seen.meanings) == {"rate", "old", "h"}
    assert sum(one.inputs.values()) == pytest.approx(one.value - one.baseline)
    assert seen.residuals["y"].flagged[0].input == "spare"
    drawn = [plots.response(trained, "pulse", rows=ROWS), plots.residuals(trained, "spare", ROWS)]
    drawn.append(plots.response(trained, "age", "income", at={"pulse": ""}, rows=ROWS))
    for text in (
        *(plot.render("svg").decode() for plot in drawn),
        json.dumps([seen.as_json(), one.as_json()]),
    ):
        assert_plain(text)
    assert ">100<" in drawn[0].render("svg").decode()


def test_a_warm_start_carries_every_number(net, trained):
    expected = trained.predict(ROWS)["y"]
    again = net.train(table(seed=1), start_from=trained, epochs=0).network
    assert again.predict(ROWS)["y"] == pytest.approx(expected, abs=1e-9)
    finer = net.overlay({"nodes.y.from.pulse.curve": 8, "nodes.y.from.income.fill": -5})
    again = finer.train(table(seed=1), start_from=trained, epochs=0).network
    assert again.predict(ROWS)["y"] == pytest.approx(expected, abs=1e-9)


def test_a_warm_start_from_an_average_takes_its_best_start(net):
    best, mean = (net.train(ROWS, restarts=2, keep=keep, epochs=20).network for keep in (1, 2))
    again = net.train(ROWS, start_from=mean, epochs=0).network
    assert again.predict(ROWS)["y"] == pytest.approx(best.predict(ROWS)["y"])
    assert netspec.diff(best, mean).changed == 0


def test_pruning_drops_a_flat_curve_and_an_added_edge_but_no_formula(net, tmp_path):
    result = netspec.prune(net, ROWS, samples=12, within=3, workers=1)
    cuts = {(cut.source, cut.target): cut.reason for cut in result.edges}
    assert (cuts["noise", "y"], cuts["noise", "old"]) == ("flat", "near zero")
    assert not cuts.keys() & {("pulse", "y"), ("old", "y"), ("dose", "rate")}
    assert "noise" in result.unused_inputs
    nodes = result.spec.source.document["nodes"]
    assert nodes["rate"] == {"formula": "top * dose / (km + dose)"}
    assert "noise" not in nodes["y"]["from"]
    assert nodes["y"]["from"]["pulse"] == {"curve": 4, "sign": "+"}
    before, after = (fit.metrics["train"]["y"]["rmse"] for fit in (result.before, result.after))
    assert after < 1.1 * before
    assert_plain(json.dumps(result.as_json()))


def test_pruning_cuts_default_curves_one_by_one():
    nodes = {"y": {"from": ["inputs"], "activation": "linear"}}
    document = {
        "inputs": ["age", "dose", "noise"],
        "nodes": nodes,
        "outputs": ["y"],
        "defaults": {"curve": 3},
    }
    result = netspec.prune(netspec.from_dict(document), ROWS, samples=12, within=3, workers=1)
    assert result.spec.source.document["nodes"]["y"]["from"] == ["age", "dose"]


def test_pruning_cuts_the_default_curves_of_an_edge_file(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nage,y\ndose,y\nnoise,y\n")
    document = {"inputs": ["age", "dose", "noise"], "edges": {"file": "edges.csv"}, "defaults": {"curve": 3}}
    net = netspec.from_dict(
        document | {"nodes": {"y": {"activation": "linear"}}, "outputs": ["y"]}, folder=tmp_path
    )
    netspec.prune(net, ROWS, samples=12, within=3, workers=1).spec.save(tmp_path / "small.toml")
    assert [curve.source for curve in netspec.load(tmp_path / "small.toml").graph.lowered.curves] == [
        "age",
        "dose",
    ]


def test_suggestions_are_between_written_nodes(net):
    found = netspec.suggest(net, ROWS, top=3, workers=1)
    assert found.edges[0].source == "spare"
    assert {edge.target for edge in found.edges} <= {"y", "h", "old"}
    best = next(edge for edge in found.edges if edge[:2] == ("spare", "y"))
    assert best.weight == pytest.approx(0.5, abs=0.1)


def test_rewirings_leave_formulas_and_their_parameters_alone(net):
    drawn = [baselines.wired(net, source) for source in baselines.rewirings(net.graph, 4, 0)]
    assert drawn
    for other in drawn:
        assert set(other.weights) != set(net.weights)
        for end in (0, 1):
            assert sorted(edge[end] for edge in other.weights) == sorted(edge[end] for edge in net.weights)
        assert [c[1:3] for c in other.graph.lowered.curves] == [c[1:3] for c in net.graph.lowered.curves]
        assert dict(other.parameters) == dict(net.parameters)


def test_a_spec_is_compared_with_its_baselines(net):
    result = netspec.compare(net, rows=ROWS, rewirings=1, folds=2, workers=1)
    means = {entry.kind: entry.record.mean("rmse") for entry in result.entries}
    assert not any(entry.record.failed for entry in result.entries)
    assert means["spec"] < means["linear"] < means["constant"]


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam", "batch": 20, "epochs": 2}])
def test_a_fold_is_fitted_as_its_training_rows_alone_would_be(net, settings):
    net = net.overlay({f"train.{key}": value for key, value in settings.items()})
    (trials,) = Folds(net, ROWS, 2).trials([net])
    for trial, outcome in zip(trials, run_trials(trials, workers=1).outcomes, strict=True):
        train, held = (
            {name: x[part.rows] for name, x in ROWS.items()}
            for part in (trial.splits.train, trial.splits.test)
        )
        alone = net.train(train).network.evaluate(held)
        assert outcome.scores["y"]["rmse"] == pytest.approx(next(iter(alone.values()))["y"]["rmse"], rel=0.02)


def test_folds_of_a_trained_spec_forget_what_it_learned(net, trained, tmp_path):
    trained.save(tmp_path / "trained.toml")
    fresh = from_hand_values(netspec.load(tmp_path / "trained.toml"), ROWS)
    assert netspec.diff(net, fresh).as_json() | {"unchanged": 0} == netspec.diff(net, net).as_json() | {
        "unchanged": 0
    }


def test_a_sweep_goes_over_a_parameter():
    document = {
        "inputs": ["dose"],
        "parameters": {"top": 1, "km": {"value": 1, "fixed": True}},
        "outputs": ["y"],
    }
    document |= {
        "nodes": {"y": {"formula": "top * dose / (km + dose)"}},
        "sweep": {"parameters.km": [0.1, 0.3, 1]},
    }
    rows = {"dose": ROWS["dose"], "y": 3 * ROWS["dose"] / (0.3 + ROWS["dose"])}
    result = netspec.sweep(netspec.from_dict(document), rows=rows, workers=1)
    assert dict(result.fit.network.parameters) == pytest.approx({"top": 3, "km": 0.3}, rel=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_any_cut_computes_what_zeros_would(seed):
    rng = np.random.default_rng(seed)
    document = random_spec(rng)
    curve = {"curve": [[-1, 0.5], [1, 2]]}
    document["nodes"]["pair"] = {
        "size": 2,
        "from": {"a": curve, "odd name": {"value": 1, "empty": 2}, "b": 1},
    }
    document["nodes"]["pair[1]"] = {"from": {"a": {"curve": [[0, 1], [2, -1]]}}}
    document["nodes"]["y"]["from"]["pair"] = 1
    net = netspec.from_dict(document)
    graph, edges = net.graph, net.graph.plan.edges
    weak = _may_go(graph) & written_edges(graph).any(rng.random(edges) < 0.25)
    nodes, kept, _ = _survivors(net, written_edges(net.graph).first, weak, rng.random(edges))
    values = net.values.copy()
    values[:edges][weak & ~kept] = 0
    zeroed, rows = net.revalued(values), random_rows(rng, 30)
    small = keeping(net, nodes, kept)
    assert len(written_edges(small.graph).edges) == kept[written_edges(graph).edges].sum()
    start = started_from(small, _absorbing(zeroed, ~kept, net.dataset(rows | {"y": [0] * 30})))
    assert start.predict(rows)["y"] == pytest.approx(zeroed.predict(rows)["y"])


def test_diff_reads_a_rule_that_was_made_soft_and_nets_out_what_was_added():
    rng = np.random.default_rng(0)
    rows = {"a": rng.normal(size=600), "year": rng.normal(2000, 1, 600)}
    rows["y"] = (rows["a"] - (rows["year"] - 2000) > 1) * 1
    exact = netspec.from_dict({"inputs": ["a", "year"], "nodes": {"y": {"rule": "a > 0"}}, "outputs": "y"})
    trained = exact.overlay({"nodes.y": {"soft": True, "from": ["year"]}}).train(rows).network
    (rule,) = netspec.diff(exact, trained, rows).rules
    statuses = {each.status for each in rule.revisions}
    assert statuses >= {"added", "harder"}
    assert "easier" not in statuses
