import random
import resource
import subprocess
import sys
from itertools import pairwise

import networkx as nx
import numpy as np
import oracle
import pytest

import netspec
from netspec.analysis.checking.summary import summarise


def spec(inputs="ab", **nodes):
    return netspec.from_dict({"inputs": list(inputs), "nodes": nodes, "outputs": [list(nodes)[-1]]})


def test_lists_matrices_linspaces_and_pairs_reach_the_right_edges():
    net = spec(
        h={"members": ["z", "m"], "from": {"inputs": [[1, 2], [3, 4]]}, "bias": [5, 6]},
        g={"size": 2, "from": {"h": {"connect": "pairs", "value": [7, 8]}, "a": {"linspace": [9, 10]}}},
        y={"from": {"g": [11, 12]}},
    )
    edges = [
        "a h[z]",
        "b h[z]",
        "a h[m]",
        "b h[m]",
        "h[z] g[0]",
        "h[m] g[1]",
        "a g[0]",
        "a g[1]",
        "g[0] y",
        "g[1] y",
    ]
    assert dict(net.weights) == dict(
        zip(map(tuple, map(str.split, edges)), [1, 2, 3, 4, *range(7, 13)], strict=True)
    )
    assert (net.biases["h[z]"], net.biases["h[m]"]) == (5, 6)


def test_members_of_a_group_may_feed_each_other():
    net = spec(h={"size": 2, "from": {"a": 1}}, **{"h[1]": {"from": {"h[0]": 1}}}, y={"from": {"h": 1}})
    assert net.graph.plan.depth == 3


def test_unweighted_edges_of_a_product_are_fixed_at_one_and_its_inputs_unscaled():
    net = spec(y={"from": ["a", "b"], "combine": "product", "activation": "linear"})
    fit = net.train({"a": [2, 3], "b": [4, 5], "y": [0, 1]})
    assert (fit.stop, fit.network.predict({"a": 2, "b": 4})["y"]) == ("nothing to train", [8])


def test_the_bounds_of_a_threshold_apply_to_the_threshold():
    net = spec(y={"from": {"a": 1, "b": 1}, "threshold": {"min": 2}})
    assert net.biases["y"] == -2
    assert net.train({"a": [0, 1], "b": [0, 0], "y": [1, 1]}).network.biases["y"] == -2


def test_training_keeps_exactly_the_edges_that_were_written():
    net = spec(h={"from": ["a", "b"]}, y={"from": ["h", "a"]})
    trained = net.train({"a": [0, 1, 2], "b": [1, 0, 1], "y": [0, 1, 1]}).network
    assert set(trained.to_networkx().edges) == {("a", "h"), ("b", "h"), ("h", "y"), ("a", "y")}


def test_running_with_an_unset_weight_names_the_edge():
    with pytest.raises(netspec.SpecError, match='the weight from "b" to "y" is not set'):
        spec(y={"from": {"a": 1, "b": {}}}).predict({"a": 1, "b": 1})


@pytest.mark.parametrize(("nodes", "problems", "others"), [(3, 3, 1), (30, 1, 59)])
def test_many_unset_weights_are_one_problem(nodes, problems, others):
    hidden = {f"h{at}": {"from": "inputs"} for at in range(nodes)}
    with pytest.raises(netspec.SpecError, match=f"and {others} more like it") as error:
        spec(**hidden, y={"from": dict.fromkeys(hidden, 1)}).predict({"a": 1, "b": 1})
    assert len(error.value.problems) == problems


def shuffled(value, rng, key=None):
    if isinstance(value, dict):
        return {name: shuffled(value[name], rng, name) for name in rng.sample(list(value), len(value))}
    return rng.sample(value, len(value)) if key == "from" else value


