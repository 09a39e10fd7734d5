"""A proof must cover all that `predict` can be given."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

import netspec

WORDS = ["lo", "mid", "hi"]


def network(inputs, check, weights, **tables):
    nodes = {"y": {"from": weights, "activation": "linear", "bias": 0}}
    checks = [{"name": "c", **check}]
    return netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"], "checks": checks, **tables})


def verdict(*arguments, **tables):
    net = network(*arguments, **tables)
    (found,) = netspec.run_checks(net)
    for case, value in zip(found.cases, found.values, strict=True):
        assert net.answer(case).values["y"] == pytest.approx(value)
    return found


def shared(a, b):
    return {"a": {"column": "x", **a}, "b": {"column": "x", **b}}


def y_within(**span):
    return {"expect": {"y": span}}


def test_each_input_of_a_column_has_its_own_fill():
    inputs = shared({"range": [0, 1], "missing": 0}, {"range": [0, 1], "missing": -99})
    found = verdict(inputs, y_within(min=0), {"b": 1})
    assert (found.counterexample, found.values) == ({"a": ""}, [-99])
    assert verdict(inputs, {"when": {"a": 0}, **y_within(min=0)}, {"b": 1}).failed
    assert verdict(inputs, {"when": {"b": 0}, **y_within(min=0)}, {"b": 1}).status == "proved"
    assert verdict(inputs, y_within(min=-99.5, max=2.5), {"a": 1, "b": 1}).status == "proved"


def test_a_trend_follows_the_levels_of_the_input_that_it_names():
    inputs = shared({"levels": WORDS}, {"levels": WORDS[::-1]})
    assert verdict(inputs, {"decreasing": {"input": "b", "node": "y"}}, {"b": 1}).failed
    assert verdict(inputs, {"increasing": {"input": "b", "node": "y"}}, {"b": 1}).status == "proved"


def test_a_column_takes_the_ranges_of_all_its_inputs():
    assert verdict(shared({"range": [0, 1]}, {"range": [0, 100]}), y_within(max=1), {"b": 1}).failed


@pytest.mark.parametrize(
    ("when", "status"),
    [({"max": 5}, "failed"), ([-99, 1], "failed"), ({"min": 0, "max": 5}, "proved"), ({"min": 5}, "proved")],
)
def test_a_fill_is_a_case_if_it_meets_when(when, status):
    inputs = {"x": {"range": [0, 10], "missing": -99}}
    assert verdict(inputs, {"when": {"x": when}, **y_within(min=0)}, {"x": 1}).status == status


def test_a_mean_that_is_still_to_be_fitted_is_a_case():
    data = {"columns": ["x", "y"], "rows": [[40, 0], [60, 1]]}
    found = verdict({"x": {"range": [0, 1], "missing": "mean"}}, y_within(max=1), {"x": 1}, data=data)
    assert found.values == [50]


def test_a_code_for_empty_in_when_stands_for_the_fill():
    check = {"when": {"x": -200}, **y_within(max=0)}
    assert verdict({"x": {"missing": 3}}, check, {"x": 1}, data={"missing": ["-200"]}).values == [3]


def test_a_word_that_one_input_takes_for_empty_is_a_case():
    inputs = shared({"levels": ["lo", "hi"], "missing": "lo"}, {"categories": ["lo", "hi", "NA"]})
    assert verdict(inputs, y_within(max=0), {"b[NA]": 1}).counterexample == {"a": "NA"}


@pytest.mark.parametrize("hidden", ["h", "h[1]"])
def test_a_check_on_a_hidden_node_covers_every_copy(hidden):
    nodes = {"h": {"size": 2, "from": ["x"], "activation": "linear"}, "y": {"from": ["h"]}}
    net = netspec.from_dict({"inputs": {"x": {"range": [0, 1]}}, "nodes": nodes, "outputs": ["y"]})
    mean = net.train({"x": [0, 1], "y": [0, 1]}, restarts=2, keep=2, epochs=1).network
    mean = mean.overlay({"checks": [{"name": "c", "increasing": {"input": "x", "node": hidden}}]})
    rising = {("x", f"{copy}[{member}]"): 1 for copy in ("h", "h@2") for member in (0, 1)}
    assert netspec.run_checks(mean.with_values(rising))[0].status == "proved"
    (found,) = netspec.run_checks(mean.with_values(rising | {("x", "h@2[1]"): -1}))
    assert (found.status, found.node) == ("failed", "h@2[1]")


def random_column(rng, column):
    """One or two inputs that read it, and the cells to try."""
    readers = range(rng.integers(1, 3))
    if rng.random() < 0.5:
        entries = [
            {"levels": rng.permutation(WORDS).tolist(), "missing": str(rng.choice(WORDS))} for _ in readers
        ]
        cells = WORDS
    else:
        ranges = [sorted(rng.choice(7, 2, replace=False).tolist()) for _ in readers]
        entries = [{"range": ends, "missing": int(rng.integers(-4, 11))} for ends in ranges]
        cells = [str(x) for x in range(np.min(ranges), np.max(ranges) + 1)]
    return {f"{column}{at}": {"column": column, **entry} for at, entry in enumerate(entries)}, [*cells, ""]


def test_verdicts_agree_with_predict_on_every_case():
    """The networks are linear and the limits whole, so the whole numbers hold every extreme."""
    tally = Counter()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        (first, u), (second, v) = random_column(rng, "u"), random_column(rng, "v")
        inputs, rows = first | second, list(product(u, v))
        weights = {name: int(rng.integers(-3, 4)) for name in inputs}
        table, name = dict(zip("uv", zip(*rows, strict=True), strict=True)), str(rng.choice(list(first)))
        y = network(inputs, y_within(min=0), weights).predict(table)["y"]
        x = network(inputs, y_within(min=0), {name: 1}).predict(table)["y"]
        is_empty = np.array([row[0] == "" for row in rows])
        end, side = int(rng.choice(x[~is_empty])), str(rng.choice(["min", "max"]))
        allowed = x >= end if side == "min" else x <= end
        when = {name: {side: inputs[name]["levels"][end] if "levels" in inputs[name] else end}}
        for side, extreme, inward in (("min", y[allowed].min(), 0.5), ("max", y[allowed].max(), -0.5)):
            tight, loose = (
                {"when": when, **y_within(**{side: float(extreme + by)})} for by in (inward, -inward)
            )
            assert verdict(inputs, tight, weights).failed, seed
            tally[verdict(inputs, loose, weights).status] += 1
        steps = y[~is_empty].reshape(-1, len(v))[np.argsort(x[~is_empty][:: len(v)])]
        found = verdict(inputs, {"increasing": {"input": name, "node": "y"}}, weights)
        assert found.failed == (np.diff(steps, axis=0) < 0).any(), seed
    assert tally == {"proved": 300}
