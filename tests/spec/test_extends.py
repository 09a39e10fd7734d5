import pytest

import netspec

BASE = """inputs = ["x"]
outputs = ["y"]
nodes.y.from.x = 1
checks = [
    { name = "low", when = { x = 0 }, expect = { y = { max = 0.5 } } },
    { name = "rises", increasing = { input = "x", node = "y" } },
]
variants.more.checks = [{ name = "varied", expect = { y = { min = 0 } } }]
"""
ADDED = '{ name = "added", expect = { y = { min = 0 } } }'


@pytest.fixture
def child(tmp_path):
    (tmp_path / "base.toml").write_text(BASE)

    def load(text, **options):
        (tmp_path / "child.toml").write_text(f'extends = "base.toml"\n{text}\n')
        return netspec.load(tmp_path / "child.toml", **options)

    return load


def names(net):
    return [check.name for check in net.spec.checks]


def test_every_kind_of_overlay_adds_to_the_checks(child):
    assert names(child(f"checks = [{ADDED}]")) == ["low", "rises", "added"]
    assert names(child("", set=[f"checks=[{ADDED}]"])) == ["low", "rises", "added"]
    assert names(child(f"variants.more.checks = [{ADDED}]", variant="more")) == [
        "low",
        "rises",
        "varied",
        "added",
    ]


def test_a_check_with_the_same_name_is_replaced_whole(child):
    net = child('checks = [{ name = "low", expect = { y = { max = 0.6 } } }]')
    assert names(net) == ["low", "rises"]
    assert [verdict.status for verdict in netspec.run_checks(net)] == ["failed", "proved"]


def test_checks_can_be_removed(child):
    assert names(child("checks = []")) == names(child("", set=["checks=[]"])) == []
    assert names(child(f'checks = [{{ name = "low", remove = true }}, {ADDED}]')) == ["rises", "added"]
    with pytest.raises(netspec.SpecError, match='no "lows" in checks to remove'):
        child('checks = [{ name = "lows", remove = true }]')


def test_a_fault_in_a_check_is_placed_in_the_file_that_has_it(child):
    with pytest.raises(netspec.SpecError, match=r"child\.toml:2:"):
        child('checks = [{ name = "added", expect = { z = { min = 0 } } }]')
    with pytest.raises(netspec.SpecError, match=r"base\.toml:5:") as raised:
        child(f"checks = [{ADDED}]\ninputs = {{ x = false, w = {{}} }}\nnodes.y.from.w = 1")
    assert "child.toml" not in str(raised.value)


def test_merged_checks_are_saved(child, tmp_path):
    child(f"checks = [{ADDED}]").save(tmp_path / "saved.toml")
    assert names(netspec.load(tmp_path / "saved.toml")) == ["low", "rises", "added"]


def test_a_chain_has_a_limit(tmp_path):
    for number in range(1500):
        (tmp_path / f"e{number}.toml").write_text(f'extends = "e{number - 1}.toml"' if number else BASE)
    assert names(netspec.load(tmp_path / "e99.toml")) == ["low", "rises"]
    with pytest.raises(netspec.SpecError, match="chain of more than 100 specs"):
        netspec.load(tmp_path / "e1499.toml")
