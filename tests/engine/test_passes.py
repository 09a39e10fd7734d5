import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest

import netspec
from netspec.engine.buffers import BUNDLED, DENSE, TILE_BYTES, Scored
from netspec.engine.executor import Executor
from netspec.engine.selection import choose_engine


@pytest.mark.parametrize("seed", range(12))
def test_values_match_a_naive_evaluator(seed, engine):
    spec, data = oracle.random_spec(seed, oracle.ACTIVATIONS)
    traced = netspec.from_dict(spec).trace(data, engine=engine)
    for at, row in enumerate(oracle.each_row(data)):
        for name, value in oracle.evaluate(spec, row).items():
            assert traced[name][at] == pytest.approx(value, rel=1e-11, abs=1e-13), name


def test_the_random_specs_cover_every_op():
    nodes = [node for seed in range(6) for node in oracle.random_spec(seed)[0]["nodes"].values()]
    assert {node.get("activation") for node in nodes} >= {*oracle.SMOOTH, "softmax"}
    assert {node.get("combine") for node in nodes} >= set(oracle.COMBINERS)


@pytest.mark.parametrize("seed", range(6))
def test_the_objective_and_its_gradient_are_right(seed, engine):
    spec, data = oracle.random_spec(seed)
    net = netspec.from_dict(spec)
    plain = net.overlay({"defaults.scale": "none"})
    loss, _ = plain.gradient(data, decay=0.3, decay_toward="zero", engine=engine)
    assert loss == pytest.approx(oracle.objective(spec, data, 0.3), rel=1e-12)
    assert oracle.worst_gradient_error(net, data, decay=0.3, engine=engine) < 1e-7
    assert oracle.worst_gradient_error(plain, data, decay=0.3, decay_toward="zero", engine=engine) < 1e-7


def test_the_gradient_check_catches_a_wrong_derivative():
    netspec.register_activation("cube", lambda z: z**3, lambda z, y: 3 * z**2)
    netspec.register_activation("bad cube", lambda z: z**3, lambda z, y: 3.01 * z**2)
    spec, data = oracle.random_spec(0)
    spec["nodes"]["n0"] = {"from": {"a": 0.3}, "activation": "cube"}
    assert oracle.worst_gradient_error(netspec.from_dict(spec), data) < 1e-7
    spec["nodes"]["n0"]["activation"] = "bad cube"
    assert oracle.worst_gradient_error(netspec.from_dict(spec), data) > 1e-4


def test_a_registered_loss_trains_on_numpy_only():
    netspec.register_loss(
        "upper quartile", lambda y, t: np.maximum(0.25 * (y - t), 0.75 * (t - y)), lambda y, t: (y > t) - 0.75
    )
    spec = {"nodes": {"y": {"bias": 0, "activation": "linear"}}, "outputs": {"y": {"loss": "upper quartile"}}}
    net, rows = netspec.from_dict(spec), {"y": np.linspace(0, 1, 101)}
    assert net.train(rows, optimizer="rprop-").network.biases["y"] == pytest.approx(0.75, abs=0.011)
    with pytest.raises(netspec.SpecError, match="numpy only"):
        net.train(rows, engine="compiled")
    with pytest.raises(ValueError, match="built in"):
        netspec.register_loss("squared", min, min)


def test_ties_pulls_and_dense_blocks_have_the_right_gradient(engine):
    rng = np.random.default_rng(0)
    spec = {
        "inputs": ["a", "b", "c"],
        "nodes": {
            "h": {"size": 4, "from": {"inputs": rng.normal(size=(4, 3))}, "bias": {"value": 0.2, "tie": "t"}},
            "g": {"size": 3, "from": {"h": {"value": rng.normal(size=(3, 4)), "pull": 2, "toward": 0.5}}},
            "y": {"from": {"g": {"value": -0.4, "tie": "u"}, "a": {"tie": "t"}}, "threshold": {"tie": "u"}},
        },
        "outputs": ["y"],
    }
    data = {name: rng.random(50) for name in "abcy"}
    net = netspec.from_dict(spec)
    assert (net.weights["a", "y"], net.biases["y"]) == (0.2, 0.4)
    assert oracle.worst_gradient_error(net, data, decay=0.5, decay_biases=True, engine=engine) < 1e-8


