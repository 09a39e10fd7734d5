"""Generated ontologies, and samples whose label depends on the genes of a few planted terms."""

import numpy as np

import netspec


def ontology(roots=4, branches=3, sizes=(4, 8, 24), inherit=False, seed=0):
    """Each term's sources. Root `r0` holds the branch `r0.1`, which holds the leaves `r0.1.0`, ... of these sizes.

    A leaf has one more gene, which belongs elsewhere too. With `inherit`, a term also lists all the genes below it.
    """
    rng, total = np.random.default_rng(seed), roots * branches * sum(sizes)
    genes, wiring = iter(range(total)), {}
    for root in range(roots):
        for branch in range(branches):
            for leaf, size in enumerate(sizes):
                own = {next(genes) for _ in range(size)} | {int(rng.integers(total))}
                wiring[f"r{root}.{branch}.{leaf}"] = [f"g{gene}" for gene in sorted(own)]
    for depth in (2, 1):
        for term in [term for term in wiring if term.count(".") == depth]:
            above = wiring.setdefault(term.rpartition(".")[0], [])
            above += [term, *(s for s in wiring[term] if inherit and s[0] == "g" and s not in above)]
    return wiring


def genes_of(wiring):
    return sorted({source for sources in wiring.values() for source in sources} - set(wiring))


def samples(wiring, planted=(), count=100, shift=1.5, seed=0):
    """Half are cases, in which the genes of each planted term move up or down, by `shift` deviations in all."""
    rng, label = np.random.default_rng(seed), np.arange(count) % 2
    rows = {gene: rng.standard_normal(count) for gene in genes_of(wiring)}
    for term in planted:
        for gene in wiring[term]:
            rows[gene] += label * rng.choice([-1, 1]) * shift / np.sqrt(len(wiring[term]))
    return rows | {"case": label}


def network(wiring, size=2, **tables):
    nodes = {term: {"from": sources, "size": size, "activation": "tanh"} for term, sources in wiring.items()}
    nodes["case"] = {"from": [term for term in wiring if "." not in term]}
    return netspec.from_dict({"inputs": genes_of(wiring), "nodes": nodes, "outputs": "case"} | tables)
