import numpy as np
import pytest

import netspec

ROWS = {"a": [1, -1, 0, 0], "b": [0, 0, 1, -1], "y": [5, 1, 4, 2]}  # y = 2a + b + 3


def line(sources, **node):
    nodes = {"y": {"from": sources, "activation": "linear", **node}}
    return netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["y"], "train": {"decay": 0}})


def test_numbers_are_matched_by_name_and_shown_as_they_were_written():
    result = netspec.diff(line({"a": 1, "b": 2}, threshold=4), line({"b": -2}, bias=-5, activation="tanh"))
    assert [(c.kind, c.source, c.a, c.status) for c in result.changes] == [
        ("weight", "a", 1, "removed"),
        ("weight", "b", 2, "flipped"),
        ("threshold", None, 4, "changed"),
    ]
    assert result.changes[2].b == 5
    assert result.nodes == {"y": "linear of sum -> tanh of sum"}
    assert result.pushes is None


def test_a_spec_does_not_differ_from_itself(car):
    result = netspec.diff(car, car)
    assert (result.changes, result.unchanged, result.nodes, result.pushes) == ([], 12, {}, [])


def test_bounds_that_the_data_pushes_against_are_named_with_their_derivatives():
    net = line({"a": {"sign": "-"}, "b": {"max": 0.25}}, threshold={"min": -1})
    pushes = netspec.diff(net, net.train(ROWS).network, ROWS).pushes
    assert [(push.source, push.bound) for push in pushes] == [
        (None, "min = -1"),
        ("a", 'sign = "-"'),
        ("b", "max = 0.25"),
    ]
    assert [push.slope for push in pushes] == pytest.approx([4 * 2, 2 * 2, 2 * 0.75])


def test_a_bound_that_the_data_pulls_away_from_is_no_push():
    net = line({"a": {"value": 0, "sign": "+"}, "b": 1}, bias=3)
    assert netspec.diff(net, net, ROWS).pushes == []


def test_weights_under_other_scales_come_with_a_warning():
    result = netspec.diff(
        line({"a": 1, "b": 1}), line(["a", "b"]).overlay({"defaults.scale": "standard"}).train(ROWS).network
    )
    assert [problem.kind for problem in result.problems] == ["other scale"]
    assert np.isnan(result.changes[-1].a)


def test_an_average_of_starts_is_matched_by_its_best_start(car):
    fit = car.train(restarts=2, keep=2, epochs=5)
    result = netspec.diff(car, fit.network)
    single = netspec.diff(car, car.revalued(fit.starts[0].values))
    assert (result.changes, result.nodes) == (single.changes, {})
    assert [problem.kind for problem in result.problems] == ["average"]
    assert list(netspec.overview(fit.network, restarts=2).meanings) == ["costly", "cramped", "unsafe"]


def test_a_spec_that_was_moved_from_its_data_is_compared_without_pushes(car_path):
    net = netspec.load(car_path, set={"nodes.reject.from.buying": {"value": 0, "sign": "-"}})
    car_path.with_suffix(".csv").unlink()
    assert netspec.diff(net, net).pushes is None


def test_changes_are_sorted_by_effect_so_units_do_not_decide():
    net = line({"a": 0.001, "b": 1}).overlay({"inputs.a.range": [0, 100_000], "inputs.b.range": [0, 1]})
    changed = net.with_values({("a", "y"): 0.002, ("b", "y"): 3})
    assert [change.source for change in netspec.diff(net, changed).changes] == ["a", "b"]


def soft_rules(**conditions):
    nodes = {
        "y": {"rule": "age >= 50 and a and b", "soft": True, "from": ["c"], "conditions": conditions},
        "other": {"rule": "a or c", "soft": True},
    }
    inputs = ["age", "a", "b", "c"]
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y", "other"]})


def test_it_says_what_the_data_changed_in_a_soft_rule():
    rng = np.random.default_rng(0)
    rows = {"age": rng.uniform(20, 90, 600)} | {name: rng.integers(2, size=600) for name in "abc"}
    rows["y"] = 1 * ((rows["age"] >= 62) & (rows["a"] == 1) & (rows["c"] == 0))
    rows["other"] = rows["a"] | rows["c"]
    net = soft_rules()
    trained = net.train(rows).network
    result = netspec.diff(net, trained, rows)
    rule, other = result.rules
    said = {(each.condition, each.status): each for each in rule.revisions}
    assert said["age >= 50", "moved"].b == pytest.approx(62, abs=3)
    assert ("b", "dropped") in said
    assert "counts against the rule" in said["c", "added"].words
    before, after = (np.asarray(each.predict(rows)["y"]) > 0.5 for each in (net, trained))
    assert (rule.rule, rule.flipped, other.flipped) == ("y", pytest.approx(np.mean(before != after)), 0)
    assert (result.changes, result.nodes) == ([], {})


def test_rules_are_compared_without_rows():
    (rule,) = netspec.diff(soft_rules(), soft_rules(a={"weight": 3}, b={"weight": -4})).rules
    assert [(each.condition, each.status) for each in rule.revisions] == [
        ("b", "reversed"),
        ("a", "weakened"),
    ]


def test_parameters_curves_and_texts_are_compared():
    def spec(k, text, height):
        curve = {"curve": [[0, 0], [1, height], [2, 1]], "empty": k}
        nodes = {"f": {"formula": text}, "y": {"from": {"x": curve, "f": 1}}}
        inputs = {"x": {"missing": "own"}, "w": {}}
        return netspec.from_dict({"inputs": inputs, "parameters": {"k": k}, "nodes": nodes, "outputs": ["y"]})

    result = netspec.diff(spec(2, "k * w", 0.5), spec(3, "k * exp(w)", 2))
    assert {change[:5] for change in result.changes} == {
        ("parameter", None, "k", 2, 3),
        ("empty", "x", "y", 2, 3),
    }
    assert [curve[1:7] for curve in result.curves] == [("x", "y", "changed", 1, 0.5, 2)]
    assert result.nodes == {"f": 'formula "k * w" -> formula "k * exp(w)"'}
