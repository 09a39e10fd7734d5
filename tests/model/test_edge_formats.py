import gzip
import pickle
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import netspec
from netspec.analysis.experiments.graph_edits import keeping
from netspec.graph.edgelist import EdgeList

GMT = "Repair, mismatch\tP:1\ta\tb\t\nCheckpoint\tP:2\tb\tc\nSmell\tP:3\tz\n"
OBO = """format-version: 1.2

[Term]
id: GO:1
name: root

[Term]
id: GO:2
name: repair
is_a: GO:1 ! root
[Term]
id: GO:3
name: sensing
relationship: part_of GO:2 ! repair
relationship: regulates GO:1

[Term]
id: GO:4
is_a: GO:1
is_obsolete: true

[Typedef]
id: part_of
"""
GAF = "!gaf-version: 2.2\n" + "".join(
    f"DB\t{id}\t{symbol}\t{qualifier}\t{term}" + "\t" * 12 + "\n"
    for id, symbol, qualifier, term in [
        ("Q1", "a", "enables", "GO:3"),
        ("Q1", "a", "involved_in", "GO:3"),
        ("Q2", "b", "NOT|enables", "GO:3"),
        ("Q2", "b", "", "GO:2"),
    ]
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(files, tables=(), **keys):
    for name, text in files.items():
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    first, *rest = ({"file": name} for name in files)
    return netspec.from_dict({"edges": [first | {"inputs": "sources"} | keys, *rest], **dict(tables)})


def edges(net):
    return {f"{a}>{b}" for a, b in net.to_networkx().edges}


def labels(net):
    return {name: entry.settings.label for name, entry in net.graph.entries.items() if entry.settings.label}


def signs(net):
    graph, plan = net.graph, net.graph.plan
    bounds = zip(plan.source, graph.parameters.lower, graph.parameters.upper, strict=False)
    return {graph.names[at]: "+" if low == 0 else "-" if high == 0 else "" for at, low, high in bounds}


@pytest.mark.parametrize(
    "files",
    [
        {"s.gmt": GMT},
        {"s.gmt.gz": gzip.compress(GMT.encode())},
        {
            "s.GMT.txt": GMT.replace("\n", "\r\n")
            .replace("Repair, mismatch", '"Repair, mismatch"')
            .encode("utf-16")
        },
    ],
)
def test_genes_feed_their_sets(files):
    net = read(files)
    assert edges(net) == {"a>P:1", "b>P:1", "b>P:2", "c>P:2", "z>P:3"}
    assert labels(net) == {"P:1": "Repair, mismatch", "P:2": "Checkpoint", "P:3": "Smell"}


@pytest.mark.parametrize(
    ("second", "label"), [("http://x.org/1", None), ("na", None), ("", None), ("DNA repair", "DNA repair")]
)
def test_a_description_that_is_no_identifier_does_not_name_the_set(second, label):
    net = read({"s.gmt": f"REPAIR\t{second}\ta\n"})
    assert edges(net) == {"a>REPAIR"}
    assert labels(net).get("REPAIR") == label


@pytest.mark.parametrize(
    "files",
    [
        {"KEGG_2021_Human.txt": "Repair\t\ta\tb\t\nCell cycle\t\tb\t\n"},
        {"KEGG_2015.txt": "Repair\t\ta,1.0\tb,0.25\nCell cycle\t\tb,1.0\n"},
        {"msigdbr.csv": "gs_cat,gs_subcat,gs_name,gene_symbol\nH,,Repair,a\nH,,Repair,b\nH,,Cell cycle,b\n"},
        {"aligned.txt": "source\t\ttarget\na\t\tRepair\nb\t\tRepair\nb\t\tCell cycle\n"},
    ],
)
def test_gene_sets_of_enrichr_and_msigdbr(files):
    assert edges(read(files)) == {"a>Repair", "b>Repair", "b>Cell cycle"}


def test_obo_with_gaf():
    files = {"go.gaf": GAF, "go.obo": OBO}
    net = read(files)
    assert edges(net) == {"a>GO:3", "b>GO:2", "GO:3>GO:2", "GO:2>GO:1"}
    assert labels(net) == {"GO:1": "root", "GO:2": "repair", "GO:3": "sensing"}
    assert "Q1>GO:3" in edges(read(files, source=2))
    assert edges(read({"go.obo": OBO}, relations=["regulates"])) == {"GO:3>GO:1"}


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({"e.sif": "a activates y\n  b  inhibits y\nc pp y\nalone\n"}, {}),
        ({"e.sif": "a\t1\ty\nb\t-1\ty\nc\tbinds to\ty\n"}, {}),
        ({"e.csv": "source,target,stimulation,inhibition\na,y,1,0\nb,y,0,1\nc,y,1,1\na,y,0,0\n"}, {}),
        (
            {
                "e.csv": "from,to,is_stimulation,is_inhibition\na,y,True,False\nb,y,False,True\nc,y,False,False\n"
            },
            {},
        ),
        ({"e.csv": "source,target,effect\na,y,Activates\nb,y,-1.0\nc,y,+\nc,y,-\n"}, {"sign": "effect"}),
        ({"e.csv": "a,1,y\nb,-1,y\nc,0,y\n"}, {"header": False, "sign": 2, "target": 3}),
        ({"e.csv": "source,target,sign\na,y,+\nb,y,-\n", "f.csv": "source,target\nc,y\n"}, {}),
    ],
)
def test_signs_become_bounds(files, keys):
    assert signs(read(files, **keys)) == {"a": "+", "b": "-", "c": ""}


