"""What a diagram says, read back from the files that Graphviz makes of it."""

import copy
import io
import itertools
import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import pytest
from PIL import Image

from renderer import Options, RenderError, diagram
from renderer.themes import THEMES

SVG = "{http://www.w3.org/2000/svg}"
LIGHT = THEMES["light"]


class Picture:
    def __init__(self, graph, **options):
        self.diagram = diagram(graph, Options(**options))
        self.root = ElementTree.fromstring(self.diagram.render("svg"))
        self.groups = {group.get("id"): group for group in self.root.iter(f"{SVG}g")}

    def parts(self, meaning):
        return [self.groups[name] for name, found in self.diagram.ids.items() if found == meaning]

    def text(self, meaning):
        return self.words(self.parts(meaning))

    def classed(self, name):
        return [group for group in self.groups.values() if name in group.get("class", "").split()]

    def stroke(self, pair):
        return self.parts(pair)[0].find(f"{SVG}path").attrib

    @staticmethod
    def words(groups):
        return [text.text for group in groups for text in group.iter(f"{SVG}text")]

    @staticmethod
    def box(group):
        shape = next(child for child in group if child.tag in (f"{SVG}path", f"{SVG}polygon"))
        points = (shape.get("d") or shape.get("points")).replace("M", " ").replace("C", " ").split()
        xs, ys = zip(*(map(float, point.split(",")) for point in points), strict=True)
        return min(xs), min(ys), max(xs), max(ys)


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def test_weights_show_as_label_colour_and_thickness(nets):
    picture = Picture(nets.car())
    assert picture.text("cramped") == ["cramped", "sigmoid · threshold −6"]
    assert picture.text(("safety", "unsafe")) == ["−4 (≤ 0)"]
    weak, strong = picture.stroke(("lug_boot", "cramped")), picture.stroke(("unsafe", "reject"))
    assert (weak["stroke"], strong["stroke"]) == (LIGHT.negative, LIGHT.positive)
    assert float(weak["stroke-width"]) < float(strong["stroke-width"])
    assert picture.words(picture.classed("legend")) == ["positive weight", "negative weight", "bounded"]


def test_inputs_and_outputs_align_in_declared_order(nets):
    graph = nets.dense(4, 3, 2)
    graph.add_node("early", kind="output")
    graph.add_edge("x[3]", "early", weight=1)
    picture = Picture(graph)
    for names in ([f"x[{i}]" for i in range(4)], ["y[0]", "y[1]", "early"]):
        boxes = [picture.box(picture.parts(name)[0]) for name in names]
        assert len({box[0] for box in boxes}) == 1
        assert boxes == sorted(boxes)


def test_hidden_nodes_are_reordered_to_uncross_edges(nets):
    graph = nx.DiGraph()
    graph.add_nodes_from(["h3", "h2", "h1", "h0"], kind="hidden")
    graph.update(nets.wire(edge for i in range(4) for edge in [(f"x{i}", f"h{i}", 1), (f"h{i}", "y", 1)]))
    picture = Picture(graph)
    boxes = [picture.box(picture.parts(f"h{i}")[0]) for i in range(4)]
    assert boxes == sorted(boxes)


@pytest.mark.parametrize("seed", range(6))
def test_labels_nodes_and_clusters_never_collide(nets, seed):
    graph = nets.tangle(12 + 3 * seed, 20 + 9 * seed, seed) if seed else nets.dense(13, 5, 3, 1)
    clusters = {node: f"part {i % 3}" for i, node in enumerate(graph) if seed % 2 and i % 4 == 0}
    nx.set_node_attributes(graph, clusters, "cluster")
    picture = Picture(graph)
    nodes = {name: picture.box(picture.parts(name)[0]) for name in graph}
    labels = [picture.box(group) for group in picture.classed("label")]
    assert len(labels) >= 20
    assert not any(itertools.starmap(overlap, itertools.combinations([*nodes.values(), *labels], 2)))
    assert all(nodes[source][2] < nodes[target][0] for source, target in graph.edges)
    assert len(picture.classed("cluster")) == len(set(clusters.values()))
    for frame in picture.classed("cluster"):
        inside = {name for name, box in nodes.items() if overlap(box, picture.box(frame))}
        assert inside == {name for name, part in clusters.items() if [part] == picture.words([frame])}


def test_a_skip_edge_goes_round_the_nodes_that_it_passes(nets):
    picture = Picture(nets.wire([("a", "h", 1), ("h", "y", 1), ("a", "y", 2)]))
    _, top, _, bottom = picture.box(picture.parts("h")[0])
    _, high, _, low = picture.box(picture.parts(("a", "y"))[0])
    assert high < top or low > bottom


def test_a_crowd_keeps_its_strongest_labels_and_says_so(nets):
    graph = nets.dense(13, 5, 1)
    picture = Picture(graph)
    crowd = sorted(graph.out_edges(f"x[{i}]" for i in range(13)), key=lambda e: abs(graph.edges[e]["weight"]))
    assert picture.text(crowd[-1]) and not picture.text(crowd[0])
    assert picture.diagram.notes[0].startswith("15 of 70 edges are labelled")
    assert picture.diagram.notes[0] == " ".join(picture.words(picture.classed("note")))


