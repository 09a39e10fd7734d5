"""Sparse rows give what the same rows give when every cell is stored."""

import numpy as np
import pytest
from scipy.sparse import csc_array

import netspec
from netspec.engine import Evaluator, Executor, Scored, with_lookups
from netspec.optim.folding import Reduced
from netspec.sparse import PartlySparse

WORDS = [f"w{at:02}" for at in range(40)]


def wiring(rng, size, mixed):
    def some(count):
        return rng.choice(WORDS, count, replace=False).tolist()

    nodes = {
        f"g{at}": {"size": size, "from": [*some(9), "x", *(["g0"] if at else [])], "activation": "tanh"}
        for at in range(4)
    }
    nodes["y"] = {"from": ["g1", "g2", "g3"], "activation": "linear"}
    if mixed:
        nodes["p"] = {"from": [*some(2), "x"], "combine": "max", "activation": "gaussian"}
        nodes["dense"] = {"size": 17, "from": ["g1", *some(1)]}
        nodes["y"]["from"] += ["p", "dense", *some(5)]
    return netspec.from_dict(
        {"inputs": [*WORDS[:20], "x", *WORDS[20:]], "nodes": nodes, "outputs": "y"}
    ).graph


def rows_for(graph, rng, rows, head):
    is_sparse = np.pad([name != "x" for name in graph.names[: graph.plan.inputs]], (head, 0))
    table = rng.uniform(0.5, 2, (len(is_sparse), rows))
    table[is_sparse] *= rng.random((len(WORDS), rows)) < 0.1
    return table, PartlySparse(is_sparse, table[~is_sparse], csc_array(table[is_sparse]))


@pytest.mark.parametrize("rows", [1, 37, 200])
@pytest.mark.parametrize(("size", "mixed"), [(6, False), (1, True)])
def test_lookups_give_the_same_values_and_gradient(size, mixed, rows, engine):
    rng = np.random.default_rng(rows)
    graph = wiring(rng, size, mixed)
    plan, weights, output = graph.plan, rng.uniform(0.1, 0.6, graph.plan.size), graph.index["y"]
    table, sparse = rows_for(graph, rng, rows, 2)

    def measured(plan, parameters, output, table, weights):
        executor = Executor(plan, Scored((int(output),), ("squared",)), engine, float)
        evaluator = Evaluator(executor, parameters, table, rows, (0, 0), mostly_gradient=True, spinning=False)
        return evaluator.begin(weights).measure(), evaluator.gradient

    own = with_lookups(plan, sparse.is_sparse[2:])
    assert own.is_looked_up.sum() == len(WORDS) - 2 * mixed
    parameters = Reduced(plan, own.plan, own.param, own.number).parameters(graph.parameters)
    loss, gradient = measured(plan, graph.parameters, output, table, weights)
    found = measured(own.plan, parameters, own.number[output], own.table(sparse), weights[own.param])
    assert found[0] == pytest.approx(loss, rel=1e-12)
    np.testing.assert_allclose(found[1], gradient[own.param], rtol=1e-9, atol=1e-13)

    executor = Executor(plan, Scored(), engine, float, held={graph.index["w03"]: 0.5})
    executor.weights[:] = weights
    inputs, sparse_inputs = rows_for(graph, rng, rows, 0)
    nodes = np.array([graph.index["w07"], *range(plan.inputs, plan.nodes)])
    np.testing.assert_allclose(executor.run(sparse_inputs, nodes), executor.run(inputs, nodes), rtol=1e-12)
