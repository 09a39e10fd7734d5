import itertools
import json

import numpy as np
import pytest
from random_nets import COLOURS, SIZES, random_net

import netspec
from netspec.analysis.explaining.attribution import Probe
from netspec.analysis.explaining.explain import explain
from netspec.analysis.space import Space

CAR = {"buying": "high", "maint": "med", "persons": "4", "lug_boot": "small", "safety": "med"}
LEVELS = {
    "buying": ["low", "med", "high", "vhigh"],
    "maint": ["low", "med", "high", "vhigh"],
    "persons": ["2", "4", "more"],
    "lug_boot": ["small", "med", "big"],
    "safety": ["low", "med", "high"],
}


def reject(codes):
    """The hand-weighted car net, written out."""
    buying, maint, persons, lug_boot, safety = np.moveaxis(np.asarray(codes, float), -1, 0)
    sums = [2 * buying + 3 * maint - 3, 6 - 3 * persons - lug_boot, 5 - 4 * safety]
    costly, cramped, unsafe = 1 / (1 + np.exp(-np.array(sums)))
    return 1 / (1 + np.exp(4 - 3 * costly - 2 * cramped - 4 * unsafe))


def coded(case):
    return np.array([words.index(case[name]) for name, words in LEVELS.items()])


@pytest.mark.parametrize("size", [3, 40])
def test_a_linear_net_gives_weight_times_distance_from_the_mean(size):
    rng, names = np.random.default_rng(size), [f"x{at}" for at in range(size)]
    inner, skip, rows, case = *rng.normal(size=(2, size)), rng.normal(3, 2, (50, size)), rng.normal(size=size)
    net = netspec.from_dict(
        {
            "defaults": {"activation": "linear", "scale": {"center": 1, "spread": 2}},
            "inputs": names,
            "nodes": {
                "h": {"from": dict(zip(names, inner, strict=True)), "bias": 1},
                "y": {"from": {"h": -3, **dict(zip(names, skip, strict=True))}},
            },
            "outputs": {"y": {"scale": {"center": 7, "spread": 10}}},
        }
    )
    found = explain(net, dict(zip(names, case, strict=True)), rows=dict(zip(names, rows.T, strict=True)))
    away = (case - rows.mean(axis=0)) / 2
    assert (found.orders is None) == (size == 3)
    assert [found.inputs[name] for name in names] == pytest.approx(10 * (skip - 3 * inner) * away)
    assert found.nodes["h"] == pytest.approx(-30 * inner @ away)
    assert found.decision is None and found.flip is None


def test_the_car_agrees_with_every_order_worked_out_by_hand(car):
    train = car.split().train
    rows = np.array([train.table.codes(name, words)[train.rows] for name, words in LEVELS.items()]).T
    wanted = np.zeros(5)
    for order in itertools.permutations(range(5)):
        mixed = rows.copy()
        for at in order:
            before, mixed[:, at] = reject(mixed).mean(), coded(CAR)[at]
            wanted[at] += (reject(mixed).mean() - before) / 120
    found = explain(car, CAR)
    assert [found.inputs[name] for name in LEVELS] == pytest.approx(wanted, abs=1e-12)
    assert found.baseline == pytest.approx(reject(rows).mean())
    by_node = {"costly": wanted[:2].sum(), "cramped": wanted[2:4].sum(), "unsafe": wanted[4]}
    assert found.nodes == pytest.approx(by_node, abs=1e-12)
    assert json.loads(json.dumps(found.as_json()))["decision"] == "unacc"


