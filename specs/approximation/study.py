"""The seven approximation exercises of the University of Tartu's MTAT.03.227 (2014, sheet IV)."""

from fractions import Fraction
from itertools import pairwise, product

import numpy as np
from netspec.examples.reporting import Study, diagnosis

import netspec
from netspec.analysis import plots
from renderer.plots import Series, response_curves, xy

study = Study(__file__, __doc__)


def ramp(x):
    return np.clip(x, 0, 1) * (x <= 2)


def sample(function, x, noise=0):
    return {"x": x, "y": function(x) + np.random.default_rng(0).normal(0, noise, len(x))}


def error(net, function, *spans):
    """RMSE against the true function, on fresh points."""
    x = np.concatenate([np.linspace(*span, 1000) for span in spans])
    return round(net.evaluate(sample(function, x))["all"]["y"]["rmse"], 3)


def curves():
    """1. Hidden nodes, decay and noise; inside the training range and beyond it."""
    x, rows, leverages = np.linspace(-1, 3, 500), [], []
    for function, size in product([ramp] if study.quick else [ramp, np.sin], (2, 20)):
        net = study.load("ramp", set={"nodes.hidden.size": size, "train.restarts": 1 if study.quick else 4})
        for noise, decay in [(0, 0), (0, 0.1)] + [(0.1, 0), (0.1, 0.1)] * (not study.quick):
            data = sample(function, x, noise)
            trained = net.train(data, decay=decay, epochs=1000).network
            errors = {
                "inside": error(trained, function, (-1, 3)),
                "beyond": error(trained, function, (-3, -1), (3, 5)),
            }
            rows.append(
                {"target": function.__name__, "hidden": size, "noise": noise, "decay": decay, **errors}
            )
            name = f"1-{function.__name__}-{size}-noise-{noise}-decay-{decay}"
            nodes = ["y"] if study.quick else None  # by default, every node has a panel
            study.figure(name, plots.response(trained, over={"x": (-3, 5)}, rows=data, nodes=nodes))
            if (function, noise, decay) == (ramp, 0, 0):
                # Given the hidden nodes, the output is a linear regression. Leverage is its hat matrix's diagonal.
                values = trained.trace(data)
                design = np.column_stack([np.ones(500), *(values[f"hidden[{k}]"] for k in range(size))])
                leverages.append(Series(x, np.diag(design @ np.linalg.pinv(design)), f"{size} hidden nodes"))
    study.table("1", rows)
    study.table(
        "1 leverage",
        [
            {"net": s.label, "mean": s.y.mean(), "largest": s.y.max(), "at x": x[s.y.argmax()].round(2)}
            for s in leverages
        ],
    )
    study.figure("1-leverage", xy(leverages, xlabel="x", ylabel="leverage", log_y=True))


def diamond():
    """2. Two inputs, from random points and from a grid."""

    def labelled(x1, x2):
        return {"x1": x1.ravel(), "x2": x2.ravel(), "inside": (abs(x1) + abs(x2) <= 1).ravel().astype(int)}

    rng, rows = np.random.default_rng(1), []
    fresh = {f"on [-{end}, {end}]²": labelled(*rng.uniform(-end, end, (2, 20_000))) for end in (2, 8)}
    grid = labelled(*np.meshgrid(np.linspace(-2, 2, 25), np.linspace(-2, 2, 20)))
    for name, data in (("random", study.home / "diamond.csv"), ("grid", grid)):
        trained = study.load("diamond").train(data).network
        scores = {where: trained.evaluate(points)["all"]["inside"] for where, points in fresh.items()}
        rows.append({"points": name} | {where: s["accuracy"] for where, s in scores.items()})
        for end in (8,) if study.quick else (2, 8):
            over = {"x1": (-end, end), "x2": (-end, end)}
            study.figure(f"2-{name}-{end}", plots.response(trained, over=over, rows=data))
    rows.append(
        {"points": "always outside"} | {where: s["baseline"]["accuracy"] for where, s in scores.items()}
    )
    study.table("2", rows, percent="on ")


