"""Random formulas, rules and curves against a plain evaluator and finite differences."""

import numpy as np
import pytest
from lowering.random_specs import INPUTS, condition, random_case, random_rows, random_spec

import netspec


def each_row(rows):
    return [dict(zip(rows, cells, strict=True)) for cells in zip(*rows.values(), strict=True)]


def values(net, rows, name, engine="numpy"):
    return net.run(
        net.dataset(rows | {"y": np.zeros(len(rows["a"]))}).inputs,
        [net.graph.index[name]],
        net.executor(1, engine),
    )[0]


def check_values(seed, engine):
    rng = np.random.default_rng(seed)
    (document, evaluate), rows = random_case(rng), random_rows(rng, 60)
    net, wanted = netspec.from_dict(document), [evaluate(row) for row in each_row(rows)]
    assert values(net, rows, "r", engine).tolist() == [row["r"] for row in wanted]
    for name in "fgy":
        assert values(net, rows, name, engine) == pytest.approx(
            [row[name] for row in wanted], rel=1e-11, abs=1e-12
        )


def check_gradient(seed, engine):
    rng = np.random.default_rng(seed)
    net = netspec.from_dict(random_spec(rng))
    rows = random_rows(rng, 40) | {"y": rng.normal(size=40)}
    _, gradient = net.gradient(rows, engine=engine, decay=0)
    parameters = net.graph.parameters
    direction = np.zeros(len(net.values))
    direction[parameters.free] = rng.normal(size=len(parameters.free))
    step = 1e-7 * parameters.apply_ties(direction)
    above, below = (
        net.revalued(net.values + s).gradient(rows, engine="numpy", decay=0)[0] for s in (step, -step)
    )
    assert (
        gradient.values @ np.where(np.isin(np.arange(len(step)), parameters.free), step, 0)
    ) == pytest.approx((above - below) / 2, rel=1e-4, abs=1e-13)


@pytest.mark.parametrize("seed", range(60))
def test_values_and_gradients(seed):
    check_values(seed, "numpy")
    check_gradient(seed, "numpy")


@pytest.mark.parametrize(("engine", "count"), [("compiled", 20), ("unrolled", 3)])
def test_values_and_gradients_on_the_compiled_engines(engine, count):
    for seed in range(100, 100 + count):
        check_values(seed, engine)
        check_gradient(seed, engine)


@pytest.mark.parametrize("seed", range(12))
def test_saving_and_loading_is_the_identity(seed, tmp_path):
    rng = np.random.default_rng(seed)
    document = random_spec(rng)
    document["nodes"]["s"] = {"rule": condition(rng, 2)[0], "soft": True, "from": ["a", "odd name"]}
    document["nodes"]["y"]["from"] |= {"s": {}, "b": {"curve": 4, "sign": "-"}}
    if seed % 3 == 0:  # enough weights for a table of values
        document["nodes"]["wide"] = {"from": "inputs", "size": 130, "activation": "tanh"}
        document["nodes"]["y"]["from"]["wide"] = {}
    rows = random_rows(rng, 80) | {"y": rng.normal(size=80)}
    trained = (
        netspec.from_dict(document)
        .train(rows, epochs=8, restarts=1, engine="numpy", optimizer="lbfgs")
        .network
    )
    trained.save(tmp_path / "one.toml")
    loaded = netspec.load(tmp_path / "one.toml")
    assert loaded.graph.names == trained.graph.names
    assert loaded.values.tolist() == trained.values.tolist()
    np.testing.assert_array_equal(loaded.beliefs, trained.beliefs)
    np.testing.assert_array_equal(
        loaded.gradient(rows, engine="numpy")[0], trained.gradient(rows, engine="numpy")[0]
    )


@pytest.mark.parametrize("seed", range(40))
def test_an_untrained_soft_rule_rounds_to_the_exact_one(seed):
    rng = np.random.default_rng(seed)
    text, holds = condition(rng, 3)
    rows = random_rows(rng, 200)
    nodes = {"y": {"rule": text, "soft": True, "from": ["a", "job"]}}
    net = netspec.from_dict({"inputs": INPUTS, "nodes": nodes, "outputs": ["y"]})
    assert (values(net, rows, "y") > 0.5).tolist() == [bool(holds(row)) for row in each_row(rows)]


def test_mutated_text_is_only_ever_a_spec_error():
    rng, refused = np.random.default_rng(0), 0
    pieces = [
        *"()[]`'\",.^*/-+<>=! \n\0e0",
        "__import__('os')",
        " and ",
        " not ",
        " in ",
        "1e999",
        "job",
        "z",
        "y",
        "^-",
    ]
    for _ in range(600):
        document = random_spec(rng)
        node = document["nodes"][("r", "f")[rng.integers(2)]]
        ((key, text),) = node.items()
        for at in rng.integers(len(text), size=rng.integers(1, 3)):
            text = (
                text[:at]
                + pieces[rng.integers(len(pieces))] * int(rng.integers(2))
                + text[at + rng.integers(4) :]
            )
        node[key] = text
        try:
            netspec.from_dict(document)
        except netspec.SpecError as error:
            refused += bool(str(error))
    assert 300 < refused < 600
