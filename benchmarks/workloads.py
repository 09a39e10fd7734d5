"""Specs and tables of any size, written as a user would have them. A spec is left as `net.toml`."""

from pathlib import Path

import numpy as np
import polars as pl

import netspec
from benchmarks.ours import write_table

_FIXED_WORK = {"epochs": 20, "tolerance": 0, "restarts": 1}


def _write(folder: Path, spec: dict, columns: dict, *, train: bool = True) -> None:
    """Also `rows.csv`, and `net.trained.toml` if it is to be trained."""
    table = pl.DataFrame(columns).cast({pl.Boolean: pl.Int8}).fill_nan(None)
    table.write_csv(folder / "rows.csv", float_precision=5)
    whole = {"outputs": ["y"], "data": {"file": "rows.csv"}, "train": _FIXED_WORK} | spec
    netspec.from_dict(whole, folder=folder).save(folder / "net.toml")
    if train:
        netspec.load(folder / "net.toml").train().network.save(folder / "net.trained.toml")


def _numbers(rng: np.random.Generator, inputs: int, rows: int) -> dict[str, np.ndarray]:
    return {f"x{at}": rng.normal(size=rows) for at in range(inputs)}


def first_model(folder: Path, rng: np.random.Generator, rows: int = 1000, inputs: int = 5) -> None:
    """What `new` writes for a yes or no, from numbers of which two interact, and a column of words."""
    x = _numbers(rng, inputs, rows)
    y = np.sin(2 * x["x0"]) + x["x1"] * x["x2"] + rng.normal(0, 0.5, rows) > 0
    cells = [column.round(3).astype(str) for column in x.values()]
    cells += [rng.choice(list("abcd"), rows), np.where(y, "yes", "no")]
    lines = [[*x, "kind", "y"], *zip(*cells, strict=True)]
    (folder / "rows.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    netspec.new(folder / "net.toml", data=folder / "rows.csv", target="y")
    netspec.load(folder / "net.toml").train().network.save(folder / "net.trained.toml")


def curves(
    folder: Path, rng: np.random.Generator, curves: int = 5, points: int = 10, rows: int = 1000
) -> None:
    x = _numbers(rng, curves, rows)
    edges = {name: {"curve": points} for name in x} | {"x0": {"curve": points, "sign": "+"}}
    spec = {
        "inputs": list(x),
        "nodes": {"y": {"from": edges, "activation": "linear"}},
        "checks": [{"name": "rises", "increasing": {"input": "x0", "node": "y"}}],
    }
    _write(folder, spec, x | {"y": np.tanh(list(x.values())).sum(axis=0) + rng.normal(size=rows)})


def counts(folder: Path, rng: np.random.Generator, rows: int = 1000, regions: int = 5) -> None:
    """Claims for each year insured, split by customer and by day, with bands, empty cells and an own activation."""
    x = _numbers(rng, 3, rows) | {
        "years": rng.uniform(1, 3, rows),
        "region": rng.integers(regions, size=rows),
    }
    x |= {
        "day": np.arange(rows),
        "customer": np.arange(rows) // 3,
        "y": rng.poisson(x["years"] * np.exp(x["x0"] / 2)),
    }
    x["x2"][rng.random(rows) < 0.1] = np.nan
    edges = {"x0": {"curve": True}, "x1": {"bands": [[-np.inf, 0], [-1, 0.1], [1, 0.2]]}, "x2": 0.1, "h": 0.1}
    spec = {
        "inputs": {"x0": {}, "x1": {}, "x2": {"missing": "own"}},
        "activations": {"leaky": "max(z, 0.1 * z)"},
        "nodes": {
            "h": {"from": {"x1": {"value": 1, "fixed": True}}, "bias": False, "activation": "leaky"},
            "y": {"from": edges, "activation": "exp"},
        },
        "outputs": {"y": {"loss": "poisson", "exposure": "years"}},
        "data": {"file": "rows.csv", "group": "customer", "time": "day"},
    }
    _write(folder, spec, x)


def sequences(folder: Path, rng: np.random.Generator, positions: int) -> None:
    """A soft rule for every ten letters, trained with dropout."""
    texts = ["".join(letters) for letters in rng.choice(list("acgt"), (200, positions))]
    nodes = {
        f"site{at}": {"rule": f"match(dna, {at}, '{texts[0][at - 1 : at + 2]}')", "soft": True}
        for at in range(1, positions - 2, 10)
    }
    nodes |= {"h": {"size": 4, "from": list(nodes), "dropout": 0.1}, "y": {"from": ["h"]}}
    inputs = {"dna": {"sequence": "acgt", "positions": [1, positions]}}
    _write(
        folder,
        {"inputs": inputs, "nodes": nodes},
        {"dna": texts, "y": [int(text[0] == "a") for text in texts]},
    )


def rules(folder: Path, rng: np.random.Generator, rules: int) -> None:
    """Every second one is soft."""
    x, nodes = _numbers(rng, 10, 400), {}
    for at in range(rules):
        a, b, c = (f"{name} > {rng.normal():.2f}" for name in rng.choice(list(x), 3, replace=False))
        nodes[f"r{at}"] = {"rule": f"{a} and ({b} or not {c})", "soft": at % 2 == 1}
    nodes["y"] = {"from": dict.fromkeys(nodes, 1 / rules), "activation": "sigmoid"}
    checks = [{"name": "bounded", "when": {"x0": {"max": 0}}, "expect": {"y": {"max": 1}}}]
    _write(folder, {"inputs": list(x), "nodes": nodes, "checks": checks}, x | {"y": x["x0"] > x["x1"]})


def formulas(folder: Path, rng: np.random.Generator, formulas: int) -> None:
    """Each has two named parameters."""
    x = _numbers(rng, 10, 400)
    nodes = {
        f"f{at}": {"formula": f"a{at} * tanh(x{at % 10} - b{at}) / (1 + x{at // 10 % 10}^2)"}
        for at in range(formulas)
    }
    parameters = {f"{key}{at}": rng.normal() for key in "ab" for at in range(formulas)}
    nodes["y"] = {"from": {name: {"value": 1, "fixed": True} for name in nodes}, "activation": "linear"}
    spec = {"inputs": list(x), "parameters": parameters, "nodes": nodes}
    _write(folder, spec, x | {"y": x["x0"] + rng.normal(size=400)})


def loops(folder: Path, rng: np.random.Generator, nodes: int = 20, steps: int = 0) -> None:
    """A ring with chords. With `steps` it takes just so many, and else it settles."""
    x, ring = _numbers(rng, 5, 100), {}
    for at in range(nodes):
        edges = {f"n{other}": rng.uniform(-0.4, 0.4) for other in ((at - 1) % nodes, rng.integers(nodes))}
        ring[f"n{at}"] = {"from": edges | {f"x{at % 5}": rng.normal()}, "activation": "tanh"}
    ring["y"] = {"from": dict.fromkeys(ring, nodes**-0.5), "activation": "linear"}
    spec = {"inputs": list(x), "nodes": ring, "loops": {"steps": steps, "tolerance": 0} if steps else {}}
    _write(folder, spec, x | {"y": x["x0"] + rng.normal(size=100)}, train=False)


def outputs(folder: Path, rng: np.random.Generator, outputs: int) -> None:
    x, names = _numbers(rng, 5, 400), [f"y{at}" for at in range(outputs)]
    nodes = {name: {"from": ["h"], "activation": "linear"} for name in names}
    spec = {"inputs": list(x), "nodes": {"h": {"size": 8, "from": list(x)}, **nodes}, "outputs": names}
    _write(folder, spec, x | {name: x["x0"] + rng.normal(size=400) for name in names})


def words(folder: Path, rng: np.random.Generator, words: int) -> None:
    """One category, with five rows for each of its words."""
    x, kind = rng.normal(size=5 * words), rng.integers(words, size=5 * words)
    spec = {
        "inputs": {"x0": {}, "code": {"categories": [str(at) for at in range(words)]}},
        "nodes": {"y": {"from": ["x0", "code"], "activation": "linear"}},
        "checks": [{"name": "rises", "increasing": {"input": "x0", "node": "y"}}],
        "train": _FIXED_WORK | {"optimizer": "lbfgs"},
    }
    _write(folder, spec, {"x0": x, "code": kind, "y": x + kind % 2 + rng.normal(size=len(x))})


def ontology(folder: Path, rng: np.random.Generator, terms: int = 40, samples: int = 60) -> None:
    """Gene sets in a tree, a matrix with five genes for each term, and the samples' labels in another order."""
    genes = np.array([f"g{at}" for at in range(5 * terms)])
    sets = ("\t".join([f"Term {at}", f"T:{at}", *rng.choice(genes, 10, False)]) for at in range(terms))
    stanzas = (f"[Term]\nid: T:{at}\nname: Term {at}\nis_a: T:{(at - 1) // 4}\n" for at in range(1, terms))
    names, x = [f"s{at}" for at in range(samples)], rng.normal(size=(len(genes), samples)).round(2)
    files = {
        "sets.gmt": sets,
        "tree.obo": ["format-version: 1.2\n", *stanzas],
        "rows.csv": map(",".join, [["gene", *names], *np.c_[genes, x].tolist()]),
        "labels.csv": ["sample,y", *(f"s{at},{int(x[0, at] > 0)}" for at in rng.permutation(samples))],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    edges, data = ([folder / name for name in half] for half in (list(files)[:2], list(files)[2:]))
    netspec.new(folder / "net.toml", edges=edges, data=data, target="y")
    netspec.load(folder / "net.toml").train().network.save(folder / "net.trained.toml")


def checks(folder: Path, rng: np.random.Generator, checks: int) -> None:
    """Bounds and trends in turn, all of which hold."""
    x = _numbers(rng, 10, 400)
    layer = {"size": 8, "from": {name: {"value": {"linspace": [0.1, 1]}} for name in x}}
    claims = [
        {"name": f"check {at}", "when": {f"x{at % 9 + 1}": {"max": rng.uniform()}}}
        | ({"increasing": {"input": "x0", "node": "y"}} if at % 2 else {"expect": {"y": {"min": 0.5}}})
        for at in range(checks)
    ]
    spec = {"inputs": list(x), "nodes": {"h": layer, "y": {"from": {"h": 0.2}}}, "checks": claims}
    _write(folder, spec, x | {"y": x["x0"] > 0}, train=False)


def graph_files(folder: Path, rng: np.random.Generator, edges: int) -> None:
    """No spec, but one layered graph as GEXF and as GML."""
    import networkx as nx

    graph, width = nx.DiGraph(), edges // 10
    for source, target in rng.integers(width, size=(edges, 2)).tolist():
        graph.add_weighted_edges_from([(f"x{source}", f"h{target}", rng.normal()), (f"h{target}", "y", 0.1)])
    nx.write_gexf(graph, folder / "net.gexf")
    nx.write_gml(graph, folder / "net.gml")


def edge_files(folder: Path, rng: np.random.Generator, edges: int) -> None:
    """A spec that reads half of its edges from SIF, with their signs, and half from GAF."""
    pairs = [(f"g{at // 5}", f"T:{(at + at // 5) % (edges // 20)}") for at in range(edges)]
    relations = rng.choice(["activates", "inhibits"], edges)
    sif = (f"{gene}\t{how}\t{term}\n" for (gene, term), how in zip(pairs[::2], relations, strict=False))
    gaf = (f"DB\t{gene}\t{gene}\tinvolved_in\t{term}" + "\t-" * 12 + "\n" for gene, term in pairs[1::2])
    (folder / "links.sif").write_text("".join(sif))
    (folder / "genes.gaf").write_text("!gaf-version: 2.2\n" + "".join(gaf))
    files = [{"file": "links.sif", "inputs": "sources", "roots": "y"}, {"file": "genes.gaf"}]
    netspec.from_dict({"edges": files, "outputs": ["y"]}, folder=folder).save(folder / "net.toml")


def table_files(folder: Path, rng: np.random.Generator, rows: int) -> None:
    """One table as packed CSV and as ARFF, and a network to read it."""
    x = _numbers(rng, 10, rows)
    _write(folder, {"inputs": list(x), "nodes": {"y": {"from": dict.fromkeys(x, 0.1)}}}, x, train=False)
    write_table(x, folder / "rows.csv.gz")
    header = "".join(f"@attribute {name} numeric\n" for name in x)
    body = (folder / "rows.csv").read_text().partition("\n")[2]
    (folder / "rows.arff").write_text(f"@relation rows\n{header}@data\n{body}")
