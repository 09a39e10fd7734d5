"""Curves, bands, rules and empty cells in training."""

import numpy as np
import pytest

import netspec


def network(sources, inputs=("x",), **tables):
    nodes = {"y": {"from": sources, "activation": "linear"}} | tables.pop("nodes", {})
    inputs = inputs if isinstance(inputs, dict) else list(inputs)
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"], **tables})


def run(net, *columns):
    return net.run_outputs(np.array(columns, float))[0]


def reloaded(net, tmp_path):
    net.save(tmp_path / "saved.toml")
    return netspec.load(tmp_path / "saved.toml")


@pytest.mark.parametrize("heights", [[3, 1, 0, 2], [3.3, 1.1, 0, 0.7]])
def test_bands_are_exact_at_every_cut_also_in_training(heights, engine):
    cuts = [-np.inf, 35.1, 36.1, 39.1]
    net = network({"x": {"bands": [list(pair) for pair in zip(cuts, heights, strict=True)], "fixed": True}})
    x = [*cuts[1:], *np.nextafter(cuts[1:], 0)]
    wanted = heights[1:] + heights[:-1]
    assert run(net, x).tolist() == wanted
    assert net.gradient({"x": x, "y": wanted}, engine=engine)[0] == pytest.approx(0, abs=1e-25)


def test_a_rule_sees_its_cut_exactly_in_training():
    x = np.arange(0.1, 30, 0.1).round(1)
    nodes = {"twice": {"from": {"x": {"value": 2, "fixed": True}}, "bias": False, "activation": "linear"}}
    nodes["r"] = {"rule": "twice >= 12.6 and x < 20.1"}
    fit = network({"r": 1, "x": 0}, nodes=nodes).train(
        {"x": x, "y": 7.0 * ((x >= 6.3) & (x < 20.1))}, decay=0
    )
    assert fit.network.weights["r", "y"] == pytest.approx(7, abs=1e-3)


