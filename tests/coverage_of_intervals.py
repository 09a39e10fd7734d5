"""How often intervals hold the truth, on made-up tables. Run it for a large simulation: the argument is the trials."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import netspec

WORDS, EFFECTS = ["p", "q", "r"], np.array([0.0, 0.5, -0.4])
SHARES = np.array([1.0, 0.0, -1.0])  # of the effects, for each class


class Case(NamedTuple):
    activation: str
    rows: int = 400
    visits: int = 1
    """The rows of each subject. They share an effect and their word."""
    spread: float = 0.0
    """Of the logarithm of a count's rate."""
    hidden: int = 0
    is_first: bool = False
    """Whether the network is the first model, which trains its hidden nodes after its curves."""


CASES = {
    "regression": Case("linear"),
    "logistic": Case("sigmoid"),
    "softmax": Case("softmax"),
    "poisson": Case("exp"),
    "subjects": Case("linear", visits=8),
    "overdispersed": Case("exp", spread=0.7),
    "hidden nodes": Case("linear", hidden=4),
    "interactions": Case("linear", hidden=32, is_first=True),
    "logistic interactions": Case("sigmoid", hidden=32, is_first=True),
}


def shape(name, x):
    return {"wave": lambda: np.sin(2 * x), "line": lambda: 0.5 * x, "noise": lambda: 0 * x}[name]()


def draw(case, rng, rows):
    """A table, and the expected value of each row's target."""
    data = {name: rng.uniform(-2, 2, rows) for name in ("wave", "line", "noise")}
    data |= {"years": rng.uniform(0.5, 2, rows), "id": np.arange(rows) // case.visits}
    kind = rng.integers(3, size=rows)[data["id"]]
    z = shape("wave", data["wave"]) + shape("line", data["line"]) + EFFECTS[kind]
    z += 0.4 * data["wave"] * data["line"] * bool(case.hidden)
    if case.activation == "softmax":
        mean = softmax(np.outer(SHARES, z), axis=0)
        y = np.array(WORDS)[(np.log(mean) + rng.gumbel(size=mean.shape)).argmax(axis=0)]
    elif case.activation == "sigmoid":
        y = 1.0 * (rng.random(rows) < (mean := expit(z)))
    elif case.activation == "exp":
        mean = data["years"] * np.exp(z)
        y = rng.poisson(mean * rng.lognormal(-(case.spread**2) / 2, case.spread, rows))
    else:
        mean, y = z, rng.normal(z) + (case.visits > 1) * rng.normal(size=rows)[data["id"]]
    return data | {"kind": np.array(WORDS)[kind], "y": y}, np.atleast_2d(mean)


def network(case):
    sources = {"wave": {"curve": True}, "noise": {"curve": True}, "line": {}, "kind": {}}
    nodes = {"y": {"from": sources, "activation": case.activation}}
    if case.activation == "softmax":
        nodes["y"]["members"] = WORDS
    if case.hidden:
        nodes["h"], sources["h"] = {"from": "inputs", "size": case.hidden, "activation": "tanh"}, {}
    return netspec.from_dict(
        {
            "inputs": {"wave": {}, "line": {}, "noise": {}, "kind": {"categories": WORDS}},
            "nodes": nodes,
            "outputs": {"y": {"loss": "poisson", "exposure": "years"} if case.activation == "exp" else {}},
            "data": {"group": "id"} if case.visits > 1 else {},
            "train": {"restarts": 1},
        }
    )


def first_model(case, data):
    with TemporaryDirectory() as folder:
        table = pd.DataFrame(data).drop(columns=["id", "years"])
        table.to_csv(file := Path(folder, "table.csv"), index=False)
        size = {"nodes.hidden.size": case.hidden}
        return netspec.load(netspec.new(Path(folder, "first.toml"), data=file, target="y", set=size).path)


def coverage(case, trials, level=0.95, seed=0):
    """The share of weights, of points on curves and of predictions whose interval holds the true value."""
    net, rng = network(case), np.random.default_rng(seed)
    hits = {"weights": [], "curves": [], "flat curves": [], "predictions": []}

    def note(kind, interval, truth):
        hits[kind].append(np.mean((interval.low <= truth) & (truth <= interval.high)))

    for _ in range(trials):
        (data, _), (new, means) = draw(case, rng, case.rows), draw(case, rng, 50)
        net = first_model(case, data) if case.is_first else net
        found = net.train(data).network.uncertainty(data, level=level)
        if found.has_predictions:
            for interval, mean in zip(found.predict(new).values(), means, strict=True):
                note("predictions", interval, mean)
        shares = {"y": 1, **{f"y[{word}]": share for word, share in zip(WORDS, SHARES, strict=True)}}
        effects = EFFECTS - np.mean([EFFECTS[WORDS.index(word)] for word in data["kind"]])
        weights = {
            "line": 0.5,
            **{f"kind[{word}]": effect for word, effect in zip(WORDS, effects, strict=True)},
        }
        # Hidden nodes can take over any part of an effect, so it then has no true value.
        for (source, node), interval in () if case.hidden else found.weights.items():
            note("weights", interval, shares[node] * weights[source])
        for each in () if case.hidden else found.effects:
            if each.shape == "curve":
                truth = shape(each.input, each.x) - shape(each.input, data[each.input]).mean()
                truth *= shares[each.node]
                note("curves" if truth.any() else "flat curves", each.band, truth)
    return {kind: float(np.mean(found)) for kind, found in hits.items() if found}


if __name__ == "__main__":
    for name, case in CASES.items():
        found = coverage(case, int(sys.argv[1]) if sys.argv[1:] else 200, seed=1)
        print(f"{name:22}", "  ".join(f"{kind} {share:.1%}" for kind, share in found.items()), flush=True)
