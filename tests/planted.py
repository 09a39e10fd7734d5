"""Rows made by a known sparse network, and specs for them."""

import numpy as np

import netspec

INPUTS = list("abcdef")
TRUE = {"p": ["a", "b"], "q": ["c", "d"], "r": ["e", "f"], "y": ["p", "q", "r"]}


def rows(seed=0, count=300, noise=0.1):
    rng = np.random.default_rng(seed)
    a, b, c, d, e, f = x = rng.standard_normal((6, count))
    y = 2 * np.tanh(1.5 * a - 1.2 * b) - 1.5 * np.tanh(c + 1.4 * d + 0.5) + 1.8 * np.tanh(1.3 * e - f - 0.4)
    return {**dict(zip(INPUTS, x, strict=True)), "y": y + noise * rng.standard_normal(count)}


def network(wiring=TRUE, data=None, **tables):
    """With `data`, the spec holds the rows itself, and a quarter of them are for testing."""
    nodes = {name: {"from": sources, "activation": "tanh"} for name, sources in wiring.items()}
    nodes["y"]["activation"] = "linear"
    document = {"inputs": INPUTS, "nodes": nodes, "outputs": ["y"], "train": {"restarts": 1, "epochs": 60}}
    if data is not None:
        document["data"] = {"columns": list(data), "rows": np.array(list(data.values())).T, "test": 0.25}
    return netspec.from_dict(document | tables)


def with_other_test_targets(wiring, data):
    changed = data["y"].copy()
    changed[network(wiring, data).split().test.rows] += 50
    return network(wiring, {**data, "y": changed})
