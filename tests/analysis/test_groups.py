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
