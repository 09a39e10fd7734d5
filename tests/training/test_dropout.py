import numpy as np
import pytest

import netspec
from netspec.engine import Executor, Scored, buffers
from netspec.engine.executor import Shards

SPEC = {
    "inputs": {"a": {"dropout": 0.2}, "b": {}},
    "defaults": {"dropout": 0.4, "activation": "tanh"},
    "nodes": {
        "h": {"size": 4, "from": "inputs"},
        "k": {"size": 3, "from": ["h", "a"], "activation": "sigmoid"},
        "y": {"from": ["k", "h"], "activation": "linear"},
    },
    "outputs": ["y"],
}


def _rows(count=150):
    a, b = np.random.default_rng(0).normal(size=(2, count))
    return {"a": a, "b": b, "y": np.tanh(a - b)}


def _masked_pass(engine, rows, salt=123456789, spec=SPEC):
    graph = netspec.from_dict(spec).graph
    plan, y = graph.plan, graph.index["y"]
    executor = Executor(plan, Scored((y,), ("squared",)), engine, float, 1)
    executor.weights[:] = np.random.default_rng(1).normal(size=plan.size)
    data = _rows(rows)
    table = np.array([data["y"], np.ones(rows), data["a"], data["b"]])
    shards = Shards(executor, buffers.rows_of(table), rows, backward=True)
    shards.passes[0].code[buffers.SALT] = salt
    return executor, shards, data


@pytest.mark.parametrize("loops", [None, {"tolerance": 1e-13}, {"tolerance": 0, "steps": 4}])
def test_the_gradient_is_right_under_a_fixed_mask(engine, loops):
    back = {"nodes": SPEC["nodes"] | {"h": {"size": 4, "from": ["inputs", "k"]}}, "loops": loops}
    executor, shards, _ = _masked_pass(engine, 45, spec=SPEC | back if loops else SPEC)
    executor.weights[:] *= 0.3 if loops else 1
    shards.score(0, 45, True, True)
    gradient, plan = executor.gradient.copy(), executor.plan
    for param in np.flatnonzero(plan.owner >= plan.states.stop):
        value, ends = executor.weights[param], []
        for moved in (value + 1e-6, value - 1e-6):
            executor.weights[param] = moved
            ends.append(shards.score(0, 45, True, False))
        executor.weights[param] = value
        assert gradient[param] == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-6, abs=1e-6)


def test_masks_have_their_rates_and_scale_what_is_kept():
    executor, shards, data = _masked_pass("numpy", 4000)
    loss, plan, w = shards.score(0, 4000, True, False), executor.plan, executor.weights
    kept = shards.passes[0].tile.kept
    assert (kept == 0).mean(axis=1) == pytest.approx([0.2, 0, *[0.4] * 7, 0], abs=0.03)
    assert kept.mean(axis=1) == pytest.approx(1, abs=0.05)
    assert np.abs(np.corrcoef(kept[2:9]) - np.eye(7)).max() < 0.06
    values = [data["a"] * kept[0], data["b"]]
    functions = [np.tanh] * 4 + [lambda z: 1 / (1 + np.exp(-z))] * 3 + [lambda z: z]
    for node, function in enumerate(functions, 2):
        z = sum(w[e] * values[plan.source[e]] for e in np.flatnonzero(plan.target == node))
        values.append(function(z + w[plan.index("bias", node)]) * kept[node])
    assert loss == pytest.approx(np.square(values[-1] - data["y"]).sum() / 2)


@pytest.mark.parametrize("batch", [1, 50, "all"])
def test_every_engine_drops_the_same_nodes(batch):
    net, settings = netspec.from_dict(SPEC), {"optimizer": "adam", "epochs": 3, "batch": batch}
    plain, compiled = (net.train(_rows(), engine=e, **settings).network.given for e in ("numpy", "unrolled"))
    whole = net.overlay({"defaults.dropout": 0, "inputs.a.dropout": 0}).train(_rows(), **settings).network
    assert plain == pytest.approx(compiled, abs=1e-9, nan_ok=True)
    assert np.nanmax(np.abs(plain - whole.given)) > 1e-3


def test_the_result_is_the_same_on_any_number_of_cores():
    from netspec.training.fit import fit

    net = netspec.from_dict(SPEC).overlay({"nodes.h.size": 60, "nodes.k.size": 12})
    splits, settings = net.split(_rows(1500)), {"epochs": 2, "batch": 512, "engine": "compiled"}
    one, more = (fit(net, splits, settings, threads=threads).network.given for threads in (1, 3))
    assert np.array_equal(one, more, equal_nan=True)


def test_predictions_and_scores_never_use_it(tmp_path):
    fit = netspec.from_dict(SPEC).train(_rows(), epochs=300, decay=0)
    fit.network.save(tmp_path / "net.toml")
    without = netspec.load(tmp_path / "net.toml", set={"defaults.dropout": 0, "inputs.a.dropout": 0})
    predicted = fit.network.predict(_rows())["y"]
    assert fit.settings["optimizer"] == "adam" and fit.metrics["train"]["y"]["r2"] > 0.8
    assert predicted == pytest.approx(without.predict(_rows())["y"], abs=1e-12)
    assert fit.history["objective"].min() == pytest.approx(np.square(predicted - _rows()["y"]).mean() / 2)


@pytest.mark.parametrize("optimizer", ["lbfgs", "lm", "rprop+", "least_squares"])
def test_an_optimizer_that_cannot_take_it_is_refused(optimizer):
    with pytest.raises(netspec.SpecError, match="cannot train with dropout") as refusal:
        netspec.from_dict(SPEC).train(_rows(), optimizer=optimizer)
    assert optimizer in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"nodes.y.dropout": 0.1}, "is an output"),
        ({"nodes.f.formula": "2 * a"}, "is read by a formula"),
        ({"nodes.h.dropout": 1}, "below 1|less than 1"),
    ],
)
def test_dropout_is_refused_where_it_means_nothing(change, said):
    with pytest.raises(netspec.SpecError, match=said):
        netspec.from_dict(SPEC).overlay(change)


@pytest.mark.parametrize("dropped", ["fixed", "k"])
def test_dropout_acts_where_the_fixed_part_could_be_run_once(dropped, monkeypatch):
    weights = np.random.default_rng(0).normal(size=(40, 2)).tolist()
    nodes = {
        "fixed": {"size": 40, "from": {"inputs": {"value": weights, "fixed": True}}, "bias": False},
        "k": {"size": 3, "from": {"fixed": {"value": 0.1, "fixed": True}, "a": {}}},
        "y": {"from": "k", "activation": "linear"},
    }
    nodes[dropped]["dropout"] = 0.5
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": ["y"]})
    settings = {"batch": 16, "epochs": 3, "restarts": 1, "engine": "numpy"}
    found = net.train(_rows(), **settings).network.values
    monkeypatch.setattr("netspec.optim.stages.fold", lambda *_: None)
    assert found == pytest.approx(net.train(_rows(), **settings).network.values, abs=1e-9)


def test_a_graph_file_keeps_the_rates(tmp_path):
    net = netspec.from_dict(SPEC)
    again = netspec.formats.load(netspec.convert(net, tmp_path / "net.graphml").files[0])
    assert again.graph.plan.dropout.rate.tolist() == net.graph.plan.dropout.rate.tolist()
