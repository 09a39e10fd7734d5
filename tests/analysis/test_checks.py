import json
from collections import Counter

import numpy as np
import pytest
from random_nets import ACTIVATIONS, PARTIAL, every_case, random_net

import netspec
from netspec.analysis.checking.bounds import Bounds
from netspec.analysis.checking.checks import run_checks
from netspec.analysis.checking.intervals import Interval
from netspec.ops.activations import ACTIVATIONS as REGISTRY

GRID, SHAPE = every_case(9)
UP = {"increasing": {"input": "x", "node": "y"}}


def verdict(nodes, check, inputs=None, **tables):
    inputs = inputs or {"x": {"range": [0, 1]}}
    document = {"inputs": inputs, "nodes": nodes, "outputs": ["y"], "checks": [{"name": "c", **check}]}
    return run_checks(netspec.from_dict(document | tables))[0]


def node(activation="linear", bias=0, **sources):
    return {"from": sources, "bias": bias, "activation": activation}


def y_within(**span):
    return {"expect": {"y": span}}


def test_the_car_check_is_proved_and_a_weaker_weight_breaks_it(car):
    (proved,) = run_checks(car)
    assert (proved.status, proved.method) == ("proved", "enumeration")
    weak = car.overlay({"nodes.reject.from.unsafe": 2.5})
    (failed,) = run_checks(weak)
    assert failed.counterexample["safety"] == "low"
    assert weak.answer(failed.counterexample).values["reject"] == failed.values[0] < 0.5
    assert json.loads(json.dumps(failed.as_json()))["status"] == "failed"


def test_brute_force_never_contradicts_a_verdict():
    seen = Counter()
    for seed in range(30):
        ops = ACTIVATIONS + PARTIAL * (seed % 3 == 0)
        y = random_net(seed, ops).trace(GRID)["y"].reshape(SHAPE)
        finite = np.r_[y[np.isfinite(y)], 0 if not np.isfinite(y).any() else []]
        low, high, claims = finite.min(), finite.max(), []
        with np.errstate(invalid="ignore"):
            for margin in (-0.01, 0.05):
                room = margin * (high - low + 0.01)
                claims += [
                    (y_within(min=low - room), y >= low - room),
                    (y_within(max=high + room), y <= high + room),
                ]
            for at, name in enumerate(["a", "b", "size"]):
                for key, sign in (("increasing", 1), ("decreasing", -1)):
                    claims.append(({key: {"input": name, "node": "y"}}, sign * np.diff(y, axis=at) >= -1e-9))
        net = random_net(seed, ops, checks=[{"name": "c", **check} for check, _ in claims])
        for found, (check, truth) in zip(run_checks(net, effort=0.2), claims, strict=True):
            seen[found.method or found.status] += 1
            assert found.status != "proved" or truth.all(), (seed, check)
            if found.failed:
                values = [net.run(net.case(case)[:, None])[net.graph.index["y"], 0] for case in found.cases]
                np.testing.assert_array_equal(values, found.values)
                span, sign = check.get("expect", {}).get("y"), 1 if "increasing" in check else -1
                if np.isfinite(values).all() and span:
                    assert not span.get("min", -np.inf) <= values[0] <= span.get("max", np.inf)
                elif np.isfinite(values).all():
                    assert sign * (values[1] - values[0]) < 0
    assert min(seen["intervals"], seen["path signs"], seen["failed"]) >= 15, seen


@pytest.mark.parametrize("seed", range(40))
def test_bounds_hold_every_value_and_derivative_in_a_box(seed):
    net, rng = random_net(seed, ACTIVATIONS + PARTIAL), np.random.default_rng(seed)
    inputs, a = net.graph.plan.inputs, net.graph.index["a"]
    low = rng.normal(size=(inputs, 300))
    width = 10.0 ** rng.integers(-3, 1, 300) * rng.random(low.shape)
    bounds = Bounds(net, Interval(low, low + width), [a])
    for share in (0, 1, rng.random(low.shape)):
        before = low + share * width
        before[a], after = low[a], before.copy()
        after[a] = low[a] + width[a]
        y0, y1 = net.run(before), net.run(after)
        known = bounds.ranges.is_finite
        for y in (y0, y1):
            assert ((bounds.ranges.low <= y) & (y <= bounds.ranges.high))[known].all()
        with np.errstate(all="ignore"):
            rise, slack = y1 - y0, 1e-9 * (1 + abs(y0))
            least, most = (end * width[a] for end in bounds.derivatives)
            assert ((least - slack <= rise) & (rise <= most + slack))[known].all()


def test_a_spike_too_narrow_for_samples_is_found_by_halving():
    spike = {"y": node("gaussian", bias=-371_234.5, x=1e6)}
    found = verdict(spike, y_within(max=0.5))
    assert found.counterexample["x"] == pytest.approx(0.3712345, abs=2e-6)


def test_paths_of_both_signs_need_intervals():
    nodes = {"h": node("sigmoid", x=4), "y": node(x=1.2, h=-1)}
    assert verdict(nodes, UP, {"x": {"range": [-3, 3]}}).method == "intervals"
    nodes["y"] = node(x=0.9, h=-1)
    found = verdict(nodes, UP, {"x": {"range": [-3, 3]}})
    assert found.compared_with["x"] < found.counterexample["x"]
    assert found.values[0] > found.values[1]
    assert verdict({"h": node("step", x=-4), "y": node(x=1, h=-1)}, UP, ["x"]).method == "path signs"


