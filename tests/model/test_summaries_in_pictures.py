"""Ontologies and additive models."""

import re

import numpy as np
import pytest

import netspec


def words(picture):
    return re.findall(r"<text[^>]*>([^<]*)</text>", picture.render("svg").decode())


def filled(document):
    net = netspec.from_dict(document)
    drawn = np.random.default_rng(0).normal(size=len(net.values))
    return net.revalued(np.where(np.isnan(net.values), drawn, net.values))


def ontology(count, size):
    """A binary tree of terms with five genes each."""
    nodes = {"y": {"from": ["T1"]}}
    for at in range(1, count + 1):
        sources = [f"g{at}_{k}" for k in range(5)] + [f"T{k}" for k in (2 * at, 2 * at + 1) if k <= count]
        nodes[f"T{at}"] = {"from": sources, "label": f"term {at}"} | ({"size": size} if size else {})
    genes = [f"g{at}_{k}" for at in range(1, count + 1) for k in range(5)]
    return filled({"inputs": genes, "nodes": nodes, "outputs": ["y"]})


@pytest.mark.parametrize(("size", "fold"), [(None, None), (10, None), (10, True)])
def test_every_term_of_a_small_ontology_is_on_the_page_under_its_label(size, fold):
    picture = ontology(21, size).diagram(fold=fold)
    said = words(picture)
    assert {f"term {at}" for at in range(1, 22)} <= set(said)
    assert not any("[" in text for text in said)
    assert picture.size[0] < 1100
    assert picture.size[1] < 760


def test_the_paths_through_terms_fit_a_page_and_name_their_genes():
    picture = ontology(255, 2).diagram(through=["T2", "term 200", "T131"])
    said = words(picture)
    assert {"term 2", "term 200", "term 131", "y"} <= set(said)
    assert "term 7" not in said
    assert any(text.startswith("g200_") for text in said)
    assert max(picture.size) < 1100


def test_a_term_shows_the_importance_of_its_whole_group():
    found = netspec.overview(ontology(5, 3), restarts=0)
    said = words(found.diagram())
    assert float(said[said.index("term 2") + 1][:-1]) == pytest.approx(100 * found.nodes["T2"], abs=0.06)


def first_model(numbers, output):
    inputs = {f"x{at}": {} for at in range(numbers)} | {"colour": {"categories": ["red", "green"]}}
    curves = {f"x{at}": {"curve": [[0, 0], [1, at + 1]]} for at in range(numbers)}
    nodes = {
        "rank": {"from": {"x0": {"curve": [[0, 0], [1, 1]]}}},
        "wide": {"size": 16, "from": {"inputs": {}, "x0": False, "rank": {}}},
        "y": {"from": curves | {"colour": 200, "wide": 0.1}, **output},
    }
    return filled({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})


@pytest.mark.parametrize("output", [{}, {"members": ["cat", "dog", "eel"], "activation": "softmax"}])
def test_an_additive_model_has_a_plot_for_each_strong_input_and_no_edges_to_its_hidden_group(output):
    picture = first_model(59, output).diagram()
    said = words(picture)
    assert {"x58", "x46", "red", "green", "46 other inputs", "reads all the inputs"} <= set(said)
    assert "x45" not in said
    assert picture.dot.count("class=plot") == 14


def test_at_its_least_width_no_text_is_smaller_than_asked():
    picture = first_model(5, {}).diagram()
    svg = picture.render("svg").decode()
    width = float(re.search(r'viewBox="\S+ \S+ (\S+)', svg)[1])
    smallest = min(map(float, re.findall(r'font-size="([\d.]+)"', svg)))
    assert 11 <= smallest * picture.least_width(11) / width < 11.3
