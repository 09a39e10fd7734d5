"""The perceptron primer: gates by hand, gates by backprop, and the effect of rate and momentum."""

import numpy as np
from netspec.examples.reporting import Study, diagnosis

import netspec
from renderer.plots import learning_curves, score_grid

study = Study(__file__, __doc__)
TRUTH = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
GATES = ["and", "or", "xor"]

# The same truth table from hand-weighted steps and from trained sigmoids.
gates, fit = study.load("gates"), study.load("learned").train()
study.figure("gates", gates.diagram())
study.figure("learned", fit.network.diagram())
hand, learned = gates.predict(TRUTH), fit.network.predict(TRUTH)
columns = TRUTH | {gate: hand[gate] for gate in GATES}
columns |= {f"learned {gate}": learned[gate].round(2) for gate in GATES}
study.table("truth", [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])

# Backprop does not find XOR from every start, and never without a hidden layer.
rows = []
for label, variant in (("3 hidden nodes", None), ("no hidden nodes", "flat")):
    net = study.load("learned", variant=variant)
    fits = [net.train(seed=seed, engine="compiled") for seed in range(5 if study.quick else 100)]
    right = {gate: sum(f.metrics["train"][gate]["accuracy"] == 1 for f in fits) for gate in GATES}
    rows.append(
        {"xor has": label, "starts": len(fits), **right, "median epochs": np.median([f.epochs for f in fits])}
    )
study.table("starts", rows)

# Rate against momentum, each pair cross-validated within the training rows.
net = study.load("layers")
grid = {"train.rate": [0.001, 0.1, 10], "train.momentum": [0, 0.99]} if study.quick else None
result = netspec.sweep(net, grid, folds=2 if study.quick else 5, workers=1)
rates, momenta = result.grid.values()
table = result.table()
accuracy, problems = (np.reshape(table[key], (len(rates), -1)) for key in ("accuracy", "problems"))
rows = [
    {"rate": rate}
    | {f"momentum {m}": f"{accuracy[r, c]:.0%} {problems[r, c]}".strip() for c, m in enumerate(momenta)}
    for r, rate in enumerate(rates)
]
study.table("rate-momentum", rows)
study.figure(
    "rate-momentum",
    score_grid(rates, momenta, 100 * accuracy, keys=("rate", "momentum"), metric="held-out accuracy, %"),
)

fit = net.train()
counts = {"weights": len(net.weights), "biases": len(net.biases)}
study.table(
    "layers",
    [
        counts
        | {side: fit.metrics[side]["y"]["accuracy"] for side in ("train", "test")}
        | {"diagnosis": diagnosis(fit)}
    ],
    percent="train|test",
)
curves = {f"rate {rate}": net.train(rate=rate, momentum=0.5).history["objective"] for rate in rates}
study.figure("learning", learning_curves(curves, ylabel="objective J", title="With momentum 0.5"))
