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
    result = netspec.compare(net, metric="r2", **sizes)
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


def averaged(net, starts):
    """The spec, trained as the mean of so many starts."""
    starts = 1 if study.quick else starts
    return net.overlay({"train.restarts": starts, "train.keep": starts})


def dna_repair(folder):
    """The same spec on other files. Here `growth` is the measured genetic interaction."""
    genes, measured = dcell.convert(study.options.dcell, folder, every=4 if study.quick else 1)
    files = {"edges.file": "wiring.csv", "data.file": "train.csv", "data.test_file": "test.csv"}
    settings = {
        "defaults.size": {"per_input": 0.2, "min": 10},  # DCell's rule
        "data.folds": 3,
        "train": {"optimizer": "adam", "batch": 128, "dtype": "float32", "epochs": 10 if study.quick else 40},
    }
    net = study.load("pathways", set={key: folder / name for key, name in files.items()} | settings)

    # `compare` never reads test rows, so its two plain baselines are built again for the test correlation.
    shared = {key: net.source.document[key] for key in ("outputs", "data", "train", "defaults")}
    shared["inputs"], output = genes, {"activation": "linear"}
    hidden = {"from": ["inputs"], "size": round(len(net.graph.parameters.free) / (len(genes) + 2))}
    dense = netspec.from_dict(shared | {"nodes": {"hidden": hidden, "growth": output | {"from": ["hidden"]}}})
    linear = netspec.from_dict(shared | {"nodes": {"growth": output | {"from": ["inputs"]}}, "train": {}})

    grid = {"defaults.activation": ["tanh", "relu"], "train.decay": [0.3, 1, 3]}
    grid = {key: values[-1:] if study.quick else values for key, values in grid.items()}
    sweeps = {
        name: netspec.sweep(averaged(each, 5), grid, metric="r2")
        for name, each in (("ontology", net), ("dense", dense))
    }
    scores = {name: result.table()["r2"] for name, result in sweeps.items()}
    points = enumerate(sweeps["ontology"].points)
    study.table("dna sweep", [point | {name: r2[at] for name, r2 in scores.items()} for at, point in points])
    compare("dna", averaged(sweeps["ontology"].chosen, 1), rewirings=1 if study.quick else 19)

    fits = {name: averaged(result.chosen, 20).train() for name, result in sweeps.items()}
    fits["linear"] = linear.train()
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
