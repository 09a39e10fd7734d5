import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import ontologies
import pytest
from sklearn.cross_decomposition import PLSRegression

import netspec
from netspec.analysis.experiments import permutation
from netspec.analysis.experiments.association import explained
from netspec.model.grouping import grouping

PLANTED = ["r0.0.0", "r1.1.1", "r2.0.2"]
QUICK = {"repeats": 4, "controls": 19, "workers": 1}


def planted(seed=0, inherit=False):
    wiring = ontologies.ontology(3, 2, (3, 6, 16), inherit)
    net = ontologies.network(wiring, train={"seed": seed, "engine": "compiled"})
    return netspec.rank(net, rows=ontologies.samples(wiring, PLANTED, 200, 2), **QUICK)


@pytest.fixture(scope="module")
def ranking():
    return planted()


@pytest.mark.parametrize("inherit", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
def test_planted_terms_come_before_the_terms_that_pass_them_on(seed, inherit):
    found = planted(seed, inherit)
    assert sorted(node.name for node in found.findings[:3]) == PLANTED
    parents = [node for node in found.findings if any(term.startswith(f"{node.name}.") for term in PLANTED)]
    assert parents
    assert all(node.passes_on[0].startswith(node.name) for node in parents)


def test_a_term_whose_own_genes_matter_is_not_buried_by_a_weaker_child():
    wiring = {"r.0": ["a"], "r.1": ["b", "c"], "r": ["r.0", "r.1", "d", "e"], "s": ["f", "g"]}
    rows = ontologies.samples(wiring, count=600)
    for gene, shift in {"a": 0.6, "d": 1.5, "e": 1.5}.items():
        rows[gene] = rows[gene] + shift * rows["case"]
    found = netspec.rank(ontologies.network(wiring), rows=rows, **QUICK).findings
    assert [(node.name, node.passes_on) for node in found] == [("r", []), ("r.0", [])]


def test_labels_unrelated_to_the_genes_seldom_give_a_finding():
    wiring = ontologies.ontology(2, 1, (2, 6))
    net, quick = ontologies.network(wiring, train={"epochs": 10}), QUICK | {"repeats": 2}
    least = [
        netspec.rank(net, rows=ontologies.samples(wiring, count=30, seed=seed), **quick).nodes[0].q
        for seed in range(20)
    ]
    assert sum(q <= 0.05 for q in least) <= 3  # at a rate of 5%, more come once in 60 tries
    assert 0.35 < np.mean(least) < 0.8


def test_subjects_that_differ_by_chance_are_no_finding_once_their_rows_stay_together():
    wiring, rng = ontologies.ontology(2, 1, (2, 6)), np.random.default_rng(0)
    rows = {key: np.repeat(values, 12) for key, values in ontologies.samples(wiring, count=16).items()}
    rows = {key: v + (key != "case") * 0.2 * rng.standard_normal(len(v)) for key, v in rows.items()}
    rows["patient"] = np.repeat(np.arange(16), 12)
    assert netspec.rank(ontologies.network(wiring), rows=rows, **QUICK).findings
    assert not netspec.rank(
        ontologies.network(wiring, data={"group": "patient"}), rows=rows, **QUICK
    ).findings


def shuffles(labels, cluster=0, time=np.nan):
    count = len(labels)
    data = ontologies.network({"r": ["a"]}).dataset({"a": np.arange(count), "case": labels})
    data = replace(data, cluster=np.full(count, cluster, np.uint64), time=np.full(count, time, float))
    shuffler, rng = permutation.Shuffler(data, has_subjects=bool(np.any(cluster))), np.random.default_rng(0)
    return {tuple(np.take(labels, shuffler.draw(rng)).tolist()) for _ in range(200)}


def test_shuffles_keep_subjects_pairs_and_periods():
    assert shuffles([1, 1, 0, 0, 0], [1, 1, 2, 2, 0]) == {(1, 1, 0, 0, 0), (0, 0, 1, 1, 0), (0, 0, 0, 0, 1)}
    assert shuffles([0, 1, 0, 1], [1, 1, 2, 2]) == {(0, 1, 0, 1), (0, 1, 1, 0), (1, 0, 0, 1), (1, 0, 1, 0)}
    assert len(shuffles([1, 2, 3, 4], [1, 1, 2, 2])) == 8
    assert shuffles([3, 1, 2], time=[30, 10, 20]) == {(3, 1, 2), (1, 2, 3), (2, 3, 1)}


def test_scores_and_corrected_p_values_match_their_definitions():
    values = np.random.default_rng(0).standard_normal((20, 7)) * np.arange(1, 8)
    values[0, :3] += 8
    observed, controls = permutation.standardised(values[0], values[1:])
    for row, scores in enumerate([observed, *controls]):
        rest = np.delete(values, row, axis=0)
        spread = rest.std(axis=0, ddof=1)
        assert scores == pytest.approx((values[row] - rest.mean(axis=0)) / spread.clip(np.median(spread)))
    raw = [(1 + (controls[:, observed <= z].max(axis=1) >= z).sum()) / 20 for z in observed]
    assert permutation.max_t(observed, controls).tolist() == [
        np.max(raw, where=observed >= z, initial=0) for z in observed
    ]


def test_importance_is_that_of_one_component_of_partial_least_squares():
    wiring = {"r": ["a", "b"], "s": ["c"]}
    rows = ontologies.samples(wiring, ["r"])
    net = ontologies.network(wiring, size=3).train(rows, epochs=3, restarts=1).network
    shares = dict(zip(grouping(net).names, explained(net, data := net.dataset(rows)), strict=True))
    for term in wiring:
        states = netspec.model.model.Model.run(net, data.inputs, net.graph.nodes(term)).T
        assert shares[term] == pytest.approx(
            PLSRegression(1).fit(states, rows["case"]).score(states, rows["case"])
        )
    assert shares["a"] == pytest.approx(np.corrcoef(rows["a"], rows["case"])[0, 1] ** 2)


def test_neither_workers_nor_test_rows_nor_earlier_training_change_a_ranking():
    wiring = ontologies.ontology(2, 1, (2, 4))
    rows = ontologies.samples(wiring, ["r0.0.0"], 40)

    def net():
        data = {"columns": list(rows), "rows": np.array(list(rows.values())).T, "split": "side"}
        data |= {
            "columns": [*rows, "side"],
            "rows": [[*r, "test" if at < 9 else "train"] for at, r in enumerate(data["rows"].tolist())],
        }
        return ontologies.network(wiring, data=data, train={"epochs": 10})

    first = netspec.rank(net(), **QUICK)
    rows["case"][:9] = 1 - rows["case"][:9]
    assert netspec.rank(net().train().network, **QUICK | {"workers": None}).nodes == first.nodes
    assert first.rows == 31


def test_copies_of_an_average_are_never_ranked():
    wiring = {"s": ["c"], "r": ["a", "b"]}
    rows, stages = ontologies.samples(wiring, ["r"]), [{"epochs": 10, "restarts": 2, "keep": 2}]
    net = ontologies.network(wiring, train={"stages": stages})
    single = ontologies.network(wiring, train={"stages": [{"epochs": 10}]})
    assert netspec.rank(net, rows=rows, **QUICK).nodes == netspec.rank(single, rows=rows, **QUICK).nodes
    with pytest.raises(netspec.NetspecError, match="rank the spec that you wrote"):
        netspec.rank(net.train(rows).network, rows=rows)


def test_the_pictures_show_the_findings(ranking):
    plot, diagram = ranking.plot(5).render().decode(), ranking.diagram()
    assert all(node.label in plot for node in ranking.nodes[:5])
    assert {*PLANTED, "r0", "case"} <= {name for name in diagram.ids.values() if isinstance(name, str)}
    assert "r0.1.0" not in diagram.ids.values()
    assert max(diagram.size) < 1300


def test_the_command_shows_labels_and_says_when_nothing_is_found(cli):
    rng = np.random.default_rng(0)
    Path("rows.csv").write_text(
        "a,b,y\n" + "".join(f"{a},{b},{at % 3}\n" for at, (a, b) in enumerate(rng.random((24, 2))))
    )
    Path("p.toml").write_text(
        'inputs = ["a", "b"]\noutputs = "y"\ndata.file = "rows.csv"\ntrain.epochs = 5\n[nodes]\n'
        '"GO:1" = { from = "a", size = 3, label = "DNA repair" }\n"GO:2".from = "b"\nidle.from = "a"\n'
        'y = { from = ["GO:1", "GO:2"], activation = "softmax", members = ["0", "1", "2"] }'
    )
    words = ["rank", "p.toml", "--repeats", "2", "--controls", "19"]
    ran = cli(*words, "--plot", "plot.svg", "--diagram", "paths.svg")
    assert "DNA repair" in ran.out and "No finding" in ran.out
    assert all("DNA repair" in Path(name).read_text() for name in ("plot.svg", "paths.svg"))
    nodes = json.loads(cli(*words, "--json").out)["nodes"]
    assert {node["name"]: node["label"] for node in nodes} == {"GO:1": "DNA repair", "GO:2": "GO:2"}
    assert {"importance", "spread", "control", "q"} <= nodes[0].keys()


@pytest.mark.parametrize(
    ("wiring", "labels", "options", "said"),
    [
        ({"r": ["a"]}, [0, 1], {"controls": 10}, "use 19 or more"),
        ({"r": ["a"]}, [0, 1], {"repeats": 0}, "1 or more"),
        ({"r": ["a"]}, [0, 1], {"repeats": 10**9}, "over the limit"),
        ({"r": ["a"]}, [1, 1], {}, "do not vary"),
        ({}, [0, 1], {}, "no hidden node"),
    ],
)
def test_what_cannot_be_ranked_is_refused(wiring, labels, options, said):
    net = netspec.from_dict({"inputs": ["a"], "nodes": {"case": {"from": "a"}}, "outputs": "case"})
    with pytest.raises(netspec.NetspecError, match=said):
        netspec.rank(
            ontologies.network(wiring) if wiring else net, rows={"a": [1, 2], "case": labels}, **options
        )


def test_counts_with_an_exposure_are_refused():
    nodes = {"h": {"from": "a"}, "claims": {"from": "h", "activation": "exp"}}
    outputs = {"claims": {"loss": "poisson", "exposure": "years"}}
    net = netspec.from_dict({"inputs": ["a"], "nodes": nodes, "outputs": outputs})
    with pytest.raises(netspec.NetspecError, match="cannot be shuffled"):
        netspec.rank(net, rows={"a": [1, 2], "years": [1, 5], "claims": [1, 5]})


def test_a_verdict_that_is_close_or_rests_on_one_input_says_so(ranking):
    def said(**first):
        return " ".join(replace(ranking, controls=99, nodes=[ranking.nodes[0]._replace(**first)]).caveats)

    wiring = ontologies.ontology(3, 2, (3, 6, 16))
    assert all(node.inputs == len(wiring[node.name]) for node in ranking.nodes if node.name in PLANTED)
    assert all("another seed" in said(q=q) for q in (0.04, 0.06))
    assert "another seed" not in said(q=0.3)
    assert not said(q=0.01)
    assert "Only one input" in said(q=0.01, inputs=1)