@pytest.mark.parametrize("how", [{"restarts": 2}, {"batch": 4, "rate": 0.01}], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_tables_edges_columns_and_rows_changes_nothing(seed, how):
    rng = random.Random(seed)
    document, data = oracle.random_spec(seed)
    document["nodes"]["end"]["from"] = list(document["nodes"]["end"]["from"])
    rows = [{name: np.asarray(cell).item() for name, cell in row.items()} for row in oracle.each_row(data)]
    document["data"] |= {"rows": rows, "test": 0.3, "validation": 0.2}
    other = shuffled(document, rng)
    other["data"]["rows"] = [
        shuffled({**row, "extra": rng.random()}, rng) for row in rng.sample(rows, len(rows))
    ]
    first, second = (netspec.from_dict(each).train(epochs=5, **how) for each in (document, other))
    assert dict(first.network.weights) == dict(second.network.weights)
    assert first.metrics == second.metrics


@pytest.mark.parametrize("seed", range(5))
def test_depth_is_the_longest_path(seed):
    net = netspec.from_dict(oracle.random_spec(seed, nodes=40)[0])
    assert net.graph.plan.depth == nx.dag_longest_path_length(net.to_networkx(), weight=None)


def with_edges(tmp_path, rows, tables="", **keys):
    (tmp_path / "edges.csv").write_text(rows)
    options = "".join(f"{key} = {value}\n" for key, value in keys.items())
    return netspec.loads(
        f'outputs = ["y"]\n{tables}\n[edges]\nfile = "edges.csv"\ninputs = "sources"\n{options}',
        folder=tmp_path,
    )


def test_an_edge_file_is_overlaid_by_the_spec(tmp_path):
    rows = "Source;Target;Weight\nNA;h;1,5\n007;h;2\nh;y;\nNA;y;4\nold;y;1\n"
    tables = "inputs.old = false\nnodes.y = { from = { h = 3, NA = false, 007 = 5 }, activation = 'linear' }"
    net = with_edges(tmp_path, rows, tables)
    assert dict(net.weights) == {("NA", "h"): 1.5, ("007", "h"): 2, ("h", "y"): 3, ("007", "y"): 5}


def test_a_default_size_makes_every_hidden_name_a_group(tmp_path):
    net = with_edges(tmp_path, "a b\nb c\nc y\n", "defaults.size = 3", header="false")
    assert (net.graph.plan.nodes, net.graph.plan.edges) == (8, 15)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("source,target,weight\na,y,1\nb,y,1\na,y,2\n", r"edges.csv:4: .*more than once"),
        ("source,target\na,h\nh,y\ny,h\n", r"edges.csv:\d: .*cycle"),
        ("source,target\na,y\nb,\n", r"edges.csv:3: .*empty"),
        ("source,target,weight\na,y,heavy\n", r"edges.csv:2: .*not a number"),
        ("source,target\na,h\nH,y\n", r'edges.csv:2: "h" differs from "H" only in case'),
        ("source,target\n", "no edges"),
        ("gene,term\na,y\n", "name them as source and target"),
        ("source,target\ny,a\ny,b\n", "swap its source and target"),
    ],
)
def test_a_mistake_in_an_edge_file_is_located(tmp_path, rows, said):
    with pytest.raises(netspec.SpecError, match=said):
        with_edges(tmp_path, rows)


def test_a_chain_of_100_000_nodes_runs(tmp_path):
    names = [*(f"n{k}" for k in range(100_000)), "y"]
    rows = "".join(f"{source},{target},-1\n" for source, target in pairwise(names))
    net = with_edges(tmp_path, "source,target,weight\n" + rows, "defaults.activation = 'linear'")
    assert (net.graph.plan.depth, net.predict({"n0": 3})["y"]) == (100_000, [3])


@pytest.mark.parametrize(
    "nodes",
    [
        "h = { from = ['a'], size = 1000000000 }",
        "h = { from = ['a'], size = 1500000 }\ng = { from = ['h'], size = 1500000 }",
        "h = { from = ['a'], size = 100000 }\ng = { from = ['h'], size = 100000 }",
    ],
)
def test_a_network_past_the_limits_is_refused_in_little_memory(tmp_path, nodes):
    (tmp_path / "big.toml").write_text(f"inputs = ['a']\n[nodes]\n{nodes}")
    ran = subprocess.run(
        [sys.executable, "-m", "netspec", "check", tmp_path / "big.toml"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )
    assert (ran.returncode, b"000,000" in ran.stderr, b"Traceback" in ran.stderr) == (2, True, False)


def test_drugcell_loads_trains_and_reloads(outside, tmp_path):
    net = netspec.loads(f"""
        outputs = ["GO:0008150"]
        defaults.activation = "tanh"
        nodes."GO:0008150".activation = "linear"
        [edges]
        file = '{outside / "drugcell" / "drugcell_ont.txt"}'
        header = false
        source = 2
        target = 1
        inputs = "sources"
    """)
    summary = summarise(net)
    assert (summary.nodes, summary.edges, summary.depth, summary.problems) == (5094, 62920, 6, [])
    genes = np.random.default_rng(0).integers(2, size=(3008, 100))
    rows = dict(zip(net.encoding.input_columns, genes, strict=True)) | {"GO:0008150": genes[:30].sum(axis=0)}
    fit = net.train(rows, epochs=20)
    assert fit.metrics["train"]["GO:0008150"]["r2"] > 0.9
    fit.network.save(tmp_path / "cell.toml")
    assert len((tmp_path / "cell.toml").read_text().splitlines()) < 60
    (before,), (after,) = (
        each.predict(rows).values() for each in (fit.network, netspec.load(tmp_path / "cell.toml"))
    )
    assert before.tolist() == after.tolist()


def test_a_change_reaches_the_whole_of_a_softmax():
    nodes = {
        "on": {"members": ["p", "q"], "from": "gate"},
        "soft": {"members": ["p", "q"], "activation": "softmax", "mask": "on", "from": "a"},
        "y": {"from": "soft"},
        "z": {"from": "a"},
    }
    graph = netspec.from_dict({"inputs": ["a", "gate"], "nodes": nodes, "outputs": ["y", "z"]}).graph
    every = np.arange(graph.plan.nodes)
    reached = np.array([graph.plan.reached_from(every == node) for node in every])
    assert (reached == np.array([graph.upstream([node]) for node in every]).T).all()
    assert (
        reached[graph.index["gate"], graph.index["y"]] and not reached[graph.index["gate"], graph.index["z"]]
    )
