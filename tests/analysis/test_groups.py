"""A group made by `size` is one thing to the user."""

import numpy as np
import pytest

import netspec

TERMS = """
inputs = ["a", "b", "c"]
outputs = ["y"]
defaults.activation = "linear"
nodes.repair = { size = 2, label = "DNA repair", bias = 0 }
nodes."repair[0]".from = { a = 3 }
nodes."repair[1]".from = { a = -2 }
nodes.side = { members = ["left", "right"], from = { b = 1 }, bias = 0 }
nodes.y = { from = { repair = 1, side = 1 }, bias = 0 }
"""


def test_importance_and_ablation_are_of_the_whole_group():
    a = np.random.default_rng(0).normal(size=200)
    found = netspec.overview(netspec.loads(TERMS), {"a": a, "b": 0 * a, "c": 0 * a, "y": a}, restarts=0)
    # The members carry 3a and -2a, so the group carries all of y = a, not five times as much.
    assert found.nodes == pytest.approx({"repair": 1, "side[left]": 0, "side[right]": 0})
    held = found.knock_outs[0]
    assert (held.node, held.label, held.shift) == ("repair", "DNA repair", pytest.approx(a.std()))
    assert found.as_json()["labels"] == {"repair": "DNA repair"}


@pytest.fixture
def ontology(tmp_path):
    """Two terms of three nodes under a root. Only the genes of the first matter."""
    links = ["g1,used", "g2,used", "g3,idle", "g4,idle", "used,root", "idle,root", "root,y"]
    (tmp_path / "links.csv").write_text("\n".join(["source,target", *links]))
    (tmp_path / "net.toml").write_text("""
        outputs = ["y"]
        edges = { file = "links.csv", inputs = "sources" }
        defaults = { size = 3, activation = "tanh" }
        nodes = { y.activation = "linear", idle.label = "Idle term" }
        train = { restarts = 1, decay = 1 }
    """)
    rng = np.random.default_rng(0)
    rows = {f"g{at}": rng.normal(size=300) for at in (1, 2, 3, 4)}
    return netspec.load(tmp_path / "net.toml"), rows | {
        "y": rows["g1"] - rows["g2"] + rng.normal(0, 0.3, 300)
    }


def test_pruning_removes_whole_links_and_leaves_an_edge_file_of_terms(ontology):
    net, rows = ontology
    result = netspec.prune(net, rows, samples=12, within=3, workers=1)
    assert {cut[:2] for cut in result.edges} == {("g3", "idle"), ("g4", "idle"), ("idle", "root")}
    assert (len(result.edges), result.nodes, result.labels) == (3, ["idle"], {"idle": "Idle term"})
    assert len(result.spec.weights) == 2 * 3 + 3 * 3 + 3
    assert sorted(result.spec.edge_list.names) == ["g1", "g2", "root", "used", "y"]
    assert netspec.diff(net, result.spec).nodes == {"idle": "removed"}


def test_a_diff_has_one_row_for_a_link():
    net = netspec.loads(TERMS)
    after = net.with_values({("a", "repair[0]"): 1, ("a", "repair[1]"): 7, ("side[left]", "y"): 2})
    found = netspec.diff(net, after)
    assert [(*change[1:3], change.numbers) for change in found.changes] == [
        ("a", "repair", 2),
        ("side[left]", "y", 1),
    ]
    assert found.changes[0][3:5] == pytest.approx((6.5**0.5, 5))
    assert found.changed == len(netspec.diff(net, after, members=True).changes) == 3
