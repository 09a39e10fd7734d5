import json

import numpy as np
import pytest
from scipy import stats

import netspec
from netspec.analysis.domain import Sample
from netspec.analysis.explaining.overview import overview
from netspec.analysis.explaining.stability import stabilities

RNG = np.random.default_rng(0)
A, B, C, NOISE = RNG.normal(size=(4, 400))


def linear(nodes, inputs=("a", "b", "c"), **tables):
    document = {"defaults": {"activation": "linear"}, "inputs": inputs, "nodes": nodes, "outputs": ["y"]}
    return netspec.from_dict(document | tables)


def test_an_input_on_a_skip_edge_ranks_first_and_an_unused_one_last():
    net = linear({"h": {"from": ["c"], "activation": "tanh"}, "y": {"from": ["a", "h"]}})
    rows = {"a": A, "b": B, "c": C, "y": 2 * A + 0.1 * NOISE}
    found = overview(net.train(rows, restarts=1).network, rows, restarts=0)
    assert list(found.inputs) == ["a", "c", "b"]
    assert found.inputs["a"] == pytest.approx(1, abs=0.02) and found.inputs["b"] == 0


def test_importance_and_knock_outs_match_closed_forms():
    net = linear({"h": {"from": {"a": 1.5}, "bias": 9}, "y": {"from": {"h": 2, "b": -4}}})
    found = overview(net, {"a": A, "b": B, "c": C, "y": 3 * A - 4 * B + 18})
    by_a, by_b = 3 * (A - A[:, None]), -4 * (B - B[:, None])
    swing = abs(by_a + by_b).mean()
    wanted = {"a": abs(by_a).mean() / swing, "b": abs(by_b).mean() / swing, "c": 0}
    assert found.inputs == pytest.approx(wanted, abs=0.03)
    assert found.nodes["h"] == pytest.approx(found.inputs["a"])
    (knocked,) = found.knock_outs
    assert (knocked.shift, knocked.before, knocked.after) == pytest.approx(
        (3 * A.std(), 0, 3 * A.std()), abs=1e-9
    )


def test_residuals_point_at_the_input_that_the_network_misses():
    kind = np.where(C > 0, "p", "q")
    inputs = {"a": {}, "b": {}, "kind": {"categories": ["p", "q"]}}
    y = A + B**2 + 0.3 * (kind == "p") + 0.1 * NOISE
    found = overview(linear({"y": {"from": {"a": 1}}}, inputs), {"a": A, "b": B, "kind": kind, "y": y})
    errors, patterns = y - A, {p.input: p for p in found.residuals["y"].patterns}
    assert found.residuals["y"].flagged[0].input == "b" and patterns["b"].p == 1 / 101
    assert patterns["kind"].p == pytest.approx(
        stats.ttest_ind(errors[C > 0], errors[C <= 0], equal_var=False).pvalue
    )
    left = np.linalg.lstsq(np.c_[A, B, C > 0, np.ones(400)], y)[1][0]
    assert found.residuals["y"].linear_rmse["all"] == pytest.approx(np.sqrt(left / 400))


def test_pure_noise_flags_about_one_input_in_twenty():
    rows = {f"x{at}": x for at, x in enumerate(np.random.default_rng(1).normal(size=(300, 400)))}
    net = linear({"y": {"from": {"x0": 1}}}, list(rows))
    assert 5 <= len(overview(net, {**rows, "y": rows["x0"] + NOISE}).residuals["y"].flagged) <= 30


def test_a_category_of_rare_words_is_flagged_only_if_it_matters():
    rng, words = np.random.default_rng(2), [f"w{at}" for at in range(150)]
    net = linear({"y": {"from": {"a": 1}}}, {"a": {}, "word": {"categories": words}})

    def is_flagged(effect):
        codes = rng.integers(150, size=400)
        y = A + effect * rng.normal(size=150)[codes] + rng.normal(size=400)
        found = overview(net, {"a": A, "word": np.take(words, codes), "y": y}).residuals["y"]
        return "word" in [pattern.input for pattern in found.flagged]

    assert sum(is_flagged(0) for _ in range(20)) <= 4
    assert is_flagged(1)


def test_a_node_that_flips_swaps_dies_or_changes_is_told_apart():
    def net(p, q, out=1):
        return linear({"p": {"from": p}, "q": {"from": q}, "y": {"from": {"p": out, "q": 1}}})

    first = net({"a": 1}, {"b": 1})
    starts = [net({"a": 3}, {"b": 1}), net({"a": -1}, {"b": 1}), net({"b": 1}, {"a": -1})]
    starts += [net({"a": 1}, {"b": 1}, out=0), net({"c": 1}, {"b": 1})]
    found = stabilities(first, starts, Sample.even(np.array([A, B, C])))
    assert found["p"].fates == ["kept", "flipped", "swapped with q", "died", "changed"]
    assert str(found["q"]) == "kept in 4, swapped with p in 1"


def test_starts_come_from_the_fit_or_from_training_again(car):
    fit = car.train(restarts=3, epochs=30)
    assert [len(meaning.fates) for meaning in overview(fit).meanings.values()] == [3, 3, 3]
    merged = overview(
        car.train(restarts=2, keep=2, epochs=30), hand=car.overlay({"train.epochs": 30}), restarts=2
    )
    assert set(merged.meanings) == {"costly", "cramped", "unsafe"}
    assert json.loads(json.dumps(overview(car, restarts=0).as_json()))["meanings"] == {}


def test_a_network_without_data_is_judged_on_its_inputs_values():
    found = overview(linear({"y": {"from": {"a": 1, "b": 3}}}))
    assert list(found.inputs) == ["b", "a", "c"] and not found.residuals


def test_without_rows_a_scale_says_how_far_an_input_moves():
    inputs = {"a": {"scale": {"center": 400, "spread": 100}}, "b": {"scale": {"center": 0.5, "spread": 0.1}}}
    found = overview(linear({"y": {"from": {"a": 2, "b": 1}}}, inputs))
    assert found.inputs["a"] / found.inputs["b"] == pytest.approx(2, rel=0.1)