def test_a_product_with_a_zero_in_it_has_a_gradient(engine):
    node = {"from": {"a": 0, "b": 3}, "combine": "product", "activation": "linear"}
    net = netspec.from_dict({"inputs": ["a", "b"], "nodes": {"y": node}, "outputs": ["y"]})
    _, gradient = net.gradient({"a": 2, "b": 5, "y": 1}, decay=0, engine=engine)
    assert dict(gradient.weights) == {("a", "y"): -30.0, ("b", "y"): 0.0}


@pytest.mark.parametrize(
    ("jump", "derivative"), [("step", 0.19661193324148185), ("sign", 0.41997434161402614)]
)
def test_a_jump_runs_exactly_and_trains_through_a_smooth_derivative(jump, derivative, engine):
    net = netspec.from_dict(
        {"inputs": ["x"], "nodes": {"y": {"from": {"x": 1}, "activation": jump}}, "outputs": "y"}
    )
    assert net.predict({"x": [0, 1]}, engine=engine)["y"].tolist() == [1, 1]
    assert net.gradient({"x": 1, "y": 0}, engine=engine)[1].biases["y"] == pytest.approx(derivative)


@pytest.mark.parametrize(("dtype", "ulps"), [("float64", 4), ("float32", 6)])
@pytest.mark.parametrize("activation", ["exp", "log", "tanh", "sigmoid", "softplus", "relu", "sin"])
def test_compiled_functions_are_accurate_and_keep_infinities_and_nan(activation, dtype, ulps):
    net = netspec.from_dict({"inputs": ["x"], "nodes": {"y": {"from": {"x": 1}, "activation": activation}}})
    info = np.finfo(dtype)
    sizes = np.geomspace(float(info.smallest_subnormal), float(info.max) / 2, 3000)
    x = np.concatenate([sizes, -sizes, np.linspace(-760, 760, 20001), [0, np.inf, -np.inf, np.nan]]).astype(
        dtype
    )
    results = []
    for engine, precision in (("compiled", dtype), ("numpy", "float64")):
        executor = Executor(net.graph.plan, Scored(), engine, precision)
        executor.weights[:] = net.values
        with np.errstate(over="ignore"):
            results.append(executor.run(x[None], np.array([1]))[0].astype(dtype))
    np.testing.assert_allclose(*results, rtol=ulps * info.eps, atol=2 * info.tiny)


