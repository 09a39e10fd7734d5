"""Networks and rows that the tests of every format share."""

import numpy as np

import netspec
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.scaffold.examples import examples

SENTINELS = ["=1+1", '"); import os', "</script>"]
_BUILT_IN = [op.name for op in ACTIVATIONS.ops[: ACTIVATIONS.built_in] if op.name != "softmax"]


def every_op(seed, wide=0):
    """A random DAG with every activation and combiner, a masked softmax, and every kind of input."""
    rng = np.random.default_rng(seed)

    def number(low=-1.0, high=1.0):
        return float(rng.uniform(low, high))

    inputs = {
        "a": {"scale": {"center": number(), "spread": number(0.5, 2)}, "missing": number()},
        "b": {"column": "b column", "range": [-2, 2]},
        "size": {"levels": ["small", "2", "big"], "missing": "2"},
        "grade": {"levels": {"F": -1.5, "A": 2.25}, "scale": {"center": 0.5, "spread": 2}},
        "colour": {"categories": ["red", "green", "blue"], "missing": "green"},
        "offered": {"columns": ["bus", "car", "walk"], "scale": "none"},
        "many": {
            "columns": [f"m{k}" for k in range(wide + 2)],
            "missing": [number() for _ in range(wide + 2)],
        },
    }
    pool = ["a", "b", "size", "grade", "colour[red]", "colour[blue]", "many[m0]", "many[m1]", "constant"]
    nodes = {"constant": {"bias": number(), "activation": "tanh"}}
    combiners = list(COMBINERS)
    for k, activation in enumerate(rng.permutation(_BUILT_IN * 2).tolist()):
        combine = combiners[k % len(combiners)]
        sources = rng.choice(pool, rng.integers(1, 4), replace=False).tolist()
        node = {"from": {name: number() for name in sources}, "combine": combine, "activation": activation}
        node |= {"width": number(0.5, 2)} if combine == "distance" else {}
        node |= [{"bias": number()}, {"threshold": number()}, {"bias": False}][k % 3]
        if activation in ("log", "reciprocal", "exp", "sqrt"):  # kept where they are finite
            nodes[f"gate{k}"] = {"from": {name: number() for name in sources}}
            node = {"from": {f"gate{k}": number(0.5, 1)}, "bias": number(0.1, 1), "activation": activation}
        nodes[f"n{k}"] = node
        pool.append(f"n{k}")
    for combine in combiners:
        unit = COMBINERS[combine].unit_weights
        sources = {"many": {} if unit else {"value": rng.uniform(-1, 1, wide + 2).tolist()}, "a": number()}
        nodes[f"wide {combine}"] = {"from": sources, "combine": combine, "activation": "tanh"}
        pool.append(f"wide {combine}")
    tied = {"value": number(0, 1), "tie": "shared", "sign": "+", "max": 2}
    nodes["h"] = {
        "size": 3,
        "activation": "tanh",
        "from": {name: {"value": rng.uniform(-0.3, 0.3, 3).tolist()} for name in pool},
        "bias": {"value": [number(), number(), number()], "min": -1, "pull": 0.5},
    }
    nodes["h[1]"] = {"activation": "softplus", "from": {"a": False}}
    nodes["mode"] = {
        "members": ["walk", "bus", "car"],
        "activation": "softmax",
        "mask": "offered",
        "from": {
            "h": {"value": rng.uniform(-2, 2, (3, 3)).tolist()},
            "offered": {**tied, "connect": "pairs"},
        },
    }
    nodes["yes"] = {
        "from": {"mode[bus]": number(), "h[0]": {"value": number(), "fixed": True}},
        "threshold": tied,
    }
    nodes["y"] = {"from": {"yes": number(), **{name: number() for name in pool}}, "activation": "linear"}
    outputs = {
        "mode": {"column": "chosen"},
        "yes": {"positive": ["y"], "cutoff": 0.4},
        "y": {"scale": {"center": 20, "spread": number(2, 5)}, "loss": "absolute", "importance": 2},
    }
    return netspec.from_dict({"name": f"random {seed}", "inputs": inputs, "nodes": nodes, "outputs": outputs})


def with_sentinels():
    """Each sentinel is the network's name, an input, a node, a level and a class."""
    a, b, c = SENTINELS
    inputs = {a: {"levels": SENTINELS, "label": b}, c: {"categories": SENTINELS}}
    nodes = {
        b: {"from": {a: {"value": 0.5, "tie": c}, c: [1, -1, 2]}, "note": a},
        "out": {"members": SENTINELS, "activation": "softmax", "from": {b: [3, -1, 0], a: [-1, 1, 0.4]}},
    }
    return netspec.from_dict(
        {"name": " ".join(SENTINELS), "inputs": inputs, "nodes": nodes, "outputs": [b, "out"]}
    )


def shipped():
    return sorted(name for name in examples() if "/" in name)


