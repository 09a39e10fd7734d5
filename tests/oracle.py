"""Independent answers: random specs, an evaluator that takes one node and one row at a time, and finite differences.

Nothing here uses netspec's own arithmetic.
"""

import math
from functools import cache

import numpy as np

SMOOTH = {
    "sigmoid": lambda z: 0.5 + 0.5 * math.tanh(z / 2),
    "linear": lambda z: z,
    "tanh": math.tanh,
    "relu": lambda z: max(z, 0.0),
    "softplus": lambda z: float(np.logaddexp(0, z)),
    "sin": math.sin,
    "gaussian": lambda z: math.exp(-z * z / 2),
    "abs": abs,
    "exp": math.exp,
    "log": math.log,
    "reciprocal": lambda z: 1 / z,
}
ACTIVATIONS = {**SMOOTH, "step": lambda z: float(z >= 0), "sign": lambda z: 1.0 if z >= 0 else -1.0}
COMBINERS = ["sum", "sum", "sum", "product", "min", "max", "distance"]
CLASSES = ["p", "q", "r"]


def random_spec(seed, activations=SMOOTH, nodes=14, rows=37):
    """A spec with skip edges, every op, a masked softmax and outputs that feed other nodes; and rows for it."""
    rng = np.random.default_rng(seed)
    names = ["a", "b", "c", "d"]
    spec = {"inputs": {**{name: {} for name in names}, "on": {"columns": CLASSES}}, "nodes": {}}
    bounded = []

    def weights(sources):
        return {str(source): float(rng.normal()) for source in sources}

    for k in range(nodes):
        activation = str(rng.choice(list(activations))) if k else "tanh"
        node = {"activation": activation, "bias": float(rng.normal())}
        if activation in ("exp", "log", "reciprocal"):  # these need a sum that stays in a safe range
            node["from"] = {str(rng.choice(bounded)): float(rng.uniform(-0.5, 0.5))}
            node["bias"] = 1 + float(rng.random())
        else:
            node["from"] = weights(rng.choice(names, rng.integers(1, 4), replace=False))
            node["combine"] = str(rng.choice(COMBINERS))
            if node["combine"] == "distance":
                node["width"] = 1 + float(rng.random())
        names.append(f"n{k}")
        bounded += [names[-1]] if activation in ("sigmoid", "tanh", "sin", "gaussian") else []
        spec["nodes"][names[-1]] = node
    soft = {str(source): rng.normal(size=3).tolist() for source in rng.choice(bounded, 2)}
    spec["nodes"]["soft"] = {"members": CLASSES, "activation": "softmax", "from": soft, "mask": "on"}
    spec["nodes"]["yes"] = {"from": weights(["soft[p]", bounded[-1]]), "threshold": 0.3}
    spec["nodes"]["end"] = {"from": weights(["yes", *names[-4:]]), "activation": "tanh"}
    spec["outputs"] = {"n0": {"loss": "absolute"}, "soft": {}, "yes": {"importance": 2}, "end": {}}
    spec["data"] = {"row_weight": "count"}

    data = {name: rng.normal(size=rows) for name in "abcd"}
    answer = rng.integers(3, size=rows)
    data |= {name: 1.0 * ((rng.random(rows) < 0.7) | (answer == k)) for k, name in enumerate(CLASSES)}
    data["soft"] = [CLASSES[k] for k in answer]
    data["n0"] = np.where(rng.random(rows) < 0.2, np.nan, rng.uniform(-1, 1, rows))
    data |= {
        "yes": rng.integers(2, size=rows),
        "end": rng.uniform(-1, 1, rows),
        "count": rng.uniform(0, 2, rows),
    }
    return spec, data


def evaluate(spec, row):
    """Every node's value on one row of a `random_spec`."""

    @cache
    def value(name):
        if name in spec["inputs"]:
            return row[name]
        if name.startswith("soft["):
            sources = spec["nodes"]["soft"]["from"]
            sums = [sum(w[k] * value(source) for source, w in sources.items()) for k in range(3)]
            odds = {label: math.exp(z) * row[label] for label, z in zip(CLASSES, sums, strict=True)}
            return odds[name[5:-1]] / sum(odds.values())
        node = spec["nodes"][name]
        terms = [w * value(source) for source, w in node["from"].items()]
        if node.get("combine") == "distance":
            z = math.dist(list(node["from"].values()), [value(s) for s in node["from"]]) / node["width"]
        else:
            z = {"sum": sum, "product": math.prod, "min": min, "max": max}[node.get("combine", "sum")](terms)
        return ACTIVATIONS[node.get("activation", "sigmoid")](z + node.get("bias", -node.get("threshold", 0)))

    names = [name for name in spec["nodes"] if name != "soft"] + [f"soft[{label}]" for label in CLASSES]
    return {name: value(name) for name in names}


def each_row(data):
    return [dict(zip(data, cells, strict=True)) for cells in zip(*data.values(), strict=True)]


def objective(spec, data, decay):
    total = 0.0
    for row in each_row(data):
        y = evaluate(spec, row)
        loss = 0.0 if math.isnan(row["n0"]) else abs(y["n0"] - row["n0"])
        loss -= math.log(y[f"soft[{row['soft']}]"]) + 2 * math.log(y["yes"] if row["yes"] else 1 - y["yes"])
        total += row["count"] * (loss + (y["end"] - row["end"]) ** 2 / 2)
    used = list(spec["outputs"])
    for name in used:
        used += [source for source in spec["nodes"][name]["from"] if source in spec["nodes"].keys() - used]
    squares = sum(np.sum(np.square(w)) for name in used for w in spec["nodes"][name]["from"].values())
    return (total + decay * squares / 2) / sum(data["count"])


def worst_gradient_error(net, data, **settings):
    """The largest gap between the gradient and central differences of the loss, relative to the gradient's size."""
    _, gradient = net.gradient(data, **settings)
    worst, step = 0.0, 1e-6
    for kind in ("weights", "biases", "widths"):
        for key, value in getattr(net, kind).items():
            up, down = (
                net.with_values(**{kind: {key: value + h}}).gradient(data, **settings)[0]
                for h in (step, -step)
            )
            derivative = getattr(gradient, kind)[key]
            worst = max(worst, abs((up - down) / (2 * step) - derivative) / (1 + abs(derivative)))
    return worst
