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
