import csv
import json
from pathlib import Path

import networkx as nx
import pytest
from formats.networks import NETWORKS, SENTINELS, assert_same, network, rows_for

import netspec
from netspec import formats

SUFFIXES = [".graphml", ".json", ".dot", ".csv", ".parquet"]


def described(net):
    graph = net.to_networkx()
    return dict(graph.nodes(data=True)), {(a, b): about for a, b, about in graph.edges(data=True)}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", [0, "sentinels", *NETWORKS[5:8]])
def test_graph_files_round_trip(name, suffix, tmp_path):
    net = network(name)
    back, rows = formats.load(netspec.convert(net, tmp_path / f"net{suffix}").files[0]), rows_for(net)
    assert_same(back.predict(rows), net.predict(rows), 0)
    assert described(back) == described(net)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_names_round_trip(suffix, tmp_path):
    names = [
        "a\\",
        "%1",
        'b\\"c',
        "\\N",
        "'=1",
        "-x",
        "NA",
        "007",
        "1.50",
        "é😀",
        "two\nlines",
        "node",
        "<b>",
        "a:b",
    ]
    net = netspec.from_dict({"inputs": names, "nodes": {"y": {"from": {"inputs": 1e-7}}}, "outputs": ["y"]})
    assert described(formats.load(netspec.convert(net, tmp_path / f"net{suffix}").files[0])) == described(net)


@pytest.mark.parametrize(
    ("suffix", "name"), [(".graphml", "a\x01"), (".csv", " a"), (".csv", "a\rb"), (".dot", "a\0")]
)
def test_a_name_that_a_format_would_change_is_refused(suffix, name, tmp_path):
    net = netspec.from_dict({"inputs": [name], "nodes": {"y": {"from": {name: 1}}}})
    with pytest.raises(netspec.NetspecError, match="cannot hold"):
        netspec.convert(net, tmp_path / f"net{suffix}")


def test_networkx_reads_what_is_written(car, tmp_path):
    graphml, links = (netspec.convert(car, tmp_path / name).files[0] for name in ("g.graphml", "g.json"))
    for graph in (nx.read_graphml(graphml), nx.node_link_graph(json.loads(links.read_text()), edges="edges")):
        assert {(a, b): weight for a, b, weight in graph.edges(data="weight")} == dict(car.weights)


def test_sentinels_stay_text_in_tables_of_edges_and_of_predictions(cli):
    net = network("sentinels")
    netspec.convert(net, "net.csv")
    with Path("rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(rows_for(net)), *([word, word] for word in SENTINELS)])
    assert cli("run", "net.csv", "--data", "rows.csv", "-o", "out.csv").status == 0
    for name in ("net.csv", "net.nodes.csv", "out.csv"):
        with Path(name).open(newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert SENTINELS[1] in cells
        assert not any(cell.startswith("=") for cell in cells)


BY_HAND = {
    "g.dot": 'digraph { node [shape=box, width=2]; edge [weight=2]; {a b} -> h; h -> y [weight="-1", color=red] }',
    "g.csv": "From;To;Weight\na;h;2,0\nb;h;2,0\nh;y;-1,0\n",
    "g.json": json.dumps(
        {
            "nodes": [{"id": name} for name in "abhy"],
            "links": [{"source": a, "target": b, "weight": w} for a, b, w in ("ah2", "bh2", ("h", "y", -1))],
        }
    ),
    "g.graphml": """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
        <graph edgedefault="directed"><node id="a"/><node id="b"/><node id="h"/><node id="y"/>
        <edge source="a" target="h"/><edge source="b" target="h"/>
        <edge source="h" target="y"><data key="w">-1</data></edge></graph></graphml>""",
}


@pytest.mark.parametrize("name", BY_HAND)
def test_commands_take_a_graph_file_from_another_tool(name, cli, tmp_path):
    (tmp_path / name).write_text(BY_HAND[name])
    assert cli("check", name, "--json").json["edges"] == 3
    assert cli("run", name, "a=1", "b=-1", "--json").json["outputs"]["y"] == pytest.approx(0.37754067)
    changed = cli("run", name, "a=1", "b=-1", "--set", "nodes.y.activation=linear", "--json")
    assert changed.json["outputs"] == {"y": -0.5}
    assert cli("draw", name).status == 0
    assert "<svg" in (tmp_path / "g.svg").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_names_keep_their_letters_in_any_encoding(encoding, tmp_path):
    (tmp_path / "g.dot").write_text('digraph { "température" -> "größe" -> "año" }', encoding)
    assert formats.load(tmp_path / "g.dot").graph.names == ["température", "größe", "año"]


def test_a_drawing_is_not_taken_for_a_network(cli, car_path):
    cli("draw", car_path, "-o", "drawn.dot")
    assert "is a drawing" in cli("check", "drawn.dot").err


def test_a_graph_without_weights_can_be_trained(cli, tmp_path):
    (tmp_path / "g.dot").write_text("digraph { x -> y; y [activation=linear] }")
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{k},{3 * k + 1}\n" for k in range(40)))
    assert cli("train", "g.dot", "--data", "rows.csv", "--set", "train.decay=0").status == 0
    assert cli("run", "g.trained.toml", "x=100", "--json").json["outputs"]["y"] == pytest.approx(301, 1e-3)
