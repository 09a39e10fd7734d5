import looped
import numpy as np
import pytest

import netspec
from netspec.analysis.domain import Sample
from netspec.analysis.experiments.baselines import rewirings, wired
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.explaining.importance import importance
from netspec.model.spreads import deviations
from netspec.scaffold.examples import examples


def _linear(back):
    """a = u + back * b and b = a / 2, so all that reaches y passes through a, and back / 2 of it through b."""
    nodes = {"y": {"from": {"a": 3}}, "a": {"from": {"u": 1, "b": back}}, "b": {"from": {"a": 0.5}}}
    spec = {"inputs": ["u"], "nodes": nodes, "outputs": ["y"], "loops": {"tolerance": 1e-12}}
    return netspec.from_dict(spec | {"defaults": {"activation": "linear"}})


def _learner(**nodes):
    """A spec to train, and rows from a network that has an edge more, from y back to b."""
    table = {"a": {"from": {"u": 1, "b": -0.6}}, "b": {"from": {"v": 1, "y": 0.8}}, "y": {"from": {"a": 1}}}
    spec = {"inputs": ["u", "v", "noise"], "outputs": ["y"], "loops": {}, "defaults": {"activation": "tanh"}}
    rows = dict(zip(spec["inputs"], np.random.default_rng(0).normal(size=(3, 80)), strict=True))
    rows |= netspec.from_dict(spec | {"nodes": table}).predict(rows)
    table = {"a": {"from": ["u", "b"]}, "b": {"from": ["v", "y"]}, "y": {"from": ["a"]}} | nodes
    train = {"restarts": 1, "epochs": 40, "engine": "numpy", "decay": 1e-4}
    return netspec.from_dict(spec | {"nodes": table, "train": train}), rows


@pytest.mark.parametrize("loops", [None, {"tolerance": 0, "steps": 1}, {"tolerance": 0, "steps": 4}])
def test_parts_at_the_inputs_add_up_to_the_change(loops):
    spec, data = looped.random_spec(2, loops, rows=6)
    net = netspec.from_dict(spec)
    probe, raw, node = Probe(net), np.array([data["a"], data["b"]]), net.graph.index["end"]
    nodes, _ = probe.flows(probe.run(raw[:, :3]), probe.run(raw[:, 3:]), node)
    steps = loops["steps"] if loops else 200
    ends = np.array([looped.trajectory(spec, {"a": a, "b": b}, steps)[-1]["end"] for a, b in raw.T])
    np.testing.assert_allclose(nodes[:2].sum(axis=0), ends[3:] - ends[:3], atol=1e-9)


@pytest.mark.parametrize("back", [1.5, -1])
def test_an_explanation_counts_what_goes_round_a_loop_once(back):
    found, change = netspec.explain(_linear(back), {"u": 2}, baseline={"u": 1}), 3 / (1 - back / 2)
    assert found.inputs == pytest.approx({"u": change})
    assert found.nodes == pytest.approx({"a": change, "b": change * back / 2})


def test_flows_count_a_reinforcing_loop_once():
    net = _linear(1.5)
    probe, index = Probe(net), net.graph.index
    nodes, _ = probe.flows(probe.run(np.zeros((1, 1))), probe.run(np.ones((1, 1))), index["y"])
    assert nodes[[index[name] for name in "uaby"], 0] == pytest.approx([12, 12, 9, 12])


def test_each_output_counts_alike_in_importance():
    nodes = {"y": {"from": {"u": 1, "y": 0.5}}, "z": {"from": {"v": 9, "z": -0.5}}}
    spec = {"inputs": ["u", "v"], "nodes": nodes, "outputs": ["y", "z"], "loops": {}}
    found = importance(
        netspec.from_dict(spec), Sample.even(np.random.default_rng(0).random((2, 20))), effort=0.01
    )
    assert found.axes == pytest.approx([0.5, 0.5], abs=1e-5)


