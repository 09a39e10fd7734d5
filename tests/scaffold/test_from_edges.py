from pathlib import Path

import numpy as np
import pytest
import tomli

import netspec
from netspec.model.rows import own_columns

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
    assert 'Left out 2 terms that no input reaches: "Set 12" and "MOUSE-1"' in ran.out
    assert len(Path("p.toml").read_text().splitlines()) < 45
    assert cli("train", "p.toml", "--json").json["test"]["state"]["auc"] > 0.85
    assert "limit" not in [problem.kind for problem in netspec.load("p.toml").train().problems]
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
    assert 'No term is above or below 1 term: "Set 7"' in notes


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


def test_numbered_samples_are_not_joined_to_row_numbers():
    write("m.csv", [["name", *range(1, 21)], *([f"G{n}", *range(n, n + 20)] for n in range(5))])
    write("l.csv", [["", "id", "state"], *([21 - n, n, 3 * n] for n in range(20, 0, -1))])
    with pytest.raises(netspec.NetspecError, match=r'(?s)match 20 of them differently.*join_by="id"'):
        new(data=["m.csv", "l.csv"])
    new(data=["m.csv", "l.csv"], set={"data.join_by": "id"})
    table = own_columns(netspec.load("p.toml").source, ["G0", "state"])
    assert table.numbers(["state"])[0].tolist() == list(range(3, 63, 3))


def test_a_gene_is_not_taken_for_a_label_of_the_same_name():
    new()
    edit("matrix.csv", "G59,", "state,")
    for attempt in (new, lambda: netspec.load("p.toml").train()):
        with pytest.raises(netspec.NetspecError, match='has "state" too, and 160 of the values differ'):
            attempt()


def links():
    net = netspec.load("p.toml")
    return {(a.partition("[")[0], b.partition("[")[0]) for a, b in net.to_networkx().edges}


def test_a_hierarchy_with_more_roots_than_leaves_starts_from_the_gene_sets():
    write("up.csv", [["R-0", "A"], ["R-0", "B"], ["R-1", "B"], ["R-1", "C"]])
    new(["sets.gmt", "up.csv"])
    assert {("R-0", "A"), ("C", "state")} <= links()


def test_a_hierarchy_that_runs_away_from_the_genes_is_refused():
    write("down.csv", [["source", "target"], ["A", "R-0"], ["A", "R-1"]])
    with pytest.raises(netspec.NetspecError, match="no input reaches any of its 2 edges"):
        new(["sets.gmt", "down.csv"])


@pytest.mark.parametrize("text", ["gene,A,B\nG0,1,0\nG1,1,1\n", "source,target\nA,G0\nA,G1\nB,G1\n"])
def test_sets_as_a_table_of_members_or_of_regulators(text):
    Path("sets.csv").write_text(text)
    new(["sets.csv"])
    assert links() == {("G0", "A"), ("G1", "A"), ("G1", "B"), ("A", "state"), ("B", "state")}


def test_measured_names_that_become_terms_are_counted():
    Path("n.sif").write_text("G0 pp G1\nG1 pp G2\n")
    assert (
        'Left out 2 names in the data that edges enter, as they do a term: "G1" and "G2".'
        in new(["n.sif"]).notes
    )


def test_a_second_table_is_joined_without_edges():
    x = np.random.default_rng(0).standard_normal(60).round(3)
    write("x.csv", [["id", "x"], *([f"S{n}", x[n]] for n in range(60))])
    write("y.csv", [["sample", "y"], *([f"S{n}", 2 * x[n]] for n in range(59, 0, -1))])
    made = new((), ["x.csv", "y.csv"], "y", additive=True)
    assert '1 of its 60 rows are left out, as y.csv does not name them: "S0"' in made.notes[0]
    assert list(netspec.load("p.toml").spec.inputs) == ["x"]
    assert netspec.load("p.toml").train().metrics["test"]["y"]["r2"] > 0.99


@pytest.mark.parametrize("column", ["donor", "mouse_id", "orig.ident", "Sample"])
def test_the_cells_of_a_few_donors_are_not_taken_as_independent(column):
    rng, donor = np.random.default_rng(0), np.arange(120) % 6
    values = rng.standard_normal((120, 10)) + 2 * rng.standard_normal((6, 10))[donor]
    cells = (["ABCDEF"[d], ["well", "ill"][d % 2], *row] for d, row in zip(donor, values, strict=True))
    write("cells.csv", [[column, "state", *(f"G{n}" for n in range(10))], *cells])
    new(["sets.gmt"], ["cells.csv"])
    net = netspec.load("p.toml")
    assert net.spec.data.group == column
    if column == "donor":
        alone = net.overlay({"data.group": False})
        found = [netspec.rank(each, repeats=2, controls=39, workers=1).findings for each in (net, alone)]
        assert list(map(bool, found)) == [False, True]


@pytest.mark.parametrize(("header", "is_doubted"), [("source,target", True), ("parent,child", False)])
def test_a_hierarchy_that_spreads_out_from_its_root_is_questioned(header, is_doubted):
    write("tree.csv", [[header], *(["R-0", f"R-{n}"] for n in range(1, 5))])
    assert ("spreads from 1 term to 4" in " ".join(new(["sets.gmt", "tree.csv"]).notes)) == is_doubted
