"""Random networks with loops, and a plain evaluator for them. Nothing here uses netspec's own arithmetic."""

import math

import numpy as np

FUNCTIONS = {
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh": math.tanh,
    "linear": lambda z: z,
    "sin": math.sin,
    "softsign": lambda z: z / (1 + abs(z)),
    "saturating": lambda z: 0.1 * z if z < 0 else z if z <= 0.5 else 1 - 0.25 / z,
}
OWN = {
    "softsign": "z / (1 + abs(z))",
    "saturating": "where(z < 0, 0.1 * z, where(z <= 0.5, z, 1 - 0.25 / z))",
}
POINTS = [[-1.0, 0.2], [0.1, -0.1], [1.5, 0.3]]


def random_spec(seed, loops=None, nodes=9, rows=37):
    """Every node may read any node, itself too, and weights are small enough to settle. Also gives rows."""
    rng = np.random.default_rng(seed)
    names = [f"n{k}" for k in range(nodes)]
    spec = {"inputs": ["a", "b"], "nodes": {}, "loops": loops or {"tolerance": 1e-13}, "activations": OWN}
    for name in names:
        sources = [
            str(rng.choice(["a", "b"])),
            *map(str, rng.choice([*names, "mix", "bent"], 3, replace=False)),
        ]
        spec["nodes"][name] = {
            "from": {
                source: float(rng.uniform(-0.3, 0.3) * (3 if source in "ab" else 1)) for source in sources
            },
            "bias": float(rng.normal() / 2),
            "activation": str(rng.choice(list(FUNCTIONS))),
            "combine": str(rng.choice(["sum", "sum", "sum", "max"])),
            "start": [0, float(rng.normal()), "a"][rng.integers(3)],
        }
    spec["parameters"] = {"k": float(rng.uniform(0.1, 0.3))}
    spec["nodes"]["mix"] = {"formula": "0.3 * mix + k * tanh(n0 * n1) + 0.1 * b", "start": 0.5}
    spec["nodes"]["bent"] = {
        "from": {"n2": {"curve": POINTS}, "bent": 0.4},
        "activation": "linear",
        "bias": 0.1,
    }
    spec["nodes"]["end"] = {"from": {"n3": 1.0, "mix": -0.5, "bent": 2.0}, "bias": 0.2}
    spec["outputs"] = {"end": {}, "n0": {"loss": "squared"}}
    data = {name: rng.normal(size=rows) for name in "ab"}
    return spec, data | {"end": rng.integers(2, size=rows), "n0": rng.uniform(0.1, 0.9, rows)}


def trajectory(spec, row, steps, hold=None):
    """The states from step 0, each as name to value."""

    def value(name, x):
        node = spec["nodes"][name]
        if name == "mix":
            return 0.3 * x["mix"] + spec["parameters"]["k"] * math.tanh(x["n0"] * x["n1"]) + 0.1 * x["b"]
        if name == "bent":
            return float(np.interp(x["n2"], *zip(*POINTS, strict=True))) + 0.4 * x["bent"] + 0.1
        total = {"sum": sum, "max": max}[node.get("combine", "sum")](
            w * x[s] for s, w in node["from"].items()
        )
        return FUNCTIONS[node.get("activation", "sigmoid")](total + node["bias"])

    given, hold = {"a": row["a"], "b": row["b"]}, hold or {}
    starts = {name: node.get("start", 0) for name, node in spec["nodes"].items()}
    states = [given | {name: given.get(start, start) for name, start in starts.items()} | hold]
    for _ in range(steps):
        states.append(given | {name: value(name, states[-1]) for name in spec["nodes"]} | hold)
    return states