def example(name):
    """A shipped example, with seeded numbers for the weights that it leaves to training."""
    net, rng = netspec.load(examples()[name]), np.random.default_rng(0)
    return net.with_values({edge: _inside(net, edge, rng) for edge, w in net.weights.items() if np.isnan(w)})


def _inside(net, edge, rng):
    param, parameters = net.weights.param(edge), net.graph.parameters
    return float(np.clip(rng.normal(0, 0.5), parameters.lower[param], parameters.upper[param]))


def network(name):
    """By a test's parameter: a seed, "wide", "sentinels", or the name of an example."""
    if isinstance(name, int):
        return every_op(name)
    return (
        every_op(9, wide=70) if name == "wide" else with_sentinels() if name == "sentinels" else example(name)
    )


LOOPED = [name for name in shipped() if "\n[loops]" in examples()[name].read_text()]
NETWORKS = [0, 1, 2, "wide", "sentinels", *(name for name in shipped() if name not in LOOPED)]


def rows_for(net, count=12, seed=0, empty=True):
    """Random columns, with some cells empty where the input has a fill, and some of each mask off."""
    rng, encoding, columns = np.random.default_rng(seed), net.fitted_encoding, {}
    switches = net.graph.plan.mask[net.graph.plan.mask >= 0].tolist()
    for field in encoding.fields:
        for column, feature in zip(field.columns, field.features, strict=False):
            if field.words:
                cells = [field.words[k] for k in rng.integers(len(field.words), size=count)]
            elif feature in switches:
                cells = [
                    float(k % 2 == 0 or k % len(field.features) != feature % len(field.features))
                    for k in range(count)
                ]
            else:
                cells = (
                    encoding.inputs.center[feature] + encoding.inputs.spread[feature] * rng.normal(size=count)
                ).tolist()
            if empty and not np.isnan(encoding.fill[feature]):
                cells = [None if rng.random() < 0.25 else cell for cell in cells]
            columns[column] = cells
    return columns


def cases_of(columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def columns_of(cases):
    return {name: [case[name] for case in cases] for name in cases[0]}


def assert_same(found, wanted, tolerance=1e-10):
    assert set(found) == set(wanted)
    for name, column in wanted.items():
        if np.asarray(column).dtype.kind == "f":
            np.testing.assert_allclose(
                np.array(found[name], float), column, tolerance, tolerance, err_msg=name
            )
        else:
            assert list(found[name]) == list(column), name


SNNS_FILE = """SNNS network definition file V1.4-3D

network name : small
no. of units : 5
no. of connections : 5

type definition section :

name | act func | out func     | sites
-----|----------|--------------|------
bent | Act_TanH | Out_Identity |
-----|----------|--------------|------

unit default section :

act | bias | st | subnet | layer | act func     | out func
----|------|----|--------|-------|--------------|-------------
0.0 | 0.25 | h  |      0 |     1 | Act_Logistic | Out_Identity
----|------|----|--------|-------|--------------|-------------

unit definition section :

no. | typeName | unitName | act | bias | st | position | act func | out func | sites
----|----------|----------|-----|------|----|----------|----------|----------|------
  1 |          | a        | 0.0 |  9.0 | i  | 1, 1, 0  |||
  2 |          |          | 0.0 |  9.0 | i  | 1, 2, 0  |||
  3 | bent     | twin     | 0.0 |  1.0 |    | 2, 1, 0  |||
  4 |          | twin     | 0.0 |  9.0 | h  | 2, 2, 0  | Act_Identity ||
  5 |          | out      | 0.0 |      | o  | 3, 1, 0  |||
----|----------|----------|-----|------|----|----------|----------|----------|------

connection definition section :

target | site | source:weight
-------|------|--------------
     3 |      |  1: 1.0,
                 2:-0.5
     4 |      |  2: 0.5
     5 |      |  3: 2.0,  4:-3.0
-------|------|--------------
"""

FANN_FILE = """FANN_FLO_2.1
num_layers=3
network_type=0
layer_sizes=2 2 2
scale_included=0
neurons (num_inputs, activation_function, activation_steepness)=\
(0, 0, 0.0) (0, 0, 0.0) (2, 3, 0.5) (0, 3, 0.5) (2, 0, 1.0) (0, 0, 0.5)
connections (connected_to_neuron, weight)=(0, 1.5) (1, -0.5) (2, 2.0) (3, 0.25)
"""


def neat_file():
    functions = {
        "activation": {"name": "sigmoid", "custom": False},
        "aggregation": {"name": "sum", "custom": False},
    }
    return {
        "network_type": "feedforward",
        "topology": {"input_keys": [-1], "output_keys": [0]},
        "nodes": [{"id": key, "bias": 0.5, "response": 1.0, **functions} for key in (0, 7)],
        "connections": [{"from": a, "to": b, "weight": 1.5, "enabled": True} for a, b in ((-1, 7), (7, 0))],
    }