def test_kinds_of_edge_look_different(nets):
    kinds = {
        "plain": {"weight": 1},
        "fixed": {"weight": 1, "fixed": True},
        "bounded": {"weight": 1, "min": 0},
        "tied": {"weight": 1, "tie": "w"},
        "unset": {},
        "mask": {"role": "mask"},
    }
    picture = Picture(nets.wire((name, "y", about) for name, about in kinds.items()), legend=False)
    looks = set()
    for name in kinds:
        parts = picture.parts((name, "y"))
        assert name == "plain" or name in parts[0].get("class").split()
        shapes = tuple(child.tag for part in parts for child in part)
        looks.add((picture.stroke((name, "y")).get("stroke-dasharray"), shapes))
    assert len(looks) == len(kinds)
    assert not picture.classed("legend")


def test_a_case_shows_weight_times_signal(nets):
    graph = nets.wire([("a", "y", 2), ("b", "y", 3)])
    graph.nodes["a"].update(value=100, signal=-1.5, contribution=-0.25)
    graph.nodes["b"].update(value=2, shown="high")
    picture = Picture(graph)
    assert (picture.text(("a", "y")), picture.text(("b", "y"))) == (["−3"], ["6"])
    assert picture.text("a") == ["a", "100", "contributes −0.25"]
    assert picture.text("b") == ["b", "high"]


def test_change_importance_and_structure_read_their_own_numbers(nets):
    graph = nets.wire([("a", "y", {"weight": 2, "hand": 3, "importance": 0.7})])
    graph.nodes["y"].update(bias=0.5, hand_bias=1)
    change = Picture(graph, view="change")
    assert change.text(("a", "y")) == ["3 → 2"]
    assert change.stroke(("a", "y"))["stroke"] == LIGHT.negative
    assert "bias 1 → 0.5" in change.text("y")[1]
    assert Picture(graph, view="importance").text(("a", "y")) == ["70%"]
    assert Picture(graph, view="structure").text(("a", "y")) == []


def test_diverged_weights_are_drawn(nets):
    picture = Picture(nets.wire([("a", "y", float("nan")), ("b", "y", -float("inf")), ("c", "y", 0)]))
    assert [picture.text((name, "y")) for name in "abc"] == [["nan"], ["−inf"], ["0"]]


def test_names_stay_text(nets):
    names = [
        "GO:1",
        "\"a\" 'b'",
        "\\N\\l\\\\G\\",
        "<script>x</script>",
        "&amp; &#65;",
        "é-ñ",
        "W" * 40,
        "]]>",
    ]
    graph = nets.wire([(name, "y", 1) for name in [*names, "bell\x07"]], name="<b>\\G")
    graph.nodes["y"].update(cluster="<i>&lt;\\N", note=names[3])
    picture = Picture(graph)
    for name in names:
        assert picture.text(name) == [name]
        assert picture.parts(name)[0].findtext(f"{SVG}title") == f"{name}\ninput"
        assert picture.parts((name, "y"))[0].findtext(f"{SVG}title").startswith(f"{name} → y")
    assert picture.text("bell\x07") == ["bell\\x07"]
    assert picture.words(picture.classed("heading") + picture.classed("cluster")) == ["<b>\\G", "<i>&lt;\\N"]
    assert not list(picture.root.iter(f"{SVG}script"))


def test_every_format_and_theme(nets):
    dark = diagram(nets.car(), Options(theme="dark"))
    image = Image.open(io.BytesIO(dark.render("png"))).convert("RGB")
    assert "#" + bytes(image.getpixel((2, 2))).hex() == THEMES["dark"].paper
    assert image.width == pytest.approx(dark.size[0] * 192 / 72, abs=4)
    assert dark.render("pdf").startswith(b"%PDF")
    assert dark.render("dot").decode() == dark.dot
    assert dark._repr_svg_().startswith("<svg")


def test_ids_survive_edits_and_the_graph_is_untouched(nets):
    graph = nets.car()
    before, original = diagram(graph).ids, copy.deepcopy(graph)
    assert nx.utils.graphs_equal(graph, original)
    graph.remove_node("buying")
    assert diagram(graph).ids.items() < before.items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "wieghts"}, "choose one of auto, structure"),
        ({"theme": "blue"}, "light, dark"),
        ({"top": 0}, "1 or more"),
        ({"depth": -1}, "0 or more"),
        ({"view": "case"}, "needs a value"),
        ({"view": "change"}, "needs hand weights"),
        ({"around": "costy"}, 'did you mean "costly"'),
    ],
)
def test_bad_options_give_the_fix(nets, options, message):
    with pytest.raises(RenderError, match=message):
        diagram(nets.car(), Options(**options))


def test_bad_graphs_give_the_fix(nets):
    for graph, message in [
        (nx.DiGraph(), "no nodes"),
        (nx.DiGraph([("a", "b")]), "has kind None"),
    ]:
        with pytest.raises(RenderError, match=message):
            diagram(graph)
    with pytest.raises(RenderError, match="svg, png, pdf, dot"):
        diagram(nets.car()).render("gif")


def test_importing_is_light():
    code = "import sys, renderer; sys.exit(bool({'matplotlib', 'pygraphviz', 'netspec'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("codes", "span", "ends"),
    [
        (None, (0, 2), ["low", "high"]),
        ([9, 5, 1], (1, 9), ["high", "low"]),
        (None, (0, 1.5), ["0", "1.5"]),
    ],
)
def test_a_curve_from_levels_names_its_ends(codes, span, ends):
    graph = nx.DiGraph()
    graph.add_node("x", kind="input", levels=["low", "med", "high"], codes=codes)
    graph.add_node("y", kind="output")
    graph.add_edge("x", "y", shape="curve", points=list(zip(span, (10, 20), strict=True)))
    assert Picture(graph).text(("x", "y")) == ["10", "20", *ends]
