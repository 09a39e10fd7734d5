from collections import Counter

import networkx as nx
import numpy as np
import ontologies
import planted
import pytest
from scipy import stats

import netspec
from netspec.analysis.experiments import baselines
from netspec.analysis.experiments.folds import Folds


@pytest.fixture(scope="module")
def compared():
    net = planted.network(data=planted.rows())
    return net, netspec.compare(net, rewirings=9, folds=3, workers=1)


def test_the_true_wiring_beats_its_rewirings_and_the_baselines(compared):
    net, result = compared
    (test,) = result.rewirings
    # A rewiring that only renames the hidden nodes is the true wiring again.
    wrong = [mean for mean in test.others if mean > 2 * test.own]
    pairs = [np.sort(source[:6].reshape(3, 2)).tolist() for source in baselines.rewirings(net.graph, 9, 0)]
    assert len(wrong) == sum(sorted(each) != [[0, 1], [2, 3], [4, 5]] for each in pairs) > 5
    assert test.beaten >= len(wrong)
    assert test.p == pytest.approx((10 - test.beaten) / 10)
    verdicts = {entry.kind: entry.verdict for entry in result.entries}
    assert [verdicts[kind] for kind in ("rewired", "linear", "constant")] == ["worse"] * 3


def test_the_baselines_and_the_interval_match_a_calculation_by_hand(compared):
    net, result = compared
    entries, data = {entry.kind: entry for entry in result.entries}, net.split().train
    x, y = np.vstack([data.inputs, np.ones(len(data))]).T, data.targets[0]
    mean, line = [], []
    for train in (counts > 0 for counts, _ in Folds(net, folds=3).folds):
        mean.append(np.sqrt(np.mean((y[~train] - y[train].mean()) ** 2)))
        line.append(np.sqrt(np.mean((y - x @ np.linalg.lstsq(x[train], y[train])[0])[~train] ** 2)))
    assert entries["constant"].record.folds["rmse"] == pytest.approx(mean)
    assert entries["linear"].record.folds["rmse"] == pytest.approx(line, rel=0.01)
    gaps = mean - entries["spec"].record.folds["rmse"]
    assert entries["constant"].difference == pytest.approx(gaps.mean())
    margin = stats.t.ppf(0.975, 2) * np.sqrt((1 / 3 + 1 / 2) * gaps.var(ddof=1))
    assert entries["constant"].margin == pytest.approx(margin)
    assert abs(entries["dense"].record.parameters - entries["spec"].record.parameters) <= 4


@pytest.mark.parametrize("seed", range(8))
def test_rewirings_keep_degrees_and_fixed_edges_and_make_no_cycle(seed):
    rng, names = np.random.default_rng(seed), list(planted.INPUTS)
    wiring = {}
    for name in [*"ghijklm", "y"]:
        wiring[name] = {str(source): {} for source in rng.choice(names, rng.integers(2, 4), replace=False)}
        names.append(name)
    held = next(iter(wiring["k"]))
    wiring["k"][held] = {"value": 0.5, "fixed": True}
    net = planted.network(wiring)
    drawn = [baselines.wired(net, source) for source in baselines.rewirings(net.graph, 4, seed)]
    assert len({frozenset(each.weights) for each in [net, *drawn]}) == 5
    for each in drawn:
        assert nx.is_directed_acyclic_graph(each.to_networkx())
        for end in (0, 1):
            assert Counter(edge[end] for edge in each.weights) == Counter(edge[end] for edge in net.weights)
        assert each.weights[held, "k"] == 0.5
        assert len(each.graph.parameters.free) == len(net.graph.parameters.free)


def links(net):
    return Counter(tuple(name.partition("[")[0] for name in edge) for edge in net.weights)


def test_the_rewiring_of_an_ontology_is_an_ontology_with_terms_of_the_same_sizes(tmp_path):
    wiring = ontologies.ontology(2, 2, (2, 4, 9))
    (tmp_path / "wiring.csv").write_text(
        "source,target\n" + "".join(f"{source},{term}\n" for term in wiring for source in wiring[term])
    )
    document = {
        "edges": {"file": "wiring.csv", "inputs": "sources", "roots": "y"},
        "defaults": {"size": {"per_input": 0.3, "min": 2}},
        "nodes": {"y": {"activation": "softmax", "members": ["p", "q", "r"]}},
        "outputs": "y",
    }
    net = netspec.from_dict(document, folder=tmp_path)
    size = {name: len(entry.nodes) for name, entry in net.graph.entries.items()}
    drawn = [baselines.wired(net, source) for source in baselines.rewirings(net.graph, 3, 0)]
    assert len({frozenset(pair for pair in links(each) if pair[0] in wiring) for each in [net, *drawn]}) == 4
    for each in drawn:
        assert all(count == size[source] * size[target] for (source, target), count in links(each).items())
        assert len(each.weights) == len(net.weights)
        for degree in (lambda source, _: source, lambda source, target: (source in wiring, target)):
            assert Counter(degree(*pair) for pair in links(each)) == Counter(
                degree(*pair) for pair in links(net)
            )


