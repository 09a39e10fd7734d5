"""Folding and narrowing."""

import io
import random

import networkx as nx
import pytest
from PIL import Image

from renderer import Options, RenderError, diagram
from renderer.heatmap import heat_map
from renderer.themes import THEMES
from renderer.views import VIEWS


def shown(picture, kind):
    return [meaning for name, meaning in picture.ids.items() if isinstance(meaning, kind) and "_" not in name]


def accounted(picture):
    return sorted(shown(picture, str) + [name for box in shown(picture, list) for name in box])


def test_large_groups_fold_unless_told_not_to(nets):
    graph = nets.dense(1, 41, 1)
    picture = diagram(graph)
    assert shown(picture, list) == [[f"h1[{i}]" for i in range(41)]]
    assert "h1 (41)" in picture.notes[0]
    assert len(shown(diagram(graph, Options(fold=False)), str)) == 43
    assert len(shown(diagram(nets.dense(3, 4, 1), Options(fold=True)), list)) == 2
    assert not diagram(nets.dense(3, 4, 1)).notes


def test_a_heat_map_has_a_row_per_member_and_a_column_per_source(nets):
    graph, theme = nets.wire([("a", "h", 2), ("b", "h", -2), ("b", "k", 1)]), THEMES["light"]
    heat = heat_map(graph, ["h", "k"], {"a": 0, "b": 1}, VIEWS["weights"], theme)
    assert heat.colours == [[theme.positive, theme.negative], [theme.paper, theme.tint(theme.positive, 0.5)]]
    assert heat.scale == "±2"


@pytest.mark.parametrize("shape", ["chain", "tangle", "dense"])
def test_an_overview_is_small_and_accounts_for_every_node(nets, shape):
    sizes = {"chain": [2000], "tangle": [1000, 5000], "dense": [64, 50, 3]}[shape]
    graph = getattr(nets, shape)(*sizes, **({"grouped": False} if shape == "dense" else {}))
    picture = diagram(graph)
    assert accounted(picture) == sorted(graph)
    assert f"{graph.number_of_edges():,} edges" in picture.notes[0]
    assert max(picture.size) < 1600
    assert "nodes" in picture._repr_svg_()


@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_groups_clusters_and_outputs_folds_without_a_cycle(nets, seed):
    draw = random.Random(seed)
    size = draw.choice([6, 30, 150])
    graph = nets.tangle(size, 2 * size, seed)
    for about in graph.nodes.values():
        about.update({key: draw.choice([None, "p", "q"]) for key in ("group", "cluster")})
        about["kind"] = draw.choice([about["kind"], about["kind"], "output"])
    assert accounted(diagram(graph, Options(fold=draw.choice([None, True])))) == sorted(graph)
    centre = draw.choice(list(graph))
    assert centre in shown(diagram(graph, Options(around=centre, depth=20)), str)


def test_around_follows_edges_up_and_down_but_not_sideways(nets):
    picture = diagram(nets.car(), Options(around="costly"))
    assert shown(picture, str) == ["buying", "costly", "maint", "reject"]
    assert picture.notes == ("Within 1 step of costly; 5 nodes and 5 edges left out.",)
    assert len(shown(diagram(nets.chain(99), Options(around="n50", depth=3)), str)) == 7
    assert len(shown(diagram(nets.dense(2, 3, 4, 1), Options(around="h2")), str)) == 8


def test_top_keeps_the_strongest_edges(nets):
    graph = nets.dense(30, 40, 2)
    strongest = sorted(graph.edges, key=lambda pair: abs(graph.edges[pair]["weight"]))[-12:]
    assert set(shown(diagram(graph, Options(top=12)), tuple)) == set(strongest)
    with pytest.raises(RenderError, match="no edge has one"):
        diagram(nets.wire([("a", "y", {}), ("b", "y", {})]), Options(top=1))


def test_a_lone_node_is_drawn():
    graph = nx.DiGraph()
    graph.add_node("a", kind="input")
    assert ">a</text>" in diagram(graph)._repr_svg_()


def test_a_very_wide_png_is_scaled_down(nets):
    picture = diagram(nets.chain(300), Options(fold=False))
    assert picture.size[0] > 30_000
    assert Image.open(io.BytesIO(picture.render("png"))).width <= 30_010
