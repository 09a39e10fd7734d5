"""Checks and lints on formulas, rules, curves and empty cells."""

from itertools import product
from math import inf

import numpy as np
import pytest
from lowering.random_specs import random_rows, random_spec

import netspec
from netspec.analysis.checking import proofs
from netspec.analysis.checking.bounds import Bounds
from netspec.analysis.checking.checks import validate_checks
from netspec.analysis.checking.intervals import Interval
from netspec.analysis.checking.lints import lint
from netspec.analysis.checking.summary import summarise
from netspec.spec.columns import EMPTY_NUMBER

BANDS = {
    "breaths": [[-inf, 3], [9, 1], [12, 0], [21, 2], [25, 3]],
    "oxygen": [[-inf, 3], [92, 2], [94, 1], [96, 0]],
    "pressure": [[-inf, 3], [91, 2], [101, 1], [111, 0], [220, 3]],
    "pulse": [[-inf, 3], [41, 1], [51, 0], [91, 1], [111, 2], [131, 3]],
    "warmth": [[-inf, 3], [35.1, 1], [36.1, 0], [38.1, 1], [39.1, 2]],
    "sugar": [[-inf, 2], [3.9, 0], [7.8, 1], [11.1, 2]],
}
NORMAL = {
    "breaths": {"min": 12, "max": 20},
    "oxygen": {"min": 96},
    "pressure": {"min": 111, "max": 219},
    "pulse": {"min": 51, "max": 90},
    "warmth": {"min": 36.1, "max": 38},
    "sugar": {"min": 3.9, "max": 7.7},
}
ZERO = {"score": {"min": 0, "max": 0}}


def verdicts(document, *checks):
    named = [{"name": str(at), **check} for at, check in enumerate(checks)]
    return netspec.run_checks(netspec.from_dict({**document, "checks": named}))


def scorecard(unit=1.0, own=False):
    edges = {
        name: {"bands": [[cut, unit * points] for cut, points in bands], "fixed": True}
        | ({"empty": {"value": unit, "fixed": True}} if own else {})
        for name, bands in BANDS.items()
    }
    nodes = {"score": {"from": edges, "activation": "linear", "bias": False}, "alarm": {"rule": "score >= 3"}}
    inputs = {name: {"missing": "own"} if own else {} for name in BANDS}
    return {"inputs": inputs, "nodes": nodes, "outputs": ["score", "alarm"]}


@pytest.mark.parametrize(("unit", "own"), list(product([1.0, 0.1], [False, True])))
def test_a_scorecard_is_proved_up_to_its_cut_points_and_no_further(unit, own):
    found = verdicts(
        scorecard(unit, own),
        {"when": NORMAL, "expect": ZERO},
        {"expect": {"score": {"min": 0, "max": 17 * unit}}},
        {"when": {"pulse": {"min": 51}}, "increasing": {"input": "pulse", "node": "alarm"}},
        {"when": NORMAL | {"warmth": {"min": 36.1, "max": 38.1}}, "expect": ZERO},
        {"when": NORMAL | {"warmth": {"min": np.nextafter(36.1, 0), "max": 38}}, "expect": ZERO},
        {"increasing": {"input": "pulse", "node": "score"}},
    )
    assert [verdict.status for verdict in found] == ["proved"] * 3 + ["failed"] * 3
    assert found[3].counterexample["warmth"] == 38.1


def test_a_rule_is_decided_right_at_its_cut_off():
    (alarm,) = verdicts(scorecard(), {"when": {"pulse": {"min": 131}}, "expect": {"alarm": {"min": 1}}})
    rule = {"inputs": {"t": {"missing": "own"}, "b": {}}, "nodes": {"r": {"rule": "t >= 38.1 or b > 0.3"}}}
    yes = {"expect": {"r": {"min": 1}}}
    found = verdicts(rule, {"when": {"t": {"min": 38.1}}, **yes}, {"when": {"b": {"min": 0.3}}, **yes})
    assert [verdict.status for verdict in (alarm, *found)] == ["proved", "proved", "failed"]


def test_an_empty_cell_is_covered_unless_when_gives_numbers():
    others = {name: span for name, span in NORMAL.items() if name != "oxygen"}
    document = scorecard(own=True)
    document["nodes"]["score"]["from"]["oxygen"]["empty"]["value"] = 9
    most = {"expect": {"score": {"max": 3}}}
    anything, numbers, empty = verdicts(
        document,
        {"when": others, **most},
        {"when": others | {"oxygen": {"max": 100}}, **most},
        {"when": others | {"oxygen": ""}, "expect": {"score": {"min": 9, "max": 9}}},
    )
    assert (anything.counterexample["oxygen"], anything.values) == ("", [9])
    assert (numbers.status, empty.status) == ("proved", "proved")


@pytest.mark.parametrize("shape", [{"curve": True}, {"bands": [[-1, 0], [0, 0], [1, 0]]}])
def test_the_trend_through_a_trained_shape_with_a_sign_is_proved_without_ranges(shape):
    rng = np.random.default_rng(0)
    rows = {name: rng.normal(size=200) for name in "ab"}
    rows["y"] = 1 * (np.sin(2 * rows["b"]) - rows["a"] + rng.normal(size=200) > 0)
    rows["a"][:20] = rows["b"][10:30] = np.nan
    document = {
        "inputs": {"a": {"missing": "own"}, "b": {"missing": "own"}},
        "nodes": {"y": {"from": {"a": shape | {"sign": "-"}, "b": {"curve": 6}}}},
        "outputs": ["y"],
        "checks": [{"name": name, "decreasing": {"input": name, "node": "y"}} for name in "ab"],
    }
    signed, free = netspec.run_checks(netspec.from_dict(document).train(rows, restarts=1).network)
    assert (signed.status, signed.within_rows, free.status) == ("proved", [], "failed")