def test_a_repeated_gene_counts_once_with_a_warning(cli):
    read({"s.gmt": "S\t\ta\tb\ta\n"}, {"outputs": "S"}).save("s.toml")
    Path("p.toml").write_text('outputs = "S"\nedges = { file = "s.gmt", inputs = "sources" }')
    assert (
        's.gmt:1: warning: repeated edges count once: there are 1, such as "a -> S"'
        in cli("check", "p.toml").err
    )


@pytest.mark.parametrize("corner", ["source", ""])
def test_an_adjacency_matrix_has_a_row_for_each_source(corner):
    net = read({"m.csv": f"{corner},y,h,x\nx,0.5,2,0\nh,-3,,0\ny,0,0,0\n"})
    expected = {("x", "y"): 0.5, ("x", "h"): 2, ("h", "y"): -3}
    assert dict(net.weights) == dict(netspec.formats.load("m.csv").weights) == expected
    assert edges(read({"m.csv": f"{corner},S,T\na,1,0\nb,1,1\n"}, format="matrix")) == {"a>S", "b>S", "b>T"}


@pytest.mark.parametrize(
    "table", ["P:1\tMending\na\tgene A\n", "code,kind,name\nP:1,term,Mending\na,gene,gene A\n"]
)
def test_labels_come_from_the_spec_then_their_table_then_the_edges(table):
    Path("labels.txt").write_text(table)
    net = read({"s.gmt": GMT}, {"nodes": {"P:3": {"label": "Mine"}}}, labels="labels.txt")
    assert labels(net) == {"a": "gene A", "P:1": "Mending", "P:2": "Checkpoint", "P:3": "Mine"}


@pytest.mark.parametrize(
    ("files", "keys", "said"),
    [
        ({"s.gmt": "A,x,a,b\nB,x,c\n"}, {}, r's.gmt:1: has too few fields on 2 of its 2 lines: "A,x,a,b"'),
        ({"s.gmt": "A\t\ta\nB\t\tb\nA\t\tc\n"}, {}, r's.gmt:3: .* 1 of its 2 sets: "A"'),
        ({"s.gmt": GMT}, {"target": "id"}, "target must be a number from 1 to 2"),
        ({"s.gmt": bytes(range(256))}, {}, "is not text"),
        ({"e.sif": "a pp b\nb c\n"}, {}, r'e.sif:2: has too few fields on 1 of its 2 lines: "b c"'),
        ({"e.sif": "a pp b\n"}, {"relations": ["pd"]}, r'no relation "pd"\s+it has "pp"'),
        ({"o.obo": "[Term]\nname: x\n"}, {}, "a term has no id"),
        ({"o.obo": "<html>\n"}, {}, "is not valid OBO"),
        ({"g.gaf": "a,b,c\n"}, {}, "g.gaf:1: has too few fields"),
        ({"m.csv": ",a,b\na,0,1\na,0,2\nb,0,0\n"}, {}, 'more than one row for 1 of the names: "a"'),
        ({"m.csv": ",a,b\na,0,x\nb,0,0\n"}, {}, r'm.csv:2: column "b": "x" is not a number'),
        ({"e.csv": "source,target,sign\na,y,up\nb,y,odd\n"}, {}, r'2 rows have "up" and "odd"'),
        (
            {"e.csv": "source,target\na,y\n", "f.csv": "source,target,weight\nb,y,1\na,y,1\n"},
            {},
            "f.csv:3: .*once",
        ),
        ({"e.csv": "source,target\na,y\n"}, {"labels": "e.csv", "roots": "z"}, '"z", which is not a node'),
        ({"e.csv": "source,target\na,y\n"}, {"fle": 1}, 'unknown key "fle"[^$]*did you mean "file"'),
    ],
)
def test_a_malformed_file_is_described(files, keys, said):
    with pytest.raises(netspec.SpecError, match=said):
        read(files, **keys)


def test_labels_for_other_identifiers_are_refused():
    Path("labels.csv").write_text("ENSG1,one\n")
    with pytest.raises(netspec.SpecError, match=r'labels none of the 7 names .* "a", .* has "ENSG1"'):
        read({"s.gmt": GMT}, labels="labels.csv")


