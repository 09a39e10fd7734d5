"""How often `rank`, with its defaults, finds planted pathways, and how often it reports others.

Run it as `python -m benchmarks.ranking`; it takes a few minutes.
"""

from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import netspec

made = SimpleNamespace(**run_path(str(Path(__file__).parents[1] / "tests" / "ontologies.py")))
PLANTED = {"r0.0.0", "r1.1.1", "r2.2.2"}


def planted(tables=12):
    """Terms of 5, 9 and 25 genes among 52. In every other table, a term also lists the genes of those below it."""
    first = found = agreed = strays = 0
    for table in range(tables):
        wiring = made.ontology(inherit=table % 2, seed=table)
        rows = made.samples(wiring, sorted(PLANTED), count=150, shift=2, seed=table)
        moved = {gene for term in PLANTED for gene in wiring[term]}
        touched = [term for term, sources in wiring.items() if moved.intersection(sources)]
        leaders = []
        for seed in (0, 1):
            ranking = netspec.rank(made.network(wiring, train={"seed": seed}), rows=rows, workers=1)
            names = {node.name for node in ranking.findings}
            leaders.append({node.name for node in ranking.nodes[:3]})
            found += len(PLANTED & names)
            strays += any(not any(term.startswith(name) for term in touched) for name in names)
        first, agreed = first + leaders.count(PLANTED), agreed + (leaders[0] == leaders[1])
    print(f"planted terms are the first three in {first} of {2 * tables} runs")
    print(f"planted terms that are findings: {found} of {6 * tables}")
    print(f"two seeds agree on the first three in {agreed} of {tables} tables")
    print(f"runs that report a term with no planted gene: {strays} of {2 * tables}", flush=True)


def unrelated(runs=200):
    """Fourteen terms, and 40 samples whose labels have nothing to do with them."""
    wiring, count = made.ontology(2, 2, (2, 10)), 0
    for seed in range(runs):
        net, rows = made.network(wiring, train={"seed": seed}), made.samples(wiring, count=40, seed=seed)
        count += bool(netspec.rank(net, rows=rows, workers=1).findings)
    print(f"runs on unrelated labels that report any finding: {count} of {runs}")


if __name__ == "__main__":
    planted()
    unrelated()