@pytest.mark.parametrize("rows", [1, 3, 5, 31, 32, 33, 700])
def test_the_engines_agree_at_any_number_of_rows(rows):
    spec, data = oracle.random_spec(1, rows=rows)
    (plain, by_plain), (compiled, by_compiled) = (
        netspec.from_dict(spec).gradient(data, engine=engine) for engine in ("numpy", "compiled")
    )
    assert compiled == pytest.approx(plain, rel=1e-12)
    np.testing.assert_allclose(by_compiled.values, by_plain.values, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(
    "settings",
    [{"optimizer": "lbfgs"}, {"optimizer": "adam", "batch": "all"}, {"batch": 9000}, {"batch": 700}],
)
def test_the_number_of_threads_changes_nothing(settings):
    spec, data = oracle.random_spec(2, rows=20_000)
    net, settings = netspec.from_dict(spec), {**settings, "epochs": 3, "restarts": 1}
    one, three = (net.train(data, threads=n, engine="compiled", **settings).network.values for n in (1, 3))
    assert one.tolist() == three.tolist()
    np.testing.assert_allclose(one, net.train(data, engine="numpy", **settings).network.values, rtol=1e-7)


def test_short_jobs_stay_on_numpy_and_long_ones_are_compiled(car):
    assert choose_engine(car.graph.plan, Scored(), 576, 100) == "numpy"
    assert choose_engine(car.graph.plan, Scored(), 1, 576 * 100) == "compiled"
    assert choose_engine(car.graph.plan, Scored((8,), ("squared",)), 1, 576 * 100_000) == "unrolled"


def test_a_larger_network_is_unrolled_only_for_a_job_that_repays_the_wait():
    nodes = {"h": {"from": "inputs", "size": 150}, "y": {"from": "h"}}
    plan = netspec.from_dict({"inputs": ["a", "b"], "nodes": nodes, "outputs": "y"}).graph.plan
    scored = Scored((plan.nodes - 1,), ("squared",))
    assert [choose_engine(plan, scored, 1, passes) for passes in (1e6, 1e8)] == ["compiled", "unrolled"]


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-11), ("float32", 1e-4)])
@pytest.mark.parametrize(
    ("sizes", "rows"), [((TILE_BYTES // 4, 16, 17), 50), ((33, 131, 65), 70), ((70, 64, 18), 3)]
)
def test_dense_blocks_of_any_shape_agree_with_blas(sizes, rows, dtype, error):
    rng, inputs = np.random.default_rng(0), [f"x{at:02}" for at in range(sizes[0])]
    nodes = {
        "g": {"size": sizes[1], "from": {"inputs": rng.normal(size=sizes[1::-1]) / 6}, "bias": 0.1},
        "h": {"size": sizes[2], "from": {"g": rng.normal(size=sizes[:0:-1]) / 6}, "activation": "softplus"},
        "y": {"from": {"h": 0.02, "g[3]": -1, "x01": 0.5}},
    }
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"})
    assert DENSE in Executor(net.graph.plan, Scored(), "compiled", dtype).net.form
    data = dict(zip([*inputs, "y"], rng.random((sizes[0] + 1, rows)), strict=True))
    plain, by_plain = net.gradient(data, engine="numpy")
    compiled, by_compiled = net.gradient(data, engine="compiled", dtype=dtype)
    assert compiled == pytest.approx(plain, rel=error)
    np.testing.assert_allclose(by_compiled.values, by_plain.values, rtol=error, atol=error / 1000)


@pytest.mark.parametrize("edges", [63, 64, 65, 128, 1000])
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-11), ("float32", 1e-4)])
def test_sparse_gradients_agree_however_the_edges_fill_their_runs(edges, dtype, error):
    rng, names = np.random.default_rng(edges), [f"n{at:02}" for at in range(60)]
    nodes = {name: {"from": {names[at - 1]: 0.5}} for at, name in enumerate(names) if at}
    sources, targets = np.triu_indices(len(names), 2)
    for at in rng.choice(len(sources), edges - len(nodes), replace=False):
        nodes[names[targets[at]]]["from"][names[sources[at]]] = rng.normal()
    net = netspec.from_dict({"inputs": names[:1], "nodes": nodes, "outputs": names[-1]})
    data = {names[0]: rng.normal(size=150), names[-1]: rng.random(150)}
    wanted = net.gradient(data, engine="numpy")[1].values
    found = net.gradient(data, engine="compiled", dtype=dtype)[1].values
    np.testing.assert_allclose(found, wanted, rtol=error, atol=error / 1000)


def test_the_engines_agree_with_the_other_width_of_register():
    program = f"""
import numpy as np
np.show_config = lambda mode: {{"SIMD Extensions": {{"found": {[] if TILE_BYTES == 256 else ["X86_V4"]}}}}}
import netspec, oracle
from netspec.engine import buffers
assert buffers.TILE_BYTES != {TILE_BYTES}
spec, data = oracle.random_spec(1, rows=150)
small = {{"inputs": ["a"], "nodes": {{"h": {{"from": "a", "size": 3}}, "yes": {{"from": "h"}}}}, "outputs": "yes"}}
for spec, settings in ((spec, {{"batch": 70}}), (small, {{"batch": 70}}), (small, {{"batch": 1, "restarts": 9}})):
    net = netspec.from_dict(spec)
    fits = [net.train(data, engine=e, epochs=2, rate=0.001, **settings) for e in ("numpy", "unrolled")]
    np.testing.assert_allclose(*(fit.network.values for fit in fits), rtol=1e-8, atol=1e-12)
"""
    tests = Path(oracle.__file__).parent
    ran = subprocess.run([sys.executable, "-c", program], cwd=tests, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_derivatives_that_take_the_place_of_values_give_the_same_gradient():
    for seed in range(4):
        spec, data = oracle.random_spec(seed)
        sums = {
            name: {k: node[k] for k in ("from", "bias", "activation")}
            for name, node in spec["nodes"].items()
            if name[0] == "n"
        }
        net = netspec.from_dict(
            {**spec, "nodes": sums, "outputs": {"n0": {}, "n13": {"column": "yes", "importance": 1}}}
        )
        net = net.overlay({"nodes.n13.activation": "sigmoid"})
        assert Executor(net.graph.plan, Scored(), "compiled", float).net.in_place
        assert oracle.worst_gradient_error(net, data, engine="compiled") < 1e-7


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam", "batch": 100},
        {"optimizer": "sgd", "momentum": 0.5, "tolerance": 0, "decay": 0},
        {"optimizer": "rprop+"},
    ],
)
@pytest.mark.parametrize("edge", [0.1, {"value": 0.01, "min": 0.0}, {"value": 0.1, "tie": "both"}])
def test_an_update_that_threads_share_is_that_of_numpy(settings, edge):
    rng, inputs = np.random.default_rng(0), [f"x{at:03}" for at in range(100)]
    nodes = {
        "h": {"size": 90, "from": "inputs"},
        "k": {"from": {"x000": edge, "x001": edge}},
        "y": {"from": ["h", "k"]},
    }
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"})
    data = dict(zip([*inputs, "y"], rng.random((101, 230)), strict=True))
    plain, one, two = (
        net.train(data, engine=engine, threads=threads, epochs=5, weights="last", **settings).network.values
        for engine, threads in (("numpy", 1), ("compiled", 1), ("compiled", 2))
    )
    assert one.tolist() == two.tolist()
    np.testing.assert_allclose(two, plain, atol=1e-9)


