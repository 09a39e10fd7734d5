"""Graph files as other tools write them. Each holds y = 2·age - 3·dose + 1, or a part of it."""

import networkx as nx
import pytest

import netspec
from netspec import formats

CASE, ANSWER = {"age": 5, "dose": 2}, {"y": 5}

KEYS = """<key id="w" attr.name="weight" attr.type="double" FOR><default>2</default></key>
    <key id="b" for="node" attr.name="bias" attr.type="double"/>
    <key id="a" for="node" attr.name="activation" attr.type="string"/>
    <key id="n" for="node" attr.name="name" attr.type="string"/>
    <key id="x" for="node" attr.name="width" attr.type="double"/>
    <key id="g" for="node" yfiles.type="nodegraphics"/>"""
LINEAR = '<data key="b">1</data><data key="a">linear</data>'


def graphml(nodes, ids=("age", "dose", "y"), scope='for="edge"', more=""):
    a, b, y = ids
    edges = f'<edge source="{a}" target="{y}"/><edge source="{b}" target="{y}"><data key="w">-3</data></edge>'
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns" {more}>{KEYS.replace("FOR", scope)}'
        f'<graph edgedefault="directed">{nodes}{edges}</graph></graphml>'
    )


def node(key, inner=""):
    return f'<node id="{key}">{inner}</node>'


def group(key, inner, kind=""):
    return f'<node id="{key}" {kind}><graph edgedefault="directed">{inner}</graph></node>'


def named(ids, form):
    inner = [form.format("age"), form.format("dose"), form.format("y") + LINEAR]
    return "".join(map(node, ids, inner))


