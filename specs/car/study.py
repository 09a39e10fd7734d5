"""Choosing automobiles (A. Denissov): four wirings, their failures, and the author's two wishes."""

import csv

import numpy as np
from netspec.examples.reporting import Study, diagnosis

from netspec.analysis import plots
from renderer.plots import Series, xy

study = Study(__file__, __doc__)
NETS = ["net1", "net2", "net3", "net4"]
SPLITS = range(1 if study.quick else 5)
FAST = {"engine": "compiled"} if study.quick else {}
with (study.home / "car.csv").open() as file:
    cars = list(csv.DictReader(file))


def score(fit, side="test", metric="accuracy"):
    (scores,) = fit.metrics[side].values()
    return scores[metric]


# Each spec with its own settings. `data.seed` draws another third of the rows for training.
rows = []
for name in [*NETS, "ratings"]:
    fits = [study.load(name, set={"data.seed": seed}).train(**FAST) for seed in SPLITS]
    scores = [score(fit) for fit in fits]
    spread = {"mean": np.mean(scores), "worst": min(scores), "best": max(scores)}
    rows.append({"spec": name, **spread, "diagnosis": ", ".join(sorted(set(map(diagnosis, fits)) - {""}))})
    study.figure(name, study.load(name).diagram())
study.table("shipped", rows, percent="mean|worst|best")
study.figure("ratings-confusion", plots.confusion(fits[0]))

# The report's own training, at its ten rates.
RATES = [0.01, 10] if study.quick else [0.001, 0.01, 0.1, 1, 2, 3, 6, 8, 9, 10]
EPOCHS = 300 if study.quick else 10_000
rows, lines = [{"rate": rate} for rate in RATES], []
for name in NETS:
    fits = [study.load(name, variant="backprop").train(rate=rate, epochs=EPOCHS) for rate in RATES]
    for row, fit in zip(rows, fits, strict=True):
        row[name] = f"{score(fit, 'train', 'rmse'):.3f} / {score(fit):.1%} {diagnosis(fit)}".strip()
    lines.append(Series(RATES, [100 * score(fit) for fit in fits], name, "both"))
study.table("rates", rows)
study.figure("rates", xy(lines, xlabel="rate", ylabel="test accuracy, %", log_x=True))

# All at once, or incrementally: half the epochs on net 1, and half on the larger net that starts from it.
HALF, ADDED = 50 if study.quick else 500, ["money_space", "money_danger", "danger_space"]
ADDED += ["by_money", "by_space", "by_danger", "reject"]
rows = []
for name in ("net2", "net3"):
    ways = {"all at once": [], "incremental": [], "incremental, net 1 frozen": []}
    for seed in SPLITS:
        options = {"variant": "backprop", "set": {"data.seed": seed, "train.rate": 0.1, "train.epochs": HALF}}
        net, small = study.load(name, **options), study.load("net1", **options).train().network
        ways["all at once"].append(net.train(epochs=2 * HALF))
        ways["incremental"].append(net.train(start_from=small))
        ways["incremental, net 1 frozen"].append(net.train(start_from=small, stages=[{"only": ADDED}]))
    for way, fits in ways.items():
        error = np.mean([score(fit, "train", "rmse") for fit in fits])
        rows.append({"net": name, "way": way, "RMS": error, "test": np.mean(list(map(score, fits)))})
study.table("incremental", rows, percent="test")

# Two more of the author's failures: 20 training rows, and training rows of one class.
rows = []
for name in ("net1", "net4"):
    net = study.load(name, variant="backprop", set={"train.rate": 0.1, "train.epochs": 2000})
    few = net.overlay({"data.test": 1 - 20 / len(cars)}).train()
    alike = net.train([car for car in cars if car["class"] == "unacc"])
    for label, fit in (("20 rows", few), ("one class", alike)):
        everywhere = fit.network.evaluate(cars)["all"]["reject"]["accuracy"]
        scores = {"training rows": score(fit, "train"), "all rows": everywhere}
        rows.append({"net": name, "trained on": label, **scores, "diagnosis": diagnosis(fit)})
study.table("failures", rows, percent="rows")

# The same hand-weighted network, for three buyers.
buyers = {name or "anyone": study.load("buyers", variant=name) for name in (None, "school", "farmer")}
accepted = {name: net.predict(cars)["reject"] < 0.5 for name, net in buyers.items()}
column = {key: np.array([car[key] for car in cars]) for key in cars[0]}
rows = [
    {
        "buyer": name,
        "cars accepted": int(chosen.sum()),
        "high safety": np.mean(column["safety"][chosen] == "high"),
        "big boot": np.mean(column["lug_boot"][chosen] == "big"),
        "two seats": np.mean(column["persons"][chosen] == "2"),
        "the school agrees": np.mean(accepted["school"][chosen]),
        "the data agrees": np.mean(column["class"][chosen] != "unacc"),
    }
    for name, chosen in accepted.items()
]
study.table("buyers", rows, percent="safety|boot|seats|agrees")
