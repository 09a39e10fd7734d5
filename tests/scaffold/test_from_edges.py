from pathlib import Path

import numpy as np
import pytest
import tomli

import netspec

GENES, SAMPLES = 60, 160


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Twelve sets of five genes, each under a chain of four terms. The genes of the first set tell the state."""
    monkeypatch.chdir(tmp_path)
    rng, state = np.random.default_rng(0), np.arange(SAMPLES) % 2
    values = rng.standard_normal((GENES, SAMPLES)) + 1.2 * np.outer(np.arange(GENES) < 5, state)
    sets = [[f"Set {n}", f"R-{n}", *(f"G{5 * n + at}" for at in range(5))] for n in range(13)]
    chains = [[f"R-{n}", *(f"R-{100 * up + n // up}" for up in (1, 2, 4, 12))] for n in range(12)]
    links = {(chain[at + 1], chain[at]): None for chain in chains for at in range(4)}
    write("sets.gmt", sets, "\t")
    write("relations.txt", [*links, ("MOUSE-1", "MOUSE-2")], "\t")
    header = ["class", "name", *(f"S{n}" for n in range(SAMPLES))]
    write("matrix.csv", [header, *(["x", f"G{n}", *row] for n, row in enumerate(values.round(3)))])
    write("labels.csv", [["id", "state"], *([f"S{n}", ["well", "ill"][s]] for n, s in enumerate(state))])


def write(name, rows, separator=","):
    Path(name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def new(edges=("sets.gmt", "relations.txt"), data=("matrix.csv", "labels.csv"), target="state", **options):
    return netspec.new("p.toml", edges=edges, data=data, target=target, force=True, **options)


def test_the_spec_is_short_and_learns_a_signal_five_terms_deep(cli):
    edges = ["--edges", "sets.gmt", "--edges", "relations.txt"]
    ran = cli("new", "p.toml", *edges, "--data", "labels.csv", "--data", "matrix.csv", "--target", "state")
    assert "Kept 60 inputs, the 34 terms that they reach, and 94 edges" in ran.out
    assert 'Left out 2 terms that no input reaches: "R-12" and "MOUSE-1"' in ran.out
    assert len(Path("p.toml").read_text().splitlines()) < 45
    assert cli("train", "p.toml", "--json").json["test"]["state"]["auc"] > 0.85
    assert netspec.load("p.trained.toml").spec.nodes["R-0"].label == "Set 0"


@pytest.mark.parametrize("header", ["", "above\tbelow\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_header_and_the_direction_of_a_table_are_found(header, order):
    new()
    expected = set(netspec.load("p.toml").to_networkx().edges)
    lines = (header + Path("relations.txt").read_text()).splitlines()
    write("relations.txt", [line.split("\t")[::order] for line in lines], "\t")
    new()
    assert set(netspec.load("p.toml").to_networkx().edges) == expected


def test_one_table_with_a_row_for_each_sample_keeps_a_patients_rows_together():
    rows = [[f"p{n // 2}", n % 7, n % 5 or "", n % 3 + 0.5] for n in range(40)]
    write("rows.csv", [["patient", "g0", "G7", "dose"], *rows])
    new("sets.gmt", "rows.csv", "dose")
    spec = tomli.loads(Path("p.toml").read_text())
    assert spec["data"] == {"file": "rows.csv", "group": "patient", "test": 0.25}
    assert spec["edges"] == {"file": "sets.gmt", "inputs": "measured", "roots": "dose"}
    assert sorted(netspec.load("p.toml").train(epochs=2).network.encoding.input_columns) == ["G0", "G7"]


@pytest.mark.parametrize(
    ("name", "old", "text", "said"),
    [
        (
            "matrix.csv",
            ",G",
            ",ENSG0",
            r'matrix.csv: none of its 60 names, such as "ENSG0\d+".* such as "G0"',
        ),
        ("matrix.csv", ",G1,", ",G2,", 'matrix.csv: 1 name is there more than once: "G2"'),
        ("labels.csv", "\nS", "\nGSM", 'labels.csv: names none of the 160 rows .* "S0".* "GSM0"'),
        ("labels.csv", "state", "status", r'no column "state"\s+the columns include "id" and "status"'),
        (
            "relations.txt",
            "R-",
            "GO:",
            r'relations.txt: no input reaches any of its 36 names, such as "GO:.* "R-0"',
        ),
    ],
)
def test_files_that_do_not_fit_together_are_refused(name, old, text, said):
    edit(name, old, text)
    with pytest.raises(netspec.NetspecError, match=said):
        new()
    assert not Path("p.toml").exists()


def test_smaller_mismatches_are_counted():
    edit("labels.csv", "S3,ill\nS4,well\nS5,ill", "S5,")
    edit("matrix.csv", ",G1,", ",G2,")
    edit("relations.txt", "R-107\tR-7\n", "")
    notes = "\n".join(new(set=["data.repeated=mean"]).notes)
    assert '2 of its 160 rows are left out, as labels.csv does not name them: "S3" and "S4"' in notes
    assert '1 of 158 rows have no "state", and teach nothing: "S5"' in notes
    assert 'No term is above or below 1 term: "R-7"' in notes


def test_reactome_as_it_is(outside):
    folder = outside / "reactome"
    wiring = [folder / "ReactomePathways.gmt", folder / "ReactomePathwaysRelation.txt"]
    made = new(wiring, sorted(folder.glob("*.csv")), "Sample_Diagnosis")
    assert made.notes[0].startswith("Kept 406 inputs, the 1,187 terms")
    assert len(netspec.load("p.toml").split().train) == 32


def test_wiring_with_a_cycle_gets_loops_and_ends_at_the_target_that_it_names():
    Path("signals.sif").write_text("G0 activates a\nG1 inhibits a\na activates b\nb inhibits a state\n")
    new("signals.sif")
    net = netspec.load("p.toml")
    assert net.spec.loops and net.spec.edges.roots is None
    assert net.train().metrics["test"]["state"]["auc"] > 0.7
