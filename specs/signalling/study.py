"""Can a signalling network with loops predict what ligands do? LEMBAS's ligand screen, beside ridge regression."""

import csv
import json
import time

import numpy as np
from netspec.examples.reporting import Study

import netspec

study = Study(__file__, __doc__, lembas="LEMBAS's ligandScreen-Model, -Ligands, -TFs and -CV-conditions.tsv")

SPEC = """\
outputs = {outputs}

[edges]
file = {model}
inputs = "sources"

[loops]
steps = 300
tolerance = 1e-4

[defaults]
activation = "tanh"

[data]
file = {ligands}
join = {factors}
test = 0

[train]
optimizer = "adam"
rate = 0.01
epochs = {epochs}
dtype = "float32"
"""
DECAYS = (0.01, 0.03, 0.1)
BLOCK = 4  # folds that share one choice of decay


def read(name):
    with (study.options.lembas / f"ligandScreen-{name}.tsv").open(newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def matrix(name, conditions):
    """The names of the columns, and the numbers as [condition, column]."""
    header, *rows = read(name)
    by_name = {row[0]: row[1:] for row in rows}
    return header[1:], np.array([by_name[condition] for condition in conditions], float)


def ridge(x, y, new):
    """Its penalty is the one with the least leave-one-out error on the rows that it is fitted to."""
    u, s, vt = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    centered = y - y.mean(axis=0)

    def error(penalty):
        hat = (u * s**2 / (s**2 + penalty)) @ u.T + 1 / len(x)
        return np.square((centered - hat @ centered) / (1 - np.diag(hat))[:, None]).mean()

    penalty = min(np.geomspace(0.01, 100, 25), key=error)
    return y.mean(axis=0) + (new - x.mean(axis=0)) @ (vt.T * s / (s**2 + penalty)) @ u.T @ centered


def main():
    conditions = [row[0] for row in read("Ligands")[1:]]
    (ligands, x), (factors, y) = matrix("Ligands", conditions), matrix("TFs", conditions)
    folds = {}
    for fold, condition in read("CV-conditions")[1:]:
        folds.setdefault(fold, []).append(conditions.index(condition))
    folds = list(folds.values())[: 2 * BLOCK if study.quick else None]
    files = {
        key: json.dumps(str((study.options.lembas / f"ligandScreen-{name}.tsv").resolve()))
        for key, name in {"model": "Model", "ligands": "Ligands", "factors": "TFs"}.items()
    }
    path = study.out / "signalling.toml"
    path.write_text(
        SPEC.format(outputs=json.dumps(factors), epochs=1 if study.quick else 800, **files), "utf-8"
    )
    net, seconds = netspec.load(path), []

    def predicted(left_out, wanted, decay):
        kept, began = np.delete(np.arange(len(x)), left_out), time.perf_counter()
        rows = dict(zip([*ligands, *factors], np.hstack([x, y])[kept].T, strict=True))
        trained = net.train(rows, decay=decay).network
        seconds.append(time.perf_counter() - began)
        answers = trained.predict(dict(zip(ligands, x[wanted].T, strict=True)))
        return np.array([answers[factor] for factor in factors]).T

    blocks = [folds[at : at + BLOCK] for at in range(0, len(folds), BLOCK)]
    found, choices = {"network": [], "ridge regression": [], "each factor's mean": []}, []
    for block, following in zip(blocks, [*blocks[1:], blocks[0]], strict=True):
        # The decay for a block's folds is chosen on the next block, by fits that see neither.
        own, inner = np.concatenate(block), np.concatenate(following)
        errors = {
            decay: np.square(predicted([*own, *inner], inner, decay) - y[inner]).mean()
            for decay in DECAYS[: 1 if study.quick else None]
        }
        choices.append(min(errors, key=errors.get))
        for held in block:
            rest_x, rest_y = np.delete(x, held, axis=0), np.delete(y, held, axis=0)
            found["network"].append(predicted(held, held, choices[-1]))
            found["ridge regression"].append(ridge(rest_x, rest_y, x[held]))
            found["each factor's mean"].append(np.tile(rest_y.mean(axis=0), (len(held), 1)))
    actual = y[np.concatenate(folds)].ravel()
    pooled = {name: np.concatenate(parts).ravel() for name, parts in found.items()}
    scores = [
        {
            "model": name,
            "held-out r": round(float(np.corrcoef(values, actual)[0, 1]), 3),
            "RMSE": round(float(np.sqrt(np.square(values - actual).mean())), 3),
        }
        for name, values in pooled.items()
    ]
    study.table("scores", scores)
    chosen = ", ".join(map(str, choices))
    study.table(
        "fits", [{"folds": len(folds), "decays": chosen, "median seconds": round(np.median(seconds), 1)}]
    )


if study.options.lembas:
    main()
else:
    print("This study needs LEMBAS's files: name their folder with --lembas.")