def test_a_group_that_is_wired_member_by_member_is_rewired_so():
    nodes = {
        "g": {"from": ["a", "b"], "size": 2},
        "h": {"from": {"g": {"connect": "pairs"}}, "size": 2},
        "y": {"from": "h"},
    }
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": "y"})
    (source,) = baselines.rewirings(net.graph, 5, 0)
    assert set(baselines.wired(net, source).weights) - set(net.weights) == {
        ("g[0]", "h[1]"),
        ("g[1]", "h[0]"),
    }


def test_curves_swap_sources_and_lose_their_shapes():
    rising = {"curve": [[0, 0], [1, 1], [2, 4]], "sign": "+"}
    nodes = {
        "p": {"from": {"a": rising, "c": {}}},
        "q": {"from": {"b": {"curve": 4}}},
        "y": {"from": ["p", "q"]},
    }
    net = netspec.from_dict({"inputs": ["a", "b", "c"], "nodes": nodes, "outputs": "y"})
    (source,) = baselines.rewirings(net.graph, 5, 0)
    curves = baselines.wired(net, source).graph.lowered.curves
    assert {(c.source, c.target, c.stated.curve, c.stated.sign) for c in curves} == {
        ("b", "p", 2, None),
        ("a", "q", 4, None),
    }
    assert baselines.has_beliefs(net)
    assert not baselines.has_beliefs(baselines.wired(net, net.graph.plan.source))


def test_a_baseline_scales_its_targets_as_the_spec_does():
    x = np.linspace(-1, 1, 40)
    document = {
        "inputs": ["x"],
        "defaults": {"scale": "none"},
        "nodes": {"h": {"from": "x", "size": 3}, "y": {"from": "h", "activation": "linear"}},
        "outputs": {"y": {"scale": "standard"}},
    }
    net, rows = netspec.from_dict(document), {"x": x, "y": x / 1000}
    dense = baselines.layered(net, net.encoding.targets, net.dataset(rows), hidden=True)
    assert dense.train(rows).metrics["train"]["#0"]["r2"] > 0.9


@pytest.mark.parametrize(
    ("keys", "cell"),
    [
        ({"missing_codes": [-999]}, lambda x: -999 if x % 5 == 0 else 2 * x + 1),
        ({"unit": "kg"}, lambda x: f"{2 * x + 1} kg"),
    ],
    ids=["missing_codes", "unit"],
)
def test_a_baseline_reads_its_targets_as_the_spec_does(keys, cell):
    nodes = {"h": {"from": "x"}, "y": {"from": "h", "activation": "linear"}}
    net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": {"y": keys}, "train": {"epochs": 5}})
    rows = {"x": list(range(60)), "y": [cell(x) for x in range(60)]}
    entries = netspec.compare(net, rows=rows, rewirings=0, folds=2, workers=1).entries
    (line,) = (entry for entry in entries if entry.kind == "linear")
    assert line.record.mean("rmse") < 0.5  # the labelled rows lie on a line


def test_every_rewiring_of_a_small_graph_is_found():
    net = planted.network({"p": ["a"], "q": ["b"], "r": ["c"], "y": ["p", "q", "r"]})
    assert len(list(baselines.rewirings(net.graph, 19, 0))) == 5


def test_hand_numbers_are_left_out_of_the_test_of_the_wiring(car):
    result = netspec.compare(car.overlay({"train.restarts": 1}), rewirings=2, folds=2, workers=1)
    kinds = {entry.kind: entry for entry in result.entries}
    assert result.rewirings[0].own == kinds["wiring alone"].record.mean("accuracy")
    assert np.isnan(baselines.wired(car, car.graph.plan.source).given).all()
    assert kinds["constant"].record.mean("accuracy") == pytest.approx(0.70, abs=0.005)


def test_a_dense_softmax_has_no_rewiring_and_is_not_set_against_itself(car):
    nodes = {
        "h": {"from": ["inputs"], "size": 2},
        "class": {"from": ["h"], "activation": "softmax", "members": ["unacc", "acc", "good", "vgood"]},
    }
    document = {**car.source.document, "nodes": nodes, "outputs": ["class"], "checks": []}
    net = netspec.from_dict(document | {"train": {"epochs": 30, "restarts": 1}}, folder=car.source.folder)
    result = netspec.compare(net, folds=2, workers=1)
    assert "no rewiring" in result.notes[0]
    assert "itself the dense net" in result.notes[1]
    assert [entry.record.parameters for entry in result.entries] == [24, 24, 0]
    bounded = netspec.compare(net.overlay({"nodes.h.bias": {"max": 0}}), folds=2, workers=1)
    assert (bounded.entries[1].kind, bounded.entries[1].record.parameters) == ("dense", 24)
    with pytest.raises(netspec.NetspecError, match="different things"):
        netspec.compare(net, car)


def test_other_specs_are_scored_on_the_folds_of_the_first():
    net = planted.network(data=planted.rows(count=80))
    first, second, *_ = netspec.compare(net, net.overlay({"data.seed": 9}), rewirings=0, folds=2).entries
    assert first.name != second.name
    assert first.record.folds["rmse"].tolist() == second.record.folds["rmse"].tolist()
