"""Small random networks that use every op, for tests that compare an analysis with brute force."""

import itertools

import numpy as np

import netspec

ACTIVATIONS = ["sigmoid", "linear", "tanh", "relu", "softplus", "step", "sign", "sin", "gaussian", "abs"]
PARTIAL = ["exp", "log", "reciprocal"]
COLOURS, SIZES = ["red", "green", "blue"], ["small", "medium", "large"]


def random_document(seed, activations=ACTIVATIONS):
    """Inputs a, b (numbers), size (levels), colour (categories) and on (a mask); the output is y."""
    rng = np.random.default_rng(seed)

    def number():
        return float(rng.integers(-2, 3) or 1) if rng.random() < 0.4 else float(rng.normal())

    inputs = {
        "a": {"range": [-1, 2], "scale": {"center": number(), "spread": number()}},
        "b": {"range": [0, 1], "scale": "none"},
        "size": {"levels": SIZES},
        "colour": {"categories": COLOURS},
        "on": {"range": [0, 1], "scale": "none"},
    }
    names, nodes = ["a", "b", "size", "colour[red]", "colour[blue]"], {}

    def sources(count):
        return [str(name) for name in rng.choice(names, count, replace=False)]

    for name in ["h1", "h2", "h3"]:
        combine = str(rng.choice(["sum"] * 5 + ["product", "min", "max", "distance"]))
        nodes[name] = {
            "from": {source: number() for source in sources(rng.integers(1, 4))},
            "combine": combine,
            "activation": str(rng.choice(activations)),
            **({"width": 0.5 + rng.random()} if combine == "distance" else {"bias": number()}),
        }
        names.append(name)
    if rng.random() < 0.4:
        weights = {source: [number() for _ in range(3)] for source in sources(2)}
        nodes["offered"] = {
            "size": 3,
            "from": {"on": [0, 1, 1]},
            "bias": [1, -0.5, -0.25],
            "activation": "step",
        }
        nodes["p"] = {"size": 3, "from": weights, "activation": "softmax", "mask": "offered"}
        names += ["p[0]", "p[1]"]
    last = {source: number() for source in [*names[-2:], *sources(1)]}
    nodes["y"] = {"from": last, "bias": number(), "activation": str(rng.choice(["linear", *activations]))}
    return {
        "inputs": inputs,
        "nodes": nodes,
        "outputs": {"y": {"scale": {"center": number(), "spread": number()}}},
    }


def random_net(seed, activations=ACTIVATIONS, **tables):
    return netspec.from_dict({**random_document(seed, activations), **tables})


def every_case(steps=13):
    """Columns over a grid of the inputs, and the grid's shape."""
    axes = {
        "a": np.linspace(-1, 2, steps),
        "b": np.linspace(0, 1, steps),
        "size": SIZES,
        "colour": COLOURS,
        "on": [0, 0.3, 1],
    }
    columns = zip(*itertools.product(*axes.values()), strict=True)
    return dict(zip(axes, map(list, columns), strict=True)), [len(values) for values in axes.values()]
