import numpy as np
import planted
import pytest

import netspec
from netspec.analysis.experiments.graph_edits import keeping, with_edge
from netspec.analysis.experiments.prune import _absorbing, _may_go, _survivors
from netspec.analysis.experiments.refitting import started_from
from netspec.graph.wiring import written_edges

USELESS = {"p": ["c", "e"], "q": ["a", "f"], "r": ["b", "d"], "y": ["a", "c"]}
PADDED = {name: [*sources, *USELESS[name]] for name, sources in planted.TRUE.items()}

KNOTTED = """
# the user's own words
inputs = { a = {}, b = {}, c = {}, hue = { categories = ["red", "blue", "grey"] } }
outputs = ["y", "pick"]
[nodes.h]   # a group
size = 3
from = { inputs = {}, a = false }
[nodes."h[1]"]
from = ["a", "hue"]
[nodes."h[2]"]
from = { a = { sign = "+" }, b = { max = 3 } }
[nodes.g]
size = 3
from = { h = { connect = "pairs" }, c = { value = [0.1, 0.2, 0.3] } }
[nodes.bare]
from = ["inputs"]
bias = false
[nodes.both]
from = ["bare", "g[0]"]
combine = "product"
[nodes.twin]
from = { a = { tie = "t", value = 0.4 }, h = {} }
threshold = { value = 1, fixed = true }
[nodes.pick]
from = ["g", "twin"]
members = ["one", "two"]
activation = "softmax"
[nodes.y]
from = { g = { value = [1, 2, 3] }, both = {}, b = { tie = "t" }, twin = { min = 0.1 } }
"""
EDGES = "source,target,weight\na,u,0.5\nb,u,\nlone,u,\nb,v,\nu,v,\nu,y,\nv,y,2\nhue,v,\nv,h,\n"


def edges(wiring):
    return {(source, target) for target, sources in wiring.items() for source in sources}


def test_planted_edges_go_and_true_ones_stay():
    """A useless weight is within 1.5 standard deviations of zero 87% of the time, and within 4 nearly always."""
    train = {"restarts": 1}
    net, data = planted.network(PADDED, train=train), planted.rows()
    usual, strict = (netspec.prune(net, data, samples=20, within=within, workers=1) for within in (1.5, 4))
    assert edges(planted.TRUE) <= set(usual.spec.weights)
    assert len(usual.edges) >= 5
    assert set(strict.spec.weights) == edges(planted.TRUE)
    assert {(cut.source, cut.target) for cut in strict.edges} == edges(USELESS)
    true = planted.network(train=train).train(data).metrics["train"]["y"]["rmse"]
    assert strict.after.metrics["train"]["y"]["rmse"] == pytest.approx(true, rel=0.05)


def test_the_spread_is_the_standard_error_of_a_linear_model():
    data = planted.rows(count=400)
    data["y"] = data["a"] + np.random.default_rng(5).standard_normal(400)
    net = planted.network(
        {"y": ["a", "b"]}, outputs={"y": {"scale": "none"}}, train={"optimizer": "least_squares"}
    )
    result = netspec.prune(net, data, samples=80, within=5, workers=1)
    (cut,) = result.edges
    assert (cut.source, cut.spread) == ("b", pytest.approx(1 / np.sqrt(400), rel=0.2))
    assert result.unused_inputs == list("bcdef")


def test_the_test_targets_change_no_cut_and_no_weight():
    data = planted.rows(count=120)
    nets = planted.network(PADDED, data), planted.with_other_test_targets(PADDED, data)
    one, other = (netspec.prune(net, samples=5, workers=1) for net in nets)
    assert one.edges == other.edges != []
    assert dict(one.after.network.weights) == dict(other.after.network.weights)
    assert other.after.metrics["test"]["y"]["rmse"] > 40 > one.after.metrics["test"]["y"]["rmse"]


def test_an_average_of_starts_in_stages_is_pruned_as_one_wiring():
    train = {"epochs": 40, "stages": [{"restarts": 2}, {"restarts": 2, "keep": 2}]}
    result = netspec.prune(planted.network(PADDED, train=train), planted.rows(), samples=4, workers=1)
    assert set(result.spec.weights) < edges(PADDED)
    assert "y@2" in result.after.network.graph.names