FLAT = node("age") + node("dose") + node("y", LINEAR)
NAME = '<data key="n">{}</data><data key="x">75</data>'
YED = '<data key="g"><y:ShapeNode><y:NodeLabel>{}</y:NodeLabel></y:ShapeNode></data>'
IN_GROUP = ("n0::n0", "n0::n1", "n0::n2")
FILES = {
    "all.graphml": graphml(FLAT, scope='for="all"'),
    "no-for.graphml": graphml(FLAT, scope=""),
    "no-namespace.graphml": graphml(FLAT).replace('xmlns="http://graphml.graphdrawing.org/xmlns"', ""),
    "each-edge.graphml": graphml(FLAT)
    .replace('"directed"', '"undirected"')
    .replace("<edge", '<edge directed="true"'),
    "nested.graphml": graphml(group("outer", node("age") + group("inner", node("dose") + node("y", LINEAR)))),
    "open.graphml": graphml(group("box", FLAT, 'yfiles.foldertype="group"')),
    "closed.graphml": graphml(group("box", FLAT, 'yfiles.foldertype="folder"')),
    "igraph.graphml": graphml(named(("n0", "n1", "n2"), NAME), ("n0", "n1", "n2")),
    "cytoscape.graphml": graphml(named(("71", "72", "75"), NAME), ("71", "72", "75")),
    "own-ids.graphml": graphml(named(("age", "dose", "y"), NAME.replace("{}", "The {}"))),
    "yed.graphml": graphml(
        group("n0", named(IN_GROUP, YED), 'yfiles.foldertype="folder"'),
        IN_GROUP,
        more='xmlns:y="http://www.yworks.com/xml/graphml"',
    ),
    "gephi.gexf": """<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2"><graph defaultedgetype="directed">
        <attributes class="node"><attribute id="0" title="bias" type="double"/>
        <attribute id="1" title="activation" type="string"><default>linear</default></attribute></attributes>
        <nodes><node id="9" label="box"><nodes><node id="0" label="age"/><node id="1" label="dose"/></nodes></node>
        <node id="2" label="y"><attvalues><attvalue for="0" value="1"/></attvalues></node>
        <node id="3" label="h"/></nodes>
        <edges><edge id="0" source="0" target="3"/><edge id="1" source="1" target="2" weight="-3"/>
        <edge id="2" source="3" target="2" weight="2"/></edges></graph></gexf>""",
    "igraph.gml": """Creator "igraph" graph [ directed 1 node [ id 0 name "age" bias NAN ] node [ id 1 name "dose" ]
        node [ id 2 name "y" bias 1 activation "linear" ] node [ id 3 label "box" isGroup 1 ]
        edge [ source 0 target 2 weight 20e-01 ] edge [ source 1 target 2 weight -3 ] ]""",
    "igraph.dot": """digraph { 0 [name=age]; 1 [name=dose]; 2 [name=y, bias=1, activation=linear];
        0 -> 2 [weight=2]; 1 -> 2 [weight=-3] }""",
    "d3.json": """{"nodes": [{"name": "age"}, {"name": "dose"}, {"name": "y", "bias": 1, "activation": "linear"}],
        "links": [{"source": 0, "target": 2, "weight": 2}, {"source": 1, "target": 2, "weight": -3}]}""",
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_answer_of_the_flat_graph_by_its_names(name, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    net = formats.load(tmp_path / name)
    assert sorted(net.encoding.input_columns) == sorted(CASE)
    assert net.answer(CASE).outputs == ANSWER


@pytest.mark.parametrize(("suffix", "write"), [(".gexf", nx.write_gexf), (".gml", nx.write_gml)])
def test_what_networkx_writes_is_read(suffix, write, tmp_path):
    graph = nx.DiGraph([("âge", "y", {"weight": 2e-9}), ("dose", "y", {"weight": -3.0})])
    graph.add_node("y", bias=1.0, activation="linear")
    write(graph, tmp_path / f"g{suffix}")
    found = formats.load(tmp_path / f"g{suffix}").answer({"âge": 5e9, "dose": 2})
    assert found.outputs == pytest.approx(ANSWER)


def test_gml_keys_may_lack_their_underscores(tmp_path):
    (tmp_path / "g.gml").write_text(
        FILES["igraph.gml"].replace('name "dose"', 'name "dose" fill 2 missingcodes "9"')
    )
    assert formats.load(tmp_path / "g.gml").answer({"age": 5, "dose": 9}).outputs == ANSWER


def test_nodes_that_share_a_name_keep_their_ids(tmp_path):
    (tmp_path / "g.graphml").write_text(FILES["igraph.graphml"].replace("dose", "age"))
    done = netspec.convert(tmp_path / "g.graphml", tmp_path / "g.toml")
    assert done.network.answer({"n0": 5, "n1": 2}).outputs == {"n2": 5}
    assert '"age"' in done.notes[0]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("closed.graphml", 'source="age"', 'source="box"', 'joins the group "box"'),
        ("all.graphml", '"directed"', '"undirected"', "directed graph"),
        ("all.graphml", "</graphml>", "<graph/></graphml>", "2 graphs"),
        ("gephi.gexf", 'source="0"', 'source="9"', 'joins the group "9"'),
        ("gephi.gexf", "</gexf>", "", "not valid GEXF"),
        ("igraph.gml", "directed 1", "", "directed graph"),
        ("igraph.gml", "] ]", "]", "not valid GML"),
    ],
)
def test_what_cannot_be_a_network_is_refused(name, old, new, message, tmp_path):
    (tmp_path / name).write_text(FILES[name].replace(old, new))
    with pytest.raises(netspec.SpecError, match=message):
        formats.load(tmp_path / name)


def test_json_is_unicode_and_no_code_page_is_guessed(tmp_path):
    text = FILES["d3.json"].replace("age", "âge")
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32-be"):
        (tmp_path / "g.json").write_text(text, encoding)
        assert formats.load(tmp_path / "g.json").answer({"âge": 5, "dose": 2}).outputs == ANSWER
    (tmp_path / "g.json").write_text(text, "cp1252")
    with pytest.raises(netspec.SpecError, match="not valid JSON: 'utf-8'"):
        formats.load(tmp_path / "g.json")