def test_a_spec_s_own_activation_compiles_though_a_registered_one_has_its_name():
    netspec.register_activation("cubed", lambda z: z**3, lambda z, y: 3 * z**2)
    nodes = {"x": {"from": {"x": 0.5, "u": 1}, "activation": "cubed"}}
    net = netspec.from_dict({"inputs": ["u"], "activations": {"cubed": "z / 2"}, "loops": {}, "nodes": nodes})
    assert net.trace({"u": [3.0]}, engine="compiled")["x"] == pytest.approx([2])


def test_a_batch_with_more_shards_than_all_the_rows_have_is_shared_safely():
    rng, inputs = np.random.default_rng(0), [f"x{at:03}" for at in range(100)]
    nodes = {"h": {"size": 200, "from": "inputs"}, "y": {"from": "h"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"})
    data = dict(zip([*inputs, "y"], rng.random((101, 5)), strict=True))
    one, two = (net.train(data, engine="compiled", batch=4, epochs=2000, threads=n) for n in (1, 2))
    assert one.network.values.tolist() == two.network.values.tolist()


@pytest.mark.parametrize(
    ("rows", "dtype", "is_large"),
    [
        (3, "float64", False),
        (14, "float64", False),
        (70, "float64", False),
        (70, "float64", True),
        (70, "float32", False),
    ],
)
def test_groups_that_share_their_sources_agree_with_numpy(rows, dtype, is_large, monkeypatch):
    """Groups of odd and even sizes, and a lone node, read scattered inputs and each other."""
    monkeypatch.setattr("netspec.engine.executor._LARGE", 0)
    monkeypatch.setattr("netspec.engine.buffers._MANY_BUNDLED", 0 if is_large else 10_000)
    rng, inputs = np.random.default_rng(rows), [f"x{at:02}" for at in range(60)]
    nodes = {
        f"t{size}": {"size": size, "from": rng.choice(inputs, 9 * size, replace=False).tolist()}
        for size in (1, 2, 3, 6)
    }
    nodes["top"] = {"size": 5, "from": [*nodes, *inputs[::7]], "activation": "tanh"}
    nodes["y"] = {"from": ["top", "t3"]}
    data = {name: rng.normal(size=rows) for name in inputs} | {"y": rng.random(rows)}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": "y"}).train(data, epochs=0).network
    flat = Executor(net.graph.plan, Scored(), "compiled", dtype).net
    assert list(flat.form).count(BUNDLED) == 2
    assert (flat.bundle.shape[1] > 2) == is_large
    plain, compiled = (net.gradient(data, engine=name, dtype=dtype) for name in ("numpy", "compiled"))
    within = 1e-12 if dtype == "float64" else 1e-5
    assert compiled[0] == pytest.approx(plain[0], abs=within)
    np.testing.assert_allclose(compiled[1].values, plain[1].values, atol=within)