@pytest.fixture(params=["typed", "with an edge file"])
def knotted(request, tmp_path):
    (tmp_path / "edges.csv").write_text(EDGES)
    more = '[edges]\nfile = "edges.csv"\ninputs = "sources"\n' * (request.param != "typed")
    return netspec.loads(KNOTTED + more, folder=tmp_path, set={"defaults.scale": "none"})


def test_any_cut_gives_a_spec_that_computes_what_zero_weights_would(knotted, tmp_path):
    graph, plan = knotted.graph, knotted.graph.plan
    for seed in range(12):
        rng = np.random.default_rng(seed)
        weak = _may_go(graph) & (rng.random(plan.edges) < rng.choice([0.2, 0.6, 0.9]))
        tied = graph.declarations.tie[: plan.edges] >= 0
        weak[tied] = weak[tied][0]
        nodes, kept, _ = _survivors(knotted, written_edges(knotted.graph).first, weak, rng.random(plan.edges))
        small = keeping(knotted, nodes, kept)
        assert set(small.weights) == {
            edge for edge, stays in zip(knotted.weights, kept, strict=True) if stays
        }
        assert set(small.graph.names) == set(np.array(graph.names)[nodes])

        values = graph.parameters.place(rng.uniform(0.1, 1, len(graph.parameters.free)), knotted.given)
        values[: plan.edges][weak & ~kept] = 0
        whole = knotted.revalued(values)
        rows = {name: rng.normal(size=5) for name in ("a", "b", "c", "lone")} | {
            "hue": ["red", "blue"] * 2 + ["grey"]
        }
        data = whole.split(rows | {"y": [0.5] * 5, "pick": ["one"] * 5}).train
        started_from(small, _absorbing(whole, ~kept, data)).save(tmp_path / "small.toml", force=True)
        expected, found = whole.predict(rows), netspec.load(tmp_path / "small.toml").predict(rows)
        for name in ("y", "pick[one]"):
            assert found[name] == pytest.approx(expected[name]), seed
        assert "# the user's own words" in (tmp_path / "small.toml").read_text()


def test_any_absent_edge_can_be_added_alone(knotted):
    absent = [(s, t) for s in ("a", "c", "hue[red]") for t in ("h[0]", "h[1]", "g[1]", "pick[one]", "y")]
    for edge in set(absent) - set(knotted.weights):
        assert set(with_edge(knotted, *edge).weights) == {*knotted.weights, edge}


def test_a_node_that_a_check_names_stays(car):
    check = {"name": "costly is a share", "expect": {"costly": {"max": 1}}}
    result = netspec.prune(car.overlay({"checks": [check]}), samples=3, within=1e9, workers=1)
    assert (result.nodes, list(result.spec.weights)) == (["cramped", "unsafe"], [])
    assert "pruned away" in [problem.kind for problem in result.problems]


def test_a_class_without_edges_is_not_reported_as_lost_while_another_has_some():
    x = np.random.default_rng(0).normal(size=60)
    nodes = {"k": {"members": ["p", "q"], "activation": "softmax"}, "k[p]": {"from": ["x"]}}
    nodes["k[q]"] = {"bias": 0}
    net = netspec.from_dict({"inputs": ["x"], "nodes": nodes, "outputs": ["k"], "train": {"restarts": 1}})
    rows = {"x": x, "k": np.where(x > 0, "p", "q")}
    for within, lost in ((1.5, False), (1e9, True)):
        result = netspec.prune(net, rows, samples=4, within=within, workers=1)
        assert ("pruned away" in [problem.kind for problem in result.problems]) == lost


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_large_weight_that_never_moves_gives_no_overflow_warning():
    x = np.linspace(-1, 1, 40)
    y = {"from": {"tiny": {"value": 2.0**40, "fixed": True}, "x": {}}, "activation": "linear"}
    net = netspec.from_dict({"inputs": ["tiny", "x"], "nodes": {"y": y}, "outputs": ["y"]})
    pruned = netspec.prune(net, {"tiny": x**2 / 2.0**40, "x": x, "y": x**2 + x}, samples=4)
    assert not pruned.edges