@pytest.mark.parametrize("seed", range(25))
def test_contributions_add_up_with_every_op(seed):
    net, rng = random_net(seed), np.random.default_rng(seed)
    case = {"a": rng.normal(), "b": rng.random(), "size": SIZES[2], "colour": COLOURS[seed % 3], "on": 0.3}
    rows = {"a": rng.normal(size=9), "b": rng.random(9), "size": SIZES * 3, "colour": sorted(COLOURS * 3)}
    rows["on"] = rng.random(9)
    for name in ["y", *(["p[1]"] if "p" in net.spec.nodes else [])]:
        found = explain(net, case, rows=rows, output=name)
        change = net.answer(case).values[name] - net.trace(rows)[name].mean()
        assert sum(found.inputs.values()) == pytest.approx(change, abs=1e-10)
        assert found.value - found.baseline == pytest.approx(change, abs=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_nothing_is_lost_between_the_output_and_the_inputs(seed):
    net, rng = random_net(seed), np.random.default_rng(seed)
    probe, space, y = Probe(net), Space.of(net), net.graph.index["y"]
    before, after = (space.read(space.draw(50, rng)) for _ in range(2))
    nodes, _ = probe.flows(probe.run(before), probe.run(after), y)
    change = net.run(after)[y] - net.run(before)[y]
    np.testing.assert_allclose(nodes[: net.graph.plan.inputs].sum(axis=0), change, atol=1e-9)


def test_a_class_is_explained_and_a_mask_changes_as_a_whole():
    net = netspec.from_dict(
        {
            "inputs": {"x": {"range": [0, 1]}, "offered": {"columns": ["a", "b", "c"]}},
            "nodes": {
                "pick": {
                    "members": ["a", "b", "c"],
                    "from": {"x": [1, 2, 3]},
                    "activation": "softmax",
                    "mask": "offered",
                }
            },
            "outputs": ["pick"],
        }
    )
    rows = {"x": [0, 1], "a": [0, 0], "b": [0, 1], "c": [1, 1]}
    found = explain(net, {"x": 1, "a": 1, "b": 1, "c": 0}, rows=rows)
    assert (found.output, found.decision, set(found.inputs)) == ("pick[b]", "b", {"x", "offered"})
    assert sum(found.inputs.values()) == pytest.approx((np.e - 0.5) / (1 + np.e))
    assert len(found.flip.changes) == 1 and found.flip.decision in "ac"


def test_a_baseline_can_be_one_other_case(car):
    found = explain(car, CAR, baseline={"safety": "high"})
    change = reject(coded(CAR)) - reject(coded({**CAR, "safety": "high"}))
    assert found.inputs == pytest.approx({**dict.fromkeys(CAR, 0), "safety": change})
    assert explain(car, CAR, baseline={"safety": "med"}).inputs == dict.fromkeys(CAR, 0)


def test_a_fit_is_explained_by_its_network(car):
    fit = car.train(restarts=1, epochs=3)
    assert explain(fit, CAR).inputs == explain(fit.network, CAR).inputs


def test_the_flip_is_the_smallest_there_is(car):
    everything = np.array(list(itertools.product(*(range(len(words)) for words in LEVELS.values()))))
    spans, rejected = everything.max(axis=0), reject(everything) >= 0.5
    for at in [*range(0, 432, 43), *np.flatnonzero(~rejected)[:3]]:
        case = {name: words[code] for (name, words), code in zip(LEVELS.items(), everything[at], strict=True)}
        moves = abs(everything - everything[at])[rejected != rejected[at]] / spans
        flip = explain(car, case, baseline={"safety": "low"}).flip
        after = coded(case | flip.changes)
        assert flip.is_smallest and (reject(after) >= 0.5) != rejected[at]
        least = min(((move > 0).sum(), move.sum()) for move in moves)
        assert (len(flip.changes), (abs(after - everything[at]) / spans).sum()) == pytest.approx(least)


def gate(weights, threshold, **entry):
    nodes = {"y": {"from": weights, "threshold": threshold, "activation": "step"}}
    return netspec.from_dict({"inputs": dict.fromkeys(weights, entry), "nodes": nodes, "outputs": ["y"]})


def test_a_number_moves_just_past_the_threshold():
    flip = explain(gate({"a": 3, "b": 1}, 2, range=[0, 1]), {"a": 0, "b": 0}).flip
    assert flip.changes == {"a": 0.667}


def test_a_flip_that_needs_many_inputs_is_found_and_an_impossible_one_is_said_to_be():
    weights = {f"x{at}": 1 for at in range(20)}
    found = explain(gate(weights, 9, levels=["off", "on"]), dict.fromkeys(weights, "off"))
    assert len(found.flip.changes) == 9 and not found.flip.is_smallest
    found = explain(gate({"a": 1}, 5, levels=["off", "on"]), {"a": "on"})
    assert found.can_flip is False and "No change of the inputs flips" in str(found)


def test_immutable_inputs_are_left_as_they_are():
    net, case = gate({"a": 3, "b": 1, "c": 1}, 1.5, range=[0, 1]), dict.fromkeys("abc", 0)
    assert set(explain(net, case).flip.changes) == {"a"}
    assert set(explain(net, case, immutable=["a"]).flip.changes) == {"b", "c"}
    assert explain(net, case, immutable=["a", "b"]).flip is None
    assert explain(net, case, immutable=["a", "b", "c"]).flip is None
    weights = {f"x{at}": 1 for at in range(20)}
    many = gate(weights, 9, levels=["off", "on"])
    flip = explain(many, dict.fromkeys(weights, "off"), immutable=["x0", "x1", "x2", "x3"]).flip
    assert len(flip.changes) == 9 and not flip.changes.keys() & {"x0", "x1", "x2", "x3"}


def test_the_picture_and_the_sentences_speak_of_contributions_and_labels():
    inputs = {"year": {"label": "Year built"}, "x": {}}
    nodes = {"h": {"from": {"year": 1}}, "y": {"from": {"h": 1, "x": 1}, "label": "Price"}}
    spec = {"defaults": {"activation": "linear"}, "inputs": inputs, "nodes": nodes, "outputs": ["y"]}
    found = explain(netspec.from_dict(spec), {"year": 2000, "x": 5}, baseline={"year": 2001, "x": 1})
    assert found.edges == {("year", "h"): -1, ("h", "y"): -1, ("x", "y"): 4}
    assert str(found).startswith("Price is 2005") and "lowers it most is Year built = 2000" in str(found)
    drawn = found.diagram()
    carried = {drawn.ids[key]: tip for key, tip in drawn.tooltips.items() if key in drawn.ids}
    assert "carries −1" in carried["h", "y"] and "carries 4" in carried["x", "y"]


def test_an_input_of_categories_is_drawn_as_one_node():
    nodes = {"y": {"from": {"kind": [1, 4, 9]}, "activation": "linear"}}
    net = netspec.from_dict(
        {"inputs": {"kind": {"categories": list("pqr")}}, "nodes": nodes, "outputs": ["y"]}
    )
    drawn = explain(net, {"kind": "q"}, baseline={"kind": "p"}).diagram()
    carried = {drawn.ids[key]: tip for key, tip in drawn.tooltips.items() if key in drawn.ids}
    assert carried.keys() == {"kind", "y", ("kind", "y")} and "carries 3" in carried["kind", "y"]
