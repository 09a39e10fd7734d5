"""A gradient at the settled state of a signalling network."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import netspec
from benchmarks.bench import Bench, agree
from benchmarks.graphs import ROOT
from benchmarks.results import Comparison, Time

LEMBAS = ROOT.parent / "shared/outside/lembas"
TOLERANCE, STEPS = 1e-8, 500


class Signalling(NamedTuple):
    """x ← f(Ax + bias + drive), and the mean over rows of ½·Σ(x[read] - t)². Values are [node, row]."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    bias: np.ndarray
    drive: np.ndarray
    read: np.ndarray
    t: np.ndarray


def _table(name: str) -> list[dict[str, str]]:
    with (LEMBAS / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t" if name.endswith("tsv") else ","))


def gradient(bench: Bench) -> Iterator[Comparison]:
    if not LEMBAS.exists():
        yield Comparison(
            "gradient, loops", [Time("LEMBAS", None, note="absent (its files were not found)")], must=3
        )
        return
    biases = {row["name"]: float(row["bias"]) for row in _table("fold0-nodes.csv")}
    edges = [(row["source"], row["target"], float(row["weight"])) for row in _table("fold0-edges.csv")]
    doses, factors = (
        {name: np.array([float(row[name]) for row in rows]) for name in list(rows[0])[1:]}
        for rows in (_table(f"ligandScreen-{part}.tsv")[: bench.size(None, 8)] for part in ("Ligands", "TFs"))
    )
    nodes = {name: {"bias": bias, "from": {}} for name, bias in biases.items()}
    for source, target, weight in [*edges, *((f"dose {name}", name, 3.0) for name in doses)]:
        nodes[target]["from"][source] = weight
    net = netspec.from_dict(
        {
            "inputs": {f"dose {name}": {"column": name} for name in doses},
            "nodes": nodes,
            "outputs": list(factors),
            "activations": {"f": "where(z < 0, 0.01 * z, where(z <= 0.5, z, 1 - 0.25 / z))"},
            "defaults": {"activation": "f", "scale": "none"},
            "loops": {"tolerance": TOLERANCE, "steps": STEPS},
            "train": {"decay": 0, "engine": "compiled"},
        }
    )
    rows = doses | factors
    # Steps so short that each has the same work: one gradient, and an update that the peer is spared.
    step, _ = bench.clock.step(lambda epochs: net.train(rows, rate=1e-15, tolerance=0, epochs=epochs))
    found = net.gradient(rows)[1].weights
    ours = np.array([found[source, target] for source, target, _ in edges])

    number = {name: at for at, name in enumerate(biases)}
    t = np.array(list(factors.values()))
    drive = np.zeros((len(number), t.shape[1]))
    drive[[number[name] for name in doses]] = 3 * np.array(list(doses.values()))
    source, target, weight = np.array([(number[s], number[t], w) for s, t, w in edges]).T
    read = np.array([number[name] for name in factors])
    task = Signalling(
        source.astype(int), target.astype(int), weight, np.array([*biases.values()]), drive, read, t
    )

    def rivals(peer) -> Iterator[Time]:
        for name, form in peer.forms(task, TOLERANCE, STEPS).items():
            agree(name, form(), ours, 1e-6 * np.abs(ours).max())
            yield Time(name, bench.clock.call(form), "float64")

    work = f"gradient at a settled state: {len(edges):,} edges, {len(nodes):,} nodes, {t.shape[1]} rows"
    yield Comparison(work, [Time("float64", step, "float64")], bench.peer("jax_loops", rivals), 3)


ROWS = {"loops": gradient}
