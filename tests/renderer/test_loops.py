"""Graphs with cycles."""

import random
import re

import networkx as nx
import numpy as np
import pytest

from renderer import Options, diagram
from renderer.levels import levels
from renderer.routing import sample


def random_graph(nodes, edges, seed):
    draw, graph = random.Random(seed), nx.DiGraph()
    graph.add_nodes_from((f"n{at}", {"kind": "output" if at == 1 else "hidden"}) for at in range(nodes))
    graph.add_weighted_edges_from((*draw.choices(list(graph), k=2), draw.gauss()) for _ in range(edges))
    graph.add_node("x", kind="input")
    graph.add_edge("x", "n0", weight=1)
    return graph


def points(text):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", text), float)


def geometry(picture):
    """From the DOT text: each node's centre and half size, and each edge's arrow tip and curve."""
    boxes, curves = {}, {}
    for line in picture.dot.splitlines():
        name, place = re.search(r" id=(\w+)", line), re.search(r' pos="([^"]+)"', line)
        meaning = picture.ids.get(name[1]) if name and "_" not in name[1] else None
        if isinstance(meaning, str):
            sides = [float(re.findall(rf" {side}=([\d.]+)", line)[-1]) for side in ("width", "height")]
            boxes[meaning] = points(place[1])[0], 36 * np.array(sides)
        elif isinstance(meaning, tuple):
            assert place[1].startswith("e,"), f"{meaning} has no arrowhead"
            curves[meaning] = points(place[1])[0], points(place[1])[1:]
    return boxes, curves


@pytest.mark.parametrize("seed", range(10))
def test_every_edge_runs_from_its_source_to_an_arrowhead_at_its_target_and_through_no_node(seed):
    graph = random_graph(2 + seed, 4 + 2 * seed, seed)
    graph.add_weighted_edges_from([("n0", "n1", 1), ("n1", "n0", -1), ("n1", "n1", 2)])
    boxes, curves = geometry(diagram(graph))
    assert (set(boxes), set(curves)) == (set(graph), set(graph.edges))
    for (source, target), (tip, curve) in curves.items():
        for point, (centre, half) in ((curve[0], boxes[source]), (tip, boxes[target])):
            assert (abs(point - centre) <= half + 0.2).all()
        for centre, half in boxes.values():
            assert not (abs(sample(curve, 12) - centre) < half - 0.5).all(axis=1).any()


def test_a_switch_shows_each_weight_and_marks_the_edge_that_runs_back():
    graph = nx.DiGraph()
    graph.add_nodes_from("ab", kind="hidden")
    graph.add_weighted_edges_from([("a", "b", -6), ("b", "a", -5), ("a", "a", 3)])
    picture = diagram(graph)
    assert all(f">{weight}</text>" in picture._repr_svg_() for weight in ("−6", "−5", "3"))
    assert [pair for name, pair in picture.ids.items() if name.endswith("_back")] == [("b", "a")]


def test_only_the_edge_into_its_entry_runs_back_in_a_ring():
    graph = nx.cycle_graph(9, nx.DiGraph)
    graph.add_edge("x", 4)
    level = levels(graph)
    assert [(s, t) for s, t in graph.edges if level[t] <= level[s]] == [(3, 4)]


def test_a_large_graph_is_an_overview_and_its_neighbourhoods_are_small():
    graph = random_graph(600, 3000, 0)
    graph.add_weighted_edges_from(("n5", f"n{at}", 0.01 * at) for at in range(100, 200))
    whole = diagram(graph)
    named = [found for found in whole.ids.values() if not isinstance(found, tuple)]
    assert sorted(np.hstack(named)) == sorted(graph)
    near = diagram(graph, Options(around="n5"))
    assert ("n5", "n199") in near.ids.values()
    assert ("n5", "n100") not in near.ids.values()
    for picture in (whole, near, *(diagram(graph, Options(**o)) for o in ({"through": "n5"}, {"top": 9}))):
        assert max(picture.size) < 2000


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_loops_groups_clusters_and_curves_can_be_drawn(seed):
    draw = random.Random(seed)
    graph = random_graph(size := draw.choice([2, 8, 30, 150]), 2 * size, seed)
    for about in graph.nodes.values():
        about.update({key: draw.choice([None, None, "p", "q"]) for key in ("group", "cluster")})
    for about in draw.sample(list(graph.edges.values()), 2):
        about.update(shape="curve", points=[(0, 0), (1, 2)], min=0)
    options = draw.choice([{}, {"around": "n0", "depth": 2}, {"through": ["n0", "x"]}, {"top": 3}])
    picture = diagram(graph, Options(fold=draw.choice([None, True, False]), **options))
    assert np.isfinite(picture.size).all()
    assert "nan" not in picture.dot
