"""Is an ontology worth anything as wiring? A made-up one, and with --dcell the yeast DNA repair network."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from netspec.examples.reporting import Study, diagnosis

import netspec

study = Study(__file__, __doc__, dcell="DCell's dna_repair_topology.txt, _train.txt and _test.txt")
source = study.options.dcell
for part in ("topology", "train", "test") if source else ():
    if not (source / f"dna_repair_{part}.txt").is_file():
        raise SystemExit(f"{source} has no dna_repair_{part}.txt")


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


net = study.load("pathways")
fit = net.train()
study.figure("pathways", fit.network.diagram(fold=True))
study.table(
    "made-up fit",
    [
        {f"{side} R²": fit.metrics[side]["growth"]["r2"] for side in ("train", "test")}
        | {"diagnosis": diagnosis(fit)}
    ],
)
compare(
    "made-up",
    net.overlay({"train.restarts": 1}),
    rewirings=2 if study.quick else 19,
    folds=3 if study.quick else 5,
)


def convert(folder):
    """DCell's files as an edge table and two tables of rows. Gives the genes, and the test rows' measurements."""
    edges = []
    for line in (source / "dna_repair_topology.txt").read_text().splitlines():
        kind, *names = line.split()
        if kind == "ROOT:":
            term = names[0]
        else:
            edges += [(name, term) for name in names]
    children, terms = map(set, zip(*edges, strict=True))
    genes = sorted(children - terms)
    edges += [(root, "growth") for root in terms - children]
    np.savetxt(folder / "wiring.csv", edges, "%s", ",", header="child,parent", comments="")
    for side in ("train", "test"):
        lines = [line.split() for line in (source / f"dna_repair_{side}.txt").read_text().splitlines()]
        lines = lines[::4] if study.quick else lines
        rows = np.array([[*(gene in line for gene in genes), float(line[-1])] for line in lines])
        np.savetxt(folder / f"{side}.csv", rows, "%g", ",", header=",".join([*genes, "growth"]), comments="")
    return genes, rows[:, -1]


def dna_repair(folder):
    """The same spec on other files. Here `growth` is the measured genetic interaction."""
    genes, measured = convert(folder)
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


if source:
    with TemporaryDirectory() as scratch:
        dna_repair(Path(scratch))