def test_the_trend_of_a_formula_is_proved():
    document = {"inputs": {"c": {"range": [0, 2]}}, "parameters": {"top": 200, "km": 0.5}}
    document["nodes"] = {"rate": {"formula": "top * c / (km + c)"}}
    trend = {"input": "c", "node": "rate"}
    found = verdicts(
        document, {"increasing": trend}, {"decreasing": trend}, {"expect": {"rate": {"max": 161}}}
    )
    assert [verdict.status for verdict in found] == ["proved", "failed", "proved"]


def test_brute_force_never_contradicts_a_proof():
    """Each limit is one that a known row breaks, or one a little beyond all the rows."""
    proved = {"expect": 0, "trend": 0}
    for seed in range(12):
        rng = np.random.default_rng(seed)
        document = random_spec(rng)
        if seed % 2:  # the curves alone, so that bounds are tight and an error in them shows
            document["nodes"]["y"]["from"] |= {"r": 0, "f": 0, "g": 0}
        spans = {name: np.sort(rng.choice(np.arange(-4, 5) / 2, 2, replace=False)) for name in ("a", "b")}
        rows = random_rows(rng, 1500)
        rows |= {name: rows[name].clip(*span) for name, span in spans.items()}
        when = {name: {"min": low, "max": high} for name, (low, high) in spans.items()}
        net = netspec.from_dict(document)
        values, checks, truths = net.trace(rows), [], []
        for node in ("y", "f", "r"):
            low, high = values[node].min(), values[node].max()
            checks += [{"expect": {node: span}} for span in ({"min": low + 1e-6}, {"max": high - 1e-6})]
            checks.append({"expect": {node: {"min": low - 0.5, "max": high + 0.5}}})
            truths += [False, False, True]
        for name in ("a", "odd name"):
            higher = np.minimum(rows[name] + rng.choice([0.01, 0.5, 2], 1500), spans.get(name, (0, 2))[1])
            rise = net.trace(rows | {name: higher})["y"] - values["y"]
            checks += [{way: {"input": name, "node": "y"}} for way in ("increasing", "decreasing")]
            truths += [rise.min() > -1e-9, rise.max() < 1e-9]
        document["checks"] = [{"name": str(at), "when": when, **check} for at, check in enumerate(checks)]
        for claim, check, truth in zip(
            validate_checks(netspec.from_dict(document)), checks, truths, strict=True
        ):
            # Without sampling first, which would hide a wrong proof.
            verdict = proofs.decide_quickly(claim) or proofs._branch(claim, 17_000 * (seed < 4))
            if verdict and verdict.status == "proved":
                assert truth, (seed, check)
                proved["expect" if "expect" in check else "trend"] += 1
    assert min(proved.values()) >= 7, proved


def test_bounds_hold_every_value_and_every_slope_in_their_box():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        document = random_spec(rng)
        if seed % 2:
            document["nodes"]["y"]["from"] |= {"r": 0, "f": 0, "g": 0}
        net = netspec.from_dict(document)
        a, odd = net.graph.index["a"], net.graph.index["odd name"]
        rows = [net.dataset(random_rows(rng, 200) | {"y": [0] * 200}).inputs for _ in range(2)]
        first, other = map(net.encoding.filled, rows)
        second, third = first.copy(), first.copy()
        second[a], third[[a, odd]] = other[a], other[[a, odd]]
        ends = np.array([first, third])
        least = np.where(ends == EMPTY_NUMBER, ends.max(axis=0), ends).min(axis=0)
        bounds = Bounds(net, Interval(ends.min(axis=0), ends.max(axis=0)), [a], least=least)
        nodes = np.array([net.graph.index[name] for name in "rhfgy"])
        middle = (least + ends.max(axis=0)) / 2
        values = np.array([net.run(raw, nodes) for raw in (first, second, third, middle)])
        assert not ((values < bounds.ranges.low[nodes]) | (values > bounds.ranges.high[nodes])).any(), seed
        moved = abs(second[a] - first[a]) > 1e-3
        slope = (values[1] - values[0])[:, moved] / (second[a] - first[a])[moved]
        low, high = (end[nodes][:, moved] for end in bounds.derivatives)
        assert ((low - 1e-7 <= slope) & (slope <= high + 1e-7)).all(), seed


def test_lints_and_sizes_speak_of_the_nodes_that_were_written():
    net = netspec.from_dict(
        {
            "inputs": {"x": {"range": [0, 1], "missing": "own"}, "w": {"range": [0, 1]}},
            "parameters": {"read": 1, "tied": 2, "spare": 3},
            "nodes": {
                "rare": {"rule": "w > 50 and w < 60", "soft": True},
                "idle": {"formula": "exp(w) * w"},
                "f": {"formula": "read * sigmoid(w + 100)"},
                "y": {
                    "from": {"x": {"curve": [[0, 0], [1, 1]], "empty": 0}, "f": {"tie": "tied"}, "rare": 1}
                },
            },
            "outputs": ["y"],
        }
    )
    assert [p.message for p in lint(net)] == [
        'node "idle" reaches no output',
        'parameter "spare" is not used',
    ]
    summary = summarise(net)
    assert (summary.nodes, summary.edges, summary.depth) == (6, 6, 2)
