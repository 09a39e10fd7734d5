"""Is an ontology worth anything as wiring? A made-up one, and with --dcell the yeast DNA repair network."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from netspec.examples.pathways import dcell
from netspec.examples.reporting import Study, diagnosis

import netspec

study = Study(__file__, __doc__, dcell="DCell's dna_repair_topology.txt, _train.txt and _test.txt")


def compare(name, net, **sizes):
    """Beside random rewirings and the plain baselines, on folds of the training rows."""
    result = netspec.compare(net, metric="r2", workers=1, **sizes)
    rows = [
        {
            "model": "ontology" if entry.kind == "spec" else entry.kind,
            "parameters": entry.record.parameters,
            "held-out R²": round(entry.record.mean("r2"), 3),
            "against the ontology": "" if entry.kind == "spec" else entry.verdict,
        }
        for entry in result.entries
    ]
    study.table(name, rows)
    (rank,) = result.rewirings
    study.table(f"{name} rank", [{"rewirings": len(rank.others), "beaten": rank.beaten, "p": rank.p}])
    return rows


def made_up():
    net = study.load("pathways")
    fit = net.train()
    study.figure("pathways", fit.network.diagram(fold=True))
    scores = {f"{side} R²": fit.metrics[side]["growth"]["r2"] for side in ("train", "test")}
    study.table("made-up fit", [scores | {"diagnosis": diagnosis(fit)}])
    sizes = {"rewirings": 2, "folds": 3} if study.quick else {"rewirings": 19, "folds": 5}
    compare("made-up", net.overlay({"train.restarts": 1}), **sizes)


def dna_repair(folder):
    """The same spec on other files. Here `growth` is the measured genetic interaction."""
    genes, measured = dcell.convert(study.options.dcell, folder, every=4 if study.quick else 1)
    files = {"edges.file": "wiring.csv", "data.file": "train.csv", "data.test_file": "test.csv"}
    settings = {"train.restarts": 1, "train.epochs": 30 if study.quick else 400, "data.folds": 3}
    net = study.load("pathways", set={key: folder / name for key, name in files.items()} | settings)

    grid = (
        {"defaults.size": [2], "train.decay": [10]}
        if study.quick
        else {"defaults.size": [1, 2, 4], "train.decay": [3, 10, 30]}
    )
    result = netspec.sweep(net, grid, metric="r2", workers=1)
    rows = [
        point | {"held-out R²": r2} for point, r2 in zip(result.points, result.table()["r2"], strict=True)
    ]
    study.table("dna sweep", rows)
    rows = compare("dna", result.chosen, rewirings=1 if study.quick else 19)

    # `compare` never reads test rows, so its two plain baselines are built again for the test correlation.
    shared = {key: result.chosen.source.document[key] for key in ("outputs", "data", "train", "defaults")}
    hidden = {"from": ["inputs"], "size": round(rows[0]["parameters"] / (len(genes) + 2))}
    rivals = {
        "dense": {"hidden": hidden, "growth": {"from": ["hidden"], "activation": "linear"}},
        "linear": {"growth": {"from": ["inputs"], "activation": "linear"}},
    }
    fits = {"ontology": result.fit}
    fits |= {
        name: netspec.from_dict(shared | {"inputs": genes, "nodes": nodes}).train()
        for name, nodes in rivals.items()
    }
    rows = []
    for name, fit in fits.items():
        r = np.corrcoef(fit.network.predict(folder / "test.csv")["growth"], measured)[0, 1]
        rows.append(
            {
                "model": name,
                "test correlation": round(r, 3),
                "test R²": round(fit.metrics["test"]["growth"]["r2"], 3),
                "diagnosis": diagnosis(fit),
            }
        )
    study.table("dna test", rows)


if study.options.dcell:  # first, so that a fault in its files is reported at once
    with TemporaryDirectory() as scratch:
        try:
            dna_repair(Path(scratch))
        except netspec.NetspecError as error:
            raise SystemExit(f"the files in {study.options.dcell} make no network:\n{error}") from None
made_up()
