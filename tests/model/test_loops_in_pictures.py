"""Specs with loops, as they are drawn."""

import netspec
from netspec.model import picture

SPEC = """
inputs = ["x", "first"]
outputs = ["b"]
loops = {}
nodes.a = { formula = "x + a / 4 - b / 2", start = "first" }
nodes.b = { from = { a = 0.5, b = 0.25 }, bias = 0, activation = "linear" }
"""


def test_the_picture_has_the_written_edges_and_none_for_a_start():
    net = netspec.loads(SPEC)
    assert set(picture.to_networkx(net).edges) == {("x", "a"), ("a", "a"), ("b", "a"), ("a", "b"), ("b", "b")}
    drawn = net.diagram()
    assert "first" not in drawn.ids.values()
    assert "starts at first" in drawn.dot


def test_a_case_shows_the_settled_state():
    # b = 2a / 3 and a = 12x / 13, so at x = 13 the self-edge of b carries 8 / 4.
    drawn = netspec.loads(SPEC).diagram({"x": 13, "first": 0})
    said = {drawn.ids[name]: text for name, text in drawn.tooltips.items() if name in drawn.ids}
    assert "value 12" in said["a"].splitlines()
    assert "carries 2" in said["b", "b"].splitlines()


def test_a_held_node_says_so_and_feeds_the_rest_its_value(cli, tmp_path):
    (tmp_path / "loop.toml").write_text(SPEC)
    cli("draw", tmp_path / "loop.toml", "x=3", "first=0", "--hold", "b=0", "-o", tmp_path / "held.svg")
    svg = (tmp_path / "held.svg").read_text()
    assert ">held at 0<" in svg
    assert ">4</text>" in svg  # a = 3 + a / 4