@pytest.mark.parametrize("seed", range(3))
def test_reach_and_shortcuts_agree_with_networkx(seed):
    graph = nx.DiGraph(
        edge for edge in nx.gnp_random_graph(40, 0.12, seed, directed=True).edges if edge[0] < edge[1]
    )
    graph = nx.convert_node_labels_to_integers(graph)
    source, target = np.array(graph.edges).T
    listed = EdgeList([str(n) for n in graph], source, target, np.full(len(source), np.nan))
    genes = {n for n in graph if not graph.pred[n]}
    assert listed.sources_below().tolist() == [len(nx.ancestors(graph, n) & genes) for n in graph]
    assert set(np.flatnonzero(listed.reached(np.arange(len(graph)) == 3))) == {3, *nx.descendants(graph, 3)}
    reduced, short = nx.transitive_reduction(graph), listed.without_shortcuts()
    expected = {edge for edge in graph.edges if edge[0] not in genes or edge in reduced.edges}
    assert set(zip(short.source, short.target, strict=True)) == expected < set(graph.edges)


@pytest.fixture
def ontology():
    rng = np.random.default_rng(0)
    rows = [
        dict(zip(["a", "b", "c", "other", "y"], row, strict=True))
        for row in rng.normal(size=(20, 5)).tolist()
    ]
    tables = {
        "defaults": {"size": {"per_input": 1, "max": 3}},
        "nodes": {"y": {"activation": "linear"}},
        "outputs": "y",
        "data": {"rows": rows},
    }
    files = {"s.gmt": GMT + "Lone\tP:4\tc\n", "up.csv": "child,parent\nP:1,P:0\nP:2,P:0\nP:3,P:0\nQ:1,Q:0\n"}
    return read(files, tables, inputs="measured", roots="y")


def sizes(net):
    return {name: len(entry.nodes) for name, entry in net.graph.entries.items()}


def test_what_the_columns_reach_is_kept_sized_and_joined_to_the_output(ontology):
    assert sizes(ontology) == {"a": 1, "b": 1, "c": 1, "P:1": 2, "P:2": 2, "P:0": 3, "P:4": 1, "y": 1}
    assert {edge for edge in edges(ontology) if edge.endswith(">y")} == {
        "P:4[0]>y",
        *(f"P:0[{n}]>y" for n in range(3)),
    }
    assert sizes(pickle.loads(pickle.dumps(ontology))) == sizes(ontology)


def test_a_trained_ontology_reopens_whole_without_its_files(ontology, tmp_path):
    trained = ontology.train(epochs=3, restarts=1).network
    (tmp_path / "out").mkdir()
    trained.save("out/t.toml")
    shutil.move("out", "moved")
    for name in ("s.gmt", "up.csv"):
        Path(name).unlink()
    again, case = netspec.load("moved/t.toml"), {"a": [1], "b": [2], "c": [-1]}
    assert (sizes(again), labels(again)) == (sizes(ontology), labels(ontology))
    assert again.predict(case)["y"] == trained.predict(case)["y"]
    assert sizes(again.train(epochs=1, restarts=1).network) == sizes(ontology)


def test_cutting_edges_keeps_sizes_and_labels(ontology):
    plan = ontology.graph.plan
    cut = keeping(ontology, np.ones(plan.nodes, bool), plan.source != ontology.graph.index["a"])
    assert (sizes(cut), labels(cut)) == (sizes(ontology), labels(ontology))


def test_paths_in_a_list_of_files_follow_a_spec_that_extends_it(tmp_path):
    Path("s.gmt").write_text(GMT + "All\tP:0\ta\n")
    Path("up.csv").write_text("child,parent\nP:1,P:0\n")
    Path("base.toml").write_text(
        '[[edges]]\nfile = "s.gmt"\ninputs = "sources"\n[[edges]]\nfile = "up.csv"\n'
    )
    (tmp_path / "sub").mkdir()
    Path("sub/p.toml").write_text('extends = "../base.toml"')
    whole, short = netspec.load("sub/p.toml"), netspec.load("sub/p.toml", set=["edges.shortcuts=false"])
    assert edges(whole) - edges(short) == {"a>P:0"}
    assert Path("up.csv") in whole.source.named_files()
    Path("up.csv").unlink()
    with pytest.raises(netspec.SpecError, match=r"base.toml:5:\d+: there is no file"):
        netspec.load("sub/p.toml")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,1\nb,0,0,1\nc,0,0,0\nTotal,0,1,2\n",
        ",a,b,c,Total\na,0,1,1,2\nb,0,0,1,1\nc,0,0,0,0\n",
        ",a,b,Total\na,0,1,1\nb,0,0,0\nTotal,0,1,1\n",
    ],
)
def test_the_totals_of_a_matrix_are_no_node(text):
    with pytest.raises(netspec.NetspecError, match='"Total" holds the totals'):
        read({"m.csv": text})


def test_a_node_of_a_matrix_may_be_called_total():
    assert edges(read({"m.csv": ",a,b,total\na,0,1,1\nb,0,0,0\ntotal,0,0,0\n"})) == {"a>b", "a>total"}