def test_training_that_meets_the_edge_of_stability_says_so():
    nodes = {
        "y": {"from": {"u": {"value": 1, "fixed": True}, "y": {}}, "bias": False, "activation": "linear"}
    }
    spec = {"inputs": {"u": {"scale": "none"}}, "nodes": nodes, "outputs": {"y": {"scale": "none"}}}
    net, u = netspec.from_dict(spec | {"loops": {"steps": 60}}), np.linspace(1, 2, 8)
    fit = net.train({"u": u, "y": 100 * u}, restarts=1, engine="numpy", epochs=30)
    assert "unstable" in [problem.kind for problem in fit.problems]
    assert np.isfinite(fit.network.predict({"u": u})["y"]).all()


def test_the_start_explains_the_state_of_a_switch():
    case = {"signal": 0, "a_start": 4}
    found = netspec.explain(netspec.load(examples()["switch"]), case, baseline={"a_start": 0})
    assert found.inputs == pytest.approx({"a_start": 2 * 3**0.5, "signal": 0})
    assert found.nodes == pytest.approx({"b": 2 * 3**0.5})


def test_an_edge_from_a_node_has_that_nodes_spread():
    net = _learner()[0]
    spreads, plan = deviations(net), net.graph.plan
    np.testing.assert_allclose(spreads[plan.states], 2 / 12**0.5)


def test_a_rewiring_keeps_the_loops_table_and_each_nodes_degree():
    net = _learner()[0]
    others = [wired(net, source) for source in rewirings(net.graph, 5, 0)]
    assert len(others) == 5
    for other in others:
        assert other.spec.loops == net.spec.loops
        assert set(other.weights) != set(net.weights)
        assert all(source != target for source, target in other.weights)
        assert sorted(source for source, _ in other.weights) == sorted(source for source, _ in net.weights)


def test_prune_keeps_the_edges_of_a_loop():
    net, rows = _learner(y={"from": ["a", "noise"]})
    rows["y"] = rows["y"] + np.random.default_rng(1).normal(0, 0.01, 80)
    pruned = netspec.prune(net, rows, samples=4, within=3, workers=1).spec
    assert set(net.weights) - set(pruned.weights) == {("noise", "y")}


def test_an_edge_that_closes_a_loop_is_suggested():
    net, rows = _learner(b={"from": ["v"]})
    found = netspec.suggest(net, rows, top=8, workers=1).edges
    assert ("y", "b") in [edge[:2] for edge in found]
    with pytest.raises(netspec.NetspecError, match="set number of steps"):
        netspec.suggest(net.overlay({"loops.tolerance": 0}), rows)


def test_an_average_of_starts_settles_to_their_mean():
    net, rows = _learner()
    mean = net.train(rows, restarts=2, keep=2, epochs=3).network
    values = mean.trace(rows)
    np.testing.assert_allclose(values["y"], (values["y@1"] + values["y@2"]) / 2, atol=1e-7)
    with pytest.raises(netspec.SpecError, match="keep cannot average"):
        net.overlay({"loops.tolerance": 0}).train(rows, restarts=2, keep=2)


def test_a_curve_from_a_node_on_a_loop_gets_knots_over_its_settled_values():
    net = _linear(1.5).overlay({"nodes.y.from.a": False, "nodes.y.from.b": {"curve": 2}})
    rows = {"u": np.linspace(10, 20, 30), "y": np.linspace(0, 1, 30)}
    (curve,) = net.train(rows, epochs=0, restarts=1, engine="numpy").network.graph.lowered.curves
    assert curve.knots == pytest.approx([20, 30, 40], abs=2)


def test_a_start_that_never_settles_is_diagnosed():
    nodes = {"w": {"formula": "1 - w"}, "y": {"from": ["u", "w"]}}
    net = netspec.from_dict({"inputs": ["u"], "nodes": nodes, "outputs": ["y"], "loops": {"steps": 40}})
    (problem,) = net.train({"u": [0, 1, 2], "y": [0, 1, 1]}, restarts=1, engine="numpy").problems
    assert "does not settle" in problem.message
    assert "oscillate" in problem.message


def test_diff_tells_of_starts_and_steps():
    net = _linear(1)
    found = netspec.diff(net, net.overlay({"nodes.a.start": "u", "loops.steps": 9}))
    assert 'starting at "u"' in found.nodes["a"]
    assert "steps = 9" in found.problems[0].message
