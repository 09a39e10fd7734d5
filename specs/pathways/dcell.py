"""DCell's text files as tables that netspec reads."""

import csv
from math import isfinite


def convert(source, folder, every=1):
    """Write wiring.csv, and `every` nth row of train.csv and test.csv. Gives the genes and the test measurements."""
    edges = read_topology(source / "dna_repair_topology.txt")
    children, terms = map(set, zip(*edges, strict=True))
    genes = sorted(children - terms)
    write(
        folder / "wiring.csv",
        ["child", "parent"],
        edges + [(root, "growth") for root in sorted(terms - children)],
    )
    for side in ("train", "test"):
        cases = read_knockouts(source / f"dna_repair_{side}.txt", set(genes))[::every]
        rows = [[*(int(gene in knocked) for gene in genes), growth] for knocked, growth in cases]
        write(folder / f"{side}.csv", [*genes, "growth"], rows)
    return genes, [growth for _, growth in cases]


def read_topology(path):
    """Pairs of child and parent. A term's ROOT: line is followed by its GENES: and its TERMS:."""
    edges, term = [], None
    for place, (kind, *names) in lines(path):
        if kind == "ROOT:" and names:
            term = names[0]
        elif kind in ("GENES:", "TERMS:") and term:
            edges += [(name, term) for name in names]
        else:
            raise SystemExit(f"{place}: expected ROOT: and a term, and below it GENES: or TERMS:")
    if not edges:
        raise SystemExit(f"{path}: no term has any genes")
    return edges


def read_knockouts(path, genes):
    """The genes that each line knocks out, and its measurement."""
    cases = []
    for place, words in lines(path):
        try:
            count, *knocked, growth = words
            is_sound = int(count) == len(knocked) and isfinite(float(growth))
        except ValueError:
            is_sound = False
        if not is_sound:
            raise SystemExit(f"{place}: expected a count, that many genes, and a number")
        if unknown := [gene for gene in knocked if gene not in genes]:
            raise SystemExit(f"{place}: the topology has no gene {unknown[0]!r}")
        cases.append((knocked, float(growth)))
    return cases


def lines(path):
    """The place and the words of each line that is not blank."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SystemExit(f"{path}: {getattr(error, 'strerror', 'is not UTF-8 text')}") from None
    if not text.strip():
        raise SystemExit(f"{path}: is empty")
    return [(f"{path}:{at}", line.split()) for at, line in enumerate(text.splitlines(), 1) if line.strip()]


def write(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