def test_a_signed_curve_is_monotone_and_has_its_knots_at_quantiles(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.exponential(1000, 1001)
    trained = network({"x": {"curve": 4, "sign": "+"}}).train({"x": x, "y": np.sin(x / 500)}).network
    points = np.array(reloaded(trained, tmp_path).spec.nodes["y"].sources["x"].curve)
    assert points[:, 0].tolist() == np.quantile(x, [0, 0.25, 0.5, 0.75, 1]).tolist()
    assert (np.diff(points[:, 1]) >= 0).all()
    assert np.ptp(points[:, 1]) > 0.2


def test_knots_come_from_the_training_rows_only():
    rows = [[x, x, "train" if x <= 20 else "test"] for x in range(40)]
    net = network({"x": {"curve": True}}, data={"columns": ["x", "y", "part"], "rows": rows, "split": "part"})
    assert net.train().network.graph.lowered.curves[0].knots.tolist() == list(range(0, 21, 2))


@pytest.mark.parametrize("x", [[0, 1, 5] * 20, [0] * 57 + [1, 2, 3], [4] * 60])
def test_a_column_of_few_values_has_a_knot_at_each(x):
    trained = network({"x": {"curve": True}}).train({"x": x, "y": np.square(x)}).network
    assert set(x) <= set(trained.graph.lowered.curves[0].knots)


def test_the_default_curve_goes_only_to_number_inputs_that_say_nothing(tmp_path):
    inputs = {"x": {}, "w": {}, "job": {"categories": ["a", "b"]}, "g": {"columns": ["g1", "g2"]}}
    net = network("inputs", inputs, defaults={"curve": 3}).overlay({"nodes.y.from.w": 2})
    rng = np.random.default_rng(0)
    rows = {name: rng.normal(size=50) for name in ("x", "w", "g1", "g2", "y")} | {"job": ["a", "b"] * 25}
    for spec in (net, network("inputs", inputs, defaults={"curve": 3})):
        trained = spec.train(rows).network
        loaded = reloaded(trained, tmp_path)
        wanted = {"x", "g[g1]", "g[g2]"} | (set() if spec is net else {"w"})
        assert {curve.source for curve in loaded.graph.lowered.curves} == wanted
        assert loaded.values.tolist() == trained.values.tolist()


def test_tied_curves_share_their_heights():
    rng = np.random.default_rng(0)
    x, w = rng.uniform(0, 2, (2, 200))
    curve = {"curve": [[0, 0], [1, 0], [2, 0]], "tie": "shape"}
    trained = network({"x": curve, "w": curve}, ["x", "w"]).train({"x": x, "w": w, "y": abs(x - 1)}).network
    assert run(trained, [0, 1], [1, 0])[0] == pytest.approx(run(trained, [0, 1], [1, 0])[1])
    assert run(trained, [0], [0]) > run(trained, [1], [1]) + 0.5


def test_a_curve_from_a_hidden_node_spans_its_range_and_may_enter_a_product():
    nodes = {
        "h": {"from": {"x": 1}, "activation": "tanh"},
        "m": {"from": {"h": {"curve": 2}, "x": {}}, "combine": "product", "activation": "linear"},
    }
    x = np.linspace(-3, 3, 100)
    fit = network({"m": 1}, nodes=nodes).train({"x": x, "y": x * abs(np.tanh(x))}, decay=0)
    assert fit.network.graph.lowered.curves[0].knots.tolist() == [-1, 0, 1]
    assert fit.metrics["train"]["y"]["rmse"] < 0.01


def test_a_weight_and_a_curve_take_each_others_place_in_an_overlay():
    net = network({"x": 2}).overlay({"nodes.y.from.x.curve": [[0, 0], [1, 5]]})
    assert run(net, [3]) == 5
    assert run(net.overlay({"nodes.y.from.x": 4}), [3]) == 12


@pytest.mark.parametrize("offset", [0, 2000])
def test_an_empty_number_has_an_effect_of_its_own_in_any_units(offset):
    x = np.random.default_rng(0).normal(size=400)
    rows = {
        "x": np.where(np.arange(400) < 100, np.nan, x + offset),
        "y": np.where(np.arange(400) < 100, 9, 2 * x),
    }
    trained = network(["x"], {"x": {"missing": "own"}}).train(rows).network
    assert run(trained, [np.nan, offset + 1]) == pytest.approx([9, 2], abs=0.1)


def test_a_fixed_edge_keeps_the_empty_that_it_states():
    net = network({"x": {"bands": [[0, 2]], "fixed": True, "empty": 1}}, {"x": {"missing": "own"}})
    trained = net.train({"x": [np.nan, 1] * 5, "y": [9, 2] * 5}).network
    assert np.diff(run(trained, [np.nan, 1])) == pytest.approx([1])


def test_a_change_to_a_trained_group_reaches_its_members(tmp_path):
    x = np.linspace(0, 1, 60)
    rows = {"x": x, "w": np.sin(40 * x), "y": np.square(x)}
    nodes = {
        "h": {"size": 2, "from": "inputs", "activation": "linear"},
        "r": {"size": 2, "rule": "w > 0", "soft": True},
    }
    net = network(["h", "r"], ["x", "w"], nodes=nodes, defaults={"curve": 3}).overlay({"nodes.h.from.w": 0.1})
    trained = reloaded(net.train(rows, restarts=1).network, tmp_path)
    assert np.ptp(run(trained, [0, 0], [0, 1])) > 0.5
    for change in (False, 0):
        assert np.ptp(run(trained.overlay({"nodes.h.from.x": change}), [0, 0], [0, 1])) == 0
    assert {
        len(c.numbers.params) for c in trained.overlay({"nodes.h.from.x.curve": 6}).graph.lowered.curves
    } == {7}
    assert trained.overlay({"nodes.r.rule": "w > 0.5"}).graph.lowered.conditions[0].text == "w > 0.5"


def test_a_trained_curve_can_become_a_weight():
    x = np.linspace(0, 1, 20)
    trained = network({"x": {"curve": [[0, 0], [0.5, 1], [1, 1]]}}).train({"x": x, "y": x}).network
    assert np.isnan(trained.overlay({"nodes.y.from.x.curve": False}).weights["x", "y"])


@pytest.mark.parametrize("missing", ["error", "own"])
def test_a_soft_rule_moves_its_cut_to_where_the_data_has_it(missing, tmp_path):
    rng = np.random.default_rng(0)
    rows = {"age": rng.uniform(20, 90, 1000), "smoker": rng.integers(2, size=1000)}
    rows["y"] = (rows["age"] >= 55) * rows["smoker"]
    nodes = {"y": {"rule": "age >= 65 and smoker", "soft": True}}
    if missing == "own":
        rows["age"][:100], rows["y"][:100] = np.nan, 0
    fit = netspec.from_dict(
        {"inputs": {"age": {"missing": missing}, "smoker": {}}, "nodes": nodes, "outputs": ["y"]}
    ).train(rows)
    assert fit.metrics["train"]["y"]["accuracy"] > 0.98
    loaded = reloaded(fit.network, tmp_path)
    assert loaded.spec.nodes["y"].conditions["age >= 65"].cut == pytest.approx(55, abs=3)
    assert not loaded.overlay({"nodes.y.rule": "age >= 60"}).spec.nodes["y"].conditions


@pytest.mark.parametrize("rule", ["n > 0", "n >= 1", "not n <= 0", "0 < n"])
def test_a_soft_cut_starts_between_whole_numbers(rule):
    rows = {"n": [0, 1] * 10, "y": [0, 1] * 10}
    net = netspec.from_dict({"inputs": ["n"], "nodes": {"y": {"rule": rule, "soft": True}}, "outputs": ["y"]})
    start = net.train(rows, epochs=0, restarts=1).network
    assert run(start, [0, 1]) == pytest.approx([0.12, 0.88], abs=0.02)


@pytest.mark.parametrize(
    ("edge", "cause"),
    [
        ({"curve": [[1, 0], [0, 1]]}, "from left to right"),
        ({"curve": [[0, 0], [1, -1]], "sign": "+"}, "falls, but has sign"),
        ({"curve": True, "value": 2}, "exclude each other"),
        ({"curve": 10**6}, "from 1 to 1,000"),
        ({"curve": True, "fixed": True}, 'curve from "x" to "y" is fixed, but has no value'),
        ({"bands": [[0, 1], [np.inf, 2]]}, "finite"),
        ({"curve": True, "tie": "k"}, "which is one number"),
        ({"bands": [[0, 3], [41, 1]], "sign": "-"}, "start that at -inf"),
        ({"empty": 1}, 'missing = "own"'),
    ],
)
def test_a_wrong_curve_is_refused(edge, cause):
    with pytest.raises(netspec.SpecError, match=cause):
        network({"x": edge}, parameters={"k": 1})