def bumps():
    """3. An RBF network: widths, ridge and noise. Each series has a panel for each fit."""
    x, wide = np.linspace(-20, 20, 200), np.linspace(-25, 25, 1001)
    targets, widths = {"sign x": np.sign, "x": lambda x: x}, (0.1, 0.4, 0.5, 2)
    series = {
        "sign": [("sign x", width, 0, 0) for width in widths],
        "line": [("x", width, 0, 0) for width in widths],
        "ridge": [("sign x", 2, ridge, 0) for ridge in (0, 0.1, 10, 1000)],
        "noise": [("sign x", 2, ridge, noise) for ridge in (0, 10) for noise in (0.01, 0.1, 0.5)],
    }
    rows = {}
    for name, cases in series.items():
        panels = {}
        for target, width, ridge, noise in cases:
            net, function = study.load("rbf", set={"nodes.bump.width": width}), targets[target]
            trained = net.train(sample(function, x, noise), decay=ridge).network
            title = f"λ {ridge}, noise {noise}" if name in ("ridge", "noise") else f"width {width}"
            panels[title] = trained.predict({"x": wide})["y"]
            errors = {
                "inside": error(trained, function, (-20, 20)),
                "beyond": error(trained, function, (-25, -20), (20, 25)),
            }
            rows[target, width, ridge, noise] = {
                "target": target,
                "width": width,
                "λ": ridge,
                "noise": noise,
                **errors,
            }
        study.figure(f"3-{name}", response_curves(wide, panels, trained=(-20, 20), xlabel="x"))
    study.table("3", list(rows.values()))


def formula():
    """4. A 1-2-1 net written out, with each partial derivative, and trained a row at a time."""
    net = study.load("tiny")
    for name in ("4-formula.txt", "4-formula.tex"):
        netspec.convert(net, study.out / name, symbols=True, derivatives=True, force=True)
    fit = net.train()
    errors = {f"{side} RMSE": fit.metrics[side]["y"]["rmse"] for side in ("train", "test")}
    study.table("4", [{"epochs": fit.epochs, **errors, "diagnosis": diagnosis(fit)}])
    study.figure("4-learning", plots.learning(fit))
    study.figure("4-response", plots.response(fit))


def memoriser():
    """5. A label flips only where w x is a multiple of π, so one w between each two such places tries them all."""
    net = study.load("memoriser")

    def reachable(xs):
        places = sorted({Fraction(m, x) for x in xs for m in range(2 * x + 1)})
        nets = {
            w: net.with_values({("x", "wave"): w}) for w in (np.pi * (a + b) / 2 for a, b in pairwise(places))
        }
        return {tuple(each.predict({"x": xs})["label"].astype(int).tolist()): w for w, each in nets.items()}

    three, x = reachable([1, 2, 3]), np.linspace(0, 4, 400)
    study.table("5 three", [{"labels": labels, "w": w} for labels, w in three.items()])
    waves = {
        f"w = {w:.2f}": net.with_values({("x", "wave"): w}).trace({"x": x})["wave"] for w in three.values()
    }
    points = {name: ([1, 2, 3], labels) for name, labels in zip(waves, three, strict=True)}
    study.figure("5-memoriser", response_curves(x, waves, points=points, xlabel="x"))

    asked, rows = (-1, -1, -1, 1, -1, -1, 1, -1), []
    for name, xs in (("1, 2, ..., 8", list(range(1, 9))), ("2, 4, ..., 256", [2**i for i in range(1, 9)])):
        found = reachable(xs)
        rows.append(
            {"x": name, "labellings of 256": len(found), "w for the sheet's": found.get(asked, "none")}
        )
    study.table("5 eight", rows)


def housing():
    """6. Size and decay by cross-validation, and diagnostics beside a linear model. 7. Pruning."""
    grid = {"nodes.hidden.size": [2, 8], "train.decay": [0.3]} if study.quick else None
    result = netspec.sweep(study.load("housing"), grid, workers=1)
    study.figure("6-sweep", result.plot())
    study.table("6 chosen", [result.best | {"held-out RMSE": min(result.table()["rmse"])}])
    rows = []
    for name, fit in (("network", result.fit), ("linear", study.load("housing", variant="linear").train())):
        residuals = netspec.overview(fit, restarts=0).residuals["medv"]
        errors = {f"{side} RMSE": rmse for side, rmse in residuals.rmse.items()}
        rows.append(
            {
                "model": name,
                **errors,
                "inputs with a pattern in the residuals": ", ".join(p.input for p in residuals.flagged)
                or "none",
            }
        )
        study.figure(f"6-{name}-predicted", plots.predicted(fit))
        for column in ["lstat"] if study.quick else [pattern.input for pattern in residuals.patterns]:
            study.figure(f"6-{name}-residuals-{column}", plots.residuals(fit, column, title=name))
    study.table("6", rows)

    pruning = netspec.prune(
        result.chosen, samples=10 if study.quick else 100, within=1.5, members=True, workers=1
    )
    rows = [
        {"": when, **pruning.sizes[when]}
        | {f"{side} RMSE": scores["medv"]["rmse"] for side, scores in fit.metrics.items()}
        for when, fit in (("before", pruning.before), ("after", pruning.after))
    ]
    study.table("7", rows)
    study.figure("7-pruned", pruning.after.network.diagram())


for exercise in (curves, diamond, bumps, formula, memoriser, housing):
    exercise()