def test_a_limit_that_is_just_reached_is_proved():
    assert verdict({"y": node(x=0.1 * 3)}, y_within(min=0, max=0.3)).status == "proved"
    check = {"when": {"x": {"min": 3}}, **y_within(min=1)}
    assert verdict({"y": node("step", bias=-3, x=1)}, check, ["x"]).status == "proved"
    assert verdict({"y": node("step", bias=-3 - 1e-15, x=1)}, check, ["x"]).counterexample == {"x": 3}


def test_an_input_without_a_range_is_unlimited_unless_there_are_rows():
    nodes, data = {"y": node(x=2)}, {"columns": ["x", "y"], "rows": [[1, 0], [4, 0]]}
    assert verdict(nodes, y_within(max=10), ["x"]).counterexample["x"] > 5
    assert verdict(nodes, y_within(max=1e12), ["x"]).failed
    found = verdict(nodes, y_within(max=10), ["x"], data=data)
    assert (found.status, found.within_rows) == ("proved", ["x"])
    assert "training rows' range" in str(found)
    assert verdict(nodes, {"when": {"x": {"min": 9}}, **y_within(max=99)}, ["x"], data=data).failed


def test_a_fill_outside_the_range_is_a_case():
    found = verdict({"y": node(x=1)}, y_within(min=0), {"x": {"range": [0, 1], "missing": -1}})
    assert found.counterexample == {"x": -1}


def test_a_case_without_an_answer_fails():
    found = verdict({"y": node("log", bias=-0.5, x=1)}, y_within(max=5))
    assert "no finite value" in found.message


def test_inputs_that_share_a_column_move_together():
    inputs = {"x": {"range": [0, 1]}, "again": {"column": "x"}}
    assert verdict({"y": node(x=1, again=-2)}, UP, inputs).failed
    inputs = {"x": {"levels": ["1", "2"]}, "kind": {"column": "x", "categories": ["2", "1"]}}
    assert verdict({"y": node(x=1, **{"kind[1]": 1})}, y_within(min=1, max=1), inputs).status == "proved"


def test_what_a_user_says_of_an_op_is_not_taken_as_proof(monkeypatch):
    monkeypatch.setattr(REGISTRY, "ops", list(REGISTRY.ops))
    monkeypatch.setattr(REGISTRY, "codes", dict(REGISTRY.codes))
    lies = {"slope": lambda z, y: 1.0, "low": 0, "increasing": True}
    netspec.register_activation("dip", lambda z: (z - 0.5) ** 2 - 0.01, **lies)
    netspec.register_activation("opaque", lambda z: np.interp(z, [0, 1], [0, 1]), **lies)
    assert verdict({"y": node("dip", x=1)}, UP).failed
    assert verdict({"y": node("dip", x=1)}, y_within(min=0)).failed
    assert verdict({"y": node("dip", x=1)}, y_within(max=0.25)).method == "intervals"
    held = verdict({"y": node("opaque", x=1)}, y_within(min=0))
    assert held.status == "held" and held.samples >= 2000


def test_unset_weights_wait_for_training():
    assert verdict({"y": {"from": ["x"]}}, y_within(min=2)).status == "waiting"


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"when": {"size": "smal"}}, 'did you mean "small"'),
        ({"when": {"size": 0}}, "not a word"),
        ({"when": {"size": {"min": "large", "max": "small"}}}, "no value"),
        ({"when": {"a": "big"}}, "holds numbers"),
        ({"when": {"h1": 1}}, "not an input"),
        ({"when": {"colour": {"min": "red"}}}, "no order"),
        ({"increasing": {"input": "colour", "node": "y"}}, "no order"),
        ({"when": {"a": 1}, "increasing": {"input": "a", "node": "y"}}, "cannot rise"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(check, said):
    check = check if "increasing" in check else {**check, **y_within(min=0)}
    with pytest.raises(netspec.SpecError, match=said):
        run_checks(random_net(0, checks=[{"name": "c", **check}]))


def test_when_takes_lists_spans_of_levels_and_members():
    inputs = {"x": {"levels": {"hi": 5, "lo": 1, "mid": 2}}, "c": {"categories": ["p", "q", "r"]}}
    nodes = {"y": node(x=1, c=[0, 10, 20])}
    for when, least, most in [({"x": {"min": "mid"}, "c": ["p", "q"]}, 2, 15), ({"c[p]": 0}, 11, 25)]:
        assert not verdict(nodes, {"when": when, **y_within(min=least, max=most)}, inputs).failed
        assert verdict(nodes, {"when": when, **y_within(min=least + 0.5)}, inputs).values == [least]
        assert verdict(nodes, {"when": when, **y_within(max=most - 0.5)}, inputs).values == [most]


def test_a_group_of_one_column_is_named_as_run_takes_it():
    assert verdict(
        {"y": node(g=1)}, y_within(max=0), {"g": {"columns": ["a"], "range": [1, 1]}}
    ).counterexample == {"g": 1}
